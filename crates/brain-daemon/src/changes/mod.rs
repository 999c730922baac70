//! Edits and their undo. [`Publisher`] takes a session's draft to the config folder, [`ApiHistory`]
//! keeps what a request to Home Assistant changes, and [`History`] takes either back.

mod api_edits;
mod blanked_diff;
mod draft;
mod edits;
mod error;
mod history;
mod later_uses;
mod object_undo;
mod objects;
mod preview;
mod proposal;
mod publisher;
mod reload;
mod saves;
mod store;
mod undone;
mod validation;

pub(crate) use api_edits::ApiHistory;
pub(crate) use draft::{DraftSource, Expected, SessionDraft, ToolRun};
pub(crate) use edits::{edits_between, edits_of};
pub(crate) use error::FilesError;
pub(crate) use history::History;
pub(crate) use objects::{ObjectError, answer_to};
pub(crate) use proposal::{PlannedEdit, plan_edit};
pub(crate) use publisher::Publisher;
pub(crate) use store::EditStore;
pub use undone::{UndoMode, UndoOrder, Undone, undo_files};
pub(crate) use validation::Validator;
