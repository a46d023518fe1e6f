//! A conversation passes between a terminal and Pleat, so that only one of them writes it.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    document::{AgentLabel, Field, Level},
    id::SessionId,
    menu::Abilities,
    terminal::InTerminal,
};
use serde::{Deserialize, Serialize};

use super::{Agent, Memory, Session, attachment::is_attached, rewind::mid_turn};
use crate::agents::{
    event::Resume,
    records::{Found, Held, Holder, Seen},
};

/// What the daemon remembers while the conversation is a terminal's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Away {
    /// When Pleat's last turn ended. Absent if the whole transcript comes from the record.
    pub own_until: Option<Millis>,
    /// Absent unless the transcript holds all of that file.
    pub seen: Option<Seen>,
    pub holder: Option<Holder>,
    /// When the turn that has yet to end began.
    pub turn_began_at: Option<Millis>,
    /// The time of the latest line that was read.
    pub last_at: Millis,
}

impl Memory {
    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    /// The conversation that a terminal would carry on with, or why there is none.
    pub fn for_terminal(&self) -> Result<Resume, Failure> {
        self.resume().filter(|_| !self.branches).ok_or_else(|| {
            FailureCode::NotFound.because(if self.branches {
                "After a rewind or a fork, the agent saves the new conversation with its next prompt. Send one first."
            } else {
                "The agent has saved no conversation yet. Send a prompt first."
            })
        })
    }
}

impl Session {
    /// An empty session that follows a conversation begun in a terminal.
    pub fn adopt(id: SessionId, agent: AgentLabel, abilities: Abilities, found: Found) -> Self {
        let mut session = Self::create(found.modified_at, id, agent, abilities, found.about.folder);
        session.ledger.set(Field::Title { title: found.about.title });
        session.memory.conversation = Some(found.about.conversation);
        session.memory.installation.config_folder = found.config_folder;
        session.go_away(Away { last_at: found.modified_at, ..Away::default() });
        session
    }

    /// The record to follow. Absent unless it is a terminal's, and Pleat's own agent has gone.
    pub fn to_follow(&self) -> Option<Resume> {
        self.memory.resume().filter(|_| self.memory.away.is_some() && self.agent == Agent::Absent)
    }

    /// What the transcript has of it.
    pub fn held(&self) -> Held {
        let Away { own_until, seen, .. } = self.memory.away.clone().unwrap_or_default();
        Held { turns: self.followed.names(), own_until, seen }
    }

    /// The conversation and when its last turn ended, while it is Pleat's and could be handed over.
    pub fn at_rest(&self) -> Option<(Resume, Millis)> {
        let resume = self.check_at_rest().ok().filter(|_| self.memory.away.is_none())?;
        Some((resume, self.summary.updated_at))
    }

    /// `has_gone_on` is whether the record has a later turn than Pleat's last.
    pub fn handle_other_writer(&mut self, has_gone_on: bool, holder: Option<Holder>) {
        let is_news = |holder: Holder| holder.is_certain && self.memory.shared_with != Some(holder.pid);
        if has_gone_on || holder.is_some_and(is_news) {
            self.hand_over().ok();
        }
    }

    pub(super) fn hand_over(&mut self) -> Result<(), Failure> {
        self.check_at_rest()?;
        if self.memory.away.is_none() {
            self.terminate_agent();
            self.leave_to_terminal(self.summary.updated_at);
        }
        Ok(())
    }

    /// The transcript has the record's turns up to `last_at`.
    pub(super) fn leave_to_terminal(&mut self, last_at: Millis) {
        self.hold_queue(true);
        self.go_away(Away { own_until: Some(last_at), last_at, ..Away::default() });
    }

    pub(super) fn take_over(&mut self, now: Millis, is_warned: bool) -> Result<(), Failure> {
        let Some(InTerminal { progress, warning, problem }) = self.state().terminal.clone() else {
            return Ok(());
        };
        if progress.is_some() {
            return Err(
                FailureCode::Stale.because("Pleat is still reading this conversation. Wait for that to end.")
            );
        } else if let Some(warning) = warning.filter(|_| !is_warned) {
            return Err(FailureCode::Stale.because(warning));
        }
        self.end_followed_turn(None);
        self.followed.keep(0, None);
        self.memory.shared_with = self.memory.away.take().and_then(|away| Some(away.holder?.pid));
        self.memory.last_ending = "Continued from a terminal".into();
        self.summary.updated_at = now;
        self.ledger.set(Field::Terminal { terminal: None });
        if let Some(problem) = problem {
            self.tell_user(now, Level::Warning, problem);
        }
        Ok(())
    }

    pub(super) fn warning_about(&self, Holder { pid, is_certain }: Holder) -> String {
        let name = &self.state().agent.name;
        let evidence = if is_certain {
            format!("{name} still has this conversation open (process {pid}).")
        } else {
            format!("{name} is running in this folder (process {pid}), and may have this conversation open.")
        };
        format!("{evidence} Quit it there first: two programs in one conversation miss each other's turns.")
    }

    fn go_away(&mut self, away: Away) {
        self.memory.away = Some(away);
        self.ledger.set(Field::Terminal {
            terminal: Some(InTerminal { progress: Some(0), ..InTerminal::default() }),
        });
    }

    fn check_at_rest(&self) -> Result<Resume, Failure> {
        if !self.abilities.terminal_sessions {
            let name = &self.state().agent.name;
            Err(FailureCode::Invalid
                .because(format!("Pleat cannot follow {name} in a terminal. Carry on here.")))
        } else if self.memory.is_attached() {
            Err(is_attached())
        } else if self.work.is_some() {
            Err(mid_turn())
        } else if self.has_background_work() || !self.asks.is_empty() {
            Err(FailureCode::Stale
                .because("Background tasks are running. Stop them, or wait for them to end."))
        } else {
            self.memory.for_terminal()
        }
    }
}

pub fn is_away() -> Failure {
    FailureCode::Stale.because(
        "This conversation has moved to a terminal. Choose Continue in Pleat in the app, and then try again.",
    )
}
