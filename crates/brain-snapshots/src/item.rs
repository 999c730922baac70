//! Files that are held in memory, so that what was checked is what gets written.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;

use crate::database::keep;
use crate::folder::{Content, Folder};
use crate::listing::summarize;
use crate::version::is_same;
use crate::{Change, Kind, ListedFile, Result, Snapshots, Version, at_path};

/// A file, a link or a folder as it was read once.
#[derive(Debug, Clone)]
pub struct Item {
    pub(crate) version: Version,
    /// Empty unless the version is kept.
    bytes: Arc<[u8]>,
}

impl Item {
    pub(crate) fn read(folder: &Folder, path: &Path) -> io::Result<Option<(Metadata, Self)>> {
        let Some((metadata, content)) = folder.read(path, Content::Read)? else { return Ok(None) };
        let version = Version::new(path, &metadata, content.as_deref());
        Ok(Some((metadata, Self { version, bytes: content.unwrap_or_default().into() })))
    }

    pub(crate) fn stored(snapshots: &Snapshots, version: &Version) -> Result<Self> {
        let bytes = snapshots.content(version)?.unwrap_or_default().into();
        Ok(Self { version: version.clone(), bytes })
    }

    /// A file that holds `bytes`, with the owner and permissions of `like`.
    pub(crate) fn file(bytes: &[u8], like: &Version) -> Self {
        Self { version: Version::of_content(bytes, like), bytes: bytes.into() }
    }

    /// Whether it is a file, a link or a folder.
    pub fn kind(&self) -> Kind {
        self.version.kind
    }

    /// A file's content, or a link's target.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `None` unless it is a file of UTF-8 text that could be put back.
    pub fn text(&self) -> Option<&str> {
        let is_readable = self.kind() == Kind::File && self.version.kept;
        str::from_utf8(&self.bytes).ok().filter(|_| is_readable)
    }

    /// The SHA-256 of its content.
    pub fn digest(&self) -> &str {
        &self.version.digest
    }
}

/// Whether the two are alike but for their owners. The modes of folders do not count either.
pub(crate) fn is_alike(one: Option<&Item>, other: Option<&Item>) -> bool {
    let is_folder = |item: Option<&Item>| item.is_some_and(|it| it.kind() == Kind::Folder);
    (is_folder(one) && is_folder(other))
        || is_same(one.map(|it| &it.version), other.map(|it| &it.version))
}

/// A change that is yet to be written.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// Relative to the config folder, or absolute for a file in another folder.
    pub path: PathBuf,
    /// What is there now.
    pub before: Option<Item>,
    /// What is to be there.
    pub after: Option<Item>,
    /// Whether `after` joins the agent's change with one that someone else made meanwhile.
    pub is_merged: bool,
}

impl FileChange {
    /// The file at `path` in the config folder `root`, with no change yet.
    pub fn of_file(root: &Path, path: &Path) -> Result<Self> {
        let found = Folder::open(root).and_then(|folder| Item::read(&folder, path));
        let before = found.map_err(|error| at_path(&root.join(path), error))?.map(|(_, item)| item);
        Ok(Self { path: path.into(), after: before.clone(), before, is_merged: false })
    }

    /// The same change, ending in `text`. A new file takes the owner of the folder `root`.
    pub fn with_text(self, root: &Path, text: &str) -> Result<Self> {
        let like = match &self.before {
            Some(before) => before.version.clone(),
            None => {
                let folder = root.metadata().map_err(|error| at_path(root, error))?;
                Version { mode: 0o644, ..Version::new(&self.path, &folder, None) }
            }
        };
        Ok(Self { after: Some(Item::file(text.as_bytes(), &like)), ..self })
    }

    /// Whether it only makes or removes a folder.
    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(|item| item.kind() == Kind::Folder)
    }

    /// Its text before and after, with `None` for a side where there is no file. Returns `None` if
    /// either side is not text.
    pub fn texts(&self) -> Option<[Option<&str>; 2]> {
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().map(Item::text));
        if before == Some(None) || after == Some(None) {
            return None;
        }
        Some([before.flatten(), after.flatten()])
    }

    /// The change in words, with its diff.
    pub fn describe(&self) -> ListedFile {
        let [before, after] = self.texts().unwrap_or_default().map(Option::unwrap_or_default);
        summarize(&self.to_change(), Snapshots::diff_of(before, after))
    }

    /// The change that takes it back.
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }

    pub(crate) fn to_change(&self) -> Change {
        let version = |side: &Option<Item>| side.as_ref().map(|item| item.version.clone());
        Change {
            path: self.path.clone(),
            before: version(&self.before),
            after: version(&self.after),
        }
    }
}

/// Stores the contents of both sides of each change, and returns the changes as an edit has them.
pub(crate) fn keep_versions(database: &Connection, changes: &[FileChange]) -> Result<Vec<Change>> {
    for item in changes.iter().flat_map(|change| change.before.iter().chain(&change.after)) {
        keep(database, &item.version, item.bytes())?;
    }
    Ok(changes.iter().map(FileChange::to_change).collect())
}
