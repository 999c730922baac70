//! House rules: compiled once, then checked against every effect.

mod grammar;
mod structured;
mod time;
mod verbs;

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

pub(crate) use structured::KEYS;
pub(crate) use time::DAY_NAMES;
pub use time::{HouseTime, TimeError};

use self::time::When;
use self::verbs::{BannedAct, Unit, unit_of};
use crate::gate::Verdict;
use crate::gate::protection::identities;
use crate::house::{EntityNode, House};
use crate::patterns::Patterns;
use crate::reach::{Bound, Cause, Effect, Reach, Role, Unknown};
use crate::services::{Command, as_wrapper_sees};
use crate::value::all;

/// The most house rules that the settings may hold.
pub(crate) const MAX_RULES: usize = 10;

/// One house rule as the owner wrote it: a sentence, or the structured form.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HouseRule(pub(crate) Value);

impl From<&str> for HouseRule {
    fn from(sentence: &str) -> Self {
        Self(sentence.into())
    }
}

impl HouseRule {
    /// As [`RuleReading::text`].
    pub fn text(&self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), Into::into)
    }
}

/// A house rule as it was understood, or why it was not.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleReading {
    /// As the owner wrote it.
    pub text: String,
    /// If false, no part of it is applied.
    pub understood: bool,
    /// What it does, in plain words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
    /// The entities it covers.
    pub entities: Vec<String>,
    /// The part that was not understood, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Debug, Clone)]
struct NotUnderstood(String);

impl NotUnderstood {
    fn new(part: impl AsRef<str>, why: &str) -> Self {
        Self(format!("“{}” {why}", part.as_ref()))
    }
}

#[derive(Debug, Clone, Default)]
struct Meaning {
    ask: bool,
    bans: Vec<(NodeIndex, BannedAct)>,
    /// What is banned on entities that a house with no registry does not list.
    unlisted: Vec<(Patterns, BannedAct)>,
    when: When,
    /// The part of the sentence that only says why.
    reason: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    rules: Vec<(String, Result<Meaning, NotUnderstood>)>,
    /// For each entity, the rules that cover it, by number.
    by_node: FxHashMap<NodeIndex, Vec<(usize, BannedAct)>>,
}

/// A rule that an action breaks, or may.
pub(crate) struct Breach<'a> {
    pub(crate) verdict: Verdict,
    pub(crate) rule: &'a str,
    /// Whether the rule itself says to ask, and nothing is in doubt.
    pub(crate) by_design: bool,
    pub(crate) time_in_doubt: bool,
    pub(crate) by: Culprit<'a>,
}

pub(crate) enum Culprit<'a> {
    Effect(&'a Effect),
    Unknown(&'a Unknown),
}

/// The words that a structured rule's `actions` may hold.
pub(crate) fn verb_names() -> impl Iterator<Item = &'static str> {
    verbs::Verb::NAMES.into_iter().map(|(_, name)| name)
}

impl Rules {
    /// `earlier` is the same rules in an earlier house, whose entities stay covered through a
    /// rename.
    pub(crate) fn new(
        written: &[HouseRule],
        house: &House,
        earlier: Option<(&Self, &House)>,
    ) -> Self {
        let lexicon = std::cell::LazyCell::new(|| grammar::Lexicon::new(house));
        let compile = |rule: &HouseRule| match &rule.0 {
            Value::String(sentence) => grammar::compile(sentence, &lexicon),
            structured => structured::compile(structured, house),
        };
        Self::indexed(
            written.iter().map(|rule| (rule.text(), compile(rule))).collect(),
            house,
            earlier,
        )
    }

    /// The same rules on a part of their house, in which they might be understood otherwise.
    pub(crate) fn moved(&self, from: &House, to: &House) -> Self {
        let emptied = |meaning: Meaning| Meaning { bans: Vec::new(), ..meaning };
        let rules =
            self.rules.iter().map(|(text, meaning)| (text.clone(), meaning.clone().map(emptied)));
        Self::indexed(rules.collect(), to, Some((self, from)))
    }

    pub(crate) fn covers(&self, entity: &EntityNode) -> bool {
        self.by_node.contains_key(&entity.node)
    }

    fn indexed(
        mut rules: Vec<(String, Result<Meaning, NotUnderstood>)>,
        house: &House,
        earlier: Option<(&Self, &House)>,
    ) -> Self {
        if let Some((earlier, earlier_house)) = earlier.filter(|_| !rules.is_empty()) {
            let renamed: FxHashMap<_, _> = house
                .entity_nodes()
                .flat_map(|entity| identities(entity).map(|id| (id, entity.node)))
                .collect();
            for (text, now) in &mut rules {
                let same = earlier.rules.iter().find(|(before, _)| before == text);
                let Some((_, Ok(before))) = same else { continue };
                let mut meaning =
                    now.clone().unwrap_or_else(|_| Meaning { bans: Vec::new(), ..before.clone() });
                for (entity, act) in before
                    .bans
                    .iter()
                    .filter_map(|(node, act)| Some((earlier_house.at(*node)?, *act)))
                {
                    let node = identities(entity).find_map(|id| renamed.get(&id).copied());
                    meaning.bans.extend(
                        node.or_else(|| Some(house.entity_node(&entity.id)?.node))
                            .map(|node| (node, act)),
                    );
                }
                meaning.bans.sort_by_key(|(node, act)| (*node, format!("{act:?}")));
                meaning.bans.dedup();
                *now = Ok(meaning);
            }
        }
        let mut by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (number, (_, meaning)) in rules.iter().enumerate() {
            for (node, act) in meaning.iter().flat_map(|meaning| &meaning.bans) {
                by_node.entry(*node).or_default().push((number, *act));
            }
        }
        Self { rules, by_node }
    }

    fn understood(&self) -> impl Iterator<Item = (&str, &Meaning)> {
        self.rules
            .iter()
            .filter_map(|(text, meaning)| Some((text.as_str(), meaning.as_ref().ok()?)))
    }

    pub(crate) fn any_understood(&self) -> bool {
        self.understood().next().is_some()
    }

    /// Whether it matters how late an effect happens.
    pub(crate) fn are_timed(&self) -> bool {
        self.understood().any(|(_, meaning)| !meaning.when.is_always())
    }

    pub(crate) fn readings(&self, house: &House) -> Vec<RuleReading> {
        let read = |(text, meaning): &(String, Result<Meaning, NotUnderstood>)| {
            let covered = meaning
                .iter()
                .flat_map(|meaning| &meaning.bans)
                .filter_map(|(node, _)| house.id_of(*node));
            let mut entities: Vec<_> = covered.map(ToString::to_string).collect();
            entities.sort();
            entities.dedup();
            RuleReading {
                text: text.clone(),
                understood: meaning.is_ok(),
                meaning: meaning.as_ref().ok().map(|meaning| meaning.in_words(house)),
                entities,
                problem: meaning.as_ref().err().map(|problem| problem.0.clone()),
            }
        };
        self.rules.iter().map(read).collect()
    }

    /// Calls `visit` with each rule that covers the entity of `effect`, and with whether the effect
    /// does what the rule forbids.
    fn each_covering<'a>(
        &'a self,
        effect: &Effect,
        house: &House,
        mut visit: impl FnMut((&'a str, &'a Meaning), Option<bool>),
    ) {
        if effect.role != Role::Called {
            return;
        }
        let Some(entity) = effect.node.and_then(|node| house.at(node)) else {
            for rule @ (_, meaning) in self.understood() {
                let bans = meaning.unlisted.iter();
                for (_, act) in bans.filter(|(patterns, _)| patterns.matches(&effect.entity_id)) {
                    visit(rule, act.is_done_by(&effect.command));
                }
            }
            return;
        };
        let mut check = |entity: &EntityNode, command: &Command| {
            for (number, act) in self.by_node.get(&entity.node).into_iter().flatten() {
                if let Some((text, Ok(meaning))) = self.rules.get(*number) {
                    visit((text, meaning), act.is_done_by(command));
                }
            }
        };
        check(entity, &effect.command);
        // The relay behind a garage door opens it just as well.
        for shown in
            (entity.domain == "switch").then(|| house.wrappers_of(entity)).into_iter().flatten()
        {
            let polarity = shown.behavior.polarity();
            check(shown, &as_wrapper_sees(&effect.command, &shown.domain, polarity));
        }
    }

    /// Whether `effect` may be against a rule at some time.
    pub(crate) fn may_be_broken_by(&self, effect: &Effect, house: &House) -> bool {
        let mut may = false;
        self.each_covering(effect, house, |_, done| may |= done != Some(false));
        may
    }

    /// The gravest breach of any rule.
    pub(crate) fn breach<'a>(
        &'a self,
        reach: &'a Reach,
        house: &'a House,
        now: Option<HouseTime>,
    ) -> Option<Breach<'a>> {
        if self.rules.is_empty() {
            return None;
        }
        let mut gravest: Option<Breach<'a>> = None;
        let mut weigh =
            |(rule, meaning): (&'a str, &'a Meaning), done: Option<bool>, by: Culprit<'a>| {
                let route = match by {
                    Culprit::Effect(effect) => &effect.route,
                    Culprit::Unknown(step) => &step.route,
                };
                if done == Some(false) || route.cause == Cause::SwitchedOff {
                    return;
                }
                let in_force = match route.at_minute {
                    Some(minute) => meaning.when.holds_daily(minute.into(), route.within_minutes),
                    None => meaning.when.holds(now, route.within_minutes),
                };
                let broken = all([done, in_force, route.certain.then_some(true)]);
                let verdict =
                    if broken == Some(true) && !meaning.ask { Verdict::Deny } else { Verdict::Ask };
                if broken != Some(false)
                    && gravest.as_ref().is_none_or(|gravest| gravest.verdict < verdict)
                {
                    gravest = Some(Breach {
                        verdict,
                        rule,
                        by_design: broken.is_some(),
                        time_in_doubt: in_force.is_none(),
                        by,
                    });
                }
            };
        for effect in &reach.effects {
            self.each_covering(effect, house, |rule, done| {
                weigh(rule, done, Culprit::Effect(effect))
            });
        }
        for step in reach.unknown.iter().filter(|step| !step.trusted && !step.is_behind_trigger()) {
            for rule @ (_, meaning) in self.understood() {
                weigh(
                    rule,
                    (!meaning.could_be_broken_by(step, house)).then_some(false),
                    Culprit::Unknown(step),
                );
            }
        }
        gravest
    }
}

impl Meaning {
    /// The owner's own commands and other integrations' actions are left to the floors, or every
    /// rule would ask about each of them.
    fn could_be_broken_by(&self, step: &Unknown, house: &House) -> bool {
        let mut covered = self.bans.iter().filter_map(|(node, act)| Some((house.at(*node)?, act)));
        let is_an_action = step.step.contains('.')
            && house.entity_node(&step.step).is_none()
            && !step.step.starts_with("scene.");
        match &step.bound {
            Bound::Words(_) | Bound::Unexplored => true,
            Bound::Unlisted(command) => {
                let of_domain = |patterns: &Patterns| {
                    patterns.written.iter().any(|id| crate::ids::domain_of(id) == command.domain)
                };
                self.unlisted.iter().any(|(patterns, act)| {
                    of_domain(patterns) && act.is_done_by(command) != Some(false)
                })
            }
            _ if is_an_action => false,
            Bound::Integration(name) => covered.any(|(entity, _)| entity.platform() == Some(name)),
            Bound::Anything => true,
        }
    }

    fn in_words(&self, house: &House) -> String {
        let mut by_act: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
        let listed = self.bans.iter().filter_map(|(node, act)| {
            let entity = house.at(*node)?;
            Some((
                entity.domain.as_str(),
                entity.record.name.clone().unwrap_or_else(|| entity.id.to_string()),
                act,
            ))
        });
        let unlisted = self.unlisted.iter().filter_map(|(patterns, act)| {
            let pattern = patterns.written.first()?;
            Some((crate::ids::domain_of(pattern), pattern.to_string(), act))
        });
        for (domain, name, act) in listed.chain(unlisted) {
            by_act.entry(act_in_words(*act, domain, house)).or_default().push(name);
        }
        let parts = by_act.into_iter().map(|((verb, limits), mut names)| {
            names.sort();
            names.dedup();
            let what = if names.len() > 3 {
                format!("any of {} entities", names.len())
            } else {
                names.join(" or ")
            };
            format!("{verb} {what}{limits}")
        });
        let start = if self.ask { "Ask first to" } else { "Never" };
        let reason = self
            .reason
            .as_ref()
            .map(|reason| format!(" “{reason}” is taken as your reason, and is not checked."));
        format!(
            "{start} {}, {}.{}",
            parts.collect::<Vec<_>>().join(", or "),
            self.when,
            reason.unwrap_or_default()
        )
    }
}

/// The words before an entity's name, and after it.
fn act_in_words(act: BannedAct, domain: &str, house: &House) -> (String, String) {
    let limits = match act {
        BannedAct::Do(verb) => return (verb.name().into(), String::new()),
        BannedAct::Exceed(limits) => limits,
    };
    let unit = match unit_of(domain) {
        Some(Unit::Degrees) => house.temperature_unit().unwrap_or("°"),
        Some(Unit::Percent) => "%",
        _ => "",
    };
    let bounds = [(limits.above, "above"), (limits.below, "below")].into_iter().filter_map(
        |(bound, side)| {
            let bound = bound?;
            Some(if bound.included {
                format!("to {}{unit} or {side}", bound.value)
            } else {
                format!("{side} {}{unit}", bound.value)
            })
        },
    );
    ("set".into(), format!(" {}", bounds.collect::<Vec<_>>().join(" or ")))
}
