//! The gate's answers.
//!
//! A [`Decision`] is the answer for one action. [`Decision::next`] says what to do with it, and
//! [`Decision::reason`] says why. Its [`Reach`] lists each [`Effect`] that the action would have on an
//! entity, and each [`Unknown`] step that brAIn can't see into.
//!
//! An [`Audit`] answers the opposite question: it lists every way to reach each protected entity.

pub use crate::audit::{Audit, AuditedEntity, Stoppage, WayIn};
pub use crate::gate::{
    Admission, Aftermath, Decision, Held, Next, Permit, Question, Step, Verdict,
};
pub use crate::reach::{Certainty, Effect, Reach, Unknown};
pub use crate::rules::Count;
