//! The daemon's end of `steering.js`, which is sent new messages and sends back edits.
//!
//! Invariant: while steering is off, the bridge is asked for no message and given no edit.

use pleat_protocol::context::{
    Edit, Plan,
    history::{Preamble, Role, Text},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Traits,
    said::{self, Said, Sent},
};
use crate::agents::{
    adapter::{Departure, Output},
    event::Event,
    json,
    pi::{
        PROFILE,
        wire::{UiAnswer, UiRequest},
    },
};

/// The answers that are not [`Edits`]: there is no steering, or the bridge must ask again with all that it has.
const OFF: &str = "off";
const ALL: &str = "all";

#[derive(Default)]
pub struct Hook {
    is_steering: bool,
    preamble: Preamble,
    /// For each message that the hook last saw.
    messages: Vec<Option<Sent>>,
    /// pi makes one request at a time, so it has given up on one that is replaced here.
    waiting: Option<(Held, Departure)>,
    planned: Option<Held>,
}

struct Held {
    request: String,
    /// For each message of the history, its place in the hook's list.
    places: Vec<usize>,
}

#[derive(Deserialize)]
struct Question {
    traits: Option<Traits>,
    /// Absent if it has not changed.
    preamble: Option<Opening>,
    /// How many messages are as they were. The rest follow.
    kept: usize,
    messages: Vec<Value>,
}

#[derive(Deserialize)]
struct Opening {
    system: String,
    tools: Vec<Value>,
}

#[derive(Default, Serialize)]
struct Edits {
    folds: Vec<Fold>,
    runs: Vec<Run>,
}

#[derive(Serialize)]
struct Fold {
    message: usize,
    part: usize,
    text: Text,
}

#[derive(Serialize)]
struct Run {
    from: usize,
    to: usize,
    summary: Option<(Role, Text)>,
}

impl Hook {
    pub fn set_steering(&mut self, is_on: bool) {
        self.is_steering = is_on;
    }

    pub fn handle_request(&mut self, UiRequest { id, placeholder, .. }: UiRequest, out: &mut Output) {
        let question = placeholder.filter(|question| !question.is_empty());
        let answer = match question.as_deref().map(json::parse::<Question>) {
            _ if !self.is_steering => OFF,
            Some(Some(question)) if question.kept <= self.messages.len() => return self.hold(id, question),
            Some(None) => {
                let text = format!(
                    "Steering failed, so the model was sent {}'s history as it is: Pleat cannot read its request. \
                     Updating both may help.",
                    PROFILE.name
                );
                out.emit(Event::Caveat { text });
                OFF
            }
            _ => ALL,
        };
        self.messages = Vec::new();
        UiAnswer::Value(answer.into()).write(&id, out);
    }

    pub fn poll_departure(&mut self) -> Option<Departure> {
        let (held, departure) = self.waiting.take()?;
        self.planned = Some(held);
        Some(departure)
    }

    pub fn handle_plan(&mut self, plan: Plan, out: &mut Output) {
        let Some(Held { request, places }) = self.planned.take() else { return };
        let (mut edits, place) = (Edits::default(), |message: usize| places.get(message).copied());
        for edit in plan.edits {
            match edit {
                Edit::Fold { message, part, text } => {
                    edits.folds.extend(place(message).map(|message| Fold { message, part, text }));
                }
                Edit::Run { messages, summary } => {
                    let ends = place(messages.start).zip(messages.last().and_then(place));
                    edits.runs.extend(ends.map(|(from, last)| Run { from, to: last + 1, summary }));
                }
            }
        }
        UiAnswer::Value(serde_json::to_string(&edits).unwrap_or_default()).write(&request, out);
    }

    fn hold(&mut self, request: String, Question { traits, preamble, kept, messages }: Question) {
        if let Some(Opening { system, tools }) = preamble {
            let tool_tokens = tools.iter().map(said::tool_tokens).fold(0, u32::saturating_add);
            self.preamble = Preamble { system: (!system.is_empty()).then(|| system.into()), tool_tokens };
        }
        self.messages.truncate(kept);
        self.messages
            .extend(messages.into_iter().map(|message| Said::deserialize(message).ok()?.take_sent()));
        let (places, sent): (_, Vec<_>) = self
            .messages
            .iter()
            .enumerate()
            .filter_map(|(place, sent)| Some((place, sent.as_ref()?)))
            .unzip();
        let history = said::history(self.preamble.clone(), &sent);
        let rules = traits.map(|traits| traits.rules());
        self.waiting = Some((Held { request, places }, Departure { history, rules }));
    }
}
