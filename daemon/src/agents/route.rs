//! What an agent's module must say about its context: where that can be seen, and how it is steered.

use std::{path::Path, sync::Arc};

use pleat_protocol::context::{
    Plan, Rules,
    history::{History, Message, Part},
};
use serde::Deserialize;

use super::event::LoginKind;

pub struct Route {
    /// For one of the agent's records. Absent for the demo, whose context is its transcript.
    pub window: Option<NewWindow>,
    /// One word for the status bar, which shows it while steering is on.
    pub name: &'static str,
    /// How steering works for this agent and what it cannot do, a paragraph each.
    pub explanation: &'static [&'static str],
    /// When a change reaches the model: "with the next request".
    pub applies: &'static str,
    /// Whether only a process that began with [`Start::door`](super::adapter::Start::door) can be steered.
    pub needs_door: bool,
    /// Whether its window is a [`Rewriter`].
    pub rewrites: bool,
    /// Absent for the demo, which has no model.
    pub asides: Option<Asides>,
    /// In bytes, the longest result of a tool of ours that it passes on whole, with room for a note.
    pub recall_len: usize,
    /// Until a request tells better.
    pub rules: Rules,
    /// Why it cannot be steered, in sentences that name the fix.
    pub refusal: fn(&Facts<'_>) -> Option<String>,
}

/// How it makes a side completion.
#[derive(Clone, Copy, PartialEq)]
pub enum Asides {
    /// Any process of it takes [`Adapter::handle_aside`](super::adapter::Adapter::handle_aside).
    OverItsLines,
    /// As the one prompt of a process that began with [`Start::aside`](super::adapter::Start::aside).
    AsPrompt,
    /// The same, and [`Aside::listing`](super::aside::Aside::listing) is what it prints with these arguments.
    AsPromptAfter(&'static [&'static str]),
}

pub type NewWindow = fn(&Path) -> Box<dyn Window>;

/// Each is absent until the session's agent has run.
pub struct Facts<'a> {
    pub login: Option<LoginKind>,
    pub version: Option<&'a str>,
}

/// Follows a record as it grows, and says what the model would be sent next if nobody steered.
pub trait Window: Send + Sync {
    /// Takes the file's lines in order, and shrugs off a broken one.
    fn handle_line(&mut self, line: &str);
    /// As it stood at the bookmark, if there is one. It is asked again after every few lines, so a message that has not
    /// changed should be shared, and not made anew.
    fn history(&mut self, bookmark: Option<&str>) -> History;

    /// A tool's result that is about to be recorded as the entry with this id, perhaps folded. It is in the history
    /// from now on, whole.
    fn expect(&mut self, _entry: &str, _result: Part) {}

    /// Present if steering rewrites the agent's own conversation, and not each request.
    fn rewriter(&self) -> Option<&dyn Rewriter> {
        None
    }
}

/// Each plan is for the window's latest history, which has the originals.
pub trait Rewriter {
    /// Whether the conversation, as its record has it, is not what the plan makes of the originals.
    fn differs(&self, plan: &Plan) -> bool;
    /// What is to replace the entries that the agent holds. Absent if they are as planned.
    fn rewrite(&self, plan: &Plan, held: &[Held]) -> Result<Option<Vec<Piece>>, Mismatch>;
}

/// An entry of the conversation in an agent's process.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Held {
    pub id: String,
    pub is_reasoning: bool,
}

pub enum Piece {
    /// With its index among those held.
    Kept(usize),
    Made(Arc<Message>),
}

/// What the agent holds is not what its record has, or not yet.
#[derive(Debug)]
pub struct Mismatch;

/// Whether an agent could rewrite its conversation now.
pub enum Rewriting {
    NotNow,
    /// With what to tell the user if it stays so.
    Unready(&'static str),
    Possible,
}
