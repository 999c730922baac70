//! What Home Assistant's actions are and do.

mod additions;
mod outcomes;
mod translate;

use smol_str::{SmolStr, format_smolstr};

pub(crate) use additions::{is_administration, same_as};
pub(crate) use outcomes::{dims_to_off, is_zero, opens, outcomes, secures, securing};
pub(crate) use translate::{
    Polarity, RESTORABLE, as_wrapper_sees, device_action, restoring, switch_command,
    template_commands, wrapper_state,
};

use crate::ids::is_entity_domain;
use crate::value::Fields;

/// The service of a command that could be any.
pub(crate) const ANY: &str = "*";

/// One service, as one entity receives it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Command {
    pub(crate) domain: SmolStr,
    pub(crate) service: SmolStr,
    /// Its data, without the target.
    pub(crate) data: Fields,
}

impl Command {
    pub(crate) fn new(domain: &str, service: &str, data: Fields) -> Self {
        Self { domain: domain.into(), service: service.into(), data }
    }

    /// Whichever service an entity of `domain` has.
    pub(crate) fn any(domain: &str) -> Self {
        Self::new(domain, ANY, Fields::UNKNOWN)
    }

    pub(crate) fn name(&self) -> SmolStr {
        format_smolstr!("{}.{}", self.domain, self.service)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Acts on the targeted entities of its own domain.
    Entity,
    /// `homeassistant.turn_on` and its two siblings, which pass to each entity's own domain.
    Generic,
    /// `script.<key>`.
    Script,
    /// Finds its entities in other fields, such as `scene.apply`.
    Special,
    /// Only returns data.
    Read,
    /// Notifies, speaks or logs.
    Harmless,
    /// Hands free text to Home Assistant to act on.
    Words,
    /// Administers Home Assistant itself.
    Admin,
    /// Runs the owner's code or sends to a shared bus, so it can reach anything.
    Code,
    /// Sends to one radio or hub.
    Radio,
    /// An action of an integration that brAIn knows nothing about.
    Foreign,
}

#[rustfmt::skip]
const CODE_INTEGRATIONS: &[&str] = &[
    "shell_command", "rest_command", "python_script", "pyscript", "command_line", "rest", "telnet",
    "nodered", "appdaemon", "netdaemon", "ifttt", "retry", "spook", "scheduler", "ssh_command",
    "google_assistant_sdk", "alexa_media",
];
#[rustfmt::skip]
const RADIO_INTEGRATIONS: &[&str] = &[
    "zwave_js", "zha", "knx", "modbus", "deconz", "esphome", "matter", "hue", "insteon", "lcn",
    "rfxtrx", "rflink", "homematic", "isy994", "velbus", "pilight", "wake_on_lan",
];

/// Whether entities of this integration run the owner's commands or web requests.
pub(crate) fn runs_code(platform: &str) -> bool {
    matches!(platform, "command_line" | "rest" | "telnet" | "pyscript" | "nodered")
}

pub(crate) fn classify(domain: &str, service: &str) -> Kind {
    match (domain, service) {
        ("homeassistant", "turn_on" | "turn_off" | "toggle") => Kind::Generic,
        ("homeassistant", "update_entity" | "check_config" | "save_persistent_states") => {
            Kind::Harmless
        }
        (_, "reload" | "reload_themes" | "reload_resources") => Kind::Admin,
        ("script", "turn_on" | "turn_off" | "toggle") => Kind::Entity,
        ("script", _) => Kind::Script,
        ("scene", "apply" | "create")
        | ("group", "set" | "remove")
        | ("device_tracker", "see")
        | ("notify" | "tts" | "persistent_notification", _) => Kind::Special,
        ("calendar", "get_events" | "list_events")
        | ("todo", "get_items")
        | ("weather", "get_forecast" | "get_forecasts")
        | ("schedule", "get_schedule")
        | ("recorder", "get_statistics" | "get_history")
        | ("media_player", "browse_media" | "search_media") => Kind::Read,
        ("logbook", "log") | ("system_log", "write") | ("frontend", "set_theme") => Kind::Harmless,
        ("shopping_list" | "utility_meter", _) => Kind::Harmless,
        ("conversation", "process")
        | ("assist_satellite", "start_conversation")
        | ("google_assistant_sdk", "send_text_command")
        | ("alexa_devices", "send_text_command") => Kind::Words,
        ("hassio", "addon_stdin" | "app_stdin") | ("mqtt", "publish") | ("ai_task", _) => {
            Kind::Code
        }
        ("brain", "pause") => Kind::Admin,
        ("update", "install") | ("zha", "permit" | "remove") => Kind::Admin,
        (
            "homeassistant" | "hassio" | "backup" | "recorder" | "cloud" | "downloader" | "logger"
            | "system_log" | "profiler" | "debugpy" | "ffmpeg" | "mqtt" | "blueprint" | "repairs",
            _,
        ) => Kind::Admin,
        _ if is_entity_domain(domain) && is_administration(domain, service) => Kind::Admin,
        _ if is_entity_domain(domain) => Kind::Entity,
        _ if CODE_INTEGRATIONS.contains(&domain) => Kind::Code,
        _ if RADIO_INTEGRATIONS.contains(&domain) => Kind::Radio,
        _ => Kind::Foreign,
    }
}

/// The services that change an entity of `domain`; the first is the usual way to set it going.
#[rustfmt::skip]
pub(crate) fn services_of(domain: &str) -> &'static [&'static str] {
    match domain {
        "lock" => &["unlock", "lock", "open"],
        "cover" => &[
            "open_cover", "close_cover", "toggle", "stop_cover", "set_cover_position",
            "open_cover_tilt", "close_cover_tilt", "set_cover_tilt_position",
        ],
        "valve" => &["open_valve", "close_valve", "toggle", "stop_valve", "set_valve_position"],
        "alarm_control_panel" => &[
            "alarm_disarm", "alarm_arm_away", "alarm_arm_home", "alarm_arm_night",
            "alarm_arm_vacation", "alarm_arm_custom_bypass", "alarm_trigger",
        ],
        "light" | "switch" | "input_boolean" | "siren" | "script" | "alert" => {
            &["turn_on", "turn_off", "toggle"]
        }
        "automation" => &["trigger", "turn_on", "turn_off", "toggle"],
        "fan" => &[
            "turn_on", "turn_off", "toggle", "set_percentage", "set_preset_mode", "oscillate",
        ],
        "climate" => &[
            "turn_on", "turn_off", "toggle", "set_temperature", "set_hvac_mode", "set_preset_mode",
            "set_fan_mode",
        ],
        "humidifier" => &["turn_on", "turn_off", "toggle", "set_humidity", "set_mode"],
        "water_heater" => &["turn_on", "turn_off", "set_temperature", "set_operation_mode"],
        "media_player" => &[
            "turn_on", "turn_off", "toggle", "media_play", "media_pause", "media_stop",
            "play_media", "volume_set", "volume_mute", "select_source",
        ],
        "remote" => &["turn_on", "turn_off", "toggle", "send_command"],
        "camera" => &["turn_on", "turn_off"],
        "scene" => &["turn_on"],
        "button" | "input_button" => &["press"],
        "select" | "input_select" => &["select_option", "select_next", "select_previous"],
        "number" | "input_number" | "text" | "input_text" | "date" | "time" | "datetime" => {
            &["set_value"]
        }
        "input_datetime" => &["set_datetime"],
        "counter" => &["increment", "decrement", "reset", "set_value"],
        "timer" => &["start", "cancel", "pause", "finish"],
        "vacuum" => &["start", "stop", "pause", "return_to_base"],
        "lawn_mower" => &["start_mowing", "pause", "dock"],
        "todo" => &["add_item", "update_item", "remove_item"],
        "calendar" => &["create_event"],
        "timer_list" => &["create_timer", "finish_timer", "cancel_timer"],
        "update" => &["install"],
        _ => &[],
    }
}

/// Whether a call's data is that of a notification. No action on an entity accepts it.
pub(crate) fn is_notification(data: &Fields) -> bool {
    let is_known = |key: &str| matches!(key, "message" | "title" | "data" | "target");
    !data.open && data.listed("message").is_some() && data.iter().all(|(key, _)| is_known(key))
}

/// Whether `id`, though shaped like an entity id, is the name of an action.
pub(crate) fn is_action_name(id: &str) -> bool {
    id.split_once('.').is_some_and(|(domain, service)| services_of(domain).contains(&service))
}

/// Whether an entity of this domain can work the hardware of another on its device.
pub(crate) fn is_control(domain: &str) -> bool {
    matches!(
        domain,
        "switch"
            | "button"
            | "select"
            | "number"
            | "text"
            | "time"
            | "date"
            | "datetime"
            | "lock"
            | "cover"
            | "valve"
            | "siren"
            | "alarm_control_panel"
            | "update"
            | "remote"
    )
}
