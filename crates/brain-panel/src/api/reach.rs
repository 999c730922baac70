//! What leads to protected entities, and what the gate would answer.

use axum::Json;
use axum::extract::State;
use brain_policy::{Action, Context};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, names};
use crate::Shared;

pub(super) async fn entities(State(panel): Shared) -> Answer {
    let gate = panel.owner.gate().await?;
    let house = gate.house();
    let entities = house.entities().filter(|entity| !entity.disabled).map(|entity| {
        let room = house.area_of_entity(&entity.entity_id).map(|room| &room.name);
        json!({ "id": entity.entity_id, "name": entity.name, "room": room })
    });
    Ok(Json(entities.collect()))
}

pub(super) async fn ways_in(State(panel): Shared) -> Answer {
    let gate = panel.owner.gate().await?;
    let working = tokio::task::spawn_blocking(move || {
        let audit = gate.audit();
        let steps =
            audit.entities.iter().flat_map(|entity| &entity.ways_in).flat_map(|way| &way.via);
        let names = names(&gate, steps.map(String::as_str));
        json!({ "entities": audit.entities, "names": names, "lights": audit.lights, "held_lights": audit.held_lights.len() })
    });
    Ok(Json(working.await?))
}

#[derive(Deserialize)]
pub(super) struct Call {
    action: String,
    data: Map<String, Value>,
    channel: String,
}

/// Nothing is sent, asked or written down.
pub(super) async fn what_if(State(panel): Shared, Json(call): Json<Call>) -> Answer {
    let gate = panel.owner.gate().await?;
    let action = Action::call(call.action.trim(), call.data.into())?;
    if let Some(mistake) = gate.house().mistakes_in(&action).into_iter().find(|it| it.is_certain) {
        return Err(mistake.message.into());
    }
    let mut context = Context::new(call.channel.parse()?);
    context.at = gate.house().time_at(Timestamp::now().as_second());
    context.states = panel.owner.states_for(&gate);
    context.switch = Some(panel.owner.standing().switch);
    Ok(Json(json!(gate.decide(&action, &context))))
}
