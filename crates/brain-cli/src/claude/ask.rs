//! `brain ask`.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use brain_daemon::{ChatEvent, FindingOrder, Message, Reply};
use brain_policy::Channel;
use brain_store::{Card, CardStatus, Outcome};
use clap::Args;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::termios::{FlushArg, tcflush};
use serde_json::json;

use crate::error::Error;
use crate::owner::State;
use crate::owner::cards::show_question;
use crate::owner::secret_value::{self, secret_name};
use crate::style::{self, AMBER, DIM, paint};

/// How often a prompt looks whether its card was answered elsewhere, in milliseconds.
const POLL_INTERVAL_MS: u8 = 200;
const VALUE_PROMPT: &str =
    "  Type the value, which is not shown. Enter alone is Don't allow.\n  > ";

#[derive(Args)]
pub(crate) struct AskCommand {
    /// The message, or - to read it from standard input
    #[arg(required = true)]
    text: Vec<String>,
    /// A chat shows cards, discuss shows one for every change and command, and a task has nobody to
    /// ask
    #[arg(long, default_value = "chat", value_parser = ["chat", "discuss", "task"])]
    channel: String,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", conflicts_with = "channel")]
    resume: Option<i64>,
    /// Go on with the last conversation on this channel
    #[arg(long = "continue", short, conflicts_with = "resume")]
    continues: bool,
    /// Discuss this finding. Every change then asks, and Claude can offer one as a plan
    #[arg(long, value_name = "ID", conflicts_with_all = ["channel", "resume", "continues"])]
    finding: Option<i64>,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

/// Claude's words go to standard output, and all else to standard error.
struct Printer<W> {
    out: W,
    is_mid_line: bool,
}

impl<W: Write> Printer<W> {
    fn words(&mut self, text: &str) -> io::Result<()> {
        self.is_mid_line = text.chars().last().map_or(self.is_mid_line, |last| last != '\n');
        let is_unsafe = |letter: char| letter.is_control() && !"\n\t".contains(letter);
        write!(self.out, "{}", text.replace(is_unsafe, "\u{fffd}")).and_then(|()| self.out.flush())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if self.is_mid_line { self.words("\n") } else { Ok(()) }
    }
}

/// The headline of each call that has no outcome yet. Calls may end in any order.
#[derive(Default)]
struct OpenCalls(HashMap<String, String>);

impl OpenCalls {
    /// Prints the outcome of a call that did not simply succeed.
    fn follow(&mut self, event: &ChatEvent, out: &mut impl Write) -> io::Result<()> {
        match event {
            ChatEvent::Tool { call: Some(call), headline, .. } => {
                self.0.insert(call.clone(), headline.clone());
            }
            ChatEvent::ToolEnded { call, outcome, detail, .. } => {
                let headline = self.0.remove(call).unwrap_or_default();
                let Some(words) = words_for(*outcome) else { return Ok(()) };
                let rest = format!("{headline}. {}", detail.as_deref().unwrap_or_default());
                let rest = style::wrap(rest.trim_end(), words.len() + 3);
                writeln!(out, "  {} {rest}", paint(AMBER, words))?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn words_for(outcome: Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::Done => return None,
        Outcome::Failed => "Failed:",
        Outcome::Nothing => "No effect:",
        Outcome::Refused => "Not done:",
        Outcome::Held => "Not saved yet:",
        Outcome::Sent => "In the background:",
        _ => "No answer, so it may have happened:",
    })
}

impl AskCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let events = self.state.running()?.ask(self.message()?).map_err(Error::new)?;
        let mut printer = Printer { out, is_mid_line: false };
        let aside = &mut anstream::stderr();
        let mut calls = OpenCalls::default();
        for event in events {
            let event = event.map_err(Error::new)?;
            match &event {
                _ if self.json => {
                    writeln!(printer.out, "{}", json!(event)).and_then(|()| printer.out.flush())?
                }
                ChatEvent::Text { text, .. } => printer.words(text)?,
                event => {
                    printer.end_line()?;
                    self.show(event, aside)?;
                    calls.follow(event, aside)?;
                }
            }
            if let ChatEvent::Ended { error, .. } = event {
                return error.map_or(Ok(ExitCode::SUCCESS), |error| Err(Error::new(error)));
            }
        }
        Ok(ExitCode::FAILURE)
    }

    fn message(&self) -> Result<Message, Error> {
        let text = match self.text.join(" ") {
            text if text == "-" => io::read_to_string(io::stdin())
                .map_err(|it| Error::new(format!("standard input: {it}")))?,
            text => text,
        };
        let mut message = Message::new(self.channel.parse::<Channel>().map_err(Error::new)?, text);
        message.resumes = self.resume;
        message.finding = self.finding;
        if self.continues {
            let last = self.state.store()?.last_conversation(&self.channel).map_err(Error::new)?;
            let none = || Error::new(format!("there is no {} to go on with", self.channel));
            message.resumes = Some(last.ok_or_else(none)?.id);
        }
        Ok(message)
    }

    fn show(&self, event: &ChatEvent, out: &mut impl Write) -> Result<(), Error> {
        match event {
            ChatEvent::Began { conversation, confinement, switch, .. } => {
                let switch = if *switch { " The switch is on." } else { "" };
                writeln!(
                    out,
                    "{}",
                    paint(DIM, format!("Conversation {conversation}: {confinement}.{switch}"))
                )?;
            }
            ChatEvent::Tool { what, targets, refused, headline, why, .. } => {
                let aim = format!("{what} {}", targets.join(", ").replace('\n', " ⏎ "));
                writeln!(out, "{}", paint(DIM, format!("· {headline} [{}]", aim.trim_end())))?;
                if let Some(why) = why.as_ref().or(refused.as_ref()) {
                    let why = why.trim_start_matches("Not permitted: ");
                    writeln!(out, "  {} {}", paint(AMBER, "Not permitted:"), style::wrap(why, 17))?;
                }
            }
            // The command line has no button for accepting an offer, so the plan is made at once.
            // Making a plan changes nothing in the house.
            ChatEvent::Offer { finding, title, steps, .. } => {
                let order = FindingOrder::Plan(Some(steps.clone()));
                self.state.running()?.finding(*finding, order).map_err(Error::new)?;
                writeln!(
                    out,
                    "  Offered: {}. See `brain fix show {finding}`.",
                    style::plain(title)
                )?;
            }
            ChatEvent::Proposal { finding, title, .. } => {
                writeln!(
                    out,
                    "  Proposed: {}. See `brain fix show {finding}`.",
                    style::plain(title)
                )?;
            }
            ChatEvent::Trouble { text: Some(text), .. } => {
                writeln!(out, "{}", paint(AMBER, format!("{text} Ctrl-C stops it.")))?;
            }
            ChatEvent::Card { id, .. } => self.put_card(*id, out)?,
            ChatEvent::CardEnded { status: CardStatus::Expired, .. } => {
                writeln!(out, "  {} Nobody answered in time.", paint(AMBER, "Not permitted:"))?;
            }
            ChatEvent::Note { text, .. } => writeln!(out, "  {}", style::wrap(text, 2))?,
            _ => {}
        }
        Ok(())
    }

    fn put_card(&self, id: i64, out: &mut impl Write) -> Result<(), Error> {
        let store = self.state.store()?;
        let Some(card) = store.card(id).map_err(Error::new)? else { return Ok(()) };
        show_question(&card, out)?;
        if !io::stdin().is_terminal() {
            return Ok(writeln!(
                out,
                "  Waiting for `brain cards allow {id}` or `brain cards deny {id}`."
            )?);
        }
        let is_waiting =
            || store.card(id).is_ok_and(|it| it.is_some_and(|it| it.status == CardStatus::Waiting));
        let answered = if secret_name(&card).is_some() {
            match secret_value::typed(VALUE_PROMPT, is_waiting, out)? {
                Some(value) if value.is_empty() => {
                    Some(self.state.running()?.answer(id, Reply::Deny))
                }
                Some(value) => Some(self.state.running()?.answer_with_value(id, value)),
                None => None,
            }
        } else {
            match prompt(&card, is_waiting, out)? {
                Some(reply) => Some(self.state.running()?.answer(id, reply)),
                None => None,
            }
        };
        let done = match answered {
            Some(done) => done.unwrap_or_else(|it| it.to_string()),
            None => format!("Card {id} is not waiting here any more."),
        };
        Ok(writeln!(out, "  {}", style::wrap(&done, 2))?)
    }
}

/// Asks the person to answer a card. Returns `None` if the card ends some other way first.
fn prompt(
    card: &Card,
    is_waiting: impl Fn() -> bool,
    out: &mut impl Write,
) -> io::Result<Option<Reply>> {
    let input = io::stdin();
    let offers_rule = card.always_allow.is_some();
    // What was typed before the card was shown is no answer to it.
    tcflush(&input, FlushArg::TCIFLUSH).ok();
    writeln!(out, "  [y] Allow once   [n] Don't allow")?;
    if offers_rule {
        writeln!(out, "  [a] Always allow, for the rest of this conversation")?;
        writeln!(out, "  [r] Always allow, in the terminal and every chat, until brAIn restarts")?;
    }
    write!(out, "  > ")?;
    while is_waiting() {
        if poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], POLL_INTERVAL_MS).unwrap_or(0)
            == 0
        {
            continue;
        }
        let mut line = String::new();
        if input.read_line(&mut line)? == 0 {
            break;
        }
        match line.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(Some(Reply::Once)),
            "n" | "no" => return Ok(Some(Reply::Deny)),
            "a" if offers_rule => return Ok(Some(Reply::ForConversation)),
            "r" if offers_rule => return Ok(Some(Reply::UntilRestart)),
            _ => write!(out, "  > ")?,
        }
    }
    writeln!(out).map(|()| None)
}
