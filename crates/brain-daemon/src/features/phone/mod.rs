//! Sending notifications to the owner's phones, and finding out who is an administrator. A press of a
//! card's button is handled in `card_notices.rs`.

mod allowance;
mod link;
mod notification;
mod push;

use std::sync::{Arc, Mutex};

use brain_haclient::ClientError;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

pub(super) use self::allowance::Kind;
use self::allowance::{Allowance, Turn};
pub(crate) use self::link::PanelLink;
pub(super) use self::notification::{Notification, pause_button};
use self::push::{PushError, Pushed, Pusher};
use crate::authorize::Alarm;
use crate::base::{
    Advice, FindingKind, Findings, HomeAssistant, Remedy, SettingsSection, Topic, lock,
};
use crate::house::LiveHouse;

/// The store's key for the day's counts, so that a restart does not begin them again.
const ALLOWANCE_KEY: &str = "notifications sent";
/// The key of the finding that says that notifications are held back.
const HOLDING_KEY: &str = "phone limit";
const ALARM_CHANNEL: &str = "alarms";

#[derive(Debug, thiserror::Error)]
pub(crate) enum PhoneError {
    #[error("no phone is chosen")]
    NotChosen,
    #[error("{phone} was not reached: {cause}")]
    NotReached { phone: String, cause: PushError },
    #[error(
        "it was sent, but Home Assistant's log could not be read, so look whether it has arrived"
    )]
    Unchecked,
}

#[derive(Deserialize)]
struct User {
    id: String,
    name: Option<String>,
    #[serde(default)]
    group_ids: Vec<String>,
    is_owner: bool,
    is_active: bool,
    system_generated: bool,
}

fn failure_key(phone: &str) -> String {
    format!("phone:{phone}")
}

pub(crate) struct Phone {
    pub(super) house: Arc<LiveHouse>,
    pub(super) findings: Findings,
    home_assistant: Arc<dyn HomeAssistant>,
    pusher: Pusher,
    allowance: Mutex<Allowance>,
}

impl Phone {
    pub(crate) fn new(
        home_assistant: Arc<dyn HomeAssistant>,
        house: Arc<LiveHouse>,
        findings: Findings,
    ) -> Self {
        // Counts that can't be read begin again, since that must not keep brAIn from starting.
        let kept = findings.database.reader().kept(ALLOWANCE_KEY).ok().flatten();
        let pusher = Pusher::new(home_assistant.clone());
        Self {
            house,
            findings,
            home_assistant,
            pusher,
            allowance: kept.map(Mutex::new).unwrap_or_default(),
        }
    }

    /// The notify action of each phone.
    fn chosen(&self) -> Vec<String> {
        self.house.settings.current().notify_services().map(String::from).collect()
    }

    /// Sends an urgent line that needs no answer.
    pub(super) async fn alert(&self, kind: Kind, source: &str, title: &str, message: &str) {
        let alert = Notification::new(title, &[message]).urgent(ALARM_CHANNEL);
        self.notify(kind, source, alert).await;
    }

    /// As [`Self::alert`], with a button that pauses all agents.
    pub(super) async fn alarm(&self, kind: Kind, source: &str, title: &str, message: &str) {
        let alarm = Notification::new(title, &[message]).urgent(ALARM_CHANNEL);
        self.notify(kind, source, alarm.with("actions", [pause_button()])).await;
    }

    /// Sends a report as plain text. It is not urgent.
    pub(super) async fn send_report(&self, title: &str, markdown: &str) {
        self.notify(Kind::Report, "", Notification::report(title, markdown)).await;
    }

    /// It is not counted, since only the owner can ask for it.
    pub(crate) async fn send_test(&self) -> Result<(), PhoneError> {
        if self.chosen().is_empty() {
            return Err(PhoneError::NotChosen);
        }
        let test = Notification::new("a test", &["Cards will come to this phone."]).at_once();
        let pushes: Result<Vec<_>, _> = self.send_to_each(&test).await.into_iter().collect();
        if pushes?.contains(&Pushed::Unchecked) { Err(PhoneError::Unchecked) } else { Ok(()) }
    }

    /// Sends it if the day's allowance has room for one more from `source`, and returns whether it had.
    pub(super) async fn notify(
        &self,
        kind: Kind,
        source: &str,
        notification: Notification,
    ) -> bool {
        if self.chosen().is_empty() {
            return false;
        }
        let turn = lock(&self.allowance).take(kind, source, self.findings.clock.now());
        let notification = match &turn {
            Turn::Send => notification,
            Turn::BeginHolding(what) => self.report_holding(what),
            Turn::Hold => return false,
        };
        self.store_allowance();
        // Otherwise a few minutes without the internet could silence an alarm for the day.
        if self.send_to_each(&notification).await.iter().all(Result::is_err) {
            lock(&self.allowance).give_back(kind, source, &turn);
            self.store_allowance();
        }
        turn == Turn::Send
    }

    /// Takes a notification off each phone. The relay does not count this, and takes it even when it
    /// refuses all else, so it says nothing of whether the phone can be reached.
    pub(super) async fn clear(&self, tag: &str) {
        let clearing = Notification::clearing(tag);
        for phone in self.chosen() {
            if let Err(error) = self.pusher.push_unchecked(&phone, &clearing).await {
                tracing::warn!("A card was not cleared from {phone}: {error}.");
            }
        }
    }

    fn store_allowance(&self) {
        let counts = lock(&self.allowance).clone();
        let database = &self.findings.database;
        database.write_soon(Topic::Activity, move |store| store.keep(ALLOWANCE_KEY, &counts));
    }

    /// Files the finding that `what` no longer come, and returns the notification that says so.
    fn report_holding(&self, what: &str) -> Notification {
        let detail = format!(
            "No more {what} come to your phone until midnight UTC, which leaves room for your other \
             alerts. Cards and alarms are still in brAIn's panel."
        );
        let title = "Too many notifications today, so some are held back.";
        self.findings.raise(FindingKind::Phone, HOLDING_KEY, title, &detail, Advice::default());
        let notice = Notification::new("too many notifications", &[detail]).urgent(ALARM_CHANNEL);
        notice.with("actions", [pause_button()])
    }

    /// Returns what came of each push. A failure is also a finding, since mostly nobody is waiting to hear of it.
    async fn send_to_each(&self, notification: &Notification) -> Vec<Result<Pushed, PhoneError>> {
        let mut pushes = Vec::new();
        for phone in self.chosen() {
            let pushed = self.pusher.push(&phone, notification).await;
            match &pushed {
                Ok(Pushed::NoFailureLogged) => self.note_reached(&phone),
                Ok(Pushed::Unchecked) => {
                    tracing::warn!("A push to {phone} may have failed: the log can't be read.");
                }
                Err(cause) => self.note_failure(&phone, cause),
            }
            pushes.push(pushed.map_err(|cause| PhoneError::NotReached { phone, cause }));
        }
        pushes
    }

    /// Ends this phone's finding, and those of phones that are no longer chosen.
    fn note_reached(&self, phone: &str) {
        let chosen = self.chosen();
        let others = chosen.iter().filter(|it| *it != phone).map(|it| failure_key(it));
        let holding = lock(&self.allowance).is_holding_any().then(|| HOLDING_KEY.to_owned());
        self.findings.retain(FindingKind::Phone, others.chain(holding).collect());
    }

    fn note_failure(&self, phone: &str, cause: &PushError) {
        let name = phone.trim_start_matches("notify.").trim_start_matches("mobile_app_");
        let title = format!("A notification could not be sent to “{}”.", name.replace('_', " "));
        let detail = format!("Cards and alarms do not reach that phone. {}", cause.way_forward());
        let settings = Remedy::OpenSettings { section: SettingsSection::Phone };
        let advice = Advice::new(format!("{phone} failed: {cause}."), [settings]);
        self.findings.raise(FindingKind::Phone, &failure_key(phone), &title, &detail, advice);
    }

    /// The name of the user with this id, if that is a person who administers Home Assistant.
    pub(crate) async fn administrator(&self, id: &str) -> Result<Option<String>, ClientError> {
        let users = self.home_assistant.command(json!({ "type": "config/auth/list" })).await?;
        let mut users = users.as_array().into_iter().flatten().flat_map(User::deserialize);
        let Some(user) = users.find(|user| user.id == id) else { return Ok(None) };
        let is_admin = user.is_active && user.group_ids.iter().any(|group| group == "system-admin");
        // Every add-on acts as one system user, who has no phone.
        if user.system_generated || !(user.is_owner || is_admin) {
            return Ok(None);
        }
        Ok(Some(user.name.unwrap_or_else(|| "an administrator".into())))
    }

    pub(crate) async fn pass_on_alarms(&self, mut alarms: mpsc::Receiver<Alarm>) {
        while let Some(Alarm { agent, title, headline }) = alarms.recv().await {
            self.house.until_up().await;
            let message = format!(
                "{title} It asked for this, and was refused: {headline}. Something may have talked \
                 it into trying."
            );
            self.alarm(Kind::Tripwire, &agent, "the tripwire was tried", &message).await;
        }
    }
}
