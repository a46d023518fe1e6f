//! What Pleat's daemon, relay and app share.
//!
//! Invariant: nothing here does I/O, reads a clock, or depends on tokio or the DOM. Logic takes bytes and
//! `now`, and returns what to do.
//!
//! Messages are tagged JSON and only grow: new kinds and optional fields. Most enums that cross the wire have a
//! variant, usually `Unknown`, for whatever a later version added. Where one has none, the request or the reply
//! that holds it counts as unsupported.

pub mod access;
pub mod channel;
pub mod command;
pub mod component;
pub mod context;
pub mod deferred;
pub mod document;
pub mod envelope;
pub mod id;
pub mod json;
pub mod keys;
pub mod limits;
pub mod link;
pub mod manage;
pub mod menu;
pub mod message;
pub mod replica;
pub mod retry;
pub mod setup;
pub mod shell;
pub mod syntax;
pub mod terminal;
pub mod token;
pub mod workspace;

/// Milliseconds: since the Unix epoch in a document, and on any steady clock in a timer.
pub type Millis = u64;
