// What each release stored opens whole, and what it printed is still printed. `tests/tests/formats.rs` has the messages.

import * as fs from "node:fs";
import { join } from "node:path";

import { expect } from "./support/fixtures.js";
import { FORMATS, placesOf, test } from "./support/formats.js";

/** What these print comes from the database alone. The others also tell of the moment, so only their fields must stay. */
const STORED = ["export", "ls", "search", "context", "devices"];

/** The path and the type of every value but null, with the items of a list taken together. */
function fields(value, path = "") {
  if (value === null) return [path];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, inner]) => fields(inner, Array.isArray(value) ? path : `${path}.${key}`));
}

for (const version of fs.readdirSync(FORMATS)) {
  test(`the state of ${version} @loopback`, async ({ computer, newDevice, ownRelay: relay, stoppedDaemon: daemon }) => {
    const folder = join(FORMATS, version);
    const places = Object.entries(placesOf(computer, relay));
    const read = (name) => places.reduce((text, [word, place]) => text.replaceAll(word, place), fs.readFileSync(join(folder, name), "utf8"));
    computer.configure(read("config.toml"));
    computer.write(join(computer.state, "relay-tokens.json"), read("relay-tokens.json"), 0o600);
    for (const name of ["pleat.db", "identity.key"]) computer.write(join(computer.state, name), fs.readFileSync(join(folder, name)), 0o600);
    fs.cpSync(join(folder, "relay"), relay.options.env.PLEAT_RELAY_STATE, { recursive: true });
    await relay.start();
    expect(await (await fetch(`${relay.url}/v1/relay`)).json()).toMatchObject({ needs_token: true });
    await daemon.start();

    const printed = read("printed.jsonl").trim().split("\n").map((line) => JSON.parse(line));
    const check = async ({ args, output }) => {
      const now = JSON.parse((await computer.start(args).finished).stdout);
      expect(fields(now), args[0]).toEqual(expect.arrayContaining([...new Set(fields(output))]));
      if (STORED.includes(args[0])) expect(now, args[0]).toMatchObject(output);
    };
    await Promise.all(printed.map(check));

    const [session, tab] = [printed[1].output.id, await newDevice({ storageState: JSON.parse(read("browser.json")) })];
    await tab.open(`${relay.url}/s/${session}`);
    await expect(tab.prompt).toHaveValue("A draft");
    await expect.poll(async () => (await computer.storedTexts(session, "prompt")).at(-1)).toBe("Sent while offline");
    await expect(tab.rows("text").last()).toContainText("demo agent");
  });
}
