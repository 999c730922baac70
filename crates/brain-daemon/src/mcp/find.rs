//! Looking entities, rooms and labels up by what people call them.

use brain_policy::{House, Place};
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::Answer;
use super::data::failure;

#[derive(Deserialize)]
struct State {
    entity_id: String,
    state: String,
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

/// The id of the room or label with this id, name or alias.
pub(super) fn place<'a>(kind: &str, places: &'a [Place], wanted: &str) -> Answer<&'a str> {
    let is_named = |place: &&Place| {
        [&place.name].into_iter().chain(&place.aliases).any(|name| plain(name) == plain(wanted))
    };
    let found =
        places.iter().find(|place| place.id == wanted).or_else(|| places.iter().find(is_named));
    found.map(|place| place.id.as_str()).ok_or_else(|| {
        let names: Vec<_> = places.iter().map(|place| place.name.as_str()).collect();
        failure(
            &format!("There is no such {kind}."),
            &format!("The house has: {}.", names.join(", ")),
        )
    })
}

/// Of `states`, which the agent was allowed to list, those that match.
pub(super) fn entities(
    house: &House,
    states: &str,
    words: &str,
    domain: Option<&str>,
    room: Option<&str>,
) -> Answer<Vec<Value>> {
    let room = room.map(|room| place("room", house.areas(), room)).transpose()?;
    let mut states: Vec<State> = serde_json::from_str(states)
        .map_err(|error| failure("The states could not be read.", &error.to_string()))?;
    states.sort_by(|a, b| a.entity_id.cmp(&b.entity_id));
    let words = plain(words);
    let found = states.into_iter().filter_map(|State { entity_id, state }| {
        let (entity, area) = (house.entity(&entity_id), house.area_of_entity(&entity_id));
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
