//! The attributes of a device that a call can set, and how two readings of them compare.
//!
//! They are those that Home Assistant's `reproduce_state` modules set for a scene, and the few
//! others that an action sets.

use serde_json::Value;

/// One attribute that a call can set.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Setting {
    pub(crate) attribute: &'static str,
    /// What the owner calls it.
    pub(crate) name: &'static str,
    /// How far a device may round what it is given.
    tolerance: f64,
}

const fn exact(attribute: &'static str, name: &'static str) -> Setting {
    near(attribute, name, 0.0)
}

const fn near(attribute: &'static str, name: &'static str, tolerance: f64) -> Setting {
    Setting { attribute, name, tolerance }
}

/// Many lights keep whole percents, each of which is 2.55 of these steps.
pub(crate) const BRIGHTNESS: Setting = near("brightness", "brightness", 2.0);
pub(crate) const COLOUR_MODE: Setting = exact("color_mode", "colour mode");
pub(crate) const EFFECT: Setting = exact("effect", "effect");
pub(crate) const SPEED: Setting = near("percentage", "speed", 0.5);
pub(crate) const PRESET: Setting = exact("preset_mode", "preset");
pub(crate) const OSCILLATION: Setting = exact("oscillating", "oscillation");
pub(crate) const DIRECTION: Setting = exact("direction", "direction");
pub(crate) const POSITION: Setting = near("current_position", "position", 1.0);
pub(crate) const TILT: Setting = near("current_tilt_position", "tilt", 1.0);
pub(crate) const TEMPERATURES: [Setting; 3] = [
    near("temperature", "target temperature", 0.05),
    near("target_temp_low", "lower target temperature", 0.05),
    near("target_temp_high", "upper target temperature", 0.05),
];
pub(crate) const HUMIDITY: Setting = near("humidity", "target humidity", 0.05);
pub(crate) const FAN_MODE: Setting = exact("fan_mode", "fan mode");
pub(crate) const SWING: Setting = exact("swing_mode", "swing");
pub(crate) const HORIZONTAL_SWING: Setting = exact("swing_horizontal_mode", "horizontal swing");
pub(crate) const MODE: Setting = exact("mode", "mode");
pub(crate) const AWAY_MODE: Setting = exact("away_mode", "away mode");
pub(crate) const SOURCE: Setting = exact("source", "source");
pub(crate) const SOUND_MODE: Setting = exact("sound_mode", "sound mode");
pub(crate) const VOLUME: Setting = near("volume_level", "volume", 0.006);
pub(crate) const MUTE: Setting = exact("is_volume_muted", "mute");
pub(crate) const SHUFFLE: Setting = exact("shuffle", "shuffle");
pub(crate) const REPEAT: Setting = exact("repeat", "repeat");
pub(crate) const MEDIA: Setting = exact("media_content_id", "media");
pub(crate) const GROUP: Setting = exact("group_members", "group");
pub(crate) const SUCTION: Setting = exact("fan_speed", "fan speed");
pub(crate) const ACTIVITY: Setting = exact("current_activity", "activity");
pub(crate) const OPTIONS: Setting = exact("options", "list of options");
pub(crate) const TIMER_END: Setting = exact("finishes_at", "end");
pub(crate) const TIME_LEFT: Setting = exact("remaining", "time left");

/// The attribute that holds a light's colour in this mode. Its others are worked out from that one.
pub(crate) fn colour_in(mode: &str) -> Option<Setting> {
    Some(match mode {
        // One mired is 42 K at the cold end of the range.
        "color_temp" => near("color_temp_kelvin", "colour temperature", 45.0),
        "hs" => near("hs_color", "colour", 1.5),
        "xy" => near("xy_color", "colour", 0.005),
        "rgb" => near("rgb_color", "colour", 2.0),
        "rgbw" => near("rgbw_color", "colour", 2.0),
        "rgbww" => near("rgbww_color", "colour", 2.0),
        _ => return None,
    })
}

fn is_near(one: &Value, other: &Value, tolerance: f64) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_near(a, b, tolerance))
        }
        _ => match one.as_f64().zip(other.as_f64()) {
            Some((one, other)) => (one - other).abs() <= tolerance,
            None => one == other,
        },
    }
}

impl Setting {
    /// The attribute in a state object, which is null where the device has it and it is not set.
    pub(crate) fn recorded_in(self, state: &Value) -> Option<&Value> {
        state.get("attributes")?.get(self.attribute)
    }

    pub(crate) fn value_in(self, state: &Value) -> Option<&Value> {
        self.recorded_in(state).filter(|value| !value.is_null())
    }

    pub(crate) fn differs(self, was: &Value, now: &Value) -> bool {
        let Some(earlier) = self.recorded_in(was) else { return false };
        match (earlier, self.value_in(now)) {
            // A device may not have known a value yet, but no effect and no preset are choices.
            (Value::Null, Some(later)) if self == EFFECT || self == PRESET => {
                !matches!(later.as_str().map(str::to_lowercase).as_deref(), Some("off" | "none"))
            }
            (Value::Null, _) => false,
            (_, later) => later.is_none_or(|later| !is_near(earlier, later, self.tolerance)),
        }
    }
}
