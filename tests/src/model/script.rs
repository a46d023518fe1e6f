//! What a test tells the model to say, in terms that belong to no vendor's API.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

/// The answer to one request.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub steps: Vec<Step>,
    /// Keeps the reply for a request that holds this text after the model last spoke.
    pub when: Option<String>,
    /// Answers every request that it fits, until another reply is queued. It is for an agent that asks more than once.
    #[serde(default)]
    pub repeats: bool,
    /// The wait before each token.
    #[serde(default)]
    pub pace_ms: u64,
    /// Spreads the tokens evenly over this long instead, however many there are.
    pub over_ms: Option<u64>,
    #[serde(default)]
    pub usage: Usage,
    /// Reports a token for every four bytes of the request, in place of the usage's input.
    #[serde(default)]
    pub counts: bool,
    /// Ends the reply as one that the model refused to finish.
    #[serde(default)]
    pub refuses: bool,
    /// Added to the response, such as those that report usage limits.
    #[serde(default)]
    pub headers: HashMap<String, String>,
}

/// Text and thinking go out a word at a time. Steps of one kind run on as one block, even across a gate.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Text(String),
    Thinking(String),
    /// This many words, each the time at which it is written, in microseconds since 1970.
    Timestamps(usize),
    Tool(ToolCall),
    /// Pauses until the test opens the gate of this name.
    Gate(String),
    /// As the first step it is the response's status. Later, it breaks off the stream.
    Error(ApiError),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    pub input: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiError {
    pub status: u16,
    pub message: String,
    #[serde(skip)]
    pub headers: HashMap<String, String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Default for Usage {
    fn default() -> Self {
        Self { input_tokens: 100, output_tokens: 10 }
    }
}
