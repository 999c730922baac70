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
#[doc(hidden)]
pub mod internal;
mod linked;
mod loading;
mod locate;
mod occurrences;
mod programs;
mod reading;
mod reloading;
mod revision;
mod sections;
mod storage;
mod yaml;

use std::path::Path;

use brain_policy::{Edit, House, Inventory};

pub use error::ConfigError;
pub use files::real_path;
pub use locate::{locate, redefined};
pub use revision::{Revised, included_folders, revision};

use crate::files::Files;
use crate::reading::read_files;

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
