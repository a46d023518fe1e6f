//! Works out from a session file what pi would send next, as its `buildSessionContext` does.

use std::collections::HashMap;

use pleat_protocol::context::history::{History, Preamble};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::said::{self, Content, Said, Sent};
use crate::agents::{json, records::format::parse_time, route::Window};

#[derive(Default)]
pub struct Tree {
    /// Each with its parent, which is always an earlier one.
    nodes: Vec<(Node, Option<usize>)>,
    by_id: HashMap<String, usize>,
}

enum Node {
    /// With what an edit needs of the message.
    Said(Box<Said>, Option<Sent>),
    System(SystemChange),
    Compaction {
        summary: Option<Sent>,
        system: Option<SystemChange>,
        first_kept: Option<usize>,
    },
    /// An extension has replaced or removed a message.
    Edit {
        target: usize,
        replacement: Option<Sent>,
    },
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: String,
    id: Option<String>,
    parent_id: Option<String>,
    timestamp: String,
    message: Option<Recorded>,
    system_message: Option<Recorded>,
    content: Option<Content>,
    summary: String,
    first_kept_entry_id: Option<String>,
    target_id: Option<String>,
    replacement: Option<Said>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Recorded {
    #[serde(flatten)]
    said: Said,
    sections: Map<String, Value>,
    tools_added: Vec<Value>,
    tools_removed: Vec<Value>,
}

/// A system message tells only what has changed since the one before it.
struct SystemChange {
    text: String,
    /// By name. A null removes one.
    sections: Map<String, Value>,
    /// Each with its size, unless it is removed.
    tools: Vec<(String, Option<u32>)>,
}

impl From<Recorded> for SystemChange {
    fn from(Recorded { mut said, sections, tools_added, tools_removed }: Recorded) -> Self {
        let removed = tools_removed.iter().map(|tool| (tool["name"].to_string(), None));
        let added = tools_added.iter().map(|tool| (tool["name"].to_string(), Some(said::tool_tokens(tool))));
        Self { text: said.take_text(), sections, tools: removed.chain(added).collect() }
    }
}

impl Window for Tree {
    fn handle_line(&mut self, line: &str) {
        let Some(mut entry) = json::parse::<Entry>(line).filter(|entry| entry.r#type != "session") else {
            return;
        };
        let (id, previous) = (entry.id.take(), self.nodes.len().checked_sub(1));
        let parent = match &entry.parent_id {
            // A broken line must not cut off all that came before it.
            Some(_) => self.find(&entry.parent_id).or(previous),
            // The oldest files have no ids, and no branches.
            None => previous.filter(|_| id.is_none()),
        };
        let node = self.node(entry);
        self.by_id.extend(id.map(|id| (id, self.nodes.len())));
        self.nodes.push((node, parent));
    }

    fn history(&mut self, bookmark: Option<&str>) -> History {
        let leaf = bookmark.and_then(|id| self.by_id.get(id).copied()).or(self.nodes.len().checked_sub(1));
        let live = self.live_nodes(leaf);
        let edits = live.iter().filter_map(|&at| match &self.nodes[at].0 {
            Node::Edit { target, replacement } => Some((*target, replacement)),
            _ => None,
        });
        let (edits, mut sent, mut system) = (edits.collect::<HashMap<_, _>>(), Vec::new(), Vec::new());
        for at in live {
            match &self.nodes[at].0 {
                Node::Said(_, original) => sent.extend(edits.get(&at).copied().unwrap_or(original)),
                Node::System(change) => system.push(change),
                Node::Compaction { summary, system: whole, .. } => {
                    sent.extend(summary);
                    system.extend(whole);
                }
                Node::Edit { .. } | Node::Other => {}
            }
        }
        said::history(preamble(&system), &sent)
    }
}

impl Tree {
    fn find(&self, id: &Option<String>) -> Option<usize> {
        self.by_id.get(id.as_ref()?).copied()
    }

    fn node(&self, entry: Entry) -> Node {
        let made = |role| {
            let mut said = Said::new(role, parse_time(&entry.timestamp).unwrap_or_default());
            (said.content, said.summary) = (entry.content, entry.summary);
            said
        };
        let mut said = match (entry.r#type.as_str(), entry.message) {
            ("message", Some(message)) if message.said.role == "system" => {
                return Node::System(message.into());
            }
            ("message", Some(message)) => message.said,
            ("custom_message", _) => made("custom"),
            ("branch_summary", _) => made("branchSummary"),
            ("compaction", _) => {
                return Node::Compaction {
                    summary: made("compactionSummary").take_sent(),
                    system: entry.system_message.map(Into::into),
                    first_kept: self.find(&entry.first_kept_entry_id),
                };
            }
            ("context_edit", _)
                if let Some(target) = self.find(&entry.target_id)
                    && let Node::Said(original, _) = &self.nodes[target].0 =>
            {
                let replacement = entry.replacement.and_then(|Said { content, .. }| {
                    let mut said = original.clone();
                    said.content = content;
                    said.take_sent()
                });
                return Node::Edit { target, replacement };
            }
            _ => return Node::Other,
        };
        let sent = said.take_sent();
        Node::Said(Box::new(said), sent)
    }

    /// The branch that ends at `leaf`. Its latest compaction comes first, and then what that kept.
    fn live_nodes(&self, leaf: Option<usize>) -> Vec<usize> {
        let mut branch: Vec<_> = std::iter::successors(leaf, |&at| self.nodes[at].1).collect();
        branch.reverse();
        let latest = branch.iter().enumerate().rev().find_map(|(place, &at)| match self.nodes[at].0 {
            Node::Compaction { first_kept, .. } => Some((place, first_kept)),
            _ => None,
        });
        let Some((place, first_kept)) = latest else { return branch };
        let kept = branch[..place].iter().skip_while(|&&at| Some(at) != first_kept);
        let kept = kept.filter(|&&at| !matches!(self.nodes[at].0, Node::System(_) | Node::Compaction { .. }));
        [&branch[place]].into_iter().chain(kept).chain(&branch[place + 1..]).copied().collect()
    }
}

fn preamble(changes: &[&SystemChange]) -> Preamble {
    let (mut sections, mut places, mut tools) = (Vec::new(), HashMap::new(), HashMap::new());
    for change in changes {
        for (name, text) in &change.sections {
            let place = *places.entry(name).or_insert(sections.len());
            sections.resize(sections.len().max(place + 1), "");
            sections[place] = text.as_str().unwrap_or_default();
        }
        tools.extend(change.tools.iter().map(|(name, tokens)| (name, *tokens)));
    }
    let texts = changes.iter().map(|change| change.text.as_str()).chain(sections);
    let system = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    Preamble {
        system: (!system.is_empty()).then(|| system.into()),
        tool_tokens: tools.into_values().flatten().fold(0, u32::saturating_add),
    }
}
