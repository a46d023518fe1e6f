//! The daemon's end of `aside.js`.

use pleat_conductors::wire::Completion;
use serde::{Deserialize, Serialize};

use super::{
    Pi, Sent, bridge,
    wire::{Command, Message},
};
use crate::agents::{adapter::Output, aside::Answer, json};

#[derive(Serialize)]
pub struct Question {
    aside: u64,
    request: Option<Completion>,
}

#[derive(Deserialize)]
struct Reply {
    aside: u64,
    message: Message,
}

impl Pi {
    pub(super) fn ask_aside(&mut self, aside: u64, request: Option<Completion>, out: &mut Output) {
        let question = Question { aside, request };
        // RPC has no command of ours, and in a terminal the user would see one that is registered.
        let command = match self.terminal_ticket {
            Some(_) => Command::Aside(question),
            None => {
                Command::prompt(format!("/{} {}", bridge::ASIDE, serde_json::json!(question)), Vec::new())
            }
        };
        self.send(Sent::Aside(aside), command, out);
    }
}

pub fn read_answer(status: &str) -> Option<(u64, Answer)> {
    let Reply { aside, message } = json::parse(status)?;
    let text = match message.stop_reason.as_deref() {
        Some("stop") => Ok(message.content.text()),
        Some("length") => Err("The reply was cut short.".into()),
        _ => Err(message.error_message.unwrap_or("The model gave no answer.".into())),
    };
    let usage = message.usage.unwrap_or_default();
    Some((
        aside,
        Answer {
            text,
            input_tokens: usage.input(),
            output_tokens: usage.output,
            micro_usd: usage.micro_usd(),
        },
    ))
}
