//! Authorizing and sending one request, for a caller that wants only its answer: the REST API, an MCP
//! tool, a step of a fix, or the Resident.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::Response;
use brain_policy::ApiRequest;
use brain_policy::internal::{FormStep, can_be_deferred};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::deferred::{DeferredChanges, Ticket};
use super::exchange::{Answer, Exchange};
use super::rest::{RestForwarder, message_response};
use crate::approvals::Waiter;
use crate::authorize::{Attempt, Authorized, Authorizer, Request};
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

/// How far a request has got without waiting for a person.
pub(crate) enum Progress {
    Cleared(Clearance),
    Waiting(Wait),
}

pub(crate) enum Clearance {
    /// The caller is to send it.
    Authorized(Authorized),
    /// It was deferred, and has been carried out.
    Answered(Answer),
}

pub(crate) enum Wait {
    ForCard(Waiter),
    ForAnswer(Ticket),
}

#[derive(Clone)]
pub(crate) struct GatedClient {
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) forwarder: RestForwarder,
    deferred: Arc<DeferredChanges>,
}

impl GatedClient {
    pub(crate) fn new(authorizer: Arc<Authorizer>, forwarder: RestForwarder) -> Self {
        let deferred = DeferredChanges::new(authorizer.clone(), forwarder.clone()).into();
        Self { authorizer, forwarder, deferred }
    }

    /// A REST request. `quota` is the memory that it is reckoned to take.
    pub(crate) async fn send_rest(
        &self,
        principal: &Arc<Principal>,
        request: ApiRequest,
        quota: OwnedSemaphorePermit,
    ) -> Result<Response, Rejection> {
        let request = Arc::new(self.authorizer.approvals.forms.redirected(principal, request));
        let step = FormStep::of(&request).filter(|_| principal.is_outside_agent());
        if step.is_some_and(|step| step.closes && self.deferred.keeps_open(principal, &step)) {
            return Ok(message_response(StatusCode::OK, "Flow aborted"));
        }
        let answer = match self.clear(principal, &request).await? {
            Clearance::Answered(answer) => answer,
            Clearance::Authorized(authorized) if step.is_some() => {
                self.exchange(principal).send(&request, authorized, quota).await?
            }
            Clearance::Authorized(authorized) => {
                let answer_kind = request.shown();
                return self
                    .forwarder
                    .forward(principal.clone(), authorized, answer_kind, quota)
                    .await;
            }
        };
        Ok(answer.into_response())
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
        let answer = match self.clear(principal, &request).await? {
            Clearance::Answered(answer) => answer,
            Clearance::Authorized(authorized) => {
                self.exchange(principal).send_command(&request, authorized).await?
            }
        };
        Ok(match (answer.result(), answer.no_effect) {
            (Err(message), _) => CommandAnswer::Failed(message),
            (Ok(result), Some(note)) => CommandAnswer::NoEffect { result, note },
            (Ok(result), None) => CommandAnswer::Done(result),
        })
    }

    /// Decides on `request`, and waits for no person.
    pub(crate) async fn attempt(
        &self,
        principal: &Arc<Principal>,
        request: &Arc<ApiRequest>,
    ) -> Result<Progress, Rejection> {
        let is_deferrable = principal.is_outside_agent() && can_be_deferred(request);
        if is_deferrable && let Some(ticket) = self.deferred.join(principal, request) {
            return Ok(Progress::Waiting(Wait::ForAnswer(ticket)));
        }
        let whole = Request::Api(request.clone());
        let waiter = match self.authorizer.try_authorize(principal, &whole).await? {
            Attempt::Authorized(authorized) => {
                return Ok(Progress::Cleared(Clearance::Authorized(authorized)));
            }
            Attempt::Waiting(waiter) if !is_deferrable => {
                return Ok(Progress::Waiting(Wait::ForCard(waiter)));
            }
            Attempt::Waiting(waiter) => waiter,
        };
        let ticket =
            self.deferred.defer(principal, request, waiter, quota_for(principal, request)?);
        Ok(Progress::Waiting(Wait::ForAnswer(ticket)))
    }

    /// Waits for as long as a request of `principal` is held.
    pub(crate) async fn wait(
        &self,
        principal: &Arc<Principal>,
        request: &Arc<ApiRequest>,
        wait: Wait,
    ) -> Result<Clearance, Rejection> {
        Ok(match wait {
            Wait::ForAnswer(ticket) => {
                Clearance::Answered(self.deferred.answer(request, ticket).await?)
            }
            Wait::ForCard(waiter) => {
                let whole = Request::Api(request.clone());
                let authorized = self.authorizer.wait_and_authorize(principal, &whole, waiter);
                Clearance::Authorized(authorized.await?)
            }
        })
    }

    async fn clear(
        &self,
        principal: &Arc<Principal>,
        request: &Arc<ApiRequest>,
    ) -> Result<Clearance, Rejection> {
        match self.attempt(principal, request).await? {
            Progress::Cleared(clearance) => Ok(clearance),
            Progress::Waiting(wait) => self.wait(principal, request, wait).await,
        }
    }

    fn exchange<'a>(&'a self, principal: &'a Arc<Principal>) -> Exchange<'a> {
        Exchange { authorizer: &self.authorizer, forwarder: &self.forwarder, principal }
    }
}

/// The memory that `request` is reckoned to take while it waits.
pub(crate) fn quota_for(
    principal: &Principal,
    request: &ApiRequest,
) -> Result<OwnedSemaphorePermit, Rejection> {
    let text = request.to_json().to_string();
    let values =
        limits::memory_for_values(&text).map_err(|error| Rejection::TooLarge(error.to_string()))?;
    principal.quota.request(values + text.len() * limits::MEMORY_PER_BYTE)
}
