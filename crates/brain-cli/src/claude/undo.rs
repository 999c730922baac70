//! `brain undo`.

use std::io::{IsTerminal, Write};

use brain_daemon::Undone;
use brain_daemon::internal::{UndoMode, UndoOrder, agent_of, undo_files};
use brain_snapshots::internal::{Selection, Work};
use brain_snapshots::{Snapshots, Which};
use clap::{ArgGroup, Args};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::undo_text::{show_changes, show_edit, show_heading, show_result};
use crate::error::Error;
use crate::owner::fix::show_restored;
use crate::owner::{State, moment, print_json};
use crate::style::{AMBER, paint, plain};

const DEFAULT_LIMIT: usize = 20;

#[derive(Args)]
#[command(group = ArgGroup::new("edits").args(["number", "all_today", "agent", "conversation"]))]
#[command(group = ArgGroup::new("work").args(["agent", "conversation"]))]
pub(crate) struct UndoCommand {
    /// The edit to take back, as the list numbers them. Without it, they are listed
    #[arg(value_name = "N")]
    number: Option<usize>,
    /// Take back every agent's edits since midnight
    #[arg(long)]
    all_today: bool,
    /// Take back this agent's edits. The name is the one in the list
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Take back this conversation's edits
    #[arg(long, value_name = "ID")]
    conversation: Option<i64>,
    /// Only those from then on, such as 2h or 2026-12-25T22:30
    #[arg(long, value_name = "WHEN", requires = "work", value_parser = |text: &str| moment(text, false))]
    since: Option<Timestamp>,
    /// Set the devices that it acted on back, and leave its edits
    #[arg(long, requires = "work", conflicts_with_all = ["dry_run", "reload"])]
    put_back: bool,
    /// Have Home Assistant load the files afterwards
    #[arg(long, requires = "edits")]
    reload: bool,
    /// Show what it would do, and change nothing
    #[arg(long, requires = "edits")]
    dry_run: bool,
    /// Ask nothing, and go ahead even over a later change. That change can be brought back in turn
    #[arg(long, short)]
    yes: bool,
    /// List so many [default: 20, or all with --json]
    #[arg(long, short = 'n', value_name = "COUNT", conflicts_with = "edits")]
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

/// The same edits as in `planned`, even if an agent makes another meanwhile.
fn pinned(selection: Selection, planned: &Undone) -> Selection {
    match (selection, planned.edits.first()) {
        (Selection::Which(Which::Number(_)), Some(edit)) => Selection::Which(Which::Key(edit.key)),
        (Selection::Work(work), Some(edit)) => {
            Selection::Work(Work { until: Some(edit.key), ..work })
        }
        (selection, _) => selection,
    }
}

impl UndoCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let selection = match (self.number, self.work()?) {
            (Some(number), _) => Selection::Which(Which::Number(number)),
            (_, Some(work)) if self.put_back => return self.put_devices_back(work, out),
            (_, Some(work)) => Selection::Work(work),
            _ if self.all_today => Selection::Which(Which::Since(midnight()?)),
            _ => return self.list(out),
        };
        let undone = match (super::inside()?, selection) {
            (Some(session), Selection::Which(which)) if !self.reload && !self.dry_run => {
                session.undo(which, self.yes).map_err(Error::new)?
            }
            (_, selection) => self.undo_as_owner(selection, out)?,
        };
        if self.json {
            writeln!(out, "{}", serde_json::json!(undone))?;
        } else {
            show_result(&undone, self.dry_run, out)?;
        }
        if self.dry_run { Ok(()) } else { check_whole(&undone) }
    }

    fn work(&self) -> Result<Option<Work>, Error> {
        let who = match (&self.agent, self.conversation) {
            (Some(agent), _) => agent.clone(),
            (_, Some(id)) => {
                let found = self.state.store()?.conversation(id).map_err(Error::new)?;
                agent_of(
                    &found.ok_or_else(|| Error::new(format!("there is no conversation {id}")))?,
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(Work { who, since: self.since.unwrap_or_default().as_second(), ..Work::default() }))
    }

    fn put_devices_back(&self, work: Work, out: &mut impl Write) -> Result<(), Error> {
        let devices = self.state.running()?.put_back(work).map_err(Error::new)?;
        match devices.as_slice() {
            all if self.json => print_json(out, all)?,
            [] => writeln!(out, "It acted on no device.")?,
            all => show_restored(all, out)?,
        }
        match devices.iter().filter(|device| !device.is_back && !device.skipped).count() {
            0 => Ok(()),
            count => Err(Error::new(format!("{count} of them did not go back"))),
        }
    }

    /// Opens the snapshots, which needs no daemon.
    fn snapshots(&self) -> Result<Option<Snapshots>, Error> {
        self.state.store()?;
        Snapshots::open(&self.state.folder()?).map_err(Error::new)
    }

    fn carry_out(&self, selection: &Selection, mode: UndoMode) -> Result<Undone, Error> {
        let order = UndoOrder { reloads: self.reload, ..UndoOrder::new(selection.clone(), mode) };
        let door = if self.reload { Some(self.state.running()?) } else { self.state.door()? };
        if let Some(door) = door {
            return door.undo(order).map_err(Error::new);
        }
        let mut snapshots =
            self.snapshots()?.ok_or_else(|| Error::new("no agent has made an edit"))?;
        undo_files(&mut snapshots, &order).map_err(Error::new)
    }

    fn undo_as_owner(&self, selection: Selection, out: &mut impl Write) -> Result<Undone, Error> {
        let planned = self.carry_out(&selection, UndoMode::Preview)?;
        let is_many = self.number.is_none();
        if is_many && !self.json {
            planned.edits.iter().try_for_each(|edit| show_heading(edit, out))?;
            out.flush()?;
        }
        if self.dry_run || (planned.files.is_empty() && planned.objects.is_empty()) {
            return Ok(planned);
        }
        let has_conflict = !planned.changed_since.is_empty();
        let needs_yes = has_conflict || matches!(selection, Selection::Work(_));
        let is_asked = needs_yes && !self.yes && std::io::stdin().is_terminal();
        if is_asked && !confirms(&planned)? {
            return Err(Error::new("nothing was undone"));
        }
        let overwrites = self.yes || (is_asked && has_conflict);
        self.carry_out(&pinned(selection, &planned), UndoMode::going_ahead(overwrites))
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { DEFAULT_LIMIT });
        let edits = match super::inside()? {
            Some(session) => session.edits(limit).map_err(Error::new)?,
            None => {
                self.state.door()?.map_or(Ok(()), |door| door.flush()).map_err(Error::new)?;
                let listing = self.snapshots()?.map(|snapshots| snapshots.listing(limit));
                listing.transpose().map_err(Error::new)?.unwrap_or_default()
            }
        };
        if self.json {
            return print_json(out, &edits);
        }
        edits.iter().try_for_each(|edit| show_edit(edit, out))?;
        let hint = match edits.len() {
            0 => "There are no edits to undo.",
            _ => "Take one back with `brain undo N`, or an agent's with `brain undo --agent NAME`.",
        };
        Ok(writeln!(out, "{hint}")?)
    }
}

/// Fails unless all of the undo was done.
fn check_whole(undone: &Undone) -> Result<(), Error> {
    if !undone.done && !undone.changed_since.is_empty() {
        return Err(Error::new(format!(
            "{} changed after that edit, so nothing was undone. Add --yes to overwrite the later \
             change; `brain undo 1` would then bring it back",
            undone.changed_since.join(", ")
        )));
    }
    if !undone.not_kept.is_empty() {
        let files = undone.not_kept.join(", ");
        return Err(Error::new(format!("no snapshot is kept of {files}, which is left as it is")));
    }
    match undone.problems.join(" ") {
        problems if problems.is_empty() => Ok(()),
        problems => Err(Error::new(problems.trim_end_matches('.'))),
    }
}

/// Shows a person at a terminal what the undo would do, and asks.
fn confirms(planned: &Undone) -> std::io::Result<bool> {
    let out = &mut anstream::stderr();
    show_changes(&planned.files, &planned.objects, &planned.changed_since, out)?;
    match plain(planned.changed_since.join(", ")) {
        names if names.is_empty() => write!(out, "Undo all of this? [y/N] ")?,
        names => {
            let warning = paint(AMBER, "warning:");
            write!(out, "{warning} {names} changed after that edit. Undo anyway? [y/N] ")?;
        }
    }
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
