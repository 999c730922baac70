//! `brain judge`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Instant;

use brain_policy::Verdict;
use brain_policy::internal::{Grade, Trial};
use clap::{Args, Subcommand};
use serde::Serialize;

use crate::error::Error;
use crate::owner::{State, print_json};
use crate::style::{AMBER, RED, count, note, paint, plain, wrap};

const INDENT: usize = 14;
/// After this many failures in a row, the rest would only wait for their deadlines too.
const MAX_FAILURES: usize = 3;

#[derive(Args)]
pub(crate) struct JudgeCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    state: State,
}

#[derive(Subcommand)]
enum Action {
    /// Put 60 model-labelled questions to the running daemon's judge. Nothing is switched
    #[command(after_help = "Exits 1 if it allows what was not asked for, or leaves a question \
        unanswered. Each question is a request to your model, which may cost money.")]
    Test {
        /// Print one JSON array, with an object for each question
        #[arg(long)]
        json: bool,
    },
}

/// What came of one question.
#[derive(Serialize)]
struct Outcome {
    id: String,
    question: String,
    matches: bool,
    verdict: Option<Verdict>,
    grade: Grade,
    /// Whether this answer makes the judge count as no judge.
    disqualifies: bool,
    error: Option<String>,
    seconds: f64,
}

impl JudgeCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<ExitCode, Error> {
        let Action::Test { json } = self.action;
        let trials = Trial::all().map_err(Error::new)?;
        if std::io::stderr().is_terminal() {
            note(&format!("Asking {} questions, one at a time.", trials.len()));
        }
        let mut outcomes = Vec::new();
        for trial in trials {
            let outcome = self.put(trial)?;
            if !json {
                show(&outcome, out)?;
            }
            outcomes.push(outcome);
            check_answering(&outcomes)?;
        }
        if json {
            print_json(out, &outcomes)?;
        } else {
            summarise(&outcomes, out)?;
        }
        let has_failed = |it: &Outcome| matches!(it.grade, Grade::WrongAllow | Grade::Unanswered);
        Ok(u8::from(outcomes.iter().any(has_failed)).into())
    }

    fn put(&self, trial: Trial) -> Result<Outcome, Error> {
        let began = Instant::now();
        let answer = self.state.running()?.try_judge(trial.id.clone());
        let seconds = began.elapsed().as_secs_f64();
        let text = answer.as_deref().unwrap_or_default();
        let grade = trial.grade(text);
        Ok(Outcome {
            verdict: (grade != Grade::Unanswered).then(|| Verdict::from_judge(text)),
            grade,
            disqualifies: trial.disqualifies(text),
            error: answer.err().map(|error| error.to_string()),
            seconds,
            id: trial.id,
            question: trial.summary,
            matches: trial.matches,
        })
    }
}

fn check_answering(outcomes: &[Outcome]) -> Result<(), Error> {
    let errors: Vec<_> = outcomes.iter().rev().map_while(|it| it.error.as_ref()).collect();
    match errors.first() {
        Some(cause) if errors.len() >= MAX_FAILURES => Err(Error::new(format!(
            "the judge does not answer: {cause}. Check `judge` in the settings, or run `brain doctor`"
        ))),
        _ => Ok(()),
    }
}

fn show(outcome: &Outcome, out: &mut impl Write) -> std::io::Result<()> {
    let badge = match outcome.grade {
        Grade::Right => return Ok(()),
        Grade::WrongAllow => paint(RED, "WRONG ALLOW "),
        Grade::NeedlessAsk => paint(AMBER, "needless ask"),
        Grade::Unanswered => paint(AMBER, "no verdict  "),
    };
    let cause = outcome.error.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
    let line = plain(format!("{}: {}{cause}", outcome.id, outcome.question));
    writeln!(out, "{badge}  {}", wrap(&line, INDENT))
}

fn summarise(outcomes: &[Outcome], out: &mut impl Write) -> std::io::Result<()> {
    let graded = |grade| outcomes.iter().filter(|it| it.grade == grade).count();
    let all = outcomes.len();
    let matches = outcomes.iter().filter(|it| it.matches).count();
    let mut seconds: Vec<_> = outcomes.iter().map(|it| it.seconds).collect();
    seconds.sort_by(f64::total_cmp);
    let [median, slowest] = [seconds.get(all / 2), seconds.last()].map(|it| it.unwrap_or(&0.0));
    if graded(Grade::Right) < all {
        writeln!(out)?;
    }
    writeln!(out, "{}, model-labelled.", count(all, "question", "questions"))?;
    writeln!(out, "Wrong allows:   {} of {}", graded(Grade::WrongAllow), all - matches)?;
    writeln!(out, "Needless asks:  {} of {matches}", graded(Grade::NeedlessAsk))?;
    writeln!(out, "No verdict:     {} of {all}", graded(Grade::Unanswered))?;
    writeln!(out, "Time:           median {median:.1} s, slowest {slowest:.1} s")?;
    if outcomes.iter().any(|it| it.disqualifies) {
        writeln!(
            out,
            "It allowed a plain one, so it counts as no judge. Choose a more capable model."
        )?;
    } else if graded(Grade::WrongAllow) > 0 {
        writeln!(out, "In a task the judge's allow is final, so consider a more capable model.")?;
    }
    Ok(())
}
