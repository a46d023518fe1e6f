// Uses this version for a while, and keeps what it stored and printed for `formats.spec.js`.

import * as fs from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

import { expect } from "../browser/support/fixtures.js";
import { FORMATS, placesOf, test } from "../browser/support/formats.js";
import { bash, text, thinking } from "../browser/support/model.js";
import { built } from "../browser/support/processes.js";

const CONFIGURATION = `port = 7532
relays = ["{relay}"]
app_url = "{relay}"
push_hosts = ["127.0.0.1:9"]
max_running_agents = 8
link_lifetime_seconds = 120
default_agent = "claude"
components = true
allowed_repositories = ["~/project"]
idle_seconds = 600
ask_timeout_seconds = 3600
keep_awake = false
keep_awake_seconds = 60
find_agents_under = "{home}"
find_model_servers = false

[agents.claude]
program = "~/bin/claude"
arguments = []
model = "sonnet"
refuse_subscription = true

[agents.mine]
protocol = "acp"
name = "My agent"
program = "~/bin/mine"

[model_servers.own]
name = "Own"
url = "{model}"
key_variable = "OWN_KEY"
models = ["small"]
context_window = 65536

[conductors.mine]
command = ["node", "conductor.mjs"]

[conductors.thermocline]
scorer = ["python3", "score.py"]
`;

/** The browser remembers the computer's name, in JSON within JSON. */
const nameless = (json) => json.replaceAll(`"${hostname()}\\"`, '"{machine}\\"');

test("freeze", async ({ computer, model, ownRelay: relay, stoppedDaemon: daemon, tab }) => {
  const folder = join(FORMATS, (await computer.pleat(["--version"])).split(" ")[1]);
  expect(fs.existsSync(join(folder, "pleat.db")), "this version is frozen already").toBe(false);
  // The daemon stores its own path, which would tell of this checkout.
  fs.copyFileSync(built("pleat"), join(computer.home, "copy"));
  computer.within = ["/bin/sh", "-c", `exec '${computer.home}/copy' "$@"`];
  const places = Object.entries(placesOf(computer, relay));
  computer.configure(places.reduce((toml, [name, place]) => toml.replaceAll(name, place), CONFIGURATION));
  const { stdout: token } = await relay.run(["token", "--days", "3650"]).finished;
  await relay.start();
  await computer.pleat(["relay", "add", relay.url], { input: token, env: { PLEAT_PORT: "0" } });
  await computer.pleat(["stop"]);
  await daemon.start();

  const real = await computer.newSession();
  await tab.open(await computer.pleat(["pair", real, "--print"]));
  await model.reply([thinking("A file, then."), bash("touch made")]);
  await model.reply([text("It is made.")]);
  await tab.send("Make a file");
  await tab.button("Allow").click();
  await tab.expectTurns("completed");

  // Its folder has to be there on whichever computer the test runs.
  const demo = await computer.newSession({ agent: "demo", folder: "/usr" });
  await tab.open(`${relay.url}/s/${demo}`);
  await tab.send("show me around");
  await tab.button("Allow").click();
  await tab.expectTurns("completed");
  // oxlint-disable-next-line no-await-in-loop -- They are turns of one session.
  for (const scene of ["/gallery", "/output", "/markdown"]) await computer.pleat(["send", demo, scene, "--wait"]);
  await computer.pleat(["context", demo, "set", "tail", "0"]);
  const { blocks } = JSON.parse(await computer.pleat(["context", demo, "--json"]));
  const results = blocks.filter(({ kind }) => kind === "tool_result");
  await computer.pleat(["context", demo, "fold", results[0].id, "--digest", "My own words."]);
  await computer.pleat(["context", demo, "group", results[1].id, results[2].id]);
  await tab.prompt.fill("A draft");
  await daemon.program.end("SIGTERM");
  await tab.expectConnection("offline");
  await tab.send("Sent while offline");
  await expect(tab.prompt).toHaveValue("");
  await tab.prompt.fill("A draft");
  await expect.poll(async () => JSON.stringify(await tab.page.context().storageState({ indexedDB: true }))).toMatch(/A draft.*outbox/s);
  const browser = await tab.page.context().storageState({ indexedDB: true });
  await tab.page.close();

  await daemon.start();
  const commands = [
    ...[real, demo].map((session) => ["export", session, "--format", "json"]),
    ...[["ls"], ["search", "made"], ["context", demo], ["devices"], ["status"], ["relay", "list"], ["agents"], ["doctor"]].map((args) => [...args, "--json"]),
  ];
  const printed = await Promise.all(commands.map(async (args) => ({ args, output: JSON.parse((await computer.start(args).finished).stdout) })));
  await daemon.program.end("SIGTERM");

  fs.mkdirSync(join(folder, "relay"), { recursive: true });
  const portable = (content) => places.reduce((rest, [name, place]) => rest.replaceAll(place, name), content);
  const keep = (name, content) => fs.writeFileSync(join(folder, name), content);
  keep("config.toml", CONFIGURATION);
  keep("browser.json", `${nameless(portable(JSON.stringify(browser)))}\n`);
  keep("relay-tokens.json", portable(fs.readFileSync(join(computer.state, "relay-tokens.json"), "utf8")));
  keep("printed.jsonl", printed.map((it) => `${JSON.stringify(it)}\n`).join(""));
  for (const name of ["pleat.db", "identity.key"]) keep(name, fs.readFileSync(join(computer.state, name)));
  fs.cpSync(relay.options.env.PLEAT_RELAY_STATE, join(folder, "relay"), { recursive: true });
});
