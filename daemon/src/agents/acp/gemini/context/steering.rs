//! Decides whether Gemini CLI's provider can be put behind the gateway, and puts it there.

use std::{path::Path, sync::Arc};

use super::{SUBSCRIPTION, contents::Contents};
use crate::{
    agents::{
        acp::gemini::{
            API_KEY, AUTH_OVERRIDE, BASE_URL, GOOGLE_ACCOUNT, OWN_GATEWAY, user_settings::UserSettings,
        },
        adapter::Start,
        gateway::{Gateway, PROXY_VARIABLES, Upstream, direct_to_loopback, variables_in},
        launch::files,
    },
    process::Environment,
};

const GOOGLE_URL: &str = "https://generativelanguage.googleapis.com";

const FOR_COMMANDS: &str = include_str!("commands.bash");

const NO_KEY: &str = "Pleat's gateway carries API keys only, and Gemini CLI is signed in another way. To steer, set \
    GEMINI_API_KEY, run `gemini`, and choose that key under /auth.";

/// The environment for Gemini CLI to start with, or why it cannot be steered. This blocks.
pub fn prepare(
    start: &Start<'_>,
    settings: &UserSettings,
    given: &Environment,
) -> Result<Environment, String> {
    let method = settings.login_method();
    match method {
        None | Some(API_KEY | OWN_GATEWAY) => {}
        Some(GOOGLE_ACCOUNT) => return Err(SUBSCRIPTION.into()),
        Some(_) => return Err(NO_KEY.into()),
    }
    let seen = as_seen(given, settings, start.folder);
    let own_url = seen.get(BASE_URL).and_then(|url| url.to_str()).filter(|url| !url.is_empty());
    // It uses the first proxy that is named, whatever the scheme.
    let upstream = Upstream::new(own_url.unwrap_or(GOOGLE_URL), &seen, PROXY_VARIABLES[..3].as_flattened())?;
    let Some(door) = start.door else { return Ok(given.clone()) };
    let gateway = Gateway::behind(door, Arc::new(Contents));
    gateway.chain_to(upstream);

    let mut environment = direct_to_loopback(given, &seen).with(BASE_URL, Some(&gateway.url));
    if method.is_none() && own_url.is_none() {
        // Otherwise it takes our address for a gateway of the user's, and offers fewer models.
        environment = environment.with(AUTH_OVERRIDE, Some(API_KEY));
    }
    // Without the script it is steered all the same.
    Ok(kept_from_commands(&environment, start.own_files, own_url).unwrap_or(environment))
}

/// With what Gemini CLI adds from a `.env` file.
fn as_seen(given: &Environment, settings: &UserSettings, folder: &str) -> Environment {
    let names = [PROXY_VARIABLES.as_flattened(), &[BASE_URL]].concat();
    let added = settings.variables_file(folder).map(|file| variables_in(&file, &names)).unwrap_or_default();
    // The last line that names a variable counts.
    added.iter().rev().fold(given.clone(), |seen, (name, value)| seen.or_else(&[(name, value)]))
}

/// A command that asks a Gemini model something would otherwise be taken for the conversation.
fn kept_from_commands(
    environment: &Environment,
    own_files: &Path,
    own_url: Option<&str>,
) -> Option<Environment> {
    let script = own_files.join("gemini-commands.bash");
    files::replace(&script, FOR_COMMANDS).ok()?;
    let own_script = environment.get("BASH_ENV").filter(|own| *own != script).and_then(|own| own.to_str());
    let environment = environment.with("PLEAT_OWN_BASH_ENV", own_script).with("PLEAT_OWN_BASE_URL", own_url);
    Some(environment.with("BASH_ENV", Some(script.to_str()?)).with("GEMINI_CLI", None))
}
