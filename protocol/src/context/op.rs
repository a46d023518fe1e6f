//! What can be done to the overlay, by whom, and why it may be refused.

use serde::{Deserialize, Serialize};

use super::history::Obstacle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Human,
    Agent,
    Conductor,
}

/// The engine names a block by its id, and the map by its place. A group is named by its id, or by any member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op<Id = String> {
    /// Without a digest, or with tags alone, the engine writes one. A human's blank one becomes `{empty}`.
    Fold {
        id: Id,
        digest: Option<String>,
    },
    /// For a conductor. The agent can reach the original only if it `is_recoverable`.
    Replace {
        id: Id,
        text: String,
        #[serde(default = "yes")]
        is_recoverable: bool,
    },
    Unfold {
        id: Id,
    },
    Pin {
        id: Id,
    },
    Unpin {
        id: Id,
    },
    /// Lets go of the block.
    Auto {
        id: Id,
    },
    /// Without a summary, or with tags alone, it is the engine's recap. With a blank one it is dropped.
    Group {
        first: Id,
        last: Id,
        summary: Option<String>,
    },
    /// Folds a group with another summary, given as for a new one.
    Summarise {
        id: Id,
        summary: Option<String>,
    },
    Ungroup {
        id: Id,
    },
    FoldGroup {
        id: Id,
    },
    UnfoldGroup {
        id: Id,
    },
    ResetAll,
}

/// Of several that apply, the first here is given. For a new group, `Protected` comes before `InvalidGroup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clamp {
    /// Given at the connection, never by the engine.
    ReadOnly,
    UnknownId,
    InvalidGroup,
    Bolted,
    Locked,
    Stale,
    Grouped,
    NotFoldable,
    NonDurable,
    Irreversible(Obstacle),
    HumanOverride,
    Protected,
    TooLong,
    Noop,
}

impl<Id> Op<Id> {
    /// Absent if `rename` has no name for one of its targets.
    pub fn renamed<To>(self, rename: impl Fn(Id) -> Option<To>) -> Option<Op<To>> {
        Some(match self {
            Self::Fold { id, digest } => Op::Fold { id: rename(id)?, digest },
            Self::Replace { id, text, is_recoverable } => {
                Op::Replace { id: rename(id)?, text, is_recoverable }
            }
            Self::Unfold { id } => Op::Unfold { id: rename(id)? },
            Self::Pin { id } => Op::Pin { id: rename(id)? },
            Self::Unpin { id } => Op::Unpin { id: rename(id)? },
            Self::Auto { id } => Op::Auto { id: rename(id)? },
            Self::Group { first, last, summary } => {
                Op::Group { first: rename(first)?, last: rename(last)?, summary }
            }
            Self::Summarise { id, summary } => Op::Summarise { id: rename(id)?, summary },
            Self::Ungroup { id } => Op::Ungroup { id: rename(id)? },
            Self::FoldGroup { id } => Op::FoldGroup { id: rename(id)? },
            Self::UnfoldGroup { id } => Op::UnfoldGroup { id: rename(id)? },
            Self::ResetAll => Op::ResetAll,
        })
    }

    /// For a new group, its first block.
    pub fn target(&self) -> Option<&Id> {
        match self {
            Self::Fold { id, .. }
            | Self::Replace { id, .. }
            | Self::Unfold { id }
            | Self::Pin { id }
            | Self::Unpin { id }
            | Self::Auto { id }
            | Self::Group { first: id, .. }
            | Self::Summarise { id, .. }
            | Self::Ungroup { id }
            | Self::FoldGroup { id }
            | Self::UnfoldGroup { id } => Some(id),
            Self::ResetAll => None,
        }
    }
}

fn yes() -> bool {
    true
}

impl Clamp {
    /// Whole sentences for the user, naming the cause and the fix.
    pub fn why(self) -> &'static str {
        match self {
            Self::ReadOnly => "Another tab or device is steering. Take control first.",
            Self::UnknownId => "That block is not in the context. The agent may have compacted or rewound.",
            Self::InvalidGroup => {
                "That cannot be a group. It may not overlap another, and must hold a message that can be removed: a \
                 call goes only together with its result."
            }
            Self::Bolted => "The agent's system prompt is always sent whole.",
            Self::Locked => "The conductor has locked this. Detach it first.",
            Self::Stale => "That has changed since you saw it. Look again.",
            Self::Grouped => "It is inside a folded group. Open the group first.",
            Self::NotFoldable => "Prompts and tool calls cannot be folded alone. Put them in a group.",
            Self::NonDurable => "The agent gives this block no lasting id, so a fold could land on another.",
            Self::Irreversible(Obstacle::Signed) => {
                "The provider signed this reasoning, so it is never rewritten. A group can remove it with its message."
            }
            Self::Irreversible(Obstacle::SignedLater) => {
                "The model's later reasoning is signed over this, and its provider would reject the request if it changed."
            }
            Self::Irreversible(Obstacle::Media) => {
                "It holds an image or a document, which this agent could not be given back."
            }
            Self::Irreversible(Obstacle::Opaque) => {
                "Only the provider can read this, so it is left as it is."
            }
            Self::Irreversible(Obstacle::Instructions) => {
                "These are the agent's own instructions to the model."
            }
            Self::Irreversible(Obstacle::Attached) => {
                "The agent has attached something to it, such as a file or a prompt sent in mid-turn, which would be lost."
            }
            Self::HumanOverride => "It is kept open. Let go of it first.",
            Self::Protected => {
                "It is in the protected tail, the newest stretch, which is sent whole. Shorten the tail to fold it."
            }
            Self::TooLong => "A digest may be up to 256 KiB. Shorten it.",
            Self::Noop => "It is already so.",
        }
    }
}
