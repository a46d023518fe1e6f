//! Three panels, each a third of the cap by full size: the newest is whole, in the next source files are outlined, and
//! all that is older is summarised. It sleeps until the cap is nearly reached, and then stays on.

use std::collections::HashSet;

use pleat_protocol::context::history::Text;

use super::rewriter::{DUE, EXCLUSIVE, Rewriter};
use crate::{
    seat::{Conductor, Desk},
    skeleton::{self, Skeleton},
    sketch::Sketch,
    view::View,
    wire::{Declaration, ToConductor},
};

const LARGE: u32 = 700;

/// In percent of the file.
const LARGEST_SKELETON: u64 = 70;

pub struct Triptych {
    is_on: bool,
    /// The blocks of the middle panel that are not to be outlined.
    passed: HashSet<Text>,
    oldest: Rewriter,
}

impl Triptych {
    pub fn new() -> Self {
        Self { is_on: false, passed: HashSet::new(), oldest: Rewriter::compaction() }
    }
}

impl Conductor for Triptych {
    fn declare(&self) -> Declaration {
        Declaration { label: "Triptych".into(), locks: EXCLUSIVE, hold_ms: 0 }
    }

    fn handle(&mut self, view: &View, news: &ToConductor, desk: &mut Desk) {
        // After a restart, its earlier work tells that it was on.
        self.is_on |= view.is_over(DUE) || view.groups.iter().any(|group| group.own);
        let [newest, middle] = [1, 2].map(|thirds| start_of_last(view, view.head.cap * thirds / 3));
        if matches!(news, ToConductor::Resync) {
            self.passed.clear();
        }
        if self.is_on && !matches!(news, ToConductor::Completion { .. }) {
            let mut sketch = Sketch::new(view);
            for (at, block) in view.blocks.iter().enumerate().take(newest).skip(middle) {
                let is_whole = block.state.digest.is_none() && block.state.can_fold;
                if is_whole && block.tokens >= LARGE && !self.passed.contains(&block.id) {
                    match skeleton::of_result(view, at, LARGEST_SKELETON) {
                        Skeleton::Text(text) => sketch.fold(at, Some(text), 1),
                        Skeleton::NotCode | Skeleton::TooLarge => self.passed.insert(block.id.clone()),
                    };
                }
            }
            if desk.propose(view, sketch.ops) {
                return;
            }
        }
        self.oldest.run(view, news, desk, middle);
    }
}

/// The first block of the newest stretch that comes to this many tokens, unfolded.
fn start_of_last(view: &View, tokens: u64) -> usize {
    let mut sum = 0;
    let is_beyond = |&at: &usize| {
        sum += view.real(at, view.blocks[at].tokens);
        sum >= tokens
    };
    (0..view.blocks.len()).rev().find(is_beyond).unwrap_or(0)
}
