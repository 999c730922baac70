//! Commands of the WebSocket API.

use serde_json::Value;

use super::{
    Action, ActionError, Read, Request, call, classes, entity_id, invalid, object, shallow,
};
use crate::json::{first, list, text};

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
        if let Some(request) = classes::of_command(name).request(name, || command.to_string()) {
            return Ok(Self(request));
        }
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
            "render_template" | "test_condition" | "subscribe_condition" => {
                Read::rendering(command.clone())
            }
            "subscribe_trigger" if only_listens(command) => Read::rendering(command.clone()),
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
