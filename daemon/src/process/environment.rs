//! The environment that an agent runs in. It may hold credentials, so it lives in memory only and has no `Debug`.

use std::{
    collections::{HashMap, VecDeque},
    ffi::{OsStr, OsString},
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use pleat_protocol::id::SessionId;

use super::{Keepers, login_shell, tree};
use crate::lock;

/// More projects than anyone has open between two restarts.
const MAX_REMEMBERED_FOLDERS: usize = 256;

/// A shorter value is a switch such as `1` or `false`, whatever its name.
const MIN_SECRET_LEN: usize = 8;

/// A shell changes these from one command to the next, and they say nothing about the user.
const SHELL_STATE: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

#[derive(Clone)]
pub struct Environment(Arc<[(OsString, OsString)]>);

impl Environment {
    pub fn own() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// Asks the system, so that the caller's credentials need not travel in a message. This blocks.
    pub fn of_process(pid: u32) -> Option<Self> {
        Self::parse(tree::environ(pid).iter().map(|variable| variable.as_bytes()))
    }

    /// From `NAME=value` strings. Absent if there are none.
    pub(super) fn parse<'a>(variables: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let split = |variable: &[u8]| {
            let mut parts = variable.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            Some((parts.next()?.to_owned(), parts.next()?.to_owned()))
        };
        Some(Self(variables.filter_map(split).collect())).filter(|found| !found.0.is_empty())
    }

    pub fn of(variables: &[(&str, &str)]) -> Self {
        Self(Arc::default()).or_else(variables)
    }

    /// The user's home folder, as an agent with this environment sees it.
    pub fn home(&self) -> PathBuf {
        self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// With each of `defaults` that is not set yet.
    pub fn or_else(&self, defaults: &[(&str, &str)]) -> Self {
        let missing = defaults.iter().filter(|(name, _)| self.get(name).is_none());
        Self(self.0.iter().cloned().chain(missing.map(|(name, value)| (name.into(), value.into()))).collect())
    }

    /// With `name` set to `value`, or else unset.
    pub fn with(&self, name: &str, value: Option<&str>) -> Self {
        let others = self.0.iter().filter(|(other, _)| other != name).cloned();
        Self(others.chain(value.map(|value| (name.into(), value.into()))).collect())
    }

    /// So that no proxy is sent what is meant for this computer.
    pub fn reaching_loopback_directly(&self) -> Self {
        let names = ["NO_PROXY", "no_proxy"];
        let listed = |name| self.get(name).and_then(OsStr::to_str).filter(|hosts| !hosts.is_empty());
        names.into_iter().fold(self.clone(), |environment, name| {
            match listed(name).or_else(|| names.into_iter().find_map(listed)) {
                Some("*") => environment,
                Some(hosts) => environment.with(name, Some(&format!("{hosts},127.0.0.1"))),
                None => environment.with(name, Some("127.0.0.1")),
            }
        })
    }

    pub fn get(&self, wanted: &str) -> Option<&OsStr> {
        self.variables().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// The path that a variable names. An empty one counts as unset.
    pub fn path_in(&self, name: &str) -> Option<PathBuf> {
        self.get(name).filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// The folders of `PATH`. A relative one could find a program in the project, so it is left out.
    pub fn path(&self) -> Vec<PathBuf> {
        std::env::split_paths(self.get("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect()
    }

    /// With `folders` at the front of `PATH`.
    pub fn searching_first(&self, folders: Vec<PathBuf>) -> Self {
        let rest = self.get("PATH").into_iter().flat_map(std::env::split_paths);
        let rest: Vec<_> = rest.filter(|folder| !folders.contains(folder)).collect();
        let Ok(path) = std::env::join_paths(folders.into_iter().chain(rest)) else { return self.clone() };
        Self(self.with("PATH", None).0.iter().cloned().chain([("PATH".into(), path)]).collect())
    }

    /// With the variables of `other` that are not set yet, and its `PATH` before this one's.
    pub(super) fn supplemented_by(&self, other: &Self) -> Self {
        let missing = other.lasting().filter(|(name, _)| self.0.iter().all(|(own, _)| own != name));
        Self(self.0.iter().chain(missing).cloned().collect()).searching_first(other.path())
    }

    /// Equal for two commands in one terminal, unless the user has changed a variable between them.
    pub fn fingerprint(&self) -> u64 {
        let mut variables: Vec<_> = self.lasting().collect();
        variables.sort();
        let mut hasher = DefaultHasher::new();
        variables.hash(&mut hasher);
        hasher.finish()
    }

    fn lasting(&self) -> impl Iterator<Item = &(OsString, OsString)> {
        self.0.iter().filter(|(name, _)| !SHELL_STATE.iter().any(|state| name == state))
    }

    pub fn is_secret(name: &str) -> bool {
        ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().contains(word))
    }

    /// `text` with the value of each variable that looks like a credential replaced by its name. For what an
    /// agent or its commands print, which can quote a key.
    pub fn without_secrets(&self, text: &str) -> String {
        self.secrets().fold(text.to_owned(), |text, (secret, name)| text.replace(&secret, &name))
    }

    pub fn without_secret_variables(&self) -> Self {
        Self(self.0.iter().filter(|(name, _)| !Self::is_secret(&name.to_string_lossy())).cloned().collect())
    }

    /// Each value that must not be shown, with what is shown in its place.
    pub fn secrets(&self) -> impl Iterator<Item = (String, String)> {
        self.variables().filter_map(|(name, value)| {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            (Self::is_secret(&name) && value.len() >= MIN_SECRET_LEN)
                .then(|| (value.into(), format!("${name}")))
        })
    }
}

/// The environments that terminals have handed over, and the daemon's own.
#[derive(Default)]
pub struct Environments {
    /// Present if the login shell's has been added. It is held while that shell runs.
    own: tokio::sync::Mutex<Option<Environment>>,
    /// For each folder, that of the terminal that last ran `pleat` on it. Latest first.
    folders: Mutex<VecDeque<(String, Environment)>>,
    sessions: Mutex<HashMap<SessionId, SessionEnvironment>>,
}

struct SessionEnvironment {
    environment: Environment,
    login_failed: bool,
}

impl Environments {
    /// Does nothing for a daemon that was started from an ordinary terminal.
    pub async fn add_login_shell(&self, keepers: &Keepers) {
        let bare = Environment::own();
        if login_shell::is_needed(&bare) {
            let mut own = self.own.lock().await;
            if let Some(shell) = login_shell::read(keepers, &bare).await {
                *own = Some(bare.supplemented_by(&shell));
            }
        }
    }

    pub fn remember_for_folder(&self, folder: &str, environment: Environment) {
        let mut folders = lock(&self.folders);
        folders.retain(|(known, _)| known != folder);
        folders.truncate(MAX_REMEMBERED_FOLDERS - 1);
        folders.push_front((folder.to_owned(), environment));
    }

    /// The daemon's own, for a folder that no terminal has named.
    pub async fn for_folder(&self, folder: &str) -> Environment {
        match self.of_terminal(folder) {
            Some(environment) => environment,
            None => self.own.lock().await.clone().unwrap_or_else(Environment::own),
        }
    }

    /// `terminal` is the environment of the one that asks, if a terminal does.
    pub async fn of_caller(&self, terminal: Option<Environment>, folder: &str) -> Environment {
        match terminal {
            Some(environment) => environment,
            None => self.for_folder(folder).await,
        }
    }

    pub fn remember_for_session(&self, session: &SessionId, environment: Environment) {
        lock(&self.sessions).insert(session.clone(), SessionEnvironment { environment, login_failed: false });
    }

    /// A session keeps the environment it began with, so that who pays for it does not change unnoticed. Once its
    /// login has failed, running `pleat` on its folder hands it a new one.
    pub async fn for_session(&self, session: &SessionId, folder: &str) -> Environment {
        let kept = lock(&self.sessions).get(session).map(|own| {
            self.of_terminal(folder).filter(|_| own.login_failed).unwrap_or_else(|| own.environment.clone())
        });
        self.of_caller(kept, folder).await
    }

    pub fn forget_session(&self, session: &SessionId) {
        lock(&self.sessions).remove(session);
    }

    pub fn note_failed_login(&self, session: &SessionId) {
        if let Some(own) = lock(&self.sessions).get_mut(session) {
            own.login_failed = true;
        }
    }

    fn of_terminal(&self, folder: &str) -> Option<Environment> {
        lock(&self.folders).iter().find(|(known, _)| known == folder).map(|(_, found)| found.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_shell_adds_variables_and_overrules_only_the_order_of_path() {
        let own = Environment::of(&[("PATH", "/usr/bin:/opt/bin"), ("KEY", "the service's")]);
        let shell =
            Environment::of(&[("PATH", "/nvm:.:/usr/bin"), ("KEY", "other"), ("NEW", "1"), ("SHLVL", "2")]);
        let both = own.supplemented_by(&shell);
        let values = ["PATH", "KEY", "NEW", "SHLVL"].map(|name| both.get(name).and_then(OsStr::to_str));
        assert_eq!(values, [Some("/nvm:/usr/bin:/opt/bin"), Some("the service's"), Some("1"), None]);
    }

    #[test]
    fn a_fingerprint_follows_what_the_user_set_and_not_where_the_shell_stands() {
        let of = |variables| Environment::of(variables).fingerprint();
        assert_eq!(
            of(&[("A", "1"), ("B", "2"), ("PWD", "/a")]),
            of(&[("B", "2"), ("A", "1"), ("PWD", "/b")])
        );
        assert_ne!(of(&[("A", "1")]), of(&[("A", "2")]));
    }

    #[test]
    fn a_quoted_credential_is_replaced_by_its_name() {
        let variables =
            [("ANTHROPIC_API_KEY", "sk-made-up-1234"), ("USE_TOKEN", "1"), ("HOME", "/home/someone")];
        let environment = Environment(variables.map(|(name, value)| (name.into(), value.into())).into());
        assert_eq!(
            environment.without_secrets("1 bad key sk-made-up-1234 in /home/someone"),
            "1 bad key $ANTHROPIC_API_KEY in /home/someone"
        );
    }

    #[test]
    fn a_credential_has_at_least_eight_bytes() {
        let environment = Environment::of(&[("A_KEY", "1234567"), ("B_KEY", "abcdefgh")]);
        assert_eq!(environment.without_secrets("1234567 abcdefgh"), "1234567 $B_KEY");
    }

    #[test]
    fn the_terminals_of_the_latest_256_folders_are_remembered() {
        let environments = Environments::default();
        (0..257).for_each(|n| environments.remember_for_folder(&n.to_string(), Environment::of(&[])));
        assert_eq!(
            ["0", "1", "256"].map(|folder| environments.of_terminal(folder).is_some()),
            [false, true, true]
        );
    }
}
