//! The configuration file.

mod check;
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
use pleat_protocol::{limits::MAX_RELAYS, link::LINK_LIFETIME};
use serde::Deserialize;

use self::mistakes::Table;
pub use self::urls::{AppUrl, RelayUrl, ServerUrl};
use crate::session::Patience;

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
        assert_eq!(crate::agents::Roster::new(&config).find("goose").unwrap().name, "goose");
    }
}
