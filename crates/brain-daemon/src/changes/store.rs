//! The daemon's one way to the snapshots, which keep each edit with the versions it replaced.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use brain_snapshots::internal::open_for_publishing;
use brain_snapshots::{SnapshotError, Snapshots};

use super::error::FilesError;
use crate::base::{Advice, FindingKind, Findings, Paths, Remedy, lock, run_blocking};

pub(crate) struct EditStore {
    paths: Arc<Paths>,
    findings: Findings,
    /// Open from the first use until the next [`Self::tidy`].
    snapshots: Arc<Mutex<Option<Snapshots>>>,
}

impl EditStore {
    pub(crate) fn new(paths: Arc<Paths>, findings: Findings) -> Self {
        Self { paths, findings, snapshots: Arc::default() }
    }

    /// Does `work` on another thread, while nothing else in the daemon uses the snapshots.
    pub(crate) async fn with_snapshots<T, E>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<FilesError> + Send + 'static,
    {
        self.paths.config.as_ref().ok_or(FilesError::NoConfigFolder)?;
        self.with_open(work).await
    }

    /// As [`Self::with_snapshots`], for work that needs no config folder.
    pub(super) async fn with_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, SnapshotError> + Send + 'static,
    ) -> Result<T, FilesError> {
        self.with_open(|snapshots| Ok(work(snapshots)?)).await
    }

    async fn with_open<T, E>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<FilesError> + Send + 'static,
    {
        let root = self.paths.config.clone();
        let state = self.paths.state.clone();
        let open = self.snapshots.clone();
        let working = run_blocking(move || {
            let mut open = lock(&open);
            let snapshots = match open.take() {
                Some(snapshots) => snapshots,
                None => open_for_publishing(&state, root.as_deref())?,
            };
            Ok(work(open.insert(snapshots)))
        });
        working.await.unwrap_or_else(|error| Err(self.report(error).into()))
    }

    fn report(&self, error: FilesError) -> FilesError {
        let title = "Old versions can't be kept, so agents' edits are refused.";
        let detail =
            "brAIn allows only the edits that it can undo. Check that the disk is not full.";
        let advice = Advice::new(format!("The cause: {error}."), [Remedy::RunDoctor]);
        self.findings.raise_only(FindingKind::Snapshots, title, detail, advice);
        error
    }

    /// Settles an edit that an earlier daemon was stopped in the middle of.
    pub(crate) async fn finish_interrupted(&self) {
        let state = self.paths.state.clone();
        if let Err(error) = run_blocking(move || Snapshots::open(&state).map(drop)).await {
            self.report(error.into());
        }
    }

    /// Prunes the snapshots and closes them, if they have been used.
    pub(crate) async fn tidy(&self) {
        let open = self.snapshots.clone();
        let pruning = run_blocking(move || Some(lock(&open).take()?.prune(SystemTime::now())));
        if let Some(Ok(())) = pruning.await {
            self.findings.clear(FindingKind::Snapshots);
        }
    }
}
