//! Any agent that speaks the Agent Client Protocol, as one process with one session.
//!
//! Invariant: `authenticate` is never sent. It makes Gemini CLI rewrite the user's settings, and can delete a login.

mod asks;
mod blocks;
mod calls;
mod client;
mod dialect;
mod failures;
mod gemini;
mod opencode;
mod settings;
mod tools;
mod wire;

use pleat_protocol::menu::Abilities;

use self::{client::Client, dialect::Plain};
pub use self::{
    gemini::{Contents, PROFILE as GEMINI},
    opencode::PROFILE as OPENCODE,
};
use super::{Profile, Program, adapter::Launch};

/// For an agent that the configuration adds. It is offered what the protocol has, and says so when it lacks a part.
pub fn configured(id: &'static str, name: &'static str) -> Profile {
    Profile {
        id,
        name,
        abilities: Abilities {
            attachments: true,
            effort: true,
            commands: true,
            todos: true,
            cost: true,
            ..Abilities::NONE
        },
        program: Some(Program { command: id, install: None, config_variable: None, sign_in: None }),
        start: |start| {
            let adapter = Box::new(Client::new(start, Plain));
            Ok(Launch { arguments: Vec::new(), environment: start.environment.clone(), adapter })
        },
        records: None,
        route: None,
    }
}

#[cfg(test)]
mod tests;
