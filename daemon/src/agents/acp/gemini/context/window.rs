//! What Gemini CLI would send its model next, from its session file.

use std::collections::{BTreeMap, HashMap, HashSet};

use pleat_protocol::context::history::{History, Kind, Text};
use serde::Deserialize;
use serde_json::Value;

use super::parts::{self, Call};
use crate::{
    agents::{
        gateway::{Conversation, Piece, Speaker},
        json,
        route::Window,
    },
    context::note_first_seen,
};

#[derive(Default)]
pub struct Record {
    /// By a number that rises with their order.
    messages: BTreeMap<u64, Message>,
    /// By their ids.
    numbers: HashMap<String, u64>,
    next_number: u64,
    /// Each result as the model first read it, by its id.
    first_seen: HashMap<Text, Text>,
    unaccounted: Option<u32>,
}

struct Message {
    is_models: bool,
    content: Vec<Piece>,
    /// A reply has these apart from its content. Only an older record has the results nowhere else.
    calls: Vec<Piece>,
    results: Vec<Piece>,
    /// What the provider counted in the request that it answers.
    counted: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    id: Option<String>,
    r#type: String,
    /// Text, a part, or a list of either.
    content: Option<Value>,
    tool_calls: Option<Vec<RecordedCall>>,
    tokens: Option<Tokens>,
    #[serde(rename = "$set")]
    set: Option<Set>,
    #[serde(rename = "$patch")]
    patch: Option<Patch>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
}

#[derive(Deserialize)]
struct RecordedCall {
    #[serde(flatten)]
    call: Call,
    #[serde(default)]
    result: Value,
}

#[derive(Deserialize)]
struct Tokens {
    input: Option<u64>,
}

#[derive(Deserialize)]
struct Set {
    messages: Option<Vec<Line>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Patch {
    id: Option<String>,
    content: Option<Value>,
    updates: Vec<Self>,
    remove_ids: Vec<String>,
    /// These go to the end, in this order.
    order_ids: Vec<String>,
}

impl Window for Record {
    fn handle_line(&mut self, line: &str) {
        match json::parse(line) {
            Some(Line { rewind_to: Some(id), .. }) => {
                let from = self.numbers.get(&id).filter(|number| self.messages.contains_key(number));
                self.messages.split_off(from.unwrap_or(&0));
            }
            Some(Line { patch: Some(patch), .. }) => self.handle_patch(patch),
            Some(Line { set: Some(Set { messages: Some(messages) }), .. }) => {
                self.messages.clear();
                messages.into_iter().for_each(|message| self.put(message));
            }
            Some(message) => self.put(message),
            None => {}
        }
    }

    /// Gemini CLI is never rewound to a bookmark.
    fn history(&mut self, _: Option<&str>) -> History {
        let mut history = self.conversation().into_history(self.unaccounted);
        note_first_seen(&mut history, |id| self.first_seen.get(id).cloned());
        history
    }
}

impl Record {
    fn put(&mut self, line: Line) {
        let Some(id) = line.id.filter(|_| matches!(line.r#type.as_str(), "user" | "gemini")) else { return };
        let (is_models, counted) = (line.r#type == "gemini", line.tokens.and_then(|tokens| tokens.input));
        let content = self.read_content(&line.content.unwrap_or_default(), is_models);
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for RecordedCall { call, result } in line.tool_calls.into_iter().flatten() {
            let call = call.into_piece();
            results.extend(pieces(&result, false).find(|result| call_of(result) == call_of(&call)));
            calls.push(call);
        }
        let known = self.numbers.get(&id).copied().filter(|number| self.messages.contains_key(number));
        let number = known.unwrap_or_else(|| self.renumber(id));
        self.messages.insert(number, Message { is_models, content, calls, results, counted });
        if self.unaccounted.is_none() && counted.is_some() {
            self.unaccounted = Some(self.conversation().unaccounted().unwrap_or(0));
        }
    }

    fn handle_patch(&mut self, patch: Patch) {
        if let Some((&number, content)) = patch.id.and_then(|id| self.numbers.get(&id)).zip(patch.content)
            && let Some(message) = self.messages.remove(&number)
        {
            let content = self.read_content(&content, message.is_models);
            self.messages.insert(number, Message { content, ..message });
        }
        patch.updates.into_iter().for_each(|update| self.handle_patch(update));
        for number in patch.remove_ids.iter().filter_map(|id| self.numbers.remove(id)) {
            self.messages.remove(&number);
        }
        for id in patch.order_ids {
            if let Some(message) = self.numbers.get(&id).and_then(|number| self.messages.remove(number)) {
                let number = self.renumber(id);
                self.messages.insert(number, message);
            }
        }
    }

    /// Gives it the last place.
    fn renumber(&mut self, id: String) -> u64 {
        self.next_number += 1;
        self.numbers.insert(id, self.next_number);
        self.next_number
    }

    fn read_content(&mut self, content: &Value, is_models: bool) -> Vec<Piece> {
        let content: Vec<_> = pieces(content, is_models).collect();
        for part in
            content.iter().filter(|piece| piece.speaker == Speaker::Tool).flat_map(|piece| &piece.part)
        {
            part.id.iter().for_each(|id| _ = self.first_seen.entry(id.clone()).or_insert(part.text.clone()));
        }
        content
    }

    fn conversation(&self) -> Conversation {
        let from_users = self.messages.values().filter(|message| !message.is_models);
        let answered: HashSet<_> =
            from_users.flat_map(|message| &message.content).filter_map(call_of).collect();
        let mut conversation = Conversation::default();
        for Message { content, calls, results, counted, .. } in self.messages.values() {
            let has_calls = content.iter().any(|piece| call_of(piece).is_some());
            content
                .iter()
                .chain(calls.iter().filter(|_| !has_calls))
                .for_each(|piece| conversation.push(piece));
            counted.iter().for_each(|&tokens| conversation.count(tokens));
            let unanswered =
                results.iter().filter(|result| call_of(result).is_some_and(|it| !answered.contains(it)));
            unanswered.for_each(|result| conversation.push(result));
        }
        conversation
    }
}

/// Without thoughts and empty texts, which are never sent.
fn pieces(content: &Value, is_models: bool) -> impl Iterator<Item = Piece> {
    let all = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter();
    let read = all.filter_map(move |part| match part {
        Value::String(text) => Some(parts::words(text, is_models)),
        Value::Object(_) => parts::read(&part.to_string(), is_models),
        _ => None,
    });
    read.filter(|piece| piece.part.as_ref().is_none_or(|part| part.is_block() && part.kind != Kind::Thinking))
}

fn call_of(piece: &Piece) -> Option<&Text> {
    piece.part.as_ref()?.call.as_ref()
}
