//! brAIn's integration in Home Assistant: whether it is there, and telling it where the daemon is.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_haclient::Supervisor;
use brain_policy::reserved::INTEGRATION;
use brain_store::{Mode, Store, StoreError};
use jiff::Timestamp;
use tokio::time::Instant;

use crate::base::{Database, Paths, Topic, Updates, lock, replace_file};

/// It asks how things stand every 30 seconds.
const GONE_AFTER: Duration = Duration::from_secs(90);
const TOKEN_NAME: &str = "Home Assistant";
/// The token is kept whole, so that a restart of the add-on does not cut the integration off.
const TOKEN_FILE: &str = "integration-token";
const ANNOUNCE_EVERY: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
enum AnnounceError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("{0}")]
    Supervisor(String),
}

pub(crate) struct Integration {
    pub(crate) last_seen: Mutex<Option<Instant>>,
    pub(crate) database: Arc<Database>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) updates: Updates,
}

impl Integration {
    pub(crate) fn is_connected(&self) -> bool {
        lock(&self.last_seen).is_some_and(|at| at.elapsed() < GONE_AFTER)
    }

    pub(crate) fn note_seen(&self) {
        if !self.is_connected() {
            self.updates.announce(Topic::Settings);
        }
        *lock(&self.last_seen) = Some(Instant::now());
    }

    /// Has the Supervisor offer the integration to the owner, and tries until that works.
    pub(crate) async fn announce(&self, supervisor: &Supervisor, port: u16) {
        let Err(error) = self.try_to_announce(supervisor, port).await else { return };
        tracing::warn!("The integration is not announced yet: {error}. brAIn keeps trying.");
        loop {
            tokio::time::sleep(ANNOUNCE_EVERY).await;
            if self.try_to_announce(supervisor, port).await.is_ok() {
                return;
            }
        }
    }

    async fn try_to_announce(
        &self,
        supervisor: &Supervisor,
        port: u16,
    ) -> Result<(), AnnounceError> {
        let path = self.paths.state.join(TOKEN_FILE);
        let token = self.database.write_durably(move |store| Ok(token(store, &path))).await??;
        supervisor.announce(INTEGRATION, port, &token).await.map_err(AnnounceError::Supervisor)
    }
}

/// The token in the file if it still works, and otherwise a new one.
fn token(store: &mut Store, path: &Path) -> Result<String, AnnounceError> {
    let now = Timestamp::now();
    if let Ok(secret) = std::fs::read_to_string(path)
        && store.token(&secret)?.is_some_and(|token| token.works_at(now))
    {
        return Ok(secret);
    }
    for lost in store.tokens()? {
        if lost.name == TOKEN_NAME && lost.mode == Mode::Integration {
            store.revoke_token(lost.id, now)?;
        }
    }
    let secret = store.create_token(TOKEN_NAME, Mode::Integration, now, None)?;
    replace_file(path, &secret)?;
    Ok(secret)
}
