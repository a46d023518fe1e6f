//! Conductors: strategies that fold a session's context by themselves.
//!
//! Invariant: a conductor knows only its [`View`](view::View), and acts only through the messages of [`wire`]. So it is
//! the same in the daemon, in a process of its own and in a [`replay`]. Nothing here reads a clock, and only
//! [`program`] and an outside scorer do I/O.

pub mod generated;
pub mod host;
pub mod program;
mod reads;
pub mod replay;
pub mod seat;
mod skeleton;
mod sketch;
mod strategies;
pub mod view;
pub mod wire;

pub use self::strategies::{BUILT_IN, BuiltIn, Options};

/// Where a conductor's name is asked for, this stands for having none.
pub const NONE: &str = "none";
