//! What is true of a session now, as opposed to what happened in it.

use serde::{Deserialize, Serialize};

use super::{Ask, Attachment, Origin};
use crate::{
    Millis,
    component::Board,
    id::{AskId, CommandId, EntryId, Seq, SessionId, TurnId},
    limits::label,
    terminal::InTerminal,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub agent: AgentLabel,
    /// The absolute path that the agent works in.
    pub folder: String,
    /// Empty until the first prompt.
    pub title: String,
    /// The turn in progress.
    pub turn: Option<Turn>,
    /// Oldest first.
    pub asks: Vec<Ask>,
    /// Prompts that wait for the turn to end, oldest first.
    pub queue: Vec<Queued>,
    /// The agent's own name for its model.
    pub model: Option<String>,
    /// The agent's own name for its permission mode.
    pub mode: Option<String>,
    pub usage: Usage,
    /// The agent's own name for how hard its model thinks.
    pub effort: Option<String>,
    /// What the user picked, which holds for every later run of the agent.
    pub chosen: Chosen,
    pub agent_version: Option<String>,
    pub todos: Vec<Todo>,
    /// Work that goes on outside any turn.
    pub tasks: Vec<Task>,
    /// Who pays, in Pleat's words: "an API key".
    pub login: Option<String>,
    /// Present while the conversation is a terminal's, and the session only follows it.
    pub terminal: Option<InTerminal>,
    pub board: Board,
    /// Where the user's next command runs, within the folder.
    pub shell_folder: String,
    /// Present while the context is steered, with the way in which it is: "gateway".
    pub steering: Option<String>,
}

/// A new value for one field of the [`State`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Field {
    Title {
        title: String,
    },
    Turn {
        turn: Option<Turn>,
    },
    Asks {
        asks: Vec<Ask>,
    },
    Queue {
        queue: Vec<Queued>,
    },
    Model {
        model: Option<String>,
    },
    Mode {
        mode: Option<String>,
    },
    Usage {
        usage: Usage,
    },
    Effort {
        effort: Option<String>,
    },
    Chosen {
        chosen: Chosen,
    },
    AgentVersion {
        version: Option<String>,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Tasks {
        tasks: Vec<Task>,
    },
    Login {
        login: Option<String>,
    },
    Terminal {
        terminal: Option<InTerminal>,
    },
    Board {
        board: Board,
    },
    ShellFolder {
        folder: String,
    },
    Steering {
        route: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

impl State {
    pub fn current_todo(&self) -> Option<&Todo> {
        self.todos.iter().find(|todo| todo.status == TodoStatus::InProgress)
    }

    pub(super) fn set(&mut self, field: Field) {
        match field {
            Field::Title { title } => self.title = title,
            Field::Turn { turn } => self.turn = turn,
            Field::Asks { asks } => self.asks = asks,
            Field::Queue { queue } => self.queue = queue,
            Field::Model { model } => self.model = model,
            Field::Mode { mode } => self.mode = mode,
            Field::Usage { usage } => self.usage = usage,
            Field::Effort { effort } => self.effort = effort,
            Field::Chosen { chosen } => self.chosen = chosen,
            Field::AgentVersion { version } => self.agent_version = version,
            Field::Todos { todos } => self.todos = todos,
            Field::Tasks { tasks } => self.tasks = tasks,
            Field::Login { login } => self.login = login,
            Field::Terminal { terminal } => self.terminal = terminal,
            Field::Board { board } => self.board = board,
            Field::ShellFolder { folder } => self.shell_folder = folder,
            Field::Steering { route } => self.steering = route,
            Field::Unknown => {}
        }
    }

    /// Whether setting `field` would change nothing.
    pub fn holds(&self, field: &Field) -> bool {
        match field {
            Field::Title { title } => self.title == *title,
            Field::Turn { turn } => self.turn == *turn,
            Field::Asks { asks } => self.asks == *asks,
            Field::Queue { queue } => self.queue == *queue,
            Field::Model { model } => self.model == *model,
            Field::Mode { mode } => self.mode == *mode,
            Field::Usage { usage } => self.usage == *usage,
            Field::Effort { effort } => self.effort == *effort,
            Field::Chosen { chosen } => self.chosen == *chosen,
            Field::AgentVersion { version } => self.agent_version == *version,
            Field::Todos { todos } => self.todos == *todos,
            Field::Tasks { tasks } => self.tasks == *tasks,
            Field::Login { login } => self.login == *login,
            Field::Terminal { terminal } => self.terminal == *terminal,
            Field::Board { board } => self.board == *board,
            Field::ShellFolder { folder } => self.shell_folder == *folder,
            Field::Steering { route } => self.steering == *route,
            Field::Unknown => true,
        }
    }

    pub fn status(&self) -> Status {
        match (self.asks.is_empty(), &self.turn) {
            (false, _) => Status::Waiting,
            (true, Some(_)) => Status::Working,
            (true, None) => Status::Idle,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentLabel {
    /// As the command line takes it: `claude`, `demo`.
    pub id: String,
    pub name: String,
    /// Whether it is the scripted demo, which must always be shown as one.
    #[serde(default)]
    pub demo: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Working,
    /// An ask is open.
    Waiting,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub started_at: Millis,
    /// A few words on what is going on, such as "thinking".
    pub activity: String,
    /// Whether Stop was pressed, and the agent has yet to obey.
    #[serde(default)]
    pub stopping: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// The command that sent it.
    pub id: CommandId,
    pub text: String,
    /// It was queued behind a turn that went wrong, so it runs only once the user releases it.
    #[serde(default)]
    pub held: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Absent if the user typed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// Each is the id of an option in the agent's menu. Where one is absent, the agent's own settings decide.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chosen {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub mode: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    Model,
    Effort,
    Mode,
}

impl Chosen {
    pub fn of(&mut self, setting: Setting) -> &mut Option<String> {
        match setting {
            Setting::Model => &mut self.model,
            Setting::Effort => &mut self.effort,
            Setting::Mode => &mut self.mode,
        }
    }
}

/// One line of the agent's plan, in its own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub id: String,
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    InProgress,
    Completed,
    Skipped,
    #[serde(other)]
    Pending,
}

impl Todo {
    pub fn is_left(&self) -> bool {
        matches!(self.status, TodoStatus::Pending | TodoStatus::InProgress)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    /// In the agent's words.
    pub description: String,
    /// Whether it is a subagent, as opposed to a command.
    pub is_agent: bool,
    pub started_at: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The size of the latest request to the model.
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// Over the whole session, cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The agent's own estimate, in millionths of a US dollar.
    pub cost_micro_usd: Option<u64>,
}

impl Usage {
    pub fn context_percent(&self) -> Option<u64> {
        self.context_tokens?.saturating_mul(100).checked_div(self.context_window?)
    }
}

/// One row of the session list. Of two summaries of a session, the one with the higher `seq` is right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: SessionId,
    pub seq: Seq,
    pub title: String,
    pub agent: AgentLabel,
    pub folder: String,
    pub status: Status,
    /// One line: the open ask, what the agent is doing, or how the last turn ended.
    pub activity: String,
    /// How many are done, and how many there are.
    pub todos: (usize, usize),
    pub current_todo: Option<String>,
    pub usage: Usage,
    /// When the status last changed.
    pub updated_at: Millis,
    pub turn: Option<Turn>,
    /// The oldest that waits.
    pub ask: Option<AskBrief>,
    /// How many background tasks run.
    pub tasks: usize,
    /// The entry that closed the last turn, by which a device tells what it has not read.
    pub last_end: EntryId,
    pub archived: bool,
    /// The branch of the worktree that Pleat made for it.
    pub worktree: Option<String>,
    pub model: Option<String>,
}

/// Enough to answer an ask from a list. Each choice is the id of one of the ask's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskBrief {
    pub id: AskId,
    pub at: Millis,
    /// Present only if the summary's activity says exactly what would be run, or which file would be edited.
    pub allow: Option<String>,
    pub deny: Option<String>,
}

impl Ask {
    /// The ask in one line, for a list.
    pub fn headline(&self) -> String {
        let detail = self.detail.as_ref().map(|content| content.preview.as_str());
        let question = self.questions.first().map(|question| question.text.as_str());
        match self.target.as_deref().or(question).or(detail) {
            Some(subject) => label(&self.title_with(subject)),
            None => self.title.clone(),
        }
    }

    pub fn title_with(&self, subject: &str) -> String {
        [self.title.as_str(), if self.title.ends_with('?') { " " } else { ": " }, subject].concat()
    }
}
