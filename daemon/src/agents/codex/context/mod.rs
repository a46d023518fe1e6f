//! Codex's context: seen in its session file, and steered through the gateway.

mod items;
mod responses;
mod steering;
#[cfg(test)]
mod tests;
mod window;

use pleat_protocol::context::{Reasoning, Rules};

pub use self::{
    responses::Responses,
    steering::{Steering, Wiring},
};
use crate::agents::{
    event::LoginKind,
    gateway,
    route::{Asides, Route},
};

pub const ROUTE: Route = Route {
    window: Some(window::open),
    name: "gateway",
    explanation: &[
        "Codex cannot change what it has already said, so Pleat starts it anew behind a gateway on this computer, \
         which makes your folds in each request on its way to the model. Codex's own record stays whole. This is for \
         API keys, your own providers and local models, and never for a ChatGPT subscription.",
        gateway::WHAT_IT_COSTS,
        "Codex's instructions, your AGENTS.md and encrypted reasoning cannot be folded. Subagents and reviews are not \
         steered, and one that inherits the conversation gets it whole.",
        "When Codex compacts, the summary is written from the folded conversation, and nothing before it can be \
         unfolded any more. Codex then keeps your prompts, also those that you had grouped. Folding puts compaction \
         off, so a long conversation may no longer fit once you turn steering off.",
    ],
    applies: "with the next request",
    needs_door: true,
    rewrites: false,
    asides: Some(Asides::AsPromptAfter(super::aside::LIST_MODELS)),
    // Of 40,000, since a script prints the result as JSON.
    recall_len: 30_000,
    // Writing to OpenAI's cache costs no more than plain input.
    rules: Rules { reasoning: Reasoning::Dropped, cache_read: 10, cache_write: 100 },
    refusal: |facts| (facts.login == Some(LoginKind::Subscription)).then(|| SUBSCRIPTION.into()),
};

const SUBSCRIPTION: &str = "Codex is signed in with a ChatGPT subscription, which never goes through Pleat's gateway, \
    so the map is read-only. To steer, run `codex login --with-api-key`, or pick a local model.";
