//! The agents that Pleat can drive.
//!
//! Invariant: nothing outside this module branches on which agent it is. To add one, write an
//! [`Adapter`](adapter::Adapter) and list its [`Profile`] in [`BUILT_IN`].

mod acp;
mod adapter;
pub(crate) mod aside;
mod claude;
mod codex;
pub(crate) mod demo;
pub(crate) mod diff;
pub mod event;
pub(crate) mod fuzz;
mod gateway;
pub(crate) mod installed;
mod json;
mod launch;
pub(crate) mod local_models;
pub(crate) mod menus;
pub(crate) mod offers;
mod pi;
mod places;
pub(crate) mod probe;
pub(crate) mod records;
pub(crate) mod route;
mod rpc;
pub(crate) mod runner;
pub(crate) mod slots;
mod terms;
#[cfg(test)]
mod testing;

use std::collections::BTreeMap;

use pleat_protocol::{
    command::{Failure, FailureCode},
    document::AgentLabel,
    menu::Abilities,
};

pub(crate) use self::{adapter::COMPACTED, pi::terminal as bridge};
use self::{
    adapter::{Launch, Start},
    event::Trouble,
    records::Records,
    route::Route,
};
use crate::{config::Config, process::Environment};

/// In the order that they are offered.
const BUILT_IN: &[&Profile] =
    &[&claude::PROFILE, &codex::PROFILE, &acp::GEMINI, &pi::PROFILE, &acp::OPENCODE, &demo::PROFILE];

/// What there is to know about an agent before it runs.
pub struct Profile {
    pub id: &'static str,
    pub name: &'static str,
    pub abilities: Abilities,
    /// Absent for the demo, which is `pleat` itself and touches nothing.
    program: Option<Program>,
    /// It may block, to read the user's settings. It writes nothing outside [`Start::own_files`].
    start: fn(&Start<'_>) -> Result<Launch, Trouble>,
    /// Present exactly when it has [`Abilities::terminal_sessions`].
    records: Option<Records>,
    /// Absent if its context cannot be seen.
    pub(crate) route: Option<Route>,
}

struct Program {
    /// What it is called on `PATH`.
    command: &'static str,
    /// The command that installs it. Unknown for an agent that the user configured, like the two below.
    install: Option<&'static str>,
    /// The variable that moves its settings and conversations.
    config_variable: Option<&'static str>,
    sign_in: Option<SignIn>,
}

struct SignIn {
    /// What to run in a terminal.
    command: &'static str,
    /// Sentences that say so, and name any other way.
    advice: &'static str,
}

impl Profile {
    /// What its program is called. Absent for the demo.
    pub fn command(&self) -> Option<&'static str> {
        Some(self.program.as_ref()?.command)
    }

    /// Where it keeps its settings and conversations, if the environment names a place.
    pub fn config_folder(&self, environment: &Environment) -> Option<String> {
        Some(environment.get(self.program.as_ref()?.config_variable?)?.to_string_lossy().into_owned())
    }

    pub fn label(&self) -> AgentLabel {
        AgentLabel { id: self.id.into(), name: self.name.into(), demo: self.program.is_none() }
    }
}

/// The built-in agents, and those that the configuration adds.
pub struct Roster(Vec<&'static Profile>);

impl Roster {
    pub fn new(config: &Config) -> Self {
        let added = config.agents.iter().filter(|(id, _)| !is_built_in(id)).map(|(id, agent)| {
            // They are made once, and are needed for as long as the daemon runs.
            let (id, name) = (id.clone().leak(), agent.name.as_ref().unwrap_or(id).clone().leak());
            &*Box::leak(Box::new(acp::configured(id, name)))
        });
        Self(BUILT_IN.iter().copied().chain(added).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &'static Profile> {
        self.0.iter().copied()
    }

    /// By the agent's id.
    pub fn abilities(&self) -> BTreeMap<String, Abilities> {
        self.all().map(|profile| (profile.id.to_owned(), profile.abilities)).collect()
    }

    pub fn find(&self, id: &str) -> Result<&'static Profile, Failure> {
        self.all().find(|profile| profile.id == id).ok_or_else(|| unknown(id, self.all()))
    }
}

pub fn is_built_in(id: &str) -> bool {
    BUILT_IN.iter().any(|profile| profile.id == id)
}

/// Whether it says when a subscription pays. ACP has no word for that, and only Gemini CLI's settings tell.
pub fn names_its_payer(id: &str) -> bool {
    is_built_in(id) && id != acp::OPENCODE.id
}

pub fn check_built_in(id: &str) -> Result<(), Failure> {
    if is_built_in(id) { Ok(()) } else { Err(unknown(id, BUILT_IN.iter().copied())) }
}

fn unknown(id: &str, known: impl Iterator<Item = &'static Profile>) -> Failure {
    let known: Vec<_> = known.map(|profile| profile.id).collect();
    let id = pleat_protocol::limits::label(id);
    FailureCode::Invalid
        .because(format!("This Pleat drives no agent called {id:?}. Use one of: {}.", known.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manuals_table_is_what_the_profiles_declare() {
        let manual = include_str!("../../../docs/agents.md");
        let lines = manual
            .lines()
            .skip_while(|line| !line.starts_with("| Ability"))
            .take_while(|line| !line.is_empty());
        let rows: Vec<Vec<_>> = lines.map(|line| line.split('|').map(str::trim).collect()).collect();
        for profile in BUILT_IN.iter().filter(|profile| profile.program.is_some()) {
            let column = rows[0].iter().position(|id| *id == profile.id).expect(profile.id);
            let told = rows[2..].iter().map(|row| (row[1].trim_matches('`'), row[column] == "yes"));
            assert_eq!(
                told.collect::<serde_json::Value>(),
                serde_json::json!(profile.abilities),
                "{}",
                profile.id
            );
            assert!(manual.contains(profile.program.as_ref().and_then(|program| program.install).unwrap()));
            assert_eq!(profile.records.is_some(), profile.abilities.terminal_sessions);
        }
    }
}
