//! Who makes a request. For an agent it comes from the token, and from nothing else.

use std::sync::Arc;

use brain_policy::{Channel, Contract, Scope};
use brain_store::{Mode, Token, TokenLimits};
use jiff::Timestamp;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::dialogue::Dialogue;
use super::ids::{PrincipalId, TokenId};
use super::observer::{AgentEvent, Observer};
use super::quota::Quota;
use super::rejection::Rejection;
use super::usage::Usage;

/// Limits that hold for one principal, on top of its channel's.
#[derive(Clone, Default)]
pub(crate) struct Restrictions {
    /// For a fix, all that it may do.
    pub(crate) contract: Option<Contract>,
    /// For a token, the part of the house that it is limited to.
    pub(crate) scope: Option<Scope>,
    /// A voice agent's Blocked services.
    pub(crate) blocked_services: Option<Vec<String>>,
    /// Whether it was handed a camera's picture, and so may take no other.
    pub(crate) has_picture: bool,
}

/// An outside agent, one of brAIn's sessions, the integration, or brAIn itself.
pub(crate) struct Principal {
    pub(crate) id: PrincipalId,
    /// What the journal calls it.
    pub(crate) name: String,
    pub(crate) channel: Channel,
    pub(crate) restrictions: Restrictions,
    /// Only a session has one.
    pub(crate) dialogue: Option<Dialogue>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) quota: Quota,
    pub(crate) usage: Usage,
    pub(crate) is_integration: bool,
    /// The token's limits when this was made of it.
    pub(super) limits: TokenLimits,
    /// Whether it carries out the owner's own undo, which a pause does not stop.
    pub(crate) acts_for_owner: bool,
    expires: Option<Timestamp>,
    ended: CancellationToken,
}

impl Principal {
    pub(crate) fn new(id: PrincipalId, name: String, channel: Channel) -> Self {
        Self {
            id,
            name,
            channel,
            restrictions: Restrictions::default(),
            dialogue: None,
            observers: Vec::new(),
            quota: Quota::default(),
            usage: Usage::default(),
            is_integration: false,
            limits: TokenLimits::default(),
            acts_for_owner: false,
            expires: None,
            ended: CancellationToken::new(),
        }
    }

    /// brAIn itself, whose requests meet the gate like any other.
    pub(crate) fn daemon(name: impl Into<String>, channel: Channel) -> Self {
        Self::new(PrincipalId::Daemon, name.into(), channel)
    }

    pub(super) fn of_token(token: Token) -> Self {
        let channel = match token.mode {
            Mode::Act => Channel::ClientAct,
            Mode::Ask => Channel::ClientAsk,
            _ => Channel::ClientRead,
        };
        let mut principal = Self::new(PrincipalId::Token(TokenId(token.id)), token.name, channel);
        let rate = token.limits.rate.as_deref().map(str::parse).transpose();
        principal.limits = token.limits.clone();
        principal.restrictions.scope = Scope::new(token.limits.only, token.limits.areas);
        principal.expires = token.expires;
        principal.is_integration = token.mode == Mode::Integration;
        // A rate that can't be read must not count as no limit.
        if token.revoked.is_some() || rate.is_err() {
            principal.end();
        }
        principal.usage = Usage::limited_to(rate.unwrap_or_default());
        principal
    }

    pub(crate) fn held_to(mut self, contract: Contract) -> Self {
        self.restrictions.contract = Some(contract);
        self
    }

    /// Whether it sees only a part of the house, so that even its reads need a whole view.
    pub(crate) fn sees_less(&self) -> bool {
        self.channel.sees_less() || self.restrictions.scope.is_some()
    }

    pub(crate) fn is_outside_agent(&self) -> bool {
        matches!(self.id, PrincipalId::Token(_))
    }

    pub(crate) fn tell_observers(&self, event: AgentEvent<'_>) {
        for observer in &self.observers {
            observer.observe(event);
        }
    }

    /// Fails once its token is revoked or has expired.
    pub(crate) fn check_valid(&self, now: Timestamp) -> Result<(), Rejection> {
        if self.has_ended() || self.expires.is_some_and(|expires| expires <= now) {
            return Err(Rejection::TokenEnded);
        }
        Ok(())
    }

    /// Refuses its later requests, and closes its connections.
    pub(crate) fn end(&self) {
        self.ended.cancel();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub(crate) fn until_ended(&self) -> WaitForCancellationFutureOwned {
        self.ended.clone().cancelled_owned()
    }
}
