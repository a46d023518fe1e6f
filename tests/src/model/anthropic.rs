//! The wire format of the Anthropic Messages API.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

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
    ApiError, Message, Model, ToolCall,
    playback::{Output, Playback},
    strictness::{Piece, sign},
};

pub(super) fn routes() -> Router<Arc<Model>> {
    Router::new().route("/v1/messages", post(messages)).route("/v1/messages/count_tokens", post(count_tokens))
}

async fn messages(State(model): State<Arc<Model>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let api_key = headers.get("x-api-key").or(headers.get("authorization")).and_then(|key| key.to_str().ok());
    let api_key = api_key.map(|key| key.trim_start_matches("Bearer "));
    let (streaming, model_name) = (body["stream"] == true, body["model"].clone());
    let (pieces, prefix) = pieces(&body);
    let response = match model.answer(api_key, conversation(&body), &pieces, body) {
        Ok(playback) => Draft { playback, model_name, prefix, blocks: Vec::new() },
        Err(error) => return refuse(&error),
    };
    let headers = header_map(&response.playback.headers);
    (headers, if streaming { Sse::new(response.stream()).into_response() } else { response.whole().await })
        .into_response()
}

async fn count_tokens(body: String) -> Json<Value> {
    const BYTES_PER_TOKEN: usize = 4;
    Json(json!({ "input_tokens": body.len().div_ceil(BYTES_PER_TOKEN) }))
}

fn conversation(body: &Value) -> Vec<Message> {
    let messages = body["messages"].as_array().into_iter().flatten();
    messages
        .map(|message| Message {
            from_model: message["role"] == "assistant",
            text: plain_text(&message["content"]),
        })
        .collect()
}

/// Newer models sign thinking together with all before it. Here the earlier tool results stand for that, since an agent
/// may move its own reminders about. The second value is what a reply's thinking is bound to.
fn pieces(body: &Value) -> (Vec<Piece>, String) {
    let drops = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    let is_bound = !drops && !plain_text(&body["model"]).contains("-4");
    let (mut pieces, mut prefix) = (Vec::new(), sign(""));
    for message in body["messages"].as_array().into_iter().flatten() {
        let blocks = message["content"].as_array().filter(|blocks| !blocks.is_empty());
        if blocks.is_none() && message["role"] != "system" {
            pieces.push(Piece::Text(plain_text(&message["content"])));
        }
        for block in blocks.into_iter().flatten() {
            pieces.extend(match block["type"].as_str() {
                Some("text") => Some(Piece::Text(plain_text(block))),
                Some("tool_use") => Some(Piece::Call(plain_text(&block["id"]))),
                Some("tool_result") => {
                    let said = plain_text(block);
                    prefix = sign((&prefix, said.split("<system-reminder>").next().map(str::trim)));
                    Some(Piece::Result(plain_text(&block["tool_use_id"])))
                }
                Some("thinking") => {
                    let signature = plain_text(&block["signature"]);
                    let signed_prefix = signature.strip_prefix(&sign(plain_text(block)));
                    Some(Piece::Signed(signed_prefix.is_some_and(|signed| !is_bound || signed == prefix)))
                }
                _ => None,
            });
        }
    }
    (pieces, prefix)
}

fn plain_text(content: &Value) -> String {
    match (content, content["type"].as_str()) {
        (Value::String(text), _) => text.clone(),
        (Value::Array(blocks), _) => blocks.iter().map(plain_text).collect::<Vec<_>>().join("\n"),
        (block, Some(kind @ ("text" | "thinking"))) => plain_text(&block[kind]),
        (block, Some("tool_use")) => format!("{} {}", plain_text(&block["name"]), block["input"]),
        (block, Some("tool_result")) => plain_text(&block["content"]),
        _ => String::new(),
    }
}

/// A response as it is being written.
struct Draft {
    playback: Playback,
    model_name: Value,
    prefix: String,
    /// The last one is still open.
    blocks: Vec<Block>,
}

enum Block {
    Text(String),
    Thinking(String),
    Tool { id: String, call: ToolCall },
}

impl Draft {
    async fn whole(mut self) -> Response {
        while let Some(output) = self.playback.next().await {
            if let Err(error) = self.add(output) {
                return refuse(&error);
            }
        }
        Json(self.message(Some(self.stop_reason()), self.playback.usage.output_tokens)).into_response()
    }

    fn stream(self) -> impl Stream<Item = Result<Event, Infallible>> {
        let start = json!({ "type": "message_start", "message": self.message(None, 1) });
        let rest = stream::unfold(Some(self), |draft| async {
            let mut draft = draft?;
            Some(match draft.playback.next().await.map(|output| draft.add(output)) {
                Some(Ok(events)) => (events, Some(draft)),
                Some(Err(error)) => (vec![error_body(&error)], None),
                None => (draft.closing_events(), None),
            })
        });
        stream::iter([start])
            .chain(rest.flat_map(stream::iter))
            .map(|data| Ok(Event::default().event(plain_text(&data["type"])).data(data.to_string())))
    }

    /// Returns the events that say so in a stream.
    fn add(&mut self, output: Output) -> Result<Vec<Value>, ApiError> {
        let mut events = Vec::new();
        let delta = match &output {
            Output::Text(token) => json!({ "type": "text_delta", "text": token }),
            Output::Thinking(token) => json!({ "type": "thinking_delta", "thinking": token }),
            Output::Tool(call) => {
                json!({ "type": "input_json_delta", "partial_json": call.input.to_string() })
            }
            Output::Error(_) => Value::Null,
        };
        match (self.blocks.last_mut(), output) {
            (_, Output::Error(error)) => return Err(error),
            (Some(Block::Text(text)), Output::Text(token))
            | (Some(Block::Thinking(text)), Output::Thinking(token)) => text.push_str(&token),
            (_, Output::Text(token)) => events = self.open_block(Block::Text(token)),
            (_, Output::Thinking(token)) => events = self.open_block(Block::Thinking(token)),
            (_, Output::Tool(call)) => {
                let id = format!("toolu_{}_{}", self.playback.request, self.blocks.len());
                events = self.open_block(Block::Tool { id, call });
            }
        }
        events.push(self.delta_event(delta));
        Ok(events)
    }

    fn open_block(&mut self, block: Block) -> Vec<Value> {
        let empty = match &block {
            Block::Text(_) => json!({ "type": "text", "text": "" }),
            Block::Thinking(_) => json!({ "type": "thinking", "thinking": "", "signature": "" }),
            Block::Tool { id, call } => {
                json!({ "type": "tool_use", "id": id, "name": call.name, "input": {} })
            }
        };
        let mut events = self.block_stop_events();
        events.push(
            json!({ "type": "content_block_start", "index": self.blocks.len(), "content_block": empty }),
        );
        self.blocks.push(block);
        events
    }

    fn delta_event(&self, delta: Value) -> Value {
        json!({ "type": "content_block_delta", "index": self.blocks.len() - 1, "delta": delta })
    }

    fn block_stop_events(&self) -> Vec<Value> {
        let stop = || json!({ "type": "content_block_stop", "index": self.blocks.len() - 1 });
        match self.blocks.last() {
            Some(Block::Thinking(text)) => {
                vec![
                    self.delta_event(
                        json!({ "type": "signature_delta", "signature": sign(text) + &self.prefix }),
                    ),
                    stop(),
                ]
            }
            Some(_) => vec![stop()],
            None => Vec::new(),
        }
    }

    fn closing_events(&self) -> Vec<Value> {
        let mut events = self.block_stop_events();
        events.push(json!({
            "type": "message_delta",
            "delta": { "stop_reason": self.stop_reason(), "stop_sequence": null },
            "usage": { "output_tokens": self.playback.usage.output_tokens },
        }));
        events.push(json!({ "type": "message_stop" }));
        events
    }

    fn stop_reason(&self) -> &'static str {
        if self.playback.refuses {
            "refusal"
        } else if self.blocks.iter().any(|block| matches!(block, Block::Tool { .. })) {
            "tool_use"
        } else {
            "end_turn"
        }
    }

    fn message(&self, stop_reason: Option<&str>, output_tokens: u64) -> Value {
        let content = self.blocks.iter().map(|block| match block {
            Block::Text(text) => json!({ "type": "text", "text": text }),
            Block::Thinking(text) => {
                json!({ "type": "thinking", "thinking": text, "signature": sign(text) + &self.prefix })
            }
            Block::Tool { id, call } => {
                json!({ "type": "tool_use", "id": id, "name": call.name, "input": call.input })
            }
        });
        json!({
            "id": format!("msg_{}", self.playback.request),
            "type": "message",
            "role": "assistant",
            "model": self.model_name,
            "content": content.collect::<Vec<_>>(),
            "stop_reason": stop_reason,
            "stop_sequence": null,
            "usage": { "input_tokens": self.playback.usage.input_tokens, "output_tokens": output_tokens },
        })
    }
}

fn refuse(error: &ApiError) -> Response {
    let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, header_map(&error.headers), Json(error_body(error))).into_response()
}

fn header_map(headers: &HashMap<String, String>) -> HeaderMap {
    headers.try_into().unwrap_or_default()
}

fn error_body(error: &ApiError) -> Value {
    let kind = match error.status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": error.message } })
}
