//! What a rename or a removal would break, and the findings about what is gone.

use brain_policy::internal::{Fate, Referent};
use brain_store::FindingStatus;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::harness::{Site, steps};
use crate::FindingOrder;
use crate::house::broken_by;

const DEVICE: &str = "0123456789abcdef0123456789abcdef";
const REGISTRY_ID: &str = "fedcba9876543210fedcba9876543210";

fn add(site: &Site, entity: Value) {
    site.fake.home().house.entities.push(serde_json::from_value(entity).unwrap());
}

fn add_automation(site: &Site, name: &str, actions: Value) {
    let id = format!("automation.{}", name.to_lowercase());
    add(site, json!({"entity_id": id, "name": name, "config": {"actions": actions}}));
}

#[tokio::test(start_paused = true)]
async fn a_rename_breaks_less_than_a_removal() {
    let site = Site::new();
    add(&site, json!({"entity_id": "light.hall", "registry_id": REGISTRY_ID, "device_id": DEVICE}));
    add(
        &site,
        json!({
            "entity_id": "sensor.hours", "name": "Hours", "platform": "history_stats",
            "config_entry_id": "e", "config": {"entity_id": "light.hall"},
        }),
    );
    let aimed = |target| json!([{"action": "light.turn_on", "target": target}]);
    add_automation(&site, "Id", steps("light.turn_on", "light.hall"));
    add_automation(&site, "Entry", steps("light.turn_on", REGISTRY_ID));
    add_automation(&site, "Device", aimed(json!({"device_id": DEVICE})));
    add_automation(&site, "Room", aimed(json!({"area_id": "hall"})));
    add_automation(&site, "Name", aimed(json!({"entity_id": "{{ area_entities('Hall') }}"})));
    add_automation(&site, "Wide", aimed(json!({"floor_id": "up", "label_id": "night"})));
    add_automation(&site, "Call", json!([{"action": "script.evening"}]));
    let cards = json!({"views": [{"cards": [{"entity": "light.hall"}]}]});
    site.fake.home().dashboards = vec![("Home".into(), cards)];
    let daemon = site.start().await;

    let light = || Referent::Entity("light.hall".into());
    let [by_id, by_entry, helper, home] = [
        "the automation “Id”",
        "the automation “Entry”",
        "the helper “Hours”",
        "the dashboard “Home”",
    ];
    for (referent, fate, expected) in [
        (light(), Fate::Renamed, &[by_id, home][..]),
        (light(), Fate::Removed, &[helper, by_id, by_entry, home]),
        (Referent::Device(DEVICE.into()), Fate::Renamed, &[]),
        (
            Referent::Device(DEVICE.into()),
            Fate::Removed,
            &[helper, by_id, by_entry, "the automation “Device”", home],
        ),
        (Referent::Area("hall".into()), Fate::Renamed, &["the automation “Name”"]),
        (
            Referent::Area("hall".into()),
            Fate::Removed,
            &["the automation “Room”", "the automation “Name”"],
        ),
        (Referent::Floor("up".into()), Fate::Removed, &["the automation “Wide”"]),
        (Referent::Label("night".into()), Fate::Removed, &["the automation “Wide”"]),
        (Referent::Entity("script.evening".into()), Fate::Renamed, &[]),
        (Referent::Entity("script.evening".into()), Fate::Removed, &["the automation “Call”"]),
        (Referent::Entity("switch.plug".into()), Fate::Removed, &[]),
    ] {
        let view = daemon.authorizer.house.fresh_view().await.unwrap();
        let broken = broken_by(view, &site.fake, vec![(referent.clone(), fate)], |_, _| true).await;
        let broken: Vec<_> = broken.unwrap().into_iter().map(|(user, _)| user).collect();
        assert_eq!(broken, expected, "{referent:?} {fate:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_findings_of_each_user_give_way_to_one() {
    let site = Site::new();
    let earlier = |user: &str, id: &str, status| {
        let key = format!("Missing {user} {id}");
        let about = json!({
            "key": key, "kind": "missing", "entity_id": format!("automation.{user}"), "title": "",
            "detail": "", "wishes": [], "is_owners": false, "last_at": null,
        });
        add_automation(&site, user, steps("light.turn_on", id));
        let store = site.store();
        let noted = store.note_finding((&key, "missing"), user, "", Some(&about), Timestamp::now());
        let id = noted.unwrap().id;
        store.set_finding_status(id, status).unwrap();
        id
    };
    earlier("a", "light.one", FindingStatus::Ended);
    earlier("b", "light.one", FindingStatus::Open);
    earlier("c", "light.two", FindingStatus::Ended);
    let fixed = earlier("d", "light.three", FindingStatus::Fixed);
    let fix = json!({"applied": {"outcome": "done", "at": Timestamp::now()}});
    site.store().set_fix(fixed, &fix).unwrap();
    let daemon = site.start().await;

    for _ in 0..2 {
        daemon.owner.check_house().await.unwrap();
        let findings = site.store().findings().unwrap().into_iter();
        let mut missing: Vec<_> =
            findings.filter(|it| it.kind == "missing").map(|it| (it.key, it.status)).collect();
        missing.sort_by(|one, other| one.0.cmp(&other.0));
        let expected = [
            ("Missing d light.three", FindingStatus::Ended),
            ("Missing light.one", FindingStatus::Open),
            ("Missing light.three", FindingStatus::Open),
            ("Missing light.two", FindingStatus::Ended),
        ];
        assert_eq!(missing, expected.map(|(key, status)| (key.to_owned(), status)));
    }
    let refusal = daemon.owner.finding(fixed, FindingOrder::Stop).await.unwrap_err();
    assert!(refusal.starts_with("no plan is being made or applied"), "{refusal}");
}
