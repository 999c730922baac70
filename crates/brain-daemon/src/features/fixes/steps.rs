//! Sending one step of a plan, or writing its file. Each meets the gate under a contract of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brain_fix::Step;
use brain_haconfig::Revised;
use brain_policy::{Channel, Contract};
use brain_snapshots::Snapshots;
use brain_snapshots::internal::{FileChange, PublishError, publish};
use http_body_util::BodyExt;
use serde_json::Value;

use super::error::FixError;
use super::records::fix_name;
use crate::base::{FindingId, Observer, Principal, Rejection};
use crate::changes::{EditStore, FilesError, edits_between};
use crate::forward::{CommandAnswer, GatedClient};
use crate::sessions::edit_request;

/// In whose name steps are taken.
#[derive(Clone)]
pub(super) struct Actor {
    pub(super) name: String,
    pub(super) channel: Channel,
    pub(super) observers: Vec<Arc<dyn Observer>>,
    /// Whether the steps take something back, which a pause does not stop.
    pub(super) is_undoing: bool,
}

impl Actor {
    pub(super) fn new(name: String, channel: Channel) -> Self {
        Self { name, channel, observers: Vec::new(), is_undoing: false }
    }

    pub(super) fn fixing(finding: FindingId) -> Self {
        Self::new(fix_name(finding), Channel::Fix)
    }

    pub(super) fn undoing(name: String) -> Self {
        Self { is_undoing: true, ..Self::new(name, Channel::Fix) }
    }

    fn held_to(&self, contract: Contract) -> Arc<Principal> {
        let mut principal = Principal::daemon(&self.name, self.channel).held_to(contract);
        principal.observers.clone_from(&self.observers);
        principal.acts_for_owner = self.is_undoing;
        principal.into()
    }
}

pub(super) struct StepRunner {
    pub(super) client: GatedClient,
    pub(super) edit_store: Arc<EditStore>,
}

impl StepRunner {
    /// Sends a step that is a request to Home Assistant.
    pub(super) async fn send(&self, actor: &Actor, step: &Step) -> Result<(), FixError> {
        let request = step.request().ok_or(FixError::NotARequest)??;
        match self.client.send_command(&actor.held_to(step.contract()), request).await? {
            CommandAnswer::Done(_) => Ok(()),
            CommandAnswer::NoEffect { note, .. } => Err(FixError::NoEffect(note)),
            CommandAnswer::Failed(message) => Err(FixError::CommandFailed(message)),
        }
    }

    /// Writes the file of a [`Step::Edit`].
    pub(super) async fn edit(&self, actor: &Actor, step: &Step) -> Result<(), FixError> {
        let Step::Edit { file, subject, .. } = step.clone() else { return Ok(()) };
        // A fix is checked against the running house, and never against the config folder alone.
        self.client.authorizer.house.fresh_view().await?;
        let work_out = {
            let step = step.clone();
            let file = file.clone();
            move |snapshots: &mut Snapshots| {
                let root = snapshots.root();
                let change = FileChange::of_file(root, Path::new(&file))?;
                let [before, _] = change.texts().ok_or(FixError::NotText(file.clone()))?;
                let old_text = before.unwrap_or_default();
                let after = step.spliced(old_text).ok_or(FixError::FileChanged(file.clone()))?;
                let revised = Revised::file(
                    PathBuf::from(&file),
                    before.map(Into::into),
                    Some(after.clone()),
                );
                let request =
                    edit_request(&file, old_text, &after, edits_between(root, &[revised])?);
                Ok::<_, FixError>((request, change.with_text(root, &after)?))
            }
        };
        let (request, change) = self.edit_store.with_snapshots(work_out).await?;
        let principal = actor.held_to(step.contract());
        let mut authorized = self.client.authorizer.authorize(&principal, &request.into()).await?;
        let write = move |snapshots: &mut Snapshots| match publish(
            snapshots,
            &[change],
            &principal.name,
            &subject,
        ) {
            Err(PublishError::Changed(_)) => Err(FixError::FileChanged(file)),
            written => Ok(written.map_err(FilesError::from)?),
        };
        let written = self.edit_store.with_snapshots(write).await;
        match &written {
            Ok(()) => authorized.in_flight.succeeded(),
            Err(error) => authorized.in_flight.failed(&error.to_string()),
        }
        written
    }

    /// The answer to a read over REST.
    pub(super) async fn read(
        &self,
        actor: &Actor,
        method: &str,
        path: &str,
    ) -> Result<Value, FixError> {
        let answer =
            self.client.fetch(&actor.held_to(Contract::default()), method, path, 0).await?;
        let body = answer.into_body().collect().await.map_err(Rejection::no_answer)?;
        Ok(serde_json::from_slice(&body.to_bytes())?)
    }

    pub(super) async fn check_configuration(&self, actor: &Actor) -> Result<(), FixError> {
        let answer = self.read(actor, "POST", "/api/config/core/check_config").await?;
        if answer.get("result").is_some_and(|result| result == "valid") {
            return Ok(());
        }
        let errors = answer.get("errors").and_then(Value::as_str);
        Err(FixError::InvalidConfiguration(errors.unwrap_or("no reason was given").into()))
    }
}
