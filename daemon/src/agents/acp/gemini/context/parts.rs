//! Reads the parts of the Gemini API's messages, which Gemini CLI both sends and records.

use pleat_protocol::context::history::{Kind, MEDIA_TOKENS, Obstacle, Part, estimate};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::agents::{
    gateway::{Piece, Speaker, id_from_text},
    json,
};

/// Gemini CLI writes these in the user's name.
const NOTES: [&str; 2] = ["<session_context>", "<hook_context>"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    text: Option<String>,
    thought: Option<bool>,
    function_call: Option<Call>,
    function_response: Option<Response>,
    inline_data: Option<IgnoredAny>,
    file_data: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    id: Option<String>,
    name: String,
    args: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    id: Option<String>,
    name: String,
    response: Value,
    /// Images and documents.
    parts: Option<Vec<IgnoredAny>>,
}

/// Absent if it is not a part.
pub fn read(json: &str, is_models: bool) -> Option<Piece> {
    let speaker = if is_models { Speaker::Model } else { Speaker::Person };
    Some(match json::parse(json)? {
        Fields { function_call: Some(call), .. } if is_models => call.into_piece(),
        Fields { function_response: Some(response), .. } if !is_models => response.into_piece(),
        Fields { text: Some(text), thought: Some(true), .. } if is_models => {
            let part = Part::new(Some(id_from_text(speaker, &text)), Kind::Thinking, text);
            Piece::new(speaker, Part { fixed: Some(Obstacle::Signed), ..part })
        }
        Fields { text: Some(text), .. } => words(&text, is_models),
        Fields { inline_data: None, file_data: None, .. } => Piece::blockless(speaker, estimate(json)),
        _ => Piece::blockless(speaker, MEDIA_TOKENS),
    })
}

pub fn words(text: &str, is_models: bool) -> Piece {
    // The record has a reply without the space around it.
    let trimmed = text.trim();
    let part = |speaker, kind, text: &str| Part::new(Some(id_from_text(speaker, trimmed)), kind, text);
    if is_models {
        Piece::new(Speaker::Model, part(Speaker::Model, Kind::Text, trimmed))
    } else if NOTES.iter().any(|tag| trimmed.starts_with(tag)) {
        Piece::instructions(text)
    } else if trimmed.ends_with("</state_snapshot>") {
        Piece::summary(part(Speaker::Person, Kind::Text, text), Obstacle::Instructions)
    } else {
        Piece::new(Speaker::Person, part(Speaker::Person, Kind::User, text))
    }
}

/// The record has the tool's name before the model's id, and a request for a reply has not.
fn call_id<'a>(id: Option<&'a str>, tool: &'a str) -> &'a str {
    id.map_or(tool, |id| id.strip_prefix(tool).and_then(|rest| rest.strip_prefix("__")).unwrap_or(id))
}

impl Call {
    pub fn into_piece(self) -> Piece {
        let call = call_id(self.id.as_deref(), &self.name);
        Piece::new(Speaker::Model, Part::call(call, &self.name, self.args.to_string()))
    }
}

impl Response {
    fn into_piece(self) -> Piece {
        let said: Vec<_> = ["output", "error"].iter().filter_map(|key| self.response[key].as_str()).collect();
        let is_plain = self.response.as_object().is_some_and(|fields| fields.len() == said.len());
        let text = if is_plain { said.join("\n") } else { self.response.to_string() };
        let part =
            Part::result(call_id(self.id.as_deref(), &self.name), text, !self.response["error"].is_null());
        let other_tokens = self.parts.iter().flatten().fold(0, |sum, _| MEDIA_TOKENS.saturating_add(sum));
        Piece::new(Speaker::Tool, Part { other_tokens, ..part })
    }
}
