//! Keeps track of the side completions that a running agent makes over its own lines.

use std::{collections::HashMap, future::poll_fn, task::Poll};

use pleat_conductors::wire::Completion;
use tokio::sync::{mpsc, oneshot};

use crate::agents::{
    adapter::Adapter,
    aside::{Answer, Question},
};

pub struct Asides {
    asked: mpsc::Receiver<Question>,
    waiting: HashMap<u64, oneshot::Sender<Answer>>,
    last_id: u64,
}

impl Asides {
    pub fn new(asked: mpsc::Receiver<Question>) -> Self {
        Self { asked, waiting: HashMap::new(), last_id: 0 }
    }

    pub fn serve(&mut self, adapter: &mut dyn Adapter) {
        while let Some((id, answer)) = adapter.poll_aside() {
            self.waiting.remove(&id).and_then(|reply| reply.send(answer).ok());
        }
    }

    /// The next one to begin or, with no request, to cancel. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> (u64, Option<Completion>) {
        poll_fn(|task| {
            if let Some((id, _)) =
                self.waiting.extract_if(|_, reply| reply.poll_closed(task).is_ready()).next()
            {
                return Poll::Ready((id, None));
            }
            let Poll::Ready(Some((request, reply))) = self.asked.poll_recv(task) else {
                return Poll::Pending;
            };
            self.last_id += 1;
            self.waiting.insert(self.last_id, reply);
            Poll::Ready((self.last_id, Some(request)))
        })
        .await
    }
}
