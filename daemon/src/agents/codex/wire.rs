//! What Codex sends, as far as we use it. Anything else in it is ignored.
//!
//! Its session files spell the same things in snake case, hence the aliases.

use serde::Deserialize;
use serde_json::{Value, json};

use super::remarks::Remark;
use crate::agents::event::Event;

pub struct Notification {
    pub thread: Option<String>,
    pub turn: Option<String>,
    pub news: News,
}

impl Notification {
    pub fn read(method: String, params: Value) -> Self {
        let text = |field: &str| params[field].as_str().map(str::to_owned);
        let (thread, turn) = (text("threadId"), text("turnId"));
        let mut message = json!({ "method": method });
        message["params"] = params;
        let news = News::deserialize(&message).unwrap_or_else(|_| match method.as_str() {
            // A turn must end even when the reason cannot be read.
            "turn/completed" => News::TurnCompleted { turn: TurnState::default() },
            "item/completed" => News::Unreadable,
            _ => Remark::deserialize(&message).map_or(News::Other, News::Remark),
        });
        Self { thread, turn, news }
    }
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum News {
    #[serde(rename = "turn/started")]
    TurnStarted { turn: TurnState },
    #[serde(rename = "turn/completed")]
    TurnCompleted { turn: TurnState },
    #[serde(rename = "item/started")]
    ItemStarted { item: Item },
    #[serde(rename = "item/completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "item/agentMessage/delta", alias = "item/plan/delta")]
    ReplyDelta { item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryTextDelta", alias = "item/reasoning/textDelta")]
    ThinkingDelta { item_id: String, delta: String },
    #[serde(rename = "item/reasoning/summaryPartAdded")]
    ThinkingPart { item_id: String, summary_index: u64 },
    #[serde(rename = "item/commandExecution/outputDelta")]
    CommandOutput { item_id: String, delta: String },
    #[serde(rename = "turn/plan/updated")]
    Todos { plan: Vec<PlanStep> },
    #[serde(rename = "thread/tokenUsage/updated")]
    TokenUsage { token_usage: TokenUsage },
    #[serde(rename = "thread/settings/updated")]
    Settings { thread_settings: ThreadSettings },
    #[serde(rename = "serverRequest/resolved")]
    RequestResolved { request_id: Value },
    #[serde(rename = "error")]
    Error {
        error: TurnError,
        #[serde(default)]
        will_retry: bool,
    },
    #[serde(skip)]
    Remark(Remark),
    /// Part of the conversation, in a shape that we do not know.
    #[serde(skip)]
    Unreadable,
    #[serde(skip)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnState {
    pub id: String,
    pub status: String,
    pub error: Option<TurnError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    /// A word, or an object whose one key is that word.
    #[serde(alias = "codex_error_info")]
    pub codex_error_info: Value,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Item {
    pub id: String,
    pub kind: ItemKind,
}

impl TryFrom<Value> for Item {
    type Error = serde_json::Error;

    fn try_from(item: Value) -> Result<Self, Self::Error> {
        let kind = match ItemKind::deserialize(&item)? {
            ItemKind::Unknown => ItemKind::Other { name: String::deserialize(&item["type"])? },
            known => known,
        };
        Ok(Self { id: String::deserialize(&item["id"])?, kind })
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ItemKind {
    UserMessage {
        client_id: Option<String>,
    },
    AgentMessage {
        text: String,
    },
    Plan {
        text: String,
    },
    Reasoning {
        #[serde(default)]
        summary: Vec<String>,
        #[serde(default)]
        content: Vec<String>,
    },
    CommandExecution(Command),
    FileChange {
        changes: Vec<Change>,
        #[serde(default)]
        status: String,
    },
    #[serde(alias = "dynamicToolCall")]
    McpToolCall(McpCall),
    WebSearch {
        #[serde(default)]
        query: String,
        #[serde(default)]
        action: Value,
    },
    ImageView {
        path: String,
    },
    SubAgentActivity {
        kind: String,
        agent_thread_id: String,
        agent_path: String,
    },
    CollabAgentToolCall {
        tool: String,
        #[serde(default)]
        receiver_thread_ids: Vec<String>,
        prompt: Option<String>,
    },
    EnteredReviewMode,
    ExitedReviewMode,
    ContextCompaction,
    /// What a hook added for the model.
    HookPrompt,
    #[serde(skip)]
    Other {
        name: String,
    },
    /// It becomes `Other`.
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Command {
    /// With the shell that Codex wraps it in.
    pub command: String,
    pub command_actions: Vec<Tagged>,
    pub status: String,
    pub aggregated_output: Option<String>,
    pub exit_code: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tagged {
    pub r#type: String,
}

#[derive(Clone, Deserialize)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
    /// Hunks for an update, and otherwise the whole file.
    pub diff: String,
}

#[derive(Clone, Deserialize)]
pub struct ChangeKind {
    pub r#type: String,
    pub move_path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct McpCall {
    pub server: Option<String>,
    pub tool: String,
    pub arguments: Value,
    pub status: String,
    pub result: Option<McpResult>,
    pub error: Option<TurnError>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct McpResult {
    pub content: Vec<Part>,
}

/// A piece of a message or a result, in any of the formats that Codex passes on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part {
    pub text: Option<String>,
    /// Base64, alone or in a `data:` address.
    #[serde(alias = "image_url")]
    pub data: Option<String>,
    /// Of an image that was attached by name.
    pub path: Option<String>,
}

#[derive(Deserialize)]
pub struct PlanStep {
    pub step: String,
    pub status: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TokenUsage {
    #[serde(alias = "total_token_usage")]
    pub total: Tokens,
    /// Of the latest request.
    #[serde(alias = "last_token_usage")]
    pub last: Tokens,
    #[serde(alias = "model_context_window")]
    model_context_window: Option<u64>,
}

impl TokenUsage {
    pub fn context(&self) -> impl Iterator<Item = Event> {
        let window = self.model_context_window.map(|tokens| Event::ContextWindow { tokens });
        window.into_iter().chain([Event::ContextUsed { tokens: self.last.total_tokens }])
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    #[serde(alias = "total_tokens")]
    pub total_tokens: u64,
    #[serde(alias = "input_tokens")]
    pub input_tokens: u64,
    #[serde(alias = "output_tokens")]
    output_tokens: u64,
}

impl Tokens {
    pub fn spent(self) -> Event {
        Event::Spent {
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cost_micro_usd: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ThreadSettings {
    pub model: String,
    #[serde(alias = "reasoningEffort")]
    pub effort: Option<String>,
    /// A word, or an object for a policy in parts.
    pub approval_policy: Value,
    pub approvals_reviewer: Option<String>,
    #[serde(alias = "sandbox")]
    pub sandbox_policy: Tagged,
    pub active_permission_profile: Option<PermissionProfile>,
    pub collaboration_mode: Option<Collaboration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PermissionProfile {
    pub id: String,
    pub description: Option<String>,
    /// An organisation can forbid one.
    pub allowed: Option<bool>,
}

#[derive(Deserialize)]
pub struct Collaboration {
    pub mode: String,
}
