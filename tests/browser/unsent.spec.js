// What the user has typed or chosen, and not yet sent, is never lost.

import { App } from "./support/app.js";
import { control, draw, figure } from "./support/components.js";
import { expect, test } from "./support/fixtures.js";
import { gate, text, tool } from "./support/model.js";

const LOOPBACK = { tag: "@loopback" };

const queued = (app) => app.page.getByRole("region", { name: "Queue" }).getByRole("listitem");
const editor = (app) => app.page.getByRole("textbox", { name: "Queued prompt" });
const inStorage = (app) => app.page.evaluate(() => JSON.stringify(localStorage));

async function leaveAndReturn(app, title, meanwhile) {
  await app.page.getByRole("link", { name: "All sessions" }).click();
  await meanwhile?.();
  await app.page.getByRole("link", { name: title }).click();
}

async function queueApples({ app, model }) {
  await model.reply([gate("go"), text("First.")]);
  for (const words of ["Begin", "apples"]) await app.send(words);
  await expect(queued(app)).toHaveCount(1);
}

test("a long draft that a recalled prompt displaces can be recalled", LOOPBACK, async ({ app, model }) => {
  await model.reply([text("Yes.")], { repeats: true });
  await app.send("Earlier");
  await app.expectTurns("completed");
  const draft = `Long\n${"a line of my long draft\n".repeat(200)}`;
  await app.prompt.fill(draft);
  await app.prompt.press("ControlOrMeta+Home");
  await app.prompt.press("ArrowUp");
  await expect(app.prompt).toHaveValue("Earlier");
  await app.prompt.press("Enter");
  await app.expectTurns("completed", "completed");
  for (const recalled of ["Earlier", draft]) {
    await app.prompt.press("ArrowUp");
    await expect(app.prompt).toHaveValue(recalled);
  }
});

test("an edit of a queued prompt outlasts a reload, and then its prompt", LOOPBACK, async ({ app, computer, model, session }) => {
  await queueApples({ app, model });
  await queued(app).getByRole("button", { name: "Edit" }).click();
  await editor(app).fill("apples, after much thought");
  await expect(app.button("Send now")).toHaveCount(0);
  await app.page.reload();
  await expect(editor(app)).toHaveValue("apples, after much thought");
  await leaveAndReturn(app, "Begin");
  await expect(editor(app)).toHaveValue("apples, after much thought");

  await leaveAndReturn(app, "Begin", async () => {
    await model.reply([text("Second.")]);
    await model.open("go");
    await expect.poll(() => computer.storedTexts(session, "text")).toEqual(["First.", "Second."]);
  });
  await expect(app.prompt).toHaveValue("apples, after much thought");
  await expect(app.alert).toContainText("in the box");
});

test("an edit of a queued prompt leaves another tab alone", LOOPBACK, async ({ app, context, model }) => {
  await queueApples({ app, model });
  const other = new App(await context.newPage());
  await other.open(app.page.url());
  await other.expectConnection("connected");
  await other.send("plums");
  await expect(queued(other)).toHaveCount(2);
  await queued(app).getByRole("button", { name: "Edit" }).first().click();
  await editor(app).fill("apples and pe");
  await other.send("figs");
  await expect(queued(other)).toHaveCount(3);
  await expect(editor(other)).toHaveCount(0);

  await other.page.reload();
  await expect(editor(other)).toHaveValue("apples and pe");
  await editor(app).fill("apples and pears");
  await editor(app).press("Enter");
  await expect(queued(other).first()).toContainText("pears");
  await model.reply([text("Next.")], { repeats: true });
  await model.open("go");
  await other.expectTurns("completed", "completed", "completed", "completed");
  await expect(other.prompt).toHaveValue("");
});

test("each edit of a queued prompt counts while the link is down", LOOPBACK, async ({ app, computer, model, session, wire }) => {
  await queueApples({ app, model });
  await wire.cut();
  await expect(app.connection).not.toHaveAttribute("data-connection", "connected");
  for (const more of [" and pears", " and plums"]) {
    await queued(app).getByRole("button", { name: "Edit" }).click();
    await editor(app).pressSequentially(more);
    await editor(app).press("Enter");
    await expect(queued(app)).toContainText(more);
  }
  wire.restore();
  await expect.poll(async () => (await computer.stored(session)).state.queue[0].text).toBe("apples and pears and plums");
  await expect(app.prompt).toHaveValue("");
});

test("an answer outlasts a reload and Escape, and moves to the box if its question goes", LOOPBACK, async ({
  app,
  computer,
  daemon,
  model,
  wire,
}) => {
  const options = ["Red", "Green"].map((label) => ({ label, description: label }));
  const asking = [tool("AskUserQuestion", { questions: [{ header: "Colour", question: "Which?", multiSelect: false, options }] })];
  const own = app.request.getByRole("textbox", { name: "Your own answer" });
  await model.reply(asking);
  await app.send("Ask me");
  await own.fill("A deep sea blue");
  await own.press("Escape");
  await expect(app.prompt).toBeFocused();
  await app.page.reload();
  await expect(own).toHaveValue("A deep sea blue");
  await model.reply(asking);
  await expect(app.request.getByRole("button").first()).toBeEnabled();
  await own.press("Enter");
  await expect.poll(() => model.lastHeard()).toContain("A deep sea blue");
  await expect(own).toHaveValue("");
  expect(await inStorage(app)).not.toContain("deep sea");

  await own.fill("Or else ochre");
  await app.button("Stop").click();
  await app.expectTurns("stopped");
  await expect(app.prompt).toHaveValue("Or else ochre");

  await model.reply(asking);
  await app.send("Ask again");
  await own.fill("Too late for teal");
  await expect(app.request.getByRole("button").first()).toBeEnabled();
  await wire.cut();
  await own.press("Enter");
  await computer.pleat(["stop"]);
  await daemon.start();
  wire.restore();
  await expect(app.prompt).toHaveValue("Too late for teal");
});

test("an answer to a drawn question outlasts a pin and a reload, and then the question", LOOPBACK, async ({
  app,
  computer,
  model,
  session,
}) => {
  await draw({ app, model }, ["render_question", { title: "Fix", text: "Which?", options: [{ label: "Small" }, { label: "Large" }] }]);
  const own = app.page.getByRole("textbox", { name: "Your own answer" });
  await own.fill("Neither, I think");
  await app.page.reload();
  await expect(own).toHaveValue("Neither, I think");
  await control(figure(app, "Fix"), "Pin").click();
  await expect(app.page.getByRole("complementary").getByRole("textbox")).toHaveValue("Neither, I think");
  await model.reply([text("Fine.")]);
  await computer.pleat(["send", session, "From elsewhere", "--wait"]);
  await expect(app.prompt).toHaveValue("Neither, I think");
});

test("a comment keeps the keyboard while its file changes, is committed, or it is rewritten", LOOPBACK, async ({
  computer,
  daemon,
  session,
  tab,
}) => {
  const [branch, keys] = [tab.page.getByRole("button", { name: /^Branch/ }), tab.page.keyboard];
  computer.commit({ "a.txt": "one\ntwo\nthree\n" });
  computer.write("a.txt", "one\n2\nthree\n");
  await tab.open(await daemon.link(session));
  await branch.click();
  await tab.button("Comment on line 2").last().click();
  await keys.type("First");
  computer.write("a.txt", "one\n2\nthree\nfour\n");
  computer.write("b.txt", "new\n");
  await expect(branch).toHaveAccessibleName(/2 changed/);
  await tab.button("Comment on line 3").click({ delay: 80 });
  await keys.type("Second");
  computer.git("commit", "-am", "Meanwhile");
  await expect(branch).toHaveAccessibleName(/1 changed/);
  await keys.type(" thoughts");

  await tab.page.getByText("2 comments").click();
  const listed = tab.page.locator(".comments textarea");
  await listed.first().fill("");
  await keys.type("Anew");
  await expect.poll(() => listed.evaluateAll((all) => all.map((it) => it.value))).toEqual(["Anew", "Second thoughts"]);
  await tab.button("Manage this session").click();
  await tab.page.getByRole("dialog").getByRole("button", { name: /^Delete/ }).click();
  await tab.button("Delete session").click();
  await expect.poll(() => inStorage(tab)).not.toContain("Anew");
});

test("a new session's mode and worktree outlast a reload, and not that session", LOOPBACK, async ({
  computer,
  daemon,
  model,
  tab,
}) => {
  const [tick, mode] = [tab.page.getByRole("checkbox"), tab.page.getByRole("button", { name: /^Mode:/ })];
  computer.commit({ "a.txt": "a" });
  await tab.open(await daemon.link());
  await tab.button("New session").click();
  await expect(tab.page.getByRole("radio", { name: "Claude Code" })).toBeChecked();
  await tab.folder.fill(computer.folder);
  await tab.pick("Mode", /^Plan/);
  await tick.check();
  await tab.page.reload();
  await expect(tick).toBeChecked();
  await expect(mode).toContainText("plan");

  await model.reply([text("Planned.")]);
  await tab.send("Rework everything");
  await expect(tab.rows("prompt")).toHaveCount(1);
  const [{ id, worktree }] = JSON.parse(await computer.pleat(["ls", "--json"]));
  expect([Boolean(worktree), (await computer.stored(id)).state.chosen.mode]).toEqual([true, "plan"]);
  await tab.page.getByRole("link", { name: "New session" }).click();
  await expect(tab.page.getByRole("radio", { name: "Claude Code" })).toBeChecked();
  await expect(tick).not.toBeChecked();
  await expect(mode).not.toContainText("plan");
});

test("a deleted session's prompts and edits leave the browser", LOOPBACK, async ({ app, model }) => {
  await queueApples({ app, model });
  await queued(app).getByRole("button", { name: "Edit" }).click();
  await editor(app).fill("quinces");
  expect((await inStorage(app)).match(/Begin|apples|quinces/g)).toHaveLength(3);
  await app.button("Manage this session").click();
  await app.page.getByRole("dialog").getByRole("button", { name: /^Delete/ }).click();
  await app.button("Delete session").click();
  await expect(app.prompt).toBeHidden();
  await expect.poll(() => inStorage(app)).not.toMatch(/Begin|apples|quinces/);
});
