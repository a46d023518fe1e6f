//! Follows each tool call from its first mention to its end.

use std::collections::VecDeque;

use pleat_protocol::document::{ToolClass, ToolStatus};

use super::{dialect::Dialect, wire::ToolCall};
use crate::agents::{
    adapter::Output,
    event::{Call, Event},
};

/// Far more than run side by side. Beyond it, what was known of the oldest is forgotten.
const MAX_OPEN_CALLS: usize = 64;

#[derive(Default)]
pub struct Calls {
    /// Each with what was last shown of it. The one that was mentioned last is at the back.
    open: VecDeque<(ToolCall, Option<Call>)>,
    /// Whether that one has changed since it was shown.
    has_news: bool,
}

impl Calls {
    /// An agent may mention a call that it never announced.
    pub fn note(&mut self, news: ToolCall) {
        let known = self.open.iter().position(|(call, _)| call.id == news.id);
        let (mut call, shown) = known.and_then(|index| self.open.remove(index)).unwrap_or_default();
        call.merge(news);
        // One that has ended leaves as soon as it is shown.
        if self.open.len() >= MAX_OPEN_CALLS + usize::from(call.has_ended()) {
            self.open.pop_front();
        }
        self.open.push_back((call, shown));
        self.has_news = true;
    }

    pub fn find(&mut self, id: &str) -> Option<&mut ToolCall> {
        self.open.iter_mut().map(|(call, _)| call).find(|call| call.id == id)
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn unshown(&self) -> Option<&ToolCall> {
        self.open.back().filter(|_| self.has_news).map(|(call, _)| call)
    }

    pub fn show(&mut self, dialect: &mut dyn Dialect, folder: &str, is_stopping: bool, out: &mut Output) {
        let has_news = std::mem::take(&mut self.has_news);
        let Some((call, shown)) = self.open.back_mut().filter(|_| has_news) else { return };
        let (tool, described) = (call.id.clone(), dialect.describe(folder, call));
        let is_command = described.class == ToolClass::Run;
        if shown.as_ref() != Some(&described) {
            if shown.replace(described.clone()).is_none() {
                out.events.extend(dialect.caveat(call).map(|text| Event::Caveat { text: text.into() }));
            }
            out.emit(Event::Tool { tool: tool.clone(), parent: None, call: described });
        } else if is_command && call.status == "in_progress" && call.blocks().next().is_some() {
            out.emit(Event::ToolOutput { tool: tool.clone(), text: call.text(), is_whole: true });
        }
        if call.has_ended() {
            let mut result = dialect.conclude(folder, call, out);
            // Agents report a command that Stop killed as completed, or as failed.
            if is_stopping && (is_command || result.status == ToolStatus::Failed) {
                result.status = ToolStatus::Stopped;
            }
            out.emit(Event::ToolEnded { tool, result });
            self.open.pop_back();
        }
    }
}
