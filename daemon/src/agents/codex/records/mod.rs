//! Codex's session files, which it calls rollouts: a header, and then all that happened, in order.

pub mod calls;
pub mod wire;

use std::path::PathBuf;

use pleat_protocol::{
    Millis,
    document::{Level, Setting},
    limits::label,
};
use serde::Deserialize;

use self::{
    calls::Calls,
    wire::{Happening, Header, Line, Payload, WrittenItem, WrittenKind},
};
use super::{
    failures, items,
    wire::{Item, Part},
};
use crate::{
    agents::{
        adapter::Output,
        event::{Ending, Event},
        json,
        records::format::{About, Index, Reader, Records, parse_time},
    },
    process::Environment,
};

pub const RECORDS: Records = Records {
    files,
    index: |_| Box::<Turns>::default(),
    reader: |about| Box::new(Replay { folder: about.folder.clone(), ..Replay::default() }),
    terminal_arguments: |conversation| vec!["resume".into(), conversation.into()],
};

pub fn home(environment: &Environment) -> PathBuf {
    environment.path_in("CODEX_HOME").unwrap_or_else(|| environment.home().join(".codex"))
}

fn files(environment: &Environment) -> Vec<PathBuf> {
    let own = home(environment);
    let pattern = format!("{}/sessions/*/*/*/rollout-*.jsonl", glob::Pattern::escape(&own.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().filter(|file| file.is_absolute()).collect()
}

/// A line without its content, which is nearly all of a file.
#[derive(Deserialize)]
struct Outline {
    r#type: String,
    payload: Kinds,
}

#[derive(Deserialize)]
struct Kinds {
    r#type: Option<String>,
    item: Option<super::wire::Tagged>,
}

#[derive(Default)]
struct Turns {
    header: Option<Header>,
    first_prompt: Option<String>,
    lines: Vec<u64>,
    /// The position in `lines` of each prompt.
    prompts: Vec<usize>,
}

impl Index for Turns {
    fn handle_line(&mut self, at: u64, line: &str) {
        let Some(Outline { r#type, payload: Kinds { r#type: kind, item } }) = json::parse(line) else {
            return;
        };
        let payload = || Line::parse(line).map(|line| line.payload);
        match item.map(|item| item.r#type).or(kind).as_deref().unwrap_or(&r#type) {
            // A fork in the older format repeats its source's header after its own.
            "session_meta" if self.header.is_some() => return,
            "session_meta" => {
                if let Some(Payload::SessionMeta(header)) = payload() {
                    self.header = Some(header);
                }
            }
            "thread_rolled_back" => {
                if let Some(Payload::EventMsg(Happening::ThreadRolledBack { num_turns })) = payload() {
                    let undone = self.prompts.split_off(self.prompts.len().saturating_sub(num_turns));
                    self.lines.truncate(undone.first().copied().unwrap_or(usize::MAX));
                }
                return;
            }
            "UserMessage" | "user_message" => {
                self.prompts.push(self.lines.len());
                if self.first_prompt.is_none() {
                    let mut out = Output::default();
                    Replay::default().handle_line(line, &mut out);
                    let prompt = |event| {
                        if let Event::Prompted { text, .. } = event { Some(label(&text)) } else { None }
                    };
                    self.first_prompt = out.events.into_iter().find_map(prompt);
                }
            }
            // The model's own copy of what the events tell.
            "message" | "reasoning" => return,
            _ => {}
        }
        self.lines.push(at);
    }

    fn about(&self) -> Option<About> {
        let header = self.header.as_ref().filter(|header| !header.source.is_object())?;
        Some(About {
            conversation: header.id.clone(),
            folder: header.cwd.clone(),
            title: self.first_prompt.clone()?,
        })
    }

    fn live_lines(&self) -> Vec<u64> {
        self.lines.clone()
    }
}

#[derive(Default)]
struct Replay {
    folder: String,
    calls: Calls,
    tokens_so_far: u64,
}

impl Reader for Replay {
    fn handle_line(&mut self, line: &str, out: &mut Output) -> Option<Millis> {
        let Line { timestamp, payload } = Line::parse(line)?;
        match payload {
            Payload::SessionMeta(header) if !header.history_base.is_null() => {
                let text =
                    "This conversation is a fork. Codex remembers what came before, which is not shown here.";
                out.notice(None, Level::Info, text);
            }
            Payload::SessionMeta(_) => {}
            Payload::TurnContext { model } => {
                out.emit(Event::Uses { setting: Setting::Model, value: Some(model) })
            }
            Payload::ResponseItem(item) => self.calls.handle(&self.folder, item, out),
            Payload::EventMsg(happening) => self.handle_happening(happening, out),
        }
        parse_time(&timestamp?)
    }
}

impl Replay {
    fn handle_happening(&mut self, happening: Happening, out: &mut Output) {
        let bookmark = |turn: Option<String>| turn.map(|turn| Event::Bookmark { at: Some(turn) });
        let text = |text| Part { text: Some(text), ..Part::default() };
        let (id, kind) = match happening {
            Happening::ItemCompleted {
                item: WrittenItem { kind: WrittenKind::UserMessage { content }, .. },
                turn_id,
            } => {
                self.handle_prompt(content, out);
                return out.events.extend(bookmark(turn_id));
            }
            Happening::UserMessage { message, images } => {
                let images =
                    images.into_iter().flatten().map(|url| Part { data: Some(url), ..Part::default() });
                return self.handle_prompt([text(message)].into_iter().chain(images).collect(), out);
            }
            Happening::TaskComplete { turn_id, error } => {
                out.events.extend(bookmark(turn_id));
                return out
                    .events
                    .extend(error.map(|error| Event::TurnEnded(Ending::Failed(failures::explain(error)))));
            }
            Happening::TurnAborted { turn_id } => {
                return out
                    .events
                    .extend(bookmark(turn_id).into_iter().chain([Event::TurnEnded(Ending::Stopped)]));
            }
            Happening::TokenCount { info: Some(usage) } => {
                self.calls.end_step();
                if std::mem::replace(&mut self.tokens_so_far, usage.total.total_tokens)
                    != usage.total.total_tokens
                {
                    out.emit(usage.last.spent());
                }
                return out.events.extend(usage.context());
            }
            Happening::ItemCompleted { item: WrittenItem { id, kind }, .. } => (id, kind),
            Happening::AgentMessage { message } => {
                (String::new(), WrittenKind::AgentMessage { content: vec![text(message)] })
            }
            Happening::AgentReasoning { text } => {
                (String::new(), WrittenKind::Reasoning { summary_text: vec![text], raw_content: Vec::new() })
            }
            Happening::PatchApplyEnd { call_id, patch } => (call_id, WrittenKind::FileChange(patch)),
            Happening::WebSearchEnd { call_id, query } => (call_id, WrittenKind::WebSearch { query }),
            Happening::ContextCompacted => (String::new(), WrittenKind::ContextCompaction),
            Happening::TaskStarted { .. }
            | Happening::ThreadRolledBack { .. }
            | Happening::TokenCount { .. } => return,
        };
        self.calls.note_item(&id);
        items::show(&self.folder, Item { id, kind: kind.into_live() }, true, None, out);
    }

    fn handle_prompt(&mut self, content: Vec<Part>, out: &mut Output) {
        self.calls = Calls::default();
        let (text, files) = items::text_and_images(content);
        out.emit(Event::Prompted { text, files });
    }
}
