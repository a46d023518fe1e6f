//! Says why a start or a turn failed, and what to do about it.

use serde_json::Value;

use super::dialect::Dialect;
use crate::agents::{event::Trouble, rpc::RpcError};

const LOGIN_REQUIRED: i64 = -32000;

/// A provider's error is wrapped once by its client, and once more by each proxy.
const MAX_WRAPPINGS: usize = 8;

pub const REFUSAL: &str = "The model refused to go on. Word the prompt differently, or pick another model.";

pub fn signed_out(dialect: &dyn Dialect, agent_said: Option<String>) -> Trouble {
    let message =
        format!("{} is not signed in, or its login was refused. {}", dialect.name(), dialect.sign_in());
    Trouble { message, agent_said, login: true }
}

/// Some agents pass on their provider's HTTP status as the code. `failed_to` follows "could not".
pub fn explain(dialect: &dyn Dialect, error: &RpcError, failed_to: &str) -> Trouble {
    let said = words(error);
    let message = match error.code {
        LOGIN_REQUIRED | 401 => return signed_out(dialect, Some(said)),
        404 => "The account has no such model. Pick another, then send the prompt again.".into(),
        429 => "The account has reached a rate or usage limit. Wait, then send the prompt again.".into(),
        500..600 => {
            "The model's provider is overloaded or out of reach. Send the prompt again in a moment.".into()
        }
        _ if said.contains("API key") => return signed_out(dialect, Some(said)),
        _ => format!(
            "{} could not {failed_to}. Deal with what it reports, then send the prompt again.",
            dialect.name()
        ),
    };
    Trouble { message, agent_said: Some(said).filter(|said| !said.is_empty()), login: false }
}

pub fn words(error: &RpcError) -> String {
    let details = error.data["details"].as_str().or(error.data.as_str());
    details.map_or_else(|| unwrapped(&error.message), |details| format!("{}: {details}", error.message))
}

/// The message within a provider's error, if `text` is one in JSON.
pub fn unwrapped(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..MAX_WRAPPINGS {
        let error: Value = serde_json::from_str(&text).unwrap_or_default();
        let Some(message) = error["error"]["message"].as_str() else { break };
        text = message.to_owned();
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_unwrapped_eight_times_at_most() {
        let wrapped = |times: usize| {
            (0..times)
                .fold("No.".to_owned(), |text, _| serde_json::json!({"error": {"message": text}}).to_string())
        };
        assert_eq!([unwrapped(&wrapped(8)), unwrapped(&wrapped(9))], [wrapped(0), wrapped(1)]);
    }
}
