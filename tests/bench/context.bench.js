// Opening the map of a very long conversation on a slow phone.

import { randomUUID } from "node:crypto";

import { expect, test } from "../browser/support/fixtures.js";
import { median, repeat, tenfold } from "./figures.js";

/** As Claude Code saves it. Each turn is a prompt, a call, its result and a reply. */
function transcript(sessionId, cwd, blocks) {
  const lines = [];
  const add = (type, message) => {
    const [parentUuid, timestamp] = [lines.at(-1)?.uuid ?? null, new Date().toISOString()];
    lines.push({ type, uuid: randomUUID(), parentUuid, sessionId, cwd, timestamp, message: { role: type, ...message } });
  };
  for (let turn = 0; turn < blocks / 4; turn++) {
    const [id, output] = [`toolu_${turn}`, "an ordinary line of a log\n".repeat(1 + ((turn * 37) % 150))];
    add("user", { content: `Run check ${turn}` });
    add("assistant", { id: `msg_${turn}a`, content: [{ type: "tool_use", id, name: "Bash", input: { command: "check" } }] });
    add("user", { content: [{ type: "tool_result", tool_use_id: id, content: output }] });
    add("assistant", { id: `msg_${turn}b`, content: [{ type: "text", text: `Check ${turn} passed.` }] });
  }
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** Runs in the page. From pressing a button to the frame that shows what `selector` matches, in seconds. */
function timeToShow([button, selector]) {
  return new Promise((resolve) => {
    const started = performance.now();
    const check = () => {
      if (document.querySelector(selector)) setTimeout(() => resolve((performance.now() - started) / 1000));
      else requestAnimationFrame(check);
    };
    document.querySelector(`button[aria-label="${button}"]`).click();
    requestAnimationFrame(check);
  });
}

test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

for (const [blocks, report] of tenfold(10_000, 1_000)) {
  test(`the map of ${blocks} blocks`, async ({ computer, stoppedDaemon: daemon, tab }) => {
    const [{ page }, id] = [tab, randomUUID()];
    const project = computer.folder.replaceAll(/[^a-z0-9]/gi, "-");
    computer.writeInHome(`.claude/projects/${project}/${id}.jsonl`, transcript(id, computer.folder, blocks));
    await daemon.start();
    await tab.open(await daemon.link());
    await page.getByRole("region", { name: "Begun in a terminal" }).getByRole("listitem").getByRole("button").click();
    await expect(tab.button("Continue in Pleat")).toBeEnabled();
    await (await page.context().newCDPSession(page)).send("Emulation.setCPUThrottlingRate", { rate: 4 });

    // Each is on a fresh page, which has neither the map nor its code.
    const measure = async (button, selector) => {
      await page.reload();
      await expect(tab.button("Show the files")).toBeVisible();
      return page.evaluate(timeToShow, [button, selector]);
    };
    const floor = median(await repeat(3, () => measure("Show the files", ".workspace .panel-body")));
    const [first, ...later] = await repeat(8, () => measure("Context map", `[aria-posinset="${blocks}"]`));
    const beside = { unit: "s", floor, floorIs: "the panel of an empty folder" };
    report(`Open a map of ${blocks} blocks, CPU slowed 4 times`, median(later), { budget: 0.5, ...beside });
    report("  the first time, when the daemon reads the record too", first, beside);
  });
}
