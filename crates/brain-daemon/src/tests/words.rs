//! What the owner is told of requests, and that agents are not told it.

use brain_store::{Entry, Filter, Mode};
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Site, seconds};

async fn rows(site: &Site) -> Vec<Entry> {
    sleep(seconds(1)).await;
    site.store().journal(&Filter::default()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_card_and_the_phone_lead_with_what_will_happen() {
    let site = Site::new();
    site.fake.home().entity("script.opaque").name = Some("Feed\nthe \u{202e}cat".into());
    site.fake.home().entity("lock.door").name = Some("Back door".into());
    let daemon = site.start().await;
    let told = daemon.agent.call("script.turn_on", "script.opaque").await.unwrap();
    assert!(told.status == 423 && !told.body.contains("Back door"), "{told:?}");

    let asked = site.store().card(1).unwrap().unwrap().asked;
    assert_eq!(asked.headline, "Run the script Feed the cat");
    assert!(asked.why.ends_with("It could reach Back door, which is protected."), "{}", asked.why);
    let trust = json!({"setting": "trusted_automations", "line": "script.opaque"});
    assert_eq!(json!(asked.trust), trust);
    let message = site.fake.home().notifications[0]["message"].as_str().unwrap().to_owned();
    let lines: Vec<_> = message.lines().collect();
    assert_eq!(
        lines[..2],
        ["Run the script Feed the cat.", &format!("helper asks. {}", asked.why)]
    );
    assert_eq!(lines.last(), Some(&"Request: script.turn_on on script.opaque"));

    daemon.owner.reply(1, crate::Reply::Deny, "the owner").unwrap();
    let headlines: Vec<_> = rows(&site).await.into_iter().map(|row| row.asked.headline).collect();
    assert_eq!(headlines, ["Run the script Feed the cat"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_row_keeps_the_name_of_its_time() {
    let site = Site::new();
    site.fake.home().entity("light.lamp").name = Some("Desk lamp".into());
    let daemon = site.start().await;
    let dim = json!({"entity_id": "light.lamp", "brightness_pct": 40});
    daemon.agent.call_with("light.turn_on", dim).await.unwrap();
    site.fake.home().entity("light.lamp").name = Some("Floor lamp".into());
    site.fake.home().fire("automation_reloaded", json!({}));
    daemon.agent.status_of("light.turn_off", "light.lamp").await;
    let headlines: Vec<_> = rows(&site).await.into_iter().map(|row| row.asked.headline).collect();
    assert_eq!(headlines, ["Turn on Desk lamp at 40%", "Turn off Floor lamp"]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_of_the_house_stays_out_of_a_headline() {
    let site = Site::new();
    site.fake.home().house.secrets = vec!["swordfish".into()];
    let daemon = site.start().await;
    daemon.agent.call_with("notify.tablet", json!({"message": "Say swordfish"})).await.unwrap();
    let headline = &rows(&site).await[0].asked.headline;
    assert!(headline.starts_with("Send “Say ") && !headline.contains("swordfish"), "{headline}");
}

#[tokio::test(start_paused = true)]
async fn the_tripwires_alarm_says_what_was_tried() {
    let site = Site::new();
    let daemon = site.start().await;
    daemon.agent.status_of("input_boolean.turn_on", "input_boolean.bait").await;
    sleep(seconds(1)).await;
    let message = site.fake.home().notifications[0]["message"].to_string();
    assert!(
        message.contains("Turn on the helper Bait (tripwire)") && !message.contains('`'),
        "{message}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_rename_does_not_move_a_grant_to_another_entity() {
    let site = Site::new();
    site.fake.home().house.entities.push(brain_policy::Entity::new("switch.freezer"));
    let daemon = site.start().await;
    let agent = daemon.agent.with_new_token(&site, "careful", Mode::Ask);
    assert_eq!(agent.status_of("switch.turn_off", "switch.plug").await, 423);
    daemon.owner.allow_for(1, seconds(3600), "the owner").unwrap();
    assert_eq!(daemon.owner.grants()[0].allows, "turn off Plug, with any values");
    site.fake.home().entity("switch.plug").name = Some("Old".into());
    site.fake.home().entity("switch.freezer").name = Some("Plug".into());
    site.fake.home().fire("automation_reloaded", json!({}));
    assert_eq!(agent.status_of("switch.turn_off", "switch.freezer").await, 423);
    assert_eq!(agent.status_of("switch.turn_off", "switch.plug").await, 200);
}
