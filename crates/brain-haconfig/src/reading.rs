//! Reads each part of a config folder in turn.

use brain_policy::Inventory;
use serde_json::Value;

use crate::catalog::Catalog;
use crate::error::ConfigError;
use crate::files::Files;
use crate::sections::Sections;
use crate::yaml::{Loader, Missing};
use crate::{custom, definitions, installed, linked, programs, storage};

/// A folder that could be read, and what its YAML names in vain.
pub(crate) struct Reading {
    pub(crate) inventory: Inventory,
    pub(crate) sections: Sections,
    pub(crate) missing: Missing,
}

/// Whether to read the source of every custom integration, which can be thousands of files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sources {
    Read,
    Skip,
}

pub(crate) fn read_files(files: &Files) -> Result<Inventory, ConfigError> {
    Ok(read_folder(files, Sources::Read)?.inventory)
}

pub(crate) fn read_folder(files: &Files, sources: Sources) -> Result<Reading, ConfigError> {
    // The registries come first, so that their text is freed before the YAML takes its room.
    let registries = storage::registries(files);
    let mut loader = Loader::new(files);
    let sections = read_sections(files, &mut loader)?;
    let mut inventory = add_definitions(registries?, &sections, files, &mut loader, sources)?;
    if loader.has_read_every_file() {
        retire_leftovers(&mut inventory);
    }
    let missing = loader.finish(&mut inventory);
    Ok(Reading { inventory, sections, missing })
}

pub(crate) fn read_sections(
    files: &Files,
    loader: &mut Loader<'_>,
) -> Result<Sections, ConfigError> {
    let main = files.root().join("configuration.yaml");
    match loader.load(&main)? {
        Some(Value::Object(config)) => Ok(Sections::new(config)),
        Some(Value::Null) => Ok(Sections::default()),
        Some(_) => Err(ConfigError::new(main, "it must be a map of integrations")),
        None => {
            let cause = "it has no configuration.yaml, so it is not a Home Assistant config folder";
            Err(ConfigError::new(files.root(), cause))
        }
    }
}

pub(crate) fn read_files_without_yaml(files: &Files) -> Result<Inventory, ConfigError> {
    let mut loader = Loader::new(files);
    let registries = storage::registries(files)?;
    let mut inventory =
        add_definitions(registries, &Sections::default(), files, &mut loader, Sources::Read)?;
    loader.remember_every_secret();
    loader.finish(&mut inventory);
    Ok(inventory)
}

fn add_definitions(
    mut inventory: Inventory,
    sections: &Sections,
    files: &Files,
    loader: &mut Loader<'_>,
    sources: Sources,
) -> Result<Inventory, ConfigError> {
    let mut catalog = Catalog::new(std::mem::take(&mut inventory.entities));
    storage::add_helpers(files, &mut catalog)?;
    definitions::add(sections, loader, &mut catalog)?;
    linked::add(sections, files, &mut catalog)?;
    installed::add(files, &mut catalog, &mut inventory.gaps)?;
    programs::add(files, &mut catalog);
    if sources == Sources::Read {
        custom::add(files, &mut catalog);
    }
    inventory.entities = catalog.into_entities();
    storage::add_settings(files, &mut inventory)?;
    sections.add_settings(&mut inventory);
    sections.add_code(&mut inventory);
    Ok(inventory)
}

/// The registry keeps the row of an automation that was deleted from the YAML, and that can't run.
fn retire_leftovers(inventory: &mut Inventory) {
    let automations = inventory.entities.iter_mut().filter(|it| it.domain() == "automation");
    for it in automations {
        it.disabled |= it.config.is_none() && it.registry_id.is_some();
    }
}
