//! What the authorizer needs for a request that edits how Home Assistant is set up. Keeping old
//! versions is the work of a higher layer.

use std::sync::Arc;

use async_trait::async_trait;
use brain_policy::ApiRequest;
use brain_store::Outcome;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::base::{Rejection, RowId};
use crate::house::View;

/// What a card says of an edit.
#[derive(Default)]
pub(crate) struct Preview {
    /// What it does, as a sentence with which the card's reason begins.
    pub(crate) deed: Option<String>,
    /// The present name of what it edits.
    pub(crate) name: Option<String>,
    /// What that would break, and whether it can be undone.
    pub(crate) warnings: Vec<String>,
    pub(crate) diff: Option<String>,
}

/// How an edit's request ended.
pub(crate) struct Ending {
    pub(crate) row: RowId,
    pub(crate) outcome: Outcome,
    pub(crate) detail: Option<String>,
    /// The result of a command that succeeded, and otherwise null.
    pub(crate) result: Value,
}

#[async_trait]
pub(crate) trait ApiEdits: Send + Sync {
    /// `None` for a request that is no edit.
    async fn preview(&self, request: &ApiRequest, view: &Arc<View>) -> Option<Preview>;

    /// Keeps what `request` is about to change. If it is an edit, the caller sends its ending to what
    /// this returns, and the outcome goes into the journal once the result has been read back.
    async fn keep_old_versions(
        self: Arc<Self>,
        who: &str,
        request: &ApiRequest,
    ) -> Result<Option<oneshot::Sender<Ending>>, Rejection>;
}
