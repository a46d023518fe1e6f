//! Gemini CLI's context: seen in its session file, and steered through the gateway.

mod contents;
mod parts;
mod steering;
#[cfg(test)]
mod tests;
mod window;

use pleat_protocol::context::{Reasoning, Rules};

pub use self::{contents::Contents, steering::prepare};
use crate::agents::{
    event::LoginKind,
    gateway,
    route::{Asides, Route},
};

pub const ROUTE: Route = Route {
    window: Some(|_| Box::<window::Record>::default()),
    name: "gateway",
    explanation: &[
        "Gemini CLI cannot change what it has already said, so Pleat starts it anew behind a gateway on this \
         computer, which makes your folds in each request on its way to the model. Gemini CLI's own record stays \
         whole. This is for API keys and gateways of your own, and never for a Google account or Vertex AI.",
        gateway::WHAT_IT_COSTS,
        "Its instructions and your GEMINI.md cannot be folded, and its thoughts are not in the context. Subagents are \
         not steered, nor are side requests such as the one that picks a model, which see the latest turns whole.",
        "Past 256 KiB Gemini CLI shortens old results by itself, however much you fold. The model can still recall \
         a folded one as it first was. When it compacts, the summary is written from the folded conversation, and \
         what that replaces cannot be unfolded any more.",
    ],
    applies: "with the next request",
    needs_door: true,
    rewrites: false,
    asides: Some(Asides::AsPrompt),
    recall_len: 36_000,
    // Its signatures stay on their parts, and writing to Google's cache costs no more than plain input.
    rules: Rules { reasoning: Reasoning::Kept, cache_read: 10, cache_write: 100 },
    refusal: |facts| (facts.login == Some(LoginKind::Subscription)).then(|| SUBSCRIPTION.into()),
};

const SUBSCRIPTION: &str = "Gemini CLI is signed in with a Google account, which never goes through Pleat's gateway, \
    so the map is read-only. To steer, set GEMINI_API_KEY, run `gemini`, and choose that key under /auth.";
