//! The engine's invariants, checked after every step of generated sessions.

mod examples;
mod invariants;
mod sessions;

use super::*;
use crate::context::history::{History, Kind, Part, Role};

fn message(role: Role, parts: impl Into<Vec<Part>>) -> Arc<Message> {
    Arc::new(Message::new(role, parts.into()))
}

fn said(id: &str, kind: Kind, text: &str) -> Part {
    Part::new(Some(id.into()), kind, text)
}

fn history(messages: &[Arc<Message>]) -> History {
    let preamble = Preamble { system: Some("Be brief.".into()), tool_tokens: 50 };
    History { preamble, messages: messages.to_vec(), usage: None }
}
