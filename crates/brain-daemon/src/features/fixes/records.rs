//! Findings and their fixes, as the store keeps them.

use std::sync::{Arc, Mutex};

use brain_fix::{Applied, Fix, Found};
use brain_policy::Channel;
use brain_store::{Conversation, Finding, FindingStatus, Store};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::error::FixError;
use crate::base::{Database, FindingId, FindingKind, Topic, Updates, lock};

/// What the journal and the list of edits call a finding's fix.
pub(super) fn fix_name(finding: FindingId) -> String {
    format!("fix #{finding}")
}

/// The name of a session that carries out a step of a fix. `None` for any other conversation.
pub(crate) fn fix_session_name(conversation: &Conversation) -> Option<String> {
    let is_fix = conversation.channel.parse() == Ok(Channel::Fix);
    conversation.finding.filter(|_| is_fix).map(|id| fix_name(FindingId(id)))
}

/// A finding, with its JSON columns read.
pub(super) struct Record {
    pub(super) id: FindingId,
    pub(super) finding: Finding,
    /// What a house check found. `None` for a finding of another kind.
    pub(super) found: Option<Found>,
    pub(super) fix: Fix,
}

impl Record {
    fn of(finding: Finding) -> Result<Self, FixError> {
        Ok(Self {
            id: FindingId(finding.id),
            found: finding.about.as_ref().and_then(|about| Found::deserialize(about).ok()),
            fix: finding.fix.as_ref().map(Fix::deserialize).transpose()?.unwrap_or_default(),
            finding,
        })
    }

    fn read(store: &Store, id: FindingId) -> Result<Self, FixError> {
        Self::of(store.finding(id.0)?.ok_or(FixError::NoFinding(id))?)
    }

    pub(super) fn is_proposal(&self) -> bool {
        self.finding.kind == FindingKind::Proposal.as_str()
    }
}

pub(super) struct FixRecords {
    pub(super) database: Arc<Database>,
    /// One fix changes the house at a time, and no check sees it half done. Take this before the
    /// lock on the files and before the house's decision lock.
    pub(super) changing_house: tokio::sync::Mutex<()>,
    /// The findings on which an order is being carried out.
    busy: Mutex<Vec<Order>>,
    updates: Updates,
}

/// An order that is being carried out.
#[derive(Clone)]
struct Order {
    finding: FindingId,
    /// The owner's wish that it stop. `None` for an order that can't be stopped.
    stop: Option<CancellationToken>,
    ended: CancellationToken,
}

/// Marks a finding as being worked on, until this is dropped.
pub(super) struct Work<'a> {
    records: &'a FixRecords,
    id: FindingId,
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        for order in lock(&self.records.busy).extract_if(.., |order| order.finding == self.id) {
            order.ended.cancel();
        }
        self.records.announce();
    }
}

impl FixRecords {
    pub(super) fn new(database: Arc<Database>, updates: Updates) -> Self {
        Self {
            database,
            changing_house: tokio::sync::Mutex::default(),
            busy: Mutex::default(),
            updates,
        }
    }

    pub(super) fn announce(&self) {
        self.updates.announce(Topic::Activity);
    }

    pub(super) fn busy(&self) -> Vec<FindingId> {
        lock(&self.busy).iter().map(|order| order.finding).collect()
    }

    /// `stop` is for work that heeds [`Self::stop_signal`].
    pub(super) fn begin_work(
        &self,
        id: FindingId,
        stop: Option<CancellationToken>,
    ) -> Result<Work<'_>, FixError> {
        let mut busy = lock(&self.busy);
        if busy.iter().any(|order| order.finding == id) {
            return Err(FixError::Busy(id));
        }
        busy.push(Order { finding: id, stop, ended: CancellationToken::new() });
        self.announce();
        Ok(Work { records: self, id })
    }

    fn order_on(&self, id: FindingId) -> Option<Order> {
        lock(&self.busy).iter().find(|order| order.finding == id).cloned()
    }

    /// What is cancelled when the owner stops the work on this finding.
    pub(super) fn stop_signal(&self, id: FindingId) -> CancellationToken {
        self.order_on(id).and_then(|order| order.stop).unwrap_or_default()
    }

    /// Stops a plan that is being made or applied, and waits until what it did is taken back.
    pub(super) async fn stop(&self, id: FindingId) -> Result<(), FixError> {
        let Some(Order { stop: Some(stop), ended, .. }) = self.order_on(id) else {
            return Err(FixError::NothingToStop(id));
        };
        stop.cancel();
        ended.cancelled().await;
        Ok(())
    }

    pub(super) fn get(&self, id: FindingId) -> Result<Record, FixError> {
        Record::read(&self.database.reader(), id)
    }

    /// Every finding whose fix can be read, oldest first.
    pub(super) fn all(&self) -> Result<Vec<Record>, FixError> {
        Ok(self.database.reader().findings()?.into_iter().flat_map(Record::of).collect())
    }

    pub(super) fn applied(&self, id: FindingId) -> Result<Applied, FixError> {
        self.get(id)?.fix.applied.ok_or(FixError::NotApplied(id))
    }

    /// The change is on the disk when this returns.
    pub(super) async fn change_fix(
        &self,
        id: FindingId,
        change: impl FnOnce(&mut Fix) + Send + 'static,
    ) -> Result<(), FixError> {
        let changing = move |store: &Store| {
            let mut fix = Record::read(store, id)?.fix;
            change(&mut fix);
            Ok(store.set_fix(id.0, &fix)?)
        };
        let changed = self.database.write_durably(|store| Ok(changing(store))).await?;
        self.announce();
        changed
    }

    pub(super) async fn change_applied(
        &self,
        id: FindingId,
        change: impl FnOnce(&mut Applied) + Send + 'static,
    ) -> Result<(), FixError> {
        self.change_fix(id, |fix| {
            if let Some(applied) = &mut fix.applied {
                change(applied);
            }
        })
        .await
    }

    pub(super) async fn set_status(
        &self,
        id: FindingId,
        status: FindingStatus,
    ) -> Result<(), FixError> {
        self.database.write(|store| store.set_finding_status(id.0, status)).await?;
        self.announce();
        Ok(())
    }

    pub(super) async fn delete(&self, id: FindingId) -> Result<(), FixError> {
        Ok(self.database.write(|store| store.delete_finding(id.0)).await?)
    }
}
