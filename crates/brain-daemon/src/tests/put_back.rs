use brain_policy::Entity;
use brain_store::Filter;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Site, seconds};
use crate::features::states_before_calls;

#[tokio::test(start_paused = true)]
async fn an_agents_devices_go_back_to_before_its_first_call() {
    let site = Site::new();
    let mut group = Entity::new("light.all");
    group.platform = Some("group".into());
    group.members = Some(vec!["light.lamp".into()]);
    site.fake.home().house.entities.push(group);
    let daemon = site.start().await;
    for id in ["light.lamp", "switch.plug", "script.evening", "input_boolean.bait"] {
        site.fake.home().set_device(id, "off", json!({}));
    }
    site.fake.home().set_device("light.all", "off", json!({"entity_id": ["light.lamp"]}));
    let start = Timestamp::now() - SignedDuration::from_mins(1);
    for (action, id, status) in [
        ("switch.turn_on", "switch.plug", 200),
        ("switch.turn_on", "switch.plug", 200),
        ("light.turn_on", "light.all", 200),
        ("script.turn_on", "script.evening", 200),
        ("input_boolean.turn_on", "input_boolean.bait", 422),
    ] {
        sleep(seconds(60)).await;
        assert_eq!(daemon.agent.status_of(action, id).await, status);
    }
    sleep(seconds(1)).await;
    let states = |agent, since| states_before_calls(&site.store(), agent, since).unwrap();
    let before = states("helper", start);
    let off = json!({"state": "off", "attributes": {}});
    assert_eq!(json!(before), json!({"switch.plug": off, "light.lamp": off}));
    let second_call = site.store().journal(&Filter::default()).unwrap()[1].asked.at;
    assert_eq!(states("helper", second_call)["switch.plug"]["state"], "on");
    assert!(states("another", start).is_empty());

    site.take_calls();
    let results = daemon.owner.fixes.restorer.put_back("undo of helper", &before).await;
    let texts: Vec<_> = results.iter().map(|it| (it.is_back, it.text.as_str())).collect();
    assert_eq!(texts, [(true, "Back: it is off again."), (true, "It is off already.")]);
    assert_eq!(site.take_calls(), ["switch.turn_off switch.plug"]);
    sleep(seconds(1)).await;
    let last = site.store().journal(&Filter::default()).unwrap().pop().unwrap();
    assert_eq!(last.asked.agent, "undo of helper");
}

#[tokio::test(start_paused = true)]
async fn what_is_protected_gone_or_deaf_is_not_said_to_be_back() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().set_device("lock.door", "unlocked", json!({}));
    site.fake.home().set_device("light.lamp", "on", json!({"brightness": 200}));
    let before = json!({
        "lock.door": {"state": "locked"},
        "light.lamp": {"state": "on", "attributes": {"brightness": 40}},
        "switch.removed": {"state": "on"},
    });
    let results = daemon.owner.fixes.restorer.put_back("undo", before.as_object().unwrap()).await;
    assert!(results.iter().all(|it| !it.is_back));
    let texts: Vec<_> = results.iter().map(|it| it.text.as_str()).collect();
    let expected = [
        "Skipped: it was locked, and lock.door is protected.",
        "Not back: its brightness is 200, and was 40.",
        "Not back: Home Assistant no longer has it.",
    ];
    assert_eq!(texts, expected);
    assert_eq!(site.take_calls(), ["light.turn_on light.lamp"]);
}
