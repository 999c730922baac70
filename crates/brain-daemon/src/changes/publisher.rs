//! Publishing a draft: read it once, check those bytes, and write them, hold them or drop them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use brain_snapshots::ListedFile;
use brain_snapshots::internal::{FileChange, PublishError, publish};
use brain_store::Outcome;
use tokio::time::{Instant, timeout_at};

use super::draft::{LockedDraft, SessionDraft, off_thread};
use super::error::FilesError;
use super::proposal::{Proposal, names_of, note_made};
use super::store::EditStore;
use super::validation::Validator;
use crate::approvals::Waiter;
use crate::authorize::{Attempt, Authorized, Authorizer, Drafts};
use crate::base::limits::ROW_BYTES;
use crate::base::text::{as_clause, truncated};
use crate::base::{CardId, Principal, PrincipalId, Rejection, Topic, lock, run_detached};

/// How often a draft is read again because someone saved one of its files at the last moment.
const MAX_TRIES: usize = 5;
/// Longer than any card lasts.
const CARD_TIME: Duration = Duration::from_hours(1);

/// What has become of a draft's changes.
enum Fate {
    /// They are in the real folders, or there were none.
    Published,
    /// They are gone, and Claude is told this.
    Dropped(String),
    /// They would not load, and stay in the draft. Claude is told this.
    Unfinished(String),
    /// They wait on a card that has just been raised.
    Asked(Waiter),
    StillWaiting(CardId),
}

fn dropped(names: &str, cause: &impl ToString) -> Fate {
    let cause = as_clause(cause);
    Fate::Dropped(format!(
        "brAIn did not publish {names}, and your draft is as the real files are again: {cause}."
    ))
}

fn unfinished(names: &str, fault: &str) -> Fate {
    let fault = truncated(as_clause(&fault), ROW_BYTES);
    Fate::Unfinished(format!(
        "brAIn has not published {names} yet, because it would not load: {fault}. It stays in your \
         draft. Finish or mend it, or drop it with `brain undo 1`."
    ))
}

fn waiting_notice(card: CardId) -> String {
    format!(
        "Your change is not published yet: card {card} is waiting for the owner. It is published \
         when they allow it."
    )
}

pub(crate) struct Publisher {
    authorizer: Arc<Authorizer>,
    store: Arc<EditStore>,
    validator: Validator,
    drafts: Mutex<Vec<Arc<SessionDraft>>>,
    /// Drafts are published one at a time, so that each is checked against the one before.
    turn: tokio::sync::Mutex<()>,
}

impl Publisher {
    pub(crate) fn new(
        authorizer: Arc<Authorizer>,
        store: Arc<EditStore>,
        validator: Validator,
    ) -> Self {
        Self { authorizer, store, validator, drafts: Mutex::default(), turn: Default::default() }
    }

    pub(crate) fn add(&self, draft: Arc<SessionDraft>) {
        lock(&self.drafts).push(draft);
    }

    /// Publishes what the session has written. If that takes a card, it waits as long as a request
    /// would, and the answer takes effect whenever it comes. The process `hook_pid` waits for this.
    pub(crate) async fn publish(
        self: &Arc<Self>,
        draft: &Arc<SessionDraft>,
        hook_pid: Option<i32>,
    ) {
        let Fate::Asked(waiter) = self.settle(draft, hook_pid).await else { return };
        let card = waiter.card;
        let following = tokio::spawn(self.clone().follow_card(draft.clone(), waiter, hook_pid));
        if timeout_at(self.authorizer.deadline_for(&draft.principal), following).await.is_err() {
            draft.tell_claude(waiting_notice(card));
        }
    }

    /// Publishes what a session that has ended has left, if that needs nobody's yes.
    pub(crate) async fn close(self: &Arc<Self>, draft: &Arc<SessionDraft>) {
        draft.end_turn().await;
        if !matches!(self.settle(draft, None).await, Fate::Published | Fate::Dropped(_)) {
            let names = self.discard(draft).await.into_iter().map(|file| file.path);
            let names = truncated(names.collect::<Vec<_>>().join(", "), ROW_BYTES);
            draft.tell_both(
                &format!("Claude's change to {names} was never saved."),
                format!("The session has ended, and {names} was never published."),
            );
        }
        draft.lock().await.draft = None;
        lock(&self.drafts).retain(|other| !Arc::ptr_eq(other, draft));
        self.store.tidy().await;
    }

    /// Drops the changes that are not published, and returns what that does to the session's files.
    pub(crate) async fn discard(&self, draft: &SessionDraft) -> Vec<ListedFile> {
        let (state, changes) = off_thread(draft.lock().await, |state| state.changes()).await;
        let files = match changes {
            Ok(changes) => changes.into_iter().map(|it| it.reversed().describe()).collect(),
            Err(error) => vec![error.describe_dropped()],
        };
        if !files.is_empty() {
            self.empty(state).await;
        }
        files
    }

    async fn follow_card(
        self: Arc<Self>,
        draft: Arc<SessionDraft>,
        mut waiter: Waiter,
        hook_pid: Option<i32>,
    ) {
        loop {
            let card = waiter.card;
            let answered = self.authorizer.approvals.wait(waiter, Instant::now() + CARD_TIME).await;
            if let Err(
                ended @ (Rejection::CardExpired(_) | Rejection::Paused | Rejection::PausedAlone),
            ) = answered
            {
                let state = draft.lock().await;
                if state.card == Some(card) {
                    self.conclude(&draft, state, &dropped("your change", &ended), hook_pid).await;
                }
                return;
            }
            if answered.is_err() {
                return;
            }
            match self.settle(&draft, hook_pid).await {
                Fate::Asked(next) => waiter = next,
                Fate::Published => {
                    return draft.tell_claude(format!("Card {card} is allowed, and published."));
                }
                _ => return,
            }
        }
    }

    /// It runs on a task of its own, so that a caller who leaves can't stop it halfway.
    async fn settle(self: &Arc<Self>, draft: &Arc<SessionDraft>, hook_pid: Option<i32>) -> Fate {
        let publisher = self.clone();
        let draft = draft.clone();
        run_detached(async move {
            let mut state = draft.lock().await;
            let mut fate = dropped("your change", &"someone else keeps saving the same files");
            for _ in 0..MAX_TRIES {
                let tried;
                (state, tried) = publisher.try_publish(&draft, state).await;
                if let Some(tried) = tried {
                    fate = tried;
                    break;
                }
            }
            publisher.conclude(&draft, state, &fate, hook_pid).await;
            fate
        })
        .await
    }

    /// `None` if a real file changed at the last moment.
    async fn try_publish(
        &self,
        draft: &SessionDraft,
        state: LockedDraft,
    ) -> (LockedDraft, Option<Fate>) {
        let (state, changes) = off_thread(state, |state| state.changes()).await;
        let changes: Arc<[FileChange]> = match changes {
            Ok(changes) if changes.is_empty() => return (state, Some(Fate::Published)),
            Ok(changes) => changes.into(),
            Err(error) => return (state, Some(dropped("your change", &error))),
        };
        let names = names_of(&changes);
        let _turn = self.turn.lock().await;
        let root = draft.source.config.clone().unwrap_or_default();
        let proposed = changes.clone();
        let (state, proposal) =
            off_thread(state, move |it| Proposal::of(&root, &proposed, it)).await;
        let authorized = match proposal {
            Ok(proposal) => self.authorize(draft, proposal, &names, state.card).await,
            Err(error) => Err(dropped(&names, &error)),
        };
        let mut in_flight = match authorized {
            Ok(Authorized { in_flight, .. }) => in_flight,
            Err(fate) => return (state, Some(fate)),
        };
        if let Err(error) = self.write(draft, changes.clone(), state.what()).await {
            in_flight.failed(&error.to_string());
            let has_changed = matches!(error, FilesError::Publish(PublishError::Changed(_)));
            return (state, (!has_changed).then(|| dropped(&names, &error)));
        }
        in_flight.succeeded();
        for change in changes.iter().filter(|change| change.is_merged) {
            let name = change.path.display();
            let notice = format!("Someone else changed {name} too, and it now holds both changes.");
            draft.tell_both(&notice, notice.clone());
        }
        let marking = off_thread(state, move |state| {
            note_made(&changes, &mut state.made);
            if let Some(draft) = &mut state.draft {
                draft.mark_published();
            }
        });
        (marking.await.0, Some(Fate::Published))
    }

    /// `card` is the one on which the draft waits already.
    async fn authorize(
        &self,
        draft: &SessionDraft,
        proposal: Proposal,
        names: &str,
        card: Option<CardId>,
    ) -> Result<Authorized, Fate> {
        let fault = match proposal.fault {
            Some(fault) => Some(fault.to_string()),
            None => self.validator.objection_to(&proposal.changed_blocks).await,
        };
        if let Some(fault) = fault {
            return Err(unfinished(names, &fault));
        }
        match self.authorizer.try_authorize(&draft.principal, &proposal.request.into()).await {
            Ok(Attempt::Authorized(authorized)) => Ok(authorized),
            Ok(Attempt::Waiting(waiter)) if Some(waiter.card) == card => {
                Err(Fate::StillWaiting(waiter.card))
            }
            Ok(Attempt::Waiting(waiter)) => Err(Fate::Asked(waiter)),
            Err(Rejection::TokenEnded) => Err(dropped(names, &"the session was interrupted")),
            Err(rejection) => Err(dropped(names, &rejection)),
        }
    }

    async fn write(
        &self,
        draft: &SessionDraft,
        changes: Arc<[FileChange]>,
        what: String,
    ) -> Result<(), FilesError> {
        let who = draft.principal.name.clone();
        let what = truncated(what, ROW_BYTES);
        let writing = self.store.with_snapshots(move |it| Ok(publish(it, &changes, &who, &what)?));
        let written = writing.await;
        self.authorizer.updates.announce(Topic::Activity);
        written
    }

    /// Tells Claude and the journal what has become of the draft, and clears it if that is safe.
    async fn conclude(
        &self,
        draft: &SessionDraft,
        mut state: LockedDraft,
        fate: &Fate,
        hook_pid: Option<i32>,
    ) {
        let has_tool_ended = state.tools.iter().any(|tool| tool.outcome.is_some());
        self.record_outcomes(&mut state, fate);
        match fate {
            Fate::Asked(waiter) => self.set_card(&mut state, Some(waiter.card)),
            Fate::StillWaiting(card) => draft.tell_claude(waiting_notice(*card)),
            Fate::Unfinished(notice) => {
                self.set_card(&mut state, None);
                // The end of a turn says nothing new.
                if has_tool_ended || state.fault.as_ref() != Some(notice) {
                    let headline = "Claude's change is not saved yet, since it would not load.";
                    draft.tell_both(headline, state.fault.insert(notice.clone()).clone());
                }
            }
            Fate::Dropped(notice) => {
                draft.tell_both("Claude's change to your files was not saved.", notice.clone());
                self.empty(state).await;
            }
            Fate::Published => {
                self.set_card(&mut state, None);
                state.start_afresh();
                // While anything runs, it may have a file of the draft open, or be about to write one.
                let is_used = state.draft.as_ref().is_some_and(|draft| !draft.is_empty());
                if is_used && state.tools.is_empty() && !draft.has_workers(hook_pid).await {
                    self.empty(state).await;
                }
            }
        }
    }

    /// A command has run whatever becomes of its files. A file tool has done nothing until then.
    fn record_outcomes(&self, state: &mut LockedDraft, fate: &Fate) {
        for tool in state.tools.extract_if(.., |tool| tool.outcome.is_some()) {
            let (Some(row), Some(outcome)) = (tool.row, tool.outcome) else { continue };
            let (outcome, detail) = match fate {
                _ if tool.file.is_none() || outcome != Outcome::Done => (outcome, None),
                Fate::Published => (outcome, None),
                Fate::Dropped(notice) => (Outcome::Refused, Some(truncated(notice, ROW_BYTES))),
                _ => (Outcome::Held, Some("It is in the draft.".into())),
            };
            self.authorizer.journal.enqueue_outcome(row, outcome, detail);
        }
    }

    /// Withdraws the card of an earlier state of the draft, which could no longer take effect.
    fn set_card(&self, state: &mut LockedDraft, card: Option<CardId>) {
        if let Some(earlier) = std::mem::replace(&mut state.card, card) {
            self.authorizer.approvals.withdraw(earlier);
        }
    }

    async fn empty(&self, mut state: LockedDraft) {
        self.set_card(&mut state, None);
        state.start_afresh();
        let emptying = off_thread(state, |state| state.draft.as_mut().map(|draft| draft.empty()));
        if let Some(Err(error)) = emptying.await.1 {
            tracing::warn!("A draft could not be emptied: {error}.");
        }
    }

    fn draft_of(&self, id: PrincipalId) -> Option<Arc<SessionDraft>> {
        lock(&self.drafts).iter().find(|draft| draft.principal.id == id).cloned()
    }
}

#[async_trait]
impl Drafts for Publisher {
    async fn publish_first(self: Arc<Self>, principal: &Principal) -> Result<(), Rejection> {
        let Some(draft) = self.draft_of(principal.id) else { return Ok(()) };
        let notice = match self.settle(&draft, None).await {
            Fate::Published | Fate::Dropped(_) => return Ok(()),
            Fate::Unfinished(notice) => notice,
            Fate::StillWaiting(card) => waiting_notice(card),
            Fate::Asked(waiter) => {
                let notice = waiting_notice(waiter.card);
                tokio::spawn(self.follow_card(draft, waiter, None));
                notice
            }
        };
        Err(Rejection::DraftUnpublished(notice))
    }
}
