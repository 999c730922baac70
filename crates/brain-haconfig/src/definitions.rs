//! The entities that YAML defines.

use brain_policy::internal::list;
use serde_json::{Map, Value, json};

use crate::catalog::{Catalog, Definition};
use crate::sections::{Sections, word};
use crate::yaml::Loader;
use crate::{ConfigError, blueprints};

#[rustfmt::skip]
const HELPERS: &[&str] = &[
    "input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text",
    "counter", "timer", "schedule", "alert",
];
/// The keys under which `platform: template` and its like list their entities.
const LEGACY_LISTS: &[&str] =
    &["sensors", "binary_sensors", "switches", "lights", "covers", "fans", "vacuums", "panels"];
/// Keys of a `template:` block that are not a domain of entities.
#[rustfmt::skip]
const BLOCK_KEYS: &[&str] = &[
    "trigger", "triggers", "condition", "conditions", "action", "actions", "variables", "unique_id",
    "name", "default_entity_id", "use_blueprint",
];

pub(crate) fn add(
    sections: &Sections,
    loader: &mut Loader<'_>,
    catalog: &mut Catalog,
) -> Result<(), ConfigError> {
    for (key, config) in sections.named("script") {
        let config = blueprints::expand("script", &config, loader)?;
        catalog.define(keyed("script", &key, word(&config, "alias"), config));
    }
    for (number, config) in sections.items("automation").enumerate() {
        let config = blueprints::expand("automation", config, loader)?;
        catalog.define(Definition {
            domain: "automation",
            platform: "automation",
            unique_id: word(&config, "id"),
            name: word(&config, "alias").or_else(|| Some(format!("automation {number}"))),
            object_id: None,
            config: Some(config),
        });
    }
    for (number, block) in sections.items("template").enumerate() {
        add_template_block(
            number + 1,
            block,
            &blueprints::expand("template", block, loader)?,
            catalog,
        );
    }
    for domain in HELPERS {
        for (key, config) in sections.named(domain) {
            catalog.define(keyed(domain, &key, word(&config, "name"), config));
        }
    }
    for (key, config) in sections.named("group") {
        let config = if config.is_object() { config } else { json!({ "entities": config }) };
        catalog.define(Definition {
            unique_id: None,
            ..keyed("group", &key, word(&config, "name"), config)
        });
    }
    add_meters(sections, catalog);
    for person in sections.items("person") {
        add_person(person, catalog);
    }
    add_scenes(sections, catalog);
    add_platforms(sections, catalog);
    Ok(())
}

/// An entity whose key is both its unique id and the end of its entity id.
fn keyed<'a>(domain: &'a str, key: &str, name: Option<String>, config: Value) -> Definition<'a> {
    let key = Some(key.to_owned());
    Definition {
        domain,
        platform: domain,
        unique_id: key.clone(),
        object_id: key,
        name,
        config: Some(config),
    }
}

/// An entity whose id is made from its name.
fn named<'a>(domain: &'a str, platform: &'a str, config: &Value) -> Definition<'a> {
    let chosen =
        word(config, "default_entity_id").and_then(|id| Some(id.split_once('.')?.1.to_owned()));
    Definition {
        domain,
        platform,
        unique_id: word(config, "unique_id"),
        object_id: chosen.or_else(|| word(config, "object_id")),
        name: word(config, "name").or_else(|| word(config, "friendly_name")),
        config: Some(config.clone()),
    }
}

/// Compensation sensors, and utility meters with a select and a sensor for each tariff.
fn add_meters(sections: &Sections, catalog: &mut Catalog) {
    for config in sections.named("compensation").values() {
        let about = ["source", "attribute"].iter().filter_map(|key| word(config, key));
        let default = format!("Compensation {}", about.collect::<Vec<_>>().join(" "));
        let definition = named("sensor", "compensation", config);
        catalog
            .define(Definition { name: definition.name.clone().or(Some(default)), ..definition });
    }
    for (key, config) in sections.named("utility_meter") {
        let mut define = |domain, object_id: String, ending: &str| {
            let unique_id = word(&config, "unique_id").map(|id| format!("{id}{ending}"));
            let object_id = Some(object_id);
            catalog.define(Definition {
                object_id,
                unique_id,
                ..named(domain, "utility_meter", &config)
            });
        };
        let tariffs = list(config.get("tariffs"));
        match tariffs {
            [] => define("sensor", word(&config, "name").unwrap_or(key.clone()), "_single_tariff"),
            _ => define("select", key.clone(), ""),
        }
        for tariff in tariffs.iter().filter_map(Value::as_str) {
            define("sensor", format!("{key}_{tariff}"), &format!("_{tariff}"));
        }
    }
}

pub(crate) fn add_person(person: &Value, catalog: &mut Catalog) {
    let config = Some(json!({ "device_trackers": list(person.get("device_trackers")) }));
    catalog.define(Definition {
        unique_id: word(person, "id"),
        config,
        ..named("person", "person", person)
    });
}

fn add_scenes(sections: &Sections, catalog: &mut Catalog) {
    for entry in sections.items("scene") {
        let scenes = match word(entry, "platform").as_deref() {
            None => list(Some(entry)),
            Some("homeassistant") => list(entry.get("states")),
            Some(_) => continue,
        };
        for scene in scenes {
            catalog.define(Definition {
                unique_id: word(scene, "id"),
                ..named("scene", "homeassistant", scene)
            });
        }
    }
}

fn add_platforms(sections: &Sections, catalog: &mut Catalog) {
    for (domain, platform, config) in sections.platforms() {
        if let Some(entities) = LEGACY_LISTS.iter().find_map(|key| config.get(key)?.as_object()) {
            add_legacy(domain, platform, entities, catalog);
        } else if (domain, platform) == ("notify", "group") && config.get("services").is_some() {
            let services = list(config.get("services")).iter();
            let names =
                services.filter_map(|each| word(each, "action").or_else(|| word(each, "service")));
            let entities: Vec<_> = names.map(|name| format!("notify.{name}")).collect();
            let ids = list(config.get("services")).iter();
            let ids: Vec<_> =
                ids.filter_map(|each| each.pointer("/data/data/notification_id")).collect();
            catalog.define(Definition {
                config: Some(json!({ "entities": entities, "notification_ids": ids })),
                ..named(domain, platform, config)
            });
        } else if !matches!(
            (domain, platform),
            ("scene", "homeassistant") | ("tts" | "automation", _)
        ) {
            let definition = named(domain, platform, config);
            let name = definition.name.clone().or_else(|| default_name(domain, platform));
            // A notifier's action is named after it, and it has no unique id.
            let name = name.or_else(|| (domain == "notify").then(|| "notify".into()));
            if name.is_some() || definition.unique_id.is_some() {
                catalog.define(Definition { name, ..definition });
            }
        }
    }
    for platform in ["mqtt", "command_line"] {
        for (domain, entries) in sections.items(platform).filter_map(Value::as_object).flatten() {
            for config in list(Some(entries)).iter().filter(|config| config.get("name").is_some()) {
                catalog.define(named(domain, platform, config));
            }
        }
    }
    for config in sections.items("generic_hygrostat") {
        let definition = named("humidifier", "generic_hygrostat", config);
        let name =
            definition.name.clone().or_else(|| default_name("humidifier", "generic_hygrostat"));
        catalog.define(Definition { name, ..definition });
    }
    for tv in sections.items("panasonic_viera") {
        let config = Some(json!({ "turn_on": tv.get("turn_on_action") }));
        catalog.define(Definition { config, ..named("media_player", "panasonic_viera", tv) });
    }
}

fn default_name(domain: &str, platform: &str) -> Option<String> {
    Some(match platform {
        "group" => format!("{domain} group"),
        "template" => format!("template {domain}"),
        "switch" => "light switch".into(),
        "manual" => "HA alarm".into(),
        "generic_thermostat" | "generic_hygrostat" | "wake_on_lan" | "flux" => platform.into(),
        _ => return None,
    })
}

fn add_legacy(domain: &str, platform: &str, entities: &Map<String, Value>, catalog: &mut Catalog) {
    for (key, config) in entities {
        catalog
            .define(Definition { object_id: Some(key.clone()), ..named(domain, platform, config) });
    }
}

fn add_template_block(number: usize, written: &Value, block: &Value, catalog: &mut Catalog) {
    let either =
        |plural: &str| block.get(plural).or_else(|| block.get(plural.trim_end_matches('s')));
    let shared = [("triggers", either("triggers")), ("conditions", either("conditions"))];
    let from_blueprint = written.get("use_blueprint").is_some();
    if let Some(actions) = either("actions") {
        let mut config = json!({ "actions": actions, "variables": block.get("variables") });
        add_keys(&mut config, shared);
        let object_id = Some(format!("block_{number}"));
        catalog.define(Definition {
            domain: "template",
            platform: "template",
            object_id,
            config: Some(config),
            ..Definition::default()
        });
    }
    let sections = block.as_object().into_iter().flatten();
    for (domain, entries) in sections.filter(|(key, _)| !BLOCK_KEYS.contains(&key.as_str())) {
        if let (Some(domain @ ("sensor" | "binary_sensor")), Value::Object(entities)) =
            (domain.strip_suffix('s'), entries)
        {
            let mut entities = entities.clone();
            for config in entities.values_mut() {
                add_keys(config, shared);
            }
            add_legacy(domain, "template", &entities, catalog);
            continue;
        }
        for entry in list(Some(entries))
            .iter()
            .flat_map(|entry| list(Some(entry)))
            .filter(|entry| entry.is_object())
        {
            let mut config = entry.clone();
            add_keys(&mut config, shared);
            add_keys(&mut config, [("actions", either("actions"))]);
            if from_blueprint {
                add_keys(
                    &mut config,
                    ["name", "unique_id", "default_entity_id"].map(|key| (key, block.get(key))),
                );
            }
            let variables =
                [block, entry].map(|owner| owner.get("variables").and_then(Value::as_object));
            let variables: Map<_, _> =
                variables.into_iter().flatten().flat_map(Map::clone).collect();
            add_keys(
                &mut config,
                [("variables", Some(&variables.into()).filter(|all| **all != json!({})))],
            );
            let mut definition = named(domain, "template", &config);
            if let Some(prefix) = word(block, "unique_id").filter(|_| !from_blueprint) {
                definition.unique_id = definition.unique_id.map(|own| format!("{prefix}-{own}"));
            }
            catalog.define(definition);
        }
    }
}

fn add_keys<'a>(config: &mut Value, keys: impl IntoIterator<Item = (&'a str, Option<&'a Value>)>) {
    if let Value::Object(config) = config {
        config
            .extend(keys.into_iter().filter_map(|(key, value)| Some((key.into(), value?.clone()))));
    }
}
