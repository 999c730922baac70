//! The authorization server's parts, and whether it is on.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::ORIGIN;

use super::access::{Access, AccessError};
use super::address::PublicUrl;
use super::attempts::Attempts;
use super::error::OAuthError;
use super::issuer::Issuer;
use crate::approvals::Approvals;
use crate::base::{CardId, Clock, Database, Tokens, Updates};
use crate::house::LiveHouse;

pub(crate) struct OAuthServer {
    pub(super) attempts: Attempts,
    pub(super) issuer: Issuer,
    house: Arc<LiveHouse>,
}

impl OAuthServer {
    pub(crate) fn new(
        house: Arc<LiveHouse>,
        approvals: Arc<Approvals>,
        tokens: Arc<Tokens>,
        database: Arc<Database>,
        clock: Arc<dyn Clock>,
        updates: Updates,
    ) -> Self {
        Self {
            attempts: Attempts::new(approvals.clone(), clock.clone()),
            issuer: Issuer::new(tokens, approvals, database, clock, updates),
            house,
        }
    }

    /// It comes from the owner's settings, and never from a request's `Host`.
    pub(super) fn public_url(&self) -> Result<PublicUrl, OAuthError> {
        let settings = self.house.settings.current();
        settings.public_url.as_ref().and_then(|url| url.parse().ok()).ok_or(OAuthError::Off)
    }

    /// Fails for a request from a web page that is not brAIn's own. Other programs send no `Origin`.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<(), OAuthError> {
        for origin in headers.get_all(ORIGIN) {
            if !self.public_url().is_ok_and(|url| origin == url.as_str()) {
                return Err(OAuthError::ForeignOrigin);
            }
        }
        Ok(())
    }

    /// Allows a sign-in's card in the name of `by`, and returns what was done, for the owner.
    pub(crate) async fn allow(
        &self,
        card: CardId,
        access: Access,
        by: &str,
    ) -> Result<String, AccessError> {
        let view = self.house.view().ok();
        let access = access.checked(view.as_ref().map(|view| view.gate.house()))?;
        let done = format!("Card {card} is allowed. The agent may {}.", access.in_words());
        self.attempts.allow(card, access, by).await.map(|()| done)
    }
}
