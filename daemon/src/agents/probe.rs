//! Starts an agent only to hear what it reports before it is ready: its version, its login and its menu.
//!
//! Invariant: no prompt is sent, so no model is called.

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use futures_util::StreamExt;
use pleat_protocol::{limits::label, menu::Menu};
use tokio::{
    io::AsyncWriteExt,
    process::{ChildStdin, ChildStdout},
    sync::watch,
    time::{Instant, timeout},
};
use tokio_util::codec::FramedRead;

use super::{
    Profile,
    adapter::{Adapter, Output, translate},
    event::{Ending, Event, Login, Trouble},
    launch::{Wanted, launch},
    menus::capped,
};
use crate::{
    daemon::Daemon,
    lock,
    process::{Environment, Kept, Lines, last_words},
};

/// The slowest agent takes ten seconds on an idle machine.
const START_LIMIT: Duration = Duration::from_secs(60);
const VERSION_LIMIT: Duration = Duration::from_secs(15);

/// Every agent, in a dozen folders or terminals.
const MAX_REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Probes {
    /// Latest first.
    known: Mutex<VecDeque<(Key, Probe)>>,
    /// By the agent's id. Each has one probe running at most, so a slow agent holds up only itself.
    turns: Mutex<HashMap<&'static str, Arc<tokio::sync::Mutex<()>>>>,
}

pub struct Subject {
    pub profile: &'static Profile,
    pub program: PathBuf,
    pub environment: Environment,
    /// Without one it starts outside any project.
    pub trusted_folder: Option<String>,
}

/// All that could change what an agent reports, as far as it can be seen from outside.
#[derive(PartialEq)]
struct Key {
    agent: &'static str,
    program: PathBuf,
    /// Where the program's link leads, and when that was written. npm gives every file one date, hence its inode.
    file: Option<(PathBuf, SystemTime, u64)>,
    arguments: Vec<String>,
    environment: u64,
    trusted_folder: Option<String>,
}

#[derive(Clone)]
pub struct Probe(watch::Receiver<Option<Arc<Finding>>>);

pub struct Finding {
    pub at: Instant,
    pub version: Option<String>,
    pub login: Option<Login>,
    pub menu: Option<Menu>,
    /// Why it did not get ready.
    pub trouble: Option<Trouble>,
}

impl Probe {
    pub fn so_far(&self) -> Option<Arc<Finding>> {
        self.0.borrow().clone()
    }

    /// Absent if the daemon is stopping.
    pub async fn finished(mut self) -> Option<Arc<Finding>> {
        self.0.wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl Probes {
    /// The probe that is under way, or the last one if it `is_fresh`, or else a new one.
    pub fn ask(&self, daemon: &Arc<Daemon>, subject: Subject, is_fresh: impl Fn(&Finding) -> bool) -> Probe {
        let key = subject.key(daemon);
        let mut known = lock(&self.known);
        let last = known.iter().position(|(other, _)| *other == key).and_then(|index| known.remove(index));
        let usable =
            last.map(|(_, probe)| probe).filter(|probe| probe.so_far().is_none_or(|last| is_fresh(&last)));
        let probe = usable.unwrap_or_else(|| self.start(daemon.clone(), subject));
        known.truncate(MAX_REMEMBERED - 1);
        known.push_front((key, probe.clone()));
        probe
    }

    /// Those under way are as good as new.
    pub fn forget(&self) {
        lock(&self.known).retain(|(_, probe)| probe.so_far().is_none());
    }

    fn start(&self, daemon: Arc<Daemon>, subject: Subject) -> Probe {
        let (report, reported) = watch::channel(None);
        let turn = lock(&self.turns).entry(subject.profile.id).or_default().clone();
        daemon.tasks.clone().spawn(async move {
            let _turn = tokio::select! {
                turn = turn.lock() => turn,
                () = report.closed() => return,
            };
            if !daemon.stopping.is_cancelled() {
                report.send_replace(Some(Arc::new(subject.examine(&daemon).await)));
            }
        });
        Probe(reported)
    }
}

impl Subject {
    fn key(&self, daemon: &Daemon) -> Key {
        let file = self.program.canonicalize().ok().and_then(|path| {
            let facts = path.metadata().ok()?;
            Some((path, facts.modified().ok()?, std::os::unix::fs::MetadataExt::ino(&facts)))
        });
        Key {
            agent: self.profile.id,
            program: self.program.clone(),
            file,
            arguments: self.arguments(daemon),
            environment: self.environment.fingerprint(),
            trusted_folder: self.trusted_folder.clone(),
        }
    }

    fn arguments(&self, daemon: &Daemon) -> Vec<String> {
        daemon.config().agents.get(self.profile.id).map(|agent| agent.arguments.clone()).unwrap_or_default()
    }

    async fn examine(&self, daemon: &Daemon) -> Finding {
        let mut finding =
            Finding { at: Instant::now(), version: None, login: None, menu: None, trouble: None };
        finding.trouble = self.run(daemon, &mut finding).await.err().map(|trouble| Trouble {
            agent_said: trouble.agent_said.as_ref().map(|said| self.environment.without_secrets(said)),
            ..trouble
        });
        // With arguments, the program may be only a launcher, whose own version would mislead.
        if finding.version.is_none() && self.profile.program.is_some() && self.arguments(daemon).is_empty() {
            let asked =
                daemon.keepers.printed_by(&self.program, &["--version"], &self.environment, VERSION_LIMIT);
            let printed = daemon.stopping.run_until_cancelled(asked).await.flatten();
            finding.version = printed.and_then(|printed| version_in(&String::from_utf8_lossy(&printed)));
        }
        Finding { at: Instant::now(), ..finding }
    }

    async fn run(&self, daemon: &Daemon, finding: &mut Finding) -> Result<(), Trouble> {
        let folder = self.trusted_folder.clone().unwrap_or("/".into());
        let wanted = Wanted {
            is_trusted: self.trusted_folder.is_some(),
            for_menu: true,
            ..Wanted::new(self.program.clone(), folder, self.environment.clone())
        };
        let (Kept { mut keeper, stdin, stdout, stderr }, adapter) =
            launch(daemon, self.profile, &wanted).await?;
        // Listed as ours until it has gone, which it does once `stdin` is dropped.
        let gone = daemon.tasks.spawn(async move { tokio::join!(keeper.wait(), last_words(stderr)).1 });
        let heard = timeout(START_LIMIT, listen(adapter, stdin, stdout, finding));
        let what = match daemon.stopping.run_until_cancelled(heard).await {
            Some(Ok(Some(ending))) => return ending,
            Some(Err(_)) => format!("did not answer within {} s", START_LIMIT.as_secs()),
            Some(Ok(None)) | None => "stopped as it started".to_owned(),
        };
        let said = timeout(VERSION_LIMIT, gone).await.ok().and_then(Result::ok);
        Err(Trouble {
            agent_said: said.filter(|said| !said.trim().is_empty()),
            ..Trouble::new(format!("{} {what}. Run it in a terminal to see why.", self.profile.name))
        })
    }
}

/// Absent if the agent went away first.
async fn listen(
    mut adapter: Box<dyn Adapter>,
    mut stdin: ChildStdin,
    stdout: ChildStdout,
    finding: &mut Finding,
) -> Option<Result<(), Trouble>> {
    let (mut lines, mut output) = (FramedRead::new(stdout, Lines::default()), Output::default());
    adapter.begin(&mut output);
    loop {
        for line in output.lines.drain(..) {
            stdin.write_all(format!("{line}\n").as_bytes()).await.ok()?;
        }
        for event in output.events.drain(..) {
            match event {
                Event::Menu(menu) => finding.menu = Some(capped(menu)),
                Event::Login(login) => finding.login = Some(login),
                Event::Version { version } => finding.version = Some(label(&version)),
                Event::Ready => return Some(Ok(())),
                Event::TurnEnded(Ending::Failed(trouble)) => return Some(Err(trouble)),
                _ => {}
            }
        }
        translate(lines.next().await?.ok()?, adapter.as_mut(), &mut output);
    }
}

fn version_in(printed: &str) -> Option<String> {
    let mut words = printed.split_whitespace().map(|word| word.trim_start_matches('v'));
    words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.')).map(label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_picked_out_of_whatever_surrounds_it() {
        let printed = ["2.1.358 (Claude Code)\n", "codex-cli 0.130.0-alpha.2", "v1.2\r\n", "error 42"];
        let versions = printed.map(|printed| version_in(printed).unwrap_or_default());
        assert_eq!(versions, ["2.1.358", "0.130.0-alpha.2", "1.2", ""]);
    }
}
