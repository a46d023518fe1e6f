//! The command line's end of the daemon's socket.

use std::{collections::VecDeque, io::ErrorKind, time::Duration};

use anyhow::{Context, bail};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use pleat_protocol::{
    access::{Answer, News, Query},
    command::{Command, Outcome},
    deferred::Deferred,
    document::Patch,
    id::{CommandId, RequestId},
    manage,
    message::{DaemonStatus, Reply, Request, ToClient, ToDaemon, Welcome, encode},
};
use tokio::time::timeout;

use super::background;
use crate::{
    VERSION,
    home::Home,
    net::socket::{self, Messages},
};

const GONE: &str = "The daemon stopped before this was done. Run `pleat` to start it again.";

/// A daemon welcomes in milliseconds, even on a busy machine.
const WELCOME_LIMIT: Duration = Duration::from_secs(15);

pub struct Connection {
    pub welcome: Welcome,
    messages: Messages,
    last_request: RequestId,
    /// Those that came while we waited for something else.
    patches: VecDeque<Patch>,
    /// The name of the device that last used a link.
    paired: Option<String>,
}

impl Connection {
    /// Starts the daemon first, if none runs.
    pub async fn open(home: &Home) -> anyhow::Result<Self> {
        match Self::to_running(home).await? {
            Some(connection) => Ok(connection),
            None => background::start(home).await,
        }
    }

    /// Absent if no daemon runs.
    pub async fn to_running(home: &Home) -> anyhow::Result<Option<Self>> {
        let messages = match socket::connect(&home.state) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                return Ok(None);
            }
            connected => {
                connected.with_context(|| format!("Cannot reach the daemon in {}", home.state.display()))?
            }
        };
        let mut connection = Self {
            welcome: Welcome::default(),
            messages,
            last_request: RequestId(0),
            patches: VecDeque::new(),
            paired: None,
        };
        connection.send(&ToDaemon::Hello { name: "command line".into(), version: VERSION.into() }).await?;
        let silent = "The daemon does not answer. If you suspended it with Ctrl-Z, resume it with `bg`, or else end it.";
        loop {
            let message = timeout(WELCOME_LIMIT, connection.receive()).await.ok().context(silent)??;
            if let ToClient::Welcome(welcome) = message {
                return Ok(Some(Self { welcome, ..connection }));
            }
        }
    }

    /// A reply that says it failed becomes an error.
    pub async fn request(&mut self, request: Request) -> anyhow::Result<Reply> {
        self.last_request = self.last_request.next();
        self.send(&ToDaemon::Request { id: self.last_request, request }).await?;
        loop {
            match self.receive().await? {
                ToClient::Reply { reply: Reply::Failed(failure), .. } => return Err(failure.into()),
                ToClient::Reply { reply, .. } => return Ok(reply),
                _ => {}
            }
        }
    }

    pub async fn status(&mut self) -> anyhow::Result<DaemonStatus> {
        let Reply::Status { status } = self.request(Request::Status).await? else { return Err(unexpected()) };
        status.read().ok_or_else(unexpected)
    }

    pub async fn access(&mut self, query: &Query) -> anyhow::Result<Answer> {
        let reply = self.request(Request::Access { query: Deferred::new(query) }).await?;
        let Reply::Access { answer } = reply else { return Err(unexpected()) };
        answer.read().ok_or_else(unexpected)
    }

    pub async fn manage(&mut self, query: &manage::Query) -> anyhow::Result<manage::Answer> {
        let reply = self.request(Request::Manage { query: Deferred::new(query) }).await?;
        let Reply::Manage { answer } = reply else { return Err(unexpected()) };
        answer.read().ok_or_else(unexpected)
    }

    /// Returns once the daemon has gone.
    pub async fn closed(&mut self) {
        while self.receive().await.is_ok() {}
    }

    /// Waits until a link is used, and returns the device's name.
    pub async fn next_pairing(&mut self) -> anyhow::Result<String> {
        loop {
            match self.paired.take() {
                Some(name) => return Ok(name),
                None => self.receive().await?,
            };
        }
    }

    /// A refusal becomes an error.
    pub async fn command(&mut self, id: CommandId, command: Command) -> anyhow::Result<Outcome> {
        self.send(&ToDaemon::Command { id, command }).await?;
        loop {
            match self.receive().await? {
                ToClient::Ack { outcome: Outcome::Refused(failure), .. } => return Err(failure.into()),
                ToClient::Ack { outcome, .. } => return Ok(outcome),
                _ => {}
            }
        }
    }

    /// The next patch of the one session that is being watched.
    pub async fn next_patch(&mut self) -> anyhow::Result<Patch> {
        loop {
            match self.patches.pop_front() {
                Some(patch) => return Ok(patch),
                None => self.receive().await?,
            };
        }
    }

    async fn send(&mut self, message: &ToDaemon) -> anyhow::Result<()> {
        self.messages.send(Bytes::from(encode(message))).await.ok().context(GONE)
    }

    async fn receive(&mut self) -> anyhow::Result<ToClient> {
        let mut message = ToClient::decode(&self.messages.next().await.and_then(Result::ok).context(GONE)?);
        match &mut message {
            ToClient::Refused { refusal } => bail!(*refusal),
            ToClient::Patches { patches, .. } => self.patches.extend(patches.drain(..)),
            ToClient::News { news } => {
                if let Some(News::Paired { name, .. }) = news.read() {
                    self.paired = Some(name);
                }
            }
            _ => {}
        }
        Ok(message)
    }
}

/// For a reply of another kind than its request calls for.
pub fn unexpected() -> anyhow::Error {
    anyhow::anyhow!(
        "The daemon is of another version than this command. Run `pleat restart`, then try again."
    )
}
