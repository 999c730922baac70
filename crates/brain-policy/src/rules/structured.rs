//! House rules written as YAML instead of words.

use serde_json::Value;

use super::time::{DAY_NAMES, MORNING, When};
use super::verbs::{BannedAct, Bound, Limits, Verb, unit_of};
use super::{Meaning, NotUnderstood};
use crate::house::{EntityNode, House, Kind};
use crate::ids::domain_of;
use crate::json::{list, texts};
use crate::patterns::Patterns;
use crate::value::Val;

pub(crate) const KEYS: &[&str] = &[
    "entities", "areas", "floors", "actions", "above", "below", "after", "before", "days",
    "verdict",
];

pub(super) fn compile(rule: &Value, house: &House) -> Result<Meaning, NotUnderstood> {
    let wrong = |key: &str, why: &str| {
        NotUnderstood::new(format!("{key}: {}", rule.get(key).unwrap_or(&Value::Null)), why)
    };
    for key in ["entities", "areas", "floors", "actions", "days"] {
        if list(rule.get(key)).iter().any(|item| !item.is_string()) {
            return Err(wrong(key, "must be a list of words"));
        }
    }
    let ask = match rule.get("verdict").map(Value::as_str) {
        None | Some(Some("deny")) => false,
        Some(Some("ask")) => true,
        Some(_) => return Err(wrong("verdict", "must be deny or ask")),
    };
    let bound = |key| {
        let number = rule.get(key).map(|value| {
            Val::from_json(value).number().ok_or_else(|| wrong(key, "must be a number"))
        });
        number.transpose().map(|value| value.map(|value| Bound { value, included: false }))
    };
    let limits = Limits { above: bound("above")?, below: bound("below")? };
    let verbs = texts(rule.get("actions")).map(|name| {
        let found =
            Verb::NAMES.iter().find(|(_, known)| *known == name.to_lowercase().replace('_', " "));
        found
            .map(|(verb, _)| *verb)
            .ok_or_else(|| wrong("actions", "holds a word that is not one of the verbs"))
    });
    let mut verbs: Vec<_> = verbs.collect::<Result<_, _>>()?;
    let has_limits = limits != Limits::default();
    if has_limits && !verbs.is_empty() {
        return Err(wrong("actions", "can't be combined with a limit; write two rules"));
    }
    if verbs.is_empty() && !has_limits {
        verbs.push(Verb::Change);
    }
    let acts = |domain: &str| -> Vec<BannedAct> {
        let limited = unit_of(domain).filter(|_| has_limits).map(|_| BannedAct::Exceed(limits));
        verbs
            .iter()
            .filter_map(|verb| verb.for_domain(domain))
            .map(BannedAct::Do)
            .chain(limited)
            .collect()
    };

    let written: Vec<String> = texts(rule.get("entities")).map(Into::into).collect();
    let patterns =
        Patterns::new(&written).map_err(|error| wrong("entities", &error.to_string()))?;
    let mut places = Vec::new();
    for (key, kind) in [("areas", Kind::Area), ("floors", Kind::Floor)] {
        for name in texts(rule.get(key)) {
            let place = house
                .place_named(kind, name)
                .ok_or_else(|| NotUnderstood::new(name, "is not a place in this house"))?;
            places.push(house.entities_within(place));
        }
    }
    if patterns.is_empty() && places.is_empty() {
        return Err(wrong("entities", "is needed, or areas or floors"));
    }
    let is_covered = |entity: &&EntityNode| {
        (patterns.is_empty() || patterns.matches(&entity.id))
            && (places.is_empty() || places.iter().flatten().any(|other| other.node == entity.node))
    };
    let mut meaning = Meaning {
        ask,
        when: when(rule).map_err(|key| {
            wrong(key, "must be a time such as \"22:00\", or days such as [sat, sun]")
        })?,
        ..Meaning::default()
    };
    for entity in house.entity_nodes().filter(is_covered) {
        meaning.bans.extend(acts(&entity.domain).into_iter().map(|act| (entity.node, act)));
    }
    for (pattern, alone) in patterns.each() {
        if places.is_empty() && !house.has_registry() {
            meaning
                .unlisted
                .extend(acts(domain_of(pattern)).into_iter().map(|act| (alone.clone(), act)));
        } else if !meaning
            .bans
            .iter()
            .any(|(node, _)| house.id_of(*node).is_some_and(|id| alone.matches(id)))
        {
            return Err(NotUnderstood::new(
                pattern.as_str(),
                "matches no entity that the rule could apply to",
            ));
        }
    }
    if meaning.bans.is_empty() && meaning.unlisted.is_empty() {
        return Err(wrong("areas", "holds no entity that the rule could apply to"));
    }
    Ok(meaning)
}

/// On failure, the key at fault.
fn when(rule: &Value) -> Result<When, &'static str> {
    let clock = |key| {
        let minutes = rule.get(key).map(|value| {
            let (hour, minute) = value.as_str()?.split_once(':')?;
            let hour: u32 = hour.parse().ok()?;
            let minute: u32 = minute.parse().ok()?;
            (hour < 24 && minute < 60).then(|| hour * 60 + minute)
        });
        minutes.map(|minutes| minutes.ok_or(key)).transpose()
    };
    let windows = match (clock("after")?, clock("before")?) {
        (None, None) => Vec::new(),
        (start, end) => vec![(start.unwrap_or(0), end.unwrap_or(MORNING))],
    };
    let days = texts(rule.get("days")).map(|day| {
        let is_named =
            |name: &&str| day.len() >= 3 && name.to_lowercase().starts_with(&day.to_lowercase());
        DAY_NAMES.iter().position(is_named).map(|day| day as u32).ok_or("days")
    });
    Ok(When { days: days.collect::<Result<_, _>>()?, windows, outside: false })
}
