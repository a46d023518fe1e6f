//! Going back to an earlier prompt, in this session or in a copy of it.
//!
//! Neither touches the agent's record. The next launch branches off it at the prompt's anchor, so the transcript and
//! what the model sees change in one commit.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    document::{Anchor, Document, Entry, Field, Kind, Level, Prompt, State, Usage},
    id::{EntryId, SessionId},
    limits::label,
    menu::Abilities,
};

use super::{
    Agent, CopyOf, Effect, Memory, Session, Stored, Supplied, attachment::is_attached, handover::is_away,
    summarise,
};
use crate::agents::event::{Instruction, Resume};

/// A rewind that waits for the agent to undo its edits.
#[derive(Clone)]
pub struct Rewind {
    from: EntryId,
    anchor: Anchor,
    undone: Vec<Entry>,
    pub is_requested: bool,
}

impl Memory {
    pub(super) fn anchor(&self) -> Anchor {
        Anchor { conversation: self.conversation.clone(), bookmark: self.bookmark.clone(), prompt: None }
    }

    pub(super) fn resume(&self) -> Option<Resume> {
        let branch_at = self.bookmark.clone().filter(|_| self.branches);
        Some(Resume {
            conversation: self.conversation.clone()?,
            installation: self.installation.clone(),
            branch_at,
        })
    }

    fn go_back_to(&mut self, anchor: Anchor) {
        self.conversation = anchor.conversation.filter(|_| anchor.bookmark.is_some());
        self.bookmark = anchor.bookmark;
        self.branches = true;
    }
}

impl Session {
    /// A new session that begins as `source` stood before the prompt `before`, or else as it stands.
    pub fn fork(
        now: Millis,
        id: SessionId,
        abilities: Abilities,
        mut source: Stored,
        (before, undone): (Option<Entry>, Vec<Entry>),
    ) -> Result<Self, Failure> {
        let was = source.document.state;
        let (end, anchor, todos, context_tokens) = match before {
            _ if !abilities.rewind => return Err(no_anchor()),
            _ if was.terminal.is_some() => return Err(is_away()),
            _ if source.memory.is_attached() => return Err(is_attached()),
            Some(entry) => (entry.id, anchor_of(entry)?, Vec::new(), None),
            None if was.turn.is_some() => return Err(mid_turn()),
            None => (source.last_entry.next(), source.memory.anchor(), was.todos, was.usage.context_tokens),
        };
        let usage = Usage { context_tokens, context_window: was.usage.context_window, ..Usage::default() };
        let (turn, asks, queue, tasks) = Default::default();
        let state = State { turn, asks, queue, tasks, todos, usage, ..was };
        source.document.entries.retain(|&id, _| id < end);
        for entry in source.document.entries.values_mut() {
            if let Kind::Shell(shell) = &mut entry.kind {
                shell.remark = "This was still running in the original session.".into();
            }
        }
        source.memory.go_back_to(anchor);
        (source.memory.last_prompt, source.memory.last_end, source.memory.archived) = Default::default();
        source.memory.last_ending = "Forked".into();

        let copy_of = Some(CopyOf { session: source.summary.id, end, last_blob: source.last_blob });
        let document = Document { state, ..source.document };
        let summary = summarise(&id, &document, &source.memory, now);
        let restored = Self::restore(now, id, abilities, Stored { document, summary, ..source });
        let mut fork = Self { stored_memory: None, copy_of, ..restored };
        fork.cut_board(end, undone);
        let title = fork.state().title.trim_start_matches("Fork: ");
        fork.ledger.set(Field::Title { title: label(&format!("Fork: {title}")) });
        fork.tell_user(now, Level::Info, "Forked here. Both sessions work on the same files.".into());
        Ok(fork)
    }

    pub(super) fn rewind(
        &mut self,
        now: Millis,
        Supplied { entry: named, undone, .. }: Supplied,
        files: bool,
        seen: EntryId,
    ) -> Result<(), Failure> {
        let entry =
            named.ok_or_else(|| FailureCode::Stale.because("That prompt is no longer in this session."))?;
        let rewind = Rewind { from: entry.id, anchor: anchor_of(entry)?, is_requested: false, undone };
        if self.memory.is_attached() {
            return Err(is_attached());
        } else if self.work.is_some() {
            return Err(mid_turn());
        } else if self.running_commands().any(|entry| entry > rewind.from) {
            return Err(FailureCode::Stale
                .because("A command of yours is still running after that prompt. End it first."));
        } else if self.memory.last_prompt > seen {
            let why =
                "Nothing was rewound, because the session has moved on since you asked. Look again first.";
            return Err(FailureCode::Stale.because(why));
        }
        if !files {
            self.cut_back(now, rewind, "Rewound to here. Files were left as they are.");
        } else if self.abilities.restore_files && rewind.anchor.prompt.is_some() {
            self.begin_turn(now).rewind = Some(rewind);
        } else {
            return Err(FailureCode::Invalid
                .because("The agent cannot undo its edits from there. Rewind without files."));
        }
        Ok(())
    }

    pub(super) fn request_files(&mut self) {
        if let Some(rewind) = self.work.as_mut().and_then(|work| work.rewind.as_mut()) {
            rewind.is_requested = true;
            let prompt = rewind.anchor.prompt.clone().unwrap_or_default();
            self.effects.push(Effect::Instruct(Instruction::RestoreFiles { prompt }));
            self.set_activity("restoring files");
        }
    }

    pub(super) fn handle_files_restored(&mut self, now: Millis, restored: bool) {
        let Some(rewind) = self.work.take_if(|work| work.rewind.is_some()).and_then(|work| work.rewind)
        else {
            return;
        };
        self.ledger.set(Field::Turn { turn: None });
        if restored {
            self.cut_back(
                now,
                rewind,
                "Rewound to here, and the agent's edits were undone. What its commands changed stays.",
            );
        } else {
            let text = "Nothing was rewound, because the agent cannot undo its edits from that prompt. Its copies do \
                not outlast a compaction or an earlier rewind. Rewind without files instead.";
            self.tell_user(now, Level::Warning, text.into());
        }
    }

    fn cut_back(&mut self, now: Millis, Rewind { from, anchor, undone, .. }: Rewind, notice: &str) {
        self.terminate_agent();
        self.is_cut_off = self.agent == Agent::Exiting;
        self.forget_agent(now);
        (from.0..=self.ledger.last_entry().0).for_each(|id| self.ledger.remove(EntryId(id)));
        self.cut_board(from, undone);
        self.memory.go_back_to(anchor);
        self.memory.last_ending = "Rewound".into();
        self.ledger.set(Field::Todos { todos: Vec::new() });
        self.ledger.set(Field::Usage { usage: Usage { context_tokens: None, ..self.state().usage } });
        self.hold_queue(true);
        self.tell_user(now, Level::Info, notice.into());
    }
}

fn anchor_of(entry: Entry) -> Result<Anchor, Failure> {
    if let Kind::Prompt(Prompt { anchor: Some(anchor), .. }) = entry.kind {
        Ok(anchor)
    } else {
        Err(no_anchor())
    }
}

fn no_anchor() -> Failure {
    FailureCode::Invalid.because("The agent cannot go back to there. Choose a prompt that began a turn.")
}

pub(super) fn mid_turn() -> Failure {
    FailureCode::Stale.because("A turn is running. Stop it, or wait for it to end.")
}
