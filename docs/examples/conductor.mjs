// A whole conductor: before each request that would be over the budget, it folds the oldest tool results.

import { createInterface } from "node:readline";

const say = (message) => console.log(JSON.stringify(message));

let head;
const blocks = [];

say({ type: "hello", label: "Oldest first", hold_ms: 2000 });

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (message.type === "update") {
    head = message.head;
    blocks.length = message.kept;
    for (const [at, state] of message.changed) blocks[at].state = state;
    for (const block of message.added) blocks.push(block);
  } else if (message.type === "wire-departing") {
    const ops = [];
    let over = head.live - head.cap;
    for (const { id, kind, tokens, digest_tokens, state } of blocks.slice(0, head.tail_from)) {
      if (over > 0 && kind === "tool_result" && state.can_fold && state.digest === null && tokens > digest_tokens) {
        ops.push({ op: "fold", id });
        over -= tokens - digest_tokens;
      }
    }
    // The proposal takes the id of the hold, so that its verdict tells which to release.
    say({ type: "propose", id: message.hold, base_rev: head.rev, ops });
  } else if (message.type === "verdict") {
    say({ type: "status", text: `Blocks folded: ${blocks.filter(({ state }) => state.digest !== null).length}.` });
    say({ type: "release", hold: message.id });
  }
}
