//! The states that a command leaves an entity in.

use super::Command;
use crate::value::Val;

/// One state that an entity takes, for good or in passing.
#[derive(Debug, Clone)]
pub(crate) struct Outcome {
    /// `Val::Undefined` when only attributes change.
    pub(crate) state: Val,
    pub(crate) sure: bool,
    /// Whether it comes only once a timer has run down.
    pub(crate) is_later: bool,
}

fn surely(state: impl Into<Val>) -> Vec<Outcome> {
    let state = state.into();
    let sure = !matches!(state, Val::Any | Val::OneOf(_));
    vec![Outcome { state, sure, is_later: false }]
}

fn maybe(states: &[&str]) -> Vec<Outcome> {
    states
        .iter()
        .map(|state| Outcome { state: (*state).into(), sure: false, is_later: false })
        .collect()
}

fn through(passing: &[&str], end: &str) -> Vec<Outcome> {
    [surely(end), maybe(passing)].concat()
}

fn surely_later(state: &str) -> Vec<Outcome> {
    vec![Outcome { state: state.into(), sure: true, is_later: true }]
}

fn maybe_later(state: &str) -> Vec<Outcome> {
    vec![Outcome { state: state.into(), sure: false, is_later: true }]
}

fn attributes_only() -> Vec<Outcome> {
    vec![Outcome { state: Val::Undefined, sure: true, is_later: false }]
}

/// A value as the text of a state.
fn as_state(value: &Val) -> Val {
    value.map(|value| match value {
        Val::Undefined => Val::Any,
        value => value.printed().map_or(Val::Any, Val::Text),
    })
}

/// Whether the data give zero for one of `keys`; `None` if they may.
pub(crate) fn is_zero(command: &Command, keys: &[&str]) -> Option<bool> {
    crate::value::any(keys.iter().map(|key| {
        command.data.get(key).agreed(|value| match value {
            Val::Undefined => Some(false),
            // Home Assistant rounds to a whole number.
            value => value
                .number()
                .and_then(|n| if n == 0.0 { Some(true) } else { (n >= 1.0).then_some(false) }),
        })
    }))
}

/// Whether a command that would switch a light or fan on switches it off instead.
pub(crate) fn dims_to_off(command: &Command) -> Option<bool> {
    let steps_down = ["brightness_step", "brightness_step_pct"].iter().any(|key| {
        let step = command.data.get(key);
        *step != Val::Undefined && step.number().is_none_or(|step| step < 0.0)
    });
    let zero = is_zero(command, &["brightness", "brightness_pct", "white", "percentage"]);
    if steps_down { None } else { zero }
}

pub(crate) fn outcomes(command: &Command) -> Vec<Outcome> {
    let data = &command.data;
    match (command.domain.as_str(), command.service.as_str()) {
        ("lock", "lock") => through(&["locking", "jammed"], "locked"),
        ("lock", "unlock") => through(&["unlocking", "jammed"], "unlocked"),
        ("lock", "open") => maybe(&["opening", "open", "unlocking", "unlocked", "jammed"]),
        ("cover", "open_cover") | ("valve", "open_valve") => through(&["opening"], "open"),
        ("cover", "close_cover") | ("valve", "close_valve") => through(&["closing"], "closed"),
        ("cover", "set_cover_position") | ("valve", "set_valve_position") => {
            match is_zero(command, &["position"]) {
                Some(true) => through(&["closing"], "closed"),
                Some(false) => through(&["opening", "closing"], "open"),
                None => maybe(&["opening", "open", "closing", "closed"]),
            }
        }
        ("cover" | "valve", _) => maybe(&["opening", "open", "closing", "closed"]),
        ("alarm_control_panel", "alarm_disarm") => through(&["disarming"], "disarmed"),
        // An alarm may go back to being disarmed once it has sounded.
        ("alarm_control_panel", "alarm_trigger") => through(&["pending", "disarmed"], "triggered"),
        ("alarm_control_panel", service) if let Some(mode) = service.strip_prefix("alarm_arm_") => {
            through(&["arming", "pending"], &format!("armed_{mode}"))
        }
        // Their state is the time they were last used.
        ("button" | "input_button", "press") | ("scene", "turn_on") => {
            surely(Val::Starts("20".into()))
        }
        ("script", "turn_off") => maybe(&["off"]),
        ("script", _) => [surely("on"), surely("off")].concat(),
        ("automation", "trigger") => attributes_only(),
        ("select" | "input_select", "select_option") => surely(as_state(data.get("option"))),
        ("text" | "input_text", "set_value") => surely(as_state(data.get("value"))),
        // Each kind stores a number in its own way, and templates compare the text.
        (domain @ ("number" | "input_number" | "counter"), "set_value") => {
            let Some(number) = data.get("value").number().filter(|number| number.abs() < 1e15)
            else {
                return surely(Val::Any);
            };
            let whole = as_state(&Val::Int(number as i64));
            let real = as_state(&Val::float(number));
            let state = match domain {
                "counter" => whole,
                "input_number" => real,
                _ => whole.or(&real),
            };
            vec![Outcome { state, sure: true, is_later: false }]
        }
        ("timer", "start") => [surely("active"), surely_later("idle")].concat(),
        ("timer", "change") => [attributes_only(), maybe_later("idle")].concat(),
        ("timer", super::ANY) => [surely(Val::Any), maybe_later("idle")].concat(),
        ("water_heater", "set_operation_mode") => surely(as_state(data.get("operation_mode"))),
        ("water_heater", "set_temperature") if *data.get("operation_mode") != Val::Undefined => {
            surely(as_state(data.get("operation_mode")))
        }
        ("timer", "pause") => maybe(&["paused"]),
        ("timer", "cancel" | "finish") => maybe(&["idle"]),
        ("climate", "set_hvac_mode") => surely(as_state(data.get("hvac_mode"))),
        ("climate", "set_temperature") if *data.get("hvac_mode") != Val::Undefined => {
            surely(as_state(data.get("hvac_mode")))
        }
        ("climate", "set_temperature" | "set_fan_mode" | "set_humidity" | "set_swing_mode")
        | ("humidifier", "set_humidity" | "set_mode")
        | ("water_heater", "set_temperature")
        | ("fan", "oscillate" | "set_direction")
        | ("media_player", "volume_set" | "volume_up" | "volume_down" | "volume_mute")
        | ("camera", "snapshot")
        | ("remote", "send_command") => attributes_only(),
        ("climate", "turn_on") => maybe(&["heat", "cool", "heat_cool", "auto", "dry", "fan_only"]),
        ("media_player", "media_play") => {
            [through(&["buffering", "on"], "playing"), maybe_later("idle")].concat()
        }
        ("media_player", "media_pause") => through(&["idle"], "paused"),
        ("media_player", "media_stop") => maybe(&["idle", "on", "off", "standby", "paused"]),
        ("media_player", "turn_on" | "play_media") => {
            maybe(&["on", "idle", "playing", "paused", "buffering"])
        }
        ("media_player", "turn_off") => through(&["standby", "idle", "unavailable"], "off"),
        ("climate" | "water_heater", "turn_off") => surely("off"),
        ("siren", "turn_on") if *data.get("duration") != Val::Undefined => {
            [surely("on"), maybe_later("off")].concat()
        }
        (domain, service) if is_on_or_off(domain) => match (service, dims_to_off(command)) {
            ("turn_off", _) | ("turn_on" | "set_percentage", Some(true)) => surely("off"),
            ("turn_on" | "set_percentage", Some(false)) => surely("on"),
            _ => maybe(&["on", "off"]),
        },
        _ => surely(Val::Any),
    }
}

fn is_on_or_off(domain: &str) -> bool {
    matches!(
        domain,
        "light"
            | "switch"
            | "fan"
            | "input_boolean"
            | "siren"
            | "humidifier"
            | "remote"
            | "automation"
    )
}

/// Whether a command locks, closes or arms.
pub(crate) fn secures(command: &Command) -> bool {
    match (command.domain.as_str(), command.service.as_str()) {
        ("lock", "lock")
        | ("cover", "close_cover" | "close_cover_tilt")
        | ("valve", "close_valve") => true,
        ("cover", "set_cover_position") | ("valve", "set_valve_position") => {
            is_zero(command, &["position"]) == Some(true)
        }
        ("alarm_control_panel", service) => service.starts_with("alarm_arm_"),
        _ => false,
    }
}

/// Whether a command does nothing but unlock, open or disarm.
pub(crate) fn opens(command: &Command) -> bool {
    matches!(
        (command.domain.as_str(), command.service.as_str()),
        ("lock", "unlock" | "open")
            | ("cover", "open_cover")
            | ("valve", "open_valve")
            | ("alarm_control_panel", "alarm_disarm")
    )
}

/// The command that locks or closes an entity of `domain`.
pub(crate) fn securing(domain: &str) -> Option<Command> {
    let services = super::services_of(domain).iter();
    services.map(|service| Command::new(domain, service, Default::default())).find(secures)
}
