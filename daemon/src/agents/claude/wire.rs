//! The lines that Claude Code reads and writes, as far as we use them. Anything else in them is ignored.

use std::collections::HashMap;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::agents::json;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromAgent {
    StreamEvent(Stream),
    Assistant(Message),
    User(Message),
    CommandLifecycle {
        command_uuid: String,
        state: String,
    },
    System(System),
    Result(TurnResult),
    ControlRequest {
        request_id: String,
        request: AgentRequest,
    },
    ControlCancelRequest {
        request_id: String,
    },
    ControlResponse {
        response: ControlAnswer,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    ConversationReset,
    /// Part of the conversation, in a shape that we do not know.
    #[serde(skip)]
    Unreadable,
    #[serde(other)]
    Other,
}

impl FromAgent {
    /// A line that a turn hangs on keeps that much of its meaning, even when the rest cannot be read.
    pub fn parse(line: &str) -> Self {
        #[derive(Deserialize)]
        struct Header {
            r#type: String,
            request_id: Option<String>,
            is_error: Option<bool>,
        }
        json::parse(line).unwrap_or_else(|| {
            let Some(header) = json::parse::<Header>(line) else { return Self::Other };
            match (header.r#type.as_str(), header.request_id) {
                ("control_request", Some(request_id)) => {
                    Self::ControlRequest { request_id, request: AgentRequest::Other }
                }
                ("result", _) => {
                    Self::Result(TurnResult { is_error: header.is_error == Some(true), ..Default::default() })
                }
                ("assistant" | "user", _) => Self::Unreadable,
                _ => Self::Other,
            }
        })
    }
}

#[derive(Deserialize)]
pub struct Stream {
    pub event: StreamEvent,
    pub parent_tool_use_id: Option<String>,
    pub abandoned_blocks: Option<AbandonedBlocks>,
}

#[derive(Deserialize)]
pub struct AbandonedBlocks {
    pub from_block_index: usize,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    MessageStart {
        message: Body,
    },
    ContentBlockStart {
        index: usize,
        content_block: Block,
    },
    ContentBlockDelta {
        index: usize,
        delta: Delta,
    },
    #[serde(other)]
    Other,
}

/// Text or thinking has one of these fields. Other kinds of delta have neither.
#[derive(Deserialize)]
pub struct Delta {
    #[serde(alias = "thinking")]
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub message: Body,
    pub uuid: Option<String>,
    pub parent_tool_use_id: Option<String>,
    pub error: Option<String>,
    pub session_id: Option<String>,
    pub local_command_outcome: Option<CommandOutcome>,
    /// Each tool has a shape of its own.
    #[serde(default)]
    pub tool_use_result: Value,
    #[serde(default)]
    pub tool_result_meta: Vec<ResultMeta>,
}

#[derive(Deserialize)]
pub struct CommandOutcome {
    pub kind: String,
}

#[derive(Deserialize)]
pub struct ResultMeta {
    pub id: String,
    pub non_execution_kind: Option<String>,
    pub call_ended: Option<String>,
}

#[derive(Deserialize)]
pub struct Body {
    #[serde(default)]
    pub id: String,
    pub model: Option<String>,
    pub content: Content,
    pub usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    ToolUse {
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
        is_error: Option<bool>,
    },
    Image {
        source: ImageSource,
    },
    Document,
    RedactedThinking,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct ImageSource {
    pub data: Option<String>,
}

/// A request's tokens as the API counts them, or a model's as a result sums them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(rename = "outputTokens")]
    pub output_tokens: u64,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}

impl Tokens {
    pub fn input(&self) -> u64 {
        let parts = [self.input_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens];
        parts.into_iter().flatten().fold(0, u64::saturating_add)
    }
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init {
        session_id: Option<String>,
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
    },
    Status {
        status: Option<String>,
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
    },
    ApiRetry(Retry),
    CompactBoundary {
        compact_metadata: Compaction,
    },
    BackgroundTasksChanged {
        tasks: Vec<ListedTask>,
    },
    TaskStarted {
        task_id: String,
        tool_use_id: String,
        task_type: String,
    },
    TaskProgress {
        tool_use_id: String,
        description: String,
        usage: TaskUsage,
    },
    TaskNotification {
        task_id: String,
        status: String,
        #[serde(default)]
        summary: String,
    },
    CommandsChanged {
        commands: Vec<Command>,
    },
    #[serde(rename = "model_refusal_fallback", alias = "model_refusal_no_fallback")]
    Refusal {
        content: String,
    },
    #[serde(alias = "local_command_output", alias = "notification")]
    Informational {
        #[serde(alias = "text")]
        content: String,
        level: Option<String>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct ListedTask {
    pub task_id: String,
    pub task_type: String,
    pub description: String,
    /// Claude Code's own housekeeping.
    #[serde(default)]
    pub ambient: bool,
}

#[derive(Deserialize)]
pub struct TaskUsage {
    pub tool_uses: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    /// In seconds since 1970.
    pub resets_at: Option<f64>,
    pub rate_limit_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Retry {
    pub attempt: u32,
    pub retry_delay_ms: f64,
    /// Absent when there was no answer at all.
    pub error_status: Option<u16>,
}

#[derive(Deserialize)]
pub struct Compaction {
    pub post_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnResult {
    pub is_error: bool,
    pub stop_reason: Option<String>,
    pub session_id: Option<String>,
    pub terminal_reason: Option<String>,
    pub startup_failure_reason: Option<String>,
    pub api_error: Option<String>,
    pub result: Option<String>,
    pub errors: Vec<String>,
    /// Present when something other than a prompt began the turn.
    pub origin: Option<IgnoredAny>,
    pub user_message_uuids: Vec<String>,
    pub model_usage_since_last_result: Option<HashMap<String, Tokens>>,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum AgentRequest {
    CanUseTool(Box<CanUseTool>),
    HookCallback {
        callback_id: String,
        input: HookInput,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct HookInput {
    /// What follows `/compact`.
    pub custom_instructions: Option<String>,
}

#[derive(Deserialize)]
pub struct CanUseTool {
    pub tool_name: String,
    pub input: Value,
    pub tool_use_id: Option<String>,
    pub decision_reason: Option<String>,
    /// Kept as they came, because the chosen one goes back whole.
    pub permission_suggestions: Option<Vec<Value>>,
}

#[derive(Deserialize)]
pub struct ControlAnswer {
    pub request_id: String,
    /// Its shape depends on the request.
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Handshake {
    pub commands: Vec<Command>,
    pub models: Vec<OfferedModel>,
    pub current_permission_mode: Option<String>,
    pub claude_code_version: Option<String>,
    pub account: Account,
}

/// Only where the credentials come from.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub api_provider: Option<String>,
    pub api_key_source: Option<String>,
    pub token_source: Option<String>,
    pub subscription_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Command {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OfferedModel {
    pub value: String,
    pub resolved_model: String,
    pub display_name: String,
    pub description: String,
    pub supported_effort_levels: Vec<String>,
}

#[derive(Deserialize)]
pub struct Applied {
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Deserialize)]
pub struct TaskOutput {
    pub output: String,
    pub truncated: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToAgent<'a> {
    User { uuid: &'a str, message: Prompt, parent_tool_use_id: Option<&'a str> },
    ControlRequest { request_id: &'a str, request: OurRequest },
    ControlResponse { response: OurResponse<'a> },
}

impl<'a> ToAgent<'a> {
    pub fn prompt(uuid: &'a str, content: Vec<OurBlock>) -> Self {
        Self::User { uuid, message: Prompt { role: "user", content }, parent_tool_use_id: None }
    }
}

#[derive(Serialize)]
pub struct Prompt {
    role: &'static str,
    content: Vec<OurBlock>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OurBlock {
    Text { text: String },
    Image { source: Source },
    Document { title: String, source: Source },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Source {
    Base64 { media_type: &'static str, data: String },
    Text { media_type: &'static str, data: String },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EffortSetting {
    pub effort_level: String,
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum OurRequest {
    #[serde(rename_all = "camelCase")]
    Initialize {
        per_task_stop_affordance: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        hooks: Option<Hooks>,
    },
    Interrupt {
        cancel_queued: bool,
    },
    GetSettings,
    SetModel {
        model: String,
    },
    SetPermissionMode {
        mode: String,
    },
    ApplyFlagSettings {
        settings: EffortSetting,
    },
    StopTask {
        task_id: String,
    },
    GetTaskOutput {
        task_id: String,
    },
    RewindFiles {
        user_message_id: String,
    },
    /// Anything but the summary has the provider count tokens, dozens of times over.
    GetContextUsage {
        detail: &'static str,
    },
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum OurResponse<'a> {
    Success {
        request_id: &'a str,
        response: Decision,
    },
    #[serde(rename = "success")]
    Hook {
        request_id: &'a str,
        response: Decided,
    },
    Error {
        request_id: &'a str,
        error: &'static str,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Hooks {
    pub pre_compact: [HookMatcher; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookMatcher {
    pub hook_callback_ids: [&'static str; 1],
}

#[derive(Serialize)]
pub struct Decided {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Decision {
    Allow {
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_input: Option<Value>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        updated_permissions: Vec<Value>,
    },
    Deny {
        message: String,
    },
}
