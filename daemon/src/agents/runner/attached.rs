//! Runs the adapter of an agent that the user started in a terminal, whose lines come over the daemon's socket.
//!
//! Invariant: that process is the user's. All that ending it here does is to close the socket.

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::StreamExt;
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    net::UnixStream,
    sync::{OwnedSemaphorePermit, mpsc},
};
use tokio_util::codec::FramedRead;
use tracing::info;

use super::{MAX_UNREAD_LINES, Order, Runner, drawing::OwnCalls, feed};
use crate::{
    agents::{
        adapter::{Output, translate},
        bridge,
        event::Trouble,
        launch::Wanted,
    },
    components::desk::{Offer, Ticket},
    daemon::Daemon,
    process::Lines,
    session::Exit,
    workspace,
};

/// For the last lines. An agent that is suspended reads nothing.
const FAREWELL_LIMIT: Duration = Duration::from_secs(1);

pub struct Attachment {
    pub socket: UnixStream,
    pub _seat: OwnedSemaphorePermit,
}

/// Tells an agent that it is not wanted, so that it does not try again.
pub async fn dismiss(mut socket: impl AsyncWrite + Unpin) {
    let line = format!("{}\n", bridge::DISMISSAL);
    tokio::time::timeout(FAREWELL_LIMIT, socket.write_all(line.as_bytes())).await.ok();
}

impl Runner {
    pub(super) async fn attend(&mut self, daemon: &Arc<Daemon>, order: Order, attached: Attachment) -> Exit {
        let Order { session, folder, chosen, environment, .. } = order;
        let offer = Offer { draws: false, recalls: true };
        let ticket = Ticket::issue(daemon, session, workspace::of(daemon, folder.as_ref()), offer);
        let mut adapter = bridge::adapter(&folder, &ticket.id);
        let mut own_calls = OwnCalls::new(Some(ticket));
        let wanted = Wanted { chosen, ..Wanted::new(PathBuf::new(), folder, environment) };
        info!(agent = bridge::AGENT.id, "agent attached");

        let (reading, writing) = attached.socket.into_split();
        let (write, unwritten) = mpsc::channel(MAX_UNREAD_LINES);
        let mut feeding = tokio::spawn(feed(writing, unwritten));
        let (mut lines, mut output) = (FramedRead::new(reading, Lines::default()), Output::default());
        adapter.begin(&mut output);
        loop {
            own_calls.sift(adapter.as_mut(), &mut output);
            self.pass_on(std::mem::take(&mut output), &write, daemon, bridge::AGENT, &wanted).await;
            self.steering.serve(adapter.as_mut());
            tokio::select! {
                biased;
                () = self.terminate.cancelled() => break,
                Some(news) = self.steering.next() => news.tell(adapter.as_mut(), &mut output),
                Some(instruction) = self.instructed.recv() => adapter.handle_instruction(instruction, &mut output),
                line = lines.next() => match line {
                    Some(Ok(line)) => translate(line, adapter.as_mut(), &mut output),
                    _ => break,
                },
            }
        }
        // It should come back to the next daemon, but not to a session that the user has ended.
        if self.terminate.is_cancelled() && !daemon.stopping.is_cancelled() {
            write.try_send(bridge::DISMISSAL.into()).ok();
        }
        drop(write);
        tokio::time::timeout(FAREWELL_LIMIT, &mut feeding).await.ok();
        feeding.abort();
        info!(agent = bridge::AGENT.id, "agent detached");
        Exit::Failed(Trouble::new(format!("{} has left its terminal.", bridge::AGENT.name)))
    }
}
