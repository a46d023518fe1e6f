//! The engine's copy of the agent's messages, and keeping that in step with them.

use std::{collections::HashMap, ops::Range, sync::Arc};

use super::{Block, Change, Engine, Event, Group, SYSTEM_ID, sizes::Calibration};
use crate::context::history::{History, Kind, Message, Role, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Log {
    pub messages: Vec<Arc<Message>>,
    /// For each message, the index that its first block has or would have.
    starts: Vec<usize>,
    pub blocks: Vec<Block>,
    pub by_id: HashMap<Text, usize>,
    /// How many parts have had each id.
    repeats: HashMap<Text, u32>,
    /// The blocks of the calls with each call id. A model server may use one again.
    calls: HashMap<Text, Vec<usize>>,
    /// Of signed reasoning.
    pub signed: Vec<usize>,
}

impl Log {
    pub fn blocks_of(&self, messages: Range<usize>) -> Range<usize> {
        let start = |message| self.starts.get(message).copied().unwrap_or(self.blocks.len());
        start(messages.start)..start(messages.end)
    }

    /// From that of the first block to that of the last.
    pub fn messages_of(&self, blocks: &Range<usize>) -> Range<usize> {
        self.blocks[blocks.start].message..self.blocks[blocks.end - 1].message + 1
    }

    pub fn push(&mut self, message: Arc<Message>) {
        let at = self.messages.len();
        let begins_turn = message.parts.iter().any(|part| part.kind == Kind::User && part.is_block());
        let turn = self.blocks.last().map_or(0, |block| block.turn) + u32::from(begins_turn);
        self.starts.push(self.blocks.len());
        for (n, part) in message.parts.iter().enumerate().filter(|(_, part)| part.is_block()) {
            let index = self.blocks.len();
            let mut block = Block::new(self.name(part.id.as_ref(), (at, n)), message.clone(), (at, n), turn);
            match (part.kind, &part.call) {
                (Kind::ToolCall, Some(call)) => self.calls.entry(call.clone()).or_default().push(index),
                (Kind::ToolResult, Some(call)) => {
                    block.call = self.calls.get(call).and_then(|calls| calls.last().copied());
                }
                _ => {}
            }
            if let Some(call) = block.call.map(|call| &mut self.blocks[call]) {
                call.results += 1;
                block.tool = block.tool.or_else(|| call.tool.clone());
            }
            self.signed.extend(block.is_signed().then_some(index));
            self.by_id.insert(block.id.clone(), index);
            self.blocks.push(block);
        }
        self.messages.push(message);
    }

    fn name(&mut self, given: Option<&Text>, (message, part): (usize, usize)) -> Text {
        let mut id = match given {
            None => format!("p:{message}:{part}").into(),
            Some(id) => match self.repeats.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => id.clone(),
                count => format!("{id}~{count}").into(),
            },
        };
        // Only an agent whose own ids look like ours gets here.
        while self.by_id.contains_key(&id) || &*id == SYSTEM_ID {
            id = format!("{id}~{message}:{part}").into();
        }
        id
    }

    /// Gives back the blocks that it removes.
    fn truncate(&mut self, messages: usize) -> Vec<Block> {
        let end = self.blocks_of(0..messages).end;
        self.messages.truncate(messages);
        self.starts.truncate(messages);
        self.signed.retain(|&signed| signed < end);
        let removed = self.blocks.split_off(end);
        for block in &removed {
            self.by_id.remove(&block.id);
            let part = block.original();
            if let Some(id) = &part.id {
                self.repeats.get_mut(id).into_iter().for_each(|count| *count -= 1);
                (self.repeats.get(id) == Some(&0)).then(|| self.repeats.remove(id));
            }
            if let (Kind::ToolCall, Some(call)) = (part.kind, &part.call) {
                self.calls.get_mut(call).and_then(Vec::pop);
                self.calls.get(call).is_some_and(Vec::is_empty).then(|| self.calls.remove(call));
            }
            block
                .call
                .and_then(|call| self.blocks.get_mut(call))
                .into_iter()
                .for_each(|call| call.results -= 1);
        }
        removed
    }
}

impl Engine {
    /// Brings the log in step with the agent. What it has that the log lacks is appended, and anything else rebuilds.
    pub fn sync(&mut self, history: &History) -> Vec<Event> {
        let pairs = self.log.messages.iter().zip(&history.messages);
        let kept = pairs.take_while(|(ours, theirs)| Arc::ptr_eq(ours, theirs) || ours == theirs).count();
        let log = Change::Log { kept, messages: history.messages[kept..].to_vec() };
        let changes = [Change::Preamble(history.preamble.clone()), log];
        let changes = changes.into_iter().chain(history.usage.map(Change::Counted));
        changes.filter_map(|change| self.change(change).ok().flatten()).collect()
    }

    /// Returns whether that changed anything.
    pub(super) fn replace_messages(&mut self, kept: usize, messages: &[Arc<Message>]) -> bool {
        let (kept, rev) = (kept.min(self.log.messages.len()), self.next_rev());
        if self.log.messages[kept..] == *messages {
            return false;
        }
        let end = self.log.blocks_of(0..kept).end;
        let touched = self.groups.split_off(self.groups.partition_point(|group| group.blocks.end <= end));
        let members =
            |group: &Group| self.log.blocks[group.blocks.clone()].iter().map(|it| it.id.clone()).collect();
        let touched: Vec<(Vec<Text>, Group)> =
            touched.into_iter().map(|group| (members(&group), group)).collect();
        let was_cut = kept + messages.len() < self.log.messages.len();

        let (ratio, counted) = self.calibration().unzip();
        let earlier = self.log.truncate(kept);
        messages.iter().for_each(|message| self.log.push(message.clone()));
        let mut is_append = !was_cut;
        for (was_at, earlier) in (end..).zip(&earlier) {
            let survivor = self.index_of(&earlier.id).filter(|&at| at >= end);
            is_append &= survivor == Some(was_at) && self.log.blocks[was_at].original() == earlier.original();
            survivor.into_iter().for_each(|at| self.log.blocks[at].inherit(earlier, rev));
        }
        touched.into_iter().for_each(|(members, group)| self.restore_group(&members, group));
        self.groups.sort_by_key(|group| group.blocks.start);
        if !is_append {
            // Without the ratio the tail would grow until the next count, and open folds for good.
            let counted = counted.unwrap_or(0);
            let moved =
                earlier.iter().take(counted.saturating_sub(end)).rev().find_map(|it| self.index_of(&it.id));
            let last =
                moved.or(counted.min(end).checked_sub(1)).map(|last| self.log.blocks[last].message + 1);
            (self.dials.calibration, self.dials.rebuilt_at) =
                (Calibration::carried_over(ratio.zip(last)), rev);
        }

        // A reply proves that all before it was sent, also where no request was seen.
        let reply = self.log.messages.iter().rposition(|message| message.role == Role::Assistant);
        let answered = self.log.blocks_of(0..reply.unwrap_or(0));
        self.log.blocks[answered].iter_mut().for_each(|block| block.marks.is_fresh = false);
        true
    }

    /// A group survives only if all its members remain, adjacent and in whole messages.
    fn restore_group(&mut self, members: &[Text], mut group: Group) {
        let found: Vec<_> = members.iter().filter_map(|id| self.index_of(id)).collect();
        let blocks = found.first().map_or(0..0, |&first| first..first + members.len());
        if !found.is_empty()
            && found.iter().copied().eq(blocks.clone())
            && self.log.blocks_of(self.log.messages_of(&blocks)) == blocks
        {
            group.blocks = blocks;
            self.describe(&mut group);
            self.groups.push(group);
        } else {
            let rev = self.next_rev();
            found.into_iter().for_each(|at| self.log.blocks[at].marks.changed_at = rev);
        }
    }
}
