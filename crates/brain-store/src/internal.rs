//! What brAIn's other crates need from this one. It is no part of the public interface, and may
//! change in any release.

use std::collections::BTreeSet;
use std::time::Duration;

use rusqlite::ErrorCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::backup::BackupHold;
pub use crate::conversation_search::{
    FoundConversation, count_conversations, search_conversations,
};
pub use crate::conversations::{delete_conversation, rename_conversation};
pub use crate::findings::{
    describe_finding, end_finding, findings_by_gravity, last_house_check, note_house_check,
};
pub use crate::journal_search::{Ending, JournalSearch, count_journal, search_journal};
pub use crate::oauth::{NewOAuthToken, OAuthGrant, OAuthSecrets};
pub use crate::rule_counts::{RuleCount, add_rule_counts, rule_counts};
pub use crate::sign_ins::renew_sign_in;
use crate::{
    Asked, BUSY_TIME, CardNotes, Entry, Mode, Outcome, RESTORE, Store, StoreError, Tally,
    TokenLimits,
};

/// A checkpoint keeps writers out while it waits for readers, so it does not wait long.
const CHECKPOINT_BUSY_TIME: Duration = Duration::from_millis(20);
const MAX_QUICKLY_CHECKED_BYTES: u64 = 16 << 20;
const PAUSE_KEY: &str = "paused by";
const PAUSED_AGENTS_KEY: &str = "paused agents";

/// Makes this connection fail at once when another is writing, and leave checkpoints to others.
pub fn never_block(store: &Store) -> Result<(), StoreError> {
    store.database.busy_timeout(Duration::ZERO)?;
    Ok(store.database.pragma_update(None, "wal_autocheckpoint", 0)?)
}

/// Adds `row` to the journal, and returns its id. Unlike a note, the row stays with its caller.
pub fn add_row(store: &Store, row: &crate::Entry) -> Result<i64, StoreError> {
    Ok(row.insert(&store.database)?)
}

/// The names of the tokens that work at `now`.
pub fn agent_names(store: &Store, now: jiff::Timestamp) -> Result<Vec<String>, StoreError> {
    let tokens = store.tokens()?.into_iter();
    let working = tokens.filter(|token| token.works_at(now) && token.mode != Mode::Integration);
    Ok(working.map(|token| token.name).collect())
}

/// Fails if no token could be made with these limits.
pub fn check_limits(limits: &TokenLimits, mode: Mode) -> Result<(), StoreError> {
    limits.check(mode)
}

/// Whether a write failed only because another connection was writing.
pub fn is_busy(error: &StoreError) -> bool {
    let StoreError::Database(error) = error else { return false };
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Moves the write-ahead log into the database, so that the log can begin again.
pub fn checkpoint(store: &Store) -> Result<(), StoreError> {
    store.database.busy_timeout(CHECKPOINT_BUSY_TIME)?;
    // The first pass does most of the work, and keeps no writer out.
    let passes = "PRAGMA wal_checkpoint(PASSIVE); PRAGMA wal_checkpoint(RESTART);";
    let done = store.database.execute_batch(passes);
    store.database.busy_timeout(BUSY_TIME)?;
    Ok(done?)
}

/// Reads the whole database, and fails with its path and a remedy if any page is damaged.
pub fn check_integrity(store: &Store) -> Result<(), StoreError> {
    let found = store.database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0));
    let found: String = found.unwrap_or_else(|error| error.to_string());
    if found == "ok" {
        return Ok(());
    }
    let fault = found.lines().last().unwrap_or_default();
    Err(StoreError::Open {
        path: store.database.path().unwrap_or_default().into(),
        cause: format!("it is damaged ({fault}); {RESTORE}"),
    })
}

/// As [`check_integrity`], unless that would keep a command waiting. Damage in a larger database is
/// reported when it is met.
pub fn check_integrity_if_small(store: &Store) -> Result<(), StoreError> {
    let file = std::fs::metadata(store.database.path().unwrap_or_default());
    if file.is_ok_and(|file| file.len() > MAX_QUICKLY_CHECKED_BYTES) {
        return Ok(());
    }
    check_integrity(store)
}

/// Changes the notes of the card `id`.
pub fn note_on_card(
    store: &Store,
    id: i64,
    change: impl FnOnce(&mut CardNotes),
) -> Result<(), StoreError> {
    let key = format!("card {id}");
    let mut notes = store.kept(&key)?.unwrap_or_default();
    change(&mut notes);
    store.keep(&key, &notes)
}

/// Who has paused all agents. `None` while they may act.
pub fn kept_pause(store: &Store) -> Result<Option<String>, StoreError> {
    Ok(store.kept(PAUSE_KEY)?.flatten())
}

/// Records who has paused all agents, or with `None` that they may act again.
pub fn keep_pause(store: &Store, by: Option<&str>) -> Result<(), StoreError> {
    store.keep(PAUSE_KEY, &by)?;
    // A power cut must not end a pause. If this fails, the record still survives a kill.
    checkpoint(store).ok();
    Ok(())
}

/// The names of the agents that are paused on their own.
pub fn kept_paused_agents(store: &Store) -> Result<BTreeSet<String>, StoreError> {
    Ok(store.kept(PAUSED_AGENTS_KEY)?.unwrap_or_default())
}

/// Records which agents are paused on their own.
pub fn keep_paused_agents(store: &Store, names: &BTreeSet<String>) -> Result<(), StoreError> {
    store.keep(PAUSED_AGENTS_KEY, names)
}

/// Whether these rows are looks through a camera. [`Store::tally`] picks them by the same routes.
pub fn is_camera_look(rows: &Tally) -> bool {
    rows.what.starts_with("GET /api/camera_proxy")
        || matches!(rows.what.as_str(), "camera/stream" | "camera/webrtc/offer")
}

/// Whether the row is for a call of actions that was sent, and so may have changed a device.
pub fn is_sent_call(row: &Entry) -> bool {
    let what = &row.asked.what;
    // A call is named as its action is. Any other request has a space or a slash, or is one word.
    let is_call = what == "execute_script" || (what.contains('.') && !what.contains([' ', '/']));
    is_call && !matches!(row.outcome, Outcome::Refused | Outcome::Held | Outcome::Nothing)
}

/// One effect in the reach of a row or a card.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct StoredEffect {
    /// Such as `lock.front_door`.
    pub entity_id: String,
    /// What the entity would receive, such as `lock.unlock`.
    pub service: String,
    /// Whether the entity is sure to be reached.
    pub certainty: StoredCertainty,
    /// The hops that lead to the entity.
    pub via: Vec<String>,
}

/// Whether an effect is sure to happen.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCertainty {
    /// It is.
    Certain,
    /// It may not happen, or the row has a word that this release does not know.
    #[default]
    #[serde(other)]
    Possible,
}

/// One step of a row or a card that can't be seen into.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct StoredUnknown {
    /// The action or entity whose workings are not known.
    pub step: String,
    /// Why they are not.
    pub reason: String,
    /// The hops that lead to the step.
    pub via: Vec<String>,
}

/// What the request would reach.
pub fn effects(asked: &Asked) -> impl Iterator<Item = StoredEffect> {
    asked.reach.iter().map(read_or_empty)
}

/// The steps of the request that can't be seen into.
pub fn unknown_steps(asked: &Asked) -> impl Iterator<Item = StoredUnknown> {
    asked.unknown.iter().map(read_or_empty)
}

/// An item that can't be read is kept as an empty one, so that a card never shows too few.
fn read_or_empty<T: DeserializeOwned + Default>(item: &Value) -> T {
    T::deserialize(item).unwrap_or_default()
}

/// The verdict as the policy's own type, which this crate does not know.
pub fn verdict<V: DeserializeOwned>(asked: &Asked) -> Option<V> {
    serde_json::from_value(asked.verdict.as_str().into()).ok()
}

/// Whether the request only reads.
pub fn is_read(asked: &Asked) -> bool {
    asked.step == "read"
}
