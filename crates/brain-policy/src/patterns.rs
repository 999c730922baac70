//! Lists of ids and globs, as the owner writes them.

use globset::{Glob, GlobSet};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::ids;
use crate::settings::SettingsError;

#[derive(Debug, Clone, Default)]
pub(crate) struct Patterns {
    pub(crate) written: Vec<SmolStr>,
    exact: FxHashSet<SmolStr>,
    globs: GlobSet,
}

pub(crate) fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

impl Patterns {
    pub(crate) fn new<'a>(
        written: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self, SettingsError> {
        let written = written.into_iter().map(|pattern| ids::lower(ids::strip(pattern)));
        let written: Vec<_> = written.filter(|pattern| !pattern.is_empty()).collect();
        let invalid = |error: globset::Error| SettingsError::Pattern {
            pattern: error.glob().unwrap_or_default().into(),
            cause: error.kind().to_string(),
        };
        let mut globs = GlobSet::builder();
        for pattern in written.iter().filter(|pattern| is_glob(pattern)) {
            globs.add(Glob::new(pattern).map_err(invalid)?);
        }
        let exact = written.iter().filter(|pattern| !is_glob(pattern)).cloned().collect();
        Ok(Self { written, exact, globs: globs.build().map_err(invalid)? })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub(crate) fn matches(&self, id: &str) -> bool {
        self.exact.contains(id) || (!self.globs.is_empty() && self.globs.is_match(id))
    }

    /// Each pattern as a regular expression for a whole id, which Python reads the same way.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = String> {
        let globs = self.written.iter().filter_map(|pattern| Glob::new(pattern).ok());
        globs.map(|glob| glob.regex().trim_start_matches("(?-u)").to_owned())
    }

    /// Each pattern on its own.
    pub(crate) fn each(&self) -> impl Iterator<Item = (&SmolStr, Self)> {
        self.written
            .iter()
            .filter_map(|pattern| Some((pattern, Self::new([&pattern.to_string()]).ok()?)))
    }
}
