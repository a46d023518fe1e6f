//! One of pi's messages as the model reads it. The session file and the hook both come through here, so they agree.

use std::sync::Arc;

use pleat_protocol::context::{
    digest,
    history::{History, Kind, MEDIA_TOKENS, Message, Obstacle, Part, Preamble, Role, Usage, estimate},
};
use serde::Deserialize;
use serde_json::Value;

use crate::agents::pi::wire;

/// In place of a signature, pi notes which field of an OpenAI-style reply held the reasoning.
const NOT_SIGNATURES: [&str; 4] = ["", "reasoning", "reasoning_content", "reasoning_text"];

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Said {
    pub role: String,
    pub content: Option<Content>,
    pub timestamp: u64,
    pub summary: String,
    usage: Option<wire::Usage>,
    stop_reason: Option<String>,
    tool_call_id: String,
    is_error: Option<bool>,
    command: String,
    output: Option<String>,
    exclude_from_context: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block {
    r#type: String,
    #[serde(alias = "thinking")]
    text: String,
    thinking_signature: Option<String>,
    id: String,
    name: String,
    arguments: Value,
}

/// A message that reaches the model.
#[derive(Clone)]
pub struct Sent {
    message: Arc<Message>,
    at: u64,
    /// For a reply, what the provider counted in the request that led to it.
    counted: Option<u64>,
    is_compaction: bool,
}

impl Said {
    pub fn new(role: &str, timestamp: u64) -> Self {
        Self { role: role.into(), timestamp, ..Self::default() }
    }

    /// Absent if pi leaves it off the wire. It keeps all but its content.
    pub fn take_sent(&mut self) -> Option<Sent> {
        let (blocks, at) = (self.take_blocks(), self.timestamp);
        let media = blocks.iter().filter(|block| block.r#type == "image").count();
        let other_tokens = MEDIA_TOKENS.saturating_mul(media.try_into().unwrap_or(u32::MAX));
        let words = |id: String, text: String| Part::new(Some(id.into()), Kind::User, text);
        let mut parts = match self.role.as_str() {
            "assistant" if matches!(self.stop_reason.as_deref(), Some("error" | "aborted")) => return None,
            "assistant" => blocks.into_iter().enumerate().map(|(n, block)| block.into_part(at, n)).collect(),
            "toolResult" => {
                vec![Part::result(&self.tool_call_id, text(&blocks), self.is_error == Some(true))]
            }
            "user" => vec![words(format!("u:{at}"), text(&blocks))],
            // An extension's message is given a new time when it is recorded.
            "custom" => vec![words(format!("x:{}", digest::code(&text(&blocks))), text(&blocks))],
            "compactionSummary" | "branchSummary" => {
                vec![words(format!("s:{at}"), std::mem::take(&mut self.summary))]
            }
            "bashExecution" if self.exclude_from_context != Some(true) => {
                let output = self.output.take().unwrap_or_default();
                vec![words(format!("b:{at}"), format!("Ran `{}`\n```\n{output}\n```", self.command))]
            }
            _ => return None,
        };
        let role = if self.role == "assistant" { Role::Assistant } else { Role::User };
        parts.iter_mut().filter(|_| role == Role::User).for_each(|part| part.other_tokens = other_tokens);
        parts.iter().any(Part::is_block).then(|| Sent {
            message: Arc::new(Message::new(role, parts)),
            at,
            counted: self.usage.map(|usage| usage.input()).filter(|&it| it > 0 && role == Role::Assistant),
            is_compaction: self.role == "compactionSummary",
        })
    }

    pub fn take_text(&mut self) -> String {
        text(&self.take_blocks())
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        match self.content.take() {
            Some(Content::Text(text)) => vec![Block { r#type: "text".into(), text, ..Block::default() }],
            Some(Content::Blocks(blocks)) => blocks,
            None => Vec::new(),
        }
    }
}

impl Block {
    /// Every block gives one, so that a part's index is its block's.
    fn into_part(self, at: u64, index: usize) -> Part {
        let id = Some(format!("a:{at}:{index}").into());
        let signature = self.thinking_signature.filter(|it| !NOT_SIGNATURES.contains(&it.as_str()));
        match (self.r#type.as_str(), signature) {
            ("toolCall", _) => Part::call(&self.id, &self.name, self.arguments.to_string()),
            ("text", _) => Part::new(id, Kind::Text, self.text),
            ("thinking", None) => Part::new(id, Kind::Thinking, self.text),
            ("thinking", Some(signature)) => Part {
                // Reasoning that is not shown is all in its signature.
                other_tokens: if self.text.is_empty() { estimate(&signature) } else { 0 },
                fixed: Some(Obstacle::Signed),
                ..Part::new(id, Kind::Thinking, self.text)
            },
            _ => Part::new(id, Kind::Text, ""),
        }
    }
}

fn text(blocks: &[Block]) -> String {
    let texts = blocks.iter().filter(|block| block.r#type == "text").map(|block| block.text.as_str());
    texts.collect::<Vec<_>>().join("\n")
}

pub fn tool_tokens(tool: &Value) -> u32 {
    estimate(&["name", "description", "parameters"].map(|field| tool[field].to_string()).concat())
}

pub fn history(preamble: Preamble, sent: &[&Sent]) -> History {
    // A reply that a compaction has kept was counted with all that has gone.
    let since = sent.first().filter(|first| first.is_compaction).map_or(0, |summary| summary.at);
    let usage = sent.iter().enumerate().rev().find_map(|(messages, reply)| {
        reply.counted.filter(|_| reply.at >= since).map(|tokens| Usage { messages, tokens })
    });
    History { preamble, messages: sent.iter().map(|sent| sent.message.clone()).collect(), usage }
}
