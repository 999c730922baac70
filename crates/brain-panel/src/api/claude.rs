//! Signing Claude Code in.

use axum::Json;
use axum::extract::State;
use brain_daemon::internal::{
    AccountStatus, begin_claude_sign_in, cancel_claude_sign_in, claude_account,
    finish_claude_sign_in,
};
use serde::{Deserialize, Serialize};

use super::{ApiResult, Empty};
use crate::PanelState;
use crate::error::ApiError;

pub(super) async fn status(State(panel): PanelState) -> ApiResult<AccountStatus> {
    claude_account(&panel.owner).await.map(Json).map_err(ApiError::Daemon)
}

#[derive(Serialize)]
pub(super) struct Link {
    link: String,
}

pub(super) async fn begin(State(panel): PanelState) -> ApiResult<Link> {
    let link = begin_claude_sign_in(&panel.owner).await.map_err(ApiError::Daemon)?;
    Ok(Json(Link { link }))
}

#[derive(Deserialize)]
pub(super) struct Code {
    code: String,
}

pub(super) async fn finish(
    State(panel): PanelState,
    Json(Code { code }): Json<Code>,
) -> ApiResult<Empty> {
    finish_claude_sign_in(&panel.owner, code).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

pub(super) async fn cancel(State(panel): PanelState) -> Json<Empty> {
    cancel_claude_sign_in(&panel.owner).await;
    Json(Empty {})
}
