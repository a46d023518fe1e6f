//! Gathers the pieces of a conversation into messages.
//!
//! Invariant: requests and records both come through here, so they agree on every id and on where a message ends.

use std::sync::Arc;

use data_encoding::HEXLOWER;
use pleat_protocol::context::history::{
    History, Kind, Message, Obstacle, Part, Preamble, Role, Text, Usage, estimate,
};
use sha2::{Digest, Sha256};

#[derive(Clone, Default)]
pub struct Conversation {
    /// The instructions that come before any message.
    system: Vec<Text>,
    tool_tokens: u32,
    messages: Vec<Arc<Message>>,
    /// Whose pieces may still join the last message.
    open_to: Option<Speaker>,
    usage: Option<Usage>,
}

/// The least that can be edited: an item of a request, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub speaker: Speaker,
    pub part: Option<Part>,
    /// The estimate of what it holds besides.
    pub other_tokens: u32,
    pub stays: Option<Obstacle>,
    /// Otherwise it shares a message with its neighbours from the same speaker.
    pub stands_alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaker {
    Model,
    Tool,
    Person,
    Agent,
}

/// Where a piece has gone.
pub(super) struct Place {
    pub message: usize,
    pub part: Option<usize>,
}

impl Piece {
    pub fn new(speaker: Speaker, part: Part) -> Self {
        Self { part: Some(part), ..Self::blockless(speaker, 0) }
    }

    pub fn blockless(speaker: Speaker, other_tokens: u32) -> Self {
        let is_agents = speaker == Speaker::Agent;
        let stays = is_agents.then_some(Obstacle::Instructions);
        Self { speaker, part: None, other_tokens, stays, stands_alone: is_agents }
    }

    pub fn instructions(text: &str) -> Self {
        Self {
            part: Some(Part::new(None, Kind::System, text)),
            ..Self::blockless(Speaker::Agent, estimate(text))
        }
    }

    /// For tools' schemas, and whatever else the agent sends that we cannot read.
    pub fn from_agent(json: &str) -> Self {
        Self::blockless(Speaker::Agent, estimate(json))
    }

    /// What a compaction has left of all before it.
    pub fn summary(part: Part, obstacle: Obstacle) -> Self {
        let piece = Self::new(Speaker::Person, Part { fixed: Some(obstacle), ..part });
        Self { stays: Some(obstacle), stands_alone: true, ..piece }
    }
}

/// For a text that has no id of its own.
pub fn id_from_text(speaker: Speaker, text: &str) -> Text {
    let letter = if speaker == Speaker::Model { 'a' } else { 'u' };
    format!("{letter}:{}", HEXLOWER.encode(&Sha256::digest(text)[..6])).into()
}

impl Conversation {
    pub fn push(&mut self, piece: &Piece) {
        self.place(piece);
    }

    /// Absent for a piece of the preamble.
    pub(super) fn place(&mut self, piece: &Piece) -> Option<Place> {
        if self.messages.is_empty() && piece.speaker == Speaker::Agent {
            match &piece.part {
                Some(part) => self.system.push(part.text.clone()),
                None => self.tool_tokens = self.tool_tokens.saturating_add(piece.other_tokens),
            }
            return None;
        }
        let speaker = (!piece.stands_alone).then_some(piece.speaker);
        if std::mem::replace(&mut self.open_to, speaker) != speaker || piece.stands_alone {
            let role = match piece.speaker {
                Speaker::Model => Role::Assistant,
                Speaker::Tool | Speaker::Person => Role::User,
                Speaker::Agent => Role::System,
            };
            self.messages.push(Arc::new(Message::new(role, Vec::new())));
        }
        let at = self.messages.len() - 1;
        let message = Arc::make_mut(&mut self.messages[at]);
        message.other_tokens = message.other_tokens.saturating_add(piece.other_tokens);
        message.stays = message.stays.or(piece.stays);
        // There is only one system block, so later instructions count without being shown.
        let part = piece.part.as_ref().filter(|part| part.kind != Kind::System);
        message.parts.extend(part.cloned());
        Some(Place { message: at, part: part.map(|_| message.parts.len() - 1) })
    }

    /// For a record that has the system prompt apart from the other instructions, or in both places.
    pub fn begin_with(&mut self, prompt: &Text) {
        if self.tool_tokens == 0 && self.system.first() != Some(prompt) {
            self.system.insert(0, prompt.clone());
        }
    }

    /// Takes what the provider counted in the request that the latest reply answers.
    pub fn count(&mut self, tokens: u64) {
        let reply = self.messages.iter().rposition(|message| message.role == Role::Assistant);
        self.usage = reply.filter(|_| tokens > 0).map(|messages| Usage { messages, tokens }).or(self.usage);
    }

    /// How much more the provider counted than is here. Early in a record, that is the tools and prompt that it lacks.
    pub fn unaccounted(&self) -> Option<u32> {
        let Usage { messages, tokens } = self.usage?;
        let size = |message: &Arc<Message>| {
            message.parts.iter().map(Part::tokens).chain([message.other_tokens]).map(u64::from).sum::<u64>()
        };
        let system = self.system.iter().map(|text| u64::from(estimate(text)));
        let known = self.messages[..messages].iter().map(size).chain(system).sum();
        tokens.saturating_sub(known).try_into().ok()
    }

    /// `unaccounted` stands in for the tools, if they are not here.
    pub fn into_history(self, unaccounted: Option<u32>) -> History {
        let system = (!self.system.is_empty()).then(|| self.system.join("\n\n").into());
        let tool_tokens = unaccounted.filter(|_| self.tool_tokens == 0).unwrap_or(self.tool_tokens);
        History { preamble: Preamble { system, tool_tokens }, messages: self.messages, usage: self.usage }
    }
}
