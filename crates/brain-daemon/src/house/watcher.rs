//! Staying connected to Home Assistant, and listening for events that change the house.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brain_haclient::ClientError;
use brain_policy::internal::{CAUSE_EVENTS, Impact, impact_of_event, impact_of_state_change};
use brain_policy::reserved::{PAUSE_EVENT, PHONE_REPLY_EVENT};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::live::LiveHouse;
use super::reader::Reader;
use crate::base::{Connection, HomeAssistant, Topic};

#[rustfmt::skip]
const RESHAPING_EVENTS: &[&str] = &[
    "entity_registry_updated", "device_registry_updated", "area_registry_updated",
    "floor_registry_updated", "label_registry_updated", "core_config_updated", "component_loaded",
    "service_removed", "event_template_reloaded", "event_group_reloaded", "event_mqtt_reloaded",
    "event_universal_reloaded", "event_generic_thermostat_reloaded",
];
/// A reload has ended. Scripts fire no event of their own, but each is registered as an action.
const RELOADED_EVENTS: &[&str] = &["automation_reloaded", "scene_reloaded", "service_registered"];
const STOP_EVENT: &str = "homeassistant_stop";
/// After this much silence brAIn pings, and after as much again it takes the connection for dead.
const SILENCE: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Failed sign-ins count towards Home Assistant's ban on an address.
const RETRY_TOKEN_AFTER: Duration = Duration::from_secs(300);

/// What the layers above are told of the house.
pub(crate) enum HouseEvent<'a> {
    /// The house has been read, at the start or after Home Assistant was away.
    Ready,
    /// The two state objects are JSON text.
    StateChanged { entity_id: &'a str, old: Option<&'a str>, new: Option<&'a str> },
    /// The house itself is read again anyway. This is for fixes, which need the old id.
    EntityIdChanged { old: &'a str, new: &'a str },
    /// A button of a phone's notification was pressed.
    ButtonPressed { button: &'a str, user_id: &'a str },
    /// The event that pauses all agents was fired.
    PauseAsked,
    /// An action was called, or something that calls actions has begun.
    Cause { event_type: &'a str, data: &'a Value, context: &'a Value },
}

type Listener<'a> = &'a (dyn Fn(HouseEvent<'_>) + Send + Sync);

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    event: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Event {
    event_type: String,
    data: Value,
    #[serde(default)]
    context: Value,
}

#[derive(Deserialize)]
struct StateMessage<'a> {
    id: u64,
    #[serde(borrow)]
    event: StateEvent<'a>,
}

#[derive(Deserialize)]
struct StateEvent<'a> {
    #[serde(borrow)]
    data: StateChange<'a>,
}

#[derive(Deserialize)]
struct StateChange<'a> {
    entity_id: String,
    #[serde(borrow)]
    old_state: Option<&'a RawValue>,
    #[serde(borrow)]
    new_state: Option<&'a RawValue>,
}

/// Keeps `house` up to date. It ends only if Home Assistant turns brAIn away before the first reading.
pub(crate) async fn follow(
    house: &LiveHouse,
    home_assistant: &dyn HomeAssistant,
    listener: Listener<'_>,
) -> ClientError {
    let mut reader = Reader::new(house, home_assistant);
    loop {
        let Err(error) = stay_connected(house, home_assistant, &mut reader, listener).await;
        let is_bad_token = matches!(error, ClientError::WrongToken | ClientError::NotAdmin);
        let is_untrusted = matches!(error, ClientError::Certificate { .. });
        if (is_bad_token || is_untrusted) && house.last_view().is_none() {
            return error;
        }
        let cause = error.to_string();
        if house.freshness.get().down.as_ref() != Some(&cause) {
            tracing::warn!("Every request is refused for now: {cause}.");
            house.freshness.update(|state| state.down = Some(cause));
            house.updates.announce(Topic::Settings);
        }
        sleep(if is_bad_token { RETRY_TOKEN_AFTER } else { RETRY_AFTER }).await;
    }
}

async fn stay_connected(
    house: &LiveHouse,
    home_assistant: &dyn HomeAssistant,
    reader: &mut Reader<'_>,
    listener: Listener<'_>,
) -> Result<Infallible, ClientError> {
    let subscription = |event_type| json!({ "type": "subscribe_events", "event_type": event_type });
    let mut connection = home_assistant.connect().await?;
    house.set_version(connection.version());
    // Subscribe first and read after, so that no change falls in between.
    let others = &[STOP_EVENT, PHONE_REPLY_EVENT, PAUSE_EVENT];
    for name in [RESHAPING_EVENTS, RELOADED_EVENTS, CAUSE_EVENTS, others].concat() {
        connection.command(subscription(name)).await?;
    }
    let config_entries = connection.begin(json!({ "type": "config_entries/subscribe" })).await?;
    let state_changes = connection.begin(subscription("state_changed")).await?;
    house.states.clear();
    let reading = async {
        house.states.fill(home_assistant).await?;
        let on_ready = || {
            let count = house.last_view().map_or(0, |view| view.gate.house().entities().count());
            tracing::info!("Ready: guarding a house of {count} entities.");
            listener(HouseEvent::Ready);
        };
        reader.run(on_ready).await
    };
    let mut watcher = Watcher { house, listener, config_entries, state_changes, ping: None };
    tokio::select! {
        biased;
        ended = watcher.listen(&mut *connection) => ended,
        ended = reading => ended,
    }
}

struct Watcher<'a> {
    house: &'a LiveHouse,
    listener: Listener<'a>,
    /// The ids of two subscriptions.
    config_entries: u64,
    state_changes: u64,
    /// The id of the ping that is out, and when it was sent.
    ping: Option<(u64, Instant)>,
}

impl Watcher<'_> {
    async fn listen(&mut self, connection: &mut dyn Connection) -> Result<Infallible, ClientError> {
        loop {
            tokio::select! {
                biased;
                () = self.house.wants_ping.notified(), if self.ping.is_none() => {}
                heard = timeout(SILENCE, connection.message()) => match heard {
                    Ok(message) => {
                        self.hear((*message?).as_ref())?;
                        continue;
                    }
                    Err(_) if self.ping.is_none() => {}
                    Err(_) => return Err(ClientError::NotRunning("not answering".into())),
                },
            }
            let now = Instant::now();
            self.house.pings_sent.fetch_add(1, Ordering::Relaxed);
            self.ping = Some((connection.begin(json!({ "type": "ping" })).await?, now));
        }
    }

    fn hear(&mut self, text: &str) -> Result<(), ClientError> {
        // Nearly every message is one of these, and a call's answer waits behind it.
        if let Ok(StateMessage { id, event }) = serde_json::from_str(text)
            && id == self.state_changes
        {
            self.state_changed(&event.data);
            return Ok(());
        }
        let freshness = &self.house.freshness;
        let Ok(message) = serde_json::from_str::<Message<'_>>(text) else {
            freshness.invalidate(Impact::House);
            return Ok(());
        };
        if let Some((_, sent)) = self.ping.take_if(|(id, _)| message.id == Some(*id)) {
            freshness.update(|state| {
                state.pings_answered = self.house.pings_sent.load(Ordering::Relaxed);
                state.heard_until = Some(sent);
            });
        }
        let Some(event) = message.event else { return Ok(()) };
        if message.id == Some(self.config_entries) {
            self.config_entries_changed(event);
            return Ok(());
        }
        match serde_json::from_str(event.get()) {
            Ok(event) => self.event_fired(&event)?,
            Err(_) => freshness.invalidate(Impact::House),
        }
        Ok(())
    }

    fn config_entries_changed(&self, event: &RawValue) {
        // An integration that is offline is tried again and again, and that changes nothing.
        let is_retry = |change: &Value| {
            let state = change.pointer("/entry/state").and_then(Value::as_str);
            matches!(state, Some("setup_retry" | "setup_in_progress"))
        };
        let changes = serde_json::from_str::<Vec<Value>>(event.get());
        if !changes.is_ok_and(|changes| changes.iter().all(is_retry)) {
            self.house.freshness.invalidate(Impact::Reload);
        }
    }

    fn event_fired(&self, Event { event_type, data, context }: &Event) -> Result<(), ClientError> {
        let field = |key| data.get(key).and_then(Value::as_str);
        match event_type.as_str() {
            STOP_EVENT => return Err(ClientError::NotRunning("stopping".into())),
            PAUSE_EVENT => (self.listener)(HouseEvent::PauseAsked),
            PHONE_REPLY_EVENT => {
                let button = field("action").unwrap_or_default();
                let user_id = context.get("user_id").and_then(Value::as_str).unwrap_or_default();
                (self.listener)(HouseEvent::ButtonPressed { button, user_id });
            }
            name if CAUSE_EVENTS.contains(&name) => {
                (self.listener)(HouseEvent::Cause { event_type, data, context });
            }
            name => {
                self.house.freshness.invalidate(impact_of_event(name, data));
                if RELOADED_EVENTS.contains(&name) {
                    self.house.freshness.update(|state| state.reloads += 1);
                }
                if let Some((old, new)) = field("old_entity_id").zip(field("entity_id")) {
                    (self.listener)(HouseEvent::EntityIdChanged { old, new });
                }
            }
        }
        Ok(())
    }

    fn state_changed(&self, StateChange { entity_id, old_state, new_state }: &StateChange<'_>) {
        match new_state {
            Some(state) => self.house.states.set(state),
            None => self.house.states.remove(entity_id),
        }
        let old = old_state.map(RawValue::get);
        let new = new_state.map(RawValue::get);
        self.house.freshness.invalidate(impact_of_state_change(entity_id, old, new));
        (self.listener)(HouseEvent::StateChanged { entity_id, old, new });
    }
}
