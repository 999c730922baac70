//! Having Home Assistant load the files that an undo has put back.

use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use brain_fix::Step;
use brain_haconfig::internal::Reloads;
use brain_policy::internal::has_action;
use brain_policy::{Channel, ContractCall, Entity};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::objects::{Key, ObjectError, Objects};
use crate::base::text::as_clause;
use crate::base::{HomeAssistant, Principal, Rejection};
use crate::forward::{CommandAnswer, GatedClient};

/// How long entities get to start after an undo.
const STARTING_TIME: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
enum ReloadError {
    #[error("{}", as_clause(.0))]
    Rejected(#[from] Rejection),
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
    /// A sentence for each that was not done.
    pub(super) problems: Vec<String>,
}

/// Each reload meets the gate, in the name of `by`.
pub(super) async fn reload(client: &GatedClient, by: &str, reloads: &Reloads) -> Reloaded {
    let mut reloaded = Reloaded::default();
    for action in &reloads.actions {
        match call(client, by, action).await {
            Ok(()) => reloaded.actions.push(action.clone()),
            Err(error) => reloaded.problems.push(format!("{action} was not done: {error}.")),
        }
    }
    reloaded
}

/// Why Home Assistant would not load its files as they are now.
pub(super) async fn objection_to_loading(home_assistant: &dyn HomeAssistant) -> Option<String> {
    match home_assistant.request(Method::POST, &["config", "core", "check_config"], None).await {
        Ok(answer) => Some(ReloadError::Failed(answer.get("errors")?.as_str()?.into()).to_string()),
        Err(error) => Some(error.to_string()),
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

/// A sentence for each entity that the undo has brought back or changed, and that does not run.
pub(super) async fn not_running(
    objects: &mut Objects,
    mut keys: Vec<Key>,
    redefined: &[Entity],
) -> Result<Vec<String>, ObjectError> {
    for entity in redefined.iter().filter(|entity| entity.config.is_some()) {
        keys.extend(objects.entry_of(entity).await?.filter(|key| !keys.contains(key)));
    }
    let mut sentences = Vec::new();
    let deadline = Instant::now() + STARTING_TIME;
    for key in keys {
        let entry = objects.get(&key).await?;
        let is_enabled = entry.get("disabled_by").is_some_and(Value::is_null);
        let Some(id) = entry.get("entity_id").and_then(Value::as_str).filter(|_| is_enabled) else {
            continue;
        };
        while !objects.is_running(id).await? {
            if Instant::now() > deadline {
                sentences.push(format!(
                    "{id} is back, but is not running. One that was disabled can take a minute, or \
                     a restart. Otherwise Home Assistant's log says why."
                ));
                break;
            }
            sleep(STARTING_TIME / 20).await;
        }
    }
    Ok(sentences)
}
