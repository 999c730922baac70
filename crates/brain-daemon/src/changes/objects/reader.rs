//! Reading objects from Home Assistant.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use brain_haclient::ClientError;
use brain_policy::Entity;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::edit::{ApiEdit, Target, Verb};
use super::error::ObjectError;
use super::forms::{read_form_helpers, with_answers};
use super::key::{Key, Kind};
use crate::base::{Connection, HomeAssistant, run_blocking};

const LIST_TIME: Duration = Duration::from_secs(30);
/// What is kept of each entity in the list, which is long. An entry's other fields are read singly.
const LISTED_OF_ENTITY: [&str; 6] =
    ["entity_id", "config_entry_id", "device_id", "area_id", "labels", "categories"];

/// The objects of one kind, by their ids.
pub(crate) type Listing = BTreeMap<String, Value>;

#[derive(Deserialize)]
struct ListAnswer<'a> {
    #[serde(borrow)]
    result: Option<Vec<&'a RawValue>>,
    error: Option<CommandError>,
}

#[derive(Deserialize)]
struct CommandError {
    code: String,
    message: String,
}

/// A connection to Home Assistant, and the lists that were read over it.
pub(crate) struct Objects {
    pub(super) home_assistant: Arc<dyn HomeAssistant>,
    pub(super) connection: Box<dyn Connection>,
    config: Option<PathBuf>,
    lists: HashMap<Kind, Listing>,
}

fn id_of(kind: &Kind, entry: &Value) -> Option<String> {
    let text = |field: &str| entry.get(field)?.as_str();
    if *kind != Kind::Entity {
        return text("id").or_else(|| text(&kind.id_field())).map(Into::into);
    }
    let (domain, _) = text("entity_id")?.split_once('.')?;
    // A few integrations give a number.
    let unique_id = entry.get("unique_id")?;
    let unique_id = unique_id.as_str().map_or_else(|| unique_id.to_string(), Into::into);
    Some(format!("{domain} {} {unique_id}", text("platform")?))
}

fn with_fields(mut entry: Value, fields: &[&str]) -> Value {
    let mut take = |field: &str| entry.get_mut(field).map(Value::take).unwrap_or_default();
    fields.iter().map(|field| (*field, take(field))).collect()
}

/// What the owner can set, in an order that is the same at each reading.
fn value_of(kind: &Kind, mut entry: Value) -> Value {
    let Some(fields) = kind.fields() else {
        entry.as_object_mut().map(|fields| fields.shift_remove("id"));
        return entry;
    };
    let mut value = with_fields(entry, fields);
    // Home Assistant keeps a digest of a helper's settings here, for its own use.
    if let Some(Value::Object(options)) = value.get_mut("options") {
        options.shift_remove("collection");
    }
    // An entity's aliases have an order, and all other aliases and labels are sets.
    let sets: &[&str] = if *kind == Kind::Entity { &["labels"] } else { &["labels", "aliases"] };
    for field in sets {
        if let Some(Value::Array(items)) = value.get_mut(field) {
            items.sort_by_key(Value::to_string);
        }
    }
    value
}

/// The object that Home Assistant describes in the result of a command that made or changed it.
pub(crate) fn answered_object(kind: &Kind, result: &Value) -> Option<(Key, Value)> {
    let entry = result.get("entity_entry").unwrap_or(result);
    Some((Key { kind: kind.clone(), id: id_of(kind, entry)? }, value_of(kind, entry.clone())))
}

fn parse_list(kind: &Kind, answer: &str) -> Result<Listing, ObjectError> {
    let answer: ListAnswer<'_> = serde_json::from_str(answer)?;
    // An integration that is not loaded has neither commands nor objects.
    if let Some(error) = answer.error.filter(|error| error.code != "unknown_command") {
        return Err(ObjectError::Refused(error.message));
    }
    let mut listing = Listing::new();
    for entry in answer.result.unwrap_or_default() {
        let entry: Value = serde_json::from_str(entry.get())?;
        let Some(id) = id_of(kind, &entry) else { continue };
        let value = match kind {
            Kind::Entity => with_fields(entry, &LISTED_OF_ENTITY),
            _ => value_of(kind, entry),
        };
        listing.insert(id, value);
    }
    Ok(listing)
}

impl Objects {
    pub(crate) async fn connect(
        home_assistant: &Arc<dyn HomeAssistant>,
        config: Option<PathBuf>,
    ) -> Result<Self, ObjectError> {
        let connection = home_assistant.connect().await?;
        Ok(Self {
            home_assistant: home_assistant.clone(),
            connection,
            config,
            lists: HashMap::new(),
        })
    }

    /// Has everything read anew from here on.
    pub(crate) fn forget(&mut self) {
        self.lists.clear();
    }

    pub(crate) async fn list(&mut self, kind: &Kind) -> Result<&Listing, ObjectError> {
        let listing = match self.lists.remove(kind) {
            Some(listing) => listing,
            None if *kind == Kind::FormHelper => {
                read_form_helpers(&mut *self.connection, self.config.as_deref()).await?
            }
            None => {
                self.connection.begin(kind.command("list", Map::new())).await?;
                let answer = timeout(LIST_TIME, self.connection.message()).await??;
                let kind = kind.clone();
                run_blocking(move || parse_list(&kind, (*answer).as_ref())).await?
            }
        };
        Ok(self.lists.entry(kind.clone()).or_insert(listing))
    }

    pub(crate) async fn get(&mut self, key: &Key) -> Result<Value, ObjectError> {
        let Key { kind, id } = key;
        match kind {
            Kind::Saved(domain) => {
                let path = ["config", domain, "config", id];
                Ok(self.home_assistant.request(Method::GET, &path, None).await?)
            }
            Kind::DashboardConfig => {
                let url_path = Some(id).filter(|id| *id != Key::DEFAULT_DASHBOARD);
                self.find(json!({ "type": "lovelace/config", "url_path": url_path })).await
            }
            Kind::Entity => {
                let listed = self.list(kind).await?.get(id).and_then(|it| it.get("entity_id"));
                let Some(Value::String(entity_id)) = listed.cloned() else {
                    return Ok(Value::Null);
                };
                Ok(self.entity(&entity_id).await?.map(|(_, value)| value).unwrap_or_default())
            }
            _ => Ok(self.list(kind).await?.get(id).cloned().unwrap_or_default()),
        }
    }

    /// The registry entry of the entity that has this id now.
    pub(crate) async fn entity(&mut self, id: &str) -> Result<Option<(Key, Value)>, ObjectError> {
        let entry =
            self.find(json!({ "type": "config/entity_registry/get", "entity_id": id })).await?;
        let key = id_of(&Kind::Entity, &entry).map(|id| Key { kind: Kind::Entity, id });
        Ok(key.map(|key| (key, value_of(&Kind::Entity, entry))))
    }

    /// The objects that `edit` names, as they are now. For a form, `edit` gets what its answers would
    /// make of the helper.
    pub(crate) async fn named_by(
        &mut self,
        edit: &mut ApiEdit,
    ) -> Result<Vec<(Key, Value)>, ObjectError> {
        let mut named = Vec::new();
        match &edit.target {
            Target::New => {}
            Target::Id(id) => {
                let key = Key::new(&edit.kind, id);
                named.push((key.clone(), self.get(&key).await?));
            }
            Target::Entities(ids) => {
                for id in BTreeSet::from_iter(ids) {
                    named.extend(self.entity(id).await?);
                }
            }
            Target::Form(flow) => {
                let path = ["config", "config_entries", "options", "flow", flow];
                let form = self.home_assistant.request(Method::GET, &path, None).await?;
                let key = Key::new(
                    &edit.kind,
                    form.get("handler").and_then(Value::as_str).unwrap_or_default(),
                );
                let value = self.get(&key).await?;
                edit.given = with_answers(&value, &form, &edit.given);
                named.push((key, value));
            }
        }
        Ok(named)
    }

    /// The registry entry of an entity that YAML defines.
    pub(crate) async fn entry_of(&mut self, entity: &Entity) -> Result<Option<Key>, ObjectError> {
        let Some(unique_id) = &entity.unique_id else { return Ok(None) };
        let all = self.list(&Kind::Entity).await?.iter();
        let in_yaml = all.filter(|(_, it)| it.get("config_entry_id").is_none_or(Value::is_null));
        let mut keys = in_yaml.map(|(id, _)| Key::new(&Kind::Entity, id));
        Ok(keys.find(|key| key.is_entity(entity.domain(), unique_id)))
    }

    /// Whether an entity is loaded, and not just a row of the registry.
    pub(crate) async fn is_running(&self, entity_id: &str) -> Result<bool, ObjectError> {
        let state = self.home_assistant.request(Method::GET, &["states", entity_id], None).await?;
        // An automation or a script that failed to load is there, and unavailable.
        let has_failed = ["automation.", "script."].iter().any(|it| entity_id.starts_with(it))
            && state.get("state").is_some_and(|state| state == "unavailable");
        Ok(!state.is_null() && !has_failed && state.pointer("/attributes/restored").is_none())
    }

    /// Null if Home Assistant answers with an error, as it does for what it does not have.
    async fn find(&mut self, command: Value) -> Result<Value, ObjectError> {
        match self.connection.command(command).await {
            Err(ClientError::Command { .. }) => Ok(Value::Null),
            answer => Ok(answer?),
        }
    }

    /// The objects that come and go with the one at `key`, whose value is or was `value`.
    pub(crate) async fn parts_of(
        &mut self,
        key: &Key,
        value: &Value,
    ) -> Result<Vec<Key>, ObjectError> {
        let platform = match &key.kind {
            Kind::Dashboard => {
                let path = value.get("url_path").and_then(Value::as_str);
                return Ok(Vec::from_iter(path.map(|it| Key::new(&Kind::DashboardConfig, it))));
            }
            Kind::Saved(domain) if domain == "scene" => "scene homeassistant".into(),
            Kind::Saved(domain) | Kind::Helper(domain) => format!("{domain} {domain}"),
            Kind::FormHelper => String::new(),
            _ => return Ok(Vec::new()),
        };
        let own = format!("{platform} {}", key.id);
        let is_part = |(id, entry): &(&String, &Value)| {
            **id == own || entry.get("config_entry_id").is_some_and(|entry| *entry == *key.id)
        };
        let parts = self.list(&Kind::Entity).await?.iter().filter(is_part);
        Ok(parts.map(|(id, _)| Key::new(&Kind::Entity, id)).collect())
    }

    /// The objects that Home Assistant may change along with the one at `key`, when that gets `verb`.
    pub(crate) async fn changed_with(
        &mut self,
        key: &Key,
        value: &Value,
        verb: Verb,
    ) -> Result<Vec<Key>, ObjectError> {
        if verb == Verb::Delete {
            return Ok([self.parts_of(key, value).await?, self.referring_to(key).await?].concat());
        }
        if key.kind != Kind::Device {
            return Ok(Vec::new());
        }
        // Renaming or disabling a device does the same to its entities.
        let all = self.list(&Kind::Entity).await?.iter();
        let own = all.filter(|(_, entry)| entry.get("device_id").is_some_and(|id| *id == *key.id));
        Ok(own.map(|(id, _)| Key::new(&Kind::Entity, id)).collect())
    }

    /// The objects that Home Assistant changes when the one at `key` is deleted.
    pub(crate) async fn referring_to(&mut self, key: &Key) -> Result<Vec<Key>, ObjectError> {
        let mut found = Vec::new();
        for kind in key.referring_kinds() {
            let all = self.list(kind).await?.iter();
            let referring = all.filter(|(_, value)| key.removed_from(value).is_some());
            found.extend(referring.map(|(id, _)| Key::new(kind, id)));
        }
        Ok(found)
    }
}
