//! `pleat bridge`: puts the extension by which a terminal's agent attaches among the user's own, or takes it away.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::ensure;

use super::print::say;
use crate::{agents::bridge, home::Home, process::Environment};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add one file to pi's extensions, after asking
    Install {
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Delete that file
    Remove,
}

pub fn run(home: &Home, command: Command) -> anyhow::Result<()> {
    let (file, name) = (bridge::loader_file(&Environment::own()), bridge::AGENT.name);
    let path = file.display();
    match command {
        Command::Install { yes } => install(home, &file, yes)?,
        Command::Remove if bridge::remove(&file)? => say(&format!(
            "Deleted {path}. A {name} that is running stays attached until you enter /reload there."
        )),
        Command::Remove => say(&format!("The bridge is not installed: there is no {path}.")),
    }
    Ok(())
}

fn install(home: &Home, file: &Path, is_agreed: bool) -> anyhow::Result<()> {
    let (path, state, name) = (file.display(), home.state.display(), bridge::AGENT.name);
    say(&format!("This writes {path}, which loads Pleat's extension from {state}.\n{}", bridge::EFFECT));
    if !is_agreed {
        ensure!(
            io::stdin().is_terminal(),
            "Nothing was written. To agree, run `pleat bridge install --yes`."
        );
        say("Install it? [y/N]");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "Nothing was written.");
    }
    bridge::install(file, &home.state)?;
    say(&format!(
        "Installed. In a {name} that is running, enter /reload. `pleat bridge remove` undoes this."
    ));
    Ok(())
}
