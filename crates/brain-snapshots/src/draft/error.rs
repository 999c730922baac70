//! Why a draft can't be published, and the limits on its size. Each message is for the agent.

use std::io;
use std::path::{Path, PathBuf};

use crate::ListedFile;
use crate::folder::MAX_FILE_BYTES;

pub(super) const MAX_FILES: usize = 5_000;
pub(super) const MAX_BYTES: usize = 64 << 20;
pub(super) const MAX_DEPTH: usize = 64;

/// Why a draft can't be published.
#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    /// It is over a limit.
    #[error(
        "one change may hold at most {MAX_FILES} files and folders, {MAX_DEPTH} folders deep, and \
         {} MiB. Make it in smaller parts, and keep scratch files in /tmp",
        MAX_BYTES >> 20
    )]
    TooLarge,
    /// A change to this file could not be undone.
    #[error(
        "brAIn keeps no snapshot of {}, so a change to it could not be undone. That goes for \
         secrets, databases, logs, .git and files over {} MiB. The owner can change it, and \
         scratch files can go in /tmp",
        .0.display(),
        MAX_FILE_BYTES >> 20
    )]
    NotKept(PathBuf),
    /// It is neither a file nor a folder.
    #[error("{} is a link or a special file, and only files and folders are published", .0.display())]
    Special(PathBuf),
    /// A file became a folder, or the other way round.
    #[error("{} changes between a file and a folder. Delete it first, in a step of its own", .0.display())]
    KindChanged(PathBuf),
    /// The two changes can't be merged.
    #[error(
        "someone else changed {} at the same time, and their version stays. Read it again, and \
         make your change anew",
        .0.display()
    )]
    Conflict(PathBuf),
    /// The session's keeper did not answer.
    #[error("the session's draft can't be reached ({0}). End the session, and start a new one")]
    NotRefreshed(io::Error),
    /// A file or a folder can't be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The path in the real folder.
        path: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
}

impl DraftError {
    /// What to list when a draft is dropped whose changes can't be read because of this error.
    pub fn describe_dropped(&self) -> ListedFile {
        let path = match self {
            Self::NotKept(path)
            | Self::Special(path)
            | Self::KindChanged(path)
            | Self::Conflict(path)
            | Self::File { path, .. } => path.display().to_string(),
            Self::TooLarge | Self::NotRefreshed(_) => "your change".into(),
        };
        let change = "dropped, with all else that was not published".into();
        ListedFile { path, change, diff: String::new() }
    }

    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::File { path: path.into(), cause }
    }
}
