//! The daemon's end of an agent's tool server. A ticket ties that to one run of one session's agent, and lets it do
//! nothing but draw there and get back what was folded.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use pleat_protocol::{id::SessionId, message::encode};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use super::server::SUBCOMMAND;
use crate::{
    agents::event::Key, context, daemon::Daemon, lock, net::socket::Messages, sessions, workspace::Workspace,
};

/// A faster update of one component waits, so none is lost.
const UPDATE_PACE: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub ticket: String,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    /// JSON.
    pub arguments: String,
    /// The agent's id for the call, if it gives one.
    pub key: Option<Key>,
}

/// The tool's result or its error, for the model.
pub type Verdict = Result<String, String>;

/// How an agent starts the server.
#[derive(Clone, Serialize)]
pub struct ServerCommand {
    pub command: String,
    pub args: Vec<String>,
    #[serde(skip)]
    pub offer: Offer,
}

/// Which of Pleat's tools an agent is given. It is fixed for a run, since a change would void the provider's cache.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Offer {
    #[arg(long)]
    pub draws: bool,
    #[arg(long)]
    pub recalls: bool,
}

#[derive(Clone)]
struct Holder {
    session: SessionId,
    workspace: Workspace,
    offer: Offer,
    has_called: bool,
}

#[derive(Clone, Default)]
pub struct Tickets(Arc<Mutex<HashMap<String, Holder>>>);

/// It is void once dropped.
pub struct Ticket {
    pub id: String,
    tickets: Tickets,
    pub command: ServerCommand,
}

impl Ticket {
    pub fn issue(daemon: &Daemon, session: SessionId, workspace: Workspace, offer: Offer) -> Self {
        let id = uuid::Uuid::new_v4().simple().to_string();
        lock(&daemon.tickets.0).insert(id.clone(), Holder { session, workspace, offer, has_called: false });
        let mut args = vec![SUBCOMMAND.into(), daemon.home.state.to_string_lossy().into(), id.clone()];
        let flags = [offer.draws.then_some("--draws"), offer.recalls.then_some("--recalls")];
        args.extend(flags.into_iter().flatten().map(Into::into));
        let command =
            ServerCommand { command: daemon.keepers.own_program().to_string_lossy().into(), args, offer };
        Self { id, tickets: daemon.tickets.clone(), command }
    }

    pub fn was_used(&self) -> bool {
        lock(&self.tickets.0).get(&self.id).is_some_and(|holder| holder.has_called)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.tickets.0).remove(&self.id);
    }
}

pub async fn serve(daemon: Arc<Daemon>, Greeting { ticket }: Greeting, mut server: Messages) -> Option<()> {
    lock(&daemon.tickets.0).get_mut(&ticket)?.has_called = true;
    let mut due: HashMap<Option<String>, Instant> = HashMap::new();
    loop {
        let Call { tool, arguments, key } = serde_json::from_slice(&server.next().await?.ok()?).ok()?;
        let Holder { session, workspace, offer, .. } = lock(&daemon.tickets.0).get(&ticket)?.clone();
        let verdict: Verdict = async {
            if offer.recalls && context::tools::NAMES.contains(&tool.as_str()) {
                return context::tools::call(&context::Handle::new(&daemon, &session), &tool, &arguments)
                    .await;
            } else if !offer.draws {
                return Err("There is no such tool.".into());
            }
            let drawing = super::prepare(&workspace, &tool, &arguments).await?;
            if let Some(&at) = due.get(&drawing.id).filter(|_| drawing.id.is_some()) {
                sleep_until(at).await;
            }
            due.retain(|_, at| *at > Instant::now());
            due.insert(drawing.id.clone(), Instant::now() + UPDATE_PACE);
            sessions::draw(&daemon, &session, drawing, key).await
        }
        .await;
        server.send(Bytes::from(encode(&verdict))).await.ok()?;
    }
}
