//! The daemon and its command line: agents, sessions, the store, devices and the link to a relay.
//!
//! Invariants: it listens on loopback only, reads no vendor's stored credential, and leaves the user's agent
//! settings alone. The public modules are public for the whole-product tests; they are not a stable library.

pub mod agents;
pub mod cli;
pub mod session;
pub mod store;

/// The ways in for `tests/fuzz`. The program does not use them, so it does not hold them.
pub mod fuzz {
    pub use crate::{agents::fuzz::*, components::fuzz::*};
}

mod attachments;
mod awake;
mod busy;
mod client;
mod clock;
mod components;
mod config;
mod context;
mod daemon;
mod devices;
mod export;
mod file_names;
mod folder_names;
mod highlight;
mod home;
mod http;
mod identity;
mod log;
mod markdown;
mod net;
mod process;
mod push;
mod restart;
mod sessions;
mod settings;
mod terminal_sessions;
mod terminals;
mod workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Locks a mutex that is only ever held for a few plain statements, which leave it valid even if one panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
