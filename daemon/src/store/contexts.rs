//! Keeps a session's context, so that a restart sends the same bytes.

use std::sync::Arc;

use pleat_protocol::{
    context::{
        history::{Message, Preamble},
        map::Logged,
    },
    id::{EntryId, SessionId},
};
use rusqlite::{Connection, OptionalExtension, params};

use super::{Result, Store, from_json, session_n, to_json};

/// Older lines of the log are forgotten.
const MAX_LOG_LINES: u64 = 1_000;

/// All JSON. It is read by its owner, for whom damage is no reason to stop writing the database.
pub struct StoredContext {
    pub state: String,
    pub preamble: String,
    pub messages: Vec<String>,
}

pub struct ContextCommit {
    pub state: String,
    /// Absent if it is as it was.
    pub preamble: Option<Preamble>,
    /// The first `kept` messages stand, and these follow them.
    pub kept: usize,
    pub messages: Vec<Arc<Message>>,
    /// Each with its number.
    pub lines: Vec<(u64, Logged)>,
    /// Whether it must survive a power cut, as what a person did must.
    pub is_synced: bool,
}

/// A row of the transcript, as far as it is needed to find its block.
pub struct Landmark {
    pub entry: EntryId,
    /// As the entry's JSON has it.
    pub kind: String,
    /// A call's key, or else how the text begins.
    pub words: String,
}

impl Store {
    pub fn context(&self, id: &SessionId) -> Result<Option<StoredContext>> {
        let session = session_n(&self.db, id)?;
        let select =
            "SELECT state, preamble FROM contexts JOIN context_preambles USING (session) WHERE session = ?1";
        let found = self.db.query_one(select, [session], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let Some((state, preamble)) = found else { return Ok(None) };
        let mut select =
            self.db.prepare("SELECT message FROM context_messages WHERE session = ?1 ORDER BY n")?;
        let messages = select.query_map([session], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        Ok(Some(StoredContext { state, preamble, messages }))
    }

    pub fn commit_context(&mut self, id: &SessionId, commit: &ContextCommit) -> Result<()> {
        let write = |store: &mut Self| {
            let db = store.db.transaction()?;
            write(&db, session_n(&db, id)?, commit)?;
            Ok(db.commit()?)
        };
        if commit.is_synced { self.synced(write) } else { write(self) }
    }

    /// Newest first.
    pub fn context_log(&self, id: &SessionId) -> Result<Vec<Logged>> {
        let mut select =
            self.db.prepare("SELECT line FROM context_log WHERE session = ?1 ORDER BY n DESC")?;
        let lines = select.query_map([session_n(&self.db, id)?], |row| from_json(row, 0))?;
        Ok(lines.collect::<rusqlite::Result<_>>()?)
    }

    /// Oldest first, and without those of subagents.
    pub fn landmarks(&self, id: &SessionId, len: usize) -> Result<Vec<Landmark>> {
        let mut select = self.db.prepare(
            "SELECT id, entry ->> '$.kind.type', coalesce(
                 (SELECT key FROM calls WHERE session = ?1 AND calls.entry = id),
                 (SELECT substr(text, 1, ?2) FROM pieces WHERE session = ?1 AND pieces.entry = id AND start = 0),
                 '')
             FROM entries WHERE session = ?1 AND entry ->> '$.parent' IS NULL ORDER BY id",
        )?;
        let landmarks = select.query_map(params![session_n(&self.db, id)?, len], |row| {
            Ok(Landmark { entry: EntryId(row.get(0)?), kind: row.get(1)?, words: row.get(2)? })
        })?;
        Ok(landmarks.collect::<rusqlite::Result<_>>()?)
    }
}

fn write(db: &Connection, session: i64, commit: &ContextCommit) -> Result<()> {
    db.prepare_cached("INSERT INTO contexts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2")?
        .execute(params![session, commit.state])?;
    if let Some(preamble) = &commit.preamble {
        db.execute("REPLACE INTO context_preambles VALUES (?1, ?2)", params![session, to_json(preamble)?])?;
    }
    db.prepare_cached("DELETE FROM context_messages WHERE session = ?1 AND n >= ?2")?
        .execute(params![session, commit.kept])?;
    for (n, message) in (commit.kept..).zip(&commit.messages) {
        db.prepare_cached("INSERT INTO context_messages VALUES (?1, ?2, ?3)")?.execute(params![
            session,
            n,
            to_json(message)?
        ])?;
    }
    for (n, line) in &commit.lines {
        db.prepare_cached("REPLACE INTO context_log VALUES (?1, ?2, ?3)")?.execute(params![
            session,
            n,
            to_json(line)?
        ])?;
        db.prepare_cached("DELETE FROM context_log WHERE session = ?1 AND n <= ?2 - ?3")?
            .execute(params![session, n, MAX_LOG_LINES])?;
    }
    Ok(())
}

/// For a fork, whose own record then tells how much of it stands.
pub(super) fn copy(db: &Connection, from: i64, to: i64) -> Result<()> {
    for sql in [
        "INSERT INTO contexts SELECT ?2, state FROM contexts WHERE session = ?1",
        "INSERT INTO context_preambles SELECT ?2, preamble FROM context_preambles WHERE session = ?1",
        "INSERT INTO context_messages SELECT ?2, n, message FROM context_messages WHERE session = ?1",
        "INSERT INTO context_log SELECT ?2, n, line FROM context_log WHERE session = ?1",
        "INSERT INTO calls SELECT ?2, entry, key FROM calls
         WHERE session = ?1 AND entry IN (SELECT id FROM entries WHERE session = ?2)",
    ] {
        db.execute(sql, [from, to])?;
    }
    Ok(())
}
