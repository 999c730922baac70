//! `brain findings`.

use std::io::Write;

use brain_daemon::FindingOrder;
use brain_daemon::internal::Advice;
use brain_store::internal::{findings_by_gravity, last_house_check};
use brain_store::{Finding, FindingStatus};
use clap::{Args, Subcommand};

use super::{State, local, print_json};
use crate::error::Error;
use crate::style::{AMBER, DIM, GREEN, RED, paint, plain, wrap};

const INDENT: usize = 18;

#[derive(Args)]
pub(crate) struct FindingsCommand {
    #[command(subcommand)]
    order: Option<Order>,
    /// Run the house checks first. They also run every hour
    #[arg(long)]
    refresh: bool,
    /// List those that are fixed or ended too
    #[arg(long)]
    all: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Order {
    /// Take one off the list, for as long as its problem lasts
    End { id: i64 },
    /// Put one back on the list
    Reopen { id: i64 },
}

impl FindingsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let (id, order, done) = match self.order {
            Some(Order::End { id }) => {
                (id, FindingOrder::End, format!("ended. `brain findings reopen {id}` undoes that"))
            }
            Some(Order::Reopen { id }) => (id, FindingOrder::Reopen, "open".into()),
            None => return self.list(out),
        };
        self.state.running()?.finding(id, order).map_err(Error::new)?;
        Ok(writeln!(out, "Finding {id} is {done}.")?)
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        if self.refresh {
            self.state
                .running()?
                .check_house()
                .map_err(|error| Error::new(format!("could not check: {error}")))?;
        }
        let store = self.state.store()?;
        let findings = if self.json { store.findings() } else { findings_by_gravity(&store) };
        let mut findings = findings.map_err(Error::new)?;
        findings.retain(|finding| self.all || finding.status == FindingStatus::Open);
        if self.json {
            return print_json(out, &findings);
        }
        if findings.is_empty() {
            writeln!(out, "No findings.")?;
        }
        findings.iter().try_for_each(|finding| show(finding, out))?;
        if last_house_check(&store).map_err(Error::new)?.is_none() {
            writeln!(
                out,
                "The house has not been checked yet. `brain findings --refresh` checks it."
            )?;
        }
        Ok(())
    }
}

pub(super) fn show(finding: &Finding, out: &mut impl Write) -> Result<(), Error> {
    let (colour, word) = match (finding.status, finding.kind.as_str()) {
        (FindingStatus::Fixed, _) => (GREEN, "fixed"),
        (FindingStatus::Ended, _) => (DIM, "ended"),
        (_, "security") => (RED, "security"),
        (_, kind) => (AMBER, kind),
    };
    let kind = paint(colour, format!("{:11}", word.replace('_', " ")));
    writeln!(out, "{:>3}  {kind}  {}", finding.id, wrap(&finding.title, INDENT))?;
    if !finding.detail.is_empty() {
        writeln!(out, "{:INDENT$}{}", "", wrap(&finding.detail, INDENT))?;
    }
    let Advice { technical, remedies } = Advice::of(finding);
    if !technical.is_empty() {
        writeln!(out, "{:INDENT$}{}", "", wrap(&technical, INDENT))?;
    }
    for remedy in remedies.iter().filter(|_| finding.status == FindingStatus::Open) {
        writeln!(out, "{:INDENT$}{}", "", plain(remedy.on_command_line()))?;
    }
    let mut seen = match finding.count {
        1 => local(finding.first_seen),
        count => format!("{count} times, last at {}", local(finding.last_seen)),
    };
    let can_be_fixed =
        finding.about.as_ref().is_some_and(|it| it.get("is_owners") == Some(&false.into()));
    if finding.fix.is_some() || can_be_fixed {
        seen += &format!(
            " · brain fix {} {}",
            if finding.fix.is_some() { "show" } else { "plan" },
            finding.id
        );
    }
    Ok(writeln!(out, "{:INDENT$}{}", "", paint(DIM, seen))?)
}
