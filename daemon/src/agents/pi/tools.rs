//! Describes pi's tool calls and their results in agent-neutral terms.

use pleat_protocol::document::{Format, ToolClass, ToolStatus};
use serde_json::Value;

use super::wire::{Block, Content, ToolCall, ToolResult};
use crate::{
    agents::{
        adapter::within,
        event::{Call, CallResult, Edit, File, Text},
        json::first_text,
    },
    attachments::returned_image,
};

pub fn class(tool: &str) -> ToolClass {
    match tool {
        "bash" | "powershell" => ToolClass::Run,
        "read" => ToolClass::Read,
        "edit" | "write" => ToolClass::Edit,
        "grep" | "find" | "ls" => ToolClass::Search,
        _ => ToolClass::Other,
    }
}

pub fn describe(folder: &str, call: &ToolCall) -> Call {
    let (class, input) = (class(&call.name), &call.arguments);
    let field = |name: &str| input[name].as_str().map(str::to_owned);
    let path = field("path").map(|path| within(folder, &path));
    let summary = match class {
        ToolClass::Run => field("command"),
        ToolClass::Read | ToolClass::Edit => path,
        ToolClass::Search => field("pattern").or(path),
        _ => Some(first_text(input).to_owned()),
    };
    let diff = Some(bare_diff(&edits(call, ""))).filter(|diff| !diff.text.is_empty());
    // The summary of a plain read says all there is to say.
    let says_more = class != ToolClass::Read || input.as_object().is_none_or(|fields| fields.len() > 1);
    let input = command(call).or(diff).or_else(|| says_more.then(|| Text::json(input)));
    Call { name: call.name.clone(), class, summary: summary.unwrap_or_default(), input }
}

pub fn command(call: &ToolCall) -> Option<Text> {
    let command = call.arguments["command"].as_str().filter(|_| class(&call.name) == ToolClass::Run);
    Some(Text::new(Format::Command, command?))
}

/// All that the call changes in the file at `path`, or nothing if any part of it cannot be read.
pub fn edits(call: &ToolCall, path: &str) -> Vec<Edit> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let replace = |edit: &Value| {
        let (old, new) = (text(&edit["oldText"])?, text(&edit["newText"])?);
        Some(Edit::Replace { path: path.into(), old, new, everywhere: false })
    };
    let edits = match call.name.as_str() {
        "write" => {
            text(&call.arguments["content"]).map(|content| vec![Edit::Write { path: path.into(), content }])
        }
        "edit" => call.arguments["edits"].as_array().and_then(|edits| edits.iter().map(replace).collect()),
        _ => None,
    };
    edits.unwrap_or_default()
}

pub fn bare_diff(edits: &[Edit]) -> Text {
    Text::new(Format::Diff, edits.iter().map(|edit| edit.bare_diff().text).collect::<Vec<_>>().join(" …\n"))
}

pub fn result(result: ToolResult, is_error: bool, is_stopping: bool) -> CallResult {
    let (text, images) = text_and_images(result.content);
    let status = match is_error {
        true if is_stopping || text.ends_with("Command aborted") => ToolStatus::Stopped,
        true => ToolStatus::Failed,
        false => ToolStatus::Done,
    };
    let hunks = result.details["patch"].as_str().and_then(|patch| patch.get(patch.find("\n@@ ")? + 1..));
    CallResult {
        status,
        input: hunks.map(|hunks| Text::new(Format::Diff, hunks)),
        output: (!text.is_empty()).then(|| Text::new(Format::Plain, text)),
        images,
    }
}

pub fn text_and_images(content: Content) -> (String, Vec<File>) {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in content.into_blocks() {
        if let Block::Text { text } = block {
            texts.push(text);
        } else if let Block::Image { data } = block
            && let Some(image) = returned_image(data)
        {
            images.push(image);
        } else {
            texts.push("(content that cannot be shown)".into());
        }
    }
    (texts.join("\n"), images)
}
