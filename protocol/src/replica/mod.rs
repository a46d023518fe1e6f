//! A viewer's copy of the end of a session, kept right however snapshots, pages and patches interleave.
//!
//! Patches arrive in order, but they overtake snapshots and pages. So while one of those is on its way the
//! replica remembers the patches it sees, and plays them again on top of it.

use crate::{
    document::{Applied, Document, Entry, Patch},
    id::{EntryId, Epoch, Seq},
    message::{Cursor, Page, PageQuery, Snapshot},
};

/// Entries asked for at a time: a few screens.
pub const PAGE_ENTRIES: usize = 60;

/// For a reader who is on the way to somewhere far back.
pub const MAX_PAGE_ENTRIES: usize = 1_000;

/// Minutes of streaming. A page that late is given up for a new snapshot.
const MAX_REMEMBERED_PATCHES: usize = 20_000;

#[derive(Debug, Default)]
pub struct Replica {
    document: Document,
    /// Absent until the first snapshot.
    epoch: Option<Epoch>,
    /// Every entry from this id on is held.
    from: EntryId,
    awaiting_snapshot: bool,
    awaited_pages: Vec<PageQuery>,
    remembered: Vec<Patch>,
    /// Entries that missed an append.
    damaged: Vec<EntryId>,
    /// A page can be newer than the latest patch, for a moment.
    newest_page: Seq,
}

/// What the owner of a [`Replica`] must do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Redraw what the reducer says has changed. Never [`Applied::Nothing`] or [`Applied::Mismatch`].
    Changed(Applied),
    /// Request this page, and pass the reply to [`Replica::handle_page`].
    Fetch(PageQuery),
    /// Call [`Replica::watch`] and send the request again.
    Resync,
}

impl Replica {
    /// Absent until the first snapshot.
    pub fn document(&self) -> Option<&Document> {
        self.epoch.as_ref().map(|_| &self.document)
    }

    /// Whether the history holds entries before the first one here.
    pub fn has_older(&self) -> bool {
        self.from > EntryId(0)
    }

    /// Whether it follows the session, as opposed to waiting for a snapshot.
    pub fn is_live(&self) -> bool {
        self.epoch.is_some() && !self.awaiting_snapshot
    }

    /// Call for each watch request, and send the result as its `since`. Replies to earlier requests, snapshots
    /// and pages alike, must be dropped from here on.
    pub fn watch(&mut self) -> Option<Cursor> {
        self.awaiting_snapshot = true;
        self.awaited_pages.clear();
        self.remembered.clear();
        let one_number_describes_it = self.damaged.is_empty() && self.newest_page <= self.document.seq;
        let epoch = self.epoch.clone().filter(|_| one_number_describes_it)?;
        Some(Cursor { epoch, seq: self.document.seq, from: self.from })
    }

    /// The page before the first entry here, unless there is none or it is already on its way.
    pub fn request_older(&mut self, limit: usize) -> Option<PageQuery> {
        let query = PageQuery { before: self.from, limit };
        let is_awaited =
            self.awaited_pages.iter().any(|other| other.before == self.from && other.limit >= PAGE_ENTRIES);
        (self.is_live() && self.has_older() && !is_awaited).then(|| {
            self.awaited_pages.push(query);
            query
        })
    }

    /// Lets go of the entries before `first`, which can be asked for again. Not while a reply is on its way.
    pub fn forget_before(&mut self, first: EntryId) -> Vec<Update> {
        if !self.is_live() || !self.awaited_pages.is_empty() {
            return Vec::new();
        }
        let gone: Vec<_> = self.document.entries.keys().copied().take_while(|id| *id < first).collect();
        if let Some(last) = gone.last() {
            self.from = last.next();
        }
        gone.iter().for_each(|id| _ = self.document.entries.remove(id));
        gone.into_iter().map(|id| Update::Changed(Applied::Removed(id))).collect()
    }

    /// What is held, from the entry `from` on, for [`Self::recall`] to show on a later visit.
    pub fn remember(&self, from: EntryId) -> Option<Snapshot> {
        let Document { seq, state, entries } = &self.document;
        Some(Snapshot {
            epoch: self.epoch.clone()?,
            seq: *seq,
            state: state.clone(),
            fresh: true,
            from: from.max(self.from),
            entries: entries.range(from..).map(|(_, entry)| entry.clone()).collect(),
            removed: Vec::new(),
        })
    }

    /// Shows an old copy until the first snapshot, which replaces all of it.
    pub fn recall(&mut self, copy: Snapshot) -> Vec<Update> {
        if self.epoch.is_some() {
            return Vec::new();
        }
        let early = std::mem::take(&mut self.remembered);
        let updates = self.handle_snapshot(copy);
        (self.remembered, self.awaiting_snapshot, self.newest_page) = (early, true, Seq(u64::MAX));
        updates
    }

    pub fn handle_snapshot(&mut self, snapshot: Snapshot) -> Vec<Update> {
        let mut updates = vec![Update::Changed(Applied::State)];
        let gone: Vec<EntryId> = if snapshot.fresh {
            let is_gone = |id: &EntryId| snapshot.entries.iter().all(|entry| entry.id != *id);
            self.document.entries.keys().copied().filter(is_gone).collect()
        } else {
            snapshot.removed
        };
        for id in gone {
            if self.document.entries.remove(&id).is_some() {
                updates.push(Update::Changed(Applied::Removed(id)));
            }
        }
        for entry in snapshot.entries {
            self.put(entry, &mut updates);
        }
        self.document.seq = snapshot.seq;
        self.document.state = snapshot.state;
        self.epoch = Some(snapshot.epoch);
        self.from = snapshot.from;
        self.newest_page = Seq(0);
        self.damaged.clear();
        self.awaiting_snapshot = false;
        for patch in std::mem::take(&mut self.remembered) {
            updates.extend(self.handle_patch(patch));
        }
        updates
    }

    pub fn handle_patch(&mut self, patch: Patch) -> Vec<Update> {
        let mut updates = Vec::new();
        if !self.awaiting_snapshot {
            if patch.seq <= self.document.seq {
                return updates;
            }
            if patch.seq != self.document.seq.next() {
                // Nothing may be applied past a gap, so the rest waits for the snapshot that this brings.
                self.awaiting_snapshot = true;
                return vec![Update::Resync];
            }
            self.apply(&patch, &mut updates);
        }
        if self.awaiting_snapshot || !self.awaited_pages.is_empty() {
            self.remembered.push(patch);
            if self.remembered.len() > MAX_REMEMBERED_PATCHES {
                updates.push(Update::Resync);
            }
        }
        updates
    }

    /// Takes the reply to `query`, or `None` if the request failed.
    pub fn handle_page(&mut self, query: PageQuery, page: Option<Page>) -> Vec<Update> {
        let mut updates = Vec::new();
        let Some(position) = self.awaited_pages.iter().position(|awaited| *awaited == query) else {
            return updates;
        };
        self.awaited_pages.swap_remove(position);
        if let Some(page) = page.filter(|page| !self.awaiting_snapshot && page.before >= self.from) {
            self.merge(page, &mut updates);
        }
        if self.awaited_pages.is_empty() && !self.awaiting_snapshot {
            self.remembered.clear();
        }
        updates
    }

    fn merge(&mut self, page: Page, updates: &mut Vec<Update>) {
        let covered = page.from..page.before;
        self.from = self.from.min(page.from);
        self.newest_page = self.newest_page.max(page.seq);
        self.damaged.retain(|id| !covered.contains(id));
        for entry in page.entries {
            if self.document.entries.get(&entry.id).is_none_or(|held| held.seq < entry.seq) {
                self.put(entry, updates);
            }
        }
        let remembered = std::mem::take(&mut self.remembered);
        for patch in &remembered {
            if patch.seq > page.seq && patch.change.entry_id().is_some_and(|id| covered.contains(&id)) {
                self.apply(patch, updates);
            }
        }
        self.remembered = remembered;
    }

    fn put(&mut self, entry: Entry, updates: &mut Vec<Update>) {
        if self.document.entries.get(&entry.id) != Some(&entry) {
            updates.push(Update::Changed(Applied::Put(entry.id)));
            self.document.entries.insert(entry.id, entry);
        }
    }

    fn apply(&mut self, patch: &Patch, updates: &mut Vec<Update>) {
        if patch.change.entry_id().is_some_and(|id| id < self.from) {
            self.document.seq = self.document.seq.max(patch.seq);
            return;
        }
        match self.document.apply(patch) {
            Applied::Nothing => {}
            Applied::Mismatch(id) => {
                if !self.damaged.contains(&id) {
                    self.damaged.push(id);
                    let query = PageQuery { before: id.next(), limit: 1 };
                    self.awaited_pages.push(query);
                    updates.push(Update::Fetch(query));
                }
            }
            applied => updates.push(Update::Changed(applied)),
        }
    }
}

#[cfg(test)]
mod tests;
