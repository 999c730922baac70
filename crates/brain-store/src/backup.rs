//! Keeping a database's files fit to be copied while it is in use.
//!
//! SQLite appends each commit to a log, and later moves the log's pages into the main file. While a
//! read that began on an empty log is open, it moves none. So the main file stays as it is and the
//! log only grows, and copies of the two that are made at any times hold a whole state.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::{FILE, Result, StoreError};

/// Emptying the log keeps writers out while it waits for readers, so each try is short.
const TRY_TIME: Duration = Duration::from_millis(200);
const TRIES: usize = 100;

/// While this lives, the database's files may be copied. It can still be read and written.
#[derive(Debug)]
pub struct BackupHold {
    _reading: Connection,
}

impl BackupHold {
    /// Holds the database of a state folder.
    pub fn on_store(folder: &Path) -> Result<Self> {
        Self::on(&folder.join(FILE))
    }

    /// Holds any SQLite database that has a write-ahead log.
    pub fn on(path: &Path) -> Result<Self> {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        database.busy_timeout(TRY_TIME)?;
        let log = path.with_extension("db-wal");
        for _ in 0..TRIES {
            database.execute_batch(
                "PRAGMA wal_checkpoint(TRUNCATE); BEGIN; SELECT count(*) FROM sqlite_schema;",
            )?;
            if log.metadata().is_ok_and(|log| log.len() == 0) {
                return Ok(Self { _reading: database });
            }
            database.execute_batch("ROLLBACK")?;
        }
        let path = path.display();
        Err(StoreError::Invalid(format!("{path} is too busy to be backed up. Try again")))
    }
}
