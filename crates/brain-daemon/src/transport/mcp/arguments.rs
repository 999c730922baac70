//! What the tools take. The doc comments are what the model reads.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// Words that must all be in the id, name, alias, room or device class, such as "kitchen light".
    pub(super) query: Option<String>,
    /// Such as "light".
    pub(super) domain: Option<String>,
    /// A room's name, alias or id.
    pub(super) room: Option<String>,
    /// How many to return at most. The default is 50.
    pub(super) limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Entities {
    /// Up to 50 ids, such as "light.hall".
    pub(super) entity_ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct One {
    pub(super) entity_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    pub(super) entity_id: String,
    /// How far back. The default is 24.
    pub(super) hours: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Logbook {
    /// Leave it out for the whole house.
    pub(super) entity_id: Option<String>,
    /// How far back. The default is 24.
    pub(super) hours: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Logs {
    /// Only entries that hold this text.
    pub(super) containing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Traces {
    /// An automation or a script.
    pub(super) entity_id: String,
    /// One run from the list, to see each of its steps.
    pub(super) run_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Services {
    /// Such as "climate". Leave it out for the names of all services.
    pub(super) domain: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    /// Such as "light.turn_on".
    pub(super) service: String,
    /// The entities to act on.
    #[serde(default)]
    pub(super) entity_ids: Vec<String>,
    /// Other fields, such as {"brightness_pct": 40}.
    #[serde(default)]
    pub(super) data: Map<String, Value>,
    /// True for a service that returns data, such as calendar.get_events.
    #[serde(default)]
    pub(super) return_response: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rename {
    pub(super) entity_id: String,
    /// The name that people see.
    pub(super) name: Option<String>,
    /// A new id in the same domain. Automations that use the old one are not updated.
    pub(super) new_entity_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    pub(super) entity_id: String,
    /// An existing room's name, alias or id.
    pub(super) room: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Label {
    pub(super) entity_id: String,
    /// Names or ids of existing labels to put on.
    #[serde(default)]
    pub(super) add: Vec<String>,
    /// Names or ids of labels to take off.
    #[serde(default)]
    pub(super) remove: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Proposed {
    /// A few words on what it does, such as "Turn the porch light on at sunset".
    pub(super) title: String,
    /// In order. Each is an object with `step` and that step's fields:
    /// add_automation {yaml}; add_scene {yaml} (the YAML of one map, with no leading dash);
    /// edit {entity_id, old_text, new_text} (text that occurs once in that automation's, script's or
    /// scene's own lines, exactly as in its file); repoint {entity_id, from, to} (one entity id for
    /// another in it); reload {domain} (added by itself after edits); call_service {service,
    /// entity_ids, data?}; rename {entity_id, name?, new_entity_id?}; move_to_room {entity_id, room};
    /// and only if nothing else will do, claude {instructions, calls: [{service, entities, data?}], files}.
    pub(super) steps: Vec<Map<String, Value>>,
}
