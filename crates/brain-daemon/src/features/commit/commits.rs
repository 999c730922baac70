//! A session's commit, from its request through the gate to the journal.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use brain_haconfig::real_path;
use brain_policy::internal::{LocalRequest, may_write};
use brain_snapshots::Snapshots;
use tokio::sync::Mutex;

use super::error::CommitError;
use super::plan::Plan;
use crate::authorize::{Authorizer, Drafts};
use crate::base::run_blocking;
use crate::changes::{EditStore, Publisher};
use crate::sessions::{Committer, Session};

pub(crate) struct Commits {
    authorizer: Arc<Authorizer>,
    edit_store: Arc<EditStore>,
    publisher: Arc<Publisher>,
    /// Commits share one temporary index, so they take turns.
    turn: Mutex<()>,
}

impl Commits {
    pub(crate) fn new(
        authorizer: Arc<Authorizer>,
        edit_store: Arc<EditStore>,
        publisher: Arc<Publisher>,
    ) -> Self {
        Self { authorizer, edit_store, publisher, turn: Mutex::default() }
    }

    /// Commits agents' edits under the absolute `paths`, or all of them if there are none. Returns
    /// the lines that say what was committed and what was left out.
    pub(crate) async fn commit(
        &self,
        session: &Session,
        message: String,
        paths: Vec<PathBuf>,
    ) -> Result<Vec<String>, CommitError> {
        let principal = &session.principal;
        if !may_write(principal.channel) {
            return Err(CommitError::MayNotWrite);
        }
        self.publisher.clone().publish_first(principal).await?;
        let source = &session.draft.source;
        let paths: Vec<_> =
            paths.into_iter().map(|it| source.real_path_of(&it).unwrap_or(it)).collect();
        let _turn = self.turn.lock().await;
        let text = message.clone();
        let planning = self.edit_store.with_snapshots(move |snapshots| {
            let only = paths.into_iter().map(|path| in_config(snapshots, path));
            Plan::new(snapshots, &only.collect::<Result<Vec<_>, _>>()?, text)
        });
        let plan = planning.await?;
        plan.check_not_empty()?;
        let request = LocalRequest::commit(&message, &plan.names());
        let mut authorized = self.authorizer.authorize(principal, &request.into()).await?;
        let done = run_blocking(move || plan.carry_out()).await;
        match &done {
            Ok(_) => authorized.in_flight.succeeded(),
            Err(error) => authorized.in_flight.failed(&error.to_string()),
        }
        done
    }
}

#[async_trait]
impl Committer for Commits {
    async fn obstacle(&self) -> Option<String> {
        let _turn = self.turn.lock().await;
        let trial = |it: &mut Snapshots| Plan::new(it, &[], "A trial".into())?.check_not_empty();
        self.edit_store.with_snapshots(trial).await.err().map(|error| error.to_string())
    }
}

/// `path`, relative to the config folder. A link in its last part is a file to commit, so it is
/// followed only if it is the way into that folder.
fn in_config(snapshots: &Snapshots, path: PathBuf) -> Result<PathBuf, CommitError> {
    let named = path.parent().zip(path.file_name()).map(|(up, name)| real_path(up).join(name));
    let mut candidates = named.into_iter().chain([real_path(&path)]);
    let inside = candidates.find_map(|it| Some(it.strip_prefix(snapshots.root()).ok()?.into()));
    inside.ok_or(CommitError::Outside(path))
}
