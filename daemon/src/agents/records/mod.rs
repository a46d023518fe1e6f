//! The conversations that agents keep on disk.
//!
//! Invariant: their files are only ever read, a line at a time. Nearly all of this blocks.

mod catalogue;
pub(super) mod file;
mod follower;
pub(super) mod format;
mod holders;
mod latest;
mod reading;
pub mod requests;
#[cfg(test)]
pub(crate) mod toy;
mod watching;

use std::path::Path;

use pleat_protocol::command::{Failure, FailureCode};

pub(super) use self::format::Records;
pub use self::{
    catalogue::{Catalogue, Found},
    file::read_start_of,
    follower::{Follower, Held},
    holders::Holder,
    reading::{Cut, Reach, Reading, Seen, TurnName},
    watching::Watching,
};
use super::{Profile, Program, event::Resume};
use crate::process::Environment;

/// The records of one agent, where an environment has them.
#[derive(Clone)]
pub struct Shelf {
    profile: &'static Profile,
    program: &'static Program,
    records: &'static Records,
    environment: Environment,
}

impl Shelf {
    /// Absent if Pleat cannot read this agent's records.
    pub fn new(profile: &'static Profile, environment: Environment) -> Option<Self> {
        Some(Self {
            profile,
            program: profile.program.as_ref()?,
            records: profile.records.as_ref()?,
            environment,
        })
    }

    /// The one that holds a conversation, whatever the environment has become since that began.
    pub fn holding(profile: &'static Profile, environment: Environment, resume: &Resume) -> Option<Self> {
        let mut shelf = Self::new(profile, environment)?;
        if let Some(name) = shelf.program.config_variable {
            shelf.environment = shelf.environment.with(name, resume.installation.config_folder.as_deref());
        }
        Some(shelf)
    }

    pub fn follower(&self, held: Held) -> Follower {
        Follower::new(self.records, held)
    }

    /// For a POSIX shell. `program` is the one that the user configured.
    pub fn terminal_command(
        &self,
        program: Option<&Path>,
        folder: &str,
        conversation: &str,
    ) -> Result<String, Failure> {
        let program = program.map_or(self.program.command.into(), |path| path.to_string_lossy().into_owned());
        let words = [vec![program], (self.records.terminal_arguments)(conversation)].concat();
        let variable = self.program.config_variable.zip(self.config_folder());
        shell_command(folder, variable, &words).ok_or_else(|| {
            FailureCode::Invalid.because(
                "A path in the command has a control character, which is not safe to paste into a terminal. Resume \
                 the conversation from the agent's own list.",
            )
        })
    }

    fn config_folder(&self) -> Option<String> {
        self.profile.config_folder(&self.environment)
    }
}

fn shell_command(folder: &str, variable: Option<(&str, String)>, words: &[String]) -> Option<String> {
    let assignment = match variable {
        Some((name, value)) => format!("{name}={} ", shlex::try_quote(&value).ok()?),
        None => String::new(),
    };
    let words = shlex::try_join(words.iter().map(String::as_str)).ok()?;
    let command = format!("cd {} && {assignment}{words}", shlex::try_quote(folder).ok()?);
    (!command.contains(char::is_control)).then_some(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_takes_every_word_of_the_command_as_it_is() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap().join("it's $HOME; 日本 `語`");
        std::fs::create_dir(&folder).unwrap();
        let folder = folder.to_str().unwrap();
        let words = ["sh", "-c", r#"printf '%s|' "$PWD" "$PLACE" "$0""#, "$(id) *"].map(String::from);
        let command = shell_command(folder, Some(("PLACE", "~/a b".into())), &words).unwrap();
        let printed = std::process::Command::new("sh").args(["-c", &command]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap(), format!("{folder}|~/a b|$(id) *|"));
        assert_eq!(shell_command("/two\nlines", None, &words), None);
    }
}
