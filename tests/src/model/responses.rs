//! The wire format of the OpenAI Responses API, which agents use only as a stream.
//!
//! A tool whose input is a string is a custom tool, as `apply_patch` is. A name such as `space.tool` has a namespace.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::post,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    ApiError, Message, Model, ToolCall,
    playback::{Output, Playback},
    strictness::{Piece, sign},
};

pub(super) fn routes() -> Router<Arc<Model>> {
    // This status sends a client that tries a WebSocket first straight back to plain requests.
    Router::new().route("/v1/responses", post(responses).get(StatusCode::UPGRADE_REQUIRED))
}

async fn responses(State(model): State<Arc<Model>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let bearer = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let conversation = body["input"].as_array().into_iter().flatten().map(message).collect();
    let pieces: Vec<_> = body["input"].as_array().into_iter().flatten().filter_map(piece).collect();
    let playback = match model.answer(bearer, conversation, &pieces, body) {
        Ok(playback) => playback,
        Err(error) => {
            let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            let headers = HeaderMap::try_from(&error.headers).unwrap_or_default();
            return (status, headers, Json(json!({ "error": error_body(&error) }))).into_response();
        }
    };
    let headers = HeaderMap::try_from(&playback.headers).unwrap_or_default();
    let draft = Draft { playback, open: None, finished: 0 };
    let created = json!({ "type": "response.created", "response": { "id": draft.id("resp") } });
    let rest = stream::unfold(Some(draft), async |draft| {
        let mut draft = draft?;
        let output = draft.playback.next().await;
        let goes_on = !matches!(output, None | Some(Output::Error(_)));
        Some((stream::iter(draft.events(output)), goes_on.then_some(draft)))
    });
    let events = stream::iter([created])
        .chain(rest.flatten())
        .map(|data| Ok::<_, Infallible>(Event::default().event(words(&data["type"])).data(data.to_string())));
    (headers, Sse::new(events)).into_response()
}

fn message(item: &Value) -> Message {
    let kind = item["type"].as_str().unwrap_or_default();
    let parts =
        ["name", "arguments", "input", "summary", "content", "output"].map(|field| words(&item[field]));
    Message {
        from_model: item["role"] == "assistant" || kind == "reasoning" || kind.ends_with("_call"),
        text: parts.join(" ").trim().to_owned(),
    }
}

fn piece(item: &Value) -> Option<Piece> {
    match item["type"].as_str()? {
        "function_call" | "custom_tool_call" => Some(Piece::Call(words(&item["call_id"]))),
        "function_call_output" | "custom_tool_call_output" => Some(Piece::Result(words(&item["call_id"]))),
        "reasoning" => Some(Piece::Signed(item["encrypted_content"] == sign(words(&item["summary"])))),
        "message" => {
            let parts = item["content"].as_array()?;
            (parts.is_empty() || parts.iter().any(|part| part["text"] == ""))
                .then(|| Piece::Text(String::new()))
        }
        _ => None,
    }
}

fn words(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(|part| words(&part["text"])).collect::<Vec<_>>().join("\n"),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// A response as it is being written.
struct Draft {
    playback: Playback,
    /// The item that is being streamed, with its text so far.
    open: Option<(Prose, String)>,
    /// How many items came before it.
    finished: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Prose {
    Message,
    Reasoning,
}

impl Draft {
    /// `output` is absent at the end of the reply.
    fn events(&mut self, output: Option<Output>) -> Vec<Value> {
        match output {
            Some(Output::Text(token)) => self.write(Prose::Message, &token),
            Some(Output::Thinking(token)) => self.write(Prose::Reasoning, &token),
            Some(Output::Tool(call)) => {
                let closed = self.close();
                let item = self.call_item(call);
                closed.into_iter().chain([self.item_event("added", &item), self.finish(&item)]).collect()
            }
            Some(Output::Error(error)) => vec![failure(&error_body(&error))],
            None => self.close().into_iter().chain([self.ending()]).collect(),
        }
    }

    fn write(&mut self, prose: Prose, token: &str) -> Vec<Value> {
        let mut events = Vec::new();
        if self.open.as_ref().is_none_or(|(open, _)| *open != prose) {
            events.extend(self.close());
            events.push(self.item_event("added", &self.prose_item(prose, None)));
        }
        self.open.get_or_insert((prose, String::new())).1.push_str(token);
        let (kind, index) = match prose {
            Prose::Message => ("response.output_text.delta", "content_index"),
            Prose::Reasoning => ("response.reasoning_summary_text.delta", "summary_index"),
        };
        events.push(json!({ "type": kind, "output_index": self.finished, index: 0, "delta": token }));
        events
    }

    fn close(&mut self) -> Option<Value> {
        let (prose, text) = self.open.take()?;
        Some(self.finish(&self.prose_item(prose, Some(&text))))
    }

    fn finish(&mut self, item: &Value) -> Value {
        let event = self.item_event("done", item);
        self.finished += 1;
        event
    }

    fn item_event(&self, stage: &str, item: &Value) -> Value {
        json!({ "type": format!("response.output_item.{stage}"), "output_index": self.finished, "item": item })
    }

    fn prose_item(&self, prose: Prose, text: Option<&str>) -> Value {
        let parts = |kind: &str| Vec::from_iter(text.map(|text| json!({ "type": kind, "text": text })));
        match prose {
            Prose::Message => {
                json!({ "type": "message", "id": self.id("msg"), "role": "assistant", "content": parts("output_text") })
            }
            Prose::Reasoning => {
                let (id, summary) = (self.id("rs"), parts("summary_text"));
                json!({ "type": "reasoning", "id": id, "summary": summary, "encrypted_content": text.map(sign) })
            }
        }
    }

    fn call_item(&self, ToolCall { name, input }: ToolCall) -> Value {
        let mut item = match input {
            Value::String(input) => {
                json!({ "type": "custom_tool_call", "id": self.id("ctc"), "input": input })
            }
            _ => json!({ "type": "function_call", "id": self.id("fc"), "arguments": input.to_string() }),
        };
        item["call_id"] = self.id("call").into();
        item["name"] = name.rsplit('.').next().into();
        if let Some((namespace, _)) = name.rsplit_once('.') {
            item["namespace"] = namespace.into();
        }
        item
    }

    fn ending(&self) -> Value {
        if self.playback.refuses {
            return failure(&json!({ "code": "cyber_policy", "message": "This request was flagged." }));
        }
        let (input, output) = (self.playback.usage.input_tokens, self.playback.usage.output_tokens);
        let usage = json!({ "input_tokens": input, "output_tokens": output, "total_tokens": input + output });
        json!({ "type": "response.completed", "response": { "id": self.id("resp"), "status": "completed", "usage": usage } })
    }

    fn id(&self, prefix: &str) -> String {
        format!("{prefix}_{}_{}", self.playback.request, self.finished)
    }
}

fn failure(error: &Value) -> Value {
    json!({ "type": "response.failed", "response": { "status": "failed", "error": error } })
}

fn error_body(error: &ApiError) -> Value {
    let (kind, code) = match error.status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        404 => ("invalid_request_error", Some("model_not_found")),
        429 => ("requests", Some("rate_limit_exceeded")),
        400..500 => ("invalid_request_error", None),
        _ => ("server_error", Some("server_error")),
    };
    json!({ "type": kind, "code": code, "message": error.message })
}
