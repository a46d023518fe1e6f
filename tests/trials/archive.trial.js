// The archive of `./dev dist`, as someone with no checkout, no Rust and no Node would use it.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { expect, test } from "../browser/support/fixtures.js";
import { freePort, installed, Program } from "../browser/support/processes.js";

const DIST = fileURLToPath(new URL("../../target/dist", import.meta.url));

test("unpacked elsewhere, it runs the demo through a relay", async ({ computer, tab }) => {
  const archives = fs.existsSync(DIST) ? fs.readdirSync(DIST) : [];
  expect(archives, "run ./dev dist, so that target/dist holds one archive").toHaveLength(1);
  const prefix = computer.makeFolder("un packed");
  execFileSync(installed("tar"), ["-xzf", join(DIST, archives[0]), "-C", prefix, "--strip-components=1"]);
  const read = (path) => fs.readFileSync(join(prefix, "share", path), "utf8");
  expect(read("man/man1/pleat.1")).toMatch(/\.TH pleat 1.*\.SS pleat relay add/s);
  expect(read("doc/pleat/THIRD-PARTY-CRATES.yml")).toMatch(/package_name: quinn\n.*package_name: sycamore\n/s);
  expect(read("doc/pleat/THIRD-PARTY-SYNTAXES.md")).toContain("Copyright");
  for (const path of ["bash-completion/completions/pleat", "zsh/site-functions/_pleat", "fish/vendor_completions.d/pleat.fish"]) {
    expect(read(path)).toContain("doctor");
  }

  const { HOME, PLEAT_HOME, PLEAT_FIND_MODEL_SERVERS, PLEAT_KEEP_AWAKE } = computer.env;
  const own = { PATH: join(prefix, "bin"), PLEAT_FIND_AGENTS_UNDER: prefix, PLEAT_PORT: String(await freePort()) };
  const env = { HOME, PLEAT_HOME, PLEAT_FIND_MODEL_SERVERS, PLEAT_KEEP_AWAKE, ...own };
  const start = (name, ...args) => new Program(join(prefix, "bin", name), args, { env, cwd: computer.folder });
  const pleat = async (...args) => {
    const { code, stdout, stderr } = await start("pleat", ...args).finished;
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const relay = start("pleat-relay", "serve", "--listen", `127.0.0.1:${await freePort()}`);
  try {
    await pleat("relay", "add", await relay.listening());
    await tab.open(await pleat("pair", await pleat("new", "--agent", "demo"), "--print"));
    await tab.send("show me around");
    await tab.button("Allow").click();
    await tab.expectTurns("completed");
    await pleat("stop");
  } finally {
    await relay.end("SIGKILL");
  }
});
