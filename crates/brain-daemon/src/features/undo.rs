//! The owner's undo, and Put them back for the devices that an agent acted on.

use std::sync::Arc;

use brain_fix::Restored;
use brain_snapshots::internal::{Selection, Work};
use brain_store::{Conversation, StoreError};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::fixes::{FixError, Fixes, fix_session_name, states_before_calls};
use crate::base::{Database, Journal, run_detached};
use crate::changes::{History, UndoOrder, Undone};
use crate::sessions::session_name;

/// What the journal and the list of edits call the work of a conversation.
pub fn agent_of(conversation: &Conversation) -> String {
    fix_session_name(conversation)
        .unwrap_or_else(|| session_name(&conversation.channel, conversation.id))
}

pub(crate) struct OwnerUndo {
    pub(crate) history: Arc<History>,
    pub(crate) fixes: Arc<Fixes>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) database: Arc<Database>,
}

impl OwnerUndo {
    pub(crate) async fn undo(&self, order: UndoOrder, by: String) -> Result<Undone, FixError> {
        let mut devices = Vec::new();
        if let Selection::Work(work) = &order.selection {
            devices.extend(self.states_before(work).await?.into_iter().map(|(id, _)| id));
        }
        Ok(Undone { devices, ..self.history.undo(order, by).await? })
    }

    /// Sets each device that `work` was sure to act on to how it stood before. Each call meets the
    /// gate, in the name of `by`.
    pub(crate) async fn put_back(
        &self,
        work: &Work,
        by: String,
    ) -> Result<Vec<Restored>, FixError> {
        let before = self.states_before(work).await?;
        let fixes = self.fixes.clone();
        Ok(run_detached(async move { fixes.restorer.put_back(&by, &before).await }).await)
    }

    async fn states_before(&self, work: &Work) -> Result<Map<String, Value>, StoreError> {
        self.journal.flush().await;
        let who = work.who.clone();
        let since = Timestamp::from_second(work.since).unwrap_or(Timestamp::MAX);
        self.database.scan(move |store| states_before_calls(store, &who, since)).await
    }
}
