//! `brain token`.

use std::io::Write;

use brain_store::{Mode, Store, Token};
use clap::{Args, Subcommand, ValueEnum};
use jiff::Timestamp;

use super::{State, local, moment, print_json};
use crate::error::Error;
use crate::style::{self, BOLD, paint};

#[derive(Args)]
pub(crate) struct TokenCommand {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    state: State,
}

#[derive(Clone, Copy, ValueEnum)]
enum TokenMode {
    /// Only read
    Read,
    /// Every change shows you a card
    Ask,
    /// Act, within your protected entities and house rules
    Act,
    /// Not for an agent: connects brAIn's integration, for voice agents and tasks
    Integration,
}

#[derive(Subcommand)]
enum Verb {
    /// Make a token for one agent, and print it. It can't be shown again
    Create {
        /// What cards and the journal call the agent
        name: String,
        /// What it may do
        #[arg(long)]
        mode: TokenMode,
        /// When it stops working, such as 12h, 30d or 2027-01-31 [default: never]
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Timestamp>,
    },
    /// List the tokens, ended ones too
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// End a token at once, with its connections and its cards
    Revoke {
        /// Its name or id
        token: String,
    },
}

fn expiry(text: &str) -> Result<Timestamp, String> {
    let end = moment(text, true)?;
    if end <= Timestamp::now() {
        return Err("that is in the past".into());
    }
    Ok(end)
}

impl TokenCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        match &self.verb {
            Verb::Create { name, mode, expires } => {
                let mode = match mode {
                    TokenMode::Read => Mode::Read,
                    TokenMode::Ask => Mode::Ask,
                    TokenMode::Act => Mode::Act,
                    TokenMode::Integration => Mode::Integration,
                };
                let mut store = Store::open(&self.state.folder()?).map_err(Error::new)?;
                let token = store.create_token(name, mode, Timestamp::now(), *expires);
                Ok(writeln!(out, "{}", token.map_err(Error::new)?)?)
            }
            Verb::List { json } => {
                let tokens = self.state.store()?.tokens().map_err(Error::new)?;
                if *json { print_json(out, &tokens) } else { list(&tokens, out) }
            }
            Verb::Revoke { token } => self.revoke(token, out),
        }
    }

    fn revoke(&self, wanted: &str, out: &mut impl Write) -> Result<(), Error> {
        let store = self.state.store()?;
        let tokens = store.tokens().map_err(Error::new)?;
        let is_it = |token: &&Token| {
            token.name.eq_ignore_ascii_case(wanted) || token.id.to_string() == wanted
        };
        // Of tokens with one name, only the newest can still be working.
        let token = tokens.iter().rfind(is_it).ok_or_else(|| {
            Error::new("no token has that name or id; `brain token list` shows them")
        })?;
        // Revoke in the store first, so that the token is dead even if the daemon is stuck.
        let stored = store.revoke_token(token.id, Timestamp::now());
        match self.state.door()? {
            Some(door) => door.revoke(token.id).map_err(Error::new)?,
            None => stored.map_err(Error::new)?,
        }
        Ok(writeln!(out, "Revoked {}.", style::plain(&token.name))?)
    }
}

fn list(tokens: &[Token], out: &mut impl Write) -> Result<(), Error> {
    if tokens.is_empty() {
        return Ok(writeln!(
            out,
            "No tokens. Make one with `brain token create NAME --mode act`."
        )?);
    }
    let width = tokens.iter().map(|token| token.name.chars().count()).fold(4, usize::max);
    writeln!(
        out,
        "{}",
        paint(
            BOLD,
            format!("{:>3}  {:width$}  {:11}  {:19}  Status", "Id", "Name", "Mode", "Made")
        )
    )?;
    for token in tokens {
        let status = match (token.revoked, token.expires) {
            (Some(at), _) => format!("revoked {}", local(at)),
            (_, Some(at)) if at <= Timestamp::now() => format!("expired {}", local(at)),
            (_, Some(at)) => format!("works until {}", local(at)),
            _ => "works".into(),
        };
        let name = style::plain(&token.name);
        let mode = format!("{:?}", token.mode).to_lowercase();
        writeln!(
            out,
            "{:>3}  {name:width$}  {mode:11}  {}  {status}",
            token.id,
            local(token.created)
        )?;
    }
    Ok(())
}
