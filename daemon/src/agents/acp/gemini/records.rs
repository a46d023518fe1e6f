//! Gemini CLI's records: a line about the conversation, then messages, and lines that revise earlier ones.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use pleat_protocol::{
    Millis,
    document::{Level, Setting},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{config_folder, dialect::thought, pattern, tools::RecordedCall};
use crate::{
    agents::{
        adapter::Output,
        event::{Event, Voice},
        json,
        records::format::{About, Index, Reader, Records, parse_time},
    },
    attachments::returned_image,
    process::Environment,
};

pub const RECORDS: Records = Records {
    files,
    index: |path| Box::new(Messages { folder: project_of(path), ..Messages::default() }),
    reader: |about| Box::new(Translator { folder: about.folder.clone() }),
    terminal_arguments: |conversation| vec!["--resume".into(), conversation.into()],
};

/// What Gemini CLI puts in the model's mouth after the summary that replaces a long history.
const AFTER_SUMMARY: &str = "Got it. Thanks for the additional context!";

/// Longer than any path.
const MAX_MARKER_LEN: u64 = 8 << 10;

fn files(environment: &Environment) -> Vec<PathBuf> {
    let found = glob::glob(&pattern(&config_folder(environment), "tmp/*/chats/session-*.jsonl"));
    found.into_iter().flatten().flatten().collect()
}

/// A record holds only a hash of its folder. The path is in a marker beside `chats`.
fn project_of(record: &Path) -> Option<String> {
    let marker = record.parent()?.with_file_name(".project_root");
    fs::metadata(&marker).ok().filter(|file| file.is_file() && file.len() <= MAX_MARKER_LEN)?;
    Some(fs::read_to_string(marker).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<Calls> {
    session_id: Option<String>,
    id: Option<String>,
    timestamp: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    /// Text, or a list of parts.
    content: Value,
    /// The prompt as it was typed, if files or a command were expanded in it.
    display_content: Value,
    thoughts: Option<Vec<Thought>>,
    tool_calls: Calls,
    tokens: Value,
    model: Option<String>,
    #[serde(rename = "$set")]
    set: Option<Set>,
    #[serde(rename = "$patch")]
    patch: Option<Patch>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thought {
    subject: String,
    description: String,
}

#[derive(Deserialize)]
struct Set {
    summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Patch {
    remove_ids: Vec<String>,
}

impl<Calls> Line<Calls> {
    /// Absent for results of calls, and for context that Gemini CLI or a hook wrote in the user's name.
    fn prompt(&self) -> Option<String> {
        let is_result = parts(&self.content).any(|part| part["functionResponse"].is_object());
        let typed = if self.display_content.is_null() { &self.content } else { &self.display_content };
        let is_context =
            |text: &&str| ["<session_context>", "<hook_context>"].iter().any(|it| text.starts_with(it));
        let own =
            texts(typed).take_while(|text| !text.trim().starts_with("--- Content from referenced files"));
        let text: String = own.filter(|text| !is_context(&text.trim_start())).collect();
        let has_file = parts(&self.content).any(|part| part["inlineData"].is_object());
        (self.kind == "user" && !is_result && (has_file || !text.trim().is_empty())).then_some(text)
    }

    fn follows_summary(&self) -> bool {
        self.kind == "gemini" && self.content[0]["text"] == AFTER_SUMMARY
    }
}

fn parts(content: &Value) -> impl Iterator<Item = &Value> {
    content.as_array().into_iter().flatten()
}

fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let spoken = parts(content).filter(|part| part["thought"] != true);
    content.as_str().into_iter().chain(spoken.filter_map(|part| part["text"].as_str()))
}

#[derive(Default)]
struct Messages {
    folder: Option<String>,
    conversation: Option<String>,
    first_prompt: Option<String>,
    summary: Option<String>,
    /// In the order that they were first written.
    order: Vec<Message>,
    /// By id, where each is in `order`.
    places: HashMap<String, usize>,
    /// How many of the last ones came with no other line between or after them.
    in_a_run: usize,
}

struct Message {
    id: String,
    /// Where its latest version begins.
    at: u64,
    is_shown: bool,
    follows_summary: bool,
}

impl Index for Messages {
    fn handle_line(&mut self, at: u64, line: &str) {
        let Some(line) = json::parse::<Line<IgnoredAny>>(line) else { return };
        let run = std::mem::take(&mut self.in_a_run);
        if self.first_prompt.is_none() {
            self.first_prompt = line.prompt().map(|prompt| pleat_protocol::limits::label(prompt.trim()));
        }
        if let Some(id) = &line.rewind_to {
            let from = self.places.get(id).copied().unwrap_or(0);
            self.order.drain(from..).for_each(|dead| _ = self.places.remove(&dead.id));
        } else if let Some(patch) = &line.patch {
            self.handle_patch(patch, run);
        } else if let Some(id) = &line.id {
            if let Some(&place) = self.places.get(id) {
                self.order[place].at = at;
                return;
            }
            self.places.insert(id.clone(), self.order.len());
            self.order.push(Message {
                id: id.clone(),
                at,
                is_shown: true,
                follows_summary: line.follows_summary(),
            });
            self.in_a_run = if line.content.is_array() { run + 1 } else { 0 };
        } else if let Some(set) = line.set {
            self.summary = set.summary.as_deref().map(pleat_protocol::limits::label).or(self.summary.take());
        } else if self.conversation.is_none() {
            self.conversation = line.session_id;
        }
    }

    fn about(&self) -> Option<About> {
        let first_prompt = self.first_prompt.as_ref()?;
        let title = self.summary.as_ref().unwrap_or(first_prompt).clone();
        Some(About { conversation: self.conversation.clone()?, folder: self.folder.clone()?, title })
    }

    fn live_lines(&self) -> Vec<u64> {
        self.order.iter().filter(|message| message.is_shown).map(|message| message.at).collect()
    }
}

impl Messages {
    /// When Gemini CLI shortens the history, it writes what is left anew in one run, and removes the originals.
    /// Those are what the user saw, so they stay. A removal without such a run takes back a turn that failed.
    fn handle_patch(&mut self, patch: &Patch, run: usize) {
        if run > 1 {
            self.order.iter_mut().rev().take(run).for_each(|copy| copy.is_shown = copy.follows_summary);
            return;
        }
        for &place in patch.remove_ids.iter().filter_map(|id| self.places.get(id)) {
            self.order[place].is_shown = false;
        }
    }
}

struct Translator {
    folder: String,
}

impl Reader for Translator {
    fn handle_line(&mut self, line: &str, out: &mut Output) -> Option<Millis> {
        let line: Line<Option<Vec<RecordedCall>>> = json::parse(line)?;
        let said = || texts(&line.content).collect::<String>();
        if let Some(text) = line.prompt() {
            let data = parts(&line.content).filter_map(|part| part["inlineData"]["data"].as_str());
            out.emit(Event::Prompted {
                text,
                files: data.filter_map(|data| returned_image(data.into())).collect(),
            });
        } else if line.follows_summary() {
            out.compacted();
        } else if line.kind == "gemini" {
            self.translate_reply(&line, said(), out);
        } else if line.kind == "error" {
            out.quote(Level::Error, said());
        }
        parse_time(line.timestamp.as_ref()?)
    }
}

impl Translator {
    fn translate_reply(&self, line: &Line<Option<Vec<RecordedCall>>>, said: String, out: &mut Output) {
        let thoughts =
            line.thoughts.iter().flatten().map(|it| thought(&it.subject, &it.description)).collect();
        for (voice, text) in [(Voice::Thinking, thoughts), (Voice::Reply, said)] {
            let block = format!("{} {voice:?}", line.id.as_deref().unwrap_or_default());
            out.events.extend((!text.trim().is_empty()).then_some(Event::Block {
                block,
                parent: None,
                voice,
                text,
            }));
        }
        for call in line.tool_calls.iter().flatten() {
            out.emit(Event::Tool { tool: call.id.clone(), parent: None, call: call.describe(&self.folder) });
            if call.has_ended() {
                out.emit(Event::ToolEnded { tool: call.id.clone(), result: call.result() });
                out.events.extend(call.todos());
            }
        }
        out.events.extend(
            line.model.clone().map(|model| Event::Uses { setting: Setting::Model, value: Some(model) }),
        );
        out.events.extend(line.tokens["total"].as_u64().map(|tokens| Event::ContextUsed { tokens }));
    }
}
