//! What real providers reject, in terms that belong to no vendor's API.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

/// One thing in a request that a provider checks.
pub enum Piece {
    Call(String),
    Result(String),
    /// A text part, or a message that has no parts.
    Text(String),
    /// Whether its signature holds.
    Signed(bool),
}

/// It is valid Base64, as real ones are.
pub fn sign(what: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    what.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Why the request is invalid.
pub fn objection(pieces: &[Piece]) -> Option<String> {
    let mut unanswered = HashSet::new();
    let problem = pieces.iter().find_map(|piece| match piece {
        Piece::Call(id) => (!unanswered.insert(id)).then(|| format!("the call {id} is made twice")),
        Piece::Result(id) => (!unanswered.remove(id)).then(|| format!("the result {id} has no call")),
        Piece::Text(text) => text.is_empty().then(|| "a part is empty".into()),
        Piece::Signed(holds) => (!holds).then(|| "Invalid `signature` in `thinking` block".into()),
    });
    problem.or_else(|| unanswered.iter().next().map(|id| format!("the call {id} has no result")))
}
