//! The weekly access summary, from the journal.

use brain_store::{Store, Tally};
use jiff::{SignedDuration, Timestamp};

use crate::Core;
use crate::record::{clipped, literal};

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST_LISTED: usize = 10;

fn times(count: u32) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn section(heading: &str, mut lines: Vec<String>, otherwise: &str) -> String {
    let more = lines.len().saturating_sub(MOST_LISTED);
    lines.truncate(MOST_LISTED);
    lines.extend((more > 0).then(|| format!("And {more} more, which `brain log` lists.")));
    let list: String = lines.iter().map(|line| format!("- {line}\n")).collect();
    format!("### {heading}\n\n{}\n\n", if lines.is_empty() { otherwise } else { list.trim_end() })
}

fn is_look(row: &Tally) -> bool {
    row.what.starts_with("GET /api/camera_proxy") || row.what.starts_with("camera/")
}

/// The sum for each agent, the largest first.
fn by_agent<'a>(rows: impl Iterator<Item = &'a Tally>) -> Vec<(&'a str, u32)> {
    let mut sums = std::collections::BTreeMap::<_, u32>::new();
    rows.for_each(|row| *sums.entry(row.who.as_str()).or_default() += row.count);
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
    sums
}

fn summary(tally: &[Tally], own_looks: &[(String, u32)]) -> String {
    let sent = || tally.iter().filter(|row| !row.is_refused);
    let lines = |sums: Vec<(&str, u32)>, did: &str| {
        sums.into_iter()
            .map(|(who, sum)| format!("{} {did} {}.", literal(who), times(sum)))
            .collect::<Vec<_>>()
    };
    let refused = tally.iter().filter(|row| row.is_refused).map(|row| {
        let what = if is_look(row) { "a look".into() } else { literal(&row.what) };
        let target =
            row.target.clone().map(|it| format!(", last on {}", literal(&clipped(it, 60))));
        format!(
            "{}: {what}, {}{}.",
            literal(&row.who),
            times(row.count),
            target.unwrap_or_default()
        )
    });
    let mut looks = lines(by_agent(sent().filter(|row| is_look(row))), "looked");
    looks.extend(own_looks.iter().map(|(camera, count)| {
        format!("Of those, brAIn looked through {} on its own {}.", literal(camera), times(*count))
    }));
    section(
        "Who acted in the last seven days",
        lines(by_agent(sent().filter(|row| !is_look(row))), "acted"),
        "Nobody.",
    ) + &section("What was refused", refused.collect(), "Nothing.")
        + &section("Camera looks", looks, "None.")
}

impl Core {
    pub(super) async fn access_summary(&self) -> Result<String, String> {
        self.journal.flush();
        let (folder, since) = (
            self.journal.folder.clone(),
            Timestamp::now().saturating_sub(WEEK).unwrap_or_default(),
        );
        // On a connection and a thread of its own, since it reads the whole journal.
        let summing = tokio::task::spawn_blocking(move || {
            Store::open_existing(&folder)
                .and_then(|store| Ok(summary(&store.tally(since)?, &store.looks_since(since)?)))
        });
        let text = summing.await.map_err(|it| it.to_string())?.map_err(|it| it.to_string())?;
        let switch = match self.is_switched_on() {
            true => "It is **on**: the chat and the terminal act without asking.",
            false => "It is off: the chat and the terminal ask first.",
        };
        Ok(format!("{text}### The switch\n\n{switch}"))
    }
}
