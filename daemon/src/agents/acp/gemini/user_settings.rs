//! Reads the few of Gemini CLI's settings that decide how it starts, or what the user must be told.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{config_folder, pattern};
use crate::{
    agents::{json, launch::files::read_settings},
    process::Environment,
};

/// More than a list of commands can usefully show.
const MAX_OWN_COMMANDS: usize = 500;

/// Gemini CLI runs these in a terminal, and not over ACP.
const SKIPPED_HOOKS: [&str; 3] = ["BeforeTool", "AfterTool", "SessionStart"];

const SYSTEM_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub struct UserSettings {
    /// The first that has a setting decides it.
    layers: Vec<Value>,
    /// The project's and the user's.
    folders: [PathBuf; 2],
}

impl UserSettings {
    pub fn read(environment: &Environment, project: &str) -> Self {
        let system =
            environment.path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| SYSTEM_FILE.into());
        let defaults = environment
            .path_in("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
            .unwrap_or_else(|| system.with_file_name("system-defaults.json"));
        let folders = [Path::new(project).join(".gemini"), config_folder(environment)];
        let files = [system, folders[0].join("settings.json"), folders[1].join("settings.json"), defaults];
        Self { layers: files.iter().filter_map(|path| read_file(path)).collect(), folders }
    }

    fn get(&self, pointer: &str) -> Option<&Value> {
        self.layers.iter().find_map(|layer| layer.pointer(pointer))
    }

    /// A group of settings, each from the first file that has it.
    pub fn merged(&self, group: &str) -> Map<String, Value> {
        self.layers.iter().rev().filter_map(|layer| layer[group].as_object().cloned()).flatten().collect()
    }

    pub fn login_method(&self) -> Option<&str> {
        self.get("/security/auth/selectedType")?.as_str().filter(|method| !method.is_empty())
    }

    /// The one `.env` file that it reads in a trusted folder.
    pub fn variables_file(&self, project: &str) -> Option<PathBuf> {
        let home = self.folders[1].parent()?;
        let reads_local = self.get("/advanced/ignoreLocalEnv").is_none_or(|ignores| *ignores != true);
        let files = |folder: &Path| {
            [Some(folder.join(".gemini/.env")), (reads_local || folder == home).then(|| folder.join(".env"))]
        };
        Path::new(project).ancestors().chain([home]).flat_map(files).flatten().find(|file| file.exists())
    }

    /// The flag for such policies would replace these.
    pub fn has_admin_policies(&self) -> bool {
        self.get("/adminPolicyPaths").is_some()
    }

    pub fn is_sandboxed(&self, environment: &Environment) -> bool {
        let is_on = |word: &str| !matches!(word.trim().to_lowercase().as_str(), "" | "0" | "false");
        let variable =
            |name| environment.get(name).map(|it| it.to_string_lossy()).filter(|it| !it.is_empty());
        match (variable("GEMINI_SANDBOX"), self.get("/tools/sandbox")) {
            // It is inside one already.
            _ if variable("SANDBOX").is_some() => false,
            (Some(word), _) => is_on(&word),
            (None, Some(Value::String(word))) => is_on(word),
            (None, setting) => setting.is_some_and(|setting| *setting == true || setting["enabled"] == true),
        }
    }

    /// A hook that guards a tool is a safeguard that the user would otherwise believe to be in place.
    pub fn hooks_caveat(&self) -> Option<String> {
        if self.get("/hooksConfig/enabled").is_some_and(|enabled| *enabled == false) {
            return None;
        }
        let extensions = glob::glob(&pattern(&self.folders[1], "extensions/*/hooks/hooks.json")).ok()?;
        let extensions: Vec<_> = extensions.flatten().filter_map(|path| read_file(&path)).collect();
        let is_used = |event: &&str| {
            let mut files = self.layers.iter().chain(&extensions);
            files.any(|file| file["hooks"][*event].as_array().is_some_and(|hooks| !hooks.is_empty()))
        };
        let skipped: Vec<_> = SKIPPED_HOOKS.into_iter().filter(is_used).collect();
        (!skipped.is_empty()).then(|| {
            format!(
                "Gemini CLI does not run your {} hooks here, so nothing that they check or block is checked or \
                 blocked. Its policy rules do apply: put what must hold in ~/.gemini/policies.",
                skipped.join(" and ")
            )
        })
    }

    /// The names of the commands that the user wrote. Only the terminal interface expands them.
    pub fn own_commands(&self) -> Vec<String> {
        let names = self.folders.iter().flat_map(|folder| {
            let folder = folder.join("commands");
            // Two levels, since a link could make a deeper search go round for ever.
            let found = ["*.toml", "*/*.toml"].map(|files| glob::glob(&pattern(&folder, files)));
            found.into_iter().flatten().flatten().flatten().filter_map(move |path| {
                Some(path.strip_prefix(&folder).ok()?.with_extension("").to_str()?.replace('/', ":"))
            })
        });
        names.take(MAX_OWN_COMMANDS).collect()
    }
}

fn read_file(path: &Path) -> Option<Value> {
    json::parse_settings(&read_settings(path)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_hundred_of_the_users_own_commands_are_listed() {
        let home = tempfile::tempdir().unwrap();
        let commands = home.path().join("commands");
        std::fs::create_dir(&commands).unwrap();
        let settings =
            UserSettings { layers: Vec::new(), folders: [home.path().join("none"), home.path().into()] };
        for names in [0..500, 500..501] {
            for name in names {
                std::fs::write(commands.join(format!("{name}.toml")), "").unwrap();
            }
            assert_eq!(settings.own_commands().len(), 500);
        }
    }
}
