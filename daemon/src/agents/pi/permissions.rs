//! Decides each tool call that the bridge holds up. pi itself asks for nothing, so the modes here are Pleat's.
//!
//! Invariant: whatever is not understood, be it a mode, a request or an answer, lets nothing run unasked.

use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use pleat_protocol::{
    document::{Answer, Choice, Setting, ToolClass},
    menu::MenuOption,
};

use super::{
    PROFILE,
    bridge::PERMITTED,
    tools,
    wire::{ToolCall, UiAnswer, UiRequest},
};
use crate::agents::{
    adapter::{Output, within},
    event::{Asked, Event, Key, Text, allow, denial, deny},
    json,
};

const UNASKED: &str = "never-ask";
const ASKING: &str = "ask-first";
const ALWAYS: &str = "always";

pub fn modes() -> Vec<MenuOption> {
    let modes = [
        (UNASKED, "Never ask", "As in its terminal: runs any command and changes any file, with no sandbox"),
        (ASKING, "Ask first", "Added by Pleat: asks before every tool but those that read and search"),
    ];
    modes
        .map(|(id, name, description)| MenuOption {
            id: id.into(),
            name: name.into(),
            description: description.into(),
        })
        .into()
}

#[derive(Default)]
pub struct Permissions {
    folder: String,
    home: PathBuf,
    /// Pleat's own, which the file tools are kept out of.
    pub forbidden: Vec<String>,
    runs_unasked: bool,
    /// There the bridge holds up no call, since that pi must work on without the daemon.
    is_in_terminal: bool,
    allowed_tools: HashSet<String>,
    /// The tool that each open ask is about.
    open: HashMap<Key, String>,
}

impl Permissions {
    pub fn new(folder: &str, home: PathBuf, mode: Option<&str>) -> Self {
        let mut permissions = Self { folder: folder.into(), home, ..Self::default() };
        permissions.set_mode(mode);
        permissions
    }

    pub fn in_terminal() -> Self {
        Self { runs_unasked: true, is_in_terminal: true, ..Self::default() }
    }

    pub fn set_mode(&mut self, mode: Option<&str>) {
        self.runs_unasked = self.is_in_terminal || mode.is_none_or(|mode| mode == UNASKED);
        self.allowed_tools.clear();
    }

    pub fn announce(&self, out: &mut Output) {
        let mode = if self.runs_unasked { UNASKED } else { ASKING };
        out.emit(Event::Uses { setting: Setting::Mode, value: Some(mode.into()) });
        if self.is_in_terminal {
            let text = "This pi is running in a terminal, and takes prompts from there and from here. It runs commands \
                and changes files without asking. Ask first applies only once you continue in Pleat.";
            out.emit(Event::Caveat { text: text.into() });
        } else if self.runs_unasked {
            let text = "pi runs commands and changes files without asking, as it does in a terminal. To approve \
                each one, set the mode to Ask first.";
            out.emit(Event::Caveat { text: text.into() });
        }
    }

    pub fn handle_request(&mut self, request: UiRequest, out: &mut Output) {
        let call = request.placeholder.as_deref().and_then(json::parse::<ToolCall>);
        let is_allowed = |call: &ToolCall| {
            matches!(tools::class(&call.name), ToolClass::Read | ToolClass::Search)
                || self.allowed_tools.contains(&call.name)
        };
        let is_file_tool = |call: &&ToolCall| {
            matches!(tools::class(&call.name), ToolClass::Read | ToolClass::Edit | ToolClass::Search)
        };
        let path = call
            .as_ref()
            .filter(is_file_tool)
            .and_then(|call| call.arguments["path"].as_str())
            .map(|path| self.resolve(path));
        if path.is_some_and(|path| self.forbidden.iter().any(|own| Path::new(&path).starts_with(own))) {
            UiAnswer::Value("That is Pleat's own state, which no agent may read or change.".into())
                .write(&request.id, out);
        } else if self.runs_unasked || call.as_ref().is_some_and(is_allowed) {
            UiAnswer::Value(PERMITTED.into()).write(&request.id, out);
        } else if let Some(call) = call {
            out.emit(Event::Asked(Box::new(self.ask(request.id.clone(), &call))));
            self.open.insert(request.id, call.name);
        } else {
            UiAnswer::Cancelled(true).write(&request.id, out);
            out.declined(PROFILE.name);
        }
    }

    pub fn handle_answer(&mut self, ask: &str, answer: &Answer, out: &mut Output) {
        let Some(tool) = self.open.remove(ask) else { return };
        let verdict = if answer.choice == ALWAYS {
            self.allowed_tools.insert(tool);
            PERMITTED.into()
        } else if answer.choice == allow("").id {
            PERMITTED.into()
        } else {
            // It never equals `PERMITTED`, whatever the user wrote.
            denial(answer)
        };
        UiAnswer::Value(verdict).write(ask, out);
    }

    fn ask(&self, ask: Key, call: &ToolCall) -> Asked {
        let name = &call.name;
        let path = call.arguments["path"].as_str().map(|path| self.resolve(path));
        let edits = path.as_deref().map(|path| tools::edits(call, path)).unwrap_or_default();
        let (wants, target, detail) = match (tools::command(call), path) {
            (Some(command), _) => ("asks to run".to_owned(), None, command),
            (_, Some(path)) if !edits.is_empty() => {
                (format!("asks to {name}"), Some(within(&self.folder, &path)), tools::bare_diff(&edits))
            }
            _ => ("asks to use".into(), Some(name.clone()), Text::json(&call.arguments)),
        };
        let grants = format!("Allows every use of {name}, until pi next restarts or you change the mode.");
        let always =
            Choice { id: ALWAYS.into(), label: "Don't ask again".into(), allows: true, grants: Some(grants) };
        Asked {
            tool: Some(call.id.clone()),
            target,
            detail: Some(detail),
            edit: <[_; 1]>::try_from(edits).ok().map(|[edit]| edit),
            choices: vec![allow("Allow"), always, deny("Deny")],
            ..Asked::new(ask, wants)
        }
    }

    /// As pi's own tools do, so that the ask names the file that would change.
    fn resolve(&self, path: &str) -> String {
        let is_odd_space =
            |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
        let path = path.strip_prefix('@').unwrap_or(path).replace(is_odd_space, " ");
        let from_url =
            || url::Url::parse(&path).ok().filter(|_| path.starts_with("file://"))?.to_file_path().ok();
        let whole = match Path::new(&path).strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => from_url().unwrap_or_else(|| Path::new(&self.folder).join(&path)),
        };
        let mut plain = PathBuf::new();
        for part in whole.components() {
            if part == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(part);
            }
        }
        plain.to_string_lossy().into_owned()
    }
}
