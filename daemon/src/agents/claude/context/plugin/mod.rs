//! Pleat's end of its plugin: the files that Claude Code loads, and the answers to what they ask at the door.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    routing::post,
};
use pleat_protocol::context::history::{Kind, Message, Part, Role, Text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NOTE, rewrite::words};
use crate::{
    agents::{
        launch::files,
        route::{Held, Piece},
    },
    context::{Handle, door::Door},
    lock,
};

const FILES: &[(&str, &str)] = &[
    (".claude-plugin/plugin.json", r#"{"name": "pleat", "version": "1.0.0"}"#),
    ("hooks/hooks.json", r#"{"modules": ["./index.js"]}"#),
    ("hooks/index.js", include_str!("index.js")),
];

/// A plugin may send 4 MiB and take as much, which is 60,000 entries one way and half a full window the other.
const MAX_BODY_LEN: usize = 4 << 20;
const PAGE_LEN: usize = 1 << 20;

/// Claude Code compacts by itself once less than this is left of its window.
const RESERVE_TOKENS: u64 = 33_000;

/// What has passed at the door, for the adapter to read.
#[derive(Default)]
pub struct Visits {
    pub has_checked_in: bool,
    /// Absent until the plugin asks for a rewrite, and again once the adapter has taken it.
    pub answer: Option<Answer>,
    /// The rest of an answer that takes several pages.
    unsent: String,
}

pub enum Answer {
    Rewritten,
    Unchanged,
    Failed(String),
}

#[derive(Clone)]
struct Porter {
    context: Handle,
    visits: Arc<Mutex<Visits>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    is_automatic: bool,
    held: Vec<Held>,
}

/// A tool's result that is about to be written.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fresh {
    row: String,
    call: String,
    text: String,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Entry<'a> {
    Kept(usize),
    Made { role: Role, text: String, tool_uses: Vec<ToolUse<'a>>, tool_results: Vec<ToolResult<'a>> },
}

#[derive(Serialize)]
struct ToolUse<'a> {
    tool_use_id: Option<&'a str>,
    tool: Option<&'a str>,
    input: Value,
}

#[derive(Serialize)]
struct ToolResult<'a> {
    tool_use_id: Option<&'a str>,
    text: &'a str,
    #[serde(rename = "isError")]
    is_error: bool,
}

/// Returns the folder that Claude Code must load.
pub fn install(own_files: &Path) -> io::Result<PathBuf> {
    let plugin = own_files.join("claude-plugin");
    FILES.iter().try_for_each(|(name, source)| files::replace(&plugin.join(name), source))?;
    Ok(plugin)
}

pub fn serve(door: &Door) -> Arc<Mutex<Visits>> {
    let porter = Porter { context: door.context.clone(), visits: Arc::default() };
    let check_in = async |State(porter): State<Porter>| lock(&porter.visits).has_checked_in = true;
    let routes = Router::new()
        .route("/check-in", post(check_in))
        .route("/result", post(admit))
        .route("/rewrite", post(rewrite))
        .route("/more", post(async |State(porter): State<Porter>| lock(&porter.visits).next_page()))
        .layer(DefaultBodyLimit::max(MAX_BODY_LEN));
    door.serve(routes.with_state(porter.clone()));
    porter.visits
}

async fn admit(State(porter): State<Porter>, Json(fresh): Json<Fresh>) -> Json<Option<Text>> {
    Json(porter.context.admit(&fresh.row, Part::result(&fresh.call, fresh.text, fresh.is_error)).await)
}

async fn rewrite(State(porter): State<Porter>, Json(asked): Json<Asked>) -> (StatusCode, String) {
    let reserve = asked.is_automatic.then_some(RESERVE_TOKENS);
    let (answer, pieces) = match porter.context.rewrite(&asked.held, reserve).await {
        Ok(Some(pieces)) => (Answer::Rewritten, Some(pieces)),
        Ok(None) => (Answer::Unchanged, None),
        Err(failure) => (Answer::Failed(failure.message), None),
    };
    let note = Piece::Made(Arc::new(Message::new(Role::User, vec![Part::new(None, Kind::User, NOTE)])));
    let entries = pieces.as_ref().map(|pieces| {
        pieces.iter().chain((!asked.is_automatic).then_some(&note)).map(entry).collect::<Vec<_>>()
    });
    let unsent = serde_json::to_string(&entries).unwrap_or_default();
    let mut visits = lock(&porter.visits);
    (visits.answer, visits.unsent) = (Some(answer), unsent);
    visits.next_page()
}

impl Visits {
    fn next_page(&mut self) -> (StatusCode, String) {
        let rest = self.unsent.split_off(self.unsent.floor_char_boundary(PAGE_LEN));
        let status = if rest.is_empty() { StatusCode::OK } else { StatusCode::PARTIAL_CONTENT };
        (status, std::mem::replace(&mut self.unsent, rest))
    }
}

/// A reply is made as one entry. In several, Claude Code would part its calls from their results.
fn entry(piece: &Piece) -> Entry<'_> {
    let message = match piece {
        Piece::Kept(at) => return Entry::Kept(*at),
        Piece::Made(message) => message,
    };
    let of_kind = |kind| message.parts.iter().filter(move |part| part.kind == kind);
    let tool_uses = of_kind(Kind::ToolCall).map(|call| ToolUse {
        tool_use_id: call.call.as_deref(),
        tool: call.tool.as_deref(),
        input: serde_json::from_str(&call.text).unwrap_or_default(),
    });
    let tool_results = of_kind(Kind::ToolResult).map(|result| ToolResult {
        tool_use_id: result.call.as_deref(),
        text: &result.text,
        is_error: result.is_error,
    });
    let (tool_uses, tool_results) = (tool_uses.collect(), tool_results.collect());
    Entry::Made { role: message.role, text: words(message), tool_uses, tool_results }
}
