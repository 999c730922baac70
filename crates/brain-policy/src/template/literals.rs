//! The ids and places that are written out in a template, and whether it looks each of them up.

use smol_str::SmolStr;

use super::lookups::STATE_READERS;
use super::mentions::without_comments;
use crate::house::Kind;
use crate::ids;

/// The functions whose first argument is a place's id or name.
#[rustfmt::skip]
const PLACE_READERS: &[(&str, Kind)] = &[
    ("area_entities", Kind::Area), ("area_devices", Kind::Area),
    ("floor_entities", Kind::Floor), ("floor_areas", Kind::Floor),
    ("label_entities", Kind::Label), ("label_devices", Kind::Label), ("label_areas", Kind::Label),
    ("device_entities", Kind::Device), ("device_id", Kind::Device),
];
const QUOTES: [char; 2] = ['\'', '"'];

/// An entity's id, or a place's id or name.
pub(crate) struct Literal {
    pub(crate) kind: Kind,
    pub(crate) text: SmolStr,
    /// Whether the template looks it up, and does not only print it or compare with it.
    pub(crate) is_looked_up: bool,
}

/// It goes by the words, so that every branch counts, and so does a template that can't be parsed.
pub(crate) fn literals_in(source: &str) -> Vec<Literal> {
    let source = without_comments(source);
    let mut found = Vec::new();
    for (word, after) in ids::dotted_words(&source) {
        let before = source.get(..source.len() - after.len() - word.len()).unwrap_or_default();
        if let Some(id) = ids::mentioned_in(word).next().filter(|_| !is_pieced(before, after)) {
            let is_looked_up = if word.starts_with("states.") {
                !is_tested_for_existence(&source, &id)
            } else {
                is_read(before, after)
            };
            found.push(Literal { kind: Kind::Entity, text: id, is_looked_up });
        }
        if let Some((_, kind)) = PLACE_READERS.iter().find(|(name, _)| *name == word) {
            let place = only_argument(after).filter(|text| !ids::is_entity_id(text));
            found.extend(place.map(|text| Literal {
                kind: *kind,
                text: text.into(),
                is_looked_up: true,
            }));
        }
    }
    found
}

/// Whether it is only a part of an id, as in `'sensor.room' ~ number`.
fn is_pieced(before: &str, after: &str) -> bool {
    let rest = after.strip_prefix(QUOTES).map(str::trim_start);
    before.ends_with(['}', '/']) && !before.ends_with("%}")
        || after.starts_with(['*', '%'])
        || after.starts_with('{') && !after.starts_with("{%")
        || rest.is_some_and(|rest| rest.starts_with(['~', '+']))
}

/// Whether the template allows for `states.ID` not being there.
fn is_tested_for_existence(source: &str, id: &str) -> bool {
    let tests = ["is defined", "is not defined", "is undefined", "is none", "is not none"];
    let object = format!("states.{id}");
    let mut each = source.split(&object).skip(1);
    each.any(|after| tests.iter().any(|test| after.trim_start().starts_with(test)))
}

/// Whether the quoted id between these two is given to a function, filter or test that reads it.
fn is_read(before: &str, after: &str) -> bool {
    let Some((before, after)) = before.strip_suffix(QUOTES).zip(after.strip_prefix(QUOTES)) else {
        return false;
    };
    let after = after.trim_start();
    let applied = after.strip_prefix('|').or_else(|| after.strip_prefix("is "));
    if let Some(applied) = applied {
        return ids::dotted_words(applied)
            .next()
            .is_some_and(|(it, _)| STATE_READERS.contains(&it));
    }
    let in_a_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let in_a_list = |letter: char| in_a_word(letter) || "'\"., \t\r\n[".contains(letter);
    let function =
        |call: &str| call.get(call.trim_end_matches(in_a_word).len()..).map(SmolStr::new);
    let first_of = before.trim_end().strip_suffix(['(', '[']).and_then(function);
    let any_of = before.trim_end_matches(in_a_list).strip_suffix('(').and_then(function);
    after.starts_with([',', ')', ']'])
        && (first_of.is_some_and(|name| STATE_READERS.contains(&name.as_str()))
            || any_of.is_some_and(|name| name == "expand"))
}

/// The text in a call such as `('Hall')`.
fn only_argument(call: &str) -> Option<&str> {
    let quoted = call.trim_start().strip_prefix('(')?.trim_start();
    let quote = quoted.chars().next().filter(|first| QUOTES.contains(first))?;
    let (text, rest) = quoted.strip_prefix(quote)?.split_once(quote)?;
    rest.trim_start().starts_with(')').then_some(text)
}
