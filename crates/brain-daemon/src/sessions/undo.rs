//! `brain undo` from inside a session, which meets the gate like any edit.

use std::sync::Arc;

use brain_policy::internal::LocalRequest;
use brain_snapshots::{Listed, Snapshots, Which};
use serde_json::json;

use super::error::SessionError;
use super::session::Session;
use crate::authorize::Authorizer;
use crate::changes::{FileMonitor, FilesError, Undone, edits_of};

pub(crate) struct SessionUndo {
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) monitor: Arc<FileMonitor>,
}

impl SessionUndo {
    /// The newest edits.
    pub(crate) async fn list(&self, max: usize) -> Result<Vec<Listed>, FilesError> {
        self.monitor.with_snapshots(move |snapshots| Ok(snapshots.listing(max)?)).await
    }

    pub(crate) async fn undo(
        &self,
        session: &Session,
        which: Which,
        overwrites: bool,
    ) -> Result<Undone, SessionError> {
        let plan = move |snapshots: &mut Snapshots| {
            let (undo, what) = snapshots.plan(which)?;
            let edits = edits_of(snapshots, &undo.changes)?;
            Ok::<_, FilesError>((Undone::of(snapshots, &undo)?, edits, undo, what))
        };
        let (undone, edits, undo, what) = self.monitor.with_snapshots(plan).await?;
        if !undone.may_proceed(overwrites) {
            return Ok(undone);
        }
        let diffs =
            undone.files.iter().map(|it| format!("{}: {}\n{}", it.path, it.change, it.diff));
        let shown = json!({ "diff": diffs.collect::<String>() });
        let request = LocalRequest::undo(what.trim_start_matches("undo of "), shown, edits);
        let mut authorized = self.authorizer.authorize(&session.principal, &request.into()).await?;
        let name = session.principal.name.clone();
        let carry_out = move |snapshots: &mut Snapshots| {
            Ok::<_, FilesError>(snapshots.undo(&undo, &name, &what)?)
        };
        if let Err(error) = self.monitor.with_snapshots(carry_out).await {
            authorized.in_flight.failed(&error.to_string());
            return Err(error.into());
        }
        authorized.in_flight.succeeded();
        Ok(Undone { done: true, ..undone })
    }
}
