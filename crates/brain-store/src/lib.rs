//! What brAIn keeps between runs: the journal, tokens, cards, conversations, findings and reports,
//! in one SQLite file in the state folder.

mod backup;
mod cards;
mod columns;
mod conversation_search;
mod conversations;
mod findings;
mod folder;
#[doc(hidden)]
pub mod internal;
mod journal;
mod journal_search;
mod looks;
mod oauth;
mod older_rows;
mod reports;
mod rule_counts;
mod sign_ins;
mod tokens;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use cards::{Card, CardNotes, CardStatus};
pub use conversations::Conversation;
pub use findings::{Finding, FindingStatus};
pub use journal::{Asked, Entry, Filter, Note, Outcome, Trust};
pub use reports::{Report, ReportStatus, Tally};
pub use tokens::{Mode, Token, TokenLimits, random_id};

use crate::columns::Json;

const FILE: &str = "brain.db";
/// The schema's migrations, in order. Never edit one that has been released; add a new one.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("migrations/1.sql")),
    M::up(include_str!("migrations/2.sql")),
    M::up(include_str!("migrations/3.sql")),
    M::up(include_str!("migrations/4.sql")),
    M::up(include_str!("migrations/5.sql")),
    M::up(include_str!("migrations/6.sql")),
];
const BUSY_TIME: Duration = Duration::from_secs(5);

/// Why the store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The state folder or its database can't be opened.
    #[error("{}: {cause}", path.display())]
    Open {
        /// The folder or the file.
        path: PathBuf,
        /// What is wrong, and the way forward.
        cause: String,
    },
    /// A read or a write failed, as it does on a full disk.
    #[error("{}", describe(.0))]
    Database(#[from] rusqlite::Error),
    /// What was asked for makes no sense, such as a second token of one name.
    #[error("{0}")]
    Invalid(String),
}

const RESTORE: &str =
    "restore it from a backup, or move it away to start with no tokens and no journal";

fn describe(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            format!("{FILE} in the state folder is damaged ({error}). Stop brAIn, and {RESTORE}")
        }
        _ => error.to_string(),
    }
}

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// An open state folder. Several processes may have it open at once.
#[derive(Debug)]
pub struct Store {
    database: Connection,
}

impl Store {
    /// Opens the state folder, making it if need be, and brings its database up to date.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        folder::prepare(folder)?;
        // Two processes that both find the file new must not both set it up.
        let setting_up =
            std::fs::File::open(folder).map_err(|error| cannot_open(&path, error.to_string()))?;
        setting_up.lock().ok();
        // SQLite treats an empty file as a new database, which would hide that the tokens and pins
        // were lost.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            let cause = format!("it is empty, and so has lost what it held; {RESTORE}");
            return Err(cannot_open(&path, cause));
        }
        let is_new = folder::create_private(folder, &path)?;
        Self::set_up(&path).inspect_err(|_| {
            if is_new {
                std::fs::remove_file(&path).ok();
            }
        })
    }

    fn set_up(path: &Path) -> Result<Self> {
        let damaged = |error: &dyn std::fmt::Display| {
            let remedy = format!("If the disk has room and the file is damaged, {RESTORE}");
            cannot_open(path, format!("{error}. {remedy}"))
        };
        let (mut database, version) = connect(path).map_err(|error| damaged(&error))?;
        if version as usize > MIGRATIONS.len() {
            let cause = format!(
                "it has format version {version}, and this brAIn reads up to {}; update brAIn",
                MIGRATIONS.len()
            );
            return Err(cannot_open(path, cause));
        }
        if (version as usize) < MIGRATIONS.len() {
            let migrations = Migrations::from_slice(MIGRATIONS);
            migrations.to_latest(&mut database).map_err(|error| damaged(&error))?;
        }
        Ok(Self { database })
    }

    /// As [`Self::open`], but a folder that brAIn has never used is an error.
    pub fn open_existing(folder: &Path) -> Result<Self> {
        match folder.join(FILE).try_exists() {
            Ok(false) => Err(StoreError::Open {
                path: folder.into(),
                cause: "brAIn has no state here. Give --state the folder that `brain serve` uses"
                    .into(),
            }),
            _ => Self::open(folder),
        }
    }

    /// Runs a statement that must survive a power cut, and returns how many rows it changed.
    fn execute_synced(&self, sql: &str, given: impl rusqlite::Params) -> Result<usize> {
        self.database.pragma_update(None, "synchronous", "FULL")?;
        let changed = self.database.execute(sql, given);
        self.database.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(changed?)
    }

    /// The value last kept under `key`.
    #[doc(alias = "get")]
    pub fn kept<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let sql = "SELECT value FROM kept WHERE key = ?";
        let value = self.database.query_row(sql, [key], |row| row.get::<_, Json<T>>(0));
        Ok(value.optional()?.map(|value| value.0))
    }

    /// Keeps a value between runs.
    #[doc(alias = "set")]
    pub fn keep(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.database.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", (key, Json(value)))?;
        Ok(())
    }
}

fn cannot_open(path: &Path, cause: String) -> StoreError {
    StoreError::Open { path: path.into(), cause }
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let database = Connection::open(path)?;
    database.busy_timeout(BUSY_TIME)?;
    // Each commit reaches the kernel, so it survives a kill; a power cut may lose the last few.
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512;
         PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY;",
    )?;
    let version = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((database, version))
}
