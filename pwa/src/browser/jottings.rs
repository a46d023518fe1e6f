//! What the user has typed about a queued prompt, a question or a block, and not handed in. Unlike a draft, it does not change
//! under somebody who is typing in another tab.

use pleat_protocol::id::{AskId, CommandId, EntryId, SessionId};
use sycamore::prelude::*;

use super::local;

/// All whose keys begin with this.
#[derive(Clone, PartialEq)]
pub struct Jottings(String);

impl Jottings {
    pub fn of(session: &SessionId) -> Self {
        Self(format!("jotting/{session}/"))
    }

    pub fn on_ask(&self, ask: AskId) -> Self {
        Self(format!("{}ask/{}/", self.0, ask.0))
    }

    pub fn on_queued(&self, queued: &CommandId) -> Self {
        Self(format!("{}queued/{queued}/", self.0))
    }

    /// One that the agent drew.
    pub fn on_question(&self, entry: EntryId) -> Self {
        Self(format!("{}question/{}/", self.0, entry.0))
    }

    pub fn on_block(&self) -> Self {
        Self(format!("{}block/", self.0))
    }

    pub fn read(&self, field: &str) -> String {
        local::get(&format!("{}{field}", self.0))
    }

    pub fn write(&self, field: &str, text: &str) {
        local::set(&format!("{}{field}", self.0), text);
    }

    /// Whatever is written to the signal is stored.
    pub fn field(&self, field: String) -> Signal<String> {
        let (text, jottings) = (create_signal(self.read(&field)), self.clone());
        create_effect(move || text.with(|text| jottings.write(&field, text)));
        text
    }

    pub fn discard(&self) {
        self.take_all_but(&[]);
    }

    pub fn take_all_but(&self, kept: &[Self]) -> Vec<String> {
        let is_taken =
            |key: &String| key.starts_with(&self.0) && !kept.iter().any(|it| key.starts_with(&it.0));
        let take = |key: String| {
            let text = local::get(&key);
            local::set(&key, "");
            text
        };
        local::keys().into_iter().filter(is_taken).map(take).collect()
    }
}
