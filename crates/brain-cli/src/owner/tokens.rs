//! `brain token`.

use std::io::{IsTerminal, Write};

use brain_daemon::internal::set_ups;
use brain_policy::internal::Rate;
use brain_store::{Mode, Store, Token, TokenLimits};
use clap::{Args, Subcommand, ValueEnum};
use jiff::Timestamp;

use super::{State, local, moment, print_json};
use crate::error::Error;
use crate::style::{self, BOLD, paint};

const USUAL_HOST: &str = "homeassistant.local";
const USUAL_GATEWAY: &str = "127.0.0.1:8124";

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

#[derive(Args)]
struct Limits {
    /// Let it see and act on only these entities, such as 'light.kitchen_*'. Repeat it for more
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Let it see and act on only this room, besides any --only. Repeat it for more
    #[arg(long, value_name = "NAME")]
    area: Vec<String>,
    /// The most changes that it may make, such as 30/minute, 100/hour or 500/day
    #[arg(long, value_name = "RATE")]
    rate: Option<Rate>,
}

impl Limits {
    /// `limits`, with the scope and the rate replaced where one is given.
    fn over(&self, mut limits: TokenLimits, state: &State) -> Result<TokenLimits, Error> {
        if !self.only.is_empty() || !self.area.is_empty() {
            limits.only.clone_from(&self.only);
            limits.areas = match state.door()?.filter(|_| !self.area.is_empty()) {
                Some(door) => door.area_ids(self.area.clone()).map_err(Error::new)?,
                None => self.area.clone(),
            };
        }
        limits.rate = self.rate.map(|rate| rate.to_string()).or(limits.rate);
        Ok(limits)
    }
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
        #[command(flatten)]
        limits: Limits,
        /// Also print what to paste into common agents [default: only at a terminal]
        #[arg(long)]
        set_up: bool,
    },
    /// Change a token's scope or its rate. Its agent has to connect again, and its cards end
    Limit {
        /// Its name or id
        token: String,
        #[command(flatten)]
        limits: Limits,
        /// Take its scope away
        #[arg(long, conflicts_with_all = ["only", "area"])]
        whole_house: bool,
        /// Take its rate away
        #[arg(long, conflicts_with = "rate")]
        no_rate: bool,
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
            Verb::Create { name, mode, expires, limits, set_up } => {
                let mode = match mode {
                    TokenMode::Read => Mode::Read,
                    TokenMode::Ask => Mode::Ask,
                    TokenMode::Act => Mode::Act,
                    TokenMode::Integration => Mode::Integration,
                };
                let mut store = Store::open(&self.state.folder()?).map_err(Error::new)?;
                let limits = limits.over(TokenLimits::default(), &self.state)?;
                let token =
                    store.create_limited_token(name, mode, &limits, Timestamp::now(), *expires);
                let token = token.map_err(Error::new)?;
                writeln!(out, "{token}")?;
                if mode != Mode::Integration && (*set_up || std::io::stdout().is_terminal()) {
                    self.show_set_ups(&token, out)?;
                }
                Ok(())
            }
            Verb::Limit { token, limits, whole_house, no_rate } => {
                let store = self.state.store()?;
                let token = find(&store, token)?;
                let mut limits = limits.over(token.limits, &self.state)?;
                if *whole_house {
                    limits.only.clear();
                    limits.areas.clear();
                }
                limits.rate.take_if(|_| *no_rate);
                store.set_token_limits(token.id, &limits).map_err(Error::new)?;
                self.state.door()?.map_or(Ok(()), |door| door.flush()).map_err(Error::new)?;
                Ok(writeln!(out, "{} has {}.", style::plain(&token.name), in_words(&limits))?)
            }
            Verb::List { json } => {
                self.state.door()?.map_or(Ok(()), |door| door.flush()).map_err(Error::new)?;
                let tokens = self.state.store()?.tokens().map_err(Error::new)?;
                if *json { print_json(out, &tokens) } else { list(&tokens, out) }
            }
            Verb::Revoke { token } => self.revoke(token, out),
        }
    }

    fn show_set_ups(&self, token: &str, out: &mut impl Write) -> Result<(), Error> {
        let running = self.state.door().ok().flatten().and_then(|door| door.describe().ok());
        let address = match running.and_then(|running| running.gateway) {
            Some(open) if open.ip().is_unspecified() => format!("{USUAL_HOST}:{}", open.port()),
            Some(open) => open.to_string(),
            None => USUAL_GATEWAY.into(),
        };
        writeln!(
            out,
            "\nCopy it now, since it is not shown again. If the agent reaches this machine"
        )?;
        writeln!(out, "by another address than {address}, use that one below.")?;
        for set_up in set_ups(&format!("http://{address}"), token) {
            writeln!(out, "\n{} {}\n{}", paint(BOLD, set_up.client), set_up.place, set_up.text)?;
        }
        Ok(())
    }

    fn revoke(&self, wanted: &str, out: &mut impl Write) -> Result<(), Error> {
        let store = self.state.store()?;
        let token = find(&store, wanted)?;
        // Revoke in the store first, so that the token is dead even if the daemon is stuck.
        let stored = store.revoke_token(token.id, Timestamp::now());
        match self.state.door()? {
            Some(door) => door.revoke(token.id).map_err(Error::new)?,
            None => stored.map_err(Error::new)?,
        }
        Ok(writeln!(out, "Revoked {}.", style::plain(&token.name))?)
    }
}

fn find(store: &Store, wanted: &str) -> Result<Token, Error> {
    let is_it = |it: &Token| it.name.eq_ignore_ascii_case(wanted) || it.id.to_string() == wanted;
    // Of tokens with one name, only the newest can still be working.
    let found = store.tokens().map_err(Error::new)?.into_iter().rfind(is_it);
    found.ok_or_else(|| Error::new("no token has that name or id; `brain token list` shows them"))
}

fn in_words(limits: &TokenLimits) -> String {
    let rooms = limits.areas.iter().map(|area| format!("the room {area}"));
    let scope = match limits.only.iter().cloned().chain(rooms).collect::<Vec<_>>().join(", ") {
        parts if parts.is_empty() => "the whole house".into(),
        parts => format!("only {parts}"),
    };
    let rate = limits.rate.as_ref().map(|rate| format!(", at up to {rate}"));
    style::plain(scope + &rate.unwrap_or_default())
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
            format!(
                "{:>3}  {:width$}  {:11}  {:19}  {:19}  Status",
                "Id", "Name", "Mode", "Made", "Last used"
            )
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
            "{:>3}  {name:width$}  {mode:11}  {}  {:19}  {status}",
            token.id,
            local(token.created),
            token.last_used.map_or("never".into(), local)
        )?;
        if token.limits != TokenLimits::default() {
            writeln!(out, "     It has {}.", in_words(&token.limits))?;
        }
    }
    Ok(())
}
