//! Sets off a rewrite with `/compact`, and keeps all that Claude Code says about one out of the session.
//!
//! Invariant: our `/compact` never summarises. It is sent only once the plugin has checked in, and if it gets past the
//! plugin all the same, a hook of ours that no setting turns off blocks it.

use std::sync::{Arc, Mutex};

use uuid::Uuid;

use super::{
    MARKER,
    plugin::{self, Answer, Visits},
};
use crate::{
    agents::{
        adapter::{Output, Start},
        claude::wire::{
            AgentRequest, Decided, FromAgent, HookMatcher, Hooks, OurBlock, OurResponse, System, ToAgent,
        },
        event::Trouble,
        route::Rewriting,
    },
    context::door::Door,
    lock,
    process::Environment,
};

const GUARD: &str = "pleat-guard";

const NOT_LOADED: &str = "Claude Code did not run Pleat's plugin. See whether `disableAllHooks` in its settings, or \
    your organisation's policy, forbids that.";

const NOT_REWRITTEN: &str =
    "Claude Code did not take the change from Pleat's plugin. Turn steering off and on to start it anew.";

pub struct Steering {
    visits: Arc<Mutex<Visits>>,
    /// Our command's id, until its result.
    command: Option<String>,
    /// Whether the lines are about that command.
    is_running: bool,
    /// Whether a boundary has come since, and no request: the entries that the plugin made are then repeated.
    is_echoing: bool,
    /// Whether Stop has been sent since that command. Its result does not always say so.
    pub was_interrupted: bool,
    pub outcome: Option<Result<(), String>>,
}

impl Steering {
    pub fn start(
        start: &Start<'_>,
        door: &Door,
        arguments: &mut Vec<String>,
        environment: &mut Environment,
    ) -> Result<Self, Trouble> {
        let folder = plugin::install(start.own_files).map_err(|error| {
            let folder = start.own_files.display();
            Trouble::new(format!("Pleat cannot write its plugin for Claude Code in {folder}: {error}."))
        })?;
        arguments.push(format!("--plugin-dir={}", folder.display()));
        *environment = environment.with("PLEAT_DOOR", Some(&door.url)).reaching_loopback_directly();
        Ok(Self::new(plugin::serve(door)))
    }

    pub(super) fn new(visits: Arc<Mutex<Visits>>) -> Self {
        Self {
            visits,
            command: None,
            is_running: false,
            is_echoing: false,
            was_interrupted: false,
            outcome: None,
        }
    }

    pub fn hooks(&self) -> Hooks {
        Hooks { pre_compact: [HookMatcher { hook_callback_ids: [GUARD] }] }
    }

    /// While the agent is between turns.
    pub fn state(&self) -> Rewriting {
        match self.command {
            Some(_) => Rewriting::NotNow,
            None if lock(&self.visits).has_checked_in => Rewriting::Possible,
            None => Rewriting::Unready(NOT_LOADED),
        }
    }

    pub fn begin_rewrite(&mut self, out: &mut Output) {
        let text = format!("/compact {MARKER}");
        self.was_interrupted = false;
        lock(&self.visits).answer = None;
        out.write(&ToAgent::prompt(
            self.command.insert(Uuid::new_v4().to_string()),
            vec![OurBlock::Text { text }],
        ));
    }

    /// Returns whether the line was about steering, and is dealt with.
    pub fn handle_line(&mut self, line: &FromAgent, out: &mut Output) -> bool {
        match line {
            FromAgent::ControlRequest {
                request_id,
                request: AgentRequest::HookCallback { callback_id, input },
            } if callback_id == GUARD => {
                let is_ours = input.custom_instructions.as_deref() == Some(MARKER);
                // The plugin has passed this one on.
                lock(&self.visits).answer = None;
                let response = Decided { decision: is_ours.then_some("block") };
                out.write(&ToAgent::ControlResponse { response: OurResponse::Hook { request_id, response } });
            }
            FromAgent::CommandLifecycle { command_uuid, state }
                if self.command.as_ref() == Some(command_uuid) =>
            {
                self.is_running |= state == "started";
                // Stop has withdrawn it. It is sent again if it is still called for.
                self.command.take_if(|_| state == "cancelled" && !self.is_running);
            }
            FromAgent::Result(result) if self.is_running => {
                let is_stopped = self.was_interrupted
                    || result.terminal_reason.as_deref().is_some_and(|it| it.starts_with("aborted"));
                let (has_boundary, answer) =
                    (std::mem::take(&mut self.is_echoing), lock(&self.visits).answer.take());
                (self.command, self.is_running) = (None, false);
                self.outcome = Some(match answer {
                    _ if has_boundary || is_stopped => Ok(()),
                    Some(Answer::Unchanged) => Ok(()),
                    Some(Answer::Failed(why)) => Err(why),
                    Some(Answer::Rewritten) | None => Err(NOT_REWRITTEN.into()),
                });
            }
            FromAgent::System(System::CompactBoundary { .. }) => {
                self.is_echoing = matches!(lock(&self.visits).answer.take(), Some(Answer::Rewritten));
                return self.is_echoing;
            }
            FromAgent::System(System::Status { .. }) if self.is_running => {}
            FromAgent::User(message) | FromAgent::Assistant(message)
                if message.parent_tool_use_id.is_none() =>
            {
                let is_from_model = message.message.model.as_deref().is_some_and(|it| it != "<synthetic>");
                self.is_echoing &= !is_from_model && message.error.is_none();
                return self.is_running || self.is_echoing;
            }
            FromAgent::StreamEvent(_) | FromAgent::Result(_) if !self.is_running => {
                self.is_echoing = false;
                return false;
            }
            _ => return false,
        }
        true
    }
}
