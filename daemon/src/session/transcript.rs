//! Writes what an agent says and does as entries, and knows which entry each of the agent's keys stands for.

use std::collections::{HashMap, VecDeque};

use pleat_protocol::{
    Millis,
    document::{Entry, Format, Kind, Notice, Progress, Tool, ToolClass, ToolStatus},
    id::EntryId,
    limits::{MAX_ENTRY_TEXT_LEN, label},
};

use super::{
    ledger::Ledger,
    limits::{LIVE_OUTPUT_PACE, MAX_LISTED, MAX_OPEN_ENTRIES, TOOL_PREVIEW_LEN, has_passed, remark},
    tail::Tail,
};
use crate::agents::event::{Call, CallResult, Key, Text, Voice};

#[derive(Clone, Default)]
pub struct Transcript {
    blocks: HashMap<Key, Block>,
    tools: HashMap<Key, EntryId>,
    /// Calls that started a subagent, which may go on writing after its call has returned.
    subagents: VecDeque<(Key, EntryId)>,
    last_notice: Option<(Key, EntryId)>,
    /// What running calls have printed.
    tails: HashMap<EntryId, Tail>,
    tails_shown_at: Millis,
}

/// A block of text in progress. One that outgrows an entry goes on in another.
#[derive(Clone)]
struct Block {
    voice: Voice,
    parent: Option<EntryId>,
    full: Vec<EntryId>,
    /// How much text the `full` entries hold.
    full_len: usize,
    current: Option<EntryId>,
}

impl Block {
    fn new(voice: Voice, parent: Option<EntryId>) -> Self {
        Self { voice, parent, full: Vec::new(), full_len: 0, current: None }
    }

    fn extend(&mut self, ledger: &mut Ledger, now: Millis, mut text: &str) {
        while !text.is_empty() {
            let held = self.current.and_then(|id| Some((id, ledger.text_len(id)?)));
            let room = MAX_ENTRY_TEXT_LEN - held.map_or(0, |(_, len)| len);
            let (fits, rest) = text.split_at(text.floor_char_boundary(room));
            let id = if let Some((id, _)) = held {
                ledger.append(id, fits);
                id
            } else {
                let kind = if self.voice == Voice::Reply { Kind::Text } else { Kind::Thinking };
                let entry = Entry { parent: self.parent, ..ledger.draft(now, kind, fits.to_owned()) };
                ledger.put(entry)
            };
            self.current = Some(id);
            if !rest.is_empty() {
                self.full_len += ledger.text_len(id).unwrap_or_default();
                self.full.extend(self.current.take());
                ledger.end(now, id);
            }
            text = rest;
        }
    }
}

impl Transcript {
    pub fn extend_block(&mut self, ledger: &mut Ledger, now: Millis, key: Key, voice: Voice, text: &str) {
        if !text.is_empty() {
            self.blocks.entry(key).or_insert_with(|| Block::new(voice, None)).extend(ledger, now, text);
            self.keep_within_limit(ledger, now);
        }
    }

    pub fn finish_block(
        &mut self,
        ledger: &mut Ledger,
        now: Millis,
        key: &Key,
        parent: Option<&Key>,
        voice: Voice,
        whole: &str,
    ) {
        let mut block = self.blocks.remove(key).unwrap_or_else(|| Block::new(voice, self.subagent(parent)));
        if let Some(truth) = whole.get(block.full_len..).filter(|truth| !truth.trim().is_empty()) {
            let streamed = block.current.and_then(|id| ledger.open_entry(id)).map_or("", |entry| &entry.text);
            let missing = truth.strip_prefix(streamed);
            if let (None, Some(id)) = (missing, block.current) {
                ledger.change(id, |entry| entry.text.clear());
            }
            block.extend(ledger, now, missing.unwrap_or(truth));
        }
        if let Some(id) = block.current {
            ledger.end(now, id);
        }
    }

    pub fn abandon_block(&mut self, ledger: &mut Ledger, key: &Key) {
        if let Some(block) = self.blocks.remove(key) {
            block.full.into_iter().chain(block.current).for_each(|id| ledger.remove(id));
        }
    }

    pub fn show_call(
        &mut self,
        ledger: &mut Ledger,
        now: Millis,
        key: Key,
        parent: Option<&Key>,
        call: Call,
    ) {
        let tool = Tool {
            name: label(&call.name),
            class: call.class,
            summary: label(&call.summary),
            status: ToolStatus::Running,
            input: call.input.map(|input| ledger.content(input, TOOL_PREVIEW_LEN)),
            output: None,
            images: Vec::new(),
            progress: None,
        };
        if let Some(&id) = self.tools.get(&key) {
            return change_tool(ledger, id, None, |shown| {
                *shown = Tool { status: shown.status, output: shown.output.take(), ..tool }
            });
        }
        let entry =
            Entry { parent: self.subagent(parent), ..ledger.draft(now, Kind::Tool(tool), String::new()) };
        if call.class == ToolClass::Agent {
            self.subagents.truncate(MAX_OPEN_ENTRIES - 1);
            self.subagents.push_front((key.clone(), entry.id));
        }
        ledger.name_call(entry.id, &key);
        self.tools.insert(key, ledger.put(entry));
        self.keep_within_limit(ledger, now);
    }

    pub fn set_call_status(&self, ledger: &mut Ledger, key: &Key, status: ToolStatus) {
        if let Some(&id) = self.tools.get(key) {
            change_tool(ledger, id, None, |tool| tool.status = status);
        }
    }

    pub fn show_progress(&self, ledger: &mut Ledger, key: &Key, progress: Progress) {
        if let Some(&id) = self.tools.get(key) {
            let progress = Progress { activity: label(&progress.activity), ..progress };
            change_tool(ledger, id, None, |tool| tool.progress = Some(progress));
        }
    }

    pub fn note_output(&mut self, key: &Key, text: &str, is_whole: bool) {
        if let Some(&id) = self.tools.get(key) {
            self.tails.entry(id).or_default().push(text, is_whole);
        }
    }

    /// When running calls' output was last shown, and how long the next showing waits.
    pub fn output_timer(&self) -> Option<(Millis, Millis)> {
        self.tails.values().any(Tail::has_news).then_some((self.tails_shown_at, LIVE_OUTPUT_PACE))
    }

    pub fn show_output(&mut self, ledger: &mut Ledger, now: Millis) {
        if self.output_timer().is_some_and(|(since, length)| has_passed(now, since, length)) {
            self.tails_shown_at = now;
            for (&id, text) in self.tails.iter_mut().filter_map(|(id, tail)| Some((id, tail.take_news()?))) {
                let output = ledger.content(Text::new(Format::Plain, text), TOOL_PREVIEW_LEN);
                change_tool(ledger, id, None, |tool| tool.output = Some(output));
            }
        }
    }

    pub fn end_call(&mut self, ledger: &mut Ledger, now: Millis, key: &Key, result: CallResult) {
        let Some(id) = self.tools.remove(key) else { return };
        self.tails.remove(&id);
        let [input, output] =
            [result.input, result.output].map(|text| Some(ledger.content(text?, TOOL_PREVIEW_LEN)));
        let images =
            result.images.into_iter().take(MAX_LISTED).map(|image| ledger.attachment(image)).collect();
        change_tool(ledger, id, Some(now), |tool| {
            // Most agents report a call that the user denied as one that failed.
            if !(tool.status == ToolStatus::Denied && result.status == ToolStatus::Failed) {
                tool.status = result.status;
            }
            tool.input = input.or(tool.input.take());
            tool.output = output;
            tool.images = images;
        });
    }

    pub fn notice(
        &mut self,
        ledger: &mut Ledger,
        now: Millis,
        topic: Option<Key>,
        notice: Notice,
        text: String,
    ) {
        let (kind, text) = (Kind::Notice(notice), remark(text));
        let id = match self.last_notice.take() {
            Some((last, id)) if topic.as_ref() == Some(&last) && id == ledger.last_entry() => {
                let seq = Default::default();
                ledger.put(Entry { id, seq, parent: None, at: now, ended_at: Some(now), kind, text })
            }
            _ => ledger.add(now, kind, text),
        };
        self.last_notice = topic.map(|topic| (topic, id));
    }

    /// Ends the blocks and calls in progress that `is_over` picks. Their text stays.
    pub fn end_open(&mut self, ledger: &mut Ledger, now: Millis, mut is_over: impl FnMut(&Entry) -> bool) {
        let open = ledger
            .document()
            .entries
            .values()
            .filter(|entry| !matches!(entry.kind, Kind::Prompt(_) | Kind::Shell(_)));
        let over: Vec<_> = open
            .filter(|entry| is_over(entry))
            .map(|entry| (entry.id, matches!(entry.kind, Kind::Tool(_))))
            .collect();
        for (id, is_call) in over {
            if is_call {
                change_tool(ledger, id, Some(now), |tool| {
                    if tool.status != ToolStatus::Denied {
                        tool.status = ToolStatus::Stopped;
                    }
                });
            } else {
                ledger.end(now, id);
            }
        }
        self.tools.retain(|_, id| ledger.text_len(*id).is_some());
        self.tails.retain(|id, _| ledger.text_len(*id).is_some());
        self.blocks.retain(|_, block| block.current.is_some_and(|id| ledger.text_len(id).is_some()));
    }

    fn keep_within_limit(&mut self, ledger: &mut Ledger, now: Millis) {
        if self.tools.len() + self.blocks.len() > MAX_OPEN_ENTRIES {
            let mut is_oldest = true;
            self.end_open(ledger, now, |_| std::mem::take(&mut is_oldest));
        }
    }

    pub fn subagent(&self, call: Option<&Key>) -> Option<EntryId> {
        self.subagents.iter().find(|(key, _)| Some(key) == call).map(|&(_, id)| id)
    }
}

fn change_tool(ledger: &mut Ledger, id: EntryId, ended_at: Option<Millis>, change: impl FnOnce(&mut Tool)) {
    ledger.change(id, |entry| {
        entry.ended_at = ended_at;
        if let Kind::Tool(tool) = &mut entry.kind {
            change(tool);
        }
    });
}
