//! Has an agent rewrite its conversation whenever that is called for and it is between turns.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{
    agents::{
        adapter::{Adapter, Output},
        event::Instruction,
        route::Rewriting,
    },
    context::Handle,
};

/// A plugin checks in while its agent starts.
const CHECK_IN_LIMIT: Duration = Duration::from_secs(3);
const CHECK_IN_PACE: Duration = Duration::from_millis(20);

/// An agent may tidy away entries that the first rewrite counted on. The second puts those back.
const MAX_ROUNDS: u32 = 2;

const NO_EFFECT: &str = "The agent's record does not show the change. Updating Pleat may help.";

pub struct Rewrites {
    context: Handle,
    changes: watch::Receiver<()>,
    /// Whether the plan or the conversation may have changed since they were compared.
    is_stale: bool,
    /// In a row, with no change to the plan.
    rounds: u32,
    /// Then it is tried again only for a prompt or a new plan, and the user is told only for the latter.
    has_failed: bool,
    check_in_by: Option<Instant>,
    is_under_way: bool,
    /// A prompt that came during a rewrite, whose plan may be out of date by now.
    held: Option<Instruction>,
}

impl Rewrites {
    pub fn new(context: Handle) -> Self {
        let changes = context.changes();
        Self {
            context,
            changes,
            is_stale: true,
            rounds: 0,
            has_failed: false,
            check_in_by: None,
            is_under_way: false,
            held: None,
        }
    }

    /// Nothing is lost if this is cancelled.
    pub async fn changed(&mut self) {
        if self.changes.changed().await.is_ok() {
            (self.is_stale, self.rounds, self.has_failed) = (true, 0, false);
        }
    }

    /// To be called after all that the adapter handles.
    pub async fn serve(&mut self, adapter: &mut dyn Adapter, out: &mut Output) {
        let outcome = adapter.poll_rewritten();
        // One that Stop has withdrawn has no outcome.
        self.is_under_way &= outcome.is_none() && matches!(adapter.rewriting(), Rewriting::NotNow);
        match outcome {
            Some(Err(why)) => self.fail(&why).await,
            Some(Ok(())) if !self.context.needs_another_rewrite().await => {
                (self.rounds, self.has_failed) = (0, false)
            }
            Some(Ok(())) if self.rounds >= MAX_ROUNDS && self.changes.has_changed().ok() == Some(false) => {
                self.fail(NO_EFFECT).await
            }
            _ => {}
        }
        if !self.is_under_way
            && let Some(prompt) = self.held.take()
        {
            self.instruct(prompt, adapter, out).await;
        }
        if matches!(adapter.rewriting(), Rewriting::NotNow) {
            self.is_stale = true;
        } else if std::mem::take(&mut self.is_stale) && !self.has_failed {
            self.begin(adapter, out).await;
        }
    }

    /// The agent takes a prompt only after a rewrite that it was told of first.
    pub async fn instruct(&mut self, instruction: Instruction, adapter: &mut dyn Adapter, out: &mut Output) {
        let is_prompt = matches!(instruction, Instruction::Prompt { .. });
        if let Some(prompt) = self.held.take() {
            // Instructions keep their order, and Stop waits for nothing.
            adapter.handle_instruction(prompt, out);
        } else if is_prompt && self.is_under_way {
            return self.held = Some(instruction);
        } else if is_prompt && !matches!(adapter.rewriting(), Rewriting::NotNow) {
            self.context.offer_last_chance().await;
            self.begin(adapter, out).await;
        }
        adapter.handle_instruction(instruction, out);
    }

    async fn begin(&mut self, adapter: &mut dyn Adapter, out: &mut Output) {
        if matches!(adapter.rewriting(), Rewriting::NotNow) || !self.context.needs_rewrite().await {
            return;
        }
        let deadline = *self.check_in_by.get_or_insert_with(|| Instant::now() + CHECK_IN_LIMIT);
        while let Rewriting::Unready(why) = adapter.rewriting() {
            if Instant::now() >= deadline {
                return self.fail(why).await;
            }
            sleep(CHECK_IN_PACE).await;
        }
        (self.rounds, self.is_under_way) = (self.rounds + 1, true);
        adapter.begin_rewrite(out);
    }

    async fn fail(&mut self, why: &str) {
        if !std::mem::replace(&mut self.has_failed, true) {
            self.context.report_failure(why).await;
        }
        self.context.note_failed_rewrite(why);
    }
}
