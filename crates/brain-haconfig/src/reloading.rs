//! What Home Assistant has to read again after a change to its YAML.

use std::collections::BTreeSet;
use std::path::Path;

use brain_policy::Entity;
use serde_json::Value;

use crate::ConfigError;
use crate::files::{Files, real_path};
use crate::reading::{Reading, Sources, read_sections};
use crate::revision::{Revised, Sides};
use crate::sections::Sections;
use crate::yaml::Loader;

/// The action that reloads all that can be reloaded.
pub const RELOAD_ALL: &str = "homeassistant.reload_all";

/// What it takes for a change to come into effect.
#[derive(Debug, Default)]
pub struct Reloads {
    /// Such as `automation.reload`. An integration that lacks its action needs a restart.
    pub actions: BTreeSet<String>,
    /// Each entity whose definition changes, as it will be. One that goes has no `config`.
    pub redefined: Vec<Entity>,
}

/// Whether two readings are of one entity. Without the registry, its id is only a guess.
pub fn is_same_entity(one: &Entity, other: &Entity) -> bool {
    match (&one.unique_id, &other.unique_id) {
        (Some(own), Some(others)) => own == others && one.domain() == other.domain(),
        _ => one.entity_id == other.entity_id,
    }
}

/// Fails if the folder could not be read after the change.
pub fn reloads_for(folder: &Path, changed: &[Revised]) -> Result<Reloads, ConfigError> {
    let Sides { before, after, .. } = Sides::read(&Files::new(folder)?, changed, Sources::Skip);
    let after = after?;
    let Ok(before) = before else {
        // There is no telling what Home Assistant last loaded.
        let actions = [RELOAD_ALL.into()].into();
        return Ok(Reloads { actions, redefined: Vec::new() });
    };
    let [old, new] = [&before, &after].map(|it| parts_by_integration(&it.sections));
    let differing = old.iter().filter(|it| !new.contains(it));
    let differing = differing.chain(new.iter().filter(|it| !old.contains(it)));
    let mut actions: BTreeSet<_> = differing.map(|(name, _)| action_of(name)).collect();
    actions.extend(changed.iter().filter_map(|file| action_for_file(&file.path)));
    Ok(Reloads { actions, redefined: redefined(&before, &after) })
}

/// Each piece of the configuration, with the integration that loads it. For an entry such as
/// `sensor: [{platform: template}]`, that is the platform.
fn parts_by_integration(sections: &Sections) -> Vec<(&str, &Value)> {
    let is_own = |domain: &str| matches!(domain, "automation" | "script" | "scene");
    let platforms: Vec<_> = sections.platforms().filter(|(domain, ..)| !is_own(domain)).collect();
    let has_platforms = |name: &str| platforms.iter().any(|(domain, ..)| *domain == name);
    let is_empty = |part: &Value| part.as_array().is_some_and(Vec::is_empty);
    let whole = sections.all().filter(|(name, part)| !has_platforms(name) && !is_empty(part));
    whole.chain(platforms.iter().map(|(_, platform, entry)| (*platform, *entry))).collect()
}

fn action_of(integration: &str) -> String {
    match integration {
        "homeassistant" => "homeassistant.reload_core_config".into(),
        "frontend" => "frontend.reload_themes".into(),
        _ => format!("{integration}.reload"),
    }
}

/// Files that Home Assistant reads although the configuration does not include them.
fn action_for_file(path: &Path) -> Option<String> {
    let mut folders = path.parent()?.iter().filter_map(|part| part.to_str());
    match folders.next()? {
        "blueprints" => folders.next().map(action_of),
        "custom_templates" => Some("homeassistant.reload_custom_templates".into()),
        "python_scripts" => Some(action_of("python_script")),
        _ => None,
    }
}

fn redefined(before: &Reading, after: &Reading) -> Vec<Entity> {
    let in_yaml = |it: &&Entity| it.config.is_some() && it.config_entry_id.is_none();
    let [old, new] =
        [before, after].map(|it| Vec::from_iter(it.inventory.entities.iter().filter(in_yaml)));
    let is_changed = |entity: &&&Entity| {
        !old.iter().any(|other| is_same_entity(entity, other) && entity.config == other.config)
    };
    let mut all: Vec<_> = new.iter().filter(is_changed).copied().cloned().collect();
    for entity in old.iter().filter(|it| !new.iter().any(|other| is_same_entity(it, other))) {
        all.push_mut((*entity).clone()).config = None;
    }
    all
}

/// Whether the configuration takes in the file at `path`, or would if it were there.
pub fn includes(folder: &Path, path: &Path) -> Result<bool, ConfigError> {
    let files = Files::new(folder)?.with(std::iter::empty());
    read_sections(&files, &mut Loader::new(&files))?;
    let path = real_path(&files.root().join(path));
    Ok(files.into_consulted().contains(&path))
}

/// What Home Assistant would make of `text` as the file at `path`.
pub fn parse_as(folder: &Path, path: &Path, text: &str) -> Result<Value, ConfigError> {
    let files = Files::new(folder)?;
    let path = files.root().join(path);
    let files = files.with([(path.clone(), Some(text))].into_iter());
    Ok(Loader::new(&files).load(&path)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAIN: &str = "automation: !include automations.yaml\nsensor: !include sensors.yaml\n";
    const PORCH: &str = "- id: porch\n  triggers: []\n  actions: []\n";

    fn folder() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let files = [("configuration", MAIN), ("automations", PORCH), ("sensors", "[]")];
        for (name, text) in files {
            std::fs::write(folder.path().join(format!("{name}.yaml")), text).unwrap();
        }
        folder
    }

    #[test]
    fn only_what_changes_is_reloaded() {
        let folder = folder();
        let reloads = |path: &str, before: &str, after: &str| {
            let file = Revised::file(path.into(), Some(before.into()), Some(after.into()));
            reloads_for(folder.path(), &[file]).unwrap()
        };
        let actions = |path, before, after| Vec::from_iter(reloads(path, before, after).actions);
        assert!(reloads("automations.yaml", PORCH, &format!("# x\n{PORCH}")).actions.is_empty());
        let [gone] = &reloads("automations.yaml", PORCH, "[]").redefined[..] else { panic!() };
        assert_eq!((gone.unique_id.as_deref(), &gone.config), (Some("porch"), &None));
        assert_eq!(actions("automations.yaml", PORCH, "[]"), ["automation.reload"]);
        assert_eq!(actions("sensors.yaml", "[]", "- platform: min_max"), ["min_max.reload"]);
        assert_eq!(actions("blueprints/script/a.yaml", "", "a: 1"), ["script.reload"]);
        assert_eq!(actions("automations.yaml", "[", PORCH), ["homeassistant.reload_all"]);
        assert!(actions("www/notes.txt", "a", "b").is_empty());
    }

    #[test]
    fn a_file_is_included_only_if_the_configuration_names_it() {
        let folder = folder();
        assert!(includes(folder.path(), Path::new("automations.yaml")).unwrap());
        assert!(!includes(folder.path(), Path::new("scripts.yaml")).unwrap());
    }
}
