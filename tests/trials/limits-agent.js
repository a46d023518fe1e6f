// Speaks just enough ACP to send what no real agent can be made to. A prompt is one of the SCENES, and a number.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

const sessionId = randomUUID();

const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const update = (fields) => line({ method: "session/update", params: { sessionId, update: fields } });
const words = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const call = (sessionUpdate, n, fields) => update({ sessionUpdate, toolCallId: `call-${n}`, ...fields });
const range = (count) => Array.from({ length: count }, (_, n) => n);
const printed = (text) => ({ content: [{ type: "content", content: { type: "text", text } }] });

/** Leaves a command running, which has printed this. */
function running(text) {
  console.log(call("tool_call", 0, { title: "Run", kind: "execute", status: "in_progress" }));
  console.log(call("tool_call_update", 0, printed(text)));
}

/** As Gemini CLI records a call. */
function record() {
  const folder = `${process.env.HOME}/.gemini/tmp/project/chats`;
  const toolCalls = [{ id: "call-0", name: "read_file", args: {}, status: "success", result: [], resultDisplay: "" }];
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(`${folder}/session-1-${sessionId.slice(0, 8)}.jsonl`, `${JSON.stringify({ toolCalls })}\n`);
}

let ticket;

/** Each gives the lines of its turn, or nothing to hold that open. */
const SCENES = {
  line: (length) => [words("x".repeat(length - words("").length)), words(" The end.")],
  text: (length) => [words("x".repeat(length))],
  output: (length) => [call("tool_call", 0, { title: "Look", status: "completed", ...printed("x".repeat(length)) })],
  printLines: (count) => running("x\n".repeat(count)),
  printBytes: (count) => running("x".repeat(count)),
  wait: (seconds) => delay(seconds * 1000, [words("Done.")]),
  recordLate(seconds) {
    setTimeout(record, seconds * 1000);
    return [call("tool_call", 0, { title: "Look", status: "completed" })];
  },
  saveLate(seconds) {
    process.on("SIGTERM", () => setTimeout(() => process.exit(fs.writeFileSync("saved", "")), seconds * 1000));
    console.log(words(String(process.pid)));
  },
  calls: (count) => [
    ...range(count).map((n) => call("tool_call", n, { title: `Call ${n} of ${count}`, status: "in_progress" })),
    ...range(count).map((n) => call("tool_call_update", n, { status: "completed" })),
  ],
  rows: (count) => [words(`| n |\n|---|\n${"| 1 |\n".repeat(count)}\nThe end.`)],
  columns: (count) => [words(`${["| a ", "|---", "| 1 "].map((cell) => `${cell.repeat(count)}|\n`).join("")}\nThe end.`)],
  word: () => [words(process.env.WORD ?? "unset")],
  hold: () => fs.writeFileSync("held.json", JSON.stringify({ ticket, gateway: process.env.GOOGLE_GEMINI_BASE_URL })),
};

for await (const received of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(received);
  if (method === "session/prompt") {
    const [scene, number] = params.prompt[0].text.split(" ");
    const lines = await SCENES[scene](Number(number));
    if (lines) console.log([...lines, line({ id, result: { stopReason: "end_turn" } })].join("\n"));
  } else if (id !== undefined) {
    ticket ??= params?.mcpServers?.[0]?.args[2];
    console.log(line({ id, result: { protocolVersion: 1, sessionId } }));
  }
}
