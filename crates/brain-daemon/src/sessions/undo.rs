//! `brain undo` from inside a session, which meets the gate like any edit.

use std::sync::Arc;

use brain_policy::internal::LocalRequest;
use brain_snapshots::{Listed, Snapshots, Which};
use serde_json::json;

use super::error::SessionError;
use super::session::Session;
use crate::authorize::Authorizer;
use crate::changes::{EditStore, FilesError, Publisher, UndoMode, Undone, edits_of};

pub(crate) struct SessionUndo {
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) edit_store: Arc<EditStore>,
    pub(crate) publisher: Arc<Publisher>,
}

impl SessionUndo {
    /// The newest edits.
    pub(crate) async fn list(&self, max: usize) -> Result<Vec<Listed>, FilesError> {
        let listing = move |snapshots: &mut Snapshots| Ok::<_, FilesError>(snapshots.listing(max)?);
        let mut edits = self.edit_store.with_snapshots(listing).await?;
        // Old versions of objects are kept with their secrets.
        edits.iter_mut().for_each(|edit| edit.objects.clear());
        Ok(edits)
    }

    pub(crate) async fn undo(
        &self,
        session: &Session,
        which: Which,
        overwrites: bool,
    ) -> Result<Undone, SessionError> {
        // To Claude, the newest edit is the one that its draft still holds.
        if let Which::Number(1) = which {
            let files = self.publisher.discard(&session.draft).await;
            if !files.is_empty() {
                return Ok(Undone { done: true, files, ..Undone::default() });
            }
        }
        let plan = move |snapshots: &mut Snapshots| {
            let (undo, what) = snapshots.plan(which)?;
            let edits = edits_of(snapshots, &undo.changes)?;
            Ok::<_, FilesError>((Undone::of(snapshots, &undo)?, edits, undo, what))
        };
        let (undone, edits, undo, what) = self.edit_store.with_snapshots(plan).await?;
        if !undone.may_proceed(UndoMode::going_ahead(overwrites)) {
            return Ok(undone);
        }
        let diffs =
            undone.files.iter().map(|it| format!("{}: {}\n{}", it.path, it.change, it.diff));
        let shown = json!({ "diff": diffs.collect::<String>() });
        let names: Vec<_> = undone.files.iter().map(|file| file.path.as_str()).collect();
        let request = LocalRequest::undo(&names.join(", "), shown, edits);
        let mut authorized = self.authorizer.authorize(&session.principal, &request.into()).await?;
        let name = session.principal.name.clone();
        let carry_out = move |snapshots: &mut Snapshots| {
            Ok::<_, FilesError>(snapshots.undo(&undo, &name, &what)?)
        };
        if let Err(error) = self.edit_store.with_snapshots(carry_out).await {
            authorized.in_flight.failed(&error.to_string());
            return Err(error.into());
        }
        authorized.in_flight.succeeded();
        session.draft.bring_up_to_date(&[]).await?;
        Ok(Undone { done: true, ..undone })
    }
}
