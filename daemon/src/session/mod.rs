//! One session's logic: commands and agent events in, a commit and its effects out.
//!
//! Invariant: nothing here does I/O or reads a clock. After any `handle_*` call, take [`Session::poll_step`],
//! commit it, broadcast its patches, and only then acknowledge its commands and carry out its effects.

mod asks;
mod attachment;
mod commands;
mod components;
mod consent;
mod controls;
mod events;
mod followed;
mod handover;
mod housekeeping;
mod ledger;
mod limits;
mod prompts;
mod rewind;
mod settings;
mod shell;
mod steering;
mod summary;
mod tail;
mod tasks;
mod transcript;
mod turn;

use pleat_protocol::{
    Millis,
    command::{Failure, Outcome},
    context::Rules,
    document::{AgentLabel, Attachment, Chosen, Document, Patch, Setting, State, Summary},
    id::{BlobId, CommandId, EntryId, SessionId},
    menu::Abilities,
    shell::Run,
};
use serde::{Deserialize, Serialize};

use self::{
    asks::OpenAsk, followed::Followed, handover::Away, ledger::Ledger, summary::summarise,
    transcript::Transcript, turn::Work,
};
pub use self::{
    attachment::Arrival,
    commands::Supplied,
    components::{MAX_FILES_LEN, UNANNOUNCED},
    controls::{Deed, decide},
    followed::{FollowedChange, FollowedTurn},
    housekeeping::Worktree,
    limits::Patience,
    prompts::check_prompt,
    shell::CommandEnd,
    steering::Signal,
};
use crate::agents::event::{Installation, Instruction, LoginKind, Resume, Trouble};

#[derive(Clone)]
pub struct Session {
    id: SessionId,
    abilities: Abilities,
    patience: Patience,
    ledger: Ledger,
    transcript: Transcript,
    memory: Memory,
    /// As last committed, like `summary`. Absent until the first commit.
    stored_memory: Option<Memory>,
    summary: Summary,
    agent: Agent,
    /// Present exactly when the state has a turn.
    work: Option<Work>,
    asks: Vec<OpenAsk>,
    /// Each with whether its props have come.
    places: Vec<(components::Place, bool)>,
    /// Too late for the agent's command line, and too early to tell it.
    chosen_while_starting: Vec<(Setting, Instruction)>,
    /// Whether the running agent cannot reach the model that was chosen since, or is steered and should not be. It
    /// gives way before the next prompt.
    is_outdated: bool,
    /// Whether its context needs an agent once the one that is exiting has gone.
    is_agent_wanted: bool,
    /// The running agent was given another model, so it may name another payer without a question.
    has_picked_payer: bool,
    /// Whether a rewind has cut off the agent that is exiting, so that its last words no longer belong here.
    is_cut_off: bool,
    followed: Followed,
    copy_of: Option<CopyOf>,
    outcomes: Vec<(CommandId, Outcome)>,
    trusted_folder: Option<String>,
    accepted_terms: Option<String>,
    effects: Vec<Effect>,
}

/// Where the agent's process is in its life.
#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Absent,
    Starting {
        since: Millis,
    },
    Ready {
        last_active: Millis,
    },
    /// Told to go. The next one waits for that, because two processes must never write one conversation.
    Exiting,
}

/// What the daemon must remember and viewers need not know. It is stored, so fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// What the agent resumes by.
    conversation: Option<String>,
    installation: Installation,
    /// Whether the agent has failed to find it, and the user has been told.
    is_lost: bool,
    /// The kind of login that has paid for it so far.
    login: Option<String>,
    /// As the agent last reported it.
    login_kind: Option<LoginKind>,
    /// Of its model, as the agent last reported them.
    pub rules: Option<Rules>,
    /// Why the agent could not be steered when it last started.
    steering_obstacle: Option<String>,
    /// Those that the user has been shown.
    caveats: Vec<String>,
    /// Where that conversation stands.
    bookmark: Option<String>,
    /// The bookmark to which an attached agent was last moved in its terminal.
    moved_to: Option<String>,
    /// Whether the next launch must branch off at the bookmark, instead of carrying on at the end.
    branches: bool,
    /// One line on how the last turn ended.
    last_ending: String,
    last_prompt: EntryId,
    /// The latest number given to a turn or an ask.
    last_number: u64,
    /// Present exactly when the state says that the conversation is a terminal's.
    away: Option<Away>,
    /// Present while an agent in a terminal is attached: a time by which the transcript had all its prompts.
    attached_at: Option<Millis>,
    /// The process that had the conversation open when the user took it over regardless.
    shared_with: Option<u32>,
    /// When components were used or commands run, within the last second.
    recent_uses: Vec<Millis>,
    /// The entry that closed the last turn.
    last_end: EntryId,
    archived: bool,
    /// Whether the user chose the title, which a terminal's record then does not replace.
    is_named: bool,
    /// The one that Pleat made for it, or for the session that it was forked from.
    pub worktree: Option<Worktree>,
    pub was_steered: bool,
}

/// A session as the store gives it back. Its document holds only the entries that have not ended.
pub struct Stored {
    pub document: Document,
    pub memory: Memory,
    pub summary: Summary,
    pub last_entry: EntryId,
    pub last_blob: BlobId,
    pub followed_turns: Vec<FollowedTurn>,
}

pub struct Step {
    pub commit: Commit,
    pub effects: Vec<Effect>,
}

/// What the store writes in one transaction.
pub struct Commit {
    pub session: SessionId,
    /// What a fork begins with, before its patches.
    pub copy_of: Option<CopyOf>,
    pub followed: Option<FollowedChange>,
    pub patches: Vec<Patch>,
    pub blobs: Vec<(BlobId, String)>,
    pub dropped_blobs: Vec<BlobId>,
    /// The agent's ids for the calls that are new.
    pub calls: Vec<(EntryId, String)>,
    pub commands: Vec<(CommandId, Outcome)>,
    /// Absent when only entries changed.
    pub record: Option<Record>,
    /// Whether a crash after this would leave something to mend.
    pub unfinished: bool,
    pub trusted_folder: Option<String>,
    pub accepted_terms: Option<String>,
}

/// The blobs of a session, and its entries below `end`.
#[derive(Clone)]
pub struct CopyOf {
    pub session: SessionId,
    pub end: EntryId,
    /// The source may have gained more since it was read.
    pub last_blob: BlobId,
}

pub struct Record {
    pub state: State,
    pub memory: Memory,
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Start the agent. Exactly one [`Session::handle_exit`] must follow, in time.
    Launch {
        resume: Option<Resume>,
    },
    /// Give the agent an [`Instruction::Prompt`], with the files that the attachments' blobs hold.
    Deliver {
        prompt: EntryId,
        text: String,
        attachments: Vec<Attachment>,
    },
    /// Run a command of the user's in `folder`, within the session's. One [`Session::handle_command_end`] must follow.
    Run {
        entry: EntryId,
        folder: String,
        run: Run,
    },
    Instruct(Instruction),
    Terminate,
    /// End the user's commands and terminal.
    EndTerminals,
    /// The agent's login was turned down.
    LoginFailed,
}

/// Why there is no agent process any more.
#[derive(Debug)]
pub enum Exit {
    /// It was never started, because nobody has trusted the folder.
    Untrusted,
    /// What to tell the user, unless the session itself had asked it to go.
    Failed(Trouble),
}

impl Session {
    pub fn create(
        now: Millis,
        id: SessionId,
        agent: AgentLabel,
        abilities: Abilities,
        folder: String,
    ) -> Self {
        let state = State { agent, folder, ..State::default() };
        let document = Document { state, ..Document::default() };
        let summary = summarise(&id, &document, &Memory::default(), now);
        let (memory, last_entry, last_blob, followed_turns) = Default::default();
        let stored = Stored { document, memory, summary, last_entry, last_blob, followed_turns };
        Self { stored_memory: None, ..Self::restore(now, id, abilities, stored) }
    }

    /// For a session that was just created.
    pub fn start_with(&mut self, mut chosen: Chosen) -> Result<(), Failure> {
        [Setting::Model, Setting::Effort, Setting::Mode].into_iter().try_for_each(|setting| {
            chosen.of(setting).take().map_or(Ok(()), |value| self.choose(setting, value))
        })
    }

    /// Whatever was going on when it was stored is over, since no agent outlives its daemon.
    pub fn restore(now: Millis, id: SessionId, abilities: Abilities, stored: Stored) -> Self {
        let mut session = Self {
            id,
            abilities,
            patience: Patience::default(),
            work: Work::left_in(&stored.document),
            ledger: Ledger::new(stored.document, stored.last_entry, stored.last_blob),
            transcript: Transcript::default(),
            stored_memory: Some(stored.memory.clone()),
            memory: stored.memory,
            summary: stored.summary,
            agent: Agent::Absent,
            asks: Vec::new(),
            places: Vec::new(),
            chosen_while_starting: Vec::new(),
            is_outdated: false,
            is_agent_wanted: false,
            has_picked_payer: false,
            is_cut_off: false,
            followed: Followed::new(stored.followed_turns),
            copy_of: None,
            outcomes: Vec::new(),
            trusted_folder: None,
            accepted_terms: None,
            effects: Vec::new(),
        };
        session.handle_following_stopped();
        session.handle_shutdown(now);
        session
    }

    pub fn set_patience(&mut self, patience: Patience) {
        self.patience = patience;
    }

    pub fn state(&self) -> &State {
        self.ledger.state()
    }

    /// Whether the agent is running with nothing to do, so that ending it costs only a slower next prompt.
    pub fn is_idle(&self) -> bool {
        matches!(self.agent, Agent::Ready { .. }) && !self.is_busy() && !self.memory.is_attached()
    }

    /// Whether a restart, or the computer's sleep, would cut something short.
    pub fn is_busy(&self) -> bool {
        self.work.is_some() || !self.asks.is_empty() || self.has_background_work()
    }

    /// Whether the store holds all there is to it, so that it can be dropped and restored when next needed.
    pub fn is_dormant(&self) -> bool {
        self.agent == Agent::Absent
            && self.work.is_none()
            && !self.ledger.has_news()
            && self.running_commands().next().is_none()
    }

    /// When to call [`Self::handle_timeout`] and [`Self::poll_step`] if nothing else happens first.
    pub fn deadline(&self) -> Option<Millis> {
        let timers = [self.timer(), self.ask_timer(), self.transcript.output_timer()].into_iter().flatten();
        timers.map(|(since, length)| since.saturating_add(length)).chain(self.ledger.deadline()).min()
    }

    pub fn poll_step(&mut self, now: Millis) -> Option<Step> {
        self.transcript.show_output(&mut self.ledger, now);
        let memory_changed = self.stored_memory.as_ref() != Some(&self.memory);
        let is_awaited = memory_changed
            || self.followed.has_news()
            || !self.outcomes.is_empty()
            || !self.effects.is_empty();
        if !is_awaited && !self.ledger.is_due(now) {
            return None;
        }
        let news = self.ledger.take_news(now);
        let record = (news.state_changed || memory_changed).then(|| self.record(now));
        let document = self.ledger.document();
        let commit = Commit {
            session: self.id.clone(),
            copy_of: self.copy_of.take(),
            followed: self.followed.take_news(),
            patches: news.patches,
            blobs: news.blobs,
            dropped_blobs: news.dropped_blobs,
            calls: news.calls,
            commands: std::mem::take(&mut self.outcomes),
            record,
            unfinished: self.is_busy() || self.memory.is_attached() || !document.entries.is_empty(),
            trusted_folder: self.trusted_folder.take(),
            accepted_terms: self.accepted_terms.take(),
        };
        Some(Step { commit, effects: std::mem::take(&mut self.effects) })
    }

    fn record(&mut self, now: Millis) -> Record {
        let is_news = self.summary.status != self.state().status();
        let updated_at = if is_news { now } else { self.summary.updated_at };
        self.summary = summarise(&self.id, self.ledger.document(), &self.memory, updated_at);
        self.stored_memory = Some(self.memory.clone());
        Record { state: self.state().clone(), memory: self.memory.clone(), summary: self.summary.clone() }
    }

    /// It follows the clock, so that even a restored database never gives a new ask an old one's number.
    fn next_number(&mut self, now: Millis) -> u64 {
        self.memory.last_number = now.max(self.memory.last_number.saturating_add(1));
        self.memory.last_number
    }
}

#[cfg(test)]
mod tests;
