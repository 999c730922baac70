//! Findings and their fixes: checking the house, planning, applying and taking back.

mod apply;
mod call_log;
mod checks;
mod error;
mod facts;
mod healing;
mod orders;
mod planning;
mod proposals;
mod read_back;
mod records;
mod restore;
mod rollback;
mod steps;

pub(crate) use error::FixError;
pub use orders::FindingOrder;
pub(crate) use orders::{FixParts, Fixes};
pub(crate) use records::fix_session_name;
pub(crate) use restore::states_before_calls;
