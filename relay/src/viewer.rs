//! Copies frames between one viewer's WebSocket and its own stream to the daemon.
//!
//! Skipping a frame would break every later nonce. So a side that is not read from stops being written to, and
//! one that stays stuck is closed, after which the viewer resumes.

use std::{future::ready, io, num::NonZeroU32, pin::pin};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use bytes::Bytes;
use futures_util::{
    Sink, SinkExt, Stream, StreamExt, TryStreamExt,
    stream::{SplitSink, SplitStream},
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use pleat_protocol::{
    channel::MAX_FRAME_LEN,
    envelope::{CLOSE_NO_DAEMON, CLOSE_TOO_MANY_VIEWERS, FromRelay, Route},
};
use tokio::time::timeout;

use crate::{
    Limits, Shared,
    fallback::Answer,
    frames,
    metrics::Refusal,
    routes::{Daemon, Link},
};

type SocketWriter = SplitSink<WebSocket, Message>;
type SocketReader = SplitStream<WebSocket>;

#[derive(Clone, Copy)]
enum Closed {
    ByViewer,
    ByDaemon,
    NoDaemon,
    TooManyViewers,
    TooSlow,
    /// The viewer sent text, more than a frame may hold, or something that is not WebSocket at all.
    NotAFrame,
    ShuttingDown,
}

/// Holds one direction of one socket to the rate limit.
pub struct Pace(DefaultDirectRateLimiter);

impl Pace {
    pub fn new(limits: &Limits) -> Self {
        let rate = limits.kibibytes_per_second;
        Self(RateLimiter::direct(Quota::per_second(rate).allow_burst(rate.max(cost(MAX_FRAME_LEN)))))
    }

    pub async fn wait_for(&self, len: usize) {
        while let Ok(Err(early)) = self.0.check_n(cost(len)) {
            tokio::time::sleep(early.wait_time_from(self.0.clock().now())).await;
        }
    }
}

fn cost(len: usize) -> NonZeroU32 {
    u32::try_from(len.div_ceil(1 << 10)).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MIN)
}

pub async fn serve(socket: WebSocket, route: Route, shared: &Shared) {
    let (mut writer, mut reader) = socket.split();
    let closed = match shared.routes.find(&route) {
        Some(daemon) => tokio::select! {
            biased;
            () = shared.stopping.cancelled() => Closed::ShuttingDown,
            closed = join(&mut writer, &mut reader, &daemon, shared) => closed,
            () = daemon.gone.cancelled() => Closed::NoDaemon,
        },
        None => Closed::NoDaemon,
    };
    match closed {
        Closed::TooManyViewers => shared.metrics.count_refusal(Refusal::Viewers),
        Closed::TooSlow => shared.metrics.count_refusal(Refusal::Slow),
        _ => {}
    }
    _ = timeout(shared.limits.write_deadline, close(writer, reader, closed)).await;
}

async fn join(
    writer: &mut SocketWriter,
    reader: &mut SocketReader,
    daemon: &Daemon,
    shared: &Shared,
) -> Closed {
    let Ok(_seat) = daemon.seats.try_acquire() else { return Closed::TooManyViewers };
    let _counted = shared.metrics.viewers.enter();
    let deadline = shared.limits.handshake_deadline;
    match &daemon.link {
        Link::Quic(connection) => match timeout(deadline, frames::open(connection, &FromRelay::Viewer)).await
        {
            Ok(Ok((to_daemon, from_daemon))) => {
                copy(writer, reader, to_daemon, from_daemon.map_ok(Bytes::from), shared).await
            }
            Ok(Err(_)) => Closed::NoDaemon,
            // The daemon has a limit of its own, and allows no more streams.
            Err(_) => Closed::TooManyViewers,
        },
        Link::Fallback(calls) => {
            let Ok(Some(Answer { socket, in_use: _in_use })) =
                timeout(deadline, shared.calls.call(calls)).await
            else {
                return Closed::NoDaemon;
            };
            let (to_daemon, from_daemon) = socket.split();
            let to_daemon = to_daemon.with(|frame| ready(Ok::<_, axum::Error>(Message::Binary(frame))));
            let from_daemon = from_daemon.map(|message| match message {
                Ok(Message::Binary(frame)) => Ok(frame),
                _ => Err(io::ErrorKind::UnexpectedEof.into()),
            });
            Box::pin(copy(writer, reader, to_daemon, from_daemon, shared)).await
        }
    }
}

async fn copy(
    writer: &mut SocketWriter,
    reader: &mut SocketReader,
    to_daemon: impl Sink<Bytes>,
    from_daemon: impl Stream<Item = io::Result<Bytes>>,
    shared: &Shared,
) -> Closed {
    tokio::select! {
        closed = copy_to_daemon(reader, to_daemon, shared) => closed,
        closed = copy_to_viewer(from_daemon, writer, shared) => closed,
    }
}

async fn copy_to_daemon(viewer: &mut SocketReader, daemon: impl Sink<Bytes>, shared: &Shared) -> Closed {
    let (mut daemon, pace, deadline) =
        (pin!(daemon), Pace::new(&shared.limits), shared.limits.write_deadline);
    loop {
        let frame = match viewer.next().await {
            Some(Ok(Message::Binary(frame))) => frame,
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {
                pace.wait_for(0).await;
                continue;
            }
            Some(Ok(Message::Close(_))) | None => return Closed::ByViewer,
            Some(Ok(Message::Text(_)) | Err(_)) => return Closed::NotAFrame,
        };
        pace.wait_for(frame.len()).await;
        shared.metrics.count_frame(frame.len());
        match timeout(deadline, daemon.send(frame)).await.map(|sent| sent.is_ok()) {
            Ok(true) => {}
            // The daemon has stopped reading. What it wrote last, such as a refusal, must still get through,
            // so the other direction has the time of one write to finish.
            Ok(false) => {
                tokio::time::sleep(deadline).await;
                return Closed::ByDaemon;
            }
            Err(_) => return Closed::TooSlow,
        }
    }
}

async fn copy_to_viewer(
    daemon: impl Stream<Item = io::Result<Bytes>>,
    viewer: &mut SocketWriter,
    shared: &Shared,
) -> Closed {
    let (mut daemon, pace) = (pin!(daemon), Pace::new(&shared.limits));
    loop {
        let frame = match daemon.next().await {
            Some(Ok(frame)) => frame,
            Some(Err(error)) if error.kind() == io::ErrorKind::NotConnected => return Closed::NoDaemon,
            Some(Err(_)) | None => return Closed::ByDaemon,
        };
        pace.wait_for(frame.len()).await;
        shared.metrics.count_frame(frame.len());
        match timeout(shared.limits.write_deadline, viewer.send(Message::Binary(frame))).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return Closed::ByViewer,
            Err(_) => return Closed::TooSlow,
        }
    }
}

async fn close(mut writer: SocketWriter, mut reader: SocketReader, closed: Closed) {
    let (code, reason) = match closed {
        Closed::ByViewer | Closed::ByDaemon => (close_code::NORMAL, ""),
        Closed::NoDaemon => (CLOSE_NO_DAEMON, "that computer is not connected to this relay"),
        Closed::TooManyViewers => (CLOSE_TOO_MANY_VIEWERS, "that computer has too many viewers"),
        Closed::TooSlow => (close_code::AGAIN, "a frame took too long to pass on"),
        Closed::NotAFrame => (close_code::POLICY, "only binary frames of at most 65,535 bytes are passed on"),
        Closed::ShuttingDown => (close_code::RESTART, "the relay is shutting down"),
    };
    _ = writer.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
    // Dropping a socket with unread bytes resets it, which can destroy frames that the viewer has yet to read.
    while let Some(Ok(_)) = reader.next().await {}
}
