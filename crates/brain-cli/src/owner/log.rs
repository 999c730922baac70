//! `brain log`.

use std::io::Write;
use std::time::Duration;

use brain_policy::Verdict;
use brain_store::internal::{is_read, verdict};
use brain_store::{Entry, Filter, Outcome, Store};
use clap::Args;
use jiff::{SignedDuration, Timestamp};

use super::{State, aim, local, moment, print_json, reach};
use crate::error::Error;
use crate::style::{self, BOLD, DIM, paint, plain, wrap};

const DEFAULT_LIMIT: u32 = 50;
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long `--follow` waits for a row's outcome before it prints the row.
const OUTCOME_TIMEOUT: SignedDuration = SignedDuration::from_secs(2);

#[derive(Args)]
pub(crate) struct LogCommand {
    /// Only this token's requests
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this verdict. A card that was declined or expired is a deny
    #[arg(long, value_parser = ["allow", "ask", "deny"])]
    verdict: Option<String>,
    /// Only what was aimed at or would reach these entities, such as 'lock.*'
    #[arg(long, value_name = "GLOB")]
    entity: Option<String>,
    /// Only from then on, such as 2h, 7d or 2026-12-25
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, false))]
    since: Option<Timestamp>,
    /// List reads too
    #[arg(long)]
    reads: bool,
    /// Only the newest so many [default: 50, or all with --json or --since]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<u32>,
    /// Show the gate's own reason, each path, the states before, and the whole request
    #[arg(long, short)]
    verbose: bool,
    /// Go on printing rows as they come
    #[arg(long, short)]
    follow: bool,
    /// Print one JSON array, or with --follow one object to a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: State,
}

impl LogCommand {
    pub(crate) fn run(&self, out: &mut impl Write) -> Result<(), Error> {
        let store = self.state.store()?;
        // A failed flush is ignored, because the rows that are already written are still worth
        // showing.
        if let Some(door) = self.state.door()? {
            door.flush().ok();
        }
        let mut filter = Filter::default();
        filter.agent.clone_from(&self.agent);
        filter.verdict.clone_from(&self.verdict);
        filter.entity.clone_from(&self.entity);
        filter.since = self.since;
        filter.reads = self.reads;
        let is_whole = (self.json && !self.follow) || self.since.is_some();
        filter.limit = self.limit.or((!is_whole).then_some(DEFAULT_LIMIT));
        if self.follow {
            return self.keep_printing(&store, filter, out);
        }
        let rows = store.journal(&filter).map_err(Error::new)?;
        if self.json {
            return print_json(out, &rows);
        }
        if rows.is_empty() {
            style::note("The journal has nothing like that. Reads are listed only with --reads.");
        }
        rows.iter().try_for_each(|row| self.show(row, out))
    }

    fn keep_printing(
        &self,
        store: &Store,
        mut filter: Filter,
        out: &mut impl Write,
    ) -> Result<(), Error> {
        loop {
            let is_settled = |row: &Entry| {
                row.outcome != Outcome::Sent
                    || is_read(&row.asked)
                    || Timestamp::now().duration_since(row.asked.at).abs() > OUTCOME_TIMEOUT
            };
            let newest = store.newest_row().map_err(Error::new)?;
            let rows = store.journal(&filter).map_err(Error::new)?;
            filter.after = filter.after.max(newest);
            for row in &rows {
                if !is_settled(row) {
                    filter.after = row.id - 1;
                    break;
                }
                filter.after = filter.after.max(row.id);
                if self.json {
                    writeln!(out, "{}", serde_json::to_string(row).map_err(Error::new)?)?
                } else {
                    self.show(row, out)?
                }
            }
            filter.limit = None;
            out.flush()?;
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn show(&self, row: &Entry, out: &mut impl Write) -> Result<(), Error> {
        let asked = &row.asked;
        let verdict = verdict(asked).unwrap_or(Verdict::Deny);
        let time = paint(DIM, local(asked.at));
        let badge = style::badge(verdict);
        let agent = paint(BOLD, &asked.agent);
        let headline = plain(&asked.headline);
        let rest = paint(DIM, format!("{}  [{}]", outcome(row), aim(asked)));
        writeln!(out, "{time}  {badge}  {agent}  {headline}  {rest}")?;
        let why = (verdict != Verdict::Allow || self.verbose).then_some(&asked.why);
        // Unless a card ended it, a refusal's detail is what the agent was told.
        let is_for_agent = row.outcome == Outcome::Refused && row.card.is_none();
        let detail = row.detail.as_ref().filter(|_| self.verbose || !is_for_agent);
        let mut lines: Vec<_> = why.into_iter().chain(detail).map(|text| wrap(text, 4)).collect();
        if self.verbose {
            if asked.reason != asked.why {
                lines.push(wrap(&format!("the gate's reason: {}", asked.reason), 4));
            }
            lines.extend(reach(asked).iter().map(|path| format!("reaches {}", plain(path))));
            let before = row.before.iter().filter_map(|(id, was)| Some((id, was.get("state")?)));
            lines.extend(before.map(|(id, state)| plain(format!("{id} was {state}"))));
            lines.push(plain(&asked.request));
        }
        Ok(lines.iter().try_for_each(|line| writeln!(out, "    {line}"))?)
    }
}

fn outcome(row: &Entry) -> String {
    let words = match row.outcome {
        _ if is_read(&row.asked) => "read",
        Outcome::Refused => "not sent",
        Outcome::Held => "held",
        Outcome::Sent => "sent, no answer yet",
        Outcome::Done => "done",
        Outcome::Nothing => "nothing happened",
        Outcome::Failed => "failed, and part of it may have happened",
        _ => "no answer, so it may have happened",
    };
    row.card.map_or_else(|| format!("({words})"), |card| format!("({words}; card {card})"))
}
