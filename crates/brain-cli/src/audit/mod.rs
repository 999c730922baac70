//! `brain audit`.

mod baseline;
mod dot;
mod history;
mod text;
mod tree;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use brain_policy::Audit;
use clap::Args;

use self::baseline::Baseline;
use self::text::Detail;
use crate::error::Error;
use crate::owner::print_json;
use crate::source::Source;
use crate::style::{self, GREEN, RED, count, paint};

#[derive(Args)]
pub(crate) struct AuditCommand {
    /// Show only these entities, with every way to them, such as lock.front_door or 'lock.*'
    #[arg(long, value_name = "GLOB")]
    entity: Vec<String>,
    /// Compare with the output of an earlier --json, and exit 1 if there is a new way to open
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print a JSON array, with one object for each protected or unprotected entity
    #[arg(long)]
    json: bool,
    /// Print a graph for Graphviz: brain audit --dot | dot -Tsvg > ways.svg
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// Instead, search the recorder's last 30 days for changes that a door's opening regularly
    /// followed, and exit 1 if reach does not explain one
    #[arg(long, conflicts_with_all = ["dot", "baseline", "entity"])]
    history: bool,
}

impl AuditCommand {
    pub(crate) fn run(&self, source: &Source, out: &mut impl Write) -> Result<ExitCode, Error> {
        let baseline = self.baseline.as_deref().map(Baseline::read).transpose()?;
        let gate = source.gate()?;
        if self.history {
            let found = history::find(source, &gate)?;
            if self.json {
                print_json(out, &found)?;
            } else {
                history::write(&found, out)?;
            }
            return Ok(if found.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        let mut audit = gate.audit();
        self.narrow(&mut audit)?;
        let news = baseline.map(|baseline| baseline.news_in(&audit));
        match &news {
            _ if self.json => writeln!(
                out,
                "{}",
                serde_json::to_string_pretty(&audit.entities).map_err(Error::new)?
            )?,
            _ if self.dot => dot::write(&audit, out)?,
            Some(news) if news.is_empty() => {
                writeln!(out, "{}", paint(GREEN, "There is no new way to open anything."))?
            }
            Some(news) => {
                writeln!(
                    out,
                    "{}",
                    paint(RED, count(news.len(), "new way to open", "new ways to open"))
                )?;
                for line in news.iter() {
                    writeln!(out, "  {}", style::wrap(line, 4))?;
                }
                writeln!(
                    out,
                    "If that is as you want it, write the baseline again with `brain audit --json`."
                )?;
            }
            None if self.entity.is_empty() => text::write(&audit, &gate, Detail::Summary, out)?,
            None => text::write(&audit, &gate, Detail::EveryWay, out)?,
        }
        let news = news.unwrap_or_default();
        if self.json || self.dot {
            for line in news.iter() {
                style::error(&format!("new way to open: {line}"));
            }
        }
        Ok(if news.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn narrow(&self, audit: &mut Audit) -> Result<(), Error> {
        if self.entity.is_empty() {
            return Ok(());
        }
        let all: Vec<_> = audit.entities.iter().map(|it| it.entity_id.clone()).collect();
        audit.keep_only(&self.entity).map_err(Error::new)?;
        if audit.entities.is_empty() {
            Err(Error::new(format!(
                "--entity {} matches no protected entity, lock, alarm or garage door. Those are: \
                 {}",
                self.entity.join(", "),
                if all.is_empty() { "none".into() } else { style::some_of(&all, 12) },
            )))
        } else {
            Ok(())
        }
    }
}
