//! `brain findings`.

use std::io::Write;

use clap::Args;

use super::{State, local, print_json};
use crate::error::Error;
use crate::style::{AMBER, DIM, RED, paint, wrap};

#[derive(Args)]
pub(crate) struct FindingsCommand {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

impl FindingsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let findings = self.state.store()?.findings().map_err(Error::new)?;
        if self.json {
            return print_json(out, &findings);
        }
        if findings.is_empty() {
            writeln!(out, "No findings.")?;
        }
        for finding in findings {
            let colour = if finding.kind == "security" { RED } else { AMBER };
            let kind = paint(colour, format!("{:8}", finding.kind));
            writeln!(out, "{:>3}  {kind}  {}", finding.id, wrap(&finding.title, 15))?;
            if !finding.detail.is_empty() {
                writeln!(out, "{:15}{}", "", wrap(&finding.detail, 15))?;
            }
            let seen = match finding.count {
                1 => local(finding.last_seen),
                count => format!("{count} times, last at {}", local(finding.last_seen)),
            };
            writeln!(out, "{:15}{}", "", paint(DIM, seen))?;
        }
        Ok(())
    }
}
