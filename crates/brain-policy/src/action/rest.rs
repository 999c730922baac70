//! Requests to the REST API.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{
    Action, ActionError, Read, Request, call, classes, entity_id, invalid, object, shallow,
};
use crate::ids::is_entity_domain;
use crate::inventory::is_helper_platform;

impl Action {
    /// A REST request. `path` may have a query, and `body` may be empty.
    pub fn from_rest(method: &str, path: &str, body: &str) -> Result<Self, ActionError> {
        let method = method.to_ascii_uppercase();
        let segments = segments(path)?;
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let name = format!("{method} /{}", segments.join("/"));
        let listed = || {
            let text = || percent_decode_str(path).decode_utf8_lossy().into_owned();
            classes::of_route(&method, &segments).request(&name, text)
        };
        let Some((&"api", route)) = segments.split_first() else {
            return Ok(Self(match segments.first() {
                _ if let Some(request) = listed() => request,
                Some(&"mcp_server") => Request::Words { route: name },
                _ => Request::Admin { name, body: parse(body).unwrap_or_default() },
            }));
        };
        Ok(Self(match (method.as_str(), route) {
            ("POST", ["services", domain, service]) => {
                return call(domain, service, object(parse(body)?, "the body")?, Vec::new());
            }
            ("POST", ["events", event_type]) => return Self::event(event_type, parse(body)?),
            ("POST", ["states", id]) => {
                let body = Some(Value::Object(object(parse(body)?, "the body")?));
                Request::State { entity_id: entity_id(id)?, body }
            }
            ("DELETE", ["states", id]) => Request::State { entity_id: entity_id(id)?, body: None },
            (_, ["webhook", id]) => {
                Request::Webhook { id: (*id).into(), body: parse(body).unwrap_or_default() }
            }
            ("POST", ["shopping_list", ..]) => {
                return Self::call("shopping_list.update", parse(body)?);
            }
            (
                _,
                ["conversation", "process"]
                | ["intent", "handle"]
                | ["mcp" | "alexa" | "google_assistant", ..],
            ) => Request::Words { route: name },
            ("GET", [kind @ ("camera_proxy" | "camera_proxy_stream"), id]) => {
                Request::Look { camera: entity_id(id)?, is_stream: kind.ends_with("stream") }
            }
            (
                "POST" | "DELETE",
                ["config", domain @ ("automation" | "script" | "scene"), "config", key],
            ) => {
                let config = match method.as_str() {
                    "POST" => Some(saved(domain, key, parse(body)?)?),
                    _ => None,
                };
                Request::Save { domain: (*domain).into(), key: (*key).into(), config }
            }
            ("POST", ["template"]) => Read::rendering(parse(body)?),
            _ if let Some(request) = listed() => request,
            (method, ["config", "config_entries", form @ ..])
                if only_shows_a_form(method, form, &parse(body).unwrap_or_default()) =>
            {
                Read::whole("")
            }
            // The path can name an entity, a device or a config entry too.
            _ => Request::Admin { body: json!([route, parse(body).unwrap_or_default()]), name },
        }))
    }
}

/// No command returns a helper's options or fields, so clients open its form and close it again.
/// A form's id is random, and only the one who opened it is told.
fn only_shows_a_form(method: &str, route: &[&str], body: &Value) -> bool {
    let fields = body.as_object().into_iter().flatten();
    let mut given = fields.filter(|(key, _)| *key != "show_advanced_options");
    let only = given.next().filter(|_| given.next().is_none());
    let only = only.and_then(|(key, value)| Some((key.as_str(), value.as_str()?)));
    match (method, route, only) {
        ("DELETE", ["flow", _] | ["options", "flow", _], _)
        | ("POST", ["options", "flow"], Some(("handler", _))) => true,
        // Another integration may set itself up with no form at all.
        ("POST", ["flow"], Some(("handler", integration))) => is_helper_platform(integration),
        ("POST", ["flow", _], Some(("next_step_id", kind))) => is_entity_domain(kind),
        _ => false,
    }
}

/// The decoded segments of a path. Any that a server might read in two ways is refused.
pub(super) fn segments(path: &str) -> Result<Vec<String>, ActionError> {
    let route = path.split_once('?').map_or(path, |(route, _)| route);
    let route = route.strip_prefix('/').unwrap_or(route);
    let route = if route == "api/" { "api" } else { route };
    let decoded = route.split('/').map(|segment| {
        let text = percent_decode_str(segment).decode_utf8().unwrap_or_default();
        let odd = text.contains(['/', '\\', '#']) || text.chars().any(char::is_control);
        if odd || matches!(&*text, "" | "." | "..") {
            return invalid(format!(
                "the path `{path}` has an empty, dotted or oddly encoded part"
            ));
        }
        Ok(text.into_owned())
    });
    decoded.collect()
}

pub(super) fn parse(body: &str) -> Result<Value, ActionError> {
    if body.trim().is_empty() {
        return Ok(Value::Null);
    }
    let value = serde_json::from_str(body)
        .or_else(|error| invalid(format!("the body is not JSON: {error}")))?;
    shallow(&value)?;
    Ok(value)
}

/// An `id` in the body beats the one in the path, and would overwrite some other entry.
fn saved(domain: &str, key: &str, body: Value) -> Result<Value, ActionError> {
    let config = object(body, "the body")?;
    match config.get("id").map(|id| id.as_str().map_or_else(|| id.to_string(), Into::into)) {
        Some(id) if id != key => invalid(format!(
            "the body's id `{id}` is not the path's `{key}`, so another {domain} would be \
             overwritten; make them the same"
        )),
        _ => Ok(Value::Object(config)),
    }
}
