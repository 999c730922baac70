//! What leads to protected entities, and what the gate would answer.

use axum::Json;
use axum::extract::{Path, State};
use brain_daemon::internal::{
    StoredSurprise, SurpriseStatus, context_now, rule_on_surprise, surprises,
};
use brain_policy::internal::Plain;
use brain_policy::{Action, AuditedEntity, Decision, Entity, Unknown};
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

/// What the owner calls each entity and place, by id. `None` while Home Assistant is not available.
pub(super) async fn names(State(panel): PanelState) -> Json<Option<IndexMap<String, String>>> {
    let Ok(gate) = panel.gate().await else { return Json(None) };
    let label = |it: &Entity| Some((it.entity_id.clone(), Plain::new(&gate).label(&it.entity_id)?));
    let named = gate.house().entities().filter_map(label);
    Json(Some(named.chain(Plain::new(&gate).place_labels()).collect()))
}

#[derive(Serialize)]
pub(super) struct WaysIn {
    entities: Vec<AuditedEntity>,
    /// The line that would trust each unknown step, by the step's name.
    trusts: IndexMap<String, Trust>,
    /// Those whose links apply.
    surprises: Vec<ShownSurprise>,
}

#[derive(Serialize)]
struct ShownSurprise {
    #[serde(flatten)]
    stored: StoredSurprise,
    evidence_in_words: &'static str,
}

pub(super) async fn ways_in(State(panel): PanelState) -> ApiResult<WaysIn> {
    let gate = panel.gate().await?;
    let surprises = surprises(&panel.owner)
        .into_iter()
        .filter(|stored| stored.status != SurpriseStatus::Coincidence)
        .map(|stored| ShownSurprise {
            evidence_in_words: stored.surprise.evidence.in_words(),
            stored,
        })
        .collect();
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

#[derive(Serialize)]
pub(super) struct ShownDecision {
    #[serde(flatten)]
    decision: Decision,
    why: String,
}

/// The gate's decision on a call. Nothing is sent, no card is raised, and nothing is journalled.
pub(super) async fn what_if(
    State(panel): PanelState,
    Json(call): Json<Call>,
) -> ApiResult<ShownDecision> {
    let gate = panel.gate().await?;
    let action = Action::call(call.action.trim(), call.data.into())?;
    if let Some(mistake) = gate.house().mistakes_in(&action).into_iter().find(|it| it.is_certain) {
        return Err(ApiError::MistakenCall(mistake.message));
    }
    let mut context = context_now(&panel.owner, &gate, call.channel.parse()?, gate.wanted_states());
    context.switch = Some(panel.owner.standing().switch);
    let decision = gate.decide(&action, &context);
    Ok(Json(ShownDecision { why: Plain::new(&gate).why(&decision), decision }))
}
