// What a spec can ask for. Each test gets its own computer, model, relay and daemon, and only those it names.

import { test as base, expect } from "@playwright/test";

import { App } from "./app.js";
import { Computer } from "./computer.js";
import { Model } from "./model.js";
import { descendantsOf, killIfAlive } from "./processes.js";
import { Daemon, Relay } from "./servers.js";
import { Wire } from "./wire.js";

export { expect };

async function attachIfFailed(testInfo, name, body) {
  if (testInfo.status !== testInfo.expectedStatus) await testInfo.attach(name, { body });
}

/** Collects uncaught errors, which include the app's panics. */
function watchForErrors(context, errors) {
  context.on("weberror", (failure) => errors.push(failure.error().message));
}

export const test = base.extend({
  /** How the browser reaches the daemon: "loopback" or "relay". The project sets it. */
  transport: ["loopback", { option: true }],

  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  model: async ({}, use) => {
    const model = await Model.start();
    await use(model);
    const progress = await model.progress();
    await model.program.end("SIGKILL");
    expect(progress, "the model got a request that the test did not expect").not.toContain("unscripted");
    expect(progress, "the model got a request that a real provider would reject").not.toContain("rejected");
  },

  computer: async ({ model }, use) => {
    const computer = new Computer(model.url);
    await use(computer);
    // `pleat` can start a daemon in the background, which is no child of ours.
    const background = await computer.status();
    for (const { pid } of background ? [background, ...descendantsOf(background.pid)] : []) killIfAlive(pid);
    computer.erase();
  },

  /** Null over loopback. */
  relay: async ({ transport, computer }, use, testInfo) => {
    if (transport !== "relay") return use(null);
    const relay = new Relay(computer.makeFolder("relay"));
    await relay.start();
    await use(relay);
    await relay.program.end("SIGKILL");
    await attachIfFailed(testInfo, "relay log", relay.log);
  },

  /** Not started yet, so that a test can prepare the computer first. */
  stoppedDaemon: async ({ computer, relay }, use, testInfo) => {
    const daemon = new Daemon(computer, relay);
    await use(daemon);
    await daemon.destroy();
    await attachIfFailed(testInfo, "daemon log", daemon.log);
    expect(daemon.log).not.toContain("panicked");
  },

  daemon: async ({ stoppedDaemon }, use) => {
    await stoppedDaemon.start();
    await use(stoppedDaemon);
  },

  /** The id of a new Claude Code session in a trusted folder. */
  session: async ({ computer, daemon: _running }, use) => {
    await use(await computer.newSession());
  },

  /** A tab that has opened nothing yet. */
  tab: async ({ context, page }, use) => {
    const errors = [];
    watchForErrors(context, errors);
    await use(new App(page));
    expect(errors).toEqual([]);
  },

  /** `tab`, paired and showing `session`. */
  app: async ({ tab, daemon, session }, use) => {
    await tab.open(await daemon.link(session));
    await expect(tab.prompt).toBeVisible();
    await use(tab);
  },

  /** Puts a `Wire` under `app`. Without it, the page has the browser's own WebSocket. */
  wire: async ({ app }, use) => {
    // That part sends messages of its own accord, which a test would take for the one that it means to spoil.
    await app.page.route("**/split_phone.wasm", (route) => route.abort());
    const wire = await Wire.tap(app.page);
    await app.page.reload();
    await app.expectConnection("connected");
    await expect(app.prompt).toBeVisible();
    await use(wire);
  },

  /** Makes a tab in another browser, which shares no storage with the first. */
  newDevice: async ({ browser }, use) => {
    const [contexts, errors] = [[], []];
    await use(async (options) => {
      const context = await browser.newContext(options);
      contexts.push(context);
      watchForErrors(context, errors);
      return new App(await context.newPage());
    });
    await Promise.all(contexts.map((context) => context.close()));
    expect(errors).toEqual([]);
  },
});
