//! The one way in which anybody changes the overlay.

use std::ops::Range;

use super::{Block, Change, Engine, Event, Overlay, Reasoning, SYSTEM_ID};
use crate::context::{
    digest,
    history::{Obstacle, Text},
    op::{Actor, Clamp, Op},
};

/// In bytes. Eight times the longest summary that a conductor asks a model for.
pub const MAX_DIGEST_LEN: usize = 256 << 10;

pub struct Transaction {
    /// For each op, in order, why it was refused.
    pub clamps: Vec<Option<Clamp>>,
    /// Absent if none applied.
    pub event: Option<Event>,
}

pub(super) struct Order {
    pub actor: Actor,
    /// The blocks that had changed after the base `rev` when the transaction began, in order.
    stale: Vec<usize>,
}

impl Engine {
    /// The ops run in order, and stand or fall separately.
    pub fn transact(&mut self, actor: Actor, base: Option<u64>, ops: Vec<Op>) -> Transaction {
        let is_stale = |base, at: &usize| self.log.blocks[*at].marks.changed_at > base;
        let stale = |base| (0..self.log.blocks.len()).filter(|at| is_stale(base, at)).collect();
        let order =
            Order { actor, stale: base.filter(|&base| base < self.rev()).map(stale).unwrap_or_default() };
        let (mut applied, mut clamps) = (Vec::new(), Vec::new());
        for op in ops {
            let clamp = self.run(&order, &op).err();
            applied.extend(clamp.is_none().then_some(op));
            clamps.push(clamp);
        }
        if applied.iter().any(|op| !is_about_one_block(op)) {
            self.reshape();
        }
        let event = (!applied.is_empty()).then(|| {
            self.dials.rev += 1;
            Event { rev: self.dials.rev, change: Change::Ops { actor, ops: applied } }
        });
        Transaction { clamps, event }
    }

    /// Why this actor could not fold a block, whether or not it is folded already.
    pub fn fold_refusal(&self, actor: Actor, at: usize) -> Option<Clamp> {
        let order = Order { actor, stale: Vec::new() };
        self.check_block(&order, false, at).and_then(|()| self.check_fold(actor, at)).err()
    }

    fn run(&mut self, order: &Order, op: &Op) -> Result<(), Clamp> {
        match (op, op.target()) {
            (Op::Group { first, last, summary }, _) => {
                self.create_group(order, [first, last], summary.as_deref())
            }
            (_, None) => self.reset(order),
            (_, Some(id)) if is_about_one_block(op) => self.change_block(order, id, op),
            (_, Some(id)) => self.change_group(order, id, op),
        }
    }

    fn change_block(&mut self, order: &Order, id: &str, op: &Op) -> Result<(), Clamp> {
        let at = match self.index_of(id) {
            None if id == SYSTEM_ID && self.system().is_some() => return Err(Clamp::Bolted),
            at => at.ok_or(Clamp::UnknownId)?,
        };
        self.check_block(order, matches!(op, Op::Unfold { .. }), at)?;
        let (block, actor) = (&self.log.blocks[at], order.actor);
        let overlay = match op {
            Op::Replace { .. } if actor == Actor::Human => return Err(Clamp::NotFoldable),
            Op::Fold { .. } | Op::Replace { .. } => {
                self.check_fold(actor, at)?;
                let (text, is_authored) = words_for(block, actor, op)?;
                let is_birth = is_birth_folded(block) || actor == Actor::Conductor && block.is_fresh();
                Overlay::Folded { by: actor, text, is_authored, is_birth }
            }
            Op::Unfold { .. } if !block.kind.can_fold_alone() => return Err(Clamp::NotFoldable),
            _ => self.opened(at, actor, op)?,
        };
        if overlay == *block.overlay() {
            return Err(Clamp::Noop);
        }
        let (was, rev) = (self.estimate_of(at), self.next_rev());
        self.log.blocks[at].set_overlay(overlay, rev);
        self.recount(at, was);
        Ok(())
    }

    /// The overlay after an op that does not fold.
    fn opened(&self, at: usize, actor: Actor, op: &Op) -> Result<Overlay, Clamp> {
        let block = &self.log.blocks[at];
        let (is_folded, is_pinned) = (block.digest().is_some(), *block.overlay() == Overlay::Pinned);
        if is_folded && !matches!(op, Op::Unpin { .. }) {
            self.check_reasoning(at)?;
        }
        Ok(match (actor, op) {
            (Actor::Conductor, _) if block.is_held() => return Err(Clamp::HumanOverride),
            (Actor::Agent, _) if is_pinned || is_folded && !block.is_tagged() => {
                return Err(Clamp::HumanOverride);
            }
            (Actor::Agent, _) if !is_folded => return Err(Clamp::Noop),
            (_, Op::Unpin { .. }) if !is_pinned => return Err(Clamp::Noop),
            (Actor::Human, Op::Auto { .. }) if !block.is_held() => return Err(Clamp::Noop),
            (Actor::Human, Op::Pin { .. }) => Overlay::Pinned,
            (Actor::Human | Actor::Agent, Op::Unfold { .. }) => Overlay::Unfolded(actor),
            _ => Overlay::None,
        })
    }

    fn reset(&mut self, order: &Order) -> Result<(), Clamp> {
        self.check_access(order, false, 0..0)?;
        let is_theirs = |by| order.actor == Actor::Human || by == Actor::Conductor;
        let had_groups = self.remove_groups(|group| is_theirs(group.by));
        let had_overlays =
            self.set_overlays(|overlay| overlay.by().is_some_and(is_theirs).then_some(Overlay::None));
        if had_groups || had_overlays { Ok(()) } else { Err(Clamp::Noop) }
    }

    /// Returns whether `change` gave any.
    pub(super) fn set_overlays(&mut self, change: impl Fn(&Overlay) -> Option<Overlay>) -> bool {
        let rev = self.next_rev();
        let changed = self.log.blocks.iter_mut().filter_map(|block| Some((change(block.overlay())?, block)));
        let has_changed = changed.map(|(overlay, block)| block.set_overlay(overlay, rev)).count() > 0;
        if has_changed {
            self.reshape();
        }
        has_changed
    }

    pub(super) fn check_access(
        &self,
        order: &Order,
        is_unfold: bool,
        blocks: Range<usize>,
    ) -> Result<(), Clamp> {
        let is_locked = match order.actor {
            Actor::Human => self.locks().human_steering,
            Actor::Agent => self.locks().agent_unfold || !is_unfold,
            Actor::Conductor => false,
        };
        let next_stale = order.stale.get(order.stale.partition_point(|&at| at < blocks.start));
        match next_stale {
            _ if is_locked => Err(Clamp::Locked),
            Some(at) if blocks.contains(at) => Err(Clamp::Stale),
            _ => Ok(()),
        }
    }

    fn check_block(&self, order: &Order, is_unfold: bool, at: usize) -> Result<(), Clamp> {
        self.check_access(order, is_unfold, at..at + 1)?;
        if self.is_in_folded_group(at) { Err(Clamp::Grouped) } else { Ok(()) }
    }

    fn check_fold(&self, actor: Actor, at: usize) -> Result<(), Clamp> {
        let block = &self.log.blocks[at];
        let is_by_conductor = actor == Actor::Conductor;
        if !block.kind.can_fold_alone() {
            return Err(Clamp::NotFoldable);
        } else if !block.is_durable() {
            return Err(Clamp::NonDurable);
        } else if let Some(obstacle) = block.original().fixed {
            return Err(Clamp::Irreversible(obstacle));
        }
        self.check_reasoning(at)?;
        if *block.overlay() == Overlay::Pinned || is_by_conductor && block.is_held() {
            Err(Clamp::HumanOverride)
        } else if at >= self.tail_from && !is_birth_folded(block) && !(is_by_conductor && block.is_fresh()) {
            Err(Clamp::Protected)
        } else {
            Ok(())
        }
    }

    /// Whether the wire may change from this block on.
    pub(super) fn check_reasoning(&self, from: usize) -> Result<(), Clamp> {
        let is_bound = self.dials.rules.reasoning == Reasoning::Rejected;
        if is_bound && self.log.signed.last().is_some_and(|&signed| signed > from) {
            return Err(Clamp::Irreversible(Obstacle::SignedLater));
        }
        Ok(())
    }
}

fn is_about_one_block(op: &Op) -> bool {
    matches!(
        op,
        Op::Fold { .. }
            | Op::Replace { .. }
            | Op::Unfold { .. }
            | Op::Pin { .. }
            | Op::Unpin { .. }
            | Op::Auto { .. }
    )
}

fn is_birth_folded(block: &Block) -> bool {
    matches!(block.overlay(), Overlay::Folded { is_birth: true, .. })
}

/// The text that a fold sends, unless that is the engine's digest, and whether a human wrote it.
fn words_for(block: &Block, actor: Actor, op: &Op) -> Result<(Option<Text>, bool), Clamp> {
    let (Op::Fold { digest: Some(given), .. } | Op::Replace { text: given, .. }) = op else {
        return Ok((None, false));
    };
    let (words, is_human) = (digest::without_tags(given), actor == Actor::Human);
    let text = match op {
        _ if given.len() > MAX_DIGEST_LEN => return Err(Clamp::TooLong),
        _ if is_human && given.trim().is_empty() => digest::EMPTY.into(),
        _ if words.is_empty() => return Ok((None, false)),
        Op::Replace { is_recoverable: true, .. } => digest::tagged(&block.id, words).into(),
        Op::Fold { .. } if !is_human => given.as_str().into(),
        _ => words.into(),
    };
    Ok((Some(text), is_human))
}
