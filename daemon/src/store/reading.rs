//! Reads sessions back. A snapshot, a page or a part of a blob costs no more for a longer history.

use pleat_protocol::{
    command::Outcome,
    document::{Document, Entry, Kind, State, Summary},
    id::{BlobId, CommandId, EntryId, Seq, SessionId},
    message::{Cursor, Page, PageQuery, Reply, Snapshot},
    replica::{MAX_PAGE_ENTRIES, PAGE_ENTRIES},
};
use rusqlite::{Connection, MAIN_DB, OptionalExtension, Params, Row, params};

use super::{Result, Store, StoreError, conversations, from_json, session_n, unreadable};
use crate::session::{MAX_FILES_LEN, Stored};

/// A page ends once it is this long: about 30 KB compressed, which a phone opens at once.
const PAGE_LEN: usize = 96 << 10;

/// Small enough that several downloads share a link, and large enough that round trips do not slow one.
const BLOB_PART_LEN: usize = 256 << 10;

/// SQLite's integers are signed, and a peer may send any number.
const MAX_NUMBER: u64 = i64::MAX as u64;

const COMPONENTS: &str =
    "entries INDEXED BY components WHERE session = ?1 AND entry ->> '$.kind.type' = 'component'";

impl Store {
    /// What the session's task needs to carry on.
    pub fn load(&self, id: &SessionId) -> Result<Stored> {
        let session = session_n(&self.db, id)?;
        let open = "SELECT seq, entry FROM entries INDEXED BY open_entries WHERE session = ?1 AND open";
        let entries = entries(&self.db, session, open, [session], usize::MAX)?.0;
        let entries = entries.into_iter().map(|entry| (entry.id, entry)).collect();
        let followed_turns = conversations::followed_turns(&self.db, session)?;
        Ok(self.db.query_one(
            "SELECT seq, state, memory, summary, last_entry, (SELECT coalesce(max(id), 0) FROM blobs WHERE session = n)
             FROM sessions JOIN states ON session = n WHERE n = ?1",
            [session],
            |row| {
                Ok(Stored {
                    document: Document { seq: Seq(row.get(0)?), state: from_json(row, 1)?, entries },
                    memory: from_json(row, 2)?,
                    summary: from_json(row, 3)?,
                    last_entry: EntryId(row.get(4)?),
                    last_blob: BlobId(row.get(5)?),
                    followed_turns,
                })
            },
        )?)
    }

    /// What changed since `since`, or the last page if that is smaller or the cursor cannot be relied on.
    pub fn snapshot(&self, id: &SessionId, since: Option<&Cursor>) -> Result<Snapshot> {
        let session = session_n(&self.db, id)?;
        let (seq, state) = self
            .db
            .prepare_cached("SELECT seq, state FROM sessions JOIN states ON session = n WHERE n = ?1")?
            .query_one([session], |row| Ok((Seq(row.get(0)?), from_json(row, 1)?)))?;
        let epoch = self.epoch.clone();
        if let Some(cursor) = since
            && cursor.seq <= seq
            && self.shares_history(session, cursor)?
            && let Some((entries, removed)) = self.changes(session, cursor)?
        {
            return Ok(Snapshot { epoch, seq, state, fresh: false, from: cursor.from, entries, removed });
        }
        let Page { from, entries, .. } =
            self.page(id, PageQuery { before: EntryId(MAX_NUMBER), limit: PAGE_ENTRIES })?;
        Ok(Snapshot { epoch, seq, state, fresh: true, from, entries, removed: Vec::new() })
    }

    /// Whether this database holds the same patches as the viewer saw. After a restore or a power cut it may
    /// not: either the viewer's run is unknown here, or a later run has used the viewer's numbers again.
    fn shares_history(&self, session: i64, cursor: &Cursor) -> Result<bool> {
        let mut select = self.db.prepare_cached(
            "SELECT 1 FROM epochs WHERE id = ?2 AND NOT EXISTS
                 (SELECT 1 FROM session_epochs WHERE session = ?1 AND epoch > n AND first_seq <= ?3)",
        )?;
        Ok(select.exists(params![session, cursor.epoch.as_str(), cursor.seq.0])?)
    }

    /// Absent if they come to more than a page.
    fn changes(&self, session: i64, cursor: &Cursor) -> Result<Option<(Vec<Entry>, Vec<EntryId>)>> {
        let since = params![session, cursor.seq.0, PAGE_ENTRIES + 1];
        let changed = "SELECT seq, entry FROM entries WHERE session = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3";
        let (mut entries, cut) = entries(&self.db, session, changed, since, PAGE_ENTRIES)?;
        let removed = self
            .db
            .prepare_cached("SELECT entry FROM removals WHERE session = ?1 AND seq > ?2 LIMIT ?3")?
            .query_map(since, |row| row.get(0).map(EntryId))?
            .collect::<rusqlite::Result<Vec<_>>>()?;
        entries.retain(|entry| entry.id >= cursor.from);
        entries.sort_by_key(|entry| entry.id);
        Ok((!cut && removed.len() <= PAGE_ENTRIES).then_some((entries, removed)))
    }

    pub fn page(&self, id: &SessionId, query: PageQuery) -> Result<Page> {
        let session = session_n(&self.db, id)?;
        let seq = self
            .db
            .prepare_cached("SELECT seq FROM sessions WHERE n = ?1")?
            .query_one([session], |row| row.get(0))?;
        let older = "SELECT seq, entry FROM entries WHERE session = ?1 AND id < ?2 ORDER BY id DESC";
        let limit = query.limit.clamp(1, MAX_PAGE_ENTRIES);
        let (mut entries, more) =
            entries(&self.db, session, older, params![session, query.before.0.min(MAX_NUMBER)], limit)?;
        entries.reverse();
        let from = entries.first().filter(|_| more).map_or(EntryId(0), |entry| entry.id);
        Ok(Page { seq: Seq(seq), from, before: query.before, entries })
    }

    /// The first entries after `after`, oldest first.
    pub fn entries_after(&self, id: &SessionId, after: EntryId) -> Result<Vec<Entry>> {
        entries_after(&self.db, session_n(&self.db, id)?, after)
    }

    pub fn last_entry(&self, id: &SessionId) -> Result<EntryId> {
        let select = "SELECT last_entry FROM sessions WHERE n = ?1";
        Ok(EntryId(self.db.query_one(select, [session_n(&self.db, id)?], |row| row.get(0))?))
    }

    pub fn state(&self, id: &SessionId) -> Result<State> {
        let select = "SELECT state FROM states WHERE session = ?1";
        Ok(self.db.query_one(select, [session_n(&self.db, id)?], |row| from_json(row, 0))?)
    }

    pub fn entry(&self, id: &SessionId, entry_id: EntryId) -> Result<Option<Entry>> {
        entry(&self.db, session_n(&self.db, id)?, entry_id)
    }

    pub fn folder(&self, id: &SessionId) -> Result<String> {
        let select = "SELECT summary ->> '$.folder' FROM sessions WHERE n = ?1";
        Ok(self.db.query_one(select, [session_n(&self.db, id)?], |row| row.get(0))?)
    }

    /// The one that the agent, or the subagent under `parent`, calls `name`.
    pub fn component(&self, id: &SessionId, parent: Option<EntryId>, name: &str) -> Result<Option<Entry>> {
        let session = session_n(&self.db, id)?;
        let named = format!(
            "SELECT seq, entry FROM {COMPONENTS} AND entry ->> '$.kind.name' = ?2 AND entry ->> '$.parent' IS ?3"
        );
        Ok(entries(&self.db, session, &named, params![session, name, parent.map(|it| it.0)], 1)?.0.pop())
    }

    /// The components from before the prompt `from` that have changed since, as they were but with a new revision.
    pub fn components_before(&self, id: &SessionId, from: EntryId) -> Result<Vec<Entry>> {
        let session = session_n(&self.db, id)?;
        let changed =
            format!("SELECT seq, entry FROM {COMPONENTS} AND id < ?2 AND entry ->> '$.kind.prompt' >= ?2");
        let mut found =
            entries(&self.db, session, &changed, params![session, from.0.min(MAX_NUMBER)], usize::MAX)?.0;
        for entry in &mut found {
            while let Kind::Component(now) = &entry.kind
                && let Some(blob) = now.earlier.filter(|_| now.prompt >= from)
                && let Ok(mut earlier) = serde_json::from_str::<Entry>(&self.blob(id, blob)?)
            {
                if let Kind::Component(then) = &mut earlier.kind {
                    then.revision = now.revision + 1;
                }
                *entry = earlier;
            }
        }
        Ok(found)
    }

    /// The components that have files, oldest first, if `added` bytes more would take those over their limit.
    pub fn components_over_limit(&self, id: &SessionId, added: usize) -> Result<Vec<Entry>> {
        let session = session_n(&self.db, id)?;
        // All of the session's blobs are quicker to add up, and cannot come to less.
        let sum = "SELECT coalesce(sum(length(bytes)), 0) FROM blobs WHERE session = ?1";
        if self.db.query_one(sum, [session], |row| row.get::<_, usize>(0))? + added <= MAX_FILES_LEN {
            return Ok(Vec::new());
        }
        let holders =
            format!("SELECT seq, entry FROM {COMPONENTS} AND entry ->> '$.kind.files' != '[]' ORDER BY id");
        Ok(entries(&self.db, session, &holders, [session], usize::MAX)?.0)
    }

    /// The part of a blob that starts at `offset`. It ends between two characters.
    pub fn blob_part(&self, id: &SessionId, blob: BlobId, offset: usize) -> Result<Reply> {
        let row = self
            .db
            .prepare_cached("SELECT rowid FROM blobs WHERE session = ?1 AND id = ?2")?
            .query_one(params![session_n(&self.db, id)?, blob.0.min(MAX_NUMBER)], |row| row.get(0))
            .optional()?;
        let blob =
            self.db.blob_open(MAIN_DB, c"blobs", c"bytes", row.ok_or(StoreError::NoSuchBlob)?, true)?;
        let size = blob.len();
        let mut bytes = vec![0; size.checked_sub(offset).ok_or(StoreError::NoSuchBlob)?.min(BLOB_PART_LEN)];
        blob.read_at_exact(&mut bytes, offset)?;
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        if text.is_empty() && offset < size {
            return Err(StoreError::NoSuchBlob);
        }
        Ok(Reply::Blob { offset, size, text })
    }

    pub fn blob(&self, id: &SessionId, blob: BlobId) -> Result<String> {
        let select = "SELECT CAST(bytes AS TEXT) FROM blobs WHERE session = ?1 AND id = ?2";
        let text = self.db.query_one(select, params![session_n(&self.db, id)?, blob.0], |row| row.get(0));
        text.optional()?.ok_or(StoreError::NoSuchBlob)
    }

    /// Most recently changed first.
    pub fn summaries(&self) -> Result<Vec<Summary>> {
        let mut select =
            self.db.prepare_cached("SELECT summary FROM sessions ORDER BY updated_at DESC, n DESC")?;
        Ok(select.query_map([], |row| from_json(row, 0))?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn session_count(&self) -> Result<usize> {
        Ok(self.db.query_one("SELECT count(*) FROM sessions", [], |row| row.get(0))?)
    }

    /// The sessions that the last daemon left in the middle of something.
    pub fn unfinished_sessions(&self) -> Result<Vec<SessionId>> {
        let mut select = self.db.prepare("SELECT id FROM sessions WHERE unfinished")?;
        let ids = select.query_map([], |row| row.get_ref(0)?.as_str()?.parse().map_err(unreadable))?;
        Ok(ids.collect::<rusqlite::Result<_>>()?)
    }

    /// What came of a command, if it has been seen before.
    pub fn outcome(&self, command: &CommandId) -> Result<Option<Outcome>> {
        let mut select = self.db.prepare_cached("SELECT outcome FROM commands WHERE id = ?1")?;
        Ok(select.query_one([command.as_str()], |row| from_json(row, 0)).optional()?)
    }
}

pub(super) fn entry(db: &Connection, session: i64, id: EntryId) -> Result<Option<Entry>> {
    let one = "SELECT seq, entry FROM entries WHERE session = ?1 AND id = ?2";
    Ok(entries(db, session, one, params![session, id.0.min(MAX_NUMBER)], 1)?.0.pop())
}

pub(super) fn entries_after(db: &Connection, session: i64, after: EntryId) -> Result<Vec<Entry>> {
    let later = "SELECT seq, entry FROM entries WHERE session = ?1 AND id > ?2 ORDER BY id";
    Ok(entries(db, session, later, params![session, after.0.min(MAX_NUMBER)], MAX_PAGE_ENTRIES)?.0)
}

/// Runs a query for `seq, entry`, and also says whether it stopped before the last row. With a `limit` it also
/// stops at [`PAGE_LEN`].
fn entries(
    db: &Connection,
    session: i64,
    sql: &str,
    with: impl Params,
    limit: usize,
) -> Result<(Vec<Entry>, bool)> {
    let mut select = db.prepare_cached(sql)?;
    let mut rows = select.query(with)?;
    let (mut entries, mut len) = (Vec::new(), 0);
    while let Some(row) = rows.next()? {
        if entries.len() == limit || (len >= PAGE_LEN && limit != usize::MAX) {
            return Ok((entries, true));
        }
        let entry = with_text(db, session, row)?;
        len += entry.text.len() + row.get_ref(1)?.as_bytes().map_or(0, <[u8]>::len);
        entries.push(entry);
    }
    Ok((entries, false))
}

fn with_text(db: &Connection, session: i64, row: &Row<'_>) -> rusqlite::Result<Entry> {
    let mut entry = Entry { seq: Seq(row.get(0)?), ..from_json(row, 1)? };
    let mut select =
        db.prepare_cached("SELECT text FROM pieces WHERE session = ?1 AND entry = ?2 ORDER BY start")?;
    let mut pieces = select.query(params![session, entry.id.0])?;
    while let Some(piece) = pieces.next()? {
        entry.text.push_str(piece.get_ref(0)?.as_str()?);
    }
    Ok(entry)
}
