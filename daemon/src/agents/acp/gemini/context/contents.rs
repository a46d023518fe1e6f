//! Gemini CLI's requests to the Gemini API, as the gateway needs to know them.

use axum::http::{Method, request::Parts};
use pleat_protocol::context::history::Role;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::parts;
use crate::agents::{
    gateway::{Api, Outline, Piece, Purpose, field, with_field},
    json,
};

/// Only a subagent is given this tool.
const SUBAGENT: &str = r#""name":"complete_task""#;

/// Only the prompt for a compaction asks for this.
const SUMMARY: &str = "<state_snapshot>";

pub struct Contents;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(borrow)]
    contents: Vec<&'a RawValue>,
    system_instruction: Option<&'a RawValue>,
    tools: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Content<'a> {
    role: Option<String>,
    #[serde(borrow, default)]
    parts: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Instruction {
    parts: Vec<Words>,
}

#[derive(Deserialize)]
struct Words {
    text: String,
}

impl Api for Contents {
    /// Every turn is streamed. What is asked in one piece is on the side.
    fn purpose(&self, head: &Parts) -> Option<Purpose> {
        match head.uri.path().rsplit_once(':').filter(|_| head.method == Method::POST)?.1 {
            "streamGenerateContent" => Some(Purpose::Turn),
            "generateContent" => Some(Purpose::Compaction),
            _ => None,
        }
    }

    fn outline<'a>(&self, purpose: Purpose, body: &'a str) -> serde_json::Result<Option<Outline<'a>>> {
        let Body { contents, system_instruction, tools } = serde_json::from_str(body)?;
        let [prompt, schemas] = [system_instruction, tools].map(|json| json.map_or("", RawValue::get));
        let is_ours = match purpose {
            Purpose::Turn => !schemas.contains(SUBAGENT),
            Purpose::Compaction => prompt.contains(SUMMARY),
        };
        let prompt = json::parse(prompt).into_iter().flat_map(|prompt: Instruction| prompt.parts);
        let opening = prompt.map(|words| Piece::instructions(&words.text));
        let opening = opening.chain(tools.map(|_| Piece::from_agent(schemas))).collect();
        Ok(is_ours.then_some(Outline { opening, entries: contents }))
    }

    fn pieces<'a>(&self, entry: &'a str) -> Option<Vec<(&'a str, Piece)>> {
        let Content { role, parts } = serde_json::from_str(entry).ok()?;
        let is_models = role.as_deref() == Some("model");
        parts.into_iter().map(|part| Some((part.get(), parts::read(part.get(), is_models)?))).collect()
    }

    fn fold(&self, part: &str, digest: &str) -> Option<String> {
        let Some(result) = field(part, "functionResponse") else {
            return with_field(part, "text", &json!(digest).to_string());
        };
        let error = field(result, "response").and_then(|response| field(response, "error"));
        let key = if error.is_some_and(|error| error != "null") { "error" } else { "output" };
        let folded = with_field(result, "response", &json!({key: digest}).to_string())?;
        with_field(part, "functionResponse", &with_field(&folded, "parts", "[]").unwrap_or(folded))
    }

    fn summary(&self, _: Role, text: &str) -> String {
        json!({"text": text}).to_string()
    }

    /// One, since roles must alternate.
    fn entries(&self, role: Role, parts: &[&str], shell: Option<&str>) -> Option<String> {
        let fresh = if role == Role::Assistant {
            r#"{"parts":[],"role":"model"}"#
        } else {
            r#"{"parts":[],"role":"user"}"#
        };
        with_field(shell.unwrap_or(fresh), "parts", &format!("[{}]", parts.join(",")))
    }

    fn shortens_results(&self) -> bool {
        true
    }
}
