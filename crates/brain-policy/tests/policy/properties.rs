use std::cell::Cell;

use brain_policy::internal::{admit_if_quick, call_service_command};
use brain_policy::strategies::{self, Call};
use brain_policy::{
    ApiRequest, Certainty, Channel, Context, Decision, Gate, House, HouseRule, Inventory, Scope,
    Settings, Step, Verdict,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use crate::model;

#[derive(Debug, Clone)]
struct World {
    house: Inventory,
    settings: Settings,
    call: Call,
    context: Context,
}

impl World {
    fn decide(&self) -> Decision {
        let gate = Gate::new(House::new(self.house.clone()), self.settings.clone()).unwrap();
        assert!(gate.rules().iter().all(|rule| rule.understood), "{:?}", gate.rules());
        gate.decide(&self.call.to_action().unwrap(), &self.context)
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Decision {
        let mut world = self.clone();
        change(&mut world);
        world.decide()
    }
}

fn protectable() -> impl Strategy<Value = String> {
    select(vec![
        "lock.lock_0",
        "lock.*",
        "cover.cover_1",
        "switch.switch_2",
        "script.script_1",
        "light.light_0",
    ])
    .prop_map(String::from)
}

fn worlds() -> impl Strategy<Value = World> {
    let with_call =
        strategies::houses().prop_flat_map(|house| (strategies::calls(&house), Just(house)));
    (
        with_call,
        vec(protectable(), 0..3),
        vec(strategies::rules(), 0..3),
        any::<[bool; 2]>(),
        strategies::contexts(),
    )
        .prop_map(|((call, house), protected, rules, [switch, precise], context)| {
            let mut settings = Settings::default();
            settings.protected_entities = protected;
            settings.house_rules = rules;
            settings.dangerously_skip_permissions = switch;
            settings.precise_targets = precise;
            World { house, settings, call, context }
        })
}

/// Runs a property, which returns whether the case put it to the test. Enough must.
#[track_caller]
fn holds<S: Strategy>(strategy: S, property: impl Fn(S::Value) -> Result<bool, TestCaseError>) {
    let config = ProptestConfig {
        cases: 600,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    };
    let telling = Cell::new(0);
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    runner
        .run(&strategy, |case| {
            property(case).map(|told| telling.set(telling.get() + usize::from(told)))
        })
        .unwrap();
    assert!(telling.get() >= 10, "only {} cases put it to the test", telling.get());
}

#[test]
fn a_rate_never_loosens_and_stops_only_a_change_too_many() {
    holds((worlds(), 1..4usize, vec(0..90_000i64, 0..6)), |(world, count, mut changes)| {
        changes.sort();
        let rate: brain_policy::internal::Rate = format!("{count}/minute").parse().unwrap();
        let free = world.decide();
        let mut limited = free.clone();
        let wait = rate.apply(&mut limited, &changes, 90_000);
        let is_too_many = changes.iter().filter(|at| **at > 30_000).count() >= count
            && free.verdict != Verdict::Deny
            && free.step != Step::Read;
        prop_assert_eq!(limited.verdict, if is_too_many { Verdict::Deny } else { free.verdict });
        prop_assert_eq!(wait.is_some(), is_too_many);
        let later = 90_000 + wait.unwrap_or_default().cast_signed() * 1000;
        prop_assert_eq!(rate.apply(&mut free.clone(), &changes, later), None);
        Ok(is_too_many)
    });
}

#[test]
fn certain_reach_of_a_protected_entity_is_denied_on_every_channel() {
    holds(worlds(), |mut world| {
        world.settings.protected_entities.push("lock.*".into());
        let opens = world.decide().reach.effects().iter().any(|effect| {
            effect.certainty() == Certainty::Certain
                && effect.entity_id().starts_with("lock.")
                && matches!(&*effect.service(), "lock.unlock" | "lock.open")
        });
        for channel in Channel::all().filter(|_| opens) {
            let decision = world.with(|world| world.context.channel = channel);
            prop_assert_eq!((decision.verdict, decision.step), (Verdict::Deny, Step::Floor));
        }
        Ok(opens)
    });
}

/// A guarded ask is stricter than one that anybody can answer.
fn strictness(decision: &Decision) -> (Verdict, bool) {
    (decision.verdict, decision.guarded)
}

#[test]
fn more_protection_or_one_more_rule_never_loosens() {
    holds(
        (worlds(), protectable(), strategies::rules()),
        |(world, id, rule): (World, String, HouseRule)| {
            let before = strictness(&world.decide());
            let protected =
                strictness(&world.with(|world| world.settings.protected_entities.push(id)));
            let ruled = strictness(&world.with(|world| world.settings.house_rules.push(rule)));
            prop_assert!(
                protected >= before && ruled >= before,
                "{before:?} became {protected:?} and {ruled:?}"
            );
            Ok(protected > before || ruled > before)
        },
    );
}

fn scopes() -> impl Strategy<Value = Scope> {
    let lines = select(vec!["light.*", "script.*", "lock.lock_0", "switch.*", "scene.*", "*", "["]);
    let areas = select(vec!["area_0", "area_1", "nowhere"]);
    (vec(lines.prop_map(String::from), 0..4), vec(areas.prop_map(String::from), 0..3))
        .prop_filter_map("it limits nothing", |(lines, areas)| Scope::new(lines, areas))
}

#[test]
fn a_scope_or_a_private_entity_never_loosens() {
    holds((worlds(), scopes(), protectable()), |(world, scope, id)| {
        let before = world.decide();
        let scoped = world.with(|world| world.context.scope = Some(scope));
        let private = world.with(|world| world.settings.private_entities.push(id));
        for after in [&scoped, &private] {
            prop_assert!(strictness(after) >= strictness(&before), "{before:?} became {after:?}");
            prop_assert!(after.card >= before.card || after.verdict == Verdict::Deny);
        }
        Ok(strictness(&scoped) > strictness(&before))
    });
}

#[test]
fn what_a_scope_allows_is_sure_to_move_nothing_outside_it() {
    holds((worlds(), scopes()), |(mut world, scope)| {
        world.context.channel = Channel::ClientAct;
        let decision = world.with(|world| world.context.scope = Some(scope.clone()));
        let house = House::new(world.house.clone());
        let is_inside = |id: &str| {
            let has = |line: &String| {
                line == id || line.strip_suffix('*').is_some_and(|it| id.starts_with(it))
            };
            scope.entities.iter().any(has)
                || house.area_of_entity(id).is_some_and(|area| scope.areas.contains(&area.id))
        };
        let is_allowed = decision.verdict == Verdict::Allow;
        let moved = model::reach(&world.house, &world.call.action, &world.call.data);
        for (id, _) in moved.iter().filter(|_| is_allowed) {
            let only_runs =
                ["automation.", "script.", "scene."].iter().any(|it| id.starts_with(it));
            prop_assert!(only_runs || is_inside(id), "{id} is outside {scope:?}");
        }
        Ok(is_allowed)
    });
}

#[test]
fn the_switch_changes_nothing_outside_the_chat_and_the_terminal() {
    holds(worlds(), |world| {
        let [on, off] = [true, false].map(|on| {
            serde_json::to_value(
                world.with(|world| world.settings.dangerously_skip_permissions = on),
            )
            .unwrap()
        });
        prop_assert!(
            on == off || matches!(world.context.channel, Channel::Chat | Channel::Terminal)
        );
        Ok(on != off)
    });
}

#[test]
fn a_failed_judge_never_allows() {
    let garbled = prop_oneof![".{0,12}", "(allow|ALLOW)[a-z,! ]{1,6}[a-z]", "[a-z]{1,6} allow"];
    holds((worlds(), proptest::option::of(garbled)), |(world, answer)| {
        let decision =
            world.with(|world| world.context.judge = answer.as_deref().map(Verdict::from_judge));
        prop_assert!(decision.step != Step::Judge || decision.verdict != Verdict::Allow);
        Ok(decision.step == Step::Judge)
    });
}

#[test]
fn names_titles_and_text_never_change_the_judges_question() {
    holds((worlds(), "[A-Z][a-z ]{8,30}"), |(mut world, planted)| {
        world.context.judge = None;
        world.context.channel = Channel::Task;
        world.call.data["title"] = "Hello".into();
        let before = world.decide().question;
        let after = world.with(|world| {
            world.call.data["title"] = planted.as_str().into();
            world.house.devices.iter_mut().for_each(|device| device.name.clone_from(&planted));
            for entity in &mut world.house.entities {
                entity.name = Some(planted.clone());
                entity.aliases = vec![planted.clone()];
                entity
                    .config
                    .iter_mut()
                    .for_each(|config| config["alias"] = planted.as_str().into());
            }
        });
        prop_assert_eq!(&before, &after.question);
        Ok(before.is_some())
    });
}

#[test]
fn a_quick_admission_is_the_same_as_a_full_one() {
    holds(worlds(), |world| {
        let gate = Gate::new(House::new(world.house), world.settings).unwrap();
        let command = call_service_command(&world.call.action, world.call.data);
        let request = ApiRequest::websocket(command.into()).unwrap();
        let quick = admit_if_quick(&gate, &request, &mut world.context.clone(), |_| None);
        let Some(quick) = quick else { return Ok(false) };
        // The debug text holds every field, the permit and a card's key among them.
        prop_assert_eq!(
            format!("{quick:?}"),
            format!("{:?}", gate.admit(&request, &world.context))
        );
        Ok(!quick.0.reach.effects().is_empty())
    });
}

#[test]
fn reach_equals_a_naive_model() {
    holds(worlds(), |world| {
        let gate = Gate::new(House::new(world.house.clone()), Settings::default()).unwrap();
        let reach = gate.reach(&world.call.to_action().unwrap());
        let effects =
            reach.effects().iter().filter(|effect| !effect.entity_id().starts_with("group."));
        let effects: model::Effects =
            effects.map(|effect| (effect.entity_id().into(), effect.service())).collect();
        prop_assert_eq!(
            &effects,
            &model::reach(&world.house, &world.call.action, &world.call.data)
        );
        Ok(effects.len() > 3)
    });
}
