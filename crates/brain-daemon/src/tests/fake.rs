//! A Home Assistant that lives in memory. It keeps the habits of the real one that matter here:
//!
//! - A connection that nobody reads is dropped. aiohttp pings after 55 s of silence, and waits half
//!   as long again for the pong.
//! - Each connection has one queue, so the answer to a ping comes after every earlier event.
//! - `scene.create` removes the old scene's state before it adds the new one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use brain_haclient::ClientError;
use brain_policy::internal::EntityReading;
use brain_policy::{Entity, Inventory, Permit, Wire};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::base::{Connection, HomeAssistant, MessageText};
use crate::forward::message_response;

const HEARTBEAT: Duration = Duration::from_millis(82_500);

struct Subscription {
    event_type: String,
    id: u64,
    queue: mpsc::UnboundedSender<Value>,
}

#[derive(Default)]
pub(super) struct Home {
    pub(super) house: Inventory,
    /// Each with its title, which is also its path.
    pub(super) dashboards: Vec<(String, Value)>,
    /// As under the Supervisor, it is in no file.
    pub(super) log: Vec<String>,
    pub(super) config_entries: Vec<Value>,
    pub(super) is_down: bool,
    pub(super) has_no_phone: bool,
    /// How long a reading of the whole house takes. It shows the house as it was at its start.
    pub(super) reading_time: Duration,
    pub(super) whole_readings: usize,
    /// Each call that arrived, such as `light.turn_on light.hall`.
    pub(super) calls: Vec<String>,
    /// The states of the devices that have one. Only `turn_on` and `turn_off` change them.
    pub(super) devices: HashMap<String, Value>,
    pub(super) notifications: Vec<Value>,
    /// While this is set, events wait here until a ping pushes them out.
    pub(super) delayed_events: Option<Vec<(String, Value)>>,
    subscriptions: Vec<Subscription>,
}

impl Home {
    pub(super) fn entity(&mut self, id: &str) -> &mut Entity {
        self.house.entities.iter_mut().find(|entity| entity.entity_id == id).unwrap()
    }

    pub(super) fn fire(&mut self, event_type: &str, data: Value) {
        self.fire_as(event_type, data, "");
    }

    pub(super) fn fire_as(&mut self, event_type: &str, data: Value, user: &str) {
        let event = json!({"event_type": event_type, "data": data, "context": {"user_id": user}});
        match &mut self.delayed_events {
            Some(delayed) => delayed.push((event_type.into(), event)),
            None => self.deliver(event_type, &event),
        }
    }

    fn deliver(&self, event_type: &str, event: &Value) {
        for it in self.subscriptions.iter().filter(|it| it.event_type == event_type) {
            it.queue.send(json!({"id": it.id, "type": "event", "event": event})).ok();
        }
    }

    /// Changes one field of an entity's registry entry, as the owner would in the interface.
    pub(super) fn update_entry(&mut self, id: &str, field: &str, value: &str) {
        match field {
            "name" => self.entity(id).name = Some(value.into()),
            "area_id" => self.entity(id).area_id = Some(value.into()),
            _ => {}
        }
        let data = json!({"action": "update", "entity_id": id, "changes": {field: null}});
        self.fire("entity_registry_updated", data);
    }

    pub(super) fn create_scene(&mut self, id: &str, member: &str) {
        let old = self.state_of(id);
        if old.is_some() {
            self.house.entities.retain(|entity| entity.entity_id != id);
            self.fire(
                "state_changed",
                json!({"entity_id": id, "old_state": old, "new_state": null}),
            );
        }
        let mut scene = Entity::new(id);
        scene.platform = Some("homeassistant".into());
        scene.members = Some(vec![member.into()]);
        self.house.entities.push(scene);
        let new = self.state_of(id);
        self.fire("state_changed", json!({"entity_id": id, "old_state": null, "new_state": new}));
    }

    pub(super) fn change_id(&mut self, old: &str, new: &str) {
        self.entity(old).entity_id = new.into();
        let changes = json!({"entity_id": old});
        let data =
            json!({"action": "update", "entity_id": new, "old_entity_id": old, "changes": changes});
        self.fire("entity_registry_updated", data);
    }

    pub(super) fn set_device(&mut self, id: &str, state: &str, attributes: Value) {
        let new = json!({"entity_id": id, "state": state, "attributes": attributes});
        let old = self.devices.insert(id.into(), new.clone()).unwrap_or(new.clone());
        self.fire("state_changed", json!({"entity_id": id, "old_state": old, "new_state": new}));
    }

    pub(super) fn switch_on_automation(&mut self, id: &str) {
        let old = self.state_of(id);
        self.entity(id).switched_off = false;
        let new = self.state_of(id);
        self.fire("state_changed", json!({"entity_id": id, "old_state": old, "new_state": new}));
    }

    fn state_of(&self, id: &str) -> Option<Value> {
        let entity = self.house.entities.iter().find(|entity| entity.entity_id == id)?;
        let attributes = json!({"friendly_name": entity.name, "entity_id": entity.members});
        let state = if entity.switched_off { "off" } else { "on" };
        Some(json!({"entity_id": id, "state": state, "attributes": attributes}))
    }

    fn entry_of(&self, id: &str) -> Option<Value> {
        let entity = self.house.entities.iter().find(|entity| entity.entity_id == id)?;
        Some(
            json!({"entity_id": id, "id": entity.registry_id.as_ref()?, "area_id": entity.area_id}),
        )
    }

    fn call(&mut self, action: &str, data: &Value) {
        if action == "scene.create" {
            let id = format!("scene.{}", data["scene_id"].as_str().unwrap());
            self.create_scene(&id, data["snapshot_entities"][0].as_str().unwrap());
        }
        let target = data["entity_id"].as_str().or(data["entity_id"][0].as_str());
        if let Some((id, (_, state))) = target.zip(action.split_once(".turn_"))
            && let Some(device) = self.devices.get(id)
        {
            self.set_device(id, state, device["attributes"].clone());
        }
        self.calls.push(format!("{action} {}", target.unwrap_or_default()).trim_end().into());
    }

    fn check_up(&self) -> Result<(), ClientError> {
        if self.is_down { Err(ClientError::NotRunning("stopped".into())) } else { Ok(()) }
    }
}

#[derive(Clone, Default)]
pub(super) struct Fake(Arc<Mutex<Home>>);

impl Fake {
    pub(super) fn home(&self) -> MutexGuard<'_, Home> {
        self.0.lock().unwrap()
    }
}

#[async_trait]
impl HomeAssistant for Fake {
    async fn connect(&self) -> Result<Box<dyn Connection>, ClientError> {
        self.home().check_up()?;
        let (queue, messages) = mpsc::unbounded_channel();
        let last_read = Instant::now();
        Ok(Box::new(FakeConnection { fake: self.clone(), queue, messages, last_id: 0, last_read }))
    }

    async fn forward(&self, permit: Permit) -> Result<Response, ClientError> {
        let Wire::Rest { path, body, .. } = permit.into_wire() else { panic!("not for REST") };
        let mut home = self.home();
        home.check_up()?;
        if let Some(state) = path.strip_prefix("/api/states/").and_then(|id| home.devices.get(id)) {
            return Ok(Response::new(state.to_string().into()));
        }
        if path == "/api/states" {
            return Ok(Response::new(
                Value::from_iter(home.devices.values().cloned()).to_string().into(),
            ));
        }
        if path == "/api/error_log" {
            return Ok(message_response(StatusCode::NOT_FOUND, "Not found."));
        }
        if let Some(action) = path.strip_prefix("/api/services/") {
            home.call(&action.replace('/', "."), &body);
        }
        Ok(message_response(StatusCode::OK, "Done."))
    }

    async fn request(&self, _: Method, _: &[&str], _: Option<Value>) -> Result<Value, ClientError> {
        self.home().check_up().map(|()| Value::Null)
    }

    async fn read_house(&self, folder: Option<Inventory>) -> Result<Inventory, ClientError> {
        let (mut house, time) = {
            let mut home = self.home();
            home.whole_readings += 1;
            (home.house.clone(), home.reading_time)
        };
        sleep(time).await;
        house.complete_from(folder.unwrap_or_default());
        Ok(house)
    }

    async fn read_entities(&self, ids: Vec<String>) -> Result<Vec<EntityReading>, ClientError> {
        let home = self.home();
        let read = |id: String| EntityReading {
            entry: home.entry_of(&id),
            state: home.state_of(&id),
            entity_id: id,
        };
        Ok(ids.into_iter().map(read).collect())
    }

    async fn notify(&self, _: &str, data: Value) -> Result<(), ClientError> {
        if self.home().has_no_phone {
            return Err(ClientError::NotRunning("without its phones".into()));
        }
        self.home().notifications.push(data);
        Ok(())
    }

    async fn fire_event(&self, event_type: &str, data: Value) -> Result<(), ClientError> {
        self.home().fire(event_type, data);
        Ok(())
    }

    async fn set_state(&self, _: &str, _: Value) -> Result<(), ClientError> {
        Ok(())
    }
}

struct FakeConnection {
    fake: Fake,
    queue: mpsc::UnboundedSender<Value>,
    messages: mpsc::UnboundedReceiver<Value>,
    last_id: u64,
    last_read: Instant,
}

impl FakeConnection {
    fn result_of(&self, command: &Value) -> Value {
        let mut home = self.fake.home();
        match command["type"].as_str().unwrap() {
            "subscribe_events" => home.subscriptions.push(Subscription {
                event_type: command["event_type"].as_str().unwrap().into(),
                id: self.last_id,
                queue: self.queue.clone(),
            }),
            "ping" => {
                for (event_type, event) in home.delayed_events.take().unwrap_or_default() {
                    home.deliver(&event_type, &event);
                }
            }
            "call_service" => {
                let [domain, service] =
                    ["domain", "service"].map(|key| command[key].as_str().unwrap());
                home.call(&format!("{domain}.{service}"), &command["service_data"]);
            }
            "get_states" | "system_log/list" => return json!([]),
            "lovelace/dashboards/list" => {
                let entry = |(title, _): &(String, _)| json!({"url_path": title, "title": title});
                return home.dashboards.iter().map(entry).collect();
            }
            "lovelace/config" => {
                let found = home.dashboards.iter().find(|(title, _)| command["url_path"] == *title);
                return found.map(|(_, config)| config.clone()).unwrap_or_default();
            }
            "config/area_registry/list" => return json!(home.house.areas),
            "config_entries/get" => return json!(home.config_entries),
            "config/auth/list" => {
                let user = |id: &str, is_owner| {
                    json!({
                        "id": id, "name": id, "is_owner": is_owner, "is_active": true,
                        "system_generated": false, "group_ids": ["system-users"],
                    })
                };
                return json!([user("owner", true), user("guest", false)]);
            }
            _ => {}
        }
        Value::Null
    }

    fn check_open(&self) -> Result<(), ClientError> {
        if self.last_read.elapsed() > HEARTBEAT {
            return Err(ClientError::NotRunning("no longer connected".into()));
        }
        self.fake.home().check_up()
    }
}

#[async_trait]
impl Connection for FakeConnection {
    fn version(&self) -> &str {
        "2026.12.0"
    }

    async fn begin(&mut self, command: Value) -> Result<u64, ClientError> {
        self.check_open()?;
        self.last_id += 1;
        let result = self.result_of(&command);
        let answer =
            json!({"id": self.last_id, "type": "result", "success": true, "result": result});
        self.queue.send(answer).unwrap();
        if command["type"] == "system_log/subscribe_raw" {
            let lines = self.fake.home().log.clone();
            self.queue.send(json!({"id": self.last_id, "type": "event", "event": lines})).unwrap();
        }
        Ok(self.last_id)
    }

    async fn forward(&mut self, permit: Permit) -> Result<u64, ClientError> {
        let Wire::WebSocket(command) = permit.into_wire() else { panic!("not for a WebSocket") };
        self.begin(command.into()).await
    }

    async fn message(&mut self) -> Result<MessageText, ClientError> {
        loop {
            self.check_open()?;
            self.last_read = Instant::now();
            tokio::select! {
                Some(message) = self.messages.recv() => return Ok(Box::new(message.to_string())),
                () = sleep(Duration::from_secs(1)) => {}
            }
        }
    }

    async fn command(&mut self, command: Value) -> Result<Value, ClientError> {
        self.check_open()?;
        self.last_id += 1;
        Ok(self.result_of(&command))
    }
}
