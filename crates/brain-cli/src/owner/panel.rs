//! `brain panel`.

use std::io::Write;

use clap::Args;

use super::State;
use crate::error::Error;
use crate::style;

#[derive(Args)]
pub(crate) struct PanelCommand {
    /// Sign every browser out instead
    #[arg(long)]
    sign_out: bool,
    #[command(flatten)]
    state: State,
}

impl PanelCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let store = self.state.store()?;
        if self.sign_out {
            store.end_sign_ins().map_err(Error::new)?;
            return Ok(writeln!(out, "Every browser is signed out.")?);
        }
        self.state.running()?;
        let link = brain_panel::sign_in_link(&store).map_err(Error::new)?.ok_or_else(|| {
            Error::new(
                "there is no link to give. Start `brain serve` with --panel 127.0.0.1:8125, or in the \
                 add-on, open brAIn from Home Assistant's sidebar",
            )
        })?;
        style::note("It works once, within ten minutes.");
        Ok(writeln!(out, "{link}")?)
    }
}
