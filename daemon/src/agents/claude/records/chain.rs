//! How the rows of a transcript hang together. They form a tree.
//!
//! A rewind leaves a dead branch. Parallel calls leave side branches that are not dead, since each result hangs
//! off its own call. Steering leaves a boundary, as a compaction does, and then the whole conversation once more.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use super::row::{Row, Said};
use crate::agents::claude::wire::Block;

#[derive(Default)]
pub struct Chain {
    /// In the order of the file, so a node only ever points to an earlier one.
    pub nodes: Vec<Node>,
    /// Finds a node by the hash of its id, or of the id of a call in it.
    by_id: HashMap<u64, usize>,
    hasher: RandomState,
    pub leaf: Option<usize>,
    /// The id of the reply being written, which has a row for each block, and its first node.
    reply: Option<(u64, usize)>,
    rewrite: Rewrite,
}

pub struct Node {
    pub parent: Option<usize>,
    /// It lives if this one does: the start of its reply, or the call that it answers.
    goes_with: Option<usize>,
    /// The nearest among itself and its ancestors.
    pub boundary: Option<usize>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Conversation,
    /// The command that sets off a rewrite, what that prints, and its boundary.
    Steering,
    /// A rewrite made it, as a copy of an earlier row or in the place of some.
    Echo,
}

/// How far the latest rewrite has got.
#[derive(Clone, Copy, Default, PartialEq)]
enum Rewrite {
    #[default]
    Over,
    Announced,
    Echoing,
}

impl Chain {
    pub fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(&self.hasher.hash_one(id)).copied()
    }

    /// Whether more rows of a rewrite may be on their way.
    pub fn is_echoing(&self) -> bool {
        self.rewrite == Rewrite::Echoing
    }

    /// Gives the row's node, if it has a new one.
    pub fn handle_row(&mut self, row: &Row, said: &Said) -> Option<usize> {
        match (row.r#type.as_str(), &row.uuid) {
            ("last-prompt", _) if row.rewound == Some(true) => {
                self.leaf = row.leaf_uuid.as_ref().and_then(|leaf| self.find(leaf).or(self.leaf));
            }
            ("user" | "assistant" | "attachment" | "system" | "progress", Some(id)) => match self.find(id) {
                Some(written_before) => self.leaf = Some(written_before),
                None => return Some(self.add(id, row, said)),
            },
            _ => {}
        }
        None
    }

    /// The nodes from `first` to `leaf` that are on the latter's branch, and any later ones that go with those.
    pub fn live(&self, first: usize, leaf: Option<usize>) -> Vec<usize> {
        let mut is_live = vec![false; self.nodes.len().saturating_sub(first)];
        let path = std::iter::successors(leaf, |&node| self.nodes[node].parent);
        path.map_while(|node| node.checked_sub(first)).for_each(|at| is_live[at] = true);
        for (at, node) in self.nodes.iter().skip(first).enumerate() {
            is_live[at] |=
                node.goes_with.and_then(|other| other.checked_sub(first)).is_some_and(|it| is_live[it]);
        }
        (first..).zip(is_live).filter_map(|(node, is_live)| is_live.then_some(node)).collect()
    }

    fn add(&mut self, id: &str, row: &Row, said: &Said) -> usize {
        let (this, is_boundary) = (self.nodes.len(), matches!(said, Said::Compacted));
        let parent = match row.parent_uuid.as_ref().or(row.logical_parent_uuid.as_ref()) {
            // The copy of a result still names the original of its call.
            Some(_) if row.copy_of.is_some() => self.leaf,
            // A broken line must not cut off all that came before it.
            Some(parent) => self.find(parent).or(self.leaf),
            None => self.leaf.filter(|_| is_boundary),
        };
        let mut goes_with = None;
        match (said, &row.message) {
            (Said::Reply, Some(body)) => {
                let id = self.hasher.hash_one(&body.id);
                goes_with = self.reply.filter(|(open, _)| *open == id).map(|(_, first)| first);
                self.reply = Some((id, goes_with.unwrap_or(this)));
            }
            (Said::Prompt(_) | Said::Command(_) | Said::Compacted, _) => self.reply = None,
            _ => {}
        }
        for block in row.blocks() {
            match block {
                Block::ToolUse { id, .. } => drop(self.by_id.insert(self.hasher.hash_one(id), this)),
                Block::ToolResult { tool_use_id, .. } => goes_with = self.find(tool_use_id),
                _ => {}
            }
        }
        self.by_id.insert(self.hasher.hash_one(id), this);
        // In a fork the copy has to stand for its original.
        row.copy_of.iter().for_each(|id| _ = self.by_id.entry(self.hasher.hash_one(id)).or_insert(this));
        let boundary = if is_boundary { Some(this) } else { parent.and_then(|it| self.nodes[it].boundary) };
        let cause = self.cause_of(row, said, parent);
        self.nodes.push(Node { parent, goes_with, boundary, cause });
        self.leaf = Some(this);
        this
    }

    fn cause_of(&mut self, row: &Row, said: &Said, parent: Option<usize>) -> Cause {
        let follows_steering = parent.is_some_and(|parent| self.nodes[parent].cause == Cause::Steering);
        let (cause, rewrite) = match (said, self.rewrite) {
            (_, Rewrite::Echoing) if row.copy_of.is_some() || row.is_made_by_hook() => {
                (Cause::Echo, Rewrite::Echoing)
            }
            _ if row.announces_rewrite() => (Cause::Conversation, Rewrite::Announced),
            (Said::Compacted, Rewrite::Announced) => (Cause::Steering, Rewrite::Echoing),
            (Said::Steered, _) => (Cause::Steering, Rewrite::Over),
            (Said::Printed(_), _) if follows_steering => (Cause::Steering, Rewrite::Over),
            (Said::Nothing, rewrite) if row.message.is_none() => (Cause::Conversation, rewrite),
            _ => (Cause::Conversation, Rewrite::Over),
        };
        self.rewrite = rewrite;
        cause
    }
}
