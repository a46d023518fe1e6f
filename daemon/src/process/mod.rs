//! Runs agents, terminals and their helpers. Each runs under a keeper, so none outlives the daemon.

mod environment;
pub mod keeper;
mod login_shell;
mod output;
mod tree;

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
};

pub use self::{
    environment::{Environment, Environments},
    login_shell::shell_of,
    output::{Line, Lines, MAX_LINE_LEN, last_words},
};
use crate::lock;

/// Of what a helper prints. Systems allow an environment of about half this.
const MAX_PRINTED_LEN: u64 = 4 << 20;

/// Starts keepers, and knows which ones are alive.
pub struct Keepers {
    /// Read at start-up: after an upgrade the system would name the deleted file instead.
    own_program: PathBuf,
    pids: Arc<Mutex<HashSet<u32>>>,
}

/// A program under its keeper. Closing `stdin` ends the program and everything it started.
pub struct Kept {
    pub keeper: Keeper,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub struct Keeper {
    child: Child,
    pid: u32,
    pids: Arc<Mutex<HashSet<u32>>>,
}

impl Keepers {
    pub fn new() -> io::Result<Self> {
        Ok(Self { own_program: std::env::current_exe()?, pids: Arc::default() })
    }

    pub fn own_program(&self) -> &Path {
        &self.own_program
    }

    pub fn spawn(
        &self,
        program: &Path,
        arguments: &[impl AsRef<OsStr>],
        folder: &Path,
        environment: &Environment,
    ) -> io::Result<Kept> {
        let mut command = Command::new(&self.own_program);
        command.args([keeper::SUBCOMMAND, "--"]).arg(program).args(arguments);
        self.start(command, folder, environment)
    }

    /// The program's own input and output are the terminal `device`.
    pub fn spawn_on_terminal(
        &self,
        device: &Path,
        command_line: &[OsString],
        folder: &Path,
        environment: &Environment,
    ) -> io::Result<Kept> {
        let mut command = Command::new(&self.own_program);
        command.args([keeper::SUBCOMMAND, "--terminal"]).arg(device).arg("--").args(command_line);
        self.start(command, folder, environment)
    }

    fn start(&self, mut command: Command, folder: &Path, environment: &Environment) -> io::Result<Kept> {
        command.current_dir(folder);
        command.env_clear().envs(environment.variables()).env("PWD", folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Held across the spawn, so that the program cannot call us before its keeper is listed.
        let mut pids = lock(&self.pids);
        let mut child = command.spawn()?;
        let parts = (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) = parts else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        pids.insert(pid);
        Ok(Kept { keeper: Keeper { child, pid, pids: self.pids.clone() }, stdin, stdout, stderr })
    }

    /// Runs a helper outside any project, and returns what it printed. Absent if it failed to start or ran over `limit`.
    pub async fn printed_by(
        &self,
        program: &Path,
        arguments: &[impl AsRef<OsStr>],
        environment: &Environment,
        limit: Duration,
    ) -> Option<Vec<u8>> {
        let Kept { mut keeper, stdin: _lifeline, stdout, stderr } =
            self.spawn(program, arguments, Path::new("/"), environment).ok()?;
        tokio::spawn(async move { tokio::join!(keeper.wait(), last_words(stderr)) });
        let mut printed = Vec::new();
        tokio::time::timeout(limit, stdout.take(MAX_PRINTED_LEN).read_to_end(&mut printed))
            .await
            .ok()?
            .ok()?;
        Some(printed)
    }

    /// Whether a process descends from one of our keepers. One that has gone, perhaps after handing its socket
    /// to a child, cannot be cleared and counts as such. This blocks.
    pub fn keeps(&self, pid: u32) -> bool {
        tree::lineage(pid).is_none_or(|lineage| {
            let keepers = lock(&self.pids);
            lineage.iter().any(|pid| keepers.contains(pid))
        })
    }
}

impl Keeper {
    /// Returns once the whole tree has gone, with the program's exit code.
    pub async fn wait(&mut self) -> Option<i32> {
        self.child.wait().await.ok()?.code()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        lock(&self.pids).remove(&self.pid);
    }
}
