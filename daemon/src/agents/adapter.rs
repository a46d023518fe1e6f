//! What every agent's adapter is given, and what it must give back.

use std::path::Path;

use pleat_conductors::wire::Completion;
use pleat_protocol::{
    context::{Plan, Rules, history::History},
    document::{Chosen, Level, Notice},
};

use super::{
    aside::{Answer, Aside},
    event::{Event, Instruction, Resume},
    local_models::LocalModel,
    route::Rewriting,
};
use crate::{
    components::desk::ServerCommand,
    context::door::Door,
    process::{Environment, Line, MAX_LINE_LEN},
};

pub const COMPACTED: &str = "The conversation above was compacted into a summary.";

/// Translates for one process of one agent. It does no I/O, and no line may make it fail.
///
/// A start that goes well reports [`Event::Login`], [`Event::Menu`] and then [`Event::Ready`]. One that does not
/// reports a failed [`Event::TurnEnded`], whose `login` says whether signing in would help.
pub trait Adapter: Send {
    /// Called once, when the process has started.
    fn begin(&mut self, out: &mut Output);
    /// Takes one line of the agent's standard output, without its line feed.
    fn handle_line(&mut self, line: &str, out: &mut Output);
    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output);

    /// For an agent whose [`Window`](super::route::Window) has a rewriter.
    fn rewriting(&self) -> Rewriting {
        Rewriting::NotNow
    }
    /// Has the agent ask for a rewrite at its door, before it takes any later prompt.
    fn begin_rewrite(&mut self, _out: &mut Output) {}
    /// How that has ended. A failure is told in sentences.
    fn poll_rewritten(&mut self) -> Option<Result<(), String>> {
        None
    }

    /// What a call's name begins with if the tool is one of [`Start::tools`], and only then.
    fn own_tool_prefix(&self) -> Option<&'static str> {
        None
    }

    /// A glob pattern, while the adapter needs more lines of a file that the agent writes. The latest match is read
    /// on from where it was left, and the agent's own lines wait meanwhile, so that events keep their order.
    fn awaited_file(&self) -> Option<String> {
        None
    }
    fn handle_file_line(&mut self, _line: &str, _out: &mut Output) {}
    /// The awaited line did not come in time.
    fn do_without_file(&mut self, _out: &mut Output) {}

    /// For an agent that asks over its own lines how to edit a request. It is told before any line, and of each change.
    fn handle_steering(&mut self, _is_on: bool) {}
    /// A request that the agent is holding up. Its plan comes before the next one is asked for.
    fn poll_departure(&mut self) -> Option<Departure> {
        None
    }
    fn handle_plan(&mut self, _plan: Plan, _out: &mut Output) {}

    /// For an agent that makes side completions over its own lines. Without a request, it cancels that one.
    fn handle_aside(&mut self, _id: u64, _request: Option<&Completion>, _out: &mut Output) {}
    fn poll_aside(&mut self) -> Option<(u64, Answer)> {
        None
    }
}

pub struct Departure {
    pub history: History,
    pub rules: Option<Rules>,
}

pub struct Start<'a> {
    pub folder: &'a str,
    /// Whether the user has let agents start in the folder. Always so, unless it is `for_menu`.
    pub is_trusted: bool,
    pub resume: Option<&'a Resume>,
    /// With a `local_model`, the model here is that one's name on its server.
    pub chosen: &'a Chosen,
    pub local_model: Option<&'a LocalModel>,
    /// It is wanted only for what it reports before [`Event::Ready`], and should set off as little as it can.
    pub for_menu: bool,
    /// It is wanted for one side completion. It must offer the model no tools, run no hooks and keep no record.
    pub aside: Option<&'a Aside>,
    pub environment: &'a Environment,
    /// Pleat's state folder. It takes files that the agent must load, and the agent's file tools must be kept out of it.
    pub own_files: &'a Path,
    /// The MCP server that the agent must be given, with its tools in view from the first request.
    pub tools: Option<&'a ServerCommand>,
    /// Present if the agent's route needs one, and steering is on or has yet to be undone.
    pub door: Option<&'a Door>,
}

impl<'a> Start<'a> {
    /// A new conversation in `/project` with nothing added, for the tests and the fuzzer.
    pub(super) fn plain(chosen: &'a Chosen, environment: &'a Environment, own_files: &'a Path) -> Self {
        let (resume, local_model, aside, tools, door) = Default::default();
        let (folder, is_trusted, for_menu) = ("/project", true, false);
        Self {
            folder,
            is_trusted,
            resume,
            chosen,
            local_model,
            for_menu,
            aside,
            environment,
            own_files,
            tools,
            door,
        }
    }

    /// The state folder as it is named, and where it really is if that differs. This blocks.
    pub fn own_folders(&self) -> Vec<String> {
        let real = self.own_files.canonicalize().ok().filter(|real| real != self.own_files);
        real.iter().map(|it| &**it).chain([self.own_files]).map(|it| it.to_string_lossy().into()).collect()
    }

    /// The state folder's path within the session's, if it lies there. This blocks.
    pub fn own_folder_within(&self) -> Option<String> {
        Some(self.own_files.canonicalize().ok()?.strip_prefix(self.folder).ok()?.to_string_lossy().into())
    }
}

pub struct Launch {
    pub arguments: Vec<String>,
    /// [`Start::environment`], with whatever the adapter must change.
    pub environment: Environment,
    pub adapter: Box<dyn Adapter>,
}

#[derive(Default)]
pub struct Output {
    pub events: Vec<Event>,
    /// For the agent's standard input, without line feeds.
    pub lines: Vec<String>,
}

impl Output {
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    /// A notice in our own words.
    pub fn notice(&mut self, topic: Option<&str>, level: Level, text: impl Into<String>) {
        let notice = Notice { level, from_agent: false, resets_at: None };
        self.emit(Event::Notice { topic: topic.map(Into::into), notice, text: text.into() });
    }

    /// A notice in the agent's words.
    pub fn quote(&mut self, level: Level, text: String) {
        self.emit(Event::Notice {
            topic: None,
            notice: Notice { level, from_agent: true, resets_at: None },
            text,
        });
    }

    pub fn compacted(&mut self) {
        self.notice(None, Level::Info, COMPACTED);
    }

    /// For a message of a kind that matters, in a shape that we do not know.
    pub fn unreadable(&mut self, agent: &str) {
        let text = format!(
            "{agent} sent a message that Pleat cannot read, so something may be missing here. Updating Pleat may \
             help."
        );
        self.notice(Some("unreadable"), Level::Warning, text);
    }

    /// For a request that the adapter has refused, since the agent would otherwise wait for ever.
    pub fn declined(&mut self, agent: &str) {
        let text = format!("{agent} asked for something that Pleat cannot show, so it was declined.");
        self.notice(Some("declined"), Level::Warning, text);
    }

    pub fn write(&mut self, message: &impl serde::Serialize) {
        self.lines.extend(serde_json::to_string(message));
    }
}

pub fn translate(line: Line, adapter: &mut dyn Adapter, output: &mut Output) {
    match line {
        Line::Whole(line) => adapter.handle_line(&line, output),
        Line::TooLong => {
            let text =
                format!("The agent sent a message of over {} MiB, which is not shown.", MAX_LINE_LEN >> 20);
            output.notice(None, Level::Warning, text);
        }
    }
}

/// `path`, relative to `folder` if it is inside it.
pub fn within(folder: &str, path: &str) -> String {
    let inside = Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str);
    inside.filter(|inside| !inside.is_empty()).unwrap_or(path).to_owned()
}
