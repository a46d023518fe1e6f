// The time-outs of up to a minute. They are waited out side by side, by peers that take a little less and a little more.

import { once } from "node:events";
import * as fs from "node:fs";
import { createServer as createSecureServer } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

import { survivors } from "../browser/support/processes.js";
import { certify } from "../browser/support/servers.js";
import { Client, dial, get, holdRoute, UPGRADE } from "./limits-client.js";
import { holdSteered, installGemini, LOG, requestWith } from "./limits-steering.js";
import {
  around,
  expect,
  folderWith,
  holdTurn,
  installAgent,
  inTurn,
  KiB,
  MiB,
  range,
  saying,
  slowGit,
  subscriptionAt,
  test,
  waitOut,
} from "./limits.js";

/** The agent must also start Node. */
const CHECKS = around(60, 8);

/** A relay's 15 s begin with the first ping that it misses, which is sent within 5 s. */
const SILENCES = [13, 22];

const casesFor = ({ client, computer, daemon, host, pair, relay, repository, silenced }) => ({
  "a device's handshake": {
    seconds: around(10),
    attempt: async (seconds) => (await Client.ofDevice(await daemon.link(), () => delay(seconds * 1000))).greeting,
    outcomes: ["welcome", "closed"],
  },
  "a request to a relay": {
    seconds: around(10),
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
    seconds: around(10),
    async attempt(seconds) {
      const session = await client.newSession(computer.folder);
      return computer.start(["context", session, "set", "conductor", `after-${seconds}`]).finished;
    },
    outcomes: [{ code: 0 }, { code: 1, stderr: saying("did not say hello within 10 seconds") }],
  },
  "a model server's list": {
    seconds: around(5),
    async attempt(seconds) {
      const servers = JSON.parse((await client.request({ type: "model_servers" })).servers);
      return servers.find(({ name }) => name === `after-${seconds}`).words;
    },
    outcomes: [saying("1 model"), saying("does not answer")],
  },
  "a push": {
    seconds: around(15),
    async attempt(seconds) {
      const device = await pair();
      await device.ask("access", { type: "subscribe", subscription: subscriptionAt(`http://${host}/${seconds}`) });
      return device.ask("access", { type: "test_push" });
    },
    outcomes: [{ type: "done" }, saying("cannot reach the push service")],
  },
  "reading a folder": {
    seconds: around(5),
    attempt: (seconds) => askAbout(repository(seconds), pair, (ask) => ask({ marks: "" })),
    outcomes: [{ marks: [["slow", "new"]] }, saying("took over 5 s to read")],
  },
  "the whole status": {
    seconds: around(30),
    attempt: (seconds) =>
      askAbout(repository(seconds), pair, async (ask) => {
        for (;;) {
          const { overview } = await ask({ overview: { seen: 0, is_browsing: true } });
          if (overview.version) return overview;
        }
      }),
    outcomes: [{ count: 1 }, { remark: saying("took git too long") }],
  },
  "a button's operation": {
    seconds: around(5),
    async attempt(seconds) {
      const [folder, tab] = [repository(seconds), await pair()];
      const session = await tab.newSession(folder, { agent: "fake" });
      await (await holdTurn(computer, session, folder)).call("emit_artifact", { title: "Page", alt: "A page", html: "Hi" });
      const { id: entry, kind } = (await tab.entries(session)).find((it) => it.kind.type === "component");
      return tab.act(session, { type: "use", entry, revision: kind.revision, control: { run: ["git_status", ""] } });
    },
    outcomes: ["shown", saying("took over 5 s to read")],
  },
  "an agent's session file": {
    seconds: around(2, 1),
    async attempt(seconds) {
      const session = await client.newSession(computer.folder, { agent: "gemini" });
      await computer.pleat(["send", session, `recordLate ${seconds}`, "--wait"]);
      return (await computer.storedTexts(session, "notice")).some((it) => it.includes("could not read Gemini CLI's record"));
    },
    outcomes: [false, true],
  },
  "KILL after TERM": {
    seconds: around(2, 1),
    async attempt(seconds) {
      const folder = folderWith(computer);
      const session = await client.newSession(folder, { agent: "fake", prompt: `saveLate ${seconds}` });
      const pid = async () => Number((await client.entries(session)).find(({ kind }) => kind.type === "text")?.text);
      await expect.poll(pid).toBeGreaterThan(0);
      const [own, { state }] = [await pid(), await client.request({ type: "watch", session })];
      const agent = daemon.children().filter((it) => it.pid === own);
      await client.act(session, { type: "stop", turn: state.turn.id });
      await expect.poll(() => survivors(agent)).toEqual([]);
      return fs.existsSync(join(folder, "saved"));
    },
    outcomes: [true, false],
  },
  "the daemon's welcome": {
    seconds: around(15),
    async attempt(seconds) {
      const state = folderWith(computer);
      const late = createServer(async (socket) => {
        socket.on("error", () => {});
        await delay(seconds * 1000);
        socket.pipe(dial(join(computer.state, "daemon.sock"))).pipe(socket);
      });
      await once(late.listen(join(state, "daemon.sock")), "listening");
      return computer.start(["ls"], { env: { PLEAT_HOME: state } }).finished.finally(() => late.close());
    },
    outcomes: [{ code: 0 }, { code: 1, stderr: saying("The daemon does not answer") }],
  },
  "a silent relay": {
    seconds: SILENCES,
    async attempt(seconds) {
      const { program, url } = silenced[seconds];
      program.signal("SIGSTOP");
      await delay(seconds * 1000);
      const { status } = await client.request({ type: "status" });
      program.signal("SIGCONT");
      return JSON.parse(status).relays.find((it) => it.url === url).connected;
    },
    outcomes: [true, false],
  },
  "a relay passing on one frame": {
    seconds: around(30, 4),
    async attempt(seconds) {
      // More than the sockets between hold.
      const route = await holdRoute(relay.port, (viewer) => range(512, () => viewer.send(Buffer.alloc(32 * KiB))));
      const viewer = dial(relay.port);
      await get(viewer, `/v1/connect/${route}`, UPGRADE);
      viewer.pause();
      await delay(seconds * 1000);
      for await (const bytes of viewer) {
        if (bytes.includes("took too long")) return "closed";
        if (viewer.bytesRead > 16 * MiB) return "whole";
      }
      return "lost";
    },
    outcomes: ["whole", "closed"],
  },
  "checking an agent": {
    seconds: CHECKS,
    attempt: (seconds) => client.request({ type: "menu", agent: `after-${seconds}`, folder: computer.folder }),
    outcomes: [{ type: "menu" }, saying("did not answer within 60 s")],
  },
});

async function askAbout(folder, pair, use) {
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
    ...CHECKS.map((seconds) => installAgent(computer, `after-${seconds}`, seconds)),
    installAgent(computer, "fake"),
  ];
  computer.configure(`push_hosts = ["${host}"]\n${tables.join("")}`);
  await installGemini({ computer, listen });
  const repository = slowGit(computer, "status");
  const [relay, quicker, slower] = await inTurn(range(3), () => startRelay(32));
  daemon.flags = ["--relay", quicker.url, "--relay", slower.url];
  const [client, silenced] = [await start(192), { [SILENCES[0]]: quicker, [SILENCES[1]]: slower }];
  await waitOut(casesFor({ client, computer, daemon, host, pair, relay, repository, silenced }));
});

for (const seconds of around(10)) {
  test(`10 s for the gateway to reach a provider that takes ${seconds}`, async ({ computer, listen, start }) => {
    const { cert, key } = certify(computer.home, "127.0.0.1");
    const keys = { cert: fs.readFileSync(cert), key: fs.readFileSync(key) };
    const provider = createSecureServer(keys, (_, response) => response.end('"reached"'));
    const late = createServer({ pauseOnConnect: true }, (socket) => {
      setTimeout(() => provider.emit("connection", socket), seconds * 1000);
    });
    await once(late.listen(0, "127.0.0.1").unref(), "listening");
    await installGemini({ computer, listen });
    computer.env.GOOGLE_GEMINI_BASE_URL = `https://127.0.0.1:${late.address().port}`;
    computer.env.SSL_CERT_FILE = cert;
    const { post } = await holdSteered({ client: await start(64), computer });
    const answer = await post(requestWith([LOG])).finally(() => late.close());
    expect(answer).toEqual(seconds < 10 ? "reached" : { error: { code: 502, message: saying("cannot reach the model's provider") } });
  });
}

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
