//! The keeper: `pleat` run again, between the daemon and one program.
//!
//! Its standard input is a pipe from the daemon, which it passes on to the program. When that pipe closes, for
//! whatever reason, or the program exits, it ends every process that the program started. On Linux it is a
//! subreaper, so a process that leaves its group or loses its parent is still its descendant.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{ChildStdin, Command, ExitCode, Stdio},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use anyhow::Context;
use rustix::{
    fs::{Mode, OFlags},
    process::{self as system, Pid, Signal, WaitOptions},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{oneshot, watch},
    time::timeout,
};

use super::tree;

pub const SUBCOMMAND: &str = "keep";

/// Time to save a transcript after TERM, before KILL.
const GRACE: Duration = Duration::from_secs(2);

/// A dying process can still fork, so KILL is repeated this often until nothing is left.
const KILL_EVERY: Duration = Duration::from_millis(50);

/// A process of another user, as under `sudo`, cannot be killed. Waiting for it would hold up the session.
const MAX_KILLS: usize = 100;

/// A program that has left this much of its input unread has stopped reading.
const MAX_UNREAD_LEN: usize = 256 << 20;

/// Returns the program's exit code, or 128 plus the signal that killed it.
pub async fn run(
    program: OsString,
    arguments: Vec<OsString>,
    terminal: Option<PathBuf>,
) -> anyhow::Result<ExitCode> {
    // Away from the daemon's terminal, so that Ctrl-C there reaches the daemon alone.
    system::setsid().ok();
    let mut terminated = signal(SignalKind::terminate())?;

    let mut command = Command::new(&program);
    match &terminal {
        Some(device) => put_on_terminal(command.args(arguments), device)?,
        None => _ = command.args(arguments).stdin(Stdio::piped()).process_group(0),
    }
    #[cfg(target_os = "linux")]
    bind_to_us(&mut command)?;
    let mut child = command.spawn().with_context(|| format!("Cannot run {}", program.display()))?;
    let pid = Pid::from_child(&child);
    let daemon_gone = pass_input_on(child.stdin.take());
    let mut children = reap(pid);

    tokio::select! {
        _ = daemon_gone => {}
        _ = terminated.recv() => {}
        _ = children.wait_for(|children| children.code.is_some()) => {}
    }
    if terminal.is_some() {
        // An interactive shell ignores TERM.
        signal_tree(pid, Signal::HUP);
    }
    let rounds = std::iter::once((Signal::TERM, GRACE)).chain([(Signal::KILL, KILL_EVERY); MAX_KILLS]);
    for (signal, patience) in rounds {
        signal_tree(pid, signal);
        if timeout(patience, children.wait_for(|children| children.all_gone)).await.is_ok() {
            break;
        }
    }
    Ok(children.borrow().code.map_or(ExitCode::FAILURE, ExitCode::from))
}

#[expect(unsafe_code, reason = "only the child itself can take a terminal as its own")]
fn put_on_terminal(command: &mut Command, device: &Path) -> io::Result<()> {
    // Handled here, they start afresh in the program, even if whoever started Pleat had it ignore them.
    for kind in [SignalKind::interrupt(), SignalKind::quit(), SignalKind::hangup()] {
        drop(signal(kind)?);
    }
    let terminal = rustix::fs::open(device, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal.try_clone()?);
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(move || Ok(system::setsid().and_then(|_| system::ioctl_tiocsctty(&terminal))?))
    };
    Ok(())
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only the child itself can ask for a signal at its parent's death")]
fn bind_to_us(command: &mut Command) -> io::Result<()> {
    system::set_child_subreaper(Some(system::getpid()))?;
    // So that `killall pleat` leaves us to clean up.
    rustix::thread::set_name(c"agent-keeper")?;
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(system::set_parent_process_death_signal(Some(Signal::TERM))?)) };
    Ok(())
}

fn signal_tree(program: Pid, signal: Signal) {
    let descendants = tree::descendants(std::process::id());
    for pid in descendants.into_iter().filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)) {
        // It may have gone by itself since the list was read.
        system::kill_process(pid, signal).ok();
    }
    if !cfg!(target_os = "linux") {
        // Without a subreaper, orphans leave the tree; those that kept their group can still be reached.
        system::kill_process_group(program, signal).ok();
    }
}

/// Resolves when our input ends, or too much of it waits. Reading and writing have a thread each, so that a program
/// that has stopped reading cannot hide that end from us.
fn pass_input_on(program: Option<ChildStdin>) -> oneshot::Receiver<()> {
    let (ended, has_ended) = oneshot::channel();
    let (read, unwritten) = mpsc::channel::<Vec<u8>>();
    let waiting = Arc::new(AtomicUsize::new(0));
    let still_waiting = waiting.clone();
    thread::spawn(move || {
        let Some(mut program) = program else { return };
        let mut taken =
            unwritten.iter().inspect(|bytes| _ = still_waiting.fetch_sub(bytes.len(), Ordering::Relaxed));
        taken.try_for_each(|bytes| program.write_all(&bytes)).ok();
        // It stays open until we exit. An agent takes the end of its input as a denial, and carries on unwatched.
        std::mem::forget(program);
    });
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(len @ 1..) = io::stdin().read(&mut buffer) {
            if waiting.fetch_add(len, Ordering::Relaxed) > MAX_UNREAD_LEN {
                writeln!(io::stderr(), "It left {} MiB of its input unread.", MAX_UNREAD_LEN >> 20).ok();
                break;
            }
            read.send(buffer[..len].to_vec()).ok();
        }
        ended.send(()).ok();
    });
    has_ended
}

#[derive(Default)]
struct Children {
    /// The program's, once it has exited.
    code: Option<u8>,
    all_gone: bool,
}

/// Waits for every child, the adopted ones too, so that none is left a zombie.
fn reap(program: Pid) -> watch::Receiver<Children> {
    let (report, reports) = watch::channel(Children::default());
    thread::spawn(move || {
        while let Ok(Some((pid, status))) = rustix::io::retry_on_intr(|| system::wait(WaitOptions::empty())) {
            if pid == program {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                report.send_modify(|children| {
                    children.code = Some(code.and_then(|code| code.try_into().ok()).unwrap_or(1))
                });
            }
        }
        report.send_modify(|children| children.all_gone = true);
    });
    reports
}
