// The limits on the context: its dials, its size, the gateway and conductors.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { text as allOf } from "node:stream/consumers";

import { register } from "../../daemon/src/agents/claude/context/plugin/index.js";
import { claude } from "../browser/support/agents/claude.js";
import { codex } from "../browser/support/agents/codex.js";
import { pi } from "../browser/support/agents/pi.js";
import { codeIn } from "../browser/support/context.js";
import { text, tool } from "../browser/support/model.js";
import { built } from "../browser/support/processes.js";
import {
  beginReal,
  completing,
  completionOf,
  holdSteered,
  installGemini,
  installReal,
  installScorer,
  LOG,
  requestWith,
  score,
} from "./limits-steering.js";
import { bothSides, cappedAt, expect, inTurn, KiB, MiB, range, saying, test, UNCAPPED } from "./limits.js";

test("the budget and the tail", async ({ computer, start }) => {
  const session = await (await start(64)).newSession(computer.folder);
  const context = (...args) => ["context", session, ...args.map(String)];
  for (const [dial, fits, over, refusal] of [
    ["budget", 1000, 999, "at least 1000 tokens"],
    ["budget", 1e8, 1e8 + 1, "up to 100000000 tokens"],
    ["tail", 1e8, 1e8 + 1, "up to 100000000 tokens"],
  ]) {
    await computer.pleat(context("set", dial, fits));
    expect(await computer.pleatFails(context("set", dial, over))).toContain(refusal);
    expect(JSON.parse(await computer.pleat(context("--json")))[dial]).toBe(fits);
  }
});

const said = (n, content) => {
  const message = { role: "user", content, timestamp: n };
  return `${JSON.stringify({ type: "message", id: `m${n}`, parentId: `m${n - 1}`, message })}\n`;
};

test("a record of 512 MiB", async ({ computer, start }) => {
  const client = await start(640);
  const header = JSON.stringify({ type: "session", id: "long", cwd: computer.folder });
  const record = computer.writeInHome(".pi/agent/sessions/a/long.jsonl", `${header}\n${said(0, "Begin")}`);
  const session = await client.command({ type: "open_terminal_session", agent: "pi", conversation: "long" });
  // From here on only the map reads the record.
  expect(await client.command({ type: "session", session, action: { type: "take_over", is_warned: true } })).toBe("done");
  const missing = () => 512 * MiB - fs.statSync(record).size;
  range(512, (n) => fs.appendFileSync(record, said(n + 1, "x".repeat(Math.min(MiB, missing() - said(n + 1, "").length)))));
  expect(missing()).toBe(0);

  const report = async () => JSON.parse(await computer.pleat(["context", session, "--json"]));
  expect(await report()).toMatchObject({ remark: null, blocks: { length: 513 } });
  fs.appendFileSync(record, "\n");
  expect((await report()).remark).toContain("it is over 512 MiB");
});

/** Starts the daemon, and begins a steered turn of the stand-in for Gemini CLI. */
async function beginSteered({ computer, listen, start }, cap) {
  await installGemini({ computer, listen });
  const client = await start(cap);
  return { client, ...(await holdSteered({ client, computer })) };
}

test("a request of 128 MiB through the gateway", async ({ computer, listen, start }) => {
  const { post } = await beginSteered({ computer, listen, start }, 768);
  const results = range(127, () => "x".repeat(MiB));
  const room = 128 * MiB - requestWith([...results, ""]).length;
  const answers = await bothSides(room, (length) => post(requestWith([...results, "x".repeat(length)])));
  expect(answers).toEqual([128 * MiB, { error: { code: 413, message: saying("up to 128 MiB") } }]);
});

test("100,000 blocks", async ({ computer, listen, start }) => {
  const { context, post, session } = await beginSteered({ computer, listen, start }, 512);
  await post(requestWith([LOG, LOG]));
  await context("fold", "r:c0");
  const outcomes = await bothSides(100_000, async (blocks) => {
    const results = range(Math.floor((blocks - 1) / 2), (n) => (n ? "Done." : LOG));
    const body = requestWith(results, blocks % 2 ? ["Begin"] : ["Begin", "now"]);
    return (await post(body)) < body.length ? "folded" : "unchanged";
  });
  expect(outcomes).toEqual(["folded", "unchanged"]);
  await expect.poll(() => computer.storedTexts(session, "notice")).toContainEqual(saying("over 100000 blocks"));
});

test("32 codes, and 36 KB, in one recall", async ({ computer, listen, start }) => {
  const { call, context, post } = await beginSteered({ computer, listen, start }, 64);
  await post(requestWith(["x".repeat(36_000), "x".repeat(36_001), ...range(34, () => LOG)]));
  await context("fold", ...range(35, (n) => `r:c${n}`));
  const { blocks } = JSON.parse(await context("--json"));
  const [whole, longer, ...codes] = blocks.flatMap(({ digest }) => digest?.slice(2, 8) ?? []);
  expect((await call("recall", { codes: [whole] })).Ok).toMatch(/^x{36000}$/);
  expect((await call("recall", { codes: [longer] })).Ok).toMatch(/^x{36000}\n\n\[It goes on/);
  for (const [name, done] of Object.entries({ recall: `[${codes[31]}]`, unfold: "Unfolded 32 of 32" })) {
    const verdicts = await bothSides(32, (count) => call(name, { codes: codes.slice(0, count) }));
    expect(verdicts).toEqual([{ Ok: saying(done) }, { Err: saying("1 to 32 strings") }]);
  }
});

for (const [agent, limit] of [
  [claude, 480_000],
  [codex, 30_000],
  [pi, 20_000],
]) {
  test(`${limit / 1000} KB in one recall by ${agent.id}`, async ({ computer, model, start }) => {
    installReal(computer, agent);
    await start(128);
    const recalled = await bothSides(limit, async (length) => {
      const { context, fold, turn } = await beginReal({ computer, model }, agent, { reply: "x".repeat(length) });
      expect(await fold()).toMatchObject({ code: 0 });
      const { digest } = JSON.parse(await context("--json")).blocks.find(({ folded }) => folded);
      await model.reply([tool(`${agent.drawPrefix}recall`, { codes: [codeIn(digest)] })]);
      await turn([text("Recalled.")], {});
      const heard = await model.lastHeard();
      return [heard.match(/x{1000,}/g).map((run) => run.length), heard.includes("It goes on")];
    });
    expect(recalled).toEqual([
      [[limit], false],
      [[limit], true],
    ]);
  });
}

test("99,000 characters in a result that is folded before it is sent", async () => {
  // Claude Code shortens so long a result by itself, so this stands in for it.
  const hooks = {};
  register((name, ...rest) => ((hooks[name] = rest.at(-1)), { catch() {} }));
  const host = { http: { fetch: async () => ({ ok: true, text: '"Digest"' }) }, session: { append: async () => ({}) } };
  const sent = await bothSides(99_000, (length) => {
    const content = [{ type: "tool_result", tool_use_id: "call", content: "語".repeat(length) }];
    return hooks["session.append"](host, { message: { content } }, ({ message }) => message.content[0].content.length);
  });
  expect(sent).toEqual(["Digest".length, 99_001]);
});

const row = (type, payload) => `${JSON.stringify({ timestamp: "2026-01-01T00:00:00Z", type, payload })}\n`;

test("1,000 forks back, for Codex", async ({ computer, start }) => {
  const client = await start(128);
  let base;
  for (const n of range(1002)) {
    const prompt = { type: "message", id: `m${n}`, role: "user", content: [{ type: "input_text", text: `Prompt ${n}` }] };
    const item = { type: "UserMessage", id: `m${n}`, content: [{ type: "text", text: "Hi" }] };
    const rows = [
      row("session_meta", { id: `t-${n}`, cwd: computer.folder, source: "cli", history_base: base }),
      row("event_msg", { type: "task_started", turn_id: `turn-${n}` }),
      row("response_item", prompt),
      row("event_msg", { type: "item_completed", item }),
    ].join("");
    computer.writeInHome(`.codex/sessions/2026/01/01/rollout-then-t-${n}.jsonl`, rows);
    base = { thread_id: `t-${n}`, end_byte_offset: rows.length };
  }
  const firsts = await bothSides(1000, async (n) => {
    const session = await client.command({ type: "open_terminal_session", agent: "codex", conversation: `t-${n}` });
    const { blocks } = JSON.parse(await computer.pleat(["context", session, "--json"]));
    return blocks.find(({ kind }) => kind === "user").preview;
  });
  expect(firsts).toEqual(["Prompt 0", "Prompt 1"]);
});

/** Of the result of call `n`. The system prompt and the user's come first. */
const fold = (n, digest) => ({ op: "fold", id: 3 + 2 * n, digest });
const digests = (last) => range(16, (n) => "x".repeat(n < 15 ? 256 * KiB : last));

test("a batch of 10,000 changes, or 4 MiB", async ({ computer, listen, start }) => {
  const { client: tab, post, session } = await beginSteered({ computer, listen, start }, 256);
  await post(requestWith(range(10_002, () => LOG)));
  const map = async () => (await tab.ask("context", { map: { seen: 0 } }, session)).map;
  const steer = async (deed) => {
    const { layout, head } = await map();
    const answer = await tab.ask("context", { steer: { surface: "tab", layout, rev: head.rev, deed } }, session);
    return answer.steered ? (await map()).head.batched : answer;
  };
  const batches = await inTurn([range(10_000, fold), [fold(10_000)]], (ops) => steer({ ops }));
  expect(batches).toEqual([10_000, saying("Up to 10000 changes")]);
  expect([await steer("apply_batch"), await steer({ ops: [fold(10_000)] })]).toEqual([0, 1]);

  const room = 4 * MiB - JSON.stringify(digests(0).map((digest, n) => ({ op: "fold", id: `r:c${n}`, digest }))).length;
  const sized = await bothSides(room, async (last) => {
    await steer("discard_batch");
    return steer({ ops: digests(last).map((digest, n) => fold(n, digest)) });
  });
  expect(sized).toEqual([16, saying("over 4 MiB")]);
});

const asking = (ms) => JSON.stringify(["sh", "-c", `echo '{"type":"hello","hold_ms":${ms}}'; cat >/dev/null`]);

test("a conductor's hold of 2 s", async ({ computer, listen, start }) => {
  computer.configure([2000, 2001].map((ms) => `[conductors.c${ms}]\ncommand = ${asking(ms)}\n`).join(""));
  const { context, post } = await beginSteered({ computer, listen, start }, 64);
  const conductors = await bothSides(2000, async (ms) => {
    await context("set", "conductor", `c${ms}`);
    await post(requestWith([LOG]));
    return JSON.parse(await context("--json")).conductor;
  });
  expect(conductors).toMatchObject(range(2, () => ({ hold_ms: 2000, timeouts: 1 })));
});

test("4 MiB from a side completion, and from a scorer", async ({ computer, listen, start }) => {
  // The names of the reply's blocks count too.
  const lengths = [4 * MiB - KiB, 4 * MiB + 1];
  const conductors = lengths.map((length) => completing(computer, `text-${length}`, `text ${length}`));
  computer.configure(conductors.join("") + installScorer(computer));
  const { client, context } = await beginSteered({ computer, listen, start }, 128);
  const [fits, over] = await inTurn(lengths, (length) => completionOf(computer, context, `text-${length}`));
  expect([fits.text?.length >= lengths[0], over.error]).toEqual([true, saying("cut short at 4 MiB")]);
  const rankings = await bothSides(4 * MiB, (length) => score({ client, computer }, { length }));
  expect(rankings).toEqual([saying("Scorer: scorer.cjs."), saying("Going by age")]);
});

test("256 MiB that a program leaves unread", async ({ computer }) => {
  // A pipe holds a little, so one byte more would not do.
  const ends = await inTurn([256 * MiB, 257 * MiB], async (length) => {
    const reader = `until [ -e ${length} ]; do sleep 0.1; done; head -c ${length} | wc -c`;
    const [first, ...rest] = [...cappedAt(384), built("pleat"), "keep", "--", "sh", "-c", reader];
    const keeper = spawn(first, rest, { cwd: computer.folder, env: computer.env });
    keeper.stdin.on("error", () => {}).write(Buffer.alloc(length), (error) => error || computer.write(`${length}`, ""));
    const [printed, warned] = await Promise.all([allOf(keeper.stdout), allOf(keeper.stderr), once(keeper, "exit")]);
    return (printed + warned).trim();
  });
  expect(ends).toEqual([String(256 * MiB), saying("left 256 MiB of its input unread")]);
});

/** It puts a text of the given length in place of the first result, and shows the verdict as its status. */
const REPLACER = `
  const say = (message) => console.log(JSON.stringify(message));
  let rev;
  say({ type: "hello", hold_ms: 2000 });
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { type, head, hold, clamps } = JSON.parse(line);
    const ops = [{ op: "replace", id: "r:c0", text: "x".repeat(process.argv[1]), is_recoverable: false }];
    rev = head?.rev ?? rev;
    if (type === "wire-departing") say({ type: "propose", id: hold, base_rev: rev, ops });
    if (type === "verdict") say({ type: "status", text: clamps[0] ?? "applied" });
  });`;

for (const [growth, verdict] of Object.entries({ 1000: "applied", 1001: "too-long" })) {
  test(`1,000 tokens more, for a proposal that adds ${growth}`, async ({ computer, listen, start }) => {
    const command = [...UNCAPPED, process.execPath, "--eval", REPLACER, String(LOG.length + 4 * growth)];
    computer.configure(`[conductors.replacer]\ncommand = ${JSON.stringify(command)}\n`);
    const { context, post } = await beginSteered({ computer, listen, start }, 64);
    await context("set", "conductor", "replacer");
    await post(requestWith([LOG, LOG]));
    await expect.poll(async () => JSON.parse(await context("--json")).conductor.status).toBe(verdict);
  });
}
