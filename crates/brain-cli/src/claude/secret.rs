//! `brain secret`.

use std::io::Write;

use clap::Subcommand;

use crate::error::Error;
use crate::style::{self, plain};

#[derive(Subcommand)]
pub(crate) enum SecretCommand {
    /// Print the names in secrets.yaml, and never a value
    List,
    /// Ask the owner to add a value to secrets.yaml, on a card
    #[command(after_help = "It waits for 100 seconds. The card waits longer, and running the \
        command again says how it stands.")]
    Ask {
        /// The name to use after !secret
        name: String,
        /// What the value is for, and where the owner can find it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
    },
}

impl SecretCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let outside =
            || Error::new("this is for Claude's sessions. Outside one, open secrets.yaml");
        let session = super::inside()?.ok_or_else(outside)?;
        match self {
            Self::List => {
                let names = session.secret_names().map_err(Error::new)?;
                if names.is_empty() {
                    style::note("There are no secrets yet.");
                }
                names.iter().try_for_each(|name| writeln!(out, "{}", plain(name)))?;
            }
            Self::Ask { name, why } => {
                session.ask_secret(name, why.as_deref().unwrap_or_default()).map_err(Error::new)?;
                writeln!(out, "The owner has stored it. Use it as `!secret {name}`.")?;
            }
        }
        Ok(())
    }
}
