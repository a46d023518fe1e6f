//! What an agent's module must say about its context: where that can be seen, and how it is steered.

use std::path::Path;

use pleat_protocol::context::{Rules, history::History};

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
    /// Until a request tells better.
    pub rules: Rules,
    /// Why it cannot be steered, in sentences that name the fix.
    pub refusal: fn(&Facts<'_>) -> Option<String>,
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
}
