//! Describes Codex's items, which are its messages and its tool calls, in agent-neutral terms.

use pleat_protocol::document::{Format, Todo, TodoStatus, ToolClass, ToolStatus};

use super::wire::{Change, Command, Item, ItemKind, McpCall, Part, PlanStep};
use crate::{
    agents::{
        adapter::{Output, within},
        diff,
        event::{Call, CallResult, Event, File, Key, Text, TodoChange, Voice},
        json::first_text,
    },
    attachments::returned_image,
};

/// The model may name a shell, so one from anywhere else stays in view as part of the command.
const SYSTEM_FOLDERS: &[&str] = &["/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"];

pub fn show(folder: &str, item: Item, is_done: bool, parent: Option<Key>, out: &mut Output) {
    let is_own = parent.is_none();
    if let Some(call) = describe(folder, &item.kind) {
        out.emit(Event::Tool { tool: item.id.clone(), parent, call });
        return out
            .events
            .extend(is_done.then(|| Event::ToolEnded { tool: item.id, result: result(item.kind) }));
    }
    let block = |voice, text| Event::Block { block: item.id, parent, voice, text };
    let activity = |text: &str| Event::Activity { text: text.into() };
    match (item.kind, is_done) {
        (ItemKind::AgentMessage { text } | ItemKind::Plan { text }, true) => {
            out.emit(block(Voice::Reply, text))
        }
        (ItemKind::Reasoning { summary, content }, true) => {
            out.emit(block(Voice::Thinking, if summary.is_empty() { content } else { summary }.join("\n\n")));
        }
        _ if !is_own => {}
        (ItemKind::Reasoning { .. }, false) => out.emit(activity("thinking")),
        (ItemKind::EnteredReviewMode, false) => out.emit(activity("reviewing")),
        (ItemKind::CollabAgentToolCall { .. }, false) => out.emit(activity("waiting for subagents")),
        (ItemKind::ContextCompaction, false) => out.emit(activity("compacting the conversation")),
        (ItemKind::ContextCompaction, true) => out.compacted(),
        _ => {}
    }
}

/// Absent for an item that is not a call.
pub fn describe(folder: &str, item: &ItemKind) -> Option<Call> {
    let call = |name: &str, class, summary, input| Call { name: name.into(), class, summary, input };
    Some(match item {
        ItemKind::CommandExecution(Command { command, command_actions: actions, .. }) => {
            let only =
                |kinds: &[&str]| !actions.is_empty() && actions.iter().all(|it| kinds.contains(&&*it.r#type));
            let class = match only(&["read", "search", "listFiles", "list_files"]) {
                true if only(&["read"]) => ToolClass::Read,
                true => ToolClass::Search,
                false => ToolClass::Run,
            };
            Call { class, ..command_call(unwrapped(command)) }
        }
        ItemKind::FileChange { changes, .. } => {
            call("apply_patch", ToolClass::Edit, paths(folder, changes), Some(diff(folder, changes)))
        }
        ItemKind::McpToolCall(McpCall { server, tool, arguments, .. }) => {
            let name = server.as_ref().map_or(tool.clone(), |server| format!("{server}.{tool}"));
            call(&name, ToolClass::Other, first_text(arguments).into(), Some(Text::json(arguments)))
        }
        ItemKind::WebSearch { query, action } => {
            call("web_search", ToolClass::Fetch, action["url"].as_str().unwrap_or(query).into(), None)
        }
        ItemKind::ImageView { path } => call("view_image", ToolClass::Read, within(folder, path), None),
        ItemKind::Other { name } => call(name, ToolClass::Other, String::new(), None),
        _ => return None,
    })
}

pub fn command_call(command: String) -> Call {
    let input = Some(Text::new(Format::Command, &*command));
    Call { name: "exec_command".into(), class: ToolClass::Run, summary: command, input }
}

fn result(item: ItemKind) -> CallResult {
    let status = |word: &str| match word {
        "failed" => ToolStatus::Failed,
        "declined" => ToolStatus::Denied,
        _ => ToolStatus::Done,
    };
    match item {
        ItemKind::CommandExecution(Command { status: word, aggregated_output, exit_code, .. }) => {
            let code = exit_code.filter(|&code| code != 0 && word != "declined");
            let output = aggregated_output.unwrap_or_default();
            let output = code.map_or(output.clone(), |code| format!("Exit code {code}\n{output}"));
            CallResult::new(if code.is_some() { ToolStatus::Failed } else { status(&word) }, plain(output))
        }
        ItemKind::FileChange { status: word, .. } => CallResult::new(status(&word), None),
        ItemKind::McpToolCall(McpCall { status: word, result, error, .. }) => {
            let (text, images) = text_and_images(result.unwrap_or_default().content);
            CallResult {
                images,
                ..CallResult::new(status(&word), plain(error.map_or(text, |error| error.message)))
            }
        }
        _ => CallResult::new(ToolStatus::Done, None),
    }
}

pub fn plain(text: String) -> Option<Text> {
    (!text.is_empty()).then(|| Text::new(Format::Plain, text))
}

pub fn text_and_images(parts: Vec<Part>) -> (String, Vec<File>) {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for Part { text, data, path } in parts {
        let base64 = data.as_deref().and_then(|data| data.rsplit(',').next());
        match base64.and_then(|base64| returned_image(base64.into())) {
            Some(image) => images.push(image),
            None => texts.push(text.or(path).unwrap_or_else(|| "(content that cannot be shown)".into())),
        }
    }
    (texts.join("\n"), images)
}

/// The command as the model wrote it, without the shell that Codex runs it in.
pub fn unwrapped(command: &str) -> String {
    let is_shell = |path: &str| {
        SYSTEM_FOLDERS.iter().any(|folder| matches!(path.strip_prefix(folder), Some("bash" | "zsh" | "sh")))
    };
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && (flag == "-lc" || flag == "-c") => script.clone(),
        _ => command.to_owned(),
    }
}

pub fn paths(folder: &str, changes: &[Change]) -> String {
    changes.iter().map(|change| heading(folder, change)).collect::<Vec<_>>().join(", ")
}

fn heading(folder: &str, Change { path, kind, .. }: &Change) -> String {
    match &kind.move_path {
        Some(to) => format!("{} → {}", within(folder, path), within(folder, to)),
        None if kind.r#type == "delete" => format!("{} (deleted)", within(folder, path)),
        None => within(folder, path),
    }
}

/// With several files, each one's hunks follow its name.
pub fn diff(folder: &str, changes: &[Change]) -> Text {
    let file = |change: &Change| {
        let hunks = match change.kind.r#type.as_str() {
            "add" => diff::between("", &change.diff).map(|diff| diff.text),
            "delete" => diff::between(&change.diff, "").map(|diff| diff.text),
            _ => Some(change.diff.clone()),
        };
        let hunks = hunks.unwrap_or_default();
        match changes {
            [_] => hunks,
            _ => format!("Index: {}\n{}\n", heading(folder, change), hunks.trim_end_matches('\n')),
        }
    };
    Text::new(Format::Diff, changes.iter().map(file).collect::<String>())
}

pub fn todos(plan: Vec<PlanStep>) -> Event {
    let todo = |(number, PlanStep { step, status }): (usize, _)| Todo {
        id: number.to_string(),
        text: step,
        status: match status.as_str() {
            "inProgress" | "in_progress" => TodoStatus::InProgress,
            "completed" => TodoStatus::Completed,
            _ => TodoStatus::Pending,
        },
    };
    Event::Todos(TodoChange::Replace(plan.into_iter().enumerate().map(todo).collect()))
}
