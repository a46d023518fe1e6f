// Carries out, in a terminal's pi, those of pi's RPC commands that the daemon sends. `wire.rs` lists them.

/**
 * @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
 * @import { ImageContent } from "@earendil-works/pi-ai"
 * @typedef {{ type: "prompt", message: string, images?: ImageContent[] }} Prompt
 * @typedef {{ id: string } & (
 *   | Prompt
 *   | ({ type: "aside" } & import("./aside.js").Question)
 *   | { type: "get_state" | "get_available_models" | "get_commands" | "clear_queue" | "abort" }
 *   | { type: "compact", customInstructions?: string }
 *   | { type: "set_model", provider: string, modelId: string }
 *   | { type: "set_thinking_level", level: Parameters<ExtensionAPI["setThinkingLevel"]>[0] }
 * )} Command
 * @typedef {(outcome?: { data?: object, error?: string }) => void} Respond
 */

/** In milliseconds. pi does not tell an extension what became of its prompt, so one that starts nothing is given up. */
const START_LIMIT = 10_000;

export class Commands {
  /** @type {string[]} The daemon's prompts that have yet to join the conversation. */
  #pending = [];
  /** @type {{ respond: Respond, timer: NodeJS.Timeout } | undefined} For the prompt that is about to begin a run. */
  #starting;
  #pi;
  #context;

  /**
   * @param {ExtensionAPI} pi
   * @param {ExtensionContext} context
   */
  constructor(pi, context) {
    this.#pi = pi;
    this.#context = context;
    pi.on("agent_start", () => this.#endStart({ data: { disposition: "started" } }));
    pi.on("agent_settled", () => void (this.#pending = []));
    pi.on("session_shutdown", () => this.#endStart({ error: "The session has ended." }));
  }

  /** @type {(command: Command, respond: Respond) => Promise<void>} */
  async run(command, respond) {
    const [pi, context] = [this.#pi, this.#context];
    switch (command.type) {
      case "prompt":
        return this.#prompt(command, respond);
      case "get_available_models": {
        const models = context.modelRegistry.getAvailable();
        // A model's own headers may hold a key.
        return respond({ data: { models: models.map((model) => ({ ...model, headers: undefined })) } });
      }
      case "get_commands":
        return respond({ data: { commands: pi.getCommands() } });
      case "compact":
        return context.compact({
          customInstructions: command.customInstructions,
          onComplete: () => respond(),
          onError: ({ message }) => respond({ error: message }),
        });
      case "set_model": {
        const model = context.modelRegistry.find(command.provider, command.modelId);
        return respond(model && (await pi.setModel(model)) ? {} : { error: "That model is not available." });
      }
      case "set_thinking_level":
        pi.setThinkingLevel(command.level);
        return respond();
      case "abort":
        // This also clears the queue, into the terminal's editor.
        context.abort();
        return respond();
      case "get_state":
      case "clear_queue":
        return respond();
      default:
        return respond({ error: "Enter /reload in pi's terminal, and try again." });
    }
  }

  /**
   * Whether a user's message came from the daemon. Each prompt counts once.
   * @param {string} text
   */
  claim(text) {
    // pi expands a template or a skill, and may add a note about an image.
    const at = this.#pending.findIndex((prompt) => text.startsWith(prompt) || prompt.startsWith("/"));
    return at >= 0 && this.#pending.splice(at, 1).length > 0;
  }

  /** @type {(prompt: Prompt, respond: Respond) => void} */
  #prompt({ message, images = [] }, respond) {
    const name = /^\/(\S+)/.exec(message)?.[1];
    const isCommand = this.#pi.getCommands().some((it) => it.source === "extension" && it.name === name);
    if (!isCommand) this.#pending.push(message);
    if (isCommand || !this.#context.isIdle()) {
      respond({ data: { disposition: isCommand ? "handled" : "queued" } });
    } else {
      this.#endStart({ data: { disposition: "queued" } });
      const giveUp = () => {
        if (!this.#context.isIdle()) return;
        this.#pending = [];
        this.#endStart({ error: "pi did not start on the prompt. Its terminal may say why." });
      };
      this.#starting = { respond, timer: setInterval(giveUp, START_LIMIT).unref() };
    }
    const options = { deliverAs: /** @type {const} */ ("steer"), expandPromptTemplates: true };
    this.#pi.sendUserMessage([{ type: "text", text: message }, ...images], options);
  }

  /** @type {Respond} */
  #endStart(outcome) {
    clearInterval(this.#starting?.timer);
    this.#starting?.respond(outcome);
    this.#starting = undefined;
  }
}
