//! A fix's contract: the calls and files that its plan listed, and nothing else.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::action::Request;
use crate::house::TARGET_KEYS;
use crate::ids;
use crate::paths::HousePath;

/// What a fix may do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Contract {
    /// The service calls it may make.
    pub calls: Vec<ContractCall>,
    /// The files it may edit, relative to the config folder.
    pub files: Vec<String>,
    /// The entities that it may rename, or move to another room.
    pub entries: Vec<String>,
}

/// One service call of a contract.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContractCall {
    /// Such as `light.turn_on`.
    pub service: String,
    /// The entities it may be aimed at, by id.
    pub entities: Vec<String>,
    /// The rest of its data, which must be exactly this.
    pub data: Map<String, Value>,
}

impl ContractCall {
    /// A call of `service` on `entities`, with no other data.
    pub fn new(service: &str, entities: &[&str]) -> Self {
        Self {
            service: service.into(),
            entities: entities.iter().map(|&id| id.into()).collect(),
            data: Map::new(),
        }
    }

    /// Whether it names by id all that it is aimed at, as a step of a plan must.
    pub fn is_exact(&self) -> bool {
        (!self.entities.is_empty() || self.service.ends_with(".reload"))
            && !TARGET_KEYS.iter().any(|key| self.data.contains_key(*key))
    }

    fn covers(&self, service: &str, data: &Map<String, Value>) -> bool {
        let mut rest = data.clone();
        let targets = rest.remove("entity_id");
        let is_listed = |id: &str| self.entities.iter().any(|listed| ids::lower(listed) == id);
        let targets = crate::json::list(targets.as_ref());
        self.service.eq_ignore_ascii_case(service)
            && rest.len() == self.data.len()
            && rest
                .iter()
                .all(|(key, value)| self.data.get(key).is_some_and(|listed| is_same(listed, value)))
            && targets.is_empty() == self.entities.is_empty()
            && targets.iter().all(|target| {
                target.as_str().is_some_and(|ids| ids::split(ids).all(|id| is_listed(&id)))
            })
    }
}

/// `20` and `20.0` are one number.
fn is_same(listed: &Value, given: &Value) -> bool {
    listed == given || listed.as_f64().is_some_and(|number| given.as_f64() == Some(number))
}

impl Contract {
    fn lists(&self, path: &HousePath) -> bool {
        self.files.iter().any(|file| HousePath::new(file) == *path)
    }

    pub(super) fn covers(&self, request: &Request) -> bool {
        match request {
            Request::Call { domain, service, data, .. } => {
                self.calls.iter().any(|call| call.covers(&format!("{domain}.{service}"), data))
            }
            Request::Admin { name, body } if name == "config/entity_registry/update" => {
                let keys = ["type", "entity_id", "name", "new_entity_id", "area_id"];
                body.as_object()
                    .is_some_and(|body| body.keys().all(|key| keys.contains(&key.as_str())))
                    && self
                        .entries
                        .iter()
                        .any(|id| body.get("entity_id").is_some_and(|it| it == id))
            }
            Request::Edit(edit) => self.lists(&edit.path),
            Request::Shell(command) => command.owns.as_ref().is_some_and(|paths| {
                !paths.is_empty() && paths.iter().all(|path| self.lists(&HousePath::new(path)))
            }),
            _ => false,
        }
    }
}
