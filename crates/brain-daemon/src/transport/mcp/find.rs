//! Looking entities, rooms and labels up by what people call them.

use brain_policy::{House, Place};
use serde::Deserialize;
use serde_json::{Value, json};

use super::results::ToolError;

#[derive(Deserialize)]
struct State {
    entity_id: String,
    state: String,
}

/// `text` as a search compares it: in lower case, and without accents.
pub(super) fn plain(text: &str) -> String {
    deunicode::deunicode(text).to_lowercase().replace('_', " ")
}

/// The id of the room or label with this id, name or alias.
pub(super) fn place<'a>(
    kind: &'static str,
    places: &'a [Place],
    wanted: &str,
) -> Result<&'a str, ToolError> {
    let named = |form: fn(&str) -> String| {
        let wanted = form(wanted);
        places
            .iter()
            .find(|it| [&it.name].into_iter().chain(&it.aliases).any(|it| form(it) == wanted))
    };
    // Two names may differ only in their accents, so the exact one comes first.
    let found = places.iter().find(|place| place.id == wanted);
    let found = found.or_else(|| named(str::to_lowercase)).or_else(|| named(plain));
    found.map(|place| place.id.as_str()).ok_or_else(|| {
        let names: Vec<_> = places.iter().map(|place| place.name.as_str()).collect();
        ToolError::NoSuchPlace { kind, known: names.join(", ") }
    })
}

/// Of `states`, which the agent was allowed to list, those that match.
pub(super) fn entities(
    house: &House,
    states: &str,
    words: &str,
    domain: Option<&str>,
    room: Option<&str>,
) -> Result<Vec<Value>, ToolError> {
    let room = room.map(|room| place("room", house.areas(), room)).transpose()?;
    let mut states: Vec<State> = serde_json::from_str(states)?;
    states.sort_by(|a, b| a.entity_id.cmp(&b.entity_id));
    let words = plain(words);
    let found = states.into_iter().filter_map(|State { entity_id, state }| {
        let entity = house.entity(&entity_id);
        let area = house.area_of_entity(&entity_id);
        let name = entity.and_then(|entity| entity.name.as_ref());
        let aliases =
            entity.iter().flat_map(|entity| entity.aliases.iter().chain(&entity.device_class));
        let places = area.iter().flat_map(|area| area.aliases.iter().chain([&area.name]));
        let names = [&entity_id].into_iter().chain(name).chain(aliases).chain(places);
        let text = names.fold(String::new(), |all, name| all + " " + &plain(name));
        let has = |word: &str| text.contains(word.strip_suffix('s').unwrap_or(word));
        let matches = words.split_whitespace().all(has)
            && domain
                .is_none_or(|domain| entity_id.split('.').next() == Some(&domain.to_lowercase()))
            && room.is_none_or(|room| area.is_some_and(|area| area.id == room));
        let room = area.map(|area| &area.name);
        matches
            .then(|| json!({ "entity_id": entity_id, "name": name, "state": state, "room": room }))
    });
    Ok(found.collect())
}
