//! Codex's requests to the Responses API, as the gateway needs to know them.

use std::sync::OnceLock;

use axum::http::{Method, request::Parts};
use pleat_protocol::context::history::Role;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::items;
use crate::agents::{
    gateway::{Api, Outline, Piece, Purpose, field, with_field},
    json,
};

#[derive(Default)]
pub struct Responses {
    /// The conversation's own. Subagents and reviewers have theirs, at the same address.
    pub thread: OnceLock<String>,
}

#[derive(Deserialize)]
struct Metadata {
    request_kind: String,
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    input: Vec<&'a RawValue>,
    instructions: Option<String>,
    tools: Option<&'a RawValue>,
}

impl Api for Responses {
    fn purpose(&self, head: &Parts) -> Option<Purpose> {
        let header = |name| str::from_utf8(head.headers.get(name)?.as_bytes()).ok();
        let thread = header("thread-id").or(header("session_id"))?;
        if head.method != Method::POST || thread != self.thread.get()? {
            return None;
        }
        let metadata = header("x-codex-turn-metadata").and_then(json::parse::<Metadata>);
        match (head.uri.path(), metadata.as_ref().map(|it| it.request_kind.as_str())) {
            ("/responses/compact", _) | ("/responses", Some("compaction")) => Some(Purpose::Compaction),
            ("/responses", Some("turn") | None) if header("x-openai-subagent").is_none() => {
                Some(Purpose::Turn)
            }
            _ => None,
        }
    }

    fn outline<'a>(&self, _: Purpose, body: &'a str) -> serde_json::Result<Option<Outline<'a>>> {
        let Body { input, instructions, tools } = serde_json::from_str(body)?;
        let prompt = instructions.filter(|text| !text.is_empty()).map(|text| Piece::instructions(&text));
        let opening = prompt.into_iter().chain(tools.map(|tools| Piece::from_agent(tools.get()))).collect();
        Ok(Some(Outline { opening, entries: input }))
    }

    fn pieces<'a>(&self, entry: &'a str) -> Option<Vec<(&'a str, Piece)>> {
        Some(vec![(entry, items::read(entry)?)])
    }

    fn fold(&self, item: &str, digest: &str) -> Option<String> {
        let parts = |kind| json!([{"type": kind, "text": digest}]).to_string();
        if let Some(folded) = with_field(item, "output", &json!(digest).to_string()) {
            Some(folded)
        } else if field(item, "summary").is_none() {
            with_field(item, "content", &parts("output_text"))
        } else if field(item, "content").is_some_and(|content| content.contains(r#""text""#)) {
            // An open model's reasoning, which its server reads from here.
            with_field(&with_field(item, "summary", "[]")?, "content", &parts("reasoning_text"))
        } else {
            with_field(item, "summary", &parts("summary_text"))
        }
    }

    fn summary(&self, role: Role, text: &str) -> String {
        let (role, kind) =
            if role == Role::Assistant { ("assistant", "output_text") } else { ("user", "input_text") };
        json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}).to_string()
    }

    /// Roles need not alternate here.
    fn entries(&self, _: Role, items: &[&str], _: Option<&str>) -> Option<String> {
        Some(items.join(","))
    }

    /// The login may have changed since Codex started.
    fn is_subscription(&self, head: &Parts) -> bool {
        head.headers.contains_key("chatgpt-account-id")
    }
}
