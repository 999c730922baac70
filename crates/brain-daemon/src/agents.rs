//! Who is calling. It comes from the token, and from nothing else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brain_policy::{Channel, Contract};
use brain_store::{Mode, StoreError, Token};
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::sessions::Session;
use crate::stop::Stop;
use crate::unwatched::Voice;
use crate::{Core, limits, lock};

/// The holder of one token: an outside agent, or one of brAIn's own sessions.
pub(crate) struct Agent {
    /// Its stored token's, or below zero for a session.
    pub(crate) id: i64,
    pub(crate) name: String,
    pub(crate) channel: Channel,
    /// For a fix, all that it may do.
    pub(crate) contract: Option<Contract>,
    pub(crate) voice: Option<Arc<Voice>>,
    /// Whether it was handed a camera's picture, and so may take no other.
    pub(crate) has_looked: bool,
    /// Whether it is brAIn's integration, which is no agent.
    pub(crate) is_integration: bool,
    expires: Option<Timestamp>,
    pub(crate) session: Option<Arc<Session>>,
    ended: watch::Sender<bool>,
    memory: Arc<Semaphore>,
    pub(crate) sockets: Arc<Semaphore>,
    pub(crate) large_answers: Arc<Semaphore>,
    /// When the owner's phone was last told that it tried the tripwire.
    pub(crate) last_alarm: Mutex<Option<Timestamp>>,
}

impl Agent {
    pub(crate) fn new(
        id: i64,
        name: String,
        channel: Channel,
        session: Option<Arc<Session>>,
    ) -> Self {
        Self {
            id,
            name,
            channel,
            contract: None,
            voice: None,
            has_looked: false,
            is_integration: false,
            expires: None,
            session,
            ended: watch::Sender::new(false),
            memory: Semaphore::new(limits::MEMORY_PER_TOKEN).into(),
            sockets: Semaphore::new(limits::SOCKETS_PER_TOKEN).into(),
            large_answers: Semaphore::new(limits::LARGE_ANSWERS_PER_TOKEN).into(),
            last_alarm: Mutex::default(),
        }
    }

    pub(crate) fn held_to(self, contract: Option<Contract>) -> Self {
        Self { contract, ..self }
    }

    fn holding(token: Token) -> Self {
        let channel = match token.mode {
            Mode::Act => Channel::ClientAct,
            Mode::Ask => Channel::ClientAsk,
            _ => Channel::ClientRead,
        };
        let agent = Self::new(token.id, token.name, channel, None);
        agent.ended.send_replace(token.revoked.is_some());
        Self { expires: token.expires, is_integration: token.mode == Mode::Integration, ..agent }
    }

    pub(crate) fn check(&self) -> Result<(), Stop> {
        match !*self.ended.borrow() && self.expires.is_none_or(|end| Timestamp::now() < end) {
            true => Ok(()),
            false => Err(Stop::token_ended()),
        }
    }

    /// Waits until its token is revoked or expires.
    pub(crate) fn ended(&self) -> impl Future<Output = ()> + use<> {
        let mut ended = self.ended.subscribe();
        async move { drop(ended.wait_for(|ended| *ended).await) }
    }

    /// A place among its open requests, for one that takes `bytes` of memory more than a small one.
    pub(crate) fn slot(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Stop> {
        self.room(limits::MEMORY_PER_REQUEST + bytes)
    }

    pub(crate) fn room(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Stop> {
        let taken =
            self.memory.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        taken.map_err(|_| {
            let why = "This token has too many requests open, or too large ones. Wait for answers.";
            Stop::TooMany(why.into())
        })
    }
}

/// The tokens that have been used in this run, by id. One that is revoked stays revoked here even
/// if the disk was too full to record it.
#[derive(Default)]
pub(crate) struct Agents {
    by_id: Mutex<HashMap<i64, Arc<Agent>>>,
    by_secret: Mutex<HashMap<String, Arc<Agent>>>,
}

impl Agents {
    fn of(&self, token: Token) -> Arc<Agent> {
        lock(&self.by_id).entry(token.id).or_insert_with(|| Agent::holding(token).into()).clone()
    }

    pub(crate) fn add_session(&self, secret: String, agent: Arc<Agent>) {
        lock(&self.by_secret).insert(secret, agent);
    }

    pub(crate) fn remove_session(&self, id: i64) {
        lock(&self.by_secret).retain(|_, agent| agent.id != id);
    }
}

impl Core {
    pub(crate) fn sign_in(&self, secret: &str) -> Result<Arc<Agent>, Stop> {
        let why = "This token is for brAIn's integration. An agent needs one of its own.";
        Some(self.holder_of(secret)?)
            .filter(|it| !it.is_integration)
            .ok_or_else(|| Stop::BadToken(why.into()))
    }

    pub(crate) fn holder_of(&self, secret: &str) -> Result<Arc<Agent>, Stop> {
        let known = lock(&self.agents.by_secret).get(secret).cloned();
        let agent = match known {
            Some(agent) => agent,
            None => {
                let stored = self.journal.store().token(secret).map_err(|error| {
                    Stop::Unavailable(format!("brAIn can't read its tokens: {error}."))
                })?;
                let agent = self.agents.of(stored.ok_or_else(Stop::unknown_token)?);
                lock(&self.agents.by_secret).insert(secret.into(), agent.clone());
                agent
            }
        };
        agent.check().map(|()| agent)
    }

    pub(crate) fn revoke(&self, id: i64) -> Result<(), StoreError> {
        let token = self.journal.store().tokens()?.into_iter().find(|token| token.id == id);
        token.into_iter().for_each(|token| self.end(&self.agents.of(token)));
        self.journal.store().revoke_token(id, Timestamp::now())
    }

    /// Ends those that have expired, or were revoked in the store alone.
    pub(crate) fn end_lapsed_tokens(&self) {
        let (tokens, now) = (self.journal.store().tokens().unwrap_or_default(), Timestamp::now());
        for token in tokens.iter().filter(|token| !token.works_at(now)) {
            let agent = lock(&self.agents.by_id).get(&token.id).cloned();
            agent.iter().filter(|agent| !*agent.ended.borrow()).for_each(|agent| self.end(agent));
        }
    }

    pub(crate) fn end(&self, agent: &Agent) {
        agent.ended.send_replace(true);
        self.withdraw_cards(agent.id);
    }
}
