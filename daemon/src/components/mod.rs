//! The tools with which an agent draws components, from its call to a checked [`Drawing`].
//!
//! The agent starts `pleat tools` as a stdio MCP server ([`server`]), which hands each call to the daemon ([`desk`]).
//!
//! Invariant: what is read from the workspace goes to the user's browsers, and never back to the model.

mod check;
mod conform;
pub mod desk;
pub mod diagram;
pub mod fuzz;
pub mod operations;
mod schema;
pub mod server;
mod text;

use pleat_protocol::component::{Props, Tool, props::Frame};
use serde_json::Value;

use self::conform::Remarks;
use crate::{agents::event::File, workspace::Workspace};

/// Unlike any that a user would pick, and without an underscore, which agents use to join it to a tool's name.
pub const SERVER_NAME: &str = "pleatui";

const MAX_ARGUMENTS_LEN: usize = 1 << 20;
const MAX_PROPS_LEN: usize = 64 << 10;

/// A call that has passed its checks.
#[derive(Clone)]
pub struct Drawing {
    pub tool: &'static str,
    pub id: Option<String>,
    pub heading: String,
    pub props: String,
    pub text: String,
    pub files: Vec<File>,
    pub left_out: String,
    /// For the model.
    pub remarks: String,
    pub is_question: bool,
}

/// The error is for the model, and says how to correct the call.
pub async fn prepare(workspace: &Workspace, tool: &str, arguments: &str) -> Result<Drawing, String> {
    let tool = Tool::named(tool).ok_or("There is no such tool.")?;
    if arguments.len() > MAX_ARGUMENTS_LEN {
        return Err(format!(
            "The arguments are over {} MiB. Send less, or name a file.",
            MAX_ARGUMENTS_LEN >> 20
        ));
    }
    let mut remarks = Remarks::default();
    let arguments =
        serde_json::from_str(arguments).map_err(|error| format!("The arguments are not JSON: {error}"))?;
    let conformed = conform::call(tool, arguments, &mut remarks)?.to_string();
    let unreadable = || "The arguments do not fit this tool's schema.".to_owned();
    let mut frame: Frame = serde_json::from_str(&conformed).map_err(|_| unreadable())?;
    let mut props = Props::read(tool.name, &conformed).ok_or_else(unreadable)?;

    check::frame(&mut frame, workspace)?;
    let files = check::props(&mut props, workspace, &mut remarks).await?;
    let id = frame.id.take();
    let (mut dropped, mut stored) = (0, store(&frame, &props));
    while stored.len() > MAX_PROPS_LEN {
        dropped += check::shorten(&mut props)
            .ok_or_else(|| format!("This comes to over {} KiB. Send less.", MAX_PROPS_LEN >> 10))?;
        stored = store(&frame, &props);
    }
    remarks.note_dropped(dropped, "item");
    Ok(Drawing {
        tool: tool.name,
        id,
        heading: frame.title.clone().filter(|title| !title.is_empty()).unwrap_or_else(|| tool.noun.into()),
        text: text::form(&frame, &props, &files),
        props: stored,
        files,
        left_out: remarks.left_out(),
        remarks: remarks.for_model(),
        is_question: matches!(props, Props::Question(_)),
    })
}

fn store(frame: &Frame, props: &Props) -> String {
    #[derive(serde::Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        frame: &'a Frame,
        #[serde(flatten)]
        props: &'a Props,
    }
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            Value::Object(fields) => fields.retain(|_, field| (drop_nulls(field), !field.is_null()).1),
            _ => {}
        }
    }
    let mut both = serde_json::to_value(Both { frame, props }).unwrap_or_default();
    drop_nulls(&mut both);
    both.to_string()
}

#[cfg(test)]
mod tests;
