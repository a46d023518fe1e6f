// Names conductors in the configuration, and begins sessions for them.

import { fileURLToPath } from "node:url";

import { test as base, WORK } from "./agents/index.js";
import { Context, longLog } from "./context.js";

const script = (path) => [process.execPath, fileURLToPath(new URL(path, import.meta.url))];

export const EXAMPLE = script("../../../docs/examples/conductor.mjs");

/** One of the ways in `conductor.js`. */
export const behaving = (way) => [...script("conductor.js"), way];

const table = ([name, command]) => `[conductors.${name}]\ncommand = ${JSON.stringify(command)}\n`;

/** Takes each one's command, by its name. */
export function configureConductors(computer, commands) {
  computer.configure(Object.entries(commands).map(table).join(""));
}

export const test = base.extend({
  /** Begins a steered session with no tail, whose turns have each read a long log that holds one of the `words`. */
  beginSteered: async ({ agent, begin, computer, model, tab }, use) => {
    await use(async (...words) => {
      const context = new Context({ agent, computer, model, tab }, await begin({ asks: false }));
      await context.run("set", "steering", "on");
      await context.run("set", "tail", "0");
      for (const word of words) await readLog(context, longLog(word));
      return context;
    });
  },
});

let logs = 0;

/** Runs a turn in which the agent prints this text, as a command's output and not as a file that it reads. */
export async function readLog(context, log) {
  const file = `${WORK}/${++logs}.log`;
  context.computer.write(file, log);
  await context.turn(`log ${logs}`, [context.agent.run(`grep . ${file}`)]);
}
