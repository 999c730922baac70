//! From a session's draft to the config folder, and back by an undo. Start at [`Publisher`].

mod draft;
mod edits;
mod error;
mod history;
mod proposal;
mod publisher;
mod store;
mod validation;

pub(crate) use draft::{DraftSource, Expected, SessionDraft, ToolRun};
pub(crate) use edits::{edits_between, edits_of};
pub(crate) use error::FilesError;
pub(crate) use history::History;
pub use history::Undone;
pub(crate) use proposal::{PlannedEdit, plan_edit};
pub(crate) use publisher::Publisher;
pub(crate) use store::EditStore;
pub(crate) use validation::Validator;
