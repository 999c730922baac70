//! `brain grants`.

use std::io::Write;

use clap::{Args, Subcommand};

use super::{State, local, print_json};
use crate::error::Error;
use crate::style::{AMBER, paint, plain};

#[derive(Args)]
pub(crate) struct GrantsCommand {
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
    /// End one, so that what it covered asks again
    Revoke { id: i64 },
}

impl GrantsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        if let Some(Verb::Revoke { id }) = self.verb {
            self.state.running()?.revoke_grant(id).map_err(Error::new)?;
            return Ok(writeln!(out, "Grant {id} is revoked.")?);
        }
        // None outlives the daemon.
        let grants = match self.state.door()? {
            Some(door) => door.grants().map_err(Error::new)?,
            None => Vec::new(),
        };
        if self.json {
            return print_json(out, &grants);
        }
        if grants.is_empty() {
            writeln!(out, "There is no timed grant and no Always-allow rule.")?;
        }
        for grant in grants {
            let until = grant.expires.map_or_else(|| "brAIn restarts".into(), local);
            let what = plain(format!("{} may {}, until {until}", grant.agent, grant.allows));
            writeln!(out, "{} {what}", paint(AMBER, format!("Grant {}", grant.id)))?;
        }
        Ok(())
    }
}
