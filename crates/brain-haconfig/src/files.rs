//! The folder's files.

use std::cell::RefCell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use walkdir::WalkDir;

use crate::ConfigError;

/// A large house's entity registry is about a tenth of this.
const MAX_FILE_BYTES: u64 = 128 << 20;
const MAX_FOLDER_DEPTH: usize = 32;

pub(crate) struct Files {
    root: PathBuf,
    /// Files as they would be, or were, by real path. `None` for one that is not there.
    edited: BTreeMap<PathBuf, Option<String>>,
    /// The canonical paths of the files and folders that were looked for. `None` if they are not
    /// being tracked.
    consulted: Option<RefCell<BTreeSet<PathBuf>>>,
    /// The paths that the YAML takes in whole, whether or not they could be read.
    included: RefCell<BTreeSet<PathBuf>>,
    /// A cache of the files on disk. Readings that will be compared share it, so that a write by
    /// Home Assistant in between does not show up as a difference.
    read: Rc<RefCell<BTreeMap<PathBuf, Option<String>>>>,
}

impl Files {
    pub(crate) fn new(root: &Path) -> Result<Self, ConfigError> {
        match root.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Self {
                root,
                edited: BTreeMap::new(),
                consulted: None,
                included: RefCell::default(),
                read: Rc::default(),
            }),
            Ok(_) => Err(ConfigError::new(root, "it is not a folder")),
            Err(error) => Err(ConfigError::new(root, error)),
        }
    }

    /// The same folder, with these files in place of what is on disk.
    pub(crate) fn with<'a>(&self, files: impl Iterator<Item = (PathBuf, Option<&'a str>)>) -> Self {
        let plain = |text: &str| text.trim_start_matches('\u{feff}').to_owned();
        Self {
            root: self.root.clone(),
            edited: files.map(|(path, text)| (path, text.map(plain))).collect(),
            consulted: Some(RefCell::default()),
            included: RefCell::default(),
            read: self.read.clone(),
        }
    }

    pub(crate) fn into_consulted(self) -> BTreeSet<PathBuf> {
        self.consulted.unwrap_or_default().into_inner()
    }

    pub(crate) fn note_included(&self, path: &Path) {
        if self.consulted.is_some() {
            self.included.borrow_mut().insert(path.into());
        }
    }

    pub(crate) fn take_included(&self) -> BTreeSet<PathBuf> {
        self.included.take()
    }

    /// Notes that `path` was looked for, and returns its edited content if it has any.
    fn consult(&self, path: &Path) -> Option<&Option<String>> {
        let mut consulted = self.consulted.as_ref()?.borrow_mut();
        let real = real_path(path);
        // `path` is tried before its target, so that a newly made link counts as absent in the
        // folder as it was before.
        let found = self.edited.get(path).or_else(|| self.edited.get(&real));
        if found.is_none() {
            consulted.insert(real);
        }
        found
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// A path as the owner would write it.
    pub(crate) fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// The file that `including` means by `target`.
    pub(crate) fn resolve(&self, including: &Path, target: &str) -> PathBuf {
        // Inside Home Assistant the folder is always /config, wherever it is here.
        let path = match Path::new(target).strip_prefix("/config") {
            Ok(inside) => self.root.join(inside),
            Err(_) => including.parent().unwrap_or(&self.root).join(target),
        };
        let mut tidy = PathBuf::new();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if !tidy.is_symlink() && tidy.pop() => {}
                part => tidy.push(part),
            }
        }
        tidy
    }

    /// A file's text, with any edit applied. `None` if there is no such file.
    pub(crate) fn text(&self, path: &Path) -> Result<Option<String>, ConfigError> {
        if let Some(content) = self.consult(path) {
            return Ok(content.clone());
        }
        self.saved_text(path)
    }

    /// A file's text on disk, ignoring edits. It is not noted as one that Home Assistant includes.
    pub(crate) fn saved_text(&self, path: &Path) -> Result<Option<String>, ConfigError> {
        if self.consulted.is_none() {
            return Self::on_disk(path);
        }
        Ok(match self.read.borrow_mut().entry(path.into()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(Self::on_disk(path)?).clone(),
        })
    }

    fn on_disk(path: &Path) -> Result<Option<String>, ConfigError> {
        let failed = |cause: &dyn std::fmt::Display| ConfigError::new(path, cause);
        match path.metadata() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(failed(&error)),
            Ok(metadata) if !metadata.is_file() => return Err(failed(&"it is not a file")),
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
                return Err(failed(&format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
            }
            Ok(_) => {}
        }
        let bytes = std::fs::read(path).map_err(|error| failed(&error))?;
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Some(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))),
            Err(error) => {
                let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
                let line = 1 + valid.filter(|byte| **byte == b'\n').count();
                Err(ConfigError::at(
                    path,
                    line,
                    "it is not UTF-8, which Home Assistant needs; save it as UTF-8",
                ))
            }
        }
    }

    /// The files that `!include_dir_*` takes from a folder; `None` if there is no such folder.
    pub(crate) fn yaml_in(&self, folder: &Path) -> Result<Option<Vec<PathBuf>>, ConfigError> {
        self.files_in(folder, "yaml")
    }

    /// The files with this extension in a folder and those inside it.
    pub(crate) fn files_in(
        &self,
        folder: &Path,
        extension: &str,
    ) -> Result<Option<Vec<PathBuf>>, ConfigError> {
        let mut found = Vec::new();
        let is_visible =
            |inside: &&Path| !inside.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        self.consult(folder);
        let real = real_path(folder);
        let new = self.edited.iter().filter(|(path, text)| {
            text.is_some() && is_included(path, extension) && !path.exists()
        });
        let new = new.filter_map(|(path, _)| path.strip_prefix(&real).ok()).filter(is_visible);
        let new: Vec<_> = new.map(|inside| folder.join(inside)).collect();
        if folder.is_dir() {
            list_files(folder, extension, &mut found)?;
        } else if new.is_empty() {
            return Ok(None);
        }
        found.retain(|path| self.edited.is_empty() || self.consult(path) != Some(&None));
        if !new.is_empty() {
            found.extend(new);
            found.sort_by(|a, b| (a.parent(), a.file_name()).cmp(&(b.parent(), b.file_name())));
        }
        Ok(Some(found))
    }
}

/// `path` with its links followed, even if it, or the end of a link, does not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    let mut rest = Vec::new();
    for _ in 0..4096 {
        if let Ok(real) = path.canonicalize() {
            return rest.iter().rev().fold(real, |real, part| {
                if part == ".." {
                    real.parent().unwrap_or(&real).to_owned()
                } else {
                    real.join(part)
                }
            });
        }
        let link = path.read_link();
        let last = path.iter().next_back().map(ToOwned::to_owned);
        path.pop();
        match link {
            Ok(target) => path.push(target),
            Err(_) => rest.extend(last),
        }
    }
    path
}

/// The files with this extension that are saved in a folder. What can't be listed is left out.
pub(crate) fn saved_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    list_files(folder, extension, &mut found).ok();
    found
}

/// Lists as Home Assistant's `os.walk` does: a folder's files come before its subfolders, hidden
/// names are skipped, and links to folders are not followed.
fn list_files(folder: &Path, extension: &str, found: &mut Vec<PathBuf>) -> Result<(), ConfigError> {
    let entries = WalkDir::new(folder)
        .min_depth(1)
        .sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()))
        .into_iter()
        .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    for entry in entries {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(folder);
            match error.io_error() {
                Some(cause) => ConfigError::new(path, cause),
                None => ConfigError::new(path, &error),
            }
        })?;
        if entry.file_type().is_dir() && entry.depth() > MAX_FOLDER_DEPTH {
            let cause = format!("folders nest more than {MAX_FOLDER_DEPTH} deep");
            return Err(ConfigError::new(entry.path(), cause));
        }
        if is_included(entry.path(), extension) && !entry.path().is_dir() {
            found.push(entry.into_path());
        }
    }
    Ok(())
}

fn is_included(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension) && !path.ends_with("secrets.yaml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_readings_that_are_compared_see_the_same_disk() {
        let folder = tempfile::tempdir().unwrap();
        let files = Files::new(folder.path()).unwrap();
        let path = folder.path().join("registry");
        assert_eq!(files.with(std::iter::empty()).text(&path).unwrap(), None);
        std::fs::write(&path, "saved meanwhile").unwrap();
        assert_eq!(files.with(std::iter::empty()).text(&path).unwrap(), None);
        assert!(files.text(&path).unwrap().is_some());
    }
}
