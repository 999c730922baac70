//! `brain cards`.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use brain_daemon::Reply;
use brain_store::{Card, CardStatus, Trust};
use clap::{Args, Subcommand, ValueEnum};
use jiff::{Span, SpanRelativeTo, Timestamp};

use super::secret_value::{self, secret_name};
use super::sign_in::{self, AccessFlags};
use super::{State, aim, local, print_json, reach};
use crate::error::Error;
use crate::style::{self, AMBER, BOLD, DIM, paint, plain, wrap};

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
    #[command(
        after_help = "For a secret's card, the value is read from the terminal without being \
        shown, or from standard input."
    )]
    Allow {
        id: i64,
        #[command(flatten)]
        access: AccessFlags,
        /// Also add the rule that the card offers, for this long
        #[arg(long, value_name = "HOW_LONG", num_args = 0..=1, default_missing_value = "conversation")]
        always: Option<RuleLifetime>,
        /// Also let this agent make the kind of change that the card names, for up to 24h
        #[arg(long = "for", value_name = "TIME", value_parser = length_of_time)]
        #[arg(conflicts_with_all = ["always", "mode", "only", "area"])]
        time: Option<Duration>,
    },
    /// Refuse it
    Deny { id: i64 },
}

#[derive(Clone, Copy, ValueEnum)]
enum RuleLifetime {
    /// The rest of this conversation
    Conversation,
    /// The terminal and every chat, until brAIn restarts
    Restart,
}

fn length_of_time(text: &str) -> Result<Duration, String> {
    let span = text.parse::<Span>().ok();
    let time = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    time.and_then(|time| time.try_into().ok()).ok_or_else(|| "write it like 15m or 1h".into())
}

impl CardsCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        if let Some(Answer::Allow { id, access, always: None, time: None }) = &self.answer
            && let Some(done) = access.allow_if_sign_in(*id, &self.state)?
        {
            return Ok(writeln!(out, "{}", plain(done))?);
        }
        let (id, reply) = match self.answer {
            Some(Answer::Allow { id, time: Some(time), .. }) => {
                let done = self.state.running()?.allow_for(id, time).map_err(Error::new)?;
                return Ok(writeln!(out, "{}", plain(done))?);
            }
            Some(Answer::Allow { id, always: None, .. }) => (id, Reply::Once),
            Some(Answer::Allow { id, always: Some(RuleLifetime::Conversation), .. }) => {
                (id, Reply::ForConversation)
            }
            Some(Answer::Allow { id, always: Some(RuleLifetime::Restart), .. }) => {
                (id, Reply::UntilRestart)
            }
            Some(Answer::Deny { id }) => (id, Reply::Deny),
            None => return self.list(out),
        };
        let value = if reply == Reply::Once { self.value_for(id)? } else { None };
        let done = match value {
            Some(value) => self.state.running()?.answer_with_value(id, value),
            None => self.state.running()?.answer(id, reply),
        };
        Ok(writeln!(out, "{}", plain(done.map_err(Error::new)?))?)
    }

    /// The owner's value, if the card is waiting for one.
    fn value_for(&self, id: i64) -> Result<Option<String>, Error> {
        // Nobody should type a value that no daemon is there to take.
        self.state.running()?;
        // Other cards can be answered without the store, and the daemon refuses this one with no value.
        let Ok(store) = self.state.store() else { return Ok(None) };
        let waiting =
            || store.card(id).ok().flatten().filter(|it| it.status == CardStatus::Waiting);
        let card = waiting();
        let Some(name) = card.as_ref().and_then(secret_name) else { return Ok(None) };
        if !std::io::stdin().is_terminal() {
            return Ok(Some(secret_value::piped()?));
        }
        let prompt = format!("The value for {} (not shown): ", plain(name));
        Ok(secret_value::typed(&prompt, || waiting().is_some(), &mut std::io::stderr())?)
    }

    fn list(&self, out: &mut impl Write) -> Result<(), Error> {
        let only = (!self.all).then_some(CardStatus::Waiting);
        let mut cards = self.state.store()?.cards(only).map_err(Error::new)?;
        if self.state.door()?.is_none() {
            let left = cards.iter_mut().filter(|card| card.status == CardStatus::Waiting);
            for card in left {
                card.status = CardStatus::Withdrawn;
            }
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

fn line(out: &mut impl Write, label: &str, text: &str) -> std::io::Result<()> {
    writeln!(out, "  {} {text}", paint(DIM, format!("{label:8}")))
}

/// What a card asks for, and why.
pub(crate) fn show_question(card: &Card, out: &mut impl Write) -> Result<(), Error> {
    let asked = &card.asked;
    let part = |key| asked.request.get(key).and_then(|it| it.as_str());
    let heading = paint(BOLD, &asked.headline);
    writeln!(out, "{} {heading}", paint(AMBER, format!("Card {}", card.id)))?;
    let aim = if part("shell").is_some() { "a command".into() } else { aim(asked) };
    line(out, "Who", &plain(format!("{} asks for {aim}", asked.agent)))?;
    line(out, "Why", &wrap(&asked.why, 11))?;
    let mut lines = |label, texts: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        labels.zip(texts).try_for_each(|(label, text)| line(out, label, &text))
    };
    lines("Reaches", reach(asked).iter().map(plain).collect())?;
    lines("In", part("in").map(plain).into_iter().collect())?;
    match (part("shell"), part("diff")) {
        (Some(command), _) => lines("Command", command.split('\n').map(style::code).collect())?,
        (_, Some(diff)) => lines("Change", diff.lines().map(style::diff_line).collect())?,
        _ if secret_name(card).is_some() => {
            let why = part("why").filter(|why| !why.is_empty());
            lines("Claude", why.map(|why| wrap(&format!("“{why}”"), 11)).into_iter().collect())?
        }
        _ if sign_in::number(card).is_some() => {
            lines("Number", sign_in::number(card).map(plain).into_iter().collect())?
        }
        _ => lines("Request", vec![plain(&asked.request)])?,
    }
    let also = card.notes.follow_ups.iter().map(|steps| {
        wrap(&format!("After a yes, for ten minutes {} may also {steps}.", asked.agent), 11)
    });
    lines("Also", also.collect())?;
    let rule = card.always_allow.iter().map(|rule| plain(format!("Claude may {rule}")));
    Ok(lines("Always", rule.collect())?)
}

fn show(card: &Card, out: &mut impl Write) -> Result<(), Error> {
    show_question(card, out)?;
    let id = card.id;
    let asked = &card.asked;
    let mut line = |label, text: &str| line(out, label, text);
    if card.status == CardStatus::Waiting {
        let minutes = (card.expires.duration_since(Timestamp::now()).as_secs().max(1) + 59) / 60;
        line(
            "Answer",
            &format!("brain cards allow {id}, or brain cards deny {id}, within {minutes} min"),
        )?;
        if sign_in::number(card).is_some() {
            line("", sign_in::HINT)?;
        }
        if let Some(Trust { setting, line: entry, .. }) = &asked.trust {
            let offer = format!("If it is always safe, add {entry} to {setting} in the settings.");
            line("Trust", &wrap(&offer, 11))?;
        }
        if let Some(kind) = &card.notes.timed_grant {
            let offer = format!(
                "With --for 1h, for that long {} may {kind}, unless something protected or a house \
                 rule is at stake.",
                asked.agent
            );
            line("Grant", &wrap(&offer, 11))?;
        }
        if card.always_allow.is_some() {
            line(
                "",
                "For the rule, add --always (this conversation) or --always restart (every chat \
                 and",
            )?;
            line("", "the terminal, until brAIn restarts)")?;
        }
    } else {
        let by =
            card.answered_by.as_ref().map(|by| format!(" ({})", plain(by))).unwrap_or_default();
        line("Ended", &format!("{:?}{by}; raised {}", card.status, local(asked.at)))?;
        for result in &card.notes.results {
            line("Result", &wrap(result, 11))?;
        }
    }
    Ok(writeln!(out)?)
}
