//! What sessions write in the config folder: finding it, checking it, and taking it back.

mod edits;
mod error;
mod history;
mod monitor;
mod windows;
mod writers;

pub(crate) use edits::{edits_between, edits_of};
pub(crate) use error::FilesError;
pub(crate) use history::History;
pub use history::Undone;
pub(crate) use monitor::FileMonitor;
pub(crate) use windows::{AllowedWrite, Window};
pub(crate) use writers::Writer;
