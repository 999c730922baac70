//! `brain doctor`.

use std::io::Write;
use std::process::ExitCode;

use brain_daemon::{Check, Health};
use clap::Args;

use crate::error::Error;
use crate::owner::{State, print_json};
use crate::style::{AMBER, BOLD, GREEN, RED, paint, wrap};

const INDENT: usize = 23;

#[derive(Args)]
pub(crate) struct DoctorCommand {
    /// Print one JSON array, with an object for each check
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

impl DoctorCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let checks = self.examine().unwrap_or_else(|error| {
            let remedy = "Start `brain serve` or the add-on, or give --state the folder that it \
                uses. The other checks need it.";
            vec![Check::fail("daemon", format!("{error}."), remedy)]
        });
        if self.json {
            print_json(out, &checks)?
        } else {
            checks.iter().try_for_each(|check| show(check, out))?
        }
        Ok(u8::from(checks.iter().any(|check| check.status == Health::Fail)).into())
    }

    fn examine(&self) -> Result<Vec<Check>, Error> {
        match super::inside()? {
            Some(session) => session.examine().map_err(Error::new),
            None => self.state.running()?.examine().map_err(Error::new),
        }
    }
}

fn show(check: &Check, out: &mut impl Write) -> std::io::Result<()> {
    let badge = match check.status {
        Health::Ok => paint(GREEN, "ok  "),
        Health::Warn => paint(AMBER, "WARN"),
        _ => paint(RED, "FAIL"),
    };
    let name = paint(BOLD, format!("{:15}", check.id.replace('_', " ")));
    writeln!(out, "{badge}  {name}  {}", wrap(&check.detail, INDENT))?;
    check.remedy.iter().try_for_each(|it| writeln!(out, "{:INDENT$}→ {}", "", wrap(it, INDENT + 2)))
}
