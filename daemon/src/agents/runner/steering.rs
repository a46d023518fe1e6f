//! What passes between a running agent and its session's context: requests that are held up, plans and questions.

use std::{sync::Arc, time::Instant};

use futures_util::future::OptionFuture;
use pleat_conductors::wire::Completion;
use pleat_protocol::{context::Plan, id::SessionId};
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
};

use super::asides::Asides;
use crate::{
    agents::{
        adapter::{Adapter, Departure, Output},
        aside::Question,
    },
    context::Handle,
    daemon::Daemon,
};

pub struct Steering {
    daemon: Arc<Daemon>,
    session: SessionId,
    is_on: watch::Receiver<bool>,
    /// In a task of its own, so that the agent can be heard and stopped meanwhile.
    planning: Option<JoinHandle<Plan>>,
    asides: Asides,
}

pub enum News {
    Switched(bool),
    Planned(Plan),
    Aside(u64, Option<Completion>),
}

impl Steering {
    pub fn new(
        daemon: &Arc<Daemon>,
        session: &SessionId,
        mut is_on: watch::Receiver<bool>,
        asked: mpsc::Receiver<Question>,
    ) -> Self {
        is_on.mark_changed();
        Self {
            daemon: daemon.clone(),
            session: session.clone(),
            is_on,
            planning: None,
            asides: Asides::new(asked),
        }
    }

    pub fn serve(&mut self, adapter: &mut dyn Adapter) {
        self.asides.serve(adapter);
        if self.planning.is_none()
            && let Some(Departure { history, rules }) = adapter.poll_departure()
        {
            let (context, arrived) = (Handle::new(&self.daemon, &self.session), Instant::now());
            self.planning = Some(tokio::spawn(async move { context.depart(arrived, history, rules).await }));
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Option<News> {
        tokio::select! {
            Ok(()) = self.is_on.changed() => Some(News::Switched(*self.is_on.borrow_and_update())),
            Some(plan) = OptionFuture::from(self.planning.as_mut()) => {
                self.planning = None;
                Some(News::Planned(plan.unwrap_or_default()))
            }
            (id, request) = self.asides.next() => Some(News::Aside(id, request)),
        }
    }
}

impl News {
    pub fn tell(self, adapter: &mut dyn Adapter, out: &mut Output) {
        match self {
            Self::Switched(is_on) => adapter.handle_steering(is_on),
            Self::Planned(plan) => adapter.handle_plan(plan, out),
            Self::Aside(id, request) => adapter.handle_aside(id, request.as_ref(), out),
        }
    }
}
