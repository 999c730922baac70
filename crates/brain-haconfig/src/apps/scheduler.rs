//! The Scheduler integration's schedules, from `.storage/scheduler.storage`.

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Map, Value, json};

use super::Translated;
use super::syntax::{
    condition, is_true, items, number, quoted, text, unknown_condition_on, unsure,
};
use crate::sections::word;

/// One automation for each schedule, whose key is the unique id of the schedule's switch.
pub(crate) fn schedules(data: &Value) -> Vec<Translated> {
    items(data, "schedules").iter().enumerate().map(|(at, stored)| schedule(at, stored)).collect()
}

fn schedule(at: usize, stored: &Value) -> Translated {
    let slots = items(stored, "timeslots");
    let actions = match stored.get("timeslots") {
        Some(_) => slots.iter().flat_map(slot_steps).collect(),
        None => vec![Value::from(UNKNOWN_VALUE)],
    };
    let mut config = Map::from_iter([("actions".to_owned(), actions.into())]);
    // A schedule that is off keeps its triggers, since the file is saved well after its switch
    // moves.
    let tracking = slots.iter().filter(|slot| is_true(slot, "track_conditions"));
    let mut tracked: Vec<_> = tracking
        .flat_map(|slot| items(slot, "conditions"))
        .map(|condition| text(condition, "entity_id").unwrap_or(UNKNOWN_VALUE))
        .collect();
    tracked.sort_unstable();
    tracked.dedup();
    if !tracked.is_empty() {
        let trigger = json!({ "trigger": "state", "entity_id": tracked, "to": null });
        config.insert("triggers".into(), json!([unsure(trigger)]));
    }
    Translated {
        key: word(stored, "schedule_id").unwrap_or_else(|| at.to_string()),
        name: text(stored, "name").map(Into::into),
        config: config.into(),
    }
}

fn slot_steps(slot: &Value) -> Vec<Value> {
    if slot.get("actions").is_none() {
        return vec![UNKNOWN_VALUE.into()];
    }
    let actions = items(slot, "actions").iter().map(action).collect();
    let conditions: Vec<_> = items(slot, "conditions").iter().map(slot_condition).collect();
    if conditions.is_empty() {
        return actions;
    }
    let kind = if text(slot, "condition_type") == Some("and") { "and" } else { "or" };
    vec![json!({ "if": [{ "condition": kind, "conditions": conditions }], "then": actions })]
}

/// Scheduler has Home Assistant render an action's data, so its templates stay as they are.
fn action(stored: &Value) -> Value {
    let Some(name) = text(stored, "action").or_else(|| text(stored, "service")) else {
        return UNKNOWN_VALUE.into();
    };
    let data = match stored.get("service_data") {
        None | Some(Value::Null) => json!({}),
        Some(data @ Value::Object(_)) => data.clone(),
        Some(_) => UNKNOWN_VALUE.into(),
    };
    match stored.get("entity_id").filter(|id| !id.is_null() && *id != "") {
        Some(id) => json!({ "action": name, "target": { "entity_id": id }, "data": data }),
        None => json!({ "action": name, "data": data }),
    }
}

fn slot_condition(stored: &Value) -> Value {
    comparison(stored)
        .map_or_else(|| unknown_condition_on(text(stored, "entity_id")), |test| condition(&test))
}

fn comparison(stored: &Value) -> Option<String> {
    if text(stored, "attribute").is_some_and(|attribute| attribute != "state") {
        return None;
    }
    let state = format!("states({})", quoted(text(stored, "entity_id")?)?);
    let operator = match text(stored, "match_type")? {
        "is" => "==",
        "not" => "!=",
        "below" => "<",
        "above" => ">",
        _ => return None,
    };
    Some(match stored.get("value")? {
        Value::String(value) if operator.ends_with('=') => {
            format!("{state} | lower {operator} {}", quoted(&value.to_lowercase())?)
        }
        // Against a whole number, Scheduler drops the state's decimals.
        value if value.is_i64() => format!("{state} | float | int {operator} {value}"),
        value => format!("{state} | float {operator} {:?}", number(value)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(slot: Value) -> Value {
        let data = json!({ "schedules": [{ "schedule_id": "a1b2c3", "timeslots": [slot] }] });
        let schedule = schedules(&data).remove(0);
        assert_eq!(schedule.key, "a1b2c3");
        schedule.config
    }

    fn open_gate() -> Value {
        json!([{ "service": "cover.open_cover", "entity_id": "cover.gate", "service_data": {} }])
    }

    #[test]
    fn a_plain_slot_is_its_actions() {
        let call = json!({
            "action": "cover.open_cover", "target": { "entity_id": "cover.gate" }, "data": {},
        });
        let slot = json!({ "conditions": [], "actions": open_gate() });
        assert_eq!(config(slot), json!({ "actions": [call] }));
    }

    #[test]
    fn conditions_guard_the_actions_and_trigger_only_when_tracked() {
        let slot = |tracked| {
            json!({
                "conditions": [
                    { "entity_id": "input_boolean.guest", "value": "On", "match_type": "is" },
                    { "entity_id": "sensor.wind", "value": 5, "match_type": "below" },
                    { "entity_id": "sensor.rain", "value": 1, "match_type": "near" },
                ],
                "condition_type": "and", "track_conditions": tracked, "actions": open_gate(),
            })
        };
        let tests = json!([
            condition("states('input_boolean.guest') | lower == 'on'"),
            condition("states('sensor.wind') | float | int < 5"),
            unknown_condition_on(["sensor.rain"]),
        ]);
        let untracked = config(slot(false));
        assert_eq!(untracked["actions"][0]["if"][0]["conditions"], tests);
        assert_eq!(untracked.get("triggers"), None);
        assert_eq!(config(slot(true))["triggers"][0]["entity_id"][0], "input_boolean.guest");
    }

    #[test]
    fn what_is_garbled_is_unknown() {
        for slot in [json!(3), json!({ "actions": [{}] }), json!({ "actions": "x" })] {
            assert_eq!(config(slot), json!({ "actions": [UNKNOWN_VALUE] }));
        }
        assert!(schedules(&json!([1])).is_empty());
    }
}
