//! Each attempt to sign in, from its card to the use of its code. They are in memory only.

use std::sync::Arc;

use brain_policy::Channel;
use brain_store::random_id;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Mutex, MutexGuard};

use super::access::{Access, AccessError};
use super::card::{ASKER, card_for, new_match_number};
use super::error::OAuthError;
use super::flood::{self, Source, Unallowed};
use super::issuer::{Issued, Issuer};
use super::request::{AuthorizationRequest, Fingerprint, Proof, fingerprint};
use crate::approvals::{Approvals, Claim};
use crate::base::{ApprovalKey, CardId, Clock, Principal, TokenId};

/// A card's ten minutes, and as long again for the browser to come back.
const COLLECT_WITHIN: SignedDuration = SignedDuration::from_mins(20);
const CODE_LIFETIME: SignedDuration = SignedDuration::from_mins(5);

enum Stage {
    Waiting,
    Refused,
    Allowed,
    /// The browser has been handed the code.
    Collected {
        code: Fingerprint,
        at: Timestamp,
    },
    Redeemed {
        code: Fingerprint,
        token: TokenId,
    },
}

struct Attempt {
    card: CardId,
    key: ApprovalKey,
    /// Of the cookie that only the browser which began it has.
    browser: Fingerprint,
    number: String,
    source: Source,
    began: Timestamp,
    request: AuthorizationRequest,
    /// What a yes gives. Only the owner's choice makes it more than reading.
    access: Access,
    stage: Stage,
}

impl Attempt {
    fn as_unallowed(&self) -> Option<Unallowed> {
        let is_waiting = matches!(self.stage, Stage::Waiting);
        let unallowed = Unallowed { source: self.source, began: self.began, is_waiting };
        (is_waiting || matches!(self.stage, Stage::Refused)).then_some(unallowed)
    }

    fn has_code(&self, given: Fingerprint) -> bool {
        matches!(self.stage, Stage::Collected { code, .. } | Stage::Redeemed { code, .. } if code == given)
    }
}

/// What a browser is to be shown.
pub(super) enum Progress {
    Waiting {
        number: String,
        request: AuthorizationRequest,
    },
    Refused(AuthorizationRequest),
    /// The address that takes the code to the client.
    Allowed(String),
    Over,
}

pub(super) struct Attempts {
    /// Oldest first.
    recent: Mutex<Vec<Attempt>>,
    asker: Arc<Principal>,
    approvals: Arc<Approvals>,
    clock: Arc<dyn Clock>,
}

impl Attempts {
    pub(super) fn new(approvals: Arc<Approvals>, clock: Arc<dyn Clock>) -> Self {
        let asker = Principal::daemon(ASKER, Channel::ClientRead).into();
        Self { recent: Mutex::default(), asker, approvals, clock }
    }

    /// The recent attempts, each with its card's answer taken in.
    async fn lock_settled(&self) -> MutexGuard<'_, Vec<Attempt>> {
        let mut recent = self.recent.lock().await;
        let now = self.clock.now();
        recent.retain(|attempt| now.duration_since(attempt.began) < flood::WINDOW);
        for attempt in recent.iter_mut().filter(|it| matches!(it.stage, Stage::Waiting)) {
            attempt.stage = match self.approvals.claim(&self.asker, attempt.key) {
                Some(Claim::Waiting(_)) => Stage::Waiting,
                Some(Claim::Allowed(_)) => Stage::Allowed,
                _ => Stage::Refused,
            };
        }
        recent
    }

    /// Raises a card, and returns it with the secret by which the browser asks how it stands.
    pub(super) async fn begin(
        &self,
        request: AuthorizationRequest,
        source: Source,
    ) -> Result<(CardId, String), OAuthError> {
        let mut recent = self.lock_settled().await;
        let began = self.clock.now();
        let unallowed: Vec<_> = recent.iter().filter_map(Attempt::as_unallowed).collect();
        flood::check_room(&unallowed, source, began)?;
        let (cookie, number, key) = (random_id()?, new_match_number()?, fingerprint(&random_id()?));
        let mut card = card_for(&request, &number, self.asker.clone(), key, began);
        card.summary.is_quiet = flood::should_spare_the_phone(&unallowed);
        let card = self.approvals.raise(card).await.map_err(|_| OAuthError::Unavailable)?.card;
        recent.push(Attempt {
            card,
            key,
            browser: fingerprint(&cookie),
            number,
            source,
            began,
            request,
            access: Access::reading(),
            stage: Stage::Waiting,
        });
        Ok((card, cookie))
    }

    /// Allows a card with the owner's choice, in the name of `by`.
    pub(super) async fn allow(
        &self,
        card: CardId,
        access: Access,
        by: &str,
    ) -> Result<(), AccessError> {
        let mut recent = self.lock_settled().await;
        let found =
            recent.iter_mut().find(|it| it.card == card && matches!(it.stage, Stage::Waiting));
        let attempt = found.ok_or(AccessError::NotASignIn(card))?;
        self.approvals.allow_with_value(card, by)?;
        attempt.access = access;
        attempt.stage = Stage::Allowed;
        Ok(())
    }

    /// How the attempt of the browser with this cookie stands. A code is handed out once.
    pub(super) async fn progress(&self, cookie: &str) -> Result<Progress, OAuthError> {
        let mut recent = self.lock_settled().await;
        let (browser, now) = (fingerprint(cookie), self.clock.now());
        let Some(attempt) = recent.iter_mut().find(|attempt| attempt.browser == browser) else {
            return Ok(Progress::Over);
        };
        let request = attempt.request.clone();
        Ok(match attempt.stage {
            Stage::Waiting => Progress::Waiting { number: attempt.number.clone(), request },
            Stage::Refused => Progress::Refused(request),
            Stage::Allowed if now.duration_since(attempt.began) < COLLECT_WITHIN => {
                let code = random_id()?;
                attempt.stage = Stage::Collected { code: fingerprint(&code), at: now };
                Progress::Allowed(request.response("code", &code))
            }
            _ => Progress::Over,
        })
    }

    /// Trades a code for tokens. A wrong proof spends nothing, so a stranger can't waste the code.
    pub(super) async fn redeem(
        &self,
        code: &str,
        proof: &Proof<'_>,
        issuer: &Issuer,
    ) -> Result<Issued, OAuthError> {
        const UNKNOWN: OAuthError = OAuthError::InvalidGrant("the code is wrong or has expired");
        let mut recent = self.lock_settled().await;
        let code = fingerprint(code);
        let attempt = recent.iter_mut().find(|attempt| attempt.has_code(code)).ok_or(UNKNOWN)?;
        attempt.request.check(proof)?;
        match attempt.stage {
            Stage::Collected { at, .. } if self.clock.now().duration_since(at) < CODE_LIFETIME => {
                let issued = issuer.issue(attempt.card, &attempt.request, &attempt.access).await?;
                attempt.stage = Stage::Redeemed { code, token: issued.token };
                Ok(issued)
            }
            // Two parties have the code and its verifier, and the first may have been the thief.
            Stage::Redeemed { token, .. } => {
                issuer.revoke(token, "its code was used twice").await?;
                Err(OAuthError::InvalidGrant("the code was used before"))
            }
            _ => Err(UNKNOWN),
        }
    }
}
