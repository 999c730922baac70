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

/// `light.turn_on light.hall`, `light.turn_on {area_id: hall}`, `POST /api/x {a: 1}` or `{type: ping}`.
pub(crate) fn action(request: &str) -> Action {
    let (first, rest) = request.split_once(' ').unwrap_or((request, "{}"));
    let action = match first {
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
