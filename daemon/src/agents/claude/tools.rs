//! Describes Claude Code's tool calls and their results in agent-neutral terms.

use std::fmt::Write;

use pleat_protocol::document::{Format, ToolClass, ToolStatus};
use serde::Deserialize;
use serde_json::Value;

use super::wire::{Block, Content, ResultMeta};
use crate::{
    agents::{
        adapter::within,
        event::{Call, CallResult, Edit, Text},
        json::first_text,
    },
    attachments::returned_image,
};

pub fn call(folder: &str, name: String, input: &Value) -> Call {
    let field = |name: &str| input[name].as_str().unwrap_or_default().to_owned();
    let path = |name: &str| within(folder, &field(name));
    let (class, summary, shown) = match name.as_str() {
        "Bash" => (ToolClass::Run, field("command"), Some(Text::new(Format::Command, field("command")))),
        "Read" => (ToolClass::Read, path("file_path"), None),
        "Edit" | "Write" => {
            (ToolClass::Edit, path("file_path"), edit(&name, input).map(|edit| edit.bare_diff()))
        }
        "NotebookEdit" => (ToolClass::Edit, path("notebook_path"), None),
        "Glob" | "Grep" => (ToolClass::Search, field("pattern"), None),
        "WebFetch" => (ToolClass::Fetch, field("url"), None),
        "WebSearch" => (ToolClass::Fetch, field("query"), None),
        "Agent" | "Task" => {
            (ToolClass::Agent, field("description"), Some(Text::new(Format::Markdown, field("prompt"))))
        }
        "ExitPlanMode" => (ToolClass::Other, String::new(), Some(Text::new(Format::Markdown, field("plan")))),
        "TaskCreate" => (ToolClass::Other, field("subject"), None),
        "TaskUpdate" => {
            (ToolClass::Other, format!("#{} {}", field("taskId"), field("status").replace('_', " ")), None)
        }
        "AskUserQuestion" => (
            ToolClass::Other,
            input["questions"][0]["question"].as_str().unwrap_or_default().to_owned(),
            None,
        ),
        _ => (ToolClass::Other, first_text(input).to_owned(), None),
    };
    // The summary of a plain read says all there is to say.
    let is_plain_read = class == ToolClass::Read && input.as_object().is_some_and(|fields| fields.len() == 1);
    let input =
        shown.filter(|shown| !shown.text.is_empty()).or_else(|| (!is_plain_read).then(|| Text::json(input)));
    Call { name, class, summary, input }
}

pub fn edit(tool: &str, input: &Value) -> Option<Edit> {
    let field = |name: &str| input[name].as_str().map(str::to_owned);
    let path = field("file_path")?;
    match tool {
        "Write" => Some(Edit::Write { path, content: field("content")? }),
        "Edit" => {
            let everywhere = input["replace_all"] == true;
            Some(Edit::Replace { path, old: field("old_string")?, new: field("new_string")?, everywhere })
        }
        _ => None,
    }
}

/// `details` is the result in the tool's own shape.
pub fn result(
    content: Option<Content>,
    is_error: bool,
    meta: Option<&ResultMeta>,
    details: &Value,
) -> CallResult {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    let blocks = match content {
        Some(Content::Text(text)) => vec![Block::Text { text }],
        Some(Content::Blocks(blocks)) => blocks,
        None => Vec::new(),
    };
    for block in blocks {
        match block {
            Block::Text { text } => texts.push(text),
            Block::Image { source } => match source.data.and_then(returned_image) {
                Some(image) => images.push(image),
                None => texts.push("(an image that cannot be shown)".into()),
            },
            _ => texts.push("(content that is not text, not shown)".into()),
        }
    }
    let output =
        Some(texts.join("\n")).filter(|text| !text.is_empty()).map(|text| Text::new(Format::Plain, text));
    CallResult { status: status(is_error, meta), input: applied_diff(details), output, images }
}

fn status(is_error: bool, meta: Option<&ResultMeta>) -> ToolStatus {
    match meta.map_or((None, None), |meta| (meta.non_execution_kind.as_deref(), meta.call_ended.as_deref())) {
        (Some("user-rejected" | "interrupted" | "cancelled"), _) | (_, Some(_)) if is_error => {
            ToolStatus::Stopped
        }
        (Some("permission-rule"), _) => ToolStatus::Denied,
        _ if is_error => ToolStatus::Failed,
        _ => ToolStatus::Done,
    }
}

/// The diff of an edit as it was made, with its line numbers.
fn applied_diff(result: &Value) -> Option<Text> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Hunk {
        old_start: u64,
        old_lines: u64,
        new_start: u64,
        new_lines: u64,
        lines: Vec<String>,
    }
    let mut diff = String::new();
    for hunk in Vec::<Hunk>::deserialize(&result["structuredPatch"]).ok()? {
        let Hunk { old_start, old_lines, new_start, new_lines, lines } = hunk;
        writeln!(diff, "@@ -{old_start},{old_lines} +{new_start},{new_lines} @@\n{}", lines.join("\n"))
            .ok()?;
    }
    (!diff.is_empty()).then(|| Text::new(Format::Diff, diff))
}
