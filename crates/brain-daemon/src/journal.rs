//! Writing to the store. The row for a change is written before the change is sent. All else is
//! written a moment later, so that no caller waits for it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use brain_store::{Entry, Note, Store, StoreError};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};

use crate::{Revisions, lock};

const FLUSH_AFTER: Duration = Duration::from_millis(50);
const MOST_PENDING: usize = 256;

pub(crate) struct Journal {
    store: Mutex<Store>,
    pub(crate) folder: PathBuf,
    pending: Mutex<Vec<Note>>,
    has_pending: Notify,
    is_failing: AtomicBool,
    pub(crate) revisions: watch::Sender<Revisions>,
}

impl Journal {
    pub(crate) fn new(store: Store, folder: PathBuf) -> Self {
        Self {
            store: store.into(),
            folder,
            pending: Mutex::default(),
            has_pending: Notify::new(),
            is_failing: AtomicBool::new(false),
            revisions: watch::Sender::default(),
        }
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    /// Writes a row now, and returns its id.
    pub(crate) fn write(&self, row: Entry) -> Result<i64, StoreError> {
        // Earlier rows go first, to keep the order. Outcomes can wait.
        if lock(&self.pending).iter().any(|note| matches!(note, Note::Row(_))) {
            self.flush();
        }
        self.write_notes(&[Note::Row(row.into())])
    }

    pub(crate) fn later(&self, note: Note) {
        let mut pending = lock(&self.pending);
        pending.push(note);
        let count = pending.len();
        drop(pending);
        match count {
            1 => self.has_pending.notify_one(),
            MOST_PENDING.. => self.flush(),
            _ => {}
        }
    }

    /// What can't be written is dropped. It is never the only record of a change.
    pub(crate) fn flush(&self) {
        let notes = std::mem::take(&mut *lock(&self.pending));
        if !notes.is_empty() {
            self.write_notes(&notes).ok();
            self.revisions.send_modify(|now| now.activity += 1);
        }
    }

    fn write_notes(&self, notes: &[Note]) -> Result<i64, StoreError> {
        let written = self.store().write(notes);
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
        self.revisions.send_modify(|now| now.activity += 1);
    }
}
