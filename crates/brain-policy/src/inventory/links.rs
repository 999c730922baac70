//! What a definition names. Only the names are kept, since an integration's settings hold its
//! passwords.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Entity;
use crate::ids::{self, is_template};
use crate::integrations::has_default_link;
use crate::json::each_text;
use crate::services::is_action_name;
use crate::template::Mentions;

#[rustfmt::skip]
const HELPER_SETTINGS: &[(&str, &str)] = &[
    ("input_datetime", "has_date"), ("input_datetime", "has_time"),
    ("input_select", "options"), ("select", "options"),
    ("counter", "initial"), ("counter", "minimum"), ("counter", "maximum"),
];

/// The entities, devices and places that a definition names.
fn named_in(definition: &Value) -> BTreeSet<String> {
    let mut links = BTreeSet::new();
    each_text(definition, "", &mut |key, text| {
        let entities = ids::mentioned_in(text).filter(|id| !is_action_name(id));
        links.extend(entities.map(String::from));
        match key {
            _ if is_template(text) => {
                let domains = Mentions::of(text).domains.into_iter();
                links.extend(
                    domains.map(|it| if it.is_empty() { "*".into() } else { format!("{it}.*") }),
                );
            }
            "area_id" | "label_id" => {
                links.extend([format!("{} {text}", key.trim_end_matches("_id"))])
            }
            _ if ids::is_registry_id(text) && !crate::blank::is_secret_key(key) => {
                links.extend([text.into()])
            }
            _ => {}
        }
    });
    links
}

/// The entities that some attribute holds the id of, and nothing else.
pub(super) fn named_by_attributes(attributes: &Value) -> BTreeSet<String> {
    let mut links = BTreeSet::new();
    each_text(attributes, "", &mut |_, text| {
        if ids::is_entity_id(text)
            && ids::is_entity_domain(ids::domain_of(text))
            && !is_action_name(text)
        {
            links.insert(text.into());
        }
    });
    links
}

impl Entity {
    /// Keeps as much of its definition as reach depends on: all of it, the topics of an MQTT
    /// entity, or only the entities that it names.
    pub fn define(&mut self, definition: Value) {
        let platform = self.platform.as_deref().unwrap_or_default();
        if self.needs_config() && !self.stateless {
            self.config = Some(definition);
        } else if platform == "mqtt" {
            let settings = definition.as_object().into_iter().flatten();
            let kept = settings.filter(|(key, _)| crate::mqtt::is_addressing(key));
            let kept: Map<_, _> = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
            self.config = Some(kept.into());
        } else if HELPER_SETTINGS.iter().any(|(domain, _)| *domain == platform) {
            self.keep_settings(&definition);
        } else if has_default_link(platform) {
            self.links.extend(named_in(&definition));
        }
    }

    /// Keeps the settings that bound a helper's state, from its definition or its attributes.
    pub(super) fn keep_settings(&mut self, settings: &Value) {
        let keys = HELPER_SETTINGS.iter().filter(|(domain, _)| *domain == self.domain());
        let kept = keys.filter_map(|(_, key)| Some((key.to_string(), settings.get(key)?.clone())));
        let kept: Map<_, _> = kept.collect();
        // The whole definition of a template select or an MQTT select is wanted in its place.
        if !kept.is_empty() && !self.needs_config() && self.platform.as_deref() != Some("mqtt") {
            self.config = Some(kept.into());
        }
    }

    /// Whether the entities of `integration` are linked to whatever their definitions name. That is
    /// so unless brAIn has an exact model of it, or knows that no change passes through it.
    pub fn is_linked_by_default(integration: &str) -> bool {
        has_default_link(integration)
    }
}
