//! Fills in blueprints.

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Map, Value};

use crate::ConfigError;
use crate::yaml::{INPUT, Loader, input_name};

/// `config` with its blueprint filled in. If the blueprint is missing, `use_blueprint` stays,
/// which marks the steps as unknown.
pub(crate) fn expand(
    domain: &str,
    config: &Value,
    loader: &mut Loader<'_>,
) -> Result<Value, ConfigError> {
    let Some(path) = config.pointer("/use_blueprint/path").and_then(Value::as_str) else {
        return Ok(config.clone());
    };
    let folder = loader.root().join("blueprints").join(domain);
    let file = folder.join(path);
    let loaded = match loader.load(&file) {
        Err(_) if loader.is_secret(path) => {
            return Err(ConfigError::new(folder, "a blueprint that a secret names can't be read"));
        }
        loaded => loaded?,
    };
    let Some(Value::Object(mut body)) = loaded else { return Ok(config.clone()) };
    let declaration = body.shift_remove("blueprint").unwrap_or_default();
    let mut inputs = Map::new();
    add_defaults(declaration.get("input"), &mut inputs);
    match config.pointer("/use_blueprint/input") {
        Some(Value::Object(given)) => add_given(&declaration, given, &mut inputs),
        None | Some(Value::Null) => {}
        Some(_) => inputs.clear(),
    }
    let mut body = Value::Object(body);
    let mut spend = |value: &Value| loader.count(1 + value.to_string().len() / 16, &file, 1);
    substitute(&mut body, &inputs, &mut spend)?;
    if let (Value::Object(body), Value::Object(own)) = (&mut body, config) {
        for (key, value) in own.iter().filter(|(key, _)| *key != "use_blueprint") {
            if matches!(key.trim_end_matches('s'), "trigger" | "condition" | "action") {
                body.retain(|other, _| other.trim_end_matches('s') != key.trim_end_matches('s'));
            }
            body.insert(key.clone(), value.clone());
        }
    }
    Ok(body)
}

fn add_defaults(declared: Option<&Value>, inputs: &mut Map<String, Value>) {
    for (name, declaration) in declared.and_then(Value::as_object).into_iter().flatten() {
        match (declaration.get("input"), declaration.get("default")) {
            (section @ Some(_), _) => add_defaults(section, inputs),
            (None, Some(default)) => inputs.extend([(name.clone(), default.clone())]),
            (None, None) => {}
        }
    }
}

fn add_given(declaration: &Value, given: &Map<String, Value>, inputs: &mut Map<String, Value>) {
    for (name, value) in given {
        // A hidden input takes its default. Whether it is hidden is not worked out, so lists of
        // steps keep both, and other values that differ are unknown.
        let may_be_hidden = declaration
            .get("input_visibility")
            .is_some_and(|rules| rules.to_string().contains(name));
        let value = match (inputs.get(name).filter(|_| may_be_hidden), value) {
            (Some(Value::Array(default)), Value::Array(items)) => {
                [&**default, items].concat().into()
            }
            (Some(default), _) if default != value && is_entity_like(default) => {
                UNKNOWN_VALUE.into()
            }
            _ => value.clone(),
        };
        inputs.insert(name.clone(), value);
    }
}

fn is_entity_like(default: &Value) -> bool {
    match default {
        Value::String(text) => text.contains('.'),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => false,
    }
}

fn substitute(
    value: &mut Value,
    inputs: &Map<String, Value>,
    spend: &mut impl FnMut(&Value) -> Result<(), ConfigError>,
) -> Result<(), ConfigError> {
    if let Some(name) = input_name(value) {
        *value = inputs.get(name).cloned().unwrap_or_else(|| UNKNOWN_VALUE.into());
        return spend(value);
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| substitute(item, inputs, spend))
        }
        Value::Object(map) => {
            if map.keys().any(|key| key.starts_with(INPUT)) {
                let named = |key: String| match key.strip_prefix(INPUT) {
                    Some(name) => inputs
                        .get(name.trim())
                        .and_then(Value::as_str)
                        .unwrap_or(UNKNOWN_VALUE)
                        .into(),
                    None => key,
                };
                *map =
                    std::mem::take(map).into_iter().map(|(key, item)| (named(key), item)).collect();
            }
            map.values_mut().try_for_each(|item| substitute(item, inputs, spend))
        }
        _ => Ok(()),
    }
}
