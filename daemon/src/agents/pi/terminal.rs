//! The bridge in a pi that the user starts in a terminal: installing it, and the adapter for such a pi.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use super::{Pi, bridge, messages::Messages, permissions::Permissions, records, startup::Startup};
use crate::{
    agents::{Profile, adapter::Adapter, launch::files},
    process::Environment,
};

pub const AGENT: &Profile = &super::PROFILE;

/// The last line for a pi that must not try again.
pub const DISMISSAL: &str = r#"{"type":"dismissed"}"#;

/// What the user agrees to by installing it.
pub const EFFECT: &str = "Each pi that you start in a terminal then appears in Pleat, which keeps its transcript, and \
    where every paired device can prompt it. Its model is offered two more tools, recall and unfold.";

const LOADER: &str = include_str!("extension/loader.js");

/// The one file that goes among the user's own.
pub fn loader_file(environment: &Environment) -> PathBuf {
    records::config_folder(environment).join("extensions/pleat.js")
}

/// Absent if there is no such file. Ours is known by its first line, which therefore must never change.
pub fn is_ours(loader: &Path) -> Option<bool> {
    loader.symlink_metadata().ok()?;
    Some(fs::read_to_string(loader).is_ok_and(|found| found.lines().next() == LOADER.lines().next()))
}

pub fn install(loader: &Path, own_files: &Path) -> anyhow::Result<()> {
    check_not_foreign(loader)?;
    bridge::install(own_files).with_context(|| format!("Cannot write in {}", own_files.display()))?;
    let folder = serde_json::to_string(own_files)?;
    let source = LOADER.replacen("STATE_FOLDER = \"\"", &format!("STATE_FOLDER = {folder}"), 1);
    files::replace(loader, &source).with_context(|| format!("Cannot write {}", loader.display()))
}

/// Returns whether it was there.
pub fn remove(loader: &Path) -> anyhow::Result<bool> {
    check_not_foreign(loader)?;
    match fs::remove_file(loader) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true).with_context(|| format!("Cannot delete {}", loader.display())),
    }
}

fn check_not_foreign(loader: &Path) -> anyhow::Result<()> {
    let path = loader.display();
    ensure!(
        is_ours(loader) != Some(false),
        "{path} was not written by Pleat, so it is left alone. Rename it first"
    );
    Ok(())
}

/// Renews what a loader loads, if there can be one. This blocks.
pub fn refresh(own_files: &Path) -> io::Result<()> {
    if own_files.join(bridge::FOLDER).is_dir() { bridge::install(own_files).map(drop) } else { Ok(()) }
}

/// `ticket` lets that pi call Pleat's tools.
pub fn adapter(folder: &str, ticket: &str) -> Box<dyn Adapter> {
    Box::new(Pi {
        startup: Some(Startup::new(None)),
        permissions: Permissions::in_terminal(),
        messages: Messages::new(folder),
        terminal_ticket: Some(ticket.into()),
        ..Pi::default()
    })
}
