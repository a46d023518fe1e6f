//! Drives one session: feeds its logic, commits each step, and only then lets anyone see or act on it.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use pleat_protocol::{
    access::News,
    command::{Action, Failure, Outcome},
    document::{Attachment, Entry},
    id::{CommandId, SessionId},
    manage::Losses,
};
use tokio::sync::{mpsc, oneshot};
use tracing::{debug, error};

use super::{
    deletion, drawings,
    following::{self, Following},
};
use crate::{
    agents::{
        aside::Standby,
        event::{File, Instruction, Resume},
        runner::{self, Report, Running},
    },
    busy::Busy,
    clock,
    daemon::Daemon,
    push,
    session::{Arrival, Commit, Effect, Session, Signal, Step, Supplied},
    store::{self, StoreError},
    terminals,
};

/// How often a commit that failed is tried again, in the hope that the disk has room by then.
const RETRY_EVERY: Duration = Duration::from_secs(1);

/// What an agent has already said goes into one commit, up to this many reports.
const MAX_REPORTS_PER_STEP: usize = 64;

pub enum Errand {
    Order(Box<Order>),
    Draw(Box<drawings::Request>),
    /// From the session's context.
    Signal(Signal, oneshot::Sender<Outcome>),
    Standby(oneshot::Sender<Standby>),
    /// An agent in a terminal. If it cannot join now, it is dropped, and tries again.
    Attach(Arrival, runner::Attachment),
    /// Dropped once the session has read all that a terminal has written so far.
    CatchUp(oneshot::Sender<()>),
    /// With the losses that the user has agreed to, if the worktree is to go too.
    Delete(Option<Box<Losses>>, oneshot::Sender<Result<(), Failure>>),
}

impl Errand {
    fn refuse(self, failure: &Failure) {
        match self {
            Self::Order(order) => _ = order.reply.send(Outcome::Refused(failure.clone())),
            Self::Signal(_, reply) => _ = reply.send(Outcome::Refused(failure.clone())),
            Self::Delete(_, reply) => _ = reply.send(Err(failure.clone())),
            Self::Draw(_) | Self::Standby(_) | Self::Attach(..) | Self::CatchUp(_) => {}
        }
    }
}

pub struct Order {
    pub id: CommandId,
    pub action: Action,
    /// Without the entry, which the task reads.
    pub supplied: Supplied,
    pub reply: oneshot::Sender<Outcome>,
}

pub struct Task {
    daemon: Arc<Daemon>,
    id: SessionId,
    session: Session,
    orders: mpsc::Receiver<Errand>,
    /// Taken from `orders` during a commit that was held up and then went through.
    postponed: VecDeque<Errand>,
    agent: Option<Running>,
    following: Following,
    drawings: drawings::Waiting,
    /// From the user's own commands.
    commands: (mpsc::Sender<terminals::Report>, mpsc::Receiver<terminals::Report>),
    /// Resolves when the idle agent should make room for another.
    offer: Option<oneshot::Receiver<()>>,
    /// Held while the session is busy.
    busy: Option<Busy>,
}

impl Task {
    /// Without a `created` session, it loads the stored one.
    pub async fn run(
        daemon: Arc<Daemon>,
        id: SessionId,
        created: Option<(Session, oneshot::Sender<Outcome>)>,
        mut orders: mpsc::Receiver<Errand>,
    ) {
        let (session, creator) = if let Some((session, reply)) = created {
            (session, Some(reply))
        } else {
            let wanted = id.clone();
            match daemon.store.call(move |store| store.load(&wanted)).await {
                Ok(stored) => {
                    let profile = daemon.roster.find(&stored.summary.agent.id);
                    let abilities = profile.map(|profile| profile.abilities).unwrap_or_default();
                    (Session::restore(clock::now(), id.clone(), abilities, stored), None)
                }
                Err(error) => return refuse_all(&daemon, &id, &mut orders, error.into()),
            }
        };
        let mut task = Self {
            daemon,
            id,
            session,
            orders,
            postponed: VecDeque::new(),
            agent: None,
            following: Following::default(),
            drawings: drawings::Waiting::default(),
            commands: mpsc::channel(MAX_REPORTS_PER_STEP),
            offer: None,
            busy: None,
        };
        if let Err(failure) = task.drive(creator).await {
            refuse_all(&task.daemon, &task.id, &mut task.orders, failure);
        }
    }

    async fn drive(&mut self, creator: Option<oneshot::Sender<Outcome>>) -> Result<(), Failure> {
        if let Some(creator) = creator {
            self.answer(creator).await?;
        }
        let mut config = self.daemon.config.subscribe();
        loop {
            self.session.set_patience(config.borrow_and_update().patience());
            self.session.handle_timeout(clock::now());
            // While the daemon starts, nobody can send errands and nothing may hold it up.
            if !self.orders.is_closed() {
                self.following.start_or_stop(&self.daemon, &self.id, &mut self.session).await;
            }
            while let Some((reply, verdict)) =
                self.drawings.draw_next(&self.daemon, &self.id, &mut self.session).await
            {
                self.take_step().await?;
                reply.send(verdict).ok();
            }
            self.take_step().await?;
            self.following.release_waiters();
            if let Some(errand) = self.postponed.pop_front() {
                self.handle_errand(errand).await?;
                continue;
            }
            if self.session.is_dormant()
                && !self.following.is_active()
                && self.daemon.sessions.retire(&self.id, &self.orders)
            {
                return Ok(());
            }
            let offer = self.offer.take();
            self.offer = self.session.is_idle().then(|| offer.unwrap_or_else(|| self.daemon.slots.offer()));
            tokio::select! {
                biased;
                () = self.daemon.stopping.cancelled() => {
                    self.session.handle_shutdown(clock::now());
                    return self.take_step().await;
                }
                Some(errand) = self.orders.recv() => self.handle_errand(errand).await?,
                (reading, holder) = self.following.next() => self.session.handle_reading(clock::now(), reading, holder),
                Some(Some(report)) = OptionFuture::from(self.agent.as_mut().map(|agent| agent.reports.recv())) => {
                    self.handle_reports(report);
                }
                Some(report) = self.commands.1.recv() => match report {
                    terminals::Report::Printed(entry, output) => self.session.handle_command_output(entry, &output),
                    terminals::Report::Ended(entry, end) => {
                        following::look_for_other_writer(&self.daemon, &self.id, &mut self.session).await;
                        self.session.handle_command_end(clock::now(), entry, end);
                    }
                },
                Some(_) = OptionFuture::from(self.offer.as_mut()) => {
                    self.offer = None;
                    self.session.give_way();
                }
                _ = config.changed() => {}
                () = clock::sleep_until(clock::now(), self.session.deadline().into_iter().chain(self.drawings.deadline()).min()) => {}
            }
        }
    }

    /// Fails once the session is deleted.
    async fn handle_errand(&mut self, errand: Errand) -> Result<(), Failure> {
        match errand {
            Errand::Order(order) => self.handle_order(*order).await,
            Errand::Draw(request) => self.drawings.add(*request),
            Errand::Signal(signal, reply) => self.handle_signal(signal, reply).await,
            Errand::Standby(reply) => {
                let running = self.agent.as_ref().map(|agent| agent.questions.clone());
                reply.send(Standby { order: self.order(self.session.position()).await, running }).ok();
            }
            Errand::Attach(arrival, attached) => {
                if self.session.handle_attachment(clock::now(), arrival).is_ok() {
                    self.run_agent(None, Some(attached)).await;
                }
            }
            Errand::CatchUp(waiter) => self.following.add_waiter(waiter),
            Errand::Delete(worktree, reply) => {
                let deleted = self.delete(worktree).await;
                reply.send(deleted.clone()).ok();
                if deleted.is_ok() {
                    return Err(StoreError::NoSuchSession(self.id.clone()).into());
                }
            }
        }
        Ok(())
    }

    /// Here, so that no prompt can start an agent between the last look at the worktree and its removal.
    async fn delete(&mut self, agreed: Option<Box<Losses>>) -> Result<(), Failure> {
        self.session.handle_end(clock::now());
        self.agent.iter().for_each(Running::terminate);
        while let Some(Some(report)) =
            OptionFuture::from(self.agent.as_mut().map(|it| it.reports.recv())).await
        {
            self.handle_reports(report);
        }
        self.daemon.terminals.end_all(&self.id).await;
        deletion::carry_out(&self.daemon, &self.id, self.session.worktree().zip(agreed.as_deref())).await
    }

    /// A command that cannot be committed is undone and refused, so that nobody waits on a full disk.
    async fn handle_order(&mut self, order: Order) {
        let Some((Order { id, action, supplied, reply }, entry)) = self.unless_repeated(order).await else {
            return;
        };
        let (before, is_stop) = (self.session.clone(), matches!(action, Action::Stop { .. } | Action::End));
        if matches!(
            action,
            Action::Prompt { .. }
                | Action::Resend { .. }
                | Action::SendNow { .. }
                | Action::Release
                | Action::Use { .. }
        ) {
            following::look_for_other_writer(&self.daemon, &self.id, &mut self.session).await;
        }
        self.session.handle_command(clock::now(), id, action, Supplied { entry, ..supplied });
        if let Err(failure) = self.answer(reply).await {
            self.session = before;
            if is_stop {
                self.agent.iter().for_each(Running::terminate);
            }
            error!(session = %self.id, %failure, "cannot commit a command");
        }
    }

    async fn handle_signal(&mut self, signal: Signal, reply: oneshot::Sender<Outcome>) {
        let before = self.session.clone();
        if let Err(failure) = self.session.handle_signal(clock::now(), signal) {
            reply.send(Outcome::Refused(failure)).ok();
        } else if self.answer(reply).await.is_err() {
            self.session = before;
        }
    }

    /// Answers a repeat as it was answered the first time. Otherwise it also gives the entry that the order names.
    async fn unless_repeated(&self, order: Order) -> Option<(Order, Option<Entry>)> {
        let (session, command, named) = (self.id.clone(), order.id.clone(), order.action.entry());
        let known = self.daemon.store.call(move |store| {
            let named = named.map(|entry| store.entry(&session, entry)).transpose()?.flatten();
            Ok((store.outcome(&command)?, named))
        });
        let outcome = match known.await {
            Ok((None, entry)) => return Some((order, entry)),
            Ok((Some(first_outcome), _)) => first_outcome,
            Err(error) => Outcome::Refused(error.into()),
        };
        order.reply.send(outcome).ok();
        None
    }

    /// Commits the command that the session has just handled, and tells its sender how that went.
    async fn answer(&mut self, reply: oneshot::Sender<Outcome>) -> Result<(), Failure> {
        let Some(Step { commit, effects }) = self.session.poll_step(clock::now()) else {
            reply.send(Outcome::Done).ok();
            return Ok(());
        };
        let (mut commit, written) = self.write(commit).await?;
        let outcome = match (&written, commit.commands.pop()) {
            (Ok(()), outcome) => {
                self.publish(commit, effects).await;
                outcome.map_or(Outcome::Done, |(_, outcome)| outcome)
            }
            (Err(failure), _) => Outcome::Refused(failure.clone()),
        };
        reply.send(outcome).ok();
        written
    }

    fn handle_reports(&mut self, first: Report) {
        let Some(agent) = &mut self.agent else { return };
        let waiting = std::iter::from_fn(|| agent.reports.try_recv().ok());
        let reports: Vec<_> = std::iter::once(first).chain(waiting).take(MAX_REPORTS_PER_STEP).collect();
        for report in reports {
            match report {
                Report::Event(event) => self.session.handle_event(clock::now(), event),
                Report::Exited(exit) => {
                    self.agent = None;
                    self.session.handle_exit(clock::now(), exit);
                }
            }
        }
    }

    /// A failed commit is tried again, since giving up would lose what an agent or a command has said.
    async fn take_step(&mut self) -> Result<(), Failure> {
        let Some(Step { commit, effects }) = self.session.poll_step(clock::now()) else { return Ok(()) };
        let (mut commit, mut written) = self.write(commit).await?;
        if let Err(failure) = &written {
            error!(session = %self.id, %failure, "cannot commit");
        }
        let mut warning = None;
        while let Err(failure) = written {
            if self.orders.is_closed() || self.daemon.stopping.is_cancelled() {
                return Err(failure);
            }
            // The transcript cannot say it, since nothing is shown that is not stored. It is said again each time
            // for whoever has connected since.
            let words = warning.get_or_insert_with(|| format!("A session is held up. {failure}")).clone();
            self.daemon.news.send(News::Warning { words }).ok();
            let errand = tokio::time::timeout(RETRY_EVERY, self.orders.recv()).await.ok().flatten();
            // The errand waits for one more try, since there may be room by now.
            (commit, written) = self.write(commit).await?;
            match (errand, &written) {
                (Some(errand), Err(failure)) => self.refuse_while_held_up(errand, failure).await,
                (errand, _) => self.postponed.extend(errand),
            }
        }
        warning.map(|words| self.daemon.news.send(News::Resolved { words }));
        self.publish(commit, effects).await;
        Ok(())
    }

    async fn refuse_while_held_up(&self, errand: Errand, failure: &Failure) {
        let Errand::Order(order) = errand else { return errand.refuse(failure) };
        if let Some((order, _)) = self.unless_repeated(*order).await {
            // The agent may still be at work, and nothing it does can be shown.
            if matches!(order.action, Action::Stop { .. } | Action::End) {
                self.agent.iter().for_each(Running::terminate);
            }
            order.reply.send(Outcome::Refused(failure.clone())).ok();
        }
    }

    async fn write(&self, commit: Commit) -> store::Result<(Commit, Result<(), Failure>)> {
        let write = move |store: &mut store::Store| {
            let written = store.commit(&commit).map_err(Failure::from);
            Ok((commit, written))
        };
        self.daemon.store.call(write).await
    }

    async fn publish(&mut self, commit: Commit, effects: Vec<Effect>) {
        let busy = self.busy.take();
        self.busy = self.session.is_busy().then(|| busy.unwrap_or_else(|| self.daemon.turns.hold()));
        self.agent.iter().for_each(|agent| agent.set_steering(self.session.state().steering.is_some()));
        debug!(session = %self.id, patches = commit.patches.len(), effects = effects.len(), "committed");
        push::follow(&self.daemon, &self.id, self.session.state(), &commit.patches);
        self.daemon.watchers.send_patches(&self.id, self.following.thin_out(commit.patches));
        if let Some(record) = commit.record {
            self.daemon.watchers.send_summary(record.summary);
        }
        for effect in effects {
            self.carry_out(effect).await;
        }
    }

    async fn run_agent(&mut self, resume: Option<Resume>, attached: Option<runner::Attachment>) {
        self.agent = Some(Running::start(self.daemon.clone(), self.order(resume).await, attached));
    }

    async fn order(&self, resume: Option<Resume>) -> runner::Order {
        let state = self.session.state();
        let environment = self.daemon.environments.for_session(&self.id, &state.folder).await;
        let (agent, folder) = (state.agent.id.clone(), state.folder.clone());
        runner::Order {
            session: self.id.clone(),
            agent,
            folder,
            resume,
            chosen: state.chosen.clone(),
            environment,
            is_steered: state.steering.is_some(),
            was_steered: self.session.was_steered(),
        }
    }

    async fn carry_out(&mut self, effect: Effect) {
        let state = self.session.state();
        match (effect, &self.agent) {
            (Effect::Launch { resume }, _) => self.run_agent(resume, None).await,
            (Effect::Deliver { prompt, text, attachments }, Some(agent)) => {
                match read_files(&self.daemon, self.id.clone(), attachments).await {
                    Ok(files) => agent.instruct(Instruction::Prompt { prompt, text, files }),
                    Err(error) => {
                        error!(session = %self.id, %error, "cannot read an attachment");
                        agent.terminate();
                    }
                }
            }
            (Effect::Run { entry, folder, run }, _) => {
                let order = terminals::Order {
                    session: self.id.clone(),
                    entry,
                    workspace: state.folder.clone(),
                    folder,
                    run,
                };
                tokio::spawn(terminals::run(self.daemon.clone(), order, self.commands.0.clone()));
            }
            (Effect::EndTerminals, _) => drop(self.daemon.terminals.end_all(&self.id)),
            (Effect::LoginFailed, _) => self.daemon.environments.note_failed_login(&self.id),
            (Effect::Instruct(instruction), Some(agent)) => agent.instruct(instruction),
            (Effect::Terminate, Some(agent)) => agent.terminate(),
            (Effect::Deliver { .. } | Effect::Instruct(_) | Effect::Terminate, None) => {}
        }
    }
}

async fn read_files(
    daemon: &Daemon,
    session: SessionId,
    attachments: Vec<Attachment>,
) -> store::Result<Vec<File>> {
    let mut files = Vec::new();
    for Attachment { name, media, size, pixels, blob } in attachments {
        let session = session.clone();
        let data = daemon.store.call(move |store| store.blob(&session, blob)).await?;
        files.push(File { name, media, size, pixels, data });
    }
    Ok(files)
}

/// Ends a task that cannot go on. The next order starts another, from what the store holds.
fn refuse_all(daemon: &Daemon, id: &SessionId, orders: &mut mpsc::Receiver<Errand>, failure: Failure) {
    while !daemon.sessions.retire(id, orders) {
        if let Ok(errand) = orders.try_recv() {
            errand.refuse(&failure);
        }
    }
}
