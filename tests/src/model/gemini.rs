//! The wire format of the Gemini API.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::post,
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::{
    ApiError, Message, Model,
    playback::{Output, Playback},
    strictness::{Piece, sign},
};

/// What Google takes in place of a call's signature.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn routes() -> Router<Arc<Model>> {
    Router::new().route("/v1beta/models/{call}", post(generate))
}

/// `call` is `<model>:<method>`.
async fn generate(
    State(model): State<Arc<Model>>,
    Path(call): Path<String>,
    headers: HeaderMap,
    Json(mut body): Json<Value>,
) -> Response {
    const BYTES_PER_TOKEN: usize = 4;
    let (model_name, method) = call.rsplit_once(':').unwrap_or_default();
    match method {
        "streamGenerateContent" => {}
        "countTokens" => {
            return Json(json!({ "totalTokens": body.to_string().len().div_ceil(BYTES_PER_TOKEN) }))
                .into_response();
        }
        // Gemini CLI streams every turn. What it asks in one piece is on the side, such as which model to pick.
        "generateContent" => {
            let verdict = json!({ "complexity_reasoning": "Scripted.", "complexity_score": 1 });
            return Json(candidate(json!({ "text": verdict.to_string() }), Some("STOP"))).into_response();
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    }
    body["model"] = model_name.into();
    let api_key = headers.get("x-goog-api-key").and_then(|key| key.to_str().ok());
    match model.answer(api_key, conversation(&body), &pieces(&body), body) {
        Ok(playback) => {
            let headers = HeaderMap::try_from(&playback.headers).unwrap_or_default();
            // Gemini CLI would take a bare U+2028 for the end of the line.
            let data = |chunk: Value| chunk.to_string().replace('\u{2028}', r"\u2028");
            let event = move |chunk| Ok::<_, Infallible>(Event::default().data(data(chunk)));
            (headers, Sse::new(chunks(playback).map(event))).into_response()
        }
        Err(error) => {
            let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            let headers = HeaderMap::try_from(&error.headers).unwrap_or_default();
            (status, headers, Json(error_body(&error))).into_response()
        }
    }
}

fn conversation(body: &Value) -> Vec<Message> {
    let contents = body["contents"].as_array().into_iter().flatten();
    contents
        .map(|content| {
            let parts = content["parts"].as_array().into_iter().flatten().map(plain_text);
            Message { from_model: content["role"] == "model", text: parts.collect::<Vec<_>>().join("\n") }
        })
        .collect()
}

fn pieces(body: &Value) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for content in body["contents"].as_array().into_iter().flatten() {
        let parts = content["parts"].as_array().filter(|parts| !parts.is_empty());
        pieces.extend(parts.is_none().then(|| Piece::Text(String::new())));
        for part in parts.into_iter().flatten() {
            let (call, response) = (&part["functionCall"], &part["functionResponse"]);
            if let Some(name) = call["name"].as_str() {
                let holds = |signature: &str| signature == UNSIGNED || signature == sign(name);
                let signed =
                    part["thoughtSignature"].as_str().map(|signature| Piece::Signed(holds(signature)));
                pieces.extend([Piece::Call(call["id"].to_string())].into_iter().chain(signed));
            }
            pieces.extend(response.is_object().then(|| Piece::Result(response["id"].to_string())));
            pieces.extend(part["text"].as_str().map(|text| Piece::Text(text.into())));
        }
    }
    pieces
}

fn plain_text(part: &Value) -> String {
    let (call, response) = (&part["functionCall"], &part["functionResponse"]["response"]);
    match call["name"].as_str() {
        Some(name) => format!("{name} {}", call["args"]),
        None => [&part["text"], &response["output"], &response["error"]]
            .into_iter()
            .filter_map(Value::as_str)
            .collect(),
    }
}

fn chunks(playback: Playback) -> impl Stream<Item = Value> {
    stream::unfold(Some(playback), |playback| async {
        let mut playback = playback?;
        let part = match playback.next().await {
            Some(Output::Text(token)) => json!({ "text": token }),
            Some(Output::Thinking(token)) => json!({ "text": token, "thought": true }),
            Some(Output::Tool(call)) => {
                json!({ "functionCall": { "name": call.name, "args": call.input }, "thoughtSignature": sign(&call.name) })
            }
            Some(Output::Error(error)) => return Some((error_body(&error), None)),
            None => return Some((last_chunk(&playback), None)),
        };
        Some((candidate(part, None), Some(playback)))
    })
}

fn candidate(part: Value, finish_reason: Option<&str>) -> Value {
    let mut candidate = json!({ "content": { "role": "model", "parts": [part] } });
    if let Some(reason) = finish_reason {
        candidate["finishReason"] = reason.into();
    }
    json!({ "candidates": [candidate] })
}

fn last_chunk(playback: &Playback) -> Value {
    let (input, output) = (playback.usage.input_tokens, playback.usage.output_tokens);
    let mut chunk = candidate(json!({ "text": "" }), Some(if playback.refuses { "SAFETY" } else { "STOP" }));
    chunk["usageMetadata"] = json!({ "promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output });
    chunk
}

fn error_body(error: &ApiError) -> Value {
    let status = match error.status {
        400 => "INVALID_ARGUMENT",
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        _ => "INTERNAL",
    };
    json!({ "error": { "code": error.status, "message": error.message, "status": status } })
}
