//! What follows a surprise: the gate learns the link, the owner is told, and a proved one pauses its
//! agent. The matching itself is in `brain-policy`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use brain_policy::House;
use brain_policy::internal::{HouseNews, Surprise};
use brain_store::{Store, StoreError};
use jiff::{SignedDuration, Timestamp};

use super::phone::{Kind, Phone};
use crate::approvals::Approvals;
use crate::authorize::Predictions;
use crate::base::{Advice, FindingKind, Findings, Remedy, Topic, lock};
use crate::house::{
    LiveHouse, StoredSurprise, SurpriseStatus, observed_links, store_surprises, stored_surprises,
};

/// The store's key for the number of predictions in each recent hour.
const COUNTS_KEY: &str = "predictions checked";
const COUNTS_KEPT_FOR: SignedDuration = SignedDuration::from_hours(8 * 24);

type HourlyCounts = BTreeMap<i64, u32>;

fn hour_of(time: Timestamp) -> i64 {
    time.as_second() / 3600
}

/// How many predictions were checked from the hour of `since` on.
pub(super) fn predictions_since(store: &Store, since: Timestamp) -> Result<u32, StoreError> {
    let counts: HourlyCounts = store.kept(COUNTS_KEY)?.unwrap_or_default();
    Ok(counts.range(hour_of(since)..).map(|(_, count)| count).sum())
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SurpriseError {
    #[error("there is no surprise {0}; `brain surprises` lists them")]
    Unknown(usize),
    #[error("that holds until brAIn restarts, since it could not be stored: {0}")]
    NotStored(#[from] StoreError),
}

pub(crate) struct Surprises {
    all: Mutex<Vec<StoredSurprise>>,
    predictions: Arc<Predictions>,
    house: Arc<LiveHouse>,
    approvals: Arc<Approvals>,
    phone: Arc<Phone>,
    findings: Findings,
}

fn finding_key(surprise: usize) -> String {
    format!("surprise {surprise}")
}

/// A title and a detail, in the house's own names.
fn in_words(surprise: &Surprise, house: &House) -> (String, String) {
    let Surprise { agent, door, state, evidence, links, .. } = surprise;
    let name = |id: &str| Some(format!("“{}”", house.entity(id)?.name.as_ref()?));
    let doubt = if evidence.is_proof() { "" } else { "may have " };
    let door = name(door).unwrap_or_else(|| door.clone());
    let used: Vec<_> = links.iter().filter_map(|link| name(&link.cause)).collect();
    let call = match used.as_slice() {
        [] => "the agent's call".into(),
        [only] => format!("the agent's call to {only}"),
        [first, ..] => format!("the agent's call to {first} and more"),
    };
    let (state, evidence) = (state.replace('_', " "), evidence.in_words());
    (
        format!("The agent “{agent}” {doubt}opened {door}."),
        format!("It became {state} after {call}. {evidence} That call now asks you."),
    )
}

impl Surprises {
    pub(crate) fn new(
        predictions: Arc<Predictions>,
        approvals: Arc<Approvals>,
        phone: Arc<Phone>,
    ) -> Result<Self, StoreError> {
        let (house, findings) = (phone.house.clone(), phone.findings.clone());
        let all = Mutex::new(stored_surprises(&findings.database.reader())?);
        Ok(Self { all, predictions, house, approvals, phone, findings })
    }

    pub(crate) fn list(&self) -> Vec<StoredSurprise> {
        lock(&self.all).clone()
    }

    /// Tells the watch of each person, whose own use of a door is less suspicious than a program's.
    pub(crate) fn meet_residents(&self) {
        let Some(view) = self.house.last_view() else { return };
        let ids = view.gate.house().entities().map(|entity| entity.entity_id.as_str());
        for entity_id in ids.filter(|id| id.starts_with("person.")) {
            if let Some(new) = &self.house.states.of(entity_id) {
                let news = HouseNews::StateChanged { entity_id, old: None, new };
                self.predictions.check(news, &view.gate);
            }
        }
    }

    /// The links and the pause take effect before this returns, so the next call meets them.
    pub(crate) fn hear(self: &Arc<Self>, news: HouseNews<'_>) {
        let Some(view) = self.house.last_view() else { return };
        let (mut door, mut messages) = (String::new(), Vec::new());
        for surprise in self.predictions.check(news, &view.gate) {
            door.clone_from(&surprise.door);
            messages.push(self.act_on(surprise, view.gate.house()));
        }
        if !messages.is_empty() {
            let surprises = self.clone();
            tokio::spawn(async move {
                if let Err(error) = surprises.store().await {
                    tracing::warn!("A link was observed, but {error}.");
                }
                let title = "a door opened unexpectedly";
                surprises.phone.alarm(Kind::Door, &door, title, &messages.join(" ")).await;
            });
        }
    }

    /// Returns what to tell the phone.
    fn act_on(&self, surprise: Surprise, house: &House) -> String {
        let (title, mut detail) = in_words(&surprise, house);
        let Surprise { agent, call, door, state, evidence, .. } = surprise.clone();
        if evidence.is_proof() {
            self.approvals.pause_agent(&agent);
            detail += " The agent is paused until you resume it.";
        }
        let message = format!("{title} {detail}");
        let id = self.change(|all| {
            let (id, at) = (all.len() + 1, self.findings.clock.now());
            all.push(StoredSurprise { id, at, status: SurpriseStatus::Open, surprise });
            id
        });
        detail += " Check the door. Then say whether the link is real.";
        let technical = format!("{door} became {state} after {call}.");
        let mut remedies = vec![
            Remedy::ConfirmLink { surprise: id },
            Remedy::CallCoincidence { surprise: id },
            Remedy::SeeActivity { agent: agent.clone() },
            Remedy::SeeReach { entity_id: door },
        ];
        remedies.extend(evidence.is_proof().then_some(Remedy::Resume { agent }));
        let advice = Advice::new(technical, remedies);
        self.findings.raise(FindingKind::Security, &finding_key(id), &title, &detail, advice);
        message
    }

    /// Changes the list, and gives the gate its links.
    fn change<T>(&self, change: impl FnOnce(&mut Vec<StoredSurprise>) -> T) -> T {
        let mut all = lock(&self.all);
        let result = change(&mut all);
        self.house.settings.set_observed_links(observed_links(&all));
        result
    }

    /// Records what the owner says about surprise `id`.
    pub(crate) async fn rule_on(
        &self,
        id: usize,
        status: SurpriseStatus,
    ) -> Result<(), SurpriseError> {
        let found =
            self.change(|all| all.iter_mut().find(|it| it.id == id).map(|it| it.status = status));
        found.ok_or(SurpriseError::Unknown(id))?;
        if status == SurpriseStatus::Coincidence {
            self.findings.end(finding_key(id));
        }
        self.store().await
    }

    async fn store(&self) -> Result<(), SurpriseError> {
        self.approvals.pause.store_agents().await?;
        let database = &self.findings.database;
        Ok(database.write(|store| store_surprises(store, &self.list())).await?)
    }

    /// Adds the predictions that have been made since the last time to the stored counts.
    pub(crate) fn store_count(&self) {
        let (count, now) = (self.predictions.take_count(), self.findings.clock.now());
        if count == 0 {
            return;
        }
        self.findings.database.write_soon(Topic::Activity, move |store| {
            let mut counts: HourlyCounts = store.kept(COUNTS_KEY)?.unwrap_or_default();
            *counts.entry(hour_of(now)).or_default() += count;
            let oldest = hour_of(now.saturating_sub(COUNTS_KEPT_FOR).unwrap_or_default());
            store.keep(COUNTS_KEY, &counts.split_off(&oldest))
        });
    }
}
