// What a long reply costs the page's main thread while it streams.

import { test } from "../browser/support/fixtures.js";
import { text } from "../browser/support/model.js";
import { report, tenfold } from "./figures.js";

function fill(bytes, opening, piece, closing = "") {
  let markdown = opening;
  for (let n = 0; markdown.length < bytes; n++) markdown += piece(n);
  return markdown + closing;
}

const line = (n) => `    let total_${n} = items.iter().map(|item| item.price * ${n}).sum::<u64>();\n`;

const section = (n) => `## Step ${n}

The parser reads **each frame** once and hands it to \`decode\`, which [checks its length](https://example.com/${n})
before it copies anything. That keeps the cost of a batch in line with its size, *however* it was cut up on the way.

- Headers are borrowed, not copied
- Bodies are checked as they arrive

\`\`\`rust
${line(n)}${line(n + 1)}\`\`\`

| Step | Time |
|---|--:|
| parse | ${n} ms |

`;

const SHAPES = {
  Markdown: (bytes) => fill(bytes, "", section),
  "one code fence": (bytes) => fill(bytes, "```rust\n", line, "```\n"),
  "one table": (bytes) =>
    fill(bytes, "| Frame | Kind | Time | Note |\n|---|---|--:|---|\n", (n) => `| ${n} | \`data\` | ${n % 97} ms | read **once** |\n`),
};

/** Main-thread CPU time in seconds, and the longest task in milliseconds if any took over 50. */
async function costOf(page, work) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  await page.evaluate(() => {
    globalThis.longTasks = [];
    new PerformanceObserver((list) => {
      globalThis.longTasks.push(...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: "longtask" });
  });
  const before = await spent();
  await work();
  const cpu = (await spent()) - before;
  await devtools.detach();
  return { cpu, longest: Math.max(0, ...(await page.evaluate(() => globalThis.longTasks))) };
}

async function stream({ computer, daemon, model, tab }, markdown, overMs) {
  await tab.open(await daemon.link(await computer.newSession()));
  await model.reply([text(markdown)], { over_ms: overMs });
  await tab.prompt.fill("Go");
  return costOf(tab.page, async () => {
    await tab.button("Send").click();
    // Playwright's own waiting would run on the thread that is being measured.
    await tab.page.evaluate(
      () =>
        new Promise((resolve) => {
          setInterval(() => document.querySelector('[data-outcome="completed"]') && resolve(), 1000);
        }),
    );
  });
}

/** A page that only adds the same text as plain lines, once a frame, and keeps its end in view. */
async function plainFloor(page, markdown, overMs) {
  await page.goto("about:blank");
  return costOf(page, () =>
    page.evaluate(
      async ([whole, duration]) => {
        const started = performance.now();
        for (let shown = 0; shown < whole.length; ) {
          // oxlint-disable-next-line no-await-in-loop -- One piece a frame.
          await new Promise(requestAnimationFrame);
          const due = Math.ceil((whole.length * (performance.now() - started)) / duration);
          document.body.append(Object.assign(document.createElement("div"), { textContent: whole.slice(shown, due) }));
          scrollTo(0, document.body.scrollHeight);
          shown = due;
        }
      },
      [markdown, overMs],
    ),
  );
}

// As plain text the shapes cost the same, so they share their floors.
const floors = {};

for (const [shape, make] of Object.entries(SHAPES)) {
  test(`streaming ${shape}`, async ({ computer, daemon, model, tab }) => {
    const product = { computer, daemon, model, tab };
    const tenth = await stream(product, make(10_000), 2_000);
    const whole = await stream(product, make(100_000), 20_000);
    const floorIs = "plain text added every frame";
    for (const [kilobytes, reportAtSize] of tenfold(100, 10)) {
      const [{ cpu, longest }, seconds] = [kilobytes === 100 ? whole : tenth, kilobytes / 5];
      // oxlint-disable-next-line no-await-in-loop -- Measurements must not overlap.
      const floor = (floors[kilobytes] ??= await plainFloor(tab.page, make(kilobytes * 1000), seconds * 1000));
      const what = `${kilobytes} KB as ${shape} over ${seconds} s, main-thread CPU`;
      reportAtSize(what, cpu, { unit: "s", budget: 2, floor: floor.cpu, floorIs });
      reportAtSize("  longest task; 0 if none took 50 ms", longest, {
        unit: "ms",
        budget: 50,
        floor: floor.longest,
        floorIs,
      });
    }
    const floor = floors[100].cpu / floors[10].cpu;
    report("  the cost of 100 KB beside that", whole.cpu / tenth.cpu, { unit: "x", budget: 12, floor, floorIs });
  });
}
