//! Runs the context engine for each session that somebody looks at or steers.
//!
//! Invariant: nothing here may fail a turn. If the engine fails, the agent's request goes out as it is, and the user is
//! told. A session in which steering was never on is only ever read.

mod answers;
mod compaction;
pub mod conducting;
mod deeds;
pub mod door;
mod links;
mod picture;
mod rewriting;
mod shortened;
mod source;
mod state;
pub mod tools;
mod transcript;
mod words;

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use pleat_conductors::wire::Reach;
use pleat_protocol::{
    command::{Failure, FailureCode},
    context::{Change, Plan, Rules, history::History, lease::Lease},
    id::SessionId,
};
use tokio::sync::{MappedMutexGuard, MutexGuard, watch};
use tracing::error;

use self::{answers::Surface, state::Context};
pub use self::{
    answers::{Asker, answer},
    shortened::note_first_seen,
};
use crate::{daemon::Daemon, lock, session::Signal, sessions};

/// A context that nobody has used for this long, or up to twice that, leaves memory.
const LINGER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Contexts {
    slots: Mutex<HashMap<SessionId, Arc<Slot>>>,
    lease: Mutex<Lease<Surface>>,
}

#[derive(Default)]
struct Slot {
    /// Absent until it is first needed, and after a failure.
    context: tokio::sync::Mutex<Option<Context>>,
    /// Wakes those who wait for the map to change.
    changed: watch::Sender<()>,
    /// Wakes a request that is held, whenever the conductor has spoken or gone.
    heard: watch::Sender<()>,
    traces: Mutex<Traces>,
}

#[derive(Default)]
struct Traces {
    was_used: bool,
    /// Whether the user knows of the failure that has lasted since the last good request.
    is_warned: bool,
    /// What steering added to the latest request.
    delay: Option<Duration>,
    /// Why the agent's conversation could not be rewritten since the latest deed.
    failed_rewrite: Option<String>,
    /// The secret part of the latest door's address, which the agent may print.
    door_path: Option<String>,
}

/// Keeps a session's context in memory, from when it is first needed.
#[derive(Clone)]
pub struct Handle {
    daemon: Arc<Daemon>,
    session: SessionId,
    slot: Arc<Slot>,
}

impl Handle {
    pub fn new(daemon: &Arc<Daemon>, session: &SessionId) -> Self {
        let mut slots = lock(&daemon.contexts.slots);
        let slot = slots.entry(session.clone()).or_insert_with(|| {
            tokio::spawn(linger(daemon.clone(), session.clone()));
            Arc::default()
        });
        lock(&slot.traces).was_used = true;
        Self { daemon: daemon.clone(), session: session.clone(), slot: slot.clone() }
    }

    /// For a request of the main conversation that is about to leave: gives the edits to make to it.
    ///
    /// `arrived` is when the request was first held up, and `rules` is for a route that knows better than its profile.
    pub async fn depart(&self, arrived: Instant, history: History, rules: Option<Rules>) -> Plan {
        let mut held = Duration::ZERO;
        let planning = async {
            let mut context = self.lock().await?;
            context.look_at_session_if_off(self).await?;
            context.take_request(history)?;
            rules.into_iter().for_each(|rules| context.change(Change::Rules(rules)));
            if context.podium.is_some() {
                drop(context);
                held = self.hold(Reach::All).await?;
                context = self.lock().await?;
            }
            let plan = context.engine.plan();
            context.change(Change::Departed);
            // The plan holds all the same, and the next commit makes up for this one.
            if let Err(failure) = context.commit(self, false).await {
                error!(session = %self.session, %failure, "cannot store the context");
            }
            Ok(plan)
        };
        let plan = self.or_unchanged(planning).await.unwrap_or_default();
        lock(&self.slot.traces).delay = Some(arrived.elapsed().saturating_sub(held));
        self.slot.changed.send_replace(());
        plan
    }

    /// For a route that could not make the edits, or read the request. `why` is a sentence.
    pub async fn report_failure(&self, why: &str) {
        error!(session = %self.session, "steering failed");
        if !std::mem::replace(&mut lock(&self.slot.traces).is_warned, true) {
            self.warn(format!("Steering failed, so the model was sent the agent's history as it is. {why}"))
                .await;
        }
    }

    async fn or_unchanged<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Option<T> {
        let why = match AssertUnwindSafe(work).catch_unwind().await {
            Ok(Ok(done)) => {
                lock(&self.slot.traces).is_warned = false;
                return Some(done);
            }
            Ok(Err(failure)) => failure.message,
            Err(_) => {
                // It may be half changed. The store has it as it was.
                *self.slot.context.lock().await = None;
                "That is a fault in Pleat. Please report it.".into()
            }
        };
        self.report_failure(&why).await;
        None
    }

    pub async fn warn(&self, text: String) {
        sessions::signal(&self.daemon, &self.session, Signal::Warn(text)).await.ok();
    }

    /// The context as it is held, without a look at the agent's record.
    async fn lock(&self) -> Result<MappedMutexGuard<'_, Context>, Failure> {
        let mut context = self.slot.context.lock().await;
        if context.is_none() {
            *context = Some(Context::load(self).await?);
        }
        if let (Some(context), Some(path)) = (&mut *context, &lock(&self.slot.traces).door_path) {
            context.source.hide_too(path, door::HIDDEN_PATH);
        }
        MutexGuard::try_map(context, Option::as_mut).map_err(|_| FailureCode::Storage.because("No context."))
    }

    /// The context, brought up to date with the session and the agent's record.
    async fn current(&self) -> Result<MappedMutexGuard<'_, Context>, Failure> {
        let mut context = self.lock().await?;
        context.refresh(self).await?;
        Ok(context)
    }
}

async fn linger(daemon: Arc<Daemon>, session: SessionId) {
    loop {
        tokio::time::sleep(LINGER).await;
        let mut slots = lock(&daemon.contexts.slots);
        let is_wanted = |slot: &Arc<Slot>| {
            std::mem::take(&mut lock(&slot.traces).was_used) || Arc::strong_count(slot) > 1
        };
        if !slots.get(&session).is_some_and(is_wanted) {
            slots.remove(&session);
            return;
        }
    }
}
