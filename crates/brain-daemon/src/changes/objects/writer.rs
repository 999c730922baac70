//! Setting one object to a given value, with brAIn's own token. Only the owner's undo does this.

use axum::http::Method;
use serde_json::{Map, Value, json};

use super::error::ObjectError;
use super::forms;
use super::key::{Key, Kind};
use super::reader::Objects;

/// Makes, changes or deletes the object at `key` so that it is `wanted`, and reads it back. If Home
/// Assistant gives it a new id, `key` has that afterwards, even after a failure.
pub(crate) async fn write(
    objects: &mut Objects,
    key: &mut Key,
    wanted: &Value,
) -> Result<(), ObjectError> {
    let mut now = objects.get(key).await?;
    if is_as(key, &now, wanted) {
        return Ok(());
    }
    if wanted.is_null() {
        delete(objects, key, &now).await?;
    } else {
        if now.is_null() {
            create(objects, key, wanted).await?;
            objects.forget();
            now = objects.get(key).await?;
        }
        if !is_as(key, &now, wanted) {
            update(objects, key, &now, wanted).await?;
        }
    }
    objects.forget();
    if is_as(key, &objects.get(key).await?, wanted) {
        Ok(())
    } else {
        Err(ObjectError::StillDiffers)
    }
}

/// Whether nothing that can be set differs.
fn is_as(key: &Key, now: &Value, wanted: &Value) -> bool {
    match key.kind {
        _ if now.is_null() || wanted.is_null() => now == wanted,
        Kind::Entity | Kind::Device => changed_fields(key, now, wanted).is_empty(),
        _ => now == wanted,
    }
}

fn fields_of(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// The fields to set. What an integration has set can't be set by anyone else, and is left out.
fn changed_fields(key: &Key, now: &Value, wanted: &Value) -> Map<String, Value> {
    let mut fields = fields_of(wanted);
    fields.retain(|field, value| {
        let is_settable = match field.as_str() {
            "name" => key.kind != Kind::Device,
            "disabled_by" | "hidden_by" => value.is_null() || value == "user",
            _ => true,
        };
        is_settable && now.get(field) != Some(value)
    });
    fields
}

async fn send(
    objects: &mut Objects,
    key: &Key,
    verb: &str,
    mut fields: Map<String, Value>,
) -> Result<Value, ObjectError> {
    if key.kind == Kind::DashboardConfig {
        let path = Some(&key.id).filter(|id| *id != Key::DEFAULT_DASHBOARD);
        fields.insert("url_path".into(), json!(path));
    } else if verb != "create" {
        fields.entry(key.kind.id_field()).or_insert(key.id.as_str().into());
    }
    Ok(objects.connection.command(key.kind.command(verb, fields)).await?)
}

async fn create(objects: &mut Objects, key: &mut Key, wanted: &Value) -> Result<(), ObjectError> {
    let mut fields = fields_of(wanted);
    fields.retain(|_, value| !value.is_null());
    match key.kind {
        // Saving these makes them.
        Kind::Saved(_) | Kind::DashboardConfig => return Ok(()),
        Kind::Device | Kind::Entity => return Err(ObjectError::Gone),
        Kind::FormHelper => {
            key.id = forms::create(&*objects.home_assistant, wanted).await?;
            return Ok(());
        }
        Kind::Dashboard => drop(fields.insert("allow_single_word".into(), true.into())),
        Kind::Category(_) => {}
        // Home Assistant makes the id from the name. The mark at the end is dropped from the id,
        // and keeps the name from being another's. The update that follows sets the real name.
        Kind::Floor | Kind::Label | Kind::Area | Kind::Helper(_) => {
            fields.retain(|field, _| !field.ends_with("_entity_id"));
            fields.insert("name".into(), format!("{}_", key.id).into());
        }
    }
    let made = send(objects, key, "create", fields).await?;
    let id = made.get("id").or(made.get(key.kind.id_field())).and_then(Value::as_str);
    key.id = id.unwrap_or(&key.id).into();
    Ok(())
}

async fn update(
    objects: &mut Objects,
    key: &Key,
    now: &Value,
    wanted: &Value,
) -> Result<(), ObjectError> {
    let fields = match &key.kind {
        Kind::Saved(domain) => {
            let path = ["config", domain, "config", &key.id];
            objects.home_assistant.request(Method::POST, &path, Some(wanted.clone())).await?;
            return Ok(());
        }
        Kind::DashboardConfig => {
            return send(objects, key, "save", fields_of(&json!({ "config": wanted })))
                .await
                .map(drop);
        }
        Kind::Entity => return update_entity(objects, key, now, wanted).await,
        Kind::FormHelper => {
            if now.get("options") != wanted.get("options") {
                forms::set_options(&*objects.home_assistant, &key.id, wanted).await?;
            }
            fields_of(&json!({ "title": wanted.get("title") }))
        }
        // A helper's update replaces all of its fields.
        Kind::Helper(_) => fields_of(wanted),
        _ => changed_fields(key, now, wanted),
    };
    send(objects, key, "update", fields).await.map(drop)
}

/// Each entry of the map in `field` that differs, with null for one that is to go.
fn changed_entries(field: &str, now: &Value, wanted: &Value) -> Map<String, Value> {
    let [now, wanted] = [now, wanted].map(|it| it.get(field).map(fields_of).unwrap_or_default());
    let names = now.keys().chain(wanted.keys()).filter(|name| now.get(*name) != wanted.get(*name));
    names.map(|name| (name.clone(), wanted.get(name).cloned().unwrap_or_default())).collect()
}

async fn update_entity(
    objects: &mut Objects,
    key: &Key,
    now: &Value,
    wanted: &Value,
) -> Result<(), ObjectError> {
    let entity_id = now.get("entity_id").cloned().unwrap_or_default();
    for (domain, options) in changed_entries("options", now, wanted) {
        let fields =
            json!({ "entity_id": entity_id, "options_domain": domain, "options": options });
        send(objects, key, "update", fields_of(&fields)).await?;
    }
    let mut fields = changed_fields(key, now, wanted);
    fields.shift_remove("options");
    fields.insert("categories".into(), changed_entries("categories", now, wanted).into());
    if let Some(new_id) = fields.insert("entity_id".into(), entity_id) {
        fields.insert("new_entity_id".into(), new_id);
    }
    send(objects, key, "update", fields).await.map(drop)
}

async fn delete(objects: &mut Objects, key: &Key, now: &Value) -> Result<(), ObjectError> {
    let path = match &key.kind {
        Kind::Saved(domain) => ["config", domain, "config", &key.id],
        Kind::FormHelper => ["config", "config_entries", "entry", &key.id],
        Kind::Entity => {
            let entity_id = now.get("entity_id").and_then(Value::as_str).unwrap_or_default();
            if objects.is_running(entity_id).await? {
                return Err(ObjectError::StillRunning);
            }
            let fields = fields_of(&json!({ "entity_id": entity_id }));
            return send(objects, key, "remove", fields).await.map(drop);
        }
        _ => return send(objects, key, "delete", Map::new()).await.map(drop),
    };
    objects.home_assistant.request(Method::DELETE, &path, None).await?;
    Ok(())
}
