//! Each entity's state as Home Assistant last told it, for the journal and the gate.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use brain_haclient::ClientError;
use brain_policy::Gate;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::base::{HomeAssistant, lock, run_blocking};

/// The most that is kept of an entity's attributes. The longest, such as a playlist, are nothing that
/// could be put back.
const ATTRIBUTE_BYTES: usize = 2 << 10;

#[derive(Deserialize, Serialize)]
struct State<'a> {
    entity_id: String,
    #[serde(borrow)]
    state: &'a RawValue,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    attributes: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    result: Vec<&'a RawValue>,
}

/// As many of the attributes as fit, the shortest first. A group's members are kept in any case,
/// since they are what shows it to be a group.
fn shortest_of(attributes: &RawValue) -> Option<Box<RawValue>> {
    let all: BTreeMap<String, &RawValue> = serde_json::from_str(attributes.get()).ok()?;
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|(_, value)| value.get().len());
    let mut bytes = 0;
    all.retain(|(name, value)| {
        bytes += name.len() + value.get().len();
        bytes <= ATTRIBUTE_BYTES || name == "entity_id"
    });
    serde_json::value::to_raw_value(&BTreeMap::from_iter(all)).ok()
}

/// Kept as JSON text, which takes a tenth of the room of a tree.
#[derive(Default)]
pub(crate) struct States(Mutex<HashMap<Box<str>, Box<str>>>);

impl States {
    pub(crate) fn of(&self, entity_id: &str) -> Option<Box<str>> {
        lock(&self.0).get(entity_id).cloned()
    }

    pub(crate) fn wanted_by(&self, gate: &Gate) -> BTreeMap<String, String> {
        gate.wanted_states().filter_map(|id| Some((id.to_owned(), self.value_of(id)?))).collect()
    }

    /// The state itself, without its attributes.
    pub(crate) fn value_of(&self, entity_id: &str) -> Option<String> {
        let object = self.of(entity_id)?;
        serde_json::from_str(serde_json::from_str::<State<'_>>(&object).ok()?.state.get()).ok()
    }

    pub(super) fn set(&self, state: &RawValue) {
        lock(&self.0).extend(Self::entry(state));
    }

    fn entry(state: &RawValue) -> Option<(Box<str>, Box<str>)> {
        let mut state: State<'_> = serde_json::from_str(state.get()).ok()?;
        let is_reading =
            ["sensor.", "binary_sensor."].iter().any(|it| state.entity_id.starts_with(it));
        state.attributes.take_if(|_| is_reading);
        let shortened = state.attributes.take_if(|all| all.get().len() > ATTRIBUTE_BYTES);
        let shortened = shortened.and_then(shortest_of);
        let state = State { attributes: shortened.as_deref().or(state.attributes), ..state };
        let text = serde_json::to_string(&state).ok()?;
        Some((state.entity_id.as_str().into(), text.as_str().into()))
    }

    pub(super) fn remove(&self, entity_id: &str) {
        lock(&self.0).remove(entity_id);
    }

    pub(super) fn clear(&self) {
        lock(&self.0).clear();
    }

    /// Adds the states that no event has told of since [`Self::clear`].
    pub(super) async fn fill(&self, home_assistant: &dyn HomeAssistant) -> Result<(), ClientError> {
        let mut connection = home_assistant.connect().await?;
        connection.begin(json!({ "type": "get_states" })).await?;
        let answer = connection.message().await?;
        let entries: Vec<_> = run_blocking(move || {
            let answer: Answer<'_> = serde_json::from_str((*answer).as_ref()).unwrap_or_default();
            answer.result.into_iter().filter_map(Self::entry).collect()
        })
        .await;
        let mut states = lock(&self.0);
        for (id, state) in entries {
            states.entry(id).or_insert(state);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_long_attribute_does_not_take_the_others_with_it() {
        let long = vec!["a name that is long"; 200];
        let attributes = json!({"source_list": long, "volume_level": 0.3, "entity_id": long});
        let state =
            json!({"entity_id": "media_player.tv", "state": "on", "attributes": attributes});
        let states = States::default();
        states.set(&serde_json::value::to_raw_value(&state).unwrap());
        let kept: Value = serde_json::from_str(&states.of("media_player.tv").unwrap()).unwrap();
        assert_eq!(kept["attributes"], json!({"volume_level": 0.3, "entity_id": long}));
    }
}
