//! Serves the app and its WebSocket to browsers on this machine, and to no other site or user.

use std::{future::ready, io, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{
        Request, State, WebSocketUpgrade,
        ws::{CloseFrame, Message},
    },
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    routing::get,
    serve::Listener,
};
use futures_util::{SinkExt, StreamExt};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use pleat_protocol::{
    channel::MAX_FRAME_LEN,
    envelope::{CLOSE_TOO_MANY_VIEWERS, CONNECT_PATH},
    message::Reach,
};
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{peer, viewer};
use crate::daemon::Daemon;

/// Also how long an idle connection is kept.
const REQUEST_HEAD_LIMIT: Duration = Duration::from_secs(10);

/// A browser opens six. Any more wait their turn, so that they cannot use up the daemon's file descriptors.
const MAX_HTTP_CONNECTIONS: usize = 128;

/// Each look at whose a connection is takes a thread. As many run at once as a browser opens connections.
static LOOKUPS: Semaphore = Semaphore::const_new(6);

pub async fn bind(port: u16) -> anyhow::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        let problem = match error.kind() {
            io::ErrorKind::AddrInUse => {
                "is in use by another program, so do not trust a page served there".to_owned()
            }
            _ => format!("cannot be used: {error}"),
        };
        anyhow::anyhow!(
            "Port {port} {problem}. Choose another with `pleat serve --port`, PLEAT_PORT, or `port` in the \
             configuration file."
        )
    })
}

pub async fn accept_all(listener: TcpListener, daemon: &Arc<Daemon>) {
    let app = Router::new()
        .route("/healthz", get(async || "ok"))
        .route(CONNECT_PATH, get(connect))
        .with_state(daemon.clone())
        .merge(pleat_bundle::router())
        .layer(from_fn(refuse_other_sites));
    serve(listener, CancellationToken::new(), move || (app.clone(), Admits::ThisUser)).await;
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Admits {
    /// Telling whose a connection is can take 10 ms, since the system lists all its sockets for that.
    #[default]
    ThisUser,
    /// For routes behind a token that no other user can learn.
    Anyone,
}

/// Each connection ends once `closed` is cancelled.
pub async fn serve(mut listener: TcpListener, closed: CancellationToken, app: impl Fn() -> (Router, Admits)) {
    let Ok(ours) = listener.local_addr() else { return };
    let refusal =
        Router::new().fallback(async || (StatusCode::FORBIDDEN, "This Pleat belongs to another user.\n"));
    let connections = Arc::new(Semaphore::new(MAX_HTTP_CONNECTIONS));
    while let Ok(permit) = connections.clone().acquire_owned().await {
        let (socket, theirs) = Listener::accept(&mut listener).await;
        let ((app, admits), refusal) = (app(), refusal.clone());
        tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
            // Each frame has someone waiting for it. A socket that refuses this is already closed.
            socket.set_nodelay(true).ok();
            let owner = match admits {
                Admits::ThisUser => {
                    let _turn = LOOKUPS.acquire().await;
                    tokio::task::spawn_blocking(move || peer::owner(theirs, ours)).await.ok().flatten()
                }
                Admits::Anyone => None,
            };
            let service = TowerToHyperService::new(if owner.is_some_and(peer::is_another_user) {
                refusal
            } else {
                app
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(REQUEST_HEAD_LIMIT);
            http.serve_connection(TokioIo::new(socket), service).with_upgrades().await.ok();
            drop(permit);
        }));
    }
}

async fn refuse_other_sites(request: Request, next: Next) -> Response {
    if is_from_our_own_site(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Pleat answers only its own page, at 127.0.0.1 or localhost.\n")
            .into_response()
    }
}

/// The host shuts out a name that was pointed at loopback, and the origin a page from anywhere else. Any port will
/// do in the host, so that a tunnel such as `ssh -L` works.
fn is_from_our_own_site(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        ["127.0.0.1", "localhost"].contains(&host.host())
            && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
    })
}

async fn connect(State(daemon): State<Arc<Daemon>>, upgrade: WebSocketUpgrade) -> Response {
    let upgrade =
        upgrade.read_buffer_size(16 << 10).max_frame_size(MAX_FRAME_LEN).max_message_size(MAX_FRAME_LEN);
    upgrade.on_upgrade(async move |mut socket| {
        let Ok(_seat) = daemon.seats.try_acquire() else {
            let farewell = CloseFrame { code: CLOSE_TOO_MANY_VIEWERS, reason: "too many tabs".into() };
            socket.send(Message::Close(Some(farewell))).await.ok();
            // To close with the handshake unread would reset the connection, and lose the reason.
            return drop(timeout(viewer::FAREWELL_LIMIT, socket.count()).await);
        };
        let (outgoing, incoming) = socket.split();
        let incoming = incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| {
            ready(if let Ok(Message::Binary(frame)) = message { Some(frame) } else { None })
        });
        let outgoing = outgoing.with(|frame| ready(Ok::<_, axum::Error>(Message::Binary(frame))));
        viewer::serve(daemon.clone(), Reach::Local, incoming, outgoing).await;
    })
}
