// Themes, the settings card, the shortcut list, and pages that have nothing to show.

import { expect, test } from "./support/fixtures.js";
import { gate, text } from "./support/model.js";

const PAGE_COLOURS = {
  pleat: "rgb(15, 18, 20)",
  dracula: "rgb(40, 42, 54)",
  solarizedLight: "rgb(253, 246, 227)",
};

const expectTheme = (page, name) => expect(page.locator("body")).toHaveCSS("background-color", PAGE_COLOURS[name]);

test("a light and a dark theme are picked, flipped, and followed by other tabs @loopback", async ({ app, context }) => {
  const { page } = app;
  const other = await context.newPage();
  await other.goto(page.url());
  await expectTheme(page, "pleat");

  await app.button("Settings").click();
  const radio = (name) => page.getByRole("radio", { name, exact: true });
  await radio("Solarized light").check();
  await radio("Dracula").check();
  await expectTheme(page, "dracula");
  await expectTheme(other, "dracula");

  await page.keyboard.press("Alt+t");
  await expectTheme(page, "solarizedLight");
  await expectTheme(other, "solarizedLight");
  await expect(radio("Light")).toBeChecked();

  await radio("Light").press("ArrowRight");
  await expect(radio("System")).toBeChecked();
  await page.emulateMedia({ colorScheme: "dark" });
  await expectTheme(page, "dracula");
  await page.emulateMedia({ colorScheme: "light" });
  await expectTheme(page, "solarizedLight");

  // Nothing is painted before there is a body.
  await page.addInitScript(() => {
    new MutationObserver(() => {
      if (document.body) window.firstColour ??= getComputedStyle(document.body).backgroundColor;
    }).observe(document, { childList: true, subtree: true });
  });
  await page.reload();
  expect(await page.evaluate(() => window.firstColour)).toBe(PAGE_COLOURS.solarizedLight);
});

test("dialogs hold focus, give it back, and keep Escape from stopping the turn @loopback", async ({ app, model }) => {
  const { page } = app;
  await model.reply([text("Still "), gate("go"), text("going.")]);
  await app.send("Take your time");
  await app.expectReplies("Still");
  const settings = page.getByRole("dialog", { name: "Settings" });
  const shortcuts = page.getByRole("dialog", { name: "Keyboard shortcuts" });

  await app.prompt.press("Alt+,");
  await expect(settings.getByRole("button", { name: "Close" })).toBeFocused();
  for (let presses = 0; presses < 10; presses += 1) {
    await page.keyboard.press("Tab");
    await expect(page.locator(":focus:not(dialog, dialog *)")).toHaveCount(0);
  }
  const opener = settings.getByRole("button", { name: "Keyboard shortcuts" });
  await opener.press("Enter");
  await expect(shortcuts).toContainText("Stop the turn");
  await page.keyboard.press("Escape");
  await expect(opener).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(settings).toBeHidden();
  await expect(app.prompt).toBeFocused();

  await page.keyboard.press("Alt+k");
  await shortcuts.getByText("New line").click();
  await expect(shortcuts).toBeVisible();
  await page.mouse.click(5, 5);
  await expect(shortcuts).toBeHidden();
  await expect(app.prompt).toBeFocused();

  await app.button("Settings").press("Enter");
  await app.button("Close").click();
  await expect(app.button("Settings")).toBeFocused();

  await model.open("go");
  await app.expectTurns("completed");
  await page.keyboard.press("Alt+h");
  await expect(page.getByRole("link", { name: "Take your time" })).toBeVisible();
});

test("the list says when it is empty, loading or out of reach @loopback", async ({ daemon, tab }) => {
  const { page } = tab;
  await tab.open(await daemon.link());
  await expect(page.getByRole("heading", { name: "No sessions yet" })).toBeVisible();

  let handle;
  const dialled = new Promise((resolve) => (handle = resolve));
  await page.routeWebSocket(/./, (socket) => handle(socket));
  await page.reload();
  await expect(page.getByText("Loading your sessions")).toBeVisible();

  const unanswered = await dialled;
  handle = (socket) => socket.close();
  await unanswered.close();
  await expect(page.getByRole("heading", { name: "Your computer is out of reach" })).toBeVisible();

  handle = (socket) => socket.connectToServer();
  await expect(page.getByRole("heading", { name: "No sessions yet" })).toBeVisible();
});

test("a page whose own part or styles did not load says so, and tries again @loopback", async ({
  daemon,
  session,
  tab,
}) => {
  const { page } = tab;
  const board = page.getByRole("button", { name: "New session" });
  for (const [file, link, shown] of [
    ["split_output.wasm", await daemon.link(session), tab.transcript],
    ["split_control.wasm", await daemon.link(), board],
    ["control.css", await daemon.link(), board],
  ]) {
    await page.goto("about:blank");
    await page.route(`**/${file}`, (route) => route.abort());
    await page.goto(link);
    await expect(page.getByRole("alert").filter({ hasText: "could not be loaded" }), file).toBeVisible();
    await page.unroute(`**/${file}`);
    await tab.button("Try again").click();
    await expect(shown, file).toBeVisible();
  }
  await expect(page.locator("link[href$='/control.css']")).toHaveCount(1);
});

test("prompts work without the app's later part, and a card that needs it says so", async ({
  daemon,
  model,
  session,
  tab,
}) => {
  const { page } = tab;
  await page.route("**/split_later.wasm", (route) => route.abort());
  await tab.open(await daemon.link(session));
  await model.reply([text("Here.")]);
  await tab.send("Hello");
  await tab.expectReplies("Here.");

  await tab.button("Settings").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("could not be loaded");
  await page.unroute("**/split_later.wasm");
  await tab.button("Try again").click();
  await expect(page.getByRole("radio", { name: "Dracula" })).toBeVisible();
});
