// The context engine alone, on generated histories.

import { expect, test } from "../browser/support/fixtures.js";
import { built, Program } from "../browser/support/processes.js";
import { tenfold } from "./figures.js";

for (const [blocks, report] of tenfold(10_000, 100_000)) {
  test(`a context of ${blocks} blocks`, async () => {
    const { stdout, stderr } = await new Program(built("context-load"), [String(blocks)], { env: {} }).finished;
    expect(stderr).toBe("");
    const { fold, plan, floor } = JSON.parse(stdout);
    report(`Context of ${blocks} blocks: one fold, and the totals`, fold, { unit: "ms", budget: 0.05 });
    report("  the plan for a half-grouped request, and its wire", plan, {
      unit: "ms",
      budget: 3,
      floor,
      floorIs: "copying the list of messages",
    });
  });
}
