//! From a token to its principal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brain_store::{StoreError, Token};
use jiff::SignedDuration;

use super::clock::Clock;
use super::database::Database;
use super::ids::{PrincipalId, TokenId};
use super::principal::Principal;
use super::rejection::Rejection;
use super::sync::lock;
use super::updates::Topic;

/// How far the stored time of a token's last use may fall behind.
const USE_PRECISION: SignedDuration = SignedDuration::from_mins(1);

/// The tokens that have been used since the daemon started. One that is revoked stays revoked here
/// even if the disk was too full to record it.
pub(crate) struct Tokens {
    database: Arc<Database>,
    clock: Arc<dyn Clock>,
    by_id: Mutex<HashMap<TokenId, Arc<Principal>>>,
    by_secret: Mutex<HashMap<String, Arc<Principal>>>,
}

impl Tokens {
    pub(crate) fn new(database: Arc<Database>, clock: Arc<dyn Clock>) -> Self {
        Self { database, clock, by_id: Mutex::default(), by_secret: Mutex::default() }
    }

    /// The agent or the session that holds `secret`.
    pub(crate) fn authenticate(&self, secret: &str) -> Result<Arc<Principal>, Rejection> {
        let principal = self.holder_of(secret)?;
        if principal.is_integration {
            return Err(Rejection::IntegrationToken);
        }
        Ok(principal)
    }

    pub(crate) fn authenticate_integration(
        &self,
        secret: &str,
    ) -> Result<Arc<Principal>, Rejection> {
        let principal = self.holder_of(secret)?;
        if !principal.is_integration {
            return Err(Rejection::NotIntegrationToken);
        }
        Ok(principal)
    }

    fn holder_of(&self, secret: &str) -> Result<Arc<Principal>, Rejection> {
        let known = lock(&self.by_secret).get(secret).cloned();
        let principal = match known {
            Some(principal) => principal,
            None => {
                let stored = self.database.reader().token(secret);
                let stored = stored.map_err(Rejection::TokensUnreadable)?;
                let principal = self.principal_of(stored.ok_or(Rejection::UnknownToken)?);
                lock(&self.by_secret).insert(secret.into(), principal.clone());
                principal
            }
        };
        principal.check_valid(self.clock.now())?;
        principal.usage.note_request(self.clock.now());
        Ok(principal)
    }

    fn principal_of(&self, token: Token) -> Arc<Principal> {
        let mut by_id = lock(&self.by_id);
        by_id.entry(TokenId(token.id)).or_insert_with(|| Principal::of_token(token).into()).clone()
    }

    /// The agent with this token, for a caller that has checked one of its OAuth secrets.
    pub(crate) fn authenticate_id(&self, id: TokenId) -> Result<Arc<Principal>, Rejection> {
        let known = lock(&self.by_id).get(&id).cloned();
        let principal = match known {
            Some(principal) => principal,
            None => {
                let all = self.database.reader().tokens().map_err(Rejection::TokensUnreadable)?;
                let stored = all.into_iter().find(|token| token.id == id.0);
                self.principal_of(stored.ok_or(Rejection::UnknownToken)?)
            }
        };
        principal.check_valid(self.clock.now())?;
        principal.usage.note_request(self.clock.now());
        Ok(principal)
    }

    pub(crate) fn add_session(&self, secret: String, principal: Arc<Principal>) {
        lock(&self.by_secret).insert(secret, principal);
    }

    pub(crate) fn remove_session(&self, id: PrincipalId) {
        lock(&self.by_secret).retain(|_, principal| principal.id != id);
    }

    /// Ends the token at once, and then records that.
    pub(crate) fn revoke(&self, id: TokenId) -> Result<(), StoreError> {
        let tokens = self.database.reader().tokens()?;
        if let Some(token) = tokens.into_iter().find(|token| token.id == id.0) {
            self.principal_of(token).end();
        }
        self.database.write_now(|store| store.revoke_token(id.0, self.clock.now()))
    }

    /// Catches up with the store, which other processes write too. It ends the tokens that have expired
    /// or were revoked there, applies new limits, and records which are in use.
    pub(crate) fn end_lapsed(&self) {
        let now = self.clock.now();
        let tokens = self.database.reader().tokens().unwrap_or_default();
        for token in tokens {
            let Some(principal) = lock(&self.by_id).get(&TokenId(token.id)).cloned() else {
                continue;
            };
            self.record_use(&token, &principal);
            if !token.works_at(now) {
                principal.end();
            } else if token.limits != principal.limits && !principal.has_ended() {
                // Its connections and cards were made under the old limits, so they end with those.
                lock(&self.by_id).remove(&TokenId(token.id));
                self.remove_session(principal.id);
                principal.end();
            }
        }
    }

    fn record_use(&self, token: &Token, principal: &Principal) {
        let Some(used) = principal.usage.last_request() else { return };
        if token.last_used.is_none_or(|stored| used.duration_since(stored).abs() >= USE_PRECISION) {
            let id = token.id;
            self.database.write_soon(Topic::Settings, move |store| store.note_token_use(id, used));
        }
    }
}
