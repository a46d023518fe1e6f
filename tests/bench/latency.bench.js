// From the model writing a token to that token being in the DOM. Each token is the time at which it was written.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { test } from "../browser/support/fixtures.js";
import { percentile, tenfold } from "./figures.js";

/** By tokens a second. The fast ones come in one reply, to save starting more agents. */
const REPLIES = { 25: { rounds: 3, tokens: 200 }, 250: { rounds: 1, tokens: 600 } };

const script = (model, rate) => model.reply([{ timestamps: REPLIES[rate].tokens }], { pace_ms: 1000 / rate });

test.use({ transport: "relay" });

async function throughBarePipe(computer, model, rate) {
  await script(model, rate);
  const flags = ["--print", "--verbose", "--output-format=stream-json", "--include-partial-messages", "Go"];
  const claude = spawn(computer.claude, flags, { env: computer.env, cwd: computer.folder, stdio: ["ignore", "pipe"] });
  const delays = [];
  createInterface({ input: claude.stdout }).on("line", (line) => {
    const now = performance.timeOrigin + performance.now();
    const stamp = JSON.parse(line).event?.delta?.text;
    if (stamp) delays.push(now - Number(stamp) / 1000);
  });
  await once(claude, "close");
  return delays;
}

async function throughPleat(app, model, rate, link) {
  await app.open(link);
  await app.page.evaluate(() => {
    const seen = new Set();
    globalThis.delays = [];
    new MutationObserver(() => {
      const now = performance.timeOrigin + performance.now();
      for (const stamp of document.querySelector('[data-kind="text"]')?.textContent.match(/\d{16}/g) ?? []) {
        if (!seen.has(stamp)) globalThis.delays.push(now - Number(stamp) / 1000);
        seen.add(stamp);
      }
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
    globalThis.ended = new Promise((resolve) => {
      setInterval(() => document.querySelector('[data-kind="turn_end"]') && resolve(globalThis.delays), 1000);
    });
  });
  await script(model, rate);
  await app.send("Go");
  const delays = await app.page.evaluate(() => globalThis.ended);
  const { tokens } = REPLIES[rate];
  if (delays.length !== tokens) throw new Error(`${delays.length} of ${tokens} tokens were seen`);
  return delays;
}

for (const [rate, report] of tenfold(25, 250)) {
  test(`token latency at ${rate} a second`, async ({ computer, daemon: _running, model, tab }) => {
    const linkBy = async (command) => computer.pleat([command, await computer.newSession(), "--print"]);
    const [pipe, local, relayed] = [[], [], []];
    // In turns, so that a busy moment falls on all three alike.
    /* oxlint-disable no-await-in-loop -- Measurements must not overlap. */
    for (let round = 0; round < REPLIES[rate].rounds; round++) {
      pipe.push(...(await throughBarePipe(computer, model, rate)));
      local.push(...(await throughPleat(tab, model, rate, await linkBy("open"))));
      relayed.push(...(await throughPleat(tab, model, rate, await linkBy("pair"))));
    }
    const [floor, direct, far] = [pipe, local, relayed].map((delays) => percentile(delays, 0.95));
    const bare = { floor, floorIs: "the agent's bare pipe" };
    const near = { floor: direct, floorIs: "with no relay" };
    report(`Token to DOM at ${rate} a second, p95`, direct, { unit: "ms", budget: 25, ...bare });
    report("  added by a relay on loopback, p95", far - direct, { unit: "ms", budget: 2, ...near });
  });
}
