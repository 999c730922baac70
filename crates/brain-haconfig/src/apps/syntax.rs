//! Reading stored settings, and writing the pieces of an automation.

use brain_policy::UNKNOWN_VALUE;
use brain_policy::internal::list;
use serde_json::{Value, json};

/// The text under `key`, unless it is empty.
pub(super) fn text<'a>(config: &'a Value, key: &str) -> Option<&'a str> {
    config.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// The items under `key`. A single value is a list of one.
pub(super) fn items<'a>(config: &'a Value, key: &str) -> &'a [Value] {
    list(config.get(key))
}

pub(super) fn is_true(config: &Value, key: &str) -> bool {
    config.get(key) == Some(&Value::Bool(true))
}

pub(super) fn is_false(config: &Value, key: &str) -> bool {
    config.get(key) == Some(&Value::Bool(false))
}

/// A finite number, whether it is stored as one or as text.
pub(super) fn number(value: &Value) -> Option<f64> {
    let parsed = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    parsed.filter(|number| number.is_finite())
}

/// `text` as a Jinja string, if it is plain enough to mean the same there.
pub(super) fn quoted(text: &str) -> Option<String> {
    let is_plain = !text.contains(|c: char| c.is_control() || "'{}".contains(c));
    is_plain.then(|| format!("'{}'", text.replace('\\', "\\\\")))
}

/// Text that Home Assistant does not render. From where it looks like a template, it is unknown.
pub(super) fn literal_text(text: &str) -> String {
    let start = ["{{", "{%", "{#"].iter().filter_map(|mark| text.find(mark)).min();
    match start.and_then(|start| text.get(..start)) {
        Some(known) => format!("{}{UNKNOWN_VALUE}", known.trim_end_matches('{')),
        None => text.to_owned(),
    }
}

/// [`literal_text`], at any depth.
pub(super) fn literal(value: &Value) -> Value {
    match value {
        Value::String(text) => literal_text(text).into(),
        Value::Array(items) => items.iter().map(literal).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, item)| (literal_text(key), literal(item))).collect()
        }
        other => other.clone(),
    }
}

/// A condition on a Jinja expression.
pub(super) fn condition(expression: &str) -> Value {
    json!({ "condition": "template", "value_template": format!("{{{{ {expression} }}}}") })
}

/// A condition that can't be known.
pub(super) fn unknown_condition() -> Value {
    unknown_condition_on([])
}

/// A condition that can't be known, but in which `entities` have a say.
pub(super) fn unknown_condition_on<'a>(entities: impl IntoIterator<Item = &'a str>) -> Value {
    let arguments: Vec<_> = entities.into_iter().filter_map(quoted).collect();
    let template = UNKNOWN_VALUE.replace("()", &format!("({})", arguments.join(", ")));
    json!({ "condition": "template", "value_template": template })
}

/// A trigger that fires only under circumstances that can't be known.
pub(super) fn unsure(mut trigger: Value) -> Value {
    if let Value::Object(trigger) = &mut trigger {
        trigger.insert("enabled".into(), UNKNOWN_VALUE.into());
    }
    trigger
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_text_never_becomes_a_template_of_its_own() {
        assert_eq!(literal_text("light.{{ x }}_a"), format!("light.{UNKNOWN_VALUE}"));
        assert_eq!(literal_text("{{% x"), UNKNOWN_VALUE);
        assert_eq!(quoted("a' or 'b"), None);
        assert_eq!(quoted(r"a\.b").unwrap(), r"'a\\.b'");
    }
}
