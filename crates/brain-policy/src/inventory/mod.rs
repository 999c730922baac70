//! What a house holds, as plain data. Sources fill it in; [`crate::House`] indexes it.

mod code;
mod export;
pub(crate) mod impact;
mod links;
mod merge;
mod redact;
mod registry;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use code::names_code;
pub use export::ExportError;
pub(crate) use redact::webhook_digest;
pub(crate) use registry::shapes_house;

/// Stands in configuration for a value that could not be read, such as a missing secret.
///
/// It is a template that nothing settles, so whatever depends on it is unknown.
pub const UNKNOWN_VALUE: &str = "{{ brain_unknown() }}";

/// Everything known about one house.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Inventory {
    /// The IANA name of the house's time zone.
    pub time_zone: Option<String>,
    /// `°C` or `°F`.
    pub temperature_unit: Option<String>,
    /// Whether it was read from a running Home Assistant, so that no entity is left out.
    pub live: bool,
    /// Whether new entities are kept from Assist, where Home Assistant's default is to expose them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_new_entities: bool,
    /// The registries that could not be read.
    pub missing: Vec<Registry>,
    /// What could not be read, in words for the owner.
    pub gaps: Vec<String>,
    /// The entries of Home Assistant's floor registry.
    pub floors: Vec<Place>,
    /// Areas, whose `parent` is a floor.
    pub areas: Vec<Place>,
    /// The entries of Home Assistant's label registry.
    pub labels: Vec<Place>,
    /// Devices, child devices among them.
    pub devices: Vec<Device>,
    /// Entities. Each `notify.*` action is listed as one too.
    pub entities: Vec<Entity>,
    /// The name of every action, if that is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<String>,
    /// Configuration that is run as code or says who may sign in, by name. It is only compared
    /// before and after an edit, and is never exported.
    #[serde(skip)]
    pub code: BTreeMap<String, String>,
    /// Values that came from `secrets.yaml`, which an export leaves out wherever they appear.
    #[serde(skip)]
    pub secrets: Vec<String>,
}

/// One of Home Assistant's registries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Registry {
    /// The entity registry.
    Entities,
    /// The device registry.
    Devices,
    /// The area registry.
    Areas,
}

/// A floor, an area or a label.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// The id that targets use.
    pub id: String,
    /// What the owner calls it.
    pub name: String,
    /// Its other names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The floor that an area is on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The labels on an area.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

/// An entry of Home Assistant's device registry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Device {
    /// The id that targets use.
    pub id: String,
    /// What the owner calls it.
    pub name: String,
    /// Its own area. A child device with none is in its parent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area_id: Option<String>,
    /// The device that this one is a child of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The id it had before Home Assistant split it by integration. Targets may still use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub composite_id: Option<String>,
    /// Its labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// Devices of other integrations that are the same hardware.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub linked: Vec<String>,
}

/// An entity: its registry entry, and its configuration where that is known.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Entity {
    /// Such as `lock.front_door`.
    pub entity_id: String,
    /// The id that stays the same through a rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_id: Option<String>,
    /// The integration's own id for it. For a script, the name of its action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_id: Option<String>,
    /// The integration that provides it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// The config entry that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_entry_id: Option<String>,
    /// The id of the device that the entity belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_id: Option<String>,
    /// Its own area. With none, it is in its device's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area_id: Option<String>,
    /// What the owner calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its other names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Its labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// What it is shown as, such as `garage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_class: Option<String>,
    /// A sensor's unit, such as `kW`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Hidden entities are passed over by area, device and label targets.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// Disabled in the registry, so not running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    /// A configuration or diagnostic entity.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub categorized: bool,
    /// Whether it is exposed to Assist, if that has been set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exposed: Option<bool>,
    /// An automation that is not listening for its triggers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub switched_off: bool,
    /// A text helper whose state is a password.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub concealed: bool,
    /// The members of a group or scene, as its state lists them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
    /// What its definition names, where brAIn has no exact model of it: entity ids, registry and
    /// device ids, `area ID`, `label ID`, and patterns such as `light.*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// Whether it only stands for a piece of configuration that has no entity, such as an
    /// `intent_script`, a Node-RED flow or an integration's settings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stateless: bool,
    /// Home Assistant's own configuration of a script, automation, scene or helper, with
    /// blueprints filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<Value>,
}

/// Integrations that are set up by a form alone, and whose options are their definition.
pub(crate) fn is_helper_platform(platform: &str) -> bool {
    #[rustfmt::skip]
    const HELPERS: &[&str] = &[
        "template", "group", "switch_as_x", "generic_thermostat", "generic_hygrostat", "threshold",
        "min_max", "derivative", "integration", "statistics", "history_stats", "trend", "filter",
        "utility_meter", "mold_indicator", "tod", "random",
    ];
    HELPERS.contains(&platform)
}

impl Entity {
    /// An entity of which nothing else is known yet.
    pub fn new(entity_id: impl Into<String>) -> Self {
        Self { entity_id: entity_id.into(), ..Self::default() }
    }

    /// The part of its id before the dot.
    pub fn domain(&self) -> &str {
        crate::ids::domain_of(&self.entity_id)
    }

    /// Whether it is a helper, whose options form shows its definition.
    pub fn is_helper(&self) -> bool {
        self.platform.as_deref().is_some_and(is_helper_platform)
    }

    /// Whether reach depends on this entity's `config`. Sources keep no other, since an
    /// integration's settings hold its passwords.
    pub fn needs_config(&self) -> bool {
        crate::house::is_configured(self.domain(), self.platform.as_deref())
    }
}
