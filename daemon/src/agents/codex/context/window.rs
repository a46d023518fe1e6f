//! What Codex would send its model next, from its session file.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use pleat_protocol::context::history::{History, Kind, Obstacle, Part, Text};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::items;
use crate::agents::{
    codex::wire::TokenUsage,
    gateway::{Conversation, Piece, Speaker, id_from_text},
    json,
    records::read_start_of,
    route::Window,
};

/// Each rewind makes a fork, whose file begins where that of its source leaves off.
const MAX_ANCESTORS: usize = 1_000;

#[derive(Default)]
struct Rollout {
    /// The system prompt.
    prompt: Option<Text>,
    steps: Vec<Step>,
    /// Where each turn begins in `steps`, and by its id which turn it is.
    turns: Vec<usize>,
    turns_by_id: HashMap<String, usize>,
    /// Where the turn of each of the user's prompts begins.
    prompts: Vec<usize>,
    tokens_so_far: u64,
    replay: Replay,
}

enum Step {
    Item(Piece),
    /// A compaction replaces all that came before.
    Afresh,
    Counted(u64),
}

/// The conversation after so many steps.
#[derive(Default)]
struct Replay {
    steps: usize,
    conversation: Conversation,
    unaccounted: Option<u32>,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: String,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(Deserialize)]
struct Header {
    base_instructions: Option<Instructions>,
    history_base: Option<Base>,
}

#[derive(Deserialize)]
struct Instructions {
    text: String,
}

#[derive(Deserialize)]
struct Base {
    thread_id: String,
    end_byte_offset: u64,
}

#[derive(Deserialize)]
struct Compacted {
    #[serde(default)]
    message: String,
    replacement_history: Option<Vec<Box<RawValue>>>,
}

#[derive(Deserialize)]
struct Happening {
    r#type: String,
    turn_id: Option<String>,
    num_turns: Option<usize>,
    info: Option<TokenUsage>,
}

/// This blocks.
pub fn open(path: &Path) -> Box<dyn Window> {
    let (mut ancestors, mut seen) = (Vec::<(PathBuf, u64)>::new(), HashSet::from([path.to_owned()]));
    while ancestors.len() < MAX_ANCESTORS
        && let Some(base) = base_of(ancestors.last().map_or(path, |(file, _)| file))
        && let Some(file) = files_of(path, &base.thread_id).find(|file| seen.insert(file.clone()))
    {
        ancestors.push((file, base.end_byte_offset));
    }
    let mut rollout = Rollout::default();
    for (file, end) in ancestors.iter().rev() {
        read_start_of(file, *end, |line| rollout.handle_line(line));
    }
    Box::new(rollout)
}

fn base_of(file: &Path) -> Option<Base> {
    let mut header = None::<Header>;
    read_start_of(file, 1, |line| {
        header = serde_json::from_str(line).ok().and_then(|line: Line<'_>| json::parse(line.payload.get()));
    });
    header?.history_base
}

/// `beside` is in `sessions/<year>/<month>/<day>`.
fn files_of(beside: &Path, thread: &str) -> impl Iterator<Item = PathBuf> {
    let home = glob::Pattern::escape(&beside.ancestors().nth(5).unwrap_or(beside).to_string_lossy());
    let name = format!("rollout-*{}.jsonl", glob::Pattern::escape(&thread.replace('/', "")));
    let folders = ["sessions/*/*/*", "archived_sessions"].into_iter();
    folders.flat_map(move |folder| glob::glob(&format!("{home}/{folder}/{name}"))).flatten().flatten()
}

impl Window for Rollout {
    fn handle_line(&mut self, line: &str) {
        let Ok(Line { r#type, payload }) = serde_json::from_str(line) else { return };
        let payload = payload.get();
        match r#type.as_str() {
            "session_meta" => {
                let prompt = json::parse(payload).and_then(|header: Header| header.base_instructions);
                self.prompt = prompt.map(|prompt| prompt.text.into()).or(self.prompt.take());
            }
            "response_item" => items::read(payload).into_iter().for_each(|piece| self.add(piece)),
            "compacted" => json::parse(payload).into_iter().for_each(|it| self.compact(it)),
            "event_msg" => json::parse(payload).into_iter().for_each(|it| self.handle_happening(it)),
            _ => {}
        }
    }

    fn history(&mut self, bookmark: Option<&str>) -> History {
        let next_turn = bookmark.and_then(|turn| self.turns.get(self.turns_by_id.get(turn)? + 1));
        let end = next_turn.copied().unwrap_or(self.steps.len());
        if self.replay.steps > end {
            self.replay = Replay::default();
        }
        let Replay { steps, conversation, unaccounted } = &mut self.replay;
        let whole = |conversation: &Conversation| {
            let mut whole = conversation.clone();
            self.prompt.iter().for_each(|prompt| whole.begin_with(prompt));
            whole
        };
        for step in &self.steps[std::mem::replace(steps, end)..end] {
            match step {
                Step::Item(piece) => conversation.push(piece),
                Step::Afresh => *conversation = Conversation::default(),
                Step::Counted(tokens) => {
                    conversation.count(*tokens);
                    *unaccounted = unaccounted.or_else(|| whole(conversation).unaccounted());
                }
            }
        }
        whole(conversation).into_history(*unaccounted)
    }
}

impl Rollout {
    fn add(&mut self, piece: Piece) {
        if piece.part.as_ref().is_some_and(|part| part.kind == Kind::User) {
            let turn = self.turns.last().copied().filter(|turn| self.prompts.last() < Some(turn));
            self.prompts.push(turn.unwrap_or(self.steps.len()));
        }
        self.steps.push(Step::Item(piece));
    }

    fn compact(&mut self, Compacted { message, replacement_history }: Compacted) {
        self.steps.push(Step::Afresh);
        if let Some(kept) = replacement_history {
            self.steps.extend(kept.iter().filter_map(|item| items::read(item.get())).map(Step::Item));
        } else {
            let part = Part::new(Some(id_from_text(Speaker::Person, &message)), Kind::Text, message);
            self.steps.push(Step::Item(Piece::summary(part, Obstacle::Instructions)));
        }
    }

    fn handle_happening(&mut self, happening: Happening) {
        match (happening.r#type.as_str(), happening.turn_id, happening.info) {
            ("task_started", Some(turn), _) => {
                self.turns_by_id.insert(turn, self.turns.len());
                self.turns.push(self.steps.len());
            }
            // Codex repeats its figures, as when it resumes.
            ("token_count", _, Some(usage)) if self.tokens_so_far != usage.total.total_tokens => {
                self.tokens_so_far = usage.total.total_tokens;
                self.steps.push(Step::Counted(usage.last.input_tokens));
            }
            ("thread_rolled_back", ..) => {
                let kept = self.prompts.len().saturating_sub(happening.num_turns.unwrap_or(0));
                let end = self.prompts.split_off(kept).first().copied().unwrap_or(self.steps.len());
                self.steps.truncate(end);
                self.turns.truncate(self.turns.partition_point(|&turn| turn < end));
                self.replay = Replay::default();
            }
            _ => {}
        }
    }
}
