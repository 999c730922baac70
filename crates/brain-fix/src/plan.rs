//! Plans, and their steps.

use std::collections::BTreeMap;

use brain_policy::internal::call_service_command;
use brain_policy::{ActionError, ApiRequest, Contract, ContractCall};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::Replay;

/// A step as it is asked for, by a check or by Claude. A [`Planner`](crate::Planner) makes it
/// exact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named as in Home Assistant")]
#[doc(alias = "RequestedStep")]
pub enum Wish {
    /// In one automation, script or scene, puts one entity in another's place.
    Repoint { entity_id: String, from: String, to: String },
    /// In one automation, script or scene, replaces text that occurs once.
    Edit { entity_id: String, old_text: String, new_text: String },
    /// Adds an automation, given as the YAML of one map.
    AddAutomation { yaml: String },
    /// Adds a scene, given as the YAML of one map.
    AddScene { yaml: String },
    /// Reloads a domain's configuration.
    Reload { domain: String },
    /// Calls a service on entities that are named by id.
    CallService {
        service: String,
        entity_ids: Vec<String>,
        #[serde(default)]
        data: Map<String, Value>,
    },
    /// Changes an entity's name, its id, or both.
    Rename { entity_id: String, name: Option<String>, new_entity_id: Option<String> },
    /// Puts an entity in a room.
    MoveToRoom { entity_id: String, room: String },
    /// Has Claude do something, with these calls and files and no others.
    Claude {
        instructions: String,
        #[serde(default)]
        calls: Vec<ContractCall>,
        #[serde(default)]
        files: Vec<String>,
    },
    /// Puts one entity or action in another's place, in every definition in the YAML that uses it.
    RepointEverywhere { from: String, to: String },
}

/// Exactly what will be done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// Replaces some of a file's bytes.
    Edit {
        /// The domain of the configuration, such as `automation`.
        domain: String,
        /// What is changed or added, in words.
        subject: String,
        /// Relative to the config folder.
        file: String,
        /// The digest of the whole file before.
        digest: String,
        /// The byte offset at which `old` begins.
        at: usize,
        /// The text that is replaced.
        old: String,
        /// The text that replaces it.
        new: String,
    },
    /// Checks the configuration, and reloads one domain's.
    Reload {
        /// The domain of the configuration, such as `automation`.
        domain: String,
    },
    /// Calls a service.
    Call(ContractCall),
    /// Changes an entity's entry in the registry.
    Update {
        /// The entity's id before the change.
        entity_id: String,
        /// `name`, `new_entity_id` or `area_id`.
        changes: Map<String, Value>,
    },
    /// Runs Claude under a contract.
    Claude {
        /// What it is told to do.
        instructions: String,
        /// All that it may do.
        contract: Contract,
    },
}

/// The digest of a file's text.
pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn call_in_words(ContractCall { service, entities, data, .. }: &ContractCall) -> String {
    let on =
        if entities.is_empty() { String::new() } else { format!(" on {}", entities.join(", ")) };
    let with = if data.is_empty() { String::new() } else { format!(" with {}", json!(data)) };
    format!("{service}{on}{with}")
}

impl Step {
    /// What it does, from the values that will run.
    pub fn in_words(&self) -> String {
        match self {
            Self::Edit { subject, file, .. } => format!("{subject} in {file}."),
            Self::Reload { domain } => {
                format!("Check the configuration, and call {domain}.reload.")
            }
            Self::Call(call) => format!("Call {}.", call_in_words(call)),
            Self::Update { entity_id, changes } => {
                let each = changes.iter().map(|(key, value)| match key.as_str() {
                    "area_id" => format!("move it to the room {value}"),
                    "new_entity_id" => format!("change its id to {value}"),
                    _ => format!("change its {key} to {value}"),
                });
                format!("For {entity_id}, {}.", each.collect::<Vec<_>>().join(", and "))
            }
            Self::Claude { instructions, contract } => {
                let calls =
                    contract.calls.iter().map(|call| format!("call {}", call_in_words(call)));
                let may: Vec<_> =
                    calls.chain(contract.files.iter().map(|file| format!("edit {file}"))).collect();
                format!("Ask Claude: “{instructions}” It may {}, and nothing else.", may.join("; "))
            }
        }
    }

    fn call(&self) -> Option<ContractCall> {
        match self {
            Self::Reload { domain } => Some(ContractCall::new(&format!("{domain}.reload"), &[])),
            Self::Call(call) => Some(call.clone()),
            _ => None,
        }
    }

    /// What is sent to Home Assistant for it, if anything is.
    pub fn request(&self) -> Option<Result<ApiRequest, ActionError>> {
        if let Self::Update { entity_id, changes } = self {
            let start = [("type", "config/entity_registry/update"), ("entity_id", entity_id)];
            let start = start.into_iter().map(|(key, value)| (key.to_owned(), value.into()));
            return Some(ApiRequest::websocket(start.chain(changes.clone()).collect()));
        }
        let ContractCall { service, entities, mut data, .. } = self.call()?;
        if !entities.is_empty() {
            data.insert("entity_id".into(), entities.into());
        }
        Some(ApiRequest::websocket(call_service_command(&service, data.into()).into()))
    }

    /// All that it may do.
    pub fn contract(&self) -> Contract {
        let mut contract = Contract::default();
        match self {
            Self::Claude { contract, .. } => return contract.clone(),
            Self::Edit { file, .. } => contract.files.push(file.clone()),
            Self::Update { entity_id, .. } => contract.entries.push(entity_id.clone()),
            _ => contract.calls.extend(self.call()),
        }
        contract
    }

    /// For an edit, the file after it. `None` unless `before` is the file that it was planned on.
    pub fn spliced(&self, before: &str) -> Option<String> {
        let Self::Edit { digest: expected, at, old, new, .. } = self else { return None };
        let (start, rest) = before.split_at_checked(*at).filter(|_| digest(before) == *expected)?;
        Some([start, new, rest.strip_prefix(old.as_str())?].concat())
    }
}

/// A step, and what the owner is shown of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Planned {
    /// What will be done.
    #[serde(flatten)]
    pub step: Step,
    /// The step in words, from [`Step::in_words`].
    pub text: String,
    /// For a step that is one request, what it does in the house's own names. It is for the owner
    /// alone, while an agent may be shown `text`.
    #[serde(default)]
    pub headline: Option<String>,
    /// The lines that an edit changes.
    pub diff: Option<String>,
    /// For an automation, how often it would have run before and after.
    pub replay: Option<Replay>,
    /// An automation's configuration before and after. It may hold secrets, and is not stored.
    #[serde(skip)]
    pub automation: Option<[Option<Value>; 2]>,
}

impl From<Step> for Planned {
    fn from(step: Step) -> Self {
        Self {
            text: step.in_words(),
            headline: None,
            step,
            diff: None,
            replay: None,
            automation: None,
        }
    }
}

/// Steps for the owner to approve.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// When it was made, which also tells it from a later one.
    pub made: Timestamp,
    /// What was asked for, from which it can be made again.
    pub wishes: Vec<Wish>,
    /// The steps, in the order in which they run.
    pub steps: Vec<Planned>,
    /// What was asked for and is not offered, each with the reason.
    pub not_offered: Vec<String>,
    /// What Claude said of it, if Claude made it.
    pub remark: Option<String>,
    /// The digest of each file that it may write, as it was then.
    pub files: BTreeMap<String, String>,
}
