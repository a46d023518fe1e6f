//! pi's context: seen in its session file, and steered through the bridge.

mod hook;
mod rules;
mod said;
mod window;

use pleat_protocol::context::{Reasoning, Rules};

pub use self::{hook::Hook, rules::Traits};
use crate::agents::route::{Asides, Route};

pub const ROUTE: Route = Route {
    window: Some(|_| Box::<window::Tree>::default()),
    name: "bridge",
    explanation: &[
        "Pleat's extension edits each request inside pi, just before it leaves. That works with any login and needs no \
         restart. pi's own record keeps the originals, so a pi that runs without Pleat sends them whole.",
        "pi still compacts when the window fills. It then summarises what the model sees, so folded text reaches the \
         summary only as its digest, and cannot be recalled afterwards.",
        "Signed reasoning is never changed. Where the model would reject a change that comes before such reasoning, \
         that change is refused.",
    ],
    applies: "with the next request",
    needs_door: false,
    rewrites: false,
    asides: Some(Asides::OverItsLines),
    recall_len: 20_000,
    // pi has yet to name its model, and a wrong guess the other way would fail a turn.
    rules: Rules { reasoning: Reasoning::Rejected, ..Rules::USUAL },
    refusal: |_| None,
};

#[cfg(test)]
mod tests;
