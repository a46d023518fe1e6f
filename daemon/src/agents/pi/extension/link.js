// A terminal's connection to the daemon, which may come and go. Nothing here throws, or waits without a deadline.

import { randomUUID } from "node:crypto";

import { dial } from "./socket.js";
import { isSaved } from "./standing.js";

/**
 * @import { Socket } from "node:net"
 * @import { ExtensionContext } from "@earendil-works/pi-coding-agent"
 * @import { Command } from "./commands.js"
 * @typedef {{ type: "attached", ticket: string } | { type: "dismissed" }} Verdict
 * @typedef {{ type: "extension_ui_response", id: string, value?: string }} Answer
 */

/** In milliseconds, like those below. Looking for a daemon that is not there costs a few system calls. */
const LOOK_EVERY = 1000;

/** How long pi may be held up for the daemon to read the conversation so far. */
const ATTACH_LIMIT = 3000;

/** Between attempts, after the daemon has said "not now", and after it was too slow. */
const [SHORT_PAUSE, LONG_PAUSE] = [3000, 30_000];

/** In bytes. A daemon this far behind has stopped reading. */
const MAX_UNREAD = 128 << 20;

export class Link {
  /** @type {string | undefined} For Pleat's tools. Present exactly while pi is attached. */
  ticket;
  /** @type {Socket | undefined} */
  #socket;
  /** @type {Promise<unknown> | undefined} Settles once the latest attempt has, either way. */
  #attempt;
  #pausedUntil = 0;
  /** @type {Map<string, (value?: string) => void>} */
  #asked = new Map();
  #timer;
  #stateFolder;
  #context;
  #listener;

  /**
   * @param {string} stateFolder
   * @param {ExtensionContext} context
   * @param {{ onCommand(command: Command): void, onAttached(): void }} listener
   */
  constructor(stateFolder, context, listener) {
    this.#stateFolder = stateFolder;
    this.#context = context;
    this.#listener = listener;
    // In the middle of a step, pi's record lacks what the daemon would need.
    this.#timer = setInterval(() => context.isIdle() && this.#connect(), LOOK_EVERY).unref();
    this.#connect();
  }

  /** For when pi stands still with its record complete. Gives whether it is attached. */
  async settle() {
    this.#connect();
    if (this.#socket && !this.ticket) {
      const socket = this.#socket;
      const deadline = setTimeout(() => {
        this.#pause(LONG_PAUSE);
        socket.destroy();
      }, ATTACH_LIMIT);
      await this.#attempt;
      clearTimeout(deadline);
    }
    return Boolean(this.ticket);
  }

  /** @param {object} line */
  send(line) {
    this.#socket?.write(`${JSON.stringify(line)}\n`);
    if (this.#socket && this.#socket.writableLength > MAX_UNREAD) this.#socket.destroy();
  }

  /**
   * As `ui.input` does over RPC.
   * @type {(title: string, placeholder: string, signal: AbortSignal) => Promise<string | undefined>}
   */
  ask(title, placeholder, signal) {
    if (!this.ticket || signal.aborted) return Promise.resolve(undefined);
    const id = randomUUID();
    this.send({ type: "extension_ui_request", id, method: "input", title, placeholder });
    return new Promise((resolve) => {
      this.#asked.set(id, resolve);
      signal.addEventListener("abort", () => resolve(undefined));
    }).finally(() => this.#asked.delete(id));
  }

  /** For good. */
  close() {
    clearInterval(this.#timer);
    this.#pause(Infinity);
    this.#socket?.end();
    [this.#socket, this.ticket] = [undefined, undefined];
  }

  /** @param {number} length */
  #pause(length) {
    this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + length);
  }

  #connect() {
    if (this.#socket || Date.now() < this.#pausedUntil) return;
    const { cwd: folder, model, modelRegistry, sessionManager } = this.#context;
    if (!model || !modelRegistry.hasConfiguredAuth(model)) return;
    const attach = { conversation: sessionManager.getSessionId(), folder, is_saved: isSaved(this.#context) };
    const socket = dial(this.#stateFolder, { attach });
    let [wasReached, unfinished] = [false, ""];
    this.#socket = socket;
    this.#attempt = new Promise((settled) => {
      socket.once("connect", () => (wasReached = true));
      socket.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
        const lines = text.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        try {
          for (const line of lines) if (this.#socket === socket) this.#handle(JSON.parse(line));
        } catch {
          socket.destroy();
        }
        if (this.ticket) settled(undefined);
      });
      socket.once("close", () => {
        if (wasReached && !this.ticket) this.#pause(SHORT_PAUSE);
        [this.#socket, this.ticket] = [undefined, undefined];
        for (const resolve of this.#asked.values()) resolve();
        settled(undefined);
      });
    });
  }

  /** @param {Verdict | Answer | Command} line */
  #handle(line) {
    if (line.type === "attached") {
      this.ticket = line.ticket;
      this.#listener.onAttached();
    } else if (line.type === "dismissed") this.close();
    else if (line.type === "extension_ui_response") this.#asked.get(line.id)?.(line.value);
    else this.#listener.onCommand(line);
  }
}
