//! The weekly access summary, from the journal.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use brain_store::internal::is_camera_look;
use brain_store::{Store, StoreError, Tally};
use jiff::{SignedDuration, Timestamp};

use super::surprises::predictions_since;
use crate::base::text::{escape_markdown, truncated};
use crate::house::stored_surprises;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_LISTED: usize = 10;

fn times(count: u32) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn section(heading: &str, mut lines: Vec<String>, otherwise: &str) -> String {
    if lines.len() > MAX_LISTED {
        let more = lines.split_off(MAX_LISTED).len();
        lines.push(format!("And {more} more, which the journal lists."));
    }
    let list: String = lines.iter().map(|line| format!("- {line}\n")).collect();
    format!("### {heading}\n\n{}\n\n", if lines.is_empty() { otherwise } else { list.trim_end() })
}

/// A line for each agent with a count, such as "helper acted 3 times.", the busiest first.
fn by_agent(rows: &[&Tally], verb: &str, count: fn(&Tally) -> u32) -> Vec<String> {
    let mut sums = BTreeMap::<&str, u32>::new();
    for row in rows.iter().filter(|row| count(row) > 0) {
        *sums.entry(&row.who).or_default() += count(row);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| Reverse(*sum));
    let line = |(who, sum)| format!("{} {verb} {}.", escape_markdown(who), times(sum));
    sums.into_iter().map(line).collect()
}

fn refusal(row: &Tally) -> String {
    let what = if is_camera_look(row) { "a look".into() } else { escape_markdown(&row.what) };
    let mut line = format!("{}: {what}, {}", escape_markdown(&row.who), times(row.count));
    if let Some(target) = &row.target {
        line += &format!(", last on {}", escape_markdown(&truncated(target, 60)));
    }
    line + "."
}

fn surprises_section(store: &Store, since: Timestamp) -> Result<String, StoreError> {
    let mut surprises = stored_surprises(store)?;
    surprises.retain(|it| it.at >= since);
    let proved = surprises.iter().filter(|it| it.surprise.evidence.is_proof()).count();
    Ok(format!(
        "### Surprises\n\nPredictions checked against the house: {}. Doors that opened \
         unexpectedly: {proved} proved, {} suspected.\n\n",
        predictions_since(store, since)?,
        surprises.len() - proved,
    ))
}

/// The summary of the week before `now`, in Markdown. It reads the whole journal.
pub(super) fn access_summary(store: &Store, now: Timestamp) -> Result<String, StoreError> {
    let since = now.saturating_sub(WEEK).unwrap_or_default();
    let tally = store.tally(since)?;
    let (refused, sent): (Vec<_>, Vec<_>) = tally.iter().partition(|row| row.is_refused);
    let unconfirmed = by_agent(&sent, "got an error or no answer", |row| row.unconfirmed);
    let (looks, changes): (Vec<_>, Vec<_>) = sent.into_iter().partition(|row| is_camera_look(row));
    let mut looks = by_agent(&looks, "looked", |row| row.done);
    // These are counted before they are taken, so some may have given no picture.
    for (camera, count) in store.looks_since(since)? {
        let camera = escape_markdown(&camera);
        looks.push(format!("brAIn asked for a picture from {camera} on its own {}.", times(count)));
    }
    let acted = by_agent(&changes, "acted", |row| row.done);
    Ok([
        section("Who acted in the last seven days", acted, "Nobody."),
        section("What may or may not have happened", unconfirmed, "Nothing."),
        section("What was refused", refused.into_iter().map(refusal).collect(), "Nothing."),
        surprises_section(store, since)?,
        section("Camera looks", looks, "None."),
    ]
    .concat())
}

pub(super) fn switch_section(is_on: bool) -> String {
    let state = if is_on {
        "It is **on**: the chat and the terminal act without asking."
    } else {
        "It is off: the chat and the terminal ask first."
    };
    format!("### The switch\n\n{state}")
}
