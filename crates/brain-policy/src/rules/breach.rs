//! Checks a request against the rules.

use smol_str::SmolStr;

use super::conditions::{Doubt, Facts, is_put_off};
use super::frequency::{Count, Frequency, most_times};
use super::implied::{forged, implied_effects};
use super::verbs::{BannedAct, Verb};
use super::{Meaning, Rule, Rules};
use crate::action::Request;
use crate::gate::{Channel, Verdict};
use crate::house::{Behavior, EntityNode, House};
use crate::ids::{domain_of, holds_steps};
use crate::patterns::Patterns;
use crate::reach::{Bound, Cause, Effect, Reach, Role, Route, Unknown};
use crate::services::{Command, as_wrapper_sees};
use crate::value::all;

/// A rule that an action breaks, or may.
pub(crate) struct Breach {
    pub(crate) verdict: Verdict,
    pub(crate) rule: String,
    /// Whether the rule itself says to ask, and nothing is in doubt.
    pub(crate) by_design: bool,
    pub(crate) doubt: Option<Doubt>,
    pub(crate) by: Culprit,
}

impl Breach {
    /// The rule in quotes, as the end of a sentence.
    pub(crate) fn quoted(&self) -> String {
        let stop = if self.rule.ends_with(['.', '!', '?']) { "" } else { "." };
        format!("“{}”{stop}", self.rule)
    }
}

pub(crate) enum Culprit {
    Effect(Effect),
    Unknown(Unknown),
    /// The request makes up the state of an entity that the rule depends on.
    Forged(SmolStr),
}

/// What the rules say about one request.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The gravest breach of any rule.
    pub(crate) breach: Option<Breach>,
    pub(crate) counts: Vec<Count>,
}

pub(super) struct Check<'a> {
    rules: &'a Rules,
    facts: Facts<'a>,
    request: Option<&'a Request>,
    reach: &'a Reach,
    outcome: Outcome,
}

impl<'a> Check<'a> {
    /// With no `request`, only what is in `reach` is checked.
    pub(super) fn run(
        rules: &'a Rules,
        house: &'a House,
        request: Option<&'a Request>,
        reach: &'a Reach,
        facts: Facts<'a>,
    ) -> Outcome {
        let mut check = Self { rules, facts, request, reach, outcome: Outcome::default() };
        let implied = request.map(|request| implied_effects(request, reach, house));
        for effect in reach.effects.iter().chain(implied.iter().flatten()) {
            each_covering(rules, effect, house, |rule, meaning, done| {
                check.weigh_effect(rule, meaning, done, effect)
            });
        }
        for step in reach.unknown.iter().filter(|step| !step.trusted && !step.is_behind_trigger()) {
            for (rule, meaning) in rules.applied() {
                if could_be_broken_by(meaning, step, house) {
                    check.weigh_unknown(rule, meaning, step);
                }
            }
        }
        check.weigh_forgery();
        check.outcome
    }

    /// Whether the rule is in force for the step at the end of `route`, which acts on `acted_on`.
    fn in_force(
        &self,
        meaning: &Meaning,
        route: &Route,
        acted_on: &str,
    ) -> (Option<bool>, Option<Doubt>) {
        let condition = &meaning.condition;
        let is_exempt = self.facts.channel == Some(Channel::VoiceAssistant)
            && !condition.reaches_voice_assistant();
        if is_exempt || route.cause == Cause::SwitchedOff {
            return (Some(false), None);
        }
        // A script could switch a mode off first, and then do what the mode forbids.
        let is_changed = |id: &&str| {
            let changes = |it: &Effect| {
                it.role == Role::Called && it.entity_id == *id && !it.route.is_remote()
            };
            *id != acted_on && self.reach.effects.iter().any(changes)
        };
        let mut changing = Vec::new();
        if condition.holds(&self.facts, route) == Some(false) {
            changing.extend(condition.entities().map(SmolStr::as_str).filter(is_changed));
        }
        let facts = Facts { changing: &changing, ..self.facts };
        (condition.holds(&facts, route), condition.doubt(&facts, route))
    }

    fn weigh_effect(&mut self, rule: &Rule, meaning: &Meaning, done: Option<bool>, by: &Effect) {
        let (in_force, mut doubt) = self.in_force(meaning, &by.route, &by.entity_id);
        if done == Some(false) || in_force == Some(false) {
            return;
        }
        let mut is_too_often = Some(true);
        if let Some(frequency) = meaning.frequency {
            let count_doubt;
            (is_too_often, count_doubt) = self.count(rule, meaning, frequency, by);
            doubt = doubt.or(count_doubt);
        }
        let broken = all([done, in_force, is_too_often, by.route.certain.then_some(true)]);
        self.note(rule, meaning, broken, doubt, || Culprit::Effect(by.clone()));
    }

    fn weigh_unknown(&mut self, rule: &Rule, meaning: &Meaning, step: &Unknown) {
        let (in_force, doubt) = self.in_force(meaning, &step.route, "");
        self.note(rule, meaning, all([None, in_force]), doubt, || Culprit::Unknown(step.clone()));
    }

    fn weigh_forgery(&mut self) {
        let Some(request) = self.request else { return };
        for (rule, meaning) in self.rules.applied() {
            if let Some(id) = forged(request, self.reach, meaning.condition.entities()) {
                self.note(rule, meaning, None, None, || Culprit::Forged(id.clone()));
            }
        }
    }

    /// Adds `effect` to the counts, and says whether it is one too many.
    fn count(
        &mut self,
        rule: &Rule,
        meaning: &Meaning,
        Frequency { times: limit, minutes }: Frequency,
        effect: &Effect,
    ) -> (Option<bool>, Option<Doubt>) {
        let route = &effect.route;
        if route.conditioned {
            // The request does not set it going, so it is not the request's to count.
            return (self.facts.channel.map(|_| false), None);
        }
        if route.is_edit || route.cause == Cause::SwitchedOn {
            return (None, is_put_off(route).then_some(Doubt::Later));
        }
        let key = if meaning.counts_each_device() {
            format!("{} ({})", rule.text, effect.entity_id)
        } else {
            rule.text.clone()
        };
        let used = self.facts.counts.map(|counts| counts.get(&key).copied().unwrap_or_default());
        let most = self.request.map_or(Some(1), |request| most_times(request, effect));
        let times = most.unwrap_or(limit);
        match self.outcome.counts.iter_mut().find(|count| count.key == key) {
            Some(count) => count.times = count.times.max(times),
            None => self.outcome.counts.push(Count { key, times, minutes, limit }),
        }
        match (used, most) {
            (None, _) => (None, Some(Doubt::Count)),
            (Some(used), _) if used >= limit => (Some(true), None),
            (Some(used), Some(most)) if used.saturating_add(most) <= limit => (Some(false), None),
            _ => (None, Some(Doubt::Repeats)),
        }
    }

    fn note(
        &mut self,
        rule: &Rule,
        meaning: &Meaning,
        broken: Option<bool>,
        doubt: Option<Doubt>,
        by: impl FnOnce() -> Culprit,
    ) {
        let verdict =
            if broken == Some(true) && !meaning.ask { Verdict::Deny } else { Verdict::Ask };
        let gravest = &mut self.outcome.breach;
        if broken != Some(false) && gravest.as_ref().is_none_or(|it| it.verdict < verdict) {
            let rule = rule.sentence.clone().unwrap_or_else(|| rule.text.clone());
            *gravest = Some(Breach { verdict, rule, by_design: broken.is_some(), doubt, by: by() });
        }
    }
}

/// Calls `visit` with each rule that covers the entity of `effect`, and with whether the effect does
/// what the rule forbids.
pub(super) fn each_covering<'a>(
    rules: &'a Rules,
    effect: &Effect,
    house: &House,
    mut visit: impl FnMut(&'a Rule, &'a Meaning, Option<bool>),
) {
    let is_look = effect.role == Role::Observed && effect.command.service == "look";
    if effect.role != Role::Called && !is_look {
        return;
    }
    let mut check = |rule: &'a Rule, meaning: &'a Meaning, act: &BannedAct, command: &Command| {
        if !is_left_alone(meaning, *act, effect, house) {
            visit(rule, meaning, act.is_done_by(command));
        }
    };
    let entity = effect.node.and_then(|node| house.at(node));
    for (rule, meaning) in rules.applied() {
        let unlisted = meaning.unlisted.iter().filter(|_| entity.is_none());
        for (patterns, act) in meaning.house_wide.iter().chain(unlisted) {
            if patterns.matches(&effect.entity_id) {
                check(rule, meaning, act, &effect.command);
            }
        }
    }
    let Some(entity) = entity else { return };
    let mut check_entity = |entity: &EntityNode, command: &Command| {
        for (rule, meaning, act) in rules.covering(entity.node) {
            check(rule, meaning, act, command);
        }
    };
    check_entity(entity, &effect.command);
    // The relay behind a garage door opens it just as well.
    for shown in house.wrappers_of(entity).filter(|_| entity.domain == "switch") {
        let polarity = shown.behavior.polarity();
        check_entity(shown, &as_wrapper_sees(&effect.command, &shown.domain, polarity));
    }
}

/// Whether a ban does not apply to `effect`, although it covers its entity.
fn is_left_alone(meaning: &Meaning, act: BannedAct, effect: &Effect, house: &House) -> bool {
    let route = &effect.route;
    // Otherwise a quiet hour would forbid locking a door that an automation reports on.
    let is_a_message = matches!(act, BannedAct::Do(Verb::Notify | Verb::Announce));
    let is_the_owners_own = route.cause != Cause::Direct && !route.is_filled_in();
    // An agent that may work a lamp may work the socket behind it.
    let is_allowed = |entity: &EntityNode| {
        !holds_steps(&entity.domain)
            && !matches!(entity.behavior, Behavior::Group(_))
            && !meaning.bans.iter().any(|(node, _)| *node == entity.node)
    };
    let is_hardware = || {
        route.cause == Cause::Direct
            && route.hops().filter_map(|hop| house.entity_node(hop)).any(is_allowed)
    };
    (is_a_message && is_the_owners_own) || (meaning.allowed.is_some() && is_hardware())
}

/// The owner's own commands and other integrations' actions are left to the floors, or every rule
/// would ask about each of them.
fn could_be_broken_by(meaning: &Meaning, step: &Unknown, house: &House) -> bool {
    let is_a_scene = step.step.starts_with("scene.");
    let is_an_action =
        step.step.contains('.') && house.entity_node(&step.step).is_none() && !is_a_scene;
    let mut acts = meaning.acts();
    match &step.bound {
        Bound::Unexplored => true,
        _ if meaning.allowed.is_some() => true,
        Bound::Words(_) => acts.any(|act| act.is_on_a_device() || act == Verb::Announce.into()),
        Bound::Unlisted(command) => {
            let of_domain = |patterns: &Patterns| {
                patterns.written.iter().any(|id| domain_of(id) == command.domain)
            };
            let mut bans = meaning.unlisted.iter().chain(&meaning.house_wide);
            bans.any(|(patterns, act)| {
                of_domain(patterns) && act.is_done_by(command) != Some(false)
            })
        }
        _ if is_an_action => false,
        Bound::Integration(name) => meaning.bans.iter().any(|(node, act)| {
            act.is_on_a_device() && house.at(*node).is_some_and(|it| it.platform() == Some(name))
        }),
        Bound::Anything => !is_a_scene || acts.any(BannedAct::is_on_a_device),
    }
}
