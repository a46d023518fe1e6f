//! What the model was last sent, and what it costs to send it something else.

use super::{Engine, Reasoning, Rules, block::Look};
use crate::context::map::Price;

impl Engine {
    /// For each block, whether steering would send it otherwise than the latest request did. A fresh one counts as
    /// having been sent whole.
    pub fn differences(&self) -> Vec<bool> {
        self.log.blocks.iter().zip(self.looks()).map(|(block, look)| block.marks.sent_as != look).collect()
    }

    /// For each block, whether steering would send it otherwise than `other` would, which has the same log.
    pub fn differences_from(&self, other: &Self) -> Vec<bool> {
        self.looks().into_iter().zip(other.looks()).map(|(ours, theirs)| ours != theirs).collect()
    }

    /// Whether the preview changes something that the provider insists on having as it was.
    pub fn would_be_rejected(&self) -> bool {
        let first = || self.differences().into_iter().position(|differs| differs);
        self.dials.rules.reasoning == Reasoning::Rejected
            && first().is_some_and(|at| self.check_reasoning(at).is_err())
    }

    /// Whether the latest request had anything folded.
    pub fn has_sent_edits(&self) -> bool {
        self.log.blocks.iter().any(|block| block.marks.sent_as != Look::Whole)
    }

    /// What the edits that no request has carried yet will save, on blocks that have been sent.
    pub fn pending_savings(&self) -> i64 {
        let sent =
            self.log.blocks.iter().zip(self.looks()).enumerate().filter(|(_, (block, _))| !block.is_fresh());
        let changed = sent.filter(|(_, (block, look))| block.marks.sent_as != *look);
        let size = |at, look: &Look| self.real_size(at, self.log.blocks[at].tokens_as(look)) as i64;
        changed.map(|(at, (block, look))| size(at, &block.marks.sent_as) - size(at, &look)).sum()
    }

    /// Of sending the preview next. Absent if that changes nothing.
    pub fn price(&self) -> Option<Price> {
        let looks = self.looks();
        let first =
            self.log.blocks.iter().zip(&looks).position(|(block, look)| block.marks.sent_as != *look)?;
        let (mut price, mut removed) = (Price::default(), 0);
        for (at, (block, look)) in self.log.blocks.iter().zip(&looks).enumerate().skip(first) {
            let [was, is] =
                [&block.marks.sent_as, look].map(|look| self.real_size(at, block.tokens_as(look)));
            price.saved += was as i64 - is as i64;
            if !block.is_fresh() {
                price.cache_lost += was;
                removed += was as i64 - is as i64;
            }
            if self.loses(at) && !matches!(look, Look::Removed(_)) {
                price.reasoning_lost += is;
            }
        }
        price.pays_back =
            (price.saved > 0).then(|| self.dials.rules.pays_back(price.cache_lost, removed)).flatten();
        Some(price)
    }

    /// Whether an edit before this block costs the model its reasoning here.
    fn loses(&self, at: usize) -> bool {
        let block = &self.log.blocks[at];
        self.dials.rules.reasoning != Reasoning::Kept && block.is_signed() && !block.marks.is_lost
    }

    /// Returns whether that is news.
    pub(super) fn note_departure(&mut self) -> bool {
        let looks = if self.is_steering() { self.looks() } else { vec![Look::Whole; self.log.blocks.len()] };
        let (mut is_edited, mut was_fresh) = (false, false);
        for (at, look) in looks.into_iter().enumerate() {
            let is_lost = is_edited && self.loses(at);
            let block = &mut self.log.blocks[at];
            block.marks.is_lost |= is_lost;
            was_fresh |= std::mem::take(&mut block.marks.is_fresh);
            is_edited |= block.note_sent(self.log.messages.len(), look);
        }
        is_edited || was_fresh
    }

    /// Returns whether that is news.
    pub(super) fn note_admission(&mut self, id: &str) -> bool {
        let Some(at) = self.index_of(id).filter(|&at| self.log.blocks[at].is_fresh()) else { return false };
        let look = if self.is_steering() { self.looks().swap_remove(at) } else { Look::Whole };
        let block = &mut self.log.blocks[at];
        block.marks.is_fresh = false;
        block.note_sent(self.log.messages.len(), look);
        true
    }
}

impl Rules {
    /// How many requests it takes to earn back rewriting a cached stretch with `removed` tokens fewer.
    pub fn pays_back(self, cached: u64, removed: i64) -> Option<u64> {
        if cached == 0 {
            return Some(0);
        }
        let (removed, read) = (u64::try_from(removed).ok()?, u64::from(self.cache_read));
        let extra =
            (u64::from(self.cache_write) * cached.saturating_sub(removed)).saturating_sub(read * cached);
        (read * removed > 0).then(|| extra.div_ceil(read * removed))
    }
}
