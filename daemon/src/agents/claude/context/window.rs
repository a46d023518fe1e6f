//! Reads a transcript as what the model has, with all that steering has rewritten as it was before.
//!
//! A transcript only grows, so it has the originals above each rewrite. Nothing else has to keep them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use pleat_protocol::context::history::{History, Kind, Message, Obstacle, Part, Preamble, Role, Text, Usage};

use super::{
    entry::{Entry, Rider, Shaped, Share},
    origin,
};
use crate::agents::{
    claude::records::{
        chain::{Cause, Chain},
        row::{Preserved, Row, Said},
    },
    json,
    route::{Rewriter, Window},
};

/// How many forks back the originals are looked for.
const MAX_ORIGINS: usize = 64;

#[derive(Default)]
pub struct Transcript {
    path: PathBuf,
    pub(super) chain: Chain,
    /// For each node, the one that it is a copy of or else itself, and what that holds.
    rows: Vec<(usize, Arc<Share>)>,
    boundaries: HashMap<usize, Boundary>,
    /// The id of the boundary that a fork begins with, until it is known whether a rewrite left it.
    opening: Option<String>,
    origins: usize,
    /// By their hash. Subagents and side questions have others than the conversation does.
    preambles: HashMap<String, Preamble>,
    /// The hash of each request's preamble, by the request's id.
    requests: HashMap<String, String>,
    preamble: Option<Preamble>,
    /// By the id of its row, the original of each result that may have been folded before it was written.
    births: HashMap<String, Text>,
    /// Results that the plugin has told of and the transcript has yet to show, each with the id of its row.
    arriving: Vec<(String, Arc<Message>)>,
    /// These two are as of the latest history. The nodes are those that Claude Code holds, echoes and all.
    pub(super) units: Vec<Unit>,
    pub(super) present: Vec<usize>,
}

enum Boundary {
    /// With the originals that its echoes stand for.
    Rewrite(Vec<usize>),
    /// With the nodes that outlast it, and the id of the row that they follow.
    Compaction(Vec<usize>, Option<String>),
}

pub(super) struct Unit {
    /// Its entries and their riders.
    pub nodes: Vec<usize>,
    pub message: Arc<Message>,
    /// Whether its entry may hold a digest, and not what the message does.
    pub is_birth: bool,
}

impl Transcript {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub(super) fn original_of(&self, node: usize) -> usize {
        self.rows[node].0
    }

    pub(super) fn share(&self, node: usize) -> &Share {
        &self.rows[node].1
    }

    pub(super) fn entry(&self, node: usize) -> Option<&Entry> {
        if let Share::Entry(entry) = self.share(node) { Some(entry) } else { None }
    }

    /// A fork has only what follows the latest boundary. The rest is in the transcript that it was forked from.
    fn read_origin(&mut self, boundary: &str) {
        if self.origins < MAX_ORIGINS
            && let Some(lines) = origin::lines_through(&self.path, boundary)
        {
            self.origins += 1;
            (self.chain, self.rows, self.boundaries) = Default::default();
            lines.for_each(|line| self.handle_line(&line));
        }
    }

    fn add(&mut self, node: usize, row: Row, said: Said, line: &str) {
        let (parent, cause) = (self.chain.nodes[node].parent, self.chain.nodes[node].cause);
        if matches!(said, Said::Compacted) {
            let Preserved { anchor_uuid, uuids } = row.preserved();
            let preserved = uuids.iter().filter_map(|id| self.chain.find(id)).filter(|&it| it < node);
            let boundary = match cause {
                Cause::Steering => Boundary::Rewrite(self.originals(parent)),
                _ => Boundary::Compaction(preserved.collect(), anchor_uuid),
            };
            self.boundaries.insert(node, boundary);
            self.opening = row.uuid.clone().filter(|_| parent.is_none());
        } else if row.message.is_some() {
            self.opening = None;
        }
        let shape = row.request_ref.as_ref().filter(|_| row.copy_of.is_none());
        let preamble = shape.and_then(|id| self.preambles.get(self.requests.get(id)?));
        self.preamble = preamble.cloned().or(self.preamble.take());
        let original =
            row.copy_of.as_ref().filter(|_| cause == Cause::Echo).and_then(|id| self.chain.find(id));
        let copied = original.and_then(|original| self.rows.get(original).cloned());
        self.rows.push(copied.unwrap_or_else(|| (node, Arc::new(Share::of(&row, said, line)))));
    }

    /// The nodes that Claude Code holds when `leaf` is its latest.
    fn present(&self, leaf: Option<usize>) -> Vec<usize> {
        let boundary = leaf.and_then(|leaf| self.chain.nodes[leaf].boundary);
        let mut nodes = self.chain.live(boundary.unwrap_or(0), leaf);
        nodes.retain(|&node| self.chain.nodes[node].boundary == boundary);
        if let Some(Boundary::Compaction(kept, anchor)) = boundary.and_then(|it| self.boundaries.get(&it)) {
            let anchor = anchor.as_ref().and_then(|id| self.chain.find(id));
            let at = nodes.iter().position(|&node| Some(node) == anchor).map_or(0, |at| at + 1);
            nodes.splice(at..at, kept.iter().copied());
        }
        nodes
    }

    /// The nodes that it would hold if nobody had steered since it last compacted.
    fn originals(&self, leaf: Option<usize>) -> Vec<usize> {
        let (boundary, present) = (leaf.and_then(|leaf| self.chain.nodes[leaf].boundary), self.present(leaf));
        match boundary.and_then(|boundary| self.boundaries.get(&boundary)) {
            Some(Boundary::Rewrite(earlier)) => {
                let later = present.into_iter().filter(|&node| self.chain.nodes[node].cause != Cause::Echo);
                earlier.iter().copied().chain(later).collect()
            }
            _ => present.into_iter().map(|node| self.original_of(node)).collect(),
        }
    }

    /// A reply has a row for each block, and results may come between those.
    fn divide(&self, originals: &[usize]) -> Vec<Vec<usize>> {
        let (mut units, mut carrier, mut reply) = (Vec::<Vec<usize>>::new(), None, None);
        for &node in originals {
            let mut begin = || {
                units.push(Vec::new());
                units.len() - 1
            };
            let unit = match self.share(node) {
                Share::Nothing => continue,
                Share::Entry(_) if self.is_for_steering(node) => {
                    carrier = None;
                    continue;
                }
                Share::Entry(Entry { reply: Some(id), .. }) => {
                    let unit = reply.filter(|(open, _)| *open == id).map_or_else(begin, |(_, unit)| unit);
                    reply = Some((id, unit));
                    unit
                }
                Share::Entry(Entry { message, .. }) => {
                    reply = reply.filter(|_| message.parts.iter().any(|part| part.kind == Kind::ToolResult));
                    begin()
                }
                Share::Rider(rider) if rider.tokens == 0 && rider.prompt.is_none() => continue,
                Share::Rider(_) => carrier.unwrap_or_else(begin),
            };
            units[unit].push(node);
            carrier = Some(unit);
            // A prompt in mid-turn holds its carrier in place, and is a message of its own too.
            if matches!(self.share(node), Share::Rider(Rider { prompt: Some(_), .. }))
                && units[unit].len() > 1
            {
                units.push(vec![node]);
            }
        }
        units
    }

    pub(super) fn is_for_steering(&self, node: usize) -> bool {
        let is_note =
            |entry: &Entry| matches!(&entry.message.parts[..], [part] if &*part.text == super::NOTE);
        self.chain.nodes[self.original_of(node)].cause == Cause::Steering
            || self.entry(node).is_some_and(is_note)
    }

    fn message(&self, nodes: &[usize], birth: Option<&Text>) -> Message {
        let mut whole = Message::new(Role::System, Vec::new());
        for &node in nodes {
            let (tokens, stays) = match self.share(node) {
                Share::Entry(Entry { message, is_aside, .. }) => {
                    let (aside, shown) =
                        message.parts.split_at(if *is_aside { message.parts.len() } else { 0 });
                    whole.role = message.role;
                    whole.parts.extend_from_slice(shown);
                    (
                        aside.iter().fold(message.other_tokens, |sum, it| sum.saturating_add(it.tokens())),
                        message.stays,
                    )
                }
                Share::Rider(Rider { prompt: Some(_), .. }) if node != nodes[0] => {
                    (0, Some(Obstacle::Attached))
                }
                Share::Rider(Rider { prompt: Some(prompt), tokens, .. }) => {
                    (whole.role, whole.parts) = (Role::User, vec![prompt.clone()]);
                    (*tokens, Some(Obstacle::Attached))
                }
                Share::Rider(rider) => (rider.tokens, rider.lasting.as_ref().map(|_| Obstacle::Attached)),
                Share::Nothing => continue,
            };
            (whole.other_tokens, whole.stays) =
                (whole.other_tokens.saturating_add(tokens), whole.stays.or(stays));
        }
        if whole.role == Role::System {
            whole.stays = Some(Obstacle::Instructions);
        }
        // To change one part, a hook has to make the whole message anew.
        for part in whole.parts.iter_mut().filter(|part| part.kind.can_fold_alone()) {
            match birth {
                // An obstacle that came later would undo the fold.
                Some(original) => part.text = original.clone(),
                None => part.fixed = part.fixed.or(whole.stays),
            }
        }
        whole
    }

    /// Of the latest reply, unless the conversation has been rewritten or compacted since.
    fn usage(&self, boundary: Option<usize>) -> Option<Usage> {
        let (messages, unit) =
            self.units.iter().enumerate().rfind(|(_, it)| it.message.role == Role::Assistant)?;
        let first = *unit.nodes.first().filter(|&&first| Some(first) > boundary)?;
        Some(Usage { messages, tokens: self.entry(first)?.counted? })
    }
}

impl Window for Transcript {
    fn handle_line(&mut self, line: &str) {
        let Some(row) = json::parse::<Row>(line).filter(|row| row.is_sidechain != Some(true)) else { return };
        match (row.r#type.as_str(), &row.shape_hash) {
            ("api-request-shape", Some(hash)) if !self.preambles.contains_key(hash) => {
                let preamble = json::parse(line).map(Shaped::preamble).unwrap_or_default();
                self.preamble.get_or_insert_with(|| preamble.clone());
                self.preambles.insert(hash.clone(), preamble);
            }
            ("api-request", Some(hash)) => self.requests.extend(row.id.clone().map(|id| (id, hash.clone()))),
            _ => {}
        }
        // An origin may itself begin with a boundary, and then that is read from its own origin.
        if let Some(boundary) = self.opening.take_if(|_| row.copy_of.is_some() || row.is_made_by_hook()) {
            self.read_origin(&boundary);
        }
        self.births.extend(row.kept_original().map(|(id, text)| (id.into(), text.into())));
        let said = row.said();
        if let Some(node) = self.chain.handle_row(&row, &said) {
            let is_new_turn = row.message.is_some() && matches!(said, Said::Prompt(_) | Said::Command(_));
            self.arriving.retain(|(id, _)| !is_new_turn && row.uuid.as_ref() != Some(id));
            self.add(node, row, said, line);
        }
    }

    fn history(&mut self, bookmark: Option<&str>) -> History {
        let leaf = bookmark.and_then(|id| self.chain.find(id)).or(self.chain.leaf);
        let mut earlier = std::mem::take(&mut self.units).into_iter();
        let births: HashMap<_, _> =
            self.births.iter().filter_map(|(id, text)| Some((self.chain.find(id)?, text))).collect();
        let unit = |nodes: Vec<usize>| {
            let birth = nodes.first().and_then(|first| births.get(first)).copied();
            let is_birth = birth.is_some();
            let same = earlier.next().filter(|unit| unit.nodes == nodes && unit.is_birth == is_birth);
            same.unwrap_or_else(|| Unit { message: Arc::new(self.message(&nodes, birth)), nodes, is_birth })
        };
        self.units = self.divide(&self.originals(leaf)).into_iter().map(unit).collect();
        self.present = self.present(leaf);
        let arriving = self.arriving.iter().filter(|_| bookmark.is_none()).map(|(_, message)| message);
        History {
            preamble: self.preamble.clone().unwrap_or_default(),
            messages: self.units.iter().map(|unit| &unit.message).chain(arriving).cloned().collect(),
            usage: self.usage(leaf.and_then(|leaf| self.chain.nodes[leaf].boundary)),
        }
    }

    fn expect(&mut self, row: &str, result: Part) {
        if self.chain.find(row).is_none() {
            self.births.insert(row.into(), result.text.clone());
            self.arriving.push((row.into(), Arc::new(Message::new(Role::User, vec![result]))));
        }
    }

    fn rewriter(&self) -> Option<&dyn Rewriter> {
        Some(self)
    }
}
