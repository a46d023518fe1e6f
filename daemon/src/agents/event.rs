//! The agent-neutral language between a session and an adapter.

use data_encoding::BASE64;
use pleat_protocol::{
    context::Rules,
    document::{
        Answer, AskKind, Choice, Format, Media, Notice, Progress, Question, Setting, Task, Todo, TodoStatus,
        ToolClass, ToolStatus,
    },
    id::EntryId,
    menu::Menu,
};
use serde::{Deserialize, Serialize};

/// An adapter's own name for a block, a tool call or an ask. It means nothing once the process has gone.
pub type Key = String;

/// What a session tells its agent, once that is [`Event::Ready`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Instruction {
    /// During a turn, only for an agent that can be steered.
    Prompt {
        prompt: EntryId,
        text: String,
        files: Vec<File>,
    },
    Choose {
        setting: Setting,
        value: String,
    },
    StopTask {
        task: String,
    },
    /// Undo the edits made since this prompt, which is named as [`Event::PromptReceived`] named it.
    RestoreFiles {
        prompt: String,
    },
    Interrupt,
    Answer {
        ask: Key,
        answer: Answer,
    },
}

/// What an agent did. The session copes with any order, and caps every length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The agent can take a prompt.
    Ready,
    /// What to resume this conversation by. It can change.
    Conversation {
        id: String,
    },
    /// What a new conversation begins with, and must be resumed with. Whoever runs the adapter reports it.
    Installation(Installation),
    /// It comes before [`Event::Ready`], unless the agent cannot tell, and again if a new model changes it.
    Login(Login),
    /// Whether its context can be steered as it is set up now. If not, steering ends, and this says why.
    Steerable {
        obstacle: Option<String>,
    },
    /// A vendor's terms that the user has yet to see. Whoever runs the adapter reports it.
    Terms(Terms),
    /// A way in which the agent differs here from its terminal interface, in our words. A session shows each once.
    Caveat {
        text: String,
    },
    /// A prompt in a record, which did not come from Pleat.
    Prompted {
        text: String,
        files: Vec<File>,
    },
    /// The agent could not find the conversation that it was to resume, and will not get ready.
    ConversationLost,
    /// Where the conversation stands now, to branch off at. Absent if it is empty.
    Bookmark {
        at: Option<String>,
    },
    /// The user has moved the conversation to the latest bookmark, which its record shows only once something follows.
    Moved,
    PromptReceived {
        prompt: EntryId,
        known_as: String,
    },
    /// The model will never see it.
    PromptDropped {
        prompt: EntryId,
    },
    FilesRestored {
        restored: bool,
    },
    /// The agent began a turn by itself.
    TurnStarted,
    /// More of a block that is still being written.
    Delta {
        block: Key,
        voice: Voice,
        text: String,
    },
    /// The whole of a block, which overrules its deltas. There need not have been any.
    Block {
        block: Key,
        parent: Option<Key>,
        voice: Voice,
        text: String,
    },
    /// The block's deltas are void.
    Abandoned {
        block: Key,
    },
    /// A call began, or more is known about it.
    Tool {
        tool: Key,
        parent: Option<Key>,
        call: Call,
    },
    /// A call to the tool of Pleat's with this name. Whoever runs the adapter makes it from an [`Event::Tool`].
    Drawing {
        tool: Key,
        parent: Option<Key>,
        name: String,
    },
    /// What a running call has printed: more of it, or with `is_whole` all of it so far. Its end is shown.
    ToolOutput {
        tool: Key,
        text: String,
        is_whole: bool,
    },
    /// The call goes on as one of the [`Event::Tasks`].
    ToolDetached {
        tool: Key,
    },
    Progress {
        tool: Key,
        progress: Progress,
    },
    ToolEnded {
        tool: Key,
        result: CallResult,
    },
    Asked(Box<Asked>),
    AskWithdrawn {
        ask: Key,
    },
    /// A few words for the activity line.
    Activity {
        text: String,
    },
    /// All the work that goes on in the background. The session keeps their starting times.
    Tasks(Vec<Task>),
    Todos(TodoChange),
    /// What the agent is using now.
    Uses {
        setting: Setting,
        value: Option<String>,
    },
    /// The user changed a setting through the agent itself, or the agent refused a choice. Later runs follow this.
    Chose {
        setting: Setting,
        value: Option<String>,
    },
    Version {
        version: String,
    },
    Menu(Menu),
    ContextUsed {
        tokens: u64,
    },
    ContextWindow {
        tokens: u64,
    },
    /// What an edited history costs with the model that is in use, from an agent that can tell before a request.
    Rules(Rules),
    /// Since the last such event.
    Spent {
        input_tokens: u64,
        output_tokens: u64,
        cost_micro_usd: Option<u64>,
    },
    /// Of the whole conversation, from an agent that keeps the count itself.
    CostSoFar {
        micro_usd: u64,
    },
    /// A notice with the `topic` of the one just before it replaces that one.
    Notice {
        topic: Option<Key>,
        notice: Notice,
        text: String,
    },
    TurnEnded(Ending),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Installation {
    /// For a daemon that cannot find it on its own `PATH`.
    pub program: Option<String>,
    /// Where it keeps its records, if the environment names a place.
    pub config_folder: Option<String>,
}

/// Who pays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub kind: LoginKind,
    /// Ours, and the same for as long as the same party pays: "an API key". Never an address or part of a key.
    pub words: String,
}

impl Login {
    pub fn new(kind: LoginKind, words: impl Into<String>) -> Self {
        Self { kind, words: words.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoginKind {
    ApiKey,
    /// A cloud account, or a provider that the user configured.
    Provider,
    Local,
    /// A person's plan with a vendor, which comes with terms of its own.
    Subscription,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// What the store remembers its acceptance by.
    pub id: String,
    pub title: String,
    pub text: String,
    pub link: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voice {
    Reply,
    Thinking,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub format: Format,
    pub text: String,
}

impl Text {
    pub fn new(format: Format, text: impl Into<String>) -> Self {
        Self { format, text: text.into() }
    }

    pub fn json(value: &serde_json::Value) -> Self {
        Self::new(Format::Json, format!("{value:#}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub class: ToolClass,
    pub summary: String,
    pub input: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub status: ToolStatus,
    /// Replaces what was shown of the call, when the result knows better.
    pub input: Option<Text>,
    pub output: Option<Text>,
    pub images: Vec<File>,
}

impl CallResult {
    pub fn new(status: ToolStatus, output: Option<Text>) -> Self {
        Self { status, input: None, output, images: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub name: String,
    pub media: Media,
    pub size: usize,
    pub pixels: Option<(u32, u32)>,
    /// Standard Base64.
    pub data: String,
}

impl File {
    /// The content of a [`Media::Text`] file.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&BASE64.decode(self.data.as_bytes()).unwrap_or_default()).into_owned()
    }

    /// The same under its name, for an agent whose prompts have no place for a file.
    pub fn quoted(&self) -> String {
        let text = self.text();
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("Attached file {:?}:\n{fence}\n{text}\n{fence}", self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TodoChange {
    Replace(Vec<Todo>),
    Add(Todo),
    Update { id: String, text: Option<String>, status: Option<TodoStatus> },
    Remove { id: String },
}

/// The conversation that a new process takes up.
#[derive(Clone, Debug, PartialEq)]
pub struct Resume {
    pub conversation: String,
    pub installation: Installation,
    /// With a bookmark, it carries on in a copy that ends there, and the original stays as it is.
    pub branch_at: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub ask: Key,
    /// The call that it is about.
    pub tool: Option<Key>,
    pub kind: AskKind,
    /// Our words for it, to follow the agent's name: "asks to edit".
    pub wants: String,
    pub target: Option<String>,
    pub detail: Option<Text>,
    /// A change to a file that the agent described without its surroundings. Whoever runs the adapter reads the
    /// file, and puts the true diff in `detail`.
    pub edit: Option<Edit>,
    pub agent_said: Option<String>,
    pub questions: Vec<Question>,
    pub choices: Vec<Choice>,
}

impl Asked {
    /// A request for permission, which can be allowed or denied.
    pub fn new(ask: Key, wants: impl Into<String>) -> Self {
        Self {
            ask,
            tool: None,
            kind: AskKind::Permission,
            wants: wants.into(),
            target: None,
            detail: None,
            edit: None,
            agent_said: None,
            questions: Vec::new(),
            choices: vec![allow("Allow"), deny("Deny")],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Write { path: String, content: String },
    Replace { path: String, old: String, new: String, everywhere: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    Stopped,
    Failed(Trouble),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// Our words, naming the cause and the fix.
    pub message: String,
    pub agent_said: Option<String>,
    /// Whether the login is at fault. The process is then replaced, so that a new login takes effect.
    pub login: bool,
}

impl Trouble {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), agent_said: None, login: false }
    }
}

/// The choice that allows this one request.
pub fn allow(label: &str) -> Choice {
    Choice { id: "allow".into(), label: label.into(), allows: true, grants: None }
}

pub fn deny(label: &str) -> Choice {
    Choice { id: "deny".into(), label: label.into(), allows: false, grants: None }
}

/// What the model reads when its request is denied.
pub fn denial(answer: &Answer) -> String {
    match answer.reason.as_deref().map(str::trim) {
        None | Some("") => "The user denied this.".into(),
        Some(reason) => format!("The user denied this, and said: {reason}"),
    }
}

/// For an agent that cannot restore files, and so needs no name for a prompt.
pub fn received(prompt: EntryId) -> Event {
    Event::PromptReceived { prompt, known_as: String::new() }
}
