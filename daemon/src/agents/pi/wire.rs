//! The lines that pi reads and writes, as far as we use them. Anything else in them is ignored.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::{adapter::Output, json};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum FromAgent {
    Response(Response),
    ExtensionUiRequest(UiRequest),
    ExtensionError {
        extension_path: String,
        error: String,
    },
    AgentStart,
    /// One request to the model, and not a turn in our sense.
    TurnStart,
    AgentSettled {
        #[serde(default)]
        aborted: bool,
    },
    MessageUpdate {
        assistant_message_event: Update,
    },
    MessageEnd {
        message: Message,
    },
    ToolExecutionStart(ToolCall),
    ToolExecutionUpdate {
        tool_call_id: String,
        partial_result: ToolResult,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        #[serde(default)]
        result: ToolResult,
        #[serde(default)]
        is_error: bool,
    },
    EntryAppended {
        entry: Spending,
    },
    CompactionStart,
    CompactionEnd(Compaction),
    #[serde(alias = "summarization_retry_scheduled")]
    AutoRetryStart(Retry),
    /// From a terminal only.
    SessionTree,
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
            id: Option<String>,
        }
        json::parse(line).unwrap_or_else(|| {
            let Some(header) = json::parse::<Header>(line) else { return Self::Other };
            match (header.r#type.as_str(), header.id) {
                ("response", Some(id)) => Self::Response(Response { id, ..Response::default() }),
                ("extension_ui_request", Some(id)) => {
                    Self::ExtensionUiRequest(UiRequest { id, ..UiRequest::default() })
                }
                ("agent_settled", _) => Self::AgentSettled { aborted: false },
                ("message_end" | "tool_execution_end", _) => Self::Unreadable,
                _ => Self::Other,
            }
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Response {
    pub id: String,
    /// Its shape depends on the command.
    pub data: Value,
    pub error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UiRequest {
    pub id: String,
    pub method: String,
    pub title: Option<String>,
    #[serde(alias = "prefill", alias = "text")]
    pub message: Option<String>,
    pub placeholder: Option<String>,
    pub options: Vec<String>,
    /// In milliseconds.
    pub timeout: Option<f64>,
    pub notify_type: Option<String>,
    pub status_key: Option<String>,
    pub status_text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    pub r#type: String,
    pub content_index: usize,
    #[serde(alias = "delta", alias = "content", alias = "toolName")]
    pub text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    pub role: String,
    pub content: Content,
    pub usage: Option<Usage>,
    pub stop_reason: Option<String>,
    pub error_message: Option<String>,
    /// Whether an extension's message is meant for the user too.
    pub display: Option<bool>,
    /// Whether a prompt was typed in the terminal, and so is not one of ours.
    pub is_typed: bool,
    pub tool_call_id: Option<String>,
    pub is_error: Option<bool>,
    pub details: Value,
    /// With the next two, a shell command that the user ran in the terminal.
    pub command: Option<String>,
    pub output: Option<String>,
    pub exit_code: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
    #[default]
    Null,
}

impl Content {
    pub fn into_blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
            Self::Null => Vec::new(),
        }
    }

    pub fn text(self) -> String {
        let text = |block| if let Block::Text { text } = block { Some(text) } else { None };
        self.into_blocks().into_iter().filter_map(text).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    ToolCall(ToolCall),
    Image {
        data: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct ToolCall {
    #[serde(alias = "toolCallId")]
    pub id: String,
    #[serde(alias = "toolName")]
    pub name: String,
    #[serde(default, alias = "args")]
    pub arguments: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub content: Content,
    /// Each tool has a shape of its own.
    pub details: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    input: u64,
    cache_read: u64,
    cache_write: u64,
    pub output: u64,
    pub cost: Cost,
}

impl Usage {
    pub fn input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// A model whose prices pi does not know costs it nothing.
    pub fn micro_usd(&self) -> Option<u64> {
        self.cost.total.filter(|&dollars| dollars > 0.0).map(|dollars| (dollars * 1e6).round() as u64)
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Cost {
    /// In US dollars.
    pub total: Option<f64>,
}

/// A request outside the conversation, as for a summary or to keep the cache warm.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    pub usage: Option<Usage>,
    pub estimated_tokens_after: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub reason: Option<String>,
    pub result: Option<Spending>,
    pub error_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retry {
    pub attempt: u32,
    pub delay_ms: f64,
    pub error_message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfferedModel {
    pub provider: String,
    pub id: String,
    pub name: Option<String>,
    pub reasoning: Option<bool>,
    /// A null takes a level away.
    pub thinking_level_map: Option<HashMap<String, Value>>,
    pub context_window: Option<u64>,
}

#[derive(Deserialize)]
pub struct OfferedCommand {
    pub name: String,
    pub description: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Command {
    GetState,
    GetAvailableModels,
    GetCommands,
    Prompt {
        message: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
        streaming_behavior: &'static str,
    },
    Compact {
        #[serde(skip_serializing_if = "String::is_empty")]
        custom_instructions: String,
    },
    ClearQueue,
    Abort,
    SetModel {
        provider: String,
        model_id: String,
    },
    SetThinkingLevel {
        level: String,
    },
    ExtensionUiResponse(UiAnswer),
    /// For a terminal only.
    Aside(super::aside::Question),
    /// For a terminal only: from here on, its events count.
    Attached {
        ticket: String,
    },
}

impl Command {
    /// It steers if a run is going on, and otherwise starts one.
    pub fn prompt(message: String, images: Vec<Image>) -> Self {
        Self::Prompt { message, images, streaming_behavior: "steer" }
    }

    pub fn write(self, id: &str, out: &mut Output) {
        #[derive(Serialize)]
        struct Line<'a> {
            id: &'a str,
            #[serde(flatten)]
            command: Command,
        }
        out.write(&Line { id, command: self });
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub struct Image {
    pub data: String,
    pub mime_type: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UiAnswer {
    Value(String),
    Confirmed(bool),
    Cancelled(bool),
}

impl UiAnswer {
    pub fn write(self, request: &str, out: &mut Output) {
        Command::ExtensionUiResponse(self).write(request, out);
    }
}
