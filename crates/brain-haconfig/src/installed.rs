//! Finds the files of Alarmo, Scheduler and Node-RED, and adds what they do.

use std::path::{Path, PathBuf};

use brain_policy::Entity;
use serde_json::Value;

use crate::ConfigError;
use crate::apps::{Translated, alarmo, node_red, scheduler};
use crate::catalog::{Catalog, Definition};
use crate::files::{Files, saved_in};
use crate::storage::store;

const ALARMO: &str = "alarmo.storage";
const SCHEDULER: &str = "scheduler.storage";

pub(crate) fn add(
    files: &Files,
    catalog: &mut Catalog,
    gaps: &mut Vec<String>,
) -> Result<(), ConfigError> {
    if let Some(data) = store(files, ALARMO)? {
        let automations = alarmo::automations(&data, &catalog.of_platform("alarmo"));
        add_automations("alarmo", automations, catalog);
    }
    for schedule in store(files, SCHEDULER)?.iter().flat_map(scheduler::schedules) {
        catalog.define(Definition {
            domain: "switch",
            platform: "scheduler",
            object_id: Some(format!(
                "schedule {}",
                schedule.name.as_ref().unwrap_or(&schedule.key)
            )),
            unique_id: Some(schedule.key),
            name: schedule.name,
            config: Some(schedule.config),
        });
    }
    for path in flow_files(files.root()) {
        match files.saved_text(&path) {
            Ok(Some(text)) => add_flows(&text, &files.name(&path), catalog, gaps),
            Ok(None) => {}
            Err(error) => gaps.push(format!(
                "Node-RED's flows can't be read, so they are not followed: {error}."
            )),
        }
    }
    Ok(())
}

fn add_flows(text: &str, file: &str, catalog: &mut Catalog, gaps: &mut Vec<String>) {
    match serde_json::from_str::<Value>(text) {
        Ok(flows) => add_automations(
            "nodered",
            node_red::flows(&flows, &catalog.of_platform("nodered")),
            catalog,
        ),
        Err(error) => {
            gaps.push(format!("{file} is not JSON ({error}), so all the entities that it names are taken to be linked."));
            let mut entity = Entity::default();
            (entity.platform, entity.stateless) = (Some("node_red".into()), true);
            entity.define(text.into());
            catalog.add_stateless("node_red", "flows", entity);
        }
    }
}

fn add_automations(integration: &str, automations: Vec<Translated>, catalog: &mut Catalog) {
    for Translated { key, name, config } in automations {
        catalog.add_automation(
            integration,
            name.as_ref().filter(|name| !name.is_empty()).unwrap_or(&key),
            config,
        );
    }
}

/// The folders in which an add-on of this name may keep its files: inside the config folder, as
/// the older ones do, and beside it.
pub(crate) fn addon_folders(root: &Path, names: &[&str]) -> Vec<PathBuf> {
    let beside = ["addon_configs", "app_configs"].map(|folder| root.with_file_name(folder));
    let addons = beside.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let is_it = |path: &PathBuf| {
        names.iter().any(|name| path.to_string_lossy().ends_with(&format!("_{name}")))
    };
    let mut folders: Vec<_> = addons.map(|entry| entry.path()).filter(is_it).collect();
    folders.sort();
    folders.extend(names.iter().map(|name| root.join(name)));
    folders
}

fn flow_files(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in addon_folders(root, &["node-red", "nodered"]) {
        let projects = folder.join("projects").read_dir().into_iter().flatten().flatten();
        found.push(folder.join("flows.json"));
        found.extend(
            projects.flat_map(|it| ["flows.json", "flow.json"].map(|name| it.path().join(name))),
        );
    }
    found
}

/// The files that shape the house and that change with no event from Home Assistant, or after it.
pub fn unannounced_files(folder: &Path) -> Vec<PathBuf> {
    let stores =
        ["core.config_entries", ALARMO, SCHEDULER].map(|name| folder.join(".storage").join(name));
    let macros = saved_in(&folder.join("custom_templates"), "jinja");
    stores.into_iter().chain(flow_files(folder)).chain(macros).collect()
}
