//! One session's context as the daemon holds it, and keeping that in the store.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    context::{
        Change, Engine, Event, Saved, Snapshot,
        history::{History, Text},
        map::Logged,
        op::{Actor, Op},
    },
};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::{
    Handle,
    conducting::{Attached, Podium},
    picture::Picture,
    source::Source,
};
use crate::{
    clock,
    store::{ContextCommit, StoredContext},
};

/// Ten times what the largest window holds.
const MAX_BLOCKS: usize = 100_000;

pub struct Context {
    pub engine: Engine,
    pub extras: Extras,
    pub source: Source,
    pub picture: Picture,
    /// Present exactly when the engine has a conductor.
    pub podium: Option<Podium>,
    unstored: Unstored,
    /// Blocks that the user had withheld and a change of history has reopened, of which they have yet to be told.
    reopened: usize,
}

/// What is stored beside the engine. Fields may only be added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// The user's ops that wait to be applied together.
    pub batch: Vec<Op>,
    /// How many of the messages came with the latest request. The agent's record has told the rest.
    pub requested: usize,
    /// How many lines the log has had.
    pub logged: u64,
    pub attached: Option<Attached>,
    /// When the latest request was held, which tells whether the provider still has it.
    pub departed_at: Option<Millis>,
}

#[derive(Serialize, Deserialize)]
struct State {
    engine: Saved,
    extras: Extras,
}

/// How the store differs.
#[derive(Clone, Default)]
struct Unstored {
    /// Until somebody folds or steers, the agent's record has all there is, and nothing is stored.
    is_wanted: bool,
    has_news: bool,
    holds_preamble: bool,
    holds_messages: usize,
    lines: Vec<(u64, Logged)>,
}

/// A context as it was before a change that may have to be undone.
pub struct Checkpoint(Engine, Extras, Unstored);

impl Context {
    pub async fn load(handle: &Handle) -> Result<Self, Failure> {
        let id = handle.session.clone();
        let stored = handle.daemon.store.call(move |store| store.context(&id)).await?;
        let (is_wanted, source) = (stored.is_some(), Source::new(handle).await?);
        let restored = spawn_blocking(|| restore(stored?)).await.ok().flatten();
        if is_wanted && restored.is_none() {
            let text = "This session's stored folds cannot be read, so the model gets its history whole. Fold it anew.";
            handle.warn(text.into()).await;
        }
        let (holds_preamble, (engine, extras)) = (restored.is_some(), restored.unwrap_or_default());
        let holds_messages = engine.messages().len();
        let unstored = Unstored { is_wanted, holds_preamble, holds_messages, ..Unstored::default() };
        let mut context =
            Self { engine, extras, source, picture: Picture::new(), podium: None, unstored, reopened: 0 };
        if !holds_preamble {
            context.change(Change::Rules(context.source.route.map(|route| route.rules).unwrap_or_default()));
        }
        context.follow_session();
        context.resume_conductor(handle).await;
        Ok(context)
    }

    /// For a change that no lock can refuse.
    pub fn change(&mut self, change: Change) {
        let event = self.engine.change(change).ok().flatten();
        self.note(event);
    }

    /// Must be told of every event.
    pub fn note(&mut self, events: impl IntoIterator<Item = Event>) {
        for Event { change, .. } in events {
            self.unstored.has_news = true;
            match change {
                Change::Log { kept, .. } => {
                    self.unstored.holds_messages = self.unstored.holds_messages.min(kept)
                }
                Change::Preamble(_) => self.unstored.holds_preamble = false,
                Change::Steering(_) | Change::Ops { .. } | Change::Budget(_) | Change::Tail(_) => self.keep(),
                _ => {}
            }
        }
    }

    /// From now on it is stored.
    pub fn keep(&mut self) {
        (self.unstored.is_wanted, self.unstored.has_news) = (true, true);
    }

    pub fn log(&mut self, actor: Option<Actor>, who: &str, what: String) {
        self.extras.logged += 1;
        self.unstored
            .lines
            .push((self.extras.logged, Logged { at: clock::now(), actor, who: who.into(), what }));
        self.keep();
    }

    pub fn take_request(&mut self, history: History) -> Result<(), Failure> {
        let len = history.messages.len();
        self.sync(history)?;
        self.extras.requested = len;
        Ok(())
    }

    pub fn sync(&mut self, mut history: History) -> Result<(), Failure> {
        if history.messages.iter().map(|message| message.parts.len().max(1)).sum::<usize>() > MAX_BLOCKS {
            let why = format!("The context has over {MAX_BLOCKS} blocks. Have the agent compact it.");
            return Err(FailureCode::TooMuch.because(why));
        }
        self.source.hide_secrets(&mut history);
        let (folded, rebuilt_at) = (folded_count(&self.engine), self.engine.rebuilt_at());
        let withheld = self.withheld_by_user();
        let events = self.engine.sync(&history);
        self.note(events);
        let left = withheld.iter().filter_map(|id| self.engine.index_of(id));
        self.reopened += left.filter(|&at| !self.engine.is_withheld(at)).count();
        let lost = folded.saturating_sub(folded_count(&self.engine));
        if lost > 0 {
            let cause = match self.engine.rebuilt_at() == rebuilt_at {
                true => "the protected tail now covers them",
                false => "the agent's history changed",
            };
            self.log(None, "Pleat", format!("let go of {}: {cause}", super::words::counted(lost, "fold")));
        }
        Ok(())
    }

    fn withheld_by_user(&self) -> Vec<Text> {
        let engine = &self.engine;
        let is_users = |at| engine.group_at(at).is_none_or(|group| group.by == Actor::Human);
        let withheld = |&at: &usize| engine.is_steering() && engine.is_withheld(at) && is_users(at);
        (0..engine.blocks().len()).filter(withheld).map(|at| engine.blocks()[at].id.clone()).collect()
    }

    fn warn_of_reopened(&mut self, handle: &Handle) {
        let blocks @ 1.. = std::mem::take(&mut self.reopened) else { return };
        let text = format!(
            "The model is again sent {} that you had replaced or dropped: the conversation has changed under a group, \
             or the protected tail has moved. Fold anew in the context map.",
            super::words::counted(blocks, "block")
        );
        // The session may be waiting for this context.
        let handle = handle.clone();
        tokio::spawn(async move { handle.warn(text).await });
    }

    /// The engine as it would be with the batch applied. Absent if there is none.
    pub fn draft(&mut self) -> Option<Engine> {
        let (draft, still_apply) = (!self.extras.batch.is_empty()).then(|| self.with_batch())?;
        self.extras.batch = still_apply;
        Some(draft)
    }

    /// A copy of the engine with the batch applied, and those of its ops that did apply.
    pub fn with_batch(&self) -> (Engine, Vec<Op>) {
        let mut draft = self.engine.clone();
        let ops = applied(draft.transact(Actor::Human, None, self.extras.batch.clone()).event);
        (draft, ops)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.engine.clone(), self.extras.clone(), self.unstored.clone())
    }

    pub fn undo(&mut self, before: Checkpoint) {
        Checkpoint(self.engine, self.extras, self.unstored) = before;
    }

    /// What a person or the agent did is undone if it cannot be stored, so that nothing is shown that could be lost.
    pub async fn commit_or_undo(&mut self, handle: &Handle, before: Checkpoint) -> Result<(), Failure> {
        let committed = self.commit(handle, true).await;
        if committed.is_err() {
            self.undo(before);
        }
        handle.slot.changed.send_replace(());
        committed
    }

    /// The conductor hears of a change only once it is stored.
    pub async fn commit(&mut self, handle: &Handle, is_synced: bool) -> Result<(), Failure> {
        self.warn_of_reopened(handle);
        self.store(handle, is_synced).await.inspect(|()| self.tell_conductor())
    }

    async fn store(&mut self, handle: &Handle, is_synced: bool) -> Result<(), Failure> {
        let Unstored { is_wanted: true, has_news: true, holds_preamble, holds_messages, lines } =
            &self.unstored
        else {
            return Ok(());
        };
        let state = State { engine: self.engine.saved(), extras: self.extras.clone() };
        let commit = ContextCommit {
            state: serde_json::to_string(&state).unwrap_or_default(),
            preamble: (!holds_preamble).then(|| self.engine.preamble().clone()),
            kept: *holds_messages,
            messages: self.engine.messages()[*holds_messages..].to_vec(),
            lines: lines.clone(),
            is_synced,
        };
        let id = handle.session.clone();
        handle.daemon.store.call(move |store| store.commit_context(&id, &commit)).await?;
        let holds_messages = self.engine.messages().len();
        self.unstored =
            Unstored { is_wanted: true, holds_preamble: true, holds_messages, ..Unstored::default() };
        Ok(())
    }
}

/// Of blocks and of groups.
pub fn folded_count(engine: &Engine) -> usize {
    engine.blocks().iter().filter(|block| block.digest().is_some()).count() + engine.groups().len()
}

/// The ops of a transaction's event.
pub fn applied(event: Option<Event>) -> Vec<Op> {
    if let Some(Event { change: Change::Ops { ops, .. }, .. }) = event { ops } else { Vec::new() }
}

fn restore(stored: StoredContext) -> Option<(Engine, Extras)> {
    let State { engine: saved, extras } = serde_json::from_str(&stored.state).ok()?;
    let messages =
        stored.messages.iter().map(|message| serde_json::from_str(message).ok()).collect::<Option<_>>()?;
    let preamble = serde_json::from_str(&stored.preamble).ok()?;
    Some((Engine::restore(Snapshot { preamble, messages, saved }), extras))
}
