//! Authorizing and sending one request, for a caller that wants only its answer: an MCP tool, a step
//! of a fix, or the Resident.

use std::sync::Arc;

use axum::response::Response;
use brain_policy::ApiRequest;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::rest::RestForwarder;
use super::websocket::WebSocketForwarder;
use crate::authorize::{Authorizer, Request};
use crate::base::{Principal, Rejection, limits};

/// Home Assistant's answer to a WebSocket command.
pub(crate) enum CommandAnswer {
    Done(Value),
    /// It reported success, but the command was aimed at nothing. The note says which names those are.
    NoEffect {
        result: Value,
        note: String,
    },
    /// Its error message.
    Failed(String),
}

#[derive(Clone)]
pub(crate) struct GatedClient {
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) forwarder: RestForwarder,
}

impl GatedClient {
    /// A REST request. `quota` is the memory that it is reckoned to take.
    pub(crate) async fn send_rest(
        &self,
        principal: &Arc<Principal>,
        request: ApiRequest,
        quota: OwnedSemaphorePermit,
    ) -> Result<Response, Rejection> {
        let answer_kind = request.shown();
        let authorized = self.authorizer.authorize(principal, &request.into()).await?;
        self.forwarder.forward(principal.clone(), authorized, answer_kind, quota).await
    }

    /// A REST request with no body, whose answer takes up to `extra_bytes` more than a small one.
    pub(crate) async fn fetch(
        &self,
        principal: &Arc<Principal>,
        method: &str,
        path: &str,
        extra_bytes: usize,
    ) -> Result<Response, Rejection> {
        let request = ApiRequest::rest(method, path, "")
            .map_err(|error| self.authorizer.unreadable(principal, &error))?;
        self.send_rest(principal, request, principal.quota.request(extra_bytes)?).await
    }

    /// A WebSocket command, on a connection of its own.
    pub(crate) async fn send_command(
        &self,
        principal: &Arc<Principal>,
        request: ApiRequest,
    ) -> Result<CommandAnswer, Rejection> {
        let request = Arc::new(request);
        let mut authorized =
            self.authorizer.authorize(principal, &Request::Api(request.clone())).await?;
        // Connect only now. A connection would not outlast the wait for a card.
        let RestForwarder { home_assistant, house } = &self.forwarder;
        let mut socket = match WebSocketForwarder::connect(&**home_assistant, house.clone()).await {
            Ok(socket) => socket,
            Err(error) => {
                authorized.in_flight.abandoned(&error.to_string());
                return Err(Rejection::NotSent(error));
            }
        };
        let note = authorized.in_flight.no_effect.as_deref().map(str::to_owned);
        let exchange = async {
            socket.forward(1, &request, authorized).await?;
            socket.next_message().await
        };
        let text = timeout(limits::ANSWER_TIMEOUT, exchange).await.map_err(Rejection::no_answer)?;
        let text = text.map_err(Rejection::no_answer)?;
        let mut answer: Value = serde_json::from_str(&text).map_err(Rejection::no_answer)?;
        if let Some(message) = answer.pointer("/error/message").and_then(Value::as_str) {
            return Ok(CommandAnswer::Failed(message.into()));
        }
        let result = answer.get_mut("result").map(Value::take).unwrap_or_default();
        Ok(match note {
            Some(note) => CommandAnswer::NoEffect { result, note },
            None => CommandAnswer::Done(result),
        })
    }
}
