//! Staying connected to Home Assistant, and listening for signs that the house has changed.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brain_haclient::{ClientError, Socket};
use brain_policy::Entity;
use brain_policy::reserved::PHONE_REPLY_EVENT;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::reading::Reader;
use crate::Core;

#[rustfmt::skip]
const RESHAPING: &[&str] = &[
    "entity_registry_updated", "device_registry_updated", "area_registry_updated",
    "floor_registry_updated", "label_registry_updated", "core_config_updated", "component_loaded",
    "service_removed", "event_template_reloaded", "event_group_reloaded", "event_mqtt_reloaded",
    "event_universal_reloaded", "event_generic_thermostat_reloaded",
];
/// A reload has ended. Scripts fire no event of their own, but each is registered as an action.
const RELOADED: &[&str] = &["automation_reloaded", "scene_reloaded", "service_registered"];
const OTHERS: &[&str] = &["homeassistant_stop", PHONE_REPLY_EVENT];
/// After this much silence brAIn pings, and after as much again it takes the connection for dead.
const SILENCE: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Failed sign-ins count towards Home Assistant's ban on an address.
const RETRY_TOKEN_AFTER: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    event: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Event<'a> {
    event_type: String,
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    context: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Changed<'a> {
    id: u64,
    #[serde(borrow)]
    event: ChangeEvent<'a>,
}

#[derive(Deserialize)]
struct ChangeEvent<'a> {
    #[serde(borrow)]
    data: Change<'a>,
}

#[derive(Deserialize)]
struct Change<'a> {
    entity_id: String,
    #[serde(borrow)]
    old_state: Option<&'a RawValue>,
    #[serde(borrow)]
    new_state: Option<&'a RawValue>,
}

fn tree(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

/// Ends only if Home Assistant turns brAIn away before it has ever read the house.
pub(crate) async fn follow(core: Arc<Core>) -> ClientError {
    let mut reader = Reader::default();
    loop {
        let Err(error) = stay_connected(&core, &mut reader).await;
        let is_lasting = matches!(error, ClientError::WrongToken | ClientError::NotAdmin);
        let is_untrusted = matches!(error, ClientError::Certificate { .. });
        if (is_lasting || is_untrusted) && core.live.last_view().is_none() {
            return error;
        }
        let cause = error.to_string();
        core.live.standing.send_modify(|now| {
            if now.down.as_ref() != Some(&cause) {
                core.journal.revisions.send_modify(|now| now.settings += 1);
                tracing::warn!("Every request is refused for now: {cause}.");
            }
            now.down = Some(cause);
        });
        sleep(if is_lasting { RETRY_TOKEN_AFTER } else { RETRY_AFTER }).await;
    }
}

async fn stay_connected(core: &Arc<Core>, reader: &mut Reader) -> Result<Infallible, ClientError> {
    let mut socket = core.relay.socket().await?;
    *crate::lock(&core.live.version) = socket.version().into();
    // Subscribed first and read after, so that no change falls between.
    for name in RESHAPING.iter().chain(RELOADED).chain(OTHERS) {
        socket.command(json!({ "type": "subscribe_events", "event_type": name })).await?;
    }
    let entries = socket.begin(json!({ "type": "config_entries/subscribe" })).await?;
    let changes =
        socket.begin(json!({ "type": "subscribe_events", "event_type": "state_changed" })).await?;
    core.live.outdate();
    core.live.states.clear();
    let reading = async {
        core.live.states.fill(&core.relay).await?;
        reader.keep_reading(core).await
    };
    let mut watcher = Watcher { core, entries, changes, ping: None };
    tokio::select! {
        biased;
        ended = watcher.listen(&mut socket) => ended,
        ended = reading => ended,
    }
}

struct Watcher<'a> {
    core: &'a Arc<Core>,
    /// The ids of the subscriptions to config entries and to states.
    entries: u64,
    changes: u64,
    /// The id of the ping that is out, and when it was sent.
    ping: Option<(u64, Instant)>,
}

impl Watcher<'_> {
    async fn listen(&mut self, socket: &mut Socket) -> Result<Infallible, ClientError> {
        loop {
            let must_ping = tokio::select! {
                biased;
                () = self.core.live.wants_ping.notified(), if self.ping.is_none() => true,
                heard = timeout(SILENCE, socket.message()) => match heard {
                    Ok(message) => self.hear(message?.as_ref()).map(|()| false)?,
                    Err(_) if self.ping.is_none() => true,
                    Err(_) => return Err(ClientError::NotRunning("not answering".into())),
                },
            };
            if must_ping {
                let now = Instant::now();
                self.ping = Some((socket.begin(json!({ "type": "ping" })).await?, now));
            }
        }
    }

    fn hear(&mut self, text: &str) -> Result<(), ClientError> {
        // Nearly every message is one of these, and a call's answer waits behind it.
        if let Ok(Changed { id, event }) = serde_json::from_str(text)
            && id == self.changes
        {
            self.state_changed(&event.data);
            return Ok(());
        }
        let live = &self.core.live;
        let Ok(message) = serde_json::from_str::<Message<'_>>(text) else {
            live.outdate();
            return Ok(());
        };
        if let Some((_, sent)) = self.ping.take_if(|(id, _)| message.id == Some(*id)) {
            live.standing.send_modify(|now| now.heard_until = Some(sent));
        }
        let Some(event) = message.event else { return Ok(()) };
        if message.id == Some(self.entries) {
            // An integration that is offline is tried again and again, and that changes nothing.
            let is_retry = |change: &Value| {
                let state = change.pointer("/entry/state").and_then(Value::as_str);
                matches!(state, Some("setup_retry" | "setup_in_progress"))
            };
            if !tree(Some(event)).as_array().is_some_and(|changes| changes.iter().all(is_retry)) {
                live.outdate();
            }
            return Ok(());
        }
        match serde_json::from_str::<Event<'_>>(event.get()) {
            Ok(event) if event.event_type == PHONE_REPLY_EVENT => {
                self.core.phone_replied(&tree(Some(event.data)), &tree(event.context));
            }
            Ok(event) if event.event_type == "homeassistant_stop" => {
                return Err(ClientError::NotRunning("stopping".into()));
            }
            Ok(event) if RELOADED.contains(&event.event_type.as_str()) => {
                live.standing
                    .send_modify(|now| (now.reloads, now.signs) = (now.reloads + 1, now.signs + 1));
            }
            Ok(event) if event.event_type == "entity_registry_updated" => {
                live.outdate();
                self.core.note_rename(&tree(Some(event.data)));
            }
            _ => live.outdate(),
        }
        Ok(())
    }

    fn state_changed(&self, change: &Change<'_>) {
        let live = &self.core.live;
        match change.new_state {
            Some(state) => live.states.set(state),
            None => live.states.remove(&change.entity_id),
        }
        let [old, new] = [change.old_state, change.new_state].map(|state| state.map(RawValue::get));
        if Entity::is_reshaped_by(&change.entity_id, old, new) {
            live.outdate();
        }
        self.core.tell_resident(&change.entity_id, old, new);
    }
}
