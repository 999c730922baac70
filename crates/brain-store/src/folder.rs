//! The state folder, which only its owner may open.

use std::fs::{DirBuilder, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::{Result, StoreError};

const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;
const ANYONE_WRITES: u32 = 0o002;

pub(crate) fn prepare(folder: &Path) -> Result<()> {
    make(folder).map_err(|error| explained(folder, &error))
}

/// Makes the database's file unless it is there, and returns whether it did. SQLite gives its other
/// files the same permissions. An existing file is not opened, since closing it would drop the
/// locks that this process holds on it.
pub(crate) fn create_private(folder: &Path, database: &Path) -> Result<bool> {
    match OpenOptions::new().write(true).create_new(true).mode(PRIVATE_FILE).open(database) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(explained(folder, &error)),
    }
}

fn explained(folder: &Path, error: &io::Error) -> StoreError {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => ". Run this as the user that runs `brain serve`",
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory => ". --state takes a folder",
        _ => "",
    };
    StoreError::Open { path: folder.into(), cause: format!("{error}{advice}") }
}

fn make(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder)?;
    // A folder with other things in it may be meant to be shared, so it is left as it is.
    if folder.read_dir()?.next().is_none() {
        std::fs::set_permissions(folder, Permissions::from_mode(PRIVATE_FOLDER))?;
    }
    if folder.metadata()?.permissions().mode() & ANYONE_WRITES != 0 {
        return Err(io::Error::other(
            "anyone may write to this folder, so an agent could give itself a token. Use a folder \
             of brAIn's own, or run `chmod 700` on it",
        ));
    }
    Ok(())
}
