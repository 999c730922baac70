//! How a change can pass through each integration. `integrations.txt` has the list.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::house::{EntityNode, House};

/// What an integration does with the entities that its definition names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// brAIn has its own model of it.
    Exact,
    Follows,
    /// It follows them, and may act on them. This holds for any integration that is not listed.
    Drives,
    Unrelated,
}

/// Custom integrations whose own files are read, or which only list entities.
const CUSTOM: &[(&str, Class)] = &[
    ("alarmo", Class::Exact),
    ("nodered", Class::Exact),
    ("hacs", Class::Unrelated),
    ("watchman", Class::Unrelated),
    (crate::reserved::INTEGRATION, Class::Unrelated),
];

static CLASSES: LazyLock<FxHashMap<&str, Class>> = LazyLock::new(|| {
    let core = include_str!("integrations.txt").lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let domain = words.next().filter(|word| !word.starts_with('#'))?;
        let class = match words.next()? {
            "exact" => Class::Exact,
            "follows" => Class::Follows,
            "none" => Class::Unrelated,
            _ => Class::Drives,
        };
        Some((domain, class))
    });
    core.chain(CUSTOM.iter().copied()).collect()
});

pub(crate) fn class_of(integration: &str) -> Class {
    CLASSES.get(integration).copied().unwrap_or(Class::Drives)
}

/// Whether its entities are linked to whatever their definitions name.
pub(crate) fn has_default_link(integration: &str) -> bool {
    // The owner's own commands and requests can't be seen into, and what they name is all there is.
    let is_code = matches!(integration, "shell_command" | "rest_command" | "command_line" | "rest");
    is_code || matches!(class_of(integration), Class::Follows | Class::Drives)
}

/// The kinds of entity for which it is known which integrations can provide them.
const DEVICES: &[&str] = &["alarm_control_panel", "button", "cover", "lock", "switch", "valve"];

/// What the source of each core integration with actions shows: `calls`, and kinds of device.
static SOURCES: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let lines = include_str!("integrations_with_actions.txt").lines();
    let lines = lines.filter(|line| !line.starts_with('#')).map(str::split_whitespace);
    lines.filter_map(|mut words| Some((words.next()?, words.collect()))).collect()
});

impl House {
    /// What the source of a custom integration shows, if the config folder has it.
    fn custom_source(&self, integration: &str) -> Option<&EntityNode> {
        self.entity_node(&format!("custom_components.{integration}"))
    }

    /// Whether the actions of `integration` can reach only its own entities and those that it
    /// names.
    pub(crate) fn keeps_to_itself(&self, integration: &str) -> bool {
        let has_entities =
            self.has_registry() && self.of_platform(integration).any(|it| !it.record.stateless);
        match (
            self.custom_source(integration).map(|it| it.setting("acts_on")),
            SOURCES.get(integration),
        ) {
            (Some(acts_on), _) => match acts_on.as_text() {
                Some("nothing") => true,
                Some("others") => has_entities,
                _ => false,
            },
            (None, Some(signs)) => {
                !signs.contains(&"calls") || class_of(integration) != Class::Drives || has_entities
            }
            (None, None) => has_entities,
        }
    }

    /// Whether an entity of `domain` could belong to `integration`.
    pub(crate) fn could_provide(&self, integration: &str, domain: &str) -> bool {
        match (self.custom_source(integration), SOURCES.get(integration)) {
            _ if !DEVICES.contains(&domain) => true,
            (Some(source), _) => source
                .setting("provides")
                .items()
                .is_none_or(|files| files.contains(&domain.into())),
            (None, signs) => signs.is_none_or(|signs| signs.contains(&domain)),
        }
    }
}
