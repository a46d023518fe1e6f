//! Makes sessions, new or forked, once for each command however often it is sent.

use std::sync::Arc;

use pleat_protocol::{
    command::{Failure, FailureCode, NewSession, Outcome},
    document::Chosen,
    id::{CommandId, EntryId, SessionId},
};
use tokio::sync::oneshot;

use super::{attaching::Caller, check_folder, chores, going_down, spawn};
use crate::{
    agents::{Profile, installed, records::Shelf},
    attachments, clock,
    daemon::Daemon,
    lock,
    process::Environment,
    session::Session,
    terminal_sessions,
    workspace::worktree,
};

/// Years of heavy use, and still a list that fits one message.
const MAX_SESSIONS: usize = 10_000;

/// `caller` is the environment of the terminal that asked, if one did.
pub async fn create(
    daemon: &Arc<Daemon>,
    command: CommandId,
    new: NewSession,
    caller: Option<Environment>,
) -> Result<Outcome, Failure> {
    let (id, mut fresh) = (SessionId::random(), None);
    let queue = if new.worktree { &daemon.sessions.creating_worktree } else { &daemon.sessions.creating };
    let made = async {
        let profile = daemon.roster.find(&new.agent)?;
        let folder = check_folder(&new.folder).await?;
        let environment = daemon.environments.of_caller(caller, &folder).await;
        installed::locate(daemon, profile, &mut environment.clone(), None)?;
        let files = attachments::prepare(new.uploads).await?;
        let (mut folder, mut trust, mut plan) = (folder, new.trust, None);
        if new.worktree {
            let planned =
                worktree::plan(daemon, &folder, new.prompt.as_deref().unwrap_or_default(), &id).await?;
            // It holds the same project.
            trust |= daemon.store.call(move |store| store.is_trusted(&folder)).await?;
            (folder, plan) = (planned.folder.clone(), Some(planned));
        }

        let mut session =
            Session::create(clock::now(), id.clone(), profile.label(), profile.abilities, folder);
        plan.iter().for_each(|plan| session.start_in_worktree(clock::now(), plan.worktree.clone()));
        let model = new.chosen.model.or_else(|| daemon.config().agents.get(profile.id)?.model.clone());
        session.start_with(Chosen { model, ..new.chosen })?;
        session.start_by_running(clock::now(), command.clone(), new.run)?;
        session.handle_creation(
            clock::now(),
            command.clone(),
            trust,
            new.prompt.map(|text| (text, files)),
        )?;
        // Last, so that a refusal leaves none behind.
        if let Some(plan) = plan {
            fresh = Some(plan.carry_out().await?);
        }
        Ok((session, environment))
    };
    let outcome = make_once(daemon, queue, command.clone(), None, &id, made).await;
    if let (Some(fresh), Ok(Outcome::Refused(_))) = (fresh, &outcome) {
        worktree::remove(daemon, &fresh, &Default::default()).await.ok();
    }
    outcome
}

pub async fn fork(
    daemon: &Arc<Daemon>,
    command: CommandId,
    source: SessionId,
    before: Option<EntryId>,
) -> Result<Outcome, Failure> {
    let id = SessionId::random();
    let made = async {
        let read = daemon.store.call(move |store| {
            let undone = before.map(|entry| store.components_before(&source, entry)).transpose()?;
            Ok((store.load(&source)?, before.map(|entry| store.entry(&source, entry)).transpose()?, undone))
        });
        let (stored, named, undone) = read.await?;
        let gone = || FailureCode::Stale.because("That prompt is no longer in this session.");
        let before = named.map(|entry| entry.ok_or_else(gone)).transpose()?;
        let abilities = daemon.roster.find(&stored.summary.agent.id)?.abilities;
        let environment = daemon.environments.for_session(&stored.summary.id, &stored.summary.folder).await;

        let mut session =
            Session::fork(clock::now(), id.clone(), abilities, stored, (before, undone.unwrap_or_default()))?;
        session.handle_creation(clock::now(), command.clone(), false, None)?;
        Ok((session, environment))
    };
    make_once(daemon, &daemon.sessions.creating, command.clone(), None, &id, made)
        .await
        .inspect(|_| drop(chores::start(daemon)))
}

/// Makes the session that shows a conversation begun in a terminal, unless one has that conversation already.
pub async fn adopt(
    daemon: &Arc<Daemon>,
    command: CommandId,
    agent: String,
    conversation: String,
) -> Result<Outcome, Failure> {
    let id = SessionId::random();
    let profile = daemon.roster.find(&agent)?;
    let found = terminal_sessions::find(daemon, profile, conversation.clone()).await;
    let made = async {
        let found = found?;
        let environment = daemon.environments.for_folder(&found.about.folder).await;
        let mut session = Session::adopt(id.clone(), profile.label(), profile.abilities, found);
        session.handle_creation(clock::now(), command.clone(), false, None)?;
        Ok((session, environment))
    };
    make_once(daemon, &daemon.sessions.creating, command.clone(), Some((profile.id, conversation)), &id, made)
        .await
}

/// The session that has the conversation of an agent in a terminal. It is made if there is none.
pub(super) async fn for_terminal(
    daemon: &Arc<Daemon>,
    profile: &'static Profile,
    caller: &Caller,
    environment: Environment,
) -> Result<SessionId, Failure> {
    let (id, command) = (SessionId::random(), CommandId::random());
    let made = async {
        let mut session = if caller.is_saved {
            let shelf = Shelf::new(profile, environment.clone());
            let found =
                terminal_sessions::find_on(daemon, profile, shelf, caller.conversation.clone()).await?;
            Session::adopt(id.clone(), profile.label(), profile.abilities, found)
        } else {
            let folder = check_folder(&caller.folder).await?;
            Session::create(clock::now(), id.clone(), profile.label(), profile.abilities, folder)
        };
        session.handle_creation(clock::now(), command.clone(), false, None)?;
        Ok((session, environment))
    };
    let conversation = caller.is_saved.then(|| (profile.id, caller.conversation.clone()));
    match make_once(daemon, &daemon.sessions.creating, command.clone(), conversation, &id, made).await? {
        Outcome::Created { session } => Ok(session),
        Outcome::Refused(failure) => Err(failure),
        _ => Err(going_down()),
    }
}

/// `conversation` is the one that the session will have, with its agent, if that is known beforehand.
async fn make_once(
    daemon: &Arc<Daemon>,
    queue: &tokio::sync::Mutex<()>,
    command: CommandId,
    conversation: Option<(&'static str, String)>,
    id: &SessionId,
    made: impl Future<Output = Result<(Session, Environment), Failure>>,
) -> Result<Outcome, Failure> {
    let _creating = queue.lock().await;
    let known = daemon.store.call(move |store| {
        let owner = conversation.map(|(agent, id)| store.owner_of(agent, &id)).transpose()?.flatten();
        let outcome = store.outcome(&command)?.or(owner.map(|session| Outcome::Created { session }));
        Ok((outcome, store.session_count()?))
    });
    let (outcome, count) = known.await?;
    if let Some(outcome) = outcome {
        return Ok(outcome);
    }
    if count >= MAX_SESSIONS {
        return Err(FailureCode::TooMuch
            .because(format!("Pleat keeps at most {MAX_SESSIONS} sessions. Delete some in the app first.")));
    }
    let (session, environment) = made.await?;
    daemon.environments.remember_for_session(id, environment);
    let (reply, replied) = oneshot::channel();
    spawn(daemon, &mut lock(&daemon.sessions.tasks), id, Some((session, reply)));
    replied.await.map_err(|_| going_down())
}
