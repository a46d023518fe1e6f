//! Estimates, their calibration against what the provider counted, and the protected tail, which is measured in those.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Engine, Group, shape::Run};
use crate::context::{
    history::{Kind, Usage, estimate},
    map::Totals,
};

/// In thousandths. Tokenisers stay well within this. A server that reports only what it had not cached does not.
const PLAUSIBLE: RangeInclusive<u64> = 250..=8_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Calibration {
    /// The latest count, which is used once: the overlay that it was made under may change.
    seen: Option<Usage>,
    /// Real tokens for a thousand estimated, and how many messages that holds for.
    ratio: Option<(u64, usize)>,
}

impl Calibration {
    pub fn carried_over(ratio: Option<(u64, usize)>) -> Self {
        Self { seen: None, ratio }
    }
}

/// Estimates. Each is a pair: of the messages that are not calibrated, and of those that are.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sums {
    by_kind: [[u64; 2]; 6],
    summaries: [u64; 2],
    other: [u64; 2],
    full: [u64; 2],
}

impl Engine {
    pub fn totals(&self) -> Totals {
        let real = |[rough, known]: [u64; 2]| rough + self.scaled(known);
        let Sums { by_kind, summaries, other, full } = &self.shape.sums;
        let (mut by_kind, summaries, other) = (by_kind.map(real), real(*summaries), real(*other));
        let (system, tools) = (self.system_size(), u64::from(self.preamble.tool_tokens));
        by_kind[Kind::System as usize] += system;
        Totals {
            live: by_kind.iter().sum::<u64>() + tools + summaries + other,
            full: real(*full) + system + tools,
            by_kind,
            tools,
            summaries,
            other,
            is_calibrated: self.dials.calibration.ratio.is_some(),
        }
    }

    /// Real tokens for a thousand estimated, and how many of the blocks that holds for.
    pub fn calibration(&self) -> Option<(u64, usize)> {
        self.dials.calibration.ratio.map(|(ratio, messages)| (ratio, self.log.blocks_of(0..messages).end))
    }

    pub fn system_size(&self) -> u64 {
        self.scaled(self.system_tokens.into())
    }

    /// In real tokens, like the three below.
    pub fn full_size(&self, at: usize) -> u64 {
        self.real_size(at, self.log.blocks[at].tokens)
    }

    /// As steering would send it.
    pub fn live_size(&self, at: usize) -> u64 {
        self.real_size(at, self.estimate_of(at))
    }

    /// Of a group's summaries and stragglers, or of its members while it is open.
    pub fn group_size(&self, group: &Group) -> u64 {
        let messages = self.log.messages_of(&group.blocks);
        let runs =
            &self.shape.runs[self.shape.runs.partition_point(|run| run.messages.start < messages.start)..];
        let summaries = runs.iter().take_while(|run| run.messages.end <= messages.end).map(summary_tokens);
        let summaries = summaries.map(|tokens| self.real_size(group.blocks.start, tokens));
        group.blocks.clone().map(|at| self.live_size(at)).chain(summaries).sum()
    }

    /// Of an estimate for something that stands where this block does.
    pub fn real_size(&self, at: usize, tokens: u32) -> u64 {
        if self.is_calibrated(self.log.blocks[at].message) {
            self.scaled(tokens.into())
        } else {
            tokens.into()
        }
    }

    fn is_calibrated(&self, message: usize) -> bool {
        self.dials.calibration.ratio.is_some_and(|(_, messages)| message < messages)
    }

    fn scaled(&self, tokens: u64) -> u64 {
        self.dials.calibration.ratio.map_or(tokens, |(ratio, _)| (tokens * ratio).div_ceil(1000))
    }

    pub(super) fn estimate_of(&self, at: usize) -> u32 {
        let block = &self.log.blocks[at];
        match self.digest_sent(at) {
            _ if self.is_removed(at) => 0,
            Some(_) => block.own_tokens(),
            None => block.tokens,
        }
    }

    /// After a change to one block, whose estimate was `was`.
    pub(super) fn recount(&mut self, at: usize, was: u32) {
        let (block, is) = (&self.log.blocks[at], self.estimate_of(at));
        let side = usize::from(self.is_calibrated(block.message));
        let sum = &mut self.shape.sums.by_kind[block.kind as usize][side];
        *sum = *sum + u64::from(is) - u64::from(was);
    }

    pub(super) fn add_up(&self) -> Sums {
        let (mut sums, side) = (Sums::default(), |message| usize::from(self.is_calibrated(message)));
        for (at, block) in self.log.blocks.iter().enumerate() {
            sums.by_kind[block.kind as usize][side(block.message)] += u64::from(self.estimate_of(at));
            sums.full[side(block.message)] += u64::from(block.tokens);
        }
        for (at, message) in self.log.messages.iter().enumerate() {
            sums.other[side(at)] += u64::from(message.other_tokens);
            sums.full[side(at)] += u64::from(message.other_tokens);
        }
        for run in &self.shape.runs {
            sums.summaries[side(run.messages.start)] += u64::from(summary_tokens(run));
            run.messages
                .clone()
                .for_each(|at| sums.other[side(at)] -= u64::from(self.log.messages[at].other_tokens));
        }
        sums
    }

    /// The tools' schemas are a fixed item, so that the ratio does not absorb them.
    pub(super) fn calibrate(&mut self, usage: Usage) {
        if usage.messages > self.log.messages.len()
            || self.dials.calibration.seen.replace(usage) == Some(usage)
        {
            return;
        }
        let mut estimated = u64::from(self.system_tokens);
        let mut is_removed = false;
        for (at, message) in self.log.messages[..usage.messages].iter().enumerate() {
            for block in &self.log.blocks[self.log.blocks_of(at..at + 1)] {
                is_removed = matches!(block.marks.sent_as, super::block::Look::Removed(_));
                estimated += u64::from(block.tokens_as(&block.marks.sent_as));
            }
            estimated += if is_removed { 0 } else { u64::from(message.other_tokens) };
        }
        let counted = usage.tokens.saturating_sub(self.preamble.tool_tokens.into());
        let ratio =
            counted.saturating_mul(1000).checked_div(estimated).filter(|ratio| PLAUSIBLE.contains(ratio));
        self.dials.calibration.ratio =
            ratio.map(|ratio| (ratio, usage.messages)).or(self.dials.calibration.ratio);
    }

    /// The tail has the last block, and grows backwards to its target unless that takes it a quarter past.
    pub(super) fn measure(&mut self) {
        self.system_tokens = self.preamble.system.as_deref().map_or(0, estimate);
        let (target, len) = (self.tail_target(), self.log.blocks.len());
        let (mut from, mut tokens) = (len, 0);
        while from > 0 && tokens < target {
            tokens += self.full_size(from - 1);
            if from < len && tokens > target.saturating_add(target / 4) {
                break;
            }
            from -= 1;
        }
        self.tail_from = from;
    }
}

fn summary_tokens(run: &Run) -> u32 {
    run.summary.as_ref().map_or(0, |(_, text)| estimate(text))
}
