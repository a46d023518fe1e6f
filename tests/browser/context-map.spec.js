// The context map in the app. The demo's transcript stands in for a model's context, except in the last case.

import { AGENTS, test as agentTest, WORK } from "./support/agents/index.js";
import { audit } from "./support/audit.js";
import { ContextMap } from "./support/context-map.js";
import { Context, longLog } from "./support/context.js";
import { test as base, expect } from "./support/fixtures.js";
import { gate, text } from "./support/model.js";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

// Its places are the system block, the prompt, and then a call, its result and a reply, twenty times over.
const test = base.extend({
  session: async ({ computer, daemon: _running }, use) => {
    const session = await computer.newSession({ agent: "demo" });
    await computer.pleat(["send", session, "/history 40", "--wait"]);
    await use(session);
  },
  map: async ({ app }, use) => await use(new ContextMap(app)),
  /** What the daemon holds, which leaves the batch out. */
  held: async ({ computer, session }, use) => await use(new Context({ computer }, session)),
});

const foldedPlaces = async (held) => (await held.map()).blocks.flatMap(({ folded }, at) => (folded ? [at] : []));

test("the demo's map starts again when it compacts @loopback", async ({ app, map }) => {
  await app.button("Context map").click();
  await expect(map.squares(/^Tool result/)).toHaveCount(20);
  await app.send("/notices ");
  await expect(map.squares(/^Tool result/)).toHaveCount(0);
  await app.send("/history 2");
  await expect(map.squares(/^Tool result/)).toHaveCount(1);
});

test("a fold goes from a preview to a batch to the model, and outlasts a restart @loopback", async ({
  app,
  computer,
  daemon,
  held,
  map,
}) => {
  await app.page.getByRole("button", { name: /^context \d+%/ }).click();
  await expect(map.squares(/^Tool result/)).toHaveCount(20);
  await expect(map.panel).toContainText(/≈[\d,]+ \/ 200,000/);
  await map.square(3).dblclick();
  await expect(app.alert).toContainText("It is in the protected tail");
  await map.panel.getByRole("button", { name: /^Shorten it to/ }).click();
  await map.square(2).hover();
  await expect(map.panel).toContainText("Prompts and tool calls cannot be folded alone");

  await map.square(3).dblclick();
  await expect(map.square(3)).toHaveAccessibleName(/^Tool result, turn 1, \d+ to \d+ tokens, folded, preview$/);
  await expect(map.inspector).toContainText(/Run result.*FOLDED\} Run: 20 lines.*steering is off/);
  await map.button("Original").click();
  await expect(map.inspector).toContainText("case 171 passed");
  await map.button("Turn steering on").click();
  await expect(map.dialog).toContainText(/The demo has no model.*The model gets your preview.*Saves \d+ tokens/);
  await map.confirm("Turn on");
  await expect(app.page.getByRole("contentinfo").getByText("demo", { exact: true })).toBeVisible();
  await expect(map.square(3)).toHaveAccessibleName(/folded, not sent yet$/);
  await app.send("/history 2");
  await expect(map.square(3)).toHaveAccessibleName(/folded$/);

  await map.square(6).dblclick();
  await expect(map.changes).toContainText(/1 change pending.*Saves \d+ tokens.*of cache.*Pays back in [\d,]+ requests/);
  await map.button("Discard").click();
  await expect(map.square(6)).toHaveAccessibleName(/tokens$/);
  await map.square(9).dblclick();
  await expect(map.square(9)).toHaveAccessibleName(/folded, pending$/);
  expect(await foldedPlaces(held)).toEqual([3]);
  await audit(app.page, "the map");
  await map.button("Apply").click();
  await expect(map.changes).toContainText("Applied: the model gets it with its next reply.");
  expect(await foldedPlaces(held)).toEqual([3, 9]);

  const editor = map.inspector.getByRole("textbox", { name: "Digest" });
  await map.button("Edit digest").click();
  await expect(editor).toHaveValue(/^\{#\w{6} FOLDED\}/);
  await editor.clear();
  await expect(map.inspector).toContainText("it is sent as {empty}");
  await editor.fill("<b>All</b> passed");
  await computer.pleat(["stop"]);
  await expect(map.panel).toContainText("This is the map as it last was");
  await daemon.start();
  await held.run("fold", (await held.map()).blocks[12].id);
  await expect(map.square(12)).toHaveAccessibleName(/folded/);
  await app.page.keyboard.type(".");
  await map.button("Save").click();
  await expect(map.inspector).toContainText(/<b>All<\/b> passed\..*The agent cannot recall or reopen the original/);
  await map.button("Apply").click();

  await map.button("Log").click();
  await expect(map.region("Log").getByRole("listitem").first()).toContainText("wrote a digest for the Run result");
  await expect(map.region("Log")).toContainText("The command line folded the Run result of turn 1");
  await map.button("Dials").click();
  await map.button("Reset").click();
  await map.confirm("Reset everything");
  await map.button("Apply").click();
  await expect.poll(() => foldedPlaces(held)).toEqual([]);
});

test("it is worked by keyboard, links to the transcript, and fills the screen @loopback", async ({
  app,
  computer,
  held,
  map,
}) => {
  const press = (...keys) => keys.reduce((done, key) => done.then(() => app.page.keyboard.press(key)), Promise.resolve());
  const other = await computer.newSession({ agent: "demo" });
  await expect(app.button("Show the files")).toBeVisible();
  await app.prompt.focus();
  await press("Alt+x");
  await expect(map.blocks).toBeFocused();
  await map.panel.getByRole("slider", { name: "Protected tail" }).press("Home");
  await expect.poll(async () => (await held.map()).tail).toBe(0);
  await expect(map.blocks).toContainText("No protected tail");

  await map.blocks.press("Home");
  await expect(map.inspector).toContainText("always sent whole");
  await press("ArrowRight", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight");
  await expect(map.inspector).toContainText("4 blocks selected");
  await press("Shift+ArrowRight", "Shift+ArrowRight", "Enter");
  await expect(map.blocks).toHaveAttribute("aria-activedescendant", "square-group-2");
  await expect(map.squares(/^Group of 5 blocks.*folded, preview$/)).toBeVisible();
  await expect(map.square(3)).toBeHidden();
  await press("Escape", "Escape");
  await expect(map.panel).toBeHidden();
  await expect(app.prompt).toBeFocused();

  await press("ControlOrMeta+k");
  await app.page.getByRole("option", { name: "Show the context map" }).click();
  await expect(map.blocks).toBeVisible();
  await app.rows("text").filter({ hasText: "Step 40 is done" }).click();
  await expect(map.inspector).toContainText(/^Reply.*Step \*\*40\*\* is done/);
  await map.button("Full screen").click();
  await expect(app.transcript).toBeHidden();
  const cards = map.panel.getByRole("listbox", { name: "Cards" });
  await expect(cards.getByRole("option", { selected: true })).toContainText("Step **40**");
  expect(await cards.getByRole("option").count()).toBeLessThan(20);
  await cards.press("Home");
  await cards.getByRole("option", { name: /^Group/ }).click();
  await expect(cards.getByRole("option", { selected: true })).toContainText((await held.map()).groups[0].summary);
  await map.button("Dials").click();
  await map.panel.getByRole("slider", { name: "Budget" }).press("ArrowLeft");
  await expect(map.panel).toContainText("/ 199,000");
  await audit(app.page, "the map in full screen");
  await map.square(7).click();
  await map.button("Show in transcript").click();
  await expect(app.transcript.locator("[data-found]")).toContainText("Step 4 is done");
  await expect(app.transcript.locator("[data-found]")).toBeInViewport();

  await map.button("Full screen").click();
  const sessions = map.panel.getByRole("navigation", { name: "Sessions" });
  await expect(sessions.getByRole("link", { name: /history 40/ })).toContainText(/script\d+%/);
  await sessions.getByRole("link", { name: /^Untitled/ }).click();
  await expect(app.page).toHaveURL(new RegExp(other));
  await expect(map.panel).toContainText("Nothing here yet");
});

test("a long map is drawn a screen at a time, and a long original a page at a time @loopback", async ({
  app,
  computer,
  held,
  map,
  session,
}) => {
  await computer.pleat(["send", session, "/output", "--wait"]);
  await computer.pleat(["send", session, "/history 1000", "--wait"]);
  const { blocks } = await held.map();
  await map.open();
  await expect(map.square(blocks.length - 1)).toBeInViewport();
  expect(await map.squares(/./).count()).toBeLessThan(blocks.length / 2);

  const handle = await map.panel.getByRole("slider", { name: "Protected tail" }).boundingBox();
  const [y, along] = [handle.y + handle.height / 2, (share) => handle.x + 14 + (handle.width - 28) * share];
  await app.page.mouse.move(along(0.1), y);
  await app.page.mouse.down();
  await app.page.mouse.move(along(0.05), y);
  await app.page.mouse.up();
  await expect.poll(async () => (await held.map()).tail).toBe(10_000);

  await map.blocks.hover();
  await app.page.mouse.wheel(0, -10_000);
  await map.square(3).click();
  await map.square(9).click({ modifiers: ["Shift"] });
  await map.button("Fold each").click();
  await expect(map.inspector).not.toContainText("selected");
  expect(await foldedPlaces(held)).toEqual([3, 6, 9]);
  await map.square(blocks.findIndex(({ tokens }) => tokens > 15_000)).click();
  await expect(map.blocks.locator("[data-cursor]")).toHaveAttribute("data-pips", "6");
  await map.button("Original").click();
  await map.inspector.getByRole("button", { name: /^Show more/ }).click();
  await expect(map.inspector).toContainText("served order 14000");
  expect((await map.inspector.textContent()).match(/served order/g)).toHaveLength(2000);
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("every gesture has a button @relay", async ({ app, held, map }) => {
    await held.run("set", "tail", "0");
    await app.button("Context map").tap();
    await expect(map.blocks).toBeVisible();
    await expect(app.rows("turn_end")).toBeInViewport();
    await map.blocks.press("Home");
    await map.square(3).tap();
    await map.button("Keep open").tap();
    await expect(map.square(3)).toHaveAccessibleName(/kept open$/);
    await expect(map.inspector).toContainText("It is kept open. Let go of it first.");
    await map.button("Let go").tap();
    await map.button("Fold").tap();
    await map.button("Unfold").tap();
    await expect(map.button("Fold")).toBeVisible();
    const targets = await map.panel.locator("button, input, [role=option]").filter({ visible: true }).all();
    const boxes = await Promise.all(targets.map((target) => target.boundingBox()));
    expect(boxes.filter(({ width, height }) => Math.min(width, height) < 44)).toEqual([]);
    expect(await map.panel.evaluate((panel) => panel.scrollWidth - panel.clientWidth)).toBe(0);

    await app.page.setViewportSize({ width: 360, height: 430 });
    const [prompt, sheet] = [await app.prompt.boundingBox(), await map.panel.boundingBox()];
    expect(prompt.y + prompt.height, "the sheet gives way to the prompt box").toBeLessThan(sheet.y);
    await app.prompt.tap();
    await app.page.setViewportSize({ width: 360, height: 400 });
    await expect(map.panel, "and above a keyboard, altogether").toBeHidden();
    await expect(app.prompt).toBeInViewport({ ratio: 1 });
    await app.page.setViewportSize(PHONE.viewport);

    await map.square(1).tap();
    await map.button("Select more").tap();
    await map.square(6).tap();
    await map.button("Group").tap();
    await expect(map.inspector).toContainText(/Group of 6 blocks.*FOLDED\}/);
    await map.button("Peek").tap();
    await expect(map.square(3)).toHaveAccessibleName(/in a folded group/);
    await map.button("Edit summary").tap();
    await map.inspector.getByRole("textbox", { name: "Summary" }).fill("Two checks passed.");
    await map.button("Save").tap();
    await expect(map.button("Drop")).toBeVisible();
    expect((await held.map()).groups).toMatchObject([{ blocks: 6, folded: true, summary: "Two checks passed." }]);
    await map.button("Open").tap();
    await map.button("Refold").tap();
    await expect(map.button("Open")).toBeVisible();
    await map.button("Drop").tap();
    await expect(map.squares(/^Group.*dropped/)).toBeVisible();
    await map.button("Ungroup").tap();
    await expect(map.squares(/^Group/)).toBeHidden();
    expect(await foldedPlaces(held)).toEqual([]);
  });
});

test("one tab steers at a time, and the daemon refuses the others @loopback", async ({
  app,
  daemon,
  held,
  map,
  newDevice,
  session,
}) => {
  await held.run("set", "tail", "0");
  const phone = new ContextMap(await newDevice(PHONE));
  await phone.tab.open(await daemon.link(session));
  await phone.open();
  await phone.blocks.press("Home");
  await phone.square(3).tap();
  await phone.button("Fold").tap();
  await expect(phone.button("Unfold")).toBeVisible();

  await map.open();
  await expect(map.panel).toContainText(/Read-only .+ is steering\./);
  await expect(map.steering).toBeDisabled();
  // This tab takes control and then stops renewing, so it does not learn that its lease lapses.
  await app.page.evaluate(() => {
    const { setTimeout } = window;
    window.isStalled = true;
    window.setTimeout = (run, delay) => setTimeout(() => (window.isStalled && delay === 2000) || run(), delay);
  });
  await map.button("Take control").click();
  await map.confirm("Take control");
  await expect(phone.button("Unfold")).toBeDisabled();
  await expect(phone.button("Unfold")).toBeEnabled();
  await app.page.evaluate(() => (window.isStalled = false));
  await expect(map.steering).toBeEnabled();
  await map.square(6).dblclick();
  await expect(app.alert).toHaveText(/^(?!Another tab or device).+ is steering\. Take control first\.$/);
  await expect(map.button("Take control")).toBeVisible();
  expect(await foldedPlaces(held)).toEqual([3]);

  await phone.tab.page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await expect(map.steering).toBeEnabled();
});

agentTest.describe(() => {
  agentTest.use({ agent: AGENTS.find(({ id }) => id === "opencode") });

  agentTest("an agent that tells only its usage has a read-only map @loopback", async ({ begin, computer, model, tab }) => {
    const [context, map] = [new Context({ computer, model, tab }, await begin({ asks: false })), new ContextMap(tab)];
    await context.turn("hello");
    await map.open();
    await expect(map.panel).toContainText(/Read-only OpenCode tells only how full its context is.*\d+ (\/ [\d,]+ )?tokens/);
    await expect(map.steering).toBeHidden();
    await expect(map.blocks).toBeHidden();
  });
});

agentTest.describe(() => {
  agentTest.use({ agent: AGENTS.find(({ id }) => id === "pi") });

  agentTest("a fold that is made in the map reaches a real agent's model @loopback", async ({ agent, begin, computer, model, tab }) => {
    const [context, map] = [new Context({ agent, computer, model, tab }, await begin({ asks: false })), new ContextMap(tab)];
    computer.write(`${WORK}/long.log`, longLog("marzipan"));
    await context.turn("read the log", [agent.run(`cat ${WORK}/long.log`)]);
    expect(await context.lastRequest()).toContain("marzipan");
    await context.run("set", "tail", "0");
    await map.open();
    await map.turnSteeringOn();
    await map.squares(/^Tool result/).dblclick();
    await map.button("Apply").click();
    await expect(map.squares(/^Tool result/)).toHaveAccessibleName(/folded, not sent yet$/);

    await model.reply([text("It is "), gate("streaming"), text("gone.")]);
    await tab.send("go on");
    await expect(map.blocks.locator(".streaming")).toBeVisible();
    await model.open("streaming");
    await expect(map.blocks.locator(".streaming")).toBeHidden();
    await expect(map.squares(/^Tool result/)).toHaveAccessibleName(/folded$/);
    await expect(map.panel).toContainText(/\+[\d,]+ ms a request/);
    const request = await context.lastRequest();
    expect(request).toContain(JSON.stringify((await context.result("read the log")).digest).slice(1, -1));
    expect(request).not.toContain("marzipan");
  });
});

test("a digest outlasts a reload, and what would clear it while pending says so @loopback", async ({ app, held, map }) => {
  const editor = map.inspector.getByRole("textbox");
  await held.run("set", "tail", "0");
  await held.run("set", "steering", "on");
  await map.open();
  await map.square(3).click();
  await map.button("Write digest").click();
  await editor.fill("My careful words");
  await app.page.reload();
  await map.open();
  await expect(editor).toHaveValue("My careful words");
  await map.button("Save").click();
  await expect(map.changes).toContainText("1 change pending");
  expect(await app.page.evaluate(() => JSON.stringify(localStorage))).not.toContain("careful");

  await map.panel.getByRole("button", { name: /^Conductor/ }).click();
  await map.dialog.getByRole("button", { name: /^handoff/ }).click();
  await expect(map.dialog).toContainText("cleared: 1");
  await app.page.keyboard.press("Escape");
  await held.run("set", "tail", "50000");
  await map.button("Log").click();
  await expect(map.region("Log")).toContainText("50000 tokens, which let go of 1 fold");
});

test("Show in transcript keeps the pick and the focus in the map @loopback", async ({ app, held, map }) => {
  await held.run("set", "tail", "0");
  await map.open();
  await map.square(5).click();
  await map.square(10).click({ modifiers: ["Shift"] });
  await map.button("Group").click();
  await expect(map.button("Ungroup")).toBeVisible();
  await map.button("Show in transcript").press("Enter");
  await expect(app.transcript.locator("[data-found]")).toBeVisible();
  await expect(map.button("Show in transcript")).toBeFocused();
  await expect(map.button("Ungroup")).toBeVisible();
});
