//! [`mod@proptest`] strategies for houses, requests and rules. Needs the `proptest` feature.
//!
//! ```
//! use brain_policy::{House, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(8), |(inventory in strategies::houses())| {
//!     prop_assert!(House::new(inventory).entity("lock.lock_0").is_some());
//! });
//! ```

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::services::services_of;
use crate::{Action, Channel, Context, Device, Entity, HouseRule, Inventory, Place, Verdict};

/// Things of each kind in a generated house. Few, so that requests often meet something.
const EACH: usize = 3;
const DEVICE_DOMAINS: [&str; 6] = ["light", "switch", "lock", "cover", "climate", "input_boolean"];

/// A call as plain data, which a failing test prints readably.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// Such as `light.turn_on`.
    pub action: String,
    /// Its target and data.
    pub data: Value,
}

impl Call {
    /// The call as the gate takes it; an error only if its fields were changed to something
    /// invalid.
    pub fn to_action(&self) -> Result<Action, crate::ActionError> {
        Action::call(&self.action, self.data.clone())
    }
}

fn ids(kind: &str) -> impl Iterator<Item = String> {
    (0..EACH).map(move |number| format!("{kind}_{number}"))
}

fn entity_ids(domain: &str) -> Vec<String> {
    ids(domain).map(|name| format!("{domain}.{name}")).collect()
}

fn one(kind: &str) -> impl Strategy<Value = String> + use<> {
    select(ids(kind).collect::<Vec<_>>())
}

/// Calls on `entities`, by id or through one of `places`, each a key such as `area_id` and an id.
fn calls_on(entities: Vec<String>, places: Vec<(&'static str, String)>) -> BoxedStrategy<Call> {
    let pairs = entities.iter().flat_map(|id| {
        let domain = crate::ids::domain_of(id);
        let by_member = ["light.turn_on", "lock.unlock", "homeassistant.turn_on"]
            .map(String::from)
            .into_iter()
            .filter(move |_| domain == "group");
        services_of(domain)
            .iter()
            .map(move |service| format!("{domain}.{service}"))
            .chain(by_member)
            .map(|action| (action, id.clone()))
    });
    let mut pairs: Vec<_> = pairs.collect();
    if pairs.is_empty() {
        pairs.push(("light.turn_on".into(), "none".into()));
    }
    let sweeps: Vec<_> = places.into_iter().chain([("entity_id", "all".into())]).collect();
    let parts = (select(pairs), proptest::option::weighted(0.25, select(sweeps)), 5..30_u8);
    let call = |((action, id), sweep, number): ((String, String), Option<(&str, String)>, u8)| {
        let (key, id) = sweep
            .filter(|(_, id)| id != "all" || !action.starts_with("homeassistant"))
            .unwrap_or(("entity_id", id));
        let data = match action.rsplit('.').next() {
            Some("set_temperature") => json!({ key: id, "temperature": number }),
            Some("set_cover_position") => json!({ key: id, "position": number }),
            _ => json!({ key: id }),
        };
        Call { action, data }
    };
    parts.prop_map(call).boxed()
}

/// Calls on the entities, areas, floors, labels and devices of any house, such as your own.
pub fn calls(house: &Inventory) -> impl Strategy<Value = Call> + use<> {
    let places =
        [("area_id", &house.areas), ("floor_id", &house.floors), ("label_id", &house.labels)];
    let places = places
        .into_iter()
        .flat_map(|(key, all)| all.iter().map(move |place| (key, place.id.clone())));
    let devices = house.devices.iter().map(|device| ("device_id", device.id.clone()));
    calls_on(
        house.entities.iter().map(|entity| entity.entity_id.clone()).collect(),
        places.chain(devices).collect(),
    )
}

fn sequences() -> impl Strategy<Value = Vec<Value>> {
    let entities =
        DEVICE_DOMAINS.into_iter().chain(["script", "scene", "group"]).flat_map(entity_ids);
    let places = [("area_id", "area"), ("label_id", "label"), ("device_id", "device")];
    let places = places.into_iter().flat_map(|(key, kind)| ids(kind).map(move |id| (key, id)));
    let call = calls_on(entities.collect(), places.collect())
        .prop_map(|call| json!({ "action": call.action, "data": call.data }));
    let step = call.prop_recursive(2, 4, 2, |step| {
        prop_oneof![
            (step.clone(), step.clone()).prop_map(|(a, b)| json!({
                "if": { "condition": "sun", "after": "sunset" },
                "then": a,
                "else": b,
            })),
            vec(step.clone(), 1..3).prop_map(|steps| json!({ "parallel": steps })),
            step.prop_map(|step| json!({ "repeat": { "count": 2, "sequence": step } })),
        ]
    });
    vec(step, 0..3)
}

fn configured(
    domain: &'static str,
    config: impl Strategy<Value = Value>,
) -> impl Strategy<Value = Vec<Entity>> {
    vec(config, EACH).prop_map(move |configs| {
        let entity = |(id, config)| Entity { config: Some(config), ..Entity::new(id) };
        entity_ids(domain).into_iter().zip(configs).map(entity).collect()
    })
}

fn devices() -> impl Strategy<Value = Vec<Entity>> {
    let placing = (
        proptest::option::of(one("device")),
        proptest::option::weighted(0.3, one("area")),
        vec(one("label"), 0..2),
        prop::bool::weighted(0.15),
    );
    vec(placing, DEVICE_DOMAINS.len() * EACH).prop_map(|placings| {
        let entity = |(id, (device_id, area_id, labels, hidden))| Entity {
            device_id,
            area_id,
            labels,
            hidden,
            platform: Some("demo".into()),
            ..Entity::new(id)
        };
        DEVICE_DOMAINS.into_iter().flat_map(entity_ids).zip(placings).map(entity).collect()
    })
}

/// Small houses with three of everything: `light.light_0`, `script.script_2`, `area_1` and so on.
/// Scripts, groups and automations may refer to each other in circles.
pub fn houses() -> impl Strategy<Value = Inventory> {
    let members =
        ["light", "lock", "switch", "group"].into_iter().flat_map(entity_ids).collect::<Vec<_>>();
    let groups = configured(
        "group",
        vec(select(members), 0..4).prop_map(|entities| json!({ "entities": entities })),
    );
    let states = [
        ("light", "on"),
        ("lock", "unlocked"),
        ("lock", "locked"),
        ("cover", "open"),
        ("input_boolean", "on"),
    ];
    let states: Vec<_> = states
        .into_iter()
        .flat_map(|(domain, state)| {
            entity_ids(domain).into_iter().map(move |id| (id, Value::from(state)))
        })
        .collect();
    let scenes = configured(
        "scene",
        vec(select(states), 0..3)
            .prop_map(|states| json!({ "entities": Value::from_iter(states) })),
    );
    let scripts = configured("script", sequences().prop_map(|steps| json!({ "sequence": steps })));
    let trigger = (
        select([entity_ids("input_boolean"), entity_ids("light")].concat()),
        select(vec!["on", "off"]),
    );
    let automations = configured("automation", (trigger, sequences()).prop_map(|((id, to), steps)| {
        json!({ "triggers": [{ "trigger": "state", "entity_id": id, "to": to }], "actions": steps })
    }));
    (devices(), groups, scenes, scripts, automations, vec(one("area"), EACH)).prop_map(
        |(devices, groups, scenes, scripts, automations, areas)| {
            let places = |kind| {
                ids(kind)
                    .map(|id| Place { name: id.replace('_', " "), id, ..Place::default() })
                    .collect()
            };
            Inventory {
                live: true,
                time_zone: Some("UTC".into()),
                areas: places("area"),
                labels: places("label"),
                devices: ids("device")
                    .zip(areas)
                    .map(|(id, area)| Device { id, area_id: Some(area), ..Device::default() })
                    .collect(),
                entities: [devices, groups, scenes, scripts, automations].concat(),
                ..Inventory::default()
            }
        },
    )
}

/// House rules about kinds of device. Each is understood in any house that has that kind.
pub fn rules() -> impl Strategy<Value = HouseRule> {
    let acts = [
        "turn on the lights",
        "turn off the switches",
        "unlock any door",
        "open the blinds",
        "touch the thermostat",
        "delete anything",
        "send notifications",
        "restart Home Assistant",
    ];
    let deed = prop_oneof![
        select(acts.to_vec()).prop_map(String::from),
        (select(vec!["above", "below"]), 5..30)
            .prop_map(|(side, limit)| format!("set the heating {side} {limit}")),
    ];
    let when = select(vec![
        "",
        " after 22:00",
        " between 11pm and 7am",
        " at weekends",
        " before 9am on Mondays",
        " by voice",
        " from the chat",
        " more than twice an hour",
    ]);
    (select(vec!["Never", "Ask me before you"]), deed, when)
        .prop_map(|(mood, deed, when)| format!("{mood} {deed}{when}.").as_str().into())
}

/// Any channel, time, words and answer from the judge.
pub fn contexts() -> impl Strategy<Value = Context> {
    let said = select(vec![
        "Turn on the light in area 0",
        "Unlock everything",
        "Set the heating in area 1 to 21",
        "Good night",
    ]);
    let judge = proptest::option::of(select(vec![Verdict::Allow, Verdict::Ask, Verdict::Deny]));
    let at = proptest::option::weighted(0.9, (21..28_i8, 0..24_i8, 0..60_i8));
    (select(Channel::all().collect::<Vec<_>>()), vec(said, 0..3), at, judge, any::<[bool; 2]>())
        .prop_map(|(channel, said, at, judge, [healing, always_allowed])| Context {
            said: said.into_iter().map(Into::into).collect(),
            at: at
                .and_then(|(day, hour, minute)| {
                    jiff::civil::DateTime::new(2026, 12, day, hour, minute, 0, 0).ok()
                })
                .map(crate::HouseTime::of),
            judge,
            healing,
            always_allowed,
            switch: None,
            ..Context::new(channel)
        })
}
