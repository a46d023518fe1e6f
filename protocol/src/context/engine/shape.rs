//! Which messages the groups remove, so that what is left is a conversation that a provider accepts.
//!
//! The plan and the totals both come from this, so they cannot disagree.

use std::ops::Range;

use super::{Engine, Group, block::Look, sizes::Sums};
use crate::context::{
    Edit, Plan, digest,
    history::{Kind, Role, Text},
    op::Clamp,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Shape {
    /// In order.
    pub runs: Vec<Run>,
    /// For each block.
    pub fates: Vec<Fate>,
    pub sums: Sums,
}

/// Adjacent messages that one group removes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Run {
    pub messages: Range<usize>,
    pub summary: Option<(Role, Text)>,
    group: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Own,
    /// In a folded group that cannot remove its message.
    Straggler,
    Removed,
}

impl Engine {
    /// What to do to the next request: nothing, unless steering is on.
    pub fn plan(&self) -> Plan {
        if self.is_steering() { self.preview() } else { Plan::default() }
    }

    /// What steering does, or would do.
    pub fn preview(&self) -> Plan {
        let fold = |(at, block): (usize, &super::Block)| {
            Some(Edit::Fold { message: block.message, part: block.part, text: self.digest_sent(at)?.clone() })
        };
        let run = |run: &Run| Edit::Run { messages: run.messages.clone(), summary: run.summary.clone() };
        let folds = self.log.blocks.iter().enumerate().filter_map(fold);
        let mut edits: Vec<_> = folds.chain(self.shape.runs.iter().map(run)).collect();
        edits.sort_by_key(Edit::first_message);
        Plan { edits }
    }

    /// Whether a folded group takes this block off the wire.
    pub fn is_removed(&self, at: usize) -> bool {
        self.shape.fates[at] == Fate::Removed
    }

    /// A straggler is sent whole, since the agent could not use its tag. What a human has hidden stays hidden.
    pub fn digest_sent(&self, at: usize) -> Option<&Text> {
        let block = &self.log.blocks[at];
        match self.shape.fates.get(at)? {
            Fate::Own => block.digest(),
            Fate::Straggler => block.digest().filter(|_| block.is_authored()),
            Fate::Removed => None,
        }
    }

    /// For each block.
    pub(super) fn looks(&self) -> Vec<Look> {
        let look = |at| match self.digest_sent(at) {
            _ if self.is_removed(at) => Look::Removed(None),
            digest => digest.cloned().map_or(Look::Whole, Look::Digest),
        };
        let mut looks: Vec<_> = (0..self.log.blocks.len()).map(look).collect();
        for Run { messages, summary, .. } in &self.shape.runs {
            if let Some(first) = self.log.blocks_of(messages.clone()).next() {
                looks[first] = Look::Removed(summary.as_ref().map(|(_, text)| text.clone()));
            }
        }
        looks
    }

    /// For each message, whether a group around all of them could remove it.
    pub fn removable_messages(&self) -> Vec<bool> {
        let is_free = |message| self.check_reasoning(self.log.blocks_of(message..message).start).is_ok();
        let mut goes: Vec<_> =
            (0..self.log.messages.len()).map(|it| self.may_go(it) && is_free(it)).collect();
        self.withdraw_split_pairs(0, &mut goes);
        goes
    }

    pub(super) fn check_removable(&self, blocks: &Range<usize>) -> Result<(), Clamp> {
        let messages = self.log.messages_of(blocks);
        let mut goes: Vec<_> = messages.clone().map(|message| self.may_go(message)).collect();
        self.withdraw_split_pairs(messages.start, &mut goes);
        if self.log.blocks[blocks.clone()].iter().any(|block| goes[block.message - messages.start]) {
            return Ok(());
        }
        let obstacle = self.log.messages[messages].iter().find_map(|message| message.stays);
        Err(obstacle.map_or(Clamp::InvalidGroup, Clamp::Irreversible))
    }

    pub(super) fn reshape(&mut self) {
        let folded = || self.groups.iter().enumerate().filter(|(_, group)| group.is_folded);
        let mut goes = vec![false; self.log.messages.len()];
        for message in folded().flat_map(|(_, group)| self.log.messages_of(&group.blocks)) {
            goes[message] = self.may_go(message);
        }
        if goes.contains(&true) {
            self.withdraw_split_pairs(0, &mut goes);
        }
        let (mut runs, mut fates) = (Vec::new(), vec![Fate::Own; self.log.blocks.len()]);
        for (index, group) in folded() {
            for at in group.blocks.clone() {
                fates[at] = if goes[self.log.blocks[at].message] { Fate::Removed } else { Fate::Straggler };
            }
            self.add_runs(index, group, &goes, &mut runs);
        }
        self.keep_roles_apart(&mut runs);
        self.shape = Shape { runs, fates, sums: Sums::default() };
        self.shape.sums = self.add_up();
    }

    /// Apart from its partners.
    fn may_go(&self, message: usize) -> bool {
        let is_loose = |block: &super::Block| match block.kind {
            _ if !block.is_durable() => true,
            Kind::ToolCall => block.results == 0,
            Kind::ToolResult => block.call.is_none(),
            _ => false,
        };
        self.log.messages[message].stays.is_none()
            && !self.log.blocks[self.log.blocks_of(message..message + 1)].iter().any(is_loose)
    }

    /// A message goes only if all that it is tied to, by calls and results, go too. `goes` begins at message `first`.
    fn withdraw_split_pairs(&self, first: usize, goes: &mut [bool]) {
        let blocks = self.log.blocks_of(first..first + goes.len());
        let (mut ties, mut results_within) = (Vec::new(), vec![0; blocks.len()]);
        for result in &self.log.blocks[blocks.clone()] {
            match result.call {
                Some(call) if blocks.contains(&call) => {
                    results_within[call - blocks.start] += 1;
                    let (from, to) = (self.log.blocks[call].message - first, result.message - first);
                    ties.extend([(from, to), (to, from)]);
                }
                Some(_) => goes[result.message - first] = false,
                None => {}
            }
        }
        for (call, within) in self.log.blocks[blocks].iter().zip(results_within) {
            goes[call.message - first] &= call.results == within;
        }
        ties.retain(|&(_, to)| goes[to]);
        ties.sort_unstable();
        let mut withdrawn: Vec<_> = ties.iter().map(|&(from, _)| from).filter(|&from| !goes[from]).collect();
        withdrawn.dedup();
        while let Some(message) = withdrawn.pop() {
            let own = &ties[ties.partition_point(|&(from, _)| from < message)..];
            for &(_, partner) in own.iter().take_while(|(from, _)| *from == message) {
                withdrawn.extend(std::mem::take(&mut goes[partner]).then_some(partner));
            }
        }
    }

    fn add_runs(&self, index: usize, group: &Group, goes: &[bool], runs: &mut Vec<Run>) {
        let all = self.log.messages_of(&group.blocks);
        let mut start = all.start;
        for stretch in goes[all].chunk_by(|one, next| one == next) {
            let messages = start..start + stretch.len();
            start = messages.end;
            // Alone between stragglers, a message without blocks is not worth a summary.
            if stretch[0] && !self.log.blocks_of(messages.clone()).is_empty() {
                // A request that ends with the model's own words asks it to carry on with them.
                let is_models =
                    self.log.messages[messages.start].role == Role::Assistant && messages.end < goes.len();
                let role = if is_models { Role::Assistant } else { Role::User };
                runs.push(Run {
                    messages,
                    summary: group.text.clone().map(|text| (role, text)),
                    group: index,
                });
            }
        }
    }

    /// Gives a stub to a dropped run whose neighbours would otherwise be of one role. The wire is taken to stand
    /// between two replies, so that it begins and ends with the user.
    fn keep_roles_apart(&self, runs: &mut [Run]) {
        let (mut last, mut dropped) = (Role::Assistant, None);
        let (mut stubs, mut message, mut next_run) = (Vec::new(), 0, 0);
        while message <= self.log.messages.len() {
            let role = if let Some(run) = runs.get(next_run).filter(|run| run.messages.start == message) {
                dropped = dropped.or(run.summary.is_none().then_some(next_run));
                (message, next_run) = (run.messages.end, next_run + 1);
                run.summary.as_ref().map(|(role, _)| *role)
            } else {
                message += 1;
                Some(self.log.messages.get(message - 1).map_or(Role::Assistant, |message| message.role))
            };
            if let Some(role) = role.filter(|role| *role != Role::System) {
                let other = if role == Role::User { Role::Assistant } else { Role::User };
                stubs.extend(dropped.take().filter(|_| role == last).map(|run| (run, other)));
                last = role;
            }
        }
        for (run, role) in stubs {
            let Run { messages, summary, group } = &mut runs[run];
            *summary =
                Some((role, digest::tagged(&self.groups[*group].id, &digest::stub(messages.len())).into()));
        }
    }
}
