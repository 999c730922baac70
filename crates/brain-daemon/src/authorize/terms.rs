//! What a yes to an outside agent's request can cover besides that request.

use brain_policy::internal::{
    FollowUp, Form, follow_ups_in_words, is_reload, kinds_of_change, may_be_granted,
};
use brain_policy::{ApiRequest, Held};
use jiff::Timestamp;

use super::recorder::Case;
use crate::approvals::{Approvals, BATCH_KEY, CardSummary};
use crate::base::{ApprovalKey, CardId};

/// An outside agent's request that asks.
pub(super) struct Terms<'a> {
    case: &'a Case<'a>,
    approvals: &'a Approvals,
    request: &'a ApiRequest,
    form: Option<Form>,
    may_be_granted: bool,
}

impl<'a> Terms<'a> {
    /// `None` for anyone else's.
    pub(super) fn of(case: &'a Case<'a>, approvals: &'a Approvals) -> Option<Self> {
        let request = case.request.as_api().filter(|_| case.principal.is_outside_agent())?;
        let form = approvals.forms.of(case.principal, request);
        let may_be_granted = may_be_granted(&case.decision, case.principal.channel);
        Some(Self { case, approvals, request, form, may_be_granted })
    }

    fn is_in_batch(&self) -> bool {
        self.may_be_granted && is_reload(self.request)
    }

    fn kinds(&self) -> Vec<String> {
        if !self.may_be_granted {
            return Vec::new();
        }
        kinds_of_change(self.request, self.form, &self.case.decision, self.case.view.gate.house())
    }

    /// What its card is for. An agent's reloads share one.
    pub(super) fn key(&self, held: &Held) -> ApprovalKey {
        if self.is_in_batch() { BATCH_KEY } else { held.key() }
    }

    /// Has the card say what else a yes covers, and what it can grant.
    pub(super) fn state_on(&self, card: &mut CardSummary) {
        // A guarded reload has a card to itself.
        if self.is_in_batch() || !is_reload(self.request) {
            card.follow_ups = follow_ups_in_words(self.request, self.form);
        }
        card.kinds = self.kinds();
        let first = card.kinds.first();
        card.timed_grant = first.map(|kind| self.case.plain().grant(self.request.action(), kind));
    }

    /// The request has used up the yes to `card`.
    pub(super) fn note_yes(&self, card: CardId, now: Timestamp) {
        if self.is_in_batch() {
            let rest = FollowUp::rest_of_batch(self.request);
            self.approvals.follow_ups.add(self.case.principal, card, rest, now);
        }
    }

    /// The card of the earlier request that this one belongs with.
    pub(super) fn take_follow_up(&self, now: Timestamp) -> Option<CardId> {
        if !self.may_be_granted {
            return None;
        }
        let house = self.case.view.gate.house();
        self.approvals.follow_ups.take(self.case.principal, self.request, self.form, house, now)
    }

    /// Whether it has a card already, or the yes to an earlier request covers it.
    pub(super) fn is_before_owner(&self, held: &Held) -> bool {
        let Self { case, approvals, request, form, .. } = *self;
        approvals.has_card(case.principal, self.key(held))
            || (self.may_be_granted
                && approvals.follow_ups.cover(
                    case.principal,
                    request,
                    form,
                    case.view.gate.house(),
                ))
    }

    /// The card on which this kind of change was granted.
    pub(super) fn timed_grant(&self, now: Timestamp) -> Option<CardId> {
        self.approvals.grants.timed(self.case.principal, &self.kinds(), now)
    }
}
