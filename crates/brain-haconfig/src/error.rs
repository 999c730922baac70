//! What can be wrong with a config folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A file that can't be read as Home Assistant would need it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {cause}", .file.display(), .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ConfigError {
    file: PathBuf,
    line: Option<usize>,
    cause: String,
}

impl ConfigError {
    pub(crate) fn new(file: impl Into<PathBuf>, cause: impl Display) -> Self {
        Self { file: file.into(), line: None, cause: cause.to_string() }
    }

    pub(crate) fn at(file: &Path, line: usize, cause: impl Display) -> Self {
        Self { line: Some(line), ..Self::new(file, cause) }
    }

    /// Takes out the words that could quote the file.
    pub(crate) fn withhold_cause(&mut self) {
        self.cause = "it can't be read, and only the owner may see why".into();
    }

    /// The file at fault.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The line, counted from 1, where there is one.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}
