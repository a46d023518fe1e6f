//! The one authoritative state of a session's context.
//!
//! Invariant: every change is an [`Event`], and replaying those on a [`Snapshot`] gives the same state. After each, no
//! group touches the protected tail, and every fold within it is a birth-fold.

mod block;
mod groups;
mod handles;
mod locks;
mod log;
mod ops;
mod price;
mod shape;
mod sizes;
mod snapshot;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::{block::Look, log::Log, shape::Shape, sizes::Calibration};
pub use self::{
    block::{Block, Overlay},
    groups::{Group, Summary},
    handles::Reach,
    locks::{Claim, Locks},
    ops::{MAX_DIGEST_LEN, Transaction},
    snapshot::{Saved, Snapshot},
};
use super::{
    history::{Message, Preamble, Text, Usage},
    op::{Actor, Clamp, Op},
};

/// For a model whose window is not known.
pub const DEFAULT_BUDGET: u64 = 70_000;
pub const MIN_BUDGET: u64 = 1_000;
pub const DEFAULT_TAIL: u64 = 20_000;

/// The id of the system prompt's block.
const SYSTEM_ID: &str = "sys:0";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Engine {
    dials: Dials,
    preamble: Preamble,
    log: Log,
    /// In order.
    groups: Vec<Group>,
    /// These follow from the rest.
    shape: Shape,
    system_tokens: u32,
    tail_from: usize,
}

/// All that is stored, apart from blocks and groups. Fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Dials {
    rev: u64,
    /// The `rev` of the latest rebuild.
    rebuilt_at: u64,
    is_steering: bool,
    budget: Option<u64>,
    window: Option<u64>,
    tail: Option<u64>,
    rules: Rules,
    conductor: Option<Claim>,
    calibration: Calibration,
}

/// What the model's provider does about an edited history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub reasoning: Reasoning,
    /// The price of reading from its cache and of writing to it, in percent of plain input.
    pub cache_read: u32,
    pub cache_write: u32,
}

/// What becomes of signed reasoning once something before it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reasoning {
    Kept,
    Dropped,
    /// The request would fail, so such changes are refused.
    Rejected,
}

impl Rules {
    pub const USUAL: Self = Self { reasoning: Reasoning::Dropped, cache_read: 10, cache_write: 125 };
}

impl Default for Rules {
    fn default() -> Self {
        Self::USUAL
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub rev: u64,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The first `kept` messages stand, and these follow them.
    Log {
        kept: usize,
        messages: Vec<Arc<Message>>,
    },
    Preamble(Preamble),
    /// Only those that applied.
    Ops {
        actor: Actor,
        ops: Vec<Op>,
    },
    Steering(bool),
    Budget(u64),
    Tail(u64),
    Window(u64),
    Rules(Rules),
    /// A request has left with every block, edited as the plan says if steering is on.
    Departed,
    /// The agent has this fresh block as it now stands, ahead of the request that will hold it.
    Admitted(Text),
    Counted(Usage),
    Attach(Claim),
    Detach,
}

impl Engine {
    pub fn rev(&self) -> u64 {
        self.dials.rev
    }

    /// It changes whenever the log does in any way but by growing.
    pub fn rebuilt_at(&self) -> u64 {
        self.dials.rebuilt_at
    }

    pub fn is_steering(&self) -> bool {
        self.dials.is_steering
    }

    pub fn budget(&self) -> u64 {
        self.dials.budget.unwrap_or(DEFAULT_BUDGET)
    }

    pub fn window(&self) -> Option<u64> {
        self.dials.window
    }

    /// What a conductor should keep under.
    pub fn cap(&self) -> u64 {
        self.budget().min(self.window().unwrap_or(u64::MAX))
    }

    pub fn tail_target(&self) -> u64 {
        self.locks().tail.or(self.dials.tail).unwrap_or(DEFAULT_TAIL)
    }

    /// The index of the protected tail's first block.
    pub fn tail_from(&self) -> usize {
        self.tail_from
    }

    pub fn rules(&self) -> Rules {
        self.dials.rules
    }

    pub fn preamble(&self) -> &Preamble {
        &self.preamble
    }

    /// The system block's id and text. It stands before the first of [`Self::blocks`].
    pub fn system(&self) -> Option<(&'static str, &Text)> {
        self.preamble.system.as_ref().map(|text| (SYSTEM_ID, text))
    }

    pub fn messages(&self) -> &[Arc<Message>] {
        &self.log.messages
    }

    pub fn blocks(&self) -> &[Block] {
        &self.log.blocks
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.log.by_id.get(id).copied()
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// For anything but the ops, of which only [`Self::transact`] tells what became. It gives no event if that changes
    /// nothing.
    pub fn change(&mut self, change: Change) -> Result<Option<Event>, Clamp> {
        let before = self.dials.clone();
        let has_changed = match &change {
            Change::Ops { actor, ops } => return Ok(self.transact(*actor, None, ops.clone()).event),
            Change::Log { kept, messages } => self.replace_messages(*kept, messages),
            Change::Preamble(preamble) => {
                std::mem::replace(&mut self.preamble, preamble.clone()) != *preamble
            }
            Change::Steering(is_on) => {
                self.dials.is_steering = *is_on;
                let next = self.log.messages.len() + 1;
                for block in self.log.blocks.iter_mut().filter(|_| !is_on) {
                    block.note_sent(next, Look::Whole);
                }
                false
            }
            Change::Budget(tokens) => {
                self.dials.budget = Some(MIN_BUDGET.max(*tokens));
                false
            }
            Change::Tail(_) if self.locks().tail.is_some() => return Err(Clamp::Locked),
            Change::Tail(tokens) => {
                self.dials.tail = Some(*tokens);
                false
            }
            Change::Window(tokens) => {
                if self.dials.window.replace(*tokens) != Some(*tokens) {
                    self.dials.budget =
                        Some(self.dials.budget.unwrap_or(*tokens).min(*tokens).max(MIN_BUDGET));
                }
                false
            }
            Change::Rules(rules) => {
                self.dials.rules = *rules;
                false
            }
            Change::Departed => self.note_departure(),
            Change::Admitted(id) => self.note_admission(id),
            Change::Counted(usage) => {
                self.calibrate(*usage);
                false
            }
            Change::Attach(claim) => self.attach(claim.clone()),
            Change::Detach => self.freeze(),
        };
        if !has_changed && self.dials == before {
            return Ok(None);
        }
        self.measure();
        self.heal();
        self.reshape();
        self.dials.rev += 1;
        Ok(Some(Event { rev: self.dials.rev, change }))
    }

    /// The `rev` that the change under way will have.
    fn next_rev(&self) -> u64 {
        self.dials.rev + 1
    }

    /// Dissolves the groups that touch the tail, and opens the folds within it.
    fn heal(&mut self) {
        while self.groups.last().is_some_and(|group| group.blocks.end > self.tail_from) {
            self.remove_group(self.groups.len() - 1);
        }
        let rev = self.next_rev();
        for block in &mut self.log.blocks[self.tail_from..] {
            if matches!(block.overlay(), Overlay::Folded { is_birth: false, .. }) {
                block.set_overlay(Overlay::None, rev);
            }
        }
    }
}

#[cfg(test)]
mod tests;
