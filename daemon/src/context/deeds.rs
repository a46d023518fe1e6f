//! What a person can do to a context.

use pleat_protocol::{
    command::{Failure, FailureCode},
    context::{
        Change, Reasoning,
        map::Deed,
        op::{Actor, Clamp, Op},
    },
};

use super::{
    Handle,
    state::{Context, applied, folded_count},
    words,
};
use crate::{session::Signal, sessions};

/// In one deed, and in the batch: one for every block of the largest window.
const MAX_OPS: usize = 10_000;

/// Of the digests in the batch, which is stored anew with every request.
const MAX_BATCH_LEN: usize = 4 << 20;

/// A hundred times the largest window.
pub(super) const MAX_DIAL: u64 = 100_000_000;

const REJECTED: &str = "That would change what the model's later reasoning is signed over, and its provider would \
    reject the request.";

pub struct Person {
    /// For the log.
    pub name: String,
    /// The `rev` that they saw, if they see the map. Their ops then join the batch.
    pub saw: Option<u64>,
}

impl Context {
    /// Returns once it is stored, with why each op was refused.
    pub async fn carry_out(
        &mut self,
        handle: &Handle,
        person: &Person,
        deed: Deed<String>,
    ) -> Result<Vec<Option<Clamp>>, Failure> {
        let is_refused = matches!(deed, Deed::Ops(_) | Deed::ApplyBatch | Deed::Steering(true));
        if let Some(why) = self.source.refusal().filter(|_| is_refused && !self.engine.is_steering()) {
            return Err(FailureCode::Forbidden.because(why));
        }
        let (before, mut clamps) = (self.checkpoint(), Vec::new());
        let was_rejected = self.engine.would_be_rejected();
        if deed == Deed::Steering(true) && was_rejected && !self.engine.is_steering() {
            return Err(FailureCode::Invalid.because(format!("{REJECTED} Reset the preview first.")));
        }
        match deed {
            Deed::Ops(ops) if ops.len() + self.extras.batch.len() > MAX_OPS => {
                let why = format!(
                    "Up to {MAX_OPS} changes can be made at once. Apply those that are waiting first."
                );
                return Err(FailureCode::TooMuch.because(why));
            }
            Deed::Ops(ops) if self.engine.is_steering() && person.saw.is_some() => {
                clamps = self.batch(person, ops)?
            }
            Deed::Ops(ops) => clamps = self.apply(person, person.saw, ops),
            Deed::ApplyBatch => self.apply_batch(person),
            Deed::DiscardBatch => {
                self.extras.batch.clear();
                self.keep();
            }
            Deed::Steering(is_on) => self.steer(handle, person, is_on).await?,
            Deed::Budget(tokens) | Deed::Tail(tokens) if tokens > MAX_DIAL => {
                return Err(FailureCode::Invalid.because(format!("That may be up to {MAX_DIAL} tokens.")));
            }
            Deed::Budget(tokens) => self.turn_dial(person, Change::Budget(tokens))?,
            Deed::Tail(tokens) => self.turn_dial(person, Change::Tail(tokens))?,
        }
        // No op names what a reset or a longer tail opens.
        if self.engine.is_steering() && !was_rejected && self.engine.would_be_rejected() {
            self.undo(before);
            return Err(FailureCode::Invalid.because(REJECTED));
        }
        self.commit_or_undo(handle, before).await?;
        self.tell_of_deed(Actor::Human, Vec::new());
        self.wake_agent(handle).await;
        Ok(clamps)
    }

    fn apply(&mut self, person: &Person, base: Option<u64>, ops: Vec<Op>) -> Vec<Option<Clamp>> {
        let transaction = self.engine.transact(Actor::Human, base, ops);
        let ops = applied(transaction.event.clone());
        self.note(transaction.event);
        if !ops.is_empty() {
            self.log(Some(Actor::Human), &person.name, words::of_ops(&self.engine, &ops));
        }
        transaction.clamps
    }

    fn apply_batch(&mut self, person: &Person) {
        let batch = std::mem::take(&mut self.extras.batch);
        self.apply(person, None, batch);
        self.keep();
    }

    fn batch(&mut self, person: &Person, ops: Vec<Op>) -> Result<Vec<Option<Clamp>>, Failure> {
        let (mut draft, earlier) = (self.engine.clone(), self.extras.batch.len());
        let mut transaction =
            draft.transact(Actor::Human, person.saw, [self.extras.batch.clone(), ops].concat());
        let batch = applied(transaction.event);
        if pleat_protocol::message::encode(&batch).len() > MAX_BATCH_LEN {
            return Err(
                FailureCode::TooMuch.because("The waiting digests come to over 4 MiB. Apply them first.")
            );
        }
        self.extras.batch = batch;
        self.keep();
        // What changes no request costs nothing, so there is nothing to wait for.
        if !draft.differences_from(&self.engine).contains(&true) {
            self.apply_batch(person);
        }
        Ok(transaction.clamps.split_off(earlier))
    }

    fn turn_dial(&mut self, person: &Person, change: Change) -> Result<(), Failure> {
        let is_budget = matches!(change, Change::Budget(_));
        let folds = |context: &Self| folded_count(&context.with_batch().0);
        let before = folds(self);
        let event =
            self.engine.change(change).map_err(|clamp| FailureCode::Forbidden.because(clamp.why()))?;
        if event.is_some() {
            let (dial, tokens) = if is_budget {
                ("budget", self.engine.budget())
            } else {
                ("tail", self.engine.tail_target())
            };
            let effect = match before.saturating_sub(folds(self)) {
                0 => String::new(),
                opened => format!(", which let go of {}", super::words::counted(opened, "fold")),
            };
            self.log(Some(Actor::Human), &person.name, format!("set the {dial} to {tokens} tokens{effect}"));
        }
        self.note(event);
        Ok(())
    }

    async fn steer(&mut self, handle: &Handle, person: &Person, is_on: bool) -> Result<(), Failure> {
        let Some(route) = self.source.route.filter(|_| is_on != self.source.state.steering.is_some()) else {
            return Ok(());
        };
        let signal = Signal::Steer { route: is_on.then_some(route.name), needs_relaunch: route.needs_door };
        sessions::signal(&handle.daemon, &handle.session, signal).await?;
        if !is_on && self.engine.rules().reasoning == Reasoning::Rejected && self.engine.has_sent_edits() {
            let text = "This model signs its reasoning over what it was sent, so its provider may reject the unfolded \
                history. If it does, compact the conversation.";
            handle.warn(text.into()).await;
        }
        self.source.state.steering = is_on.then(|| route.name.into());
        self.follow_session();
        // It goes on as a preview.
        self.apply_batch(person);
        self.log(
            Some(Actor::Human),
            &person.name,
            format!("turned steering {}", if is_on { "on" } else { "off" }),
        );
        Ok(())
    }
}
