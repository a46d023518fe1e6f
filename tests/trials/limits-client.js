// A client of the daemon that costs next to nothing, so that a trial can have hundreds, and send what the app would not.

import * as crypto from "node:crypto";
import { once } from "node:events";
import { createConnection } from "node:net";
import { join } from "node:path";
import { inflateRawSync } from "node:zlib";

const HELLO = { type: "hello", name: "Trial", version: "0" };
const closers = [];

/** A request or a command gives what was asked for, or else the words of its refusal, or "closed". */
export class Client {
  #waiting = new Map();
  #lastId = 0;
  #isClosed = false;

  static closeAll() {
    closers.splice(0).forEach((close) => close());
  }

  /** Make no session with it: that would get the environment of the tests themselves. */
  static ofCommandLine(computer) {
    return new Client().#greet(async (heard) => overSocket(computer, heard));
  }

  /** Its hello waits for `pause`. */
  static ofDevice(link, pause) {
    return new Client().#greet((heard) => overChannel(link, heard).finally(pause));
  }

  /** Gives a function that calls one of Pleat's tools, as an agent's tool server does. */
  static ofTools(computer, ticket) {
    const waiting = [];
    const { send } = overSocket(computer, (verdict) => waiting.shift()?.(verdict));
    send({ ticket });
    return (tool, input) => {
      send({ tool, arguments: JSON.stringify(input) });
      return new Promise((resolve) => waiting.push(resolve));
    };
  }

  async #greet(open) {
    const greeted = this.#answerTo(undefined);
    Object.assign(this, await open((message) => this.#hear(message)));
    this.send(HELLO);
    const { type, refusal } = await greeted;
    this.greeting = refusal ?? type;
    return this;
  }

  #hear(message) {
    this.#isClosed ||= !message;
    if (message) this.#waiting.get(message.id)?.(message);
    else this.#waiting.forEach((resolve) => resolve({ type: "closed" }));
  }

  #answerTo(id) {
    return this.#isClosed ? { type: "closed" } : new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  /** With `length`, the message is padded to that many bytes. */
  async request(request, length) {
    const id = ++this.#lastId;
    this.send({ type: "request", id, request }, length);
    const { reply = "closed" } = await this.#answerTo(id);
    return reply.message ?? (reply.answer ? JSON.parse(reply.answer) : reply);
  }

  /** For the requests that carry a query: "workspace", "context", "access" and "manage". */
  ask(type, query, session) {
    return this.request({ type, session, query: JSON.stringify(query) });
  }

  async command(command) {
    const id = crypto.randomUUID();
    this.send({ type: "command", id, command });
    const { outcome = "closed" } = await this.#answerTo(id);
    return outcome.message ?? outcome.session ?? outcome.type ?? outcome;
  }

  async entries(session) {
    return (await this.request({ type: "watch", session })).entries;
  }

  act(session, action) {
    return this.command({ type: "session", session, action });
  }

  newSession(folder, more) {
    return this.command({ type: "new_session", agent: "demo", folder, trust: true, ...more });
  }
}

const encode = (message, length = 0) => Buffer.from(JSON.stringify(message).padEnd(length));

export function framed(message, length) {
  const [prefix, body] = [Buffer.alloc(4), encode(message, length)];
  prefix.writeUInt32BE(body.length);
  return Buffer.concat([prefix, body]);
}

/** To a path, or to a port on loopback. It is closed with the clients. */
export function dial(to) {
  const socket = createConnection(typeof to === "number" ? { host: "127.0.0.1", port: to } : to).on("error", () => {});
  closers.push(() => socket.destroy());
  return socket;
}

/** The first thing that comes on a socket, or "closed". */
export function heardOn(socket) {
  return new Promise((resolve) => {
    const closed = () => resolve("closed");
    socket.once("close", closed).once("data", (bytes) => {
      socket.off("close", closed);
      resolve(String(bytes));
    });
  });
}

export function get(socket, path, headers = "") {
  socket.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${headers}\r\n`);
  return heardOn(socket);
}

/** `heard` gets each message, and then nothing once the connection has closed. */
function overSocket(computer, heard) {
  const socket = dial(join(computer.state, "daemon.sock")).on("close", () => heard());
  let length;
  socket.on("readable", () => {
    for (let body; (length ??= socket.read(4)?.readUInt32BE()) && (body = socket.read(length)); length = undefined) {
      heard(JSON.parse(body));
    }
  });
  return { send: (message, padded) => socket.write(framed(message, padded)), close: () => socket.destroy() };
}

// The kinds of frame in `protocol/src/channel`.
const [PING, PONG, CREDIT, URGENT_MORE, URGENT_LAST, BULK_MORE, BULK_LAST] = [0, 1, 2, 3, 4, 5, 6];
const CHUNK_LEN = 8192;

async function overChannel(link, heard) {
  const { host, hash } = new URL(link);
  const keys = new URLSearchParams(hash.slice(1)).get("pair").split(".");
  const { first, finish } = handshake(...keys.map((key) => Buffer.from(key, "base64url")));
  const socket = Object.assign(new WebSocket(`ws://${host}/v1/connect`), { binaryType: "arraybuffer" });
  const close = () => socket.close();
  closers.push(close);
  socket.addEventListener("open", () => socket.send(first));
  socket.addEventListener("close", () => heard());
  const [{ data: answer }] = await Promise.race([once(socket, "message"), once(socket, "close")]);
  if (!answer) return { send() {}, close };

  const [outgoing, incoming] = finish(Buffer.from(answer));
  const write = (kind, chunk = []) => socket.send(outgoing.seal(Buffer.concat([Buffer.of(kind), Buffer.from(chunk)])));
  const [urgent, bulk] = [[], []];
  socket.addEventListener("message", ({ data }) => {
    const frame = incoming.open(Buffer.from(data));
    const [kind, chunk] = [frame[0], frame.subarray(1)];
    if (kind === PING) write(PONG);
    if (kind >= URGENT_MORE) (kind >= BULK_MORE ? bulk : urgent).push(chunk);
    if (kind >= BULK_MORE) write(CREDIT);
    if (kind === URGENT_LAST) heard(JSON.parse(Buffer.concat(urgent.splice(0))));
    if (kind === BULK_LAST) heard(JSON.parse(inflateRawSync(Buffer.concat(bulk.splice(0)))));
  });
  const send = (message, length) => {
    const bytes = encode(message, length);
    for (let at = 0; at < bytes.length; at += CHUNK_LEN) {
      write(at + CHUNK_LEN < bytes.length ? URGENT_MORE : URGENT_LAST, bytes.subarray(at, at + CHUNK_LEN));
    }
  };
  return { send, close };
}

const NOTHING = Buffer.alloc(0);

function cipherWith(key) {
  let count = 0n;
  const next = (make) => {
    const nonce = Buffer.alloc(12);
    nonce.writeBigUInt64LE(count++, 4);
    return make("chacha20-poly1305", key, nonce, { authTagLength: 16 });
  };
  return {
    seal(plain, bound = NOTHING) {
      const cipher = next(crypto.createCipheriv).setAAD(bound);
      return Buffer.concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
    },
    open(sealed) {
      const cipher = next(crypto.createDecipheriv).setAuthTag(sealed.subarray(-16));
      return Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]);
    },
  };
}

const sha256 = (...parts) => crypto.createHash("sha256").update(Buffer.concat(parts)).digest();
const publicBytes = ({ publicKey }) => Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url");

function agree({ privateKey }, theirs) {
  const key = { kty: "OKP", crv: "X25519", x: theirs.toString("base64url") };
  return crypto.diffieHellman({ privateKey, publicKey: crypto.createPublicKey({ format: "jwk", key }) });
}

/** Holds a route on a relay as a daemon does over WebSocket, and gives it. `serve` gets a socket for each viewer. */
export async function holdRoute(port, serve) {
  const open = (headers) => {
    const socket = new WebSocket(`ws://127.0.0.1:${port}/v1/daemon`, { headers });
    closers.push(() => socket.close());
    return Object.assign(socket, { binaryType: "arraybuffer" });
  };
  const [control, keys] = [open({}), crypto.generateKeyPairSync("x25519")];
  const say = (message) => control.send(encode(message));
  const next = async () => JSON.parse(Buffer.from((await once(control, "message"))[0].data));
  const [own, host] = [publicBytes(keys), "127.0.0.1"];
  const mac = crypto.createHmac("sha256", agree(keys, Buffer.from((await next()).key, "base64url")));
  mac.update("pleat route proof").update(own).update(sha256(Buffer.from(`pleat host${host}`)));
  say({ type: "claim", key: own.toString("base64url"), proof: mac.digest("base64url"), host });
  await next();
  control.addEventListener("message", ({ data }) => {
    const viewer = open({ "pleat-ticket": JSON.parse(Buffer.from(data)).ticket });
    viewer.addEventListener("open", () => serve(viewer));
  });
  const signsOfLife = setInterval(() => say({}), 5000);
  closers.push(() => clearInterval(signsOfLife));
  return sha256(Buffer.from("pleat route"), own).toString("base64url", 0, 16);
}

/** The headers that ask for a WebSocket. */
export const UPGRADE = [
  "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n",
  `Sec-WebSocket-Key: ${crypto.randomBytes(16).toString("base64")}\r\n`,
].join("");

/** A new device's side of pairing. `finish` takes the daemon's answer, and gives a cipher for each direction. */
function handshake(daemon, secret) {
  const header = Buffer.of(1, 1);
  const [device, ephemeral] = [crypto.generateKeyPairSync("x25519"), crypto.generateKeyPairSync("x25519")];
  let hash = sha256(Buffer.from("Noise_IKpsk1_25519_ChaChaPoly_SHA256"));
  let [chain, key] = [hash];
  const derive = (input) => {
    const bytes = Buffer.from(crypto.hkdfSync("sha256", input, chain, NOTHING, 96));
    return [0, 32, 64].map((at) => bytes.subarray(at, at + 32));
  };
  const mixKeys = (...inputs) => inputs.forEach((input) => ([chain, key] = derive(input)));
  const mixHash = (bytes) => ((hash = sha256(hash, bytes)), bytes);

  [Buffer.concat([Buffer.from("pleat"), header]), daemon, publicBytes(ephemeral)].forEach(mixHash);
  mixKeys(publicBytes(ephemeral), agree(ephemeral, daemon));
  const sealedDevice = mixHash(cipherWith(key).seal(publicBytes(device), hash));
  mixKeys(agree(device, daemon));
  const withSecret = derive(secret);
  [chain, , key] = withSecret;
  mixHash(withSecret[1]);
  return {
    first: Buffer.concat([header, publicBytes(ephemeral), sealedDevice, cipherWith(key).seal(NOTHING, hash)]),
    finish(answer) {
      const theirs = answer.subarray(1, 33);
      mixKeys(theirs, agree(ephemeral, theirs), agree(device, theirs));
      return derive(NOTHING).map(cipherWith);
    },
  };
}
