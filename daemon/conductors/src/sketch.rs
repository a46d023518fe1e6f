//! A proposal as it is being drawn up, with what it would leave.

use std::ops::Range;

use pleat_protocol::context::{
    Engine,
    digest::{self, excerpt},
    history::{Kind, estimate},
    op::Op,
};

use crate::{reads, view::View};

/// About what a tag adds to a text.
const TAG_TOKENS: u32 = 5;

/// A group of about this size, unfolded, can be recalled without crowding the window.
const RECALLABLE_TOKENS: u64 = 20_000;

/// Groups are merged up to this, unfolded, so that recalling one never takes more than twenty parts.
const MERGED_TOKENS: u64 = 100_000;

/// A fold that saves less is not worth a step.
pub const LEAST_SAVING: u64 = 20;

#[derive(Clone)]
pub struct Sketch<'a> {
    pub view: &'a View,
    /// In real tokens, like every size here.
    pub live: u64,
    pub ops: Vec<Op>,
    /// The first block that it changes.
    pub first: usize,
    /// Of each block, under its own overlay.
    sizes: Vec<u64>,
    is_grouped: Vec<bool>,
    /// The conductor's own folded groups, in order, each with the size of its summary.
    groups: Vec<(Range<usize>, u64)>,
}

impl<'a> Sketch<'a> {
    pub fn new(view: &'a View) -> Self {
        let sizes =
            view.blocks.iter().enumerate().map(|(at, block)| view.real(at, block.state.live)).collect();
        let (mut is_grouped, mut groups) = (vec![false; view.blocks.len()], Vec::new());
        for group in view.groups.iter().filter(|group| group.folded) {
            is_grouped[group.blocks.clone()].fill(true);
            let size = view.real(group.blocks.start, group.summary.as_deref().map_or(0, estimate));
            groups.extend(group.own.then(|| (group.blocks.clone(), size)));
        }
        Self {
            view,
            live: view.head.live,
            ops: Vec::new(),
            first: view.blocks.len(),
            sizes,
            is_grouped,
            groups,
        }
    }

    pub fn groups(&self) -> &[(Range<usize>, u64)] {
        &self.groups
    }

    pub fn is_grouped(&self, at: usize) -> bool {
        self.is_grouped[at]
    }

    /// Of these blocks, and of the conductor's groups that begin among them.
    pub fn size(&self, blocks: Range<usize>) -> u64 {
        let groups = &self.groups[self.groups.partition_point(|(group, _)| group.start < blocks.start)..];
        let summaries =
            groups.iter().take_while(|(group, _)| group.start < blocks.end).map(|(_, size)| *size);
        blocks.clone().filter(|&at| !self.is_grouped[at]).map(|at| self.sizes[at]).chain(summaries).sum()
    }

    /// Folds a block recoverably, to these words or to the engine's digest, if that can be done and saves `least`.
    pub fn fold(&mut self, at: usize, words: Option<String>, least: u64) -> bool {
        let block = &self.view.blocks[at];
        let size =
            self.view.real(at, words.as_deref().map_or(block.digest_tokens, |it| estimate(it) + TAG_TOKENS));
        if !block.state.can_fold || self.is_grouped[at] || size + least > self.sizes[at] {
            return false;
        }
        self.live = self.live.saturating_sub(self.sizes[at] - size);
        (self.sizes[at], self.first) = (size, self.first.min(at));
        let id = block.id.to_string();
        self.ops.push(match words {
            Some(text) => Op::Replace { id, text, is_recoverable: true },
            None => Op::Fold { id, digest: None },
        });
        true
    }

    /// Makes a group in place of any of the conductor's own that it touches. A blank summary drops it.
    pub fn group(&mut self, blocks: Range<usize>, summary: String) {
        let (view, index) = (self.view, self.groups.partition_point(|(group, _)| group.end <= blocks.start));
        let id = |at: usize| view.blocks[at].id.to_string();
        let touched = self.groups[index..].iter().take_while(|(group, _)| group.start < blocks.end).count();
        for (group, size) in self.groups.drain(index..index + touched) {
            self.live = (self.live + self.sizes[group.clone()].iter().sum::<u64>()).saturating_sub(size);
            self.ops.push(Op::Ungroup { id: id(group.start) });
            self.first = self.first.min(group.start);
            self.is_grouped[group].fill(false);
        }
        let size = view.real(blocks.start, estimate(&summary));
        self.live = (self.live + size).saturating_sub(self.sizes[blocks.clone()].iter().sum());
        self.ops.push(Op::Group {
            first: id(blocks.start),
            last: id(blocks.end - 1),
            summary: Some(summary),
        });
        self.first = self.first.min(blocks.start);
        self.is_grouped[blocks.clone()].fill(true);
        self.groups.insert(index, (blocks, size));
    }

    /// The same with a summary that the agent can recall by, if that saves `least`. Without `words` it lists what was done.
    pub fn group_tagged(&mut self, blocks: Range<usize>, words: Option<&str>, least: u64) -> bool {
        let id = Engine::group_id(&self.view.blocks[blocks.start].id);
        let summary =
            digest::tagged(&id, &words.map_or_else(|| contents(self.view, blocks.clone()), Into::into));
        let is_worthwhile =
            self.view.real(blocks.start, estimate(&summary)) + least <= self.size(blocks.clone());
        if is_worthwhile {
            self.group(blocks, summary);
        }
        is_worthwhile
    }

    /// Gets down to `target` without a model, oldest first, and hides nothing that the agent cannot recall. Prompts
    /// stay in view, and earlier groups as they are, for as long as it can be kept under `limit`.
    pub fn squeeze(&mut self, target: u64, limit: u64) {
        for at in 0..self.view.head.tail_from {
            if self.live > target {
                self.fold(at, None, LEAST_SAVING);
            }
        }
        self.group_loose_steps(target, false);
        if self.live > limit {
            self.group_loose_steps(target, true);
        }
        if self.live > limit {
            self.merge_groups(target);
        }
    }

    fn merge_groups(&mut self, target: u64) {
        let view = self.view;
        let steps = view.steps(view.head.tail_from);
        for stretch in view.stretches(usize::MAX, |_| true) {
            let own = &steps[steps.partition_point(|step| step.start < stretch.start)..];
            let is_within_group = |at: usize| {
                let next = self.groups.get(self.groups.partition_point(|(group, _)| group.end <= at));
                next.is_some_and(|(group, _)| group.start < at)
            };
            let ends = own.iter().map(|step| step.end).take_while(|&end| end <= stretch.end);
            let (mut merged, mut start, mut full) = (Vec::<Range<usize>>::new(), stretch.start, 0);
            for end in ends.filter(|&end| !is_within_group(end)) {
                let size: u64 = view.blocks[start..end].iter().map(|block| u64::from(block.tokens)).sum();
                match merged.last_mut() {
                    Some(last) if full + size <= MERGED_TOKENS => (last.end, full) = (end, full + size),
                    _ => {
                        merged.push(start..end);
                        full = size;
                    }
                }
                start = end;
            }
            for blocks in merged {
                if self.live > target {
                    self.group_tagged(blocks, None, 1);
                }
            }
        }
    }

    fn group_loose_steps(&mut self, target: u64, with_prompts: bool) {
        let view = self.view;
        let is_wanted = |step: &Range<usize>| {
            !self.is_grouped[step.start] && (with_prompts || view.blocks[step.start].kind != Kind::User)
        };
        let steps = view.steps(view.head.tail_from);
        for stretch in view.stretches(usize::MAX, is_wanted) {
            let (mut start, mut full) = (stretch.start, 0);
            let own = &steps[steps.partition_point(|step| step.start < stretch.start)..];
            for step in own.iter().take_while(|step| step.end <= stretch.end) {
                full += view.blocks[step.clone()].iter().map(|block| u64::from(block.tokens)).sum::<u64>();
                if self.live > target && (full >= RECALLABLE_TOKENS || step.end == stretch.end) {
                    self.group_tagged(start..step.end, None, LEAST_SAVING);
                    (start, full) = (step.end, 0);
                }
            }
        }
    }

    /// Folds fresh results, largest first, until it is down to `target`.
    pub fn birth_fold_down_to(&mut self, target: u64) {
        let is_fresh_result = |&at: &usize| {
            let block = &self.view.blocks[at];
            !block.state.sent && block.kind == Kind::ToolResult && !reads::is_recalled(block)
        };
        let mut fresh: Vec<_> = (0..self.sizes.len()).filter(is_fresh_result).collect();
        fresh.sort_by_key(|&at| std::cmp::Reverse(self.sizes[at]));
        for at in fresh {
            if self.live > target {
                self.fold(at, None, LEAST_SAVING);
            }
        }
    }
}

/// Names what was asked and touched, so that the agent can tell whether to recall it.
fn contents(view: &View, blocks: Range<usize>) -> String {
    let members = &view.blocks[blocks];
    let mut subjects = Vec::new();
    for call in members.iter().filter(|block| block.kind == Kind::ToolCall) {
        let subject = reads::subject(call).map(|subject| excerpt(&subject, 60));
        subjects.extend(subject.filter(|subject| !subjects.contains(subject)));
        if subjects.len() == 8 {
            break;
        }
    }
    let asked = members
        .iter()
        .find(|block| block.kind == Kind::User)
        .map(|it| format!(" Asked: {}", excerpt(&it.text, 100)));
    let touched = (!subjects.is_empty()).then(|| format!(" Touched: {}", subjects.join("; ")));
    let (first, last) = (members[0].turn, members[members.len() - 1].turn);
    let turns = if first == last { format!("turn {first}") } else { format!("turns {first}-{last}") };
    format!(
        "{} blocks of {turns}.{}{}",
        members.len(),
        asked.unwrap_or_default(),
        touched.unwrap_or_default()
    )
}

/// The start and the end of a text in about `len` bytes, and between them the first lines that speak of trouble.
pub fn ends_of(text: &str, len: usize) -> String {
    let start = &text[..text.floor_char_boundary(len / 3)];
    let start = start.rfind('\n').map_or(start, |end| &start[..end]);
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(len / 2).max(start.len()))..];
    let end = end.split_once('\n').map_or(end, |(_, whole)| whole);
    let middle = &text[start.len()..text.len() - end.len()];
    let is_trouble =
        |line: &&str| ["error", "Error", "FAIL", "failed", "panicked"].iter().any(|word| line.contains(word));
    let trouble: String =
        middle.lines().filter(is_trouble).take(len / 400).map(|line| excerpt(line, 160) + "\n").collect();
    format!("{start}\n[{} lines left out]\n{trouble}{end}", middle.trim().lines().count())
}
