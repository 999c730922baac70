//! Writing to the store. The row for a change is written before the change is sent. All else is
//! written a moment later, so that no caller waits for it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use brain_store::{Entry, Note, Store, StoreError};
use jiff::Timestamp;
use tokio::sync::Notify;

use crate::lock;

const FLUSH_AFTER: Duration = Duration::from_millis(50);
const MOST_PENDING: usize = 256;

pub(crate) struct Journal {
    store: Mutex<Store>,
    pub(crate) folder: PathBuf,
    pending: Mutex<Vec<Note>>,
    has_pending: Notify,
    is_failing: AtomicBool,
}

impl Journal {
    pub(crate) fn new(store: Store, folder: PathBuf) -> Self {
        Self {
            store: store.into(),
            folder,
            pending: Mutex::default(),
            has_pending: Notify::new(),
            is_failing: AtomicBool::new(false),
        }
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    /// Writes a row now, and returns its id.
    pub(crate) fn write(&self, row: Entry) -> Result<i64, StoreError> {
        self.write_pending(Some(Note::Row(row.into())))
    }

    pub(crate) fn later(&self, note: Note) {
        let mut pending = lock(&self.pending);
        pending.push(note);
        let is_full = pending.len() >= MOST_PENDING;
        drop(pending);
        if is_full { self.flush() } else { self.has_pending.notify_one() }
    }

    /// What can't be written is dropped. It is never the only record of a change.
    pub(crate) fn flush(&self) {
        self.write_pending(None).ok();
    }

    fn write_pending(&self, last: Option<Note>) -> Result<i64, StoreError> {
        let mut store = self.store();
        let mut notes = std::mem::take(&mut *lock(&self.pending));
        notes.extend(last);
        if notes.is_empty() {
            return Ok(0);
        }
        let written = store.write(&notes);
        match (self.is_failing.swap(written.is_err(), Ordering::Relaxed), &written) {
            (false, Err(error)) => {
                tracing::error!("The journal can't be written, so changes are refused: {error}.");
            }
            (true, Ok(_)) => tracing::info!("The journal can be written again."),
            _ => {}
        }
        written
    }

    pub(crate) async fn keep_flushing(&self) {
        loop {
            self.has_pending.notified().await;
            tokio::time::sleep(FLUSH_AFTER).await;
            self.flush();
        }
    }

    /// Files a finding, and says it in the log, which is all there is if the disk is full.
    pub(crate) fn file(&self, key: &str, kind: &str, title: &str, detail: &str) {
        tracing::warn!("{}", format!("{title} {detail}").trim_end());
        self.store().file_finding(key, kind, title, detail, Timestamp::now()).ok();
    }
}
