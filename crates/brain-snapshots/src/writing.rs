//! Edits that brAIn makes itself.

use std::path::Path;

use crate::database::keep;
use crate::history::{Progress, insert};
use crate::{Change, EditKind, Kind, Result, Snapshots, Version, at_path};

impl Snapshots {
    /// Replaces a file, as an edit that can be undone. Fails if the file has changed since the last
    /// scan.
    pub fn write(&mut self, path: &Path, content: &[u8], who: &str, what: &str) -> Result<()> {
        let _lock = self.lock()?;
        let before = self.known(path).cloned();
        if before.as_ref().is_some_and(|it| !it.kept || it.kind != Kind::File) {
            return Err(at_path(path, "it is not a file that could be put back"));
        }
        let folder = self.root.metadata().map_err(|error| at_path(&self.root, error))?;
        let usual = Version { mode: 0o644, ..Version::new(path, &folder, None) };
        let after = Version::of_content(content, before.as_ref().unwrap_or(&usual));
        let transaction = self.database.transaction()?;
        keep(&transaction, &after, content)?;
        let change = Change { path: path.into(), before, after: Some(after) };
        insert(
            &transaction,
            &self.root,
            (EditKind::Edit, who, what),
            [&change].into_iter(),
            Progress::Pending,
        )?;
        transaction.commit()?;
        self.write_pending()?;
        self.reload_if_stale()?;
        if self.known(path).is_some_and(|now| now.holds(content)) {
            Ok(())
        } else {
            Err(at_path(path, "it changed a moment ago"))
        }
    }

    /// The key of the newest edit, or 0.
    pub fn newest_key(&self) -> Result<i64> {
        Ok(self.database.query_row("SELECT ifnull(max(id), 0) FROM edits", [], |row| row.get(0))?)
    }
}
