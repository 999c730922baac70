//! Answering the card of an agent that is signing in by OAuth.

use brain_daemon::internal::Access;
use brain_store::{Card, Mode};
use clap::{Args, ValueEnum};

use super::State;
use crate::error::Error;

pub(super) const HINT: &str =
    "To pick its access, add --mode read|ask|act, --only GLOB, --area NAME";

#[derive(Clone, Copy, ValueEnum)]
enum AgentMode {
    /// Only read
    Read,
    /// Every change shows you a card
    Ask,
    /// Act, within your protected entities and house rules
    Act,
}

#[derive(Args)]
#[group(conflicts_with = "always")]
pub(super) struct AccessFlags {
    /// For an agent that is signing in: what it may do [default: read]
    #[arg(long)]
    mode: Option<AgentMode>,
    /// Limit that agent to these entities, such as 'light.kitchen_*'. May be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Limit that agent to this area, by its name or id. May be repeated
    #[arg(long, value_name = "NAME")]
    area: Vec<String>,
}

/// The number that a sign-in's card shares with the browser. No other card has one.
pub(super) fn number(card: &Card) -> Option<&str> {
    card.asked.request.pointer("/sign_in/number")?.as_str()
}

impl AccessFlags {
    /// Returns what was done, or `None` for an ordinary yes to another kind of card.
    pub(super) fn allow_if_sign_in(&self, id: i64, state: &State) -> Result<Option<String>, Error> {
        let is_given = self.mode.is_some() || !self.only.is_empty() || !self.area.is_empty();
        let card = state.store().ok().and_then(|store| store.card(id).ok().flatten());
        if !is_given && card.as_ref().and_then(number).is_none() {
            return Ok(None);
        }
        let mode = match self.mode {
            None | Some(AgentMode::Read) => Mode::Read,
            Some(AgentMode::Ask) => Mode::Ask,
            Some(AgentMode::Act) => Mode::Act,
        };
        let access = Access { mode, only: self.only.clone(), areas: self.area.clone() };
        state.running()?.allow_sign_in(id, access).map(Some).map_err(Error::new)
    }
}
