//! A model server that says what a test tells it to, and records what it was sent.
//!
//! | Control route | Does |
//! |---|---|
//! | `POST /control/replies` | Queues one [`Reply`]. Each request takes the oldest that fits it |
//! | `POST /control/gates/<name>` | Opens a gate for good, whether or not a reply has reached it |
//! | `GET /control/requests` | Lists every [`Record`], oldest first |
//!
//! Only the module named after an API knows its wire format.

mod anthropic;
mod chat;
mod gemini;
mod playback;
mod responses;
mod script;
mod strictness;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    routing::{get, post},
};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::watch;

pub use self::script::{ApiError, Reply, Step, ToolCall, Usage};
use self::{playback::Playback, strictness::Piece};

pub fn router(api_key: String) -> Router {
    let model = Model { api_key, open_gates: watch::Sender::default(), ledger: Mutex::default() };
    Router::new()
        .route("/control/replies", post(queue_reply))
        .route("/control/gates/{name}", post(open_gate))
        .route("/control/requests", get(list_requests))
        .merge(anthropic::routes())
        .merge(chat::routes())
        .merge(gemini::routes())
        .merge(responses::routes())
        // A request carries the whole conversation, and only our own tests can connect.
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::new(model))
}

struct Model {
    api_key: String,
    open_gates: watch::Sender<HashSet<String>>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    replies: Vec<Reply>,
    records: Vec<Record>,
}

/// One request for a reply, and what has become of it.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub conversation: Vec<Message>,
    /// The request as it came, in its API's own form.
    pub body: Value,
    /// As a reply that counts them reports them.
    pub tokens: u64,
    pub progress: Progress,
}

/// A message as plain text, with tool calls and their results written into it.
#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub from_model: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    WrongKey,
    /// A real provider would find it invalid.
    Rejected,
    /// No queued reply fitted it.
    Unscripted,
    Playing,
    AtGate,
    Finished,
    /// The client left before the end.
    HungUp,
}

impl Model {
    /// Records a request, and starts the reply that it gets.
    fn answer(
        self: Arc<Self>,
        api_key: Option<&str>,
        conversation: Vec<Message>,
        pieces: &[Piece],
        body: Value,
    ) -> Result<Playback, ApiError> {
        let mut ledger = self.ledger();
        let objection = strictness::objection(pieces);
        let reply = match objection {
            _ if api_key != Some(&self.api_key) => Err(Progress::WrongKey),
            Some(_) => Err(Progress::Rejected),
            None => ledger.take_reply(&conversation).ok_or(Progress::Unscripted),
        };
        let progress = reply.as_ref().err().copied().unwrap_or(Progress::Playing);
        let request = ledger.records.len();
        let tokens = body.to_string().len() as u64 / 4;
        ledger.records.push(Record { conversation, body, tokens, progress });
        drop(ledger);
        match reply {
            Ok(mut reply) => {
                if reply.counts {
                    reply.usage.input_tokens = tokens;
                }
                Playback::start(self, request, reply)
            }
            Err(Progress::WrongKey) => {
                Err(ApiError { status: 401, message: "invalid API key".into(), ..ApiError::default() })
            }
            // Agents do not retry this status, so a test that forgot a reply fails at once.
            Err(_) => Err(ApiError {
                status: 400,
                message: objection.unwrap_or_else(|| "no reply is scripted for this request".into()),
                ..ApiError::default()
            }),
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger {
    fn take_reply(&mut self, conversation: &[Message]) -> Option<Reply> {
        let news = conversation.rsplit(|message| message.from_model).next()?;
        let fits = |reply: &Reply| {
            reply.when.as_ref().is_none_or(|when| news.iter().any(|message| message.text.contains(when)))
        };
        let found = self.replies.iter().position(fits)?;
        Some(if self.replies[found].repeats {
            self.replies[found].clone()
        } else {
            self.replies.remove(found)
        })
    }
}

async fn queue_reply(State(model): State<Arc<Model>>, Json(reply): Json<Reply>) {
    let replies = &mut model.ledger().replies;
    replies.retain(|queued| !queued.repeats);
    replies.push(reply);
}

async fn open_gate(State(model): State<Arc<Model>>, Path(name): Path<String>) {
    model.open_gates.send_if_modified(|gates| gates.insert(name));
}

async fn list_requests(State(model): State<Arc<Model>>) -> Json<Vec<Record>> {
    Json(model.ledger().records.clone())
}
