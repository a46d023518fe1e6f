//! Side completions: a question for a session's own model and login, with no tools and no trace in its history.

mod throwaway;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use pleat_conductors::wire::Completion;
use pleat_protocol::{context::history::estimate, id::SessionId, limits::label};
use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use super::{route::Asides, runner::Order};
use crate::{daemon::Daemon, sessions};

const TIME_LIMIT: Duration = Duration::from_secs(110);

/// Within Pleat's own. Each throwaway process has a folder in it.
const FOLDER: &str = "asides";

#[derive(Debug, PartialEq)]
pub struct Answer {
    /// What failed may have been paid for all the same.
    pub text: Result<String, String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub micro_usd: Option<u64>,
}

impl Answer {
    pub fn failed(why: impl Into<String>) -> Self {
        Self { text: Err(why.into()), input_tokens: 0, output_tokens: 0, micro_usd: None }
    }

    /// The provider has probably read the request, and will never say so.
    pub fn abandoned(request: &Completion, why: String) -> Self {
        let input_tokens = u64::from(estimate(&request.system)) + u64::from(estimate(&request.prompt));
        Self { input_tokens, ..Self::failed(why) }
    }
}

/// What a process is started for, if it is only to answer one question.
#[derive(Clone)]
pub struct Aside {
    pub request: Completion,
    pub listing: Arc<[u8]>,
    /// Deleted once the process has gone.
    pub scratch: PathBuf,
}

impl Aside {
    /// It holds the request's `system`.
    pub fn system_file(&self) -> PathBuf {
        self.scratch.join("system.md")
    }
}

/// For an agent that is running. Dropping the other end of the second cancels it.
pub type Question = (Completion, oneshot::Sender<Answer>);

/// What a session knows that a question needs.
pub struct Standby {
    pub order: Order,
    pub running: Option<mpsc::Sender<Question>>,
}

/// Fails with sentences for the user. Dropping it cancels it.
pub async fn complete(daemon: &Arc<Daemon>, session: &SessionId, request: Completion) -> Answer {
    let Standby { order, running } = match sessions::standby(daemon, session).await {
        Ok(standby) => standby,
        Err(failure) => return Answer::failed(failure.message),
    };
    let (environment, most) = (order.environment.clone(), u64::from(request.max_tokens));
    let profile = daemon.roster.find(&order.agent).ok();
    let Some((profile, way)) = profile.and_then(|profile| Some((profile, profile.route.as_ref()?.asides?)))
    else {
        return Answer::failed("This agent has no model to ask.");
    };
    let late = Answer::abandoned(
        &request,
        format!("The model did not answer within {} seconds.", TIME_LIMIT.as_secs()),
    );
    let asking = async {
        if let Some(running) = running.filter(|_| way == Asides::OverItsLines) {
            let (reply, replied) = oneshot::channel();
            running.send((request.clone(), reply)).await.ok();
            // Unless it has ended meanwhile.
            if let Ok(answer) = replied.await {
                return answer;
            }
        }
        throwaway::ask(daemon, profile, way, order, request).await.unwrap_or_else(Answer::failed)
    };
    let answer = timeout(TIME_LIMIT, asking).await.unwrap_or(late);
    let text = match answer.text {
        // Gemini CLI does not say that it was, and Claude Code asks for the rest, so only the count tells for all.
        Ok(_) if answer.output_tokens >= most => Err(format!("The reply was cut short at {most} tokens.")),
        text => text.map_err(|why| label(&environment.without_secrets(&why))),
    };
    Answer { text, ..answer }
}

/// Deletes what a daemon that was killed left behind. This blocks.
pub fn sweep(own_files: &Path) {
    std::fs::remove_dir_all(own_files.join(FOLDER)).ok();
}
