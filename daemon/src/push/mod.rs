//! Web Push: tells the user's devices that a session needs them, unless somebody is looking at it.

mod asks;
mod message;
mod service;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use pleat_protocol::{
    access::{Answer, News, Subscription},
    command::{Failure, FailureCode},
    document::{Change, Field, Kind, Patch, State},
    id::{DeviceId, SessionId},
};
use tokio::sync::{Notify, Semaphore};
use tracing::warn;
use url::Url;

pub use self::message::Message;
use self::{
    asks::WaitingAsks,
    service::{Delivery, Sender, TIME_TO_LIVE},
};
use crate::{clock, daemon::Daemon, lock, store};

/// The waits before each further try, in seconds, unless the service names one.
const RETRIES: [u64; 5] = [2, 10, 60, 300, 1800];

/// Of those that are being sent or wait to be tried again. One more is dropped.
const MAX_UNDER_WAY: usize = 1024;

/// A turn that ended longer ago is history, as when a terminal's record is read.
const FRESH_MILLIS: u64 = 60_000;

pub struct Pushes {
    asks: Mutex<WaitingAsks<Message>>,
    asks_changed: Notify,
    sender: Sender,
    under_way: Arc<Semaphore>,
    /// The endpoint of each device that its service last said was gone.
    gone: Mutex<HashMap<DeviceId, String>>,
}

impl Default for Pushes {
    fn default() -> Self {
        Self {
            asks: Mutex::default(),
            asks_changed: Notify::new(),
            sender: Sender::default(),
            under_way: Arc::new(Semaphore::new(MAX_UNDER_WAY)),
            gone: Mutex::default(),
        }
    }
}

impl Pushes {
    pub fn waiting_asks(&self) -> usize {
        lock(&self.asks).count()
    }
}

/// Call with each commit of a session, and its state after that.
pub fn follow(daemon: &Arc<Daemon>, session: &SessionId, state: &State, patches: &[Patch]) {
    let is_looked_at = || daemon.watchers.is_looked_at(session);
    if patches.iter().any(|patch| matches!(patch.change, Change::State { field: Field::Asks { .. } })) {
        let mut asks = lock(&daemon.pushes.asks);
        asks.follow(clock::now(), session, &state.asks, is_looked_at(), |ask| {
            Message::about_ask(session, state, ask)
        });
        daemon.news.send(News::Waiting { asks: asks.count() }).ok();
        daemon.pushes.asks_changed.notify_one();
    }
    let ended = patches.iter().rev().find_map(|patch| match &patch.change {
        Change::Put { entry } => match entry.kind {
            Kind::TurnEnd { outcome, .. } if clock::now() < entry.at.saturating_add(FRESH_MILLIS) => {
                Some(outcome)
            }
            _ => None,
        },
        _ => None,
    });
    // With a queue, the session has finished only when its last turn has.
    let is_at_rest = state.turn.is_none() && state.terminal.is_none();
    let outcome = ended.filter(|_| is_at_rest && !is_looked_at());
    if let Some(message) = outcome.and_then(|outcome| Message::about_turn(session, state, outcome)) {
        announce(daemon, None, message);
    }
}

/// For a session that was deleted.
pub fn forget(daemon: &Daemon, session: &SessionId) {
    let mut asks = lock(&daemon.pushes.asks);
    asks.forget(session);
    daemon.news.send(News::Waiting { asks: asks.count() }).ok();
}

/// Pushes each ask when its time comes. It never returns.
pub async fn remind(daemon: &Arc<Daemon>) {
    loop {
        let (due, deadline) = {
            let mut asks = lock(&daemon.pushes.asks);
            (asks.take_due(clock::now()), asks.deadline())
        };
        due.into_iter().for_each(|message| announce(daemon, None, message));
        tokio::select! {
            () = daemon.pushes.asks_changed.notified() => {}
            () = clock::sleep_until(clock::now(), deadline) => {}
        }
    }
}

/// To every device that takes pushes, `except` one.
pub fn announce(daemon: &Arc<Daemon>, except: Option<DeviceId>, message: Message) {
    let daemon = daemon.clone();
    tokio::spawn(async move {
        let devices = daemon.store.call(|store| store.subscribers()).await.unwrap_or_default();
        for device in devices.into_iter().filter(|device| Some(device) != except.as_ref()) {
            let Ok(turn) = daemon.pushes.under_way.clone().try_acquire_owned() else {
                return warn!("too many pushes are under way, so one was dropped");
            };
            let delivery = deliver(daemon.clone(), device, message.clone());
            tokio::spawn(async move { (delivery.await, drop(turn)) });
        }
    });
}

async fn deliver(daemon: Arc<Daemon>, device: DeviceId, message: Message) {
    for seconds in RETRIES.into_iter().map(Some).chain([None]) {
        if message.ask().is_some_and(|ask| !lock(&daemon.pushes.asks).holds(&ask)) {
            return;
        }
        let (Ok(Some(Delivery::Later { after, .. })), Some(seconds)) =
            (try_once(&daemon, &device, &message).await, seconds)
        else {
            return;
        };
        tokio::time::sleep(after.unwrap_or(Duration::from_secs(seconds)).min(TIME_TO_LIVE)).await;
    }
}

/// Absent if the device takes no pushes. That is read each time, so a device that was revoked gets no more.
async fn try_once(daemon: &Daemon, device: &DeviceId, message: &Message) -> store::Result<Option<Delivery>> {
    let id = device.clone();
    let Some(subscription) = daemon.store.call(move |store| store.subscription(&id)).await? else {
        return Ok(None);
    };
    let delivery = match service::endpoint(&subscription, &daemon.config().push_hosts) {
        Some(endpoint) => {
            let computer = daemon.identity.channel_key.public();
            let json = message.to_json(&subscription.app, computer, daemon.pushes.waiting_asks());
            daemon.pushes.sender.send(endpoint, &subscription, &message.tag(), json).await
        }
        None => Delivery::Failed { why: unknown_service(&subscription).message },
    };
    let problem = match &delivery {
        Delivery::Accepted => None,
        Delivery::Gone => {
            lock(&daemon.pushes.gone).insert(device.clone(), subscription.endpoint.clone());
            Some("Its push service has ended its subscription. Open Pleat on it to get another.".to_owned())
        }
        Delivery::Later { why, .. } | Delivery::Failed { why } => Some(why.clone()),
    };
    problem.iter().for_each(|why| warn!(%device, why, "a push failed"));
    let (id, is_gone) = (device.clone(), delivery == Delivery::Gone);
    let note = move |store: &mut store::Store| {
        // The device may have sent another meanwhile.
        if store.subscription(&id)? == Some(subscription) {
            is_gone.then(|| store.subscribe(&id, None)).transpose()?;
            store.note_push_problem(&id, problem.as_deref())?;
        }
        Ok(())
    };
    daemon.store.call(note).await?;
    Ok(Some(delivery))
}

pub async fn subscribe(
    daemon: &Daemon,
    device: DeviceId,
    subscription: Option<Subscription>,
) -> Result<Answer, Failure> {
    if let Some(subscription) = &subscription {
        if subscription.endpoint.len() > service::MAX_ENDPOINT_LEN {
            return Err(
                FailureCode::TooMuch.because("This browser's push address is too long. Try another browser.")
            );
        }
        service::endpoint(subscription, &daemon.config().push_hosts)
            .ok_or_else(|| unknown_service(subscription))?;
        let app = &subscription.app;
        if app.len() > message::MAX_APP_URL_LEN || !Url::parse(app).is_ok_and(|url| url.as_str() == app) {
            return Err(FailureCode::Invalid
                .because("The app's address is too long for a notification. Host it at a shorter one."));
        }
        if lock(&daemon.pushes.gone).get(&device) == Some(&subscription.endpoint) {
            return Ok(Answer::SubscriptionGone);
        }
    }
    daemon.store.call(move |store| store.subscribe(&device, subscription.as_ref())).await?;
    Ok(Answer::Done)
}

pub async fn test(daemon: &Daemon, device: DeviceId) -> Result<Answer, Failure> {
    let message = Message::notice("Notifications work", "Pleat will tell you here when a session needs you.");
    match try_once(daemon, &device, &message).await? {
        Some(Delivery::Accepted) => Ok(Answer::Done),
        Some(Delivery::Gone) | None => Ok(Answer::SubscriptionGone),
        Some(Delivery::Later { why, .. } | Delivery::Failed { why }) => {
            Err(FailureCode::Invalid.because(why))
        }
    }
}

fn unknown_service(subscription: &Subscription) -> Failure {
    let host = Url::parse(&subscription.endpoint)
        .ok()
        .and_then(|url| url.host_str().map(pleat_protocol::limits::label));
    FailureCode::Forbidden.because(format!(
        "Pleat does not know this browser's push service, {}. If you trust it, list it under `push_hosts` in the \
         configuration.",
        host.unwrap_or_default()
    ))
}
