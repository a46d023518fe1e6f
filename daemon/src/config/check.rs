//! The rules that a configuration must keep, beyond the types of its values.

use std::path::{Path, PathBuf};

use pleat_protocol::{
    limits::{MAX_RELAYS, label},
    link::LINK_LIFETIME,
};

use super::{AgentConfig, ConductorConfig, Config, ServerConfig, mistakes::Table};
use crate::{agents, home::expand_tilde, process::Environment};

/// Of added agents, of model servers, and of conductors. All agents and servers are asked at once.
const MAX_ADDED: usize = 16;

/// It is typed on command lines, and is part of each local model's id.
const MAX_ID_LEN: usize = 32;

/// A week: nobody who comes back later expects to find a process waiting.
const MAX_WAIT_SECONDS: u64 = 7 * 24 * 60 * 60;

/// More than any computer's memory holds.
const MAX_RUNNING_AGENTS: u64 = 4096;

impl Config {
    pub(super) fn check(&self, top: &Table) -> anyhow::Result<()> {
        let ranges = [
            ("link_lifetime_seconds", Some(self.link_lifetime_seconds), LINK_LIFETIME / 1000),
            ("max_running_agents", Some(self.max_running_agents.get() as u64), MAX_RUNNING_AGENTS),
            ("idle_seconds", Some(self.idle_seconds), MAX_WAIT_SECONDS),
            ("ask_timeout_seconds", self.ask_timeout_seconds, MAX_WAIT_SECONDS),
            ("keep_awake_seconds", Some(self.keep_awake_seconds), MAX_WAIT_SECONDS),
        ];
        for (key, value, most) in ranges {
            let is_fine = value.is_none_or(|value| (1..=most).contains(&value));
            top.require(key, is_fine, &format!("must be from 1 to {most}"))?;
        }
        top.require("relays", self.relays.len() <= MAX_RELAYS, &format!("may list at most {MAX_RELAYS}"))?;
        let are_hosts = self.push_hosts.iter().all(|host| host.parse::<axum::http::uri::Authority>().is_ok());
        top.require("push_hosts", are_hosts, "takes names such as push.example.com, without https://")?;
        let is_full = |path: &PathBuf| expand_tilde(path).is_absolute();
        top.require(
            "find_agents_under",
            self.find_agents_under.iter().all(is_full),
            "must start with / or ~",
        )?;
        top.require(
            "allowed_repositories",
            self.allowed_repositories.iter().all(is_full),
            "must start with / or ~",
        )?;
        if let Some(id) = self.default_agent.as_ref().filter(|id| !self.agents.contains_key(*id)) {
            agents::check_built_in(id).map_err(|why| top.mistake("default_agent", &why.message))?;
        }
        let added = self.agents.values().filter(|agent| agent.protocol.is_some()).count();
        top.require("agents", added <= MAX_ADDED, &format!("may add at most {MAX_ADDED}"))?;
        top.require(
            "model_servers",
            self.model_servers.len() <= MAX_ADDED,
            &format!("may list at most {MAX_ADDED}"),
        )?;
        top.require(
            "conductors",
            self.conductors.len() <= MAX_ADDED,
            &format!("may list at most {MAX_ADDED}"),
        )?;
        self.conductors
            .iter()
            .try_for_each(|(id, conductor)| conductor.check(id, &top.within("conductors", id)))?;
        self.agents.iter().try_for_each(|(id, agent)| agent.check(id, &top.within("agents", id)))?;
        self.model_servers
            .iter()
            .try_for_each(|(id, server)| server.check(id, &top.within("model_servers", id)))
    }
}

impl AgentConfig {
    fn check(&self, id: &str, table: &Table) -> anyhow::Result<()> {
        check_id(id, table)?;
        if agents::is_built_in(id) {
            let why = "is not for an agent that is built in. Remove it, or choose another id";
            table.require("protocol", self.protocol.is_none(), why)?;
            table.require("name", self.name.is_none(), why)?;
        } else if let (None, Err(why)) = (self.protocol, agents::check_built_in(id)) {
            return Err(table.mistake("", &format!("{why} An agent that you add needs `protocol = \"acp\"`")));
        }
        table.require(
            "program",
            self.program.as_deref() != Some(Path::new("")),
            "is empty. Give a path, or remove the line",
        )?;
        table.require(
            "refuse_subscription",
            !self.refuse_subscription || agents::names_its_payer(id),
            "cannot hold, since this agent does not say whether a subscription pays. Remove it",
        )?;
        check_labels(table, "name", &self.name)?;
        check_labels(table, "model", &self.model)
    }
}

impl ConductorConfig {
    fn check(&self, id: &str, table: &Table) -> anyhow::Result<()> {
        check_id(id, table)?;
        let is_taken =
            id == pleat_conductors::NONE || pleat_conductors::BUILT_IN.iter().any(|it| it.id == id);
        let rule = match is_taken {
            true => "is not for a name that is built in. Choose another",
            false => "is needed: the program and its arguments, such as [\"node\", \"mine.mjs\"]",
        };
        table.require("command", self.command.is_empty() == is_taken, rule)?;
        table.require("scorer", self.scorer.is_empty() || id == "thermocline", "is only for thermocline")
    }
}

impl ServerConfig {
    fn check(&self, id: &str, table: &Table) -> anyhow::Result<()> {
        check_id(id, table)?;
        // Capitals only, which also catches a key that was pasted here, before any message can quote it.
        let is_name = |name: &String| {
            name.starts_with(|c: char| c.is_ascii_uppercase())
                && name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))
        };
        table.require(
            "key_variable",
            self.key_variable.iter().all(is_name),
            "must be the name of a variable in capitals, such as MY_API_KEY, and not the key itself",
        )?;
        table.require(
            "key_variable",
            self.key_variable.as_deref().is_none_or(Environment::is_secret),
            "needs KEY, TOKEN, SECRET or PASSWORD in its name, by which Pleat knows to hide its value",
        )?;
        check_labels(table, "name", &self.name)?;
        check_labels(table, "models", &self.models)
    }
}

fn check_id(id: &str, table: &Table) -> anyhow::Result<()> {
    let is_plain = id.starts_with(|c: char| c.is_ascii_lowercase())
        && id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'));
    if is_plain && id.len() <= MAX_ID_LEN {
        return Ok(());
    }
    let rule = format!(
        "an id starts with a small letter, and has at most {MAX_ID_LEN} small letters, digits, - and _"
    );
    Err(table.mistake("", &rule))
}

fn check_labels<'a>(
    table: &Table,
    key: &str,
    values: impl IntoIterator<Item = &'a String>,
) -> anyhow::Result<()> {
    let are_plain = values.into_iter().all(|value| !value.is_empty() && *value == label(value));
    table.require(key, are_plain, "takes one short line of text, with no space at either end")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_taken(text: &str) -> bool {
        Config::parse(text).is_ok()
    }

    #[test]
    fn each_number_is_taken_from_one_to_its_most() {
        for (key, most) in [
            ("max_running_agents", 4096),
            ("link_lifetime_seconds", 300),
            ("idle_seconds", 604_800),
            ("ask_timeout_seconds", 604_800),
            ("keep_awake_seconds", 604_800),
        ] {
            let verdicts = [0, 1, most, most + 1].map(|value| is_taken(&format!("{key} = {value}")));
            assert_eq!(verdicts, [false, true, true, false], "{key}");
        }
    }

    #[test]
    fn sixteen_of_each_kind_can_be_added() {
        for (table, line) in [
            ("agents", "protocol = 'acp'"),
            ("model_servers", "url = 'https://a.example'"),
            ("conductors", "command = ['mine']"),
        ] {
            let tables: Vec<_> = (0..17).map(|n| format!("[{table}.a{n}]\n{line}\n")).collect();
            assert!(is_taken(&tables[..16].concat()) && !is_taken(&tables.concat()), "{table}");
        }
    }

    #[test]
    fn there_may_be_eight_relays_and_an_id_may_have_thirty_two_characters() {
        let relays = |count: usize| format!("relays = [{}]", "'https://a.example',".repeat(count));
        assert!(is_taken(&relays(8)) && !is_taken(&relays(9)));
        let agent = |len: usize| format!("[agents.{}]\nprotocol = 'acp'", "a".repeat(len));
        assert!(is_taken(&agent(32)) && !is_taken(&agent(33)));
    }
}
