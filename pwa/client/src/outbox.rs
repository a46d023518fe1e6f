//! Commands that the daemon has not acknowledged. They are sent again, with the same ids, until it does.

use pleat_protocol::{
    command::{Action, Command, Failure, FailureCode},
    id::{CommandId, SessionId},
    limits::MAX_MESSAGE_LEN,
    message::{ToDaemon, encode},
};
use serde::{Deserialize, Serialize};

/// Far more than anyone types while offline.
const MAX_COMMANDS: usize = 100;

/// All of the outbox is sent at once after a reconnect, and must fit the channel's backlog.
const MAX_ENCODED_LEN: usize = MAX_MESSAGE_LEN;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: CommandId,
    pub command: Command,
}

impl Pending {
    pub fn new(command: Command) -> Self {
        Self { id: CommandId::random(), command }
    }

    /// What it does to `session`, if that is what it is about.
    pub fn action_in(&self, session: &SessionId) -> Option<&Action> {
        match &self.command {
            Command::Session { session: target, action } if target == session => Some(action),
            _ => None,
        }
    }

    pub(crate) fn to_message(&self) -> ToDaemon {
        ToDaemon::Command { id: self.id.clone(), command: self.command.clone() }
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    /// Oldest first, each with the length of its message.
    waiting: Vec<(Pending, usize)>,
}

impl Outbox {
    pub fn iter(&self) -> impl Iterator<Item = &Pending> {
        self.waiting.iter().map(|(pending, _)| pending)
    }

    pub fn push(&mut self, pending: &Pending) -> Result<(), Failure> {
        let len = encode(&pending.to_message()).len();
        let held: usize = self.waiting.iter().map(|(_, len)| len).sum();
        if self.waiting.len() >= MAX_COMMANDS || held + len > MAX_ENCODED_LEN {
            return Err(FailureCode::TooMuch
                .because("Too much is waiting to be sent. Try again once your computer has caught up."));
        }
        self.waiting.push((pending.clone(), len));
        Ok(())
    }

    pub fn remove(&mut self, id: &CommandId) -> Option<Pending> {
        let position = self.iter().position(|pending| pending.id == *id)?;
        Some(self.waiting.remove(position).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_up_to_16_mib() {
        let pending = Pending::new(Command::Unknown);
        let len = encode(&pending.to_message()).len();
        let fits =
            |total: usize| Outbox { waiting: vec![(pending.clone(), total - len)] }.push(&pending).is_ok();
        assert_eq!([16 << 20, (16 << 20) + 1].map(fits), [true, false]);
    }
}
