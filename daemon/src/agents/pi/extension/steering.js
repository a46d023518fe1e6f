// Holds up each request to the model, and makes the daemon's edits to it. `context/hook.rs` is the other end.
// pi's own history is never changed.

import { buildSessionContext } from "@earendil-works/pi-coding-agent";

import { traits } from "./standing.js";

/**
 * @import { ContextEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
 * @import { AssistantMessage } from "@earendil-works/pi-ai"
 * @typedef {ContextEvent["messages"][number]} Message
 * @typedef {{ message: number, part: number, text: string }} Fold
 * @typedef {{ from: number, to: number, summary: ["user" | "assistant", string] | null }} Run
 * @typedef {{ folds: Fold[], runs: Run[] }} Edits
 * @typedef {object} Daemon
 * @property {(context: ExtensionContext) => boolean | Promise<boolean>} isThere
 * @property {(question: string, signal: AbortSignal, context: ExtensionContext) => Promise<string | undefined>} ask
 *   It gives nothing once the signal aborts, or the daemon has gone.
 * @property {(context: ExtensionContext) => void} sayLate
 */

/** In milliseconds. An answer takes a few, and some hundreds if the daemon must first load a long context. */
const DEADLINE = 5000;

/** For the first edits, since there are none to fall back on. */
const FIRST_DEADLINE = 30_000;

/** @type {Edits} */
const NO_EDITS = { folds: [], runs: [] };

/**
 * @param {ExtensionAPI} pi
 * @param {Daemon} daemon
 */
export function steer(pi, daemon) {
  /** @type {{ preamble: string, messages: string[] } | undefined} What the daemon holds. Absent while it wants nothing. */
  let told;
  /** @type {{ messages: string[], edits: Edits } | undefined} Its latest answer, while steering is on. */
  let latest;

  /** @type {(messages: Message[], context: ExtensionContext, stop?: AbortSignal) => Promise<Edits>} */
  async function editsFor(messages, context, stop) {
    if (!(await daemon.isThere(context))) return NO_EDITS;
    const limit = (/** @type {number} */ time) => AbortSignal.any([AbortSignal.timeout(time), ...(stop ? [stop] : [])]);
    let signal = limit(DEADLINE);
    /** @type {string[] | undefined} */
    let lines;
    const ask = () => {
      if (!told) return daemon.ask("", signal, context);
      const now = { preamble: preambleOf(pi, context), messages: (lines ??= messages.map(inBrief)) };
      const kept = sharedStart(told.messages, now.messages);
      const preamble = kept > 0 && now.preamble === told.preamble ? "null" : now.preamble;
      told = now;
      const head = `"traits":${JSON.stringify(traits(context))},"preamble":${preamble},"kept":${kept}`;
      return daemon.ask(`{${head},"messages":[${now.messages.slice(kept).join(",")}]}`, signal, context);
    };

    let answer = await ask();
    if (answer === "all") {
      told = { preamble: "", messages: [] };
      if (!latest) signal = limit(FIRST_DEADLINE);
      answer = await ask();
    }
    if (answer?.startsWith("{") && lines) {
      latest = { messages: lines, edits: JSON.parse(answer) };
      return latest.edits;
    }
    const wasWanted = Boolean(told ?? latest);
    told = undefined;
    if (answer === "off" || !signal.aborted) latest = undefined;
    else if (wasWanted && !stop?.aborted) daemon.sayLate(context);
    // A request without its folds would lose the cache, and might not fit the window.
    return latest ? within(latest.edits, sharedStart(latest.messages, lines ?? messages.map(inBrief))) : NO_EDITS;
  }

  pi.on("context", async ({ messages }, context) => {
    const edits = await editsFor(messages, context, context.signal);
    if (isEmpty(edits)) return undefined;
    return { messages: joined(edited(messages, edits, context), edits) };
  });

  // A branch is summarised from its entries, which no edit reaches. Whether anything is folded cannot be told here:
  // `latest` misses what the user has folded since, and the daemon takes the edits that it is asked for as sent.
  pi.on("session_before_tree", async ({ preparation }, context) => {
    if (!preparation.userWantsSummary || !(await daemon.isThere(context))) return undefined;
    const answer = await daemon.ask("", AbortSignal.timeout(DEADLINE), context);
    if (answer ? answer === "off" : !latest) return undefined;
    context.ui.notify("A summary would bring back whatever Pleat has folded. Go without one, or turn steering off.", "warning");
    return { cancel: true };
  });

  // pi would summarise the originals, and so bring back what the user has hidden.
  pi.on("session_before_compact", async ({ preparation, branchEntries, signal }, context) => {
    const messages = buildSessionContext(branchEntries).messages.filter(({ role }) => role !== "system");
    const edits = await editsFor(messages, context, signal);
    if (isEmpty(edits)) return;
    const sent = edited(messages, edits, context);
    // pi takes an earlier summary apart from the rest, and then the messages after it, in order.
    const from = messages[0]?.role === "compactionSummary" ? 1 : 0;
    const middle = from + preparation.messagesToSummarize.length;
    const end = middle + preparation.turnPrefixMessages.length;
    const isSummaryKept = from === 1 && sent[0] === messages[0];
    if (!isSummaryKept) preparation.previousSummary = undefined;
    preparation.messagesToSummarize = sent.slice(isSummaryKept ? 1 : 0, middle).filter((it) => it !== undefined);
    preparation.turnPrefixMessages = sent.slice(middle, end).filter((it) => it !== undefined);
  });
}

/** @param {Edits} edits */
const isEmpty = ({ folds, runs }) => folds.length + runs.length === 0;

/** @type {(one: string[], other: string[]) => number} */
function sharedStart(one, other) {
  const differs = one.findIndex((line, at) => line !== other[at]);
  return differs < 0 ? one.length : differs;
}

/**
 * Those about the first `length` messages. Runs stand or fall together, since a call and its result may be in two.
 * @type {(edits: Edits, length: number) => Edits}
 */
const within = ({ folds, runs }, length) => ({
  folds: folds.filter(({ message }) => message < length),
  runs: runs.every(({ to }) => to <= length) ? runs : [],
});

/** @type {(pi: ExtensionAPI, context: ExtensionContext) => string} */
function preambleOf(pi, context) {
  const active = new Set(pi.getActiveTools());
  const tools = pi.getAllTools().filter(({ name }) => active.has(name));
  return JSON.stringify({
    system: context.getSystemPrompt(),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
  });
}

/**
 * As JSON, without what is large and makes no block.
 * @param {Message} message
 */
function inBrief(message) {
  const content = "content" in message ? message.content : undefined;
  return JSON.stringify({
    ...message,
    content: Array.isArray(content) ? content.map((it) => (it.type === "image" ? { type: it.type } : it)) : content,
    details: undefined,
    structuredContent: undefined,
  });
}

/**
 * Every message keeps its place. A summary takes that of the first which it stands for, and the others leave gaps.
 * @type {(messages: Message[], edits: Edits, context: ExtensionContext) => (Message | undefined)[]}
 */
function edited(messages, { folds, runs }, { model }) {
  /** @type {(Message | undefined)[]} */
  const sent = [...messages];
  for (const { message: at, part, text } of folds) {
    const message = sent[at];
    if (message?.role === "toolResult") {
      sent[at] = { ...message, content: [{ type: "text", text }] };
    } else if (message?.role === "assistant") {
      const block = message.content[part];
      const folded = block.type === "thinking" ? { ...block, thinking: text } : { ...block, text };
      sent[at] = { ...message, content: message.content.with(part, folded) };
    }
  }
  for (const { from, to, summary } of runs) {
    sent.fill(undefined, from, to);
    if (!summary) continue;
    const [role, text] = summary;
    const said = { content: [{ type: /** @type {const} */ ("text"), text }], timestamp: messages[from].timestamp };
    sent[from] = role === "user" ? { role, ...said } : { ...blankReply(model), ...said };
  }
  return sent;
}

/** @type {(model: ExtensionContext["model"]) => Omit<AssistantMessage, "content" | "timestamp">} */
function blankReply(model) {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    api: model?.api ?? "",
    provider: model?.provider ?? "",
    model: model?.id ?? "",
    usage: { ...none, totalTokens: 0, cost: { ...none, total: 0 } },
    stopReason: "stop",
  };
}

/**
 * Closes the gaps. A summary joins a neighbour of its own role, since some providers and chat templates insist that
 * roles alternate.
 * @type {(sent: (Message | undefined)[], edits: Edits) => Message[]}
 */
function joined(sent, { runs }) {
  const summaries = new Set(runs.map(({ from }) => sent[from]));
  /** @type {Message[]} */
  const messages = [];
  for (const message of sent.filter((it) => it !== undefined)) {
    const last = messages.at(-1);
    const both = last && (summaries.has(last) || summaries.has(message)) && merged(last, message, summaries.has(last));
    if (both) messages.pop();
    if (both && summaries.has(message)) summaries.add(both);
    messages.push(both || message);
  }
  return messages;
}

/** @type {(first: Message, second: Message, isSummaryFirst: boolean) => Message | undefined} */
function merged(first, second, isSummaryFirst) {
  if (first.role === "user" && second.role === "user") {
    const blocks = [first, second].map(({ content }) =>
      typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content,
    );
    return { ...second, content: blocks.flat() };
  }
  if (first.role !== "assistant" || second.role !== "assistant") return undefined;
  // pi leaves a failed reply out, and the summary would go with it.
  if ([first, second].some(({ stopReason }) => stopReason === "error" || stopReason === "aborted")) return undefined;
  // Reasoning must open its message.
  const opening = second.content.findIndex(({ type }) => type !== "thinking");
  const content = second.content.toSpliced(opening < 0 ? second.content.length : opening, 0, ...first.content);
  return { ...(isSummaryFirst && second.content.length > 0 ? second : first), content };
}
