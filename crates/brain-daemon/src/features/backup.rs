//! Letting another program copy the state folder while the daemon runs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_store::StoreError;
use brain_store::internal::BackupHold;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::base::{Paths, lock, run_blocking};

/// The databases' logs grow during a backup, so one that never says that it has ended lapses.
const LONGEST_BACKUP: Duration = Duration::from_hours(6);

pub(crate) struct Backups {
    paths: Arc<Paths>,
    holding: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Backups {
    pub(crate) fn new(paths: Arc<Paths>) -> Self {
        Self { paths, holding: Mutex::default() }
    }

    pub(crate) async fn begin(&self) -> Result<(), StoreError> {
        // An earlier hold would keep the logs from being emptied.
        self.end().await;
        let state = self.paths.state.clone();
        let holds = run_blocking(move || {
            let snapshots = brain_snapshots::internal::path_in(&state);
            let snapshots = snapshots.exists().then(|| BackupHold::on(&snapshots)).transpose()?;
            Ok::<_, StoreError>((BackupHold::on_store(&state)?, snapshots))
        });
        let holds = holds.await?;
        let holding = tokio::spawn(async move {
            sleep(LONGEST_BACKUP).await;
            drop(holds);
        });
        *lock(&self.holding) = Some(AbortOnDropHandle::new(holding));
        Ok(())
    }

    pub(crate) async fn end(&self) {
        let Some(holding) = lock(&self.holding).take() else { return };
        holding.abort();
        holding.await.ok();
    }
}
