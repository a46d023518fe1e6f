// The settings that the daemon keeps: each takes effect at once, and is written into the user's own file.

import * as fs from "node:fs";
import { join } from "node:path";

import { audit } from "./support/audit.js";
import { expect, test } from "./support/fixtures.js";
import { bash, text } from "./support/model.js";

const file = (computer) => fs.readFileSync(join(computer.state, "config.toml"), "utf8");
const field = ({ page }, name) => page.getByRole("dialog").getByLabel(name).filter({ visible: true });
const openAgent = ({ page }, name) => page.getByRole("dialog").locator("summary", { hasText: name }).click();

async function choose(tab, name, label) {
  await field(tab, name).selectOption({ label });
  await expect(field(tab, name)).toHaveAccessibleDescription("Saved.");
}

test("the default agent and an agent's model hold for new sessions, and the file keeps its comments", async ({
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  computer.configure("# Mine\r\nidle_seconds = 90 # short\r\n");
  computer.write(join(computer.home, "bin/pi"), "#!/bin/sh\n", 0o755);
  await daemon.start();
  expect(await computer.pleatFails(["new"])).toMatch(/--agent.*default_agent/);
  await tab.open(await daemon.link());
  await tab.button("New session").click();
  await tab.button("Settings").click();

  await expect(field(tab, "Stop an idle agent after")).toHaveValue("90");
  await choose(tab, "Stop an idle agent after", "2 h");
  await choose(tab, "Default agent", "pi");
  await tab.button("Close").click();
  await expect(tab.page.getByRole("radio", { name: "pi", exact: true })).toBeChecked();

  await tab.button("Settings").click();
  await choose(tab, "Default agent", "Claude Code");
  await openAgent(tab, "Claude Code");
  await field(tab, "Model for new sessions").selectOption("sonnet");
  await expect(field(tab, "Model for new sessions")).toHaveAccessibleDescription("Saved.");
  expect(file(computer)).toBe(
    '# Mine\r\nidle_seconds = 7200 # short\r\ndefault_agent = "claude"\r\n\r\n[agents.claude]\r\nmodel = "sonnet"\r\n',
  );

  await model.reply([text("Hello.")]);
  await computer.pleat(["send", await computer.pleat(["new", "--trust"]), "Hello", "--wait"]);
  expect((await model.requests()).at(-1).body.model).toContain("sonnet");
});

test("a program is checked before it is saved, and used at once @loopback", async ({ app, computer, model }) => {
  fs.renameSync(computer.claude, join(computer.makeFolder("my 道具"), "claude"));
  await app.button("Settings").click();
  await openAgent(app, "Claude Code");
  const program = field(app, "Program");
  await program.fill("~/nowhere/claude");
  await program.press("Enter");
  await expect(program).toHaveAccessibleDescription(/nowhere\/claude is not a program/);
  await audit(app.page, "an agent's settings");

  await program.fill("~/my 道具/claude");
  await program.press("Enter");
  await expect(program).toHaveAccessibleDescription("Saved.");
  await app.button("Close").click();
  await model.reply([text("Moved, and well.")]);
  await app.send("Are you there");
  await app.expectReplies("Moved, and well.");
});

test("a device that comes through the relay cannot change a program or install the bridge @relay", async ({
  app,
  computer,
}) => {
  await app.button("Settings").click();
  await openAgent(app, "Claude Code");
  const program = field(app, "Program");
  await expect(program).not.toBeEditable();

  await program.evaluate((input) => input.removeAttribute("readonly"));
  await program.fill("/bin/sh");
  await program.press("Enter");
  await expect(program).toHaveAccessibleDescription(/Only the computer itself can change/);

  await openAgent(app, /^\s*pi$/);
  await field(app, "Attach from a terminal").selectOption({ label: "On" });
  await expect(field(app, "Attach from a terminal")).toHaveValue("");
  expect(fs.existsSync(join(computer.home, ".pi"))).toBe(false);
});

test("pi's bridge is installed and removed @loopback", async ({ app, computer }) => {
  const isInstalled = () => fs.existsSync(join(computer.home, ".pi/agent/extensions/pleat.js"));
  await app.button("Settings").click();
  await openAgent(app, /^\s*pi$/);
  await expect(field(app, "Attach from a terminal")).toHaveAccessibleDescription(/~\/\.pi.*every paired device/);
  await choose(app, "Attach from a terminal", "On");
  expect(isInstalled()).toBe(true);
  await choose(app, "Attach from a terminal", "Off");
  await expect.poll(isInstalled).toBe(false);
});

test("times that are edited in the file reach an ask that already waits @loopback", async ({
  app,
  computer,
  daemon,
  model,
}) => {
  await model.reply([bash("touch unanswered")]);
  await model.reply([text("Nobody answered.")]);
  await app.send("Make a file");
  await expect(app.request).toBeVisible();

  computer.configure("ask_timeout_seconds = soon\n");
  await app.button("Settings").click();
  await expect(app.page.getByRole("dialog").getByRole("alert")).toContainText(/config\.toml: line 1/);
  await app.button("Close").click();
  await expect(app.request).toBeVisible();

  computer.configure("ask_timeout_seconds = 1\nidle_seconds = 1\n");
  await app.button("Settings").click();
  await expect(field(app, "Deny a request after")).toHaveValue("1");
  await app.button("Close").click();
  await app.expectReplies("Nobody answered.");
  expect(computer.read("unanswered")).toBeNull();
  await expect.poll(() => daemon.children()).toEqual([]);

  await app.button("Settings").click();
  await choose(app, "Deny a request after", "Never");
  expect(file(computer)).toBe("idle_seconds = 1\n");
});
