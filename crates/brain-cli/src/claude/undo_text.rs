//! How `brain undo` shows edits, and what came of an undo.

use std::io::{Result, Write};

use brain_daemon::Undone;
use brain_snapshots::{EditKind, Listed, ListedFile, ListedObject};
use jiff::Timestamp;

use crate::owner::local;
use crate::style::{self, AMBER, BOLD, DIM, paint, plain};

/// The most lines of each diff that are shown.
const MAX_DIFF_LINES: usize = 20;

pub(super) fn show_heading(edit: &Listed, out: &mut impl Write) -> Result<()> {
    let at = local(Timestamp::from_second(edit.at).unwrap_or_default());
    let mut what = plain(edit.what.lines().next().unwrap_or_default());
    if edit.kind == EditKind::PutBack {
        what = format!("brAIn put back what this wrote: {what}");
    }
    if edit.undone {
        what = format!("{} {what}", paint(AMBER, "(undone)"));
    }
    writeln!(
        out,
        "{}  {}  {}  {what}",
        paint(AMBER, edit.id),
        paint(DIM, at),
        paint(BOLD, &edit.who)
    )
}

pub(super) fn show_edit(edit: &Listed, out: &mut impl Write) -> Result<()> {
    show_heading(edit, out)?;
    show_changes(&edit.files, &edit.objects, &[], out)?;
    writeln!(out)
}

/// The diffs of the `conflicts` are shown whole, since they hold what would be lost.
pub(super) fn show_changes(
    files: &[ListedFile],
    objects: &[ListedObject],
    conflicts: &[String],
    out: &mut impl Write,
) -> Result<()> {
    let files = files.iter().map(|file| (&file.path, &file.change, &file.diff));
    for (name, change, diff) in
        files.chain(objects.iter().map(|it| (&it.name, &it.change, &it.diff)))
    {
        writeln!(out, "   {} {}", paint(BOLD, name), paint(DIM, format!("({change})")))?;
        let mut lines = diff.lines();
        let most = if conflicts.contains(name) { usize::MAX } else { MAX_DIFF_LINES };
        for line in lines.by_ref().take(most) {
            writeln!(out, "     {}", style::diff_line(line))?;
        }
        if let more @ 1.. = lines.count() {
            let note = format!("and {more} more lines; --json has them all");
            writeln!(out, "     {}", paint(DIM, note))?;
        }
    }
    Ok(())
}

pub(super) fn show_result(undone: &Undone, is_dry_run: bool, out: &mut impl Write) -> Result<()> {
    let is_empty = undone.files.is_empty() && undone.objects.is_empty();
    let heading = match undone.done {
        true if undone.problems.is_empty() && undone.not_kept.is_empty() => "Undone:",
        true => "Undone only in part:",
        false if is_empty => "There is nothing to undo.",
        false => "The undo would do this:",
    };
    writeln!(out, "{heading}")?;
    show_changes(&undone.files, &undone.objects, &undone.changed_since, out)?;
    if is_dry_run && !undone.changed_since.is_empty() {
        let names = plain(undone.changed_since.join(", "));
        writeln!(out, "It conflicts: {names} changed after that edit.")?;
    }
    if !undone.reloaded.is_empty() {
        writeln!(out, "Home Assistant has loaded it: {}.", plain(undone.reloaded.join(", ")))?;
    } else if undone.done && !undone.files.is_empty() {
        writeln!(out, "Home Assistant reads the files at its next reload.")?;
    }
    if undone.done {
        writeln!(out, "`brain undo 1` takes this back.")?;
    }
    if !undone.devices.is_empty() {
        let devices = plain(undone.devices.join(", "));
        writeln!(
            out,
            "It also acted on {devices}. With --put-back, this command sets those back."
        )?;
    }
    Ok(())
}
