// Attaches a pi in a terminal to the daemon, to which it speaks as pi's RPC would. `loader.js` calls it.
// Without a daemon, it changes nothing that pi sends or does.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { answerAside } from "./aside.js";
import { Commands } from "./commands.js";
import { Link } from "./link.js";
import { callTool } from "./socket.js";
import { standing, whenStandingChanges } from "./standing.js";
import { steer } from "./steering.js";

/** @import { ExtensionAPI, ExtensionContext, MessageEndEvent } from "@earendil-works/pi-coding-agent" */

/**
 * Loaders that were installed long ago call this, so its parameters must stay as they are.
 * @param {ExtensionAPI} pi
 * @param {ExtensionContext} context
 * @param {string} stateFolder
 */
export function attach(pi, context, stateFolder) {
  // With `--no-session` the user wants nothing kept.
  if (!context.sessionManager.getSessionFile()) return;
  const commands = new Commands(pi, context);
  let isRunning = false;
  const standingNow = () => status("pleat", JSON.stringify(standing(context)));

  const link = new Link(stateFolder, context, {
    onAttached: () => isRunning && tell({ type: "agent_start" }),
    onCommand(command) {
      if (command.type === "get_state") link.send(standingNow());
      const respond = (outcome = {}) => link.send({ type: "response", id: command.id, ...outcome });
      if (command.type === "aside") {
        answerAside(command, context, (answer) => link.send(status("pleat:aside", answer)));
        return respond();
      }
      commands.run(command, respond).catch((error) => respond({ error: String(error) }));
    },
  });
  /** @type {(line: object) => undefined} */
  const tell = (line) => void (link.ticket && link.send(line));

  pi.on("session_shutdown", () => link.close());
  pi.on("before_agent_start", async () => void (await link.settle()));
  pi.on("agent_start", () => void (isRunning = true));
  pi.on("agent_settled", () => void (isRunning = false));
  whenStandingChanges(pi, () => link.ticket && link.send(standingNow()));
  forwardEvents(pi, tell, commands);
  steer(pi, {
    isThere: () => link.settle(),
    ask: (question, signal) => link.ask("pleat:context", question, signal),
    sayLate: () => tell(status("pleat:late", "")),
  });
  offerTools(pi, link, stateFolder);
}

/** @type {(statusKey: string, statusText: string) => object} */
const status = (statusKey, statusText) => ({ type: "extension_ui_request", method: "setStatus", statusKey, statusText });

/** @type {(pi: ExtensionAPI, tell: (line: object) => undefined, commands: Commands) => void} */
function forwardEvents(pi, tell, commands) {
  pi.on("agent_start", tell);
  pi.on("agent_settled", tell);
  pi.on("turn_start", tell);
  pi.on("tool_execution_start", tell);
  pi.on("tool_execution_update", tell);
  pi.on("tool_execution_end", tell);
  pi.on("message_update", ({ type, assistantMessageEvent: update }) => {
    if (!("contentIndex" in update)) return;
    const { contentIndex, partial } = update;
    const block = partial.content[contentIndex];
    const whole = "content" in update ? update.content : block?.type === "toolCall" ? block.name : "";
    const delta = "delta" in update ? update.delta : whole;
    tell({ type, assistantMessageEvent: { type: update.type, contentIndex, delta } });
  });
  pi.on("message_end", ({ type, message }) => {
    const isTyped = message.role === "user" && !commands.claim(textOf(message));
    tell({ type, message: { ...message, isTyped } });
  });
  pi.on("session_before_compact", () => tell({ type: "compaction_start" }));
  pi.on("session_compact", ({ compactionEntry: { usage } }) => tell({ type: "compaction_end", result: { usage } }));
  pi.on("session_tree", ({ type }) => tell({ type }));
}

/** @param {Extract<MessageEndEvent["message"], { role: "user" }>} message */
const textOf = ({ content }) =>
  typeof content === "string" ? content : content.map((it) => (it.type === "text" ? it.text : "")).join("");

/**
 * From the start, daemon or not, since a change in the list of tools would void the provider's cache.
 * @type {(pi: ExtensionAPI, link: Link, stateFolder: string) => void}
 */
function offerTools(pi, link, stateFolder) {
  /** @type {{ prefix: string, tools: { name: string, description: string, inputSchema: object }[] }} */
  const { prefix, tools } = JSON.parse(readFileSync(join(stateFolder, "pi-bridge/tools.json"), "utf8"));
  for (const { name, description, inputSchema } of tools) {
    pi.registerTool({
      name: prefix + name,
      label: name,
      description,
      parameters: inputSchema,
      async execute(_, input, signal) {
        const { ticket } = link;
        const verdict = ticket ? await callTool({ stateFolder, ticket, tool: name, input, signal }) : undefined;
        if (verdict?.Ok === undefined) throw new Error(verdict?.Err ?? "Pleat is not attached, so nothing is folded.");
        return { content: [{ type: "text", text: verdict.Ok }], details: undefined };
      },
    });
  }
}
