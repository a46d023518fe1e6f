// Kills the daemon, the relay or the real agent at a random moment of a turn, again and again.
// SEED chooses the victims and the moments, and KILLS how many there are.

/* oxlint-disable no-await-in-loop -- Each kill follows the recovery from the one before. */

import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as delay } from "node:timers/promises";

import { expect, test } from "../browser/support/fixtures.js";
import { gate, numberedWords, text } from "../browser/support/model.js";
import { killIfAlive, survivors } from "../browser/support/processes.js";

const KILLS = Number(process.env.KILLS ?? 200);
const KILLS_PER_SESSION = 20;

/** Gives whole numbers below a bound. */
function seeded(seed) {
  let state = seed;
  return (bound) => (state = (state * 48_271) % 2_147_483_647) % bound;
}

/** On a copy, so that the daemon is the first to see what the kill left. */
function integrity(computer) {
  const folder = fs.mkdtempSync(join(computer.home, "copy-"));
  const files = fs.readdirSync(computer.state).filter((name) => /^pleat\.db(-wal)?$/.test(name));
  for (const name of files) fs.copyFileSync(join(computer.state, name), join(folder, name));
  const database = new DatabaseSync(join(folder, "pleat.db"));
  const verdict = database.prepare("PRAGMA integrity_check").all();
  database.close();
  fs.rmSync(folder, { recursive: true });
  return verdict.map((row) => row.integrity_check).join("\n");
}

/** Each returns once its victim has gone, with the way to bring it back. */
const VICTIMS = {
  async daemon({ computer, daemon }) {
    const children = daemon.children();
    await daemon.program.end("SIGKILL");
    await expect.poll(() => survivors(children), { intervals: [50] }).toEqual([]);
    expect(integrity(computer)).toBe("ok");
    return () => daemon.start();
  },
  async relay({ relay }) {
    await relay.program.end("SIGKILL");
    return () => relay.start();
  },
  async agent({ daemon }) {
    const find = () => daemon.children().find(({ command }) => / --output-format/.test(command) && !/ keep /.test(command));
    await expect.poll(find, { intervals: [20] }).toBeDefined();
    const [agent, children] = [find(), daemon.children()];
    killIfAlive(agent.pid);
    const ownTree = children.filter(({ pid, parent }) => pid === agent.parent || [agent.pid, agent.parent].includes(parent));
    await expect.poll(() => survivors(ownTree), { intervals: [50] }).toEqual([]);
    return () => {};
  },
};

const shownRows = (tab) =>
  tab.transcript
    .locator('[data-kind="text"][data-entry], [data-kind="prompt"][data-entry]')
    .evaluateAll((rows) => rows.map(({ dataset, textContent }) => [Number(dataset.entry), textContent.match(/(Prompt |\bw)\d+/g) ?? []]));

test("nothing shown or acknowledged is lost, and nothing is left behind", async ({ computer, daemon, model, relay, tab }) => {
  test.setTimeout(KILLS * 60_000);
  const [random, tally] = [seeded(Number(process.env.SEED ?? 1) + 1_000_003), {}];
  let session;
  for (let n = 0; n < KILLS; n++) {
    if (n % KILLS_PER_SESSION === 0) {
      // That ends the agent of the session before.
      await daemon.program.end("SIGTERM");
      await daemon.start();
      session = await computer.newSession();
      await tab.page.goto("about:blank");
      await tab.open(await daemon.link(session));
    }
    const [prompt, victim, isEarly] = [`Prompt ${n}`, Object.keys(VICTIMS)[random(3)], random(3) === 0];
    // The gate keeps the turn going until the kill has come.
    await model.reply([text(numberedWords(n * 100, n * 100 + 60)), gate(`g${n}`), text("End.")], { pace_ms: 10, repeats: true });
    await tab.send(prompt);
    if (!isEarly) await expect(tab.transcript).toContainText(`w${n * 100} `);
    await delay(random(isEarly ? 2 ** random(12) : 700));
    const revive = await VICTIMS[victim]({ computer, daemon, relay });
    const shown = await shownRows(tab);
    if (!isEarly) expect(shown.at(-1)[1][0]).toBe(`w${n * 100}`);
    await revive();
    await model.open(`g${n}`);

    let stored;
    const prompts = () => stored.entries.filter((entry) => entry.kind.type === "prompt" && entry.text === prompt);
    const hasEnded = async () => (stored = await computer.stored(session)) && prompts().length > 0 && !stored.state.turn;
    await expect.poll(hasEnded, { message: `${prompt}, after a kill of the ${victim}`, intervals: [100] }).toBe(true);
    expect(prompts()).toHaveLength(1);
    const words = new Map(stored.entries.map(({ id, text: said }) => [id, said?.match(/(Prompt |\bw)\d+/g)?.join(" ") ?? ""]));
    for (const [id, seen] of shown) expect(words.get(id).slice(0, seen.join(" ").length)).toBe(seen.join(" "));
    const { outcome } = stored.entries.findLast((entry) => entry.kind.type === "turn_end").kind;
    if (victim === "relay") expect(outcome).toBe("completed");

    await tab.expectConnection("connected");
    await expect(tab.rows("turn_end")).toHaveCount((n % KILLS_PER_SESSION) + 1);
    for (const [id, seen] of await shownRows(tab)) expect(seen.join(" ")).toBe(words.get(id));
    const kind = `${victim}: prompt ${prompts()[0].kind.delivery}, turn ${outcome}`;
    tally[kind] = (tally[kind] ?? 0) + 1;
  }

  const newest = (await model.requests()).map(({ conversation }) => JSON.stringify(conversation).match(/Prompt \d+/g).at(-1));
  expect(newest, "a prompt reached the model twice").toEqual([...new Set(newest)]);
  const children = daemon.children();
  await daemon.program.end("SIGTERM");
  expect([survivors(children), integrity(computer)]).toEqual([[], "ok"]);
  console.log(Object.fromEntries(Object.entries(tally).toSorted()));
});
