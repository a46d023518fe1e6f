//! The configuration file.

pub mod edit;
mod mistakes;
mod urls;

use std::{
    collections::BTreeMap,
    io,
    num::{NonZeroU64, NonZeroUsize},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use pleat_protocol::{
    limits::{MAX_RELAYS, label},
    link::LINK_LIFETIME,
};
use serde::Deserialize;

use self::mistakes::Table;
pub use self::urls::{AppUrl, RelayUrl, ServerUrl};
use crate::{agents, home::expand_tilde, process::Environment, session::Patience};

/// Of added agents, of model servers, and of conductors. All agents and servers are asked at once.
const MAX_ADDED: usize = 16;

/// It is typed on command lines, and is part of each local model's id.
const MAX_ID_LEN: usize = 32;

/// A week: nobody who comes back later expects to find a process waiting.
const MAX_WAIT_SECONDS: u64 = 7 * 24 * 60 * 60;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub port: u16,
    /// Those to dial at the start. [`crate::net::relay::Relays`] has the ones in use.
    pub relays: Vec<RelayUrl>,
    /// Where pairing links lead. Without it, to a relay.
    pub app_url: Option<AppUrl>,
    /// Push services beside the browsers' own, each as `host` or `host:port`.
    pub push_hosts: Vec<String>,
    pub max_running_agents: NonZeroUsize,
    pub link_lifetime_seconds: u64,
    /// How long an agent with nothing to do keeps running.
    pub idle_seconds: u64,
    /// How long an ask waits before it is denied. Without it, for ever.
    pub ask_timeout_seconds: Option<u64>,
    pub default_agent: Option<String>,
    /// Whether agents are given the tools that draw components.
    pub components: bool,
    /// Where git may run the filters and the file monitor that a repository names.
    pub allowed_repositories: Vec<PathBuf>,
    /// No agent's program is looked for outside it. One that `program` names may be anywhere.
    pub find_agents_under: Option<PathBuf>,
    /// Whether to try the usual ports of the servers that Pleat knows.
    pub find_model_servers: bool,
    /// Whether to hold off sleep while a session is busy.
    pub keep_awake: bool,
    /// For how long after that.
    pub keep_awake_seconds: u64,
    pub agents: BTreeMap<String, AgentConfig>,
    pub model_servers: BTreeMap<String, ServerConfig>,
    pub conductors: BTreeMap<String, ConductorConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConductorConfig {
    /// The program and its arguments, for one that is not built in.
    pub command: Vec<String>,
    /// The same for thermocline's scorer.
    pub scorer: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    /// A path, or a name to look for on `PATH`.
    pub program: Option<PathBuf>,
    /// They come before Pleat's own.
    pub arguments: Vec<String>,
    /// What new sessions begin with, as its id in the agent's menu.
    pub model: Option<String>,
    /// Whether to stop a session that would draw on a subscription.
    pub refuse_subscription: bool,
    /// Present for an agent that is not built in, like `name`.
    pub protocol: Option<Protocol>,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Acp,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    pub url: ServerUrl,
    pub name: Option<String>,
    /// How it lists its models. Without it, the server's id tells.
    pub api: Option<ServerApi>,
    /// The variable that holds its key.
    pub key_variable: Option<String>,
    /// The models to offer, whether it lists them or not. With none, all that it lists.
    #[serde(default)]
    pub models: Vec<String>,
    /// Overrules what the server says.
    pub context_window: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerApi {
    Ollama,
    LmStudio,
    OpenAi,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            port: 7532,
            relays: Vec::new(),
            app_url: None,
            push_hosts: Vec::new(),
            // An agent takes 150 to 300 MB, so this many fit a laptop.
            max_running_agents: const { NonZeroUsize::new(32).unwrap() },
            link_lifetime_seconds: LINK_LIFETIME / 1000,
            // Longer than a pause for thought.
            idle_seconds: 30 * 60,
            ask_timeout_seconds: None,
            default_agent: None,
            components: true,
            allowed_repositories: Vec::new(),
            find_agents_under: None,
            find_model_servers: true,
            keep_awake: true,
            // Long enough to read a notification and reply.
            keep_awake_seconds: 10 * 60,
            agents: BTreeMap::new(),
            model_servers: BTreeMap::new(),
            conductors: BTreeMap::new(),
        }
    }
}

impl Config {
    /// A missing file gives the defaults.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&read(path)?).with_context(|| format!("There is a mistake in {}", path.display()))
    }

    /// With what the file says now, apart from what is fixed when the daemon starts.
    pub fn updated_by(&self, file: Self) -> Self {
        Self {
            port: self.port,
            relays: self.relays.clone(),
            max_running_agents: self.max_running_agents,
            find_agents_under: self.find_agents_under.clone(),
            find_model_servers: self.find_model_servers,
            keep_awake: self.keep_awake,
            ..file
        }
    }

    pub fn patience(&self) -> Patience {
        let millis = |seconds: u64| seconds.saturating_mul(1000);
        Patience { idle: millis(self.idle_seconds), ask: self.ask_timeout_seconds.map(millis) }
    }

    /// Lays what came from flags or variables over the file.
    pub fn overridden_by(self, port: Option<u16>, relays: Vec<RelayUrl>) -> anyhow::Result<Self> {
        ensure!(relays.len() <= MAX_RELAYS, "Pleat dials at most {MAX_RELAYS} relays. Give fewer.");
        let relays = if relays.is_empty() { self.relays } else { relays };
        Ok(Self { port: port.unwrap_or(self.port), relays, ..self })
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| mistakes::unreadable(text, &error))?;
        config.check(&Table::top(text))?;
        Ok(config)
    }

    fn check(&self, top: &Table) -> anyhow::Result<()> {
        let ranges = [
            ("link_lifetime_seconds", Some(self.link_lifetime_seconds), LINK_LIFETIME / 1000),
            ("max_running_agents", Some(self.max_running_agents.get() as u64), 4096),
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

/// A missing file is an empty one.
fn read(path: &Path) -> anyhow::Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("Cannot read {}, which must be UTF-8", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let clean = "port = 9000\n\n[agents.claude]\nprogram = \"/opt/日本 語/claude\"\n";
        let config = Config::parse(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap();
        assert_eq!(config, Config::parse(clean).unwrap());
        assert_eq!(config.port, 9000);
    }

    #[test]
    fn a_mistake_is_named() {
        let mistake = |text| format!("{:#}", Config::parse(text).unwrap_err());
        assert_eq!(mistake("\nprot = 1"), "line 2: there is no key `prot`. Did you mean `port`?");
        assert!(
            mistake("[agents.pi]\n\nProgramme = 'a'")
                .ends_with("line 3: there is no key `Programme`. Did you mean `program`?")
        );
        assert!(mistake("[agents.pi]\nidle_seconds = 5").contains("belongs at the top"));
        assert!(mistake("zzz = 1").contains("The keys here are `port`, `relays`"));
        assert!(
            mistake("\u{feff}port = 1\r\n\r\nidle_seconds = 0")
                .starts_with("line 3: `idle_seconds` must be from 1")
        );
        assert!(
            mistake("[agents.pi]\n[agents.codex]\nprogram = 'a'\nmodel = ''").starts_with("line 4: `model`")
        );
        assert!(mistake("\n\n[agents.cluade]").starts_with("line 3: "));
        assert!(mistake("[agents.cluade]").contains("no agent called \"cluade\""));
        assert!(mistake("[agents.claude]\nprogram = ''").contains("is empty"));
        assert!(!mistake("relays = ['https://me:hunter2@relay.example']").contains("hunter2"));
        assert_eq!(
            mistake("relays = 'https://me:hunter2@a'"),
            "line 1: the value should be a list in [brackets]"
        );
        for text in ["port = '1'", "idle_seconds = '5'", "max_running_agents = 0", "keep_awake = 'no'"] {
            assert!(mistake(text).ends_with(", without quotes"), "{text}");
        }
        assert!(mistake("link_lifetime_seconds = 301").contains("from 1 to 300"));
        assert!(mistake("ask_timeout_seconds = 604801").contains("from 1 to 604800"));
        assert!(mistake("default_agent = 'goose'").contains("no agent called \"goose\""));
        assert!(mistake("[agents.'a b']\nprotocol = 'acp'").contains("an id starts with"));
        assert!(mistake("[agents.pi]\nprotocol = 'acp'").contains("is built in"));
        let pasted = mistake("[model_servers.a]\nurl = 'https://a.example'\nkey_variable = 'sk-hunter2'");
        assert!(pasted.contains("not the key itself") && !pasted.contains("hunter2"));
    }

    #[test]
    fn every_key_is_documented() {
        let manual =
            [include_str!("../../../docs/commands.md"), include_str!("../../../docs/local-models.md")]
                .concat();
        for table in ["", "[agents.pi]", "[model_servers.a]"] {
            let listed = format!("{:#}", Config::parse(&format!("{table}\nzzz = 1")).unwrap_err());
            let keys: Vec<_> = listed.split('`').skip(3).step_by(2).collect();
            assert!(keys.len() > 5, "{listed}");
            for key in keys {
                assert!(
                    [format!("`{key}`"), format!(".{key}`"), format!("`{key}.")]
                        .iter()
                        .any(|it| manual.contains(it)),
                    "{key}"
                );
            }
        }
    }

    #[test]
    fn an_added_agent_can_be_the_default() {
        let config = Config::parse("default_agent = 'goose'\n[agents.goose]\nprotocol = 'acp'").unwrap();
        assert_eq!(agents::Roster::new(&config).find("goose").unwrap().name, "goose");
    }
}
