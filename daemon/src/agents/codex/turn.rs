//! Follows our prompts through Codex. One of our turns can span several of its own, as when a plan is approved, and
//! ends only when Codex is idle and nothing is left to ask or to clear up.

use pleat_protocol::{
    document::{Answer, AskKind, Format, Level},
    id::EntryId,
};
use serde_json::{Value, json};

use super::{
    Codex, Sent, failures,
    wire::{Item, ItemKind, TurnError, TurnState},
};
use crate::agents::{
    adapter::Output,
    event::{Asked, Ending, Event, File, Key, Text, allow, deny, received},
};

/// The key of the one ask that is not a request of Codex's.
pub const PLAN_ASK: &str = "plan";

#[derive(Default)]
pub struct Turn {
    is_open: bool,
    pub is_stopping: bool,
    pub is_reviewing: bool,
    /// Codex's own turn, from when it is promised until it has completed.
    run: Option<Run>,
    last_run: Option<String>,
    /// Requests that must be answered before the turn can end.
    pub unanswered: usize,
    /// Prompts that the model has not been given yet.
    unechoed: Vec<EntryId>,
    /// Texts that have begun and not ended.
    unfinished: Vec<Key>,
    /// Proposed in this run, and after that awaiting the user's verdict.
    plan: Option<String>,
    error: Option<TurnError>,
}

#[derive(Default)]
struct Run {
    id: Option<String>,
    /// Until then it cannot be interrupted.
    has_started: bool,
    has_prompt: bool,
}

impl Turn {
    pub fn is_running(&self) -> bool {
        self.run.is_some()
    }

    /// The id of a run whose every step goes into the session file, which a review's does not.
    pub fn recorded_as(&self) -> Option<&str> {
        self.run.as_ref().filter(|run| run.has_prompt && !self.is_reviewing)?.id.as_deref()
    }
}

pub fn text_input(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

impl Codex {
    pub(super) fn handle_prompt(
        &mut self,
        prompt: EntryId,
        mut text: String,
        files: Vec<File>,
        out: &mut Output,
    ) {
        self.turn.is_open = true;
        if self.turn.run.is_none() && self.turn.plan.take().is_some() {
            out.emit(Event::AskWithdrawn { ask: PLAN_ASK.into() });
        }
        let typed = text.trim().strip_prefix('/').unwrap_or_default();
        let (name, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        match self.settings.command(name) {
            Some(command) if command.terminal_only => {
                let resume =
                    if self.is_resumable { format!(" resume {}", self.thread) } else { String::new() };
                let text = format!(
                    "That command works only in Codex's own interface. To use it, run `codex{resume}` in a terminal \
                     in this folder."
                );
                out.emit(received(prompt));
                out.notice(None, Level::Info, text);
                return self.end_turn_if_idle(out);
            }
            Some(_) if matches!(name, "compact" | "review") => {
                return self.run_command(prompt, name, rest.trim(), out);
            }
            // This is how Codex is asked for a skill.
            Some(_) => text = format!("${typed}"),
            None => {}
        }
        let attached = files.iter().map(|file| match file.media.is_image() {
            true => json!({"type": "image", "url": format!("data:{};base64,{}", file.media.mime_type(), file.data)}),
            false => text_input(&file.quoted()),
        });
        let input = (!text.is_empty()).then(|| text_input(&text)).into_iter().chain(attached).collect();
        self.turn.unechoed.push(prompt);
        self.send_input(Some(prompt), input, out);
    }

    fn run_command(&mut self, prompt: EntryId, name: &str, instructions: &str, out: &mut Output) {
        // Codex would abort the turn first.
        if self.turn.is_running() || self.turn.unanswered > 0 {
            out.emit(Event::PromptDropped { prompt });
            return out.notice(
                None,
                Level::Info,
                "Codex does that only between turns. Send it when this one ends.",
            );
        }
        let review = |target| ("review/start", json!({"threadId": self.thread, "target": target}));
        let (method, params) = match (name, instructions) {
            ("compact", _) => ("thread/compact/start", json!({"threadId": self.thread})),
            (_, "") => review(json!({"type": "uncommittedChanges"})),
            _ => review(json!({"type": "custom", "instructions": instructions})),
        };
        self.turn.unanswered += 1;
        self.peer.request(Sent::Command(prompt), method, params, out);
    }

    /// During a run this steers it, so there is no race with the run's end.
    fn send_input(&mut self, prompt: Option<EntryId>, input: Vec<Value>, out: &mut Output) {
        let mut params = match self.turn.is_running() {
            true => json!({"threadId": self.thread}),
            // Again, so that a prompt can never overtake the change of mode before it.
            false => self.settings.request(&self.thread),
        };
        params["input"] = input.into();
        params["clientUserMessageId"] = prompt.map(|prompt| prompt.0.to_string()).into();
        self.turn.unanswered += 1;
        self.peer.request(Sent::Input(prompt), "turn/start", params, out);
    }

    pub(super) fn handle_input_taken(
        &mut self,
        prompt: Option<EntryId>,
        result: Result<Value, String>,
        out: &mut Output,
    ) {
        self.turn.unanswered = self.turn.unanswered.saturating_sub(1);
        match result {
            Ok(answer) => {
                let id = answer["turn"]["id"].as_str().map(str::to_owned);
                if id.is_none() || id != self.turn.last_run {
                    // A steer has begun another run, and the end of the one that it missed is yet to come.
                    self.turn.run.take_if(|run| run.has_prompt && id.is_some() && run.id != id);
                    let run = self.turn.run.get_or_insert_default();
                    run.id = id.or(run.id.take());
                }
            }
            Err(message) => {
                self.turn.unechoed.retain(|&unechoed| Some(unechoed) != prompt);
                out.events.extend(prompt.map(|prompt| Event::PromptDropped { prompt }));
                match self.turn.is_running() {
                    true => out.quote(Level::Error, message),
                    false => self.turn.error = Some(TurnError { message, ..TurnError::default() }),
                }
            }
        }
    }

    pub(super) fn handle_turn_started(&mut self, id: String, out: &mut Output) {
        let run = self.turn.run.get_or_insert_default();
        // A review starts under another id than the one that it was promised, and ends, with.
        run.id.get_or_insert(id);
        run.has_started = true;
        if !std::mem::replace(&mut self.turn.is_open, true) {
            out.emit(Event::TurnStarted);
        }
        if self.turn.is_stopping {
            self.interrupt(out);
        }
    }

    /// For an item of our own thread.
    pub(super) fn follow_item(&mut self, item: &Item, is_done: bool, run: Option<String>, out: &mut Output) {
        self.turn.unfinished.retain(|id| *id != item.id);
        match &item.kind {
            ItemKind::AgentMessage { .. } | ItemKind::Plan { .. } | ItemKind::Reasoning { .. }
                if !is_done =>
            {
                self.turn.unfinished.push(item.id.clone());
            }
            ItemKind::UserMessage { client_id } if is_done => {
                // What a steer cut short stays, since the user was answering it.
                self.turn.unfinished.clear();
                let is_echoed = |prompt: &mut EntryId| Some(prompt.0.to_string()) == *client_id;
                out.events.extend(self.turn.unechoed.extract_if(.., is_echoed).map(received));
                if !std::mem::replace(&mut self.is_resumable, true) {
                    out.emit(Event::Conversation { id: self.thread.clone() });
                }
                self.turn.run.iter_mut().for_each(|run| run.has_prompt = true);
                out.events.extend(run.map(|run| Event::Bookmark { at: Some(run) }));
            }
            ItemKind::Plan { text } if is_done => self.turn.plan = Some(text.clone()),
            ItemKind::EnteredReviewMode => self.turn.is_reviewing = true,
            ItemKind::ExitedReviewMode => self.turn.is_reviewing = false,
            _ => {}
        }
    }

    pub(super) fn handle_error(&mut self, error: TurnError, will_retry: bool, out: &mut Output) {
        if will_retry {
            out.events.extend(self.turn.unfinished.drain(..).map(|block| Event::Abandoned { block }));
            out.notice(Some("retry"), Level::Warning, failures::explain_retry(&error));
        } else if !self.turn.is_running() {
            // During a run, its end repeats this.
            out.quote(Level::Error, error.message);
        }
    }

    pub(super) fn handle_turn_completed(
        &mut self,
        TurnState { id, status, error }: TurnState,
        out: &mut Output,
    ) {
        let is_later =
            |run: &Run| !run.has_started && !id.is_empty() && run.id.as_ref().is_some_and(|own| *own != id);
        if !self.turn.is_open || self.turn.run.as_ref().is_some_and(is_later) {
            return;
        }
        if self.is_resumable && !id.is_empty() {
            out.emit(Event::Bookmark { at: Some(id.clone()) });
        }
        (self.turn.run, self.turn.last_run, self.turn.is_reviewing) = (None, Some(id), false);
        self.turn.is_stopping |= status == "interrupted";
        self.turn.error = (status == "failed").then(|| error.unwrap_or_default());
        self.unreported.end_turn();
        self.look_for_terminals(out);

        let wants_verdict = status == "completed" && !self.turn.is_stopping && self.turn.unechoed.is_empty();
        self.turn.plan.take_if(|_| !(wants_verdict && self.settings.is_planning()));
        out.events.extend(self.turn.plan.as_ref().map(|plan| ask_about(plan)));
        self.end_turn_if_idle(out);
    }

    pub(super) fn handle_verdict(&mut self, answer: &Answer, out: &mut Output) {
        if self.turn.plan.take().is_none() {
            return;
        }
        if answer.choice == allow("").id {
            self.settings.leave_plan(out);
            self.send_input(None, vec![text_input("Implement the plan.")], out);
        } else if let Some(reason) = answer.reason.as_deref().filter(|reason| !reason.trim().is_empty()) {
            self.send_input(None, vec![text_input(reason)], out);
        }
        self.end_turn_if_idle(out);
    }

    pub(super) fn interrupt(&mut self, out: &mut Output) {
        (self.turn.is_stopping, self.turn.plan) = (self.turn.is_open, None);
        if let Some(Run { id: Some(id), has_started: true, .. }) = &self.turn.run {
            self.peer.request(
                Sent::Other,
                "turn/interrupt",
                json!({"threadId": self.thread, "turnId": id}),
                out,
            );
        }
        self.stop_new_subagents(out);
        self.end_turn_if_idle(out);
    }

    pub(super) fn end_turn_if_idle(&mut self, out: &mut Output) {
        let turn = &self.turn;
        if !turn.is_open || turn.is_running() || turn.unanswered > 0 || turn.plan.is_some() {
            return;
        }
        let Turn { is_stopping, unechoed, error, .. } = std::mem::take(&mut self.turn);
        self.background.end_turn();
        out.events.extend(unechoed.into_iter().map(|prompt| Event::PromptDropped { prompt }));
        out.emit(Event::TurnEnded(match error {
            _ if is_stopping => Ending::Stopped,
            Some(error) => Ending::Failed(failures::explain(error)),
            None => Ending::Completed,
        }));
    }
}

fn ask_about(plan: &str) -> Event {
    Event::Asked(Box::new(Asked {
        kind: AskKind::Plan,
        detail: Some(Text::new(Format::Markdown, plan)),
        choices: vec![allow("Implement it"), deny("Stay in Plan mode")],
        ..Asked::new(PLAN_ASK.into(), "has a plan")
    }))
}
