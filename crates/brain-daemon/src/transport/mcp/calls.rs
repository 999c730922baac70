//! A tool's requests to Home Assistant.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use brain_policy::internal::list;
use brain_policy::{ApiRequest, Entity, Place, Shown};
use http_body_util::BodyExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::results::ToolError;
use crate::base::{Principal, Rejection, limits, lock, run_blocking};
use crate::forward::{CommandAnswer, GatedClient, first_event};
use crate::house::View;

/// After a call, the states of so many of its targets are shown.
const MAX_STATES_SHOWN: usize = 10;

/// `text` as one segment of a path, or one value of a query.
pub(super) fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// Makes requests in the name of one principal.
pub(super) struct Caller {
    pub(super) client: GatedClient,
    pub(super) principal: Arc<Principal>,
    /// In a rehearsal, the first change is put here in place of being sent.
    pub(super) rehearsed: Option<Mutex<Option<ApiRequest>>>,
}

impl Caller {
    /// The body of the answer to a read.
    pub(super) async fn get(&self, path: &str) -> Result<String, ToolError> {
        self.get_if_there(path).await?.ok_or(ToolError::NotFound)
    }

    pub(super) async fn get_json(&self, path: &str) -> Result<Value, ToolError> {
        let text = self.get(path).await?;
        // A day of history can be megabytes long.
        Ok(run_blocking(move || serde_json::from_str(&text)).await?)
    }

    pub(super) async fn get_if_there(&self, path: &str) -> Result<Option<String>, ToolError> {
        self.rest("GET", path, &Value::Null).await
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> Result<Value, ToolError> {
        Ok(serde_json::from_str(&self.post_for_text(path, body).await?)?)
    }

    pub(super) async fn post_for_text(
        &self,
        path: &str,
        body: &Value,
    ) -> Result<String, ToolError> {
        self.rest("POST", path, body).await?.ok_or(ToolError::NotFound)
    }

    pub(super) async fn delete(&self, path: &str) -> Result<(), ToolError> {
        self.rest("DELETE", path, &Value::Null).await?.map(drop).ok_or(ToolError::NotFound)
    }

    pub(super) fn parse_rest(
        &self,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<ApiRequest, ToolError> {
        let authorizer = &self.client.authorizer;
        Ok(ApiRequest::rest(method, path, &body.to_string())
            .map_err(|it| authorizer.unreadable(&self.principal, &it))?)
    }

    /// The body of the answer. `None` if Home Assistant has no such thing.
    async fn rest(
        &self,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<Option<String>, ToolError> {
        let request = self.unless_rehearsed(self.parse_rest(method, path, body)?)?;
        let quota =
            self.principal.quota.request(body.to_string().len() * limits::MEMORY_PER_BYTE)?;
        let (head, body) =
            self.client.send_rest(&self.principal, request, quota).await?.into_parts();
        let body = body.collect().await.map_err(Rejection::no_answer)?.to_bytes();
        let body = String::from_utf8_lossy(&body).into_owned();
        match head.status {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(body)),
            _ => Err(ToolError::HomeAssistant(body)),
        }
    }

    pub(super) fn parse_command(&self, command: Value) -> Result<ApiRequest, ToolError> {
        let authorizer = &self.client.authorizer;
        Ok(ApiRequest::websocket(command)
            .map_err(|it| authorizer.unreadable(&self.principal, &it))?)
    }

    /// The result of a WebSocket command.
    pub(super) async fn command(&self, command: Value) -> Result<Value, ToolError> {
        self.result_of(self.parse_command(command)?).await
    }

    pub(super) async fn result_of(&self, command: ApiRequest) -> Result<Value, ToolError> {
        result_in(self.send(command).await?)
    }

    /// The first event of a subscription.
    pub(super) async fn first_event(&self, command: Value) -> Result<Value, ToolError> {
        result_in(first_event(&self.client, &self.principal, self.parse_command(command)?).await?)
    }

    /// `None` for an entity that is not there, or that the principal is not shown.
    pub(super) async fn state(&self, entity_id: &str) -> Result<Option<Value>, ToolError> {
        let text = self.get_if_there(&format!("/api/states/{}", segment(entity_id))).await?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// What the house knows of an entity whose state the principal may read.
    pub(super) async fn entity(&self, entity_id: &str) -> Result<Option<Entity>, ToolError> {
        if self.state(entity_id).await?.is_none() {
            return Ok(None);
        }
        Ok(self.fresh_view().await?.gate.house().entity(entity_id).cloned())
    }

    /// The areas, floors or labels that the principal is shown.
    pub(super) async fn places(&self, registry: &str) -> Result<Vec<Place>, ToolError> {
        let kind = format!("config/{registry}_registry/list");
        let entries = self.command(json!({ "type": kind })).await?;
        Ok(list(Some(&entries)).iter().filter_map(Place::from_registry).collect())
    }

    /// The whole house. What is told from it must go through [`Self::blanked`].
    pub(super) async fn fresh_view(&self) -> Result<Arc<View>, ToolError> {
        Ok(self.client.forwarder.house.fresh_view().await?)
    }

    /// An answer that brAIn has worked out itself, as the principal may see it. Null if it may not.
    pub(super) async fn blanked(&self, answer: Value) -> Result<Value, ToolError> {
        let view = self.fresh_view().await?;
        let principal = self.principal.clone();
        let blanking = run_blocking(move || {
            let blanker = view.blanker_for(&principal);
            let text = answer.to_string();
            blanker
                .json(&text, Shown::States)
                .map_or(Ok(Value::Null), |it| serde_json::from_str(&it))
        });
        Ok(blanking.await?)
    }

    /// What the action returned, and how the entities that it was aimed at now stand.
    pub(super) async fn call_service(&self, request: ApiRequest) -> Result<Value, ToolError> {
        let mut entities = request.targets();
        let result = match self.send(request).await? {
            CommandAnswer::Done(result) => result,
            CommandAnswer::NoEffect { note, .. } => return Err(ToolError::NoEffect(note)),
            CommandAnswer::Failed(message) => return Err(ToolError::HomeAssistant(message)),
        };
        // Rooms and lists are left out, and so is anything that would change the path below.
        entities.retain(|target| !target.contains([' ', ',', '/', '?']));
        let mut states = serde_json::Map::new();
        for id in entities.into_iter().take(MAX_STATES_SHOWN) {
            let object = self.get_json(&format!("/api/states/{id}")).await.unwrap_or_default();
            if let Some(state) = object.get("state") {
                states.insert(id, state.clone());
            }
        }
        Ok(json!({ "done": true, "states_now": states, "response": result.get("response") }))
    }

    async fn send(&self, request: ApiRequest) -> Result<CommandAnswer, ToolError> {
        let request = self.unless_rehearsed(request)?;
        Ok(self.client.send_command(&self.principal, request).await?)
    }

    fn unless_rehearsed(&self, request: ApiRequest) -> Result<ApiRequest, ToolError> {
        if let Some(rehearsed) = self.rehearsed.as_ref().filter(|_| !request.is_read()) {
            *lock(rehearsed) = Some(request);
            return Err(ToolError::Rehearsed);
        }
        Ok(request)
    }
}

fn result_in(answer: CommandAnswer) -> Result<Value, ToolError> {
    match answer {
        CommandAnswer::Done(result) | CommandAnswer::NoEffect { result, .. } => Ok(result),
        CommandAnswer::Failed(message) => Err(ToolError::HomeAssistant(message)),
    }
}
