//! Lenient readers for Home Assistant's configuration shapes.

use serde_json::Value;

/// A list, a single item or nothing, as a slice.
pub fn list(value: Option<&Value>) -> &[Value] {
    match value {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(single) => std::slice::from_ref(single),
    }
}

/// The value of the first of `keys` that is there: today's spelling, then older ones.
pub(crate) fn first<'a>(config: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| config.get(key))
}

pub(crate) fn text<'a>(config: &'a Value, key: &str) -> Option<&'a str> {
    config.get(key)?.as_str()
}

pub(crate) fn texts(value: Option<&Value>) -> impl Iterator<Item = &str> {
    list(value).iter().filter_map(Value::as_str)
}

/// Home Assistant's reading of a boolean setting.
pub(crate) fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Number(number) => number.as_f64().map(|number| number != 0.0),
        Value::String(word) => match word.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" | "enable" => Some(true),
            "0" | "false" | "no" | "off" | "disable" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// Calls `visit` with every string in `value`, map keys included, and the key it sits under.
pub(crate) fn each_text<'a>(
    value: &'a Value,
    under: &'a str,
    visit: &mut impl FnMut(&'a str, &'a str),
) {
    match value {
        Value::String(text) => visit(under, text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, under, visit)),
        Value::Object(map) => {
            for (key, item) in map {
                visit("", key);
                each_text(item, key, visit);
            }
        }
        _ => {}
    }
}

/// The deepest nesting brAIn reads, in a request or in one entity's configuration.
pub(crate) const MAX_DEPTH: usize = 100;

pub(crate) fn too_deep(value: &Value) -> bool {
    fn deeper_than(value: &Value, limit: usize) -> bool {
        let beyond = |item| limit == 0 || deeper_than(item, limit - 1);
        match value {
            Value::Array(items) => items.iter().any(beyond),
            Value::Object(map) => map.values().any(beyond),
            _ => false,
        }
    }
    deeper_than(value, MAX_DEPTH)
}
