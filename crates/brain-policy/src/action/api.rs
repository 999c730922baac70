//! A request to Home Assistant's API: the action it is, and the form in which it would be sent on.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{Action, ActionError, Request, invalid, rest};
use crate::blank::BLANK;
use crate::house::TARGET_KEYS;
use crate::json::{each_text, texts};
use crate::template::is_template;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b':');

/// A request as it is sent on. It is built from the values that were judged, never from the
/// caller's bytes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Wire {
    /// A request to the REST API.
    #[non_exhaustive]
    Rest {
        /// The HTTP method, in capitals.
        method: String,
        /// From `/api/` on, with its query.
        path: String,
        /// The JSON body, or null if there is none.
        body: Value,
    },
    /// A WebSocket command, with no `id`.
    WebSocket(Map<String, Value>),
    /// Nothing is sent, because the permit is for a command or an edit.
    #[doc(hidden)]
    Local,
}

/// A request that has been read, and can be put to [`Gate::admit`](crate::Gate::admit).
#[derive(Debug, Clone)]
pub struct ApiRequest {
    action: Action,
    pub(crate) wire: Wire,
}

impl ApiRequest {
    /// As [`Action::from_rest`], but a body that is not JSON is an error.
    pub fn rest(method: &str, path: &str, body: &str) -> Result<Self, ActionError> {
        let action = Action::from_rest(method, path, body)?;
        let mut segments = rest::segments(path)?;
        if segments.first().is_none_or(|first| first != "api")
            && !matches!(action.0, Request::Forbidden { .. })
        {
            return invalid("only paths under /api/ are passed on");
        }
        if let (Request::Call { domain, service, .. }, [_, kind, own_domain, own_service]) =
            (&action.0, segments.as_mut_slice())
            && kind == "services"
        {
            *own_domain = domain.to_string();
            *own_service = service.to_string();
        }
        let encode = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let mut sent: String =
            segments.iter().flat_map(|part| ["/".into(), encode(part)]).collect();
        if segments.len() == 1 {
            sent.push('/');
        }
        let query = path.split_once('?').map_or("", |(_, query)| query);
        for (number, pair) in query.split('&').filter(|pair| !pair.is_empty()).enumerate() {
            let decode = |text: &str| {
                percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
            };
            let parts: Vec<_> = pair.splitn(2, '=').map(|part| encode(&decode(part))).collect();
            sent.push(if number == 0 { '?' } else { '&' });
            sent += &parts.join("=");
        }
        let method = method.to_ascii_uppercase();
        let body = rest::parse(body)?;
        Self { action, wire: Wire::Rest { method, path: sent, body } }.checked()
    }

    /// As [`Action::from_websocket`].
    pub fn websocket(mut command: Value) -> Result<Self, ActionError> {
        command.as_object_mut().and_then(|command| command.shift_remove("id"));
        let action = Action::from_websocket(&command)?;
        let mut command = super::object(command, "a command")?;
        if let Request::Call { domain, service, .. } = &action.0
            && command.get("type").is_some_and(|name| name == "call_service")
        {
            command.insert("domain".into(), domain.as_str().into());
            command.insert("service".into(), service.as_str().into());
        }
        Self { action, wire: Wire::WebSocket(command) }.checked()
    }

    /// Sending what was read would put the blank in place of the real code. In an editor's save,
    /// the gate puts the code back.
    fn checked(self) -> Result<Self, ActionError> {
        let mut has_blank = false;
        match &self.action.0 {
            Request::Admin { body, .. } => {
                each_text(body, "", &mut |_, text| has_blank |= text.contains(BLANK));
            }
            // A message may quote one.
            Request::Call { data, .. } => has_blank = data.values().any(|value| value == BLANK),
            Request::Script { sequence: body, .. } | Request::State { body: Some(body), .. } => {
                each_text(body, "", &mut |_, text| has_blank |= text == BLANK);
            }
            _ => {}
        }
        if has_blank {
            invalid(format!(
                "it holds {BLANK}, which stands for a secret that agents are not shown, so saving \
                 it would lose the secret. The owner can make this change in Home Assistant"
            ))
        } else {
            Ok(self)
        }
    }

    /// What it asks for.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// Whether it only reads, so that it can be answered while the house is being read again.
    pub fn is_read(&self) -> bool {
        self.action.0.is_api_read()
    }

    /// In a word or two: `light.turn_on`, `GET /api/states` or a command's type.
    pub fn what(&self) -> String {
        match (&self.action.0, &self.wire) {
            (Request::Call { domain, service, .. }, _) => format!("{domain}.{service}"),
            (Request::Event { name, .. }, _) => format!("event {name}"),
            (Request::Webhook { .. }, _) => "a webhook".into(),
            (_, Wire::Rest { method, path, .. }) => {
                format!("{method} {}", path.split_once('?').map_or(&**path, |(route, _)| route))
            }
            (_, Wire::WebSocket(command)) => texts(command.get("type")).collect(),
            (_, Wire::Local) => String::new(),
        }
    }

    /// What it is aimed at, as the caller put it: entity ids, and words such as `area hall`.
    pub fn targets(&self) -> Vec<String> {
        let fields = match &self.action.0 {
            Request::Call { data, .. } => Some(data),
            Request::Admin { body, .. } | Request::Radio { body, .. } => body.as_object(),
            Request::State { entity_id, .. } | Request::Look { camera: entity_id, .. } => {
                return vec![entity_id.to_string()];
            }
            _ => None,
        };
        let keys = TARGET_KEYS.iter().filter_map(|key| Some((key, key.strip_suffix("_id")?)));
        keys.flat_map(|(key, kind)| {
            texts(fields.and_then(|fields| fields.get(*key))).map(move |id| match kind {
                "entity" => id.to_owned(),
                _ => format!("{kind} {id}"),
            })
        })
        .collect()
    }

    /// The whole request, as JSON in the form of a batch line. It may hold codes.
    pub fn to_json(&self) -> Value {
        match &self.wire {
            Wire::Rest { method, path, body } => {
                serde_json::json!({ "http": { "method": method, "path": path, "body": body } })
            }
            Wire::WebSocket(command) => serde_json::json!({ "ws": command }),
            Wire::Local => Value::Null,
        }
    }

    /// The same for two requests that Home Assistant could not tell apart.
    pub(crate) fn identity(&self) -> String {
        let mut whole = self.to_json();
        let mut has_template = false;
        each_text(&whole, "", &mut |_, text| has_template |= is_template(text));
        // Variables are rendered in the order they are written.
        if !has_template {
            whole.sort_all_objects();
        }
        whole.to_string()
    }
}
