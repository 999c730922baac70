//! House rules: compiled once, then checked against every effect.

mod breach;
mod conditions;
mod examples;
mod frequency;
mod grammar;
mod help;
mod implied;
mod meaning;
mod pins;
mod read_back;
#[cfg(feature = "schemars")]
pub(crate) mod schema;
mod structured;
mod time;
mod verbs;

use std::borrow::Cow;
use std::cell::LazyCell;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use smol_str::SmolStr;

pub(crate) use breach::{Breach, Culprit, Outcome};
pub(crate) use conditions::{ChannelGroup, Doubt, Facts};
pub use examples::RuleExample;
pub use frequency::Count;
pub(crate) use pins::RulePins;
pub use read_back::RuleReading;
pub(crate) use structured::KEYS;
pub(crate) use time::DAY_NAMES;
pub use time::{HouseTime, TimeError};

use self::meaning::Meaning;
use self::verbs::BannedAct;
use crate::action::Request;
use crate::gate::protection::identities;
use crate::house::{EntityNode, House};
use crate::reach::{Effect, Reach};

/// The most house rules that the settings may hold.
pub(crate) const MAX_RULES: usize = 10;
/// The longest structured rule that is read from text.
const MAX_STRUCTURED_BYTES: usize = 8 << 10;

/// One house rule as the owner wrote it: a sentence, or the structured form. Text that begins with
/// `{` is the structured form on one line.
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

    /// `None` for a sentence.
    fn structured(&self) -> Option<Result<Cow<'_, Value>, NotUnderstood>> {
        let Value::String(text) = &self.0 else { return Some(Ok(Cow::Borrowed(&self.0))) };
        let read = || match serde_yaml::from_str(text) {
            Ok(rule) => Ok(Cow::Owned(rule)),
            Err(error) => Err(NotUnderstood::because(format!(
                "it begins with “{{”, but is not valid YAML or JSON: {error}"
            ))),
        };
        let too_long = || Err(NotUnderstood::because("it is longer than 8 KiB"));
        text.starts_with('{')
            .then(|| if text.len() > MAX_STRUCTURED_BYTES { too_long() } else { read() })
    }
}

/// Why a rule is not applied.
#[derive(Debug, Clone)]
struct NotUnderstood {
    problem: String,
    /// Whether the problem is a name that may be a person's or an agent's.
    is_unsure_name: bool,
}

impl NotUnderstood {
    fn unsure_name(name: &str) -> Self {
        let why = "could be a person, and rules can't tell people apart. For an agent, write “the \
                   agent” before its name";
        Self { is_unsure_name: true, ..Self::new(name, why) }
    }

    fn new(part: impl AsRef<str>, why: &str) -> Self {
        Self::because(format!("“{}” {why}", part.as_ref()))
    }

    fn because(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), is_unsure_name: false }
    }
}

#[derive(Debug, Clone)]
struct Rule {
    text: String,
    /// The owner's own words beside a structured rule.
    sentence: Option<String>,
    is_structured: bool,
    meaning: Result<Meaning, NotUnderstood>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Rules {
    rules: Vec<Rule>,
    /// For each entity, the rules that cover it, by number.
    by_node: FxHashMap<NodeIndex, Vec<(usize, BannedAct)>>,
    /// The entities whose states the rules read, sorted.
    read: Vec<SmolStr>,
    pub(crate) pins: RulePins,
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
        let mut rules = Self::compiled(written, house);
        let Some((earlier, earlier_house)) = earlier.filter(|_| !rules.is_empty()) else {
            return Self::pinned(rules, house, &RulePins::new());
        };
        earlier.carry_over(earlier_house, &mut rules, house);
        Self::pinned(rules, house, &earlier.pins)
    }

    /// As [`Self::new`], at a start. `pins` are those of the last run.
    pub(crate) fn resumed(written: &[HouseRule], house: &House, pins: &RulePins) -> Self {
        let mut rules = Self::compiled(written, house);
        pins::restore(&mut rules, house, pins);
        Self::pinned(rules, house, pins)
    }

    fn pinned(rules: Vec<Rule>, house: &House, earlier: &RulePins) -> Self {
        Self { pins: pins::of(&rules, house, earlier), ..Self::indexed(rules) }
    }

    fn compiled(written: &[HouseRule], house: &House) -> Vec<Rule> {
        let lexicon = LazyCell::new(|| grammar::Lexicon::new(house));
        let compile = |rule: &HouseRule| {
            let (text, structured) = (rule.text(), rule.structured());
            let own_words = structured.iter().flatten().find_map(|it| it.get("text")?.as_str());
            Rule {
                sentence: own_words.map(Into::into),
                is_structured: structured.is_some(),
                meaning: match structured {
                    Some(rule) => rule.and_then(|rule| structured::compile(&rule, house)),
                    None => grammar::compile(&text, &lexicon),
                },
                text,
            }
        };
        written.iter().map(compile).collect()
    }

    /// The same rules on a part of their house, in which they might be understood otherwise.
    pub(crate) fn moved(&self, from: &House, to: &House) -> Self {
        let forgotten = |rule: &Rule| Rule {
            meaning: rule.meaning.clone().and(Err(NotUnderstood::because("it was moved"))),
            ..rule.clone()
        };
        let mut rules: Vec<_> = self.rules.iter().map(forgotten).collect();
        self.carry_over(from, &mut rules, to);
        Self { pins: self.pins.clone(), ..Self::indexed(rules) }
    }

    /// Adds what these rules cover in the house `from` to the same `rules` in the house `to`.
    fn carry_over(&self, from: &House, rules: &mut [Rule], to: &House) {
        let by_identity: FxHashMap<_, _> = to
            .entity_nodes()
            .flat_map(|entity| identities(entity).map(move |id| (id, entity)))
            .collect();
        let twin = |entity: &EntityNode| {
            let renamed = identities(entity).find_map(|id| by_identity.get(&id).copied());
            renamed.or_else(|| to.entity_node(&entity.id))
        };
        let moved = |node: &NodeIndex| Some(twin(from.at(*node)?)?.node);
        for rule in rules {
            let same = self.rules.iter().find(|before| before.text == rule.text);
            let Some(Ok(before)) = same.map(|same| &same.meaning) else { continue };
            let mut meaning = rule.meaning.clone().unwrap_or_else(|_| {
                let allowed = before.allowed.as_ref();
                let allowed = allowed.map(|nodes| nodes.iter().filter_map(moved).collect());
                let mut kept = Meaning { bans: Vec::new(), allowed, ..before.clone() };
                kept.condition.rename(&|id| Some(twin(from.entity_node(id)?)?.id.clone()));
                kept
            });
            let bans = before.bans.iter().filter_map(|(node, act)| Some((moved(node)?, *act)));
            meaning.bans.extend(bans);
            meaning.bans.sort_by_cached_key(|(node, act)| (*node, format!("{act:?}")));
            meaning.bans.dedup();
            rule.meaning = Ok(meaning);
        }
    }

    fn indexed(rules: Vec<Rule>) -> Self {
        let mut by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut read = Vec::new();
        for (number, rule) in rules.iter().enumerate() {
            let Ok(meaning) = &rule.meaning else { continue };
            for (node, act) in &meaning.bans {
                by_node.entry(*node).or_default().push((number, *act));
            }
            read.extend(meaning.condition.entities().cloned());
        }
        read.sort();
        read.dedup();
        Self { rules, by_node, read, pins: RulePins::new() }
    }

    /// Whether a rule bans something on `entity`, or reads its state.
    pub(crate) fn covers(&self, entity: &EntityNode) -> bool {
        self.by_node.contains_key(&entity.node) || self.read.binary_search(&entity.id).is_ok()
    }

    pub(crate) fn wanted_states(&self) -> impl Iterator<Item = &str> {
        self.read.iter().map(SmolStr::as_str)
    }

    fn applied(&self) -> impl Iterator<Item = (&Rule, &Meaning)> {
        self.rules.iter().filter_map(|rule| Some((rule, rule.meaning.as_ref().ok()?)))
    }

    fn covering(&self, node: NodeIndex) -> impl Iterator<Item = (&Rule, &Meaning, &BannedAct)> {
        self.by_node.get(&node).into_iter().flatten().filter_map(|(number, act)| {
            let rule = self.rules.get(*number)?;
            Some((rule, rule.meaning.as_ref().ok()?, act))
        })
    }

    pub(crate) fn any_understood(&self) -> bool {
        self.applied().next().is_some()
    }

    /// Whether it matters how late an effect happens.
    pub(crate) fn are_timed(&self) -> bool {
        self.applied().any(|(_, meaning)| meaning.condition.varies_with_time())
    }

    pub(crate) fn limit_frequency(&self) -> bool {
        self.applied().any(|(_, meaning)| meaning.frequency.is_some())
    }

    /// `agents` are the names of the outside agents, if they are known.
    pub(crate) fn readings(&self, house: &House, agents: Option<&[String]>) -> Vec<RuleReading> {
        self.rules.iter().map(|rule| RuleReading::new(rule, house, agents)).collect()
    }

    /// Calls on both sides of the first rule, with what it says about each.
    pub(crate) fn examples(&self, house: &House, now: Facts<'_>) -> Vec<RuleExample> {
        examples::of_first(self, house, now)
    }

    /// Whether `effect` may be against a rule at some time.
    pub(crate) fn may_be_broken_by(&self, effect: &Effect, house: &House) -> bool {
        let mut may = false;
        breach::each_covering(self, effect, house, |_, _, done| may |= done != Some(false));
        may
    }

    /// Whether anything in `reach` may be against a rule at some time.
    pub(crate) fn may_object_to(&self, reach: &Reach, house: &House) -> bool {
        self.any_understood()
            && breach::Check::run(self, house, None, reach, Facts::default()).breach.is_some()
    }

    pub(crate) fn check(
        &self,
        request: &Request,
        reach: &Reach,
        house: &House,
        facts: Facts<'_>,
    ) -> Outcome {
        if !self.any_understood() {
            return Outcome::default();
        }
        breach::Check::run(self, house, Some(request), reach, facts)
    }
}
