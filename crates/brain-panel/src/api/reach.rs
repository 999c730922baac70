//! What leads to protected entities, and what the gate would answer.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::internal::{
    StoredSurprise, SurpriseStatus, context_now, rule_on_surprise, surprises,
};
use brain_policy::{Action, AuditedEntity, Decision, Unknown};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::trust::Trust;
use super::{ApiResult, Empty, EntitySummary};
use crate::PanelState;
use crate::error::ApiError;

pub(super) async fn entities(State(panel): PanelState) -> ApiResult<Vec<EntitySummary>> {
    let gate = panel.gate().await?;
    let house = gate.house();
    let enabled = house.entities().filter(|entity| !entity.disabled);
    Ok(Json(enabled.map(|entity| EntitySummary::new(house, entity)).collect()))
}

/// What the owner calls each entity that has a name, by id.
pub(super) async fn names(State(panel): PanelState) -> ApiResult<IndexMap<String, String>> {
    let gate = panel.gate().await?;
    let named =
        gate.house().entities().filter_map(|it| Some((it.entity_id.clone(), it.name.clone()?)));
    Ok(Json(named.collect()))
}

#[derive(Serialize)]
pub(super) struct WaysIn {
    entities: Vec<AuditedEntity>,
    /// The line that would trust each unknown step, by the step's name.
    trusts: IndexMap<String, Trust>,
    /// Those whose links apply.
    surprises: Vec<StoredSurprise>,
}

pub(super) async fn ways_in(State(panel): PanelState) -> ApiResult<WaysIn> {
    let gate = panel.gate().await?;
    let mut surprises = surprises(&panel.owner);
    surprises.retain(|it| it.status != SurpriseStatus::Coincidence);
    let auditing = tokio::task::spawn_blocking(move || {
        let audit = gate.audit();
        let trust = |step: &Unknown| Some((step.step().to_owned(), Trust::for_step(&gate, step)?));
        let steps = audit.entities.iter().flat_map(|entity| &entity.unknown);
        WaysIn { trusts: steps.filter_map(trust).collect(), surprises, entities: audit.entities }
    });
    Ok(Json(auditing.await?))
}

#[derive(Deserialize)]
pub(super) struct Ruling {
    status: SurpriseStatus,
}

pub(super) async fn rule_on(
    State(panel): PanelState,
    Path(id): Path<usize>,
    Json(Ruling { status }): Json<Ruling>,
) -> ApiResult<Empty> {
    rule_on_surprise(&panel.owner, id, status).await.map_err(ApiError::Daemon)?;
    Ok(Json(Empty {}))
}

#[derive(Deserialize)]
pub(super) struct Call {
    action: String,
    data: Map<String, Value>,
    channel: String,
}

/// The gate's decision on a call. Nothing is sent, no card is raised, and nothing is journalled.
pub(super) async fn what_if(
    State(panel): PanelState,
    Json(call): Json<Call>,
) -> ApiResult<Decision> {
    let gate = panel.gate().await?;
    let action = Action::call(call.action.trim(), call.data.into())?;
    if let Some(mistake) = gate.house().mistakes_in(&action).into_iter().find(|it| it.is_certain) {
        return Err(ApiError::MistakenCall(mistake.message));
    }
    let mut context = context_now(&panel.owner, &gate, call.channel.parse()?, gate.wanted_states());
    context.switch = Some(panel.owner.standing().switch);
    Ok(Json(gate.decide(&action, &context)))
}
