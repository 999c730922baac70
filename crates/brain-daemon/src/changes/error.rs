//! Why the config folder could not be checked or put back.

use brain_haconfig::ConfigError;
use brain_snapshots::SnapshotError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FilesError {
    #[error(transparent)]
    Snapshots(#[from] SnapshotError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("`brain serve` was given no --config-dir")]
    NoConfigFolder,
}
