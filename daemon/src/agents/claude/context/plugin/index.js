// Pleat's plugin for one Claude Code process. Where that would compact, it rewrites the conversation as Pleat says.

/**
 * The little of Claude Code's plugin interface that this uses.
 * @typedef {{ role: string, text: string, toolUses: { tool_use_id: string }[], handle?: string }} Entry
 * @typedef {{ trigger: string, agentId?: string, instructions?: string, messages: Entry[] }} Compaction
 * @typedef {{ type: string, text?: string }} Block
 * @typedef {{ type: string, tool_use_id: string, content?: string | Block[], is_error?: boolean }} Result
 * @typedef {{ door: string, uuid: string, agentId?: string, message: { content: Result[] } }} Addition
 * @typedef {((event: any) => Promise<unknown>) & { called?: boolean }} Next
 * @typedef {object} Host
 * @property {{ get(name: string): Promise<string | undefined>, set(name: string, to: undefined): Promise<unknown> }} env
 * @property {{ fetch(url: string, init: object): Promise<{ ok: boolean, status: number, text: string }> }} http
 * @property {{ append(row: object): Promise<{ deny?: string }> }} session
 * @typedef {($: Host, event: any, next: Next) => unknown} Hook
 */

/** What follows `/compact` when Pleat sends it. */
const MARKER = "pleat:rewrite";

const PARTIAL_CONTENT = 206;

/** In characters: what a row can keep beside its other data. */
const MAX_KEPT_LEN = 99_000;

/** @type {string | undefined} */
let door;

/** The calls whose results a compaction or a rewrite may add once more. @type {Set<string>} */
let oldCalls = new Set();

/** @type {($: Host, path: string, body?: object) => Promise<{ status: number, text: string }>} */
async function post($, path, body = {}) {
  const headers = { "content-type": "application/json" };
  const response = await $.http.fetch(door + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`Pleat answered ${response.status}`);
  return response;
}

/**
 * Gives the entries that the conversation is to have, or null to leave it alone.
 * @type {($: Host, compaction: Compaction) => Promise<Entry[] | null>}
 */
async function rewritten($, { trigger, messages }) {
  const held = messages.map(({ role, text, toolUses, handle }) => ({
    id: handle,
    isReasoning: role === "assistant" && !text && toolUses.length === 0,
  }));
  let page = await post($, "/rewrite", { isAutomatic: trigger === "auto", held });
  let json = page.text;
  while (page.status === PARTIAL_CONTENT) {
    page = await post($, "/more");
    json += page.text;
  }
  /** @type {(number | Entry)[] | null} */
  const pieces = JSON.parse(json);
  if (!pieces) return null;
  // The model never reads this row. It is how the transcript tells a rewrite from a compaction.
  const { deny } = await $.session.append({ message: { type: "system", name: "pleat.rewrite", content: [] } });
  if (deny) throw new Error(deny);
  return pieces.map((piece) => (typeof piece === "number" ? messages[piece] : piece));
}

/**
 * Gives a fresh result as Pleat would have the model first see it, or null if that is whole.
 * @type {($: Host, addition: Addition) => Promise<Result | null>}
 */
async function foldedAtBirth($, { uuid: row, message }) {
  const [result, ...others] = message.content;
  const blocks = typeof result.content === "string" ? [{ type: "text", text: result.content }] : (result.content ?? []);
  const [call, text] = [result.tool_use_id, blocks.map((block) => block.text).join("\n")];
  const isPlain = result.type === "tool_result" && others.length === 0 && blocks.every(({ type }) => type === "text");
  if (!isPlain || oldCalls.has(call) || text.length > MAX_KEPT_LEN) return null;
  /** @type {string | null} */
  const digest = JSON.parse((await post($, "/result", { row, call, text, isError: result.is_error === true })).text);
  if (!digest) return null;
  const data = { row, text };
  const { deny } = await $.session.append({ message: { type: "system", name: "pleat.original", content: [], data } });
  return deny ? null : { ...result, content: digest };
}

/** @param {(event: string, ...matcherAndHook: [Hook] | [object, Hook]) => { catch(hook: Hook): void }} on */
export function register(on) {
  on("session.start", async ($, event, next) => {
    door = await $.env.get("PLEAT_DOOR");
    // So that no command inherits it.
    await $.env.set("PLEAT_DOOR", undefined);
    await post($, "/check-in");
    return next(event);
  });

  on("session.append", { door: "tool-result" }, async ($, /** @type {Addition} */ event, next) => {
    const folded = event.agentId ? null : await foldedAtBirth($, event).catch(() => null);
    return next(folded ? { ...event, message: { ...event.message, content: [folded] } } : event);
  });

  on("session.compact", async ($, /** @type {Compaction} */ event, next) => {
    if (event.agentId) return next(event);
    oldCalls = new Set(event.messages.flatMap(({ toolUses }) => toolUses.map((use) => use.tool_use_id)));
    if (event.trigger === "auto") {
      const messages = await rewritten($, event).catch(() => null);
      return messages ? { messages } : next(event);
    }
    if (event.instructions !== MARKER) return next(event);
    const messages = await rewritten($, event);
    return messages ? { messages } : { skip: "Pleat had nothing to change." };
  }).catch((_, event, next) => (next.called ? next(event) : { skip: "Pleat could not be asked." }));
}
