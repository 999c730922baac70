//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

use std::time::Duration;

use rusqlite::ErrorCode;

use crate::{BUSY_TIME, RESTORE, Store, StoreError, Tally};

/// A checkpoint keeps writers out while it waits for readers, so it does not wait long.
const CHECKPOINT_BUSY_TIME: Duration = Duration::from_millis(20);
const MAX_QUICKLY_CHECKED_BYTES: u64 = 16 << 20;

/// Makes this connection fail at once when another is writing, and leave checkpoints to others.
pub fn never_block(store: &Store) -> Result<(), StoreError> {
    store.database.busy_timeout(Duration::ZERO)?;
    Ok(store.database.pragma_update(None, "wal_autocheckpoint", 0)?)
}

/// Whether a write failed only because another connection was writing.
pub fn is_busy(error: &StoreError) -> bool {
    let StoreError::Database(error) = error else { return false };
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Moves the write-ahead log into the database, so that the log can begin again.
pub fn checkpoint(store: &Store) -> Result<(), StoreError> {
    store.database.busy_timeout(CHECKPOINT_BUSY_TIME)?;
    // The first pass does most of the work, and keeps no writer out.
    let passes = "PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(RESTART);";
    let done = store.database.execute_batch(passes);
    store.database.busy_timeout(BUSY_TIME)?;
    Ok(done?)
}

/// Reads the whole database, and fails with its path and a remedy if any page is damaged.
pub fn check_integrity(store: &Store) -> Result<(), StoreError> {
    let found = store.database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0));
    let found: String = found.unwrap_or_else(|error| error.to_string());
    if found == "ok" {
        return Ok(());
    }
    let fault = found.lines().last().unwrap_or_default();
    Err(StoreError::Open {
        path: store.database.path().unwrap_or_default().into(),
        cause: format!("it is damaged ({fault}); {RESTORE}"),
    })
}

/// As [`check_integrity`], unless that would keep a command waiting. Damage in a larger database is
/// reported when it is met.
pub fn check_integrity_if_small(store: &Store) -> Result<(), StoreError> {
    let file = std::fs::metadata(store.database.path().unwrap_or_default());
    if file.is_ok_and(|file| file.len() > MAX_QUICKLY_CHECKED_BYTES) {
        return Ok(());
    }
    check_integrity(store)
}

/// Whether these rows are looks through a camera. [`Store::tally`] picks them by the same routes.
pub fn is_camera_look(rows: &Tally) -> bool {
    rows.what.starts_with("GET /api/camera_proxy") || rows.what.starts_with("camera/")
}
