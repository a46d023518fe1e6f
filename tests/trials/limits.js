// What the trials of docs/limits.md share. Each runs its servers under a cap on memory, and prints their peak.

import { createECDH, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";

import { mebibytes } from "../bench/usage.js";
import { test as base, expect } from "../browser/support/fixtures.js";
import { installed } from "../browser/support/processes.js";
import { Relay } from "../browser/support/servers.js";
import { Client } from "./limits-client.js";

export { expect };

export const [KiB, MiB] = [2 ** 10, 2 ** 20];

const AGENT = fileURLToPath(new URL("limits-agent.js", import.meta.url));

/** It counts the heap and the threads' stacks. It is a soft limit, so that an agent can lift what it inherits. */
export const cappedAt = (cap) => [installed("prlimit"), `--data=${cap * MiB}:`];

export const UNCAPPED = [installed("prlimit"), "--data=unlimited:"];

function printPeak(name, { program }, cap, { title }) {
  expect(program.running, `the ${name} has died: ${program.stderr}`).toBe(true);
  console.log(`${title}: the ${name} peaked at ${Math.round(mebibytes(program.pid, "VmHWM"))} MiB, capped at ${cap}`);
}

export const test = base.extend({
  transport: "loopback",

  /** Starts the daemon under a cap in MiB, and gives a paired device. It must still serve at the end. */
  start: async ({ computer, pair, stoppedDaemon: daemon }, use, testInfo) => {
    let cap;
    await use(async (given) => {
      await daemon.start({ within: cappedAt((cap = given)) });
      return pair();
    });
    Client.closeAll();
    printPeak("daemon", daemon, cap, testInfo);
    await expect.poll(() => computer.status()).toMatchObject({ pid: daemon.program.pid });
  },

  /** The same for a relay. */
  startRelay: async ({ computer }, use, testInfo) => {
    const relays = new Map();
    await use(async (cap, ...flags) => {
      // Otherwise it has a stack for each core.
      const options = { within: cappedAt(cap), env: { TOKIO_WORKER_THREADS: "2" } };
      const relay = Object.assign(new Relay(computer.makeFolder(`relay-${relays.size}`), options), { flags });
      relays.set(relay, cap);
      await relay.start();
      return relay;
    });
    try {
      for (const [relay, cap] of relays) {
        printPeak("relay", relay, cap, testInfo);
        expect((await fetch(`${relay.url}/healthz`)).status).toBe(200);
      }
    } finally {
      await Promise.all([...relays.keys()].map((relay) => relay.program.end("SIGKILL")));
    }
  },

  /** Pairs a new device with the daemon. */
  pair: async ({ stoppedDaemon: daemon }, use) => {
    await use(async () => Client.ofDevice(await daemon.link()));
  },

  /** Starts a server of the test's own, and gives its host and port. */
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  listen: async ({}, use) => {
    const servers = [];
    await use(async (handle) => {
      const server = createServer(handle).listen({ host: "127.0.0.1", port: 0, backlog: 2048 });
      servers.push(server);
      await once(server, "listening");
      return `127.0.0.1:${server.address().port}`;
    });
    servers.forEach((server) => server.close().closeAllConnections());
  },
});

export const range = (count, make = (n) => n) => Array.from({ length: count }, (_, n) => make(n));

export async function inTurn(items, attempt) {
  const outcomes = [];
  for (const item of items) outcomes.push(await attempt(item));
  return outcomes;
}

/** What comes of the limit itself, and then of one more. */
export const bothSides = (limit, attempt) => inTurn([limit, limit + 1], attempt);

/**
 * Waits out time-outs side by side. Each has the `seconds` that a quicker and a slower peer take, what to do with such
 * a peer, and what comes of the two.
 */
export async function waitOut(cases) {
  const waits = Object.entries(cases).map(async ([name, { seconds, attempt, outcomes }]) => {
    const tried = seconds.map((it) => attempt(it).catch((error) => error));
    expect.soft(await Promise.all(tried), name).toMatchObject(outcomes);
  });
  await Promise.all(waits);
}

/** In seconds. The margin is for a busy computer. */
export const around = (limit, margin = 2) => [limit - margin, limit + margin];

/** A new folder within the project. */
export function folderWith(computer, files = {}) {
  const folder = mkdtempSync(join(computer.folder, "case-"));
  Object.entries(files).forEach(([name, content]) => computer.write(join(folder, name), String(content)));
  return folder;
}

/** Makes one command of git's slow. It gives a way to make a repository in which that takes so many seconds. */
export function slowGit(computer, command) {
  const git = `#!/bin/sh\n[ "$1" = ${command} ] && sleep "$(cat slow)"\nexec '${installed("git")}' "$@"\n`;
  computer.write(join(computer.makeFolder("slow-bin"), "git"), git, 0o755);
  computer.env.PATH = `${computer.home}/slow-bin:${computer.env.PATH}`;
  return (seconds) => {
    const folder = folderWith(computer, { slow: seconds });
    computer.git("-C", folder, "init", "--quiet");
    computer.git("-C", folder, "commit", "--quiet", "--allow-empty", "--message=First");
    return folder;
  };
}

export const saying = (words) => expect.stringContaining(words);

/** Runs SQL on the daemon's database. A query may count with `numbers`, which has `i` from 1 to `count`. */
export async function sql(computer, count, statement, ...values) {
  const { DatabaseSync } = await import("node:sqlite");
  const database = new DatabaseSync(join(computer.state, "pleat.db"), { timeout: 10_000 });
  const numbers = `WITH RECURSIVE numbers (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM numbers WHERE i < ${count})`;
  database.prepare(`${numbers} ${statement}`).run(...values);
  database.close();
}

export function subscriptionAt(endpoint, app = "https://app.invalid/") {
  const keys = createECDH("prime256v1");
  keys.setPrivateKey(Buffer.alloc(32, 7));
  const [point, secret] = [keys.getPublicKey("base64url"), keys.getPrivateKey("base64url")];
  const auth = randomBytes(16).toString("base64url");
  return { endpoint, app, auth, p256dh: point, sender_public: point, sender_secret: secret };
}

/** Puts `limits-agent.js` on PATH under this name, and gives the configuration that adds it as an agent. */
export function installAgent(computer, name, startsAfter = 0) {
  const script = `#!/bin/sh\nsleep ${startsAfter}\nexec ${UNCAPPED.join(" ")} '${process.execPath}' '${AGENT}' "$@"\n`;
  const program = computer.write(join(computer.home, "bin", name), script, 0o755);
  return `[agents.${name}]\nprotocol = "acp"\nname = "${name}"\nprogram = "${program}"\narguments = ["--acp"]\n`;
}

/** Starts the daemon, and gives a session of that agent. */
export async function beginFake({ computer, start }, cap) {
  computer.configure(installAgent(computer, "fake"));
  return (await start(cap)).newSession(computer.folder, { agent: "fake" });
}

/** Has that agent hold a turn open, and gives its gateway's address and a way to call Pleat's tools as it would. */
export async function holdTurn(computer, session, folder = computer.folder) {
  const held = () => computer.read(relative(computer.folder, join(folder, "held.json")));
  await computer.pleat(["send", session, "hold"]);
  await expect.poll(held).toMatch(/}$/);
  const { gateway, ticket } = JSON.parse(held());
  return { gateway, ticket, call: await Client.ofTools(computer, ticket) };
}
