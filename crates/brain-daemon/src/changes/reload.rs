//! Having Home Assistant load the files that an undo has put back.

use std::sync::Arc;

use axum::http::Method;
use brain_fix::Step;
use brain_haconfig::internal::Reloads;
use brain_policy::internal::has_action;
use brain_policy::{Channel, ContractCall};
use serde_json::Value;

use super::objects::{Key, Kind, ObjectError, Objects, write};
use crate::base::text::as_clause;
use crate::base::{Principal, Rejection};
use crate::forward::{CommandAnswer, GatedClient};

#[derive(Debug, thiserror::Error)]
enum ReloadError {
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Client(#[from] brain_haclient::ClientError),
    #[error(transparent)]
    Request(#[from] brain_policy::ActionError),
    #[error("Home Assistant says: {}", as_clause(.0))]
    Failed(String),
    #[error("there is no such action, so restart Home Assistant")]
    NeedsRestart,
}

/// What came of some reloads.
#[derive(Default)]
pub(super) struct Reloaded {
    pub(super) actions: Vec<String>,
    /// A sentence for each thing that was not done.
    pub(super) problems: Vec<String>,
}

/// Each reload meets the gate, in the name of `by`.
pub(super) async fn reload(client: &GatedClient, by: &str, reloads: &Reloads) -> Reloaded {
    let mut reloaded = Reloaded::default();
    if reloads.actions.is_empty() {
        return reloaded;
    }
    if let Err(error) = check_configuration(client).await {
        reloaded.problems.push(format!("Nothing was reloaded: {error}."));
        return reloaded;
    }
    for action in &reloads.actions {
        match call(client, by, action).await {
            Ok(()) => reloaded.actions.push(action.clone()),
            Err(error) => reloaded.problems.push(format!("{action} was not done: {error}.")),
        }
    }
    reloaded
}

async fn check_configuration(client: &GatedClient) -> Result<(), ReloadError> {
    let path = ["config", "core", "check_config"];
    let answer = client.forwarder.home_assistant.request(Method::POST, &path, None).await?;
    match answer.get("errors").and_then(Value::as_str) {
        Some(errors) => Err(ReloadError::Failed(errors.into())),
        None => Ok(()),
    }
}

async fn call(client: &GatedClient, by: &str, action: &str) -> Result<(), ReloadError> {
    let view = client.authorizer.house.fresh_view().await?;
    let step = Step::Call(ContractCall::new(action, &[]));
    let request = step.request().filter(|_| has_action(view.gate.house(), action));
    let request = request.ok_or(ReloadError::NeedsRestart)??;
    drop(view);
    let mut principal = Principal::daemon(by, Channel::Fix).held_to(step.contract());
    principal.acts_for_owner = true;
    match client.send_command(&Arc::new(principal), request).await? {
        CommandAnswer::Failed(message) => Err(ReloadError::Failed(message)),
        CommandAnswer::Done(_) | CommandAnswer::NoEffect { .. } => Ok(()),
    }
}

/// A reload leaves the registry entry of what is no longer defined, and that keeps its id taken.
pub(super) async fn remove_dead_entities(
    objects: &mut Objects,
    reloads: &Reloads,
) -> Result<(), ObjectError> {
    objects.forget();
    let all = objects.list(&Kind::Entity).await?.iter();
    let in_yaml = all.filter(|(_, it)| it.get("config_entry_id").is_none_or(Value::is_null));
    let is_undefined =
        |key: &Key| reloads.undefined.iter().any(|(domain, id)| key.is_entity(domain, id));
    let dead: Vec<_> =
        in_yaml.map(|(id, _)| Key::new(&Kind::Entity, id)).filter(is_undefined).collect();
    for mut key in dead {
        match write(objects, &mut key, &Value::Null).await {
            // Another definition has taken it over, or its reload needs a restart.
            Ok(()) | Err(ObjectError::StillRunning) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
