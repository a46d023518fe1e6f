//! The transcripts under `~/.claude/projects`, which the terminal interface and headless runs both write.

pub mod chain;
mod index;
pub mod row;

use std::path::PathBuf;

use pleat_protocol::{Millis, document::Level};

use self::{
    index::Tree,
    row::{Row, Said},
};
use super::Claude;
use crate::{
    agents::{
        adapter::Output,
        event::{Ending, Event, Trouble},
        json,
        records::format::{Reader, Records, parse_time},
    },
    process::Environment,
};

pub const RECORDS: Records = Records {
    files,
    index: |path| Box::new(Tree::new(path)),
    reader: |about| Box::new(Replay(Claude { folder: about.folder.clone(), ..Claude::default() })),
    terminal_arguments: |conversation| vec!["--resume".into(), conversation.into()],
};

pub fn home(environment: &Environment) -> PathBuf {
    environment.path_in("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home().join(".claude"))
}

fn files(environment: &Environment) -> Vec<PathBuf> {
    let projects = home(environment).join("projects");
    let pattern = format!("{}/*/*.jsonl", glob::Pattern::escape(&projects.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}

/// Feeds a transcript's messages to the live translation.
struct Replay(Claude);

impl Reader for Replay {
    fn handle_line(&mut self, line: &str, out: &mut Output) -> Option<Millis> {
        let row: Row = json::parse(line)?;
        let at = row.timestamp.as_deref().and_then(parse_time);
        match row.said() {
            Said::Prompt(text) | Said::Command(text) => {
                out.emit(Event::Prompted { text, files: row.files() });
                self.0.mark(row.uuid.filter(|_| row.message.is_some()), out);
            }
            Said::Reply => self.0.handle_assistant(row.into_message()?, out),
            Said::Results => self.0.handle_user(row.into_message()?, out),
            Said::Printed(text) => out.quote(Level::Info, text),
            Said::Stopped => out.emit(Event::TurnEnded(Ending::Stopped)),
            Said::Failed(text) => {
                let trouble = Trouble::new("Claude Code could not finish the turn.");
                out.emit(Event::TurnEnded(Ending::Failed(Trouble { agent_said: Some(text), ..trouble })));
            }
            Said::Compacted => out.compacted(),
            Said::Steered | Said::Nothing => {}
        }
        at
    }
}

#[cfg(test)]
mod tests;
