// Makes side completions with pi's own model and login. They never join its history. `aside.rs` is the other end.

/**
 * @import { ExtensionContext } from "@earendil-works/pi-coding-agent"
 * @typedef {{ system: string, prompt: string, max_tokens: number }} Request
 * @typedef {{ aside: number, request: Request | null }} Question Without a request, it cancels that one.
 */

/** @type {Map<number, AbortController>} */
const underWay = new Map();

const failed = (/** @type {unknown} */ error) => ({ stopReason: "error", errorMessage: String(error) });

/**
 * It never throws.
 * @type {(question: Question, context: ExtensionContext, say: (answer: string) => void) => Promise<void>}
 */
export async function answerAside({ aside, request }, context, say) {
  // A daemon that has restarted counts from the start again.
  underWay.get(aside)?.abort();
  if (!request) return;
  const stop = new AbortController();
  underWay.set(aside, stop);
  const message = await complete(request, context, stop.signal).catch(failed);
  if (underWay.get(aside) === stop) underWay.delete(aside);
  try {
    if (!stop.signal.aborted) say(JSON.stringify({ aside, message }));
  } catch {
    // pi has moved on to another session, and the daemon's deadline ends the wait.
  }
}

/** @type {(request: Request, context: ExtensionContext, signal: AbortSignal) => Promise<object>} */
async function complete({ system, prompt, max_tokens: maxTokens }, { model, modelRegistry }, signal) {
  if (!model) throw new Error("pi has no model.");
  const messages = [{ role: /** @type {const} */ ("user"), content: prompt, timestamp: Date.now() }];
  // No request will follow that could read the cache.
  return modelRegistry.complete(model, { systemPrompt: system, messages }, { maxTokens, signal, cacheRetention: "none" });
}
