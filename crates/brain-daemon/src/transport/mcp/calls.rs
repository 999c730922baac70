//! A tool's requests to Home Assistant.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use brain_policy::ApiRequest;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use super::results::ToolError;
use crate::base::{Principal, Rejection, lock, run_blocking};
use crate::forward::{CommandAnswer, GatedClient};

/// After a call, the states of so many of its targets are shown.
const MAX_STATES_SHOWN: usize = 10;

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
        let (head, body) = self.client.fetch(&self.principal, "GET", path, 0).await?.into_parts();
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
        match self.send(self.parse_command(command)?).await? {
            CommandAnswer::Done(result) | CommandAnswer::NoEffect { result, .. } => Ok(result),
            CommandAnswer::Failed(message) => Err(ToolError::HomeAssistant(message)),
        }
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
        if let Some(rehearsed) = self.rehearsed.as_ref().filter(|_| !request.is_read()) {
            *lock(rehearsed) = Some(request);
            return Err(ToolError::Rehearsed);
        }
        Ok(self.client.send_command(&self.principal, request).await?)
    }
}
