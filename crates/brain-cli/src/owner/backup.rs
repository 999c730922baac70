//! `brain backup`.

use std::io::Write;

use clap::{Args, Subcommand};

use super::State;
use crate::error::Error;

#[derive(Args)]
pub(crate) struct BackupCommand {
    #[command(subcommand)]
    stage: Stage,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Stage {
    /// Keep the databases fit to be copied, for up to six hours. brAIn goes on working
    Begin,
    /// Say that the copy has been made
    End,
}

impl BackupCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let folder = self.state.folder()?;
        match (&self.stage, self.state.door()?) {
            (Stage::Begin, Some(door)) => door.begin_backup().map_err(Error::new)?,
            // Nothing writes while no daemon runs, but a mistyped folder must not pass for that.
            (Stage::Begin, None) => drop(self.state.store()?),
            (Stage::End, Some(door)) => return door.end_backup().map_err(Error::new),
            (Stage::End, None) => return Ok(()),
        }
        Ok(writeln!(out, "Copy {} now, and then run `brain backup end`.", folder.display())?)
    }
}
