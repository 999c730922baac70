//! A tool's requests to Home Assistant.

use axum::http::StatusCode;
use brain_policy::{ActionError, ApiRequest};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Tools;
use super::data::failure;
use crate::gateway::rest::{self, no_answer};
use crate::gateway::upstream::Upstream;
use crate::stop::Stop;
use crate::{limits, lock};

/// The error is a tool's whole result.
pub(super) type Answer<T> = Result<T, String>;

const FAILED: &str =
    "Home Assistant answered with an error. If this was a change, part of it may have happened.";

impl From<Stop> for String {
    fn from(stop: Stop) -> Self {
        let heading = match stop {
            Stop::Refused(_) => {
                "Not permitted. Tell the person why, and do not try another way round."
            }
            Stop::Waiting(_) => {
                "Waiting for the owner. Nothing was done yet. Once they have allowed the card, make \
                 exactly the same call again."
            }
            _ => "This could not be done.",
        };
        failure(heading, stop.message())
    }
}

impl Tools {
    fn readable(&self, request: Result<ApiRequest, ActionError>) -> Answer<ApiRequest> {
        Ok(request.map_err(|error| self.core.unreadable(&self.agent, &error))?)
    }

    /// The body of the answer to a read.
    pub(super) async fn get(&self, path: &str) -> Answer<String> {
        self.get_if_there(path).await?.ok_or_else(|| "Home Assistant has no such thing.".into())
    }

    pub(super) async fn get_if_there(&self, path: &str) -> Answer<Option<String>> {
        let request = self.readable(ApiRequest::rest("GET", path, ""))?;
        let (slot, passed) = (self.agent.slot(0)?, self.core.pass(&self.agent, &request).await?);
        let (core, agent) = (self.core.clone(), self.agent.clone());
        let (head, body) =
            rest::send(core, agent, passed, request.shown(), slot).await?.into_parts();
        let body = body.collect().await.map_err(|error| no_answer(&error))?.to_bytes();
        let body = String::from_utf8_lossy(&body).into_owned();
        match head.status {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(body)),
            _ => Err(failure(FAILED, &body)),
        }
    }

    /// The result of a WebSocket command.
    pub(super) async fn command(&self, command: Value) -> Answer<Value> {
        self.send(self.readable(ApiRequest::websocket(command))?).await.map(|(result, _)| result)
    }

    async fn send(&self, request: ApiRequest) -> Answer<(Value, Option<String>)> {
        if let Some(noted) = self.noted.as_ref().filter(|_| !request.is_read()) {
            *lock(noted) = Some(request);
            return Err(String::new());
        }
        self.core.live.view()?;
        let unreachable = |error| Stop::Unavailable(format!("Nothing was done: {error}."));
        let mut upstream = Upstream::connect(&self.core).await.map_err(unreachable)?;
        let patience = self.core.patience(&self.agent);
        let passed = self.core.pass_within(&self.agent, &request, patience).await?;
        let note = passed.flight.nothing_there.clone();
        let exchange = async {
            upstream.send(1, passed, &request).await?;
            upstream.next().await
        };
        let text = timeout(limits::ANSWER_TIME, exchange).await.map_err(|late| no_answer(&late))?;
        let mut answer = tree(&text.map_err(|error| no_answer(&error))?)?;
        match answer.pointer("/error/message").and_then(Value::as_str) {
            Some(message) => Err(failure(FAILED, message)),
            None => Ok((answer.get_mut("result").map(Value::take).unwrap_or_default(), note)),
        }
    }

    pub(super) fn service_call(
        &self,
        service: &str,
        data: &Value,
        responds: bool,
    ) -> Answer<ApiRequest> {
        let (domain, service) = service.split_once('.').unwrap_or((service, ""));
        let command = json!({
            "type": "call_service", "domain": domain, "service": service, "service_data": data,
            "return_response": responds,
        });
        self.readable(ApiRequest::websocket(command))
    }

    /// What the service returned, and how the entities it was aimed at now stand.
    pub(super) async fn call(&self, request: ApiRequest) -> Answer<Value> {
        let targets = request.targets();
        let (result, note) = self.send(request).await?;
        if let Some(note) = note {
            return Err(failure("Nothing happened. Look the entity up with find_entities.", &note));
        }
        let mut states = serde_json::Map::new();
        for id in targets.into_iter().filter(|id| !id.contains([' ', ',', '/', '?'])).take(10) {
            let state = self.get(&format!("/api/states/{id}")).await.and_then(|state| tree(&state));
            states.extend(state.ok().and_then(|state| Some((id, state.get("state")?.clone()))));
        }
        Ok(json!({ "done": true, "states_now": states, "response": result.get("response") }))
    }

    /// What the gate would answer. Nothing is sent, and no card is raised.
    pub(super) async fn decision(&self, request: &ApiRequest) -> Answer<Value> {
        Ok(self.core.dry_run(&self.agent, request).await?)
    }
}

pub(super) fn tree(json: &str) -> Answer<Value> {
    serde_json::from_str(json)
        .map_err(|error| failure("The answer could not be read.", &error.to_string()))
}
