//! What a browser brings to the authorization endpoint, and what must later match it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::address::{PublicUrl, RedirectUri};
use super::client::Client;
use super::error::OAuthError;

const MAX_STATE_BYTES: usize = 2 << 10;
/// RFC 7636 sets these, so that a verifier can't be guessed from its challenge.
const VERIFIER_BYTES: std::ops::RangeInclusive<usize> = 43..=128;

/// A secret is compared by its digest, so that the time taken says nothing of it.
pub(super) type Fingerprint = [u8; 32];

pub(super) fn fingerprint(secret: &str) -> Fingerprint {
    Sha256::digest(secret).into()
}

/// `scope` is not read, since it is the owner who picks what a client may do.
#[derive(Deserialize)]
struct Query {
    response_type: Option<String>,
    client_id: Option<String>,
    redirect_uri: Option<String>,
    state: Option<String>,
    code_challenge: Option<String>,
    code_challenge_method: Option<String>,
    resource: Option<String>,
}

/// A request to sign in that has passed every check.
#[derive(Clone)]
pub(super) struct AuthorizationRequest {
    pub(super) client_id: String,
    pub(super) client_name: String,
    pub(super) redirect_uri: RedirectUri,
    pub(super) issuer: PublicUrl,
    state: Option<String>,
    challenge: Fingerprint,
}

/// What a client shows along with a code.
pub(super) struct Proof<'a> {
    pub(super) client_id: &'a str,
    pub(super) redirect_uri: Option<&'a str>,
    pub(super) verifier: &'a str,
}

impl AuthorizationRequest {
    pub(super) fn parse(query: &str, issuer: PublicUrl) -> Result<Self, OAuthError> {
        let query: Query = serde_urlencoded::from_str(query)
            .map_err(|_| OAuthError::InvalidRequest("it gives a parameter twice"))?;
        let client_id = query.client_id.unwrap_or_default();
        let client = Client::from_id(&client_id).ok_or(OAuthError::InvalidClient)?;
        let redirect_uri = client
            .redirect_uri(query.redirect_uri.as_deref())
            .ok_or(OAuthError::InvalidRedirectUri("it is not one that the client registered"))?;
        if query.response_type.as_deref() != Some("code") {
            return Err(OAuthError::InvalidRequest("response_type must be code"));
        }
        let challenge = query
            .code_challenge
            .filter(|_| query.code_challenge_method.as_deref() == Some("S256"))
            .and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok())
            .ok_or(OAuthError::InvalidRequest("it needs a code_challenge, by the method S256"))?;
        if query.resource.is_some_and(|resource| !issuer.is_resource(&resource)) {
            return Err(OAuthError::InvalidTarget);
        }
        let state = query.state;
        if state.as_ref().is_some_and(|state| state.len() > MAX_STATE_BYTES) {
            return Err(OAuthError::InvalidRequest("its state is over 2 KiB"));
        }
        Ok(Self { client_id, client_name: client.name, redirect_uri, issuer, state, challenge })
    }

    /// Fails unless `proof` comes from the client that made this request.
    pub(super) fn check(&self, proof: &Proof<'_>) -> Result<(), OAuthError> {
        if proof.client_id != self.client_id {
            return Err(OAuthError::InvalidGrant("the code is another client's"));
        }
        if proof.redirect_uri.is_some_and(|uri| uri != self.redirect_uri.as_str()) {
            return Err(OAuthError::InvalidGrant("the code was sent to another redirect_uri"));
        }
        let verifier = proof.verifier;
        if !VERIFIER_BYTES.contains(&verifier.len()) || fingerprint(verifier) != self.challenge {
            return Err(OAuthError::InvalidGrant("the code_verifier is wrong"));
        }
        Ok(())
    }

    /// The address that takes a `code` or an `error` back to the client.
    pub(super) fn response(&self, key: &str, value: &str) -> String {
        let mut pairs = vec![(key, value), ("iss", self.issuer.as_str())];
        pairs.extend(self.state.as_deref().map(|state| ("state", state)));
        self.redirect_uri.with_query(&pairs)
    }
}
