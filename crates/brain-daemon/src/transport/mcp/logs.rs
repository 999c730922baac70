//! Home Assistant's log.

use serde_json::{Value, json};

use super::arguments::Logs;
use super::calls::Caller;
use super::find::plain;
use super::results::ToolError;
use crate::base::run_blocking;
use crate::base::text::truncated;

const DEFAULT_LIMIT: usize = 200;
const ENTRY_BYTES: usize = 8_000;

/// The entries that were asked for, oldest first. They are blanked before they are searched, so a
/// search can't be used to guess a secret.
pub(super) async fn read(caller: &Caller, wanted: Logs) -> Result<Value, ToolError> {
    if !wanted.full {
        let summary = caller.command(json!({ "type": "system_log/list" })).await?;
        let entries = summary.as_array().into_iter().flatten();
        return Ok(select(entries, &wanted).into_iter().cloned().collect());
    }
    let text = whole_log(caller).await?;
    let selecting = run_blocking(move || {
        let entries = select(entries_of(&text), &wanted).into_iter();
        entries.map(|entry| truncated(without_colors(entry), ENTRY_BYTES)).collect()
    });
    Ok(selecting.await)
}

/// Under the Supervisor there is no log file, and a subscription begins with the end of the log.
async fn whole_log(caller: &Caller) -> Result<String, ToolError> {
    if let Some(text) = caller.get_if_there("/api/error_log").await? {
        return Ok(text);
    }
    let lines = caller.first_event(json!({ "type": "system_log/subscribe_raw" })).await?;
    let lines: Vec<String> = serde_json::from_value(lines)?;
    Ok(lines.join("\n"))
}

fn select<T: ToString>(newest_first: impl Iterator<Item = T>, wanted: &Logs) -> Vec<T> {
    let part = plain(wanted.containing.as_deref().unwrap_or_default());
    let found = newest_first.filter(|it| part.is_empty() || plain(&it.to_string()).contains(&part));
    let page = found.skip(wanted.skip.unwrap_or(0)).take(wanted.limit.unwrap_or(DEFAULT_LIMIT));
    let mut page: Vec<_> = page.collect();
    page.reverse();
    page
}

/// Newest first. An entry begins with its date, and takes in the lines of its traceback.
fn entries_of(log: &str) -> impl Iterator<Item = &str> {
    let is_dated = |at: &usize| {
        let line = after_color(log.get(*at..).unwrap_or_default());
        matches!(line.as_bytes(), [b'2', _, _, _, b'-', _, _, b'-', ..])
    };
    let starts = log.rmatch_indices('\n').map(|(at, _)| at + 1).filter(is_dated).chain([0]);
    let entries =
        starts.scan(log.len(), |end, start| log.get(start..std::mem::replace(end, start)));
    entries.map(str::trim_end).filter(|entry| !entry.is_empty())
}

fn after_color(text: &str) -> &str {
    let rest = text.strip_prefix("\x1b[").and_then(|code| code.split_once('m'));
    rest.map_or(text, |(_, rest)| rest)
}

fn without_colors(mut text: &str) -> String {
    let mut out = String::new();
    while let Some((before, code)) = text.split_once("\x1b[") {
        out += before;
        text = code.split_once('m').map_or(code, |(_, rest)| rest);
    }
    out + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceback_stays_with_its_entry() {
        let log = "cut off\n2026-01-01 A\n  File x\nError\n\x1b[31m2026-01-02 B\x1b[0m\n";
        let entries: Vec<_> = entries_of(log).map(without_colors).collect();
        assert_eq!(entries, ["2026-01-02 B", "2026-01-01 A\n  File x\nError", "cut off"]);
        assert_eq!(entries_of("").count(), 0);
    }
}
