//! What an agent's model is about to read, and an overlay that shrinks parts of it reversibly.
//!
//! Invariant: the agent's own history is never edited. The [`Engine`] keeps a copy of it, and gives a [`Plan`] of edits
//! for each outgoing request. The app never calls the engine, so that stays out of its download.

pub mod conducting;
pub mod digest;
mod engine;
pub mod history;
pub mod lease;
pub mod map;
pub mod op;
mod plan;

pub use self::{
    engine::{
        Block, Change, Claim, DEFAULT_BUDGET, DEFAULT_TAIL, Engine, Event, Group, Locks, MAX_DIGEST_LEN,
        MIN_BUDGET, Overlay, Reach, Reasoning, Rules, Saved, Snapshot, Summary, Transaction,
    },
    plan::{Edit, Plan},
};
