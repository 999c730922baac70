//! Joining the agent's version of a file with the real one.

use std::path::Path;

use crate::item::Item;
use crate::merge::{Syntax, merge_text};
use crate::{Kind, Version};

/// `ours` with whatever someone else has changed from `base` to `theirs`. `None` if the two
/// conflict, or if any side is not text.
pub(super) fn merge(path: &Path, base: &Item, ours: &Item, theirs: &Item) -> Option<Item> {
    if [base, ours, theirs].iter().any(|item| item.kind() != Kind::File) {
        return None;
    }
    let has_new_mode = ours.version.mode != base.version.mode;
    let mode = if has_new_mode { ours.version.mode } else { theirs.version.mode };
    let like = Version { mode, ..theirs.version.clone() };
    if theirs.digest() == base.digest() || theirs.digest() == ours.digest() {
        return Some(Item::file(ours.bytes(), &like));
    }
    if ours.digest() == base.digest() {
        return Some(Item::file(theirs.bytes(), &like));
    }
    let merged = merge_text(base.text()?, ours.text()?, theirs.text()?, Syntax::of(path));
    (!merged.has_conflict).then(|| Item::file(merged.value.as_bytes(), &like))
}
