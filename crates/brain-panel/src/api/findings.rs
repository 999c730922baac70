//! Findings, and the owner's orders on them.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::FindingOrder;
use brain_daemon::internal::carry_out_order;
use brain_store::internal::{findings_by_gravity, last_house_check};
use brain_store::{Finding, FindingStatus};
use jiff::Timestamp;
use serde::Serialize;

use super::{ApiResult, Empty};
use crate::PanelState;
use crate::error::ApiError;

/// How many findings the summary names besides the alarms.
const MAX_GRAVEST: usize = 3;

#[derive(Serialize)]
pub(super) struct FindingList {
    findings: Vec<Finding>,
    /// The ids of the findings that are being planned or fixed.
    busy: Vec<i64>,
}

pub(super) async fn list(State(panel): PanelState) -> ApiResult<FindingList> {
    let findings = panel.with_store(|store| findings_by_gravity(store)).await?;
    Ok(Json(FindingList { findings, busy: panel.owner.standing().fixing }))
}

#[derive(Serialize)]
pub(super) struct Summary {
    /// When the house was last checked. `None` if it never was.
    checked: Option<Timestamp>,
    open: usize,
    /// The open security findings, newest first.
    security: Vec<Headline>,
    /// The gravest of the other open findings.
    gravest: Vec<Headline>,
}

#[derive(Serialize)]
struct Headline {
    id: i64,
    kind: String,
    title: String,
}

pub(super) async fn summary(State(panel): PanelState) -> ApiResult<Summary> {
    let (checked, mut findings) = panel
        .with_store(|store| Ok((last_house_check(store)?, findings_by_gravity(store)?)))
        .await?;
    findings.retain(|finding| finding.status == FindingStatus::Open);
    let open = findings.len();
    let (security, mut gravest): (Vec<_>, Vec<_>) = findings
        .into_iter()
        .map(|Finding { id, kind, title, .. }| Headline { id, kind, title })
        .partition(|headline| headline.kind == "security");
    gravest.truncate(MAX_GRAVEST);
    Ok(Json(Summary { checked, open, security, gravest }))
}

pub(super) async fn check_house(State(panel): PanelState) -> ApiResult<Empty> {
    panel.owner.check_house().await.map_err(ApiError::HouseCheck)?;
    Ok(Json(Empty {}))
}

pub(super) async fn act(
    State(panel): PanelState,
    Path(id): Path<i64>,
    Json(order): Json<FindingOrder>,
) -> ApiResult<Empty> {
    carry_out_order(&panel.owner, id, order).await.map_err(ApiError::Order)?;
    Ok(Json(Empty {}))
}
