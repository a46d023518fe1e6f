//! What a session does for its context, which is kept apart from it.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    document::{Field, Level},
};

use super::{Agent, Memory, Session};
use crate::agents::event::{LoginKind, Resume};

pub enum Signal {
    /// With the route's name, or none to turn it off.
    Steer {
        route: Option<&'static str>,
        needs_relaunch: bool,
    },
    Warn(String),
    /// The agent has to run, with no prompt, for its conversation to be rewritten.
    Wake,
    /// An agent in a terminal has this conversation, and is about to attach.
    Yield {
        conversation: String,
    },
}

impl Memory {
    /// Where the conversation stands. Absent while it is empty.
    pub fn position(&self) -> Option<Resume> {
        let resume = self.resume()?;
        // Once it has quit, whoever opens the conversation finds it at the end of its record.
        let moved_to = self.moved_to.clone().filter(|_| self.is_attached() && self.moved_to == self.bookmark);
        Some(Resume { branch_at: moved_to.or(resume.branch_at), ..resume })
    }

    pub fn login_kind(&self) -> Option<LoginKind> {
        self.login_kind
    }

    pub fn steering_obstacle(&self) -> Option<String> {
        self.steering_obstacle.clone()
    }
}

impl Session {
    pub fn position(&self) -> Option<Resume> {
        self.memory.position()
    }

    pub fn was_steered(&self) -> bool {
        self.memory.was_steered
    }

    pub(super) fn handle_steerable(&mut self, now: Millis, obstacle: Option<String>) {
        if let Some(why) = obstacle.as_ref().filter(|_| self.state().steering.is_some()) {
            self.ledger.set(Field::Steering { route: None });
            self.tell_user(
                now,
                Level::Warning,
                format!("Steering is off, so the model gets its history whole. {why}"),
            );
        }
        self.memory.steering_obstacle = obstacle;
    }

    pub fn handle_signal(&mut self, now: Millis, signal: Signal) -> Result<(), Failure> {
        match signal {
            Signal::Warn(text) => self.tell_user(now, Level::Warning, text),
            Signal::Wake => {
                self.is_agent_wanted = matches!(self.agent, Agent::Absent | Agent::Exiting);
                self.advance(now);
            }
            Signal::Yield { conversation } => self.yield_to_terminal(&conversation)?,
            Signal::Steer { route: Some(_), needs_relaunch: true } if self.is_busy() => {
                return Err(FailureCode::Stale.because(
                    "Turning steering on starts the agent anew. Stop its work, or wait for that to end, and try again.",
                ));
            }
            Signal::Steer { route, needs_relaunch } => {
                self.ledger.set(Field::Steering { route: route.map(Into::into) });
                self.memory.was_steered |= route.is_some();
                if needs_relaunch {
                    self.is_outdated |= self.agent != Agent::Absent;
                    self.give_way();
                }
            }
        }
        Ok(())
    }
}
