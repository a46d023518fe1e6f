//! What every part of a running daemon shares, and its start and end.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use pleat_protocol::{access::News, message::DaemonStatus};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{Semaphore, broadcast, watch},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{info, warn};

use crate::{
    VERSION,
    agents::{Roster, bridge, local_models::Listings, menus::Menus, probe::Probes, slots::Slots},
    awake,
    busy::Turns,
    client::MAX_CLIENTS,
    components::desk::Tickets,
    config::Config,
    context::Contexts,
    devices::{Present, links::Links},
    file_names::FileNames,
    home::{Home, open_private},
    identity::Identity,
    net::{
        loopback,
        relay::{self, Relays},
        socket,
    },
    process::{Environments, Keepers},
    push::{self, Pushes},
    restart::{self, Restart},
    sessions::{self, Sessions, Watchers},
    store::{self, Reader, Store, StoreError, StoreHandle},
    terminal_sessions,
    terminals::Terminals,
    workspace::Watches,
};

/// Longer than a keeper takes to end its agent. Keepers finish the job by themselves if we leave first.
const STOP_LIMIT: Duration = Duration::from_secs(10);

/// A client that is further behind misses the oldest.
const MAX_UNTOLD_NEWS: usize = 64;

/// Each takes a thread and up to 2 MiB. Any more wait.
const MAX_READERS: usize = 4;

pub struct Daemon {
    pub home: Home,
    /// Replaced when the user changes a setting.
    pub config: watch::Sender<Arc<Config>>,
    pub roster: Roster,
    pub identity: Identity,
    /// The one that is bound, which the configuration may have left to the system.
    pub port: u16,
    pub store: StoreHandle,
    pub sessions: Sessions,
    pub contexts: Contexts,
    pub turns: Turns,
    pub restart: Restart,
    pub watchers: Watchers,
    pub links: Links,
    pub present: Present,
    /// For every client.
    pub news: broadcast::Sender<News>,
    pub pushes: Pushes,
    pub tickets: Tickets,
    pub terminals: Terminals,
    pub watches: Watches,
    pub relays: Relays,
    pub keepers: Keepers,
    pub environments: Environments,
    pub slots: Slots,
    /// The ids that `pleat --agent` has named.
    pub agents_asked_for: Mutex<HashSet<&'static str>>,
    pub probes: Probes,
    pub menus: Menus,
    pub model_listings: Listings,
    pub file_names: FileNames,
    pub terminal_sessions: terminal_sessions::Known,
    /// A permit for each browser that is connected on loopback.
    pub seats: Semaphore,
    readers: Semaphore,
    /// Sessions, agents and relays, which must have wound up before the daemon exits.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

/// Runs until it is told to stop, or to become the program that it returns. `on_ready` is called once clients can
/// connect.
pub async fn serve(
    home: Home,
    config: Config,
    on_ready: impl FnOnce(&Daemon) -> anyhow::Result<()>,
) -> anyhow::Result<Option<PathBuf>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Listened for, so that a limit on file size fails the write instead of killing us.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let claim = home.claim()?;
    // Before anything can ask for a link, since a link to someone else's port would hand them its secret.
    let listener = loopback::bind(config.port).await?;
    let database = home.database();
    let cannot_open = || format!("Cannot open {}", database.display());
    // SQLite gives its other files this one's permissions.
    open_private(&database).with_context(cannot_open)?;
    let keepers = Keepers::new()?;
    let daemon = Arc::new(Daemon {
        identity: Identity::load_or_create(&home.identity())?,
        port: listener.local_addr()?.port(),
        store: StoreHandle::spawn(Store::open(&database).with_context(cannot_open)?)?,
        sessions: Sessions::default(),
        contexts: Contexts::default(),
        turns: Turns::default(),
        restart: Restart::new(keepers.own_program()),
        watchers: Watchers::default(),
        links: Links::default(),
        present: Present::default(),
        news: broadcast::Sender::new(MAX_UNTOLD_NEWS),
        pushes: Pushes::default(),
        tickets: Tickets::default(),
        terminals: Terminals::default(),
        watches: Watches::default(),
        relays: Relays::default(),
        keepers,
        environments: Environments::default(),
        slots: Slots::new(config.max_running_agents.get()),
        agents_asked_for: Mutex::default(),
        probes: Probes::default(),
        menus: Menus::default(),
        model_listings: Listings::default(),
        file_names: FileNames::default(),
        seats: Semaphore::new(MAX_CLIENTS),
        readers: Semaphore::new(MAX_READERS),
        tasks: TaskTracker::new(),
        stopping: CancellationToken::new(),
        terminal_sessions: terminal_sessions::Known::default(),
        roster: Roster::new(&config),
        home,
        config: watch::Sender::new(Arc::new(config)),
    });
    sessions::recover(&daemon).await?;
    relay::dial_configured(&daemon)?;
    if let Err(error) = bridge::refresh(&daemon.home.state) {
        warn!(%error, "cannot renew the bridge");
    }
    let socket = socket::bind(&daemon.home)?;
    on_ready(&daemon)?;

    let serving = futures_util::future::join5(
        // First, so that no client can get the environment without it.
        daemon.environments.add_login_shell(&daemon.keepers),
        loopback::accept_all(listener, &daemon),
        socket::accept_all(socket, &daemon),
        push::remind(&daemon),
        awake::keep(&daemon),
    );
    let successor = tokio::select! {
        _ = serving => None,
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
        () = daemon.stopping.cancelled() => None,
        program = restart::when_due(&daemon) => program,
    };
    info!(restarts = successor.is_some(), "stopping");
    daemon.stopping.cancel();
    daemon.tasks.close();
    tokio::time::timeout(STOP_LIMIT, daemon.tasks.wait()).await.ok();
    // So that a copy of the database alone is whole. If this fails, the next start makes up for it.
    tokio::time::timeout(STOP_LIMIT, daemon.store.call(|store| store.checkpoint())).await.ok();
    // Left for the system to release, so that whoever waits on it finds the port free too.
    std::mem::forget(claim);
    Ok(successor)
}

impl Daemon {
    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// For reading that can take long, beside the store's own thread.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Reader) -> store::Result<T> + Send + 'static,
    ) -> store::Result<T> {
        let (_permit, database) = (self.readers.acquire().await, self.home.database());
        let read = tokio::task::spawn_blocking(move || work(&mut Reader::open(&database)?));
        match read.await.unwrap_or(Err(StoreError::Closed)) {
            // The store must hear of it, to stop writing.
            Err(StoreError::Damaged) => self.store.call(|_| Err(StoreError::Damaged)).await,
            read => read,
        }
    }

    pub async fn status(&self) -> store::Result<DaemonStatus> {
        let (sessions, devices) =
            self.store.call(|store| Ok((store.session_count()?, store.device_count()?))).await?;
        Ok(DaemonStatus {
            version: VERSION.into(),
            pid: std::process::id(),
            port: self.port,
            url: self.url(),
            sessions,
            running_agents: self.slots.taken(),
            devices,
            relays: self.relays.statuses(),
            disk_bytes: self.home.disk_use(),
            tasks: tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            program_replaced: self.restart.was_replaced(self.keepers.own_program()),
            restart_pending: self.restart.is_pending(),
        })
    }
}
