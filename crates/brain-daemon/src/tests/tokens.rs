//! A token's rate, its last use, and changes to its limits.

use brain_store::TokenLimits;
use tokio::time::sleep;

use super::harness::{Site, seconds};

fn set_rate(site: &Site, rate: Option<&str>) {
    let mut limits = TokenLimits::default();
    limits.rate = rate.map(Into::into);
    site.store().set_token_limits(1, &limits).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_change_over_the_rate_waits_and_a_read_does_not() {
    let site = Site::new();
    set_rate(&site, Some("2/minute"));
    let running = site.start().await;
    for _ in 0..2 {
        assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 200);
        sleep(seconds(20)).await;
    }
    assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 429);
    assert_eq!(running.agent.status_of("lock.unlock", "lock.door").await, 422);
    assert_eq!(running.agent.status_of_read().await, 200);
    assert_eq!(site.take_calls().len(), 2);
    sleep(seconds(21)).await;
    assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 200);
    assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 429);

    set_rate(&site, None);
    sleep(seconds(1)).await;
    assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 200);
    assert!(site.store().tokens().unwrap()[0].last_used.is_some());
}

#[tokio::test(start_paused = true)]
async fn the_owners_yes_is_never_refused_for_the_rate() {
    let site = Site::new();
    set_rate(&site, Some("1/hour"));
    let running = site.start().await;
    assert_eq!(running.agent.status_of("homeassistant.restart", "light.hall").await, 423);
    assert_eq!(running.agent.status_of("light.turn_on", "light.hall").await, 200);
    assert_eq!(running.agent.status_of("homeassistant.stop", "light.hall").await, 429);
    running.owner.reply(1, crate::Reply::Once, "owner").unwrap();
    sleep(seconds(10)).await;
    assert_eq!(site.take_calls().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn nor_are_the_reloads_that_share_its_card() {
    let site = Site::new();
    set_rate(&site, Some("1/hour"));
    let running = site.start().await;
    for action in ["automation.reload", "script.reload", "scene.reload"] {
        running.agent.call_with(action, serde_json::json!({})).await.unwrap();
    }
    running.owner.reply(1, crate::Reply::Once, "owner").unwrap();
    sleep(seconds(60)).await;
    assert_eq!(site.take_calls().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_rate_that_cannot_be_read_is_no_free_pass() {
    let site = Site::new();
    set_rate(&site, Some("often"));
    assert_eq!(site.start().await.agent.status_of("light.turn_on", "light.hall").await, 401);
}
