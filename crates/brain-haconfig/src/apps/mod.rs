//! What is installed beside Home Assistant, translated into ordinary automations.

pub(crate) mod alarmo;
pub(crate) mod node_red;
pub(crate) mod scheduler;
mod syntax;

use serde_json::Value;

/// Something that another project stores, as an automation.
#[derive(Debug)]
pub(crate) struct Translated {
    /// The project's own stable id for it.
    pub(crate) key: String,
    pub(crate) name: Option<String>,
    pub(crate) config: Value,
}
