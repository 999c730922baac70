//! The SQLite file that holds contents, the folder as it was last accepted, and the edits.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Row};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::version::{Stamp, Version};
use crate::{Result, Snapshots, at_path};

pub(crate) const LOCK_FILE: &str = "snapshots.lock";
/// The schema's migrations, in order. Never edit one that has been released; add a new one.
const MIGRATIONS: &[M<'_>] =
    &[M::up(include_str!("migrations/1.sql")), M::up(include_str!("migrations/2.sql"))];

pub(crate) const RESTORE_ADVICE: &str =
    "restore it from a backup, or move it away to start with no edits to undo";

/// Where the database of a state folder is.
pub fn path_in(state: &Path) -> PathBuf {
    state.join("snapshots.db")
}

pub(crate) fn open(state: &Path) -> Result<(Connection, File)> {
    let path = path_in(state);
    let mut private = OpenOptions::new();
    private.write(true).mode(0o600);
    let lock_file = private.clone().create(true).open(state.join(LOCK_FILE));
    let lock_file = lock_file
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| at_path(state, error))?;
    // SQLite treats an empty file as a new database, which would hide that the edits were lost.
    if path.metadata().is_ok_and(|file| file.len() == 0) {
        return Err(at_path(
            &path,
            format!("it is empty, and so has lost what it held; {RESTORE_ADVICE}"),
        ));
    }
    let is_new = private.create_new(true).open(&path).is_ok();
    let database = set_up(&path).inspect_err(|_| {
        if is_new {
            std::fs::remove_file(&path).ok();
        }
    })?;
    lock_file.unlock().ok();
    Ok((database, lock_file))
}

fn set_up(path: &Path) -> Result<Connection> {
    let damaged = |error: &dyn std::fmt::Display| {
        at_path(
            path,
            format!("{error}. If the disk has room and the file is damaged, {RESTORE_ADVICE}"),
        )
    };
    let (mut database, version) = connect(path).map_err(|error| damaged(&error))?;
    if version as usize > MIGRATIONS.len() {
        return Err(at_path(path, "a later brAIn wrote it; update brAIn"));
    }
    Migrations::from_slice(MIGRATIONS).to_latest(&mut database).map_err(|error| damaged(&error))?;
    Ok(database)
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let database = Connection::open(path)?;
    // Unlike the journal's, each commit here survives a power cut.
    database.execute_batch(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA foreign_keys = ON; PRAGMA cache_size = -512; PRAGMA journal_size_limit = 4194304;",
    )?;
    let version = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((database, version))
}

pub(crate) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(crate) fn path_at(row: &Row<'_>, column: usize) -> rusqlite::Result<PathBuf> {
    Ok(OsString::from_vec(row.get(column)?).into())
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn json_at<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    })
}

pub(crate) fn watched(database: &Connection) -> Result<PathBuf> {
    let root = database.query_row("SELECT root FROM watched", [], |row| path_at(row, 0));
    Ok(root.optional()?.unwrap_or_default())
}

pub(crate) fn keep(database: &Connection, version: &Version, content: &[u8]) -> Result<()> {
    let mut insert = database.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?)")?;
    insert.execute((&version.digest, content))?;
    Ok(())
}

pub(crate) fn set_known(
    database: &Connection,
    path: &Path,
    now: Option<(&Version, Stamp)>,
) -> Result<()> {
    match now {
        Some((version, stamp)) => (database
            .prepare_cached("INSERT OR REPLACE INTO known VALUES (?, ?, ?)")?)
        .execute((bytes_of(path), json(version), json(&stamp)))?,
        None => database
            .prepare_cached("DELETE FROM known WHERE path = ?")?
            .execute([bytes_of(path)])?,
    };
    Ok(())
}

impl Snapshots {
    /// The content of a version; `None` if it was not kept.
    pub fn content(&self, version: &Version) -> Result<Option<Vec<u8>>> {
        let mut select =
            self.database.prepare_cached("SELECT bytes FROM contents WHERE digest = ?")?;
        Ok(select.query_row([&version.digest], |row| row.get(0)).optional()?)
    }

    pub(crate) fn start_on(&mut self, root: PathBuf) -> Result<()> {
        let transaction = self.database.transaction()?;
        transaction.execute_batch("DELETE FROM known; DELETE FROM watched;")?;
        transaction.execute("INSERT INTO watched VALUES (?)", [bytes_of(&root)])?;
        transaction.commit()?;
        self.root = root;
        Ok(())
    }

    /// Reloads the accepted state of the folder, if another process has written to the database.
    pub(crate) fn reload_if_stale(&mut self) -> Result<()> {
        let now = self.database.pragma_query_value(None, "data_version", |row| row.get(0))?;
        if self.data_version != Some(now) {
            self.finish_pending()?;
            let mut select = self.database.prepare("SELECT path, version, stamp FROM known")?;
            let rows = select.query_map([], |row| {
                Ok((path_at(row, 0)?, (json_at(row, 1)?, json_at(row, 2)?)))
            })?;
            self.known = rows.collect::<Result<_, _>>()?;
            self.data_version = Some(now);
        }
        Ok(())
    }
}
