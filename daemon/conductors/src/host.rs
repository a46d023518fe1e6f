//! Pleat's end of the contract: what a conductor is told, and how long a request waits for it.
//!
//! After any call, take [`Host::poll_messages`] and give those to the conductor in order.

use pleat_protocol::{
    Millis,
    context::{
        Engine,
        history::{Kind, Text},
        op::{Actor, Clamp, Op},
    },
    limits::label,
    message::encode,
};

use crate::{
    view::View,
    wire::{
        Completion, Departure, FromConductor, MAX_COMPLETIONS, MAX_HOLD, MAX_OPS, MAX_PROPOSAL_LEN, Reach,
        ToConductor,
    },
};

/// How long providers usually keep a request in their cache.
pub const CACHE_LIFETIME: Millis = 5 * 60 * 1000;

pub struct Host {
    /// As the conductor has been told it.
    view: View,
    rebuilt_at: u64,
    hold_ms: Millis,
    hold: Option<Hold>,
    /// The ids of those under way.
    completions: Vec<u64>,
    messages: Vec<ToConductor>,
    pub status: String,
    pub holds: Holds,
}

struct Hold {
    id: u64,
    since: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Holds {
    pub count: u64,
    pub timeouts: u64,
    /// How long the latest took.
    pub last: Millis,
}

/// What a conductor wants that the host's owner must do.
#[derive(Debug, PartialEq)]
pub enum Demand {
    /// Transact, and then call [`Host::handle_verdict`].
    Propose {
        id: u64,
        base_rev: u64,
        ops: Vec<Op>,
    },
    /// Ask the model, and then call [`Host::handle_completion`].
    Complete {
        id: u64,
        request: Completion,
    },
    Cancel {
        id: u64,
    },
}

impl Host {
    pub fn new(engine: &Engine, hold_ms: Millis) -> Self {
        let (view, hold, completions, messages, status, holds) = Default::default();
        let (rebuilt_at, hold_ms) = (engine.rebuilt_at(), hold_ms.min(MAX_HOLD));
        let mut host = Self { view, rebuilt_at, hold_ms, hold, completions, messages, status, holds };
        host.resync(engine);
        host
    }

    pub fn hold_ms(&self) -> Millis {
        self.hold_ms
    }

    pub fn poll_messages(&mut self) -> Vec<ToConductor> {
        std::mem::take(&mut self.messages)
    }

    /// After anything that may have changed the engine.
    pub fn follow(&mut self, engine: &Engine) {
        let from = self.view.blocks.len();
        if std::mem::replace(&mut self.rebuilt_at, engine.rebuilt_at()) != self.rebuilt_at {
            return self.resync(engine);
        } else if engine.rev() != self.view.head.rev {
            self.update(engine, false);
        }
        if let Some(last) = self.view.blocks.get(from..).and_then(<[_]>::last) {
            let is_committed = matches!(last.kind, Kind::Text | Kind::ToolResult) && last.state.removable;
            self.messages.push(ToConductor::BlocksAppended { from });
            self.messages.extend(is_committed.then_some(ToConductor::TurnCommitted));
        }
    }

    /// After a person or the agent did something.
    pub fn handle_deed(&mut self, engine: &Engine, actor: Actor, recalled: Vec<Text>) {
        self.follow(engine);
        self.messages.push(ToConductor::StateChanged { actor, recalled });
    }

    /// The request may leave once [`Self::deadline`] is absent. `idle` is the time since the one before it.
    pub fn begin_hold(&mut self, now: Millis, engine: &Engine, idle: Option<Millis>, reach: Reach) {
        self.follow(engine);
        self.holds.count += 1;
        self.hold = (self.hold_ms > 0).then_some(Hold { id: self.holds.count, since: now });
        self.messages.push(ToConductor::WireDeparting(Departure {
            hold: self.holds.count,
            fresh: self
                .view
                .blocks
                .iter()
                .filter(|block| !block.state.sent)
                .map(|block| block.id.clone())
                .collect(),
            cache_expired: idle.is_some_and(|idle| idle > CACHE_LIFETIME),
            reach,
        }));
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.hold.as_ref().map(|hold| hold.since + self.hold_ms)
    }

    pub fn handle_timeout(&mut self, now: Millis) {
        if self.deadline().is_some_and(|deadline| now >= deadline) {
            self.holds.timeouts += 1;
            self.end_hold(now);
        }
    }

    pub fn handle_message(&mut self, now: Millis, engine: &Engine, message: FromConductor) -> Option<Demand> {
        match message {
            FromConductor::Propose { id, ops, .. }
                if ops.len() > MAX_OPS || encode(&ops).len() > MAX_PROPOSAL_LEN =>
            {
                self.messages
                    .push(ToConductor::Verdict { id, clamps: vec![Some(Clamp::TooLong); ops.len()] });
            }
            FromConductor::Propose { id, base_rev, ops } => {
                return Some(Demand::Propose { id, base_rev, ops });
            }
            FromConductor::Release { hold } if self.hold.as_ref().is_some_and(|own| own.id == hold) => {
                self.end_hold(now)
            }
            FromConductor::Status { text } => self.status = label(&text),
            FromConductor::Complete { id, .. }
                if self.completions.len() >= MAX_COMPLETIONS || self.completions.contains(&id) =>
            {
                let error = format!(
                    "Up to {MAX_COMPLETIONS} completions may be under way, each with an id of its own."
                );
                self.messages.push(ToConductor::Completion { id, text: None, error: Some(error) });
            }
            FromConductor::Complete { id, request } => {
                self.completions.push(id);
                return Some(Demand::Complete { id, request });
            }
            FromConductor::Cancel { id } if self.completions.contains(&id) => {
                self.handle_completion(id, Err("It was cancelled.".into()));
                return Some(Demand::Cancel { id });
            }
            FromConductor::Resync => self.resync(engine),
            FromConductor::Hello(_)
            | FromConductor::Release { .. }
            | FromConductor::Cancel { .. }
            | FromConductor::Unknown => {}
        }
        None
    }

    pub fn handle_verdict(&mut self, engine: &Engine, id: u64, clamps: Vec<Option<Clamp>>) {
        self.follow(engine);
        self.messages.push(ToConductor::Verdict { id, clamps });
    }

    pub fn handle_completion(&mut self, id: u64, result: Result<String, String>) {
        if self.completions.contains(&id) {
            self.completions.retain(|other| *other != id);
            self.messages.push(ToConductor::Completion {
                id,
                error: result.clone().err(),
                text: result.ok(),
            });
        }
    }

    fn end_hold(&mut self, now: Millis) {
        self.holds.last = self.hold.take().map_or(0, |hold| now.saturating_sub(hold.since));
    }

    fn resync(&mut self, engine: &Engine) {
        self.update(engine, true);
        self.messages.push(ToConductor::Resync);
    }

    fn update(&mut self, engine: &Engine, is_whole: bool) {
        let update = self.view.update_to(engine, is_whole);
        self.view.apply(update.clone()).ok();
        self.messages.push(ToConductor::Update(Box::new(update)));
    }
}
