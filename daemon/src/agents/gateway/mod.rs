//! Stands between an agent and its model's provider, and edits the conversation on its way there.
//!
//! Invariant: a request that cannot be read or edited goes on as it came. Headers hold credentials, so they are passed
//! on and never kept, logged or quoted. No subscription comes through here.

mod api;
mod conversation;
mod network;
mod request;
#[cfg(test)]
pub mod testing;
mod upstream;

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use axum::{
    Json, Router,
    body::to_bytes,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use serde_json::json;
use tokio::task::spawn_blocking;

pub use self::{
    api::{Api, Outline, Purpose, field, with_field},
    conversation::{Conversation, Piece, Speaker, id_from_text},
    network::{PROXY_VARIABLES, direct_to_loopback, variables_in},
    request::Request,
    upstream::Upstream,
};
use crate::{
    context::{Handle, door::Door},
    lock,
};

/// Above what either provider takes, images included.
const MAX_BODY_LEN: usize = 128 << 20;

const UNREADABLE: &str = "Pleat could not read the agent's request. Updating Pleat may help.";

pub const WHAT_IT_COSTS: &str = "Your key passes through the gateway and is never stored or logged. It adds a few \
    milliseconds to a request, follows your own base URL and proxy variables, and takes requests of up to 128 MiB.";

pub struct Gateway {
    /// What the agent takes for its provider's base URL. It is a secret.
    pub url: String,
    api: Arc<dyn Api>,
    context: Handle,
    upstream: OnceLock<Upstream>,
    /// Nearly all of the next request will be as it was in this one.
    latest: Mutex<Option<Arc<Request>>>,
    /// Whether the user has been told that the provider is out of reach.
    is_cut_off: AtomicBool,
}

impl Gateway {
    /// It forwards nothing until it is chained.
    pub fn behind(door: &Door, api: Arc<dyn Api>) -> Arc<Self> {
        let (upstream, latest, is_cut_off) = Default::default();
        let (url, context) = (door.url.clone(), door.context.clone());
        let gateway = Arc::new(Self { url, api, context, upstream, latest, is_cut_off });
        let served = gateway.clone();
        door.serve_by_token_alone(Router::new().fallback(async move |request| served.handle(request).await));
        gateway
    }

    pub fn chain_to(&self, upstream: Upstream) {
        self.upstream.set(upstream).ok();
    }

    async fn handle(&self, request: axum::extract::Request) -> Response {
        let (head, body) = request.into_parts();
        let Some(upstream) = self.upstream.get().filter(|_| !self.api.is_subscription(&head)) else {
            let why =
                "Pleat's gateway does not carry this login. Turn steering off, and send the prompt again.";
            return refusal(StatusCode::FORBIDDEN, why);
        };
        if head.headers.contains_key(header::UPGRADE) {
            // Over a WebSocket only what is new is sent. This status makes an agent do without one at once.
            return refusal(StatusCode::UPGRADE_REQUIRED, "Pleat's gateway takes plain requests only.");
        }
        let Ok(body) = to_bytes(body, MAX_BODY_LEN).await else {
            let why = format!(
                "Pleat's gateway takes requests of up to {} MiB. Compact the conversation, or turn steering off.",
                MAX_BODY_LEN >> 20
            );
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, &why);
        };
        let edited = self.edit(&head, &body).await;
        if edited.is_none() {
            self.context.report_failure(UNREADABLE).await;
        }
        match upstream.forward(head, edited.unwrap_or(body)).await {
            Ok(response) => {
                self.is_cut_off.store(false, Ordering::Relaxed);
                response
            }
            Err(why) => {
                // An agent tries again for minutes, and need not say what it was told.
                if !self.is_cut_off.swap(true, Ordering::Relaxed) {
                    self.context.warn(why.clone()).await;
                }
                refusal(StatusCode::BAD_GATEWAY, &why)
            }
        }
    }

    /// The body to send. Absent if it could not be read.
    async fn edit(&self, head: &Parts, body: &Bytes) -> Option<Bytes> {
        let arrived = Instant::now();
        let Some(purpose) = self.api.purpose(head) else { return Some(body.clone()) };
        let (api, bytes, latest) = (self.api.clone(), body.clone(), lock(&self.latest).clone());
        let read = spawn_blocking(move || Request::read(&*api, purpose, bytes, latest.as_deref()));
        let Some(request) = read.await.ok()?.ok()?.map(Arc::new) else { return Some(body.clone()) };
        let mut history = request.history();
        let plan = match purpose {
            Purpose::Turn => {
                *lock(&self.latest) = Some(request.clone());
                if self.api.shortens_results() {
                    self.context.remember_first_seen(&mut history).await;
                }
                self.context.depart(arrived, history, None).await
            }
            Purpose::Compaction => self.context.plan_for_compaction(&history).await,
        };
        if plan.edits.is_empty() {
            return Some(body.clone());
        }
        let api = self.api.clone();
        spawn_blocking(move || request.edited(&*api, &plan)).await.ok()?.map(Bytes::from)
    }
}

/// In a shape that both providers use.
fn refusal(status: StatusCode, why: &str) -> Response {
    (status, Json(json!({"error": {"code": status.as_u16(), "message": why}}))).into_response()
}
