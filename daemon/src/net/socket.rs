//! The Unix socket that the command line uses. Each message is JSON, after its length in four big-endian bytes.

use std::{fs, io, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use anyhow::Context;
use axum::serve::Listener;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use pleat_protocol::{
    limits::MAX_MESSAGE_LEN,
    message::{Refusal, ToClient, ToDaemon, encode},
};
use tokio::{
    net::{UnixListener, UnixStream},
    sync::Semaphore,
};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use super::peer;
use crate::{
    agents::runner::dismiss,
    client::{self, MAX_CLIENTS, Outgoing, Who},
    components::desk,
    daemon::Daemon,
    home::{Home, with_socket_path},
    process::Environment,
    sessions::attaching,
};

/// Above the commands, the attached agents, and two tool servers for each of the most agents that may run.
const MAX_CONNECTIONS: usize = 10_000;

pub type Messages = Framed<UnixStream, LengthDelimitedCodec>;

fn messages(socket: UnixStream) -> Messages {
    Framed::new(socket, LengthDelimitedCodec::builder().max_frame_length(MAX_MESSAGE_LEN).new_codec())
}

/// The caller's end, to the daemon that keeps its state in `state`.
pub fn connect(state: &Path) -> io::Result<Messages> {
    let socket = with_socket_path(state, |path| std::os::unix::net::UnixStream::connect(path))?;
    socket.set_nonblocking(true)?;
    Ok(messages(UnixStream::from_std(socket)?))
}

/// Only for the daemon that has claimed `home`, since it replaces the last one's socket.
pub fn bind(home: &Home) -> anyhow::Result<UnixListener> {
    let bound = with_socket_path(&home.state, |path| {
        fs::remove_file(path).ok();
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        Ok(listener)
    });
    bound.with_context(|| {
        format!("Cannot make a socket in {}. Set PLEAT_HOME to another folder", home.state.display())
    })
}

pub async fn accept_all(mut listener: UnixListener, daemon: &Arc<Daemon>) {
    let [connections, commands] = [MAX_CONNECTIONS, MAX_CLIENTS].map(|most| Arc::new(Semaphore::new(most)));
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        if let Ok(connection) = connections.clone().try_acquire_owned() {
            let (daemon, commands) = (daemon.clone(), commands.clone());
            tokio::spawn(async move { (serve(daemon, socket, &commands).await, drop(connection)) });
        }
    }
}

/// It is asked before the first message, so that the caller cannot choose the moment.
async fn identify(daemon: Arc<Daemon>, pid: Option<u32>) -> Option<Result<Who, Refusal>> {
    /// Each takes a thread, and a burst of callers must not start hundreds.
    static LOOKUPS: Semaphore = Semaphore::const_new(4);
    let _turn = LOOKUPS.acquire().await.ok()?;
    let look = move || match pid {
        Some(pid) if daemon.keepers.keeps(pid) => Err(Refusal::CalledByAgent),
        _ => Ok(Who::CommandLine(pid.and_then(Environment::of_process))),
    };
    tokio::task::spawn_blocking(look).await.ok()
}

async fn serve(daemon: Arc<Daemon>, socket: UnixStream, commands: &Semaphore) -> Option<()> {
    let caller = socket.peer_cred().ok().filter(|caller| !peer::is_another_user(caller.uid()))?;
    // A caller outside our process namespace has no id here, and so cannot descend from one of our agents.
    let pid = caller.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|&pid| pid != 0);
    let who = identify(daemon.clone(), pid).await?;

    let mut messages = messages(socket);
    let first = messages.next().await?.ok()?;
    if let Ok(greeting) = serde_json::from_slice(&first) {
        return desk::serve(daemon, greeting, messages).await;
    }
    if let Ok(greeting) = serde_json::from_slice(&first) {
        let Ok(who) = who else {
            dismiss(messages.into_inner()).await;
            return None;
        };
        return attaching::attach(&daemon, greeting, who.terminal(), messages.into_inner()).await;
    }
    let ToDaemon::Hello { .. } = ToDaemon::decode(&first) else { return None };
    let (mut outgoing, mut incoming) = messages.split();
    let seat = commands.try_acquire();
    let (inbox, mut mail) =
        match who.and_then(|who| seat.is_ok().then_some(who).ok_or(Refusal::TooManyCommands)) {
            Ok(who) => client::start(daemon, who, Vec::new(), Default::default()),
            Err(refusal) => {
                return outgoing.send(Bytes::from(encode(&ToClient::Refused { refusal }))).await.ok();
            }
        };
    let reading = async {
        loop {
            inbox.send(ToDaemon::decode(&incoming.next().await?.ok()?)).await.ok()?;
        }
    };
    let writing = async {
        while let Some(Outgoing::Plain(json)) = mail.next().await {
            outgoing.send(json).await.ok()?;
        }
        None
    };
    tokio::select! {
        ended = reading => ended,
        ended = writing => ended,
    }
}
