//! Actions that integrations add beside those of the entity domains.

use super::Command;
use crate::value::{Fields, Val};

/// The first word of an action that deletes something, or changes how it is set up.
#[rustfmt::skip]
const ADMINISTERING_VERBS: &[&str] = &[
    "delete", "remove", "purge", "wipe", "uninstall", "rename", "import", "register", "unregister",
    "factory",
];
/// Actions that begin so, and only change what an entity holds.
const ORDINARY: &[&str] = &["remove_item", "remove_completed_items", "remove_timer"];

/// Whether an action deletes or administers, going by its name.
pub(crate) fn is_administration(domain: &str, service: &str) -> bool {
    let verb = service.split('_').next().unwrap_or_default();
    match (domain, service) {
        ("scene" | "group" | "script" | "notify" | "persistent_notification", _) => false,
        ("shell_command" | "rest_command" | "python_script" | "pyscript" | "shopping_list", _) => {
            false
        }
        ("person" | "zone", _)
        | ("timer", "set_duration")
        | ("sensor", "set_display_precision") => true,
        (_, "create") => crate::ids::is_entity_domain(domain),
        _ if service.ends_with("_user") => true,
        _ => ADMINISTERING_VERBS.contains(&verb) && !ORDINARY.contains(&service),
    }
}

/// The action that this one is only a second name for.
pub(crate) fn same_as(command: &Command) -> Option<Command> {
    let (domain, service) = match (command.domain.as_str(), command.service.as_str()) {
        ("color_extractor", "turn_on") => ("light", "turn_on"),
        ("media_extractor", "play_media") => ("media_player", "play_media"),
        // A schedule's switch is run as an automation is.
        ("scheduler", "run_action") => ("switch", "trigger"),
        ("alarmo", "disarm") => ("alarm_control_panel", "alarm_disarm"),
        ("alarmo", "arm") => ("alarm_control_panel", arming(command.data.get("mode"))),
        _ => return None,
    };
    Some(Command::new(domain, service, Fields::default()))
}

fn arming(mode: &Val) -> &'static str {
    match mode.as_text().map(|mode| mode.trim_start_matches("armed_")) {
        _ if *mode == Val::Undefined => "alarm_arm_away",
        Some("away") => "alarm_arm_away",
        Some("home") => "alarm_arm_home",
        Some("night") => "alarm_arm_night",
        Some("vacation") => "alarm_arm_vacation",
        // Whichever mode it is, it arms, and this is the weakest.
        _ => "alarm_arm_custom_bypass",
    }
}
