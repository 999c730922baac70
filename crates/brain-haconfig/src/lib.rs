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

mod apps;
mod blueprints;
mod catalog;
mod custom;
mod definitions;
mod error;
mod files;
mod installed;
mod linked;
mod locate;
mod programs;
mod revision;
mod sections;
mod storage;
mod yaml;

use std::path::Path;

use brain_policy::{Edit, House, Inventory};
use serde_json::Value;

pub use error::ConfigError;
pub use files::real_path;
#[doc(hidden)]
pub use installed::unannounced_files;
pub use locate::{locate, redefined};
pub use revision::{Revised, included_folders, revision};

use crate::catalog::Catalog;
use crate::files::Files;
use crate::sections::Sections;
use crate::yaml::Loader;

/// Reads the folder that holds `configuration.yaml`.
pub fn read(folder: impl AsRef<Path>) -> Result<Inventory, ConfigError> {
    read_files(&Files::new(folder.as_ref())?)
}

/// The writing of `content` to `path`, with the house before and after it, for
/// [`Action::edit`](brain_policy::Action::edit). Nothing is written.
///
/// `path` is relative to `folder`, or absolute. Links in it are followed. A folder that can't be
/// read, before or after, is no error here: the gate then sends the edit to the owner.
pub fn edit(folder: impl AsRef<Path>, path: &str, content: &str) -> Result<Edit, ConfigError> {
    let files = Files::new(folder.as_ref())?;
    let inside = ["/config/", "/homeassistant/"].iter().find_map(|root| path.strip_prefix(root));
    let target = files::real_path(&files.root().join(inside.unwrap_or(path)));
    let before = files.text(&target).ok().flatten().unwrap_or_default();
    let edit = Edit::new(&files.name(&target), &before, content);
    let after = files.with([(target, Some(content))].into_iter());
    Ok(
        match read_files(&files.with(std::iter::empty()))
            .and_then(|before| Ok((before, read_files(&after)?)))
        {
            Ok((before, after)) => edit.between(House::new(before), House::new(after)),
            Err(error) => edit.unreadable(&error),
        },
    )
}

fn read_files(files: &Files) -> Result<Inventory, ConfigError> {
    // First, so that their text is freed before the YAML takes its room.
    let registries = storage::registries(files);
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
    let mut inventory = registries?;
    let mut catalog = Catalog::new(std::mem::take(&mut inventory.entities));
    storage::add_helpers(files, &mut catalog)?;
    definitions::add(&sections, &mut loader, &mut catalog)?;
    linked::add(&sections, files, &mut catalog)?;
    installed::add(files, &mut catalog, &mut inventory.gaps)?;
    programs::add(files, &mut catalog);
    custom::add(files, &mut catalog);
    inventory.entities = catalog.into_entities();
    storage::add_settings(files, &mut inventory)?;
    sections.add_settings(&mut inventory);
    sections.add_code(&mut inventory);
    if loader.has_read_every_file() {
        retire_leftovers(&mut inventory);
    }
    loader.finish(&mut inventory);
    Ok(inventory)
}

/// The registry keeps the row of an automation that was deleted from the YAML, and that can't run.
fn retire_leftovers(inventory: &mut Inventory) {
    let automations = inventory.entities.iter_mut().filter(|it| it.domain() == "automation");
    automations.for_each(|it| it.disabled |= it.config.is_none() && it.registry_id.is_some());
}
