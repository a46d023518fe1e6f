//! Steering for an agent that lets nobody edit a request, and has its own conversation rewritten instead.
//!
//! Invariant: only the agent's record says what it holds. So a rewrite that failed, or that a rewind has undone, is
//! simply due again.

use std::time::Duration;

use pleat_conductors::wire::Reach;
use pleat_protocol::{
    command::{Failure, FailureCode},
    context::{
        Change,
        history::{Kind, Part, Text},
    },
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{Handle, state::Context};
use crate::{
    agents::route::{Held, Piece},
    lock,
    session::Signal,
    sessions,
};

/// An agent writes its record within a tenth of a second.
const RECORD_LIMIT: Duration = Duration::from_secs(3);
const RECORD_PACE: Duration = Duration::from_millis(20);

/// How long the command line waits for a turn to end, and then for the agent to start and take the change.
const TURN_LIMIT: Duration = Duration::from_secs(300);
const REWRITE_LIMIT: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(100);

impl Context {
    fn needs_rewrite(&self) -> bool {
        self.source.state.terminal.is_none()
            && self.source.rewriter().is_some_and(|rewriter| rewriter.differs(&self.engine.plan()))
    }

    /// Without its record, there is no telling whether the conversation has the folds, or still has them.
    fn check_record(&self) -> Result<(), Failure> {
        if self.engine.preview().edits.is_empty() { Ok(()) } else { self.source.check_rewritable() }
    }

    /// Whether a compaction would now sum up something that a person has replaced with their own words, or dropped.
    fn has_pending_words(&self) -> bool {
        self.engine
            .differences()
            .into_iter()
            .enumerate()
            .any(|(at, differs)| differs && self.engine.is_withheld(at))
    }

    /// What the record shows as rewritten counts as sent.
    pub(super) fn note_rewrite(&mut self) {
        if self.engine.is_steering()
            && self.source.rewriter().is_some()
            && self.engine.differences().contains(&true)
            && !self.needs_rewrite()
        {
            self.change(Change::Departed);
        }
    }

    /// After a deed. An agent that is running finds out by itself.
    pub(super) async fn wake_agent(&self, handle: &Handle) {
        lock(&handle.slot.traces).failed_rewrite = None;
        if self.needs_rewrite() {
            // Failing that, the next prompt starts it.
            sessions::signal(&handle.daemon, &handle.session, Signal::Wake).await.ok();
        }
    }

    /// Whether the plan would leave this much of the window free.
    fn would_free(&self, reserve: u64) -> bool {
        let saved = self.engine.price().map_or(0, |price| price.saved.max(0).unsigned_abs());
        let counted = self.source.state.usage.context_tokens.unwrap_or(0).saturating_sub(saved);
        let tokens = counted.max(self.engine.totals().live);
        let has_room = |window: u64| tokens.saturating_add(reserve.min(window / 3)) < window;
        saved > 0 && self.engine.window().is_none_or(has_room)
    }
}

impl Handle {
    /// Tells of each deed, and of the agent's own unfolds.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.slot.changed.subscribe()
    }

    /// Whether the agent's conversation is not as the plan would have it.
    pub async fn needs_rewrite(&self) -> bool {
        let looking = async {
            let context = self.current().await?;
            context.check_record().map(|()| context.needs_rewrite())
        };
        self.or_unchanged(looking).await.unwrap_or(false)
    }

    /// Lets a conductor have its say before a rewrite, after which the turn allows none.
    pub async fn offer_last_chance(&self) {
        if self.current().await.is_ok_and(|context| context.podium.is_some()) {
            self.hold(Reach::LastChance).await.ok();
        }
    }

    /// What is to replace the entries that the agent holds. Absent if they are to stay.
    ///
    /// With a `reserve`, the agent is about to compact, and should unless that many tokens can be left free.
    pub async fn rewrite(&self, held: &[Held], reserve: Option<u64>) -> Result<Option<Vec<Piece>>, Failure> {
        if reserve.is_some() {
            self.offer_last_chance().await;
        }
        let deadline = Instant::now() + RECORD_LIMIT;
        while Instant::now() < deadline {
            let context = self.current().await?;
            // If hiding frees too little, the agent compacts at its next step.
            let is_worthwhile = |reserve| context.would_free(reserve) || context.has_pending_words();
            if reserve.is_some_and(|reserve| !context.engine.is_steering() || !is_worthwhile(reserve)) {
                return Ok(None);
            } else if let Some(Ok(pieces)) =
                context.source.rewriter().map(|it| it.rewrite(&context.engine.plan(), held))
            {
                return Ok(pieces);
            }
            drop(context);
            sleep(RECORD_PACE).await;
        }
        Err(FailureCode::Stale
            .because("The agent's conversation does not match its record, so it was left alone."))
    }

    /// For a result of the main conversation that the model has yet to see, and that will be recorded as `entry`.
    /// Gives the digest to send in its place. Only a conductor folds a fresh block, so without one nothing waits.
    pub async fn admit(&self, entry: &str, result: Part) -> Option<Text> {
        let (call, deadline) = (result.call.clone(), Instant::now() + RECORD_LIMIT);
        let admitting = async {
            let engine = &self.lock().await?.engine;
            Ok(engine.is_steering() && engine.conductor().is_some())
        };
        self.or_unchanged(admitting).await.filter(|&is_conducted| is_conducted)?;
        let is_open = |context: &Context| {
            let latest = context.engine.blocks().iter().rfind(|block| block.original().call == call);
            latest.is_some_and(|block| block.kind == Kind::ToolCall)
        };
        let folding = async {
            let mut context = self.current().await?;
            // Its call has to be in the log first.
            while !is_open(&context) {
                drop(context);
                if Instant::now() >= deadline {
                    return Ok(None);
                }
                sleep(RECORD_PACE).await;
                context = self.current().await?;
            }
            context.source.expect(entry, result);
            context.refresh(self).await?;
            drop(context);
            self.hold(Reach::BirthFolds).await?;
            let mut context = self.lock().await?;
            let fresh = context.engine.blocks().iter().rfind(|block| block.original().call == call);
            let Some((id, digest)) = fresh.map(|block| (block.id.clone(), block.digest().cloned())) else {
                return Ok(None);
            };
            // A later fold, such as one made for a parallel result, would no longer be a birth-fold.
            context.change(Change::Admitted(id));
            Ok(digest)
        };
        self.or_unchanged(folding).await.flatten()
    }

    /// Gives the record time to show a rewrite, and returns whether another is needed even so.
    pub async fn needs_another_rewrite(&self) -> bool {
        let (changes, deadline) = (self.changes(), Instant::now() + RECORD_LIMIT);
        while self.needs_rewrite().await {
            if Instant::now() >= deadline || changes.has_changed().unwrap_or(true) {
                return true;
            }
            sleep(RECORD_PACE).await;
        }
        false
    }

    /// For whoever waits for it. `why` is a sentence.
    pub fn note_failed_rewrite(&self, why: &str) {
        lock(&self.slot.traces).failed_rewrite = Some(why.into());
    }

    /// Returns once the next request will carry the plan.
    pub(super) async fn await_rewrite(&self) -> Result<(), Failure> {
        let (mut changes, began) = (self.changes(), Instant::now());
        let (mut deadline, mut was_in_turn) = (began + REWRITE_LIMIT, false);
        let not_yet =
            |why: &str| FailureCode::Stale.because(format!("The change is stored, but not applied. {why}"));
        loop {
            let context = self.current().await?;
            let (is_in_turn, failure) =
                (context.source.state.turn.is_some(), lock(&self.slot.traces).failed_rewrite.clone());
            context.check_record().map_err(|failure| not_yet(&failure.message))?;
            if !context.needs_rewrite() {
                return Ok(());
            } else if let Some(why) = failure {
                return Err(not_yet(&why));
            } else if is_in_turn && began.elapsed() >= TURN_LIMIT {
                return Err(not_yet(
                    "The turn has gone on for 5 minutes. It will be applied once that ends.",
                ));
            } else if is_in_turn {
                deadline = Instant::now() + REWRITE_LIMIT;
            } else if Instant::now() >= deadline {
                return Err(not_yet("The agent did not take it within a minute. Send a prompt to see why."));
            } else if was_in_turn {
                // The turn may have ended with the agent.
                context.wake_agent(self).await;
            }
            was_in_turn = is_in_turn;
            drop(context);
            timeout(LOOK_EVERY, changes.changed()).await.ok();
        }
    }

    /// A terminal has no way to unfold.
    pub async fn check_hand_over(&self) -> Result<(), Failure> {
        let context = self.current().await?;
        context.check_record()?;
        let is_rewritten = context.source.rewriter().is_some_and(|it| it.differs(&Default::default()));
        if !is_rewritten || context.source.state.terminal.is_some() {
            return Ok(());
        } else if context.engine.is_steering() {
            return Err(FailureCode::Stale.because(
                "A terminal would get this conversation with its folds, and could not open them. Turn steering off \
                 first, which puts the originals back.",
            ));
        }
        context.wake_agent(self).await;
        Err(FailureCode::Stale.because("What was folded has yet to be put back. Try again in a moment."))
    }
}
