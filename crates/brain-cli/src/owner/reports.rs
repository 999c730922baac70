//! `brain reports`.

use std::io::Write;

use brain_daemon::title_of;
use brain_policy::Routine;
use brain_store::{Report, ReportStatus};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};

use super::{State, local, print_json};
use crate::error::Error;
use crate::style::{BOLD, DIM, paint, plain};

#[derive(Args)]
pub(crate) struct ReportsCommand {
    #[command(subcommand)]
    order: Option<Order>,
    /// How many of the newest to show
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: u32,
    /// Print one JSON array
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Order {
    /// Run one now, and print its report
    Run {
        #[arg(value_parser = PossibleValuesParser::new(ROUTINES).try_map(|name| routine(&name)))]
        routine: Routine,
    },
}

const ROUTINES: [&str; 6] =
    ["morning_brief", "insights", "weekly_report", "study", "access_summary", "self_healing"];

fn routine(name: &str) -> serde_json::Result<Routine> {
    serde_json::from_value(name.into())
}

impl ReportsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let reports = match self.order {
            Some(Order::Run { routine }) => {
                match self.state.running()?.run(routine).map_err(Error::new)? {
                    report if report.status == ReportStatus::Failed => {
                        return Err(Error::new(report.text));
                    }
                    report => vec![report],
                }
            }
            None => self.state.store()?.reports(self.limit).map_err(Error::new)?,
        };
        if self.json {
            return print_json(out, &reports);
        }
        if reports.is_empty() {
            writeln!(out, "No reports yet. Try `brain reports run access_summary`.")?;
        }
        reports.iter().rev().try_for_each(|report| show(report, out))
    }
}

fn show(report: &Report, out: &mut impl Write) -> Result<(), Error> {
    let title = routine(&report.run).map_or(report.run.as_str(), |it| title_of(it));
    writeln!(out, "{}  {}", paint(BOLD, title), paint(DIM, local(report.began)))?;
    let text = if report.status == ReportStatus::Running { "It is running." } else { &report.text };
    text.lines()
        .chain([""])
        .try_for_each(|line| Ok(writeln!(out, "{}", format!("  {}", plain(line)).trim_end())?))
}
