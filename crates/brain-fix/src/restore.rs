//! Setting a device back to a state that was recorded.

use brain_policy::ContractCall;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What Put them back did for one device.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restored {
    /// The entity that was to be set back.
    pub entity_id: String,
    /// Whether it was read again and found as it was.
    pub is_back: bool,
    /// Whether it was left alone.
    pub skipped: bool,
    /// What happened, in words for the owner.
    pub text: String,
}

impl Restored {
    /// The result for a device that was tried and is not back.
    pub fn new(entity_id: &str, text: String) -> Self {
        Self { entity_id: entity_id.into(), is_back: false, skipped: false, text }
    }
}

fn state_of(state: &Value) -> &str {
    state.get("state").and_then(Value::as_str).unwrap_or_default()
}

/// The attributes that a call sets again, each with the call's name for it.
fn settings(domain: &str, was: &Value) -> Vec<(&'static str, &'static str, Value)> {
    let attribute =
        |name: &str| was.get("attributes")?.get(name).filter(|it| !it.is_null()).cloned();
    let colour = match attribute("color_mode").as_ref().and_then(Value::as_str) {
        Some("color_temp") => "color_temp_kelvin",
        Some("hs") => "hs_color",
        Some("xy") => "xy_color",
        Some("rgb") => "rgb_color",
        Some("rgbw") => "rgbw_color",
        Some("rgbww") => "rgbww_color",
        _ => "",
    };
    let names = match (domain, state_of(was)) {
        (_, "off") => Vec::new(),
        ("light", _) => vec![("brightness", "brightness"), (colour, colour)],
        ("fan", _) => vec![("percentage", "percentage")],
        ("cover" | "valve", _) => vec![("current_position", "position")],
        ("climate", _) => {
            ["temperature", "target_temp_low", "target_temp_high"].map(|it| (it, it)).into()
        }
        ("media_player", _) => vec![("volume_level", "volume_level")],
        _ => Vec::new(),
    };
    names.into_iter().filter_map(|(name, key)| Some((name, key, attribute(name)?))).collect()
}

/// The calls that set `id` to the state `was`. `None` if there is no such call.
pub fn calls_to_restore(id: &str, was: &Value) -> Option<Vec<ContractCall>> {
    let (domain, _) = id.split_once('.')?;
    let state = state_of(was);
    let call = |service: &str, data: Map<String, Value>| {
        let mut call = ContractCall::new(&format!("{domain}.{service}"), &[id]);
        call.data = data;
        call
    };
    let with =
        |service, key: &str| call(service, [(key.to_owned(), state.into())].into_iter().collect());
    let plain = |service: &str| call(service, Map::new());
    let values: Map<_, _> =
        settings(domain, was).into_iter().map(|(_, key, value)| (key.into(), value)).collect();
    let and_values = |first, service| {
        [first]
            .into_iter()
            .chain((!values.is_empty()).then(|| call(service, values.clone())))
            .collect()
    };
    Some(match (domain, state) {
        (_, "unavailable" | "unknown" | "") => return None,
        ("climate", _) => and_values(with("set_hvac_mode", "hvac_mode"), "set_temperature"),
        (
            "light" | "fan" | "switch" | "input_boolean" | "automation" | "humidifier" | "siren",
            "on" | "off",
        )
        | ("media_player", "off") => {
            vec![call(&format!("turn_{state}"), values)]
        }
        ("media_player", "playing") => and_values(plain("media_play"), "volume_set"),
        ("media_player", "paused") => and_values(plain("media_pause"), "volume_set"),
        ("media_player", "on" | "idle") => and_values(plain("turn_on"), "volume_set"),
        ("cover" | "valve", "closed") => vec![plain(&format!("close_{domain}"))],
        ("cover" | "valve", "open") if values.is_empty() => vec![plain(&format!("open_{domain}"))],
        ("cover" | "valve", "open") => vec![call(&format!("set_{domain}_position"), values)],
        ("lock", "locked") => vec![plain("lock")],
        ("lock", "unlocked" | "open") => vec![plain("unlock")],
        ("alarm_control_panel", "disarmed") => vec![plain("alarm_disarm")],
        ("alarm_control_panel", _) => {
            vec![plain(&format!("alarm_arm_{}", state.strip_prefix("armed_")?))]
        }
        ("number" | "input_number" | "text" | "input_text", _) => vec![with("set_value", "value")],
        ("select" | "input_select", _) => vec![with("select_option", "option")],
        _ => return None,
    })
}

/// Whether `id`, which is `now`, is as it `was`. Devices round what they are given.
pub fn is_back(id: &str, was: &Value, now: &Value) -> bool {
    fn is_near(one: &Value, other: &Value) -> bool {
        match (one, other) {
            (Value::Array(one), Value::Array(other)) => {
                one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_near(a, b))
            }
            _ => one
                .as_f64()
                .zip(other.as_f64())
                .map_or(one == other, |(a, b)| (a - b).abs() <= a.abs() * 0.01 + 0.01),
        }
    }
    let settings = settings(id.split('.').next().unwrap_or_default(), was);
    let holds = |(name, _, value): &(&str, _, Value)| {
        now.get("attributes").and_then(|it| it.get(name)).is_some_and(|it| is_near(value, it))
    };
    state_of(was) == state_of(now) && settings.iter().all(holds)
}
