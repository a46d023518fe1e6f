// Records what the real agents say, save and send, for `./dev fuzz` to start from.

import * as fs from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

import { AGENTS, test, WORK } from "../browser/support/agents/index.js";
import { expect } from "../browser/support/fixtures.js";
import { gate, text, thinking } from "../browser/support/model.js";

const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const linesOf = (file) => fs.readFileSync(file, "utf8").trim().split("\n");

function shorten(key, value) {
  const isConversation = ["input", "contents"].includes(key);
  if (Array.isArray(value) && !isConversation && (value.length > 4 || key === "tools")) return value.slice(0, 2);
  return typeof value === "string" && value.length > 200 ? `${value.slice(0, 120)}${value.slice(-60)}` : value;
}

/** The fuzzer is as slow as its inputs are long, and learns nothing from the middle of a long text or list. */
const abridged = (line) => (line.startsWith("{") ? JSON.stringify(JSON.parse(line), shorten) : line);

/** The fuzz target puts the id of its own prompt in the place of the nil one. */
const withNil = (lines, [, id]) => lines.map((line) => line.replaceAll(id, id.replaceAll(/\w/g, "0")));

function keep(target, name, lines) {
  fs.mkdirSync(path(`target/fuzz/corpus/${target}`), { recursive: true });
  fs.writeFileSync(path(`target/fuzz/corpus/${target}/${name}`), lines.map(abridged).join("\n"));
}

/** Has each run of the agent leave a copy of its input and its output. */
function tap(computer, command) {
  const [program, copies] = [join(computer.home, "bin", command), computer.makeFolder("copies")];
  fs.renameSync(program, `${program}-real`);
  computer.write(program, `#!/bin/bash\nexec '${program}-real' "$@" < <(tee ${copies}/$$.in) > >(tee ${copies}/$$.out)\n`, 0o755);
  return () => fs.readdirSync(copies).filter((name) => name.endsWith(".out")).map((name) => join(copies, name));
}

for (const [n, agent] of AGENTS.entries()) {
  test.describe(() => {
    test.use({ agent });

    test(agent.title, async ({ begin, computer, model, tab }) => {
      const [outputs, file] = [tap(computer, agent.id), computer.write(`${WORK}/a.txt`, "one\ntwo\n")];
      await begin({ asks: false });
      await tab.page.addLocatorHandler(tab.request, () => tab.request.getByRole("button", { name: /^Allow/ }).first().click());
      await model.reply([thinking("Let me look."), text("Looking, 語."), agent.run(`echo hello; touch ${WORK}/b`)]);
      if (agent.prepareEdit) await model.reply(agent.prepareEdit(file));
      await model.reply([agent.edit(file, "two", "three")]);
      await model.reply([text("All done.")]);
      await tab.send("Change it");
      await expect(tab.rows("turn_end")).toHaveCount(1);
      await model.reply([text("One moment"), gate("never")]);
      await tab.send("Go on");
      await expect(tab.rows("text").last()).toContainText("One");
      await tab.button("Stop").click();
      await expect(tab.rows("turn_end")).toHaveCount(2);

      const saved = fs.readdirSync(computer.home, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
      const records = saved.map((name) => linesOf(join(computer.home, name))).filter((lines) => lines.join().includes("All done."));
      records.forEach((lines, at) => keep("import", `${n}-${at}`, lines));
      for (const output of outputs()) {
        const ours = fs.readFileSync(output.replace(/out$/, "in"), "utf8").matchAll(/"uuid":"(.{36})"/g);
        const lines = ours.reduce(withNil, linesOf(output));
        const awaited = ["codex", "gemini"].includes(agent.id) ? records.flat().map((line) => `@${abridged(line)}`) : [];
        keep(agent.id, `${n}-${basename(output)}`, [...lines, "!", ...awaited]);
      }
      const bodies = (await model.requests()).map(({ body }) => JSON.stringify(body));
      if (["codex", "gemini"].includes(agent.id)) keep("gateway", String(n), bodies.slice(-2));
    });
  });
}

test("what Pleat itself says", () => {
  const gallery = JSON.parse(fs.readFileSync(path("daemon/src/agents/demo/gallery.json"), "utf8"));
  gallery.forEach(([name, call], at) => keep("components", `${name}-${at}`, [JSON.stringify(call)]));

  const formats = path(`tests/formats/${fs.readdirSync(path("tests/formats")).toSorted().at(-1)}`);
  const toApp = linesOf(join(formats, "to-app.jsonl")).map((line) => line.replaceAll(/"session":"\w+"/g, '"session":"fuzzed"'));
  const opening = ['"type":"welcome"', '"type":"snapshot"'].map((kind) => toApp.find((line) => line.includes(kind)));
  opening[1] = opening[1].replace(/"id":\d+/, '"id":1');
  const messages = [...toApp, ...linesOf(join(formats, "to-daemon.jsonl"))];
  for (let at = 0; at < messages.length; at += 4) keep("channel", String(at), [...opening, ...messages.slice(at, at + 4)]);
  for (const name of ["from-relay.jsonl", "to-relay.jsonl", "links.txt"]) {
    linesOf(join(formats, name)).forEach((line, at) => keep("envelope", `${name}-${at}`, [line]));
  }
});
