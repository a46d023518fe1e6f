// What freezing a version's formats and reading them again both need.

import { fileURLToPath } from "node:url";

import { test as base } from "./fixtures.js";
import { freePort } from "./processes.js";
import { Relay } from "./servers.js";

export const FORMATS = fileURLToPath(new URL("../../formats", import.meta.url));

/** What differs from run to run, by the word that stands for it in a frozen file. */
export const placesOf = (computer, relay) => ({ "{relay}": relay.url, "{model}": computer.modelUrl, "{home}": computer.home });

export const test = base.extend({
  /** It has its port, and is not started yet. */
  ownRelay: async ({ computer }, use) => {
    const relay = new Relay(computer.makeFolder("relay"), { env: { PLEAT_RELAY_STATE: computer.makeFolder("relay/state") } });
    relay.port = await freePort();
    await use(relay);
    await relay.program?.end("SIGKILL");
  },
});
