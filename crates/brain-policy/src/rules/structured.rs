//! House rules written as YAML instead of words.

use serde_json::Value;
use smol_str::SmolStr;

use super::conditions::{ChannelGroup, Condition, Test};
use super::frequency::{Frequency, PERIODS};
use super::implied::DELETABLE;
use super::time::{DAY_NAMES, MORNING, When};
use super::verbs::{BannedAct, Bound, Limits, Verb, unit_of};
use super::{Meaning, NotUnderstood};
use crate::house::{EntityNode, House, Kind};
use crate::ids::{self, domain_of};
use crate::json::{boolean, list, texts};
use crate::patterns::Patterns;
use crate::value::Val;

#[rustfmt::skip]
pub(crate) const KEYS: &[&str] = &[
    "entities", "areas", "floors", "actions", "above", "below", "after", "before", "days",
    "verdict", "text", "except", "only", "when", "unless", "at_most", "per",
];
#[rustfmt::skip]
pub(super) const CONDITION_KEYS: &[&str] = &[
    "entities", "is", "is_not", "above", "below", "match", "sun", "after", "before", "days",
    "agents", "channels", "any",
];

fn wrong(map: &Value, key: &str, why: &str) -> NotUnderstood {
    NotUnderstood::new(format!("{key}: {}", map.get(key).unwrap_or(&Value::Null)), why)
}

fn check_keys(map: &Value, known: &[&str]) -> Result<(), NotUnderstood> {
    let entries = map.as_object().filter(|entries| !entries.is_empty());
    let entries = entries.ok_or_else(|| NotUnderstood::new(map.to_string(), "must be a map"))?;
    if let Some(key) = entries.keys().find(|key| !known.contains(&key.as_str())) {
        let nearest = ids::nearest(key, known.iter().copied()).unwrap_or_default();
        return Err(NotUnderstood::new(
            key,
            &format!("is not a key here; the nearest is {nearest}"),
        ));
    }
    for key in ["entities", "areas", "floors", "actions", "days", "except", "agents", "channels"] {
        if list(map.get(key)).iter().any(|item| !item.is_string()) {
            return Err(wrong(map, key, "must be a list of words"));
        }
    }
    Ok(())
}

fn patterns(map: &Value, key: &str) -> Result<Patterns, NotUnderstood> {
    let written: Vec<String> = texts(map.get(key)).map(Into::into).collect();
    Patterns::new(&written).map_err(|error| wrong(map, key, &error.to_string()))
}

fn limits(map: &Value) -> Result<Limits, NotUnderstood> {
    let bound = |key| {
        let number = map.get(key).map(|value| {
            Val::from_json(value).number().ok_or_else(|| wrong(map, key, "must be a number"))
        });
        number.transpose().map(|value| value.map(|value| Bound { value, included: false }))
    };
    Ok(Limits { above: bound("above")?, below: bound("below")? })
}

pub(super) fn compile(rule: &Value, house: &House) -> Result<Meaning, NotUnderstood> {
    check_keys(rule, KEYS)?;
    let ask = match rule.get("verdict").map(Value::as_str) {
        None | Some(Some("deny")) => false,
        Some(Some("ask")) => true,
        Some(_) => return Err(wrong(rule, "verdict", "must be deny or ask")),
    };
    let mut parts = vec![times(rule)?];
    for each in list(rule.get("when")) {
        parts.push(condition(each, house)?);
    }
    for each in list(rule.get("unless")) {
        parts.push(condition(each, house)?.negated());
    }
    let mut meaning = Meaning {
        ask,
        condition: Condition::all(parts),
        frequency: frequency(rule)?,
        ..Meaning::default()
    };
    let only = rule.get("only").map(|only| boolean(only).ok_or(only));
    match only.transpose().map_err(|_| wrong(rule, "only", "must be true or false"))? {
        Some(true) => allow_only(rule, house, &mut meaning)?,
        _ => add_bans(rule, house, &mut meaning)?,
    }
    Ok(meaning)
}

/// The entities that `entities`, `areas`, `floors` and `except` select. `None` if none is given.
fn selected<'h>(
    rule: &Value,
    house: &'h House,
) -> Result<Option<Vec<&'h EntityNode>>, NotUnderstood> {
    let (wanted, excepted) = (patterns(rule, "entities")?, patterns(rule, "except")?);
    for (pattern, alone) in excepted.each() {
        if !house.entity_nodes().any(|entity| alone.matches(&entity.id)) {
            return Err(NotUnderstood::new(pattern.as_str(), "matches no entity"));
        }
    }
    let mut places = Vec::new();
    for (key, kind) in [("areas", Kind::Area), ("floors", Kind::Floor)] {
        for name in texts(rule.get(key)) {
            let place = house
                .place_named(kind, name)
                .ok_or_else(|| NotUnderstood::new(name, "is not a place in this house"))?;
            places.push(house.entities_within(place));
        }
    }
    let is_selected = |entity: &&EntityNode| {
        (wanted.is_empty() || wanted.matches(&entity.id))
            && (places.is_empty() || places.iter().flatten().any(|other| other.node == entity.node))
            && !excepted.matches(&entity.id)
    };
    let is_given = !wanted.is_empty() || !places.is_empty() || !excepted.is_empty();
    Ok(is_given.then(|| house.entity_nodes().filter(is_selected).collect()))
}

fn allow_only(rule: &Value, house: &House, meaning: &mut Meaning) -> Result<(), NotUnderstood> {
    let unfit = ["actions", "above", "below", "at_most"].into_iter();
    if let Some(key) = unfit.into_iter().find(|key| rule.get(key).is_some()) {
        return Err(wrong(rule, key, "can't be combined with only; write two rules"));
    }
    let allowed = selected(rule, house)?;
    if allowed.as_ref().is_some_and(Vec::is_empty) {
        return Err(wrong(rule, "entities", "matches no entity"));
    }
    meaning.allow_only(allowed.iter().flatten().map(|entity| entity.node).collect(), house);
    Ok(())
}

fn add_bans(rule: &Value, house: &House, meaning: &mut Meaning) -> Result<(), NotUnderstood> {
    let limits = limits(rule)?;
    let verbs = texts(rule.get("actions")).map(|name| {
        let name = name.to_lowercase().replace('_', " ");
        let found = Verb::NAMES.iter().find(|(_, known)| *known == name).map(|(verb, _)| *verb);
        found.ok_or_else(|| wrong(rule, "actions", "holds a word that is not one of the verbs"))
    });
    let mut verbs: Vec<_> = verbs.collect::<Result<_, _>>()?;
    let has_limits = limits != Limits::default();
    if has_limits && !verbs.is_empty() {
        return Err(wrong(rule, "actions", "can't be combined with a limit; write two rules"));
    }
    if verbs.is_empty() && !has_limits {
        verbs.push(Verb::Change);
    }
    let Some(entities) = selected(rule, house)? else {
        let is_house_wide = !has_limits && verbs.iter().all(|verb| meaning.ban_everywhere(*verb));
        let needed = || wrong(rule, "entities", "is needed, or areas or floors");
        return is_house_wide.then_some(()).ok_or_else(needed);
    };
    let acts = |domain: &str| -> Vec<BannedAct> {
        let limited = unit_of(domain).filter(|_| has_limits).map(|_| BannedAct::Exceed(limits));
        let done = verbs.iter().filter_map(|verb| verb.for_domain(domain));
        done.map(BannedAct::Do).chain(limited).collect()
    };
    for entity in entities {
        meaning.bans.extend(acts(&entity.domain).into_iter().map(|act| (entity.node, act)));
    }
    let is_narrowed = ["areas", "floors", "except"].iter().any(|key| rule.get(key).is_some());
    for (pattern, alone) in patterns(rule, "entities")?.each() {
        let is_deletable = |kind: &str| {
            ids::holds_steps(kind) || DELETABLE.iter().any(|(_, known)| *known == kind)
        };
        let is_matched =
            |(node, _): &(_, _)| house.id_of(*node).is_some_and(|it| alone.matches(it));
        if verbs == [Verb::Delete]
            && !is_narrowed
            && pattern.strip_suffix(".*").is_some_and(is_deletable)
        {
            meaning.bans.retain(|ban| !is_matched(ban));
            meaning.ban_on(&[pattern], Verb::Delete);
        } else if !is_narrowed && !house.has_registry() {
            let acts = acts(domain_of(pattern)).into_iter();
            meaning.unlisted.extend(acts.map(|act| (alone.clone(), act)));
        } else if !meaning.bans.iter().any(is_matched) {
            let why = "matches no entity that the rule could apply to";
            return Err(NotUnderstood::new(pattern.as_str(), why));
        }
    }
    if verbs.contains(&Verb::Restart) {
        meaning.ban_everywhere(Verb::Restart);
    }
    if meaning.is_empty() {
        return Err(wrong(rule, "areas", "holds no entity that the rule could apply to"));
    }
    Ok(())
}

fn frequency(rule: &Value) -> Result<Option<Frequency>, NotUnderstood> {
    if rule.get("at_most").is_none() && rule.get("per").is_none() {
        return Ok(None);
    }
    let times = rule.get("at_most").and_then(|it| Val::from_json(it).printed()?.parse().ok());
    let times = times.filter(|times| *times > 0);
    let times = times.ok_or_else(|| wrong(rule, "at_most", "must be a whole number from 1"))?;
    let minutes = rule.get("per").and_then(Value::as_str).and_then(|period| {
        let (count, unit) = period.trim().split_once(' ').unwrap_or(("1", period.trim()));
        let unit = unit.to_lowercase();
        let (_, length) = PERIODS.iter().find(|(name, _)| *name == unit.trim_end_matches('s'))?;
        length.checked_mul(count.parse().ok()?)
    });
    let expected = "must be a period such as hour, day or 10 minutes, up to 31 days";
    let frequency = minutes.and_then(|minutes| Frequency::new(times, minutes));
    frequency.map(Some).ok_or_else(|| wrong(rule, "per", expected))
}

/// One item of `when` or `unless`, all of whose keys must hold.
fn condition(map: &Value, house: &House) -> Result<Condition, NotUnderstood> {
    check_keys(map, CONDITION_KEYS)?;
    let mut parts = vec![times(map)?];
    if ["entities", "is", "is_not", "above", "below", "match"]
        .iter()
        .any(|it| map.get(it).is_some())
    {
        parts.push(state(map, house)?);
    }
    if let Some(sun) = map.get("sun") {
        parts.push(match sun.as_str() {
            Some("down") => Condition::sun_is_down(),
            Some("up") => Condition::sun_is_down().negated(),
            _ => return Err(wrong(map, "sun", "must be up or down")),
        });
    }
    for key in ["agents", "channels", "any"].into_iter().filter(|key| map.get(key).is_some()) {
        let one = |item: &Value| match (key, item.as_str().map(str::to_lowercase)) {
            ("agents", Some(name)) => Ok(Condition::Agent(name)),
            ("channels", name) => {
                let known = ChannelGroup::NAMES.iter().find(|(_, it)| name.as_deref() == Some(it));
                let expected = "may hold chat, terminal, voice, task and outside";
                known
                    .map(|(it, _)| Condition::Channel(*it))
                    .ok_or_else(|| wrong(map, key, expected))
            }
            _ => condition(item, house),
        };
        let items: Vec<_> = list(map.get(key)).iter().map(one).collect::<Result<_, _>>()?;
        if items.is_empty() {
            return Err(wrong(map, key, "must not be empty"));
        }
        parts.push(Condition::any(items));
    }
    let condition = Condition::all(parts);
    if condition.is_always() {
        return Err(NotUnderstood::new(map.to_string(), "says nothing"));
    }
    Ok(condition)
}

fn state(map: &Value, house: &House) -> Result<Condition, NotUnderstood> {
    let mut entities: Vec<&EntityNode> = Vec::new();
    for (pattern, alone) in patterns(map, "entities")?.each() {
        let known = entities.len();
        entities
            .extend(house.entity_nodes().filter(|it| !it.record.disabled && alone.matches(&it.id)));
        if entities.len() == known {
            return Err(NotUnderstood::new(pattern.as_str(), "matches no entity"));
        }
    }
    if entities.is_empty() {
        return Err(wrong(map, "entities", "is needed in a condition on a state"));
    }
    let ids: Vec<SmolStr> = entities.iter().map(|entity| entity.id.clone()).collect();
    let is_for_all = match map.get("match").map(Value::as_str) {
        None | Some(Some("any")) => false,
        Some(Some("all")) => true,
        Some(_) => return Err(wrong(map, "match", "must be any or all")),
    };
    let passing = |test, is_for_all| match is_for_all {
        true => Condition::EveryState(ids.clone(), test),
        false => Condition::AnyState(ids.clone(), test),
    };
    let Limits { above, below } = limits(map)?;
    match (map.get("is"), map.get("is_not"), above.or(below)) {
        (Some(_), None, None) => Ok(passing(states(map, "is", &entities, house)?, is_for_all)),
        (None, Some(_), None) => {
            Ok(passing(states(map, "is_not", &entities, house)?, !is_for_all).negated())
        }
        (None, None, Some(_))
            if above.zip(below).is_some_and(|(above, below)| above.value >= below.value) =>
        {
            Err(wrong(map, "above", "must be less than below, since both must hold"))
        }
        // As in Home Assistant, a value must be both above and below, if both are given.
        (None, None, Some(_)) => {
            let sides = [Limits { above, below: None }, Limits { above: None, below }].into_iter();
            let sides = sides.filter(|side| *side != Limits::default());
            Ok(Condition::all(sides.map(|side| passing(Test::Beyond(side), is_for_all))))
        }
        _ => Err(wrong(map, "entities", "needs one of is, is_not, or above and below")),
    }
}

/// A state that no entity can be in would leave the rule with nothing to bind.
fn states(
    map: &Value,
    key: &str,
    entities: &[&EntityNode],
    house: &House,
) -> Result<Test, NotUnderstood> {
    let word = |state: &Value| match state {
        Value::Bool(is_on) => Some(if *is_on { "on" } else { "off" }.into()),
        state => Val::from_json(state).printed().map(|state| ids::lower(&state)),
    };
    let states: Option<Vec<SmolStr>> = list(map.get(key)).iter().map(word).collect();
    let states = states.filter(|states| !states.is_empty());
    let states = states.ok_or_else(|| wrong(map, key, "must be a state, or a list of states"))?;
    let can_be = |entity: &&EntityNode, state: &SmolStr| match possible_states(&entity.domain) {
        Some(possible) => possible.split(' ').any(|it| it == state),
        None if matches!(entity.domain.as_str(), "person" | "device_tracker") => {
            let mut zones = house.in_domain("zone").filter_map(|zone| zone.record.name.as_deref());
            matches!(state.as_str(), "home" | "not_home")
                || zones.any(|zone| ids::lower(zone) == *state)
        }
        None => {
            let options = entity.options();
            let mut options = options.alternatives().iter();
            options.any(|it| it.as_text().is_none_or(|it| ids::lower(it) == *state))
        }
    };
    let is_real = |state: &SmolStr| !matches!(state.as_str(), "unknown" | "unavailable");
    match states
        .iter()
        .find(|state| !is_real(state) || !entities.iter().any(|it| can_be(it, state)))
    {
        Some(state) => {
            let possible = entities.first().and_then(|entity| match entity.domain.as_str() {
                "person" | "device_tracker" => Some("home not_home"),
                domain => possible_states(domain),
            });
            let hint = possible.map(|it| format!("; use one of {}", it.replace(' ', ", ")));
            let why = format!("is not a state of that entity{}", hint.unwrap_or_default());
            Err(NotUnderstood::new(state.as_str(), &why))
        }
        None => Ok(Test::Is(states)),
    }
}

/// The states of a domain in which they are fixed.
fn possible_states(domain: &str) -> Option<&'static str> {
    Some(match domain {
        "binary_sensor" | "input_boolean" | "switch" | "light" | "fan" | "automation"
        | "script" | "schedule" | "calendar" | "siren" | "humidifier" => "on off",
        "cover" | "valve" => "open closed opening closing",
        "lock" => "locked unlocked locking unlocking open opening jammed",
        "climate" => "off heat cool heat_cool auto dry fan_only",
        "media_player" => "off on idle playing paused standby buffering",
        "sun" => "above_horizon below_horizon",
        "timer" => "idle active paused",
        "alarm_control_panel" => {
            "disarmed armed_home armed_away armed_night armed_vacation armed_custom_bypass pending \
             arming disarming triggered"
        }
        _ => return None,
    })
}

fn times(map: &Value) -> Result<Condition, NotUnderstood> {
    let wrong =
        |key| wrong(map, key, "must be a time such as \"22:00\", or days such as [sat, sun]");
    let clock = |key| {
        let minutes = map.get(key).map(|value| {
            let (hour, minute) = value.as_str()?.split_once(':')?;
            let hour: u32 = hour.parse().ok()?;
            let minute: u32 = minute.parse().ok()?;
            (hour < 24 && minute < 60).then(|| hour * 60 + minute)
        });
        minutes.map(|minutes| minutes.ok_or_else(|| wrong(key))).transpose()
    };
    let windows = match (clock("after")?, clock("before")?) {
        (None, None) => Vec::new(),
        (start, end) => vec![(start.unwrap_or(0), end.unwrap_or(MORNING))],
    };
    let days = texts(map.get("days")).map(|day| {
        let is_named =
            |name: &&str| day.len() >= 3 && name.to_lowercase().starts_with(&day.to_lowercase());
        DAY_NAMES.iter().position(is_named).map(|day| day as u32).ok_or_else(|| wrong("days"))
    });
    Ok(Condition::Time(When { days: days.collect::<Result<_, _>>()?, windows, outside: false }))
}
