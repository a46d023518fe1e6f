//! A conductor's replica of the context: the whole of it once, and then what has changed.
//!
//! It holds results and no rules, so that it can be kept in any language.

use std::{ops::Range, sync::Arc};

use pleat_protocol::context::{
    Engine,
    history::{Kind, Text, estimate},
    op::Actor,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub head: Head,
    pub blocks: Vec<Block>,
    pub groups: Vec<Group>,
}

/// Its sizes are real tokens, as far as those are known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub rev: u64,
    pub steering: bool,
    /// What steering would send, and what the model has of that while edits are pending.
    pub live: u64,
    pub in_effect: u64,
    /// The smaller of the budget and the window.
    pub cap: u64,
    pub window: Option<u64>,
    /// The index of the protected tail's first block.
    pub tail_from: usize,
    /// Real tokens for a thousand estimated. It has been counted for the first `counted` blocks.
    pub ratio: u64,
    pub counted: usize,
    /// In percent of the price of plain input.
    pub cache_read: u32,
    pub cache_write: u32,
}

/// Its sizes are estimates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub id: Text,
    pub kind: Kind,
    pub turn: u32,
    /// The index of its message.
    pub message: usize,
    pub tool: Option<Text>,
    /// A result has the same as its call.
    pub call: Option<Text>,
    pub is_error: bool,
    pub text: Text,
    pub tokens: u32,
    /// Under the engine's own digest.
    pub digest_tokens: u32,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// What its own overlay sends in its place.
    pub digest: Option<Text>,
    /// Under its own overlay, whatever group it is in.
    pub live: u32,
    pub held: bool,
    pub sent: bool,
    /// Whether a conductor could fold it now.
    pub can_fold: bool,
    /// Whether a group could remove it with its message, if it were outside the tail.
    pub removable: bool,
    /// Whether a message that no group can remove comes just before it. A group across that repeats its summary.
    pub after_barrier: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub id: Text,
    pub blocks: Range<usize>,
    pub folded: bool,
    /// Whether the conductor may change it.
    pub own: bool,
    /// Absent if it is dropped.
    pub summary: Option<Text>,
}

/// Keep the first `kept` blocks, give those in `changed` their new states, and append `added`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// The `rev` that it follows. Absent if it is the whole view.
    pub after: Option<u64>,
    pub head: Head,
    pub kept: usize,
    pub changed: Vec<(usize, State)>,
    pub added: Vec<Block>,
    /// All of them. Absent if they are as they were.
    pub groups: Option<Vec<Group>>,
}

/// An update was missed, so the whole view is needed again.
#[derive(Debug, PartialEq, Eq)]
pub struct Gap;

impl View {
    pub fn of(engine: &Engine) -> Self {
        let mut view = Self::default();
        view.apply(view.update_to(engine, true)).ok();
        view
    }

    pub fn update_to(&self, engine: &Engine, is_whole: bool) -> Update {
        let is_same = |(ours, theirs): &(&Block, &pleat_protocol::context::Block)| {
            let part = theirs.original();
            (&ours.id, ours.message, ours.turn, ours.tokens)
                == (&theirs.id, theirs.message, theirs.turn, theirs.tokens)
                && (ours.kind, &ours.tool, &ours.call, ours.is_error)
                    == (theirs.kind, &theirs.tool, &part.call, part.is_error)
                && (Arc::ptr_eq(&ours.text, &part.text) || ours.text == part.text)
        };
        let kept =
            if is_whole { 0 } else { self.blocks.iter().zip(engine.blocks()).take_while(is_same).count() };
        let mut states = states(engine);
        let changed =
            states.by_ref().take(kept).enumerate().filter(|(at, state)| self.blocks[*at].state != *state);
        let changed = changed.collect();
        let added = engine.blocks()[kept..].iter().zip(states).map(|(block, state)| Block {
            id: block.id.clone(),
            kind: block.kind,
            turn: block.turn,
            message: block.message,
            tool: block.tool.clone(),
            call: block.original().call.clone(),
            is_error: block.original().is_error,
            text: block.original().text.clone(),
            tokens: block.tokens,
            digest_tokens: estimate(&block.engine_digest()),
            state,
        });
        let groups = engine.groups().iter().map(|group| Group {
            id: group.id.clone(),
            blocks: group.blocks.clone(),
            folded: group.is_folded,
            own: group.by == Actor::Conductor,
            summary: group.text.clone(),
        });
        Update {
            after: (!is_whole).then_some(self.head.rev),
            head: head(engine),
            kept,
            changed,
            added: added.collect(),
            groups: Some(groups.collect()).filter(|groups| is_whole || *groups != self.groups),
        }
    }

    pub fn apply(&mut self, update: Update) -> Result<(), Gap> {
        if update.after.is_some_and(|rev| rev != self.head.rev) || update.kept > self.blocks.len() {
            return Err(Gap);
        }
        self.blocks.truncate(update.kept);
        for (at, state) in update.changed {
            self.blocks.get_mut(at).ok_or(Gap)?.state = state;
        }
        self.blocks.extend(update.added);
        self.head = update.head;
        update.groups.into_iter().for_each(|groups| self.groups = groups);
        Ok(())
    }

    /// An estimate in real tokens, for something that stands where this block does.
    pub fn real(&self, at: usize, tokens: u32) -> u64 {
        u64::from(tokens) * if at < self.head.counted { self.head.ratio } else { 1000 } / 1000
    }

    pub fn is_over(&self, percent: u64) -> bool {
        self.head.live * 100 >= self.head.cap * percent
    }

    /// The last is the likeliest.
    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.blocks.iter().rposition(|block| &*block.id == id)
    }

    pub fn group_at(&self, at: usize) -> Option<&Group> {
        let index = self.groups.partition_point(|group| group.blocks.end <= at);
        self.groups.get(index).filter(|group| group.blocks.contains(&at))
    }

    /// The call that a result answers. It is never more than one reply's calls and results away.
    pub fn call_of(&self, result: usize) -> Option<&Block> {
        let mut earlier = self.blocks[..result].iter().rev().take(256);
        earlier.find(|block| block.kind == Kind::ToolCall && block.call == self.blocks[result].call)
    }

    /// Each is a prompt, or a reply with its tools' results. They end by `end`.
    pub fn steps(&self, end: usize) -> Vec<Range<usize>> {
        let begins_one = |&at: &usize| match (at.checked_sub(1), self.blocks.get(at)) {
            (Some(before), Some(block)) => {
                self.blocks[before].message != block.message && block.kind != Kind::ToolResult
            }
            _ => true,
        };
        let starts: Vec<_> = (0..=end.min(self.blocks.len())).filter(begins_one).collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// The longest stretches of the steps before `end` that `is_wanted` and that one group each can remove.
    pub fn stretches(
        &self,
        end: usize,
        mut is_wanted: impl FnMut(&Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        let is_free = |at: usize| {
            let state = &self.blocks[at].state;
            state.removable && !state.held && self.group_at(at).is_none_or(|group| group.own)
        };
        let mut stretches: Vec<Range<usize>> = Vec::new();
        for step in self.steps(end.min(self.head.tail_from)) {
            match stretches.last_mut() {
                _ if !(step.clone().all(is_free) && is_wanted(&step)) => {}
                Some(last) if last.end == step.start && !self.blocks[step.start].state.after_barrier => {
                    last.end = step.end
                }
                _ => stretches.push(step),
            }
        }
        stretches
    }
}

impl Block {
    /// What the model is sent, unless a group removes it.
    pub fn as_sent(&self) -> &str {
        self.state.digest.as_ref().unwrap_or(&self.text)
    }
}

fn head(engine: &Engine) -> Head {
    let ((ratio, counted), live) = (engine.calibration().unwrap_or((1000, 0)), engine.totals().live);
    Head {
        rev: engine.rev(),
        steering: engine.is_steering(),
        live,
        in_effect: live.saturating_add_signed(engine.pending_savings()),
        cap: engine.cap(),
        window: engine.window(),
        tail_from: engine.tail_from(),
        ratio,
        counted,
        cache_read: engine.rules().cache_read,
        cache_write: engine.rules().cache_write,
    }
}

fn states(engine: &Engine) -> impl Iterator<Item = State> {
    let (goes, blocks) = (engine.removable_messages(), engine.blocks());
    blocks.iter().enumerate().map(move |(at, block)| {
        let between = at.checked_sub(1).map_or(0, |before| blocks[before].message + 1)..block.message;
        State {
            digest: block.digest().cloned(),
            live: block.own_tokens(),
            held: block.is_held(),
            sent: !block.is_fresh(),
            can_fold: engine.fold_refusal(Actor::Conductor, at).is_none(),
            removable: goes[block.message],
            after_barrier: between.into_iter().any(|message| !goes[message]),
        }
    })
}
