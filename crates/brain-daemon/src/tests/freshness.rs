use std::sync::Arc;
use std::time::Duration;

use brain_policy::{ApiRequest, Channel, Entity};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::fake::Home;
use super::harness::{SETTINGS, Site, seconds, steps};
use crate::base::Principal;

fn make_evening_unlock(home: &mut Home) {
    home.entity("script.evening").config =
        Some(json!({"sequence": steps("lock.unlock", "lock.door")}));
    home.fire("service_registered", json!({}));
}

/// Has the house do `change` three times a second from now on.
fn churn(site: &Site, change: impl Fn(&mut Home, usize) + Send + 'static) {
    let fake = site.fake.clone();
    tokio::spawn(async move {
        for round in 0.. {
            change(&mut fake.home(), round);
            sleep(Duration::from_millis(333)).await;
        }
    });
}

fn slow_site() -> Site {
    let site = Site::new();
    site.fake.home().reading_time = seconds(1);
    site
}

#[tokio::test(start_paused = true)]
async fn an_edit_counts_even_if_its_event_is_still_on_its_way() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.evening").await, 200);
    sleep(seconds(1)).await;
    site.fake.home().delayed_events = Some(Vec::new());
    make_evening_unlock(&mut site.fake.home());
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.evening").await, 422);
}

#[tokio::test(start_paused = true)]
async fn an_edit_during_a_reading_counts_for_the_calls_that_come_after_it() {
    let site = slow_site();
    let daemon = site.start().await;
    site.fake.home().fire("area_registry_updated", json!({}));
    let earlier = daemon.agent.call("light.turn_on", "light.lamp");
    sleep(Duration::from_millis(500)).await;
    make_evening_unlock(&mut site.fake.home());
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.evening").await, 422);
    assert_eq!(earlier.await.unwrap().status, 200);
}

#[tokio::test(start_paused = true)]
async fn calls_wait_only_for_what_came_before_them_in_a_house_that_never_rests() {
    let site = slow_site();
    let daemon = site.start().await;
    churn(&site, |home, _| home.fire("area_registry_updated", json!({})));
    sleep(seconds(3)).await;
    let began = Instant::now();
    let calls = [(); 20].map(|()| daemon.agent.call("light.toggle", "light.lamp"));
    for call in calls {
        assert_eq!(call.await.unwrap().status, 200);
    }
    // This is paused time: the reading that was under way, and one more.
    assert!(began.elapsed() <= seconds(2), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn small_changes_need_no_reading_of_the_whole_house() {
    let changes: [fn(&mut Home, usize); 5] = [
        |home, round| home.update_entry("light.lamp", "icon", &format!("mdi:{round}")),
        |home, round| home.update_entry("light.lamp", "name", &format!("Lamp {round}")),
        |home, round| home.update_entry("light.lamp", "area_id", &format!("room_{round}")),
        |home, _| home.create_scene("scene.before", "light.lamp"),
        |home, round| home.create_scene(&format!("scene.before_{round}"), "light.lamp"),
    ];
    for change in changes {
        let site = slow_site();
        let daemon = site.start().await;
        churn(&site, change);
        for _ in 0..10 {
            sleep(seconds(1)).await;
            assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
        }
        assert_eq!(site.fake.home().whole_readings, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scene_that_comes_to_hold_the_lock_is_stopped_at_once() {
    let site = Site::new();
    let daemon = site.start().await;
    for (member, status) in [("light.lamp", 200), ("lock.door", 422), ("light.lamp", 200)] {
        site.fake.home().create_scene("scene.before", member);
        sleep(Duration::from_millis(10)).await;
        assert_eq!(
            daemon.agent.status_of("scene.turn_on", "scene.before").await,
            status,
            "{member}"
        );
    }
    assert_eq!(site.fake.home().whole_readings, 1);
}

#[tokio::test(start_paused = true)]
async fn an_agents_own_scene_is_known_to_its_next_call() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
    site.fake.home().delayed_events = Some(Vec::new());
    let scene = json!({"scene_id": "own", "snapshot_entities": ["light.lamp"]});
    assert_eq!(daemon.agent.call_with("scene.create", scene).await.unwrap().status, 200);
    assert!(daemon.owner.gate().await.unwrap().house().entity("scene.own").is_some());
    assert_eq!(site.fake.home().whole_readings, 1);
}

#[tokio::test(start_paused = true)]
async fn a_rule_follows_an_entity_into_its_room_and_under_its_name() {
    for (rule, field, value) in [
        ("Never turn off the switches in the hall", "area_id", "hall"),
        ("Never turn off the freezer", "name", "Freezer"),
    ] {
        let site = Site::new();
        site.write("settings.yaml", &format!("{SETTINGS}house_rules: [{rule}]"));
        let daemon = site.start().await;
        assert_eq!(daemon.agent.status_of("switch.turn_off", "switch.plug").await, 200);
        sleep(seconds(1)).await;
        site.fake.home().update_entry("switch.plug", field, value);
        assert_eq!(daemon.agent.status_of("switch.turn_off", "switch.plug").await, 422, "{rule}");
        assert_eq!(site.fake.home().whole_readings, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_nothing_depends_on_is_taken_in_within_seconds() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().update_entry("light.lamp", "name", "Reading lamp");
    sleep(seconds(7)).await;
    let gate = daemon.owner.gate().await.unwrap();
    assert_eq!(gate.house().entity("light.lamp").unwrap().name.as_deref(), Some("Reading lamp"));
}

#[tokio::test(start_paused = true)]
async fn a_reading_that_falls_in_a_reload_is_not_decided_on() {
    let site = slow_site();
    make_evening_unlock(&mut site.fake.home());
    let daemon = site.start().await;
    // The reading begins while the script is gone for its reload.
    site.fake.home().entity("script.evening").disabled = true;
    site.fake.home().fire("service_removed", json!({}));
    let call = daemon.agent.call("script.turn_on", "script.evening");
    sleep(Duration::from_millis(500)).await;
    site.fake.home().entity("script.evening").disabled = false;
    site.fake.home().fire("service_registered", json!({}));
    assert_eq!(call.await.unwrap().status, 422);
}

#[tokio::test(start_paused = true)]
async fn reads_go_on_while_the_house_is_read_and_a_change_gives_up_in_time() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().reading_time = seconds(50);
    site.fake.home().fire("area_registry_updated", json!({}));
    let change = daemon.agent.call("light.toggle", "light.lamp");
    sleep(seconds(5)).await;
    assert_eq!(daemon.agent.status_of_read().await, 200);
    assert!(!change.is_finished());
    assert_eq!(change.await.unwrap().status, 503);
    assert!(site.take_calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn after_a_restart_of_home_assistant_the_house_is_read_afresh() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().is_down = true;
    sleep(seconds(3)).await;
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.evening").await, 503);
    make_evening_unlock(&mut site.fake.home());
    site.fake.home().is_down = false;
    sleep(seconds(3)).await;
    assert_eq!(daemon.agent.status_of("script.turn_on", "script.evening").await, 422);
    assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
}

#[tokio::test(start_paused = true)]
async fn new_settings_apply_to_the_next_change_and_broken_ones_refuse_it() {
    let site = Site::new();
    let daemon = site.start().await;
    for (settings, status) in [
        ("protected_entities: [light.lamp]", 422),
        (SETTINGS, 200),
        ("[", 422),
        ("", 422),
        ("{}", 200),
    ] {
        site.write("settings.yaml", settings);
        assert_eq!(
            daemon.agent.status_of("light.toggle", "light.lamp").await,
            status,
            "{settings}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_change_is_decided_while_reloads_follow_each_other_without_end() {
    let site = slow_site();
    let daemon = site.start().await;
    churn(&site, |home, _| home.fire("service_removed", json!({})));
    sleep(seconds(1)).await;
    assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 503);
    assert_eq!(daemon.agent.status_of_read().await, 200);
    // Once nobody waits, the reader rests again.
    let readings = site.fake.home().whole_readings;
    sleep(seconds(20)).await;
    assert!(site.fake.home().whole_readings <= readings + 1);
}

#[tokio::test(start_paused = true)]
async fn an_integrations_scene_that_gains_the_lock_is_stopped_too() {
    let site = Site::new();
    site.fake.home().create_scene("scene.of_a_hub", "light.lamp");
    site.fake.home().entity("scene.of_a_hub").registry_id = Some("registered".into());
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("scene.turn_on", "scene.of_a_hub").await, 200);
    sleep(seconds(1)).await;
    site.fake.home().create_scene("scene.of_a_hub", "lock.door");
    site.fake.home().entity("scene.of_a_hub").registry_id = Some("registered".into());
    assert_eq!(daemon.agent.status_of("scene.turn_on", "scene.of_a_hub").await, 422);
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_hangs_up_does_not_cut_short_the_wait_for_its_change() {
    let site = Site::new();
    let daemon = site.start().await;
    let principal = Arc::new(Principal::daemon("agent", Channel::ClientAct));
    let body = json!({"entity_id": "automation.any"}).to_string();
    let request = ApiRequest::rest("POST", "/api/services/automation/turn_on", &body).unwrap();
    drop(daemon.authorizer.authorize(&principal, &request.into()).await.unwrap());
    let next = daemon.agent.call("script.turn_on", "script.evening");
    sleep(seconds(2)).await;
    make_evening_unlock(&mut site.fake.home());
    assert_eq!(next.await.unwrap().status, 422);
}

#[tokio::test(start_paused = true)]
async fn a_lock_that_takes_the_id_which_a_waiting_call_names_is_not_opened() {
    for is_id_in_use in [false, true] {
        let site = slow_site();
        if is_id_in_use {
            site.fake.home().house.entities.push(Entity::new("lock.other"));
        }
        let daemon = site.start().await;
        site.fake.home().fire("area_registry_updated", json!({}));
        let unlock = daemon.agent.call("lock.unlock", "lock.other");
        sleep(Duration::from_millis(500)).await;
        site.fake.home().house.entities.retain(|entity| entity.entity_id != "lock.other");
        site.fake.home().change_id("lock.door", "lock.other");
        assert_eq!(unlock.await.unwrap().status, 422);
    }
}

#[tokio::test(start_paused = true)]
async fn an_automation_that_is_switched_on_while_a_call_waits_counts_for_it() {
    let site = slow_site();
    let mut automation = Entity::new("automation.open");
    automation.registry_id = Some("open".into());
    automation.switched_off = true;
    automation.config = Some(json!({
        "triggers": {"trigger": "state", "entity_id": "switch.plug", "to": "on"},
        "actions": steps("lock.unlock", "lock.door"),
    }));
    site.fake.home().house.entities.push(automation);
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("switch.turn_on", "switch.plug").await, 200);
    sleep(seconds(1)).await;
    site.fake.home().fire("area_registry_updated", json!({}));
    let call = daemon.agent.call("switch.turn_on", "switch.plug");
    sleep(Duration::from_millis(500)).await;
    site.fake.home().switch_on_automation("automation.open");
    assert_eq!(call.await.unwrap().status, 422);
    // The automation was read by itself.
    assert_eq!(site.fake.home().whole_readings, 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_on_a_room_waits_for_changing_rooms_and_holds_up_no_other() {
    let site = slow_site();
    let daemon = site.start().await;
    churn(&site, |home, _| home.fire("area_registry_updated", json!({})));
    sleep(seconds(1)).await;
    let on_a_room = daemon.agent.call_with("light.turn_on", json!({"area_id": "hall"}));
    sleep(seconds(1)).await;
    assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
    assert!(!on_a_room.is_finished());
    assert_eq!(on_a_room.await.unwrap().status, 503);
}
