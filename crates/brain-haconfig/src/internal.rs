//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

use std::path::Path;

use brain_policy::Inventory;

use crate::error::ConfigError;
use crate::files::Files;
pub use crate::installed::unannounced_files;
pub use crate::loading::{ChangedBlock, LoadFault, Rehearsal, rehearse};
pub use crate::occurrences::{Occurrences, occurrences};
use crate::reading::read_files_without_yaml;
pub use crate::reloading::{RELOAD_ALL, Reloads, includes, is_same_entity, parse_as, reloads_for};

/// What a folder shows although its YAML is broken: `.storage`, other programs' files and the secrets.
pub fn read_without_yaml(folder: &Path) -> Result<Inventory, ConfigError> {
    read_files_without_yaml(&Files::new(folder)?)
}
