//! The surprises that are stored, from which the gate gets its observed links.

use brain_policy::ObservedLink;
use brain_policy::internal::Surprise;
use brain_store::{Store, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const KEY: &str = "surprises";

/// What the owner has said about a surprise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SurpriseStatus {
    /// Nothing yet. Its links apply.
    Open,
    /// Its links are real, and go on applying.
    Confirmed,
    /// Its links no longer apply.
    Coincidence,
}

/// A surprise, as it is stored and listed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredSurprise {
    /// Counts from 1.
    pub id: usize,
    /// When the door opened.
    pub at: Timestamp,
    /// What the owner has said.
    pub status: SurpriseStatus,
    /// What happened.
    #[serde(flatten)]
    pub surprise: Surprise,
}

/// Every surprise so far, oldest first.
pub fn stored_surprises(store: &Store) -> Result<Vec<StoredSurprise>, StoreError> {
    Ok(store.kept(KEY)?.unwrap_or_default())
}

pub(crate) fn store_surprises(store: &Store, all: &[StoredSurprise]) -> Result<(), StoreError> {
    store.keep(KEY, &all)
}

/// The links of those that the owner has not called a coincidence.
pub fn observed_links(surprises: &[StoredSurprise]) -> Vec<ObservedLink> {
    let standing = surprises.iter().filter(|it| it.status != SurpriseStatus::Coincidence);
    standing.flat_map(|it| it.surprise.links.clone()).collect()
}
