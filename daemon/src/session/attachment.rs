//! An agent that the user started in a terminal stands in for the session's own, for as long as it is attached.
//!
//! Invariant: Pleat starts no agent on that conversation meanwhile, nor afterwards until the user takes it over.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    document::{Field, Setting},
    limits::label,
};

use super::{Agent, Memory, Session, turn::first_line};
use crate::agents::event::File;

pub struct Arrival {
    /// Absent until the agent has saved it.
    pub conversation: Option<String>,
    pub config_folder: Option<String>,
}

impl Memory {
    pub(super) fn is_attached(&self) -> bool {
        self.attached_at.is_some()
    }
}

impl Session {
    /// If it succeeds, the agent's events must follow, and exactly one [`Session::handle_exit`].
    pub fn handle_attachment(&mut self, now: Millis, arrival: Arrival) -> Result<(), Failure> {
        let is_given_up = self.memory.away.is_some() || arrival.conversation.is_none();
        if !is_given_up || self.agent != Agent::Absent || self.memory.conversation != arrival.conversation {
            return Err(FailureCode::Stale.because("The session has moved on."));
        }
        self.take_over(now, true)?;
        self.agent = Agent::Starting { since: now };
        self.chosen_while_starting.clear();
        // The terminal's model and login are the user's latest choice.
        (self.is_outdated, self.has_picked_payer) = (false, true);
        [Setting::Model, Setting::Effort].into_iter().for_each(|setting| self.remember_choice(setting, None));
        self.memory.installation.config_folder = arrival.config_folder;
        (self.memory.attached_at, self.memory.shared_with, self.memory.archived) = (Some(now), None, false);
        self.memory.last_ending = "Open in a terminal".into();
        Ok(())
    }

    /// For an agent that is about to attach.
    pub(super) fn yield_to_terminal(&mut self, conversation: &str) -> Result<(), Failure> {
        if self.memory.for_terminal()?.conversation != label(conversation) {
            return Err(FailureCode::Invalid.because("Its session has gone on in another conversation."));
        }
        self.hand_over()
    }

    pub(super) fn add_typed_prompt(&mut self, now: Millis, text: String, files: Vec<File>) {
        if self.state().title.is_empty() {
            self.ledger.set(Field::Title { title: first_line(&text) });
        }
        self.add_followed_prompt(now, text, files);
    }

    /// Does nothing unless an agent was attached. That may well be running still, so the conversation stays a terminal's.
    pub(super) fn detach(&mut self) {
        let Some(heard_at) = self.memory.attached_at.take() else { return };
        if self.memory.conversation.is_some() {
            self.leave_to_terminal(heard_at);
        } else {
            // Each look at the agent would otherwise leave an empty session in the list.
            self.hold_queue(true);
            (self.memory.archived, self.memory.last_ending) = (true, "Closed in its terminal".into());
        }
    }
}

pub fn is_attached() -> Failure {
    FailureCode::Stale.because(
        "This conversation is open in a terminal. Do that there, or quit the agent there and choose Continue in Pleat.",
    )
}
