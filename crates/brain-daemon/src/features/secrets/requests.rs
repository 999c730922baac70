//! A session's request for a secret, from its card to the line in `secrets.yaml`.
//!
//! The value goes from the owner's answer to the file in memory, and is no part of the request that
//! the gate, the card and the journal see.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use brain_policy::internal::{LocalRequest, SECRETS_FILE};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

use super::error::SecretError;
use super::file::SecretsFile;
use crate::approvals::{Approvals, Waiter};
use crate::authorize::{Attempt, Authorizer, Request};
use crate::base::text::{on_one_line, truncated};
use crate::base::{
    AgentEvent, CardId, Observer, Paths, Principal, Rejection, run_blocking, run_detached,
};
use crate::changes::FilesError;

/// Claude Code cuts a command off after two minutes, so the command answers before that.
const COMMAND_WAIT: Duration = Duration::from_secs(100);
/// Longer than a card lasts. An outcome is kept as long again, for a command that was cut off.
const CARD_WAIT: Duration = Duration::from_secs(630);
const MAX_VALUE_BYTES: usize = 16 << 10;
const WHY_BYTES: usize = 500;

/// A request whose card waits, or whose outcome Claude has not heard yet.
struct Pending {
    card: CardId,
    /// What the owner typed, until it is written.
    value: Option<String>,
    outcome: Outcome,
}

/// `None` until the card has ended. An error is in words.
type Outcome = watch::Receiver<Option<Result<(), String>>>;

/// Shows a card in the session that asked, for as long as that lasts.
struct WhileRunning(Weak<Principal>);

impl Observer for WhileRunning {
    fn observe(&self, event: AgentEvent<'_>) {
        if let Some(session) = self.0.upgrade().filter(|session| !session.has_ended()) {
            session.tell_observers(event);
        }
    }
}

/// A principal that asks in a session's name. A session's own cards are withdrawn when its turn ends,
/// and the owner may need longer than that to find a value.
fn proxy_for(session: &Arc<Principal>) -> Arc<Principal> {
    let mut proxy = Principal::new(session.id, session.name.clone(), session.channel);
    proxy.observers.push(Arc::new(WhileRunning(Arc::downgrade(session))));
    proxy.into()
}

async fn ending_of(mut outcome: Outcome) -> Result<(), SecretError> {
    let ended = outcome.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
    ended.unwrap_or_else(|| Err("brAIn is stopping".into())).map_err(SecretError::Ended)
}

pub(crate) struct Secrets {
    authorizer: Arc<Authorizer>,
    approvals: Arc<Approvals>,
    paths: Arc<Paths>,
    /// By the secret's name.
    pending: Mutex<HashMap<String, Pending>>,
}

impl Secrets {
    pub(crate) fn new(authorizer: Arc<Authorizer>, paths: Arc<Paths>) -> Self {
        let approvals = authorizer.approvals.clone();
        Self { authorizer, approvals, paths, pending: Mutex::default() }
    }

    /// The names in the top `secrets.yaml`.
    pub(crate) async fn names(&self) -> Result<Vec<String>, SecretError> {
        let root = self.root()?;
        Ok(run_blocking(move || SecretsFile::at_top_of(&root)).await?.names())
    }

    /// Asks the owner for a value, unless that is done already, and succeeds once it is stored.
    pub(crate) async fn ask(
        self: &Arc<Self>,
        session: &Arc<Principal>,
        name: String,
        why: String,
    ) -> Result<(), SecretError> {
        let (secrets, session) = (self.clone(), session.clone());
        // If the caller hung up half way, a card would be left with nothing to take its value.
        let (card, outcome) = run_detached(async move {
            let mut pending = secrets.pending.lock().await;
            let request = match pending.entry(name.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(secrets.raise(&session, name, &why).await?),
            };
            Ok::<_, SecretError>((request.card, request.outcome.clone()))
        })
        .await?;
        let ended = timeout(COMMAND_WAIT, ending_of(outcome)).await;
        let ended = ended.map_err(|_| SecretError::Waiting(card))?;
        self.forget(card).await;
        ended
    }

    /// Allows a card with `value` in the name of `by`, and returns what was done, for the owner.
    pub(crate) async fn answer(
        &self,
        card: CardId,
        value: String,
        by: &str,
    ) -> Result<String, SecretError> {
        let mut pending = self.pending.lock().await;
        let found = pending.iter_mut().find(|(_, request)| request.card == card);
        let (name, request) = found.ok_or(SecretError::NotAsked(card))?;
        if value.is_empty() || value.len() > MAX_VALUE_BYTES {
            return Err(SecretError::BadValue(MAX_VALUE_BYTES));
        }
        self.approvals.allow_with_value(card, by)?;
        request.value = Some(value);
        let done = format!("Card {card} is allowed, and {name} is in {SECRETS_FILE}.");
        let outcome = request.outcome.clone();
        drop(pending);
        ending_of(outcome).await.map(|()| done)
    }

    async fn raise(
        self: &Arc<Self>,
        session: &Arc<Principal>,
        name: String,
        why: &str,
    ) -> Result<Pending, SecretError> {
        let (root, checked) = (self.root()?, name.clone());
        run_blocking(move || SecretsFile::at_top_of(&root)?.check_can_add(&checked)).await?;
        let principal = proxy_for(session);
        let request = LocalRequest::secret(&name, &truncated(on_one_line(why), WHY_BYTES)).into();
        let Attempt::Waiting(waiter) = self.authorizer.try_authorize(&principal, &request).await?
        else {
            return Err(SecretError::Ended("no card was raised. Ask again".into()));
        };
        let card = waiter.card;
        let (ending, outcome) = watch::channel(None);
        let secrets = self.clone();
        // It has a task of its own, so that the answer counts even if the command is cut off.
        tokio::spawn(async move {
            let stored = secrets.store_once_allowed(&principal, &request, waiter, name).await;
            ending.send_replace(Some(stored.map_err(|error| error.to_string())));
            sleep(CARD_WAIT).await;
            secrets.forget(card).await;
        });
        Ok(Pending { card, value: None, outcome })
    }

    async fn store_once_allowed(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
        waiter: Waiter,
        name: String,
    ) -> Result<(), SecretError> {
        let card = waiter.card;
        self.approvals.wait(waiter, Instant::now() + CARD_WAIT).await?;
        let value = self.pending.lock().await.get_mut(&name).and_then(|it| it.value.take());
        let mut authorized = self.authorizer.authorize(principal, request).await?;
        let value = value.ok_or(Rejection::CardDenied(card))?;
        let root = self.root()?;
        let storing = run_blocking(move || SecretsFile::at_top_of(&root)?.add(&name, &value));
        let stored = storing.await.map_err(SecretError::from);
        match &stored {
            Ok(()) => authorized.in_flight.succeeded(),
            Err(error) => authorized.in_flight.failed(&error.to_string()),
        }
        stored
    }

    async fn forget(&self, card: CardId) {
        self.pending.lock().await.retain(|_, request| request.card != card);
    }

    fn root(&self) -> Result<PathBuf, FilesError> {
        self.paths.config.clone().ok_or(FilesError::NoConfigFolder)
    }
}
