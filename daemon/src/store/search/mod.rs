//! Full-text search. An index of three-character runs names candidates, and each is checked against its own text.

mod words;

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use pleat_protocol::{
    document::{Content, Entry, Kind, Origin, Summary},
    id::EntryId,
    limits::label,
    manage::{Found, Hit},
};
use rusqlite::{Connection, MAIN_DB, OptionalExtension, params};

use self::words::Words;
use super::{Result, from_json, reading};

/// Of one input or output of a tool, since the index is about twice the size of its text.
const MAX_INDEXED_LEN: usize = 64 << 10;

const MAX_SESSIONS: usize = 20;
const MAX_HITS_PER_SESSION: usize = 3;
const MAX_HITS_IN_ONE_SESSION: usize = 100;

/// Asking the index anew, from the next session on, takes about as long as passing over this many rows.
const MAX_PASSED_OVER: usize = 2_000;

/// Reached only when the index is of no help, as with a single letter that is nowhere.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// A row's number is its session's and then its entry's, so that a session's rows are one range.
const ENTRY_BITS: u32 = 32;
const LAST_ENTRY: i64 = (1 << ENTRY_BITS) - 1;

type Rows = RangeInclusive<i64>;

fn row_of(session: i64, entry: EntryId) -> i64 {
    session << ENTRY_BITS | entry.0.cast_signed() & LAST_ENTRY
}

fn rows_of(session: i64) -> Rows {
    session << ENTRY_BITS..=session << ENTRY_BITS | LAST_ENTRY
}

/// One that still grows is left for when it ends.
pub(super) fn index(db: &Connection, session: i64, entry: &Entry) -> Result<()> {
    let text = if entry.ended_at.is_some() { text_of(db, session, entry)? } else { String::new() };
    if !text.is_empty() {
        db.prepare_cached("REPLACE INTO search (rowid, text) VALUES (?1, ?2)")?
            .execute(params![row_of(session, entry.id), words::indexed(&text)])?;
    }
    Ok(())
}

/// Indexes one page of what a fork has copied. Returns whether there was any.
pub(super) fn index_more(db: &Connection) -> Result<bool> {
    let next = db.query_row("SELECT * FROM unindexed_copies", [], |row| Ok((row.get(0)?, row.get(1)?)));
    let Some((session, after)) = next.optional()? else { return Ok(false) };
    let entries = reading::entries_after(db, session, EntryId(after))?;
    entries.iter().try_for_each(|entry| index(db, session, entry))?;
    match entries.last() {
        Some(last) => {
            db.execute("REPLACE INTO unindexed_copies VALUES (?1, ?2)", params![session, last.id.0])
        }
        None => db.execute("DELETE FROM unindexed_copies WHERE session = ?1", [session]),
    }?;
    Ok(true)
}

pub(super) fn forget(db: &Connection, session: i64, entry: EntryId) -> Result<()> {
    db.prepare_cached("DELETE FROM search WHERE rowid = ?1")?.execute([row_of(session, entry)])?;
    Ok(())
}

/// A forgotten row's text can be pieced together from the index until that is written again, which this begins.
pub(super) fn forget_session(db: &Connection, session: i64) -> Result<()> {
    let rows = rows_of(session);
    db.execute("DELETE FROM search WHERE rowid BETWEEN ?1 AND ?2", [rows.start(), rows.end()])?;
    Ok(db.execute("INSERT INTO search (search, rank) VALUES ('merge', -1)", []).map(drop)?)
}

/// Goes on writing the index again. Returns whether there was any of it to write.
pub(super) fn merge(db: &Connection, pages: usize) -> Result<bool> {
    let before = db.total_changes();
    db.execute("INSERT INTO search (search, rank) VALUES ('merge', ?1)", [pages])?;
    Ok(db.total_changes() - before > 1)
}

fn text_of(db: &Connection, session: i64, entry: &Entry) -> Result<String> {
    let (summary, contents) = match &entry.kind {
        Kind::Tool(tool) => (Some(tool.summary.clone()), [tool.input.as_ref(), tool.output.as_ref()]),
        Kind::Shell(shell) => (None, [shell.output.as_ref(), None]),
        // It repeats the commands above it.
        Kind::Prompt(prompt) if prompt.origin == Some(Origin::Shell) => return Ok(String::new()),
        _ => (None, [None, None]),
    };
    let mut parts: Vec<_> = summary.into_iter().chain([entry.text.clone()]).collect();
    for content in contents.into_iter().flatten() {
        parts.push(strip_ansi_escapes::strip_str(start_of(db, session, content)?.replace('\t', " ")));
    }
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    Ok(parts.join("\n"))
}

fn start_of(db: &Connection, session: i64, content: &Content) -> Result<String> {
    let mut select = db.prepare_cached("SELECT rowid FROM blobs WHERE session = ?1 AND id = ?2")?;
    let row =
        content.blob.map(|blob| select.query_one(params![session, blob.0], |row| row.get(0)).optional());
    let Some(row) = row.transpose()?.flatten() else { return Ok(content.preview.clone()) };
    let blob = db.blob_open(MAIN_DB, c"blobs", c"bytes", row, true)?;
    let mut bytes = vec![0; blob.len().min(MAX_INDEXED_LEN)];
    blob.read_at_exact(&mut bytes, 0)?;
    let start = String::from_utf8_lossy(&bytes);
    // A command's preview is its end.
    Ok(if start.contains(&content.preview) { start.into() } else { format!("{start}\n{}", content.preview) })
}

pub(super) fn find(db: &Connection, query: &str, within: Option<i64>) -> Result<Found> {
    let Some(words) = Words::of(query) else { return Ok(Found::default()) };
    let most = if within.is_some() { MAX_HITS_IN_ONE_SESSION } else { MAX_HITS_PER_SESSION };
    let search = Search { db, words, most, deadline: Instant::now() + TIME_LIMIT };
    let (mut rows, mut by_session) = (within.map_or(0..=i64::MAX, rows_of), BTreeMap::new());
    while let Some(rest) = search.gather(rows, &mut by_session)? {
        rows = rest;
    }
    let has_more = by_session.len() > MAX_SESSIONS || by_session.values().any(|hits| hits.len() > most);
    let mut groups: Vec<_> = by_session.into_values().rev().take(MAX_SESSIONS).collect();
    groups.iter_mut().for_each(|hits| hits.truncate(most));
    groups.sort_by_key(|hits| Reverse(hits.first().map(|hit| hit.at)));
    let note = match within {
        _ if search.is_late() => {
            "Only the latest entries were searched. Add a word of three letters or more."
        }
        _ if !has_more => "",
        Some(_) => "There are earlier matches too. Add a word to narrow them.",
        None => "There are more matches. Add a word, or search within one session.",
    };
    Ok(Found { hits: groups.concat(), note: note.into() })
}

struct Search<'a> {
    db: &'a Connection,
    words: Words,
    /// Hits in each session.
    most: usize,
    deadline: Instant,
}

impl Search<'_> {
    fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// Adds hits, the latest first, up to one more than is shown. Returns the rows that are left, if it gave up
    /// passing over a session that has enough.
    fn gather(&self, rows: Rows, by_session: &mut BTreeMap<i64, Vec<Hit>>) -> Result<Option<Rows>> {
        let expression = self.words.for_index();
        let filter = if expression.is_some() { "search MATCH ?3" } else { "?3 IS NULL" };
        let mut select = self.db.prepare_cached(&format!(
            "SELECT rowid FROM search WHERE rowid BETWEEN ?1 AND ?2 AND {filter} ORDER BY rowid DESC"
        ))?;
        let mut candidates = select.query(params![rows.start(), rows.end(), expression])?;
        let mut passed_over = 0;
        while by_session.len() <= MAX_SESSIONS
            && !self.is_late()
            && let Some(candidate) = candidates.next()?
        {
            let row: i64 = candidate.get(0)?;
            let session = row >> ENTRY_BITS;
            if by_session.get(&session).is_some_and(|hits| hits.len() > self.most) {
                passed_over += 1;
                if passed_over > MAX_PASSED_OVER {
                    let rest = *rows.start()..=rows_of(session).start() - 1;
                    return Ok((!rest.is_empty()).then_some(rest));
                }
            } else if let Some(hit) = self.hit(session, EntryId((row & LAST_ENTRY).cast_unsigned()))? {
                by_session.entry(session).or_default().push(hit);
                passed_over = 0;
            }
        }
        Ok(None)
    }

    fn hit(&self, session: i64, id: EntryId) -> Result<Option<Hit>> {
        let Some(entry) = reading::entry(self.db, session, id)? else { return Ok(None) };
        let Some([before, matched, after]) = self.words.locate(&text_of(self.db, session, &entry)?) else {
            return Ok(None);
        };
        let mut select = self.db.prepare_cached("SELECT summary FROM sessions WHERE n = ?1")?;
        let Summary { id: session, title, agent, .. } =
            select.query_one([session], |row| from_json(row, 0))?;
        let speaker = match &entry.kind {
            Kind::Prompt(_) | Kind::Shell(_) => "You".into(),
            Kind::Tool(tool) => label(&format!("{}, {}", agent.name, tool.name)),
            Kind::Notice(notice) if !notice.from_agent => "Pleat".into(),
            _ => agent.name,
        };
        Ok(Some(Hit { session, title, entry: id, at: entry.at, speaker, before, matched, after }))
    }
}

#[cfg(test)]
mod tests;
