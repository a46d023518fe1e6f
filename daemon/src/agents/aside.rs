//! Side completions: a question for a session's own model and login, with no tools and no trace in its history.

use std::sync::Arc;

use pleat_conductors::wire::Completion;
use pleat_protocol::id::SessionId;

use crate::daemon::Daemon;

pub struct Answer {
    /// An error if it was cut short. It has been paid for either way.
    pub text: Result<String, String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub micro_usd: Option<u64>,
}

/// Fails with sentences for the user. Dropping it cancels it.
pub async fn complete(_: &Arc<Daemon>, _: &SessionId, _: Completion) -> Result<Answer, String> {
    Err("This agent makes no side completions.".into())
}
