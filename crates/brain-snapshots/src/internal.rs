//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

pub use crate::authorship::{FileHistory, file_histories};
pub use crate::database::path_in;
pub use crate::draft::{Draft, DraftError, Layer, Owner, Refresh};
pub use crate::item::{FileChange, Item};
pub use crate::merge::{Merged, as_yaml, merge_values};
pub use crate::objects::{ObjectChange, begin_api_edit, finish_api_edit, replace_id};
pub use crate::publish::{PublishError, open_for_publishing, publish};
pub use crate::selection::{Selected, Selection, Work, select};
pub use crate::undo::{begin_undo, mark_not_undone};
