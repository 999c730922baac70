//! Cards, which ask the owner about a request, and the Always-allow rules that their answers add.

mod cards;
mod grants;
mod pending;

pub(crate) use cards::{Approvals, CardError, CardEvent, NewCard};
pub use grants::Reply;
pub(crate) use pending::{CardSummary, Claim, Waiter};
