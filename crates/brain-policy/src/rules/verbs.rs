//! What a rule can forbid, and whether a command does it.

use serde::{Deserialize, Serialize};

use crate::services::{ANY, Command, dims_to_off, is_zero};
use crate::value::{self, Val, not};

/// A verb of a rule. Pins store these by name, so none may be renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verb {
    On,
    Off,
    Open,
    Close,
    Unlock,
    Lock,
    Arm,
    Disarm,
    Play,
    Pause,
    Mute,
    Unmute,
    Press,
    /// Set its temperature, brightness, volume, speed or position.
    Adjust,
    Change,
    ArmAway,
    ArmHome,
    ArmNight,
    /// Put a thermostat in a mode in which it heats.
    Heat,
    Cool,
    Look,
    Notify,
    Announce,
    Delete,
    Restart,
}

/// The values that a rule forbids: those above one bound and those below another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) above: Option<Bound>,
    pub(crate) below: Option<Bound>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bound {
    pub(crate) value: f64,
    /// Whether the value itself is forbidden too.
    pub(crate) included: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum BannedAct {
    Do(Verb),
    /// Any change that is not this one.
    AllBut(Verb),
    Exceed(Limits),
}

impl From<Verb> for BannedAct {
    fn from(verb: Verb) -> Self {
        Self::Do(verb)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Degrees,
    Percent,
    /// A number helper's own.
    Plain,
}

/// The unit of the one value that a rule can limit on an entity of `domain`.
pub(crate) fn unit_of(domain: &str) -> Option<Unit> {
    match domain {
        "climate" | "water_heater" => Some(Unit::Degrees),
        "light" | "fan" | "cover" | "valve" | "media_player" | "humidifier" => Some(Unit::Percent),
        "number" | "input_number" => Some(Unit::Plain),
        _ => None,
    }
}

impl Verb {
    pub(crate) const NAMES: [(Self, &'static str); 25] = [
        (Self::On, "turn on"),
        (Self::Off, "turn off"),
        (Self::Open, "open"),
        (Self::Close, "close"),
        (Self::Unlock, "unlock"),
        (Self::Lock, "lock"),
        (Self::Arm, "arm"),
        (Self::Disarm, "disarm"),
        (Self::Play, "play"),
        (Self::Pause, "pause"),
        (Self::Mute, "mute"),
        (Self::Unmute, "unmute"),
        (Self::Press, "press"),
        (Self::Adjust, "adjust"),
        (Self::Change, "change"),
        (Self::ArmAway, "arm away"),
        (Self::ArmHome, "arm home"),
        (Self::ArmNight, "arm night"),
        (Self::Heat, "heat"),
        (Self::Cool, "cool"),
        (Self::Look, "look"),
        (Self::Notify, "notify"),
        (Self::Announce, "announce"),
        (Self::Delete, "delete"),
        (Self::Restart, "restart"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(verb, _)| *verb == self).map_or("", |(_, name)| name)
    }

    /// What must not be done for a thing to stay in the state that this verb leads to.
    pub(crate) fn opposite(self) -> Option<Self> {
        use Verb::*;
        let pairs = [
            (On, Off),
            (Open, Close),
            (Unlock, Lock),
            (Arm, Disarm),
            (Play, Pause),
            (Mute, Unmute),
        ];
        pairs.iter().find_map(|&(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) })
    }

    /// The verb as it applies to an entity of `domain`: to open a lock is to unlock it.
    pub(crate) fn for_domain(self, domain: &str) -> Option<Self> {
        use Verb::*;
        let services = crate::services::services_of(domain);
        match (self, domain) {
            (Change, _) if !services.is_empty() => Some(Change),
            (Adjust, "select" | "input_select") => Some(Change),
            (Adjust, _) => unit_of(domain).map(|_| Adjust),
            (ArmAway | ArmHome | ArmNight, "alarm_control_panel")
            | (Heat | Cool, "climate")
            | (Look, "camera")
            | (Notify, "notify")
            | (Announce, "media_player" | "assist_satellite")
            | (Delete, _) => Some(self),
            (Open | Unlock, "lock") => Some(Unlock),
            (Close | Lock, "lock") => Some(Lock),
            (Open | Close, "cover" | "valve") => Some(self),
            (On, "valve") => Some(Open),
            (Off, "valve") => Some(Close),
            (On | Arm, "alarm_control_panel") => Some(Arm),
            (Off | Disarm, "alarm_control_panel") => Some(Disarm),
            (Play | Pause | Mute | Unmute, "media_player") => Some(self),
            (Press | On, "button" | "input_button") => Some(Press),
            (On | Off, "vacuum" | "lawn_mower") => Some(self),
            (On, _) if services.contains(&"turn_on") => Some(On),
            (Off, _) if services.contains(&"turn_off") => Some(Off),
            _ => None,
        }
    }

    fn is_done_by(self, command: &Command) -> Option<bool> {
        use Verb::*;
        let service = command.service.as_str();
        let data = &command.data;
        let heats = || {
            data.get("hvac_mode").agreed(|mode| match mode {
                Val::Undefined => Some(false),
                mode => mode.as_text().map(|mode| mode != "off"),
            })
        };
        let turns_heating_off = || data.get("hvac_mode").equals(&"off".into());
        let is_mode_among = |modes: &[&str]| {
            data.get("hvac_mode").agreed(|mode| match mode {
                Val::Undefined => Some(false),
                mode => mode.as_text().map(|mode| modes.contains(&mode)),
            })
        };
        match (self, service) {
            (Change, _) => Some(service != "look"),
            (Heat, "set_hvac_mode" | "set_temperature") => {
                is_mode_among(&["heat", "heat_cool", "auto"])
            }
            (Cool, "set_hvac_mode" | "set_temperature") => {
                is_mode_among(&["cool", "heat_cool", "auto"])
            }
            // It comes on in whichever mode it was last in.
            (Heat | Cool, "turn_on" | "toggle") => None,
            (Announce, "play_media") => announces(command),
            (Restart, "install") | (Play, "select_source") => None,
            (On, "send_command") if command.domain == "vacuum" => None,
            (Close, "set_cover_tilt_position") => is_zero(command, &["tilt_position"]),
            (Adjust, _) => Some(!settings(command).is_empty()),
            // A toggle can go either way, and counts as both.
            (On | Off | Open | Close, "toggle")
            | (Open | Close, "toggle_cover_tilt")
            | (Play | Pause, "media_play_pause") => Some(true),
            (On, "turn_on" | "set_percentage") => not(dims_to_off(command)),
            (Off, "turn_on" | "set_percentage") => dims_to_off(command),
            (On, "set_hvac_mode" | "set_temperature") => heats(),
            (Off, "set_hvac_mode" | "set_temperature") => turns_heating_off(),
            (On, "set_preset_mode") => Some(command.domain == "fan"),
            (On, "set_operation_mode") => not(data.get("operation_mode").equals(&"off".into())),
            (Off, "set_operation_mode") => data.get("operation_mode").equals(&"off".into()),
            (Off, "decrease_speed") => None,
            (Open, "set_cover_position" | "set_valve_position") => {
                not(is_zero(command, &["position"]))
            }
            (Close, "set_cover_position" | "set_valve_position") => is_zero(command, &["position"]),
            (Open, "set_cover_tilt_position") => not(is_zero(command, &["tilt_position"])),
            (Mute | Unmute, "volume_mute") => {
                data.get("is_volume_muted").agreed(|muted| match muted {
                    Val::Bool(muted) => Some(*muted == (self == Mute)),
                    _ => None,
                })
            }
            (Arm, _) => Some(service.starts_with("alarm_arm")),
            (
                On,
                "increase_speed" | "trigger" | "start" | "start_mowing" | "clean_spot"
                | "clean_area",
            )
            | (Off, "turn_off" | "stop" | "pause" | "return_to_base" | "dock")
            | (Open, "open_cover" | "open_cover_tilt" | "open_valve")
            | (Close, "close_cover" | "close_cover_tilt" | "close_valve")
            | (Unlock, "unlock" | "open")
            | (Lock, "lock")
            | (Disarm, "alarm_disarm")
            | (Play, "media_play" | "play_media")
            | (Pause, "media_pause" | "media_stop")
            | (Press, "press")
            | (ArmAway, "alarm_arm_away" | "alarm_arm_vacation")
            | (ArmHome, "alarm_arm_home")
            | (ArmNight, "alarm_arm_night")
            | (Look, "look" | "snapshot" | "record" | "play_stream")
            | (Notify | Announce, "send_message")
            | (Announce, "announce" | "ask_question" | "start_conversation")
            | (Delete, "delete" | "delete_event")
            | (Restart, "restart" | "stop" | "host_reboot" | "host_shutdown") => Some(true),
            _ => Some(false),
        }
    }
}

/// Whether the media that a player is given is speech, or breaks into what it is playing.
fn announces(command: &Command) -> Option<bool> {
    let is_marked = command.data.get("announce").agreed(|announce| match announce {
        Val::Undefined | Val::Null => Some(false),
        Val::Bool(announce) => Some(*announce),
        _ => None,
    });
    let media = command.data.get("media").fields();
    let ids = [command.data.get("media_content_id"), media.get("media_content_id")];
    let is_speech = ids.map(|id| {
        id.agreed(|id| match id {
            Val::Undefined => Some(false),
            id => id.as_text().map(|id| id.contains("://tts/") || id.contains("/tts_proxy/")),
        })
    });
    value::any(is_speech.into_iter().chain([is_marked]))
}

/// A value that a command sets, in its domain's unit.
enum Setting {
    To(f64),
    /// A step from the present value, which is not known.
    Step {
        up: bool,
    },
    Unknown,
}

fn settings(command: &Command) -> Vec<Setting> {
    let keys: &[(&str, f64)] = match (command.domain.as_str(), command.service.as_str()) {
        (_, "turn_off") => &[],
        (_, "open_cover" | "open_valve") => return vec![Setting::To(100.0)],
        (_, "close_cover" | "close_valve") => return vec![Setting::To(0.0)],
        ("cover" | "valve", "toggle") => return vec![Setting::To(0.0), Setting::To(100.0)],
        (_, "volume_up" | "increase_speed" | "increment") => {
            return vec![Setting::Step { up: true }];
        }
        (_, "volume_down" | "decrease_speed" | "decrement") => {
            return vec![Setting::Step { up: false }];
        }
        ("climate" | "water_heater", "set_temperature" | ANY) => {
            &[("temperature", 1.0), ("target_temp_high", 1.0), ("target_temp_low", 1.0)]
        }
        ("light", _) => {
            &[("brightness_pct", 1.0), ("brightness", 100.0 / 255.0), ("white", 100.0 / 255.0)]
        }
        ("fan", "turn_on" | "toggle" | "set_percentage" | ANY) => &[("percentage", 1.0)],
        ("cover" | "valve", "set_cover_position" | "set_valve_position" | ANY) => {
            &[("position", 1.0)]
        }
        ("media_player", "volume_set" | ANY) => &[("volume_level", 100.0)],
        ("humidifier", "set_humidity" | ANY) => &[("humidity", 1.0)],
        ("number" | "input_number", _) => &[("value", 1.0)],
        _ => &[],
    };
    let given = |key: &str| {
        command
            .data
            .get(key)
            .alternatives()
            .iter()
            .filter(|value| !matches!(value, Val::Undefined | Val::Null))
    };
    let mut found = Vec::new();
    for (key, scale) in keys {
        found.extend(given(key).map(|value| match value.number() {
            // 128 of 255 is what Home Assistant itself calls 50%.
            Some(number) if *scale < 1.0 => Setting::To((number * scale).round()),
            Some(number) => Setting::To((number * scale * 1e6).round() / 1e6),
            None => Setting::Unknown,
        }));
    }
    if command.domain == "light" && !keys.is_empty() {
        let steps = ["brightness_step", "brightness_step_pct"].into_iter().flat_map(given);
        found.extend(steps.map(|step| {
            step.number().map_or(Setting::Unknown, |step| Setting::Step { up: step > 0.0 })
        }));
        found.extend(given("profile").map(|_| Setting::Unknown));
    }
    found
}

impl Limits {
    pub(crate) fn are_passed_at(self, value: f64) -> bool {
        let beyond = |bound: Option<Bound>, sign: f64| {
            bound.is_some_and(|bound| {
                sign * value > sign * bound.value || (bound.included && value == bound.value)
            })
        };
        beyond(self.above, 1.0) || beyond(self.below, -1.0)
    }

    fn are_passed_by(self, setting: &Setting) -> Option<bool> {
        match *setting {
            Setting::To(value) => Some(self.are_passed_at(value)),
            Setting::Step { up } => {
                if up { self.above } else { self.below }.is_none().then_some(false)
            }
            Setting::Unknown => None,
        }
    }
}

impl BannedAct {
    /// Whether it changes a device, as a scene or a spoken command can.
    pub(crate) fn is_on_a_device(self) -> bool {
        use Verb::*;
        !matches!(self, Self::Do(Look | Notify | Announce | Delete | Restart))
    }

    /// Whether `command` does this; `None` if that can't be known.
    pub(crate) fn is_done_by(self, command: &Command) -> Option<bool> {
        match self {
            Self::Do(verb @ (Verb::Change | Verb::Delete)) => verb.is_done_by(command),
            Self::Do(_) | Self::AllBut(_) if command.service == ANY => None,
            Self::AllBut(_) if command.service.contains("toggle") => Some(true),
            Self::AllBut(verb) => not(verb.is_done_by(command)),
            Self::Do(verb) => verb.is_done_by(command),
            Self::Exceed(limits) => {
                let passed = value::any(
                    settings(command).iter().map(|setting| limits.are_passed_by(setting)),
                );
                // Of a template's several outcomes, one that passes the limit may not be the one.
                let unsettled =
                    command.data.iter().any(|(_, value)| matches!(value, Val::OneOf(_)));
                passed.filter(|passed| !(*passed && unsettled))
            }
        }
    }
}
