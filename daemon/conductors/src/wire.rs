//! What Pleat and a conductor say to each other. Like all messages these only grow, and both ends skip what they do
//! not know. `docs/conductor-protocol.md` describes them for other languages.

use pleat_protocol::{
    Millis,
    context::{
        Locks,
        history::Text,
        op::{Actor, Clamp, Op},
    },
};
use serde::{Deserialize, Serialize};

use crate::view::Update;

/// Agents give up on a hook or a request that takes much longer.
pub const MAX_HOLD: Millis = 2_000;

/// In one proposal: one for every block of the largest window.
pub const MAX_OPS: usize = 10_000;
/// In bytes of JSON.
pub const MAX_PROPOSAL_LEN: usize = 4 << 20;

/// Side completions under way at once.
pub const MAX_COMPLETIONS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum ToConductor {
    /// It comes before the news that it brings.
    Update(Box<Update>),
    /// The view is new from its first block: after attaching, or after the agent compacted or rewound.
    Resync,
    /// With the index of the first.
    BlocksAppended {
        from: usize,
    },
    /// A reply and all its tools' results are in.
    TurnCommitted,
    /// `recalled` has the ids of the blocks and groups that the agent has just recalled.
    StateChanged {
        actor: Actor,
        recalled: Vec<Text>,
    },
    WireDeparting(Departure),
    /// For each op of a proposal, why it was refused.
    Verdict {
        id: u64,
        clamps: Vec<Option<Clamp>>,
    },
    /// It has `text` or `error`. A reply that was cut short is an error.
    Completion {
        id: u64,
        text: Option<String>,
        error: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

/// A request is about to leave, and waits for a release or for the end of the hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub hold: u64,
    /// The blocks that no request has held yet.
    pub fresh: Vec<Text>,
    /// Whether the provider will have forgotten the last request, so that an edit loses no cache.
    pub cache_expired: bool,
    pub reach: Reach,
}

/// Which edits a request can carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    All,
    /// All, but until the turn ends no later request can carry any but birth-folds.
    LastChance,
    BirthFolds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum FromConductor {
    /// The first message.
    Hello(Declaration),
    Propose {
        id: u64,
        base_rev: u64,
        ops: Vec<Op>,
    },
    Release {
        hold: u64,
    },
    Status {
        text: String,
    },
    Complete {
        id: u64,
        #[serde(flatten)]
        request: Completion,
    },
    Cancel {
        id: u64,
    },
    /// Asks for the whole view again.
    Resync,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declaration {
    pub label: String,
    pub locks: Locks,
    /// How long it may delay a request, up to [`MAX_HOLD`].
    pub hold_ms: Millis,
}

/// A question for the session's own model, with no tools and no trace in its history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub system: String,
    pub prompt: String,
    pub max_tokens: u32,
}
