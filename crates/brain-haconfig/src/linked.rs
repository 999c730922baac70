//! Configuration that has no entity of its own, and that a change can still pass through.

use std::collections::BTreeSet;

use brain_policy::{Entity, UNKNOWN_VALUE};
use serde_json::{Value, json};

use crate::ConfigError;
use crate::catalog::Catalog;
use crate::custom::{self, ActsOn};
use crate::files::Files;
use crate::sections::{Sections, word};

pub(crate) fn add(
    sections: &Sections,
    files: &Files,
    catalog: &mut Catalog,
) -> Result<(), ConfigError> {
    add_custom_templates(files, catalog)?;
    for (name, intent) in sections.named("intent_script") {
        let triggers = json!({ "trigger": "conversation" });
        let config = json!({ "triggers": triggers, "actions": intent.get("action") });
        catalog.add_automation("intent_script", &name, config);
    }
    for config in sections.all().filter(|(name, _)| *name == "device_sun_light_trigger") {
        catalog.add_automation(config.0, "lights", presence_lights(config.1));
    }
    for (_, _, panel) in sections.platforms().filter(|(_, platform, _)| *platform == "manual_mqtt")
    {
        catalog.add_automation("manual_mqtt", "commands", alarm_commands(panel));
    }
    add_sections(sections, files, catalog);
    add_stores(sections, files, catalog);
    Ok(())
}

fn add_custom_templates(files: &Files, catalog: &mut Catalog) -> Result<(), ConfigError> {
    let folder = files.root().join("custom_templates");
    for path in files.files_in(&folder, "jinja")?.into_iter().flatten() {
        let file = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy();
        let mut entity = Entity::default();
        entity.config = files.text(&path)?.map(|source| json!({ "file": file, "source": source }));
        catalog.add_stateless("custom_templates", file.trim_end_matches(".jinja"), entity);
    }
    Ok(())
}

/// `device_sun_light_trigger` as an automation: it switches lights on when someone comes home, and
/// off when the last person leaves.
fn presence_lights(config: &Value) -> Value {
    let anyone = json!({
        "trigger": "template",
        "value_template": "{{ states.device_tracker | list | random }}",
    });
    let people = word(config, "device_group")
        .map(|group| format!("{{{{ expand({}) | random }}}}", json!(group)));
    let triggers =
        people.map_or(anyone, |people| json!({ "trigger": "template", "value_template": people }));
    let lights = word(config, "light_group").unwrap_or_else(|| "all".into());
    json!({
        "triggers": triggers,
        "conditions": UNKNOWN_VALUE,
        "actions": { "action": "light.toggle", "target": { "entity_id": lights } },
    })
}

/// A message on its command topic arms or disarms a manual alarm, with no code.
fn alarm_commands(panel: &Value) -> Value {
    let name = word(panel, "name").unwrap_or_else(|| "HA Alarm".into());
    let id = format!("alarm_control_panel.{}", crate::catalog::slugify(&name));
    let payload = word(panel, "payload_disarm").unwrap_or_else(|| "DISARM".into());
    json!({
        "triggers": { "trigger": "mqtt", "topic": panel.get("command_topic"), "payload": payload },
        "actions": { "action": "alarm_control_panel.alarm_disarm", "target": { "entity_id": id } },
    })
}

/// The YAML of each integration that has no exact model.
fn add_sections(sections: &Sections, files: &Files, catalog: &mut Catalog) {
    for (name, section) in sections.all().filter(|(name, _)| Entity::is_linked_by_default(name)) {
        if matches!(name, "shell_command" | "rest_command") {
            for (key, command) in section.as_object().into_iter().flatten() {
                add_definition(name, key, Entity::default(), command, files, catalog);
            }
            continue;
        }
        for (key, record) in records(section) {
            let key = format!("{} settings", key.unwrap_or_default());
            add_definition(name, &key, Entity::default(), record, files, catalog);
        }
    }
    for (domain, platform, entry) in sections.platforms() {
        if Entity::is_linked_by_default(platform) && domain != "automation" {
            let key = format!("{} settings", word(entry, "name").as_deref().unwrap_or(domain));
            add_definition(platform, &key, Entity::default(), entry, files, catalog);
        }
    }
}

/// A config entry of an integration that has no exact model.
pub(crate) fn add_entry(entry: &Value, files: &Files, catalog: &mut Catalog) {
    let Some(integration) = word(entry, "domain").filter(|name| Entity::is_linked_by_default(name))
    else {
        return;
    };
    if entry.get("disabled_by").is_some_and(|by| !by.is_null()) {
        return;
    }
    let mut entity = Entity::default();
    entity.config_entry_id = word(entry, "entry_id");
    entity.name = word(entry, "title");
    let definition = json!([entry.get("data"), entry.get("options"), entry.get("subentries")]);
    add_definition(&integration, "entry", entity, &definition, files, catalog);
}

/// The stores in `.storage` that are named after a custom integration.
fn add_stores(sections: &Sections, files: &Files, catalog: &mut Catalog) {
    let names = |folder: &str| {
        let entries = files.root().join(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect::<BTreeSet<_>>()
    };
    let mut integrations = names("custom_components");
    integrations.extend(sections.all().map(|(name, _)| name.to_owned()));
    integrations.extend(catalog.entities_mut().filter_map(|entity| entity.platform.clone()));
    for store in names(".storage") {
        let is_its = |name: &&String| {
            store
                .strip_prefix(*name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '_', '-']))
        };
        let owner = integrations.iter().filter(is_its).max_by_key(|name| name.len());
        let Some(owner) =
            owner.filter(|name| Entity::is_linked_by_default(name) && *name != "scheduler")
        else {
            continue;
        };
        // An integration may keep anything there, such as a picture or its own private tokens.
        let text = files.saved_text(&files.root().join(".storage").join(&store)).ok().flatten();
        let stored: Value =
            text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        for (key, record) in records(stored.get("data").unwrap_or(&stored)) {
            let mut entity = Entity::default();
            entity.unique_id = ["unique_id", "id"].iter().find_map(|key| word(record, key)).or(key);
            add_definition(owner, "record", entity, record, files, catalog);
        }
    }
}

/// The parts of a definition that stand alone, such as its rules or its devices, each with its key.
/// They are the items of a list, or the values of a map, when all of those have the same keys.
fn records(definition: &Value) -> Vec<(Option<String>, &Value)> {
    let parts: Vec<_> = match definition {
        Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (Some(key.clone()), item)).collect(),
        _ => Vec::new(),
    };
    let shares_a_key = |first: &Value| {
        let mut keys = first.as_object().into_iter().flatten().map(|(key, _)| key);
        keys.any(|key| key != "entity_id" && parts.iter().all(|(_, part)| part.get(key).is_some()))
    };
    match parts.as_slice() {
        [(_, only)] if only.is_array() || only.is_object() => match records(only) {
            inner if inner.len() > 1 => inner,
            _ => parts,
        },
        [(_, first), ..] if shares_a_key(first) => parts,
        _ => vec![(None, definition)],
    }
}

/// Adds `entity` for a definition, if that names any entity.
fn add_definition(
    integration: &str,
    key: &str,
    mut entity: Entity,
    definition: &Value,
    files: &Files,
    catalog: &mut Catalog,
) {
    entity.platform = Some(integration.into());
    entity.stateless = true;
    entity.define(definition.clone());
    if entity.links.is_empty() {
        return;
    }
    if custom::acts_on(integration, files, catalog) == ActsOn::Nothing {
        entity.config = Some(json!({ "calls": [] }));
    }
    catalog.add_stateless(integration, key, entity);
}
