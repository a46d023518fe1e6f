//! An agent's conversation as its model reads it, in terms that belong to no vendor's API.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Shared, because a history is copied for every request.
pub type Text = Arc<str>;

/// For an image or a document, whose true cost only the provider knows. It is about that of a full-screen image.
pub const MEDIA_TOKENS: u32 = 1_500;

/// What a provider adds around each part.
const FRAME_TOKENS: u32 = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub preamble: Preamble,
    pub messages: Vec<Arc<Message>>,
    /// Of the latest request whose reply is among the messages.
    pub usage: Option<Usage>,
}

/// What every request begins with, and nothing can reclaim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    /// Absent if the agent does not tell.
    pub system: Option<Text>,
    /// The [`estimate`] of the tools' schemas.
    pub tool_tokens: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// How many of the messages the request held.
    pub messages: usize,
    /// As the provider counted them: input, cache read and cache write.
    pub tokens: u64,
}

/// The unit that can be removed. All that the model wrote in one reply is one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
    /// The estimate of what it holds besides its parts, such as an image or a reminder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_tokens: u32,
    /// Why no group may remove it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stays: Option<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Tool results too.
    User,
    Assistant,
    /// From the agent itself, and outside the alternation of the other two.
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// It must come from the message, and not from its place. Repeats are told apart by their order. A part without
    /// one can be neither folded nor removed.
    pub id: Option<Text>,
    pub kind: Kind,
    /// For a call, its arguments.
    pub text: Text,
    /// The tool's name. A result without one takes its call's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_error: bool,
    /// The estimate of what goes with the text when that is folded, such as a result's image.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_tokens: u32,
    /// Why it cannot be folded. Signed reasoning has [`Obstacle::Signed`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: Option<Obstacle>,
    /// The text as it was, if the agent has since cut it down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_seen: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    System,
    User,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
}

/// Why the way in which an agent is steered cannot do something reversibly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Signed,
    /// Signed reasoning follows, and the provider would reject the request rather than drop it.
    SignedLater,
    /// It holds an image or a document that could not be brought back.
    Media,
    /// Only the provider can read it.
    Opaque,
    /// The agent put it there for the model to follow.
    Instructions,
    /// The agent has attached something to it that would be lost, such as a file that was mentioned.
    Attached,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::System, Self::User, Self::Text, Self::Thinking, Self::ToolCall, Self::ToolResult];

    pub fn can_fold_alone(self) -> bool {
        matches!(self, Self::Text | Self::Thinking | Self::ToolResult)
    }

    /// What people call it.
    pub fn word(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "you",
            Self::Text => "reply",
            Self::Thinking => "thinking",
            Self::ToolCall => "call",
            Self::ToolResult => "result",
        }
    }
}

impl Message {
    pub fn new(role: Role, parts: Vec<Part>) -> Self {
        Self { role, parts, other_tokens: 0, stays: None }
    }
}

impl Part {
    pub fn new(id: Option<Text>, kind: Kind, text: impl Into<Text>) -> Self {
        let (tool, call, fixed, first_seen) = Default::default();
        Self { id, kind, text: text.into(), tool, call, is_error: false, other_tokens: 0, fixed, first_seen }
    }

    pub fn call(call: &str, tool: &str, arguments: impl Into<Text>) -> Self {
        let part = Self::new(Some(format!("c:{call}").into()), Kind::ToolCall, arguments);
        Self { tool: Some(tool.into()), call: Some(call.into()), ..part }
    }

    pub fn result(call: &str, text: impl Into<Text>, is_error: bool) -> Self {
        let part = Self::new(Some(format!("r:{call}").into()), Kind::ToolResult, text);
        Self { call: Some(call.into()), is_error, ..part }
    }

    /// Whether it makes a block. Reasoning that is all signature does, since losing it has a price.
    pub fn is_block(&self) -> bool {
        !self.text.is_empty() || self.call.is_some() || self.other_tokens > 0
    }

    /// What `recall` gives for it.
    pub fn recalled(&self) -> &Text {
        self.first_seen.as_ref().unwrap_or(&self.text)
    }

    pub fn tokens(&self) -> u32 {
        let name = self.tool.as_deref().filter(|_| self.kind == Kind::ToolCall).map_or(0, str::len);
        tokens_in(self.text.chars().count() + name).saturating_add(self.other_tokens)
    }
}

/// Of one block, digest or summary.
pub fn estimate(text: &str) -> u32 {
    tokens_in(text.chars().count())
}

fn tokens_in(characters: usize) -> u32 {
    u32::try_from(characters.div_ceil(4)).unwrap_or(u32::MAX).saturating_add(FRAME_TOKENS)
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
