//! Writing the journal. The row for a change is written before the change is sent. All else is
//! written in batches a moment later, so that no caller waits for it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use brain_store::internal::add_row;
use brain_store::{Entry, Note, Outcome, StoreError};
use jiff::Timestamp;
use tokio::sync::Notify;

use super::database::Database;
use super::ids::{CardId, RowId};
use super::observer::AgentEvent;
use super::principal::Principal;
use super::sync::lock;
use super::updates::Topic;

const FLUSH_AFTER: Duration = Duration::from_millis(50);
const MAX_PENDING: usize = 256;

pub(crate) struct Journal {
    database: Arc<Database>,
    pending: Mutex<Vec<Note>>,
    has_pending: Notify,
    is_failing: AtomicBool,
    /// For each row that has no outcome yet, whose observers are to be told of it.
    watched: Mutex<HashMap<RowId, Weak<Principal>>>,
}

impl Journal {
    pub(crate) fn new(database: Arc<Database>) -> Self {
        Self {
            database,
            pending: Mutex::default(),
            has_pending: Notify::new(),
            is_failing: AtomicBool::new(false),
            watched: Mutex::default(),
        }
    }

    /// Writes the row for a change that is about to be made.
    pub(crate) async fn write(&self, row: &Entry) -> Result<RowId, StoreError> {
        // Earlier rows go first, to keep the order. Outcomes can wait.
        if lock(&self.pending).iter().any(|note| !matches!(note, Note::Ended(..))) {
            self.write_pending();
        }
        let written = self.database.write(|store| add_row(store, row)).await;
        let was_failing = self.is_failing.swap(written.is_err(), Ordering::Relaxed);
        match &written {
            Err(error) if !was_failing => {
                tracing::error!("The journal can't be written, so changes are refused: {error}.");
            }
            Ok(_) if was_failing => tracing::info!("The journal can be written again."),
            _ => {}
        }
        written.map(RowId)
    }

    /// Adds a row for something that changed nothing. If it can't be written, it is dropped.
    pub(crate) fn enqueue(&self, row: Entry) {
        self.enqueue_note(Note::Row(row.into()));
    }

    /// Has the observers of `principal` told of the outcome of `row`.
    pub(crate) fn watch(&self, row: RowId, principal: &Arc<Principal>) {
        if !principal.observers.is_empty() {
            let mut watched = lock(&self.watched);
            watched.retain(|_, watcher| watcher.strong_count() > 0);
            watched.insert(row, Arc::downgrade(principal));
        }
    }

    pub(crate) fn enqueue_outcome(&self, row: RowId, outcome: Outcome, detail: Option<String>) {
        let watcher = lock(&self.watched).remove(&row);
        if let Some(principal) = watcher.and_then(|watcher| watcher.upgrade()) {
            principal.tell_observers(AgentEvent::Ended(row, outcome, detail.as_deref()));
        }
        self.enqueue_note(Note::Ended(row.0, outcome, detail));
    }

    /// Adds a row that says that the request which `card` held is refused.
    pub(crate) fn enqueue_card_refusal(&self, card: CardId, at: Timestamp, detail: &str) {
        self.enqueue_note(Note::CardRefused(card.0, at, detail.into()));
    }

    fn enqueue_note(&self, note: Note) {
        let mut pending = lock(&self.pending);
        pending.push(note);
        let count = pending.len();
        drop(pending);
        match count {
            1 => self.has_pending.notify_one(),
            MAX_PENDING.. => self.write_pending(),
            _ => {}
        }
    }

    fn write_pending(&self) {
        let notes = std::mem::take(&mut *lock(&self.pending));
        if !notes.is_empty() {
            self.database.write_soon(Topic::Activity, move |store| store.write(&notes).map(drop));
        }
    }

    /// Waits until all that was enqueued is in the store.
    pub(crate) async fn flush(&self) {
        self.write_pending();
        self.database.settle().await;
    }

    pub(crate) async fn run_flushing(&self) {
        loop {
            self.has_pending.notified().await;
            tokio::time::sleep(FLUSH_AFTER).await;
            self.write_pending();
        }
    }
}
