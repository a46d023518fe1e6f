//! pi's session files: a header, and then entries that form a tree whose live branch ends at the last one.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
};

use pleat_protocol::{Millis, document::Level, limits::label};
use serde::Deserialize;
use serde_json::json;

use super::{
    messages::{Messages, as_typed, prompted, report_usage},
    tools,
    wire::{Content, Message, ToolCall, ToolResult},
};
use crate::{
    agents::{
        adapter::Output,
        event::{Ending, Event},
        json,
        launch::files::read_settings,
        records::format::{About, Index, Reader, Records, parse_time},
    },
    process::Environment,
};

pub const RECORDS: Records = Records {
    files,
    index: |_| Box::<Branches>::default(),
    reader: |about| Box::new(Replay { messages: Messages::new(&about.folder), has_prompt: false }),
    terminal_arguments: |conversation| vec!["--session".into(), conversation.into()],
};

pub fn config_folder(environment: &Environment) -> PathBuf {
    expand(environment, &environment.path_in("PI_CODING_AGENT_DIR").unwrap_or("~/.pi/agent".into()))
}

fn expand(environment: &Environment, path: &Path) -> PathBuf {
    path.strip_prefix("~").map_or(path.into(), |rest| environment.home().join(rest))
}

/// By default each project has a folder of its own. A folder that the user names holds them all.
fn files(environment: &Environment) -> Vec<PathBuf> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        session_dir: PathBuf,
    }
    let own = config_folder(environment);
    let configured =
        || Some(json::parse::<Settings>(&read_settings(&own.join("settings.json"))?)?.session_dir);
    let (folder, pattern) = match environment.path_in("PI_CODING_AGENT_SESSION_DIR").or_else(configured) {
        Some(named) => (expand(environment, &named), "*.jsonl"),
        None => (own.join("sessions"), "*/*.jsonl"),
    };
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().filter(|file| file.is_absolute()).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: String,
    id: Option<String>,
    timestamp: Option<String>,
    message: Message,
    content: Content,
    display: Option<bool>,
}

/// An entry without its content, which is nearly all of a file.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Link {
    r#type: String,
    id: Option<String>,
    parent_id: Option<String>,
    cwd: Option<String>,
    name: Option<String>,
}

#[derive(Default)]
struct Branches {
    /// The conversation's id and its folder.
    header: Option<(String, String)>,
    name: Option<String>,
    first_prompt: Option<String>,
    /// Where each entry begins, and its parent, which is always an earlier one.
    entries: Vec<(u64, Option<usize>)>,
    by_id_hash: HashMap<u64, usize>,
    hasher: RandomState,
}

impl Index for Branches {
    fn handle_line(&mut self, at: u64, line: &str) {
        let Some(entry) = json::parse::<Link>(line) else { return };
        match entry.r#type.as_str() {
            "session" => return self.header = entry.id.zip(entry.cwd),
            "session_info" => self.name = entry.name.as_deref().map(label).filter(|name| !name.is_empty()),
            "message" if self.first_prompt.is_none() => {
                let prompt = json::parse::<Entry>(line).filter(|entry| entry.message.role == "user");
                self.first_prompt = prompt.map(|prompt| label(&as_typed(prompt.message.content.text())));
            }
            _ => {}
        }
        let previous = self.entries.len().checked_sub(1);
        let parent = match &entry.parent_id {
            // A broken line must not cut off all that came before it.
            Some(parent) => self.by_id_hash.get(&self.hasher.hash_one(parent)).copied().or(previous),
            // The oldest files have no ids, and no branches.
            None => previous.filter(|_| entry.id.is_none()),
        };
        self.by_id_hash.extend(entry.id.map(|id| (self.hasher.hash_one(&id), self.entries.len())));
        self.entries.push((at, parent));
    }

    fn about(&self) -> Option<About> {
        let ((conversation, folder), prompt) = self.header.clone().zip(self.first_prompt.clone())?;
        Some(About { conversation, folder, title: self.name.clone().unwrap_or(prompt) })
    }

    fn live_lines(&self) -> Vec<u64> {
        let branch = std::iter::successors(self.entries.last(), |(_, parent)| self.entries.get((*parent)?));
        let mut lines: Vec<_> = branch.map(|&(at, _)| at).collect();
        lines.reverse();
        lines
    }
}

struct Replay {
    messages: Messages,
    /// pi keeps no record of a branch that ends before its first prompt.
    has_prompt: bool,
}

impl Reader for Replay {
    fn handle_line(&mut self, line: &str, out: &mut Output) -> Option<Millis> {
        let entry: Entry = json::parse(line)?;
        match entry.r#type.as_str() {
            "message" => self.handle_message(entry.message, entry.id.clone().unwrap_or_default(), out),
            "custom_message" if entry.display == Some(true) => out.quote(Level::Info, entry.content.text()),
            "compaction" => out.compacted(),
            "branch_summary" => {
                out.notice(None, Level::Info, "Another branch was left here, and summarised.")
            }
            _ => {}
        }
        out.events.extend(entry.id.filter(|_| self.has_prompt).map(|id| Event::Bookmark { at: Some(id) }));
        parse_time(&entry.timestamp?)
    }
}

impl Replay {
    fn handle_message(&mut self, message: Message, entry: String, out: &mut Output) {
        report_usage(&message, out);
        match message.role.as_str() {
            "user" => {
                self.has_prompt = true;
                out.emit(prompted(message));
            }
            "toolResult" => {
                let result = ToolResult { content: message.content, details: message.details };
                let result = tools::result(result, message.is_error == Some(true), false);
                out.events.extend(message.tool_call_id.map(|tool| Event::ToolEnded { tool, result }));
            }
            "bashExecution" => {
                let command = message.command.unwrap_or_default();
                out.emit(Event::Prompted { text: format!("!{command}"), files: Vec::new() });
                let arguments = json!({ "command": command });
                self.messages
                    .handle_call(ToolCall { id: entry.clone(), name: "bash".into(), arguments }, out);
                let content = Content::Text(message.output.unwrap_or_default());
                let result = ToolResult { content, ..ToolResult::default() };
                let result = tools::result(result, message.exit_code != Some(0), message.exit_code.is_none());
                out.emit(Event::ToolEnded { tool: entry, result });
            }
            _ => {
                let (ending, error) = (message.stop_reason.clone(), message.error_message.clone());
                self.messages.handle_message(message, out);
                match (ending.as_deref(), error) {
                    (Some("aborted"), _) => out.emit(Event::TurnEnded(Ending::Stopped)),
                    // A retry may follow, so it need not end the turn.
                    (Some("error"), Some(error)) => out.quote(Level::Error, error),
                    _ => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
