// A conductor that does what its argument names, most of which no good one would.

import { createInterface } from "node:readline";

const [, , way] = process.argv;
const say = (message) => console.log(JSON.stringify(message));

let [head, blocks, asked, isAsking] = [undefined, [], 0, false];

const NONSENSE = () => [
  { op: "fold", id: "no such block" },
  { op: "fold", id: "sys:0" },
  { op: "fold", id: blocks.find(({ kind }) => kind === "user").id },
  { op: "replace", id: blocks.find(({ kind }) => kind === "tool_result").id, text: "x".repeat(300_000) },
  { op: "group", first: "sys:0", last: blocks.at(-1).id },
  { op: "ungroup", id: "g:none" },
];

/** By the way, and then by the type of message. */
const WAYS = {
  hangs: {},
  crashes: {
    "wire-departing"({ hold }) {
      const { id } = blocks.find(({ kind }) => kind === "tool_result");
      say({ type: "propose", id: hold, base_rev: head.rev, ops: [{ op: "replace", id, text: "Its last words." }] });
    },
    verdict() {
      console.error("Out of ideas");
      process.exit(3);
    },
  },
  babbles: { "wire-departing": () => console.log("Hello, is this on?") },
  raves: {
    "wire-departing": ({ hold }) => say({ type: "propose", id: hold, base_rev: head.rev, ops: NONSENSE() }),
    verdict({ id, clamps }) {
      say({ type: "status", text: `<b>${clamps.join(" ")}</b>` });
      say({ type: "release", hold: id + 1 });
    },
  },
  bloats: {
    "wire-departing"({ hold }) {
      const { id } = blocks.find(({ kind }) => kind === "tool_result");
      say({ type: "propose", id: hold, base_rev: head.rev, ops: [{ op: "replace", id, text: "x".repeat(250_000) }] });
    },
    verdict: ({ clamps }) => say({ type: "status", text: clamps.join(" ") }),
  },
  // Whatever the user does makes it ask, or give up on what it has asked.
  asks: {
    "wire-departing": ({ hold }) => say({ type: "release", hold }),
    "state-changed"() {
      const question = { system: "You are an oracle.", prompt: "/help What of @secret.txt, quince?", max_tokens: 1500 };
      say(isAsking ? { type: "cancel", id: asked } : { type: "complete", id: ++asked, ...question });
      isAsking = true;
    },
    completion({ id, text, error }) {
      isAsking = false;
      say({ type: "status", text: `${id} ${text ? `said: ${text}` : `failed: ${error}`}` });
    },
  },
};

say({ type: "hello", label: way, hold_ms: way === "crashes" || way === "babbles" ? 2000 : 300 });

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (message.type === "update") [head, blocks] = [message.head, [...blocks.slice(0, message.kept), ...message.added]];
  WAYS[way][message.type]?.(message);
}
