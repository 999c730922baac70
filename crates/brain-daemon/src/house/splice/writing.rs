//! Values as YAML text.

use serde_json::Value;

fn is_printable(letter: char) -> bool {
    !letter.is_control()
        && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn double_quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => "\\n".into(),
        _ if is_printable(letter) => letter.into(),
        _ => format!("\\u{:04x}", u32::from(letter)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// `text` in the same quotes as `old`. `None` if that has none.
pub(super) fn quoted_like(old: &str, text: &str) -> Option<String> {
    if old.starts_with('\'') && text.chars().all(is_printable) {
        return Some(format!("'{}'", text.replace('\'', "''")));
    }
    old.starts_with(['\'', '"']).then(|| double_quoted(text))
}

/// On one line, outside brackets. Text is quoted only if it has to be.
pub(super) fn on_a_line(value: &Value) -> String {
    let Value::String(text) = value else { return in_flow(value) };
    // Other programs read a bare 17:30 as a number.
    let is_plain = text.chars().all(is_printable)
        && !text.starts_with(|first: char| first.is_ascii_digit())
        && serde_yaml::to_string(text).is_ok_and(|yaml| yaml.strip_suffix('\n') == Some(text));
    if is_plain { text.clone() } else { double_quoted(text) }
}

/// On one line, inside brackets.
pub(super) fn in_flow(value: &Value) -> String {
    match value {
        Value::String(text) if text.contains([',', '[', ']', '{', '}', ':', '?']) => {
            double_quoted(text)
        }
        Value::String(_) => on_a_line(value),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(in_flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let pairs: Vec<_> = map.iter().map(|(key, value)| pair_in_flow(key, value)).collect();
            format!("{{{}}}", pairs.join(", "))
        }
        _ => value.to_string(),
    }
}

pub(super) fn pair_in_flow(key: &str, value: &Value) -> String {
    format!("{}: {}", in_flow(&key.into()), in_flow(value))
}

/// The header and the lines of a literal block. `None` for text that has one line, or that such a
/// block would not give back as it is.
pub(super) fn literal(text: &str) -> Option<(&'static str, Vec<String>)> {
    let (header, body) = text.strip_suffix('\n').map_or(("|-", text), |body| ("|", body));
    let fits = text.contains('\n')
        && body.trim() == body
        && !body.is_empty()
        && body.chars().all(|letter| letter == '\n' || is_printable(letter));
    fits.then(|| (header, body.lines().map(Into::into).collect()))
}

/// The lines of a list or a map in block style. Anything else, or an empty one, has none.
pub(super) fn block(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(item).collect(),
        Value::Object(map) => map.iter().flat_map(|(key, value)| pair(key, value)).collect(),
        _ => Vec::new(),
    }
}

/// The lines of one item of a list.
pub(super) fn item(value: &Value) -> Vec<String> {
    let mut lines = block(value).into_iter();
    let first = lines.next().unwrap_or_else(|| on_a_line(value));
    [format!("- {first}")].into_iter().chain(indented(lines, 2)).collect()
}

/// The lines of one key of a map. Text of several lines is left for the next edit to fill in, which
/// can see whether a literal block fits there.
pub(super) fn pair(key: &str, value: &Value) -> Vec<String> {
    let (key, lines) = (on_a_line(&key.into()), block(value));
    if lines.is_empty() && value.as_str().and_then(literal).is_none() {
        return vec![format!("{key}: {}", on_a_line(value))];
    }
    [format!("{key}:")].into_iter().chain(indented(lines, 2)).collect()
}

pub(super) fn indented(
    lines: impl IntoIterator<Item = String>,
    indent: usize,
) -> impl Iterator<Item = String> {
    let indent = " ".repeat(indent);
    lines
        .into_iter()
        .map(move |line| if line.is_empty() { line } else { format!("{indent}{line}") })
}
