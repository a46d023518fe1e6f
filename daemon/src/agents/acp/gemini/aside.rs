//! Gives a side completion a home of its own, since Gemini CLI records every conversation in the one that it has.

use std::{fs, io, os::unix::fs::symlink};

use serde_json::json;

use super::{HOME_VARIABLE, config_folder, user_settings::UserSettings};
use crate::{agents::aside::Aside, process::Environment};

/// Linked, and never read: they hold the login.
const SHARED_FILES: [&str; 4] =
    ["oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id"];

/// The settings that say who pays, for which model, and what may be reported.
const SHARED_SETTINGS: [&str; 6] = ["advanced", "billing", "model", "privacy", "security", "telemetry"];

/// This blocks.
pub fn prepare(
    aside: &Aside,
    settings: &UserSettings,
    users: &Environment,
    project: &str,
) -> io::Result<Environment> {
    let (theirs, ours) = (config_folder(users), aside.scratch.join(".gemini"));
    fs::create_dir(&ours)?;
    let files = SHARED_FILES.map(|name| (theirs.join(name), name));
    for (file, name) in files.into_iter().chain(settings.variables_file(project).map(|file| (file, ".env"))) {
        if file.exists() {
            symlink(file, ours.join(name))?;
        }
    }
    let limit = json!({"generateContentConfig": {"maxOutputTokens": aside.request.max_tokens}});
    let mut stripped = json!({
        "context": {"includeDirectoryTree": false},
        "general": {"enableAutoUpdate": false},
        "hooksConfig": {"enabled": false},
        "modelConfigs": {"customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": limit}]},
        "skills": {"enabled": false},
        "tools": {"core": []},
    });
    for key in SHARED_SETTINGS {
        stripped[key] = settings.merged(key).into();
    }
    fs::write(ours.join("settings.json"), stripped.to_string())?;
    Ok(users
        .with(HOME_VARIABLE, aside.scratch.to_str())
        .with("GEMINI_SYSTEM_MD", aside.system_file().to_str()))
}
