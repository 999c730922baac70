//! Issuing, checking, refreshing and revoking the secrets of agents that signed in.

use std::collections::HashMap;
use std::sync::Arc;

use brain_policy::Channel;
use brain_store::internal::{NewOAuthToken, OAuthGrant, OAuthSecrets};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::access::Access;
use super::address::PublicUrl;
use super::error::OAuthError;
use super::request::{AuthorizationRequest, Fingerprint, fingerprint};
use crate::approvals::Approvals;
use crate::base::{
    CardId, Clock, Database, Principal, Rejection, TokenId, Tokens, Topic, Updates, run_blocking,
};
use crate::features::revoke_token;

const ACCESS_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
/// After this, the owner is asked again.
const TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(90 * 24);
/// A client may refresh from two requests at once, or lose an answer. For this long, that is no theft.
const REPEAT_WITHIN: SignedDuration = SignedDuration::from_mins(1);

/// New secrets, and whose they are.
pub(super) struct Issued {
    pub(super) token: TokenId,
    secrets: OAuthSecrets,
    channel: Channel,
}

impl Issued {
    pub(super) fn to_json(&self) -> Value {
        let scope = match self.channel {
            Channel::ClientAct => "act",
            Channel::ClientAsk => "ask",
            _ => "read",
        };
        json!({
            "access_token": self.secrets.access,
            "token_type": "Bearer",
            "expires_in": ACCESS_LIFETIME.as_secs(),
            "refresh_token": self.secrets.refresh,
            "scope": scope,
        })
    }
}

/// A token's last refresh.
struct Refresh {
    used: Fingerprint,
    at: Timestamp,
    secrets: OAuthSecrets,
}

pub(super) struct Issuer {
    /// Its lock also puts refreshes in order.
    refreshes: Mutex<HashMap<TokenId, Refresh>>,
    tokens: Arc<Tokens>,
    approvals: Arc<Approvals>,
    database: Arc<Database>,
    clock: Arc<dyn Clock>,
    updates: Updates,
}

fn after(now: Timestamp, time: SignedDuration) -> Timestamp {
    now.saturating_add(time).unwrap_or(now)
}

impl Issuer {
    pub(super) fn new(
        tokens: Arc<Tokens>,
        approvals: Arc<Approvals>,
        database: Arc<Database>,
        clock: Arc<dyn Clock>,
        updates: Updates,
    ) -> Self {
        Self { refreshes: Mutex::default(), tokens, approvals, database, clock, updates }
    }

    /// Makes the token that `card` allowed.
    pub(super) async fn issue(
        &self,
        card: CardId,
        request: &AuthorizationRequest,
        access: &Access,
    ) -> Result<Issued, OAuthError> {
        let now = self.clock.now();
        // The ending keeps a client from taking the name of another agent, or of a session.
        let name = format!("{}-oauth-{card}", request.client_name.replace(' ', "-"));
        let new = NewOAuthToken {
            name: &name,
            mode: access.mode,
            limits: &access.limits(),
            now,
            expires: after(now, TOKEN_LIFETIME),
            client_id: &request.client_id,
            resource: &request.issuer.resource(),
        };
        let secrets = OAuthSecrets::first(after(now, ACCESS_LIFETIME))?;
        let token = TokenId(self.database.write(|store| secrets.create_token(store, &new)).await?);
        tracing::info!("{name} has signed in, and may {}.", access.in_words());
        self.updates.announce(Topic::Settings);
        Ok(Issued { token, secrets, channel: self.channel_of(token)? })
    }

    /// Fails if the token has ended.
    fn channel_of(&self, token: TokenId) -> Result<Channel, OAuthError> {
        match self.tokens.authenticate_id(token) {
            Ok(principal) => Ok(principal.channel),
            Err(Rejection::TokensUnreadable(error)) => Err(error.into()),
            Err(_) => Err(OAuthError::InvalidGrant("the token was revoked or has expired")),
        }
    }

    /// The agent that holds this access token, if it was issued for `url`.
    pub(super) fn authenticate(
        &self,
        secret: &str,
        url: &PublicUrl,
    ) -> Result<Arc<Principal>, Rejection> {
        let grant = OAuthGrant::of_access_token(&self.database.reader(), secret);
        let grant = grant
            .map_err(Rejection::TokensUnreadable)?
            .filter(|grant| grant.resource == url.resource())
            .filter(|grant| self.clock.now() < grant.access_expires)
            .ok_or(Rejection::TokenEnded)?;
        self.tokens.authenticate_id(TokenId(grant.token))
    }

    /// Trades a refresh token for new secrets, which end the old ones.
    pub(super) async fn refresh(
        &self,
        secret: &str,
        client_id: &str,
        url: &PublicUrl,
    ) -> Result<Issued, OAuthError> {
        let mut refreshes = self.refreshes.lock().await;
        let now = self.clock.now();
        refreshes.retain(|_, refresh| now.duration_since(refresh.at) < REPEAT_WITHIN);
        let grant = OAuthGrant::of_refresh_token(&self.database.reader(), secret)?
            .filter(|grant| grant.client_id == client_id && grant.resource == url.resource())
            .ok_or(OAuthError::InvalidGrant("this client has no such refresh token"))?;
        let (token, used) = (TokenId(grant.token), fingerprint(secret));
        let channel = self.channel_of(token)?;
        if let Some(last) = refreshes.get(&token).filter(|last| last.used == used) {
            return Ok(Issued { token, secrets: last.secrets.clone(), channel });
        }
        // Two parties have had this refresh token, and either may be the thief.
        if !grant.is_unused(secret) {
            self.revoke(token, "an old refresh token of its was used again").await?;
            return Err(OAuthError::InvalidGrant("the refresh token was used before"));
        }
        let secrets = OAuthSecrets::after(secret, after(now, ACCESS_LIFETIME))?;
        self.database.write(|store| secrets.replace_those_of(store, token.0)).await?;
        refreshes.insert(token, Refresh { used, at: now, secrets: secrets.clone() });
        Ok(Issued { token, secrets, channel })
    }

    /// Ends the token that has this access or refresh token, if there is one (RFC 7009).
    pub(super) async fn sign_out(&self, secret: &str) -> Result<(), OAuthError> {
        let find = if OAuthGrant::is_access_token(secret) {
            OAuthGrant::of_access_token
        } else {
            OAuthGrant::of_refresh_token
        };
        let Some(grant) = find(&self.database.reader(), secret)? else { return Ok(()) };
        self.revoke(TokenId(grant.token), "its client signed out").await
    }

    pub(super) async fn revoke(&self, token: TokenId, cause: &str) -> Result<(), OAuthError> {
        // Whoever has a dead secret must not be able to fill the log.
        if matches!(self.tokens.authenticate_id(token), Err(Rejection::TokenEnded)) {
            return Ok(());
        }
        tracing::warn!("Token {token} is revoked, since {cause}.");
        let (tokens, approvals) = (self.tokens.clone(), self.approvals.clone());
        let revoked = run_blocking(move || revoke_token(&tokens, &approvals, token)).await;
        self.updates.announce(Topic::Settings);
        revoked.map_err(|error| {
            tracing::warn!("Token {token}: {error}.");
            OAuthError::Unavailable
        })
    }
}
