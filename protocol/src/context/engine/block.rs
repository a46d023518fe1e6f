//! One part of one message, with its overlay.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::context::{
    digest,
    history::{Kind, Message, Obstacle, Part, Text, estimate, is_default},
    op::Actor,
};

/// Of the changes in how one block was sent. Older ones are forgotten.
const MAX_PAST: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub id: Text,
    /// The index of its message, and its own within that.
    pub message: usize,
    pub part: usize,
    pub turn: u32,
    pub kind: Kind,
    pub tool: Option<Text>,
    /// The estimate of it whole.
    pub tokens: u32,
    pub(super) source: Arc<Message>,
    /// For a result, the index of its call.
    pub(super) call: Option<usize>,
    /// For a call, how many results it has.
    pub(super) results: u32,
    pub(super) marks: Marks,
    /// What its overlay sends in its place, and the estimate of that.
    digest: Option<(Text, u32)>,
}

/// What is stored about a block. An old block that nobody has touched has the default. Fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Marks {
    #[serde(skip_serializing_if = "is_default")]
    overlay: Overlay,
    /// The `rev` at which its overlay, group or text last changed.
    #[serde(skip_serializing_if = "is_default")]
    pub changed_at: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub is_fresh: bool,
    /// In the latest request.
    #[serde(skip_serializing_if = "is_default")]
    pub sent_as: Look,
    /// Signed reasoning that an edit has cost already.
    #[serde(skip_serializing_if = "is_default")]
    pub is_lost: bool,
    /// Each change in how it was sent, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    past: Vec<Past>,
}

/// How a block was sent from some request on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Past {
    /// How many messages that request held from the block's own on, which a rebuild is least likely to change.
    after: usize,
    /// Absent if it was whole.
    tokens: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overlay {
    #[default]
    None,
    Pinned,
    Unfolded(Actor),
    Folded {
        by: Actor,
        /// Absent for the engine's digest.
        text: Option<Text>,
        /// Whether the text is a human's own words, so that nothing may reveal what they replace.
        is_authored: bool,
        /// Folded before the model had seen it, so it does not heal in the tail.
        is_birth: bool,
    },
}

/// How a block stands on the wire.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Look {
    #[default]
    Whole,
    Digest(Text),
    /// The first block of a run has the summary, if there is one.
    Removed(Option<Text>),
}

impl Overlay {
    pub fn by(&self) -> Option<Actor> {
        match self {
            Self::None => None,
            Self::Pinned => Some(Actor::Human),
            Self::Unfolded(by) | Self::Folded { by, .. } => Some(*by),
        }
    }
}

impl Block {
    pub(super) fn new(id: Text, source: Arc<Message>, (message, part): (usize, usize), turn: u32) -> Self {
        let own = &source.parts[part];
        let (kind, tool, tokens) = (own.kind, own.tool.clone(), own.tokens());
        let marks = Marks { is_fresh: true, ..Marks::default() };
        Self {
            id,
            message,
            part,
            turn,
            kind,
            tool,
            tokens,
            source,
            call: None,
            results: 0,
            marks,
            digest: None,
        }
    }

    pub fn original(&self) -> &Part {
        &self.source.parts[self.part]
    }

    pub fn overlay(&self) -> &Overlay {
        &self.marks.overlay
    }

    /// Present if its own overlay folds it.
    pub fn digest(&self) -> Option<&Text> {
        self.digest.as_ref().map(|(text, _)| text)
    }

    /// Whether no conductor may touch it.
    pub fn is_held(&self) -> bool {
        self.overlay().by().is_some_and(|by| by != Actor::Conductor)
    }

    pub fn is_fresh(&self) -> bool {
        self.marks.is_fresh
    }

    pub fn is_durable(&self) -> bool {
        self.original().id.is_some()
    }

    pub fn is_signed(&self) -> bool {
        self.kind == Kind::Thinking && self.original().fixed == Some(Obstacle::Signed)
    }

    pub fn is_authored(&self) -> bool {
        matches!(self.overlay(), Overlay::Folded { is_authored: true, .. })
    }

    /// Whether it is folded under its own tag.
    pub fn is_tagged(&self) -> bool {
        self.digest()
            .and_then(|text| digest::split_tag(text))
            .is_some_and(|(code, _)| code == digest::code(&self.id))
    }

    /// What a fold with no words of its own sends.
    pub fn engine_digest(&self) -> String {
        let Part { text, is_error, .. } = self.original();
        let words = match self.kind {
            Kind::Thinking => digest::of_thinking(text, self.tokens),
            Kind::ToolResult => {
                digest::of_result(self.tool.as_deref().unwrap_or("tool"), text, *is_error, self.tokens)
            }
            _ => digest::of_text(text),
        };
        digest::tagged(&self.id, &words)
    }

    /// The estimate of it under its own overlay.
    pub fn own_tokens(&self) -> u32 {
        self.digest.as_ref().map_or(self.tokens, |(_, tokens)| *tokens)
    }

    pub(super) fn set_overlay(&mut self, overlay: Overlay, rev: u64) {
        self.set_marks(Marks { overlay, changed_at: rev, ..self.marks.clone() });
    }

    pub(super) fn set_marks(&mut self, marks: Marks) {
        self.digest = match &marks.overlay {
            Overlay::Folded { text, .. } => {
                let text = text.clone().unwrap_or_else(|| self.engine_digest().into());
                Some((text.clone(), estimate(&text)))
            }
            _ => None,
        };
        self.marks = marks;
    }

    /// Takes over what was known about the block with this id before a rebuild.
    pub(super) fn inherit(&mut self, earlier: &Self, rev: u64) {
        self.set_marks(earlier.marks.clone());
        let (was, is) = (earlier.original(), self.original());
        if was == is {
            return;
        }
        let can_fold = is.kind.can_fold_alone() && is.fixed.is_none() && self.is_durable();
        let overlay = match self.overlay().clone() {
            Overlay::Folded { .. } if !can_fold => Overlay::None,
            // A human's words stay, since an engine digest would let the agent reach what they hid.
            Overlay::Folded { by, is_authored: false, is_birth, .. } if was.text != is.text => {
                Overlay::Folded { by, text: None, is_authored: false, is_birth }
            }
            overlay => overlay,
        };
        self.set_overlay(overlay, rev);
    }

    /// For a request with so many messages. Returns whether the one before had it otherwise.
    pub(super) fn note_sent(&mut self, messages: usize, look: Look) -> bool {
        let is_news = self.marks.sent_as != look;
        if is_news {
            let tokens = (look != Look::Whole).then(|| self.tokens_as(&look));
            self.marks.past.drain(..self.marks.past.len().saturating_sub(MAX_PAST - 1));
            self.marks.past.push(Past { after: messages - self.message, tokens });
            self.marks.sent_as = look;
        }
        is_news
    }

    /// The estimate of what stood for it in the request with so many messages. Absent if it was whole.
    pub fn folded_size_in(&self, messages: usize) -> Option<u32> {
        self.marks.past.iter().rfind(|past| self.message + past.after <= messages)?.tokens
    }

    /// The estimate of it as it stands in `look`.
    pub(super) fn tokens_as(&self, look: &Look) -> u32 {
        match look {
            Look::Whole => self.tokens,
            Look::Digest(text) | Look::Removed(Some(text)) => estimate(text),
            Look::Removed(None) => 0,
        }
    }
}
