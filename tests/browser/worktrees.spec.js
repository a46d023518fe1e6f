// Sessions in git worktrees of their own.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";

import { audit } from "./support/audit.js";
import { choose, pointAway, rowOf } from "./support/control.js";
import { expect, test } from "./support/fixtures.js";
import { bash, text } from "./support/model.js";
import { installed } from "./support/processes.js";

const git = (computer, ...args) => execFileSync("git", args, { cwd: computer.folder, env: computer.env }).toString();

test("an agent works in its worktree, whose removal names all that is lost @loopback", async ({
  computer,
  daemon,
  model,
  tab,
}) => {
  computer.commit({ "a.txt": "one\n", ".gitignore": ".env\n" });
  await computer.newSession();
  await tab.open(await daemon.link());
  await tab.button("New session").click();
  await tab.folder.fill(computer.folder);
  await tab.prompt.focus();
  await tab.page.getByRole("checkbox", { name: /worktree/ }).check();
  await model.reply([bash("touch 新しい.txt")]);
  await model.reply([text("Made.")]);
  await tab.send("Fix flaky upload");
  await tab.request.getByRole("button", { name: "Allow", exact: true }).click();
  await tab.expectTurns("completed");
  const worktree = `${computer.folder}.worktrees/fix-flaky-upload`;
  expect([fs.existsSync(join(worktree, "新しい.txt")), computer.read("新しい.txt")]).toEqual([true, null]);
  computer.write(join(worktree, ".env"), "KEY=1");
  computer.git("-C", worktree, "commit", "--allow-empty", "--message=Half of the fix");

  await tab.page.getByRole("link", { name: "All sessions" }).click();
  await expect(rowOf(tab, "Fix flaky upload")).toContainText("~/project (worktree fix-flaky-upload)");
  await choose(tab, "Fix flaky upload", /^Delete/);
  const losses = tab.page.getByRole("group", { name: "What would be lost" });
  await expect(losses).toContainText(/1 uncommitted change.*新しい\.txt.*not merged.*Half of the fix.*ignored.*\.env/);
  await expect(tab.page.getByRole("checkbox")).not.toBeChecked();
  await audit(tab.page, "deleting a worktree");

  // What came after the question was put is not covered by the answer.
  await tab.page.getByRole("checkbox").check();
  computer.write(join(worktree, "late.txt"), "hours of work");
  await tab.button("Delete session and worktree").click();
  await expect(losses).toContainText("late.txt");
  await expect(tab.alert).toBeVisible();
  expect(fs.existsSync(join(worktree, "late.txt"))).toBe(true);

  await tab.page.getByRole("checkbox").check();
  await tab.button("Delete session and worktree").click();
  await pointAway(tab);
  await expect(tab.page.getByRole("listitem")).toHaveCount(1);
  expect([fs.existsSync(worktree), git(computer, "branch")]).toEqual([false, "* trunk\n"]);
});

test("a worktree with work in it is kept unless the user says otherwise @loopback", async ({
  computer,
  daemon,
  tab,
}) => {
  const start = ["new", "--agent", "demo", "--worktree"];
  expect(await computer.pleatFails(start)).toContain("not in a git repository");
  computer.commit({ "a.txt": "one\n" });
  const sessions = [await computer.pleat(start), await computer.pleat(start)];
  const folders = await Promise.all(sessions.map(async (session) => (await computer.stored(session)).state.folder));
  expect(new Set([computer.folder, ...folders]).size).toBe(3);
  computer.write(join(folders[0], "a.txt"), "changed\n");

  await tab.open(await daemon.link(sessions[0]));
  await tab.button("Manage this session").click();
  await tab.page.getByRole("button", { name: /^Delete/ }).click();
  await tab.button("Delete session").click();
  await expect(tab.page).toHaveURL(`${daemon.url}/`);
  await expect(tab.page.getByRole("listitem")).toHaveCount(1);
  expect(fs.readFileSync(join(folders[0], "a.txt"), "utf8")).toBe("changed\n");

  await choose(tab, "Untitled session", /^Delete/);
  await tab.button("Delete session and worktree").click();
  await expect(tab.page.getByText("No sessions yet")).toBeVisible();
  expect(folders.map((folder) => fs.existsSync(folder))).toEqual([true, false]);
});

test("work that git's status hides is named, and a moved worktree is left alone @loopback", async ({
  computer,
  daemon,
  tab,
}) => {
  computer.commit({ "a.txt": "one\n" });
  const session = await computer.pleat(["new", "--agent", "demo", "--worktree"]);
  const { folder } = (await computer.stored(session)).state;
  computer.git("-C", folder, "init", "app");
  computer.git("-C", join(folder, "app"), "commit", "--allow-empty", "--message=Only here");
  computer.git("-C", folder, "add", "app");
  computer.git("-C", folder, "commit", "--message=Add the app");
  computer.git("-C", folder, "tag", "merged");
  computer.git("-C", folder, "update-index", "--skip-worktree", "a.txt");
  computer.write(join(folder, "new/deep.txt"), "new");

  await tab.open(await daemon.link());
  await choose(tab, "Untitled session", /^Delete/);
  const losses = tab.page.getByRole("group", { name: "What would be lost" });
  await expect(losses.getByRole("listitem")).toHaveText(["new/deep.txt", /^a\.txt, whose/, /^app\/, a repository/]);

  await tab.page.getByRole("checkbox").check();
  fs.renameSync(folder, `${folder}-moved`);
  await tab.button("Delete session and worktree").click();
  await expect(tab.page.getByText(/The worktree .* stays.*git worktree repair/)).toBeVisible();
  expect(git(computer, "-C", `${folder}-moved`, "log", "-1", "--format=%s")).toBe("Add the app\n");
});

test("a worktree that is slow to make holds up no other session @loopback", async ({ computer, stoppedDaemon }) => {
  computer.commit({ "a.txt": "one\n" });
  const [began, go] = ["began", "go"].map((name) => join(computer.home, name));
  const wait = `case "$*" in *"worktree add"*) : >'${began}'; until [ -e '${go}' ]; do sleep 0.05; done ;; esac`;
  computer.write(join(computer.makeFolder("slow"), "git"), `#!/bin/sh\n${wait}\nexec '${installed("git")}' "$@"\n`, 0o755);
  computer.env.PATH = `${computer.home}/slow:${computer.env.PATH}`;
  await stoppedDaemon.start();

  const slow = computer.pleat(["new", "--agent", "demo", "--worktree"]);
  await expect.poll(() => fs.existsSync(began)).toBe(true);
  const quick = await computer.pleat(["new", "--agent", "demo"]);
  const listed = async () => JSON.parse(await computer.pleat(["ls", "--json"])).map(({ id }) => id);
  expect(await listed()).toEqual([quick]);
  computer.write(go, "");
  expect(new Set([await slow, quick])).toEqual(new Set(await listed()));
});
