//! Follows our prompts through pi. A prompt may start a run, join one, or be dealt with by an extension, and a turn
//! ends only when no run is going on and no prompt is unaccounted for.

use std::collections::VecDeque;

use pleat_protocol::{document::Level, id::EntryId};

use super::{
    Pi, Sent, failures,
    wire::{Command, Image, Message, Response},
};
use crate::agents::{
    adapter::Output,
    event::{Ending, Event, File, received},
};

#[derive(Default)]
pub struct Turn {
    is_open: bool,
    pub is_stopping: bool,
    /// From the start of a run until pi has settled, which is after any retry or compaction.
    is_running: bool,
    /// Whether the next user message is the one that began the run.
    awaits_opening: bool,
    /// In pi's queue, for the model's next step.
    steering: VecDeque<EntryId>,
    /// pi's words for what went wrong last, unless something has gone right since.
    error: Option<String>,
}

impl Turn {
    pub fn handle_message(&mut self, message: &Message, out: &mut Output) {
        match message.role.as_str() {
            "user" if message.is_typed => {}
            "user" if std::mem::take(&mut self.awaits_opening) => {}
            "user" => out.events.extend(self.steering.pop_front().map(received)),
            "assistant" => {
                let has_failed = message.stop_reason.as_deref() == Some("error");
                self.error = has_failed.then(|| message.error_message.clone().unwrap_or_default());
            }
            _ => {}
        }
    }

    pub fn handle_compacted(&mut self, error: Option<String>) {
        self.error = error;
    }
}

impl Pi {
    pub(super) fn handle_prompt(
        &mut self,
        prompt: EntryId,
        text: String,
        files: Vec<File>,
        out: &mut Output,
    ) {
        self.turn.is_open = true;
        let command = text.trim().strip_prefix('/');
        match command.map(|command| command.split_once(char::is_whitespace).unwrap_or((command, ""))) {
            // pi would abort the run first.
            Some(("compact", _)) if self.turn.is_running => {
                out.emit(Event::PromptDropped { prompt });
                out.notice(
                    None,
                    Level::Info,
                    "pi compacts only between turns. Send that again when this one ends.",
                );
            }
            Some(("compact", instructions)) => {
                let command = Command::Compact { custom_instructions: instructions.trim().into() };
                self.send_in_order(Sent::Compact(prompt), command, out);
            }
            Some((name, _)) if self.settings.needs_a_terminal(name) => {
                let resume = self.settings.conversation.as_ref().map(|id| format!(" --session {id}"));
                let how = match self.terminal_ticket {
                    Some(_) => "enter it in the terminal where pi is running".into(),
                    None => format!("run `pi{}` in a terminal in this folder", resume.unwrap_or_default()),
                };
                let text = format!("That command works only in pi's own interface. To use it, {how}.");
                out.emit(received(prompt));
                out.notice(None, Level::Info, text);
                self.end_turn_if_idle(out);
            }
            _ => {
                let (images, texts): (Vec<_>, Vec<_>) =
                    files.into_iter().partition(|file| file.media.is_image());
                // The text comes first, which is where pi looks for a command.
                let parts = std::iter::once(text).chain(texts.iter().map(File::quoted));
                let message = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
                let image = |file: File| Image { mime_type: file.media.mime_type(), data: file.data };
                let command = Command::prompt(message, images.into_iter().map(image).collect());
                self.send_in_order(Sent::Prompt(prompt), command, out);
            }
        }
    }

    pub(super) fn handle_prompt_taken(&mut self, prompt: EntryId, response: Response, out: &mut Output) {
        match (response.error, response.data["disposition"].as_str()) {
            (Some(error), _) => {
                out.emit(Event::PromptDropped { prompt });
                if self.turn.is_running {
                    out.quote(Level::Error, error)
                } else {
                    self.turn.error = Some(error)
                }
            }
            (_, Some("handled")) => out.emit(received(prompt)),
            (_, Some("queued")) => self.turn.steering.push_back(prompt),
            _ => {
                (self.turn.is_running, self.turn.awaits_opening) = (true, true);
                out.emit(received(prompt));
            }
        }
        // The first abort can have come before there was anything to stop.
        if self.turn.is_stopping {
            self.interrupt(out);
        }
    }

    pub(super) fn handle_run_started(&mut self, out: &mut Output) {
        self.turn.is_running = true;
        if !std::mem::replace(&mut self.turn.is_open, true) {
            out.emit(Event::TurnStarted);
        }
    }

    pub(super) fn handle_settled(&mut self, was_aborted: bool, out: &mut Output) {
        (self.turn.is_running, self.turn.awaits_opening) = (false, false);
        self.turn.is_stopping |= was_aborted && self.turn.is_open;
        self.end_turn_if_idle(out);
    }

    pub(super) fn interrupt(&mut self, out: &mut Output) {
        self.turn.is_stopping = self.turn.is_open;
        let held = self.held.iter().filter_map(|(sent, _)| sent.prompt());
        out.events.extend(held.map(|prompt| Event::PromptDropped { prompt }));
        self.held.retain(|(sent, _)| sent.prompt().is_none());
        // An abort leaves the queue as it is, to be sent with the next prompt.
        self.send(Sent::Other, Command::ClearQueue, out);
        self.send(Sent::Other, Command::Abort, out);
    }

    pub(super) fn end_turn_if_idle(&mut self, out: &mut Output) {
        let mut unanswered = self.sent.values().chain(self.held.iter().map(|(sent, _)| sent));
        if !self.turn.is_open || self.turn.is_running || unanswered.any(|sent| sent.prompt().is_some()) {
            return;
        }
        let Turn { is_stopping, steering, error, .. } = std::mem::take(&mut self.turn);
        if !steering.is_empty() {
            self.send(Sent::Other, Command::ClearQueue, out);
        }
        out.events.extend(steering.into_iter().map(|prompt| Event::PromptDropped { prompt }));
        out.emit(Event::TurnEnded(match error {
            _ if is_stopping => Ending::Stopped,
            Some(error) => Ending::Failed(failures::explain(error)),
            None => Ending::Completed,
        }));
    }
}
