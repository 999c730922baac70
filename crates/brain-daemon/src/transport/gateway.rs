//! The gateway's routes. To an agent it looks like Home Assistant, with `/mcp` added.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{any, get};

use super::integration::{self, IntegrationApi};
use super::mcp::{self, McpApi, ToolParts};
use super::oauth::{self, OAuthServer};
use super::rest::{self, RestApi};
use super::websocket::{self, WebSocketApi};
use crate::forward::message_response;
use crate::house::LiveHouse;

pub(crate) fn routes(
    rest: RestApi,
    websocket: WebSocketApi,
    tools: ToolParts,
    integration: IntegrationApi,
    oauth: Arc<OAuthServer>,
) -> Router {
    let mcp = McpApi::new(rest.intake.clone(), tools);
    let guard = from_fn_with_state(oauth.clone(), oauth::guard_mcp);
    Router::new()
        .route("/health", get(health).with_state(websocket.house.clone()))
        .route("/api/websocket", get(websocket::upgrade).with_state(Arc::new(websocket)))
        .route("/mcp", any(mcp::handle).layer(guard).with_state(Arc::new(mcp)))
        .merge(oauth::routes(oauth))
        .merge(integration::routes(integration))
        .fallback(rest::handle)
        .with_state(Arc::new(rest))
}

/// It takes no token, so it tells nothing of the house or its address.
async fn health(State(house): State<Arc<LiveHouse>>) -> Response {
    match house.view() {
        Ok(_) => message_response(StatusCode::OK, "Ready."),
        Err(_) => message_response(StatusCode::SERVICE_UNAVAILABLE, "Waiting for Home Assistant."),
    }
}
