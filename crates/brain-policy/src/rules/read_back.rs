//! Puts a rule back into plain words, from its meaning alone.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use smol_str::SmolStr;

use super::conditions::{ChannelGroup, Condition, SUN, Test, is_same_agent};
use super::frequency::{Frequency, PERIODS};
use super::verbs::{BannedAct, Limits, Unit, Verb, unit_of};
use super::{Meaning, Rule, help};
use crate::house::{EntityNode, House};
use crate::ids::{domain_of, is_helper_domain};
use crate::patterns::Patterns;
use crate::services::services_of;

/// More entities than this are counted, and not named.
const MAX_NAMED: usize = 3;

/// A house rule as it was understood, or why it was not.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleReading {
    /// As the owner wrote it.
    pub text: String,
    /// If false, no part of it is applied.
    pub understood: bool,
    /// What it does, in plain words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
    /// The entities it covers. A rule about restarts covers none.
    pub entities: Vec<String>,
    /// The part that was not understood, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The owner's own words, if they were kept beside a structured rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The entities whose states it depends on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// What it does not bind, and how it counts. Each is a sentence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// For a rule that is not understood, a wording that is. It may not mean the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wording: Option<String>,
    /// For what no rule can enforce, the YAML of a Home Assistant automation that does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automation: Option<String>,
}

impl RuleReading {
    pub(super) fn new(rule: &Rule, house: &House, agents: Option<&[String]>) -> Self {
        let written =
            Self { text: rule.text.clone(), sentence: rule.sentence.clone(), ..Self::default() };
        let meaning = match &rule.meaning {
            Ok(meaning) => meaning,
            Err(cause) if rule.is_structured => {
                return Self { problem: Some(cause.problem.clone()), ..written };
            }
            Err(cause) => {
                let help = help::for_sentence(&rule.text, house);
                let problem = Some(help.problem.unwrap_or_else(|| cause.problem.clone()));
                return Self {
                    problem,
                    wording: help.wording,
                    automation: help.automation,
                    ..written
                };
            }
        };
        if let Some(help) = help::for_stranger(rule, meaning, house, agents) {
            return Self { problem: help.problem, wording: help.wording, ..written };
        }
        let depends_on: BTreeSet<_> = meaning.condition.entities().map(SmolStr::as_str).collect();
        Self {
            understood: true,
            meaning: Some(in_words(meaning, house)),
            entities: covered(meaning, house).map(|entity| entity.id.to_string()).collect(),
            depends_on: depends_on.into_iter().map(Into::into).collect(),
            notes: notes(meaning, house, agents),
            ..written
        }
    }
}

/// The entities on which the rule bans something, in the order of their ids.
pub(super) fn covered<'h>(
    meaning: &Meaning,
    house: &'h House,
) -> impl Iterator<Item = &'h EntityNode> + use<'h> {
    let is_anything = |patterns: &Patterns| patterns.written.iter().any(|it| it == "*");
    let patterns: Vec<_> = meaning.house_wide.iter().filter(|(it, _)| !is_anything(it)).collect();
    let matched =
        house.entity_nodes().filter(|it| patterns.iter().any(|(ids, _)| ids.matches(&it.id)));
    let all = meaning.bans.iter().filter_map(|(node, _)| house.at(*node)).chain(matched);
    all.map(|entity| (&entity.id, entity)).collect::<BTreeMap<_, _>>().into_values()
}

pub(super) fn name_of(entity: &EntityNode) -> &str {
    entity.record.name.as_deref().unwrap_or(&entity.id)
}

/// What one thing of this domain is called, and what several are.
fn kind_of(domain: &str) -> (String, String) {
    let one = match domain {
        "climate" => "thermostat",
        "alarm_control_panel" => "alarm",
        "notify" => "recipient",
        "media_player" => "player",
        _ if is_helper_domain(domain) => "helper",
        other => other,
    };
    let one = one.replace('_', " ");
    let many = match one.as_str() {
        "switch" => "switches".into(),
        "entity" => "entities".into(),
        "person" => "people".into(),
        _ => format!("{one}s"),
    };
    (one, many)
}

/// Such as "the lock Shed", or "any of 4 lights".
fn listed(entities: &[&EntityNode]) -> String {
    let mut by_kind: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    let mut counts: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for entity in entities {
        by_kind.entry(kind_of(&entity.domain)).or_default().insert(name_of(entity));
        counts.entry(kind_of(&entity.domain)).or_default().insert(&entity.id);
    }
    if counts.values().map(BTreeSet::len).sum::<usize>() <= MAX_NAMED {
        let named = by_kind.iter().flat_map(|((one, _), names)| {
            names.iter().map(move |name| match name.to_lowercase().contains(one) {
                true => (*name).to_owned(),
                false => format!("the {one} {name}"),
            })
        });
        return named.collect::<Vec<_>>().join(" or ");
    }
    let counted = counts.iter().map(|((one, many), ids)| {
        format!("{} {}", ids.len(), if ids.len() == 1 { one } else { many })
    });
    format!("any of {}", counted.collect::<Vec<_>>().join(", "))
}

fn in_words(meaning: &Meaning, house: &House) -> String {
    let start = if meaning.ask { "Ask first to" } else { "Never" };
    let often = meaning.frequency.map(|it| format!(" {}", frequency_in_words(it)));
    let mut words = format!(
        "{start} {}{}, {}.",
        bans_in_words(meaning, house),
        often.unwrap_or_default(),
        scope_in_words(&meaning.condition, house)
    );
    for (written, read) in &meaning.corrections {
        words += &format!(" “{written}” is read as “{read}”.");
    }
    for reason in &meaning.reasons {
        words += &format!(" “{reason}” is taken as your reason, and is not checked.");
    }
    words
}

fn bans_in_words(meaning: &Meaning, house: &House) -> String {
    if let Some(allowed) = &meaning.allowed {
        let allowed: Vec<_> = allowed.iter().filter_map(|node| house.at(*node)).collect();
        let but = (!allowed.is_empty())
            .then(|| format!(" but {}", listed(&allowed).trim_start_matches("any of ")));
        return format!("change anything{}", but.unwrap_or_default());
    }
    let mut by_act: BTreeMap<_, Vec<&EntityNode>> = BTreeMap::new();
    for (node, act) in &meaning.bans {
        let Some(entity) = house.at(*node) else { continue };
        by_act.entry(act_in_words(*act, &entity.domain, house)).or_default().push(entity);
    }
    let mut parts: Vec<_> = by_act
        .into_iter()
        .map(|((verb, after), entities)| format!("{verb} {}{after}", listed(&entities)))
        .collect();
    for (patterns, act) in meaning.unlisted.iter().chain(&meaning.house_wide) {
        let first = patterns.written.first().map_or("", SmolStr::as_str);
        let (verb, after) = act_in_words(*act, domain_of(first), house);
        parts.push(match (act, first.strip_suffix(".*")) {
            (BannedAct::Do(Verb::Notify), Some(_)) => "send a notification".into(),
            (BannedAct::Do(Verb::Announce), Some(_)) => "make an announcement".into(),
            (BannedAct::Do(Verb::Restart), _) => "restart or stop Home Assistant".into(),
            _ if first == "*" => format!("{verb} anything"),
            (_, Some(domain)) => format!("{verb} any {}{after}", kind_of(domain).0),
            _ => format!("{verb} {first}{after}"),
        });
    }
    parts.join(", or ")
}

/// The words before an entity's name, and after it.
fn act_in_words(act: BannedAct, domain: &str, house: &House) -> (String, String) {
    let (before, after) = match act {
        BannedAct::Do(Verb::Look) => ("look through", String::new()),
        BannedAct::Do(Verb::Announce) => ("make an announcement on", String::new()),
        BannedAct::Do(Verb::On) if matches!(domain, "script" | "scene") => ("run", String::new()),
        BannedAct::Do(verb @ (Verb::Heat | Verb::Cool)) => ("set", format!(" to {}", verb.name())),
        BannedAct::Do(verb) => match verb.name().strip_prefix("arm ") {
            Some(mode) => ("arm", format!(" in {mode} mode")),
            None => (verb.name(), String::new()),
        },
        BannedAct::AllBut(verb) => ("change", format!(" other than to {} it", verb.name())),
        BannedAct::Exceed(limits) => {
            let unit = match unit_of(domain) {
                Some(Unit::Degrees) => house.temperature_unit().unwrap_or("°"),
                Some(Unit::Percent) => "%",
                _ => "",
            };
            ("set", format!(" {}", limits_in_words(limits, unit, "to ")))
        }
    };
    (before.into(), after)
}

/// `exactly` goes before a bound that is included, as in "to 23 or above".
fn limits_in_words(limits: Limits, unit: &str, exactly: &str) -> String {
    let bounds = [(limits.above, "above"), (limits.below, "below")].into_iter();
    let bounds = bounds.filter_map(|(bound, side)| {
        let bound = bound?;
        Some(if bound.included {
            format!("{exactly}{}{unit} or {side}", bound.value)
        } else {
            format!("{side} {}{unit}", bound.value)
        })
    });
    bounds.collect::<Vec<_>>().join(" or ")
}

fn frequency_in_words(Frequency { times, minutes }: Frequency) -> String {
    let times = match times {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{times} times"),
    };
    let unit = PERIODS.into_iter().find(|(_, length)| minutes.is_multiple_of(*length));
    let period = match unit.map(|(unit, length)| (minutes / length, unit)) {
        Some((1, "day")) => "24 hours".into(),
        Some((1, unit)) => unit.into(),
        Some((count, unit)) => format!("{count} {unit}s"),
        None => format!("{minutes} minutes"),
    };
    format!("more than {times} in any {period}")
}

fn scope_in_words(condition: &Condition, house: &House) -> String {
    if condition.is_always() {
        return "at any time".into();
    }
    let part = |part: &Condition| match part {
        Condition::Time(when) => when.to_string(),
        Condition::Not(inner) if !matches!(**inner, Condition::AnyState(..)) => {
            format!("unless {}", condition_in_words(inner, house))
        }
        Condition::Agent(_) | Condition::Channel(_) => {
            format!("when {}", condition_in_words(part, house))
        }
        _ => format!("while {}", condition_in_words(part, house)),
    };
    condition.conjuncts().iter().map(part).collect::<Vec<_>>().join(", ")
}

fn condition_in_words(condition: &Condition, house: &House) -> String {
    let joined = |parts: &[Condition], joint: &str| {
        let part = |part: &Condition| match part {
            Condition::All(_) | Condition::Any(_) => {
                format!("({})", condition_in_words(part, house))
            }
            _ => condition_in_words(part, house),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(joint)
    };
    match condition {
        Condition::All(parts) => joined(parts, " and "),
        Condition::Any(parts) => joined(parts, " or "),
        Condition::Time(when) => format!("the time is {when}"),
        Condition::AnyState(ids, test) => state_in_words("any", ids, test, house),
        Condition::EveryState(ids, test) => state_in_words("each", ids, test, house),
        Condition::Not(inner) => match &**inner {
            Condition::AnyState(ids, test) => state_in_words("none", ids, test, house),
            other => format!("it is not so that ({})", condition_in_words(other, house)),
        },
        Condition::Agent(name) if name == super::conditions::CLAUDE => "Claude asks".into(),
        Condition::Agent(name) => format!("the agent “{name}” asks"),
        Condition::Channel(ChannelGroup::Chat) => "the chat asks".into(),
        Condition::Channel(ChannelGroup::Terminal) => "the terminal asks".into(),
        Condition::Channel(ChannelGroup::Voice) => "a voice agent asks".into(),
        Condition::Channel(ChannelGroup::Task) => "a task asks".into(),
        Condition::Channel(ChannelGroup::Outside) => "an outside agent asks".into(),
    }
}

/// `how_many` is any, each or none.
fn state_in_words(how_many: &str, ids: &[SmolStr], test: &Test, house: &House) -> String {
    let entity = ids.first().and_then(|id| house.entity_node(id));
    let state = match test {
        Test::Is(_) if ids == [SUN] => {
            return format!("the sun is {}", if how_many == "none" { "up" } else { "down" });
        }
        Test::Is(states) => states.first().map(|it| it.replace('_', " ")).unwrap_or_default(),
        Test::Beyond(limits) => {
            let unit = entity.and_then(|it| it.record.unit.as_deref());
            limits_in_words(*limits, &unit.map(|it| format!(" {it}")).unwrap_or_default(), "")
        }
    };
    let names: Vec<_> =
        ids.iter().map(|id| house.entity_node(id).map_or(id.as_str(), name_of)).collect();
    match names.as_slice() {
        [name] if how_many == "none" => format!("{name} is not {state}"),
        [name] => format!("{name} is {state}"),
        _ if names.len() <= 2 * MAX_NAMED => {
            format!("{how_many} of {} is {state}", names.join(", "))
        }
        _ => format!("{how_many} of {} entities is {state}", names.len()),
    }
}

fn notes(meaning: &Meaning, house: &House, agents: Option<&[String]>) -> Vec<String> {
    let mut notes: Vec<String> = Vec::new();
    let by_pattern = meaning.unlisted.iter().chain(&meaning.house_wide);
    let by_pattern =
        by_pattern.filter_map(|(ids, act)| Some((domain_of(ids.written.first()?), *act)));
    let bans = meaning.bans.iter().filter(|_| meaning.allowed.is_none());
    let bans = bans.filter_map(|(node, act)| Some((house.at(*node)?.domain.as_str(), *act)));
    for note in bans.chain(by_pattern).filter_map(|(domain, act)| not_bound(domain, act)) {
        if !notes.iter().any(|known| known == note) {
            notes.push(note.into());
        }
    }
    if meaning.frequency.is_some() {
        let each = meaning.counts_each_device() && covered(meaning, house).count() > 1;
        let each = if each { ", for each device by itself" } else { "" };
        notes.push(format!("Only agents' requests are counted{each}."));
    }
    let read: BTreeSet<_> = meaning.condition.entities().collect();
    if read.iter().any(|id| *id == SUN) && house.is_live() && house.entity_node(SUN).is_none() {
        notes.push(
            "Home Assistant's Sun integration is not set up, so it asks day and night.".into(),
        );
    }
    for entity in read.into_iter().filter_map(|id| house.entity_node(id)) {
        let is_covered = meaning.bans.iter().any(|(node, _)| *node == entity.node);
        let name = name_of(entity);
        if is_helper_domain(&entity.domain)
            && !services_of(&entity.domain).is_empty()
            && !is_covered
        {
            notes.push(format!("An agent may still change {name}, unless a rule forbids that."));
        } else if entity.domain == "sensor" && entity.record.unit.is_none() {
            notes.push(format!("The unit of {name} is not known, so check it against the rule."));
        }
    }
    for name in meaning.condition.agents().filter(|name| *name != super::conditions::CLAUDE) {
        if agents.is_some_and(|known| !known.iter().any(|it| is_same_agent(name, it))) {
            notes.push(format!("No agent is named “{name}” yet."));
        }
    }
    notes
}

/// What an owner might expect a ban to stop, and it does not.
fn not_bound(domain: &str, act: BannedAct) -> Option<&'static str> {
    Some(match (domain, act) {
        ("light", BannedAct::Exceed(_)) => {
            "It does not bind a light that comes on at its last brightness."
        }
        ("media_player", BannedAct::Exceed(_)) => {
            "It does not bind playing at the volume that is already set."
        }
        ("climate" | "water_heater", BannedAct::Exceed(_)) => {
            "It does not bind turning on at the temperature that is already set, or a device's own preset."
        }
        ("fan", BannedAct::Exceed(_)) => "It does not bind a fan that comes on at its last speed.",
        ("climate", BannedAct::Do(Verb::On)) => {
            "It does not bind a new temperature on a thermostat that is already on."
        }
        ("media_player", BannedAct::Do(Verb::On)) => {
            "Switching a player on and playing on it are separate acts, and a rule binds only those \
             that it names."
        }
        ("camera", BannedAct::Do(Verb::On | Verb::Off | Verb::Change)) => {
            "Switching a camera and looking through it are separate acts, and a rule binds only \
             those that it names."
        }
        (_, BannedAct::Do(Verb::Notify | Verb::Announce)) => {
            "It does not bind what your own automations send when they are triggered, or brAIn's \
             cards and alarms."
        }
        (_, BannedAct::Do(Verb::Delete)) => "It does not bind editing, or switching off.",
        ("cover" | "valve", BannedAct::Do(Verb::Close)) => {
            "It does not bind closing only part of the way."
        }
        (_, BannedAct::Do(Verb::Restart)) => "It does not bind reloads.",
        _ => return None,
    })
}
