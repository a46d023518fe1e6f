//! Writes what a terminal did as entries, with the times that it happened at.

use pleat_protocol::{
    Millis,
    document::{Delivery, Field, Kind, Level, Prompt, TurnOutcome},
    id::{BlobId, CommandId, EntryId},
    limits::{MAX_ENTRY_TEXT_LEN, label},
    terminal::InTerminal,
};
use serde::{Deserialize, Serialize};

use super::{
    Session,
    limits::{MAX_LISTED, remark},
};
use crate::{
    agents::{
        event::{Ending, Event, File},
        records::{Cut, Holder, Reach, Reading, TurnName},
    },
    process::MAX_LINE_LEN,
};

/// The turns of the agent's record that the transcript holds.
#[derive(Clone)]
pub struct Followed {
    turns: Vec<FollowedTurn>,
    /// How many of them are as the store has them. Absent if the store has just these.
    unchanged: Option<usize>,
    last_kept_blob: Option<BlobId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FollowedTurn {
    name: TurnName,
    /// The last entry and blob before it. Absent if it was made in Pleat.
    after: Option<(EntryId, BlobId)>,
}

pub struct FollowedChange {
    pub kept: usize,
    pub added: Vec<FollowedTurn>,
    /// Later blobs belonged to turns that have gone.
    pub last_kept_blob: Option<BlobId>,
}

impl Followed {
    pub fn new(turns: Vec<FollowedTurn>) -> Self {
        Self { turns, unchanged: None, last_kept_blob: None }
    }

    pub fn names(&self) -> Vec<(TurnName, bool)> {
        self.turns.iter().map(|turn| (turn.name.clone(), turn.after.is_none())).collect()
    }

    pub fn keep(&mut self, kept: usize, last_blob: Option<BlobId>) {
        self.turns.truncate(kept);
        self.unchanged = self.unchanged.into_iter().chain([self.turns.len()]).min();
        self.last_kept_blob = self.last_kept_blob.into_iter().chain(last_blob).min();
    }

    pub fn has_news(&self) -> bool {
        self.unchanged.is_some()
    }

    pub fn take_news(&mut self) -> Option<FollowedChange> {
        let kept = self.unchanged.take()?;
        let added = self.turns.iter().skip(kept).cloned().collect();
        Some(FollowedChange { kept, added, last_kept_blob: self.last_kept_blob.take() })
    }

    fn push(&mut self, name: TurnName, after: Option<(EntryId, BlobId)>) {
        self.unchanged.get_or_insert(self.turns.len());
        self.turns.push(FollowedTurn { name, after });
    }
}

impl Session {
    /// Take a step after each. `holder` had the conversation open just before the record was read.
    pub fn handle_reading(&mut self, now: Millis, reading: Reading, holder: Option<Holder>) {
        let Some(is_all_read) = self.memory.away.as_ref().map(|away| away.own_until.is_none()) else {
            return;
        };
        reading.own_turns.into_iter().for_each(|name| self.followed.push(name, None));
        if let Some(cut) = reading.cut {
            self.cut_followed(now, cut, is_all_read);
        }
        reading.events.into_iter().for_each(|(at, event)| self.follow_event(at, event));

        let mut terminal =
            InTerminal { warning: holder.map(|holder| self.warning_about(holder)), ..InTerminal::default() };
        let mut whole = None;
        match reading.reach {
            Reach::Part(percent) => terminal.progress = Some(percent),
            Reach::Failed(problem) => terminal.problem = Some(remark(problem)),
            Reach::Whole { seen, title } => {
                if let Some(title) = title.filter(|_| is_all_read && !self.memory.is_named) {
                    self.ledger.set(Field::Title { title: label(&title) });
                }
                terminal.problem = (seen.skipped > 0).then(|| left_out(seen.skipped));
                whole = Some(seen);
            }
        }
        if terminal.progress.is_none() && holder.is_none() {
            self.end_followed_turn(None);
        }
        if let Some(away) = &mut self.memory.away {
            (away.seen, away.holder) = (whole, holder);
        }
        self.ledger.set(Field::Terminal { terminal: Some(terminal) });
    }

    /// Nobody is watching any more. Calls that are still running are read afresh when somebody does.
    pub fn handle_following_stopped(&mut self) {
        let has_open_steps = self.has_open_steps();
        if let Some(away) = self.memory.away.as_mut().filter(|_| has_open_steps) {
            away.seen = None;
            self.transcript.end_open(&mut self.ledger, away.last_at, |_| true);
        }
    }

    /// Without an `ending`, it completed unless it left a call running.
    pub(super) fn end_followed_turn(&mut self, ending: Option<Ending>) {
        let Some(away) = &mut self.memory.away else { return };
        let (began_at, at) = (away.turn_began_at.take(), away.last_at);
        let was_cut_short = self.has_open_steps();
        self.transcript.end_open(&mut self.ledger, at, |_| true);
        let Some(began_at) = began_at else { return };
        let (outcome, text, agent_said) = match ending {
            Some(Ending::Failed(trouble)) => (TurnOutcome::Failed, trouble.message, trouble.agent_said),
            Some(Ending::Stopped) => (TurnOutcome::Stopped, String::new(), None),
            None if was_cut_short => (TurnOutcome::Stopped, String::new(), None),
            Some(Ending::Completed) | None => (TurnOutcome::Completed, String::new(), None),
        };
        let kind =
            Kind::TurnEnd { outcome, took: at.saturating_sub(began_at), agent_said: agent_said.map(remark) };
        self.ledger.add(at, kind, remark(text));
    }

    fn cut_followed(&mut self, now: Millis, Cut { kept, bookmark, is_rewind }: Cut, is_all_read: bool) {
        let gone = self.followed.turns.get(kept..).unwrap_or_default();
        let own = gone.iter().filter(|turn| turn.after.is_none()).count();
        let after = if kept == 0 && is_all_read {
            Some(Default::default())
        } else {
            gone.iter().find_map(|turn| turn.after)
        };
        if let Some((last_kept, _)) = after {
            (last_kept.next().0..=self.ledger.last_entry().0).for_each(|id| self.ledger.remove(EntryId(id)));
            self.cut_board(last_kept.next(), Vec::new());
        }
        self.followed.keep(kept, after.map(|(_, blob)| blob));
        self.transcript = Default::default();
        self.memory.bookmark =
            bookmark.as_deref().map(label).or(self.memory.bookmark.take().filter(|_| kept > 0 && !is_rewind));
        if let Some(away) = &mut self.memory.away {
            away.turn_began_at = None;
        }
        if is_rewind {
            self.ledger.set(Field::Todos { todos: Vec::new() });
        }
        // Pleat's own entries hold more than the record does, so they stay.
        if own > 0 {
            let prompts = if own == 1 { "prompt".into() } else { format!("{own} prompts") };
            let text = format!(
                "The conversation was rewound in the terminal. The model no longer sees the last {prompts} above."
            );
            self.tell_user(now, Level::Warning, text);
        }
    }

    fn follow_event(&mut self, written_at: Option<Millis>, event: Event) {
        if matches!(event, Event::Prompted { .. }) {
            self.end_followed_turn(None);
        }
        let Some(away) = &mut self.memory.away else { return };
        let at = written_at.unwrap_or(away.last_at);
        // The rest can come much later, as when a conversation is resumed, and is no part of a turn's length.
        if let Event::Prompted { .. } | Event::Block { .. } | Event::Tool { .. } | Event::ToolEnded { .. } =
            event
        {
            away.last_at = at;
            self.summary.updated_at = self.summary.updated_at.max(at);
        }
        match event {
            Event::Prompted { text, files } => {
                away.turn_began_at = Some(at);
                let after = (self.ledger.last_entry(), self.ledger.last_blob());
                self.followed.push(TurnName::new(&text, written_at), Some(after));
                self.add_followed_prompt(at, text, files);
            }
            Event::TurnEnded(ending) => self.end_followed_turn(Some(ending)),
            Event::Block { .. }
            | Event::Tool { .. }
            | Event::ToolEnded { .. }
            | Event::Notice { .. }
            | Event::Todos(_)
            | Event::Bookmark { .. }
            | Event::Uses { .. }
            | Event::Version { .. }
            | Event::ContextUsed { .. }
            | Event::ContextWindow { .. } => self.handle_event(at, event),
            // Nothing in a file may ask, choose or start anything, and a turn can be told twice.
            _ => {}
        }
    }

    pub(super) fn add_followed_prompt(&mut self, at: Millis, mut text: String, files: Vec<File>) {
        let is_cut = text.len() > MAX_ENTRY_TEXT_LEN;
        text.truncate(text.floor_char_boundary(MAX_ENTRY_TEXT_LEN));
        // Without a bookmark, going back would lose all that came before.
        let can_go_back =
            self.abilities.rewind && (self.memory.bookmark.is_some() || self.followed.turns.len() == 1);
        let prompt = Prompt {
            origin: None,
            command: CommandId::random(),
            delivery: Delivery::Received,
            attachments: files
                .into_iter()
                .take(MAX_LISTED)
                .map(|file| self.ledger.attachment(file))
                .collect(),
            steers: false,
            anchor: can_go_back.then(|| self.memory.anchor()),
        };
        self.memory.last_prompt = self.ledger.add(at, Kind::Prompt(prompt), text);
        if is_cut {
            let text = format!("Only the first {} MiB of that prompt is shown.", MAX_ENTRY_TEXT_LEN >> 20);
            self.tell_user(at, Level::Info, text);
        }
    }
}

fn left_out(lines: u64) -> String {
    let lines = if lines == 1 { "1 line".into() } else { format!("{lines} lines") };
    format!("Pleat left out {lines} of the agent's record, as damaged or over {} MiB.", MAX_LINE_LEN >> 20)
}
