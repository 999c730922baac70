//! The diff of an object for a card. It shows no secret, and hides no change to one.

use brain_policy::internal::{BLANK, is_blanked};
use brain_policy::{Blanker, Shown};
use brain_snapshots::Snapshots;
use brain_snapshots::internal::as_yaml;
use serde_json::Value;

pub(super) fn blanked_diff(before: &Value, after: &Value, blanker: &Blanker) -> Option<String> {
    let mut shown_before = blanked(before, blanker)?;
    let mut shown_after = blanked(after, blanker)?;
    let mut old_secrets = Vec::new();
    each_secret(before, &mut shown_before, "", &mut |field, secret, _| {
        old_secrets.push((field, secret));
    });
    each_secret(after, &mut shown_after, "", &mut |field, secret, shown| {
        // An agent that sends the blank back keeps the secret that it stands for.
        if !old_secrets.contains(&(field, secret)) && !secret.as_str().is_some_and(is_blanked) {
            shown.push_str(" (a new value)");
        }
    });
    Some(Snapshots::diff_of(&as_yaml(&shown_before), &as_yaml(&shown_after)))
}

fn blanked(value: &Value, blanker: &Blanker) -> Option<Value> {
    let mut shown: Value =
        serde_json::from_str(&blanker.json(&value.to_string(), Shown::Config)?).ok()?;
    let is_password = value.get("mode").is_some_and(|mode| mode == "password");
    if let Some(initial) = shown.get_mut("initial").filter(|_| is_password) {
        *initial = BLANK.into();
    }
    Some(shown)
}

/// Visits each value that `shown` does not show as it is, with its field and the text in its place.
fn each_secret<'a>(
    real: &'a Value,
    shown: &mut Value,
    field: &'a str,
    visit: &mut impl FnMut(&'a str, &'a Value, &mut String),
) {
    match (real, shown) {
        (Value::Object(real), Value::Object(shown)) => {
            for ((field, real), shown) in real.iter().zip(shown.values_mut()) {
                each_secret(real, shown, field, visit);
            }
        }
        (Value::Array(real), Value::Array(shown)) => {
            for (real, shown) in real.iter().zip(shown) {
                each_secret(real, shown, field, visit);
            }
        }
        (real, Value::String(shown)) if real.as_str() != Some(shown) => visit(field, real, shown),
        _ => {}
    }
}
