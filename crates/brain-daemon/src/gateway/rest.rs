//! The REST API.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use brain_policy::{ApiRequest, Shown};
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::message;
use crate::agents::Agent;
use crate::flight::Flight;
use crate::passage::Passed;
use crate::stop::Stop;
use crate::{Core, limits};

/// Kinds of answer that hold no text to blank, and may never end.
const MEDIA: &[&str] = &["image/", "video/", "audio/", "multipart/"];

pub(super) async fn handle(
    State(core): State<Arc<Core>>,
    request: Request,
) -> Result<Response, Stop> {
    let (head, body) = request.into_parts();
    let agent = caller(&core, &head.headers)?;
    let (body, slot) = read_body(&core, &agent, body).await?;
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let request = ApiRequest::rest(head.method.as_str(), path, &body)
        .map_err(|error| core.unreadable(&agent, &error))?;
    let passed = core.pass(&agent, &request).await?;
    send(core, agent, passed, request.shown(), slot).await
}

pub(crate) fn caller(core: &Core, headers: &HeaderMap) -> Result<Arc<Agent>, Stop> {
    core.sign_in(bearer(headers)?)
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Stop> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(Stop::unknown_token()),
    }
}

/// The body, and the request's place among its token's open ones.
pub(crate) async fn read_body(
    core: &Core,
    agent: &Agent,
    body: Body,
) -> Result<(String, OwnedSemaphorePermit), Stop> {
    let expected = body.size_hint().upper().and_then(|bytes| bytes.try_into().ok());
    let expected = expected.unwrap_or(usize::MAX).min(limits::REQUEST_BYTES);
    let mut slot = agent.slot(expected * limits::MEMORY_PER_BYTE)?;
    let too_large = |cause: &str| Stop::TooLarge(core.unreadable(agent, &cause).message().into());
    let read = timeout(limits::PATIENCE, Limited::new(body, limits::REQUEST_BYTES).collect()).await;
    let bytes = match read {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            return Err(too_large(&format!("it is over {} MiB", limits::REQUEST_BYTES >> 20)));
        }
        _ => {
            let seconds = limits::PATIENCE.as_secs();
            return Err(Stop::TooSlow(format!(
                "The body did not come whole in {seconds} seconds."
            )));
        }
    };
    let text =
        String::from_utf8(bytes.into()).map_err(|_| core.unreadable(agent, &"it is not UTF-8"))?;
    slot.merge(agent.room(limits::weigh_values(&text).map_err(|cause| too_large(&cause))?)?);
    Ok((text, slot))
}

/// Sends a request that has passed. Its outcome is recorded even if the caller leaves.
pub(crate) async fn send(
    core: Arc<Core>,
    agent: Arc<Agent>,
    passed: Passed,
    shown: Shown,
    slot: OwnedSemaphorePermit,
) -> Result<Response, Stop> {
    let exchange = async move {
        let (Passed { permit, mut flight, .. }, _slot) = (passed, slot);
        let answer = core.relay.forward(permit).await.map_err(|error| no_answer(&error))?;
        relay_answer(core, &agent, answer, &mut flight, shown).await
    };
    match tokio::spawn(timeout(limits::ANSWER_TIME, exchange)).await {
        Ok(Ok(answered)) => answered,
        Ok(Err(late)) => Err(no_answer(&late)),
        Err(stopped) => Err(no_answer(&stopped)),
    }
}

pub(crate) fn no_answer(cause: &dyn std::fmt::Display) -> Stop {
    Stop::Unavailable(format!(
        "Home Assistant did not answer: {cause}. The request may still have been carried out, so \
         check before you repeat it."
    ))
}

/// An answer's text, which keeps its place among the large ones until it has been sent.
struct Outgoing(
    String,
    #[expect(dead_code, reason = "held for its drop")] Option<OwnedSemaphorePermit>,
);

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

async fn relay_answer(
    core: Arc<Core>,
    agent: &Agent,
    answer: hyper::Response<Incoming>,
    flight: &mut Flight,
    shown: Shown,
) -> Result<Response, Stop> {
    let (head, body) = answer.into_parts();
    let kind = head.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or("text/plain");
    let answer = |body: Body| Ok((head.status, [(CONTENT_TYPE, kind)], body).into_response());
    if head.status.is_success() {
        flight.succeeded();
        if MEDIA.iter().any(|start| kind.starts_with(start)) {
            return answer(Body::from_stream(body.into_data_stream().take_until(agent.ended())));
        }
        if kind.starts_with("text/event-stream") {
            return answer(blanked_events(core, agent, body));
        }
    }
    let place = match body.size_hint().upper().is_none_or(|size| size > limits::LARGE_ANSWER_BYTES)
    {
        true => agent.large_answers.clone().acquire_owned().await.ok(),
        false => None,
    };
    let text = whole_text(body).await.map_err(|cause| no_answer(&cause))?;
    let view = core.live.last_view().ok_or_else(|| no_answer(&"the house is not known"))?;
    let blanked = match kind.contains("json") {
        true => flight.blanker(&view).json(&text, shown),
        false => Some(flight.blanker(&view).text(&text, shown)),
    };
    let Some(blanked) = blanked else {
        return Ok(message(StatusCode::NOT_FOUND, "Entity not found."));
    };
    if !head.status.is_success() {
        flight.failed(&blanked);
    }
    if head.status == StatusCode::UNAUTHORIZED {
        return Ok(message(StatusCode::BAD_GATEWAY, "Home Assistant does not let brAIn do this."));
    }
    let text = match blanked {
        Cow::Owned(blanked) => blanked,
        Cow::Borrowed(_) => text,
    };
    answer(Bytes::from_owner(Outgoing(text, place)).into())
}

async fn whole_text(mut body: Incoming) -> Result<String, String> {
    let expected = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut bytes = Vec::with_capacity(expected.min(limits::ANSWER_BYTES));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| error.to_string())?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        if bytes.len().max(expected) > limits::ANSWER_BYTES {
            return Err(format!("its answer is over {} MiB", limits::ANSWER_BYTES >> 20));
        }
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
}

/// `/api/stream`, in which each event is one line.
fn blanked_events(core: Arc<Core>, agent: &Agent, body: Incoming) -> Body {
    let mut pending = Vec::new();
    let events = body.into_data_stream().map_ok(move |chunk| {
        pending.extend_from_slice(&chunk);
        let whole = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let lines: Vec<u8> = pending.drain(..whole).collect();
        let (lines, view) = (String::from_utf8_lossy(&lines), core.live.last_view());
        let blanked = lines.lines().filter_map(|line| {
            view.as_ref()?.blanker.json(line.strip_prefix("data:")?, Shown::States)
        });
        blanked.map(|event| format!("data: {event}\n\n")).collect::<String>()
    });
    Body::from_stream(events.take_until(agent.ended()))
}
