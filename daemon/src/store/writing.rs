//! Writes one step of a session, all of it or none.

use pleat_protocol::{
    document::{Change, Document, Entry, Patch},
    id::Seq,
};
use rusqlite::{Connection, params};

use super::{Result, Store, contexts, conversations, reading, search, session_n, to_json};
use crate::session::{Commit, CopyOf};

impl Store {
    /// A session's first commit creates it.
    pub fn commit(&mut self, commit: &Commit) -> Result<()> {
        self.guarded(|store| match commit.commands[..] {
            [] => store.write(commit),
            _ => store.synced(|store| store.write(commit)),
        })
    }

    fn write(&mut self, commit: &Commit) -> Result<()> {
        let db = self.db.transaction()?;
        if let Some(record) = &commit.record {
            db.prepare_cached(
                "INSERT INTO sessions (id, updated_at, summary) VALUES (?1, ?2, ?3)
                 ON CONFLICT (id) DO UPDATE SET updated_at = ?2, summary = ?3",
            )?
            .execute(params![
                commit.session.as_str(),
                record.summary.updated_at,
                to_json(&record.summary)?
            ])?;
        }
        let session = session_n(&db, &commit.session)?;
        if let Some(record) = &commit.record {
            db.prepare_cached("REPLACE INTO states (session, state, memory) VALUES (?1, ?2, ?3)")?
                .execute(params![session, to_json(&record.state)?, to_json(&record.memory)?])?;
            conversations::claim(&db, session, record)?;
        }
        if let Some(change) = &commit.followed {
            conversations::change_followed(&db, session, change)?;
        }
        if let Some(source) = &commit.copy_of {
            copy(&db, source, session)?;
        }
        // Before the entries, which are indexed with their blobs.
        for (id, text) in &commit.blobs {
            db.prepare_cached("INSERT INTO blobs (session, id, bytes) VALUES (?1, ?2, ?3)")?
                .execute(params![session, id.0, text.as_bytes()])?;
        }
        for patch in &commit.patches {
            apply(&db, session, patch)?;
        }
        for (entry, key) in &commit.calls {
            // The entry may have been removed again within the step.
            db.prepare_cached(
                "REPLACE INTO calls SELECT session, id, ?3 FROM entries WHERE session = ?1 AND id = ?2",
            )?
            .execute(params![session, entry.0, key])?;
        }
        if let (Some(first), Some(last)) = (commit.patches.first(), commit.patches.last()) {
            let last_entry = commit.patches.iter().filter_map(|patch| patch.change.entry_id()).max();
            db.prepare_cached(
                "UPDATE sessions SET seq = ?2, last_entry = max(last_entry, ?3), unfinished = ?4 WHERE n = ?1",
            )?
            .execute(params![session, last.seq.0, last_entry.unwrap_or_default().0, commit.unfinished])?;
            db.prepare_cached(
                "INSERT OR IGNORE INTO session_epochs (session, epoch, first_seq) VALUES (?1, ?2, ?3)",
            )?
            .execute(params![session, self.epoch_n, first.seq.0])?;
        }
        for id in &commit.dropped_blobs {
            db.prepare_cached("DELETE FROM blobs WHERE session = ?1 AND id = ?2")?
                .execute(params![session, id.0])?;
        }
        for (id, outcome) in &commit.commands {
            // Only a client that reuses an id in two sessions can clash here, and that must not jam a session.
            db.prepare_cached("INSERT OR IGNORE INTO commands (id, session, outcome) VALUES (?1, ?2, ?3)")?
                .execute(params![id.as_str(), session, to_json(outcome)?])?;
        }
        if let Some(folder) = &commit.trusted_folder {
            db.execute("INSERT OR IGNORE INTO trusted_folders (path) VALUES (?1)", [folder])?;
        }
        if let Some(terms) = &commit.accepted_terms {
            db.execute("INSERT OR IGNORE INTO accepted_terms (id) VALUES (?1)", [terms])?;
        }
        Ok(db.commit()?)
    }
}

fn copy(db: &Connection, source: &CopyOf, to: i64) -> Result<()> {
    let from = session_n(db, &source.session)?;
    for sql in [
        "INSERT INTO entries SELECT ?2, id, seq, open, entry FROM entries WHERE session = ?1 AND id < ?3",
        "INSERT INTO pieces SELECT ?2, entry, start, text FROM pieces WHERE session = ?1 AND entry < ?3",
    ] {
        db.execute(sql, params![from, to, source.end.0])?;
    }
    db.execute(
        "INSERT INTO blobs SELECT ?2, id, bytes FROM blobs WHERE session = ?1 AND id <= ?3",
        params![from, to, source.last_blob.0],
    )?;
    contexts::copy(db, from, to)?;
    Ok(db.execute("INSERT INTO unindexed_copies VALUES (?1, 0)", [to]).map(drop)?)
}

fn apply(db: &Connection, session: i64, patch: &Patch) -> Result<()> {
    let seq = patch.seq;
    match &patch.change {
        Change::Put { entry } => put(db, session, seq, entry)?,
        Change::Append { id, offset, text, ended_at: None } => {
            add_piece(db, session, id.0, *offset, text)?;
            db.prepare_cached("UPDATE entries SET seq = ?3 WHERE session = ?1 AND id = ?2")?
                .execute(params![session, id.0, seq.0])?;
        }
        Change::Append { id, ended_at: Some(_), .. } => {
            let mut document = Document::default();
            document.entries.extend(reading::entry(db, session, *id)?.map(|entry| (*id, entry)));
            document.apply(patch);
            document.entries.values().try_for_each(|entry| put(db, session, seq, entry))?;
        }
        Change::Remove { id } => {
            db.prepare_cached("DELETE FROM entries WHERE session = ?1 AND id = ?2")?
                .execute(params![session, id.0])?;
            db.prepare_cached("INSERT INTO removals (session, seq, entry) VALUES (?1, ?2, ?3)")?
                .execute(params![session, seq.0, id.0])?;
            search::forget(db, session, *id)?;
        }
        // The state is written whole, from the commit's record.
        Change::State { .. } | Change::Unknown => {}
    }
    Ok(())
}

fn put(db: &Connection, session: i64, seq: Seq, entry: &Entry) -> Result<()> {
    let bare = Entry { text: String::new(), kind: entry.kind.clone(), ..*entry };
    db.prepare_cached(
        "INSERT INTO entries (session, id, seq, open, entry) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET seq = ?3, open = ?4, entry = ?5",
    )?
    .execute(params![session, entry.id.0, seq.0, entry.ended_at.is_none(), to_json(&bare)?])?;
    db.prepare_cached("DELETE FROM pieces WHERE session = ?1 AND entry = ?2")?
        .execute(params![session, entry.id.0])?;
    add_piece(db, session, entry.id.0, 0, &entry.text)?;
    search::index(db, session, entry)
}

fn add_piece(db: &Connection, session: i64, entry: u64, start: usize, text: &str) -> Result<()> {
    if !text.is_empty() {
        db.prepare_cached("INSERT INTO pieces (session, entry, start, text) VALUES (?1, ?2, ?3, ?4)")?
            .execute(params![session, entry, start, text])?;
    }
    Ok(())
}
