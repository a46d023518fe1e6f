//! Finds the rows of a transcript that a person is shown, and what it is called.

use std::path::Path;

use pleat_protocol::limits::label;

use super::{
    chain::{Cause, Chain},
    row::{Row, Said},
};
use crate::agents::{
    json,
    records::format::{About, Index},
};

#[derive(Default)]
pub struct Tree {
    conversation: String,
    folder: Option<String>,
    titles: Titles,
    chain: Chain,
    /// For each node, where its line begins, unless it is not shown.
    lines: Vec<Option<u64>>,
}

#[derive(Default)]
struct Titles {
    custom: Option<String>,
    generated: Option<String>,
    /// The first prompt, or the command that got the first reply.
    opening: Option<String>,
    last_command: Option<String>,
}

impl Tree {
    pub fn new(path: &Path) -> Self {
        // A fork's rows may still name the conversation that they were copied from.
        let conversation = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { conversation, ..Self::default() }
    }
}

impl Titles {
    fn note(&mut self, said: Said) {
        match said {
            _ if self.opening.is_some() => {}
            Said::Prompt(text) => self.opening = Some(label(&text)),
            Said::Command(text) => self.last_command = Some(label(&text)),
            Said::Reply => self.opening = self.last_command.take(),
            _ => {}
        }
    }
}

impl Index for Tree {
    fn handle_line(&mut self, at: u64, line: &str) {
        let Some(row) = json::parse::<Row>(line).filter(|row| row.is_sidechain != Some(true)) else { return };
        self.folder = self.folder.take().or_else(|| row.cwd.clone());
        match row.r#type.as_str() {
            "custom-title" => self.titles.custom = row.custom_title.as_deref().map(label),
            "ai-title" => self.titles.generated = row.ai_title.as_deref().map(label),
            _ => {}
        }
        let said = row.said();
        if let Some(node) = self.chain.handle_row(&row, &said) {
            let is_shown =
                self.chain.nodes[node].cause == Cause::Conversation && !matches!(said, Said::Nothing);
            self.lines.push(is_shown.then_some(at));
            self.titles.note(said);
        }
    }

    fn about(&self) -> Option<About> {
        let Titles { custom, generated, opening, .. } = &self.titles;
        let named = [custom, generated].into_iter().flatten().find(|title| !title.is_empty());
        Some(About {
            conversation: self.conversation.clone(),
            folder: self.folder.clone()?,
            title: named.unwrap_or(opening.as_ref()?).clone(),
        })
    }

    fn live_lines(&self) -> Vec<u64> {
        self.chain.live(0, self.chain.leaf).into_iter().filter_map(|node| self.lines[node]).collect()
    }
}
