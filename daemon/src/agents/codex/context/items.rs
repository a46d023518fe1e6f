//! Reads the items of the Responses API, which Codex both sends and records.

use pleat_protocol::context::history::{Kind, MEDIA_TOKENS, Obstacle, Part, Text, estimate};
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{
    gateway::{Piece, Speaker, id_from_text},
    json,
};

/// How the summary that Codex has a model write begins.
const SUMMARY: &str = "Another language model started to solve this problem";

const SEALED_SUMMARY: &str = "[A summary of the conversation so far, which only the provider can read]";

/// In tags like Codex's own notes, but they tell what the user did.
const USERS_OWN: [&str; 4] =
    ["user_shell_command", "user_action", "user_query", "send_user_message_question_reply"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    r#type: Option<String>,
    id: Option<String>,
    role: Option<String>,
    content: Value,
    summary: Value,
    encrypted_content: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    #[serde(alias = "input", alias = "action")]
    arguments: Value,
    #[serde(alias = "tools")]
    output: Value,
}

/// Absent if it is not an item.
pub fn read(json: &str) -> Option<Piece> {
    let item: Item = json::parse(json)?;
    let kind = item.r#type.as_deref().unwrap_or("message");
    Some(match (kind, item.call_id.as_deref()) {
        ("message", _) => item.message(),
        ("reasoning", _) => item.reasoning(),
        ("compaction" | "compaction_summary" | "context_compaction", _) => {
            let part = Part::new(item.id(Speaker::Person, SEALED_SUMMARY), Kind::Text, SEALED_SUMMARY);
            Piece::summary(Part { other_tokens: item.sealed_tokens(), ..part }, Obstacle::Opaque)
        }
        ("function_call_output" | "custom_tool_call_output", Some(call)) => item.result(call),
        // Such as the tools that a search has loaded.
        (_, Some(call)) if kind.ends_with("_output") => {
            let part = Part::result(call, plain(&item.output), false);
            let piece = Piece::new(Speaker::Tool, Part { fixed: Some(Obstacle::Instructions), ..part });
            Piece { stays: Some(Obstacle::Instructions), ..piece }
        }
        (_, Some(call)) if kind.ends_with("_call") => Piece::new(
            Speaker::Model,
            Part::call(call, item.name.as_deref().unwrap_or(kind), plain(&item.arguments)),
        ),
        ("image_generation_call", _) => Piece::blockless(Speaker::Model, MEDIA_TOKENS),
        // The provider ran it, so it has no result.
        _ if kind.ends_with("_call") => Piece::blockless(Speaker::Model, estimate(&plain(&item.arguments))),
        _ => Piece::from_agent(&[plain(&item.content), plain(&item.output)].concat()),
    })
}

impl Item {
    /// Without a prefix, it is taken for an id that not every request will have.
    fn id(&self, speaker: Speaker, text: &str) -> Option<Text> {
        let own = self.id.as_deref().filter(|id| id.contains('_'));
        Some(own.map_or_else(|| id_from_text(speaker, text), Into::into))
    }

    fn message(&self) -> Piece {
        let text = joined(&self.content);
        let part = |speaker, kind| Part::new(self.id(speaker, &text), kind, text.as_str());
        let is_noted = texts(&self.content).next().is_some() && texts(&self.content).all(is_note);
        match self.role.as_deref() {
            Some("assistant") => Piece::new(Speaker::Model, part(Speaker::Model, Kind::Text)),
            Some("user") if text.starts_with(SUMMARY) => {
                Piece::summary(part(Speaker::Person, Kind::Text), Obstacle::Instructions)
            }
            Some("user") if !is_noted => {
                let part =
                    Part { other_tokens: media_tokens(&self.content), ..part(Speaker::Person, Kind::User) };
                Piece { stands_alone: true, ..Piece::new(Speaker::Person, part) }
            }
            _ => Piece::instructions(&text),
        }
    }

    fn reasoning(&self) -> Piece {
        let text = texts(&self.summary).chain(texts(&self.content)).collect::<Vec<_>>().join("\n\n");
        let sealed = self.encrypted_content.as_deref().filter(|sealed| !sealed.is_empty());
        let part = Part::new(self.id(Speaker::Model, sealed.unwrap_or(&text)), Kind::Thinking, text);
        let fixed = sealed.map(|_| Obstacle::Signed);
        Piece::new(Speaker::Model, Part { other_tokens: self.sealed_tokens(), fixed, ..part })
    }

    fn result(&self, call: &str) -> Piece {
        let is_sealed = parts(&self.output).any(|part| part["type"] == "encrypted_content");
        let (other_tokens, fixed) = (media_tokens(&self.output), is_sealed.then_some(Obstacle::Opaque));
        Piece::new(
            Speaker::Tool,
            Part { other_tokens, fixed, ..Part::result(call, joined(&self.output), false) },
        )
    }

    /// Four characters of Base64 hold three bytes, and four bytes make a token.
    fn sealed_tokens(&self) -> u32 {
        let len = self.encrypted_content.as_ref().map_or(0, String::len);
        (len * 3).div_ceil(16).try_into().unwrap_or(u32::MAX)
    }
}

/// Codex gives the model AGENTS.md, and notes such as `<environment_context>`, in the user's name.
fn is_note(text: &str) -> bool {
    let text = text.trim();
    let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    let is_codexs = |tag: &str| (tag.contains('_') || tag == "skill") && !USERS_OWN.contains(&tag);
    text.starts_with("# AGENTS.md instructions")
        || tag.is_some_and(|tag| is_codexs(tag) && text.ends_with(&format!("</{tag}>")))
}

fn parts(content: &Value) -> impl Iterator<Item = &Value> {
    content.as_array().into_iter().flatten()
}

fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(parts(content).filter_map(|part| part["text"].as_str()))
}

fn joined(content: &Value) -> String {
    texts(content).collect::<Vec<_>>().join("\n")
}

fn media_tokens(content: &Value) -> u32 {
    parts(content).filter(|part| !part["text"].is_string()).fold(0, |sum, _| MEDIA_TOKENS.saturating_add(sum))
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
