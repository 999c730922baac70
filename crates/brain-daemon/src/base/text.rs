//! Making text fit for the journal, a report or a model.

pub(crate) use brain_policy::internal::on_one_line;
use serde_json::Value;

/// `text`, or as much of it as fits in `max_bytes`, followed by an ellipsis.
pub(crate) fn truncated(text: impl Into<String>, max_bytes: usize) -> String {
    let mut text = text.into();
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push('…');
    }
    text
}

/// A message without its final full stop, so that it can go inside another sentence.
pub(crate) fn as_clause(message: &impl ToString) -> String {
    message.to_string().trim_end().trim_end_matches('.').into()
}

/// One line of Markdown that shows `text` as it is.
pub(crate) fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in on_one_line(text).chars() {
        if "\\`*[]<>#~|&".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// JSON from the house, marked as data for a model, in tags that nothing inside can close.
pub(crate) fn envelope(value: &Value) -> String {
    format!("<house-data>{}</house-data>", value.to_string().replace('<', "\\u003c"))
}
