//! Using the store without stalling the thread that serves requests.
//!
//! That thread has a connection which never waits for a lock and never waits for the disk. A write
//! that finds the database busy is tried again a moment later. Whatever must reach the disk before
//! it returns, and checkpoints, use a second connection on another thread.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use brain_store::internal::{checkpoint, is_busy, never_block};
use brain_store::{Store, StoreError};
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::sync::{lock, run_blocking};
use super::updates::{Topic, Updates};

const RETRY_AFTER: Duration = Duration::from_millis(2);
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// Writes that wait for a busy database. Any more are dropped.
const MAX_BACKLOG: usize = 1_024;
/// About a thousand pages, which is when SQLite would make a checkpoint by itself.
const WRITES_PER_CHECKPOINT: usize = 250;
const PRUNE_EVERY: Duration = Duration::from_mins(10);

type DeferredWrite = Box<dyn Fn(&mut Store) -> Result<(), StoreError> + Send>;

pub(crate) struct Database {
    folder: PathBuf,
    quick: Mutex<Store>,
    blocking: Arc<Mutex<Store>>,
    backlog: Mutex<VecDeque<(Topic, DeferredWrite)>>,
    has_backlog: Notify,
    /// Whether the last deferred write failed, so that the log says so only once.
    is_dropping: AtomicBool,
    writes: AtomicUsize,
    needs_checkpoint: Notify,
    updates: Updates,
}

impl Database {
    pub(crate) fn new(store: Store, folder: PathBuf, updates: Updates) -> Result<Self, StoreError> {
        let quick = Store::open(&folder)?;
        never_block(&quick)?;
        Ok(Self {
            folder,
            quick: quick.into(),
            blocking: Arc::new(store.into()),
            backlog: Mutex::default(),
            has_backlog: Notify::new(),
            is_dropping: AtomicBool::new(false),
            writes: AtomicUsize::new(0),
            needs_checkpoint: Notify::new(),
            updates,
        })
    }

    /// For short reads, which no writer holds up.
    pub(crate) fn reader(&self) -> MutexGuard<'_, Store> {
        lock(&self.quick)
    }

    /// Writes after everything that was deferred. It yields only while the database is busy.
    pub(crate) async fn write<T>(
        &self,
        work: impl Fn(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let deadline = Instant::now() + BUSY_TIMEOUT;
        loop {
            match self.try_write(&work) {
                Err(error) if is_busy(&error) && Instant::now() < deadline => {}
                written => return written,
            }
            sleep(RETRY_AFTER).await;
        }
    }

    /// For the owner's methods that are not async. It blocks only while the database is busy.
    pub(crate) fn write_now<T>(
        &self,
        work: impl Fn(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match self.try_write(&work) {
            Err(error) if is_busy(&error) => work(&mut lock(&self.blocking)),
            written => written,
        }
    }

    /// Writes now, or as soon as the database is free, and then tells the panel. It is for what
    /// nothing depends on, since a failure is only logged.
    pub(crate) fn write_soon(
        &self,
        topic: Topic,
        work: impl Fn(&mut Store) -> Result<(), StoreError> + Send + 'static,
    ) {
        let mut backlog = lock(&self.backlog);
        if backlog.len() < MAX_BACKLOG {
            backlog.push_back((topic, Box::new(work)));
        }
        drop(backlog);
        if self.try_write(|_| Ok(())).is_err() {
            self.has_backlog.notify_one();
        }
    }

    /// The names of the outside agents. `None` if they can't be read.
    pub(crate) fn agent_names(&self) -> Option<Vec<String>> {
        brain_store::internal::agent_names(&self.reader(), jiff::Timestamp::now()).ok()
    }

    /// For a write that waits for the disk.
    pub(crate) async fn write_durably<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let store = self.blocking.clone();
        run_blocking(move || work(&mut lock(&store))).await
    }

    /// For work that goes through the whole journal, on a connection and a thread of its own.
    pub(crate) async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let folder = self.folder.clone();
        run_blocking(move || work(&Store::open_existing(&folder)?)).await
    }

    /// Waits until every deferred write has been tried.
    pub(crate) async fn settle(&self) {
        self.write(|_| Ok(())).await.ok();
    }

    fn try_write<T>(
        &self,
        work: impl Fn(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut store = lock(&self.quick);
        let mut backlog = lock(&self.backlog);
        while let Some((topic, deferred)) = backlog.front() {
            match deferred(&mut store) {
                Err(error) if is_busy(&error) => return Err(error),
                Err(error) if !self.is_dropping.swap(true, Ordering::Relaxed) => {
                    tracing::warn!("Records are being lost, since they can't be written: {error}.");
                }
                Err(_) => {}
                Ok(()) => {
                    self.is_dropping.store(false, Ordering::Relaxed);
                    self.updates.announce(*topic);
                }
            }
            backlog.pop_front();
        }
        if self.writes.fetch_add(1, Ordering::Relaxed).is_multiple_of(WRITES_PER_CHECKPOINT) {
            self.needs_checkpoint.notify_one();
        }
        work(&mut store)
    }

    pub(crate) async fn run_deferred_writes(&self) {
        loop {
            self.has_backlog.notified().await;
            while !lock(&self.backlog).is_empty() {
                self.settle().await;
            }
        }
    }

    pub(crate) async fn run_checkpoints(&self) {
        loop {
            self.needs_checkpoint.notified().await;
            // If it fails, the log only grows until the next one.
            self.write_durably(|store| checkpoint(store)).await.ok();
        }
    }

    pub(crate) async fn run_pruning(&self) {
        loop {
            if let Err(error) = self.scan(|store| store.prune(Timestamp::now())).await {
                tracing::warn!("Old rows of the journal could not be deleted: {error}.");
            }
            sleep(PRUNE_EVERY).await;
        }
    }
}
