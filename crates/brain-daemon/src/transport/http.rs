//! What every HTTP route does first: finding the caller, and reading the body within its limits.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::authorize::Authorizer;
use crate::base::{Principal, Rejection, RejectionKind, Tokens, limits};
use crate::forward::message_response;

#[derive(Clone)]
pub(crate) struct Intake {
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) authorizer: Arc<Authorizer>,
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Result<&str, Rejection> {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(Rejection::UnknownToken),
    }
}

impl Intake {
    pub(super) fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Principal>, Rejection> {
        self.tokens.authenticate(bearer_token(headers)?)
    }

    pub(super) fn authenticate_integration(
        &self,
        headers: &HeaderMap,
    ) -> Result<Arc<Principal>, Rejection> {
        self.tokens.authenticate_integration(bearer_token(headers)?)
    }

    /// The body, and the part of the principal's quota that the request takes.
    pub(super) async fn read_body(
        &self,
        principal: &Principal,
        body: Body,
    ) -> Result<(String, OwnedSemaphorePermit), Rejection> {
        let expected = body.size_hint().upper().and_then(|bytes| bytes.try_into().ok());
        let expected = expected.unwrap_or(usize::MAX).min(limits::REQUEST_BYTES);
        let mut quota = principal.quota.request(expected * limits::MEMORY_PER_BYTE)?;
        let reading = Limited::new(body, limits::REQUEST_BYTES).collect();
        let bytes = match timeout(limits::IO_TIMEOUT, reading).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {
                let cause = format!("it is over {} MiB", limits::REQUEST_BYTES >> 20);
                return Err(self.authorizer.too_large(principal, &cause));
            }
            _ => return Err(Rejection::SlowBody),
        };
        let text = String::from_utf8(bytes.into())
            .map_err(|_| self.authorizer.unreadable(principal, &"it is not UTF-8"))?;
        let memory = limits::memory_for_values(&text)
            .map_err(|error| self.authorizer.too_large(principal, &error))?;
        quota.merge(principal.quota.memory(memory)?);
        Ok((text, quota))
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        // Clients take 401 and 403 for a bad token, and some then try another way.
        let status = match self.kind() {
            RejectionKind::Refused => StatusCode::UNPROCESSABLE_ENTITY,
            RejectionKind::Waiting => StatusCode::LOCKED,
            RejectionKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            RejectionKind::TooMany => StatusCode::TOO_MANY_REQUESTS,
            RejectionKind::BadToken => StatusCode::UNAUTHORIZED,
            RejectionKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            RejectionKind::TooSlow => StatusCode::REQUEST_TIMEOUT,
        };
        let mut response = message_response(status, &self.to_string());
        if let Self::OverRate { seconds, .. } = self {
            response.headers_mut().insert(axum::http::header::RETRY_AFTER, seconds.into());
        }
        response
    }
}
