// The time-outs of up to a minute. They are waited out side by side, by peers that take a little less and a little more.

import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

import { installed } from "../browser/support/processes.js";
import { Client, dial } from "./limits-client.js";
import { expect, installAgent, saying, subscriptionAt, test } from "./limits.js";

/** In seconds. The margin is for a busy computer. */
const around = (limit) => [limit - 2, limit + 2];

/** Each has its limit, what to do with a peer that takes so long, and what comes of the quicker and the slower one. */
const casesFor = ({ client, computer, daemon, host, pair, relay }) => ({
  "a device's handshake": {
    limit: 10,
    attempt: async (seconds) => (await Client.ofDevice(await daemon.link(), () => delay(seconds * 1000))).greeting,
    outcomes: ["welcome", "closed"],
  },
  "a request to a relay": {
    limit: 10,
    async attempt(seconds) {
      const socket = dial(relay.port);
      const ended = Promise.race([once(socket, "data"), once(socket, "close")]);
      socket.write("GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n");
      await delay(seconds * 1000);
      socket.write("\r\n");
      return String(await ended).includes("200 OK");
    },
    outcomes: [true, false],
  },
  "a conductor's hello": {
    limit: 10,
    async attempt(seconds) {
      const session = await client.newSession(computer.folder);
      return computer.start(["context", session, "set", "conductor", `after-${seconds}`]).finished;
    },
    outcomes: [{ code: 0 }, { code: 1, stderr: saying("did not say hello within 10 seconds") }],
  },
  "a model server's list": {
    limit: 5,
    async attempt(seconds) {
      const servers = JSON.parse((await client.request({ type: "model_servers" })).servers);
      return servers.find(({ name }) => name === `after-${seconds}`).words;
    },
    outcomes: [saying("1 model"), saying("does not answer")],
  },
  "a push": {
    limit: 15,
    async attempt(seconds) {
      const device = await pair();
      await device.ask("access", { type: "subscribe", subscription: subscriptionAt(`http://${host}/${seconds}`) });
      return device.ask("access", { type: "test_push" });
    },
    outcomes: [{ type: "done" }, saying("cannot reach the push service")],
  },
  "reading a folder": {
    limit: 5,
    attempt: (seconds) => askOfSlowGit({ computer, pair }, seconds, (ask) => ask({ marks: "" })),
    outcomes: [{ marks: [["slow", "new"]] }, saying("took over 5 s to read")],
  },
  "the whole status": {
    limit: 30,
    attempt: (seconds) =>
      askOfSlowGit({ computer, pair }, seconds, async (ask) => {
        for (;;) {
          const { overview } = await ask({ overview: { seen: 0, is_browsing: true } });
          if (overview.version) return overview;
        }
      }),
    outcomes: [{ count: 1 }, { remark: saying("took git too long") }],
  },
  "checking an agent": {
    limit: 60,
    attempt: (seconds) => client.request({ type: "menu", agent: `after-${seconds}`, folder: computer.folder }),
    outcomes: [{ type: "menu" }, saying("did not answer within 60 s")],
  },
});

async function askOfSlowGit({ computer, pair }, seconds, use) {
  const folder = computer.makeFolder(`slow-${seconds}`);
  computer.git("init", "--quiet", folder);
  computer.write(join(folder, "slow"), String(seconds));
  const tab = await pair();
  const session = await tab.newSession(folder);
  return use((query) => tab.ask("workspace", query, session));
}

const hello = (seconds) => JSON.stringify(["sh", "-c", `sleep ${seconds}; echo '{"type":"hello"}'; cat >/dev/null`]);

test("time-outs", async ({ computer, listen, pair, start, startRelay, stoppedDaemon: daemon }) => {
  const host = await listen(async ({ url }, response) => {
    await delay(url.split("/")[1] * 1000);
    response.end(JSON.stringify({ data: [{ id: "slow" }] }));
  });
  const tables = [
    ...around(10).map((seconds) => `[conductors.after-${seconds}]\ncommand = ${hello(seconds)}\n`),
    ...around(5).map((seconds) => `[model_servers.after-${seconds}]\nurl = "http://${host}/${seconds}/v1"\n`),
    ...around(60).map((seconds) => installAgent(computer, `after-${seconds}`, seconds)),
  ];
  computer.configure(`push_hosts = ["${host}"]\n${tables.join("")}`);
  const git = `#!/bin/sh\n[ "$1" = status ] && sleep "$(cat slow)"\nexec '${installed("git")}' "$@"\n`;
  computer.write(join(computer.makeFolder("slow-bin"), "git"), git, 0o755);
  computer.env.PATH = `${computer.home}/slow-bin:${computer.env.PATH}`;

  const cases = casesFor({ client: await start(128), computer, daemon, host, pair, relay: await startRelay(32) });
  const run = async ([name, { limit, attempt, outcomes }]) =>
    expect.soft(await Promise.all(around(limit).map(attempt)), name).toMatchObject(outcomes);
  await Promise.all(Object.entries(cases).map(run));
});

for (const seconds of around(5)) {
  test(`5 s for a login shell that takes ${seconds}`, async ({ computer, start }) => {
    const shell = `#!/bin/sh\nsleep ${seconds}\nshift $(($# - 1))\nWORD=lantern exec /bin/sh -c "$1"\n`;
    computer.env.SHELL = computer.write(join(computer.home, "shell"), shell, 0o755);
    computer.env.PATH = "/usr/bin:/bin";
    computer.configure(installAgent(computer, "fake"));
    const session = await (await start(64)).newSession(computer.folder, { agent: "fake" });
    expect(await computer.pleat(["send", session, "word", "--wait"])).toBe(seconds < 5 ? "lantern" : "unset");
  });
}

/** Runs in the page. It presses a button while the lock on storage is held, as a frozen tab would hold it. */
const whileLocked = (send, millis) =>
  navigator.locks.request("pleat", () => {
    send.click();
    return new Promise((resolve) => setTimeout(resolve, millis));
  });

test("5 s for a write to the browser's storage", async ({ computer, start, stoppedDaemon: daemon, tab }) => {
  computer.configure(installAgent(computer, "fake"));
  const client = await start(64);
  for (const seconds of around(5)) {
    await tab.open(await daemon.link(await client.newSession(computer.folder, { agent: "fake" })));
    await tab.prompt.fill("word");
    await tab.button("Send").evaluate(whileLocked, seconds * 1000);
    await tab.expectTurns("completed");
    await expect(tab.page.getByText("could not save its data")).toHaveCount(seconds < 5 ? 0 : 1);
  }
});
