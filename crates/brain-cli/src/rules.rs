//! `brain rules`.

use std::io::Write;

use brain_policy::{Gate, House, RuleReading};
use clap::Args;

use crate::error::Error;
use crate::owner::State;
use crate::source::Source;
use crate::style::{self, BOLD, DIM, GREEN, RED, paint};

#[derive(Args)]
pub(crate) struct RulesCommand {
    /// Try these sentences instead of the rules in the settings
    sentences: Vec<String>,
    /// Print a JSON array, with one object for each rule
    #[arg(long)]
    json: bool,
    /// Have the running daemon's judge offer a structured form for each rule that was not
    /// understood
    #[arg(long, conflicts_with = "json")]
    suggest: bool,
    #[command(flatten)]
    state: State,
}

impl RulesCommand {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<(), Error> {
        let mut settings = source.settings()?;
        if !self.sentences.is_empty() {
            settings.house_rules =
                self.sentences.iter().map(|sentence| sentence.as_str().into()).collect();
        }
        let gate = Gate::new(House::new(source.inventory()?), settings).map_err(Error::new)?;
        for gap in gate.house().gaps().iter() {
            style::note(gap);
        }
        let rules = gate.rules();
        if self.json {
            return Ok(writeln!(
                out,
                "{}",
                serde_json::to_string_pretty(&rules).map_err(Error::new)?
            )?);
        }
        if rules.is_empty() {
            writeln!(
                out,
                "There are no house rules. Write up to ten under house_rules in --settings, or \
                 try one:\n"
            )?;
            writeln!(out, "  brain rules \"Never turn the heating above 23.\"")?;
        }
        for (number, rule) in (1..).zip(&rules) {
            writeln!(
                out,
                "{}{}",
                if number > 1 { "\n" } else { "" },
                paint(BOLD, format!("{number}. {}", rule.text))
            )?;
            if let Some(problem) = &rule.problem {
                writeln!(
                    out,
                    "   {} {}.",
                    paint(RED, "Not understood, so not applied:"),
                    style::plain(problem)
                )?;
            }
            read_back(rule, out)?;
            if self.suggest && rule.problem.is_some() {
                self.offer(&gate, &rule.text, out)?;
            }
        }
        Ok(())
    }

    /// Nothing is saved: the rule counts once the owner has read it and put it in the settings.
    fn offer(&self, gate: &Gate, sentence: &str, out: &mut impl Write) -> Result<(), Error> {
        let (prompt, schema) = gate.rule_question(sentence);
        let answer = self.state.running()?.ask_model(prompt, schema).map_err(|it| it.to_string());
        match answer.and_then(|answer| gate.read_suggestion(&answer)) {
            Ok(rule) => {
                writeln!(
                    out,
                    "   {} {}",
                    paint(BOLD, "The model offers:"),
                    style::plain(&rule.text)
                )?;
                read_back(&rule, out)?;
                writeln!(
                    out,
                    "   If that is what you meant, put it under house_rules in place of the \
                     sentence."
                )?;
            }
            Err(cause) => writeln!(out, "   The model has no offer: {}.", style::plain(cause))?,
        }
        Ok(())
    }
}

fn read_back(rule: &RuleReading, out: &mut impl Write) -> Result<(), Error> {
    if let Some(meaning) = &rule.meaning {
        writeln!(out, "   {} {}", paint(GREEN, "Means:"), style::wrap(meaning, 10))?;
        let entities = style::wrap(&rule.entities.join(", "), 11);
        writeln!(out, "   {} {entities}", paint(DIM, "Covers:"))?;
    }
    Ok(())
}
