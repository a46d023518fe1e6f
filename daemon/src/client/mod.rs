//! Serves one client that has been let in, whichever way it came: its commands in order, its requests side by side.

mod access;
mod manage;
mod outbox;
mod requests;

use std::{collections::HashSet, sync::Arc};

use pleat_protocol::{
    access::News,
    command::{Action, Command, Failure, FailureCode, NewSession, Outcome},
    deferred::Deferred,
    id::{CommandId, DeviceId, RequestId, SessionId},
    limits::label,
    message::{Reply, Request, ToClient, ToDaemon, Welcome},
};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use tracing::debug;

pub use self::outbox::{Mail, Outbox, Outgoing};
use crate::{VERSION, clock, daemon::Daemon, process::Environment, sessions, workspace};

/// Tabs on all of a person's devices, several times over. The command line has as many again.
pub const MAX_CLIENTS: usize = 256;

/// A client that sends more than this without waiting is made to wait.
const MAX_WAITING_MESSAGES: usize = 16;
const MAX_REQUESTS_UNDER_WAY: usize = 8;

/// Two for each open folder, and one for each open diff, terminal and map.
const MAX_WAITING_QUERIES: usize = 256;

/// The list of sessions counts as one.
const MAX_WATCHED_SESSIONS: usize = 256;

#[derive(Clone)]
pub enum Who {
    /// `local` is for a device that was paired by `pleat open` and is connected on loopback.
    Device { id: DeviceId, local: bool },
    /// With the environment of its terminal, where the system tells.
    CommandLine(Option<Environment>),
}

impl Who {
    fn is_local(&self) -> bool {
        matches!(self, Self::CommandLine(_) | Self::Device { local: true, .. })
    }

    pub fn terminal(&self) -> Option<Environment> {
        if let Self::CommandLine(environment) = self { environment.clone() } else { None }
    }
}

impl std::fmt::Display for Who {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(if let Self::Device { id, .. } = self { id.as_str() } else { "command line" })
    }
}

struct Client {
    daemon: Arc<Daemon>,
    who: Who,
    outbox: Outbox,
    /// `None` stands for the list of sessions.
    watched: HashSet<Option<SessionId>>,
    request_slots: Arc<Semaphore>,
    waiting_slots: Arc<Semaphore>,
    gone: CancellationToken,
}

/// Welcomes a client. The carrier sends what it reads to the first result, and writes what the second gives it.
///
/// Nothing that it has sent is begun once it is `revoked`.
pub fn start(
    daemon: Arc<Daemon>,
    who: Who,
    missed: Vec<News>,
    revoked: CancellationToken,
) -> (mpsc::Sender<ToDaemon>, Mail) {
    let (relays, mut news) = (daemon.relays.statuses(), daemon.news.subscribe());
    let (outbox, mail) = Outbox::new(matches!(who, Who::Device { .. }));
    let (inbox, mut messages) = mpsc::channel(MAX_WAITING_MESSAGES);
    outbox.send(&ToClient::Welcome(Welcome {
        machine: label(&rustix::system::uname().nodename().to_string_lossy()),
        version: VERSION.into(),
        home: std::env::home_dir().unwrap_or_default().to_string_lossy().into_owned(),
        now: clock::now(),
        device: if let Who::Device { id, .. } = &who { Some(id.clone()) } else { None },
        local: who.is_local(),
        relays: relays.iter().map(|relay| relay.url.clone()).collect(),
        abilities: daemon.roster.abilities(),
    }));
    if let Who::Device { .. } = who {
        let warnings = relays.into_iter().filter_map(|relay| Some(News::Warning { words: relay.warning? }));
        let waiting = News::Waiting { asks: daemon.pushes.waiting_asks() };
        missed.into_iter().chain(warnings).chain([waiting]).for_each(|news| outbox.tell(&news));
    }
    debug!(client = %who, "connected");
    let request_slots = Arc::new(Semaphore::new(MAX_REQUESTS_UNDER_WAY));
    let (waiting_slots, gone) = (Arc::new(Semaphore::new(MAX_WAITING_QUERIES)), CancellationToken::new());
    let mut client =
        Client { daemon, who, outbox, watched: HashSet::new(), request_slots, waiting_slots, gone };
    // A task of its own, so that a link that drops cannot cancel a command halfway.
    tokio::spawn(async move {
        loop {
            tokio::select! {
                message = messages.recv() => match message.filter(|_| !revoked.is_cancelled()) {
                    Some(message) => client.handle(message).await,
                    None => break,
                },
                news = news.recv() => news.iter().for_each(|news| client.outbox.tell(news)),
            }
        }
        debug!(client = %client.who, "left");
        client.gone.cancel();
        client.watched.iter().for_each(|watched| client.daemon.watchers.remove(watched, &client.outbox));
    });
    (inbox, mail)
}

impl Client {
    async fn handle(&mut self, message: ToDaemon) {
        match message {
            ToDaemon::Command { id, command } => {
                let outcome = self.run(id.clone(), command).await.unwrap_or_else(Outcome::Refused);
                let refusal =
                    if let Outcome::Refused(failure) = &outcome { Some(failure.code) } else { None };
                debug!(command = %id, ?refusal, "settled");
                // Unanswered, the client keeps the command and sends it to the next daemon.
                if !(matches!(outcome, Outcome::Refused(_)) && self.daemon.stopping.is_cancelled()) {
                    self.outbox.send(&ToClient::Ack { id, outcome });
                }
            }
            ToDaemon::Request { id, request: Request::Workspace { session, query } }
                if matches!(self.who, Who::Device { .. }) =>
            {
                let daemon = self.daemon.clone();
                self.answer_in_time(id, async move {
                    let answer =
                        workspace::answer(&daemon, session, query.read().ok_or_else(Failure::unsupported)?);
                    Ok(Reply::Workspace { answer: Deferred::new(&answer.await?) })
                });
            }
            ToDaemon::Request { id, request: Request::Context { session, query } } => {
                let (daemon, who) = (self.daemon.clone(), self.who.clone());
                self.answer_in_time(id, async move { requests::context(daemon, who, session, query).await });
            }
            ToDaemon::Request { id, request } => self.begin(id, request).await,
            ToDaemon::Unwatch { session } => self.unwatch(&Some(session)),
            ToDaemon::UnwatchSessions => self.unwatch(&None),
            ToDaemon::Input { session, terminal, tab, input } => {
                if let (Who::Device { .. }, Some(input)) = (&self.who, input.read()) {
                    self.daemon.terminals.handle(session, terminal, tab, input);
                }
            }
            ToDaemon::Looking { for_millis } => self.outbox.look_for(for_millis),
            ToDaemon::Hello { .. } | ToDaemon::Unknown => {}
        }
    }

    async fn run(&self, id: CommandId, command: Command) -> Result<Outcome, Failure> {
        match (command, &self.who) {
            (Command::Session { action: Action::Answer { .. }, .. }, Who::CommandLine(_)) => {
                Err(FailureCode::Forbidden
                    .because("The command line cannot answer a request. Answer it in the app."))
            }
            (
                Command::Session { action: Action::Run(_), .. }
                | Command::NewSession(NewSession { run: Some(_), .. }),
                Who::CommandLine(_),
            ) => Err(only_in_the_app()),
            (Command::Session { session, action }, _) => {
                sessions::command(&self.daemon, session, id, action).await
            }
            (Command::NewSession(new), who) => sessions::create(&self.daemon, id, new, who.terminal()).await,
            (Command::Fork { session, before }, _) => sessions::fork(&self.daemon, id, session, before).await,
            (Command::OpenTerminalSession { agent, conversation }, _) => {
                sessions::adopt(&self.daemon, id, agent, conversation).await
            }
            (Command::Unknown, _) => Err(Failure::unsupported()),
        }
    }

    async fn begin(&mut self, id: RequestId, request: Request) {
        // Watching starts before the read, so that no change can fall between the two.
        let watching = match &request {
            Request::Watch { session, .. } => self.watch(Some(session.clone())),
            Request::Sessions { watch: true } => self.watch(None),
            _ => Ok(()),
        };
        let slot = self.request_slots.clone().acquire_owned().await;
        let (daemon, who, outbox) = (self.daemon.clone(), self.who.clone(), self.outbox.clone());
        tokio::spawn(async move {
            let answered = async {
                watching?;
                if let Request::Watch { session, .. } = &request {
                    // A session that is a terminal's is brought up to date while its viewer watches.
                    let (daemon, session) = (daemon.clone(), session.clone());
                    tokio::spawn(async move { sessions::catch_up(&daemon, &session).await });
                }
                requests::answer(&daemon, &who, request).await
            };
            outbox.reply(id, answered.await.unwrap_or_else(Reply::Failed)).await;
            drop(slot);
        });
    }

    /// These can wait for news, so they neither hold up the client's other messages nor outlive its connection.
    fn answer_in_time(
        &self,
        id: RequestId,
        answer: impl Future<Output = Result<Reply, Failure>> + Send + 'static,
    ) {
        let (outbox, slot) = (self.outbox.clone(), self.waiting_slots.clone().try_acquire_owned());
        let answer = async move {
            let _slot = slot.map_err(|_| {
                FailureCode::TooMuch.because("This tab has asked too much at once. Try again.")
            })?;
            answer.await
        };
        tokio::spawn(self.gone.clone().run_until_cancelled_owned(async move {
            outbox.reply(id, answer.await.unwrap_or_else(Reply::Failed)).await;
        }));
    }

    fn watch(&mut self, watched: Option<SessionId>) -> Result<(), Failure> {
        if self.watched.len() >= MAX_WATCHED_SESSIONS && !self.watched.contains(&watched) {
            let limit = format!("One tab can follow {MAX_WATCHED_SESSIONS} sessions at once. Reload it.");
            return Err(FailureCode::TooMuch.because(limit));
        }
        self.daemon.watchers.add(watched.clone(), &self.outbox);
        self.watched.insert(watched);
        Ok(())
    }

    fn unwatch(&mut self, watched: &Option<SessionId>) {
        self.watched.remove(watched);
        self.daemon.watchers.remove(watched, &self.outbox);
    }
}

/// A process that has escaped its agent could otherwise run commands outside that agent's sandbox.
fn only_in_the_app() -> Failure {
    FailureCode::Forbidden.because("The shell and the files are for the app alone. Use your own terminal.")
}
