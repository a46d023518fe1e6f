//! Follows our prompts through Claude Code, where prompts and results are not one to one: a prompt that steers a
//! turn may join it or run straight after it, and a turn may begin by itself.

use pleat_protocol::{document::Media, id::EntryId};
use uuid::Uuid;

use super::wire::{OurBlock, Source, ToAgent, TurnResult};
use crate::agents::{
    adapter::Output,
    event::{Ending, Event, File},
};

#[derive(Default)]
pub struct Prompts {
    /// Sent and not taken up yet, each with the id that we gave it.
    waiting: Vec<(String, EntryId)>,
    /// Whether a result is due.
    is_running: bool,
}

impl Prompts {
    pub fn send(&mut self, prompt: EntryId, text: String, files: Vec<File>, out: &mut Output) {
        let uuid = Uuid::new_v4().to_string();
        // The text comes last, which is where Claude Code looks for a command or an @ mention.
        let text = (!text.trim().is_empty()).then_some(OurBlock::Text { text });
        out.write(&ToAgent::prompt(&uuid, files.into_iter().map(block).chain(text).collect()));
        self.waiting.push((uuid, prompt));
    }

    pub fn handle_started(&mut self, uuid: &str, out: &mut Output) {
        if let Some((known_as, prompt)) = self.take(uuid) {
            self.is_running = true;
            out.emit(Event::PromptReceived { prompt, known_as });
        }
    }

    pub fn handle_cancelled(&mut self, uuid: &str, out: &mut Output) {
        if let Some((_, prompt)) = self.take(uuid) {
            out.emit(Event::PromptDropped { prompt });
            if self.waiting.is_empty() && !self.is_running {
                out.emit(Event::TurnEnded(Ending::Stopped));
            }
        }
    }

    pub fn handle_activity(&mut self, out: &mut Output) {
        if !std::mem::replace(&mut self.is_running, true) && self.waiting.is_empty() {
            out.emit(Event::TurnStarted);
        }
    }

    /// Whether the result ends our turn. It does not if Claude Code is about to run a prompt of ours.
    pub fn handle_result(&mut self, result: &TurnResult, out: &mut Output) -> bool {
        result.user_message_uuids.iter().for_each(|uuid| self.handle_started(uuid, out));
        self.is_running = false;
        let is_about_something_else = result.origin.is_some() || !result.user_message_uuids.is_empty();
        if !is_about_something_else {
            self.waiting.clear();
        }
        self.waiting.is_empty()
    }

    pub fn is_between_turns(&self) -> bool {
        !self.is_running && self.waiting.is_empty()
    }

    fn take(&mut self, uuid: &str) -> Option<(String, EntryId)> {
        Some(self.waiting.remove(self.waiting.iter().position(|(ours, _)| ours == uuid)?))
    }
}

fn block(file: File) -> OurBlock {
    let media_type = file.media.mime_type();
    match file.media {
        media if media.is_image() => {
            OurBlock::Image { source: Source::Base64 { media_type, data: file.data } }
        }
        // As a document, so that nothing in it is taken for a command or a mention.
        Media::Text => {
            OurBlock::Document { source: Source::Text { media_type, data: file.text() }, title: file.name }
        }
        _ => OurBlock::Document { title: file.name, source: Source::Base64 { media_type, data: file.data } },
    }
}
