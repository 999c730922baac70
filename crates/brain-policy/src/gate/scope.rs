//! The part of the house that one agent is limited to.

use serde::{Deserialize, Serialize};

/// The entities that an agent may see and act on: those that match a pattern, and those in an area.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// Entity ids and patterns, such as `light.kitchen_*`.
    pub entities: Vec<String>,
    /// Areas, each by its id or its name.
    pub areas: Vec<String>,
}

impl Scope {
    /// `None` if both lists are empty, since an agent is then not limited.
    pub fn new(entities: Vec<String>, areas: Vec<String>) -> Option<Self> {
        (!entities.is_empty() || !areas.is_empty()).then_some(Self { entities, areas })
    }
}
