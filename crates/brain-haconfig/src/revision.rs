//! A change to several files, whether or not it is on disk yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brain_policy::{Edit, House, Inventory};

use crate::files::{Files, real_path};
use crate::reading::{Reading, Sources, read_folder};
use crate::{ConfigError, read_files};

/// One file of a change.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Revised {
    /// Relative to the config folder.
    pub path: PathBuf,
    /// Its text before and after, `None` where it is not there. Without it, as for a link, the
    /// folder is read as it is on disk.
    pub texts: Option<[Option<String>; 2]>,
}

impl Revised {
    /// A file whose text is known on both sides.
    pub fn file(path: PathBuf, before: Option<String>, after: Option<String>) -> Self {
        Self { path, texts: Some([before, after]) }
    }

    /// A link, or a file that is no text. What Home Assistant reads through it can't be compared.
    pub fn opaque(path: PathBuf) -> Self {
        Self { path, texts: None }
    }
}

/// An [`Edit`] for each file, for [`Gate::decide_all`](brain_policy::Gate::decide_all).
///
/// `is_watched` says whether a later change at an absolute path would be seen. A change that makes
/// Home Assistant read from anywhere else can't be judged, and neither can one that leaves the
/// folder unreadable.
pub fn revision(
    folder: impl AsRef<Path>,
    changed: &[Revised],
    is_watched: impl Fn(&Path) -> bool,
) -> Result<Vec<Edit>, ConfigError> {
    let files = Files::new(folder.as_ref())?;
    Ok(edits_of(&files, changed, Sides::read(&files, changed, Sources::Read), is_watched))
}

/// Edits that show the gate only their paths and texts.
pub(crate) fn edits_without_houses(changed: &[Revised]) -> Vec<Edit> {
    let nothing = Arc::new(House::new(Inventory::default()));
    let edits = changed.iter().map(|file| {
        let [before, after] = file.texts.clone().unwrap_or_default().map(Option::unwrap_or_default);
        Edit::new(&file.path.to_string_lossy(), &before, &after)
            .between(nothing.clone(), nothing.clone())
    });
    edits.collect()
}

pub(crate) fn edits_of(
    files: &Files,
    changed: &[Revised],
    sides: Sides,
    is_watched: impl Fn(&Path) -> bool,
) -> Vec<Edit> {
    let mut edits = edits_without_houses(changed);
    // The two houses differ by the whole change, so they are compared once.
    match houses(files, changed, sides, is_watched) {
        Ok([before, after]) => {
            let last = edits.pop();
            edits.extend(last.map(|edit| edit.between(before, after)));
            edits
        }
        Err(Trouble::Elsewhere(cause)) => {
            edits.into_iter().map(|edit| edit.unreadable(&cause)).collect()
        }
        Err(Trouble::Own(cause)) => edits.into_iter().map(|edit| edit.obscuring(&cause)).collect(),
    }
}

/// Why the two houses can't be compared.
enum Trouble {
    /// The folder is broken in the same way with and without the change.
    Elsewhere(String),
    /// The change is the cause, or may be.
    Own(String),
}

/// The folder before and after a change, each with the paths that were looked for in reading it.
pub(crate) struct Sides {
    pub(crate) before: Result<Reading, ConfigError>,
    pub(crate) after: Result<Reading, ConfigError>,
    pub(crate) included_before: BTreeSet<PathBuf>,
    pub(crate) included_after: BTreeSet<PathBuf>,
    read_before: BTreeSet<PathBuf>,
    read_after: BTreeSet<PathBuf>,
}

impl Sides {
    pub(crate) fn read(files: &Files, changed: &[Revised], sources: Sources) -> Self {
        let side = |side: usize| {
            let texts = changed.iter().filter_map(|file| {
                Some((files.root().join(&file.path), file.texts.as_ref()?.get(side)?.as_deref()))
            });
            let folder = files.with(texts);
            (read_folder(&folder, sources), folder.take_included(), folder.into_consulted())
        };
        let (before, included_before, read_before) = side(0);
        let (after, included_after, read_after) = side(1);
        Self { before, after, included_before, included_after, read_before, read_after }
    }
}

fn houses(
    files: &Files,
    changed: &[Revised],
    Sides { before, after, read_before, read_after, .. }: Sides,
    is_watched: impl Fn(&Path) -> bool,
) -> Result<[House; 2], Trouble> {
    for file in changed.iter().filter(|file| file.texts.is_none()) {
        let real = real_path(&files.root().join(&file.path));
        if file.path.extension().is_some_and(|ending| ending == "yaml")
            || read_after.iter().any(|read| read.starts_with(&real))
        {
            return Err(Trouble::Own(format!(
                "{} is a link, or is not text that brAIn keeps",
                file.path.display()
            )));
        }
    }
    let houses = match (before, after) {
        (Ok(before), Ok(after)) => [before.inventory, after.inventory].map(House::new),
        (Err(before), Err(after)) if before == after => {
            return Err(Trouble::Elsewhere(after.to_string()));
        }
        (_, Err(cause)) | (Err(cause), _) => return Err(Trouble::Own(cause.to_string())),
    };
    match read_after.difference(&read_before).find(|path| !is_watched(path)) {
        Some(path) => Err(Trouble::Own(format!(
            "Home Assistant would read {}, which brAIn does not watch",
            files.name(path)
        ))),
        None => Ok(houses),
    }
}

/// The folders that the configuration takes in with `!include_dir_*`, as far as it can be read.
pub fn included_folders(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, ConfigError> {
    let files = Files::new(folder.as_ref())?.with(std::iter::empty());
    read_files(&files).ok();
    Ok(files.into_consulted().into_iter().filter(|path| path.is_dir()).collect())
}
