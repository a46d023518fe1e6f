//! The `pleat` command. Data goes to standard output and messages to standard error; failure exits non-zero.

mod agents;
mod app;
mod background;
mod bridge;
mod connection;
mod context;
mod devices;
mod doctor;
mod history;
mod links;
mod package;
mod print;
mod relays;
mod replay;
mod send;
mod serve;
mod service;
mod sessions;
mod upgrade;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};
use pleat_protocol::id::SessionId;

use self::print::{print_part, say};
use crate::{
    agents::demo,
    components::{desk::Offer, server},
    home::Home,
    process::keeper,
};

const EXAMPLES: &str = "\
Examples:
  pleat                                  Open a new session in this folder
  pleat pair                             Show a code to scan with your phone
  id=$(pleat new --agent codex --worktree)
  pleat send $id 'Fix the build' --wait  Prompt from a script, and print the reply
  pleat doctor                           Find out why something does not work

Settings are in ~/.config/pleat/config.toml, and sessions and the log in ~/.local/state/pleat.
PLEAT_HOME puts them all in one folder.";

/// Gives your coding agent a face in the browser and on your phone.
///
/// With no command, starts the daemon in the background if needed, and opens a new session in DIR.
#[derive(Parser)]
#[command(name = "pleat", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder to work in
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The agent to offer first: claude, codex, gemini, pi, opencode, demo, or one that you configured
    #[arg(long, value_name = "A")]
    agent: Option<String>,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon in the foreground
    Serve(serve::Options),
    /// Report on the daemon, and fail if none runs
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop the daemon and its agents
    Stop,
    /// Restart the daemon once it is idle, as after an upgrade or a change of configuration
    Restart,
    /// Check agents, logins, the port, permissions, the database and relays, and say how to fix what fails
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Have the system start the daemon at login, or stop doing so
    #[command(subcommand)]
    Service(service::Command),
    /// Open a one-time link in a browser on this machine
    Open {
        /// The session to show first
        session: Option<SessionId>,
        /// Print the link alone instead
        #[arg(long)]
        print: bool,
    },
    /// Show a QR code that pairs a device through the relay
    Pair {
        /// The session to show first
        session: Option<SessionId>,
        /// Print the link alone instead
        #[arg(long)]
        print: bool,
    },
    /// List the paired devices, or rename or remove one
    #[command(args_conflicts_with_subcommands = true)]
    Devices {
        #[command(subcommand)]
        change: Option<devices::Change>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add, list or remove the relays through which other devices connect
    #[command(subcommand)]
    Relay(relays::Command),
    /// Export the app to host it apart from the relay, or check a hosted copy
    #[command(subcommand)]
    App(app::Command),
    /// Check which agents are installed and signed in, and say how to fix the rest
    Agents {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Have each pi that you start in a terminal appear in Pleat, or stop that
    #[command(subcommand)]
    Bridge(bridge::Command),
    /// Create a session and print its id
    New {
        /// The folder to work in
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// claude, codex, gemini, pi, opencode, demo, or one that you configured [default: `default_agent`]
        #[arg(long, value_name = "A")]
        agent: Option<String>,
        /// Trust the folder, so that the agent may start there without asking
        #[arg(long)]
        trust: bool,
        /// Work in a new git worktree, on a branch of its own
        #[arg(long)]
        worktree: bool,
    },
    /// List the sessions, latest first
    Ls {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Queue a prompt
    Send {
        /// The session's id
        session: SessionId,
        /// The prompt, or - to read it from standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Wait for the turn to end, and print the reply
        #[arg(long)]
        wait: bool,
    },
    /// Print a session's whole transcript
    Export {
        /// The session's id
        session: SessionId,
        /// Markdown to read, or JSON for a program
        #[arg(long, value_enum, default_value_t)]
        format: history::Format,
    },
    /// Print what a session's model is sent, block by block, or fold and unfold it
    Context {
        /// The session's id
        session: SessionId,
        #[command(subcommand)]
        change: Option<context::Change>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a saved session through a conductor, offline, and report what that would have cost and hidden
    Replay(replay::Options),
    /// Run a built-in conductor as a process that speaks the public protocol
    #[command(name = crate::context::conducting::SUBCOMMAND)]
    Conductor {
        /// Its name
        name: String,
        /// The command of an outside scorer, for thermocline
        #[arg(last = true)]
        scorer: Vec<String>,
    },
    /// Find text in the history of every session
    Search {
        /// Words or parts of words, in any case and order. No character is special
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Look in this session only
        #[arg(long, value_name = "ID")]
        session: Option<SessionId>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a script that completes these commands in a shell
    #[command(after_help = "For bash, add this to ~/.bashrc:\n  source <(pleat completions bash)")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    ManPage,
    #[command(hide = true)]
    SyntaxNotices,
    #[command(name = keeper::SUBCOMMAND, hide = true)]
    Keep {
        #[arg(long)]
        terminal: Option<PathBuf>,
        program: OsString,
        arguments: Vec<OsString>,
    },
    #[command(name = demo::SUBCOMMAND, hide = true)]
    Demo { state: Option<PathBuf>, ticket: Option<String> },
    #[command(name = server::SUBCOMMAND, hide = true)]
    Tools {
        state: PathBuf,
        ticket: String,
        #[command(flatten)]
        offer: Offer,
    },
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut builder = tokio::runtime::Builder::new_current_thread();
    if let Some(Command::Serve(_)) = arguments.command {
        builder = tokio::runtime::Builder::new_multi_thread();
        // One person's traffic needs no more, and each thread costs memory while idle.
        builder.worker_threads(2);
    }
    let outcome = builder.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(arguments));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        say(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn run(Arguments { command, dir, agent, no_open }: Arguments) -> anyhow::Result<ExitCode> {
    let home = Home::find;
    match command {
        None => links::start(&home()?, &dir, agent, no_open).await?,
        Some(Command::Serve(options)) => serve::serve(home()?, options).await?,
        Some(Command::Status { json }) => serve::status(&home()?, json).await?,
        Some(Command::Stop) => serve::stop(&home()?).await?,
        Some(Command::Open { session, print }) => links::open(&home()?, session, print).await?,
        Some(Command::Pair { session, print }) => links::pair(&home()?, session, print).await?,
        Some(Command::Devices { change, json }) => devices::run(&home()?, change, json).await?,
        Some(Command::Relay(command)) => relays::run(&home()?, command).await?,
        Some(Command::App(command)) => app::run(command).await?,
        Some(Command::Agents { json }) => agents::list(&home()?, json).await?,
        Some(Command::New { dir, agent, trust, worktree }) => {
            sessions::create(&home()?, &dir, agent, trust, worktree).await?
        }
        Some(Command::Ls { json }) => sessions::list(&home()?, json).await?,
        Some(Command::Send { session, text, wait }) => send::send(&home()?, session, text, wait).await?,
        Some(Command::Export { session, format }) => history::export(&home()?, session, format).await?,
        Some(Command::Search { text, session, json }) => {
            history::search(&home()?, text, session, json).await?
        }
        Some(Command::Context { session, change, json }) => {
            context::run(&home()?, session, change, json).await?
        }
        Some(Command::Bridge(command)) => bridge::run(&home()?, command)?,
        Some(Command::Replay(options)) => replay::run(options)?,
        Some(Command::Conductor { name, scorer }) => replay::conduct(&name, scorer)?,
        Some(Command::Restart) => upgrade::restart(&home()?).await?,
        Some(Command::Doctor { json }) => doctor::run(&home()?, json).await?,
        Some(Command::Service(command)) => service::run(&home()?, command).await?,
        Some(Command::Completions { shell }) => _ = print_part(&package::completions(shell))?,
        Some(Command::ManPage) => _ = print_part(&package::man_page()?)?,
        Some(Command::SyntaxNotices) => _ = print_part(&package::syntax_notices())?,
        Some(Command::Keep { terminal, program, arguments }) => {
            return keeper::run(program, arguments, terminal).await;
        }
        Some(Command::Tools { state, ticket, offer }) => server::run(state, ticket, offer).await?,
        Some(Command::Demo { state, ticket }) => demo::run(state.zip(ticket)),
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_and_argument_has_help_and_every_command_is_documented() {
        let manual = include_str!("../../../docs/commands.md");
        let all = Arguments::command();
        let mut commands: Vec<_> = all.get_subcommands().filter(|command| !command.is_hide_set()).collect();
        commands
            .iter()
            .for_each(|command| assert!(manual.contains(&format!("`pleat {command}")), "{command}"));
        while let Some(command) = commands.pop() {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
                assert!(argument.get_help().is_some(), "{command} {}", argument.get_id());
            }
            commands.extend(command.get_subcommands());
        }
    }
}
