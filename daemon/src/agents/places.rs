//! Where installers and version managers put programs, for an environment whose `PATH` does not say.

use std::{cmp::Reverse, path::PathBuf};

use glob::Pattern;

use super::launch::files::read_settings;
use crate::process::Environment;

/// Each begins with a variable, `~` or `/`. Managers come first, as they do on a shell's `PATH`.
const PLACES: &[&str] = &[
    "$NVM_DIR/versions/node/*/bin",
    "~/.nvm/versions/node/*/bin",
    "~/.config/nvm/versions/node/*/bin",
    "$FNM_DIR/node-versions/*/installation/bin",
    "~/.local/share/fnm/node-versions/*/installation/bin",
    "~/.fnm/node-versions/*/installation/bin",
    "~/Library/Application Support/fnm/node-versions/*/installation/bin",
    "$VOLTA_HOME/bin",
    "~/.volta/bin",
    "$ASDF_DATA_DIR/installs/*/*/bin",
    "~/.asdf/installs/*/*/bin",
    "$MISE_DATA_DIR/installs/*/*/bin",
    "~/.local/share/mise/installs/*/*/bin",
    "~/.local/share/mise/shims",
    "~/.nodenv/versions/*/bin",
    "~/n/bin",
    "~/.local/bin",
    "~/bin",
    "~/.claude/local",
    "~/.opencode/bin",
    "$BUN_INSTALL/bin",
    "~/.bun/bin",
    "$PNPM_HOME/",
    "$PNPM_HOME/bin",
    "~/.local/share/pnpm",
    "~/.local/share/pnpm/bin",
    "~/Library/pnpm",
    "~/Library/pnpm/bin",
    "$NPM_CONFIG_PREFIX/bin",
    "~/.npm-global/bin",
    "~/.npm-packages/bin",
    "~/.yarn/bin",
    "~/.cargo/bin",
    "~/.nix-profile/bin",
    "~/.linuxbrew/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
    "/snap/bin",
];

/// Those that exist. Of several versions in one place, the newest comes first.
pub fn usual(environment: &Environment) -> Vec<PathBuf> {
    let versions = |place: &&str| {
        let (start, rest) = place.split_once('/')?;
        let base = match start.strip_prefix('$') {
            Some(variable) => environment.get(variable)?.into(),
            None if start == "~" => environment.home(),
            None => PathBuf::from("/"),
        };
        let pattern = format!("{}/{rest}", Pattern::escape(base.to_str()?).trim_end_matches('/'));
        let mut found: Vec<_> = glob::glob(&pattern).ok()?.flatten().collect();
        found.sort_by_cached_key(|folder| Reverse(numbers_in(&folder.to_string_lossy())));
        Some(found)
    };
    let folders = PLACES.iter().filter_map(versions).flatten().chain(npm_prefix(environment));
    folders.filter(|folder| folder.is_absolute()).collect()
}

fn numbers_in(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Where `npm config set prefix` sends programs.
fn npm_prefix(environment: &Environment) -> Option<PathBuf> {
    let home = environment.home();
    let settings = read_settings(&home.join(".npmrc"))?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let prefix = pairs.rfind(|(key, _)| key.trim() == "prefix")?.1.trim().trim_matches(['"', '\'']);
    let within_home = ["~/", "${HOME}/"].iter().find_map(|start| prefix.strip_prefix(start));
    Some(within_home.map_or_else(|| prefix.into(), |rest| home.join(rest)).join("bin"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_version_comes_first_and_npms_prefix_is_followed() {
        let home = tempfile::Builder::new().prefix("日本 [語]").tempdir().unwrap();
        let expected = [
            ".nvm/versions/node/v22.10.0/bin",
            ".nvm/versions/node/v22.9.1/bin",
            ".nvm/versions/node/v8.17.0/bin",
            "moved/bin",
            "tools/bin",
        ];
        let expected = expected.map(|folder| home.path().join(folder));
        expected.iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        std::fs::write(home.path().join(".npmrc"), "\u{feff}prefix = \"${HOME}/tools\"\r\nfund=false\r\n")
            .unwrap();
        let path = home.path().to_str().unwrap();
        let mut found = usual(&Environment::of(&[("HOME", path), ("BUN_INSTALL", &format!("{path}/moved"))]));
        found.retain(|folder| folder.starts_with(path));
        assert_eq!(found, expected);
    }
}
