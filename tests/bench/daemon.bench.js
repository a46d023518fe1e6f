// The daemon with many sessions at work, and with a long past.

import * as fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { expect, test } from "../browser/support/fixtures.js";
import { built, Program } from "../browser/support/processes.js";
import { mebibytes, processorMillis } from "./usage.js";
import { median, repeat, report, tenfold } from "./figures.js";

const IDLE_SECONDS = 20;

async function millisOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

for (const [count, reportAtSize] of tenfold(100, 10)) {
  test(`${count} sessions streaming to 16 viewers`, async ({ computer, stoppedDaemon: daemon }) => {
    computer.configure("max_running_agents = 100\n");
    await daemon.start();
    const { pid } = daemon.program;
    const empty = mebibytes(pid, "VmRSS");
    const sessions = await repeat(count, () => computer.newSession({ agent: "demo" }));
    const viewers = await repeat(
      16,
      async () => new Program(built("viewer-load"), [await daemon.link(), ...sessions], { env: {} }),
    );
    try {
      await expect.poll(() => viewers.map(({ stdout, stderr }) => stdout + stderr)).toEqual(viewers.map(() => "ready\n"));
      const before = processorMillis(pid);
      // Long enough that the first is still streaming when the last begins.
      await Promise.all(sessions.map((session) => computer.pleat(["send", session, "/markdown 6"])));
      const atOnce = JSON.parse(await computer.pleat(["ls", "--json"])).filter(({ status }) => status === "working");
      const results = await Promise.all(viewers.map((viewer) => viewer.finished));
      const used = processorMillis(pid) - before;
      expect(results.map(({ stderr }) => stderr).join("")).toBe("");
      const stored = await repeat(count, async (n) => (await computer.stored(sessions[n])).entries);
      const copies = results.map(({ stdout }) => JSON.parse(stdout.split("\n")[1]));
      const wrong = copies.flatMap((copy) => sessions.filter((id, n) => !isDeepStrictEqual(copy[id], stored[n])));
      const [unit, each] = [`of ${16 * count}`, (mebibytes(pid, "VmRSS") - empty) / count];
      reportAtSize(`${count} sessions, 16 viewers of each: copies that differ`, wrong.length, { unit, budget: 0 });
      reportAtSize("  the daemon's CPU", used / 1000, { unit: "s" });
      reportAtSize("  its memory, for each idle session", each, { unit: "MiB", budget: 1 });
      expect(wrong).toEqual([]);
      expect(atOnce).toHaveLength(count);
    } finally {
      await Promise.all(viewers.map((viewer) => viewer.running && viewer.end("SIGKILL")));
    }
  });
}

for (const [count, reportAtSize] of tenfold(1_000, 100)) {
  test(`${count} stored sessions of 1,000 entries`, async ({ computer, daemon }) => {
    test.setTimeout(1_800_000);
    const fill = async (lane) => {
      await repeat(count / 2, async (n) => {
        const session = await computer.newSession({ agent: "demo" });
        await computer.pleat(["send", session, "/history 1000", "--wait"]);
        if (lane + n === 0) await computer.pleat(["send", session, "/terminal of parseFrameHeader 東京都", "--wait"]);
      });
    };
    await Promise.all([fill(0), fill(1)]);

    const limits = {
      unit: "ms",
      budget: 50,
      floor: median(await repeat(7, () => millisOf(() => computer.pleat(["--version"])))),
      floorIs: "`pleat --version`",
    };
    const starts = await repeat(7, async () => {
      await daemon.program.end("SIGTERM");
      return millisOf(async () => {
        daemon.runs.push(computer.start(["serve", "--port", String(daemon.port)]));
        const answers = () =>
          fetch(`${daemon.url}/healthz`).then(
            ({ ok }) => ok,
            () => false,
          );
        // oxlint-disable-next-line no-await-in-loop -- It polls.
        while (!(await answers())) await pause(1);
      });
    });
    const { pid } = daemon.program;
    reportAtSize(`${count} sessions of 1,000 entries: the daemon's start`, median(starts), limits);
    expect(JSON.parse(await computer.pleat(["ls", "--json"]))).toHaveLength(count);
    const before = processorMillis(pid);
    await pause(IDLE_SECONDS * 1000);
    reportAtSize("  idle memory, after listing them", mebibytes(pid, "VmRSS"), { unit: "MiB", budget: 20 });
    reportAtSize("    without the pages of program files", mebibytes(pid, "RssAnon"), { unit: "MiB" });
    reportAtSize("  idle CPU", (processorMillis(pid) - before) / (10 * IDLE_SECONDS), { unit: "% core", budget: 0.1 });
    reportAtSize("  on disk", (await computer.status()).disk_bytes / 1e6, { unit: "MB" });
    const queries = [
      ["part of a name, in one entry", "amehead", true],
      ["two CJK characters, in one entry", "京都", true],
      ["words in every session", "nothing wrong", true],
      ["words in none", "quick brown fox", false],
    ];
    await repeat(queries.length, async (n) => {
      const [what, query, isThere] = queries[n];
      const once = async () => expect((await computer.pleat(["search", query, "--json"])) !== "[]").toBe(isThere);
      reportAtSize(`  \`pleat search\` for ${what}`, median(await repeat(7, () => millisOf(once))), limits);
    });
  });
}

test("the program's size", () => {
  report("The size of `pleat`", fs.statSync(built("pleat")).size / 2 ** 20, { unit: "MiB", budget: 45 });
});
