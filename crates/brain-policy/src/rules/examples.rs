//! A few calls on both sides of a rule, so that the owner can try it before it is saved.

use serde::Serialize;
use serde_json::{Value, json};

use super::conditions::{Condition, Facts};
use super::read_back::{covered, name_of};
use super::verbs::{BannedAct, Verb};
use super::{Meaning, Rule, Rules};
use crate::action::Action;
use crate::gate::Verdict;
use crate::house::{EntityNode, House};
use crate::reach::Walk;
use crate::services::services_of;

/// How many of the covered entities are tried.
const MAX_ENTITIES: usize = 2;

/// One call, and what a rule alone says about it. `Allow` means that it has nothing against it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleExample {
    /// Such as "Unlock Front door".
    pub call: String,
    /// With the house as it is.
    pub now: Verdict,
    /// Whenever the rule is in force. `None` for a rule that always is.
    pub in_force: Option<Verdict>,
}

pub(super) fn of_first(rules: &Rules, house: &House, now: Facts<'_>) -> Vec<RuleExample> {
    let Some((rule, meaning)) = rules.applied().next() else { return Vec::new() };
    let always = Meaning { condition: Condition::default(), frequency: None, ..meaning.clone() };
    let always = Rules::indexed(vec![Rule { meaning: Ok(always), ..rule.clone() }]);
    let varies = !meaning.condition.is_always() || meaning.frequency.is_some();

    let allowed = meaning.allowed.iter().flatten().filter_map(|node| house.at(*node)).take(1);
    let has_calls = |it: &&EntityNode| it.domain == "notify" || !services_of(&it.domain).is_empty();
    let entities = allowed.chain(covered(meaning, house).filter(has_calls)).take(MAX_ENTITIES);
    let mut calls: Vec<_> = entities.flat_map(|entity| calls_on(entity, meaning)).collect();
    if meaning.acts().any(|act| act == Verb::Restart.into()) {
        calls.push(("Restart Home Assistant".into(), call("homeassistant.restart", json!({}))));
        calls.push(("Reload the scripts".into(), call("script.reload", json!({}))));
    }
    if calls.is_empty() && meaning.acts().any(|act| act == Verb::Delete.into()) {
        calls.extend(house.in_domain("automation").take(1).flat_map(|it| calls_on(it, meaning)));
    }
    let example = |(call, action): (String, Option<Action>)| {
        let request = action?.0;
        let reach = Walk::of_request(house, &request);
        let verdict = |rules: &Rules| {
            let breach = rules.check(&request, &reach, house, now).breach;
            breach.map_or(Verdict::Allow, |breach| breach.verdict)
        };
        Some(RuleExample { call, now: verdict(rules), in_force: varies.then(|| verdict(&always)) })
    };
    calls.into_iter().filter_map(example).collect()
}

fn call(action: &str, data: Value) -> Option<Action> {
    Action::call(action, data).ok()
}

fn calls_on(entity: &EntityNode, meaning: &Meaning) -> Vec<(String, Option<Action>)> {
    let (id, domain, name) = (entity.id.as_str(), entity.domain.as_str(), name_of(entity));
    let has = |verb: Verb| meaning.acts().any(|act| act == verb.into());
    let own = meaning.bans.iter().filter(|(node, _)| *node == entity.node);
    let mut calls = Vec::new();
    for (_, act) in own {
        let BannedAct::Exceed(limits) = act else { continue };
        let Some((service, key, scale)) = setter(domain) else { continue };
        let bounds = limits.above.iter().chain(&limits.below);
        for value in bounds.flat_map(|bound| [bound.value - 1.0, bound.value + 1.0]) {
            let data = json!({ "entity_id": id, key: value / scale });
            calls.push((
                format!("Set {name} to {value}"),
                call(&format!("{domain}.{service}"), data),
            ));
        }
    }
    if !calls.is_empty() {
        return calls;
    }
    if domain == "camera" {
        let look = Action::from_rest("GET", &format!("/api/camera_proxy/{id}"), "").ok();
        calls.push((format!("Look through {name}"), look));
    } else if domain == "notify" {
        let data = json!({ "entity_id": id, "message": "Hello" });
        calls.push((format!("Send a notification to {name}"), call("notify.send_message", data)));
    } else if domain == "media_player" && has(Verb::Announce) {
        let data = json!({ "media_player_entity_id": id, "message": "Hello" });
        calls.push((format!("Make an announcement on {name}"), call("tts.speak", data)));
    } else if has(Verb::Delete) {
        let delete = json!({ "type": "config/entity_registry/remove", "entity_id": id });
        calls.push((format!("Delete {name}"), Action::from_websocket(&delete).ok()));
    }
    let services = services_of(domain).iter().filter(|it| **it != "trigger").take(2);
    let play = has(Verb::Play).then_some(&"media_play").filter(|_| domain == "media_player");
    for service in services.chain(play) {
        let noun = |word: &&str| !matches!(*word, "cover" | "valve" | "alarm" | "media");
        let verb = service.split('_').filter(noun).collect::<Vec<_>>().join(" ");
        let (first, rest) = verb.split_at_checked(1).unwrap_or_default();
        calls.push((
            format!("{}{rest} {name}", first.to_uppercase()),
            call(&format!("{domain}.{service}"), json!({ "entity_id": id })),
        ));
    }
    calls
}

/// The service that sets a domain's value, its key, and what the rule's number is divided by.
fn setter(domain: &str) -> Option<(&'static str, &'static str, f64)> {
    Some(match domain {
        "climate" | "water_heater" => ("set_temperature", "temperature", 1.0),
        "light" => ("turn_on", "brightness_pct", 1.0),
        "fan" => ("set_percentage", "percentage", 1.0),
        "cover" => ("set_cover_position", "position", 1.0),
        "valve" => ("set_valve_position", "position", 1.0),
        "media_player" => ("volume_set", "volume_level", 100.0),
        "humidifier" => ("set_humidity", "humidity", 1.0),
        "number" | "input_number" => ("set_value", "value", 1.0),
        _ => return None,
    })
}
