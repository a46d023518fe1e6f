// What the daemon must know about a pi, and its RPC does not tell. `bridge.rs` reads it.

import { VERSION } from "@earendil-works/pi-coding-agent";

/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */

/**
 * @param {ExtensionAPI} pi
 * @param {(event: unknown, context: ExtensionContext) => void} report
 */
export function whenStandingChanges(pi, report) {
  pi.on("session_compact", report);
  pi.on("session_tree", report);
  pi.on("model_select", report);
  pi.on("thinking_level_select", report);
  pi.on("turn_end", report);
  pi.on("agent_settled", report);
  // The prompt is on record by now, so a crash during the reply cannot lose the conversation.
  pi.on("before_provider_request", report);
}

/** @param {ExtensionContext} context */
export const isSaved = ({ sessionManager: session }) =>
  session.getEntries().some((entry) => entry.type === "message" && entry.message.role === "user");

/** @param {ExtensionContext} context */
export function standing(context) {
  const { sessionManager: session, model, modelRegistry: registry, thinkingLevel } = context;
  const hasRecord = isSaved(context);
  const isUsable = model && registry.hasConfiguredAuth(model);
  return {
    version: VERSION,
    conversation: hasRecord ? session.getSessionId() : null,
    bookmark: hasRecord ? session.getLeafId() : null,
    model: isUsable ? { provider: model.provider, id: model.id, contextWindow: model.contextWindow } : null,
    effort: model?.reasoning ? thinkingLevel : null,
    // Where the credential comes from, and never the credential.
    payer: isUsable
      ? {
          ...registry.getProviderAuthStatus(model.provider),
          name: registry.getProviderDisplayName(model.provider),
          isAccount: registry.isUsingOAuth(model),
          sellsPlans: registry.getProvider(model.provider)?.auth.oauth?.isSubscription === true,
        }
      : null,
    traits: traits(context),
  };
}

/**
 * What decides the price of a fold.
 * @param {ExtensionContext} context
 */
export function traits({ model, thinkingLevel }) {
  if (!model) return null;
  const compat = /** @type {{ supportsMidConvoEffort?: boolean } | undefined} */ (model.compat);
  return {
    api: model.api,
    id: model.id,
    cost: model.cost,
    thinks: model.reasoning && (thinkingLevel !== "off" || model.thinkingLevelMap?.off === null),
    hasManagedEffort: compat?.supportsMidConvoEffort === true,
  };
}
