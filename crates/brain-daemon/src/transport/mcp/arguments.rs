//! What the tools take. The doc comments are what the model reads.

use rmcp::schemars::{self, JsonSchema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::base::limits::memory_for_values;

/// A JSON object. The schema asks for it as text, since some models send nothing for an object whose
/// fields are not spelt out. The object itself is taken too.
#[derive(JsonSchema)]
#[schemars(inline, with = "String")]
pub(super) struct Object(pub(super) Map<String, Value>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(given: D) -> Result<Self, D::Error> {
        let parsed = match Value::deserialize(given)? {
            Value::String(text) => {
                memory_for_values(&text).map_err(D::Error::custom)?;
                serde_json::from_str(&text)
            }
            value => serde_json::from_value(value),
        };
        parsed
            .map(Self)
            .map_err(|error| D::Error::custom(format!("it must be a JSON object: {error}")))
    }
}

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
    /// True for the log itself, at every level and with tracebacks.
    #[serde(default)]
    pub(super) full: bool,
    /// How many of the newest entries to return. The default is 200.
    pub(super) limit: Option<usize>,
    /// How many of the newest to pass over, to read further back.
    pub(super) skip: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Template {
    /// Jinja, such as "{{ states('sensor.hall_temperature') }}".
    pub(super) template: String,
    /// A JSON object of values that the template uses.
    pub(super) variables: Option<Object>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    /// An unsaved automation or script, as a JSON object. Leave it out to check the YAML files.
    pub(super) config: Option<Object>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Referred {
    /// An entity's id, a service, a device's id, or the name or id of a room, floor or label.
    pub(super) id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Saved {
    /// The one to change. Leave it out to make a new one.
    pub(super) entity_id: Option<String>,
    /// What to make: automation, script, scene, or a helper such as input_boolean, input_number,
    /// counter, timer, schedule, template, group or threshold.
    pub(super) domain: Option<String>,
    /// Its whole configuration as a JSON object, as get_config shows it. A new template or group also
    /// needs template_type or group_type, such as "sensor".
    pub(super) config: Object,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Deleted {
    /// An automation, a script, a scene or a helper.
    pub(super) entity_id: Option<String>,
    /// Or a dashboard's path.
    pub(super) url_path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WhichDashboard {
    /// Leave it out to list the dashboards.
    pub(super) url_path: Option<String>,
    /// Only this view, counting from 0.
    pub(super) view: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedDashboard {
    /// A new one's path needs a hyphen, such as "energy-use".
    pub(super) url_path: String,
    /// As a JSON object: the whole dashboard with its views, or one view if `view` is given.
    pub(super) config: Object,
    /// The view to replace, counting from 0. One past the last adds a view.
    pub(super) view: Option<usize>,
    /// Give this to make the dashboard if there is none at that path.
    pub(super) title: Option<String>,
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
