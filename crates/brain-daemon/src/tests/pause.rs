use std::sync::Arc;

use brain_policy::internal::LocalRequest;
use brain_policy::reserved::{PAUSE_EVENT, PHONE_REPLY_EVENT};
use brain_policy::{Action, ApiRequest, Channel};
use brain_store::CardStatus::{Allowed, Withdrawn};
use brain_store::Mode;
use brain_store::internal::keep_pause;
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Running, Site, seconds};
use crate::Reply;
use crate::authorize::Attempt;
use crate::base::{Principal, Rejection};

async fn turn_on_lamp(daemon: &Running) -> u16 {
    daemon.agent.status_of("light.turn_on", "light.lamp").await
}

async fn pause(daemon: &Running) {
    daemon.owner.pause("the owner".into()).await.unwrap();
}

async fn resume(daemon: &Running) {
    daemon.owner.resume("the owner".into()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_pause_refuses_changes_and_not_reads_across_a_restart() {
    let site = Site::new();
    let daemon = site.start().await;
    pause(&daemon).await;
    let told = daemon.agent.call("light.turn_on", "light.lamp").await.unwrap();
    assert!(told.status == 422 && told.body.contains("paused all agents"), "{told:?}");
    assert_eq!(daemon.agent.status_of_read().await, 200);
    assert_eq!(daemon.agent.status_of("input_boolean.turn_on", "input_boolean.bait").await, 422);
    assert!(site.finding_titles().iter().any(|title| title.contains("tripwire")));
    daemon.stop().await;
    let daemon = site.start().await;
    assert_eq!((turn_on_lamp(&daemon).await, site.take_calls().len()), (422, 0));
    resume(&daemon).await;
    assert_eq!(turn_on_lamp(&daemon).await, 200);
    daemon.stop().await;
    assert_eq!(turn_on_lamp(&site.start().await).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_pause_ends_held_requests_and_nothing_of_them_acts_afterwards() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.opaque").await, 423);
    let held = daemon.agent.call("script.toggle", "script.opaque");
    sleep(seconds(1)).await;
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    // The yes has yet to be carried out.
    daemon.authorizer.approvals.pause_agents("the owner").await.unwrap();
    assert_eq!(held.await.unwrap().status, 422);
    sleep(seconds(1)).await;
    resume(&daemon).await;
    assert!(daemon.owner.reply(2, Reply::Once, "the owner").is_err());
    sleep(seconds(5)).await;
    assert_eq!((site.card_statuses(), site.take_calls().len()), (vec![Allowed, Withdrawn], 0));
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.opaque").await, 423);
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_a_change_that_is_waiting_for_a_fresh_house() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().reading_time = seconds(10);
    site.fake.home().fire("automation_reloaded", json!({}));
    let call = daemon.agent.call("light.turn_on", "light.lamp");
    sleep(seconds(2)).await;
    pause(&daemon).await;
    assert_eq!((call.await.unwrap().status, site.take_calls().len()), (422, 0));
}

#[tokio::test(start_paused = true)]
async fn a_pause_refuses_commands_and_drafts_on_every_channel() {
    let site = Site::new();
    let daemon = site.start().await;
    pause(&daemon).await;
    let shell = |line| LocalRequest::new("shell", line, json!({}), vec![Action::shell(line)]);
    let draft = LocalRequest::publication("a", json!({}), Vec::new(), None);
    for channel in Channel::all() {
        let principal = Arc::new(Principal::daemon("agent", channel));
        for request in [shell("touch a"), draft.clone()] {
            let attempt = daemon.authorizer.try_authorize(&principal, &request.into()).await;
            let is_paused =
                matches!(attempt, Err(Rejection::Refused(why)) if why.contains("paused"));
            assert!(is_paused, "{channel}");
        }
    }
    let chat = Arc::new(Principal::daemon("chat", Channel::Chat));
    assert!(daemon.authorizer.authorize(&chat, &shell("ls").into()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn the_owner_puts_devices_back_during_a_pause() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().set_device("switch.plug", "on", json!({}));
    pause(&daemon).await;
    let before = json!({"switch.plug": {"state": "off"}});
    let results = daemon.owner.fixes.restorer.put_back("owner", before.as_object().unwrap()).await;
    assert!(results[0].is_back, "{}", results[0].text);
}

#[tokio::test(start_paused = true)]
async fn the_phone_an_event_the_integration_and_the_store_can_pause() {
    let site = Site::new();
    let daemon = site.start().await;
    let paused_by = async || {
        sleep(seconds(1)).await;
        let by = daemon.owner.standing().paused_by;
        resume(&daemon).await;
        by.unwrap_or_default()
    };
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.opaque").await, 423);
    let press =
        json!({"action": site.fake.home().notifications[0]["data"]["actions"][2]["action"]});
    for (user, by) in [("guest", ""), ("owner", "owner, by phone")] {
        site.fake.home().fire_as(PHONE_REPLY_EVENT, press.clone(), user);
        assert_eq!(paused_by().await, by);
    }
    assert!(json!(site.fake.home().notifications).to_string().contains("all agents are paused"));
    site.fake.home().fire(PAUSE_EVENT, json!({}));
    assert_eq!(paused_by().await, "Home Assistant");
    let integration = daemon.agent.with_new_token(&site, "ha", Mode::Integration);
    for (caller, by) in [(&daemon.agent, ""), (&integration, "Home Assistant")] {
        caller.send("POST", "/integration/pause", String::new()).await.unwrap();
        assert_eq!(paused_by().await, by);
    }
    keep_pause(&site.store(), Some("brain pause")).unwrap();
    assert_eq!(paused_by().await, "brain pause");
}

#[tokio::test(start_paused = true)]
async fn no_token_resumes() {
    let site = Site::new();
    let daemon = site.start().await;
    pause(&daemon).await;
    let integration = daemon.agent.with_new_token(&site, "ha", Mode::Integration);
    for path in ["/integration/resume", "/api/events/brain_resume", "/api/services/brain/resume"] {
        for caller in [&daemon.agent, &integration] {
            let status = caller.send("POST", path, "{}".into()).await.unwrap().status;
            assert!([401, 422].contains(&status), "{path} {status}");
        }
    }
    assert_eq!(turn_on_lamp(&daemon).await, 422);
}

/// What a request that waits for its card is told, when `event` happens meanwhile.
async fn told_while_held(event: impl FnOnce(&Running, &Principal)) -> Rejection {
    let site = Site::new();
    let daemon = site.start().await;
    let principal = Arc::new(Principal::daemon("agent", Channel::ClientAsk));
    let call = ApiRequest::rest("POST", "/api/services/script/evening", "{}").unwrap();
    let Ok(Attempt::Waiting(waiter)) =
        daemon.authorizer.try_authorize(&principal, &call.into()).await
    else {
        panic!("no card was raised");
    };
    event(&daemon, &principal);
    let deadline = tokio::time::Instant::now() + seconds(5);
    daemon.authorizer.approvals.wait(waiter, deadline).await.unwrap_err()
}

#[tokio::test(start_paused = true)]
async fn a_held_request_is_told_of_its_own_end_and_not_of_anothers_pause() {
    let alone = told_while_held(|daemon, _| daemon.authorizer.approvals.pause_agent("agent")).await;
    assert!(alone.to_string().starts_with("You are paused"), "{alone}");
    let revoked = told_while_held(|daemon, principal| {
        daemon.authorizer.approvals.pause_agent("another");
        principal.end();
    });
    assert!(matches!(revoked.await, Rejection::TokenEnded));
}
