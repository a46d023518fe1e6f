// The limits on clients, devices, pushes and relays.

import { once } from "node:events";
import { join } from "node:path";

import { Client, dial, framed, get, heardOn, UPGRADE } from "./limits-client.js";
import {
  beginFake,
  bothSides,
  expect,
  holdTurn,
  inTurn,
  KiB,
  MiB,
  range,
  saying,
  sql,
  subscriptionAt,
  test,
} from "./limits.js";

const STATUS = { type: "status" };
const repeated = (count, outcome, last) => [...range(count, () => outcome), last];
const kinds = (replies) => replies.map((reply) => reply.type ?? reply);

test("256 commands at once", async ({ computer, start }) => {
  await start(128);
  const clients = await inTurn(range(257), () => Client.ofCommandLine(computer));
  expect(clients.map(({ greeting }) => greeting)).toEqual(repeated(256, "welcome", "too_many_commands"));
  expect((await computer.start(["ls"]).finished).stderr).toContain("Too many `pleat` commands");
  expect(await clients[0].request(STATUS)).toMatchObject(STATUS);
});

/** Starts the daemon, with a turn that has one tool server. What it gives connects another, and tells if that is served. */
async function toolServers({ computer, start }, cap) {
  const { ticket } = await holdTurn(computer, await beginFake({ computer, start }, cap));
  return async () => Boolean(await Client.ofTools(computer, ticket)("no_such_tool", {}));
}

test("the agents' tool servers take none of those seats, even in a burst", async ({ computer, start }) => {
  const connect = await toolServers({ computer, start }, 128);
  expect(await Promise.all(range(256, connect))).toEqual(range(256, () => true));
  expect(await computer.pleat(["ls"])).toContain("hold");
});

test("10,000 connections to the socket", async ({ computer, start }) => {
  const connect = await toolServers({ computer, start }, 512);
  expect(await inTurn(range(10_000), connect)).toEqual(repeated(9_999, true, false));
});

test("256 browsers on loopback", async ({ start, tab }) => {
  const client = await start(128);
  const link = async () => (await client.request({ type: "link", reach: "local", landing: {} })).url;
  const devices = await inTurn(range(256), async () => Client.ofDevice(await link()));
  expect([client, ...devices].map(({ greeting }) => greeting)).toEqual(repeated(256, "welcome", "closed"));
  await tab.page.goto(await link());
  await expect(tab.page.getByText("Too many tabs are connected")).toBeVisible();
  devices[0].close();
  await tab.expectConnection("connected");
});

test("a message of 16 MiB", async ({ computer, start }) => {
  for (const client of [await start(128), await Client.ofCommandLine(computer)]) {
    expect(kinds(await bothSides(16 * MiB, (length) => client.request(STATUS, length)))).toEqual(["status", "closed"]);
  }
});

test("256 sessions followed, counting the list", async ({ computer, start }) => {
  const tab = await start(128);
  const sessions = await inTurn(range(256), () => tab.newSession(computer.folder));
  await tab.request({ type: "sessions", watch: true });
  const replies = await inTurn(sessions, (session) => tab.request({ type: "watch", session }));
  expect(kinds(replies)).toEqual(repeated(255, "snapshot", saying("can follow 256 sessions")));
});

test("256 questions at once", async ({ computer, start }) => {
  const tab = await start(128);
  const session = await tab.newSession(computer.folder);
  const map = (seen) => tab.ask("context", { map: { seen } }, session);
  const { version } = (await map(0)).map;
  const waiting = range(257, () => map(version));
  expect(await waiting.pop()).toContain("asked too much at once");
  await computer.pleat(["context", session, "set", "tail", "7"]);
  expect((await Promise.all(waiting)).map((answer) => answer.map.head.tail_target)).toEqual(range(256, () => 7));
});

test("a query of 1 KiB", async ({ computer, start }) => {
  await start(64);
  const [fits, over] = await bothSides(KiB, (length) => computer.start(["search", "x".repeat(length)]).finished);
  expect([fits.stderr, over.stderr]).toEqual([expect.not.stringContaining("1024"), saying("up to 1024 bytes")]);
});

const addDevices = (computer, count, subscription = null) =>
  sql(
    computer,
    count,
    "INSERT INTO devices SELECT hex(randomblob(8)), randomblob(32), ?, 0, 1, 1, ?, NULL FROM numbers",
    "語".repeat(200),
    subscription && JSON.stringify(subscription),
  );

test("10,000 devices, with the longest names", async ({ computer, pair, start }) => {
  await start(128);
  await addDevices(computer, 9_998);
  const [last, refused] = [await pair(), await pair()];
  expect([last.greeting, refused.greeting]).toEqual(["welcome", "too_many_devices"]);
  expect((await last.ask("access", { type: "devices" })).devices).toHaveLength(10_000);
});

for (const [devices, isDropped] of [
  [1024, false],
  [1025, true],
]) {
  test(`1,024 pushes under way, of ${devices}`, async ({ computer, listen, pair, start, stoppedDaemon: daemon }) => {
    let pushes = 0;
    const host = await listen((_, response) => response.writeHead(503, { "retry-after": 3600 }).end(() => pushes++));
    computer.configure(`push_hosts = ["${host}"]`);
    await start(128);
    await addDevices(computer, devices, subscriptionAt(`http://${host}/`));
    // Each of the others is told of a new device.
    await pair();
    await expect.poll(() => pushes).toBe(1024);
    expect(daemon.log.includes("one was dropped")).toBe(isDropped);
  });
}

const appAt = (length) => "https://app.invalid/".padEnd(length, "x");

test("a push endpoint of 2,048 bytes, and an app's address of 512", async ({ computer, listen, start }) => {
  const host = await listen((_, response) => response.writeHead(201).end());
  computer.configure(`push_hosts = ["${host}"]`);
  const device = await start(64);
  const subscribe = (subscription) => device.ask("access", { type: "subscribe", subscription });
  const endpoint = (length) => `http://${host}/`.padEnd(length, "x");
  const endpoints = await bothSides(2048, (length) => subscribe(subscriptionAt(endpoint(length))));
  expect(kinds(endpoints)).toEqual(["done", saying("push address is too long")]);
  const apps = await bothSides(512, (length) => subscribe(subscriptionAt(endpoint(2048), appAt(length))));
  expect(kinds(apps)).toEqual(["done", saying("address is too long")]);
  expect(await device.ask("access", { type: "test_push" })).toEqual({ type: "done" });
});

test("a push is tried five more times", async ({ computer, listen, pair, start }) => {
  const tries = { "/5": 0, "/6": 0 };
  const host = await listen(({ url }, response) => {
    response.writeHead(++tries[url] > url.slice(1) ? 201 : 503, { "retry-after": 0, connection: "close" }).end();
  });
  computer.configure(`push_hosts = ["${host}"]`);
  await start(64);
  await inTurn(Object.keys(tries), (path) => addDevices(computer, 1, subscriptionAt(`http://${host}${path}`)));
  await pair();
  await expect.poll(() => tries).toEqual({ "/5": 6, "/6": 6 });
  const problems = async () => (await computer.devices()).map((device) => device.push_problem).filter(Boolean);
  await expect.poll(problems).toEqual([saying("busy (503)")]);
  expect(tries).toEqual({ "/5": 6, "/6": 6 });
});

test("64 attached copies of pi", async ({ computer, start }) => {
  await start(128);
  const attach = (n) => {
    const socket = dial(join(computer.state, "daemon.sock"));
    socket.write(framed({ attach: { conversation: `c${n}`, folder: computer.folder, is_saved: false } }));
    return heardOn(socket);
  };
  expect(await inTurn(range(65), attach)).toEqual(repeated(64, saying("get_state"), "closed"));
  expect(await computer.status()).toMatchObject({ sessions: 64 });
});

test("8 relays", async ({ computer, start, startRelay }) => {
  await start(96);
  const relays = await inTurn(range(9), () => startRelay(32));
  await inTurn(relays.slice(0, 8), ({ url }) => computer.pleat(["relay", "add", url]));
  expect(await computer.pleatFails(["relay", "add", relays[8].url])).toContain("at most 8 relays");
  await expect.poll(async () => (await computer.status()).relays.filter((it) => it.connected)).toHaveLength(8);
});

test("a relay's token of 3,650 days", async ({ startRelay }) => {
  const relay = await startRelay(32);
  const minted = await bothSides(3650, (days) => relay.run(["token", "--days", String(days)]).finished);
  expect(minted).toMatchObject([{ code: 0 }, { code: 2, stderr: saying("1..=3650") }]);
});

/** The connection after the last is answered only once another has gone. */
async function expectToWaitAfter(limit, port) {
  const sockets = range(limit, () => dial(port));
  const served = await Promise.all(sockets.map((socket) => get(socket, "/healthz")));
  expect(served).toEqual(range(limit, () => saying("200 OK")));
  const late = dial(port);
  await once(late, "connect");
  const answer = get(late, "/healthz");
  const others = Promise.all(sockets.map((socket) => get(socket, "/healthz")));
  expect(await Promise.race([answer, others])).toHaveLength(limit);
  sockets[0].destroy();
  expect(await answer).toContain("200 OK");
  Client.closeAll();
}

test("128 HTTP connections to a daemon", async ({ start, stoppedDaemon: daemon }) => {
  await start(64);
  await expectToWaitAfter(128, daemon.port);
});

test("4,096 HTTP connections to a relay", async ({ startRelay }) => {
  await expectToWaitAfter(4096, (await startRelay(192, "--max-per-address", "100000")).port);
});

test("1,024 daemons that have yet to prove a route", async ({ startRelay }) => {
  const { port } = await startRelay(128, "--max-per-address", "100000");
  const answers = await inTurn(range(1025), () => get(dial(port), "/v1/daemon", UPGRADE));
  expect(answers).toEqual(repeated(1024, saying("HTTP/1.1 101"), saying("HTTP/1.1 503")));
  Client.closeAll();
});
