//! How Home Assistant turns one kind of request into another.

use smol_str::{SmolStr, format_smolstr};

use super::outcomes::{dims_to_off, is_zero};
use super::{ANY, Command};
use crate::value::{Fields, Val};

/// The domains that a scene can set. It passes over any other.
#[rustfmt::skip]
pub(crate) const RESTORABLE: &[&str] = &[
    "alarm_control_panel", "alert", "automation", "climate", "counter", "cover", "fan",
    "humidifier", "input_boolean", "input_datetime", "input_number", "input_select", "input_text",
    "light", "lock", "media_player", "number", "remote", "select", "switch", "text", "timer",
    "vacuum", "water_heater",
];

/// The service behind a device action's `type`.
pub(crate) fn device_action(domain: &str, kind: &str) -> SmolStr {
    match (domain, kind) {
        ("alarm_control_panel", _) => return format_smolstr!("alarm_{kind}"),
        ("cover", "open" | "close" | "stop") => return format_smolstr!("{kind}_cover"),
        ("valve", "open" | "close" | "stop") => return format_smolstr!("{kind}_valve"),
        ("cover", "open_tilt") => "open_cover_tilt",
        ("cover", "close_tilt") => "close_cover_tilt",
        ("cover", "set_position") => "set_cover_position",
        ("cover", "set_tilt_position") => "set_cover_tilt_position",
        ("vacuum", "clean") => "start",
        ("vacuum", "dock") => "return_to_base",
        ("light", "brightness_increase" | "flash") => "turn_on",
        ("light", "brightness_decrease") => "toggle",
        _ => kind,
    }
    .into()
}

/// The commands by which a scene brings an entity to `state`.
pub(crate) fn restoring(domain: &str, state: &Val, attributes: &Fields) -> Vec<Command> {
    let command = |service: &str, data: Fields| Command::new(domain, service, data);
    let plain = |service: &str| vec![command(service, Fields::default())];
    let setting = |service, key, value: &Val| command(service, Fields::of([(key, value.clone())]));
    let given = |key| {
        Some(attributes.get(key)).filter(|value| !matches!(value, Val::Undefined | Val::Null))
    };
    if !RESTORABLE.contains(&domain) {
        return Vec::new();
    }
    let Some(text) = state.printed() else {
        // An automation's state says whether it is on, so restoring it never runs it.
        return if domain == "automation" { plain("toggle") } else { vec![Command::any(domain)] };
    };
    let mut commands = match (domain, text.as_str()) {
        ("lock", "locked" | "locking") => plain("lock"),
        ("lock", "unlocked" | "unlocking") => plain("unlock"),
        ("lock", "open" | "opening") => plain("open"),
        ("cover", _) if let Some(position) = given("current_position") => {
            // A cover that takes no position is opened or closed by the state instead.
            let moved = setting("set_cover_position", "position", position);
            match (text.starts_with("open"), is_zero(&moved, &["position"])) {
                (true, Some(true)) => vec![moved, command("open_cover", Fields::default())],
                (false, Some(false)) => vec![moved, command("close_cover", Fields::default())],
                _ => vec![moved],
            }
        }
        ("cover", "open" | "opening") => plain("open_cover"),
        ("cover", "closed" | "closing") => plain("close_cover"),
        ("alarm_control_panel", "disarmed") => plain("alarm_disarm"),
        ("alarm_control_panel", "triggered") => plain("alarm_trigger"),
        ("alarm_control_panel", _) if let Some(mode) = text.strip_prefix("armed_") => {
            plain(&format!("alarm_arm_{mode}"))
        }
        ("select" | "input_select", _) => vec![setting("select_option", "option", state)],
        ("number" | "input_number" | "text" | "input_text" | "counter", _) => {
            vec![setting("set_value", "value", state)]
        }
        ("climate", _) => vec![setting("set_hvac_mode", "hvac_mode", state)],
        ("timer", "active") => plain("start"),
        ("timer", "paused") => plain("pause"),
        ("timer", "idle") => plain("cancel"),
        ("media_player", "playing") => [plain("turn_on"), plain("media_play")].concat(),
        (_, "on") if domain != "water_heater" => vec![command("turn_on", attributes.clone())],
        (_, "off") => plain("turn_off"),
        _ => vec![command(ANY, attributes.clone())],
    };
    let extras: &[_] = match domain {
        "climate" | "water_heater" => &[
            ("temperature", "set_temperature", "temperature"),
            ("target_temp_high", "set_temperature", "target_temp_high"),
            ("target_temp_low", "set_temperature", "target_temp_low"),
            ("humidity", "set_humidity", "humidity"),
            ("preset_mode", "set_preset_mode", "preset_mode"),
            ("fan_mode", "set_fan_mode", "fan_mode"),
        ],
        "cover" => &[("current_tilt_position", "set_cover_tilt_position", "tilt_position")],
        "humidifier" => &[("humidity", "set_humidity", "humidity"), ("mode", "set_mode", "mode")],
        "fan" => &[
            ("oscillating", "oscillate", "oscillating"),
            ("direction", "set_direction", "direction"),
        ],
        "media_player" => {
            &[("volume_level", "volume_set", "volume_level"), ("source", "select_source", "source")]
        }
        _ => &[],
    };
    let extras = extras
        .iter()
        .filter_map(|(attribute, service, key)| Some(setting(service, key, given(attribute)?)));
    commands.extend(extras);
    commands
}

/// Which state of its switch a switch-as-x entity shows as open or unlocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Polarity {
    OnOpens,
    OffOpens,
}

/// What the switch behind a switch-as-x entity receives.
pub(crate) fn switch_command(command: &Command, polarity: Polarity) -> Command {
    let invert = polarity == Polarity::OffOpens;
    let on = match command.service.as_str() {
        "unlock" | "open" | "open_cover" | "open_valve" => Some(!invert),
        "lock" | "close_cover" | "close_valve" => Some(invert),
        "set_cover_position" => is_zero(command, &["position"]).map(|closed| closed == invert),
        "turn_on" => dims_to_off(command).map(|off| !off),
        "turn_off" => Some(false),
        _ => None,
    };
    let service = on.map_or("toggle", |on| if on { "turn_on" } else { "turn_off" });
    Command::new("switch", service, Fields::default())
}

/// What a command to a switch amounts to for an entity of `domain` that shows it.
pub(crate) fn as_wrapper_sees(command: &Command, domain: &str, polarity: Polarity) -> Command {
    let invert = polarity == Polarity::OffOpens;
    let opens = match command.service.as_str() {
        "turn_on" => !invert,
        "turn_off" => invert,
        _ if domain == "lock" => return Command::any(domain),
        service => return Command::new(domain, service, Fields::default()),
    };
    let service = match domain {
        "lock" => if opens { "unlock" } else { "lock" }.into(),
        "cover" | "valve" => format_smolstr!("{}_{domain}", if opens { "open" } else { "close" }),
        _ => command.service.clone(),
    };
    Command::new(domain, &service, Fields::default())
}

/// The state that a switch-as-x entity shows while its switch is in `state`.
pub(crate) fn wrapper_state(domain: &str, state: &Val, polarity: Polarity) -> Val {
    let invert = polarity == Polarity::OffOpens;
    state.map(|state| match (domain, state.as_text()) {
        ("lock", Some(text @ ("on" | "off"))) => {
            if (text == "on") != invert { "unlocked" } else { "locked" }.into()
        }
        ("cover" | "valve", Some(text @ ("on" | "off"))) => {
            if (text == "on") != invert { "open" } else { "closed" }.into()
        }
        _ => state.clone(),
    })
}

/// Which of a template entity's scripts a command runs, and whether each is sure to run.
pub(crate) fn template_commands<'a>(
    command: &Command,
    defined: &[&'a str],
) -> Vec<(&'a str, bool)> {
    let has = |key: &str| defined.contains(&key);
    let given = |key: &str| *command.data.get(key) != Val::Undefined;
    let or_position = |own| if has(own) { own } else { "set_cover_position" };
    let service = command.service.as_str();
    let (surely, maybe): (Vec<&str>, Vec<&str>) = match (command.domain.as_str(), service) {
        (_, ANY) => (vec![], defined.to_vec()),
        ("alarm_control_panel", _) => (vec![service.trim_start_matches("alarm_")], vec![]),
        ("cover", "open_cover" | "close_cover") => (vec![or_position(service)], vec![]),
        ("cover", "set_cover_position") if !has(service) => match is_zero(command, &["position"]) {
            Some(true) => (vec![], vec!["close_cover"]),
            Some(false) => (vec![], vec!["open_cover"]),
            None => (vec![], vec!["open_cover", "close_cover"]),
        },
        ("cover", "toggle") => {
            (vec![or_position("open_cover"), or_position("close_cover")], vec!["stop_cover"])
        }
        ("cover", _) if service.contains("tilt") => (vec!["set_cover_tilt_position"], vec![]),
        ("valve", "toggle") => (vec!["open_valve", "close_valve"], defined.to_vec()),
        ("valve", _) if !has(service) => (vec![], defined.to_vec()),
        ("select", _) => (vec!["select_option"], vec![]),
        ("light", "turn_on" | "toggle") => {
            let setters = defined.iter().copied().filter(|key| match *key {
                "set_level" => BRIGHTNESS.iter().any(|key| given(key)),
                key => key.starts_with("set_") && has_colour(&command.data),
            });
            let setters: Vec<_> = setters.collect();
            let off = if service == "toggle" { Some(true) } else { dims_to_off(command) };
            let mut surely = vec![];
            let mut maybe = vec![];
            match (service, off, setters.as_slice()) {
                ("turn_on", Some(true), _) => {}
                (.., []) => surely.push("turn_on"),
                (_, Some(false), ["set_level"]) => surely.push("set_level"),
                _ => maybe.extend(setters.iter().chain(&["turn_on"])),
            }
            match off {
                Some(true) => surely.push("turn_off"),
                None => maybe.push("turn_off"),
                Some(false) => {}
            }
            (surely, maybe)
        }
        ("fan", "turn_on") => {
            let extras = [("percentage", "set_percentage"), ("preset_mode", "set_preset_mode")];
            let given = extras.iter().filter(|(key, _)| given(key)).map(|(_, script)| *script);
            (given.chain(["turn_on"]).collect(), vec![])
        }
        ("fan", "set_percentage") if is_zero(command, &["percentage"]) != Some(false) => {
            (vec!["set_percentage"], vec!["turn_off"])
        }
        ("fan", "oscillate") => (vec!["set_oscillating"], vec![]),
        (_, "toggle") if has("turn_on") || has("turn_off") => (vec!["turn_on", "turn_off"], vec![]),
        ("climate", "set_temperature") if given("hvac_mode") => {
            (vec!["set_temperature"], vec!["set_hvac_mode"])
        }
        ("water_heater", "set_temperature") if given("operation_mode") => {
            (vec!["set_temperature"], vec!["set_operation_mode"])
        }
        _ if has(service) => (vec![service], vec![]),
        ("switch" | "light" | "lock" | "cover" | "button", _) => (vec![], vec![]),
        // Home Assistant may build this service out of others.
        _ => (vec![], defined.to_vec()),
    };
    let chosen = defined.iter().filter(|key| surely.contains(key) || maybe.contains(key));
    chosen.map(|key| (*key, surely.contains(key))).collect()
}

const BRIGHTNESS: [&str; 5] =
    ["brightness", "brightness_pct", "brightness_step", "brightness_step_pct", "profile"];

fn has_colour(data: &Fields) -> bool {
    let sets_colour =
        |key: &str| key.contains("color") || matches!(key, "effect" | "kelvin" | "profile");
    data.open || data.iter().any(|(key, _)| sets_colour(key))
}
