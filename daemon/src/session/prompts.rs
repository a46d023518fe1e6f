//! A prompt from the queue to the agent, which gets it at most once.

use pleat_protocol::{
    Millis,
    command::{Failure, FailureCode},
    document::{Delivery, Entry, Field, Kind, Prompt, Queued, TurnOutcome},
    id::{CommandId, EntryId},
    limits::MAX_PROMPT_LEN,
};

use super::{
    Agent, Effect, Session,
    limits::{MAX_QUEUE_LEN, MAX_QUEUED},
    turn::{Work, first_line},
};

impl Session {
    /// With `steers`, it goes into the running turn if it can, and otherwise to the front of the queue.
    pub(super) fn submit(&mut self, now: Millis, prompt: Queued, steers: bool) -> Result<(), Failure> {
        if self.work.is_none() {
            self.begin_prompted_turn(now, prompt);
        } else if steers && self.can_steer() {
            let id = self.add_prompt(now, prompt, true);
            self.deliver(now, id);
        } else {
            let mut queue = self.state().queue.clone();
            queue.insert(if steers { 0 } else { queue.len() }, prompt);
            self.set_queue(queue)?;
        }
        Ok(())
    }

    pub(super) fn resend(&mut self, now: Millis, id: CommandId, named: Option<Entry>) -> Result<(), Failure> {
        let stale = || FailureCode::Stale.because("That prompt was already sent.");
        let mut entry = named.ok_or_else(stale)?;
        let Kind::Prompt(prompt) = &mut entry.kind else { return Err(stale()) };
        if !std::mem::replace(&mut prompt.delivery, Delivery::Resent).offers_resend() {
            return Err(stale());
        }
        let again = Queued {
            id,
            text: entry.text.clone(),
            held: false,
            attachments: prompt.attachments.clone(),
            origin: prompt.origin.clone(),
        };
        let begins_a_turn = self.work.is_none();
        self.submit(now, again, false)?;
        if let Some(work) = self.work.as_mut().filter(|_| begins_a_turn) {
            work.is_resent = true;
        }
        self.ledger.put(entry);
        Ok(())
    }

    pub(super) fn edit_queued(&mut self, id: &CommandId, text: String) -> Result<(), Failure> {
        let (mut queue, position) = self.find_queued(id)?;
        check_prompt(&text, queue[position].attachments.len())?;
        queue[position].text = text;
        self.set_queue(queue)
    }

    pub(super) fn withdraw(&mut self, id: &CommandId) -> Result<(), Failure> {
        let (mut queue, position) = self.find_queued(id)?;
        queue.remove(position);
        self.set_queue(queue)
    }

    pub(super) fn send_now(&mut self, now: Millis, id: &CommandId) -> Result<(), Failure> {
        let (mut queue, position) = self.find_queued(id)?;
        let prompt = Queued { held: false, ..queue.remove(position) };
        if self.work.is_none() || self.can_steer() {
            // Its entry comes first, so that no viewer sees it in neither place.
            self.submit(now, prompt, true)?;
        } else {
            queue.insert(0, prompt);
        }
        self.set_queue(queue)
    }

    pub(super) fn hold_queue(&mut self, held: bool) {
        let mut queue = self.state().queue.clone();
        queue.iter_mut().for_each(|queued| queued.held = held);
        self.ledger.set(Field::Queue { queue });
    }

    pub(super) fn begin_next_queued(&mut self, now: Millis) {
        if let Some(position) = self.state().queue.iter().position(|queued| !queued.held) {
            let mut queue = self.state().queue.clone();
            self.begin_prompted_turn(now, queue.remove(position));
            self.ledger.set(Field::Queue { queue });
        }
    }

    /// The turn's own prompt, if it has got exactly this far.
    pub(super) fn prompt_that_is(&self, delivery: Delivery) -> Option<EntryId> {
        let first = self.work.as_ref()?.prompts.first()?;
        matches!(&first.kind, Kind::Prompt(prompt) if prompt.delivery == delivery && !prompt.steers)
            .then_some(first.id)
    }

    /// This commits before the agent is told, so a crash can leave doubt but never a second delivery.
    pub(super) fn deliver(&mut self, now: Millis, id: EntryId) {
        let anchor = self.abilities.rewind.then(|| self.memory.anchor());
        let sent = self.change_prompt(now, id, |prompt| {
            prompt.delivery = Delivery::Sent;
            prompt.anchor = anchor.filter(|_| !prompt.steers);
        });
        if let Some(Entry { kind: Kind::Prompt(prompt), text, .. }) = sent {
            self.effects.push(Effect::Deliver { prompt: id, text, attachments: prompt.attachments });
        }
    }

    /// Takes the agent's word on a prompt that it was sent. `known_as` is its own id for it.
    pub(super) fn confirm(&mut self, now: Millis, id: EntryId, delivery: Delivery, known_as: Option<String>) {
        self.change_prompt(now, id, |prompt| {
            if prompt.delivery == Delivery::Sent {
                prompt.delivery = delivery;
            }
            if let Some(anchor) = &mut prompt.anchor {
                anchor.prompt = anchor.prompt.take().or(known_as);
            }
        });
    }

    /// At the end of a turn, says how far each of its prompts got.
    pub(super) fn settle_prompts(&mut self, now: Millis, outcome: TurnOutcome) {
        let Some(Work { prompts, has_output, .. }) = &self.work else { return };
        let is_unanswered = outcome == TurnOutcome::Failed && !has_output;
        for id in prompts.iter().map(|entry| entry.id).collect::<Vec<_>>() {
            self.change_prompt(now, id, |prompt| {
                prompt.delivery = match prompt.delivery {
                    Delivery::Waiting => Delivery::NotSent,
                    Delivery::Sent if outcome == TurnOutcome::Completed => Delivery::Received,
                    Delivery::Sent => Delivery::InDoubt,
                    Delivery::Received if is_unanswered => Delivery::Unanswered,
                    settled => settled,
                };
            });
        }
    }

    fn begin_prompted_turn(&mut self, now: Millis, prompt: Queued) {
        if self.state().title.is_empty() {
            let file = prompt.attachments.first().filter(|_| prompt.text.trim().is_empty());
            self.ledger.set(Field::Title { title: first_line(file.map_or(&prompt.text, |file| &file.name)) });
        }
        self.begin_turn(now);
        self.add_prompt(now, prompt, false);
    }

    fn add_prompt(
        &mut self,
        now: Millis,
        Queued { id, text, attachments, origin, .. }: Queued,
        steers: bool,
    ) -> EntryId {
        let prompt =
            Prompt { command: id, delivery: Delivery::Waiting, attachments, steers, anchor: None, origin };
        let entry = self.ledger.draft(now, Kind::Prompt(prompt), text);
        self.memory.last_prompt = entry.id;
        if let Some(work) = &mut self.work {
            work.prompts.push(entry.clone());
        }
        self.ledger.put(entry)
    }

    /// Returns the entry if it changed. It stays open while its fate is unknown, so that a crash finds it.
    fn change_prompt(&mut self, now: Millis, id: EntryId, change: impl FnOnce(&mut Prompt)) -> Option<Entry> {
        let entry = self.work.as_mut()?.prompts.iter_mut().find(|entry| entry.id == id)?;
        let Kind::Prompt(prompt) = &mut entry.kind else { return None };
        let before = prompt.clone();
        change(prompt);
        if *prompt == before {
            return None;
        }
        entry.ended_at = (prompt.delivery != Delivery::Sent).then_some(now);
        self.ledger.put(entry.clone());
        Some(entry.clone())
    }

    /// A turn keeps each prompt that steered it, so it takes no more of them than the queue does.
    fn can_steer(&self) -> bool {
        self.abilities.steer
            && matches!(self.agent, Agent::Ready { .. })
            && !self.awaits_consent()
            && !self.is_stopping()
            && self
                .work
                .as_ref()
                .is_some_and(|work| work.rewind.is_none() && work.prompts.len() <= MAX_QUEUED)
    }

    fn find_queued(&self, id: &CommandId) -> Result<(Vec<Queued>, usize), Failure> {
        let queue = self.state().queue.clone();
        let position = queue.iter().position(|queued| queued.id == *id);
        Ok((
            queue,
            position.ok_or_else(|| FailureCode::Stale.because("That prompt has already left the queue."))?,
        ))
    }

    fn set_queue(&mut self, queue: Vec<Queued>) -> Result<(), Failure> {
        if queue.len() > MAX_QUEUED
            || queue.iter().map(|queued| queued.text.len()).sum::<usize>() > MAX_QUEUE_LEN
        {
            return Err(FailureCode::TooMuch.because(format!(
                "The queue is full: it holds {MAX_QUEUED} prompts, or {} MiB. Send this once the agent has caught up.",
                MAX_QUEUE_LEN >> 20
            )));
        }
        self.ledger.set(Field::Queue { queue });
        Ok(())
    }
}

pub fn check_prompt(text: &str, attachments: usize) -> Result<(), Failure> {
    if text.len() > MAX_PROMPT_LEN {
        Err(FailureCode::TooMuch.because(format!(
            "A prompt may be up to {} MiB. Put the rest in a file, and ask the agent to read it.",
            MAX_PROMPT_LEN >> 20
        )))
    } else if text.trim().is_empty() && attachments == 0 {
        Err(FailureCode::Invalid.because("The prompt is empty. Write something first."))
    } else {
        Ok(())
    }
}
