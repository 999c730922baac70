//! Sending one authorized request and reading its whole answer, so that the answer can be kept.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::Method;
use axum::http::response::Parts;
use axum::response::Response;
use brain_policy::ApiRequest;
use brain_policy::internal::{FollowUp, FormStep, is_rest};
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::rest::RestForwarder;
use super::websocket::WebSocketForwarder;
use crate::authorize::{Approval, Authorized, Authorizer};
use crate::base::{Principal, Rejection, limits};

/// Home Assistant's answer, blanked.
#[derive(Clone)]
pub(crate) struct Answer {
    /// `None` for a WebSocket command.
    head: Option<Parts>,
    /// For a command, the whole message.
    body: Bytes,
    /// Why a success means that nothing happened.
    pub(super) no_effect: Option<String>,
}

impl Answer {
    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// What it returned, or else the error that it reported.
    pub(super) fn result(&self) -> Result<Value, String> {
        let mut answer = self.json();
        let Some(head) = &self.head else {
            return match answer.pointer("/error/message").and_then(Value::as_str) {
                Some(message) => Err(message.into()),
                None => Ok(answer.get_mut("result").map(Value::take).unwrap_or_default()),
            };
        };
        if head.status.is_success() {
            return Ok(answer);
        }
        let message = answer.get("message").and_then(Value::as_str);
        Err(message.map_or_else(|| head.status.to_string(), Into::into))
    }

    pub(super) fn into_response(self) -> Response {
        match self.head {
            Some(head) => Response::from_parts(head, self.body.into()),
            None => Response::new(self.body.into()),
        }
    }

    /// The answer to the caller's command `id`.
    pub(crate) fn into_message(self, id: u64) -> String {
        let mut message = self.json();
        if let Some(fields) = message.as_object_mut() {
            fields.insert("id".into(), id.into());
        }
        message.to_string()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub(super) authorizer: &'a Authorizer,
    pub(super) forwarder: &'a RestForwarder,
    pub(super) principal: &'a Arc<Principal>,
}

impl Exchange<'_> {
    /// Sends `request`, and notes what its answer means for the steps that follow it.
    pub(super) async fn send(
        self,
        request: &ApiRequest,
        authorized: Authorized,
        quota: OwnedSemaphorePermit,
    ) -> Result<Answer, Rejection> {
        let Self { authorizer, principal, .. } = self;
        let approvals = &authorizer.approvals;
        let form = approvals.forms.of(principal, request);
        let approval = authorized.approval.clone();
        let answer = if is_rest(request) {
            self.send_rest(request, authorized, quota).await?
        } else {
            self.send_command(request, authorized).await?
        };
        let Ok(result) = answer.result() else { return Ok(answer) };
        if let Some(step) = FormStep::of(request) {
            approvals.forms.note(principal, &step, &result);
        }
        if let Approval::Card(card) = approval
            && !approvals.pause.stops(principal)
        {
            for step in FollowUp::after(request, form, &result) {
                approvals.follow_ups.add(principal, card, step, authorizer.clock.now());
            }
        }
        Ok(answer)
    }

    async fn send_rest(
        self,
        request: &ApiRequest,
        authorized: Authorized,
        quota: OwnedSemaphorePermit,
    ) -> Result<Answer, Rejection> {
        let no_effect = authorized.in_flight.no_effect.as_deref().map(str::to_owned);
        let sending =
            self.forwarder.forward(self.principal.clone(), authorized, request.shown(), quota);
        let (head, body) = sending.await?.into_parts();
        let reading = Limited::new(body, limits::ANSWER_BYTES).collect();
        let body = timeout(limits::ANSWER_TIMEOUT, reading).await.map_err(Rejection::no_answer)?;
        // A copy, since the original counts as one of the principal's large answers while it lives.
        let body = Bytes::copy_from_slice(&body.map_err(Rejection::NoAnswer)?.to_bytes());
        Ok(Answer { head: Some(head), body, no_effect })
    }

    /// Sends a WebSocket command on a connection of its own.
    pub(super) async fn send_command(
        self,
        request: &ApiRequest,
        mut authorized: Authorized,
    ) -> Result<Answer, Rejection> {
        // Connect only now. A connection would not outlast the wait for a card.
        let RestForwarder { home_assistant, house } = self.forwarder;
        let mut socket = match WebSocketForwarder::connect(&**home_assistant, house.clone()).await {
            Ok(socket) => socket,
            Err(error) => {
                authorized.in_flight.abandoned(&error.to_string());
                return Err(Rejection::NotSent(error));
            }
        };
        let no_effect = authorized.in_flight.no_effect.as_deref().map(str::to_owned);
        let exchange = async {
            socket.forward(1, request, authorized).await?;
            socket.next_message().await
        };
        let text = timeout(limits::ANSWER_TIMEOUT, exchange).await.map_err(Rejection::no_answer)?;
        Ok(Answer { head: None, body: text.map_err(Rejection::no_answer)?.into(), no_effect })
    }

    /// Closes the form of `step`, which its agent has left. It may have ended already.
    pub(super) async fn close_form(self, step: &FormStep<'_>) {
        let mut path = vec!["config", "config_entries"];
        path.extend(step.route.split('/').chain(step.id));
        self.forwarder.home_assistant.request(Method::DELETE, &path, None).await.ok();
    }
}
