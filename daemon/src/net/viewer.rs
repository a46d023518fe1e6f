//! One browser's encrypted channel, over any carrier of frames: the same code on loopback and through a relay.

use std::{pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use pleat_protocol::{
    Millis,
    channel::{self, Channel, ChannelError},
    id::DeviceId,
    limits::MAX_MESSAGE_LEN,
    message::{Reach, ToClient, ToDaemon, encode},
};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    client::{self, Mail, Outgoing, Who},
    clock,
    daemon::Daemon,
    devices::{self, Admitted},
};

/// Two round trips on the worst mobile link. Until it is admitted a viewer is a stranger, holding a seat.
const ADMISSION_LIMIT: Duration = Duration::from_secs(10);

const MAX_HELLO_LEN: usize = 4 << 10;

/// Priority is lost once a frame is encrypted, so few are kept ahead of the carrier.
const MAX_WAITING_FRAMES: usize = 2;

/// Time for a refusal to leave before the connection is dropped.
pub(super) const FAREWELL_LIMIT: Duration = Duration::from_secs(2);

/// Returns when the viewer has gone, or was refused, or has broken the channel.
pub async fn serve(
    daemon: Arc<Daemon>,
    came_by: Reach,
    incoming: impl Stream<Item = Bytes>,
    outgoing: impl Sink<Bytes>,
) {
    let (frames, mut unwritten) = mpsc::channel(MAX_WAITING_FRAMES);
    let mut writing = pin!(async move {
        let mut outgoing = pin!(outgoing);
        while let Some(frame) = unwritten.recv().await {
            outgoing.send(frame).await.ok()?;
        }
        outgoing.close().await.ok()
    });
    let talking = async {
        let (mut incoming, frames) = (pin!(incoming), frames);
        let (channel, Admitted { device, revoked, missed, is_page }) =
            timeout(ADMISSION_LIMIT, admit(&daemon, came_by, &mut incoming, &frames)).await.ok()??;
        let mut visit = is_page.then(|| Visit {
            daemon: daemon.clone(),
            device: device.id.clone(),
            last_heard: clock::now(),
        });
        let incoming =
            incoming.inspect(|_| visit.iter_mut().for_each(|visit| visit.last_heard = clock::now()));
        let who = Who::Device { id: device.id, local: device.local && came_by == Reach::Local };
        let client = client::start(daemon.clone(), who, missed, CancellationToken::clone(&revoked));
        revoked.run_until_cancelled(converse(client, channel, incoming, &frames)).await?.ok()
    };
    tokio::select! {
        _ = &mut writing => {}
        _ = talking => drop(timeout(FAREWELL_LIMIT, writing).await),
    }
}

/// Notes when a device was last used, however its connection ends. A phone that is put away goes quiet long before.
struct Visit {
    daemon: Arc<Daemon>,
    device: DeviceId,
    last_heard: Millis,
}

impl Drop for Visit {
    fn drop(&mut self) {
        let (daemon, id, at) = (self.daemon.clone(), self.device.clone(), self.last_heard);
        tokio::spawn(async move { daemon.store.call(move |store| store.note_device_seen(at, &id)).await });
    }
}

async fn admit(
    daemon: &Arc<Daemon>,
    came_by: Reach,
    incoming: &mut (impl Stream<Item = Bytes> + Unpin),
    frames: &mpsc::Sender<Bytes>,
) -> Option<(Channel, Admitted)> {
    let (first, shared) = (incoming.next().await?, daemon.clone());
    let handshake = tokio::task::spawn_blocking(move || {
        let secrets = shared.links.secrets();
        let secrets = secrets.iter().map(|(link, secret)| (*link, secret));
        channel::accept(clock::steady(), &shared.identity.channel_key, &first, secrets)
    });
    let channel::Accepted { mut channel, reply, device, paired_by } = match handshake.await.ok()? {
        Ok(accepted) => accepted,
        Err(error) => {
            frames.send(error.to_frame().into()).await.ok();
            return None;
        }
    };
    frames.send(reply.into()).await.ok()?;

    // The handshake could be a replay. Only a message that decrypts shows that the device is there.
    channel.limit_incoming(MAX_HELLO_LEN);
    let name = loop {
        let frame = incoming.next().await?;
        if let Some(message) = channel.handle_frame(clock::steady(), &frame).ok()? {
            let ToDaemon::Hello { name, .. } = ToDaemon::decode(&message) else { return None };
            break name;
        }
    };
    match devices::admit(daemon, device, paired_by, &name, came_by).await.ok()? {
        Ok(admitted) => {
            channel.limit_incoming(MAX_MESSAGE_LEN);
            Some((channel, admitted))
        }
        Err(refusal) => {
            channel.send(encode(&ToClient::Refused { refusal })).ok()?;
            while let Some(frame) = channel.poll_frame(clock::steady()) {
                frames.send(frame.into()).await.ok()?;
            }
            None
        }
    }
}

async fn converse(
    (inbox, mut mail): (mpsc::Sender<ToDaemon>, Mail),
    mut channel: Channel,
    mut incoming: impl Stream<Item = Bytes> + Unpin,
    frames: &mpsc::Sender<Bytes>,
) -> Result<(), ChannelError> {
    let (mut to_write, mut to_handle) = (None, None);
    loop {
        let now = clock::steady();
        to_write = to_write.or_else(|| channel.poll_frame(now));
        tokio::select! {
            Ok(room) = frames.reserve(), if to_write.is_some() => room.send(to_write.take().unwrap_or_default().into()),
            Ok(room) = inbox.reserve(), if to_handle.is_some() => room.send(to_handle.take().unwrap_or(ToDaemon::Unknown)),
            frame = incoming.next(), if to_handle.is_none() => {
                let Some(frame) = frame else { return Ok(()) };
                to_handle = channel.handle_frame(clock::steady(), &frame)?.map(|message| ToDaemon::decode(&message));
            }
            outgoing = mail.next() => match outgoing.ok_or(ChannelError::TooSlow)? {
                Outgoing::Plain(json) => channel.send(json.into())?,
                Outgoing::Packed(packed) => channel.send_bulk(packed)?,
            },
            () = clock::sleep_until(now, Some(channel.deadline())) => channel.handle_timeout(clock::steady())?,
        }
    }
}
