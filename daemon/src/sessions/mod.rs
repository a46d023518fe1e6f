//! Finds the task that drives a session, or starts one. A session with nothing going on has no task.

pub mod attaching;
mod chores;
mod creation;
mod deletion;
mod drawings;
mod folder;
mod following;
mod task;
mod watchers;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use pleat_protocol::{
    command::{Action, Failure, FailureCode, Outcome},
    document::{Entry, Kind},
    id::{CommandId, SessionId},
};
use tokio::sync::{mpsc, oneshot};

use self::task::{Errand, Order, Task};
pub use self::{
    creation::{adopt, create, fork},
    deletion::{delete, removal},
    folder::check_folder,
    watchers::Watchers,
};
use crate::{
    agents::{
        aside::{self, Standby},
        event::{Key, Text},
    },
    attachments,
    components::{Drawing, desk::Verdict, operations},
    context,
    daemon::Daemon,
    lock,
    session::{Deed, Session, Signal, Supplied, decide},
    store::Store,
    workspace,
};

/// Each client has one command under way at a time.
const MAX_WAITING_ORDERS: usize = crate::client::MAX_CLIENTS;

#[derive(Default)]
pub struct Sessions {
    tasks: Mutex<HashMap<SessionId, mpsc::Sender<Errand>>>,
    /// Held from the check for a repeat until the commit, so that a repeat cannot slip in between.
    creating: tokio::sync::Mutex<()>,
    /// The same for sessions with a new worktree, which may take minutes and must not hold up the others.
    creating_worktree: tokio::sync::Mutex<()>,
}

/// Mends whatever the last daemon left in the middle of a turn.
pub async fn recover(daemon: &Arc<Daemon>) -> anyhow::Result<()> {
    for id in daemon.store.call(|store| store.unfinished_sessions()).await? {
        // Nothing can be ordered yet, so this runs to its end.
        Task::run(daemon.clone(), id, None, mpsc::channel(1).1).await;
    }
    aside::sweep(&daemon.home.state);
    chores::start(daemon);
    Ok(())
}

pub async fn command(
    daemon: &Arc<Daemon>,
    session: SessionId,
    id: CommandId,
    mut action: Action,
) -> Result<Outcome, Failure> {
    let uploads =
        if let Action::Prompt { uploads, .. } = &mut action { std::mem::take(uploads) } else { Vec::new() };
    let files = attachments::prepare(uploads).await?;
    if matches!(action, Action::TakeOver { .. }) {
        catch_up(daemon, &session).await?;
    }
    if let (Action::HandOver, id) = (&action, session.clone())
        && daemon.store.call(move |store| store.load(&id)).await?.memory.was_steered
    {
        context::Handle::new(daemon, &session).check_hand_over().await?;
    }
    let undone = match (&action, session.clone()) {
        (&Action::Rewind { entry, .. }, session) => {
            daemon.store.call(move |store| store.components_before(&session, entry)).await?
        }
        _ => Vec::new(),
    };
    let result = run_operation(daemon, &session, &id, &action).await;
    let supplied = Supplied { entry: None, files, undone, result };
    let (reply, replied) = oneshot::channel();
    send(daemon, &session, Errand::Order(Box::new(Order { id, action, supplied, reply })))?;
    replied.await.map_err(|_| going_down())
}

/// Here, and not in the session's task, where it would hold up the agent's text. Absent if there is none to run.
async fn run_operation(
    daemon: &Daemon,
    session: &SessionId,
    id: &CommandId,
    action: &Action,
) -> Option<Result<Text, Failure>> {
    let &Action::Use { entry, revision, ref control } = action else { return None };
    let (session, id) = (session.clone(), id.clone());
    let stored = move |store: &mut Store| {
        Ok((store.outcome(&id)?, store.entry(&session, entry)?, store.folder(&session)?))
    };
    let (None, Some(Entry { kind: Kind::Component(component), .. }), folder) =
        daemon.store.call(stored).await.ok()?
    else {
        return None;
    };
    let Deed::Run(operation, path) =
        decide(&component, control).ok().filter(|_| component.revision == revision)?
    else {
        return None;
    };
    Some(operations::run(&workspace::of(daemon, folder.as_ref()), operation, &path).await)
}

/// Returns once it is committed.
pub async fn draw(daemon: &Arc<Daemon>, session: &SessionId, drawing: Drawing, key: Option<Key>) -> Verdict {
    let (reply, replied) = oneshot::channel();
    let request = Box::new(drawings::Request { drawing, key, reply });
    send(daemon, session, Errand::Draw(request)).map_err(|failure| failure.message)?;
    replied.await.unwrap_or_else(|_| Err("Pleat could not store that. Answer in text.".into()))
}

/// Returns once it is committed.
pub async fn signal(daemon: &Arc<Daemon>, session: &SessionId, signal: Signal) -> Result<(), Failure> {
    let (reply, replied) = oneshot::channel();
    send(daemon, session, Errand::Signal(signal, reply))?;
    if let Outcome::Refused(failure) = replied.await.map_err(|_| going_down())? {
        Err(failure)
    } else {
        Ok(())
    }
}

pub async fn standby(daemon: &Arc<Daemon>, session: &SessionId) -> Result<Standby, Failure> {
    let (reply, replied) = oneshot::channel();
    send(daemon, session, Errand::Standby(reply))?;
    replied.await.map_err(|_| going_down())
}

/// If the session is a terminal's, returns once it holds all that the agent's record held. It then goes on
/// following for as long as it is watched.
pub async fn catch_up(daemon: &Arc<Daemon>, session: &SessionId) -> Result<(), Failure> {
    let id = session.clone();
    if daemon.store.call(move |store| store.is_in_terminal(&id)).await? {
        let (waiter, caught_up) = oneshot::channel();
        send(daemon, session, Errand::CatchUp(waiter))?;
        caught_up.await.ok();
    }
    Ok(())
}

fn send(daemon: &Arc<Daemon>, session: &SessionId, errand: Errand) -> Result<(), Failure> {
    // A task retires under this lock, so an errand cannot be left with one that has gone.
    let mut tasks = lock(&daemon.sessions.tasks);
    let running = tasks.get(session).filter(|task| !task.is_closed()).cloned();
    let task = running.unwrap_or_else(|| spawn(daemon, &mut tasks, session, None));
    task.try_send(errand)
        .map_err(|_| FailureCode::TooMuch.because("This session is too busy. Try again in a moment."))
}

fn spawn(
    daemon: &Arc<Daemon>,
    tasks: &mut HashMap<SessionId, mpsc::Sender<Errand>>,
    id: &SessionId,
    created: Option<(Session, oneshot::Sender<Outcome>)>,
) -> mpsc::Sender<Errand> {
    let (task, orders) = mpsc::channel(MAX_WAITING_ORDERS);
    tasks.insert(id.clone(), task.clone());
    daemon.tasks.spawn(Task::run(daemon.clone(), id.clone(), created, orders));
    task
}

fn going_down() -> Failure {
    FailureCode::Storage.because("Pleat is stopping. Start it again, and then try again.")
}

impl Sessions {
    /// Whether the task may end. It may not while an order waits for it.
    fn retire(&self, id: &SessionId, orders: &mpsc::Receiver<Errand>) -> bool {
        let mut tasks = lock(&self.tasks);
        if orders.is_empty() {
            tasks.remove(id);
        }
        orders.is_empty()
    }
}
