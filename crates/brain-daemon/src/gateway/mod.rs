//! Home Assistant's REST and WebSocket API, as agents get it.

mod client;
mod listening;
pub(crate) mod rest;
mod socket;
pub(crate) mod upstream;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use serde_json::json;

pub use self::listening::listen;
use crate::Core;
use crate::stop::Stop;

pub(crate) fn routes(core: Arc<Core>) -> Router {
    let mcp = crate::mcp::service(&core);
    Router::new()
        .route("/health", get(health))
        .route("/api/websocket", get(socket::upgrade))
        .route("/mcp", any(|core, request| crate::mcp::handle(core, mcp, request)))
        .merge(crate::unwatched::routes())
        .fallback(rest::handle)
        .with_state(core)
}

/// It takes no token, so it tells nothing of the house or its address.
async fn health(State(core): State<Arc<Core>>) -> Response {
    match core.live.view() {
        Ok(_) => message(StatusCode::OK, "Ready."),
        Err(_) => message(StatusCode::SERVICE_UNAVAILABLE, "Waiting for Home Assistant."),
    }
}

/// In the shape of Home Assistant's own errors.
fn message(status: StatusCode, text: &str) -> Response {
    let body = json!({ "message": text }).to_string();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        // Clients take 401 and 403 for a bad token, and some then try another way.
        let status = match self {
            Self::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Waiting(_) => StatusCode::LOCKED,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::BadToken(_) => StatusCode::UNAUTHORIZED,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow(_) => StatusCode::REQUEST_TIMEOUT,
        };
        message(status, self.message())
    }
}
