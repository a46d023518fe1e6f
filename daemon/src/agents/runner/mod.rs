//! Runs one process of an agent: does the I/O that its adapter may not, from the checks before it to its exit.

mod asides;
mod attached;
mod awaited_file;
mod checks;
mod drawing;
mod rewrites;
mod steering;

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, future::OptionFuture};
use pleat_protocol::{
    document::{Chosen, Setting},
    id::SessionId,
};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::{mpsc, watch},
};
use tokio_util::{codec::FramedRead, sync::CancellationToken};
use tracing::info;

pub use self::attached::{Attachment, dismiss};
pub(super) use self::checks::{prepare, terms_for};
use self::{
    awaited_file::AwaitedFile, checks::cannot_start, drawing::OwnCalls, rewrites::Rewrites,
    steering::Steering,
};
use super::{
    Profile,
    adapter::{Output, translate},
    aside::Question,
    event::{CallResult, Ending, Event, Installation, Instruction, Login, LoginKind, Resume, Text, Trouble},
    launch::{Wanted, launch},
    terms::Verdict,
};
use crate::{
    components::desk::{Offer, Ticket},
    context::{Handle, door::Door},
    daemon::Daemon,
    process::{Environment, Kept, Lines, last_words},
    session::Exit,
    workspace::{self, Workspace},
};

/// When the session is this far behind, the agent's pipe fills and the agent waits.
const MAX_WAITING_REPORTS: usize = 64;

/// Far more than the answers to every ask that can be open.
const MAX_WAITING_INSTRUCTIONS: usize = 256;

/// An agent with this many lines unread has stopped reading.
const MAX_UNREAD_LINES: usize = 1024;

/// Once the keeper has gone so has every writer, unless the keeper was killed and left one behind.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

pub struct Order {
    pub session: SessionId,
    pub agent: String,
    pub folder: String,
    pub resume: Option<Resume>,
    pub chosen: Chosen,
    pub environment: Environment,
    pub is_steered: bool,
    /// If so, its conversation may have been rewritten, and a rewind can bring that back.
    pub was_steered: bool,
}

pub enum Report {
    Event(Event),
    /// Always the last report.
    Exited(Exit),
}

/// A session's end of a running agent. Dropping it ends the agent.
pub struct Running {
    pub reports: mpsc::Receiver<Report>,
    pub questions: mpsc::Sender<Question>,
    instructions: mpsc::Sender<Instruction>,
    is_steered: watch::Sender<bool>,
    terminate: CancellationToken,
}

impl Running {
    /// With an `attached` one, which is running already, nothing is started.
    pub fn start(daemon: Arc<Daemon>, order: Order, attached: Option<Attachment>) -> Self {
        let (report, reports) = mpsc::channel(MAX_WAITING_REPORTS);
        let (instructions, instructed) = mpsc::channel(MAX_WAITING_INSTRUCTIONS);
        let terminate = CancellationToken::new();
        let is_steered = watch::Sender::new(order.is_steered);
        let (questions, asked) = mpsc::channel(1);
        let steering = Steering::new(&daemon, &order.session, is_steered.subscribe(), asked);
        let mut runner =
            Runner { report, instructed, steering, terminate: terminate.clone(), alive: Arc::default() };
        daemon.tasks.clone().spawn(async move {
            let (Ok(exit) | Err(exit)) = match attached {
                Some(attached) => Ok(runner.attend(&daemon, order, attached).await),
                None => runner.run(&daemon, order).await,
            };
            runner.report.send(Report::Exited(exit)).await.ok();
        });
        Self { reports, questions, instructions, is_steered, terminate }
    }

    pub fn set_steering(&self, is_on: bool) {
        self.is_steered.send_if_modified(|was_on| std::mem::replace(was_on, is_on) != is_on);
    }

    pub fn instruct(&self, instruction: Instruction) {
        if self.instructions.try_send(instruction).is_err() {
            self.terminate();
        }
    }

    /// Ends the agent and all that it started. [`Report::Exited`] follows once they are gone.
    pub fn terminate(&self) {
        self.terminate.cancel();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.terminate();
    }
}

struct Runner {
    report: mpsc::Sender<Report>,
    instructed: mpsc::Receiver<Instruction>,
    steering: Steering,
    /// Lets what it reported be known as current.
    alive: Arc<()>,
    terminate: CancellationToken,
}

impl Runner {
    async fn run(&mut self, daemon: &Arc<Daemon>, order: Order) -> Result<Exit, Exit> {
        let profile = daemon.roster.find(&order.agent).map_err(cannot_start)?;
        let workspace = match profile.program {
            Some(_) => workspace::of(daemon, order.folder.as_ref()),
            None => Workspace::new(&super::demo::gallery::workspace(&daemon.home.state)),
        };
        let recalls = profile.route.as_ref().is_some_and(|route| route.window.is_some());
        let offer = Offer { draws: daemon.config().components, recalls };
        let issue = || Ticket::issue(daemon, order.session.clone(), workspace, offer);
        let mut own_calls = OwnCalls::new((offer.draws || offer.recalls).then(issue));
        let needs_undoing = async || Handle::new(daemon, &order.session).needs_rewrite().await;
        let needs_door = profile.route.as_ref().is_some_and(|route| route.needs_door)
            && (order.is_steered
                || order.was_steered
                    && self.terminate.run_until_cancelled(needs_undoing()).await == Some(true));
        let door = OptionFuture::from(needs_door.then(|| Door::open(Handle::new(daemon, &order.session))));
        let no_port =
            |error| cannot_start(format!("Steering cannot listen on loopback: {error}. Turn it off."));
        let door = door.await.transpose().map_err(no_port)?.map(Arc::new);
        let tools = own_calls.ticket.as_ref().map(|ticket| ticket.command.clone());
        let wanted = Wanted { tools, door, ..prepare(daemon, profile, order).await? };
        let _slot = daemon.slots.take().await.ok_or_else(|| {
            let (total, file) = (daemon.slots.total(), daemon.home.config_file.display());
            cannot_start(format!(
                "Too many agents are at work: the limit is {total}. Let one finish or stop it, or raise \
                 `max_running_agents` in {file}."
            ))
        })?;

        let mut output = Output::default();
        if wanted.resume.is_none() {
            output.emit(Event::Installation(Installation {
                program: wanted.program.to_str().map(Into::into),
                config_folder: profile.config_folder(&wanted.environment),
            }));
        }
        if let Some(local) = &wanted.local_model {
            output.emit(Event::Login(Login::new(LoginKind::Local, format!("a model on {}", local.server))));
        }
        let (Kept { mut keeper, stdin, stdout, stderr }, mut adapter) =
            launch(daemon, profile, &wanted).await.map_err(Exit::Failed)?;
        info!(agent = profile.id, "agent started");

        let said = tokio::spawn(last_words(stderr));
        let (write, unwritten) = mpsc::channel(MAX_UNREAD_LINES);
        let feeding = tokio::spawn(self.terminate.clone().run_until_cancelled_owned(feed(stdin, unwritten)));
        let mut lines = FramedRead::new(stdout, Lines::default());
        let mut awaited_file = AwaitedFile::default();
        let mut rewrites = wanted.door.as_ref().map(|door| Rewrites::new(door.context.clone()));
        adapter.begin(&mut output);
        let code = loop {
            awaited_file.serve(adapter.as_mut(), &mut output).await;
            own_calls.sift(adapter.as_mut(), &mut output);
            self.pass_on(std::mem::take(&mut output), &write, daemon, profile, &wanted).await;
            if let Some(rewrites) = &mut rewrites {
                // The context may be waiting for the session, which may be waiting for this agent to end.
                self.terminate.run_until_cancelled(rewrites.serve(adapter.as_mut(), &mut output)).await;
                self.pass_on(std::mem::take(&mut output), &write, daemon, profile, &wanted).await;
            }
            self.steering.serve(adapter.as_mut());
            tokio::select! {
                biased;
                Some(news) = self.steering.next() => news.tell(adapter.as_mut(), &mut output),
                Some(instruction) = self.instructed.recv() => match &mut rewrites {
                    Some(rewrites) => {
                        self.terminate.run_until_cancelled(rewrites.instruct(instruction, adapter.as_mut(), &mut output)).await;
                    }
                    None => adapter.handle_instruction(instruction, &mut output),
                },
                Some(()) = OptionFuture::from(rewrites.as_mut().map(Rewrites::changed)) => {}
                Some(Ok(line)) = lines.next() => translate(line, adapter.as_mut(), &mut output),
                code = keeper.wait() => break code,
            }
        };
        while let Ok(Some(Ok(line))) = tokio::time::timeout(DRAIN_LIMIT, lines.next()).await {
            translate(line, adapter.as_mut(), &mut output);
            awaited_file.serve(adapter.as_mut(), &mut output).await;
            own_calls.sift(adapter.as_mut(), &mut output);
            self.pass_on(std::mem::take(&mut output), &write, daemon, profile, &wanted).await;
        }
        feeding.abort();
        info!(agent = profile.id, code, "agent exited");

        let said =
            tokio::time::timeout(DRAIN_LIMIT, said).await.ok().and_then(Result::ok).unwrap_or_default();
        let how = match code {
            // The keeper reports a signal as a shell does.
            Some(code @ 129..=192) => format!("it was killed by signal {}", code - 128),
            Some(code) => format!("it exited with code {code}"),
            None => "it was killed".to_owned(),
        };
        Ok(Exit::Failed(Trouble {
            message: format!(
                "{} stopped unexpectedly: {how}. Send a prompt to start it again. If it keeps happening, run `{}` \
                 in a terminal in this folder to see why.",
                profile.name,
                wanted.program.display()
            ),
            agent_said: Some(wanted.without_secrets(said.trim())).filter(|said| !said.is_empty()),
            login: false,
        }))
    }

    async fn pass_on(
        &self,
        output: Output,
        write: &mpsc::Sender<String>,
        daemon: &Daemon,
        profile: &Profile,
        wanted: &Wanted,
    ) {
        for line in output.lines {
            if write.try_send(line).is_err() {
                self.terminate.cancel();
            }
        }
        for mut event in output.events {
            let is_local = wanted.local_model.is_some();
            if let (Event::TurnEnded(Ending::Failed(trouble)), Some(local)) =
                (&mut event, &wanted.local_model)
                && trouble.login
            {
                // Signing the agent in would not help.
                trouble.message = format!(
                    "{} refused the request's key. Set the variable that `key_variable` names for that server in \
                     Pleat's configuration, run `pleat` in this folder from that terminal, and send the prompt again.",
                    local.server
                );
            }
            match &mut event {
                // On a local server, the agent's own login and models are beside the point.
                Event::Login(Login { kind, .. }) if is_local && *kind != LoginKind::Local => continue,
                Event::Menu(_) | Event::Chose { setting: Setting::Model, .. } if is_local => continue,
                Event::Login(login) => match terms_for(daemon, profile, login).await {
                    Verdict::Runs => {}
                    Verdict::Notice(terms) => self.send(Event::Terms(terms)).await,
                    Verdict::Blocked(trouble) => event = Event::TurnEnded(Ending::Failed(trouble)),
                },
                Event::Asked(asked) => {
                    if let Some(edit) = asked.edit.take()
                        && let Ok(diff) = tokio::task::spawn_blocking(move || edit.whole_diff()).await
                    {
                        asked.detail = Some(diff);
                    }
                }
                Event::Notice { text, .. }
                | Event::Caveat { text }
                | Event::ToolOutput { text, .. }
                | Event::ToolEnded { result: CallResult { output: Some(Text { text, .. }), .. }, .. }
                | Event::TurnEnded(Ending::Failed(Trouble { agent_said: Some(text), .. })) => {
                    *text = wanted.without_secrets(text);
                }
                Event::Menu(menu) => {
                    let (menu, alive) = (std::mem::take(menu), Arc::downgrade(&self.alive));
                    daemon.menus.remember(profile.id, &wanted.folder, menu, alive);
                }
                _ => {}
            }
            self.send(event).await;
        }
    }

    async fn send(&self, event: Event) {
        // With the session gone there is nobody to tell, and the agent is on its way out.
        self.report.send(Report::Event(event)).await.ok();
    }
}

/// Holds the keeper's lifeline: when this ends, so does the agent.
async fn feed(mut stdin: impl AsyncWrite + Unpin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(format!("{line}\n").as_bytes()).await.is_err() {
            return;
        }
    }
}
