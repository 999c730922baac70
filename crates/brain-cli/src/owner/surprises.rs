//! `brain surprises`.

use std::io::Write;

use brain_daemon::internal::{StoredSurprise, SurpriseStatus, stored_surprises};
use clap::{Args, Subcommand};

use super::{State, local, print_json};
use crate::error::Error;
use crate::style::{AMBER, paint, plain};

#[derive(Args)]
pub(crate) struct SurprisesCommand {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Verb {
    /// Say that the link is real, so that its call goes on asking
    Confirm { id: usize },
    /// Say that the call did not open the door, so that it stops asking
    Coincidence { id: usize },
}

fn in_words(status: SurpriseStatus) -> &'static str {
    match status {
        SurpriseStatus::Open => "The call asks you. Confirm the link, or call it a coincidence.",
        SurpriseStatus::Confirmed => "You confirmed the link, and the call asks you.",
        SurpriseStatus::Coincidence => "You called it a coincidence, so its link does not apply.",
    }
}

impl SurprisesCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let (id, status) = match self.verb {
            Some(Verb::Confirm { id }) => (id, SurpriseStatus::Confirmed),
            Some(Verb::Coincidence { id }) => (id, SurpriseStatus::Coincidence),
            None => return self.list(out),
        };
        self.state.running()?.rule_on_surprise(id, status).map_err(Error::new)?;
        Ok(writeln!(out, "{}", in_words(status))?)
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        let all = stored_surprises(&self.state.store()?).map_err(Error::new)?;
        if self.json {
            return print_json(out, &all);
        }
        if all.is_empty() {
            writeln!(out, "No door has opened unexpectedly after an agent's call.")?;
        }
        for StoredSurprise { id, at, status, surprise } in all {
            let kind = if surprise.evidence.is_proof() { "proved" } else { "suspected" };
            let what = format!(
                "{} became {} after {} sent {}.",
                surprise.door, surprise.state, surprise.agent, surprise.call
            );
            writeln!(out, "{} {}", paint(AMBER, format!("Surprise {id}, {kind}")), local(at))?;
            let lines = [&plain(what), surprise.evidence.in_words(), in_words(status)];
            writeln!(out, "  {}", lines.join("\n  "))?;
        }
        Ok(())
    }
}
