//! Objects: the things that Home Assistant's API edits, such as helpers, rooms and dashboards. Each is
//! a [`Key`] and a JSON value that holds what the owner can set. Null stands for one that is not there.

mod edit;
mod error;
mod forms;
mod key;
mod reader;
mod writer;

pub(super) use edit::{ApiEdit, Target, Verb};
pub(crate) use error::ObjectError;
pub(crate) use forms::answer_to;
pub(super) use key::{Key, Kind};
pub(super) use reader::{Objects, answered_object};
pub(super) use writer::write;
