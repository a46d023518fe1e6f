// Opening a very large repository, and what watching it costs while a build writes to an ignored folder.

import * as fs from "node:fs";
import { join } from "node:path";

import { expect, test } from "../browser/support/fixtures.js";
import { median, repeat, tenfold } from "./figures.js";
import { processorMillis } from "./usage.js";

/** Runs in the page. From the press to the frame that shows the top folder. */
function timeToOpen() {
  return new Promise((resolve) => {
    const started = performance.now();
    const check = () => {
      if (document.querySelector(".tree-item")) setTimeout(() => resolve(performance.now() - started));
      else requestAnimationFrame(check);
    };
    document.querySelector('[aria-label="Show the files"]').click();
    check();
  });
}

for (const [files, report] of tenfold(200_000, 20_000)) {
  const writingMillis = files === 200_000 ? 10_000 : 5_000;
  test(`a repository of ${files} files`, async ({ computer, daemon, session, tab }) => {
    for (let folder = 0; folder < files / 100; folder++) {
      const path = computer.makeFolder(`project/part${folder % 50}/module${folder}`);
      for (let file = 0; file < 100; file++) fs.writeFileSync(join(path, `file${file}.rs`), "");
    }
    computer.commit({ ".gitignore": "target\n" });
    const target = computer.makeFolder("project/target");
    await tab.open(await daemon.link(session));
    await expect(tab.button("Show the files")).toBeVisible();
    const times = await repeat(5, async () => {
      const time = await tab.page.evaluate(timeToOpen);
      await tab.button("Close the panel").click();
      return time;
    });
    const listing = await repeat(5, () => {
      const started = performance.now();
      fs.readdirSync(computer.folder, { withFileTypes: true });
      return performance.now() - started;
    });
    const beside = { floor: median(listing), floorIs: "listing the folder" };
    report(`Open the top folder of ${files} files, slowest of 5`, Math.max(...times), {
      unit: "ms",
      budget: 200,
      ...beside,
    });

    await tab.button("Show the files").click();
    await expect(tab.page.getByRole("button", { name: /^Branch trunk/ })).toBeVisible();
    await expect(tab.page.getByRole("button", { name: /^target/ })).toContainText("ignored");
    await expect.poll(() => daemon.children()).toEqual([]);
    const [before, started] = [processorMillis(daemon.program.pid), performance.now()];
    for (let count = 0; performance.now() - started < writingMillis; count++) {
      fs.writeFileSync(join(target, `object${count % 1000}.o`), String(count));
    }
    const share = ((processorMillis(daemon.program.pid) - before) / writingMillis) * 100;
    report("  daemon, under constant writes to an ignored folder", share, { unit: "% of a core", budget: 1 });
  });
}
