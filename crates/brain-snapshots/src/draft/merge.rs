//! Joining the agent's version of a file with the real one.

use crate::item::Item;
use crate::{Kind, Version};

/// Comparing longer files can take minutes.
const MAX_LINES: usize = 30_000;

/// `ours` with whatever someone else has changed from `base` to `theirs`. `None` if both changed
/// the same lines or lines next to each other, or if any side is not text.
pub(super) fn merge(base: &Item, ours: &Item, theirs: &Item) -> Option<Item> {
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
    let texts = [base.text()?, ours.text()?, theirs.text()?];
    if texts.iter().any(|text| text.lines().count() > MAX_LINES) {
        return None;
    }
    let [base, ours, theirs] = texts;
    Some(Item::file(diffy::merge(base, ours, theirs).ok()?.as_bytes(), &like))
}
