//! What the owner has said: the answers to cards, the grants that those add, and the pause.

mod cards;
mod follow_ups;
mod forms;
mod grants;
mod pause;
mod pending;

pub(crate) use cards::{Approvals, CardError, CardEvent, NewCard};
pub(crate) use grants::Wording;
pub use grants::{ListedGrant, Reply};
pub(crate) use pending::{BATCH_KEY, CardSummary, Claim, Waiter};
