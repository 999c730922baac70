//! What scheduled runs came to.

use axum::Json;
use axum::extract::State;
use brain_policy::Routine;
use serde_json::json;

use super::Answer;
use crate::{Shared, markdown};

const MOST_LISTED: u32 = 100;

pub(super) async fn list(State(panel): Shared) -> Answer {
    let reports = panel.stored(|store| store.reports(MOST_LISTED)).await?.into_iter().map(|it| {
        json!({ "id": it.id, "run": it.run, "began": it.began, "status": it.status, "text": markdown::tree(&it.text) })
    });
    Ok(Json(reports.collect()))
}

pub(super) async fn run(State(panel): Shared, Json(routine): Json<Routine>) -> Answer {
    panel.owner.run(routine).await?;
    Ok(Json(json!({})))
}
