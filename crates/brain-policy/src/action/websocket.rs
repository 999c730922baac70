//! Commands of the WebSocket API.

use serde_json::Value;

use super::{
    Action, ActionError, Forbidden, Read, Request, call, entity_id, invalid, object, shallow,
};
use crate::json::{first, list, text};

/// Only these exact names are reads: neither a name's shape nor its admin flag marks one.
#[rustfmt::skip]
const READS: &[&str] = &[
    "ping", "supported_features", "get_config", "get_services", "get_states", "get_panels",
    "subscribe_entities", "subscribe_events", "unsubscribe_events", "extract_from_target",
    "explain_target", "search/related", "get_services_for_target", "get_triggers_for_target",
    "get_conditions_for_target", "validate_config",
    "entity/source", "manifest/list", "manifest/get", "auth/current_user",
    "config/area_registry/list", "config/floor_registry/list", "config/label_registry/list",
    "config/category_registry/list", "config/device_registry/list",
    "config/device_registry/list_composite_splits", "config/device_registry/list_linked_devices",
    "config/entity_registry/list", "config/entity_registry/list_for_display",
    "config/entity_registry/get", "config/entity_registry/get_entries", "config_entries/get",
    "config_entries/get_single", "config_entries/subscribe", "history/history_during_period",
    "history/stream", "logbook/get_events", "logbook/event_stream", "automation/config",
    "script/config", "trace/get", "trace/list", "trace/contexts", "blueprint/list",
    "blueprint/substitute", "todo/item/list", "todo/item/subscribe", "shopping_list/items",
    "weather/subscribe_forecast", "homeassistant/expose_entity/list",
    "homeassistant/expose_new_entities/get", "frontend/get_translations", "logger/log_info",
    "lovelace/config", "lovelace/dashboards/list", "persistent_notification/get",
    "recorder/get_statistics_metadata", "recorder/statistics_during_period",
    "recorder/list_statistic_ids", "recorder/info", "repairs/list_issues", "system_health/info",
    "system_log/list", "device_automation/action/list", "device_automation/trigger/list",
    "device_automation/condition/list", "trigger_platforms/subscribe", "input_boolean/list",
    "input_button/list", "input_datetime/list", "input_number/list", "input_select/list",
    "input_text/list", "counter/list", "timer/list", "schedule/list", "zone/list", "person/list",
    "tag/list", "energy/get_prefs", "persistent_notification/subscribe", "calendar/event/subscribe",
    "lovelace/resources", "media_player/browse_media", "assist_pipeline/pipeline/list",
];
#[rustfmt::skip]
const BY_ENTITY: &[&str] = &[
    "ping", "supported_features", "get_config", "get_services", "get_states", "subscribe_entities",
    "unsubscribe_events", "history/history_during_period", "todo/item/list",
    "config/area_registry/list", "config/floor_registry/list",
];
/// Commands, and families of them, that hand out a credential or a way round the gate.
#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    "auth/", "config/auth/", "config/auth_provider/", "webhook/list", "cloud/cloudhook/create",
    "cloud/remote/connect", "cloud/status", "http/config/configure", "supervisor/ingress/session",
    "backup/config/info", "esphome/get_encryption_key", "thread/get_dataset_tlv",
    "zha/network/backups/", "zha/network/settings", "application_credentials/list",
    "matter/open_commissioning_window",
];
#[rustfmt::skip]
const CODE: &[&str] = &[
    "supervisor/", "hassio/", "marketplace/repository/install", "hacs/repository/download",
    "debug_console/", "lovelace/resources/create", "lovelace/resources/update", "backup/restore",
];
const RADIOS: &[&str] = &["zha", "zwave_js", "matter", "knx", "insteon", "lcn"];

impl Action {
    /// One WebSocket command. Its `id` plays no part.
    pub fn from_websocket(command: &Value) -> Result<Self, ActionError> {
        shallow(command)?;
        let Some(name) = text(command, "type") else {
            return invalid("a WebSocket command must be a JSON object with a `type`");
        };
        let part = |key: &str| command.get(key).cloned().unwrap_or_default();
        let required = |key: &str| match text(command, key) {
            Some(value) => Ok(value),
            None => invalid(format!("`{name}` needs `{key}` as text")),
        };
        let listed = |names: &[&str]| {
            names
                .iter()
                .any(|each| name == *each || (each.ends_with('/') && name.starts_with(each)))
        };
        let forbidden = |why| Request::Forbidden { name: name.into(), why };
        Ok(Self(match name {
            "call_service" => {
                let mut data = object(part("service_data"), "service_data")?;
                let target = object(part("target"), "target")?;
                let replaced = target.into_iter().filter_map(|(key, value)| {
                    data.insert(key.clone(), value).filter(|_| key != "exclude")
                });
                let replaced = replaced.collect();
                return call(required("domain")?, required("service")?, data, replaced);
            }
            "execute_script" => Request::Script {
                sequence: part("sequence"),
                variables: Value::Object(object(part("variables"), "variables")?),
            },
            "fire_event" => return Self::event(required("event_type")?, part("event_data")),
            "webhook/handle" => Request::Webhook {
                id: required("webhook_id")?.into(),
                body: text(command, "body")
                    .and_then(|body| serde_json::from_str(body).ok())
                    .unwrap_or_default(),
            },
            "conversation/process" | "assist_pipeline/run" => Request::Words { route: name.into() },
            "camera/stream" | "camera/webrtc/offer" => {
                Request::Look { camera: entity_id(required("entity_id")?)?, is_stream: true }
            }
            "calendar/event/create" => return Self::call("calendar.create_event", command.clone()),
            "calendar/event/update" => return Self::call("calendar.update_event", command.clone()),
            "calendar/event/delete" => return Self::call("calendar.delete_event", command.clone()),
            "todo/item/move" => return Self::call("todo.move_item", command.clone()),
            _ if name.starts_with("shopping_list/items/") => {
                return Self::call("shopping_list.update", command.clone());
            }
            "render_template" | "test_condition" => Read::rendering(command.clone()),
            "subscribe_trigger" if only_listens(command) => Read::rendering(command.clone()),
            _ if READS.contains(&name) && BY_ENTITY.contains(&name) => {
                Read::by_entity(&command.to_string())
            }
            _ if READS.contains(&name) => Read::whole(&command.to_string()),
            _ if listed(CREDENTIALS) => forbidden(Forbidden::Credential),
            _ if listed(CODE) => forbidden(Forbidden::Code),
            _ => match name.split_once('/').filter(|(family, _)| RADIOS.contains(family)) {
                Some((family, _)) => Request::Radio {
                    integration: family.into(),
                    name: name.into(),
                    body: command.clone(),
                },
                None => Request::Admin { name: name.into(), body: command.clone() },
            },
        }))
    }
}

/// Other triggers can register a webhook, take over a sentence or subscribe to a bus.
fn only_listens(command: &Value) -> bool {
    let triggers = list(command.get("trigger"));
    let listens = |trigger: &Value| {
        let kinds = ["trigger", "platform"].into_iter().filter_map(|key| trigger.get(key));
        first(trigger, &["trigger", "platform"]).is_some()
            && trigger.get("triggers").is_none()
            && kinds.map(Value::as_str).all(|kind| {
                matches!(kind, Some("state" | "numeric_state" | "time" | "time_pattern" | "sun"))
            })
    };
    !triggers.is_empty() && triggers.iter().all(listens)
}
