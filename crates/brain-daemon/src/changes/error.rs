//! Why a change could not be worked out, kept or written.

use brain_haconfig::ConfigError;
use brain_snapshots::SnapshotError;
use brain_snapshots::internal::{DraftError, PublishError};

use super::objects::ObjectError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FilesError {
    #[error(transparent)]
    Snapshots(#[from] SnapshotError),
    #[error(transparent)]
    Draft(#[from] DraftError),
    #[error(transparent)]
    Publish(#[from] PublishError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Objects(#[from] ObjectError),
    #[error(
        "nothing was undone, since Home Assistant could not load the result: {0}. Mend that first"
    )]
    WouldNotLoad(ConfigError),
    #[error("`brain serve` was given no --config-dir")]
    NoConfigFolder,
    #[error(
        "{} is outside the folders that Claude may write, which are its working folder, its home \
         and /tmp. The owner can open more under `access`, and names the config folder with \
         --config-dir",
        .0.display()
    )]
    Outside(std::path::PathBuf),
    /// Why Claude's edit does not apply to the file.
    #[error("{0}")]
    Inapplicable(String),
}
