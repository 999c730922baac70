//! Where brAIn's own files and Home Assistant's config folder are.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use brain_haconfig::real_path;

#[derive(Debug)]
pub(crate) struct Paths {
    /// The state folder, with links resolved.
    pub(crate) state: PathBuf,
    /// The settings file, which need not exist.
    pub(crate) settings: PathBuf,
    /// Home Assistant's config folder, with links resolved.
    pub(crate) config: Option<PathBuf>,
}

impl Paths {
    pub(crate) fn real_settings(&self) -> PathBuf {
        real_path(&std::path::absolute(&self.settings).unwrap_or_default())
    }

    /// The state folder and the settings, which no agent may touch.
    pub(crate) fn sealed(&self) -> Vec<PathBuf> {
        vec![self.state.clone(), self.real_settings()]
    }
}

/// Replaces a file in one step, and keeps its owner and permissions. A new file is private.
pub(crate) fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    let path = real_path(&std::path::absolute(path)?);
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    if let Some(old) = old {
        // Only root can give a file away, and the text matters more than its owner.
        fchown(&new, Some(old.uid()), Some(old.gid())).ok();
        new.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
