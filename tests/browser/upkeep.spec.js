// A daemon that looks after itself: the doctor, the service, sleep, upgrades and the log.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";

import { expect, test } from "./support/fixtures.js";
import { API_KEY, bash, gate, text } from "./support/model.js";
import { built, freePort, Program } from "./support/processes.js";

async function checks(computer) {
  const { code, stdout } = await computer.start(["doctor", "--json"]).finished;
  return { code, ...Object.fromEntries(JSON.parse(stdout).map((check) => [check.name, check])) };
}

/** A stand-in for one of the system's programs, which must not touch the real computer. */
const standIn = (computer, name, script) =>
  computer.write(join(computer.home, "bin", name), `#!/bin/sh\n${script}\n`, 0o755);

test("the doctor tries both ways to a relay, and its fixes work @relay", async ({
  computer,
  daemon: _running,
  relay,
}) => {
  // The demo makes a folder of its own in the state folder.
  await computer.pleat(["send", await computer.newSession({ agent: "demo" }), "/history 2", "--wait"]);
  const ok = { verdict: "ok" };
  const sound = {
    code: 0,
    claude: ok,
    daemon: ok,
    database: ok,
    permissions: ok,
    "relay QUIC": ok,
    "relay fallback": ok,
  };
  expect(await checks(computer)).toMatchObject({
    ...sound,
    codex: { verdict: "note", fix: expect.stringContaining("npm") },
  });
  expect((await computer.status()).relays).toMatchObject([{ connected: true }]);

  fs.chmodSync(join(computer.state, "identity.key"), 0o644);
  const { code, permissions } = await checks(computer);
  expect([code, permissions.verdict]).toEqual([1, "failed"]);
  execFileSync("sh", ["-c", permissions.fix.replace("Run: ", "")]);
  await relay.program.end("SIGKILL");
  const away = { verdict: "failed", fix: expect.stringContaining("that the relay runs") };
  expect(await checks(computer)).toMatchObject({ code: 1, permissions: ok, relay: away });
});

test("the doctor names a taken port, a mistaken key and a missing login @loopback", async ({ computer }) => {
  const port = await freePort();
  const squatter = createServer().listen(port, "127.0.0.1");
  computer.configure(`port = ${port}\n`);
  expect((await checks(computer).finally(() => squatter.close())).port).toMatchObject({ verdict: "failed" });

  computer.env.PLEAT_PORT = String(port);
  computer.configure("\ufeff# Mine\r\n\r\nidle_second = 5\r\n");
  expect((await checks(computer)).configuration.detail).toMatch(/line 3.*idle_seconds/s);
  expect(await computer.pleatFails(["ls"])).toMatch(/line 3.*idle_seconds/s);

  computer.configure("");
  delete computer.env.ANTHROPIC_API_KEY;
  expect(await checks(computer)).toMatchObject({
    code: 1,
    claude: { verdict: "failed", fix: expect.stringContaining("claude") },
  });
});

test("the service is installed, started and removed @loopback", async ({ computer }) => {
  computer.configure(`port = ${await freePort()}\n`);
  const unit = join(computer.home, ".config/systemd/user/pleat.service");
  standIn(computer, "systemctl", "echo 'no bus' >&2; exit 1");
  expect(await computer.pleatFails(["service", "install"])).toContain("no bus");
  expect(fs.existsSync(unit)).toBe(false);

  const start = "setsid pleat serve </dev/null >/dev/null 2>&1 &";
  const cases = `case "$*" in *"enable --now"* | *start*) ${start} ;; *disable*) pleat stop ;; esac`;
  standIn(computer, "systemctl", `echo "$*" >>"$HOME/calls"; ${cases}`);
  await computer.pleat(["service", "install"]);
  expect(fs.readFileSync(unit, "utf8")).toContain(`ExecStart=":${computer.home}/bin/pleat" serve`);
  expect(fs.readFileSync(unit, "utf8")).not.toContain(API_KEY);
  await computer.pleat(["stop"]);
  await computer.pleat(["ls"]);
  await computer.pleat(["service", "uninstall"]);
  expect([fs.existsSync(unit), await computer.status()]).toEqual([false, null]);
  const calls = [
    "daemon-reload",
    "enable --now pleat.service",
    "start pleat.service",
    "disable --now pleat.service",
    "daemon-reload",
  ];
  expect(fs.readFileSync(join(computer.home, "calls"), "utf8")).toBe(calls.map((call) => `--user ${call}\n`).join(""));
});

test("the computer is kept awake while an ask waits, and let go afterwards @loopback", async ({
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  standIn(computer, "systemd-inhibit", "cat");
  computer.env.PLEAT_KEEP_AWAKE = "true";
  computer.configure("keep_awake_seconds = 1\n");
  await daemon.start();
  const isHeld = () => daemon.children().some(({ command }) => command.includes("--what=idle:sleep"));
  await tab.open(await daemon.link(await computer.newSession()));
  expect(isHeld()).toBe(false);
  await model.reply([bash("touch it")]);
  await model.reply([text("Done.")]);
  await tab.send("Go");
  await expect(tab.request).toBeVisible();
  await expect.poll(isHeld).toBe(true);
  const askedAt = Date.now();
  await expect.poll(() => Date.now() - askedAt > 1_500 && isHeld(), "held for longer than it lingers").toBe(true);
  await tab.button("Allow").click();
  await expect.poll(isHeld).toBe(false);
});

test("after an upgrade the daemon restarts, but not during a turn @loopback", async ({ computer, model, tab }) => {
  computer.configure(`port = ${await freePort()}\n`);
  const program = join(computer.home, "bin/pleat");
  const upgrade = () => {
    fs.rmSync(program);
    // Not Node's own copy, whose open file a process that starts meanwhile could keep busy.
    execFileSync("cp", [built("pleat"), program]);
  };
  upgrade();
  const pleat = async (...args) =>
    (await new Program(program, args, { env: computer.env, cwd: computer.folder }).finished).stderr;
  expect(await pleat("--no-open")).not.toContain("restart");
  const session = await computer.newSession();
  await tab.open(await computer.pleat(["open", session, "--print"]));
  await model.reply([text("Half, "), gate("go"), text("and the rest.")]);
  await tab.send("Go");
  await tab.expectReplies("Half,");

  upgrade();
  expect(await pleat("--no-open")).toContain("`pleat restart` restarts it once it is idle");
  const asking = computer.startOnTerminal("--no-open");
  await expect.poll(() => asking.stdout).toContain("Restart it once it is idle? [Y/n]");
  asking.type("\n");
  expect((await asking.finished).stdout).toContain("will restart once no agent works");
  expect(await computer.status()).toMatchObject({ program_replaced: true, restart_pending: true });
  await model.open("go");
  await expect.poll(() => computer.status()).toMatchObject({ program_replaced: false, restart_pending: false });
  await model.reply([text("Still here.")]);
  await tab.send("And now?");
  await tab.expectTurns("completed", "completed");
  await tab.expectReplies("Half, and the rest.", "Still here.");
});

test("the log holds no link, key, prompt or password, even with --verbose @relay", async ({
  computer,
  model,
  stoppedDaemon: daemon,
  tab,
}) => {
  daemon.flags = ["--verbose"];
  await daemon.start();
  const link = await daemon.link(await computer.newSession());
  await tab.open(link);
  await model.reply([text("A private reply.")]);
  await model.reply([{ error: { status: 400, message: "a private error" } }], { repeats: true });
  await tab.send("A private prompt");
  await tab.expectTurns("completed");
  await tab.send("!read -rsp 'Password: ' private_word");
  await tab.page.getByLabel("Password", { exact: true }).fill("private-password");
  await tab.page.keyboard.press("Enter");
  await tab.expectTurns("completed", "failed");
  await computer.pleat(["search", "private"]);
  await computer.pleat(["stop"]);

  const log = fs.readFileSync(join(computer.state, "daemon.log"), "utf8");
  const secrets = [...new URLSearchParams(new URL(link).hash.slice(1)).values()].filter(
    (it) => !it.includes("://") && it.length > 15,
  );
  expect(secrets.length).toBeGreaterThan(1);
  expect(log).toMatch(/paired.*\n.*\n/);
  for (const secret of [...secrets, API_KEY, "private", "DEBUG"]) expect(log).not.toContain(secret);
  expect(daemon.log).toContain("DEBUG");
});

test("bash completes commands and flags @loopback", async ({ computer }) => {
  const script = computer.write("completions", await computer.pleat(["completions", "bash"]));
  const complete = (...words) => {
    const call = `. "$0"; COMP_WORDS=(pleat "$@"); COMP_CWORD=$#; _pleat pleat "\${@: -1}" ""; echo "\${COMPREPLY[*]}"`;
    return execFileSync("bash", ["-c", call, script, ...words], { env: computer.env })
      .toString()
      .trim();
  };
  expect([complete("doc"), complete("new", "--work"), complete("service", "un")]).toEqual([
    "doctor",
    "--worktree",
    "uninstall",
  ]);
});
