//! What a viewer is told about conductors.

use serde::{Deserialize, Serialize};

use super::Locks;
use crate::Millis;

/// One that can be attached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    pub id: String,
    pub about: String,
    pub is_recommended: bool,
    pub calls_model: bool,
    /// What it cannot do on this session's agent.
    pub limit: Option<String>,
}

/// The one that is attached. Its label and status are its own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conducting {
    pub id: String,
    pub label: String,
    pub locks: Locks,
    pub status: String,
    /// How long it may delay a request, how long it delayed the latest, and how often its time ran out.
    pub hold_ms: Millis,
    pub last_hold_ms: Millis,
    pub timeouts: u64,
    pub spent: Spent,
}

/// On side completions, since it was attached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub completions: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent unless the agent tells.
    pub micro_usd: Option<u64>,
}

/// What the user must agree to before a conductor is attached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    pub label: String,
    pub locks: Locks,
    /// How many of the user's folds, digests and groups attaching it would clear.
    pub clears: usize,
}

impl Consent {
    /// A sentence for each thing that is given up.
    pub fn terms(&self) -> Vec<String> {
        let Locks { human_steering, agent_unfold, tail } = self.locks;
        let terms = [
            human_steering.then(|| "You cannot fold, unfold or group by hand.".into()),
            (self.clears > 0)
                .then(|| format!("Your own folds, digests and groups are cleared: {}.", self.clears)),
            agent_unfold.then(|| "The agent cannot unfold. It can still recall whatever has a tag.".into()),
            tail.map(|tokens| {
                format!("The protected tail is {tokens} tokens, and stays so once it is detached.")
            }),
        ];
        terms.into_iter().flatten().collect()
    }
}
