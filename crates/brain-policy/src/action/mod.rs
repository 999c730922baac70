//! One type for everything a caller can ask of Home Assistant.

pub(crate) mod administration;
mod api;
mod classes;
mod local;
mod rest;
mod websocket;

use serde_json::{Map, Value};
use smol_str::SmolStr;

pub use self::api::{ApiRequest, Wire};
pub(crate) use self::local::SESSION_TOOLS;
pub use self::local::{DENIED_TOOLS, Edit};
use crate::ids;
use crate::json::{MAX_DEPTH, each_text, too_deep};
use crate::paths::HousePath;
use crate::services::{Kind, classify};
use crate::shell::ShellCommand;
use crate::template::is_template;

/// Something an agent asks to do. A request to Home Assistant has one form, whichever API it
/// came by.
#[derive(Debug, Clone, PartialEq)]
pub struct Action(pub(crate) Request);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Request {
    Read(Read),
    Shell(Box<ShellCommand>),
    Edit(Box<Edit>),
    ReadFile(HousePath),
    Tool(String),
    Call {
        domain: SmolStr,
        service: SmolStr,
        data: Map<String, Value>,
        /// Values that the request gave and then replaced. They do nothing, but they name.
        replaced: Vec<Value>,
    },
    /// `execute_script`.
    Script {
        sequence: Value,
        variables: Value,
    },
    Event {
        name: String,
        data: Value,
    },
    /// Writes an entity's state object, or with no body removes it.
    State {
        entity_id: SmolStr,
        body: Option<Value>,
    },
    Webhook {
        id: String,
        body: Value,
    },
    /// Free text, or an intent that finds its entities by name.
    Words {
        route: String,
    },
    /// A frame or stream from a camera.
    Look {
        camera: SmolStr,
        is_stream: bool,
    },
    /// Saves an automation, script or scene through its editor, or with no config deletes it.
    Save {
        domain: SmolStr,
        key: String,
        config: Option<Value>,
    },
    /// A command to one radio's integration.
    Radio {
        integration: SmolStr,
        name: String,
        body: Value,
    },
    /// Administration, or a command that brAIn does not know.
    Admin {
        name: String,
        body: Value,
    },
    Forbidden {
        name: String,
        why: Forbidden,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Read {
    /// The entities it asks about.
    pub(crate) entities: Vec<SmolStr>,
    /// Whether its answer is about entities one by one, so that it can be cut to the exposed ones.
    pub(crate) is_by_entity: bool,
    /// The part whose templates Home Assistant renders.
    pub(crate) rendered: Value,
    /// The path with its query, or the command as JSON. Empty for a rendering.
    pub(crate) text: String,
}

impl Read {
    /// A read whose answer can't be cut to some of the entities.
    fn whole(request: &str) -> Request {
        let entities = ids::mentioned_in(request).collect();
        Request::Read(Self {
            entities,
            is_by_entity: false,
            rendered: Value::Null,
            text: request.into(),
        })
    }

    /// A read whose answer is about entities one by one.
    fn by_entity(request: &str) -> Request {
        let entities = ids::mentioned_in(request).collect();
        Request::Read(Self {
            entities,
            is_by_entity: true,
            rendered: Value::Null,
            text: request.into(),
        })
    }

    fn rendering(rendered: Value) -> Request {
        let entities = ids::mentioned_in(&rendered.to_string()).collect();
        Request::Read(Self { entities, is_by_entity: false, rendered, text: String::new() })
    }
}

impl Request {
    pub(crate) fn is_api_read(&self) -> bool {
        match self {
            Self::Call { domain, service, .. } => classify(domain, service) == Kind::Read,
            request => matches!(request, Self::Read(_)),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Forbidden {
    Credential,
    Code,
    StopsBrain,
    /// Passes for brAIn, or for the owner answering it.
    Imitates,
}

/// Why a request could not be understood. Such a request is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ActionError(String);

fn invalid<T>(why: impl Into<String>) -> Result<T, ActionError> {
    Err(ActionError(why.into()))
}

impl Action {
    /// A call of `action`, such as `lock.unlock`. As over REST, `data` holds the target too.
    pub fn call(action: &str, data: Value) -> Result<Self, ActionError> {
        match action.split_once('.') {
            Some((domain, service)) => call(domain, service, object(data, "the data")?, Vec::new()),
            None => invalid(format!("`{action}` is not an action; write it like `light.turn_on`")),
        }
    }

    /// Whether it takes a frame or a stream from a camera.
    pub fn is_look(&self) -> bool {
        matches!(self.0, Request::Look { .. })
    }

    /// An event fired on Home Assistant's bus.
    pub fn event(event_type: &str, data: Value) -> Result<Self, ActionError> {
        if event_type.is_empty() {
            return invalid("an event needs a type");
        }
        let data = Value::Object(object(data, "the event's data")?);
        Ok(Self(Request::Event { name: event_type.into(), data }))
    }
}

fn shallow(value: &Value) -> Result<(), ActionError> {
    if too_deep(value) {
        return invalid(format!("the request is nested more than {MAX_DEPTH} levels deep"));
    }
    Ok(())
}

fn object(value: Value, what: &str) -> Result<Map<String, Value>, ActionError> {
    shallow(&value)?;
    match value {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => invalid(format!("{what} must be a JSON object")),
    }
}

fn call(
    domain: &str,
    service: &str,
    data: Map<String, Value>,
    replaced: Vec<Value>,
) -> Result<Action, ActionError> {
    let domain = ids::lower(domain);
    let service = ids::lower(service);
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    if !is_name(&domain) || !is_name(&service) {
        return invalid(format!(
            "`{domain}.{service}` is not an action; write it like `light.turn_on`"
        ));
    }
    let mut templated = false;
    if let Some(target) =
        data.get("entity_id").filter(|_| classify(&domain, &service) != Kind::Script)
    {
        each_text(target, "", &mut |_, text| templated |= is_template(text));
    }
    if templated {
        return invalid(
            "entity_id holds a template, which a direct call does not render; give the ids",
        );
    }
    Ok(Action(Request::Call { domain, service, data, replaced }))
}

fn entity_id(text: &str) -> Result<SmolStr, ActionError> {
    let id = ids::lower(text);
    if ids::is_entity_id(&id) { Ok(id) } else { invalid(format!("`{text}` is not an entity id")) }
}
