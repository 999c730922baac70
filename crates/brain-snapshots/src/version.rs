//! A file as it stood at one time.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::observed_change::nanoseconds;
use crate::private::is_database;

/// What is at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// An ordinary file.
    File,
    /// A symbolic link, whose content is its target.
    Link,
    /// A folder.
    Folder,
    /// A pipe, a socket or a device.
    Other,
}

/// A file as it stood at one time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub(crate) kind: Kind,
    /// The SHA-256 of the content. If the content is not stored, its inode, size and time stand in.
    pub(crate) digest: String,
    pub(crate) kept: bool,
    pub(crate) size: u64,
    pub(crate) mode: u32,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Version {
    pub(crate) fn new(path: &Path, metadata: &Metadata, content: Option<&[u8]>) -> Self {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_dir() => Kind::Folder,
            _ => Kind::Other,
        };
        let outline = || {
            if is_database(path) {
                metadata.ino().to_string()
            } else {
                format!(
                    "{} {} {} {}",
                    metadata.ino(),
                    metadata.size(),
                    metadata.mtime(),
                    metadata.mtime_nsec()
                )
            }
        };
        Self {
            kind,
            digest: content.map_or_else(outline, digest),
            kept: content.is_some(),
            size: content.map_or(0, |bytes| bytes.len() as u64),
            mode: metadata.mode() & 0o7777,
            uid: metadata.uid(),
            gid: metadata.gid(),
        }
    }

    /// A file that holds `content`, with the owner and permissions of `like`.
    pub(crate) fn of_content(content: &[u8], like: &Self) -> Self {
        Self {
            kind: Kind::File,
            digest: digest(content),
            kept: true,
            size: content.len() as u64,
            ..like.clone()
        }
    }

    /// Whether it is a file, a link or a folder.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The permission bits.
    pub fn mode(&self) -> u32 {
        self.mode
    }

    /// Whether its content is in the snapshots, so that it can be put back.
    pub fn is_kept(&self) -> bool {
        self.kept
    }

    /// Whether its content is `bytes`.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        self.kept && self.digest == digest(bytes)
    }
}

/// Whether two versions have the same kind, content and mode. The owner is ignored, because handing
/// files to the agent changes it.
pub(crate) fn is_same(one: Option<&Version>, other: Option<&Version>) -> bool {
    let outline = |version: &Version| (version.kind, version.digest.clone(), version.mode);
    one.map(outline) == other.map(outline)
}

/// One path, before and after.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the config folder.
    pub path: PathBuf,
    /// `None` if it was not there.
    pub before: Option<Version>,
    /// `None` if it was deleted.
    pub after: Option<Version>,
}

impl Change {
    /// The change that takes it back.
    pub(crate) fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

/// A cheap sign of whether a file has changed. It uses the change time, which a program can't set
/// back as it can the modification time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) inode: u64,
    /// The change time, in nanoseconds since 1970. Zero forces the next scan to read the file.
    pub(crate) changed: i64,
}

impl Stamp {
    /// Stands for a file that is not there.
    pub(crate) const ABSENT: Self = Self { inode: 0, changed: -1 };

    /// As [`Self::of`], but a file that has only just changed gets a stamp that is never current.
    /// Another write within the same tick of the clock would leave its time as it is.
    pub(crate) fn settled(metadata: &Metadata) -> Self {
        let stamp = Self::of(metadata);
        let age = nanoseconds(SystemTime::now()).saturating_sub(stamp.changed);
        if (-1_000_000_000..=0).contains(&age) { Self { changed: 0, ..stamp } } else { stamp }
    }

    /// Whether the file that had this stamp is unchanged, given its stamp `now`.
    pub(crate) fn is_still(self, now: Self) -> bool {
        self.changed != 0 && self == now
    }

    pub(crate) fn of(metadata: &Metadata) -> Self {
        let changed =
            metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec());
        Self { inode: metadata.ino(), changed }
    }
}
