use brain_policy::reserved::PHONE_REPLY_EVENT;
use brain_store::CardStatus::{Allowed, Denied, Expired, Waiting, Withdrawn};
use brain_store::Filter;
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Running, Site, seconds};
use crate::Reply;

/// The status of a call that brAIn can't see through, and so asks about.
async fn run_opaque_script(daemon: &Running) -> u16 {
    daemon.agent.status_of("script.turn_on", "script.opaque").await
}

#[tokio::test(start_paused = true)]
async fn a_yes_lets_the_same_request_through_once() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert!(site.take_calls().is_empty());
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    assert_eq!(run_opaque_script(&daemon).await, 200);
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert_eq!(site.take_calls(), ["script.turn_on script.opaque"]);
    assert_eq!(site.card_statuses(), [Allowed, Waiting]);
}

#[tokio::test(start_paused = true)]
async fn a_tool_whose_card_is_allowed_after_minutes_still_acts() {
    let mut site = Site::new();
    site.hold = seconds(600);
    let daemon = site.start().await;
    let call = json!({"service": "script.turn_on", "entity_ids": ["script.opaque"]});
    let answer = daemon.agent.use_tool("call_service", call);
    sleep(seconds(300)).await;
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    let answer = answer.await.unwrap();
    assert!(answer.body.contains(r#"\"done\":true"#), "{answer:?}");
    assert_eq!(site.take_calls(), ["script.turn_on script.opaque"]);
}

#[tokio::test(start_paused = true)]
async fn one_no_refuses_both_requests_that_a_card_holds() {
    let site = Site::new();
    let daemon = site.start().await;
    let held = [(); 2].map(|()| daemon.agent.call("script.turn_on", "script.opaque"));
    sleep(seconds(1)).await;
    daemon.owner.reply(1, Reply::Deny, "the owner").unwrap();
    let mut statuses = Vec::new();
    for answer in held {
        statuses.push(answer.await.unwrap().status);
    }
    assert_eq!(statuses, [422, 422]);
    assert_eq!(site.card_statuses(), [Denied]);
}

#[tokio::test(start_paused = true)]
async fn a_card_declines_itself_after_ten_minutes() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    sleep(seconds(570)).await;
    assert_eq!(site.card_statuses(), [Waiting]);
    sleep(seconds(10)).await;
    assert_eq!(site.card_statuses(), [Expired]);
    assert!(daemon.owner.reply(1, Reply::Once, "the owner").is_err());
}

#[tokio::test(start_paused = true)]
async fn a_no_is_one_refusal_in_the_journal_whether_or_not_the_request_comes_again() {
    let site = Site::new();
    let daemon = site.start().await;
    let refusals = async || {
        sleep(seconds(1)).await;
        let mut filter = Filter::default();
        filter.verdict = Some("deny".into());
        let rows = site.store().journal(&filter).unwrap();
        json!(rows.iter().map(|row| (row.card, &row.asked.what, &row.detail)).collect::<Vec<_>>())
    };
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert_eq!(refusals().await, json!([]));
    daemon.owner.reply(1, Reply::Deny, "the owner").unwrap();
    let declined = json!([1, "script.turn_on", "The owner said no."]);
    assert_eq!(refusals().await, json!([declined]));
    assert_eq!(run_opaque_script(&daemon).await, 422);
    assert_eq!(run_opaque_script(&daemon).await, 423);
    daemon.owner.reply(2, Reply::Once, "the owner").unwrap();
    assert_eq!(daemon.agent.status_of("script.toggle", "script.opaque").await, 423);
    sleep(seconds(600)).await;
    let expired = json!([3, "script.toggle", "Nobody answered in time."]);
    assert_eq!(refusals().await, json!([declined, expired]));
}

#[tokio::test(start_paused = true)]
async fn a_yes_does_not_cover_a_script_that_has_changed_since() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    let changed = json!({"sequence": [{"action": "shell_command.something_else"}]});
    site.fake.home().entity("script.opaque").config = Some(changed);
    site.fake.home().fire("service_registered", json!({}));
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert!(site.take_calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn revoking_a_token_ends_its_held_request_and_its_card() {
    let site = Site::new();
    let daemon = site.start().await;
    let held = daemon.agent.call("script.turn_on", "script.opaque");
    sleep(seconds(1)).await;
    daemon.owner.revoke(1).unwrap();
    assert_eq!(held.await.unwrap().status, 401);
    assert_eq!(site.card_statuses(), [Withdrawn]);
}

#[tokio::test(start_paused = true)]
async fn neither_a_card_nor_a_yes_outlives_the_daemon() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    assert_eq!(daemon.agent.status_of("script.toggle", "script.opaque").await, 423);
    daemon.stop().await;
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert_eq!(site.card_statuses(), [Allowed, Withdrawn, Waiting]);
}

#[tokio::test(start_paused = true)]
async fn only_an_administrators_press_on_the_phone_answers_a_card() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    let allow = site.fake.home().notifications[0]["data"]["actions"][0]["action"].clone();
    for (user, status) in [("guest", Waiting), ("nobody", Waiting), ("owner", Allowed)] {
        site.fake.home().fire_as(PHONE_REPLY_EVENT, json!({"action": allow}), user);
        sleep(seconds(1)).await;
        assert_eq!(site.card_statuses(), [status], "{user}");
    }
}
