//! `brain tripwire`.

use std::io::Write;

use clap::{Args, Subcommand};

use super::State;
use crate::error::Error;
use crate::style;

#[derive(Args)]
pub(crate) struct TripwireCommand {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Verb {
    /// Make a helper that no agent is shown, arm it, and print its id. Needs `brain serve` running
    Create,
}

impl TripwireCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let Verb::Create = self.verb;
        let id = self.state.running()?.make_tripwire().map_err(Error::new)?;
        style::note("The tripwire is armed. Use it for nothing, and tell no agent of it.");
        Ok(writeln!(out, "{}", style::plain(id))?)
    }
}
