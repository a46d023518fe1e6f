// Speaks just enough ACP to send what no real agent can be made to. A prompt is one of the SCENES, and a number.

import * as fs from "node:fs";
import { createInterface } from "node:readline";

const line = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const update = (fields) => line({ method: "session/update", params: { sessionId: "only", update: fields } });
const words = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const call = (sessionUpdate, n, fields) => update({ sessionUpdate, toolCallId: `call-${n}`, ...fields });
const range = (count) => Array.from({ length: count }, (_, n) => n);

let ticket;

/** Each gives the lines of its turn. */
const SCENES = {
  line: (length) => [words("x".repeat(length - words("").length)), words(" The end.")],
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
    const lines = SCENES[scene](Number(number));
    if (lines) console.log([...lines, line({ id, result: { stopReason: "end_turn" } })].join("\n"));
  } else if (id !== undefined) {
    ticket ??= params?.mcpServers?.[0]?.args[2];
    console.log(line({ id, result: { protocolVersion: 1, sessionId: "only" } }));
  }
}
