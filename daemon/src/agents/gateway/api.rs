//! What the gateway must know about a provider's wire format, and the means to edit JSON without writing it anew.

use std::{collections::HashMap, ops::Range};

use axum::http::request::Parts;
use pleat_protocol::context::history::Role;
use serde_json::value::RawValue;

use super::Piece;

/// A request has one list of *entries*, each of which holds one or more pieces. Every `&str` here is JSON.
pub trait Api: Send + Sync {
    /// Absent for a request that is none of our business, such as a subagent's.
    fn purpose(&self, head: &Parts) -> Option<Purpose>;
    /// Absent if only its body shows that it is none of our business.
    fn outline<'a>(&self, purpose: Purpose, body: &'a str) -> serde_json::Result<Option<Outline<'a>>>;
    /// Each with the stretch of `entry` that it was read from.
    fn pieces<'a>(&self, entry: &'a str) -> Option<Vec<(&'a str, Piece)>>;

    /// `piece` with `digest` as all its content.
    fn fold(&self, piece: &str, digest: &str) -> Option<String>;
    /// A piece of plain text.
    fn summary(&self, role: Role, text: &str) -> String;
    /// What stands in the list for pieces of one role that lie side by side. `shell` is the entry of one of them.
    fn entries(&self, role: Role, pieces: &[&str], shell: Option<&str>) -> Option<String>;

    fn is_subscription(&self, _head: &Parts) -> bool {
        false
    }

    /// Whether the agent cuts old results down by itself, under the same ids.
    fn shortens_results(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// The conversation goes on.
    Turn,
    /// The model is to sum the conversation up, or its older part.
    Compaction,
}

pub struct Outline<'a> {
    /// The system prompt and the tools, where they are not in the list.
    pub opening: Vec<Piece>,
    pub entries: Vec<&'a RawValue>,
}

/// The JSON of one of an object's fields.
pub fn field<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    let fields: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    fields.get(name).map(|value| value.get())
}

/// `object` with other JSON in a field that it has, and every other byte as it was.
pub fn with_field(object: &str, name: &str, json: &str) -> Option<String> {
    let span = span_of(field(object, name)?, object);
    Some([&object[..span.start], json, &object[span.end..]].concat())
}

/// `inner` must be a slice of `outer`.
pub(super) fn span_of(inner: &str, outer: &str) -> Range<usize> {
    let start = inner.as_ptr().addr() - outer.as_ptr().addr();
    start..start + inner.len()
}
