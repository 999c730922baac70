//! The journal, edits and findings.

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use brain_daemon::FindingOrder;
use brain_snapshots::Which;
use brain_store::Filter;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::Answer;
use crate::Shared;
use crate::access::Person;

#[derive(Deserialize)]
pub(super) struct Search {
    agent: Option<String>,
    verdict: Option<String>,
    entity: Option<String>,
    hours: Option<u16>,
    #[serde(default)]
    reads: bool,
    limit: u16,
}

pub(super) async fn journal(State(panel): Shared, Query(search): Query<Search>) -> Answer {
    let mut filter = Filter::default();
    (filter.agent, filter.verdict) = (search.agent, search.verdict);
    filter.entity = search.entity.map(|words| format!("*{}*", words.trim().replace(' ', "?")));
    let ago =
        |hours: u16| Timestamp::now().checked_sub(SignedDuration::from_hours(hours.into())).ok();
    (filter.since, filter.reads, filter.limit) =
        (search.hours.and_then(ago), search.reads, Some(search.limit.into()));
    Ok(Json(json!(panel.stored(move |store| store.journal(&filter)).await?)))
}

pub(super) async fn edits(State(panel): Shared, Query(search): Query<Search>) -> Answer {
    Ok(Json(json!(panel.owner.edits(search.limit.into()).await?)))
}

pub(super) async fn undo(
    State(panel): Shared,
    Path(key): Path<i64>,
    Extension(Person(name)): Extension<Person>,
    Json(overwrites): Json<bool>,
) -> Answer {
    Ok(Json(json!(panel.owner.undo(Which::Key(key), overwrites, name).await?)))
}

pub(super) async fn findings(State(panel): Shared) -> Answer {
    let findings = panel.stored(|store| store.findings()).await?;
    Ok(Json(json!({ "findings": findings, "busy": panel.owner.standing().fixing })))
}

pub(super) async fn check_house(State(panel): Shared) -> Answer {
    panel.owner.check_house().await.map_err(|why| format!("could not check: {why}"))?;
    Ok(Json(json!({})))
}

pub(super) async fn order(
    State(panel): Shared,
    Path(id): Path<i64>,
    Json(order): Json<FindingOrder>,
) -> Answer {
    panel.owner.finding(id, order).await?;
    Ok(Json(json!({})))
}
