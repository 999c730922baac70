//! Edits, and undoing them.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use brain_daemon::Undone;
use brain_daemon::internal::{UndoMode, UndoOrder, carry_out_undo, put_devices_back};
use brain_fix::Restored;
use brain_snapshots::internal::{Selection, Work};
use brain_snapshots::{Listed, Which};
use serde::Deserialize;

use super::ApiResult;
use crate::PanelState;
use crate::access::Person;
use crate::error::ApiError;

#[derive(Deserialize)]
pub(super) struct Page {
    limit: u16,
}

pub(super) async fn list(
    State(panel): PanelState,
    Query(page): Query<Page>,
) -> ApiResult<Vec<Listed>> {
    let edits = panel.owner.edits(page.limit.into()).await.map_err(ApiError::Daemon)?;
    Ok(Json(edits))
}

pub(super) async fn undo(
    State(panel): PanelState,
    Path(key): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(overwrites): Json<bool>,
) -> ApiResult<Undone> {
    let mode = UndoMode::going_ahead(overwrites);
    let order = UndoOrder::new(Selection::Which(Which::Key(key)), mode);
    Ok(Json(carry_out_undo(&panel.owner, order, name).await.map_err(ApiError::Daemon)?))
}

#[derive(Deserialize)]
pub(super) struct WorkOrder {
    work: Work,
    mode: UndoMode,
}

pub(super) async fn undo_work(
    State(panel): PanelState,
    Extension(Person(name)): Extension<Person>,
    Json(WorkOrder { work, mode }): Json<WorkOrder>,
) -> ApiResult<Undone> {
    let order = UndoOrder::new(Selection::Work(work), mode);
    Ok(Json(carry_out_undo(&panel.owner, order, name).await.map_err(ApiError::Daemon)?))
}

pub(super) async fn put_back(
    State(panel): PanelState,
    Extension(Person(name)): Extension<Person>,
    Json(work): Json<Work>,
) -> ApiResult<Vec<Restored>> {
    Ok(Json(put_devices_back(&panel.owner, work, name).await.map_err(ApiError::Daemon)?))
}
