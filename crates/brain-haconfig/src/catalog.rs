//! Gives each thing that the configuration defines its entity id.

use std::collections::{HashMap, HashSet};

use brain_policy::Entity;
use serde_json::Value;

/// An entity as the configuration defines it.
#[derive(Default)]
pub(crate) struct Definition<'a> {
    pub(crate) domain: &'a str,
    pub(crate) platform: &'a str,
    pub(crate) unique_id: Option<String>,
    /// What its id is made from, when the registry does not say.
    pub(crate) object_id: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) config: Option<Value>,
}

pub(crate) struct Catalog {
    entities: Vec<Entity>,
    taken: HashSet<String>,
    /// By domain, platform and unique id.
    registered: HashMap<[String; 3], usize>,
    /// The next suffix to try for an id, so that many equal names take linear time.
    suffixes: HashMap<String, usize>,
    /// For each integration whose source has been read, whether it may act on other entities.
    pub(crate) acting: HashMap<String, crate::custom::ActsOn>,
}

impl Catalog {
    pub(crate) fn new(registry: Vec<Entity>) -> Self {
        let key = |entity: &Entity| {
            Some([entity.domain().into(), entity.platform.clone()?, entity.unique_id.clone()?])
        };
        Self {
            taken: registry.iter().map(|entity| entity.entity_id.clone()).collect(),
            registered: registry
                .iter()
                .enumerate()
                .filter_map(|(at, entity)| Some((key(entity)?, at)))
                .collect(),
            suffixes: HashMap::new(),
            acting: HashMap::new(),
            entities: registry,
        }
    }

    pub(crate) fn into_entities(self) -> Vec<Entity> {
        self.entities
    }

    pub(crate) fn entities_mut(&mut self) -> impl Iterator<Item = &mut Entity> {
        self.entities.iter_mut()
    }

    pub(crate) fn define(&mut self, definition: Definition<'_>) {
        let Definition { domain, platform, unique_id, object_id, name, config } = definition;
        let name = name.filter(|name| !name.contains("{{") && !name.contains("{%"));
        let registered_as =
            unique_id.clone().or_else(|| self.borrowed_unique_id(platform, config.as_ref()?));
        let key = registered_as.map(|id| [domain.into(), platform.into(), id]);
        // A second definition with the same unique id becomes an entity of its own.
        let at = key.and_then(|key| self.registered.remove(&key)).unwrap_or_else(|| {
            let by_unique_id = unique_id.as_ref().map(|id| format!("{platform}_{id}"));
            let wanted = object_id
                .or(name.clone())
                .or(by_unique_id)
                .unwrap_or_else(|| "unnamed_device".into());
            let wanted = format!("{domain}.{}", slugify(&wanted));
            if unique_id.is_none()
                && let Some(at) = self.registered_by_name(&wanted, platform)
            {
                return at;
            }
            let mut entity = Entity::new(self.free_id(wanted));
            entity.platform = Some(platform.into());
            entity.unique_id = unique_id;
            // Grow in small steps. Doubling a large registry's vector would waste megabytes on a
            // few more entities.
            if self.entities.len() == self.entities.capacity() {
                self.entities.reserve_exact(self.entities.len() / 16 + 16);
            }
            self.entities.push(entity);
            self.entities.len() - 1
        });
        let Some(entity) = self.entities.get_mut(at) else { return };
        let class =
            config.as_ref().and_then(|config| crate::sections::word(config, "device_class"));
        entity.device_class = entity.device_class.take().or(class);
        entity.name = entity.name.take().or(name);
        entity.config = None;
        if let Some(config) = config {
            entity.define(config);
        }
    }

    /// Adds a piece of configuration that has no entity. Its id is made from `key`.
    pub(crate) fn add_stateless(&mut self, integration: &str, key: &str, mut entity: Entity) {
        entity.entity_id = self.free_id(format!("{integration}.{}", slugify(key)));
        entity.platform = Some(integration.into());
        entity.stateless = true;
        self.entities.push(entity);
    }

    /// Adds something that runs like an automation, and has no entity.
    pub(crate) fn add_automation(&mut self, integration: &str, key: &str, config: Value) {
        let mut entity = Entity::default();
        entity.config = Some(config);
        self.add_stateless(integration, key, entity);
    }

    /// The entity id and unique id of each entity that an integration provides.
    pub(crate) fn of_platform(&self, platform: &str) -> Vec<(String, Option<String>)> {
        let own = self
            .entities
            .iter()
            .filter(|it| it.platform.as_deref() == Some(platform) && !it.stateless);
        own.map(|entity| (entity.entity_id.clone(), entity.unique_id.clone())).collect()
    }

    /// A light made from a switch is registered under the switch's unique id.
    fn borrowed_unique_id(&self, platform: &str, config: &Value) -> Option<String> {
        let switch = crate::sections::word(config, "entity_id").filter(|_| platform == "switch")?;
        self.entities
            .iter()
            .find(|entity| entity.entity_id.eq_ignore_ascii_case(&switch))?
            .unique_id
            .clone()
    }

    /// The registry's entry for a definition with no unique id, whose integration made one up.
    fn registered_by_name(&mut self, entity_id: &str, platform: &str) -> Option<usize> {
        if !self.taken.contains(entity_id) {
            return None;
        }
        let entity = self.entities.iter().find(|entity| entity.entity_id == entity_id)?;
        let makes_one_up =
            !matches!(platform, "automation" | "homeassistant" | "template" | "group");
        let key = [
            entity.domain().into(),
            platform.into(),
            entity.unique_id.clone().filter(|_| makes_one_up)?,
        ];
        self.registered.remove(&key)
    }

    fn free_id(&mut self, wanted: String) -> String {
        let suffix = self.suffixes.entry(wanted.clone()).or_insert(1);
        let mut id = wanted.clone();
        while !self.taken.insert(id.clone()) {
            *suffix += 1;
            id = format!("{wanted}_{suffix}");
        }
        id
    }
}

/// Home Assistant's `slugify`.
pub(crate) fn slugify(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut plain = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_digit =
            |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(char::is_ascii_digit);
        match letter {
            ',' if is_digit(at.checked_sub(1)) && is_digit(Some(at + 1)) => {}
            _ if letter.is_ascii() => plain.push(letter),
            // Home Assistant's transliteration drops emoji, where deunicode would spell them out.
            '\u{2600}'..='\u{27bf}' | '\u{fe00}'..='\u{fe0f}' | '\u{10000}'.. => {}
            _ => plain
                .push_str(&deunicode::deunicode_char(letter).unwrap_or_default().replace('\'', "")),
        }
    }
    let words: Vec<_> =
        plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unknown".into() } else { words.join("_").to_ascii_lowercase() }
}
