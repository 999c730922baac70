//! The calls that a program which links the crate starts with.

use std::cell::Cell;

use brain_policy::decision::Verdict;
use brain_policy::request::Scope;
use brain_policy::settings::JudgeBackend;
use brain_policy::{Action, Channel, Context, Gate, Next, Settings};
use serde_json::json;

use crate::support::gate_with;

const ENTITIES: &str = "{switch.kettle: , person.sam: , script.opaque: {config: {sequence: [{action: shell_command.x}]}}}";

fn gate(rules: &str) -> Gate {
    gate_with(ENTITIES, &format!("{{protected_entities: [lock.door], house_rules: [{rules}]}}"))
}

fn turn_on(entity: &str) -> Action {
    Action::call("homeassistant.turn_on", json!({ "entity_id": entity })).unwrap()
}

#[test]
fn an_allowed_action_proceeds_only_where_no_card_is_due() {
    use Verdict::{Allow, Ask, Deny};
    let unlock = Action::call("lock.unlock", json!({"entity_id": "lock.door"})).unwrap();
    let (kettle, opaque) = (turn_on("switch.kettle"), turn_on("script.opaque"));
    // The judge's answer is given only where the judge must be called.
    for (channel, action, answer, next) in [
        (Channel::ClientAct, &kettle, None, Next::Proceed),
        (Channel::ClientAsk, &kettle, None, Next::Confirm),
        (Channel::ClientAct, &opaque, None, Next::AskOwner),
        (Channel::Chat, &opaque, None, Next::AskOwner),
        (Channel::Task, &opaque, None, Next::Refuse),
        (Channel::Chat, &unlock, None, Next::Refuse),
        (Channel::Chat, &kettle, Some(Allow), Next::Confirm),
        (Channel::Chat, &kettle, Some(Ask), Next::Confirm),
        (Channel::Chat, &kettle, Some(Deny), Next::Refuse),
        (Channel::Task, &kettle, Some(Allow), Next::Proceed),
        (Channel::Task, &kettle, Some(Ask), Next::Refuse),
    ] {
        let (gate, context) = (gate(""), Context::new(channel).with_message("Make tea"));
        let first = gate.decide(action, &context);
        assert_eq!(matches!(first.next(), Next::ConsultJudge(_)), answer.is_some(), "{channel}");
        let asked = Cell::new(false);
        let decision = gate.decide_with(action, &context, |question| {
            asked.set(question.prompt().contains("Make tea"));
            answer.unwrap()
        });
        assert_eq!((decision.next(), asked.get()), (next, answer.is_some()), "{channel}");
    }
}

#[test]
fn each_builder_gives_the_gate_the_fact_that_a_rule_needs() {
    let bare = || Context::new(Channel::ClientAct);
    let at = |time| bare().with_time(gate("").house().time(time).unwrap());
    let sam = |state| bare().with_states([("person.sam", state)]);
    let counted = gate("{entities: switch.kettle, at_most: 1, per: day}");
    let counts = counted.decide(&turn_on("switch.kettle"), &bare().with_counts([].into())).counts;
    let used = |times| bare().with_counts([(counts[0].key.clone(), times)].into());
    for (rule, free, bound) in [
        ("after: '22:00'", at("2026-03-01T12:00"), at("2026-03-01T23:00")),
        ("unless: {entities: person.sam, is: home}", sam("home"), sam("not_home")),
        ("when: {agents: bot}", bare().with_agent("other"), bare().with_agent("bot")),
        ("at_most: 1, per: day", used(0), used(1)),
    ] {
        let gate = gate(&format!("{{entities: switch.kettle, {rule}}}"));
        let decisions = [bare(), free, bound].map(|it| gate.decide(&turn_on("switch.kettle"), &it));
        let nexts = decisions.each_ref().map(|decision| decision.next());
        assert_eq!(nexts, [Next::AskOwner, Next::Proceed, Next::Refuse], "{rule}");
    }
    let scoped = bare().with_scope(Scope::new(vec!["light.*".into()], Vec::new()));
    assert_eq!(gate("").decide(&turn_on("switch.kettle"), &scoped).next(), Next::Refuse);
    assert_eq!(gate("").decide(&turn_on("light.hall"), &scoped).next(), Next::Proceed);
}

#[test]
fn settings_that_were_built_in_code_can_be_validated() {
    let error = |change: fn(&mut Settings)| {
        let mut settings = Settings::default();
        change(&mut settings);
        settings.validate().err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert_eq!(error(|it| it.protected_entities.push("lock.*".into())), "");
    assert!(error(|it| it.private_entities.push("lock.[".into())).contains("not a valid pattern"));
    assert!(error(|it| it.house_rules = vec!["Never.".into(); 11]).contains("at most ten"));
    assert!(error(|it| it.judge.backend = JudgeBackend::OpenAi).contains("judge.url"));
}
