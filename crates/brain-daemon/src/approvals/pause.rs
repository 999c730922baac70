//! The owner's pause of all agents, and the pause of one after a proved surprise. Both are kept in
//! the store, so they last across a restart.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use brain_store::StoreError;
use brain_store::internal::{keep_pause, keep_paused_agents, kept_pause, kept_paused_agents};
use tokio::sync::watch;

use crate::base::{Database, Principal, Rejection, Topic, Updates, lock};

#[derive(Debug, thiserror::Error)]
pub(crate) enum PauseError {
    #[error("agents are paused until brAIn restarts, but that could not be stored: {0}")]
    PauseNotStored(StoreError),
    #[error("agents are still paused, since the end of the pause could not be stored: {0}")]
    ResumeNotStored(StoreError),
}

pub(crate) struct Pause {
    /// Who has paused the agents.
    by: watch::Sender<Option<String>>,
    /// The names of those that are paused on their own.
    agents: Mutex<BTreeSet<String>>,
    /// Held while the pause begins or ends, so that memory and the store end up alike.
    changing: tokio::sync::Mutex<()>,
    database: Arc<Database>,
    updates: Updates,
}

impl Pause {
    pub(super) fn new(database: Arc<Database>, updates: Updates) -> Result<Self, StoreError> {
        let by = watch::Sender::new(kept_pause(&database.reader())?);
        let agents = Mutex::new(kept_paused_agents(&database.reader())?);
        Ok(Self { by, agents, changing: Default::default(), database, updates })
    }

    /// `None` while agents may act.
    pub(crate) fn by(&self) -> Option<String> {
        self.by.borrow().clone()
    }

    /// Whether the changes of `principal` are refused now.
    pub(crate) fn stops(&self, principal: &Principal) -> bool {
        let is_paused = self.by.borrow().is_some() || lock(&self.agents).contains(&principal.name);
        is_paused && !principal.acts_for_owner
    }

    pub(crate) fn agents(&self) -> Vec<String> {
        lock(&self.agents).iter().cloned().collect()
    }

    /// What an agent is told whose request a pause has stopped.
    pub(crate) fn rejection(&self) -> Rejection {
        if self.by.borrow().is_some() { Rejection::Paused } else { Rejection::PausedAlone }
    }

    pub(super) fn begin_for(&self, agent: &str) {
        lock(&self.agents).insert(agent.into());
        self.updates.announce(Topic::Settings);
    }

    /// Records which agents are paused on their own.
    pub(crate) async fn store_agents(&self) -> Result<(), StoreError> {
        let _changing = self.changing.lock().await;
        self.database.write(|store| keep_paused_agents(store, &lock(&self.agents))).await
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Option<String>> {
        self.by.subscribe()
    }

    /// Takes effect at once, and before anything is written.
    pub(super) fn begin(&self, by: &str) {
        if self.by().is_none() {
            tracing::warn!("All agents are paused, by {by}.");
            self.set(Some(by.into()));
        }
    }

    pub(super) async fn store(&self, by: &str) -> Result<(), PauseError> {
        let _changing = self.changing.lock().await;
        // A resume that was under way may have ended the pause meanwhile.
        self.begin(by);
        self.write(self.by()).await.map_err(PauseError::PauseNotStored)
    }

    /// Who has paused the agents through the store alone, as `brain pause` does while a daemon is
    /// starting.
    pub(super) fn unnoticed(&self) -> Option<String> {
        if self.by.borrow().is_some() {
            return None;
        }
        kept_pause(&self.database.reader()).ok()?
    }

    pub(crate) async fn end(&self, by: &str) -> Result<(), PauseError> {
        let _changing = self.changing.lock().await;
        let resumed = lock(&self.agents).clone();
        let others = || &*lock(&self.agents) - &resumed;
        let storing = self.database.write(|store| keep_paused_agents(store, &others()));
        storing.await.map_err(PauseError::ResumeNotStored)?;
        self.write(None).await.map_err(PauseError::ResumeNotStored)?;
        lock(&self.agents).retain(|agent| !resumed.contains(agent));
        self.updates.announce(Topic::Settings);
        if self.by().is_some() {
            tracing::info!("Agents may act again, says {by}.");
            self.set(None);
        }
        Ok(())
    }

    fn set(&self, by: Option<String>) {
        self.by.send_replace(by);
        self.updates.announce(Topic::Settings);
    }

    async fn write(&self, by: Option<String>) -> Result<(), StoreError> {
        self.database.write_durably(move |store| keep_pause(store, by.as_deref())).await
    }
}
