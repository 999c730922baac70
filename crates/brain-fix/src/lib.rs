//! Finds what is wrong in a house, and works out exact steps to mend it. It reads the config
//! folder, and changes nothing.
//!
//! This crate is a part of the `brain` program.

mod bypasses;
mod checks;
mod fix;
mod healing;
#[doc(hidden)]
pub mod internal;
mod missing;
mod notes;
mod plan;
mod planner;
mod replay;
mod repoint;
mod restore;
mod settings;
mod staleness;
mod successor;

use serde_json::Value;

pub use checks::{Facts, Found, Kind, Reading, check};
pub use fix::{Applied, Fix, Look, Outcome, Sight};
pub use healing::{Remedy, remedies};
pub use plan::{Plan, Planned, Step, Wish, digest};
pub use planner::Planner;
pub use replay::{History, Past, Replay, Runs, entities_to_replay};
pub use restore::{Restored, calls_to_restore, is_back};

fn first<'a>(config: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| config.get(key))
}

/// A name as Home Assistant would put it in an id.
fn slug(name: &str) -> String {
    let plain = deunicode::deunicode(name).to_lowercase();
    let words = plain.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
