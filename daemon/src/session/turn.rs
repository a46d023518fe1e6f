//! A turn from its prompt to its end, and the life of the agent's process around it.

use pleat_protocol::{
    Millis,
    document::{Delivery, Document, Entry, Field, Kind, Level, Notice, ToolStatus, Turn, TurnOutcome},
    id::TurnId,
    limits::label,
};

use super::{
    Agent, Effect, Exit, Session,
    limits::{START_LIMIT, STOP_LIMIT, has_passed, remark},
    rewind::Rewind,
};
use crate::agents::event::{Instruction, Trouble};

/// What the daemon knows about the turn in progress, beyond the state.
#[derive(Clone, Default)]
pub struct Work {
    /// The one that began the turn, unless the agent began it by itself, and then those that steered it.
    pub prompts: Vec<Entry>,
    /// Whether Resend began it.
    pub is_resent: bool,
    pub rewind: Option<Rewind>,
    /// Whether the agent has written or done anything yet.
    pub has_output: bool,
    /// The first line of the latest reply, for the session list.
    pub last_words: String,
    pub components_drawn: usize,
    stop_asked_at: Option<Millis>,
}

impl Work {
    /// A prompt's entry ends once the agent has confirmed it, so one that is in doubt is among the open ones.
    pub fn left_in(document: &Document) -> Option<Self> {
        let prompts = document
            .entries
            .values()
            .filter(|entry| matches!(entry.kind, Kind::Prompt(_)))
            .cloned()
            .collect();
        document.state.turn.as_ref().map(|_| Self { prompts, ..Self::default() })
    }
}

/// How a turn ends.
pub enum End {
    Completed,
    Stopped,
    Interrupted,
    Failed(Trouble),
}

impl Session {
    pub fn handle_exit(&mut self, now: Millis, exit: Exit) {
        let was_told_to = std::mem::replace(&mut self.agent, Agent::Absent) == Agent::Exiting;
        self.is_cut_off = false;
        let had_background_work = self.has_background_work();
        self.forget_agent(now);
        let awaits_an_agent = self.awaits_an_agent();
        match exit {
            _ if self.is_stopping() => self.end_turn(now, End::Stopped),
            _ if self.memory.is_attached() => self.end_turn(now, End::Interrupted),
            _ if was_told_to && awaits_an_agent => {}
            Exit::Untrusted if awaits_an_agent => self.ask_for_trust(now),
            Exit::Failed(trouble) if self.work.is_some() => self.end_turn(now, End::Failed(trouble)),
            Exit::Failed(trouble) if had_background_work && !was_told_to => {
                self.tell_user(now, Level::Error, trouble.message);
            }
            Exit::Untrusted | Exit::Failed(_) => self.end_turn(now, End::Interrupted),
        }
        self.detach();
        self.advance(now);
    }

    /// The daemon is going down, or went down, and takes the agent with it.
    pub fn handle_shutdown(&mut self, now: Millis) {
        self.terminate_agent();
        self.forget_agent(now);
        self.end_turn(now, End::Interrupted);
        self.detach();
        self.abandon_commands(now, "Pleat stopped");
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        self.deny_overdue_asks(now);
        if !self.timer().is_some_and(|(since, length)| has_passed(now, since, length)) {
            return;
        }
        let never_started = matches!(self.agent, Agent::Starting { .. });
        self.terminate_agent();
        if never_started {
            let message = format!(
                "{} did not start within {} seconds. Run it in a terminal in this folder to see what holds it up, \
                 then send the prompt again.",
                self.state().agent.name,
                START_LIMIT / 1000
            );
            self.end_turn(now, End::Failed(Trouble::new(message)));
        }
    }

    /// Another session needs the room. Does nothing unless the agent is idle.
    pub fn give_way(&mut self) {
        if self.is_idle() {
            self.terminate_agent();
        }
    }

    /// When the agent's present allowance began, and how long it is. At its end the agent is terminated.
    pub(super) fn timer(&self) -> Option<(Millis, Millis)> {
        match (self.agent, self.work.as_ref().and_then(|work| work.stop_asked_at)) {
            (Agent::Starting { since }, _) => Some((since, START_LIMIT)),
            (Agent::Ready { .. }, Some(since)) => Some((since, STOP_LIMIT)),
            (Agent::Ready { last_active }, None) if self.is_idle() => Some((last_active, self.patience.idle)),
            _ => None,
        }
    }

    /// Takes whichever step is next: a turn for the queue's first prompt, an agent for it, or its delivery.
    pub(super) fn advance(&mut self, now: Millis) {
        if self.work.is_none() {
            self.begin_next_queued(now);
        }
        let is_woken = self.agent == Agent::Absent && std::mem::take(&mut self.is_agent_wanted);
        if !(self.awaits_an_agent() || is_woken && self.memory.away.is_none()) || self.awaits_consent() {
            return;
        }
        match (self.agent, self.prompt_that_is(Delivery::Waiting)) {
            (Agent::Absent, _) => {
                self.agent = Agent::Starting { since: now };
                self.chosen_while_starting.clear();
                self.is_outdated = false;
                self.effects.push(Effect::Launch { resume: self.memory.resume() });
            }
            (Agent::Ready { .. }, Some(_)) if self.is_outdated => self.terminate_agent(),
            (Agent::Ready { .. }, Some(prompt)) => {
                self.deliver(now, prompt);
                self.set_activity("working");
            }
            (Agent::Ready { .. }, None) => self.request_files(),
            (Agent::Starting { .. } | Agent::Exiting, _) => {}
        }
    }

    /// Whether the turn has yet to tell an agent anything.
    fn awaits_an_agent(&self) -> bool {
        let rewind = self.work.as_ref().and_then(|work| work.rewind.as_ref());
        self.prompt_that_is(Delivery::Waiting).is_some() || rewind.is_some_and(|rewind| !rewind.is_requested)
    }

    pub(super) fn begin_turn(&mut self, now: Millis) -> &mut Work {
        let activity = match self.agent {
            Agent::Ready { .. } => "working".to_owned(),
            _ => format!("starting {}", self.state().agent.name),
        };
        let turn = Turn { id: TurnId(self.next_number(now)), started_at: now, activity, stopping: false };
        self.ledger.set(Field::Turn { turn: Some(turn) });
        self.memory.archived = false;
        self.work.insert(Work::default())
    }

    pub(super) fn stop_turn(&mut self, now: Millis) {
        if self.awaits_an_agent() {
            let had_asked = self.awaits_consent();
            self.withdraw_asks();
            // It may be about to ask something that only this turn could have answered.
            if matches!(self.agent, Agent::Starting { .. }) || had_asked {
                self.terminate_agent();
            }
            return self.end_turn(now, End::Stopped);
        }
        let Some(work) = self.work.as_mut().filter(|work| work.stop_asked_at.is_none()) else { return };
        work.stop_asked_at = Some(now);
        // In this order, or the agent would take the denial to the model and carry on.
        self.effects.push(Effect::Instruct(Instruction::Interrupt));
        self.deny_asks();
        let turn = self.state().turn.clone().map(|turn| Turn {
            stopping: true,
            activity: "stopping".into(),
            ..turn
        });
        self.ledger.set(Field::Turn { turn });
    }

    /// Does nothing if there is no turn.
    pub(super) fn end_turn(&mut self, now: Millis, end: End) {
        let Some(work) = &self.work else { return };
        let (outcome, trouble, ending) = match end {
            End::Completed if work.last_words.is_empty() => (TurnOutcome::Completed, None, "Done".into()),
            End::Completed => (TurnOutcome::Completed, None, work.last_words.clone()),
            End::Stopped => (TurnOutcome::Stopped, None, "Stopped".into()),
            End::Interrupted => (TurnOutcome::Interrupted, None, "Interrupted".into()),
            End::Failed(trouble) => {
                let ending = label(&trouble.message);
                (TurnOutcome::Failed, Some(trouble), ending)
            }
        };
        self.memory.last_ending = ending;
        self.settle_prompts(now, outcome);
        let works_on = self.has_background_work();
        self.transcript.end_open(&mut self.ledger, now, |entry| {
            let is_detached =
                matches!(&entry.kind, Kind::Tool(tool) if tool.status == ToolStatus::Background);
            !(works_on && (is_detached || entry.parent.is_some()))
        });
        if !works_on {
            self.places.clear();
            self.deny_asks();
        }

        let took = self.state().turn.as_ref().map_or(0, |turn| now.saturating_sub(turn.started_at));
        let (text, agent_said) =
            trouble.map(|trouble| (trouble.message, trouble.agent_said)).unwrap_or_default();
        let kind = Kind::TurnEnd { outcome, took, agent_said: agent_said.map(remark) };
        self.memory.last_end = self.ledger.add(now, kind, remark(text));
        self.work = None;
        self.ledger.set(Field::Turn { turn: None });
        if matches!(outcome, TurnOutcome::Failed | TurnOutcome::Interrupted) {
            self.hold_queue(true);
        }
        if let Agent::Ready { last_active } = &mut self.agent {
            *last_active = now;
        }
    }

    pub(super) fn terminate_agent(&mut self) {
        if matches!(self.agent, Agent::Starting { .. } | Agent::Ready { .. }) {
            self.agent = Agent::Exiting;
            self.effects.push(Effect::Terminate);
        }
    }

    /// Ends all that depended on the agent's process.
    pub(super) fn forget_agent(&mut self, now: Millis) {
        self.set_tasks(now, Vec::new());
        self.withdraw_asks();
        self.transcript.end_open(&mut self.ledger, now, |_| true);
        (self.transcript, self.places, self.has_picked_payer) = Default::default();
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.stop_asked_at.is_some())
    }

    pub(super) fn set_activity(&mut self, activity: &str) {
        if let Some(turn) =
            self.state().turn.as_ref().filter(|turn| !turn.stopping && turn.activity != activity)
        {
            self.ledger.set(Field::Turn { turn: Some(Turn { activity: label(activity), ..turn.clone() }) });
        }
    }

    pub(super) fn tell_user(&mut self, now: Millis, level: Level, text: String) {
        self.transcript.notice(
            &mut self.ledger,
            now,
            None,
            Notice { level, from_agent: false, resets_at: None },
            text,
        );
    }
}

pub fn first_line(text: &str) -> String {
    label(text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default())
}
