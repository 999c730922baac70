//! Reads the house.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use brain_policy::{Device, Entity, Inventory, Place};
use hyper::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::rest::segment;
use crate::socket::parse_value;
use crate::{Client, ClientError};

/// How long to wait for a Home Assistant that is starting.
const START_SECONDS: usize = 30;
const ENTRIES_PER_COMMAND: usize = 200;

/// The integration that provides an entity.
#[derive(Deserialize)]
struct Source {
    domain: Option<Box<str>>,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

impl Client {
    /// Everything that the API shows. `folder`, the reading of its config folder, adds what only
    /// that shows: template entities and other helpers defined in YAML.
    ///
    /// Nothing is changed. Helpers' options are read by opening their options form and closing it.
    pub async fn read_house(
        &mut self,
        folder: Option<Inventory>,
    ) -> Result<Inventory, ClientError> {
        if self.socket.ask("auth/current_user").await?.get("is_admin") != Some(&Value::Bool(true)) {
            return Err(ClientError::NotAdmin);
        }
        let config = self.running_config().await?;
        let mut house = Inventory::default();
        house.live = true;
        house.time_zone = text(&config, "/time_zone").map(Into::into);
        house.temperature_unit = text(&config, "/unit_system/temperature").map(Into::into);
        let exposes_new =
            json!({ "type": "homeassistant/expose_new_entities/get", "assistant": "conversation" });
        let exposes_new =
            self.socket.ask_all(vec![exposes_new]).await?.into_iter().flatten().next();
        house.hides_new_entities =
            exposes_new.is_some_and(|answer| answer.get("expose_new") == Some(&Value::Bool(false)));
        house.floors = self.places("config/floor_registry/list").await?;
        house.areas = self.places("config/area_registry/list").await?;
        house.labels = self.places("config/label_registry/list").await?;
        house.devices = self.devices().await?;
        house.actions = self.actions().await?;
        house.entities = self.entities(&house.actions).await?;
        self.add_runnables(&mut house.entities).await?;
        self.add_helpers(&mut house.entities).await?;
        let has_folder = folder.is_some();
        if let Some(folder) = folder {
            house.complete_from(folder);
        }
        self.add_scenes(&mut house.entities).await?;
        house.gaps.extend(unread(&house.entities, has_folder));
        Ok(house)
    }

    /// The present state of each of these entities that has one.
    pub async fn states_of(
        &mut self,
        entity_ids: &[&str],
    ) -> Result<BTreeMap<String, String>, ClientError> {
        let mut states = BTreeMap::new();
        let keep = |object: Value| {
            let id = text(&object, "/entity_id").filter(|id| entity_ids.contains(id));
            states.extend(
                id.zip(text(&object, "/state")).map(|(id, state)| (id.into(), state.into())),
            );
        };
        self.socket.each("get_states", keep).await?;
        Ok(states)
    }

    async fn running_config(&mut self) -> Result<Value, ClientError> {
        for _ in 0..START_SECONDS {
            let config = self.socket.ask("get_config").await?;
            if config.get("recovery_mode") == Some(&Value::Bool(true)) {
                return Err(ClientError::NotRunning("in recovery mode".into()));
            }
            if text(&config, "/state").is_none_or(|state| state == "RUNNING") {
                return Ok(config);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Err(ClientError::NotRunning("starting or stopping".into()))
    }

    async fn places(&mut self, command: &str) -> Result<Vec<Place>, ClientError> {
        let list: Value = self.socket.ask_if_known(command).await?.unwrap_or_default();
        Ok(items(&list).iter().filter_map(Place::from_registry).collect())
    }

    async fn devices(&mut self) -> Result<Vec<Device>, ClientError> {
        let keep = |entry| Some(Device::trimmed_entry(&entry));
        let entries = self.socket.list("config/device_registry/list", keep).await?;
        let mut devices = Device::from_registry(&entries);
        drop(entries);
        let splits: Option<Value> =
            self.socket.ask_if_known("config/device_registry/list_composite_splits").await?;
        let mut composite_of = HashMap::new();
        for (old_id, split) in splits.iter().filter_map(Value::as_object).flatten() {
            let parts =
                split.get("split_ids").into_iter().flat_map(items).filter_map(Value::as_str);
            composite_of.extend(parts.map(|id| (id, old_id)));
        }
        for device in &mut devices {
            device.composite_id = composite_of.get(device.id.as_str()).map(|id| (*id).clone());
        }
        Ok(devices)
    }

    /// The entities in the registry, sorted by id.
    async fn registered(&mut self) -> Result<Vec<Entity>, ClientError> {
        let keep = |entry| Entity::from_registry(&entry);
        let mut entities = self.socket.list("config/entity_registry/list", keep).await?;
        entities.sort_unstable_by(|a, b| a.entity_id.cmp(&b.entity_id));
        // Only the full entries hold aliases and device classes.
        let ask = |some: &[Entity]| {
            let ids: Vec<_> = some.iter().map(|entity| &entity.entity_id).collect();
            json!({ "type": "config/entity_registry/get_entries", "entity_ids": ids })
        };
        let commands = entities.chunks(ENTRIES_PER_COMMAND).map(ask).collect();
        let complete = |answer: &str| {
            for (id, entry) in serde_json::from_str::<HashMap<String, &RawValue>>(answer)? {
                if let Some((listed, full)) =
                    find(&mut entities, &id).zip(Entity::from_registry(&parse_value(entry.get())?))
                {
                    *listed = full;
                }
            }
            Ok(())
        };
        self.socket.ask_all_with(commands, complete).await?;
        Ok(entities)
    }

    async fn actions(&mut self) -> Result<Vec<String>, ClientError> {
        let services: BTreeMap<String, BTreeMap<String, IgnoredAny>> =
            self.socket.ask_if_known("get_services").await?.unwrap_or_default();
        let names = services
            .iter()
            .flat_map(|(domain, own)| own.keys().map(move |name| format!("{domain}.{name}")));
        Ok(names.collect())
    }

    async fn entities(&mut self, actions: &[String]) -> Result<Vec<Entity>, ClientError> {
        let mut entities = self.registered().await?;
        let mut unregistered = Vec::new();
        let sources: Option<HashMap<Box<str>, Source>> =
            self.socket.ask_if_known("entity/source").await?;
        let exposure: Value =
            self.socket.ask_if_known("homeassistant/expose_entity/list").await?.unwrap_or_default();
        let add = |state: Value| {
            let Some(id) = text(&state, "/entity_id") else { return };
            let entity = match find(&mut entities, id) {
                Some(entity) => entity,
                None => unregistered.push_mut(Entity::new(id)),
            };
            let source = sources.as_ref().map(|sources| sources.get(id));
            entity.platform =
                entity.platform.take().or_else(|| source??.domain.as_deref().map(Into::into));
            entity.read_state(&state);
            entity.exposed = entity.exposed.or_else(|| {
                exposure.get("exposed_entities")?.get(id)?.get("conversation")?.as_bool()
            });
            // What is left in the registry of a script or helper that was deleted from the YAML.
            let is_leftover = state.pointer("/attributes/restored") == Some(&Value::Bool(true))
                && matches!(source, Some(None));
            entity.disabled |=
                is_leftover && entity.needs_config() && entity.config_entry_id.is_none();
        };
        self.socket.each("get_states", add).await?;
        let notifiers = actions.iter().filter(|name| {
            name.strip_prefix("notify.")
                .is_some_and(|own| !matches!(own, "send_message" | "persistent_notification"))
        });
        for id in notifiers.cloned() {
            if find(&mut entities, &id).is_none()
                && unregistered.iter().all(|it| it.entity_id != id)
            {
                unregistered.push(Entity::new(id));
            }
        }
        entities.append(&mut unregistered);
        entities.sort_unstable_by(|a, b| a.entity_id.cmp(&b.entity_id));
        Ok(entities)
    }

    async fn add_runnables(&mut self, entities: &mut [Entity]) -> Result<(), ClientError> {
        let is_runnable = |entity: &&mut Entity| {
            matches!(entity.domain(), "script" | "automation") && !entity.disabled
        };
        let runnables: Vec<_> = entities.iter_mut().filter(is_runnable).collect();
        let ask = |entity: &&mut Entity| {
            json!({
                "type": format!("{}/config", entity.domain()),
                "entity_id": entity.entity_id,
            })
        };
        let answers = self.socket.ask_all(runnables.iter().map(ask).collect()).await?;
        for (entity, answer) in runnables.into_iter().zip(answers) {
            entity.config = match answer {
                Ok(mut answer) => answer.get_mut("config").map(Value::take),
                // An older Core shows only what its editors keep.
                Err(failure) if failure.code == "unknown_command" => {
                    self.stored_config(entity).await?
                }
                Err(_) => None,
            };
        }
        Ok(())
    }

    async fn stored_config(&self, entity: &Entity) -> Result<Option<Value>, ClientError> {
        let Some(key) = &entity.unique_id else { return Ok(None) };
        self.rest
            .send(Method::GET, &format!("config/{}/config/{}", entity.domain(), segment(key)), None)
            .await
    }

    async fn add_scenes(&self, entities: &mut [Entity]) -> Result<(), ClientError> {
        for scene in entities
            .iter_mut()
            .filter(|entity| entity.domain() == "scene" && entity.config.is_none())
        {
            if scene.platform.as_deref() == Some("homeassistant") && !scene.disabled {
                scene.config = self.stored_config(scene).await?;
            }
        }
        Ok(())
    }

    async fn add_helpers(&self, entities: &mut [Entity]) -> Result<(), ClientError> {
        for entity in
            entities.iter_mut().filter(|entity| entity.config.is_none() && entity.members.is_none())
        {
            let is_helper = entity.is_helper() && entity.needs_config();
            if let Some(entry) =
                entity.config_entry_id.as_ref().filter(|_| is_helper && !entity.disabled)
            {
                entity.config = self.options(entry).await?;
            }
        }
        Ok(())
    }

    /// A config entry's options. No command returns them, so they are read from the suggested
    /// values of its options form.
    async fn options(&self, entry: &str) -> Result<Option<Value>, ClientError> {
        let flows = "config/config_entries/options/flow";
        let Some(form) =
            self.rest.send(Method::POST, flows, Some(json!({ "handler": entry }))).await?
        else {
            return Ok(None);
        };
        if let Some(flow) = text(&form, "/flow_id") {
            self.rest.send(Method::DELETE, &format!("{flows}/{}", segment(flow)), None).await?;
        }
        Ok(form.get("data_schema").filter(|_| text(&form, "/type") == Some("form")).map(suggested))
    }
}

fn find<'a>(sorted: &'a mut [Entity], id: &str) -> Option<&'a mut Entity> {
    let at = sorted.binary_search_by(|entity| entity.entity_id.as_str().cmp(id)).ok()?;
    sorted.get_mut(at)
}

fn suggested(fields: &Value) -> Value {
    let answers = items(fields).iter().filter_map(|field| {
        let value = match field.get("schema") {
            Some(section) => suggested(section),
            None => field.pointer("/description/suggested_value")?.clone(),
        };
        Some((text(field, "/name")?.to_owned(), value))
    });
    Value::Object(answers.collect())
}

/// A note on the entities whose definition was not found.
fn unread(entities: &[Entity], has_folder: bool) -> Option<String> {
    let is_unread = |entity: &&Entity| {
        let is_told = entity.config.is_some() || entity.members.is_some() || entity.disabled;
        entity.needs_config()
            && !is_told
            && !entity.stateless
            && !matches!(entity.domain(), "scene" | "person" | "alert" | "notify")
    };
    let ids: Vec<&str> =
        entities.iter().filter(is_unread).map(|entity| entity.entity_id.as_str()).collect();
    let named = match ids.as_slice() {
        [] => return None,
        [first, second, third, more @ ..] if !more.is_empty() => {
            format!("{first}, {second}, {third} and {} more", more.len())
        }
        few => few.join(", "),
    };
    Some(if has_folder {
        format!(
            "Neither the API nor the config folder shows the definition of {named}, so it is \
             treated as unknown."
        )
    } else {
        format!(
            "The API does not show the definition of {named}, so it is treated as unknown. Add \
             the config folder with --config-dir."
        )
    })
}
