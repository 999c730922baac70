//! `brain panel`.

use std::io::Write;
use std::time::{Duration, Instant};

use clap::Args;

use super::State;
use crate::error::Error;
use crate::style;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(5);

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
        if self.sign_out {
            self.state.store()?.end_sign_ins().map_err(Error::new)?;
            return Ok(writeln!(out, "Every browser is signed out.")?);
        }
        // Wait for the daemon to start, because this command often comes straight after `brain
        // serve &`.
        let until = Instant::now() + STARTUP_TIMEOUT;
        while self.state.door()?.is_none() && Instant::now() < until {
            std::thread::sleep(STARTUP_TIMEOUT / 50);
        }
        self.state.running()?.flush().map_err(Error::new)?;
        let store = self.state.store()?;
        let link = brain_panel::sign_in_link(&store).map_err(Error::new)?.ok_or_else(|| {
            Error::new(
                "there is no link to give. Start `brain serve` with --panel 127.0.0.1:8125, or in \
                 the add-on, open brAIn from Home Assistant's sidebar",
            )
        })?;
        style::note("It works once, within ten minutes.");
        Ok(writeln!(out, "{link}")?)
    }
}
