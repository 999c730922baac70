//! Triggers and conditions that are named for a purpose, such as `light.turned_on`, and those of
//! devices, whose types have much the same names.

use serde_json::{Value, json};

use super::filter::{Range, StateFilter, Watched, texts};
use crate::json::text;
use crate::value::Val;

#[rustfmt::skip]
const ARMED: &[&str] = &[
    "armed_away", "armed_home", "armed_night", "armed_vacation", "armed_custom_bypass",
];

/// What a trigger or condition called `integration.name` watches, and whether its filter is all
/// that decides.
pub(super) fn watched(integration: &str, name: &str, config: &Value) -> (Watched, bool) {
    let (filter, sure) = match config.get("threshold") {
        Some(threshold) => (by_number(integration, name, threshold), false),
        None => by_name(integration, &without_is(name), config),
    };
    let target = match config.get("target") {
        Some(target) => target.clone(),
        None if name.starts_with("occupancy_") => json!({ "entity_id": config.get("zone") }),
        None => {
            json!({ "entity_id": config.get("entity_id"), "device_id": config.get("device_id") })
        }
    };
    let is_for_each = matches!(text(config, "behavior"), None | Some("each" | "any"));
    let watched = Watched::new(&target, &domains(integration), &classes(integration, name), filter);
    (watched, sure && is_for_each)
}

/// The same, for a device's trigger or condition that names an entity.
pub(super) fn watched_on_device(config: &Value) -> (Watched, bool) {
    let domain = text(config, "domain").unwrap_or_default();
    let kind = without_is(text(config, "type").unwrap_or_default());
    let in_range = |attribute: Option<&str>| {
        let filter = StateFilter { range: Range::new(config), ..StateFilter::default() };
        (StateFilter { attribute: attribute.map(Into::into), ..filter }, false)
    };
    let (filter, sure) = match (domain, kind.as_str()) {
        ("sensor", _) => in_range(None),
        ("cover", "position") => in_range(Some("current_position")),
        ("binary_sensor", kind) => {
            let is_off = kind != "not_locked"
                && (kind.starts_with("no_")
                    || kind.starts_with("not_")
                    || matches!(kind, "off" | "turned_off" | "locked"));
            (StateFilter::to(&[if is_off { "off" } else { "on" }]), false)
        }
        ("cover", "opened" | "open") => (StateFilter::to(&["open"]), true),
        ("cover", state @ ("closed" | "opening" | "closing")) => (StateFilter::to(&[state]), true),
        ("lock", state) => (StateFilter::to(&[state]), true),
        ("media_player", "turned_on" | "on") => (StateFilter::to(&["on"]), false),
        ("device_tracker", "enters") => (StateFilter::in_zone(text(config, "zone")), false),
        ("device_tracker", "leaves") => (StateFilter::outside_zone(text(config, "zone")), false),
        ("select", "current_option_changed") | ("climate", "hvac_mode_changed") => {
            (by_option(config, "to"), false)
        }
        ("vacuum", "cleaning") => (StateFilter::to(&["cleaning", "returning"]), false),
        (_, kind) => by_name(domain, kind, config),
    };
    let domains = Some(domain).filter(|it| crate::ids::is_entity_domain(it));
    let target = json!({ "entity_id": config.get("entity_id") });
    (Watched::new(&target, domains.as_slice(), &[], filter), sure)
}

/// A condition's name, as the trigger for the same state would have it.
fn without_is(name: &str) -> String {
    name.strip_prefix("is_").unwrap_or(name).replace("_is_", "_")
}

/// The domains whose entities it can be about. Empty if not known.
fn domains(integration: &str) -> Vec<&str> {
    match integration {
        "switch" => vec!["switch", "input_boolean"],
        "button" => vec!["button", "input_button", "event"],
        "select" => vec!["select", "input_select"],
        "text" => vec!["text", "input_text"],
        "door" | "garage_door" | "gate" | "window" => vec!["binary_sensor", "cover"],
        "doorbell" => vec!["event"],
        "zone" => vec!["person", "device_tracker", "zone"],
        "temperature" | "humidity" => {
            vec!["sensor", "climate", "humidifier", "water_heater", "weather"]
        }
        "air_quality" | "battery" | "illuminance" | "moisture" | "motion" | "occupancy"
        | "power" | "vibration" => vec!["sensor", "binary_sensor"],
        "webostv" | "samsungtv" | "lg_netcast" => vec!["media_player", "remote"],
        domain if crate::ids::is_entity_domain(domain) => vec![domain],
        _ => Vec::new(),
    }
}

/// The device classes that it is limited to. Empty if any will do.
fn classes<'a>(integration: &'a str, name: &'a str) -> Vec<&'a str> {
    match integration {
        "garage_door" => vec!["garage", "garage_door"],
        "door" | "gate" | "window" | "motion" | "occupancy" | "vibration" => vec![integration],
        "cover" => name.split_once('_').map(|(class, _)| class).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn by_option(config: &Value, key: &str) -> StateFilter {
    let to = config.get(key).filter(|given| !given.is_null()).map(|given| texts(Some(given)));
    StateFilter { needs_new_value: to.is_some(), to, ..StateFilter::default() }
}

fn by_name(integration: &str, name: &str, config: &Value) -> (StateFilter, bool) {
    let surely = |states: &[&str]| (StateFilter::to(states), true);
    let maybe = |states: &[&str]| (StateFilter::to(states), false);
    let any_change = || StateFilter { needs_new_value: true, ..StateFilter::default() };
    let all_but = |states: &[&str]| {
        (StateFilter { not_to: StateFilter::to(states).to, ..any_change() }, false)
    };
    let deaf_to = |services| (StateFilter { deaf_to: services, ..StateFilter::default() }, false);
    let option = |key| (by_option(config, key), false);
    let attribute = |name| (by_option(config, name).of_attribute(name), false);
    let counting =
        |above, below| (StateFilter { range: Some(Range { above, below }), ..any_change() }, false);
    match (integration, name) {
        ("climate" | "water_heater" | "media_player", "turned_on" | "on") => all_but(&["off"]),
        ("media_player", "turned_off") => maybe(&["off", "standby"]),
        ("media_player", "started_playing") => surely(&["playing", "buffering"]),
        ("media_player", "playing") => surely(&["playing"]),
        ("media_player", "paused_playing" | "paused") => maybe(&["paused"]),
        ("media_player", "stopped_playing") => maybe(&["idle", "off", "on"]),
        ("media_player", "not_playing") => all_but(&["playing"]),
        ("media_player", "current_source") => attribute("source"),
        ("zone", "entered" | "in_zone") => (StateFilter::in_zone(text(config, "zone")), false),
        ("zone", "left" | "not_in_zone") => {
            (StateFilter::outside_zone(text(config, "zone")), false)
        }
        ("zone", "occupancy_detected") => counting(0.0, f64::INFINITY),
        ("zone", _) => counting(f64::NEG_INFINITY, 1.0),
        (_, "turned_on" | "on" | "detected") => surely(&["on"]),
        (_, "turned_off" | "off" | "cleared" | "not_detected") => surely(&["off"]),
        ("lock", "opened") => surely(&["open"]),
        ("alarm_control_panel", "armed") => surely(ARMED),
        ("lock" | "alarm_control_panel", state) => surely(&[state]),
        ("timer", "started" | "restarted" | "active") => maybe(&["active"]),
        ("timer", "paused" | "idle") => maybe(&[name]),
        ("timer", "finished") => {
            (StateFilter { deaf_to: &["cancel"], ..maybe(&["idle"]).0 }, false)
        }
        ("timer", "cancelled") => {
            (StateFilter { deaf_to: &["start", "finish", "change"], ..maybe(&["idle"]).0 }, false)
        }
        ("timer", _) => deaf_to(&["cancel", "finish", "pause"]),
        ("todo", "item_added") => {
            deaf_to(&["update_item", "remove_item", "remove_completed_items"])
        }
        ("todo", "item_removed") => deaf_to(&["add_item", "update_item"]),
        ("todo", "item_completed") => {
            deaf_to(&["add_item", "remove_item", "remove_completed_items"])
        }
        ("todo", "all_completed") => counting(f64::NEG_INFINITY, 1.0),
        ("counter", "incremented") => deaf_to(&["decrement"]),
        ("counter", "decremented") => deaf_to(&["increment"]),
        ("counter", "maximum_reached") => {
            (StateFilter { limit: Some("maximum"), ..deaf_to(&["decrement"]).0 }, false)
        }
        ("counter", "minimum_reached") => {
            (StateFilter { limit: Some("minimum"), ..deaf_to(&["increment"]).0 }, false)
        }
        ("counter", "reset") => (StateFilter { limit: Some("initial"), ..any_change() }, false),
        ("select", "option_selected" | "selected_option") => option("option"),
        ("text", "equal_to") => option("value"),
        ("climate", "hvac_mode_changed" | "hvac_mode") => option("hvac_mode"),
        ("climate", "preset_mode") => attribute("preset_mode"),
        ("water_heater", "operation_mode_changed" | "operation_mode") => option("operation_mode"),
        ("humidifier", "mode_changed" | "mode") => attribute("mode"),
        ("device_tracker", "home") => maybe(&["home"]),
        ("device_tracker", "not_home") => all_but(&["home"]),
        (_, "pressed" | "activated" | "selection_changed" | "changed_states") => {
            (any_change(), true)
        }
        ("text", "changed") => (any_change(), false),
        _ if name.ends_with("opened") => surely(&["open", "opening", "on"]),
        // A cover that is on its way in either direction is not closed.
        _ if name.ends_with("open") => all_but(&["closed", "off"]),
        _ if name.ends_with("closed") => surely(&["closed", "off"]),
        _ => (StateFilter::default(), false),
    }
}

/// For one that compares a number with a threshold.
fn by_number(integration: &str, name: &str, threshold: &Value) -> StateFilter {
    // The attribute that holds the number, and what 100 comes to there.
    let (attribute, hundred) = match integration {
        "light" => (Some("brightness"), 255.0),
        "media_player" => (Some("volume_level"), 1.0),
        _ if name.contains("target_humidity") => (Some("humidity"), 100.0),
        _ if name.contains("target_temperature") => (Some("temperature"), 100.0),
        "temperature" | "humidity" | "counter" | "todo" | "battery" | "illuminance"
        | "moisture" => (None, 100.0),
        // The others convert units, or read different attributes in different domains.
        _ => return StateFilter::default(),
    };
    let limit = |key: &str| {
        let limit = threshold.get(key).filter(|limit| limit.get("entity").is_none())?;
        Some(Val::from_json(limit.get("number")?).number()? * hundred / 100.0)
    };
    let range = match text(threshold, "type") {
        Some("above") => limit("value").map(|above| Range { above, below: f64::INFINITY }),
        Some("below") => limit("value").map(|below| Range { above: f64::NEG_INFINITY, below }),
        Some("between") => limit("value_min")
            .zip(limit("value_max"))
            .map(|(least, most)| Range { above: least - 1e-9, below: most + 1e-9 }),
        _ => None,
    };
    let mut limits = ["value", "value_min"].iter().filter_map(|key| threshold.get(key));
    StateFilter {
        attribute: attribute.map(Into::into),
        range,
        unit: limits
            .find_map(|limit| text(limit, "unit_of_measurement"))
            .filter(|_| integration == "temperature" || name.contains("temperature"))
            .map(Into::into),
        is_for_sensors: matches!(integration, "temperature" | "humidity"),
        ..StateFilter::default()
    }
}
