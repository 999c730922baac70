//! Running each routine when it is due, and keeping its report.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brain_policy::{Channel, Routine, Schedule};
use brain_store::{Report, ReportStatus};
use jiff::Timestamp;
use serde_json::json;

use crate::mcp::envelope;
use crate::record::clipped;
use crate::sessions::Opening;
use crate::{Core, lock};

const TICK: Duration = Duration::from_secs(2);
/// A run that was missed by more seconds than this waits for its next time.
const GRACE: i64 = 2 * 3600;
const REPORT_BYTES: usize = 32 << 10;
const MANNER: &str = "This is a scheduled run. You can only read, and nobody can be asked. Your last \
words are the report that the owner reads, in Markdown: give the report alone, and use names, not ids.";

/// What the owner knows a routine as.
pub fn title_of(routine: Routine) -> &'static str {
    match routine {
        Routine::MorningBrief => "Morning brief",
        Routine::Insights => "Insight cards",
        Routine::WeeklyReport => "Weekly report",
        Routine::Study => "Study session",
        Routine::AccessSummary => "Access summary",
        _ => "Overnight self-healing",
    }
}

/// What Claude is asked unless the owner has written another prompt. `None` if no model is.
pub fn usual_prompt(routine: Routine) -> Option<&'static str> {
    Some(match routine {
        Routine::MorningBrief => {
            "Write a morning brief of under 120 words: today's weather and calendar, anything unusual overnight, and doors, windows or batteries that need attention. Leave out whatever is as usual."
        }
        Routine::Insights => {
            "Find up to four things about the house that its owner would be glad to know today, such as wasted energy, a device that acts oddly, or a habit worth automating. Give each a ## heading and two sentences, with the figures that show it."
        }
        Routine::WeeklyReport => {
            "Report on the last seven days in under 300 words: energy, comfort, automations that failed or never ran, and devices that dropped out. End with the one thing most worth doing."
        }
        Routine::Study => {
            "Study the history, and write notes of under 400 words on how this house is lived in: routines, usual readings, and quirks of its devices. Keep what still holds of the earlier notes. The other scheduled runs are given them."
        }
        _ => return None,
    })
}

fn key_of(routine: Routine) -> String {
    json!(routine).as_str().unwrap_or_default().into()
}

pub(super) async fn keep_time(core: &Arc<Core>) {
    core.journal.store().give_up_on_reports().ok();
    let mut tried = Vec::new();
    loop {
        tokio::time::sleep(TICK).await;
        for routine in Routine::all() {
            if let Some(due) = core.due(routine).filter(|due| !tried.contains(&(routine, *due))) {
                tried.retain(|(other, _)| *other != routine);
                tried.push((routine, due));
                if let Err(why) = core.run_routine(routine).await {
                    tracing::warn!("{} did not run: {why}.", title_of(routine));
                }
            }
        }
    }
}

impl Core {
    /// The time at which it should have run, if it has not.
    fn due(&self, routine: Routine) -> Option<i64> {
        let is_usable =
            !self.live.is_demo.load(Ordering::Relaxed) && self.settings_trouble().is_none();
        let (view, now) =
            (self.live.view().ok().filter(|_| is_usable)?, Timestamp::now().as_second());
        let due = view
            .gate
            .settings()
            .schedule(routine)
            .last_due(view.gate.house(), now)
            .filter(|due| now - due < GRACE)?;
        let last = self.journal.store().last_report(&key_of(routine), None).ok()?;
        last.is_none_or(|last| last.began.as_second() < due).then_some(due)
    }

    /// Runs it now. The error is why it did not begin; a run that fails has a report.
    pub(crate) async fn run_routine(self: &Arc<Self>, routine: Routine) -> Result<Report, String> {
        self.read_options().await;
        let schedule = self.settings().schedule(routine);
        if routine == Routine::SelfHealing && !schedule.enabled {
            return Err("overnight self-healing is off. Turn it on first".into());
        }
        if lock(&self.unwatched.running).contains(&routine) {
            return Err("it is running already".into());
        }
        // Recorded first, so that a restart does not run it twice.
        let id = self
            .journal
            .store()
            .begin_report(&key_of(routine), Timestamp::now())
            .map_err(|it| it.to_string())?;
        lock(&self.unwatched.running).push(routine);
        self.journal.revisions.send_modify(|now| now.activity += 1);
        let made = match routine {
            Routine::AccessSummary => self.access_summary().await.map(Some),
            Routine::SelfHealing => self.heal().await,
            _ => self.have_claude_report(&schedule).await.map(Some),
        };
        let is_news = made != Ok(None);
        let (status, text) = match made {
            Ok(text) => {
                (ReportStatus::Done, text.unwrap_or_else(|| "There was nothing to do.".into()))
            }
            Err(why) => (ReportStatus::Failed, format!("It did not run to its end: {why}.")),
        };
        let report = self.journal.store().end_report(id, status, &clipped(text, REPORT_BYTES));
        lock(&self.unwatched.running).retain(|other| *other != routine);
        self.journal.revisions.send_modify(|now| now.activity += 1);
        let report = report.map_err(|error| error.to_string())?;
        if schedule.phone && is_news {
            self.send_to_phone(title_of(routine), &report.text).await;
        }
        Ok(report)
    }

    async fn have_claude_report(self: &Arc<Self>, schedule: &Schedule) -> Result<String, String> {
        let prompt = schedule.prompt.as_deref().or(usual_prompt(schedule.run)).unwrap_or_default();
        let last = |routine| {
            let report =
                self.journal.store().last_report(&key_of(routine), Some(ReportStatus::Done));
            report.ok().flatten().map(|it| json!({ "written": it.began, "text": it.text }))
        };
        let own = last(schedule.run).filter(|_| schedule.run != Routine::Study);
        let known = envelope(
            &json!({ "now": Timestamp::now(), "study_notes": last(Routine::Study), "last_report": own }),
        );
        let conversation = Some(self.begin_with(Channel::Scheduled, title_of(schedule.run))?);
        let opening = Opening {
            channel: Channel::Scheduled,
            conversation,
            manner: MANNER.into(),
            ..Opening::default()
        };
        let answered =
            self.run_claude(opening, prompt.into(), format!("{prompt}\n{known}")).await?;
        Some(answered.words)
            .filter(|it| !it.trim().is_empty())
            .ok_or_else(|| "Claude wrote nothing".into())
    }
}
