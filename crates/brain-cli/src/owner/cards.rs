//! `brain cards`.

use std::io::Write;

use brain_store::{Card, CardStatus};
use clap::{Args, Subcommand};
use jiff::Timestamp;

use super::{State, aim, local, print_json, reach};
use crate::error::Error;
use crate::style::{AMBER, BOLD, DIM, paint, plain, wrap};

#[derive(Args)]
pub(crate) struct CardsCommand {
    #[command(subcommand)]
    answer: Option<Answer>,
    /// List the cards that have ended too
    #[arg(long)]
    all: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Answer {
    /// Let exactly this request through, once
    Allow { id: i64 },
    /// Refuse it
    Deny { id: i64 },
}

impl CardsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let (id, allows, done) = match self.answer {
            Some(Answer::Allow { id }) => (id, true, "allowed once"),
            Some(Answer::Deny { id }) => (id, false, "refused"),
            None => return self.list(out),
        };
        self.state.running()?.answer(id, allows).map_err(Error::new)?;
        Ok(writeln!(out, "Card {id} is {done}.")?)
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        let only = (!self.all).then_some(CardStatus::Waiting);
        let mut cards = self.state.store()?.cards(only).map_err(Error::new)?;
        if self.state.door()?.is_none() {
            let left = cards.iter_mut().filter(|card| card.status == CardStatus::Waiting);
            left.for_each(|card| card.status = CardStatus::Withdrawn);
        }
        cards.retain(|card| self.all || card.status == CardStatus::Waiting);
        if self.json {
            return print_json(out, &cards);
        }
        if cards.is_empty() {
            writeln!(out, "No card is waiting.")?;
        }
        cards.iter().try_for_each(|card| show(card, out))
    }
}

fn show(card: &Card, out: &mut impl Write) -> Result<(), Error> {
    let (id, asked) = (card.id, &card.asked);
    let heading = format!("{} asks for {}", asked.agent, aim(asked));
    writeln!(out, "{} {}", paint(AMBER, format!("Card {id}")), paint(BOLD, heading))?;
    let mut line =
        |label: &str, text: &str| writeln!(out, "  {} {text}", paint(DIM, format!("{label:8}")));
    line("Why", &wrap(&asked.reason, 11))?;
    for (number, path) in reach(asked).iter().enumerate() {
        line(if number == 0 { "Reaches" } else { "" }, &plain(path))?;
    }
    line("Request", &plain(&asked.request))?;
    if card.status == CardStatus::Waiting {
        let minutes = (card.expires.duration_since(Timestamp::now()).as_secs().max(1) + 59) / 60;
        line(
            "Answer",
            &format!("brain cards allow {id}, or brain cards deny {id}, within {minutes} min"),
        )?;
    } else {
        let by =
            card.answered_by.as_ref().map(|by| format!(" ({})", plain(by))).unwrap_or_default();
        line("Ended", &format!("{:?}{by}; raised {}", card.status, local(asked.at)))?;
    }
    Ok(writeln!(out)?)
}
