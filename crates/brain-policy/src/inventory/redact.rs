//! Takes secrets out of an inventory. What is taken out becomes unknown, which never loosens a
//! decision about a target.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Inventory, UNKNOWN_VALUE};
use crate::ids;
use crate::json::{each_text, first};
use crate::services::{Kind, classify};
use crate::template::{Mentions, is_template};
use crate::words::snake_case;

/// A key with one of these as a word holds a secret, and a template with one may.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "code", "codes", "usercode", "passcode", "pin", "pins", "pincode", "password", "passwd", "pass",
    "passphrase", "secret", "token", "key", "apikey", "auth", "authorization", "bearer",
    "credentials", "pwd", "psk", "keys", "mac", "host", "email", "payload", "command", "url", "uri",
    "headers", "latitude", "longitude",
];
/// Prose that reach does not depend on.
const PROSE: &[&str] = &["description", "note", "fields", "metadata", "example", "icon", "picture"];
/// Data of an action whose text is kept, because triggers or targets depend on it.
#[rustfmt::skip]
const KEPT_DATA: &[&str] = &[
    "entity_id", "device_id", "area_id", "floor_id", "label_id", "exclude", "entities", "variables",
    "add_entities", "remove_entities", "snapshot_entities", "scene_id", "object_id", "option",
    "value", "hvac_mode", "preset_mode", "temperature", "target_temp_high", "target_temp_low",
    "position", "tilt_position", "percentage", "humidity", "brightness", "brightness_pct",
    "brightness_step", "brightness_step_pct", "volume_level", "media_player_entity_id",
    "media_player", "group_members", "skip_condition",
];
/// Shorter values turn up by chance inside ids and templates.
const SHORTEST_SECRET: usize = 3;
const SHORTEST_CODE: usize = 4;
const DIGEST_PREFIX: &str = "sha256:";

/// What an export holds in place of a webhook id: enough to recognise it, not to call it.
pub(crate) fn webhook_digest(webhook_id: &str) -> String {
    let digest = Sha256::digest(webhook_id);
    digest.iter().take(8).fold(DIGEST_PREFIX.to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

impl Inventory {
    pub(super) fn redacted(&self) -> Self {
        let mut house = self.clone();
        // A zone's configuration is where it lies.
        for zone in house.entities.iter_mut().filter(|it| it.domain() == "zone") {
            zone.config = None;
        }
        let mut secrets = Secrets(BTreeSet::new());
        for secret in std::mem::take(&mut house.secrets).iter() {
            secrets.add(secret);
        }
        for config in house.entities.iter().filter_map(|entity| entity.config.as_ref()) {
            secrets.collect(config);
        }
        let places = [&house.floors, &house.areas, &house.labels].into_iter().flatten();
        for id in places.map(|place| &place.id).chain(house.devices.iter().map(|device| &device.id))
        {
            secrets.0.remove(id);
        }
        let registered = house.entities.iter().filter_map(|entity| entity.registry_id.clone());
        let known: BTreeSet<_> =
            registered.chain(house.devices.iter().map(|it| it.id.clone())).collect();
        for entity in &mut house.entities {
            // A key can look just like a registry id.
            entity.links.retain(|link| !ids::is_registry_id(link) || known.contains(link));
            // Integrations build unique ids from serial numbers, addresses and even keys.
            if !matches!(entity.domain(), "script" | "automation" | "scene") {
                entity.unique_id = None;
            }
            entity.name.take_if(|name| secrets.appear_in(name) || has_code(name));
            if let Some(config) = &mut entity.config {
                secrets.clean(config);
            }
        }
        house
    }
}

struct Secrets(BTreeSet<String>);

fn words(text: &str) -> impl Iterator<Item = String> {
    let words: Vec<_> =
        snake_case(text).split(|c: char| !c.is_ascii_alphanumeric()).map(Into::into).collect();
    words.into_iter()
}

fn speaks_of_secrets(text: &str) -> bool {
    words(text).any(|word| SECRET_WORDS.contains(&word.as_str()))
}

fn is_secret_key(key: &str) -> bool {
    !ids::is_entity_id(key)
        && !key.ends_with("_topic")
        && (key == "tag_id" || speaks_of_secrets(key))
}

/// A run of digits that could be a door code, or of letters and digits that could be a token.
fn has_code(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let random = word.len() >= 20 && digits >= 3 && !word.contains('_');
        (digits >= SHORTEST_CODE && digits == word.len()) || (random && !ids::is_registry_id(word))
    })
}

/// A URL, an email address, or an IP or MAC address.
fn is_address(text: &str) -> bool {
    let numbered = |word: &str, separator, parts| {
        word.split(separator).count() == parts
            && word
                .split(separator)
                .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    text.contains("://")
        || text
            .split([' ', '\'', '"'])
            .any(|word| word.contains('@') || numbered(word, '.', 4) || numbered(word, ':', 6))
}

/// An unknown value that still mentions the entities that `value` did, so that they stay watched.
fn blanked(value: &Value) -> Value {
    let mut mentioned = BTreeSet::new();
    each_text(value, "", &mut |_, text| mentioned.extend(ids::mentioned_in(text)));
    let mut arguments: Vec<_> = mentioned.iter().map(|id| format!("'{id}'")).collect();
    each_text(value, "", &mut |_, text| {
        if is_template(text) {
            let mentions = Mentions::of(text);
            let lists = mentions.domains.iter().map(|domain| format!("states.{domain}"));
            arguments.extend(lists.map(|list| list.trim_end_matches('.').to_owned()));
            if mentions.reads_indirectly() {
                arguments.push("states".to_owned());
            }
            let reads_a_variable = !mentions.entity_arguments.is_empty();
            if reads_a_variable {
                arguments.push("states(brain_unknown())".to_owned());
            }
        }
    });
    UNKNOWN_VALUE.replace("()", &format!("({})", arguments.join(", "))).into()
}

impl Secrets {
    fn add(&mut self, secret: &str) {
        let is_structure = !ids::named_by(secret).is_empty()
            && ids::named_by(secret).iter().all(|id| ids::is_entity_domain(ids::domain_of(id)));
        if secret.len() >= SHORTEST_SECRET && !is_structure && !secret.starts_with(DIGEST_PREFIX) {
            self.0.insert(secret.to_owned());
        }
    }

    /// Learns the values under secret keys, since the same code is often compared elsewhere.
    fn collect(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.collect(item)),
            Value::Object(map) => {
                for (key, item) in map.iter().filter(|(key, _)| !PROSE.contains(&key.as_str())) {
                    // A command or a payload is blanked where it stands, but is often a word like
                    // `open`.
                    let is_reused =
                        is_secret_key(key) && !["command", "payload"].contains(&key.as_str());
                    if key == "webhook_id" || is_reused {
                        self.collect_secret(item)
                    } else {
                        self.collect(item)
                    }
                }
            }
            _ => {}
        }
    }

    /// Learns all that stands under a secret key, however deep.
    fn collect_secret(&mut self, value: &Value) {
        match value {
            Value::String(text) if !is_template(text) => self.add(text),
            Value::Number(number) => self.add(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.collect_secret(item)),
            Value::Object(map) => {
                for (_, item) in map.iter().filter(|(key, _)| !PROSE.contains(&key.as_str())) {
                    self.collect_secret(item);
                }
            }
            _ => {}
        }
    }

    /// Whether one stands in `text` as a whole word.
    fn appear_in(&self, text: &str) -> bool {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        self.0.iter().any(|secret| {
            text.match_indices(secret.as_str()).any(|(at, _)| {
                let before = text.get(..at).is_some_and(|before| before.ends_with(in_word));
                let after = text.get(at + secret.len()..).is_some_and(|t| t.starts_with(in_word));
                !before && !after
            })
        })
    }

    fn clean(&self, value: &mut Value) {
        let is_secret = match &mut *value {
            Value::String(text) if self.0.contains(text) => true,
            Value::String(text) if !ids::named_by(text).is_empty() => false,
            Value::String(text) => {
                let compares_secret = is_template(text) && speaks_of_secrets(text);
                self.appear_in(text) || has_code(text) || is_address(text) || compares_secret
            }
            Value::Number(number) => {
                self.0.contains(&number.to_string()) || has_code(&number.to_string())
            }
            Value::Array(items) => return items.iter_mut().for_each(|item| self.clean(item)),
            Value::Object(map) => return self.clean_map(map),
            _ => false,
        };
        if is_secret {
            *value = blanked(value);
        }
    }

    fn clean_map(&self, map: &mut Map<String, Value>) {
        let step = Value::Object(map.clone());
        // A text helper may be a keypad or hold a password, and the API does not always say.
        let targets = [
            step.get("entity_id"),
            step.pointer("/target/entity_id"),
            step.pointer("/data/entity_id"),
        ];
        if targets.into_iter().flat_map(crate::json::texts).any(|id| id.starts_with("input_text."))
        {
            let data = map.get_mut("data").and_then(|data| data.get_mut("value"));
            if let Some(value) = data {
                *value = blanked(value);
            }
            let compared = map.iter_mut().filter(|(key, value)| {
                ["state", "to", "from"].contains(&key.as_str()) && !value.is_null()
            });
            for (_, value) in compared {
                *value = blanked(value);
            }
        }
        let action =
            first(&step, &["action", "service", "service_template"]).and_then(Value::as_str);
        // A script's data are its variables, and any of them may name a target.
        let takes_variables = |action: &str| match action.split_once('.') {
            Some((domain, service)) if !is_template(action) => {
                classify(domain, service) == Kind::Script
            }
            _ => true,
        };
        let has_plain_data = action.is_some_and(|action| !takes_variables(action));
        let is_step_or_entity =
            map.keys().any(|key| ["sequence", "actions", "entities"].contains(&key.as_str()));
        map.retain(|key, _| {
            !(PROSE.contains(&key.as_str()) && (is_step_or_entity || action.is_some()))
        });
        for (key, value) in map.iter_mut() {
            match (key.as_str(), &mut *value) {
                ("webhook_id", Value::String(id)) if id.starts_with(DIGEST_PREFIX) => {}
                ("webhook_id", Value::String(id)) if !is_template(id) => *id = webhook_digest(id),
                ("webhook_id", _) => *value = blanked(value),
                ("id", _) if is_step_or_entity => {}
                ("data" | "data_template", Value::Object(data)) if has_plain_data => {
                    self.clean_data(data);
                }
                (_, Value::Bool(_) | Value::Null) => {}
                _ if is_secret_key(key) => *value = blanked(value),
                _ => self.clean(value),
            }
        }
        if map.keys().any(|key| self.appear_in(key) || has_code(key) && !ids::is_entity_id(key)) {
            let kept = Value::Object(std::mem::take(map));
            map.insert(UNKNOWN_VALUE.into(), blanked(&kept));
        }
    }

    /// Messages, payloads and commands can hold anything, so only what reach needs is kept.
    fn clean_data(&self, data: &mut Map<String, Value>) {
        for (key, value) in data.iter_mut() {
            let only_ids = crate::json::list(Some(value)).iter().all(|item| {
                item.as_str().is_some_and(|id| {
                    ids::is_entity_domain(ids::domain_of(id)) && ids::is_entity_id(id)
                })
            });
            if KEPT_DATA.contains(&key.as_str()) || only_ids || value.is_boolean() {
                self.clean(value);
            } else {
                *value = UNKNOWN_VALUE.into();
            }
        }
    }
}
