//! Finds or makes the session for an agent that calls from a terminal, and brings that up to date before it joins.

use std::sync::Arc;

use pleat_protocol::{
    command::{Failure, FailureCode},
    id::SessionId,
};
use serde::Deserialize;
use tokio::net::UnixStream;
use tracing::info;

use super::{catch_up, creation, send, signal, task::Errand};
use crate::{
    agents::{
        bridge,
        runner::{Attachment, dismiss},
    },
    daemon::Daemon,
    process::Environment,
    session::{Arrival, Signal},
};

/// Lines follow it, both ways. An installed bridge may be older than the daemon, so fields may only be added.
#[derive(Deserialize)]
pub struct Greeting {
    attach: Caller,
}

#[derive(Deserialize)]
pub(super) struct Caller {
    pub conversation: String,
    pub folder: String,
    /// Whether the agent has written a record of it yet.
    pub is_saved: bool,
}

/// `environment` is the caller's, where the system tells.
pub async fn attach(
    daemon: &Arc<Daemon>,
    Greeting { attach: caller }: Greeting,
    environment: Option<Environment>,
    socket: UnixStream,
) -> Option<()> {
    let _seat = daemon.terminal_sessions.seats.0.clone().try_acquire_owned().ok()?;
    let environment = daemon.environments.of_caller(environment, &caller.folder).await;
    match prepare(daemon, &caller, &environment).await {
        Ok(session) => {
            let arrival = Arrival {
                conversation: caller.is_saved.then_some(caller.conversation),
                config_folder: bridge::AGENT.config_folder(&environment),
            };
            send(daemon, &session, Errand::Attach(arrival, Attachment { socket, _seat })).ok()
        }
        // That may pass, and the agent tries again.
        Err(Failure { code: FailureCode::Stale | FailureCode::Storage, .. }) => None,
        Err(failure) => {
            info!(%failure, "an agent cannot attach");
            dismiss(socket).await;
            None
        }
    }
}

async fn prepare(
    daemon: &Arc<Daemon>,
    caller: &Caller,
    environment: &Environment,
) -> Result<SessionId, Failure> {
    let session = creation::for_terminal(daemon, bridge::AGENT, caller, environment.clone()).await?;
    if caller.is_saved {
        signal(daemon, &session, Signal::Yield { conversation: caller.conversation.clone() }).await?;
        daemon.environments.remember_for_session(&session, environment.clone());
        catch_up(daemon, &session).await?;
    }
    Ok(session)
}
