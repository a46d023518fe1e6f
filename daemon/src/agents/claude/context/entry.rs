//! What one row of a transcript puts before the model.

use pleat_protocol::context::history::{
    Kind, MEDIA_TOKENS, Message, Obstacle, Part, Preamble, Role, Text, estimate,
};
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{
    claude::{
        records::row::{Row, Said},
        wire::{Block, Content},
    },
    json,
};

/// Claude Code adds these again once they are missing, or whenever they are called for.
const RENEWED: &[&str] = &[
    "agent_listing_delta",
    "date",
    "deferred_tools_delta",
    "environment",
    "instructions",
    "mcp_instructions_delta",
    "model",
    "remote_session_change",
    "session_context",
    "skill_listing",
    "task_reminder",
    "todo_reminder",
];

pub enum Share {
    Entry(Entry),
    Rider(Rider),
    Nothing,
}

/// A row that a hook is shown, and can keep, leave out or replace.
pub struct Entry {
    pub message: Message,
    /// The id of the reply that it is a block of.
    pub reply: Option<String>,
    /// How many tokens that reply's request had.
    pub counted: Option<u64>,
    /// Whether it has the user's role and is neither their words nor a result, like what a command printed.
    pub is_aside: bool,
}

/// A row that no hook is shown. It stays exactly as long as the entry before it is kept.
pub struct Rider {
    pub tokens: u32,
    /// Its text, if it would be missed.
    pub lasting: Option<String>,
    /// What the user said in the middle of a turn.
    pub prompt: Option<Part>,
}

#[derive(Deserialize)]
struct Attached {
    #[serde(default)]
    rendered: Vec<Rendered>,
}

#[derive(Deserialize)]
struct Rendered {
    content: Content,
}

#[derive(Deserialize)]
pub struct Shaped {
    shape: Shape,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Shape {
    system: Option<Content>,
    tools: Vec<Value>,
}

impl Shaped {
    pub fn preamble(self) -> Preamble {
        let Shape { system, tools } = self.shape;
        let loaded = tools.iter().filter(|tool| tool["defer_loading"] != true);
        Preamble {
            system: system.map(|system| read(&system).text.into()),
            tool_tokens: loaded.map(|tool| estimate(&tool.to_string())).fold(0, u32::saturating_add),
        }
    }
}

impl Share {
    pub fn of(row: &Row, said: Said, line: &str) -> Self {
        let id = row.copy_of.as_ref().or(row.uuid.as_ref()).map_or("", String::as_str);
        match (&row.message, row.attachment_type(), said) {
            (Some(body), _, _) if row.is_meta == Some(true) => {
                let words = read(&body.content);
                let (tokens, is_caveat) = (words.tokens(), words.text.starts_with("<local-command-caveat>"));
                Self::Rider(Rider { tokens, lasting: (!is_caveat).then_some(words.text), prompt: None })
            }
            (Some(_), _, Said::Failed(_)) => Self::Nothing,
            (Some(body), _, said) => {
                let is_reply = row.r#type == "assistant";
                let is_spoken = matches!(said, Said::Prompt(_) | Said::Command(_) | Said::Results);
                Self::Entry(Entry {
                    message: message(id, if is_reply { Role::Assistant } else { Role::User }, &body.content),
                    reply: is_reply.then(|| body.id.clone()),
                    counted: body.usage.as_ref().map(|usage| usage.input()).filter(|&tokens| tokens > 0),
                    is_aside: !is_reply && !is_spoken && row.is_compact_summary != Some(true),
                })
            }
            (None, _, Said::Prompt(text)) => {
                let prompt = Part::new(Some(format!("u:{id}").into()), Kind::User, &*text);
                let tokens = row.content().map_or(0, |content| read(content).media_tokens);
                Self::Rider(Rider { tokens, lasting: Some(text), prompt: Some(prompt) })
            }
            (None, Some(kind), _) => {
                let rendered = json::parse::<Attached>(line).map(|it| it.rendered).unwrap_or_default();
                let (texts, mut tokens) = (rendered.iter().map(|it| read(&it.content)), 0_u32);
                let texts = texts.inspect(|words| tokens = tokens.saturating_add(words.tokens()));
                let text = texts.map(|words| words.text).collect::<Vec<_>>().join("\n");
                let lasting = (tokens > 0 && !RENEWED.contains(&kind)).then_some(text);
                Self::Rider(Rider { tokens, lasting, prompt: None })
            }
            (None, None, _) => Self::Nothing,
        }
    }
}

impl Entry {
    pub fn is_reasoning(&self) -> bool {
        self.message.role == Role::Assistant
            && self.message.stays.is_none()
            && self.message.parts.iter().all(|part| part.kind == Kind::Thinking)
    }
}

/// A hook can make only text, calls, and results that are text.
fn message(id: &str, role: Role, content: &Content) -> Message {
    let named = |prefix: &str| Some(Text::from(format!("{prefix}:{id}")));
    let words = read(content);
    let mut parts = Vec::new();
    for block in if let Content::Blocks(blocks) = content { &blocks[..] } else { &[] } {
        let signed = |text: &str| Part {
            fixed: Some(Obstacle::Signed),
            other_tokens: u32::from(text.is_empty()),
            ..Part::new(named("t"), Kind::Thinking, text)
        };
        parts.extend(match block {
            Block::Thinking { thinking } => Some(signed(thinking)),
            Block::RedactedThinking => Some(signed("")),
            Block::ToolUse { id, name, input } => Some(Part::call(id, name, input.to_string())),
            Block::ToolResult { tool_use_id, content, is_error } => {
                let Words { text, media_tokens, obstacle } = content.as_ref().map(read).unwrap_or_default();
                let result = Part::result(tool_use_id, text, *is_error == Some(true));
                Some(Part { other_tokens: media_tokens, fixed: obstacle, ..result })
            }
            _ => None,
        });
    }
    if !words.text.is_empty() && role == Role::User {
        parts.push(Part::new(named("u"), Kind::User, words.text));
    } else if !words.text.is_empty() {
        let after_thinking = parts.iter().take_while(|part| part.kind == Kind::Thinking).count();
        parts.insert(after_thinking, Part::new(named("a"), Kind::Text, words.text));
    }
    let mut of_results = parts.iter().filter(|part| part.kind == Kind::ToolResult).map(|part| part.fixed);
    let stays = words.obstacle.or(of_results.find_map(|fixed| fixed));
    Message { role, parts, other_tokens: words.media_tokens, stays }
}

/// Content, apart from its reasoning, calls and results.
#[derive(Default)]
struct Words {
    text: String,
    media_tokens: u32,
    obstacle: Option<Obstacle>,
}

impl Words {
    fn tokens(&self) -> u32 {
        estimate(&self.text).saturating_add(self.media_tokens)
    }
}

fn read(content: &Content) -> Words {
    let blocks = match content {
        Content::Text(text) => return Words { text: text.clone(), ..Words::default() },
        Content::Blocks(blocks) => blocks,
    };
    let (mut words, mut texts) = (Words::default(), Vec::new());
    for block in blocks {
        match block {
            Block::Text { text } => texts.push(text.as_str()),
            Block::Image { .. } | Block::Document => {
                words.media_tokens = words.media_tokens.saturating_add(MEDIA_TOKENS);
                words.obstacle = Some(Obstacle::Media);
            }
            Block::Other => words.obstacle = words.obstacle.or(Some(Obstacle::Opaque)),
            _ => {}
        }
    }
    Words { text: texts.join("\n"), ..words }
}
