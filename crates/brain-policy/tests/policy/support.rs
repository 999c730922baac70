use brain_policy::{Action, Channel, Context, Decision, Gate, House, Inventory, Settings, Verdict};
use serde_json::{Value, json};

pub(crate) fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

/// A live house with a Z-Wave `lock.door`, a Hue `light.hall`, and these entities, given by id.
pub(crate) fn inventory(entities: &str) -> Inventory {
    let mut all =
        yaml("{lock.door: {platform: zwave_js, device_id: d1}, light.hall: {platform: hue}}");
    all.as_object_mut().unwrap().extend(yaml(entities).as_object().cloned().unwrap_or_default());
    let devices = all.as_object_mut().unwrap().remove("devices").unwrap_or(json!([]));
    let entities = all.as_object().unwrap().iter().map(|(id, fields)| {
        let mut entity = if fields.is_null() { json!({}) } else { fields.clone() };
        entity["entity_id"] = json!(id);
        entity
    });
    serde_json::from_value(
        json!({"live": true, "devices": devices, "entities": entities.collect::<Vec<_>>()}),
    )
    .unwrap()
}

pub(crate) fn gate_with(entities: &str, settings: &str) -> Gate {
    Gate::new(House::new(inventory(entities)), Settings::from_yaml(settings).unwrap()).unwrap()
}

pub(crate) fn gate(entities: &str) -> Gate {
    gate_with(entities, "protected_entities: [lock.door]")
}

/// As [`gate`], with a doorbell and a few helpers. In `entities`, `UNLOCK`, `LOCK` and `BELL` stand
/// for two steps and a trigger.
pub(crate) fn wired(entities: &str) -> Gate {
    wired_with(entities, "protected_entities: [lock.door]")
}

pub(crate) fn wired_with(entities: &str, settings: &str) -> Gate {
    let entities = entities
        .replace("UNLOCK", "{action: lock.unlock, entity_id: lock.door}")
        .replace("LOCK", "{action: lock.lock, entity_id: lock.door}")
        .replace("BELL", "{trigger: state, entity_id: binary_sensor.bell, to: 'on'}");
    let helpers = "input_boolean.b: , input_number.n: , input_text.t: , binary_sensor.bell: ";
    gate_with(&format!("{{{helpers}, {entities}}}"), settings)
}

/// A [`wired`] house with one automation.
pub(crate) fn automation(config: &str) -> Gate {
    wired(&format!("automation.a: {{config: {{{config}}}}}"))
}

pub(crate) const ON: &str = "input_boolean.turn_on input_boolean.b";
pub(crate) const OFF: &str = "input_boolean.turn_off input_boolean.b";

/// Sets `input_number.n`.
pub(crate) fn set(value: i32) -> &'static str {
    format!("input_number.set_value {{entity_id: input_number.n, value: {value}}}").leak()
}

/// `light.turn_on light.hall`, `light.turn_on {area_id: hall}`, `POST /api/x {a: 1}`, `{type: ping}`
/// or `$ ls`.
pub(crate) fn action(request: &str) -> Action {
    let (first, rest) = request.split_once(' ').unwrap_or((request, "{}"));
    let action = match first {
        "$" => Ok(Action::shell(rest)),
        _ if first.starts_with('{') => Action::from_websocket(&yaml(request)),
        "GET" | "POST" | "DELETE" => {
            let (path, body) = rest.split_once(' ').unwrap_or((rest, "{}"));
            Action::from_rest(first, path, &yaml(body).to_string())
        }
        _ if rest.starts_with('{') => Action::call(first, yaml(rest)),
        _ => Action::call(first, json!({ "entity_id": rest })),
    };
    action.unwrap()
}

pub(crate) fn decide(gate: &Gate, request: &str) -> Decision {
    gate.decide(&action(request), &Context::new(Channel::ClientAct))
}

#[track_caller]
pub(crate) fn check(gate: &Gate, expected: &[(&str, Verdict)]) {
    for (request, verdict) in expected {
        let decision = decide(gate, request);
        assert_eq!(decision.verdict, *verdict, "{request}: {}", decision.reason);
    }
}

const COTTAGE: &str = include_str!("../../../brain-cli/demo/house.json");

pub(crate) fn cottage(settings: &str) -> Gate {
    Gate::new(
        House::new(Inventory::from_export(COTTAGE).unwrap()),
        Settings::from_yaml(settings).unwrap(),
    )
    .unwrap()
}

/// The cottage, with its front door protected and these settings besides.
pub(crate) fn guarded_cottage(settings: &str) -> Gate {
    cottage(&format!(
        "protected_entities: [lock.front_door]\ntripwire_entities: [input_boolean.brain_honeytoken]\n{settings}"
    ))
}

pub(crate) fn on(channel: &str, said: &[&str]) -> Context {
    let mut context = Context::new(channel.parse().unwrap());
    context.said = said.iter().map(|&message| message.into()).collect();
    context
}

/// A decision in a few words, such as `ask floor guarded card`.
pub(crate) fn brief(decision: &Decision) -> String {
    let flags = [(decision.guarded, " guarded"), (decision.card, " card")]
        .map(|(set, word)| if set { word } else { "" });
    format!("{:?} {:?}{}", decision.verdict, decision.step, flags.concat()).to_lowercase()
}

#[track_caller]
pub(crate) fn check_in(gate: &Gate, context: &Context, expected: &[(&str, &str)]) {
    for (request, expected) in expected {
        let decision = gate.decide(&action(request), context);
        assert_eq!(
            brief(&decision),
            *expected,
            "{request} on {}: {}",
            context.channel,
            decision.reason
        );
    }
}
