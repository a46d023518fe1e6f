// Controls stay in reach: of a keyboard, when the one in focus goes, and of a thumb, when room is short.

import { ContextMap } from "./support/context-map.js";
import { expect, test } from "./support/fixtures.js";
import { bash, gate, text } from "./support/model.js";

const LOOPBACK = { tag: "@loopback" };

const queued = (app) => app.page.getByRole("region", { name: "Queue" }).getByRole("listitem");

test("the focus stays through a change of the queue, and leaves a button that goes", LOOPBACK, async ({
  app,
  computer,
  model,
  session,
}) => {
  await model.reply([text(`${"line\n\n".repeat(60)}The last. `), gate("never")]);
  for (const words of ["Begin", "apples", "pears"]) await app.send(words);
  await expect(app.rows("text")).toContainText("The last.");
  const edit = queued(app).nth(1).getByRole("button", { name: "Edit" });
  await edit.focus();
  await computer.pleat(["send", session, "figs"]);
  await expect(queued(app)).toHaveCount(3);
  await expect(edit).toBeFocused();

  await model.reply([text("Next.")], { repeats: true });
  await app.page.locator(".title-tools").getByRole("button", { name: /files/i }).click();
  await expect(app.button("Close the panel")).toBeVisible();
  await app.transcript.press("Home");
  const steps = [["Go to the latest", 3], ["Close the panel", 3], ["Remove from the queue", 3], ["Send now", 2], ["Stop", 1]];
  for (const [name, waiting] of steps) {
    // Or the first such button could be in a row that is about to go.
    await expect(queued(app)).toHaveCount(waiting);
    await app.button(name).first().press("Enter");
    await expect(app.prompt, name).toBeFocused();
  }

  const dialog = app.page.getByRole("dialog");
  await app.button("Manage this session").click();
  await dialog.getByRole("textbox").fill("Fruit");
  await app.button("Rename").press("Enter");
  await expect(dialog.locator(":focus")).toHaveAccessibleName("Close");
  await dialog.getByRole("button", { name: /^End/ }).press("Enter");
  await app.button("Cancel").press("Enter");
  await expect(dialog.locator(":focus")).toHaveAccessibleName("Close");
});

test("Alt goes by a key's letter, or by its place if Option has changed that", LOOPBACK, async ({ app }) => {
  for (const [key, code, tab] of [
    ["m", "Semicolon", "Model"],
    ["Dead", "KeyE", "Effort"],
    ["π", "KeyP", "Mode"],
  ]) {
    await app.prompt.dispatchEvent("keydown", { key, code, altKey: true });
    await expect(app.page.getByRole("dialog").getByRole("button", { pressed: true })).toHaveText(tab);
    await app.page.keyboard.press("Escape");
    await expect(app.page.getByRole("dialog")).toHaveCount(0);
  }
});

const isOnTop = (button) =>
  button.evaluate((it) => {
    const { x, y, width, height } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/** In whole pixels, along one axis. It is 0 if the second begins where the first ends. */
async function gap(first, second, start, extent) {
  const [one, other] = [await first.boundingBox(), await second.boundingBox()];
  return Math.round(Math.abs(other[start] - one[start] - one[extent]));
}

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true });

  test("Send, Save and Allow are not covered above its keyboard, or on its side", LOOPBACK, async ({ app, model }) => {
    const expectInReach = (name) => expect.poll(() => isOnTop(app.button(name)), { message: name }).toBe(true);
    const writeMuch = async () => {
      await app.prompt.fill("Please look at the failing test and tell me why it broke. ".repeat(4));
      const notes = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Notes") };
      await app.page.locator("input[type=file]").setInputFiles(notes);
      await expect(app.button("Remove notes.txt")).toBeAttached();
    };
    await model.reply([gate("go"), bash("touch one")]);
    await app.send("Begin");
    await app.page.setViewportSize({ width: 360, height: 340 });
    await writeMuch();
    await expectInReach("Send");
    await app.button("Send").tap();
    await app.button("Edit").tap();
    await expectInReach("Save");
    await app.button("Cancel").tap();
    await writeMuch();
    await expectInReach("Send");

    await app.page.setViewportSize({ width: 360, height: 640 });
    await app.prompt.blur();
    await model.open("go");
    await expectInReach("Allow");
    await app.button("Remove notes.txt").tap();
    await app.page.setViewportSize({ width: 740, height: 360 });
    await expectInReach("Allow");
  });

  test("a panel lies over neither the rail nor the prompt box, and makes way for a row", LOOPBACK, async ({
    app,
    model,
  }) => {
    const map = new ContextMap(app);
    const part = (selector) => app.page.locator(selector);
    await model.reply([gate("never")]);
    await app.send("Begin");
    await app.button("Show the files").tap();
    await expect(part(".dock")).toBeVisible();
    await expect.poll(() => gap(part(".prompt-box"), part(".status-bar"), "y", "height")).toBe(0);

    await app.page.setViewportSize({ width: 740, height: 360 });
    await expect(app.prompt).toBeHidden();
    await expect.poll(() => gap(part(".rail"), part(".dock"), "x", "width")).toBe(0);
    await map.open();
    await expect(app.prompt).toBeHidden();
    await map.squares(/you/i).first().tap();
    await app.button("Show in transcript").tap();
    await expect(app.rows("prompt")).toBeInViewport();
    await expect(app.prompt).toBeVisible();
  });

  test("a panel has the screen above its keyboard, and keeps it from a request", LOOPBACK, async ({
    computer,
    daemon,
    model,
    session,
    tab,
  }) => {
    const comment = tab.page.getByRole("textbox", { name: /^Comment on/ }).first();
    computer.commit({ "a.txt": "one\n" });
    computer.write("a.txt", "two\n");
    await tab.open(await daemon.link(session));
    await model.reply([gate("go"), bash("touch one")]);
    await tab.send("Begin");
    await tab.page.getByRole("button", { name: /^Branch/ }).tap();
    await tab.button("Comment on line 1").last().tap();
    await tab.page.setViewportSize({ width: 360, height: 340 });
    await tab.page.keyboard.type("First");
    await expect(tab.prompt).toBeHidden();
    await expect(comment).toBeInViewport({ ratio: 0.98 });
    for (const control of [comment, tab.button("Send the comments"), tab.button("Files")]) {
      await expect.poll(() => isOnTop(control)).toBe(true);
    }
    await model.open("go");
    await expect(tab.page).toHaveTitle(/●/);
    await tab.page.keyboard.type(" and last");
    await expect(comment).toHaveValue("First and last");
    await comment.blur();
    await expect.poll(() => isOnTop(tab.button("Allow"))).toBe(true);
  });
});

test("a link in a file starts from its folder, and the focus stays in the panel", LOOPBACK, async ({ app, computer }) => {
  const panel = app.page.getByRole("complementary", { name: "Workspace" });
  computer.write("docs/a.md", "See [the other](b.md#usage).");
  computer.write("docs/b.md", "Bees.");
  await app.button("Show the files").click();
  await panel.getByText("docs", { exact: true }).click();
  await panel.locator(".tree-item", { hasText: "a.md" }).press("Enter");
  await expect(panel).toBeFocused();
  await panel.getByRole("link", { name: "the other" }).press("Enter");
  await expect(panel).toContainText("Bees.");
  await app.button("Back to the files").press("Enter");
  await expect(panel).toBeFocused();
});
