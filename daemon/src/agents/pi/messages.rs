//! The conversation itself: streamed and finished blocks, tool calls, and what they cost.

use std::collections::BTreeMap;

use pleat_protocol::document::Level;

use super::{
    tools,
    wire::{Block, Compaction, Message, ToolCall, Update, Usage},
};
use crate::agents::{
    adapter::Output,
    event::{Event, Key, Voice},
};

/// Far more than one reply has. Later ones are shown when the reply ends.
const MAX_STREAMED_BLOCKS: usize = 1024;

#[derive(Default)]
pub struct Messages {
    folder: String,
    replies_ended: u64,
    /// Whether each block of the reply in progress needs nothing more from its end, by its position.
    streamed: BTreeMap<usize, bool>,
}

impl Messages {
    pub fn new(folder: &str) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    pub fn handle_update(&mut self, Update { r#type, content_index: index, text }: Update, out: &mut Output) {
        let (voice, is_whole) = match r#type.as_str() {
            _ if index >= MAX_STREAMED_BLOCKS => return,
            "text_delta" => (Voice::Reply, false),
            "text_end" => (Voice::Reply, true),
            "thinking_delta" => (Voice::Thinking, false),
            "thinking_end" => (Voice::Thinking, true),
            // It is shown when pi takes it up, which is after any ask about the call before it.
            "toolcall_start" => {
                self.streamed.insert(index, true);
                return out.emit(Event::Activity { text: format!("preparing {text}") });
            }
            _ => return,
        };
        self.streamed.insert(index, is_whole);
        let block = self.key(index);
        out.emit(if is_whole {
            Event::Block { block, parent: None, voice, text }
        } else {
            Event::Delta { block, voice, text }
        });
    }

    /// Our own prompts, and results, come by other ways.
    pub fn handle_message(&mut self, message: Message, out: &mut Output) {
        match message.role.as_str() {
            "assistant" => self.handle_reply(message, out),
            "user" if message.is_typed => out.emit(prompted(message)),
            "custom" if message.display == Some(true) => out.quote(Level::Info, message.content.text()),
            _ => {}
        }
    }

    fn handle_reply(&mut self, message: Message, out: &mut Output) {
        let (streamed, ending) = (std::mem::take(&mut self.streamed), message.stop_reason.as_deref());
        for (index, block) in message.content.into_blocks().into_iter().enumerate() {
            let (voice, text) = match block {
                _ if streamed.get(&index) == Some(&true) => continue,
                // The model will not see it again, and a retry may replace it.
                _ if ending == Some("error") => {
                    out.emit(Event::Abandoned { block: self.key(index) });
                    continue;
                }
                Block::Text { text } => (Voice::Reply, text),
                Block::Thinking { thinking } => (Voice::Thinking, thinking),
                Block::ToolCall(call) if ending != Some("aborted") => {
                    self.handle_call(call, out);
                    continue;
                }
                _ => continue,
            };
            out.emit(Event::Block { block: self.key(index), parent: None, voice, text });
        }
        if ending == Some("length") {
            out.notice(None, Level::Warning, "The reply was cut off at the model's length limit.");
        }
        self.replies_ended += 1;
    }

    pub fn handle_call(&self, call: ToolCall, out: &mut Output) {
        out.emit(Event::Tool { call: tools::describe(&self.folder, &call), tool: call.id, parent: None });
    }

    fn key(&self, index: usize) -> Key {
        format!("{}-{index}", self.replies_ended)
    }
}

/// For a user's message that did not come from Pleat.
pub fn prompted(message: Message) -> Event {
    let (text, files) = tools::text_and_images(message.content);
    Event::Prompted { text: as_typed(text), files }
}

/// pi records a skill's whole text in place of the command that called for it.
pub fn as_typed(prompt: String) -> String {
    let skill = || {
        let (name, rest) = prompt.strip_prefix("<skill name=\"")?.split_once('"')?;
        Some(format!("/skill:{name} {}", rest.rsplit_once("</skill>")?.1.trim()).trim_end().to_owned())
    };
    skill().unwrap_or(prompt)
}

pub fn report_usage(message: &Message, out: &mut Output) {
    let tokens =
        message.usage.map(|usage| usage.input()).filter(|&tokens| tokens > 0 && message.role == "assistant");
    out.events.extend(tokens.map(|tokens| Event::ContextUsed { tokens }));
    report_spending(message.usage, out);
}

pub fn report_spending(usage: Option<Usage>, out: &mut Output) {
    out.events.extend(usage.map(|usage| Event::Spent {
        input_tokens: usage.input(),
        output_tokens: usage.output,
        cost_micro_usd: usage.micro_usd(),
    }));
}

pub fn report_compaction(Compaction { reason, result, error_message }: Compaction, out: &mut Output) {
    if let Some(result) = result {
        report_spending(result.usage, out);
        out.events.extend(result.estimated_tokens_after.map(|tokens| Event::ContextUsed { tokens }));
        out.compacted();
    } else if let Some(error) = error_message.filter(|_| reason.as_deref() != Some("manual")) {
        out.quote(Level::Warning, error);
    }
}
