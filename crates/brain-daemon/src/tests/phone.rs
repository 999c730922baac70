//! How much reaches the phone, and what an old button does.

use brain_policy::reserved::PHONE_REPLY_EVENT;
use brain_store::{CardStatus, Mode};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::harness::{Agent, Running, Site, seconds};
use crate::Reply;

const HOLDING: &str = "Too many notifications today, so some are held back.";

fn take_notifications(site: &Site) -> Vec<Value> {
    std::mem::take(&mut site.fake.home().notifications)
}

fn count(notifications: &[Value], part: &str) -> usize {
    notifications.iter().filter(|it| it.to_string().contains(part)).count()
}

/// Raises a card, and says no to it.
async fn ask_in_vain(site: &Site, daemon: &Running, agent: &Agent) {
    let asking = agent.call("script.turn_on", "script.opaque");
    sleep(seconds(1)).await;
    let card = site.store().cards(Some(CardStatus::Waiting)).unwrap()[0].id;
    daemon.owner.reply(card, Reply::Deny, "the owner").unwrap();
    assert_eq!(asking.await.unwrap().status, 422);
    sleep(seconds(1)).await;
}

async fn try_tripwire(agent: &Agent) {
    agent.status_of("input_boolean.turn_on", "input_boolean.bait").await;
    sleep(seconds(61)).await;
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_cards_is_held_back_and_silences_nobody_else() {
    let site = Site::at_dawn();
    let daemon = site.start().await;
    for _ in 0..55 {
        ask_in_vain(&site, &daemon, &daemon.agent).await;
    }
    let sent = take_notifications(&site);
    let parts = ["needs your OK", "clear_notification", "No more cards for “helper”"];
    assert_eq!(parts.map(|part| count(&sent, part)), [50, 50, 1]);

    try_tripwire(&daemon.agent).await;
    ask_in_vain(&site, &daemon, &daemon.agent.with_new_token(&site, "other", Mode::Act)).await;
    let sent = take_notifications(&site);
    assert_eq!(["the tripwire was tried", "other asks"].map(|part| count(&sent, part)), [1, 1]);
    assert!(site.finding_titles().contains(&HOLDING.into()));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_alarms_stays_held_back_across_a_restart_until_the_next_day() {
    let site = Site::at_dawn();
    let daemon = site.start().await;
    for _ in 0..8 {
        try_tripwire(&daemon.agent).await;
    }
    let sent = take_notifications(&site);
    assert_eq!(["the tripwire was tried", "No more tripwire"].map(|it| count(&sent, it)), [5, 1]);

    daemon.stop().await;
    let daemon = site.start().await;
    try_tripwire(&daemon.agent).await;
    assert_eq!(take_notifications(&site).len(), 0);
    try_tripwire(&daemon.agent.with_new_token(&site, "other", Mode::Act)).await;
    assert_eq!(take_notifications(&site).len(), 1);

    daemon.stop().await;
    sleep(seconds(24 * 60 * 60)).await;
    try_tripwire(&site.start().await.agent).await;
    assert_eq!(take_notifications(&site).len(), 1);
    assert!(!site.finding_titles().contains(&HOLDING.into()));
}

#[tokio::test(start_paused = true)]
async fn alarms_that_reach_no_phone_use_up_nothing() {
    let site = Site::at_dawn();
    let daemon = site.start().await;
    for (is_cut_off, tries) in [(true, 8), (false, 5), (true, 2), (false, 2)] {
        site.fake.home().has_no_phone = is_cut_off;
        for _ in 0..tries {
            try_tripwire(&daemon.agent).await;
        }
    }
    let sent = take_notifications(&site);
    assert_eq!(["the tripwire was tried", "No more tripwire"].map(|it| count(&sent, it)), [5, 1]);
}

#[tokio::test(start_paused = true)]
async fn an_old_button_says_what_became_of_its_card() {
    let site = Site::new();
    let daemon = site.start().await;
    ask_in_vain(&site, &daemon, &daemon.agent).await;
    let allow = take_notifications(&site)[0]["data"]["actions"][0]["action"].take();
    let press = async |button: &Value, user| {
        site.fake.home().fire_as(PHONE_REPLY_EVENT, json!({"action": button}), user);
        sleep(seconds(1)).await;
        take_notifications(&site)
    };
    assert_eq!(press(&allow, "guest").await.len(), 0);
    assert_eq!(press(&json!("SNOOZE"), "owner").await.len(), 0);
    let told = press(&allow, "owner").await;
    assert_eq!(told[0]["title"], "brAIn: card 1 has ended");
    assert_eq!(count(&told, "It had already been refused."), 1);

    daemon.stop().await;
    let _daemon = site.start().await;
    assert_eq!(press(&allow, "owner").await[0]["title"], "brAIn: that card has ended");
    assert_eq!(site.card_statuses(), [CardStatus::Denied]);
    assert!(site.take_calls().is_empty());
}
