// Keeps one page, the daemon and a relay at work for MINUTES, and shows what each holds as the time goes by.

/* oxlint-disable no-await-in-loop -- It is one user, who does one thing at a time. */

import * as fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

import { median } from "../bench/figures.js";
import { mebibytes } from "../bench/usage.js";
import { expect, test } from "../browser/support/fixtures.js";
import { text } from "../browser/support/model.js";

const MINUTES = Number(process.env.MINUTES ?? 30);
const PERIODS = 6;
const ROUND_MILLIS = 10_000;

const count = (pid, folder) => fs.readdirSync(`/proc/${pid}/${folder}`).length;

/** Runs in the page. The app's glue hands out the instance that it already has. */
async function moduleMemory() {
  const glue = await import(new URL("app.js", document.querySelector("link[href$='/app.css']").href));
  return (await glue.default()).memory.buffer.byteLength;
}

async function sample({ app, computer, daemon, relay }, devTools) {
  await devTools.send("HeapProfiler.collectGarbage");
  const { nodes, jsEventListeners } = await devTools.send("Memory.getDOMCounters");
  const [ours, relays] = [daemon.program.pid, relay.program.pid];
  return {
    "daemon MiB": mebibytes(ours, "RssAnon"),
    "daemon files": count(ours, "fd"),
    "daemon threads": count(ours, "task"),
    "daemon tasks": (await computer.status()).tasks,
    "relay MiB": mebibytes(relays, "RssAnon"),
    "relay files": count(relays, "fd"),
    "page JS MiB": (await devTools.send("Runtime.getHeapUsage")).usedSize / 2 ** 20,
    "page wasm MiB": (await app.page.evaluate(moduleMemory)) / 2 ** 20,
    "page nodes": nodes,
    "page listeners": jsEventListeners,
  };
}

test("memory, files and tasks over time", async ({ computer, model, newDevice, relay, stoppedDaemon: daemon, tab: app }) => {
  test.setTimeout((MINUTES + 5) * 60_000);
  computer.configure("idle_seconds = 20\n");
  await daemon.start();
  const session = await computer.newSession({ agent: "demo" });
  await app.open(await daemon.link(session));
  const visitor = await newDevice();
  await visitor.open(await daemon.link(session));
  const [devTools, address] = [await app.page.context().newCDPSession(app.page), visitor.page.url()];
  await model.reply([text("Noted.")], { repeats: true });

  const [began, samples] = [Date.now(), Array.from({ length: PERIODS }, () => [])];
  const rounds = (MINUTES * 60_000) / ROUND_MILLIS;
  for (let round = 0; round < rounds; round++) {
    await visitor.page.goto("about:blank");
    for (const scene of ["/markdown ", "/output ", "/notices "]) {
      const before = await app.transcript.locator("[data-entry]").evaluateAll((rows) => rows.at(-1)?.dataset.entry ?? -1);
      const lastEnd = () => app.rows("turn_end").evaluateAll((rows) => Number(rows.at(-1)?.dataset.entry ?? -1));
      await app.send(scene);
      await expect.poll(lastEnd).toBeGreaterThan(Number(before));
    }
    await app.button("Context map").click();
    await app.button("Close the map").click();
    if (round % 3 === 0) await visitor.open(address);
    if (round % 6 === 0) expect(await computer.pleat(["send", await computer.newSession(), "Hello", "--wait"])).toBe("Noted.");
    samples[Math.floor((round * PERIODS) / rounds)].push(await sample({ app, computer, daemon, relay }, devTools));
    await delay(began + (round + 1) * ROUND_MILLIS - Date.now());
  }

  const medians = (name) => samples.map((period) => Number(median(period.map((it) => it[name])).toPrecision(3)));
  console.log(`The median of each sixth of ${Math.round((Date.now() - began) / 60_000)} minutes`);
  console.table(Object.fromEntries(Object.keys(samples[0][0]).map((name) => [name, medians(name)])));
  expect(await computer.storedTexts(session, "prompt")).toHaveLength(3 * rounds);
});
