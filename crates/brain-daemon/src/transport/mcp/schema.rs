//! Tools' schemas in the part of JSON Schema that every model's API takes.
//!
//! Gemini refuses a whole request for one keyword that it does not know, or for a list of types.
//! OpenAI wants `properties` on an object and `items` on an array.

use serde_json::{Map, Value, json};

const KEYWORDS: [&str; 6] = ["type", "description", "properties", "required", "items", "enum"];

/// `schema` without what is not portable. That only loosens it, and the tools check their arguments.
pub(super) fn portable(schema: &Map<String, Value>) -> Map<String, Value> {
    let inner = |part: &Value| part.as_object().map(portable).unwrap_or_default().into();
    let kept = schema.iter().filter(|(keyword, _)| KEYWORDS.contains(&keyword.as_str()));
    let mut plain: Map<_, _> = kept
        .map(|(keyword, value)| {
            let value = match (keyword.as_str(), value) {
                // An argument that may be null can be left out instead.
                ("type", Value::Array(types)) => {
                    types.iter().find(|it| *it != "null").cloned().unwrap_or_default()
                }
                ("properties", Value::Object(all)) => {
                    all.iter().map(|(name, part)| (name, inner(part))).collect()
                }
                ("items", _) => inner(value),
                _ => value.clone(),
            };
            (keyword.clone(), value)
        })
        .collect();
    if plain.get("type").is_some_and(|kind| kind == "object") {
        plain.entry("properties").or_insert(json!({}));
    }
    plain
}
