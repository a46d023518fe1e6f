//! The settings that the app can show and change. The configuration file is where they live.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use pleat_protocol::{
    command::{Failure, FailureCode},
    limits::label,
    menu::MenuOption,
    setup::{SettingField, SettingGroup},
};

use crate::{
    agents::{Profile, bridge, installed},
    config::{Config, edit},
    daemon::Daemon,
    home::abbreviate,
    lock,
    process::Environment,
};

const IDLE_MINUTES: [u64; 4] = [5, 30, 120, 480];
const ASK_MINUTES: [u64; 4] = [1, 5, 15, 60];

const ONLY_LOCAL: &str = "Only a browser on the computer itself can change this.";

/// `is_local` says whether the client may change a program.
pub fn groups(daemon: &Daemon, is_local: bool) -> Vec<SettingGroup> {
    let config = daemon.config();
    let real = || daemon.roster.all().filter(|profile| profile.command().is_some());
    let default_agent = config.default_agent.clone().unwrap_or_default();
    let agents =
        daemon.roster.all().filter(|profile| profile.command().is_some() || profile.id == default_agent);
    let agents = agents.map(|profile| option(profile.id, profile.name));
    let options = [option("", "The first that is ready")].into_iter().chain(agents).collect();
    let mut asks =
        wait("ask_timeout_seconds", "Deny a request after", config.ask_timeout_seconds, ASK_MINUTES);
    asks.options.insert(0, option("", "Never"));
    let fields = vec![
        SettingField { options, ..field("default_agent", "Default agent", default_agent) },
        wait("idle_seconds", "Stop an idle agent after", Some(config.idle_seconds), IDLE_MINUTES),
        asks,
        SettingField {
            options: vec![option("", "On"), option("false", "Off")],
            hint: "Charts, tables and the like. A change applies when an agent next starts.".into(),
            ..field(
                "components",
                "Agents may draw components",
                if config.components { "" } else { "false" }.into(),
            )
        },
    ];
    let each = real().map(|profile| of_agent(&config, profile, is_local));
    [SettingGroup { agent: None, fields }].into_iter().chain(each).collect()
}

fn of_agent(config: &Config, profile: &Profile, is_local: bool) -> SettingGroup {
    let (id, settings) = (profile.id, config.agents.get(profile.id));
    let program =
        settings.and_then(|agent| agent.program.as_deref()).unwrap_or(Path::new("")).to_string_lossy();
    let model = settings.and_then(|agent| agent.model.as_deref());
    let hint = if is_local {
        format!("Leave it empty to have Pleat look for `{}`.", profile.command().unwrap_or_default())
    } else {
        ONLY_LOCAL.to_owned()
    };
    let options = [option("", "Its own default")].into_iter().chain(model.map(|model| option(model, model)));
    let mut fields = vec![
        SettingField {
            options: options.collect(),
            takes_models: true,
            ..field(&format!("agents.{id}.model"), "Model for new sessions", model.unwrap_or_default().into())
        },
        SettingField {
            is_locked: !is_local,
            hint,
            ..field(&format!("agents.{id}.program"), "Program", program.into())
        },
    ];
    fields.extend((id == bridge::AGENT.id).then(|| of_bridge(is_local)));
    SettingGroup { agent: Some(profile.label()), fields }
}

/// The configuration has no key for it. It is on while its file is there.
fn of_bridge(is_local: bool) -> SettingField {
    let file = bridge::loader_file(&Environment::own());
    let value = if bridge::is_ours(&file) == Some(true) { "true" } else { "" };
    SettingField {
        options: vec![option("", "Off"), option("true", "On")],
        is_locked: !is_local,
        hint: match is_local {
            true => {
                format!("On writes {}, and Off deletes it. {}", abbreviate(&file).display(), bridge::EFFECT)
            }
            false => ONLY_LOCAL.into(),
        },
        ..field(&format!("agents.{}.bridge", bridge::AGENT.id), "Attach from a terminal", value.into())
    }
}

async fn set_bridge(daemon: &Daemon, is_on: bool) -> Result<(), Failure> {
    let (file, state) = (bridge::loader_file(&Environment::own()), daemon.home.state.clone());
    let work = tokio::task::spawn_blocking(move || match is_on {
        true => bridge::install(&file, &state),
        false => bridge::remove(&file).map(drop),
    });
    let outcome = work.await.unwrap_or_else(|error| Err(error.into()));
    outcome.map_err(|why| FailureCode::Invalid.because(format!("{why:#}.")))
}

fn field(key: &str, name: &str, value: String) -> SettingField {
    SettingField { key: key.into(), name: name.into(), value, ..SettingField::default() }
}

fn option(id: &str, name: &str) -> MenuOption {
    MenuOption { id: id.into(), name: name.into(), description: String::new() }
}

/// What the file says is among the options, whatever it is.
fn wait(key: &str, name: &str, seconds: Option<u64>, usual_minutes: [u64; 4]) -> SettingField {
    let mut all: Vec<_> = usual_minutes.iter().map(|minutes| minutes * 60).chain(seconds).collect();
    all.sort_unstable();
    all.dedup();
    let words = |seconds: u64| match seconds {
        _ if seconds.is_multiple_of(3600) => format!("{} h", seconds / 3600),
        _ if seconds.is_multiple_of(60) => format!("{} min", seconds / 60),
        _ => format!("{seconds} s"),
    };
    let options = all.into_iter().map(|seconds| option(&seconds.to_string(), &words(seconds))).collect();
    SettingField {
        options,
        ..field(key, name, seconds.map(|seconds| seconds.to_string()).unwrap_or_default())
    }
}

/// An empty `value` unsets the key.
pub async fn change(daemon: &Arc<Daemon>, key: &str, value: &str, is_local: bool) -> Result<(), Failure> {
    let invalid = |why: String| FailureCode::Invalid.because(why);
    let text = Some(value).filter(|value| !value.is_empty());
    let (agent, name) = match key.split('.').collect::<Vec<_>>()[..] {
        ["agents", id, name] => (Some(daemon.roster.find(id)?.id), name),
        _ => (None, key),
    };
    let value: Option<toml_edit::Value> = match (agent, name, text) {
        (Some(_), "program", _) if !is_local => {
            let why = "Only the computer itself can change an agent's program. Run `pleat open` there.";
            return Err(FailureCode::Forbidden.because(why));
        }
        (Some(_), "bridge", _) if !is_local => return Err(FailureCode::Forbidden.because(ONLY_LOCAL)),
        (Some(id), "bridge", None | Some("true")) if id == bridge::AGENT.id => {
            return set_bridge(daemon, text.is_some()).await;
        }
        (Some(_), "program", Some(program)) => {
            let mut environment = daemon.environments.for_folder("").await;
            installed::find(Path::new(program), None, None, &mut environment).ok_or_else(|| {
                invalid(format!(
                    "{} is not a program. Give its full path, or leave this empty.",
                    label(program)
                ))
            })?;
            Some(program.into())
        }
        (None, "default_agent", Some(id)) => Some(daemon.roster.find(id)?.id.into()),
        (None, "default_agent", _) | (Some(_), "program" | "model", _) => text.map(Into::into),
        (None, "components", None | Some("false")) => text.map(|_| false.into()),
        (None, "idle_seconds" | "ask_timeout_seconds", _) => {
            let seconds = text.map(str::parse::<i64>).transpose();
            seconds.map_err(|_| invalid("Give a whole number of seconds.".into()))?.map(Into::into)
        }
        _ => return Err(Failure::unsupported()),
    };
    let (tables, name) = (agent.map_or(Vec::new(), |id| vec!["agents", id]), name.to_owned());
    adopt(daemon, move |file| edit::set(file, &tables, &name, value)).await
}

/// Takes on what the user has written in the file since the daemon last read it.
pub async fn reload(daemon: &Arc<Daemon>) -> Result<(), Failure> {
    adopt(daemon, Config::load).await
}

/// Follows the file as `read` finds or leaves it.
pub async fn adopt(
    daemon: &Arc<Daemon>,
    read: impl FnOnce(&Path) -> anyhow::Result<Config> + Send + 'static,
) -> Result<(), Failure> {
    /// Held from reading the file until the daemon follows it, so that no change undoes another.
    static EDITING: Mutex<()> = Mutex::new(());
    let daemon = daemon.clone();
    let work = tokio::task::spawn_blocking(move || {
        let _editing = lock(&EDITING);
        let config = daemon.config().updated_by(read(&daemon.home.config_file)?);
        daemon.config.send_replace(Arc::new(config));
        Ok(())
    });
    let outcome: anyhow::Result<()> = work.await.unwrap_or_else(|error| Err(error.into()));
    outcome.map_err(|why| {
        FailureCode::Invalid
            .because(format!("{}.", format!("{why:#}").trim_end_matches('.')).replace("?.", "?"))
    })
}
