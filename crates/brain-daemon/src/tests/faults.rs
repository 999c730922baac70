use std::sync::Arc;

use brain_policy::internal::LocalRequest;
use brain_policy::{Action, Channel, Contract, Edit};
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Running, SETTINGS, Site, seconds, steps};
use crate::Reply;
use crate::authorize::Attempt;
use crate::base::{Principal, Rejection, RejectionKind};

const TYPO: &str = "homeassistant:\n  name: Home\n bad indent: [\n";

/// Whether a command is let through for an agent that may act, or else what its card says.
async fn try_command(site: &Site, daemon: &Running, line: &str) -> Result<(), String> {
    let principal = Arc::new(Principal::daemon("agent", Channel::ClientAct));
    let request =
        LocalRequest::new("shell", line, json!({"shell": line}), vec![Action::shell(line)]);
    match daemon.authorizer.try_authorize(&principal, &request.into()).await.unwrap() {
        Attempt::Authorized(_) => Ok(()),
        Attempt::Waiting(waiter) => {
            let card = site.store().card(waiter.card.0).unwrap().unwrap();
            assert!(card.guarded);
            Err(card.asked.reason)
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_typo_in_the_configuration_is_reported_and_the_house_is_still_guarded() {
    let site = Site::new();
    site.write("config/configuration.yaml", TYPO);
    site.write("config/secrets.yaml", "door_code: open-sesame-4711");
    let mut template = brain_policy::Entity::new("switch.defined_in_yaml");
    template.platform = Some("template".into());
    site.fake.home().house.entities.push(template);
    let daemon = site.start().await;

    assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
    assert_eq!(daemon.agent.status_of("lock.unlock", "lock.door").await, 422);
    assert_eq!(daemon.agent.status_of("switch.turn_on", "switch.defined_in_yaml").await, 423);
    let findings: String =
        site.store().findings().unwrap().into_iter().map(|it| it.detail).collect();
    assert!(findings.contains("configuration.yaml") && findings.contains("line 3"), "{findings}");
    let gate = daemon.owner.gate().await.unwrap();
    let blanker = gate.blanker();
    assert!(!blanker.text("open-sesame-4711", brain_policy::Shown::Config).contains("sesame"));
}

#[tokio::test(start_paused = true)]
async fn while_home_assistant_is_down_an_unreadable_folder_is_not_an_empty_house() {
    let site = Site::new();
    site.fake.home().is_down = true;
    let daemon = site.start().await;
    assert_eq!(try_command(&site, &daemon, "touch notes.txt").await, Ok(()));
    site.write("config/configuration.yaml", TYPO);
    let reason = try_command(&site, &daemon, "touch notes.txt").await.unwrap_err();
    assert!(reason.contains("config folder can't be read"), "{reason}");
    assert_eq!(try_command(&site, &daemon, "cat configuration.yaml").await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_command_asks_when_the_house_cannot_be_read_in_time() {
    let site = Site::new();
    let daemon = site.start().await;
    site.fake.home().reading_time = seconds(50);
    site.fake.home().fire("area_registry_updated", json!({}));
    let reason = try_command(&site, &daemon, "touch notes.txt").await.unwrap_err();
    assert!(reason.contains("Home Assistant is slow"), "{reason}");
}

#[tokio::test(start_paused = true)]
async fn the_tripwire_raises_the_alarm_for_a_fixs_edit_as_for_an_agents_call() {
    let site = Site::new();
    let daemon = site.start().await;
    assert_eq!(daemon.agent.status_of("input_boolean.turn_on", "input_boolean.bait").await, 422);
    let fix = Arc::new(Principal::daemon("fix #1", Channel::Fix).held_to(Contract::default()));
    let text = "a:\n  sequence: [{action: input_boolean.turn_on, entity_id: input_boolean.bait}]";
    site.write("config/configuration.yaml", "script: !include scripts.yaml");
    site.write("config/scripts.yaml", "");
    let edit: Edit = brain_haconfig::edit(site.path("config"), "scripts.yaml", text).unwrap();
    let request = LocalRequest::new("edit", "scripts.yaml", json!({}), vec![Action::edit(edit)]);
    let refused = daemon.authorizer.authorize(&fix, &request.into()).await;
    assert_eq!(refused.err().as_ref().map(Rejection::kind), Some(RejectionKind::Refused));

    sleep(seconds(1)).await;
    let alarms = ["helper", "fix #1"].map(|name| format!("The agent “{name}” tried the tripwire."));
    assert_eq!(site.finding_titles(), alarms);
    assert_eq!(site.fake.home().notifications.len(), 2);
}

/// The one thread for slow work is kept busy, as a very slow decision would keep it.
#[test]
fn reads_and_simple_calls_are_served_while_a_long_decision_waits() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().start_paused(true).max_blocking_threads(1);
    runtime.build().unwrap().block_on(async {
        let site = Site::new();
        let daemon = site.start().await;
        let (release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        assert_eq!(daemon.agent.status_of("light.toggle", "light.lamp").await, 200);
        let script = daemon.agent.call("script.turn_on", "script.evening");
        for _ in 0..20 {
            assert_eq!(daemon.agent.status_of_read().await, 200);
        }
        assert_eq!(site.take_calls(), ["light.toggle light.lamp"]);
        drop(release);
        assert_eq!(script.await.unwrap().status, 200);
    });
}

#[tokio::test(start_paused = true)]
async fn a_locked_database_holds_up_changes_and_no_reads() {
    let site = Site::new();
    let daemon = site.start().await;
    let other = rusqlite::Connection::open(site.path("state/brain.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let change = daemon.agent.call("light.toggle", "light.lamp");
    sleep(seconds(1)).await;
    assert_eq!(daemon.agent.status_of_read().await, 200);
    sleep(seconds(1)).await;
    assert!(site.take_calls().is_empty());
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(change.await.unwrap().status, 200);

    sleep(seconds(1)).await;
    let mut every_row = brain_store::Filter::default();
    every_row.reads = true;
    assert_eq!(site.store().journal(&every_row).unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_or_emptied_database_is_named_with_a_remedy() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(5_000),
        |bytes| bytes[..100].fill(b'x'),
        |bytes| bytes[8_192..16_384].fill(0xff),
    ];
    for damage in damages {
        let site = Site::new();
        let path = site.path("state/brain.db");
        let mut bytes = std::fs::read(&path).unwrap();
        damage(&mut bytes);
        std::fs::write(&path, &bytes).unwrap();
        let message = site.daemon().err().unwrap().to_string();
        assert!(message.contains(path.to_str().unwrap()), "{message}");
        assert!(message.contains("restore it from a backup"), "{message}");
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[tokio::test(start_paused = true)]
async fn settings_that_would_take_minutes_to_parse_are_refused() {
    let comment = "# A comment.\n";
    for (text, cause) in [
        ("[".repeat(100_000), "2,000"),
        (format!("a: {}", "{\"]\": ".repeat(100_000)), "2,000"),
        (format!("{SETTINGS}{}", comment.repeat(100_000)), "1 MiB"),
        (format!("{SETTINGS}{}", comment.repeat(60_000_000 / comment.len())), "1 MiB"),
    ] {
        let site = Site::new();
        site.write("settings.yaml", &text);
        let message = site.daemon().err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_yes_to_a_command_on_an_unknown_house_does_not_cover_a_risk_that_shows_later() {
    let site = Site::new();
    site.fake.home().is_down = true;
    site.write("config/configuration.yaml", TYPO);
    site.fake.home().entity("script.evening").config =
        Some(json!({"sequence": steps("lock.unlock", "lock.door")}));
    let daemon = site.start().await;
    let line = "sed -i s/script.other/script.evening/ automations.yaml";
    let first = try_command(&site, &daemon, line).await.unwrap_err();
    daemon.owner.reply(1, Reply::Once, "the owner").unwrap();
    site.fake.home().is_down = false;
    sleep(seconds(3)).await;
    let second = try_command(&site, &daemon, line).await.unwrap_err();
    assert!(!first.contains("script.evening") && second.contains("script.evening"), "{second}");
}
