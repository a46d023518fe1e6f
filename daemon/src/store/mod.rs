//! Everything that outlives the daemon, in one SQLite file.
//!
//! [`Store`] is plain blocking code, which a simulation can call as it is. The daemon reaches it through
//! [`StoreHandle`], which keeps it off the async threads.

mod contexts;
mod conversations;
mod deleting;
mod devices;
mod handle;
mod reader;
mod reading;
mod search;
mod writing;

use std::path::{Path, PathBuf};

use pleat_protocol::{
    command::{Failure, FailureCode},
    id::{Epoch, SessionId},
};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, types::Type};
use serde::de::DeserializeOwned;

pub use self::{
    contexts::{ContextCommit, Landmark, StoredContext},
    devices::Device,
    handle::StoreHandle,
    reader::Reader,
};

/// The schema's versions, oldest first. A released one is never edited: a change is a new file.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql")];

pub struct Store {
    db: Connection,
    epoch: Epoch,
    epoch_n: i64,
    /// Writing to a damaged file can spread the damage, so from then on it is only read.
    is_damaged: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("No such session: {0}. See `pleat ls` for the ones there are.")]
    NoSuchSession(SessionId),
    #[error("That content is not in this session.")]
    NoSuchBlob,
    #[error("The database was written by a newer Pleat. Update this one; nothing was changed.")]
    TooNew,
    #[error("Pleat cannot write to its database, because the disk is full. Free some space and try again.")]
    Full,
    #[error(
        "Pleat's database is damaged, so nothing more is written to it. Run `pleat doctor` for what to do."
    )]
    Damaged,
    #[error("Pleat cannot use its database ({0}). Check that the disk has room, and run `pleat doctor`.")]
    Sqlite(rusqlite::Error),
    #[error("Pleat's database is closed. Start Pleat again.")]
    Closed,
}

pub type Result<T> = std::result::Result<T, StoreError>;

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged,
            _ if matches!(error, rusqlite::Error::FromSqlConversionFailure(..)) => Self::Damaged,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::NoSuchSession(_) | StoreError::NoSuchBlob => FailureCode::NotFound,
            _ => FailureCode::Storage,
        };
        code.because(error.to_string())
    }
}

impl Store {
    /// Brings the schema up to date and begins a new epoch.
    pub fn open(path: &Path) -> Result<Self> {
        if is_emptied(path) {
            return Err(StoreError::Damaged);
        }
        Self::begin(Connection::open(path)?)
    }

    /// A store that lives in memory, for simulations.
    pub fn in_memory() -> Result<Self> {
        Self::begin(Connection::open_in_memory()?)
    }

    /// The same data, as the next run of the daemon finds it.
    pub fn reopen(self) -> Result<Self> {
        Self::begin(self.db)
    }

    fn begin(mut db: Connection) -> Result<Self> {
        let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let missing = MIGRATIONS.get(version..).ok_or(StoreError::TooNew)?;
        if version == 0 {
            // Without it, a file never shrinks. It can be set only before the first table.
            db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        }
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
             PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 8388608;",
        )?;
        // In KiB. The system caches the file too, and SQLite would keep its 2 MB for as long as the daemon idles.
        db.pragma_update(None, "cache_size", -256)?;
        db.set_prepared_statement_cache_capacity(64);
        let epoch = Epoch::random();
        let transaction = db.transaction()?;
        for migration in missing {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
        transaction.execute("INSERT INTO epochs (id) VALUES (?1)", [epoch.as_str()])?;
        let epoch_n = transaction.last_insert_rowid();
        transaction.commit()?;
        Ok(Self { db, epoch, epoch_n, is_damaged: false })
    }

    /// Runs one piece of work, and stops all writing if that finds damage.
    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match work(self) {
            Err(StoreError::Damaged) if !self.is_damaged => {
                tracing::error!("the database is damaged, and is only read from now on");
                self.is_damaged = true;
                self.db.pragma_update(None, "query_only", true).ok();
                self.db.pragma_update(None, "wal_autocheckpoint", 0).ok();
                Err(StoreError::Damaged)
            }
            Err(StoreError::Sqlite(_)) if self.is_damaged => Err(StoreError::Damaged),
            done => done,
        }
    }

    /// Every commit survives a killed daemon. One made inside this also survives a power cut, at the price of a
    /// wait for the disk: right for what the user did, and too slow for each piece of streamed text.
    fn synced<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.db.pragma_update(None, "synchronous", "FULL")?;
        let written = write(self);
        self.db.pragma_update(None, "synchronous", "NORMAL")?;
        written
    }

    /// Moves the newest commits into the database's own file.
    pub fn checkpoint(&self) -> Result<()> {
        if self.is_damaged {
            return Err(StoreError::Damaged);
        }
        Ok(self.db.pragma(None, "wal_checkpoint", "TRUNCATE", |_| Ok(()))?)
    }

    pub fn check_session(&self, id: &SessionId) -> Result<()> {
        session_n(&self.db, id).map(drop)
    }

    pub fn is_trusted(&self, folder: &str) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM trusted_folders WHERE path = ?1")?.exists([folder])?)
    }

    pub fn has_accepted(&self, terms: &str) -> Result<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM accepted_terms WHERE id = ?1")?.exists([terms])?)
    }
}

/// The newest commits wait in this file beside the database.
pub fn write_ahead_log(database: &Path) -> PathBuf {
    database.with_extension("db-wal")
}

/// SQLite would take an empty file for a new one, and delete the commits that wait beside it.
fn is_emptied(database: &Path) -> bool {
    let len = |path: &Path| path.metadata().map_or(0, |file| file.len());
    len(database) == 0 && len(&write_ahead_log(database)) > 0
}

/// The number that stands for a session in the other tables.
fn session_n(db: &Connection, id: &SessionId) -> Result<i64> {
    let mut select = db.prepare_cached("SELECT n FROM sessions WHERE id = ?1")?;
    select
        .query_one([id.as_str()], |row| row.get(0))
        .optional()?
        .ok_or_else(|| StoreError::NoSuchSession(id.clone()))
}

fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(unreadable)
}

/// Leaves out the cause, whose message may quote what the user wrote.
fn unreadable<E>(_: E) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, "a stored value is damaged".into())
}

#[cfg(test)]
mod tests;
