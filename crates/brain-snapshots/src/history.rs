//! The list of edits, and how long it is kept.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use crate::database::{bytes_of, json, json_at, path_at};
use crate::objects::{ObjectChange, objects_of};
use crate::version::{Change, Kind, Version};
use crate::{Result, Sighting, Snapshots};

const RETENTION: Duration = Duration::from_hours(30 * 24);
const MAX_EDITS: u32 = 1_000;
/// The most space that earlier versions may take. The newest edit is kept whatever its size.
const MAX_HISTORY_BYTES: i64 = 512 << 20;
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// How an edit came about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditKind {
    /// An agent made it, with a file tool, a command or a request to Home Assistant.
    Edit,
    /// The edit undoes other edits.
    Undo,
    /// The edit rolls back what a command wrote and the gate refused.
    PutBack,
}

/// What one tool call, one request or one undo changed.
#[derive(Debug, Clone)]
pub(crate) struct Edit {
    pub(crate) id: i64,
    pub(crate) at: SystemTime,
    /// The config folder.
    pub(crate) root: PathBuf,
    pub(crate) kind: EditKind,
    pub(crate) who: String,
    pub(crate) what: String,
    /// The changed files, sorted by path.
    pub(crate) changes: Vec<Change>,
    pub(crate) objects: Vec<ObjectChange>,
    /// Whether Home Assistant loaded it at once.
    pub(crate) is_loaded: bool,
    /// The edits that this one took back.
    pub(crate) undoes: Vec<i64>,
    /// Whether an undo that still stands has taken it back.
    pub(crate) is_undone: bool,
}

pub(crate) fn seconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}

/// Whether an edit's changes are in the folder yet. They are recorded first, so that a crash can't
/// leave them half written. The numbers are those of the column `pending`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Written = 0,
    /// After a crash, the rest is written.
    Pending = 1,
    /// After a crash, what was written is taken back, unless that is all of it.
    Publishing = 2,
}

/// Records an edit, and returns its id.
pub(crate) fn insert<'a>(
    database: &Connection,
    root: &Path,
    (kind, who, what): (EditKind, &str, &str),
    changes: impl Iterator<Item = &'a Change>,
    progress: Progress,
) -> Result<i64> {
    let row = (seconds(SystemTime::now()), bytes_of(root), json(&kind), who, what, progress as u8);
    let sql = "INSERT INTO edits (at, root, kind, who, what, pending) VALUES (?, ?, ?, ?, ?, ?)";
    let id = database.prepare_cached(sql)?.insert(row)?;
    insert_changes(database, id, changes)?;
    Ok(id)
}

pub(crate) fn insert_changes<'a>(
    database: &Connection,
    edit: i64,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<()> {
    let mut insert = database.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?)")?;
    for Change { path, before, after } in changes {
        insert.execute((edit, bytes_of(path), json(before), json(after)))?;
    }
    Ok(())
}

impl Snapshots {
    /// Records these changes as one edit, which can be undone.
    pub fn record(&mut self, sightings: &[Sighting], who: &str, what: &str) -> Result<()> {
        let root = self.root.clone();
        let changes = sightings.iter().map(|sighting| &sighting.change);
        self.settle(sightings, |database| {
            insert(database, &root, (EditKind::Edit, who, what), changes, Progress::Written)
                .map(drop)
        })
    }

    /// Every edit that is kept, newest first.
    pub(crate) fn edits(&self) -> Result<Vec<Edit>> {
        let mut edits = self.edits_where(&format!("pending != {}", Progress::Publishing as u8))?;
        // A request that makes something has no old version, and so is empty until it is read back.
        edits.retain(|edit| !edit.changes.is_empty() || !edit.objects.is_empty());
        let mut undone = HashSet::new();
        for edit in &mut edits {
            edit.is_undone = undone.contains(&edit.id);
            if !edit.is_undone {
                undone.extend(edit.undoes.iter().copied());
            }
        }
        Ok(edits)
    }

    /// The edits that have come this far, newest first.
    pub(crate) fn edits_at(&self, progress: Progress) -> Result<Vec<Edit>> {
        self.edits_where(&format!("pending = {}", progress as u8))
    }

    fn edits_where(&self, condition: &str) -> Result<Vec<Edit>> {
        let mut changes = self
            .database
            .prepare_cached("SELECT path, before, after FROM changes WHERE edit = ?")?;
        let mut undone = self.database.prepare_cached("SELECT edit FROM undone WHERE undo = ?")?;
        let sql = format!(
            "SELECT id, at, root, kind, who, what, loaded FROM edits WHERE {condition} ORDER BY id DESC"
        );
        let mut select = self.database.prepare_cached(&sql)?;
        let edits = select.query_map([], |row| {
            let id = row.get(0)?;
            let changes = changes.query_map([id], |row| {
                Ok(Change {
                    path: path_at(row, 0)?,
                    before: json_at(row, 1)?,
                    after: json_at(row, 2)?,
                })
            });
            let mut changes: Vec<_> = changes?.collect::<Result<_, _>>()?;
            changes.sort_by(|one, other| one.path.cmp(&other.path));
            let at = SystemTime::UNIX_EPOCH + Duration::from_secs(row.get::<_, u32>(1)?.into());
            Ok(Edit {
                id,
                at,
                root: path_at(row, 2)?,
                kind: json_at(row, 3)?,
                who: row.get(4)?,
                what: row.get(5)?,
                changes,
                objects: objects_of(&self.database, id)?,
                is_loaded: row.get(6)?,
                undoes: undone.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?,
                is_undone: false,
            })
        })?;
        Ok(edits.collect::<Result<_, _>>()?)
    }

    /// The text before and after a change, with `None` for a side where no file existed. Returns
    /// `None` if either side is not text.
    pub fn texts(&self, change: &Change) -> Result<Option<[Option<String>; 2]>> {
        let text = |version: &Option<Version>| -> Result<Option<Option<String>>> {
            Ok(match version {
                None => Some(None),
                Some(file) if file.kind == Kind::File => {
                    self.content(file)?.and_then(|bytes| String::from_utf8(bytes).ok()).map(Some)
                }
                Some(folder) => (folder.kind == Kind::Folder).then_some(None),
            })
        };
        Ok(text(&change.before)?.zip(text(&change.after)?).map(Into::into))
    }

    /// The lines that a change adds and removes; empty if it is not to text.
    pub(crate) fn diff(&self, change: &Change) -> Result<String> {
        let [before, after] =
            self.texts(change)?.unwrap_or_default().map(Option::unwrap_or_default);
        Ok(Self::diff_of(&before, &after))
    }

    /// A unified diff, with no file names.
    pub fn diff_of(before: &str, after: &str) -> String {
        TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(before, after)
            .unified_diff()
            .context_radius(2)
            .to_string()
    }

    /// Deletes the edits that exceed the limits on age, number or size, and the contents that
    /// nothing refers to. Settle every [`Sighting`] first, or its content is deleted too.
    pub fn prune(&mut self, now: SystemTime) -> Result<()> {
        let _lock = self.lock()?;
        let transaction = self.database.transaction()?;
        transaction.execute(
            "DELETE FROM edits WHERE NOT pending AND (at < ?1 OR id <= (SELECT max(id) FROM edits) - ?2 OR id IN (
                SELECT edit FROM (
                    SELECT edit, sum(sum(size)) OVER (ORDER BY edit DESC) AS bytes FROM (
                        SELECT edit, ifnull(before ->> 'size', 0) + ifnull(after ->> 'size', 0) AS size FROM changes
                        UNION ALL SELECT edit, octet_length(before) + ifnull(octet_length(after), 0) FROM objects
                    ) GROUP BY edit
                ) WHERE bytes > ?3 AND edit < (SELECT max(id) FROM edits)))",
            (seconds(now) - RETENTION.as_secs().cast_signed(), MAX_EDITS, MAX_HISTORY_BYTES),
        )?;
        transaction.execute(
            "DELETE FROM contents WHERE digest NOT IN (
                SELECT version ->> 'digest' FROM known
                UNION SELECT ifnull(before ->> 'digest', '') FROM changes
                UNION SELECT ifnull(after ->> 'digest', '') FROM changes)",
            [],
        )?;
        Ok(transaction.commit()?)
    }
}
