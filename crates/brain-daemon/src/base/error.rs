//! The error of this crate's public interface.

use std::fmt::Display;
use std::path::Path;

use brain_haclient::ClientError;
use brain_store::StoreError;

/// Why the daemon could not start or be reached, or what it would not do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DaemonError {
    /// The state folder can't be used.
    #[error("{0}")]
    Store(#[from] StoreError),
    /// Home Assistant can't be used, for a cause that waiting won't mend.
    #[error("{0}")]
    Client(#[from] ClientError),
    /// An undo would overwrite a later change, and so did nothing.
    #[error("{message}")]
    #[non_exhaustive]
    ChangedSince {
        /// In words for the owner.
        message: String,
        /// What the undo would do there.
        diff: String,
    },
    /// Anything else, in words for the owner.
    #[error("{0}")]
    Other(String),
}

impl DaemonError {
    pub(crate) fn other(cause: impl Display) -> Self {
        Self::Other(cause.to_string())
    }

    pub(crate) fn at_path(path: &Path, cause: impl Display) -> Self {
        Self::Other(format!("{}: {cause}", path.display()))
    }
}
