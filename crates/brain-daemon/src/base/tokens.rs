//! From a token to its principal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brain_store::{StoreError, Token};

use super::clock::Clock;
use super::database::Database;
use super::ids::{PrincipalId, TokenId};
use super::principal::Principal;
use super::rejection::Rejection;
use super::sync::lock;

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

    /// Ends those that have expired, or that another process has revoked in the store.
    pub(crate) fn end_lapsed(&self) {
        let now = self.clock.now();
        let tokens = self.database.reader().tokens().unwrap_or_default();
        for token in tokens.iter().filter(|token| !token.works_at(now)) {
            if let Some(principal) = lock(&self.by_id).get(&TokenId(token.id)) {
                principal.end();
            }
        }
    }
}
