use brain_store::CardStatus::{Allowed, Waiting};
use brain_store::Mode;
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Agent, Running, SETTINGS, Site, seconds};

/// An agent whose every change asks, and that has been granted `light.turn_on` on card 1.
async fn granted(site: &Site, daemon: &Running) -> Agent {
    let agent = daemon.agent.with_new_token(site, "careful", Mode::Ask);
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 423);
    daemon.owner.allow_for(1, seconds(3600), "the owner").unwrap();
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 200);
    assert_eq!(site.take_calls(), ["light.turn_on light.lamp"]);
    agent
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_for_one_agent_and_one_kind_of_change_for_a_while() {
    let site = Site::new();
    let daemon = site.start().await;
    let agent = granted(&site, &daemon).await;
    let offered = site.store().card(1).unwrap().unwrap().notes.timed_grant.unwrap();
    assert_eq!(offered, "turn on any light, with any values");
    assert_eq!(daemon.owner.grants()[0].allows, offered);
    let other = agent.with_new_token(&site, "other", Mode::Ask);
    assert_eq!(other.status_of("light.turn_on", "light.lamp").await, 423);
    assert_eq!(agent.status_of("switch.turn_on", "switch.plug").await, 423);
    sleep(seconds(3500)).await;
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 200);
    assert_eq!(site.take_calls(), ["light.turn_on light.lamp"]);
    sleep(seconds(100)).await;
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 423);
    assert!(daemon.owner.grants().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_answers_neither_a_guarded_ask_nor_a_refusal() {
    let site = Site::new();
    let daemon = site.start().await;
    let agent = granted(&site, &daemon).await;
    site.write("settings.yaml", "protected_entities: [light.lamp]");
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 422);
    site.write("settings.yaml", SETTINGS);
    let config = json!({
        "triggers": [{"trigger": "state", "entity_id": "light.lamp", "to": "on"}],
        "conditions": [{"condition": "state", "entity_id": "switch.plug", "state": "on"}],
        "actions": [{"action": "lock.unlock", "entity_id": "lock.door"}],
    });
    let automation = json!({"entity_id": "automation.open", "config": config});
    site.fake.home().house.entities.push(serde_json::from_value(automation).unwrap());
    site.fake.home().fire("automation_reloaded", json!({}));
    assert_eq!(agent.status_of("light.turn_on", "light.lamp").await, 423);
    let refusal = daemon.owner.allow_for(2, seconds(60), "the owner").unwrap_err();
    assert!(refusal.contains("offers no timed grant"), "{refusal}");
    assert_eq!((site.card_statuses(), site.take_calls().len()), (vec![Allowed, Waiting], 0));
}

#[tokio::test(start_paused = true)]
async fn a_grant_ends_when_it_is_revoked_and_with_the_daemon() {
    let site = Site::new();
    let daemon = site.start().await;
    let agent = granted(&site, &daemon).await;
    daemon.owner.revoke_grant(1).unwrap();
    assert!(daemon.owner.revoke_grant(1).is_err());
    for light in ["light.lamp", "light.other"] {
        assert_eq!(agent.status_of("light.turn_on", light).await, 423);
    }
    for time in [0, 86_401] {
        assert!(daemon.owner.allow_for(2, seconds(time), "the owner").is_err());
    }
    daemon.owner.allow_for(2, seconds(3600), "the owner").unwrap();
    assert_eq!(site.card_statuses(), [Allowed; 3]);
    daemon.stop().await;
    assert!(site.start().await.owner.grants().is_empty());
}
