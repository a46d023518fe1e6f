//! What a tool call is about, going by the names that agents give their tools and arguments.

use std::sync::LazyLock;

use pleat_protocol::context::history::Kind;
use regex_lite::Regex;
use serde_json::Value;

use crate::view::{Block, View};

const PATHS: [&str; 3] = ["file_path", "path", "absolute_path"];
const COMMANDS: [&str; 2] = ["command", "cmd"];

/// Arguments by which only a part of a file is read.
const PARTS: [&str; 4] = ["offset", "limit", "start_line", "end_line"];

/// No call that only reads is longer.
const MAX_READ_CALL_LEN: usize = 4 << 10;

pub struct Read {
    pub path: String,
    pub is_whole: bool,
}

/// The one file that this result shows.
pub fn read_by(view: &View, result: usize) -> Option<Read> {
    let block =
        Some(&view.blocks[result]).filter(|block| block.kind == Kind::ToolResult && !block.is_error)?;
    let call = view.call_of(result).filter(|call| call.text.len() <= MAX_READ_CALL_LEN)?;
    let arguments = arguments(call)?;
    if block.tool.as_deref().is_some_and(|tool| tool.to_lowercase().starts_with("read")) {
        let is_whole = PARTS.iter().all(|name| arguments[name].is_null());
        return Some(Read { path: first_of(&arguments, &PATHS)?.into(), is_whole });
    }
    let is_plain =
        |word: &str| !word.starts_with('-') && !word.contains(['|', ';', '&', '>', '<', '*', '$', '`']);
    let (path, is_whole) = match first_of(&arguments, &COMMANDS)?.split_whitespace().collect::<Vec<_>>()[..] {
        ["cat", path] | ["cat", "-n", path] => (path, true),
        ["sed", "-n", _, path] => (path, false),
        _ => return None,
    };
    is_plain(path).then(|| Read { path: path.trim_matches(['\'', '"']).into(), is_whole })
}

/// The file or the command that a call names.
pub fn subject(call: &Block) -> Option<String> {
    let arguments = arguments(call)?;
    first_of(&arguments, &PATHS).or(first_of(&arguments, &COMMANDS)).map(Into::into)
}

/// Hiding this would hide what the agent has just asked to have back.
pub fn is_recalled(block: &Block) -> bool {
    block.tool.as_deref().is_some_and(|tool| tool.ends_with("recall"))
}

/// Those of a script that makes one call count too, if they are JSON but for their bare keys.
fn arguments(call: &Block) -> Option<Value> {
    static BARE_KEY: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([{,]\s*)(\w+)\s*:").ok());
    let object = call.text.get(call.text.find('{')?..=call.text.rfind('}')?)?;
    let quoted = || {
        BARE_KEY
            .as_ref()
            .filter(|_| object.len() <= MAX_READ_CALL_LEN)
            .map(|key| key.replace_all(object, "$1\"$2\":"))
    };
    serde_json::from_str(object).ok().or_else(|| serde_json::from_str(&quoted()?).ok())
}

fn first_of<'a>(arguments: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| arguments[name].as_str())
}
