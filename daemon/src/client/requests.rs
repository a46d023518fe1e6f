//! Answers what a client asks to read.

use std::sync::Arc;

use pleat_protocol::{
    command::{Failure, FailureCode},
    context::map,
    deferred::Deferred,
    id::SessionId,
    link::Landing,
    message::{Reach, Reply, Request},
};

use super::{Who, access, manage};
use crate::{
    agents::{local_models, menus, offers},
    components::diagram,
    context::{self, Asker},
    daemon::Daemon,
    devices::links,
    folder_names, highlight, lock,
    sessions::check_folder,
    settings, terminal_sessions,
};

pub async fn answer(daemon: &Arc<Daemon>, who: &Who, request: Request) -> Result<Reply, Failure> {
    let store = &daemon.store;
    Ok(match request {
        Request::Watch { session, since } => Reply::Snapshot(Box::new(
            store.call(move |store| store.snapshot(&session, since.as_ref())).await?,
        )),
        Request::Page { session, query } => {
            Reply::Page(store.call(move |store| store.page(&session, query)).await?)
        }
        Request::Blob { session, blob, offset } => {
            store.call(move |store| store.blob_part(&session, blob, offset)).await?
        }
        Request::Sessions { .. } => {
            Reply::Sessions { sessions: store.call(|store| store.summaries()).await? }
        }
        Request::Agents(query) => {
            if query.again {
                settings::reload(daemon).await?;
                daemon.environments.add_login_shell(&daemon.keepers).await;
            }
            let folder = check_folder(query.folder.as_deref().unwrap_or_default()).await.unwrap_or_default();
            let environment = daemon.environments.of_caller(who.terminal(), &folder).await;
            let with_demo = matches!(who, Who::CommandLine(_));
            Reply::Agents { agents: offers::list(daemon, &environment, &query, with_demo).await }
        }
        Request::Folders { path } => Reply::Folders(folder_names::list(path).await),
        Request::Settings => {
            settings::reload(daemon).await?;
            Reply::Settings { groups: Deferred::new(&settings::groups(daemon, who.is_local())) }
        }
        Request::ChangeSetting { key, value } => {
            settings::change(daemon, &key, value.trim(), who.is_local()).await?;
            Reply::Settings { groups: Deferred::new(&settings::groups(daemon, who.is_local())) }
        }
        Request::ModelServers => {
            let environment = daemon.environments.of_caller(who.terminal(), "").await;
            Reply::ModelServers { servers: Deferred::new(&local_models::report(daemon, &environment).await) }
        }
        Request::Menu { agent, folder } => {
            Reply::Menu(menus::menu(daemon, &agent, &check_folder(&folder).await?).await?)
        }
        Request::Files { folder, query } => {
            Reply::Files { paths: daemon.file_names.complete(check_folder(&folder).await?, query).await }
        }
        Request::Highlight { language, code } => {
            Reply::Spans { spans: highlight::spans(language, code).await }
        }
        Request::Diagram { source } => Reply::Diagram {
            svg: diagram::render(&source).await.map_err(|why| FailureCode::Invalid.because(why))?,
        },
        Request::Link { reach, landing } if who.is_local() => issue_link(daemon, who, reach, landing).await?,
        Request::Link { .. } => return Err(access::only_the_computer_pairs()),
        Request::Access { query } => {
            let answer = access::answer(daemon, who, query.read().ok_or_else(Failure::unsupported)?).await?;
            Reply::Access { answer: Deferred::new(&answer) }
        }
        Request::Manage { query } => {
            let answer = manage::answer(daemon, who, query.read().ok_or_else(Failure::unsupported)?).await?;
            Reply::Manage { answer: Deferred::new(&answer) }
        }
        Request::TerminalSessions(query) => {
            Reply::TerminalSessions { list: Deferred::new(&terminal_sessions::list(daemon, query).await?) }
        }
        Request::TerminalCommand { session } => {
            Reply::TerminalCommand(terminal_sessions::command(daemon, session).await?)
        }
        Request::Context { session, query } => context(daemon.clone(), who.clone(), session, query).await?,
        Request::Workspace { .. } => return Err(super::only_in_the_app()),
        Request::Status => Reply::Status { status: Deferred::new(&daemon.status().await?) },
        Request::Shutdown if matches!(who, Who::CommandLine(_)) => {
            daemon.stopping.cancel();
            Reply::Done
        }
        Request::Shutdown => {
            return Err(FailureCode::Forbidden.because("Run `pleat stop` on the computer itself."));
        }
        Request::Unknown => return Err(Failure::unsupported()),
    })
}

pub async fn context(
    daemon: Arc<Daemon>,
    who: Who,
    session: SessionId,
    query: Deferred<map::Query>,
) -> Result<Reply, Failure> {
    let asker = if let Who::Device { id, .. } = who { Asker::Device(id) } else { Asker::CommandLine };
    let query = query.read().ok_or_else(Failure::unsupported)?;
    let is_change = matches!(query, map::Query::Steer { .. } | map::Query::Order(_));
    let answer = async move { context::answer(&daemon, asker, session, query).await };
    let fault = |_| FailureCode::Storage.because("Nothing was changed, because of a fault in Pleat.");
    // A task of its own, so that a link that drops cannot cancel a change halfway.
    let answer = if is_change { tokio::spawn(answer).await.map_err(fault)? } else { answer.await };
    Ok(Reply::Context { answer: Deferred::new(&answer?) })
}

async fn issue_link(
    daemon: &Daemon,
    who: &Who,
    reach: Reach,
    mut landing: Landing,
) -> Result<Reply, Failure> {
    if let Some(session) = landing.session.clone() {
        daemon.store.call(move |store| store.check_session(&session)).await?;
    }
    if let Some(agent) = &landing.agent {
        lock(&daemon.agents_asked_for).insert(daemon.roster.find(agent)?.id);
    }
    if let Some(folder) = &mut landing.folder {
        *folder = check_folder(folder).await?;
        if let Some(terminal) = who.terminal() {
            daemon.environments.remember_for_folder(folder, terminal);
        }
    }
    let no_relay = || FailureCode::NotFound.because(links::NO_RELAY);
    let (url, expires_at) = links::make(daemon, reach, landing).ok_or_else(no_relay)?;
    Ok(Reply::Link { url, expires_at })
}
