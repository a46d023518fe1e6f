//! The wire format of the OpenAI Chat Completions API.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::post,
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::{
    ApiError, Message, Model,
    playback::{Output, Playback},
    strictness::Piece,
};

/// How the instructions begin with which OpenCode asks for a session's title, beside its first turn.
const TITLE_REQUEST: &str = "You are a title generator";

pub(super) fn routes() -> Router<Arc<Model>> {
    Router::new().route("/v1/chat/completions", post(complete))
}

async fn complete(State(model): State<Arc<Model>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let (streaming, model_name) = (body["stream"] == true, body["model"].clone());
    if plain_text(&body["messages"][0]["content"]).starts_with(TITLE_REQUEST) {
        let choice = json!({ "index": 0, "delta": { "content": "A title" }, "finish_reason": "stop" });
        let chunk = json!({ "id": "chatcmpl-title", "model": model_name, "choices": [choice] });
        return events(stream::iter([chunk]));
    }
    let api_key = headers.get("authorization").and_then(|key| key.to_str().ok()?.strip_prefix("Bearer "));
    let draft = match model.answer(api_key, conversation(&body), &pieces(&body), body) {
        Ok(playback) => Draft { playback, model_name, calls: Vec::new() },
        Err(error) => return refuse(&error),
    };
    let headers = HeaderMap::try_from(&draft.playback.headers).unwrap_or_default();
    (headers, if streaming { events(draft.stream()) } else { draft.whole().await }).into_response()
}

fn conversation(body: &Value) -> Vec<Message> {
    let messages = body["messages"].as_array().into_iter().flatten();
    let spoken = messages.filter(|message| !matches!(message["role"].as_str(), Some("system" | "developer")));
    spoken
        .map(|message| {
            let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
                let function = &call["function"];
                format!("\n{} {}", plain_text(&function["name"]), plain_text(&function["arguments"]))
            });
            let text = plain_text(&message["content"]) + &calls.collect::<String>();
            Message { from_model: message["role"] == "assistant", text }
        })
        .collect()
}

fn pieces(body: &Value) -> Vec<Piece> {
    let of_message =
        |message: &Value| match message["tool_calls"].as_array().filter(|calls| !calls.is_empty()) {
            Some(calls) => calls.iter().map(|call| Piece::Call(plain_text(&call["id"]))).collect(),
            None if message["role"] == "tool" => vec![Piece::Result(plain_text(&message["tool_call_id"]))],
            None => Vec::from_iter(
                (message["role"] == "user" && message["content"] == "").then(|| Piece::Text(String::new())),
            ),
        };
    body["messages"].as_array().into_iter().flatten().flat_map(of_message).collect()
}

fn plain_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().map(|part| plain_text(&part["text"])).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// A response as it is being written.
struct Draft {
    playback: Playback,
    model_name: Value,
    calls: Vec<Value>,
}

impl Draft {
    async fn whole(mut self) -> Response {
        let (mut text, mut thinking) = (String::new(), String::new());
        while let Some(output) = self.playback.next().await {
            match self.add(output) {
                Ok(delta) => {
                    text += &plain_text(&delta["content"]);
                    thinking += &plain_text(&delta["reasoning_content"]);
                }
                Err(error) => return refuse(&error),
            }
        }
        let message = json!({ "role": "assistant", "content": text, "reasoning_content": thinking, "tool_calls": self.calls });
        let choice = json!({ "index": 0, "message": message, "finish_reason": self.finish_reason() });
        Json(self.envelope("chat.completion", &[choice], self.usage())).into_response()
    }

    fn stream(self) -> impl Stream<Item = Value> {
        let start = self.chunk(json!({ "role": "assistant", "content": "" }), None);
        let rest = stream::unfold(Some(self), |draft| async {
            let mut draft = draft?;
            Some(match draft.playback.next().await.map(|output| draft.add(output)) {
                Some(Ok(delta)) => (vec![draft.chunk(delta, None)], Some(draft)),
                Some(Err(error)) => (vec![error_body(&error)], None),
                None => {
                    let usage = draft.envelope("chat.completion.chunk", &[], draft.usage());
                    (vec![draft.chunk(json!({}), Some(draft.finish_reason())), usage], None)
                }
            })
        });
        stream::iter([start]).chain(rest.flat_map(stream::iter))
    }

    /// Returns the delta that says so in a stream.
    fn add(&mut self, output: Output) -> Result<Value, ApiError> {
        match output {
            Output::Text(token) => Ok(json!({ "content": token })),
            // OpenAI has no field for it. This is the one that servers for open models use.
            Output::Thinking(token) => Ok(json!({ "reasoning_content": token })),
            Output::Tool(call) => {
                let call = json!({
                    "index": self.calls.len(),
                    "id": format!("call_{}_{}", self.playback.request, self.calls.len()),
                    "type": "function",
                    "function": { "name": call.name, "arguments": call.input.to_string() },
                });
                self.calls.push(call.clone());
                Ok(json!({ "tool_calls": [call] }))
            }
            Output::Error(error) => Err(error),
        }
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.envelope("chat.completion.chunk", &[choice], Value::Null)
    }

    fn envelope(&self, object: &str, choices: &[Value], usage: Value) -> Value {
        json!({
            "id": format!("chatcmpl-{}", self.playback.request),
            "object": object,
            "created": 0,
            "model": self.model_name,
            "choices": choices,
            "usage": usage,
        })
    }

    fn finish_reason(&self) -> &'static str {
        match (self.playback.refuses, self.calls.is_empty()) {
            (true, _) => "content_filter",
            (false, true) => "stop",
            (false, false) => "tool_calls",
        }
    }

    fn usage(&self) -> Value {
        let (input, output) = (self.playback.usage.input_tokens, self.playback.usage.output_tokens);
        json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output })
    }
}

fn events(chunks: impl Stream<Item = Value> + Send + 'static) -> Response {
    let data = chunks.map(|chunk| chunk.to_string()).chain(stream::iter(["[DONE]".to_owned()]));
    Sse::new(data.map(|data| Ok::<_, Infallible>(Event::default().data(data)))).into_response()
}

fn refuse(error: &ApiError) -> Response {
    let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, HeaderMap::try_from(&error.headers).unwrap_or_default(), Json(error_body(error))).into_response()
}

fn error_body(error: &ApiError) -> Value {
    let kind = match error.status {
        429 => "rate_limit_error",
        400..500 => "invalid_request_error",
        _ => "server_error",
    };
    json!({ "error": { "type": kind, "message": error.message, "param": null, "code": null } })
}
