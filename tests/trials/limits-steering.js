// Steered sessions for the trials of limits: of a stand-in for Gemini CLI, and of real agents that can be slowed.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";

import { API_KEY, text } from "../browser/support/model.js";
import { expect, folderWith, holdTurn, installAgent, range, UNCAPPED } from "./limits.js";

/** Its provider answers each request with that request's length. */
export async function installGemini({ computer, listen }) {
  const provider = await listen(async (request, response) => response.end(String((await buffer(request)).length)));
  Object.assign(computer.env, { GEMINI_API_KEY: API_KEY, GOOGLE_GEMINI_BASE_URL: `http://${provider}` });
  installAgent(computer, "gemini");
}

/** Turns steering on, with no tail, and gives a way to run `pleat context`. */
async function steer(computer, session) {
  const context = (...args) => computer.pleat(["context", session, ...args]);
  await context("set", "steering", "on");
  await context("set", "tail", "0");
  return context;
}

/** Begins a steered turn of that stand-in, and holds it open. */
export async function holdSteered({ client, computer }) {
  const folder = folderWith(computer);
  const session = await client.newSession(folder, { agent: "gemini" });
  const context = await steer(computer, session);
  const { gateway, call } = await holdTurn(computer, session, folder);
  const url = `${gateway}/v1beta/models/any:streamGenerateContent?alt=sse`;
  const post = async (body) => (await fetch(url, { method: "POST", body, headers: { "x-goog-api-key": API_KEY } })).json();
  return { call, context, post, session };
}

const step = (output, n) => [
  { role: "model", parts: [{ functionCall: { name: "read_file", id: `c${n}`, args: {} } }] },
  { role: "user", parts: [{ functionResponse: { name: "read_file", id: `c${n}`, response: { output } } }] },
];

/** A prompt, and then a call and its result for each of the `outputs`. */
export function requestWith(outputs, prompts = ["Begin"]) {
  const contents = [{ role: "user", parts: prompts.map((words) => ({ text: words })) }, ...outputs.flatMap(step)];
  const tools = [{ functionDeclarations: ["read_file", "mcp_pleatui_recall"].map((name) => ({ name })) }];
  return JSON.stringify({ contents, tools, systemInstruction: { parts: [{ text: "You are Gemini CLI." }] } });
}

export const LOG = "A line of an ordinary log. ".repeat(20);

/** The configuration of a conductor that asks for one side completion, and keeps the answer. */
export function completing(computer, name, prompt) {
  const ask = JSON.stringify({ type: "complete", id: 1, system: "Be brief.", prompt, max_tokens: 1e7 });
  const script = `echo '{"type":"hello"}'; echo '${ask}'; grep -m1 '"type":"completion"' >"$0"; cat >/dev/null`;
  return `[conductors.${name}]\ncommand = ${JSON.stringify(["sh", "-c", script, join(computer.folder, name)])}\n`;
}

/** Attaches that conductor, and gives the answer. */
export async function completionOf(computer, context, name) {
  await context("set", "conductor", name);
  await expect.poll(() => computer.read(name)?.endsWith("}\n"), { timeout: 150_000 }).toBe(true);
  return JSON.parse(computer.read(name));
}

/** The conversation's first prompt says how long it takes, and how long its answer is. */
const SCORER = `
  const { blocks } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  const { seconds, length } = JSON.parse(blocks.find(({ text }) => text.includes("seconds")).text);
  const answer = JSON.stringify({ scores: blocks.map(() => 0) }).padStart(length);
  setTimeout(() => console.log(answer), seconds * 1000);`;

export function installScorer(computer) {
  const command = [...UNCAPPED, process.execPath, computer.writeInHome("scorer.cjs", SCORER)];
  return `[conductors.thermocline]\nscorer = ${JSON.stringify(command)}\n`;
}

/** Has Thermocline ask that scorer, and gives its status once it has folded. */
export async function score({ client, computer }, { seconds = 0, length = 0 }) {
  const { context, post } = await holdSteered({ client, computer });
  const map = async () => JSON.parse(await context("--json"));
  await post(requestWith(range(8, () => LOG.repeat(20)), [JSON.stringify({ seconds, length })]));
  let budget = Math.round((await map()).tokens / 0.85);
  await context("set", "budget", String(budget));
  await context("set", "conductor", "thermocline");
  await delay(seconds * 1000);
  // The scores are picked up at the first event after they are ready.
  const hasFolded = async () => {
    await context("set", "budget", String(++budget));
    return (await map()).blocks.some(({ folded }) => folded);
  };
  await expect.poll(hasFolded).toBe(true);
  return (await map()).conductor.status;
}

/** Installs a real agent, free of the daemon's cap. `before` is what the shell reads before the agent's command. */
export function installReal(computer, agent, before = "exec") {
  agent.install(computer);
  const [path, real] = [join(computer.home, "bin", agent.id), join(computer.makeFolder("real"), agent.id)];
  fs.renameSync(path, real);
  computer.write(path, `#!/bin/sh\n${before} ${UNCAPPED.join(" ")} '${real}' "$@"\n`, 0o755);
}

/** Begins a steered session of that agent, with a turn whose `reply` can then be folded. */
export async function beginReal({ computer, model }, agent, { env, reply = LOG } = {}) {
  const folder = folderWith(computer);
  const session = await computer.newSession({ agent: agent.id, folder, env });
  const context = await steer(computer, session);
  const turn = async (steps, options) => {
    const prompt = randomUUID();
    await model.reply(steps, options ?? { when: prompt });
    await computer.pleat(["send", session, prompt, "--wait"]);
  };
  await turn([text(reply)]);
  const find = async () => JSON.parse(await context("--json")).blocks.find(({ kind }) => kind === "text");
  const fold = async () => {
    await expect.poll(find).toBeDefined();
    return computer.start(["context", session, "fold", (await find()).id]).finished;
  };
  return { context, fold, folder, session, turn };
}
