//! Timed grants, Always-allow rules, and the pause of all agents.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use brain_daemon::internal::ListedGrant;
use serde::Deserialize;

use super::{ApiResult, Empty};
use crate::PanelState;
use crate::access::Person;
use crate::error::{ApiError, MessageBody};

#[derive(Deserialize)]
pub(super) struct GrantTime {
    minutes: u32,
}

fn in_panel(Person(name): Person) -> String {
    format!("{name}, in the panel")
}

pub(super) async fn allow_for(
    State(panel): PanelState,
    Path(card): Path<i64>,
    Extension(person): Extension<Person>,
    Json(GrantTime { minutes }): Json<GrantTime>,
) -> ApiResult<MessageBody> {
    let time = Duration::from_mins(minutes.into());
    let message = panel.owner.allow_for(card, time, &in_panel(person)).map_err(ApiError::Daemon)?;
    Ok(Json(MessageBody { message }))
}

pub(super) async fn list(State(panel): PanelState) -> Json<Vec<ListedGrant>> {
    Json(panel.owner.grants())
}

pub(super) async fn revoke(State(panel): PanelState, Path(id): Path<i64>) -> ApiResult<Empty> {
    panel.owner.revoke_grant(id).map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

pub(super) async fn pause(
    State(panel): PanelState,
    Extension(person): Extension<Person>,
) -> ApiResult<Empty> {
    panel.owner.pause(in_panel(person)).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

pub(super) async fn resume(
    State(panel): PanelState,
    Extension(person): Extension<Person>,
) -> ApiResult<Empty> {
    panel.owner.resume(in_panel(person)).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}
