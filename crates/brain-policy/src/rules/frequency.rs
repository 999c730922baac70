//! Limits on how often something is done. The caller keeps the counts.

use serde::Serialize;
use serde_json::Value;

use crate::action::Request;
use crate::ids::{domain_of, is_entity_domain, is_entity_id, is_template};
use crate::json::{first, texts};
use crate::reach::Effect;

/// The longest period of a limit, which is 31 days.
pub(super) const MAX_PERIOD_MINUTES: u32 = 31 * 24 * 60;
/// The units of a period, with their lengths in minutes.
pub(super) const PERIODS: [(&str, u32); 4] =
    [("week", 7 * 24 * 60), ("day", 24 * 60), ("hour", 60), ("minute", 1)];

/// At most `times` in any `minutes`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Frequency {
    pub(crate) times: u32,
    pub(crate) minutes: u32,
}

impl Frequency {
    pub(super) fn new(times: u32, minutes: u32) -> Option<Self> {
        (times > 0 && (1..=MAX_PERIOD_MINUTES).contains(&minutes))
            .then_some(Self { times, minutes })
    }
}

/// What a request adds to the count of a rule that limits how often something is done.
///
/// When you carry the request out, add `times` to the count under `key`, and take it off again
/// after `minutes`. Give the counts back in [`Context::counts`](crate::Context::counts).
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// Names the rule, and the device if each has a count of its own.
    pub key: String,
    /// How much the request adds.
    pub times: u32,
    /// How long it counts for.
    pub minutes: u32,
    /// The most that the rule allows.
    pub limit: u32,
}

/// The most times that `request` can have `effect`. `None` if there is no telling.
///
/// A walk visits each step once, so it does not show repeats. One of the owner's scripts counts as
/// one change, but an agent must not get past a limit with a script of its own.
pub(super) fn most_times(request: &Request, effect: &Effect) -> Option<u32> {
    match request {
        Request::Script { sequence, .. } => steps_that_may_have(sequence, effect).map(|n| n.max(1)),
        _ => Some(1),
    }
}

fn steps_that_may_have(part: &Value, effect: &Effect) -> Option<u32> {
    let inner: Vec<_> = match part {
        Value::Object(map) if let Some(repeated) = map.get("repeat") => {
            return steps_that_may_have(repeated, effect).filter(|steps| *steps == 0);
        }
        Value::Object(_) if let Some(Value::String(name)) = first(part, &["action", "service"]) => {
            return Some(u32::from(!plainly_lacks(part, name, effect)));
        }
        Value::Object(_)
            if first(part, &["scene", "device_id", "event", "service_template"]).is_some() =>
        {
            return Some(1);
        }
        Value::Object(map) => map.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    inner.into_iter().map(|part| steps_that_may_have(part, effect)).sum()
}

/// Whether a step that calls the action `name` is not the one that has `effect`. If it leads there by
/// another way, such as a group, that is an effect of its own.
fn plainly_lacks(step: &Value, name: &str, effect: &Effect) -> bool {
    let domain = domain_of(name);
    if !effect.route.own || !is_entity_domain(domain) || domain == "tts" || is_template(name) {
        return false;
    }
    if domain == "notify" || domain != effect.command.domain {
        return domain != effect.command.domain;
    }
    let written = step.to_string().to_lowercase();
    let places = ["/entity_id", "/target/entity_id", "/data/entity_id"].map(|at| step.pointer(at));
    let ids: Vec<_> = places.into_iter().flat_map(texts).collect();
    let names_only_others = !ids.is_empty()
        && ids.iter().all(|id| is_entity_id(id))
        && !written.contains(&format!("\"{}\"", effect.entity_id));
    names_only_others || (domain != "script" && !name.eq_ignore_ascii_case(&effect.command.name()))
}
