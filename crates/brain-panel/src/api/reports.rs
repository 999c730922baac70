//! The results of scheduled runs.

use axum::Json;
use axum::extract::State;
use brain_policy::Routine;
use brain_store::ReportStatus;
use jiff::Timestamp;
use serde::Serialize;

use super::{ApiResult, Empty};
use crate::error::ApiError;
use crate::{PanelState, markdown};

const MAX_REPORTS: u32 = 100;

#[derive(Serialize)]
pub(super) struct RenderedReport {
    id: i64,
    run: String,
    began: Timestamp,
    status: ReportStatus,
    text: Vec<markdown::Node>,
}

pub(super) async fn list(State(panel): PanelState) -> ApiResult<Vec<RenderedReport>> {
    let reports = panel.with_store(|store| store.reports(MAX_REPORTS)).await?;
    let rendered = reports.into_iter().map(|report| RenderedReport {
        id: report.id,
        run: report.run,
        began: report.began,
        status: report.status,
        text: markdown::tree(&report.text),
    });
    Ok(Json(rendered.collect()))
}

pub(super) async fn run(
    State(panel): PanelState,
    Json(routine): Json<Routine>,
) -> ApiResult<Empty> {
    panel.owner.run(routine).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}
