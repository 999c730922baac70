//! Carrying over what a program writes to a file that has just been replaced.
//!
//! A program that opened the file a moment before still has the old one, which no longer has a
//! name. Whatever it writes there would be lost, so the old file is watched for a little while.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::folder::{Folder, MAX_FILE_BYTES};
use crate::item::Item;
use crate::merge::{Syntax, merge_text};

/// Each file takes a descriptor while it is watched.
pub(crate) const MAX_WATCHED: usize = 64;
const PAUSE: Duration = Duration::from_millis(100);
const LOOKS: usize = 50;

/// A file that has lost its name.
pub(crate) struct Replaced {
    file: File,
    /// The name that it had.
    path: PathBuf,
    /// What it held when it was last seen.
    known: String,
}

impl Replaced {
    /// `None` unless `known` is text, since nothing else can be merged.
    pub(crate) fn new(file: File, path: &Path, known: &Item) -> Option<Self> {
        Some(Self { file, path: path.into(), known: known.text()?.into() })
    }

    /// Gives the file that has the name now whatever has been written to this one.
    pub(crate) fn carry_over(&mut self, folder: &Folder) -> io::Result<()> {
        let size = self.file.metadata()?.len().min(MAX_FILE_BYTES);
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, 0)?;
        let late = String::from_utf8(bytes).map_err(io::Error::other)?;
        // A program that saves in place empties the file first.
        if late == self.known || late.is_empty() {
            return Ok(());
        }
        if let Some(added) = late.strip_prefix(&self.known).filter(|_| !self.known.is_empty()) {
            folder.append_to(&self.path)?.write_all(added.as_bytes())?;
        } else {
            let now = Item::read(folder, &self.path)?;
            let now = now.as_ref().and_then(|(_, item)| item.text()).unwrap_or_default();
            let merged = merge_text(&self.known, &late, now, Syntax::of(&self.path)).value;
            let mut file = folder.append_to(&self.path)?;
            file.set_len(0)?;
            file.write_all(merged.as_bytes())?;
        }
        self.known = late;
        Ok(())
    }
}

/// Looks at the files for some seconds, on a thread of its own.
pub(crate) fn watch(folder: Folder, mut files: Vec<Replaced>) {
    if files.is_empty() {
        return;
    }
    let stamp = |it: &Replaced| it.file.metadata().ok().map(|it| (it.len(), it.modified().ok()));
    let watching = move || {
        let mut stamps = vec![None; files.len()];
        for _ in 0..LOOKS {
            for (file, last) in files.iter_mut().zip(&mut stamps) {
                if std::mem::replace(last, stamp(file)) != *last {
                    file.carry_over(&folder).ok();
                }
            }
            std::thread::sleep(PAUSE);
        }
    };
    std::thread::Builder::new().spawn(watching).ok();
}
