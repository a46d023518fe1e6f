//! Finds out whether a process that Pleat did not start has a conversation open.

use std::{
    fs::DirEntry,
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Shelf, file::Stamp};
use crate::{
    agents::{claude, codex},
    process::keeper,
};

/// Claude Code's file about a process takes a few hundred bytes.
const MAX_REGISTRATION_LEN: u64 = 64 << 10;

/// The system works out when a process began from its time since boot, which drifts from the clock.
const CLOCK_SLACK_SECONDS: u64 = 60;

/// A keeper is an agent's parent, or a few wrappers further up.
const MAX_ANCESTORS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    /// Otherwise it only runs in the conversation's folder.
    pub is_certain: bool,
}

/// How an agent shows which conversation it has open.
enum Sign {
    /// A file for each process, in this folder.
    Registry(PathBuf),
    /// It keeps files open that are named after the conversation.
    OpenFile,
    Nothing,
}

impl Shelf {
    /// Whether [`Self::holder`] can ever be certain.
    pub fn can_name_holder(&self) -> bool {
        !matches!(self.sign(), Sign::Nothing)
    }

    pub fn holder(&self, folder: &str, conversation: &str) -> Option<Holder> {
        let mut table = Table(System::new().ok()?);
        let sign = self.sign();
        if let Sign::Registry(registry) = &sign {
            let files = registry.read_dir().ok()?.flatten();
            let pid =
                files.filter_map(|file| registered(&file, conversation)).find_map(|(pid, written_at)| {
                    // A process that was killed leaves its file behind, and its id goes to another.
                    let is_writer =
                        table.read(pid)?.start_time() <= written_at.saturating_add(CLOCK_SLACK_SECONDS);
                    (is_writer && !table.is_kept(pid)).then_some(pid)
                })?;
            return Some(Holder { pid: pid.as_u32(), is_certain: true });
        }
        table.running(self.program.command).into_iter().find_map(|pid| {
            let has_it = matches!(sign, Sign::OpenFile).then(|| has_open(pid, conversation)).flatten();
            let is_suspect = has_it.or_else(|| Some(table.read(pid)?.cwd()? == Path::new(folder)))?;
            (is_suspect && !table.is_kept(pid))
                .then(|| Holder { pid: pid.as_u32(), is_certain: has_it.is_some() })
        })
    }

    fn sign(&self) -> Sign {
        match self.profile.id {
            id if id == claude::PROFILE.id => {
                Sign::Registry(claude::home(&self.environment).join("sessions"))
            }
            id if id == codex::PROFILE.id => Sign::OpenFile,
            _ => Sign::Nothing,
        }
    }
}

/// The process that a file names for the conversation, and the second in which it was written.
fn registered(file: &DirEntry, conversation: &str) -> Option<(Pid, u64)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Registration {
        pid: u32,
        session_id: String,
    }
    let path = Some(file.path()).filter(|path| path.extension().is_some_and(|ending| ending == "json"))?;
    let stamp = Stamp::of(&file.metadata().ok()?)?;
    let json = std::io::read_to_string(std::fs::File::open(path).ok()?.take(MAX_REGISTRATION_LEN)).ok()?;
    let Registration { pid, session_id } = serde_json::from_str(&json).ok()?;
    (session_id == conversation).then(|| (Pid::from_u32(pid), stamp.modified_at() / 1000))
}

/// Absent where the system does not tell, as on macOS.
fn has_open(pid: Pid, conversation: &str) -> Option<bool> {
    let mut files =
        std::fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().flat_map(|fd| fd.path().read_link());
    Some(files.any(|file| file.file_name().is_some_and(|name| name.to_string_lossy().contains(conversation))))
}

struct Table(System);

impl Table {
    fn refresh(&mut self, which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) {
        self.0.refresh_processes_specifics(which, true, what.with_cmd(UpdateKind::Always).without_tasks());
    }

    /// Absent if it has exited.
    fn read(&mut self, pid: Pid) -> Option<&Process> {
        self.refresh(
            ProcessesToUpdate::Some(&[pid]),
            ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always),
        );
        self.0.process(pid).filter(|process| process.status() != ProcessStatus::Zombie)
    }

    /// In the order of their ids, so that the same one is named each time.
    fn running(&mut self, command: &str) -> Vec<Pid> {
        self.refresh(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
        let runs_it = |process: &&Process| {
            let words = process.cmd().iter().filter(|word| !word.as_encoded_bytes().starts_with(b"-"));
            let mut names = words.filter_map(|word| Path::new(word).file_stem());
            names.find(|name| *name != "node" && *name != "bun").is_some_and(|name| name == command)
        };
        let mut pids: Vec<_> = self.0.processes().values().filter(runs_it).map(Process::pid).collect();
        pids.sort();
        pids
    }

    /// Any keeper counts, since one of a daemon that was just killed is still busy ending its agent.
    fn is_kept(&mut self, mut pid: Pid) -> bool {
        for _ in 0..MAX_ANCESTORS {
            let Some(process) = self.read(pid) else { break };
            match (process.cmd(), process.parent()) {
                ([_, first, second, ..], _) if first == keeper::SUBCOMMAND && second == "--" => return true,
                (_, Some(parent)) => pid = parent,
                (_, None) => break,
            }
        }
        false
    }
}
