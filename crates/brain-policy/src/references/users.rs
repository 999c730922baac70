//! The things that refer to others, and what the owner calls them.

use super::Dashboard;
use crate::ids::object_of;
use crate::inventory::Entity;
use crate::json::text;

/// Something whose configuration refers to something else.
#[derive(Debug, Clone, Copy)]
pub enum User<'h> {
    /// An automation, script, scene, group or helper, or what stands for another program's settings.
    Entity(&'h Entity),
    /// A dashboard.
    Dashboard(&'h Dashboard),
}

/// Where a user's configuration is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// In Home Assistant's YAML.
    Yaml,
    /// In a helper that was made in Home Assistant's interface.
    Helper,
    /// In a dashboard.
    Dashboard,
    /// In the settings or the files of an integration or of another program.
    Elsewhere,
}

impl<'h> User<'h> {
    /// Its entity, unless it is a dashboard.
    pub fn entity(self) -> Option<&'h Entity> {
        match self {
            Self::Entity(entity) => Some(entity),
            Self::Dashboard(_) => None,
        }
    }

    /// Where its configuration is kept.
    pub fn source(self) -> Source {
        match self.entity() {
            None => Source::Dashboard,
            Some(entity) if entity.domain() == "intent_script" => Source::Yaml,
            Some(entity) if entity.stateless => Source::Elsewhere,
            Some(entity) if entity.config_entry_id.is_none() => Source::Yaml,
            Some(entity) if entity.is_helper() => Source::Helper,
            Some(_) => Source::Elsewhere,
        }
    }

    /// Such as `the automation “Hall on”`.
    pub fn in_words(self) -> String {
        let entity = match self {
            Self::Entity(entity) => entity,
            Self::Dashboard(dashboard) => return format!("the dashboard “{}”", dashboard.title),
        };
        let key = object_of(&entity.entity_id);
        let name = entity.name.as_ref().map_or(entity.entity_id.clone(), |it| format!("“{it}”"));
        match (entity.domain(), entity.platform.as_deref().unwrap_or_default()) {
            (domain @ ("automation" | "script" | "scene" | "group" | "person" | "alert"), _)
                if !entity.stateless =>
            {
                format!("the {domain} {name}")
            }
            ("template", _) => format!("the actions of template {}", key.replace('_', " ")),
            ("intent_script", _) => format!("the intent script “{key}”"),
            ("node_red", _) => format!("the Node-RED flow “{key}”"),
            ("custom_templates", _) => {
                let file = entity.config.as_ref().and_then(|config| text(config, "file"));
                format!("the file custom_templates/{}", file.unwrap_or(key))
            }
            ("appdaemon" | "pyscript" | "esphome", _) if entity.config_entry_id.is_none() => {
                format!("the file {}", entity.name.as_deref().unwrap_or(key))
            }
            (integration, _) if entity.stateless => format!("the settings of {integration}"),
            (_, "group") => format!("the group {name}"),
            (domain, "template") => format!("the template {} {name}", domain.replace('_', " ")),
            (_, "scheduler") => format!("the schedule {name}"),
            _ => format!("the helper {name}"),
        }
    }
}
