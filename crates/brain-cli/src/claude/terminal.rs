//! `brain terminal`.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;

use clap::Args;

use crate::error::Error;
use crate::owner::State;
use crate::style;

#[derive(Args)]
pub(crate) struct TerminalCommand {
    #[command(flatten)]
    state: State,
}

impl TerminalCommand {
    /// Replaces this process with the session. Returns only on failure.
    pub(crate) fn run(&self) -> Result<(), Error> {
        let door = self.state.running()?;
        // Claude Code needs a terminal to ask the person for permission.
        if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
            return Err(Error::new("this needs a terminal. In a script, use `brain ask`"));
        }
        let plan = door.terminal().map_err(Error::new)?;
        style::note(&format!("In this session {}.", plan.means()));
        Err(Error::new(plan.on_this_terminal().command().exec()))
    }
}
