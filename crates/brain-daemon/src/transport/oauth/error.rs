//! Why a step of signing in failed.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use brain_store::StoreError;
use jiff::SignedDuration;
use serde_json::json;

/// Anyone may be told these, so none repeats what a caller sent or says anything of the house.
#[derive(Debug, thiserror::Error)]
pub(super) enum OAuthError {
    #[error(
        "Signing in by OAuth is off. Use a token from `brain token create`, or have the owner give \
         brAIn a public URL."
    )]
    Off,
    #[error("brAIn takes no requests from other sites' pages.")]
    ForeignOrigin,
    #[error("The request can't be used: {0}.")]
    InvalidRequest(&'static str),
    #[error("This client_id is not one of brAIn's. Have the client register again.")]
    InvalidClient,
    #[error("The client's description can't be used: {0}.")]
    InvalidClientMetadata(&'static str),
    #[error("The redirect URI can't be used: {0}.")]
    InvalidRedirectUri(&'static str),
    #[error("The resource must be brAIn's public URL, followed by /mcp.")]
    InvalidTarget,
    #[error("The grant_type must be authorization_code or refresh_token.")]
    UnsupportedGrantType,
    #[error("Sign in again, since {0}.")]
    InvalidGrant(&'static str),
    #[error(
        "Too many sign-ins are waiting, or were not allowed. Try again in {} min. The owner can \
         refuse the waiting cards, or restart brAIn to clear the count.",
        (.0.as_secs() + 59) / 60
    )]
    TooMany(SignedDuration),
    #[error("brAIn can't do this now. Try again later, or have the owner run `brain doctor`.")]
    Unavailable,
}

impl From<StoreError> for OAuthError {
    fn from(error: StoreError) -> Self {
        tracing::warn!("A step of signing in by OAuth failed: {error}.");
        Self::Unavailable
    }
}

impl OAuthError {
    /// The status, and the name that the RFCs give the error.
    pub(super) fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Off => (StatusCode::NOT_FOUND, "invalid_request"),
            Self::ForeignOrigin => (StatusCode::FORBIDDEN, "access_denied"),
            Self::InvalidRequest(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
            Self::InvalidClient => (StatusCode::BAD_REQUEST, "invalid_client"),
            Self::InvalidClientMetadata(_) => (StatusCode::BAD_REQUEST, "invalid_client_metadata"),
            Self::InvalidRedirectUri(_) => (StatusCode::BAD_REQUEST, "invalid_redirect_uri"),
            Self::InvalidTarget => (StatusCode::BAD_REQUEST, "invalid_target"),
            Self::UnsupportedGrantType => (StatusCode::BAD_REQUEST, "unsupported_grant_type"),
            Self::InvalidGrant(_) => (StatusCode::BAD_REQUEST, "invalid_grant"),
            Self::TooMany(_) => (StatusCode::TOO_MANY_REQUESTS, "temporarily_unavailable"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "temporarily_unavailable"),
        }
    }

    /// `body`, with this error's status and headers.
    pub(super) fn respond_with(&self, body: impl IntoResponse) -> Response {
        let mut response = (self.kind().0, body).into_response();
        if let Self::TooMany(wait) = self {
            response.headers_mut().insert(RETRY_AFTER, wait.as_secs().max(1).into());
        }
        response
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        let body = json!({ "error": self.kind().1, "error_description": self.to_string() });
        self.respond_with(([(CONTENT_TYPE, "application/json")], body.to_string()))
    }
}
