//! Changing values in a settings file, and leaving the rest of its text alone.
//!
//! `spelling` works out what the file should hold, `layout` finds where each value is written, and
//! `editor` mends one difference at a time, with the YAML that `writing` makes.

mod editor;
mod layout;
mod spelling;
#[cfg(test)]
mod tests;
mod writing;

use brain_policy::SettingsError;
use serde_json::{Map, Value};

use editor::Editor;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Each edit mends one value, so only a layout that defeats the editor needs this many.
const MAX_EDITS: usize = 2_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpliceError {
    #[error(transparent)]
    Invalid(#[from] SettingsError),
    #[error("the settings file is not a map of settings")]
    NotAMap,
    #[error(
        "the settings file is laid out in a way that brAIn can't change safely. Edit it by hand"
    )]
    Unsafe,
}

fn parse(text: &str) -> Option<Map<String, Value>> {
    let mut tree: serde_yaml::Value = serde_yaml::from_str(text).ok()?;
    tree.apply_merge().ok()?;
    serde_json::from_value::<Option<_>>(serde_json::to_value(tree).ok()?)
        .ok()
        .map(Option::unwrap_or_default)
}

/// `text` with these settings changed. A value that already means what is wanted stays as it is.
pub(super) fn with(text: &str, changes: &Map<String, Value>) -> Result<String, SpliceError> {
    let (mark, body) = match text.strip_prefix(BYTE_ORDER_MARK) {
        Some(body) => (BYTE_ORDER_MARK, body),
        None => ("", text),
    };
    let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let mut body = body.to_owned();
    if !body.is_empty() && !body.ends_with('\n') {
        body += newline;
    }
    let written = parse(&body).ok_or(SpliceError::NotAMap)?;
    let wanted = spelling::respelled(&written, changes)?;
    if wanted == written {
        return Ok(text.into());
    }
    if serde_json::from_str::<Map<_, _>>(&body).is_ok() {
        return Ok(format!("{mark}{:#}\n", Value::from(wanted)));
    }
    let changed = edited(body, newline, &wanted, changes).ok_or(SpliceError::Unsafe)?;
    Ok(format!("{mark}{changed}"))
}

/// Edits `text` until it reads as `wanted`. `None` if an edit spoils it, or reaches a setting that
/// is not among the `changes`, as one under an anchor may.
fn edited(
    mut text: String,
    newline: &str,
    wanted: &Map<String, Value>,
    changes: &Map<String, Value>,
) -> Option<String> {
    for _ in 0..MAX_EDITS {
        let written = parse(&text)?;
        if written == *wanted {
            return Some(text);
        }
        if written
            .iter()
            .any(|(key, old)| !changes.contains_key(key) && wanted.get(key) != Some(old))
        {
            return None;
        }
        text = Editor::new(&text, newline).mend_one(&written, wanted)?;
    }
    None
}
