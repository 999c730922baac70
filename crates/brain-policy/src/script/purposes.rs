//! Device triggers, and triggers named for a purpose, such as `light.turned_on`.

/// The domains whose entities can set off a trigger of this integration. Empty if not known.
pub(super) fn domains(integration: &str) -> Vec<&str> {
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

/// The device classes that such a trigger is limited to. Empty if any will do.
pub(super) fn device_classes<'a>(integration: &'a str, name: &'a str) -> Vec<&'a str> {
    match integration {
        "garage_door" => vec!["garage", "garage_door"],
        "door" | "gate" | "window" | "motion" | "occupancy" | "vibration" => vec![integration],
        "cover" => name.rsplit_once('_').map(|(class, _)| class).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// The states that set such a trigger off, and whether each of them surely does. `None` for one
/// that depends on more than the state.
pub(super) fn states(integration: &str, name: &str) -> Option<(Vec<String>, bool)> {
    let surely = |states: &[&str]| Some((states.iter().map(|&state| state.into()).collect(), true));
    let maybe = |states: &[&str]| surely(states).map(|(states, _)| (states, false));
    match (integration, name) {
        ("climate" | "water_heater" | "media_player", "turned_on") => None,
        ("media_player", "turned_off") => maybe(&["off", "standby"]),
        ("media_player", "started_playing" | "playing") => surely(&["playing", "buffering"]),
        (_, "turned_on" | "detected") => surely(&["on"]),
        (_, "turned_off" | "cleared") => surely(&["off"]),
        ("lock", "opened") => surely(&["open"]),
        ("lock", state) => surely(&[state]),
        ("alarm_control_panel", "armed") => surely(&[
            "armed_away",
            "armed_home",
            "armed_night",
            "armed_vacation",
            "armed_custom_bypass",
        ]),
        ("alarm_control_panel", state) => surely(&[state]),
        ("binary_sensor", _) => None,
        ("timer", "started" | "restarted") => maybe(&["active"]),
        ("timer", "finished" | "cancelled") => maybe(&["idle"]),
        ("cover", "opening" | "closing") => surely(&[name]),
        _ if name.ends_with("opened") => surely(&["open", "opening", "on"]),
        _ if name.ends_with("closed") => surely(&["closed", "off"]),
        _ => None,
    }
}

/// Whether every change of state sets such a trigger off.
pub(super) fn fires_on_every_change(name: &str) -> bool {
    matches!(name, "pressed" | "activated" | "selection_changed" | "changed_states")
}
