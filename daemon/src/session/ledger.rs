//! Turns changes into numbered patches, and paces streamed text.

use pleat_protocol::{
    Millis,
    document::{Attachment, Change, Content, Document, Entry, Field, Kind, Patch, State},
    id::{BlobId, EntryId, Seq},
    limits::label,
};

use super::limits::{has_passed, text_pace};
use crate::agents::event::{File, Text};

#[derive(Clone)]
pub struct Ledger {
    /// The state, and the entries that have not ended.
    document: Document,
    last_entry: EntryId,
    last_blob: BlobId,
    news: News,
    /// Text that is not in a patch yet, so that more can join it.
    unwritten: Option<(EntryId, String)>,
    text_sent_at: Millis,
    text_sent_len: usize,
}

#[derive(Clone, Default)]
pub struct News {
    pub patches: Vec<Patch>,
    pub blobs: Vec<(BlobId, String)>,
    pub dropped_blobs: Vec<BlobId>,
    pub calls: Vec<(EntryId, String)>,
    pub state_changed: bool,
}

impl Ledger {
    pub fn new(document: Document, last_entry: EntryId, last_blob: BlobId) -> Self {
        Self {
            document,
            last_entry,
            last_blob,
            news: News::default(),
            unwritten: None,
            text_sent_at: 0,
            text_sent_len: 0,
        }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn state(&self) -> &State {
        &self.document.state
    }

    pub fn last_entry(&self) -> EntryId {
        self.last_entry
    }

    pub fn last_blob(&self) -> BlobId {
        self.last_blob
    }

    /// An entry with the next id, which has not ended. It exists once it is [`put`](Self::put).
    pub fn draft(&mut self, now: Millis, kind: Kind, text: String) -> Entry {
        self.last_entry = self.last_entry.next();
        Entry { id: self.last_entry, seq: Seq(0), parent: None, at: now, ended_at: None, kind, text }
    }

    /// Adds an entry that is complete from the start.
    pub fn add(&mut self, now: Millis, kind: Kind, text: String) -> EntryId {
        let entry = Entry { ended_at: Some(now), ..self.draft(now, kind, text) };
        self.put(entry)
    }

    pub fn put(&mut self, entry: Entry) -> EntryId {
        let id = entry.id;
        self.write(Change::Put { entry: Box::new(entry) });
        id
    }

    /// An entry that has not ended, with all of its text.
    pub fn open_entry(&mut self, id: EntryId) -> Option<&Entry> {
        self.write_text(None);
        self.document.entries.get(&id)
    }

    /// Replaces an entry that has not ended.
    pub fn change(&mut self, id: EntryId, change: impl FnOnce(&mut Entry)) {
        if let Some(mut entry) = self.open_entry(id).cloned() {
            change(&mut entry);
            if self.document.entries.get(&id) != Some(&entry) {
                self.put(entry);
            }
        }
    }

    /// Absent if the entry has ended.
    pub fn text_len(&self, id: EntryId) -> Option<usize> {
        let unwritten = self.unwritten.as_ref().filter(|(to, _)| *to == id).map_or(0, |(_, text)| text.len());
        Some(self.document.entries.get(&id)?.text.len() + unwritten)
    }

    pub fn append(&mut self, id: EntryId, text: &str) {
        if self.unwritten.as_ref().is_some_and(|(to, _)| *to != id) {
            self.write_text(None);
        }
        self.unwritten.get_or_insert((id, String::new())).1.push_str(text);
    }

    /// Ends an entry without sending its text again.
    pub fn end(&mut self, now: Millis, id: EntryId) {
        self.append(id, "");
        self.write_text(Some(now));
    }

    pub fn remove(&mut self, id: EntryId) {
        self.write(Change::Remove { id });
    }

    pub fn set(&mut self, field: Field) {
        if !self.document.state.holds(&field) {
            self.news.state_changed = true;
            self.write(Change::State { field });
        }
    }

    /// Keeps text of any size: up to `preview_len` of it inline, and all of it in a blob if there is more.
    pub fn content(&mut self, Text { format, text }: Text, preview_len: usize) -> Content {
        let size = text.len();
        if size <= preview_len {
            return Content { format, preview: text, size, blob: None };
        }
        let start = &text[..text.floor_char_boundary(preview_len)];
        let whole_lines = start.rfind('\n').filter(|&end| end > preview_len / 2).map(|end| &start[..=end]);
        let preview = whole_lines.unwrap_or(start).to_owned();
        Content { format, preview, size, blob: Some(self.blob(text)) }
    }

    pub fn attachment(&mut self, File { name, media, size, pixels, data }: File) -> Attachment {
        Attachment { name: label(&name), media, size, pixels, blob: self.blob(data) }
    }

    pub fn name_call(&mut self, entry: EntryId, key: &str) {
        self.news.calls.push((entry, label(key)));
    }

    pub fn drop_blobs(&mut self, files: &[Attachment]) {
        self.news.dropped_blobs.extend(files.iter().map(|file| file.blob));
    }

    pub fn blob(&mut self, text: String) -> BlobId {
        self.last_blob = self.last_blob.next();
        self.news.blobs.push((self.last_blob, text));
        self.last_blob
    }

    pub fn has_news(&self) -> bool {
        !self.news.patches.is_empty() || self.unwritten.is_some()
    }

    /// Only more text, hard on the heels of the last, is worth holding back.
    pub fn is_due(&self, now: Millis) -> bool {
        !self.news.patches.is_empty()
            || self.unwritten.is_some() && has_passed(now, self.text_sent_at, text_pace(self.text_sent_len))
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.unwritten.as_ref().map(|_| self.text_sent_at.saturating_add(text_pace(self.text_sent_len)))
    }

    pub fn take_news(&mut self, now: Millis) -> News {
        if let Some((_, text)) = &self.unwritten {
            (self.text_sent_at, self.text_sent_len) = (now, text.len());
            self.write_text(None);
        }
        std::mem::take(&mut self.news)
    }

    fn write_text(&mut self, ended_at: Option<Millis>) {
        if let Some((id, text)) = self.unwritten.take()
            && let Some(entry) = self.document.entries.get(&id)
        {
            self.write(Change::Append { id, offset: entry.text.len(), text, ended_at });
        }
    }

    fn write(&mut self, change: Change) {
        self.write_text(None);
        let patch = Patch { seq: self.document.seq.next(), change };
        self.document.apply(&patch);
        if let Some(id) = patch.change.entry_id()
            && self.document.entries.get(&id).is_some_and(|entry| entry.ended_at.is_some())
        {
            self.document.entries.remove(&id);
        }
        self.news.patches.push(patch);
    }
}
