//! Running each scheduled routine when it is due, and keeping its report.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::{Channel, Routine, Schedule};
use brain_store::{Report, ReportStatus, StoreError};
use serde_json::{Value, json};

use super::fixes::{FixError, Fixes};
use super::phone::Phone;
use super::summary::{access_summary, switch_section};
use crate::base::text::{envelope, truncated};
use crate::base::{Clock, Database, Journal, Topic, Updates, lock};
use crate::house::{LiveHouse, SettingsEditor};
use crate::sessions::{Chats, Prompt, SessionError, SessionOptions};

const TICK: Duration = Duration::from_secs(2);
/// A run that was missed by more than this waits for its next time.
const GRACE_SECONDS: i64 = 2 * 3600;
const REPORT_BYTES: usize = 32 << 10;
const SYSTEM_PROMPT: &str = "This is a scheduled run. You can only read, and nobody can be asked. \
    Your last words are the report that the owner reads, in Markdown: give the report alone, and \
    use names, not ids.";
const MORNING_BRIEF: &str = "Write a morning brief of under 120 words: today's weather and \
    calendar, anything unusual overnight, and doors, windows or batteries that need attention. \
    Leave out whatever is as usual.";
const INSIGHTS: &str = "Find up to four things about the house that its owner would be glad to \
    know today, such as wasted energy, a device that acts oddly, or a habit worth automating. Give \
    each a ## heading and two sentences, with the figures that show it.";
const WEEKLY_REPORT: &str = "Report on the last seven days in under 300 words: energy, comfort, \
    automations that failed or never ran, and devices that dropped out. End with the one thing \
    most worth doing.";
const STUDY: &str = "Study the history, and write notes of under 400 words on how this house is \
    lived in: routines, usual readings, and quirks of its devices. Keep what still holds of the \
    earlier notes. The other scheduled runs are given them.";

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
    match routine {
        Routine::MorningBrief => Some(MORNING_BRIEF),
        Routine::Insights => Some(INSIGHTS),
        Routine::WeeklyReport => Some(WEEKLY_REPORT),
        Routine::Study => Some(STUDY),
        _ => None,
    }
}

/// The store keeps a routine's reports under its name in the settings.
fn key_of(routine: Routine) -> String {
    json!(routine).as_str().unwrap_or_default().into()
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RoutineError {
    #[error("overnight self-healing is off. Turn it on first")]
    HealingOff,
    #[error("it is running already")]
    AlreadyRunning,
    #[error("Claude wrote nothing")]
    EmptyReport,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Fix(#[from] FixError),
}

pub(crate) struct Scheduler {
    pub(crate) running: Mutex<Vec<Routine>>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) settings_editor: Arc<SettingsEditor>,
    pub(crate) chats: Arc<Chats>,
    pub(crate) fixes: Arc<Fixes>,
    pub(crate) phone: Arc<Phone>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) database: Arc<Database>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) updates: Updates,
}

impl Scheduler {
    pub(crate) async fn run_when_due(&self) {
        self.database.write_soon(Topic::Activity, |store| store.give_up_on_reports());
        // A routine that can't begin leaves no report, and must not be tried again at every tick.
        let mut last_tried = HashMap::new();
        loop {
            tokio::time::sleep(TICK).await;
            for routine in Routine::all() {
                if let Some(due) = self.missed_time(routine)
                    && last_tried.insert(key_of(routine), due) != Some(due)
                    && let Err(error) = self.run(routine).await
                {
                    tracing::warn!("{} did not run: {error}.", title_of(routine));
                }
            }
        }
    }

    /// The second at which it should have run, if it has not.
    fn missed_time(&self, routine: Routine) -> Option<i64> {
        if self.house.settings.error().is_some() {
            return None;
        }
        let view = self.house.view().ok()?;
        let now = self.clock.now().as_second();
        let due = view.gate.settings().schedule(routine).last_due(view.gate.house(), now)?;
        if now - due >= GRACE_SECONDS {
            return None;
        }
        let last = self.database.reader().last_report(&key_of(routine), None).ok()?;
        last.is_none_or(|last| last.began.as_second() < due).then_some(due)
    }

    /// Runs it now. The error is why it did not begin; a run that fails has a report.
    pub(crate) async fn run(&self, routine: Routine) -> Result<Report, RoutineError> {
        self.settings_editor.refresh().await;
        let schedule = self.house.settings.current().schedule(routine);
        if routine == Routine::SelfHealing && !schedule.enabled {
            return Err(RoutineError::HealingOff);
        }
        if lock(&self.running).contains(&routine) {
            return Err(RoutineError::AlreadyRunning);
        }
        lock(&self.running).push(routine);
        let report = self.run_and_report(&schedule).await;
        lock(&self.running).retain(|other| *other != routine);
        report
    }

    async fn run_and_report(&self, schedule: &Schedule) -> Result<Report, RoutineError> {
        let routine = schedule.run;
        let now = self.clock.now();
        // Record it first, so that a restart does not run it twice.
        let begin =
            self.database.write_durably(move |store| store.begin_report(&key_of(routine), now));
        let id = begin.await?;
        self.updates.announce(Topic::Activity);
        let written = self.write_report(schedule).await;
        let is_news = !matches!(written, Ok(None));
        let (status, text) = match written {
            Ok(Some(text)) => (ReportStatus::Done, truncated(text, REPORT_BYTES)),
            Ok(None) => (ReportStatus::Done, "There was nothing to do.".into()),
            Err(error) => (ReportStatus::Failed, format!("It did not run to its end: {error}.")),
        };
        let report = self.database.write(|store| store.end_report(id, status, &text)).await?;
        self.updates.announce(Topic::Activity);
        if schedule.phone && is_news {
            self.phone.send_report(title_of(routine), &report.text).await;
        }
        Ok(report)
    }

    /// `None` if there was nothing to do.
    async fn write_report(&self, schedule: &Schedule) -> Result<Option<String>, RoutineError> {
        match schedule.run {
            Routine::SelfHealing => Ok(self.fixes.healer.heal().await?),
            Routine::AccessSummary => {
                self.journal.flush().await;
                let now = self.clock.now();
                let summary = self.database.scan(move |store| access_summary(store, now)).await?;
                Ok(Some(summary + &switch_section(self.settings_editor.is_switched_on())))
            }
            _ => self.have_claude_report(schedule).await.map(Some),
        }
    }

    async fn have_claude_report(&self, schedule: &Schedule) -> Result<String, RoutineError> {
        let routine = schedule.run;
        let known = json!({
            "now": self.clock.now(),
            "study_notes": self.last_report(Routine::Study),
            "last_report": self.last_report(routine).filter(|_| routine != Routine::Study),
        });
        let asked = schedule.prompt.as_deref().or(usual_prompt(routine)).unwrap_or_default();
        let prompt = Prompt { shown: asked.into(), sent: format!("{asked}\n{}", envelope(&known)) };
        let conversation =
            self.chats.conversations.begin_with(Channel::Scheduled, title_of(routine))?;
        let mut options = SessionOptions::new(Channel::Scheduled, conversation);
        options.system_prompt = SYSTEM_PROMPT.into();
        let words = self.chats.run(options, prompt).await?.words;
        if words.trim().is_empty() {
            return Err(RoutineError::EmptyReport);
        }
        Ok(words)
    }

    fn last_report(&self, routine: Routine) -> Option<Value> {
        let report = self.database.reader().last_report(&key_of(routine), Some(ReportStatus::Done));
        let report = report.ok()??;
        Some(json!({ "written": report.began, "text": report.text }))
    }
}
