//! `brain rules`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use brain_policy::internal::with_own_words;
use brain_policy::{Gate, House, HouseRule, RuleReading};
use clap::Args;

use crate::error::Error;
use crate::input;
use crate::owner::State;
use crate::source::Source;
use crate::style::{self, BOLD, DIM, GREEN, RED, paint};

/// Of the entities that a rule covers, this many are shown. `--json` has them all.
const MAX_SHOWN: usize = 30;

#[derive(Args)]
pub(crate) struct RulesCommand {
    /// Try these sentences instead of the rules in the settings
    sentences: Vec<String>,
    /// Try each line of FILE as a sentence
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Exit with 1 if a rule is not understood
    #[arg(long)]
    strict: bool,
    /// The name of an outside agent that a rule may speak of, besides those that have tokens. Repeat
    /// it for each
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<String>,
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
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<ExitCode, Error> {
        source.consult_daemon();
        let mut settings = source.settings()?;
        let tried = self.tried()?;
        if tried.is_some() {
            settings.house_rules.clear();
        }
        let gate = Gate::new(House::new(source.inventory()?), settings).map_err(Error::new)?;
        for gap in gate.house().gaps().iter() {
            style::note(gap);
        }
        let mut agents = source.agents(&self.state);
        if !self.agents.is_empty() {
            agents.get_or_insert_default().extend_from_slice(&self.agents);
        }
        let rules = tried.as_ref().unwrap_or(&gate.settings().house_rules);
        let rules = gate.read_rules(rules, agents.as_deref());
        if self.json {
            crate::owner::print_json(out, &rules)?;
        } else {
            self.show(&gate, &rules, out)?;
        }
        let has_failed = self.strict && rules.iter().any(|rule| !rule.understood);
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// `None` if the rules in the settings are meant.
    fn tried(&self) -> Result<Option<Vec<HouseRule>>, Error> {
        let text = self.file.as_deref().map(input::text).transpose()?;
        let lines = text.iter().flat_map(|text| text.lines()).filter(|it| !it.trim().is_empty());
        let all = self.sentences.iter().map(String::as_str).chain(lines);
        let rules: Vec<HouseRule> = all.map(|sentence| sentence.trim().into()).collect();
        match &self.file {
            Some(path) if rules.is_empty() => Err(Error::in_file(path, "it holds no sentence")),
            _ => Ok((!rules.is_empty()).then_some(rules)),
        }
    }

    fn show(&self, gate: &Gate, rules: &[RuleReading], out: &mut impl Write) -> Result<(), Error> {
        if rules.is_empty() {
            writeln!(
                out,
                "There are no house rules. Write up to ten under house_rules in --settings, or \
                 try one:\n"
            )?;
            writeln!(out, "  brain rules \"Never turn the heating above 23.\"")?;
        }
        for (number, rule) in (1..).zip(rules) {
            let title = format!("{number}. {}", rule.sentence.as_ref().unwrap_or(&rule.text));
            writeln!(out, "{}{}", if number > 1 { "\n" } else { "" }, paint(BOLD, title))?;
            if let Some(problem) = &rule.problem {
                let label = paint(RED, "Not understood, so not applied:");
                writeln!(out, "   {label} {}.", style::plain(problem))?;
                help(rule, out)?;
            }
            read_back(rule, out)?;
            if self.suggest && rule.problem.is_some() {
                self.offer(gate, &rule.text, out)?;
            }
        }
        if rules.len() > 1 {
            let understood = rules.iter().filter(|rule| rule.understood).count();
            writeln!(out, "\n{understood} of {} are understood.", rules.len())?;
        }
        Ok(())
    }

    /// Nothing is saved: the rule counts once the owner has read it and put it in the settings.
    fn offer(&self, gate: &Gate, sentence: &str, out: &mut impl Write) -> Result<(), Error> {
        let (prompt, schema) = gate.rule_question(sentence);
        let answer = self.state.running()?.ask_model(prompt, schema).map_err(|it| it.to_string());
        match answer.and_then(|answer| gate.read_suggestion(&with_own_words(&answer, sentence))) {
            Ok(rule) => {
                let label = paint(BOLD, "The model offers:");
                writeln!(out, "   {label} {}", style::plain(&rule.text))?;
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

fn help(rule: &RuleReading, out: &mut impl Write) -> io::Result<()> {
    if let Some(wording) = &rule.wording {
        let label = paint(DIM, "This would be understood:");
        writeln!(out, "   {label} {}", style::plain(wording))?;
    }
    if let Some(automation) = &rule.automation {
        writeln!(out, "   {}", paint(DIM, "This automation would do it:"))?;
        for line in automation.lines() {
            writeln!(out, "     {}", style::plain(line))?;
        }
    }
    Ok(())
}

fn read_back(rule: &RuleReading, out: &mut impl Write) -> io::Result<()> {
    let Some(meaning) = &rule.meaning else { return Ok(()) };
    writeln!(out, "   {} {}", paint(GREEN, "Means:"), style::wrap(meaning, 10))?;
    for (label, ids) in [("Covers:", &rule.entities), ("Reads:", &rule.depends_on)] {
        let mut shown = ids.iter().take(MAX_SHOWN).cloned().collect::<Vec<_>>().join(", ");
        if ids.len() > MAX_SHOWN {
            shown += &format!(" and {} more, which --json lists", ids.len() - MAX_SHOWN);
        }
        if !ids.is_empty() {
            writeln!(out, "   {} {}", paint(DIM, label), style::wrap(&shown, 4 + label.len()))?;
        }
    }
    for note in &rule.notes {
        writeln!(out, "   {} {}", paint(DIM, "Note:"), style::wrap(note, 9))?;
    }
    Ok(())
}
