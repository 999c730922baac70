//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::notes::Notes;
pub use crate::planner::MAX_STEPS;
pub use crate::restore::{Restoration, RestoringCall};
pub use crate::staleness::{Gone, first_gone};
