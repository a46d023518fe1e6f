// The limits on the context: its dials, its size, the gateway and conductors.

import * as fs from "node:fs";
import { buffer } from "node:stream/consumers";

import { API_KEY } from "../browser/support/model.js";
import { bothSides, expect, holdTurn, installAgent, inTurn, KiB, MiB, range, saying, test, UNCAPPED } from "./limits.js";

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

/** Begins a steered turn of a stand-in for Gemini CLI. Its provider answers each request with that request's length. */
async function beginSteered({ computer, listen, start }, cap) {
  const provider = await listen(async (request, response) => response.end(String((await buffer(request)).length)));
  Object.assign(computer.env, { GEMINI_API_KEY: API_KEY, GOOGLE_GEMINI_BASE_URL: `http://${provider}` });
  installAgent(computer, "gemini");
  const client = await start(cap);
  const session = await client.newSession(computer.folder, { agent: "gemini" });
  const context = (...args) => computer.pleat(["context", session, ...args]);
  await context("set", "steering", "on");
  await context("set", "tail", "0");
  const { gateway, call } = await holdTurn(computer, session);
  const url = `${gateway}/v1beta/models/any:streamGenerateContent?alt=sse`;
  const post = async (body) => (await fetch(url, { method: "POST", body, headers: { "x-goog-api-key": API_KEY } })).json();
  return { call, client, context, post, session };
}

const step = (output, n) => [
  { role: "model", parts: [{ functionCall: { name: "read_file", id: `c${n}`, args: {} } }] },
  { role: "user", parts: [{ functionResponse: { name: "read_file", id: `c${n}`, response: { output } } }] },
];

/** A prompt, and then a call and its result for each of the `outputs`. */
function requestWith(outputs, prompts = ["Begin"]) {
  const contents = [{ role: "user", parts: prompts.map((text) => ({ text })) }, ...outputs.flatMap(step)];
  const tools = [{ functionDeclarations: ["read_file", "mcp_pleatui_recall"].map((name) => ({ name })) }];
  return JSON.stringify({ contents, tools, systemInstruction: { parts: [{ text: "You are Gemini CLI." }] } });
}

const LOG = "A line of an ordinary log. ".repeat(20);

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
  for (const [tool, done] of Object.entries({ recall: `[${codes[31]}]`, unfold: "Unfolded 32 of 32" })) {
    const verdicts = await bothSides(32, (count) => call(tool, { codes: codes.slice(0, count) }));
    expect(verdicts).toEqual([{ Ok: saying(done) }, { Err: saying("1 to 32 strings") }]);
  }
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
