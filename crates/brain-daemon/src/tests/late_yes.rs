use brain_store::CardStatus::{Allowed, Denied, Waiting};
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Running, Site, seconds, steps};
use crate::Reply;

const RAN: &str = "script.turn_on script.opaque";

async fn run_opaque_script(daemon: &Running) -> u16 {
    daemon.agent.status_of("script.turn_on", "script.opaque").await
}

async fn allow(daemon: &Running, card: i64) {
    daemon.owner.reply(card, Reply::Once, "the owner").unwrap();
    sleep(seconds(5)).await;
}

fn results(site: &Site, card: i64) -> String {
    site.store().card(card).unwrap().unwrap().notes.results.join("\n")
}

async fn reload(daemon: &Running, domain: &str) -> u16 {
    daemon.agent.call_with(&format!("{domain}.reload"), json!({})).await.unwrap().status
}

#[tokio::test(start_paused = true)]
async fn a_late_yes_acts_without_a_resend_and_the_card_says_so() {
    let site = Site::new();
    let daemon = site.start().await;
    let told = daemon.agent.call("script.turn_on", "script.opaque").await.unwrap();
    assert!(told.status == 423 && told.body.contains("brAIn carries it out once"), "{told:?}");
    sleep(seconds(500)).await;
    allow(&daemon, 1).await;
    assert_eq!(site.take_calls(), [RAN]);
    assert!(results(&site, 1).contains("no longer waiting. Home Assistant reported success."));
    assert_eq!(run_opaque_script(&daemon).await, 200);
    assert_eq!(run_opaque_script(&daemon).await, 423);
    assert!(site.take_calls().is_empty());
    allow(&daemon, 2).await;
    assert_eq!(site.take_calls(), [RAN]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_and_resends_at_the_same_moment_act_once() {
    for hold in [0, 25] {
        for turns in 0..8 {
            let mut site = Site::new();
            site.hold = seconds(hold);
            let daemon = site.start().await;
            assert_eq!(run_opaque_script(&daemon).await, 423);
            let resends = [(); 2].map(|()| daemon.agent.call("script.turn_on", "script.opaque"));
            for _ in 0..turns {
                tokio::task::yield_now().await;
            }
            allow(&daemon, 1).await;
            for resend in resends {
                let status = resend.await.unwrap().status;
                assert!(status == 200 || (hold, status) == (0, 423), "{status}");
            }
            assert_eq!(site.take_calls(), [RAN], "{hold} {turns}");
            assert_eq!(site.card_statuses(), [Allowed]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_call_is_carried_out_late_too() {
    let site = Site::new();
    let daemon = site.start().await;
    let call = json!({"service": "script.turn_on", "entity_ids": ["script.opaque"]});
    let told = daemon.agent.use_tool("call_service", call.clone()).await.unwrap();
    assert!(told.body.contains("card 1 is waiting"), "{told:?}");
    allow(&daemon, 1).await;
    assert_eq!(site.take_calls(), [RAN]);
    let told = daemon.agent.use_tool("call_service", call).await.unwrap();
    assert!(told.body.contains(r#"\"done\":true"#) && site.take_calls().is_empty(), "{told:?}");
}

#[tokio::test(start_paused = true)]
async fn a_late_yes_is_not_for_what_a_script_has_become() {
    for (sequence, result, statuses) in [
        (steps("lock.unlock", "lock.door"), "not done. ", vec![Allowed]),
        (json!([{"action": "shell_command.other"}]), "Card 2 asks again", vec![Allowed, Waiting]),
    ] {
        let site = Site::new();
        let daemon = site.start().await;
        assert_eq!(run_opaque_script(&daemon).await, 423);
        site.fake.home().entity("script.opaque").config = Some(json!({"sequence": sequence}));
        site.fake.home().fire("service_registered", json!({}));
        allow(&daemon, 1).await;
        assert!(site.take_calls().is_empty());
        assert!(results(&site, 1).contains(result), "{}", results(&site, 1));
        assert_eq!(site.card_statuses(), statuses);
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_no_does_nothing_even_if_the_gate_no_longer_asks() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    site.write("settings.yaml", "protected_entities: []");
    sleep(seconds(5)).await;
    daemon.owner.reply(1, Reply::Deny, "the owner").unwrap();
    sleep(seconds(5)).await;
    assert!(site.take_calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_kept_answer_lapses_and_gives_way_to_a_later_change() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    allow(&daemon, 1).await;
    sleep(seconds(600)).await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    allow(&daemon, 2).await;
    daemon.agent.status_of("script.turn_off", "script.opaque").await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
}

#[tokio::test(start_paused = true)]
async fn a_yes_that_home_assistant_was_away_for_waits_for_a_resend() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(run_opaque_script(&daemon).await, 423);
    site.fake.home().is_down = true;
    sleep(seconds(5)).await;
    allow(&daemon, 1).await;
    assert!(results(&site, 1).contains("not done. Home Assistant is not available"));
    site.fake.home().is_down = false;
    sleep(seconds(5)).await;
    assert!(site.take_calls().is_empty());
    assert_eq!(run_opaque_script(&daemon).await, 200);
    assert_eq!(site.take_calls(), [RAN]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_of_reloads_is_one_card_and_each_runs_once() {
    let site = Site::new();
    site.fake.home().reading_time = seconds(8);
    let daemon = site.start().await;
    let domains = ["automation", "script", "scene", "group", "timer"];
    for domain in domains {
        assert_eq!(reload(&daemon, domain).await, 423);
    }
    allow(&daemon, 1).await;
    sleep(seconds(60)).await;
    let mut calls = site.take_calls();
    calls.sort();
    assert_eq!(
        calls,
        ["automation", "group", "scene", "script", "timer"].map(|it| format!("{it}.reload"))
    );
    for domain in domains.into_iter().chain(["zone"]) {
        assert_eq!(reload(&daemon, domain).await, 200);
    }
    assert_eq!(site.take_calls(), ["zone.reload"]);
    assert_eq!(site.card_statuses(), [Allowed]);
    assert_eq!(reload(&daemon, "zone").await, 423);
    assert_eq!(
        daemon.agent.call_with("homeassistant.restart", json!({})).await.unwrap().status,
        423
    );
    assert_eq!(site.card_statuses(), [Allowed, Waiting, Waiting]);
}

#[tokio::test(start_paused = true)]
async fn one_no_refuses_the_rest_of_a_batch() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(reload(&daemon, "script").await, 423);
    daemon.owner.reply(1, Reply::Deny, "the owner").unwrap();
    for domain in ["scene", "group", "script"] {
        assert_eq!(reload(&daemon, domain).await, 422);
    }
    sleep(seconds(60)).await;
    assert_eq!(reload(&daemon, "scene").await, 423);
    assert_eq!((site.card_statuses(), site.take_calls().len()), (vec![Denied, Waiting], 0));
}
