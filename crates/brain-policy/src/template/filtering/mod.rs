//! Rewrites a template so that it runs as if the hidden entities did not exist.
//!
//! A template can re-encode what it reads, so blanking its output would not do. Each function that
//! reads the house is given a filter on the ids that go in, or on the lists that come out. The new
//! text is printed from the syntax tree, so it holds nothing that was not understood.

mod printer;

use serde_json::Value;

use self::printer::Printer;
use super::syntax;
use crate::ids::{dotted_words, strip};
use crate::json::text;

/// The variable with the regular expression that matches the ids of hidden entities.
pub(crate) const HIDDEN: &str = "brain_hidden";
/// The same, and it also matches entities whose attributes list a hidden one.
pub(crate) const OPAQUE: &str = "brain_opaque";
const RESERVED_PREFIX: &str = "brain_";

/// Functions, filters and tests that tell of the one thing that their first argument names.
#[rustfmt::skip]
const BY_ID: &[&str] = &[
    "states", "is_state", "has_value", "state_attr", "is_state_attr", "state_translated",
    "state_attr_translated", "entity_name", "is_hidden_entity", "area_id", "area_name", "device_id",
    "device_name", "device_attr", "is_device_attr", "config_entry_id", "config_entry_attr",
    "floor_id", "floor_name", "label_id", "label_name", "label_description",
];
/// Those that give a list of ids.
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "area_entities", "device_entities", "label_entities", "floor_entities", "integration_entities",
    "areas", "floors", "labels", "area_devices", "label_areas", "label_devices", "floor_areas",
];
const OTHER_READERS: &[&str] = &["expand", "closest", "distance", "issues", "issue"];
/// Filters that are given the name of another filter or a test.
const TAKE_A_NAME: &[&str] = &["map", "select", "reject", "selectattr", "rejectattr"];

/// What a template is not to read.
pub(crate) trait Visibility {
    fn hides(&self, id: &str) -> bool;
    /// Whether it is hidden, or its attributes list an entity that is.
    fn hides_attributes(&self, id: &str) -> bool;
    /// Whether the attributes of any entity of this domain are hidden, or could come to be.
    fn hides_in(&self, domain: &str) -> bool;
}

#[derive(Debug, PartialEq)]
pub(crate) enum Filtered {
    /// It reads nothing that is hidden.
    Unchanged,
    /// This is to be sent in its place, with the variables [`HIDDEN`] and [`OPAQUE`].
    Rewritten(String),
    /// It may read what is hidden, in a way that can't be filtered.
    Impossible,
}

pub(crate) fn filtered(source: &str, visibility: &dyn Visibility) -> Filtered {
    let mut printer = Printer::new(visibility);
    let printed = syntax::tree(source).and_then(|tree| printer.statement(&tree));
    // In these, two parsers are the most likely to disagree on what is code.
    let is_ambiguous = ["{#", "\\", "endraw"].iter().any(|part| source.contains(part));
    match printed {
        Some(_) if !printer.has_filtered && !is_ambiguous => Filtered::Unchanged,
        _ if only_names_what_is_shown(source, visibility) => Filtered::Unchanged,
        Some(text) => Filtered::Rewritten(text),
        None => Filtered::Impossible,
    }
}

/// The template of a request that only renders one.
pub(crate) fn lone_template(body: &Value) -> Option<&str> {
    let is_alone = body.get("condition").is_none() && body.get("trigger").is_none();
    text(body, "template").filter(|_| is_alone)
}

/// Whether a template can be filtered, whatever is hidden.
pub(super) fn can_be_filtered(source: &str) -> bool {
    struct AllHidden;
    impl Visibility for AllHidden {
        fn hides(&self, _: &str) -> bool {
            true
        }
        fn hides_attributes(&self, _: &str) -> bool {
            true
        }
        fn hides_in(&self, _: &str) -> bool {
            true
        }
    }
    filtered(source, &AllHidden) != Filtered::Impossible
}

/// The name that a rewritten template has for a variable that is called like one of Home
/// Assistant's functions. If it kept the name, the function could be passed on unfiltered.
pub(crate) fn renamed_variable(name: &str) -> Option<String> {
    reads_house(name).then(|| format!("{RESERVED_PREFIX}own_{name}"))
}

fn reads_house(name: &str) -> bool {
    [BY_ID, LISTS, OTHER_READERS].iter().any(|names| names.contains(&name))
}

/// A check on the bare text, so that a template with a slip in it gets Home Assistant's own error.
fn only_names_what_is_shown(source: &str, visibility: &dyn Visibility) -> bool {
    let is_shown = |after: &str| {
        let (id, rest) = after.strip_prefix("('")?.split_once('\'')?;
        let is_whole = rest.trim_start().starts_with([')', ',', '}']) && !id.contains('\\');
        (is_whole && !visibility.hides_attributes(id)).then_some(())
    };
    // Python takes look-alike letters in a name for the plain ones.
    let has_plain_letters = source.chars().all(|it| it.is_ascii() || !it.is_alphanumeric());
    // After `|` or `is`, the id is what comes before.
    let is_applied = |word: &str| {
        let before = source.get(..word.as_ptr().addr() - source.as_ptr().addr());
        let before = strip(before.unwrap_or_default());
        ["|", "is", "not", "filter"].iter().any(|end| before.ends_with(end))
    };
    let is_risky = |part: &str| {
        let part = part.trim_start_matches(|it: char| it.is_ascii_digit());
        reads_house(part)
            || TAKE_A_NAME.contains(&part)
            || ["import", "include", "extends"].contains(&part)
    };
    has_plain_letters
        && dotted_words(source).all(|(word, after)| {
            (BY_ID.contains(&word) && is_shown(after).is_some() && !is_applied(word))
                || !word.split('.').any(is_risky)
        })
}
