//! Making the tripwire, a helper that no honest agent has a reason to touch.

use std::time::Duration;

use brain_haclient::ClientError;
use brain_policy::Entity;
use brain_store::StoreError;
use serde_json::{Value, json};

use crate::base::{HomeAssistant, Rejection};
use crate::house::LiveHouse;

const NAME: &str = "brain honeytoken";
/// How often, and how far apart, the house is read in search of the new helper's entity.
const MAX_TRIES: usize = 20;
const RETRY_AFTER: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub(crate) enum TripwireError {
    #[error(transparent)]
    House(#[from] Rejection),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("Home Assistant made the helper “{NAME}” and gave it no entity. Look in its log")]
    NoEntity,
}

/// Makes the helper unless brAIn already has one, and returns its entity id.
pub(crate) async fn make_tripwire(
    house: &LiveHouse,
    home_assistant: &dyn HomeAssistant,
) -> Result<String, TripwireError> {
    if let Some(own) = house.settings.own_tripwire()
        && let Some(entity) = find(house, |it| it.registry_id.as_ref() == Some(&own)).await?
    {
        return Ok(entity.entity_id);
    }
    let made =
        home_assistant.command(json!({ "type": "input_boolean/create", "name": NAME })).await?;
    // On a clash Home Assistant picks another id, so the entity is found by what it answered.
    let is_made = |entity: &Entity| {
        entity.platform.as_deref() == Some("input_boolean")
            && entity.unique_id.as_deref() == made.get("id").and_then(Value::as_str)
    };
    for _ in 0..MAX_TRIES {
        house.invalidate();
        if let Some(Entity { registry_id: Some(id), entity_id, .. }) = find(house, is_made).await? {
            house.settings.set_own_tripwire(id).await?;
            // It is hidden from reads only once a gate has been built with it.
            house.fresh_view().await?;
            return Ok(entity_id);
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
    Err(TripwireError::NoEntity)
}

async fn find(
    house: &LiveHouse,
    is_it: impl Fn(&Entity) -> bool,
) -> Result<Option<Entity>, Rejection> {
    Ok(house.fresh_view().await?.gate.house().entities().find(|entity| is_it(entity)).cloned())
}
