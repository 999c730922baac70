//! Reads a Home Assistant config folder into an [`Inventory`].
//!
//! ```no_run
//! let inventory = brain_haconfig::read("/homeassistant")?;
//! for gap in &inventory.gaps {
//!     eprintln!("{gap}");
//! }
//! let house = brain_policy::House::new(inventory);
//! # Ok::<(), brain_haconfig::ConfigError>(())
//! ```
//!
//! A file that is there and broken is an error. What is not there, as in a folder from git with
//! no `.storage` or `secrets.yaml`, is listed in [`Inventory::gaps`] and treated as unknown.

mod blueprints;
mod catalog;
mod definitions;
mod error;
mod files;
mod sections;
mod storage;
mod yaml;

use std::path::Path;

use brain_policy::Inventory;
use serde_json::Value;

pub use error::ConfigError;

use crate::catalog::Catalog;
use crate::files::Files;
use crate::sections::Sections;
use crate::yaml::Loader;

/// Reads the folder that holds `configuration.yaml`.
pub fn read(folder: impl AsRef<Path>) -> Result<Inventory, ConfigError> {
    read_files(&Files::new(folder.as_ref())?)
}

fn read_files(files: &Files) -> Result<Inventory, ConfigError> {
    let mut loader = Loader::new(files);
    let main = files.root().join("configuration.yaml");
    let sections = match loader.load(&main)? {
        Some(Value::Object(config)) => Sections::new(config),
        Some(Value::Null) => Sections::default(),
        Some(_) => return Err(ConfigError::new(main, "it must be a map of integrations")),
        None => {
            let cause = "it has no configuration.yaml, so it is not a Home Assistant config folder";
            return Err(ConfigError::new(files.root(), cause));
        }
    };
    let mut inventory = storage::registries(files)?;
    let mut catalog = Catalog::new(std::mem::take(&mut inventory.entities));
    storage::add_helpers(files, &mut catalog)?;
    definitions::add(&sections, &mut loader, &mut catalog)?;
    inventory.entities = catalog.into_entities();
    storage::add_settings(files, &mut inventory)?;
    sections.add_settings(&mut inventory);
    loader.finish(&mut inventory);
    Ok(inventory)
}
