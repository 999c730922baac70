//! Checks each prediction against what the house then does.
//!
//! A door here is a protected or secure-only lock, cover, valve or alarm. A surprise is a door that
//! becomes less secure after an agent's change, when the gate did not predict that.

mod doors;
mod events;
mod evidence;
mod history;
mod link;
mod prediction;
mod recent;
mod sent;
mod watch;

pub use events::{CAUSE_EVENTS, HouseNews};
pub use evidence::{Evidence, Surprise};
pub use history::{Correlation, PastState, correlations, entities_for_history};
pub use link::ObservedLink;
pub(crate) use link::observed_effects;
pub use prediction::Prediction;
pub use watch::Watch;
