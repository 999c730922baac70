//! Findings that the daemon raises about itself and about agents. House checks raise their own.

use std::sync::Arc;

use brain_store::internal::{describe_finding, end_finding};

use super::advice::Advice;
use super::clock::Clock;
use super::database::Database;
use super::updates::Topic;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FindingKind {
    /// An agent tried the tripwire, or wrote what it may not.
    Security,
    Settings,
    Judge,
    Phone,
    Snapshots,
    Terminal,
    /// What the Resident saw through a camera.
    Sighting,
    /// A change that Claude has proposed.
    Proposal,
}

impl FindingKind {
    /// The word that the store keeps.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Security => "security",
            Self::Settings => "settings",
            Self::Judge => "judge",
            Self::Phone => "phone",
            Self::Snapshots => "snapshots",
            Self::Terminal => "terminal",
            Self::Sighting => "sighting",
            Self::Proposal => "proposal",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Findings {
    pub(crate) database: Arc<Database>,
    pub(crate) clock: Arc<dyn Clock>,
}

impl Findings {
    /// Raises a finding, or counts the one with the same `key` again. It also goes to the log, which
    /// is all that there is if the disk is full.
    pub(crate) fn raise(
        &self,
        kind: FindingKind,
        key: &str,
        title: &str,
        detail: &str,
        advice: Advice,
    ) {
        tracing::warn!("{}", format!("{title} {detail} {}", advice.technical).trim_end());
        let now = self.clock.now();
        let [key, title, detail] = [key, title, detail].map(str::to_owned);
        self.database.write_soon(Topic::Activity, move |store| {
            store.file_finding(&key, kind.as_str(), &title, &detail, now)?;
            describe_finding(store, &key, &advice)
        });
    }

    /// Raises the only finding of its kind.
    pub(crate) fn raise_only(&self, kind: FindingKind, title: &str, detail: &str, advice: Advice) {
        self.raise(kind, kind.as_str(), title, detail, advice);
    }

    /// Takes a finding off the list, as the owner's End does.
    pub(crate) fn end(&self, key: String) {
        self.database.write_soon(Topic::Activity, move |store| end_finding(store, &key));
    }

    /// Adds a finding or rewrites the one with the same `key`, without counting or logging it.
    pub(crate) fn set(&self, kind: FindingKind, key: &str, title: &str, detail: &str) {
        let now = self.clock.now();
        let [key, title, detail] = [key, title, detail].map(str::to_owned);
        self.database.write_soon(Topic::Activity, move |store| {
            store.note_finding((&key, kind.as_str()), &title, &detail, None, now).map(drop)
        });
    }

    /// Deletes the findings of one kind, except those with these keys.
    pub(crate) fn retain(&self, kind: FindingKind, keys: Vec<String>) {
        self.database
            .write_soon(Topic::Activity, move |store| store.end_findings(kind.as_str(), &keys));
    }

    pub(crate) fn clear(&self, kind: FindingKind) {
        self.retain(kind, Vec::new());
    }
}
