//! Works out everything a Home Assistant action would reach, and answers allow, ask or deny.
//!
//! ```
//! use brain_policy::house::Entity;
//! use brain_policy::{Action, Channel, Context, Gate, House, Inventory, Next, Settings};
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
//! assert_eq!(decision.next(), Next::Refuse);
//! assert!(decision.reason.starts_with("script.let_in unlocks lock.front_door"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The ten names that most programs need
//!
//! | Name | What it is |
//! |---|---|
//! | [`Inventory`] | A house as plain data: its entities, devices, rooms, scripts and automations |
//! | [`House`] | An inventory, indexed so that it can be searched quickly |
//! | [`Settings`] | What the owner protects, trusts and forbids |
//! | [`Gate`] | One house under one set of settings. It makes the decisions |
//! | [`Action`] | One thing that an agent asks to do |
//! | [`Channel`] | The kind of caller, such as a chat or an outside agent |
//! | [`Context`] | The channel, with other facts such as the time and what the person said |
//! | [`Decision`] | The gate's answer for one action, with its reason |
//! | [`Next`] | What to do with that answer: go ahead, ask someone, or refuse |
//! | [`Reach`] | Everything that the action would act on, and by which path |
//!
//! The crate does no I/O and never reads the clock. The crate `brain-haconfig` reads an inventory
//! from a config folder, and `brain-haclient` reads one from a running Home Assistant.
//!
//! Every name is documented in one of the modules below, and can also be imported from the root.
//!
//! # Features
//!
//! - `proptest` adds the module `strategies`, for property-testing a house.
//! - `schemars` implements `JsonSchema` for [`Settings`] and [`Contract`].

mod action;
mod audit;
mod blank;
mod change;
pub mod decision;
mod gate;
pub mod host;
pub mod house;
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
pub mod request;
pub mod reserved;
mod rules;
mod schedule;
mod script;
mod services;
pub mod settings;
mod shell;
#[cfg(feature = "proptest")]
pub mod strategies;
mod surprise;
mod template;
mod value;
mod words;

pub use gate::Gate;

#[doc(no_inline)]
pub use self::{
    decision::{
        Admission, Aftermath, Audit, AuditedEntity, Certainty, Count, Decision, Effect, Held, Next,
        Permit, Question, Reach, Step, Stoppage, Unknown, Verdict, WayIn,
    },
    host::{
        Blanker, DEFAULT_BLOCKED_SERVICES, DENIED_TOOLS, LOOKS_A_DAY, Pins, Shown, Speaker, Trip,
        VoiceAgent, VoiceReach,
    },
    house::{Device, Entity, ExportError, House, Inventory, Place, Registry, UNKNOWN_VALUE},
    request::{
        Action, ActionError, ApiRequest, Channel, Context, Contract, ContractCall, Edit, HouseTime,
        Mistake, Scope, ShellCommand, TimeError, UnknownChannel, Wire,
    },
    settings::{
        Access, AgentSettings, HouseRule, JudgeBackend, JudgeSettings, ObservedLink, Routine,
        RuleReading, Schedule, Settings, SettingsError,
    },
};
