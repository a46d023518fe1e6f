// Each real agent is given the tools that draw, and what it draws reaches every device and is kept.

import * as fs from "node:fs";

import { encode } from "gpt-tokenizer/encoding/o200k_base";

import { AGENTS, exchange, test } from "./support/agents/index.js";
import { gemini, GEMINI_SETTINGS } from "./support/agents/acp.js";
import { control, dock, figure } from "./support/components.js";
import { expect } from "./support/fixtures.js";
import { text, tool } from "./support/model.js";

const chart = (y) => ({ id: "times", title: "Build times", type: "bar", unit: "s", points: [{ x: "api", y }] });

async function expectPinned(app, seconds) {
  await dock(app).getByRole("group", { name: /^A bar chart/ }).press("Home");
  await expect(dock(app).getByRole("status")).toHaveText(new RegExp(`^api\\s*${seconds} s$`));
}

for (const agent of AGENTS) {
  test.describe(agent.title, () => {
    test.use({ agent });

    test("draws a chart, and updates it while it is pinned @relay", async ({
      begin,
      computer,
      model,
      newDevice,
      stoppedDaemon: daemon,
      tab,
    }) => {
      const session = await begin();
      await model.reply([text("Before."), tool(`${agent.drawPrefix}render_chart`, chart(41))]);
      await model.reply([text("After.")]);
      await tab.send("Chart the build");
      await tab.expectTurns("completed");
      const first = JSON.stringify((await model.requests())[0].body);
      for (const part of ["emit_artifact", "compare_path", "draw live components"]) expect(first).toContain(part);
      expect(await model.lastHeard()).toContain("Shown with id times.");
      const kinds = await tab.transcript.locator("[data-kind]").evaluateAll((rows) => rows.map((row) => row.dataset.kind));
      expect(kinds.filter((kind) => kind !== "notice")).toEqual(["prompt", "text", "component", "text", "turn_end"]);

      await control(figure(tab, "Build times"), "Pin").click();
      await expectPinned(tab, 41);
      await model.reply([tool(`${agent.drawPrefix}render_chart`, chart(17))]);
      await exchange({ model, tab }, "Measure again", "Faster.");
      // The dock fetches the update by itself, and redrawing the chart clears its readout.
      await expect(control(dock(tab), "Copy")).toHaveAttribute("data-text", /\| api \| 17 \|/);
      await expectPinned(tab, 17);
      await expect(tab.rows("component")).toHaveText(["Pinned Build times"]);
      await expect(tab.rows("update")).toHaveText(["Updated Build times"]);

      await tab.page.reload();
      await expectPinned(tab, 17);
      await computer.pleat(["stop"]);
      await daemon.start();
      const phone = await newDevice({ viewport: { width: 360, height: 640 } });
      await phone.open(await daemon.link(session));
      await phone.button("1 pinned").click();
      await expectPinned(phone, 17);
      expect(await computer.pleat(["export", session])).toContain("| api | 17 |");
    });
  });
}

test("the tools cost about 4,000 tokens at most, and can be turned off @loopback", async ({
  begin,
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  const drawing = /pleatui__(?!recall|unfold)/;
  const ours = async () => (await model.requests()).at(-1).body.tools.filter(({ name }) => drawing.test(name));
  await begin();
  await exchange({ model, tab }, "Hello", "Hi.");
  expect(await ours()).toHaveLength(18);
  expect((await ours()).filter((definition) => definition.defer_loading)).toEqual([]);
  expect(encode(JSON.stringify(await ours())).length).toBeLessThanOrEqual(4000);

  await tab.button("Settings").click();
  await tab.page.getByRole("combobox", { name: "Agents may draw components" }).selectOption("Off");
  const setting = tab.page.getByRole("combobox", { name: "Agents may draw components" });
  await expect(setting).toHaveAccessibleDescription("Saved.");
  expect(fs.readFileSync(`${computer.state}/config.toml`, "utf8")).toContain("components = false");
  await tab.open(await daemon.link(await computer.newSession()));
  await exchange({ model, tab }, "Hello", "Hi again.");
  expect(await ours()).toEqual([]);
  await expect(tab.rows("notice")).toHaveCount(0);
});

test.describe("with a list of allowed servers", () => {
  test.use({ agent: gemini });

  test("it is said that the tools did not connect @loopback", async ({ begin, computer, model, tab }) => {
    computer.writeInHome(".gemini/settings.json", { ...GEMINI_SETTINGS, mcp: { allowed: ["mine"] } });
    await begin();
    await exchange({ model, tab }, "Hello", "Hi.");
    await expect(tab.rows("notice").last()).toContainText("cannot draw components here");
  });
});
