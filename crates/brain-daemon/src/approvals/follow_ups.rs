//! The later steps that a yes allows along with its request.

use std::sync::{Arc, Mutex};

use brain_policy::internal::{FollowUp, Form};
use brain_policy::{ApiRequest, House};
use jiff::Timestamp;

use super::pending::LIFETIME;
use crate::base::{CardId, Principal, lock};

struct Allowed {
    principal: Arc<Principal>,
    card: CardId,
    step: FollowUp,
    expires: Timestamp,
}

#[derive(Default)]
pub(crate) struct FollowUps(Mutex<Vec<Allowed>>);

impl FollowUps {
    pub(crate) fn add(
        &self,
        principal: &Arc<Principal>,
        card: CardId,
        step: FollowUp,
        now: Timestamp,
    ) {
        let mut all = lock(&self.0);
        all.retain(|it| !(Arc::ptr_eq(&it.principal, principal) && step.replaces(&it.step)));
        let expires = now.saturating_add(LIFETIME).unwrap_or(now);
        all.push(Allowed { principal: principal.clone(), card, step, expires });
    }

    /// The card whose yes covers `request`. A step that is allowed once is then used up.
    pub(crate) fn take(
        &self,
        principal: &Arc<Principal>,
        request: &ApiRequest,
        form: Option<Form>,
        house: &House,
        now: Timestamp,
    ) -> Option<CardId> {
        let mut all = lock(&self.0);
        let mut own =
            all.iter_mut().filter(|it| Arc::ptr_eq(&it.principal, principal) && now < it.expires);
        own.find_map(|it| it.step.take(request, form, house).then_some(it.card))
    }

    /// Whether [`Self::take`] would find a card. Nothing is used up.
    pub(crate) fn cover(
        &self,
        principal: &Arc<Principal>,
        request: &ApiRequest,
        form: Option<Form>,
        house: &House,
    ) -> bool {
        let all = lock(&self.0);
        let mut own = all.iter().filter(|it| Arc::ptr_eq(&it.principal, principal));
        own.any(|it| it.step.clone().take(request, form, house))
    }

    pub(super) fn drop_lapsed(&self, now: Timestamp) {
        lock(&self.0).retain(|it| now < it.expires && !it.principal.has_ended());
    }

    pub(super) fn drop_those_of(&self, card: CardId) {
        lock(&self.0).retain(|it| it.card != card);
    }

    pub(super) fn drop_all(&self, of: impl Fn(&Principal) -> bool) {
        lock(&self.0).retain(|it| !of(&it.principal));
    }
}
