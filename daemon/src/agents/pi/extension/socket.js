// The daemon's Unix socket, which `net/socket.rs` serves.

import { closeSync, openSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";

/**
 * Connects and greets. It never keeps pi from exiting, and any failure shows only as its `close`.
 * @param {string} stateFolder
 * @param {object} greeting
 */
export function dial(stateFolder, greeting) {
  const folder = shortPathTo(stateFolder);
  const socket = connect(join(folder.path, "daemon.sock"));
  socket.on("error", () => {}).once("close", folder.release);
  socket.unref().write(framed(greeting));
  return socket;
}

/**
 * An address holds about 100 bytes, which a deep folder can exceed; its descriptor cannot.
 * @param {string} path
 */
function shortPathTo(path) {
  try {
    if (process.platform === "linux") {
      const descriptor = openSync(path, "r");
      return { path: `/proc/self/fd/${descriptor}`, release: () => closeSync(descriptor) };
    }
  } catch {
    // Connecting will fail too.
  }
  return { path, release() {} };
}

/** @param {object} message */
function framed(message) {
  const [length, json] = [Buffer.alloc(4), Buffer.from(JSON.stringify(message))];
  length.writeUInt32BE(json.length);
  return Buffer.concat([length, json]);
}

/**
 * Calls one of Pleat's tools, as `pleat tools` would. It gives nothing if the daemon has gone, or the signal aborts.
 * @param {{ stateFolder: string, ticket: string, tool: string, input: unknown, signal?: AbortSignal }} call
 * @returns {Promise<{ Ok?: string, Err?: string } | undefined>}
 */
export async function callTool({ stateFolder, ticket, tool, input, signal }) {
  const socket = dial(stateFolder, { ticket });
  const giveUp = () => socket.destroy();
  signal?.addEventListener("abort", giveUp);
  socket.write(framed({ tool, arguments: JSON.stringify(input) }));
  try {
    let received = Buffer.alloc(0);
    for await (const chunk of socket) {
      received = Buffer.concat([received, chunk]);
      const isWhole = received.length >= 4 && received.length >= 4 + received.readUInt32BE();
      if (isWhole) return JSON.parse(received.toString("utf8", 4));
    }
  } catch {
    // The same to the model as no answer.
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
  return undefined;
}
