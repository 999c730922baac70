//! Edits that are made through Home Assistant's API. What they change, such as a helper, a room or
//! a dashboard, is called an object. To this crate, an object is a key and a JSON value.

use rusqlite::Connection;
use serde_json::Value;

use crate::database::{json, json_at};
use crate::history::{Progress, insert, insert_changes};
use crate::item::{FileChange, keep_versions};
use crate::{EditKind, Result, Snapshots};

/// One object, before and after. Null stands for one that is not there.
#[derive(Debug, Clone, PartialEq)]
pub struct ObjectChange {
    /// What tells it from every other object.
    pub key: String,
    /// Such as `the room “Hall”`.
    pub name: String,
    /// As it was.
    pub before: Value,
    /// `None` if it was never read back, as after a crash.
    pub after: Option<Value>,
}

pub(crate) fn objects_of(database: &Connection, edit: i64) -> rusqlite::Result<Vec<ObjectChange>> {
    let sql = "SELECT key, name, before, after, after IS NULL FROM objects WHERE edit = ?";
    let mut select = database.prepare_cached(&format!("{sql} ORDER BY rowid"))?;
    let rows = select.query_map([edit], |row| {
        let after = if row.get(4)? { None } else { Some(json_at(row, 3)?) };
        Ok(ObjectChange { key: row.get(0)?, name: row.get(1)?, before: json_at(row, 2)?, after })
    })?;
    rows.collect()
}

pub(crate) fn set_objects(database: &Connection, edit: i64, all: &[ObjectChange]) -> Result<()> {
    database.execute("DELETE FROM objects WHERE edit = ?", [edit])?;
    let mut insert = database.prepare_cached("INSERT INTO objects VALUES (?, ?, ?, ?, ?)")?;
    for ObjectChange { key, name, before, after } in all {
        insert.execute((edit, key, name, json(before), after.as_ref().map(json)))?;
    }
    Ok(())
}

/// Keeps the old versions of what a request is about to change, and returns the edit's key.
pub fn begin_api_edit(
    snapshots: &mut Snapshots,
    who: &str,
    what: &str,
    objects: &[ObjectChange],
) -> Result<i64> {
    let transaction = snapshots.database.transaction()?;
    let edit = (EditKind::Edit, who, what);
    let key = insert(&transaction, &snapshots.root, edit, [].iter(), Progress::Written)?;
    set_objects(&transaction, key, objects)?;
    transaction.commit()?;
    Ok(key)
}

/// Records what an edit or an undo turned out to change, and that Home Assistant has loaded it.
/// `files` are those that Home Assistant wrote. An edit that changed nothing is deleted.
pub fn finish_api_edit(
    snapshots: &mut Snapshots,
    key: i64,
    objects: &[ObjectChange],
    files: &[FileChange],
) -> Result<()> {
    let _lock = snapshots.lock()?;
    let transaction = snapshots.database.transaction()?;
    set_objects(&transaction, key, objects)?;
    insert_changes(&transaction, key, keep_versions(&transaction, files)?.iter())?;
    transaction.execute("UPDATE edits SET loaded = 1 WHERE id = ?", [key])?;
    transaction.execute(
        "DELETE FROM edits WHERE id = ?1 AND NOT EXISTS (
            SELECT 1 FROM objects WHERE edit = ?1 UNION ALL SELECT 1 FROM changes WHERE edit = ?1)",
        [key],
    )?;
    Ok(transaction.commit()?)
}

/// Has every kept edit speak of the random id `new`, which Home Assistant gave to an object that
/// was made again, in place of `old`.
pub fn replace_id(snapshots: &mut Snapshots, old: &str, new: &str) -> Result<()> {
    snapshots.database.execute(
        "UPDATE objects SET key = replace(key, ?1, ?2), before = replace(before, ?1, ?2),
            after = replace(after, ?1, ?2)
        WHERE instr(key || before || ifnull(after, ''), ?1)",
        [old, new],
    )?;
    Ok(())
}
