// `pleat context`, and what the scripted model was sent.

import { expect } from "@playwright/test";

import { exchange } from "./agents/index.js";
import { text, tool } from "./model.js";

export class Context {
  /** `fixtures` are a test's `agent`, `computer`, `model` and `tab`. */
  constructor(fixtures, session) {
    Object.assign(this, fixtures, { session });
  }

  run(...args) {
    return this.computer.pleat(["context", this.session, ...args]);
  }

  fails(...args) {
    return this.computer.pleatFails(["context", this.session, ...args]);
  }

  async map() {
    return JSON.parse(await this.run("--json"));
  }

  /** Waits until the conductor's status matches, and gives all that is known of it. */
  async status(pattern) {
    await expect.poll(async () => (await this.map()).conductor?.status ?? "").toMatch(pattern);
    return (await this.map()).conductor;
  }

  /** Waits for the first block of a kind that begins with or holds these words. */
  async block(kind, words) {
    const find = async () => (await this.map()).blocks.find((it) => it.kind === kind && it.preview.includes(words));
    await expect.poll(find, { message: `a ${kind} block with "${words}"` }).toBeTruthy();
    return find();
  }

  /** Waits for the largest tool result of the turn that began with this prompt. */
  async result(prompt) {
    const { turn } = await this.block("user", prompt);
    const results = async () => (await this.map()).blocks.filter((it) => it.kind === "tool_result" && it.turn === turn);
    await expect.poll(results).not.toEqual([]);
    return (await results()).toSorted((one, other) => other.tokens - one.tokens)[0];
  }

  /** Runs a turn in which the model takes these steps, and then says "Done with <prompt>." */
  async turn(prompt, steps) {
    if (steps) await this.model.reply(steps);
    await exchange(this, prompt, `Done with ${prompt}.`);
  }

  /** Runs a turn with no tools, and gives the whole of its request. */
  async nextRequest(prompt) {
    await this.turn(prompt);
    return this.lastRequest();
  }

  async lastRequest() {
    return JSON.stringify((await this.model.requests()).at(-1).body);
  }

  /** The step in which the model calls `recall` or `unfold`. */
  call(name, ...codes) {
    return [text("Looking."), tool(`${this.agent.drawPrefix}${name}`, { codes })];
  }
}

/** It has `secret` in the middle, where no digest shows it. A line is about 7 tokens. */
export const longLog = (secret, length = 150) =>
  Array.from({ length }, (_, n) => (n === length / 2 ? `the word is ${secret}` : `line ${n} of an ordinary log`)).join("\n");

export const codeIn = (digest) => /^\{#([0-9a-z]{6}) FOLDED\}/.exec(digest)[1];
