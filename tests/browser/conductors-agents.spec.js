// Conductors on each real agent: keeping under a budget, asking the model, and replaying what the agent has saved.

import * as fs from "node:fs";
import { join } from "node:path";

import { AGENTS, exchange, WORK } from "./support/agents/index.js";
import { behaving, configureConductors, readLog, test } from "./support/conductors.js";
import { ContextMap } from "./support/context-map.js";
import { codeIn, Context, longLog } from "./support/context.js";
import { expect } from "./support/fixtures.js";
import { gate, text, thinking } from "./support/model.js";

const filesUnder = (folder) =>
  (fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, withFileTypes: true }) : [])
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

const ownFiles = ({ agent, computer }) => filesUnder(join(computer.home, `.${agent.id}`));
const holding = (files, words) => files.filter((file) => fs.existsSync(file) && fs.readFileSync(file).includes(words));

/** The names of all tools that a request offers, in any API's form. */
function toolsIn(body) {
  const lists = [body.tools, ...(body.input ?? []).map((item) => item.tools)];
  return lists.flatMap((list) => list ?? []).flatMap((tool) => tool.functionDeclarations ?? tool.tools ?? [tool]).map(({ name }) => name);
}

for (const agent of AGENTS.filter(({ id }) => id !== "opencode")) {
  test.describe(agent.title, () => {
    test.use({ agent });

    test("stays under its budget with frugal, recalls its first turn, and can be replayed @loopback", async ({
      begin,
      computer,
      model,
      tab,
    }) => {
      test.slow();
      const context = new Context({ agent, computer, model, tab }, await begin({ asks: false }));
      await context.run("set", "steering", "on");
      await context.run("set", "tail", "2000");
      await context.run("set", "conductor", "frugal");
      const turn = async (n, ...logs) => {
        for (const [at, log] of logs.entries()) {
          computer.write(`${WORK}/${n}-${at}.log`, log);
          await model.reply([thinking("I will read it."), agent.run(`grep . ${WORK}/${n}-${at}.log`)], { counts: true });
        }
        await exchange(context, `turn ${n}`, `Done with turn ${n}.`, { counts: true });
      };
      await turn(1, longLog("marzipan"));
      const first = await context.result("turn 1");
      const budget = Math.round((await model.requests())[0].tokens * 1.4) + 7000;
      await context.run("set", "budget", String(budget));

      // The first of each pair is bulk. The second is sent whole, and has to be folded later.
      for (let n = 2, read = 0; read < 3 * budget; n++) {
        const logs = [longLog("nougat", 900), longLog(`fudge${n}`, 200)];
        await turn(n, ...logs);
        read += logs.join("").length / 4;
      }
      const requests = await model.requests();
      expect(requests.map(({ tokens }) => tokens).filter((tokens) => tokens > budget)).toEqual([]);
      expect(JSON.stringify(requests)).not.toContain("nougat");
      expect(JSON.stringify(requests)).toContain("fudge2");
      expect(await context.lastRequest()).not.toContain("marzipan");

      const [record] = holding(ownFiles(context).filter((file) => file.endsWith(".jsonl")), "Done with turn 1.");
      const replay = async (conductor) =>
        JSON.parse(await computer.pleat(["replay", record, "--conductor", conductor, "--budget", String(budget), "--tail", "2000", "--json"]));
      const [none, frugal] = [await replay("none"), await replay("frugal")];
      const made = (await model.requests()).length;
      expect(none).toMatchObject({ agent: agent.id, requests: made, misses_recoverable: 0, summaries: 0 });
      expect(none.requests_over_budget).toBeGreaterThan(made / 2);
      expect(frugal).toMatchObject({ requests: made, requests_over_budget: 0, misses_unrecoverable: 0 });
      expect(frugal.tokens_sent).toBeLessThan(none.tokens_sent);

      const { blocks, groups } = await context.map();
      const { digest, group } = blocks.find(({ id }) => id === first.id);
      const code = codeIn(groups.find(({ id }) => id === group)?.summary ?? digest);
      expect(await context.lastRequest()).toContain(`#${code}`);
      await context.turn("recall it", context.call("recall", code));
      expect(await context.lastRequest()).toContain("the word is marzipan");
    });

    test("is conducted by the other four, and the picker says where they are limited @loopback", async ({
      beginSteered,
      model,
      tab,
    }) => {
      const [context, map] = [await beginSteered("marzipan", "nougat"), new ContextMap(tab)];
      const attach = async (id, spare) => {
        await context.run("set", "conductor", id, "--yes");
        await context.run("set", "budget", String((await context.map()).tokens + spare));
      };
      const expectHidden = async (id) => {
        const request = await context.nextRequest(`after ${id}`);
        expect(request, id).not.toContain("marzipan");
        await context.run("set", "budget", "100000");
        return request;
      };
      const summarise = async (id) => {
        await model.reply([text(`Notes by ${id}.`)], { when: "marzipan" });
        await attach(id, 0);
        await expect.poll(async () => JSON.stringify((await context.map()).groups)).toContain(`Notes by ${id}.`);
        expect(await expectHidden(id)).toContain(`Notes by ${id}.`);
      };
      await summarise("compaction-naive");
      await summarise("handoff");
      await attach("thermocline", -1500);
      await expect.poll(async () => (await context.map()).blocks.some(({ folded, group }) => folded || group)).toBe(true);
      await expectHidden("thermocline");
      await context.run("set", "conductor", "doorman");
      await readLog(context, longLog("fudge", 900));
      expect(await context.lastRequest()).toMatch(/^(?=.*FOLDED\} [^"]*\d+ lines)(?!.*fudge)/);

      await map.open();
      await map.button("Conductor doorman").click();
      await expect(map.dialog.getByRole("listitem")).toHaveCount(7);
      const limited = map.dialog.getByRole("listitem").filter({ hasText: "Within a turn it can fold only fresh results" });
      await expect(limited).toHaveCount(agent.id === "claude" ? 5 : 0);
    });

    test("answers a conductor with no tools and no trace, and says what failed @loopback", async ({
      beginSteered,
      computer,
      model,
    }) => {
      test.slow();
      configureConductors(computer, { mine: behaving("asks") });
      computer.write("secret.txt", "liquorice");
      const context = await beginSteered("marzipan");
      await context.run("set", "conductor", "mine");
      let nudges = 0;
      const nudge = () => context.run("set", "budget", String(50_000 + ++nudges));

      await model.reply([thinking("Hm."), text("It is a fruit.")], { usage: { input_tokens: 700, output_tokens: 30 } });
      await nudge();
      const { spent } = await context.status(/^1 said: It is a fruit\.$/);
      expect(spent).toMatchObject({ completions: 1, input_tokens: 700, output_tokens: 30 });
      expect(spent.micro_usd > 0).toBe(["claude", "pi"].includes(agent.id));
      const [{ body: turn }, { body: aside }] = (await model.requests()).slice(-2);
      expect([toolsIn(turn).length > 0, toolsIn(aside), aside.model]).toEqual([true, [], turn.model]);
      expect(JSON.stringify(aside)).toMatch(/^(?=.*You are an oracle)(?=.*quince)(?!.*(marzipan|liquorice))/);
      expect(JSON.stringify(aside).includes("1500")).toBe(agent.id !== "codex");

      await model.reply([text("It is a")], { usage: { input_tokens: 700, output_tokens: 1500 } });
      await nudge();
      expect((await context.status(/^2 failed: The reply was cut short/)).spent.completions).toBe(2);

      await model.reply([text("It is "), gate("never"), text("late.")]);
      await nudge();
      await expect.poll(() => model.progress()).toContain("at_gate");
      await nudge();
      expect((await context.status(/^3 failed: It was cancelled/)).spent.completions).toBe(3);
      await expect.poll(async () => (await model.progress()).at(-1)).toBe("hung_up");

      await model.reply([{ error: { status: 400, message: "No oracles today" } }], { repeats: true });
      await nudge();
      await context.status(/^4 failed: .*No oracles today/);

      expect(await context.nextRequest("afterwards")).not.toMatch(/quince|a fruit/);
      await expect.poll(() => filesUnder(join(computer.state, "asides"))).toEqual([]);
      expect(holding(ownFiles(context), "quince")).toEqual([]);
    });

    test("has its history summarised by a conductor in a process of its own @loopback", async ({ beginSteered, model }) => {
      test.slow();
      const context = await beginSteered("marzipan");
      await readLog(context, longLog("nougat", 900));
      const budget = (await context.map()).tokens + 20_000;
      await context.run("set", "budget", String(budget));
      while ((await context.map()).full_tokens < budget * 1.2) await readLog(context, longLog("fudge", 900));
      await model.reply([text("They read some logs.")], { when: "marzipan" });
      await context.run("set", "conductor", "triptych");
      await expect.poll(async () => (await context.map()).groups).toHaveLength(1);
      const request = await context.nextRequest("afterwards");
      expect(request).toContain("They read some logs.");
      expect(request).not.toContain("marzipan");
      expect(request).toContain("fudge");
    });
  });
}
