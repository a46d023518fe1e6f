// One relay under load, and Stop over a slow link.

import { randomBytes } from "node:crypto";

import { test } from "../browser/support/far-away.js";
import { expect } from "../browser/support/fixtures.js";
import { tool } from "../browser/support/model.js";
import { built, Program } from "../browser/support/processes.js";
import { certify, Relay } from "../browser/support/servers.js";
import { median, percentile, repeat, tenfold } from "./figures.js";
import { mebibytes, processorMillis } from "./usage.js";

for (const [daemons, report] of tenfold(10_000, 1_000)) {
  const [rate, seconds] = [daemons / 2, daemons === 10_000 ? 20 : 10];
  test(`a relay with ${daemons} daemons`, async ({ computer }) => {
    const folder = computer.makeFolder("relay");
    const [relay, { cert, key }] = [new Relay(folder), certify(folder, "127.0.0.1")];
    relay.flags = ["--cert", cert, "--key", key, "--max-per-address", "30000"];
    await relay.start();
    const args = [`127.0.0.1:${relay.port}`, cert, daemons, rate, seconds].map(String);
    const load = new Program(built("relay-load"), args, { env: {}, input: null });
    const until = async (line) => {
      await expect
        .poll(() => line.test(load.stdout) || !load.running, { timeout: 300_000, intervals: [50] })
        .toBe(true);
      expect(load.stderr).toBe("");
      return { cpu: processorMillis(relay.program.pid) / 1000, at: performance.now() / 1000 };
    };
    try {
      const [joined, done] = [await until(/^ready\n/), await until(/^done .*\n/m)];
      const { floor, delays } = JSON.parse(load.stdout.match(/^done (.*)/m)[1]);
      const memory = mebibytes(relay.program.pid, "VmHWM");
      report(`Relay with ${daemons} daemons and viewers, peak memory`, memory, { unit: "MiB", budget: 1024 });
      report(`  forwarding p99 at ${rate} frames a second`, percentile(delays, 0.99) / 1000, {
        unit: "ms",
        budget: 10,
        floor: percentile(floor, 0.99) / 1000,
        floorIs: "a bare TCP socket",
      });
      report("  CPU meanwhile", (100 * (done.cpu - joined.cpu)) / (done.at - joined.at), { unit: "% core" });
      report("  CPU to admit each daemon and its viewer", (1000 * joined.cpu) / daemons, { unit: "ms" });
    } finally {
      await Promise.all([load.end("SIGKILL"), relay.program.end("SIGKILL")]);
    }
  });
}

/** Runs in the page. In seconds. */
async function timeOfRoundTrip() {
  const started = performance.now();
  await (await fetch("/healthz", { cache: "no-store" })).text();
  return (performance.now() - started) / 1000;
}

for (const [kilobytes, report] of tenfold(2_000, 200)) {
  test(`Stop during a download of ${kilobytes} KB`, async ({ computer, connect, model, network }) => {
    const { app, sockets } = await connect();
    await expect(app.button("Show the files")).toBeVisible();
    await expect(app.button("Hide this")).toBeVisible();
    network.bytesPerSecond = 200_000 / 8;
    const floor = median(await repeat(5, () => app.page.evaluate(timeOfRoundTrip)));

    network.bytesToBrowser = 0;
    const content = Array.from({ length: kilobytes }, () => randomBytes(750).toString("base64")).join("\n");
    await model.reply([tool("Write", { file_path: `${computer.folder}/noise.txt`, content })]);
    await app.send("Write it");
    await expect(app.request).toBeVisible();
    await expect.poll(() => network.bytesToBrowser, { intervals: [50] }).toBeGreaterThan(75_000);
    const started = performance.now();
    await app.button("Stop").click();
    await app.expectTurns("stopped");
    report(`Stop, to the turn's end, in ${kilobytes} KB at 200 kbit/s`, (performance.now() - started) / 1000, {
      unit: "s",
      budget: 2,
      floor,
      floorIs: "a request on the idle link",
    });
    expect(sockets).toHaveLength(1);
  });
}
