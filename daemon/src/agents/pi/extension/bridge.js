// Pleat's extension for pi. It is loaded for one process, and speaks to the daemon through pi's own UI requests.
// It decides nothing: the daemon does, and `bridge.rs` has the words that the two share.

import { answerAside } from "./aside.js";
import { standing, whenStandingChanges } from "./standing.js";
import { steer } from "./steering.js";

/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */

/** @type {(event: unknown, context: ExtensionContext) => void} */
const report = (_, context) => context.ui.setStatus("pleat", JSON.stringify(standing(context)));

/** @param {ExtensionAPI} pi */
export default function bridge(pi) {
  if (process.env.PLEAT_LOCAL_MODEL) offerLocalModel(pi, JSON.parse(process.env.PLEAT_LOCAL_MODEL));
  if (process.env.PLEAT_TOOLS) {
    const { name, server, guidance } = JSON.parse(process.env.PLEAT_TOOLS);
    pi.registerMcpServer(name, { ...server, exposure: "direct" });
    // pi shows the model no instructions from a server whose tools are direct.
    if (guidance) {
      pi.on("before_agent_start", ({ systemPromptOptions }) => void (systemPromptOptions.sections[name] = guidance));
    }
  }

  pi.on("session_start", report);
  whenStandingChanges(pi, report);
  steer(pi, {
    isThere: () => true,
    ask: (question, signal, { ui }) => ui.input("pleat:context", question, { signal }),
    sayLate: ({ ui }) => ui.setStatus("pleat:late", ""),
  });

  // Only a plain yes lets a call through. pi also blocks it if this throws.
  pi.on("tool_call", async ({ toolCallId: id, toolName: name, input }, { ui, signal }) => {
    const verdict = await ui.input("pleat:permit", JSON.stringify({ id, name, arguments: input }), { signal });
    return verdict === "allow" ? undefined : { block: true, reason: verdict ?? "The user did not allow this." };
  });

  pi.registerCommand("pleat-aside", {
    handler: async (question, context) =>
      void answerAside(JSON.parse(question), context, (answer) => context.ui.setStatus("pleat:aside", answer)),
  });

  // RPC can fork only before a prompt, or at the very end.
  pi.registerCommand("pleat-branch", {
    handler: async (entry, context) => void (await context.fork(entry, { position: "at" })),
  });
}

/**
 * @param {ExtensionAPI} pi
 * @param {{ url: string, name: string, keyVariable: string | null, contextWindow: number, maxTokens: number }} local
 */
function offerLocalModel(pi, { url, name, keyVariable, contextWindow, maxTokens }) {
  pi.registerProvider("pleat-local", {
    baseUrl: `${url}/v1`,
    api: "openai-completions",
    // pi reads the variable itself, and calls no provider without some key.
    apiKey: keyVariable ? `\${${keyVariable}}` : "none",
    models: [
      {
        id: name,
        name,
        contextWindow,
        maxTokens,
        reasoning: false,
        input: ["text", "image"],
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
        compat: { supportsDeveloperRole: false, supportsStore: false, maxTokensField: "max_tokens" },
      },
    ],
  });
}
