//! `brain pause` and `brain resume`.

use std::io::Write;

use brain_store::Store;
use brain_store::internal::{keep_pause, keep_paused_agents};
use clap::Args;

use super::State;
use crate::error::Error;
use crate::style;

#[derive(Args)]
pub(crate) struct PauseCommand {
    #[command(flatten)]
    state: State,
}

impl PauseCommand {
    pub(crate) fn pause(&self, out: &mut impl Write) -> Result<(), Error> {
        if let Some(door) = self.state.door()? {
            door.pause().map_err(Error::new)?;
        } else {
            let folder = self.state.folder()?;
            let store = Store::open(&folder).map_err(Error::new)?;
            keep_pause(&store, Some("brain pause")).map_err(Error::new)?;
            let folder = folder.display();
            style::note(&format!("No daemon is running on {folder}. The next one starts paused."));
        }
        Ok(writeln!(out, "All agents are paused. Reads go on, and `brain resume` ends the pause.")?)
    }

    pub(crate) fn resume(&self, out: &mut impl Write) -> Result<(), Error> {
        match self.state.door()? {
            Some(door) => door.resume().map_err(Error::new)?,
            None => {
                let store = self.state.store()?;
                keep_paused_agents(&store, &Default::default()).map_err(Error::new)?;
                keep_pause(&store, None).map_err(Error::new)?;
            }
        }
        Ok(writeln!(out, "Agents may make changes again.")?)
    }
}
