//! `brain undo`.

use std::io::{IsTerminal, Write};

use brain_daemon::Undone;
use brain_snapshots::{EditKind, Listed, ListedFile, Snapshots, Which};
use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::Error;
use crate::owner::{State, local, print_json};
use crate::style::{self, AMBER, BOLD, DIM, paint, plain};

const DEFAULT_LIMIT: usize = 20;
/// The most lines of each file's diff that the list shows.
const MAX_DIFF_LINES: usize = 20;

#[derive(Args)]
pub(crate) struct UndoCommand {
    /// The edit to take back, as the list numbers them. Without it, they are listed
    #[arg(value_name = "N")]
    number: Option<usize>,
    /// Take back all of Claude's edits since midnight
    #[arg(long, conflicts_with = "number")]
    all_today: bool,
    /// Go ahead even where a file has changed since. That change can be brought back in turn
    #[arg(long, short)]
    yes: bool,
    /// List so many [default: 20, or all with --json]
    #[arg(long, short = 'n', value_name = "COUNT", conflicts_with_all = ["number", "all_today"])]
    limit: Option<usize>,
    /// Answer in JSON, with whole diffs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

fn midnight() -> Result<i64, Error> {
    let today = Timestamp::now().to_zoned_datetime(TimeZone::system()).start_of_day();
    Ok(today.map_err(Error::new)?.timestamp().as_second())
}

impl UndoCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let which = match self.number {
            Some(number) => Which::Number(number),
            None if self.all_today => Which::Since(midnight()?),
            None => return self.list(out),
        };
        let undone = match super::inside()? {
            Some(session) => session.undo(which, self.yes).map_err(Error::new)?,
            None => self.undo_as_owner(which)?,
        };
        if self.json {
            writeln!(out, "{}", serde_json::json!(undone))?;
        } else if undone.done {
            writeln!(out, "Undone:")?;
            for file in &undone.files {
                show_file(file, out)?;
            }
            writeln!(
                out,
                "Home Assistant reads it at its next reload. `brain undo 1` takes this back."
            )?;
        } else if undone.files.is_empty() && undone.not_kept.is_empty() {
            writeln!(out, "There is nothing to undo: the files are as they were.")?;
        }
        if !undone.done && !undone.changed_since.is_empty() {
            return Err(Error::new(format!(
                "{} changed after that edit, so nothing was undone. Add --yes to overwrite the \
                 later change; `brain undo 1` would then bring it back",
                undone.changed_since.join(", ")
            )));
        }
        match undone.not_kept.join(", ") {
            files if files.is_empty() => Ok(()),
            files => {
                Err(Error::new(format!("no snapshot is kept of {files}, which is left as it is")))
            }
        }
    }

    /// Opens the snapshots, which needs no daemon.
    fn snapshots(&self) -> Result<Option<Snapshots>, Error> {
        self.state.store()?;
        Snapshots::open(&self.state.folder()?).map_err(Error::new)
    }

    fn undo_as_owner(&self, which: Which) -> Result<Undone, Error> {
        let mut snapshots =
            self.snapshots()?.ok_or_else(|| Error::new("Claude has made no edit"))?;
        let (undo, what) = snapshots.plan(which).map_err(Error::new)?;
        let mut undone = Undone::of(&snapshots, &undo).map_err(Error::new)?;
        let may_overwrite =
            || self.yes || undone.changed_since.is_empty() || confirms(&undone).unwrap_or(false);
        if !undone.files.is_empty() && may_overwrite() {
            snapshots.undo(&undo, "owner", &what).map_err(Error::new)?;
            undone.done = true;
        }
        Ok(undone)
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { DEFAULT_LIMIT });
        let edits = match super::inside()? {
            Some(session) => session.edits(limit).map_err(Error::new)?,
            None => self
                .snapshots()?
                .map_or(Ok(Vec::new()), |it| it.listing(limit))
                .map_err(Error::new)?,
        };
        if self.json {
            return print_json(out, &edits);
        }
        for edit in edits.iter() {
            show(edit, out)?;
        }
        Ok(if edits.is_empty() {
            writeln!(out, "There are no edits to undo.")
        } else {
            writeln!(
                out,
                "Take one back with `brain undo N`, or the day's with `brain undo --all-today`."
            )
        }?)
    }
}

/// Shows a person at a terminal what would be overwritten, and asks.
fn confirms(undone: &Undone) -> std::io::Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    let out = &mut anstream::stderr();
    let mut answer = String::new();
    for file in undone.files.iter() {
        show_file(file, out)?;
    }
    let files = plain(undone.changed_since.join(", "));
    write!(
        out,
        "{} {files} changed after that edit. Overwrite it? [y/N] ",
        paint(AMBER, "warning:")
    )?;
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn show(edit: &Listed, out: &mut impl Write) -> std::io::Result<()> {
    let at = local(Timestamp::from_second(edit.at).unwrap_or_default());
    let mut what = plain(edit.what.lines().next().unwrap_or_default());
    if edit.kind == EditKind::PutBack {
        what = format!("brAIn put back what this wrote: {what}");
    }
    writeln!(
        out,
        "{}  {}  {}  {what}",
        paint(AMBER, edit.id),
        paint(DIM, at),
        paint(BOLD, &edit.who)
    )?;
    for file in edit.files.iter() {
        show_file(file, out)?;
    }
    writeln!(out)
}

fn show_file(file: &ListedFile, out: &mut impl Write) -> std::io::Result<()> {
    writeln!(out, "   {} {}", paint(BOLD, &file.path), paint(DIM, format!("({})", file.change)))?;
    let mut lines = file.diff.lines();
    for line in lines.by_ref().take(MAX_DIFF_LINES) {
        writeln!(out, "     {}", style::diff_line(line))?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(
            out,
            "     {}",
            paint(DIM, format!("and {more} more lines; --json has them all"))
        ),
    }
}
