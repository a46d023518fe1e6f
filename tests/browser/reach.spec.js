// Controls stay in reach: of a keyboard, when the one in focus goes, and of a thumb, when room is short.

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
  await model.reply([text("line\n\n".repeat(60)), gate("never")]);
  for (const words of ["Begin", "apples", "pears"]) await app.send(words);
  await expect(app.rows("text")).toContainText("line");
  const edit = queued(app).nth(1).getByRole("button", { name: "Edit" });
  await edit.focus();
  await computer.pleat(["send", session, "figs"]);
  await expect(queued(app)).toHaveCount(3);
  await expect(edit).toBeFocused();

  await model.reply([text("Next.")], { repeats: true });
  await app.page.locator(".title-tools").getByRole("button", { name: /files/i }).click();
  await app.transcript.press("Home");
  for (const name of ["Go to the latest", "Close the panel", "Remove from the queue", "Send now", "Stop"]) {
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
});
