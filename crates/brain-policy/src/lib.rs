//! Works out everything a Home Assistant action would reach, and answers allow, ask or deny.
//!
//! The crate does no I/O. Fill in an [`Inventory`] (the `brain-haconfig` and `brain-haclient`
//! crates do that from a config folder and from a running Home Assistant), index it as a
//! [`House`], and ask a [`Gate`]:
//!
//! ```
//! use brain_policy::{Action, Channel, Context, Entity, Gate, House, Inventory, Settings, Verdict};
//! use serde_json::json;
//!
//! let mut let_in = Entity::new("script.let_in");
//! let_in.config = Some(json!({
//!     "sequence": [{"action": "lock.unlock", "target": {"entity_id": "lock.front_door"}}]
//! }));
//! let mut inventory = Inventory::default();
//! inventory.entities = vec![Entity::new("lock.front_door"), let_in];
//!
//! let settings = Settings::from_yaml("protected_entities: [lock.front_door]")?;
//! let gate = Gate::new(House::new(inventory), settings)?;
//!
//! let action = Action::call("script.let_in", json!({}))?;
//! let decision = gate.decide(&action, &Context::new(Channel::ClientAct));
//! assert_eq!(decision.verdict, Verdict::Deny);
//! assert!(decision.reason.starts_with("script.let_in unlocks lock.front_door"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod audit;
mod blank;
mod change;
mod gate;
mod house;
mod ids;
mod integrations;
#[doc(hidden)]
pub mod internal;
mod inventory;
mod json;
mod mistakes;
mod mqtt;
mod paths;
mod patterns;
mod plain;
mod reach;
mod references;
pub mod reserved;
mod rules;
mod schedule;
mod script;
mod services;
mod settings;
mod shell;
#[cfg(feature = "proptest")]
pub mod strategies;
mod surprise;
mod template;
mod value;
mod words;

pub use action::{Action, ActionError, ApiRequest, DENIED_TOOLS, Edit, Wire};
pub use audit::{Audit, AuditedEntity, Stoppage, WayIn};
pub use blank::{Blanker, Shown};
pub use gate::{
    Admission, Aftermath, Channel, Context, Contract, ContractCall, DEFAULT_BLOCKED_SERVICES,
    Decision, Gate, Held, LOOKS_A_DAY, Permit, Pins, Question, Scope, Speaker, Step, Trip,
    UnknownChannel, Verdict, VoiceAgent, VoiceReach,
};
pub use house::House;
pub use inventory::{Device, Entity, ExportError, Inventory, Place, Registry, UNKNOWN_VALUE};
pub use mistakes::Mistake;
pub use reach::{Certainty, Effect, Reach, Unknown};
pub use rules::{Count, HouseRule, HouseTime, RuleReading, TimeError};
pub use schedule::{Routine, Schedule};
pub use settings::{Access, AgentSettings, JudgeBackend, JudgeSettings, Settings, SettingsError};
pub use shell::ShellCommand;
pub use surprise::ObservedLink;
