//! The steps down: an excerpt, a short summary, a tagged group, merged groups, and at last dropping.

use std::{collections::HashMap, ops::Range};

use pleat_protocol::context::history::Text;

use super::summary;
use crate::{
    sketch::{Sketch, ends_of},
    view::View,
};

/// A score below this is cold.
const WARM: f32 = 0.35;

const LEAST_SAVING: u64 = 200;

/// In bytes: a quarter of the block, within these.
const EXCERPT_LEN: Range<usize> = 400..2_400;

/// A group takes so many steps that have all stayed cold for so many batches, or twice as many if once warm.
const LEAST_STEPS: usize = 3;
const COLD_BATCHES: u32 = 3;

/// In percent of the cap, for all summaries of groups together.
const GROUPS_SHARE: u64 = 20;

#[derive(Clone, Copy, Default)]
pub struct Heat {
    score: f32,
    cold_for: u32,
    was_warm: bool,
    is_recalled: bool,
}

/// A summary that the model must write, by the ids of its first and last block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Need {
    Block(Text),
    Group(Text, Text),
}

pub struct Ladder<'a> {
    pub sketch: Sketch<'a>,
    pub needs: Vec<Need>,
    heat: &'a HashMap<Text, Heat>,
    written: &'a HashMap<Need, String>,
    /// Whether it only finds out what it needs, and takes a summary's usual size for granted.
    is_preparing: bool,
}

impl Heat {
    pub fn measure(&mut self, score: f32) {
        self.score = if std::mem::take(&mut self.is_recalled) { 1.0 } else { score };
        self.was_warm |= self.score >= WARM;
        self.cold_for = if self.score < WARM { self.cold_for + 1 } else { 0 };
    }

    pub fn recall(&mut self) {
        *self = Self { score: 1.0, cold_for: 0, was_warm: true, is_recalled: true };
    }

    fn has_settled(self) -> bool {
        self.cold_for >= COLD_BATCHES * (1 + u32::from(self.was_warm))
    }
}

impl Need {
    pub fn words(&self) -> usize {
        if matches!(self, Self::Block(_)) { 60 } else { 250 }
    }

    pub fn blocks(&self, view: &View) -> Option<Range<usize>> {
        let (Self::Block(first @ last) | Self::Group(first, last)) = self;
        Some(view.index_of(first)?..view.index_of(last)? + 1)
    }

    pub fn text(&self, view: &View, blocks: Range<usize>) -> String {
        match self {
            Self::Block(_) => view.blocks[blocks.start].text.to_string(),
            Self::Group(..) => summary::told(view, blocks),
        }
    }
}

impl<'a> Ladder<'a> {
    pub fn new(
        view: &'a View,
        heat: &'a HashMap<Text, Heat>,
        written: &'a HashMap<Need, String>,
        is_preparing: bool,
    ) -> Self {
        Self { sketch: Sketch::new(view), needs: Vec::new(), heat, written, is_preparing }
    }

    pub fn descend(&mut self, aim: u64) {
        let view = self.sketch.view;
        let mut cold: Vec<_> = (0..view.head.tail_from)
            .filter(|&at| self.heat_of(at).is_some_and(|it| it.score < WARM))
            .collect();
        // Scores that differ only in their second digit say no more than size does.
        cold.sort_by_key(|&at| {
            (self.heat_of(at).map(|it| (it.score * 10.0) as u8), u32::MAX - view.blocks[at].state.live)
        });
        for &at in &cold {
            let text = &view.blocks[at].text;
            if self.sketch.live > aim && view.blocks[at].state.digest.is_none() {
                let len = (text.len() / 4).clamp(EXCERPT_LEN.start, EXCERPT_LEN.end);
                self.sketch.fold(at, Some(ends_of(text, len)), LEAST_SAVING);
            }
        }
        for &at in &cold {
            let need = Need::Block(view.blocks[at].id.clone());
            if self.sketch.live > aim && self.sketch.fold(at, self.words_for(&need), LEAST_SAVING) {
                self.needs.push(need);
            }
        }
        self.group_settled(aim);
        self.merge_groups();
    }

    fn group_settled(&mut self, aim: u64) {
        let view = self.sketch.view;
        let has_settled = |at| !self.sketch.is_grouped(at) && self.heat_of(at).is_some_and(Heat::has_settled);
        let steps = view.steps(view.head.tail_from);
        let count = |blocks: &Range<usize>| {
            steps.partition_point(|step| step.end <= blocks.end)
                - steps.partition_point(|step| step.start < blocks.start)
        };
        for stretch in view.stretches(usize::MAX, |step| step.clone().all(has_settled)) {
            if self.sketch.live > aim && count(&stretch) >= LEAST_STEPS {
                self.group(stretch);
            }
        }
    }

    fn merge_groups(&mut self) {
        let view = self.sketch.view;
        let is_over = |sketch: &Sketch<'_>| {
            sketch.groups().iter().map(|(_, size)| size).sum::<u64>() * 100 > view.head.cap * GROUPS_SHARE
        };
        for stretch in view.stretches(usize::MAX, |step| self.sketch.is_grouped(step.start)) {
            if is_over(&self.sketch) {
                self.group(stretch);
            }
        }
        for (group, size) in self.sketch.groups().to_vec() {
            if is_over(&self.sketch) && size >= LEAST_SAVING {
                self.sketch.group(group, String::new());
            }
        }
    }

    fn group(&mut self, blocks: Range<usize>) {
        let id = |at: usize| self.sketch.view.blocks[at].id.clone();
        let need = Need::Group(id(blocks.start), id(blocks.end - 1));
        if self.sketch.group_tagged(blocks, self.words_for(&need).as_deref(), LEAST_SAVING) {
            self.needs.push(need);
        }
    }

    fn words_for(&self, need: &Need) -> Option<String> {
        if self.is_preparing { Some("a word ".repeat(need.words())) } else { self.written.get(need).cloned() }
    }

    fn heat_of(&self, at: usize) -> Option<Heat> {
        self.heat.get(&self.sketch.view.blocks[at].id).copied()
    }
}
