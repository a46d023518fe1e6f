//! The daemon's end of `bridge.js`: putting it on disk, and the words that the two share.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::json;

use super::{context::Traits, wire::OfferedModel};
use crate::{
    agents::{
        event::{Login, LoginKind},
        launch::files,
        local_models::LocalModel,
    },
    context,
    process::Environment,
};

/// The first is the one that pi is given.
const SOURCES: &[(&str, &str)] = &[
    ("bridge.js", include_str!("extension/bridge.js")),
    ("aside.js", include_str!("extension/aside.js")),
    ("commands.js", include_str!("extension/commands.js")),
    ("link.js", include_str!("extension/link.js")),
    ("socket.js", include_str!("extension/socket.js")),
    ("standing.js", include_str!("extension/standing.js")),
    ("steering.js", include_str!("extension/steering.js")),
    ("terminal.js", include_str!("extension/terminal.js")),
];

/// Within Pleat's own. Installed loaders name it.
pub const FOLDER: &str = "pi-bridge";

/// What pi puts before the name of one of Pleat's tools.
pub const TOOL_PREFIX: &str = "mcp__pleatui__";

/// Of a status whose text is a [`Standing`].
pub const STATUS_KEY: &str = "pleat";

/// The title of a request to run a tool. Any answer but [`PERMITTED`] is the reason why not.
pub const PERMIT: &str = "pleat:permit";
pub const PERMITTED: &str = "allow";

/// The title of a request for edits, and the key of a status that says that they came too late.
pub const CONTEXT: &str = "pleat:context";
pub const LATE: &str = "pleat:late";

/// The command that carries on in a copy of the conversation, which ends at the entry given.
pub const BRANCH: &str = "pleat-branch";

/// The command that begins or cancels a side completion, and the key of the status that answers it.
pub const ASIDE: &str = "pleat-aside";
pub const ASIDE_ANSWER: &str = "pleat:aside";

pub const LOCAL_PROVIDER: &str = "pleat-local";

/// For a server that does not state its own. pi needs one to know when to compact.
const ASSUMED_WINDOW: u64 = 32_768;

/// What pi allows a model that states no limit.
const MAX_REPLY_TOKENS: u64 = 16_384;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub version: Option<String>,
    /// Absent until there is a record to resume.
    pub conversation: Option<String>,
    pub bookmark: Option<String>,
    /// Absent, like `payer`, when pi has no model that it can call.
    pub model: Option<OfferedModel>,
    pub effort: Option<String>,
    pub payer: Option<Payer>,
    pub traits: Option<Traits>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Payer {
    name: String,
    source: Option<String>,
    /// For a credential from the environment, the variable's name.
    label: Option<String>,
    is_account: bool,
    sells_plans: bool,
}

impl Payer {
    pub fn login(&self) -> Login {
        let Self { name, source, label, is_account, sells_plans } = self;
        let is_in_label = |word| label.as_ref().is_some_and(|label| label.contains(word));
        let is_account = *is_account || is_in_label("OAUTH");
        match source.as_deref() {
            _ if is_account && *sells_plans => {
                Login::new(LoginKind::Subscription, format!("a subscription with {name}"))
            }
            Some(source) if !is_account && (source == "stored" || is_in_label("API_KEY")) => {
                Login::new(LoginKind::ApiKey, format!("an API key for {name}"))
            }
            _ => Login::new(LoginKind::Provider, format!("an account with {name}")),
        }
    }
}

/// Returns the file that pi must load.
pub fn install(own_files: &Path) -> io::Result<PathBuf> {
    let folder = own_files.join(FOLDER);
    let tools = json!({"prefix": TOOL_PREFIX, "tools": context::tools::definitions()});
    files::replace(&folder.join("tools.json"), &tools.to_string())?;
    SOURCES.iter().try_for_each(|(name, source)| files::replace(&folder.join(name), source))?;
    Ok(folder.join(SOURCES[0].0))
}

/// The server becomes a provider of its own, so pi has no vendor's key to send to it.
pub fn environment(users: &Environment, local: Option<&LocalModel>) -> Environment {
    let model = local.map(|local| {
        let window = local.context_window.unwrap_or(ASSUMED_WINDOW);
        let reply = (window / 4).min(MAX_REPLY_TOKENS);
        let LocalModel { url, name, key_variable, .. } = local;
        json!({"url": url, "name": name, "keyVariable": key_variable, "contextWindow": window, "maxTokens": reply})
    });
    users.with("PLEAT_LOCAL_MODEL", model.map(|model| model.to_string()).as_deref())
}
