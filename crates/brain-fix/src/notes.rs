//! What a problem carries besides its words.

use brain_policy::House;
use serde::{Deserialize, Serialize};

use crate::checks::name_of;

/// What helps to show a problem among many.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The name of what it is about, for a list of such problems.
    pub subject: String,
    /// A sentence that is true of all the problems of this kind that have the same one.
    pub cause: Option<String>,
    /// The ids that the title and the detail leave out.
    pub technical: String,
    /// The protected entity that it leads to.
    pub reaches: Option<String>,
}

/// The entity's name in quotes, or the id if the house has no name for it.
pub(crate) fn name_in(house: &House, id: &str) -> String {
    house.entity(id).map_or_else(|| id.into(), name_of)
}
