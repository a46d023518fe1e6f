//! Conversations that pass between an agent's own terminal interface and Pleat: which there are, and how to get back.

use std::{cmp::Reverse, sync::Arc};

use pleat_protocol::{
    command::{Failure, FailureCode},
    id::SessionId,
    terminal::{TerminalCommand, TerminalQuery, TerminalSession, TerminalSessions},
};
use tokio::{sync::Semaphore, task::spawn_blocking};

use crate::{
    agents::{
        Profile,
        records::{Catalogue, Found, Shelf},
    },
    daemon::Daemon,
    home::expand_tilde,
    sessions::check_folder,
};

/// About 40 KB. Older ones are found by their folder.
const MAX_LISTED: usize = 100;

/// More terminals than one person keeps open. Any others wait for a seat.
const MAX_ATTACHED: usize = 64;

/// What the daemon keeps in memory about them.
#[derive(Default)]
pub struct Known {
    pub catalogue: Arc<Catalogue>,
    /// Held while listing, so that many tabs at once read no file twice.
    listing: tokio::sync::Mutex<()>,
    pub seats: Seats,
}

/// A permit for each agent that is attached from a terminal.
pub struct Seats(pub Arc<Semaphore>);

impl Default for Seats {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_ATTACHED)))
    }
}

/// Those that no session has had.
pub async fn list(daemon: &Daemon, query: TerminalQuery) -> Result<TerminalSessions, Failure> {
    let folder = match query.folder {
        Some(folder) => Some(check_folder(&folder).await?),
        None => None,
    };
    let environment = daemon.environments.for_folder(folder.as_deref().unwrap_or_default()).await;
    let _listing = daemon.terminal_sessions.listing.lock().await;
    let mut sessions = Vec::new();
    for profile in daemon.roster.all() {
        let Some(shelf) = Shelf::new(profile, environment.clone()) else { continue };
        let mut taken = daemon.store.call(|store| store.conversations(profile.id)).await?;
        let (catalogue, folder) = (daemon.terminal_sessions.catalogue.clone(), folder.clone());
        let listed = spawn_blocking(move || {
            let found = catalogue.newest(&shelf).filter(|Found { about, .. }| {
                folder.as_ref().is_none_or(|folder| *folder == about.folder)
                    && taken.insert(about.conversation.clone())
            });
            found.take(MAX_LISTED).collect::<Vec<_>>()
        });
        sessions.extend(listed.await.unwrap_or_default().into_iter().map(|found| TerminalSession {
            agent: profile.label(),
            conversation: found.about.conversation,
            folder: found.about.folder,
            title: found.about.title,
            updated_at: found.modified_at,
        }));
    }
    sessions.sort_by_key(|session| Reverse(session.updated_at));
    sessions.truncate(MAX_LISTED);
    Ok(TerminalSessions { sessions })
}

/// One that was listed, or would be.
pub async fn find(
    daemon: &Daemon,
    profile: &'static Profile,
    conversation: String,
) -> Result<Found, Failure> {
    let shelf = Shelf::new(profile, daemon.environments.for_folder("").await);
    find_on(daemon, profile, shelf, conversation).await
}

pub async fn find_on(
    daemon: &Daemon,
    profile: &'static Profile,
    shelf: Option<Shelf>,
    conversation: String,
) -> Result<Found, Failure> {
    let catalogue = daemon.terminal_sessions.catalogue.clone();
    let found = spawn_blocking(move || {
        let listed = catalogue.recall(profile.id, &conversation).filter(|found| found.path.is_file());
        listed.or_else(|| catalogue.find(&shelf?, &conversation))
    });
    found.await.ok().flatten().ok_or_else(|| {
        FailureCode::NotFound.because(format!(
            "{} has no record of that conversation any more. If it was moved, put it back.",
            profile.name
        ))
    })
}

pub async fn command(daemon: &Daemon, session: SessionId) -> Result<TerminalCommand, Failure> {
    let stored = daemon.store.call(move |store| store.load(&session)).await?;
    let (resume, summary) = (stored.memory.for_terminal()?, stored.summary);
    let profile = daemon.roster.find(&summary.agent.id)?;
    let environment = daemon.environments.for_session(&summary.id, &summary.folder).await;
    let shelf = Shelf::holding(profile, environment, &resume).ok_or_else(|| {
        FailureCode::Invalid
            .because(format!("Pleat knows no command that resumes {} in a terminal.", profile.name))
    })?;
    let program =
        daemon.config().agents.get(profile.id).and_then(|agent| agent.program.as_deref().map(expand_tilde));
    Ok(TerminalCommand {
        command: shelf.terminal_command(program.as_deref(), &summary.folder, &resume.conversation)?,
    })
}
