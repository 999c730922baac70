//! Sending one REST request, and passing its answer back.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use brain_haclient::ClientError;
use brain_policy::Shown;
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::authorize::{Authorized, InFlightRequest};
use crate::base::{HomeAssistant, Principal, Rejection, limits, run_blocking};
use crate::house::{LiveHouse, Sight};

/// Kinds of answer that hold no text to blank, and may never end.
const MEDIA: &[&str] = &["image/", "video/", "audio/", "multipart/"];

/// An answer in the shape of Home Assistant's own errors.
pub(crate) fn message_response(status: StatusCode, text: &str) -> Response {
    let body = json!({ "message": text }).to_string();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

/// An answer's text, which counts as one of its principal's large answers until it has been sent.
struct Outgoing {
    text: String,
    _large_answer: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

#[derive(Clone)]
pub(crate) struct RestForwarder {
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) house: Arc<LiveHouse>,
}

impl RestForwarder {
    /// Sends the request on a task of its own, so that its outcome is recorded even if the caller
    /// leaves. `quota` is given back when the answer has come.
    pub(crate) async fn forward(
        &self,
        principal: Arc<Principal>,
        authorized: Authorized,
        answer_kind: Shown,
        quota: OwnedSemaphorePermit,
    ) -> Result<Response, Rejection> {
        let forwarder = self.clone();
        let exchange = async move {
            let _quota = quota;
            let Authorized { permit, mut in_flight, .. } = authorized;
            let answer = match forwarder.home_assistant.forward(permit).await {
                Err(error @ ClientError::EndlessAnswer) => {
                    let message = format!("Not sent: {error}.");
                    in_flight.failed(&message);
                    return Ok(message_response(StatusCode::NOT_IMPLEMENTED, &message));
                }
                answer => answer.map_err(Rejection::no_answer)?,
            };
            forwarder.pass_back(&principal, answer, in_flight, answer_kind).await
        };
        let answered = tokio::spawn(timeout(limits::ANSWER_TIMEOUT, exchange)).await;
        answered.map_err(Rejection::no_answer)?.map_err(Rejection::no_answer)?
    }

    async fn pass_back(
        &self,
        principal: &Principal,
        answer: Response,
        mut in_flight: InFlightRequest,
        answer_kind: Shown,
    ) -> Result<Response, Rejection> {
        let (head, body) = answer.into_parts();
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or("text/plain");
        let respond =
            |body: Body| (head.status, [(CONTENT_TYPE, content_type)], body).into_response();
        if head.status.is_success() {
            in_flight.succeeded();
            if MEDIA.iter().any(|media| content_type.starts_with(media)) {
                let stream = body.into_data_stream().take_until(principal.until_ended());
                return Ok(respond(Body::from_stream(stream)));
            }
            if content_type.starts_with("text/event-stream") {
                return Ok(respond(self.blanked_events(principal, in_flight.sight.clone(), body)));
            }
        }
        let size = body.size_hint().upper().and_then(|size| usize::try_from(size).ok());
        let is_large = size.is_none_or(|size| size > limits::LARGE_ANSWER_BYTES);
        let large_answer = if is_large { principal.quota.large_answer().await } else { None };
        let text = whole_text(body).await?;
        let view = self.house.last_view().ok_or(Rejection::ConnectLater)?;
        let is_json = content_type.contains("json");
        let blanker = in_flight.sight.blanker(&view);
        let blank = move || {
            let blanked = if is_json {
                blanker.json(&text, answer_kind)?
            } else {
                blanker.text(&text, answer_kind)
            };
            // Text that needs no blanking is not copied.
            match blanked {
                Cow::Owned(blanked) => Some(blanked),
                Cow::Borrowed(_) => Some(text),
            }
        };
        let blanked = if is_large { run_blocking(blank).await } else { blank() };
        // The whole answer was about an entity that this principal is not shown.
        let Some(text) = blanked else {
            return Ok(message_response(StatusCode::NOT_FOUND, "Entity not found."));
        };
        if !head.status.is_success() {
            in_flight.failed(&text);
        }
        if head.status == StatusCode::UNAUTHORIZED {
            let message = "Home Assistant does not let brAIn do this.";
            return Ok(message_response(StatusCode::BAD_GATEWAY, message));
        }
        Ok(respond(Bytes::from_owner(Outgoing { text, _large_answer: large_answer }).into()))
    }

    /// `/api/stream`, in which each event is one line.
    fn blanked_events(&self, principal: &Principal, mut sight: Sight, body: Body) -> Body {
        let house = self.house.clone();
        let mut pending = Vec::new();
        let events = body.into_data_stream().map_ok(move |chunk| {
            pending.extend_from_slice(&chunk);
            let end = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            let whole_lines: Vec<u8> = pending.drain(..end).collect();
            let Some(view) = house.last_view() else { return String::new() };
            let blanker = sight.blanker(&view);
            String::from_utf8_lossy(&whole_lines)
                .lines()
                .filter_map(|line| blanker.json(line.strip_prefix("data:")?, Shown::Entries))
                .map(|event| format!("data: {event}\n\n"))
                .collect()
        });
        Body::from_stream(events.take_until(principal.until_ended()))
    }
}

async fn whole_text(mut body: Body) -> Result<String, Rejection> {
    let expected = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut bytes = Vec::with_capacity(expected.min(limits::ANSWER_BYTES));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(Rejection::no_answer)?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        if bytes.len().max(expected) > limits::ANSWER_BYTES {
            let limit = limits::ANSWER_BYTES >> 20;
            return Err(Rejection::no_answer(format!("its answer is over {limit} MiB")));
        }
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}
