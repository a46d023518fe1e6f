//! Shows what the user's own extensions ask and say. One that asks may wait for ever, so each gets an answer.

use std::collections::HashMap;

use pleat_protocol::document::{Answer, AskKind, Format, Level, Question, QuestionOption};

use super::{
    PROFILE,
    wire::{UiAnswer, UiRequest},
};
use crate::agents::{
    adapter::Output,
    event::{Asked, Event, Key, Text, allow, deny},
};

#[derive(Default)]
pub struct Dialogs(HashMap<Key, Dialog>);

enum Dialog {
    Confirm,
    Select(Vec<String>),
    Input,
}

impl Dialogs {
    pub fn handle_request(&mut self, request: UiRequest, out: &mut Output) {
        let UiRequest { id, method, title, message, placeholder, options, timeout, notify_type, .. } =
            request;
        let dialog = match method.as_str() {
            "confirm" => Dialog::Confirm,
            "select" => Dialog::Select(options.clone()),
            "input" | "editor" => Dialog::Input,
            "notify" | "set_editor_text" => {
                let level = match notify_type.as_deref() {
                    Some("error") => Level::Error,
                    Some("warning") => Level::Warning,
                    _ => Level::Info,
                };
                return message
                    .into_iter()
                    .filter(|text| !text.is_empty())
                    .for_each(|text| out.quote(level, text));
            }
            // These decorate the terminal.
            "setStatus" | "setWidget" | "setTitle" => return,
            _ => {
                UiAnswer::Cancelled(true).write(&id, out);
                return out.declined(PROFILE.name);
            }
        };
        // pi does not say when it has stopped waiting.
        let patience = timeout.map(|millis| format!(" that waits {} s", (millis / 1000.0).ceil()));
        let mut asked = Asked {
            detail: message.filter(|text| !text.is_empty()).map(|text| Text::new(Format::Plain, text)),
            agent_said: title,
            choices: vec![allow("Yes"), deny("No")],
            ..Asked::new(id.clone(), format!("asks, for an extension{}", patience.unwrap_or_default()))
        };
        if !matches!(dialog, Dialog::Confirm) {
            let option = |label| QuestionOption { label, description: String::new() };
            asked.questions.push(Question {
                header: String::new(),
                text: std::mem::replace(&mut asked.agent_said, placeholder).unwrap_or_default(),
                multiple: false,
                options: options.into_iter().map(option).collect(),
            });
            (asked.kind, asked.choices) = (AskKind::Question, vec![allow("Answer"), deny("Skip")]);
        }
        self.0.insert(id, dialog);
        out.emit(Event::Asked(Box::new(asked)));
    }

    pub fn handle_answer(&mut self, ask: &str, answer: &Answer, out: &mut Output) {
        let Some(dialog) = self.0.remove(ask) else { return };
        let agrees = answer.choice == allow("").id;
        let answer = match (dialog, answer.replies.first().filter(|_| agrees)) {
            (Dialog::Confirm, _) => UiAnswer::Confirmed(agrees),
            (_, None) => UiAnswer::Cancelled(true),
            (Dialog::Input, Some(reply)) => UiAnswer::Value(reply.text.clone()),
            (Dialog::Select(options), Some(reply)) => {
                let picked = reply.picked.first().and_then(|&option| options.get(option));
                match picked.or_else(|| options.iter().find(|option| *option == reply.text.trim())) {
                    Some(option) => UiAnswer::Value(option.clone()),
                    None => {
                        let text =
                            "That extension takes only one of its own options, so its question was skipped.";
                        out.notice(None, Level::Warning, text);
                        UiAnswer::Cancelled(true)
                    }
                }
            }
        };
        answer.write(ask, out);
    }
}
