//! `brain fix`.

use std::io::Write;

use brain_daemon::{DaemonError, FindingOrder};
use brain_fix::{Applied, Fix, Outcome, Plan, Restored, Sight};
use clap::{Args, Subcommand};
use serde::Deserialize;

use super::{State, local};
use crate::error::Error;
use crate::style::{self, AMBER, BOLD, DIM, GREEN, paint, plain, wrap};

#[derive(Args)]
pub(crate) struct FixCommand {
    #[command(subcommand)]
    verb: Verb,
    /// Print the finding, with its `fix`, as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Verb {
    /// Work out the exact steps, and change nothing
    Plan { finding_id: i64 },
    /// Show the plan, and what came of the last one
    Show { finding_id: i64 },
    /// Carry out exactly the plan's steps
    Apply { finding_id: i64 },
    /// Stop a plan that is being made, or stop and take back one that is being applied
    Stop { finding_id: i64 },
    /// Put the fix's files back, and reload. Its service calls are only listed
    Undo {
        finding_id: i64,
        /// Even where a file has changed since
        #[arg(long, short)]
        yes: bool,
    },
    /// Set each device back to how it was just before the fix
    PutBack { finding_id: i64 },
}

impl FixCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let (id, order) = match self.verb {
            Verb::Show { finding_id } => (finding_id, None),
            Verb::Plan { finding_id } => (finding_id, Some(FindingOrder::Plan(None))),
            Verb::Apply { finding_id } => (finding_id, Some(FindingOrder::Apply(None))),
            Verb::Stop { finding_id } => (finding_id, Some(FindingOrder::Stop)),
            Verb::Undo { finding_id, yes } => (finding_id, Some(FindingOrder::Undo(yes))),
            Verb::PutBack { finding_id } => (finding_id, Some(FindingOrder::PutBack)),
        };
        if let Some(order) = order
            && let Err(error) = self.state.running()?.finding(id, order)
        {
            let DaemonError::ChangedSince { diff, .. } = &error else {
                return Err(Error::new(error));
            };
            for line in diff.lines().filter(|_| !self.json) {
                writeln!(out, "{}", style::diff_line(line))?;
            }
            return Err(Error::new(format!("{error}. Add --yes to overwrite that change")));
        }
        let finding = self.state.store()?.finding(id).map_err(Error::new)?;
        let finding = finding.ok_or_else(|| {
            Error::new(format!("there is no finding {id}. `brain findings` lists them"))
        })?;
        if self.json {
            return Ok(writeln!(out, "{:#}", serde_json::json!(finding))?);
        }
        super::findings::show(&finding, out)?;
        let fix =
            finding.fix.map(Fix::deserialize).transpose().map_err(Error::new)?.unwrap_or_default();
        for applied in fix.applied.iter() {
            show_applied(id, applied, out)?;
        }
        fix.plan.iter().try_for_each(|plan| show_plan(id, plan, out))
    }
}

fn show_plan(id: i64, plan: &Plan, out: &mut impl Write) -> Result<(), Error> {
    writeln!(out, "\n{}", paint(BOLD, "The plan"))?;
    for (number, planned) in (1..).zip(&plan.steps) {
        match &planned.headline {
            Some(headline) => {
                writeln!(out, "{number:>3}. {}", wrap(headline, 5))?;
                writeln!(out, "     {}", wrap(&planned.text, 5))?;
            }
            None => writeln!(out, "{number:>3}. {}", wrap(&planned.text, 5))?,
        }
        for it in planned.diff.iter().flat_map(|diff| diff.lines()) {
            writeln!(out, "     {}", style::diff_line(it))?;
        }
        for replay in planned.replay.iter() {
            writeln!(out, "     {}", wrap(&replay.text, 5))?;
        }
    }
    for why in plan.not_offered.iter() {
        writeln!(out, "{} {}", paint(AMBER, "Not offered."), wrap(why, 13))?;
    }
    for it in plan.remark.iter() {
        writeln!(out, "{} {}", paint(DIM, "Claude says:"), wrap(&it.replace('\n', " "), 13))?;
    }
    Ok(if plan.steps.is_empty() {
        writeln!(out, "There is no step to apply.")
    } else {
        writeln!(out, "`brain fix apply {id}` carries out exactly these steps.")
    }?)
}

fn show_applied(id: i64, applied: &Applied, out: &mut impl Write) -> Result<(), Error> {
    let heading = match applied.outcome {
        Outcome::Done => "Applied",
        Outcome::Failed => "Failed",
        Outcome::Undone => "Undone; it was applied",
        _ => "Being applied since",
    };
    writeln!(out, "\n{} {}", paint(BOLD, heading), paint(DIM, local(applied.at)))?;
    let steps =
        applied.plan.steps.iter().filter(|_| applied.outcome == Outcome::Done).map(|it| &it.text);
    for text in steps.chain(&applied.trouble) {
        writeln!(out, "  {}", wrap(text, 2))?;
    }
    for look in &applied.looks {
        let found = match look.found {
            None => format!("due {}", local(look.due)),
            Some(Sight::Holds) => "still fixed".into(),
            Some(Sight::Back) => "the problem is back".into(),
            Some(_) => "could not check".into(),
        };
        writeln!(out, "  {}", paint(DIM, format!("Day {}: {found}", look.days)))?;
    }
    for call in applied.calls.iter() {
        writeln!(out, "  It called {}", plain(call))?;
    }
    show_restored(&applied.restored, out)?;
    if applied.outcome == Outcome::Done {
        writeln!(out, "`brain fix undo {id}` takes back its changes to files, names and rooms.")?;
    }
    if !applied.before.is_empty() && applied.restored.is_empty() {
        writeln!(out, "`brain fix put-back {id}` sets the devices back.")?;
    }
    Ok(())
}

pub(crate) fn show_restored(devices: &[Restored], out: &mut impl Write) -> std::io::Result<()> {
    for device in devices {
        let colour = if device.is_back { GREEN } else { AMBER };
        writeln!(out, "  {} {}", paint(colour, &device.entity_id), plain(&device.text))?;
    }
    Ok(())
}
