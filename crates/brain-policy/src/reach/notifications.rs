//! Notifications, and what they can make a phone or its owner do.

use smol_str::{SmolStr, format_smolstr};

use super::walk::Job;
use super::{Bound, Route, Walk};
use crate::change::Change;
use crate::house::{Behavior, EntityNode};
use crate::reserved::PHONE_REPLY_EVENT;
use crate::script::signal;
use crate::services::{ANY, Command};
use crate::value::{Fields, Val};

/// The events that a button fires, each with the key that holds the button's id.
const BUTTON_EVENTS: [(&str, &str); 3] = [
    (PHONE_REPLY_EVENT, "action"),
    ("ios.notification_action_fired", "actionName"),
    ("html5_notification.clicked", "action"),
];
/// Parts of an address that acts on the house when a phone opens it.
#[rustfmt::skip]
const ACTING_LINKS: &[&str] = &[
    "homeassistant://call_service", "homeassistant://fire_event", "home-assistant.io/tag/",
    "/api/webhook/", "hooks.nabu.casa",
];

/// Commands that only change how the phone shows or sounds. Its sensors report that.
#[rustfmt::skip]
const PHONE_SETTINGS: &[&str] = &[
    "screen_on", "screen_off_timeout", "screen_brightness_level", "auto_screen_brightness",
    "flashlight", "media", "stop_tts", "launch_app",
];
const SILENCING: &[&str] = &["volume_level", "ringer_mode", "dnd"];

impl Walk<'_> {
    pub(super) fn notify(&mut self, service: &str, data: &Fields, route: &Route) {
        let extras = data.listed("data").map(|extras| ("data", extras.clone()));
        let extras = if data.open { Fields::UNKNOWN } else { Fields::of(extras) };
        let send = Command::new("notify", "send_message", Fields::default());
        let subject = self.house.subject(&format_smolstr!("notify.{service}"));
        let behavior = self.entity_node(&subject).map(|entity| &entity.behavior);
        // The API does not tell a notifier from a group of phones.
        if !matches!(behavior, Some(Behavior::Group(_))) && !service.starts_with("mobile_app_") {
            let notifiers = self.house.in_domain("notify");
            for other in
                notifiers.filter(|it| service == ANY || it.id.starts_with("notify.mobile_app_"))
            {
                let is_phone = other.id.starts_with("notify.mobile_app_");
                if is_phone || route.own {
                    let route = route.through(&subject.id).uncertain();
                    self.push(Job::Command(other.into(), send.clone()), route);
                }
            }
        }
        if service != ANY {
            let is_group = matches!(behavior, Some(Behavior::Group(_)));
            let send = if is_group { Command { data: extras, ..send } } else { send };
            self.push(Job::Command(subject, send), route.clone());
        }
        self.operate_phone(data, route);
    }

    /// What the companion app does with a notification, besides showing it.
    pub(super) fn operate_phone(&mut self, data: &Fields, route: &Route) {
        let is_setting = |message: &Val| {
            let name = message.as_text().and_then(|text| text.strip_prefix("command_"));
            // An agent must not silence the phone that its cards go to.
            name.is_some_and(|name| {
                PHONE_SETTINGS.contains(&name) || (!route.own && SILENCING.contains(&name))
            })
        };
        if data.get("message").alternatives().iter().any(is_setting) {
            let sensors =
                self.house.of_platform("mobile_app").filter(|it| it.domain.ends_with("sensor"));
            for sensor in sensors {
                self.change(Change::polled(sensor.into()), route.uncertain());
            }
        }
        let is_command = data.get("message").alternatives().iter().any(|message| match message {
            Val::Text(text) => text.starts_with("command_") && !is_setting(message),
            Val::Starts(start) => {
                start.starts_with("command_") || (route.own && "command_".starts_with(&**start))
            }
            Val::Any => route.own,
            _ => false,
        });
        let mut has_link = false;
        data.get("data")
            .each_text(&mut |text| has_link |= ACTING_LINKS.iter().any(|it| text.contains(it)));
        if is_command || has_link {
            let why = "it operates the phone, which can scan a tag or call any action";
            self.unknown_with("a command to the phone", why, Bound::Anything, data, route);
        }
        // The owner answers such a notification whatever the request has put into its text.
        if route.conditioned {
            return;
        }
        let extras = data.get("data").fields();
        let route = &route.uncertain();
        if extras.listed("actions").is_some() || (route.own && extras.open) {
            let buttons = extras.get("actions").alternatives().iter();
            for button in
                buttons.flat_map(|buttons| buttons.items().unwrap_or(std::slice::from_ref(buttons)))
            {
                self.press(button.fields().get("action"), route);
            }
        }
        if let Some(tag) = extras.listed("tag") {
            let cleared = || Fields::of([("tag", tag.clone())]).opened();
            self.announce(&"mobile_app_notification_cleared".into(), cleared, route);
        }
        if data.get("message").as_text() == Some("request_location_update") {
            self.change_all(&["device_tracker"], route);
        }
    }

    fn press(&mut self, button: &Val, route: &Route) {
        // A runnable that makes its buttons' ids up waits for them itself.
        let is_made_up = matches!(button, Val::Any) && !route.own && !route.steered;
        if *button == Val::Undefined || is_made_up {
            return;
        }
        let route = &route.through(&"a notification's button".into());
        for (event, key) in BUTTON_EVENTS {
            let event = SmolStr::new_static(event);
            let data = Fields::of([(key, button.clone())]).opened();
            self.command_alarmo(&event, &Fields::of([(key, button.clone())]), route);
            self.announce(&event, || data, route);
        }
    }

    /// A group of notifiers may hold `persistent_notification`, which is an action and no entity.
    pub(super) fn show_for_group(
        &mut self,
        group: &EntityNode,
        members: &[SmolStr],
        command: &Command,
        route: &Route,
    ) {
        if !members.iter().any(|id| id == "notify.persistent_notification") {
            return;
        }
        let preset = group.setting("notification_ids");
        let preset = preset.items().map_or(Val::Any, |ids| Val::one_of(ids.iter().cloned()));
        let id = preset.or(command.data.get("data").fields().get("notification_id"));
        let extras = Val::Map(Fields::of([("notification_id", id)]));
        self.persistent_notification(command, &Fields::of([("data", extras)]), route);
    }

    pub(super) fn persistent_notification(
        &mut self,
        command: &Command,
        data: &Fields,
        route: &Route,
    ) {
        let (updates, id) = match (command.domain.as_str(), command.service.as_str()) {
            (_, "dismiss_all") => ("removed".into(), Val::Any),
            (_, "dismiss") => ("removed".into(), data.get("notification_id").clone()),
            (domain, service) => {
                let holder =
                    if domain == "notify" { data.get("data").fields() } else { data.clone() };
                let updates =
                    ["added", "updated"].into_iter().chain((service == ANY).then_some("removed"));
                (Val::one_of(updates.map(Val::from)), holder.get("notification_id").clone())
            }
        };
        let details = || Fields::of([("update_type", updates), ("notification_id", id)]).opened();
        self.announce(&signal("persistent_notification"), details, route);
    }

    /// Alarmo takes the buttons of its own notifications as commands, and wants no code for them.
    pub(super) fn command_alarmo(&mut self, event: &str, data: &Fields, route: &Route) {
        if event != PHONE_REPLY_EVENT {
            return;
        }
        let button = data.listed("actionName").unwrap_or(data.get("action"));
        let route = &route.through(&"Alarmo".into()).if_sure(button.as_text().is_some());
        for button in button.alternatives() {
            let service = match button {
                Val::Text(text) => match text.strip_prefix("ALARMO_") {
                    Some("DISARM") => "alarm_disarm".into(),
                    Some("RETRY_ARM" | "FORCE_ARM") => "alarm_arm_custom_bypass".into(),
                    Some(mode) if mode.starts_with("ARM_") => {
                        format!("alarm_{}", mode.to_lowercase())
                    }
                    _ => continue,
                },
                Val::Starts(start)
                    if !"ALARMO_".starts_with(&**start) && !start.starts_with("ALARMO_") =>
                {
                    continue;
                }
                Val::Any | Val::Starts(_) => ANY.into(),
                _ => continue,
            };
            let command = Command::new("alarm_control_panel", &service, Fields::default());
            for panel in self.house.of_platform("alarmo").filter(|it| it.domain == command.domain) {
                self.push(Job::Command(panel.into(), command.clone()), route.clone());
            }
        }
    }
}
