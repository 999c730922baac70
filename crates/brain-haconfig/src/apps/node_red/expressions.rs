//! The values in a node's settings: typed inputs, Mustache and the plainest JSONata.

use brain_policy::UNKNOWN_VALUE;
use serde_json::Value;

use super::graph::Node;
use super::message::Data;

const MAX_NESTING: usize = 8;

/// What a node's settings can refer to.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) node: &'a Node,
    pub(super) message: &'a Data,
}

impl Scope<'_> {
    /// A setting that comes with the name of its type.
    pub(super) fn typed(self, kind: Option<&str>, value: Option<&Value>) -> Data {
        let source = match value {
            Some(Value::String(source)) => source.as_str(),
            _ if kind == Some("date") => "",
            Some(other) => return Data::from_json(other),
            None => return Data::Unknown,
        };
        let parsed = || serde_json::from_str(source).ok().map(|value| Data::from_json(&value));
        match kind {
            None | Some("str") => Data::from_json(&source.into()),
            Some("num" | "bool") => parsed().unwrap_or(Data::Scalar),
            Some("json") => parsed().unwrap_or(Data::Unknown),
            Some("date" | "bin") => Data::Scalar,
            Some("msg") => self.message.read(source),
            Some("env") => self.variable(source),
            Some("jsonata") => self.jsonata(source, 0),
            _ => Data::Unknown,
        }
    }

    fn variable(self, name: &str) -> Data {
        self.node.env.get(name).map_or(Data::Unknown, Data::from_json)
    }

    /// Text with Mustache tags. Of text that is not all known, the start is kept.
    pub(super) fn mustache(self, source: &str) -> Data {
        let mut known = String::new();
        let mut rest = source;
        while let Some((before, tag, after)) = next_tag(rest, ("{{", "}}")) {
            known.push_str(before);
            match self.tag(tag) {
                // Mustache escapes most punctuation, so only the plainest text is sure to survive.
                Data::Fixed(Value::String(text)) if text.chars().all(is_unescaped) => {
                    known.push_str(&text);
                }
                Data::Fixed(Value::Number(number)) => known.push_str(&number.to_string()),
                value @ (Data::Text(_) | Data::Number(_))
                    if known.is_empty() && after.is_empty() =>
                {
                    return value;
                }
                _ if known.is_empty() => return Data::Scalar,
                _ => return Data::Fixed(format!("{known}{UNKNOWN_VALUE}").into()),
            }
            rest = after;
        }
        Data::Fixed(format!("{known}{rest}").into())
    }

    fn tag(self, tag: &str) -> Data {
        let name = tag.trim_matches(['{', '}', '&', ' ']);
        match name.split_once('.') {
            Some(("env", variable)) => self.variable(variable),
            Some(("flow" | "global" | "entity" | "states", _)) => Data::Unknown,
            _ => self.message.read(name),
        }
    }

    /// JSON with Mustache tags, inside its strings or in place of values.
    pub(super) fn mustache_json(self, source: &str) -> Data {
        let has_other_marks = crate::apps::syntax::is_true(&self.node.config, "mustacheAltTags");
        let marks = if has_other_marks { ("<%", "%>") } else { ("{{", "}}") };
        let mut json = String::new();
        let mut rest = source;
        let mut quotes = Quotes::default();
        while let Some((before, tag, after)) = next_tag(rest, marks) {
            // A section or an unescaped value can add keys of its own.
            let is_plain = tag.trim_start().starts_with(char::is_alphabetic);
            if !is_plain && !matches!(self.tag(tag), Data::Number(_)) {
                return Data::Unknown;
            }
            for c in before.chars() {
                quotes.step(c);
            }
            let quote = if quotes.open.is_some() { "" } else { "\"" };
            json.push_str(&format!("{before}{quote}{{{{{tag}}}}}{quote}"));
            rest = after;
        }
        json.push_str(rest);
        serde_json::from_str(&json).map_or(Data::Unknown, |value| self.rendered(&value))
    }

    fn rendered(self, value: &Value) -> Data {
        match value {
            Value::String(text) => self.mustache(text),
            Value::Array(items) => list(items.iter().map(|item| self.rendered(item))),
            Value::Object(map) if map.keys().any(|key| key.contains("{{")) => Data::Unknown,
            Value::Object(map) => {
                Data::object(map.iter().map(|(key, item)| (key.as_str(), self.rendered(item))))
            }
            other => Data::Fixed(other.clone()),
        }
    }

    /// Follows literals, objects, lists, paths and text joined with `&`.
    fn jsonata(self, source: &str, nesting: usize) -> Data {
        let source = source.trim();
        let inside = |open, close, separator| {
            split(source.strip_prefix(open)?.strip_suffix(close)?, separator)
        };
        if let Ok(value) = serde_json::from_str(source) {
            return Data::from_json(&value);
        } else if nesting > MAX_NESTING {
            return Data::Unknown;
        } else if let Some(text) = string(source) {
            return Data::Fixed(text.into());
        } else if let Some(entries) = inside("{", "}", ',') {
            let fields = entries.iter().map(|entry| {
                let key = *split(entry, ':')?.first()?;
                let value = entry.strip_prefix(key)?.strip_prefix(':')?;
                Some((string(key.trim())?, self.jsonata(value, nesting + 1)))
            });
            return fields.collect::<Option<Vec<_>>>().map_or(Data::Unknown, Data::object);
        } else if let Some(items) = inside("[", "]", ',') {
            return list(items.iter().map(|item| self.jsonata(item, nesting + 1)));
        } else if let Some([name]) = inside("$env(", ")", ',').as_deref() {
            return string(name.trim()).map_or(Data::Unknown, |name| self.variable(name));
        }
        // A choice or a chain binds more loosely than `&`, so the result may be anything.
        let is_loose =
            ['?', '~', '='].iter().any(|c| split(source, *c).is_none_or(|p| p.len() > 1));
        match split(source, '&').as_deref() {
            Some([start, _, ..]) if !is_loose => string(start.trim())
                .map_or(Data::Scalar, |start| {
                    Data::Fixed(format!("{start}{UNKNOWN_VALUE}").into())
                }),
            _ => self.message.read(source),
        }
    }
}

fn is_unescaped(c: char) -> bool {
    c.is_alphanumeric() || " _.,-".contains(c)
}

fn list(items: impl Iterator<Item = Data>) -> Data {
    Data::Fixed(items.map(|item| item.to_json()).collect())
}

/// The text before the next tag, the tag, and the text after it.
fn next_tag<'a>(text: &'a str, (open, close): (&str, &str)) -> Option<(&'a str, &'a str, &'a str)> {
    let (before, rest) = text.split_once(open)?;
    // A tag in three braces keeps the inner pair.
    let end = if rest.starts_with('{') { rest.find("}}}")? + 1 } else { rest.find(close)? };
    Some((before, rest.get(..end)?, rest.get(end + close.len()..)?))
}

/// What is in a quoted string that has no escapes.
fn string(source: &str) -> Option<&str> {
    let quote = source.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let text = source.strip_prefix(quote)?.strip_suffix(quote)?;
    (!text.contains([quote, '\\'])).then_some(text)
}

/// Whether a reader of source text is inside a string.
#[derive(Default)]
struct Quotes {
    open: Option<char>,
    escaped: bool,
}

impl Quotes {
    fn step(&mut self, c: char) {
        match self.open {
            _ if self.escaped => self.escaped = false,
            Some(_) if c == '\\' => self.escaped = true,
            Some(quote) if c == quote => self.open = None,
            None if matches!(c, '"' | '\'' | '`') => self.open = Some(c),
            _ => {}
        }
    }
}

/// The parts between separators that are outside strings and brackets. `None` if those don't pair.
fn split(source: &str, separator: char) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut quotes = Quotes::default();
    for (at, c) in source.char_indices() {
        quotes.step(c);
        match c {
            _ if quotes.open.is_some() => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.checked_sub(1)?,
            _ if c == separator && depth == 0 => {
                parts.push(source.get(start..at)?);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    parts.push(source.get(start..)?);
    (depth == 0 && quotes.open.is_none()).then_some(parts)
}

/// Calls `visit` with every text in `value`.
pub(super) fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(map) => map.values().for_each(|item| each_text(item, visit)),
        _ => {}
    }
}

/// What may be entity ids in `value`: whole texts, and strings inside code or templates.
pub(super) fn mentioned(value: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    each_text(value, &mut |text| {
        for part in text.split(['"', '\'', '`', ',', '{', '}']) {
            let part = part.trim();
            let path = ["entity.", "states."].iter().find_map(|start| part.strip_prefix(start));
            let end = path.and_then(|path| path.match_indices('.').nth(1)).map(|(end, _)| end);
            found.push(
                path.map_or(part, |path| path.get(..end.unwrap_or(path.len())).unwrap_or(path)),
            );
        }
    });
    let is_slug = |text: &str| {
        !text.is_empty() && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    found.retain(|text| {
        text.split_once('.').is_some_and(|(domain, object)| {
            // Older node ids have a dot too, but no domain has a digit.
            let is_domain = is_slug(domain) && !domain.contains(char::is_numeric);
            is_domain
                && is_slug(object)
                && !matches!(domain, "msg" | "payload" | "new_state" | "old_state")
        })
    });
    found.sort_unstable();
    found.dedup();
    found
}
