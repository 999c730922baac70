//! A three-way merge that follows indentation.
//!
//! A merge by lines alone fails on what happens most in a config folder, which is that both sides
//! add or remove entries next to each other. Here a text is a list of chunks, each a line with all
//! that is indented under it. Only a chunk that both sides changed is opened and merged in turn.

mod chunks;
mod pairing;

use std::path::Path;

use serde_json::Value;

use chunks::{Opened, aligned, is_item, is_trivia, split};
use pairing::{Slot, arrange};

/// Comparing longer texts takes too long.
const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;

/// What is known of a text's grammar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Yaml,
    Other,
}

impl Syntax {
    pub(crate) fn of(path: &Path) -> Self {
        let is_yaml = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
        if is_yaml { Self::Yaml } else { Self::Other }
    }
}

/// The result of a merge.
#[derive(Debug, PartialEq)]
pub struct Merged<T> {
    /// Both sides' changes. Where they conflict, it has ours.
    pub value: T,
    /// Whether a change of theirs had to give way.
    pub has_conflict: bool,
}

impl<T> Merged<T> {
    pub(crate) fn clean(value: T) -> Self {
        Self { value, has_conflict: false }
    }

    pub(crate) fn conflict(value: T) -> Self {
        Self { value, has_conflict: true }
    }
}

/// The base, our version and their version.
type Sides<'a> = [&'a str; 3];

/// The result if no more than one side has changed anything.
fn without_merging<T: PartialEq + Copy>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if ours == base || ours == theirs {
        return Some(theirs);
    }
    (theirs == base).then_some(ours)
}

/// `theirs`, with the changes that lead from `base` to `ours`.
pub(crate) fn merge_text(base: &str, ours: &str, theirs: &str, syntax: Syntax) -> Merged<String> {
    let sides = [base, ours, theirs];
    if let Some(text) = without_merging(sides) {
        return Merged::clean(text.into());
    }
    if sides.iter().any(|text| text.len() > MAX_BYTES) {
        return Merged::conflict(ours.into());
    }
    let marks = sides.map(|text| text.starts_with('\u{feff}'));
    let is_open_ended = sides.map(|text| !text.is_empty() && !text.ends_with('\n'));
    let whole_lines = sides.map(|text| {
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text
    });
    let sides = whole_lines.each_ref().map(String::as_str);
    let mut merged = checked(sides, merge_chunk_lists(sides, syntax, 0), syntax);
    if without_merging(is_open_ended) == Some(true) {
        merged.value.pop();
    }
    if without_merging(marks) == Some(true) {
        merged.value.insert(0, '\u{feff}');
    }
    merged
}

/// A three-way merge of JSON. Null stands for something that is not there.
pub fn merge_values(base: &Value, ours: &Value, theirs: &Value) -> Merged<Value> {
    let sides = [base, ours, theirs];
    if let Some(value) = without_merging(sides) {
        return Merged::clean(value.clone());
    }
    if sides.iter().any(|value| value.is_null()) {
        return Merged::conflict(ours.clone());
    }
    let [base, ours_text, theirs] = sides.map(as_yaml);
    let Merged { value, has_conflict } = merge_text(&base, &ours_text, &theirs, Syntax::Yaml);
    match serde_yaml::from_str(&value) {
        Ok(value) => Merged { value, has_conflict },
        Err(_) => Merged::conflict(ours.clone()),
    }
}

/// `value` as YAML, or nothing for null.
pub fn as_yaml(value: &Value) -> String {
    if value.is_null() { String::new() } else { serde_yaml::to_string(value).unwrap_or_default() }
}

fn merge_chunk_lists(sides: Sides<'_>, syntax: Syntax, depth: usize) -> Merged<String> {
    let [_, ours, theirs] = sides;
    let Some(sides) = aligned(sides, syntax) else { return Merged::conflict(ours.into()) };
    let mut lists = sides.each_ref().map(|text| split(text, syntax));
    // An empty list or map is written as a pair of brackets, which must go when it gets an entry.
    let is_brackets =
        |chunk: &mut &str| syntax == Syntax::Yaml && matches!(chunk.trim(), "[]" | "{}");
    let [_, our_brackets, their_brackets] =
        lists.each_mut().map(|list| list.extract_if(.., is_brackets).last());
    let Merged { value: slots, mut has_conflict } = arrange(&lists, syntax);
    let mut text = String::new();
    for slot in slots {
        let merged = merge_chunk(slot, syntax, depth);
        text += &merged.value;
        has_conflict |= merged.has_conflict;
    }
    if text.lines().all(is_trivia) {
        match their_brackets.or(our_brackets) {
            Some(brackets) => text += brackets,
            // Further in, the brackets go on the line of the key.
            None if depth > 0 => {}
            None => {
                text.extend(brackets_for(ours, theirs, syntax).map(|it| format!("{}\n", it.trim())))
            }
        }
    }
    Merged { value: text, has_conflict }
}

/// What stands for a list or map from which each side has removed all that the other left.
fn brackets_for(ours: &str, theirs: &str, syntax: Syntax) -> Option<&'static str> {
    let [ours, theirs] = [ours, theirs].map(|text| text.lines().find(|line| !is_trivia(line)));
    let first = ours.and(theirs).filter(|_| syntax == Syntax::Yaml)?;
    Some(if is_item(first) { " []" } else { " {}" })
}

fn merge_chunk(slot: Slot<'_>, syntax: Syntax, depth: usize) -> Merged<String> {
    let sides @ [_, ours, _] = slot.map(Option::unwrap_or_default);
    if let Some(chunk) = without_merging(sides) {
        return Merged::clean(chunk.into());
    }
    let is_mergeable = slot.iter().all(Option::is_some) && depth < MAX_DEPTH;
    let merged = is_mergeable.then(|| merge_insides(sides, syntax, depth)).flatten();
    checked(sides, merged.unwrap_or_else(|| Merged::conflict(ours.into())), syntax)
}

/// `None` if the first lines of the chunks conflict.
fn merge_insides(sides: Sides<'_>, syntax: Syntax, depth: usize) -> Option<Merged<String>> {
    let opened = sides.map(|chunk| Opened::new(chunk, syntax));
    let heads @ [base_head, ..] = opened.each_ref().map(|it| it.head.as_str());
    // In YAML the first line says what the lines under it are, so it can't change apart from them.
    if syntax == Syntax::Yaml && heads.iter().any(|head| *head != base_head) {
        return None;
    }
    let head = without_merging(heads)?;
    let [_, ours, theirs] = &opened;
    let inner_syntax = if ours.holds_text() { Syntax::Other } else { syntax };
    let bodies = opened.each_ref().map(|it| it.body.as_str());
    let Merged { value: body, has_conflict } = merge_chunk_lists(bodies, inner_syntax, depth + 1);
    let empty =
        theirs.empty.or(ours.empty).or(brackets_for(&ours.body, &theirs.body, inner_syntax));
    let value = Opened { head: head.into(), body, empty }.close()?;
    Some(Merged { value, has_conflict })
}

fn has_new_comment(base: &str, text: &str) -> bool {
    let mut comments = text.lines().filter_map(|line| Some(line.split_once('#')?.1.trim()));
    comments.any(|comment| !base.contains(comment))
}

/// Holds a merge of YAML against what the sides mean. Home Assistant's editors write a whole file
/// anew, and that must not count as a change to each entry.
fn checked(sides: Sides<'_>, merged: Merged<String>, syntax: Syntax) -> Merged<String> {
    if syntax != Syntax::Yaml {
        return merged;
    }
    let meaning = |text: &str| serde_yaml::from_str::<serde_yaml::Value>(text).ok();
    let [base, ours, theirs] = sides;
    let [Some(base_means), Some(ours_means), Some(theirs_means)] = sides.map(meaning) else {
        return merged;
    };
    let result = meaning(&merged.value);
    let is_sound = |expected| !merged.has_conflict && result.as_ref() == Some(expected);
    if (ours_means == base_means || ours_means == theirs_means) && !is_sound(&theirs_means) {
        return Merged::clean(theirs.into());
    }
    if theirs_means == base_means && !is_sound(&ours_means) {
        return Merged { value: ours.into(), has_conflict: has_new_comment(base, theirs) };
    }
    if result.is_none() { Merged::conflict(ours.into()) } else { merged }
}

#[cfg(test)]
mod tests;
