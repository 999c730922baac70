//! Having Claude answer a message, and passing the answer to whoever is listening.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use brain_agent::message_line;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::conversations::Conversations;
use super::error::SessionError;
use super::events::{ChatEvent, ChatSender, Message};
use super::process::{Exchange, forget};
use super::registry::Sessions;
use super::relay::{Listener, Relay};
use super::session::SessionOptions;
use super::transcript::TranscriptWriter;
use crate::base::{ConversationId, Database, Topic, lock};

const MAX_QUEUED_EVENTS: usize = 1_024;

/// One message for Claude.
pub(crate) struct Prompt {
    /// What the transcript shows.
    pub(crate) shown: String,
    /// What Claude gets.
    pub(crate) sent: String,
}

impl Prompt {
    pub(crate) fn plain(text: String) -> Self {
        Self { shown: text.clone(), sent: text }
    }
}

/// What came of a prompt.
pub(crate) struct Answer {
    /// Claude's last words.
    pub(crate) words: String,
    /// The reason for each thing that it was not permitted.
    pub(crate) refusals: Vec<String>,
}

/// An answer that is under way.
#[derive(Clone, Default)]
struct Answering {
    interruption: CancellationToken,
    /// It is cancelled once the session has closed.
    over: CancellationToken,
}

pub(crate) struct Chats {
    pub(crate) conversations: Conversations,
    sessions: Arc<Sessions>,
    database: Arc<Database>,
    answering: Mutex<HashMap<ConversationId, Answering>>,
}

impl Chats {
    pub(crate) fn new(sessions: Arc<Sessions>) -> Self {
        let conversations = sessions.conversations.clone();
        let database = conversations.database.clone();
        Self { conversations, sessions, database, answering: Mutex::default() }
    }

    /// A channel for an answer's events. Dropping its receiver interrupts the answer.
    pub(crate) fn listener() -> (Listener, mpsc::Receiver<ChatEvent>) {
        mpsc::channel(MAX_QUEUED_EVENTS)
    }

    /// Starts the answer to a person's message.
    pub(crate) fn send(
        self: &Arc<Self>,
        message: Message,
        listener: Option<Listener>,
    ) -> Result<ConversationId, SessionError> {
        let (channel, conversation) = self.conversations.for_message(&message)?;
        self.start(
            SessionOptions::new(channel, conversation),
            Prompt::plain(message.text),
            listener,
        )
    }

    /// Starts an answer, which goes on in the background.
    pub(crate) fn start(
        self: &Arc<Self>,
        options: SessionOptions,
        prompt: Prompt,
        listener: Option<Listener>,
    ) -> Result<ConversationId, SessionError> {
        self.spawn(options, prompt, listener).map(|(id, _)| id)
    }

    /// Runs Claude on a prompt, with nobody watching. Dropping the wait interrupts it.
    pub(crate) async fn run(
        self: &Arc<Self>,
        options: SessionOptions,
        prompt: Prompt,
    ) -> Result<Answer, SessionError> {
        let (listener, mut events) = Self::listener();
        let (_, answering) = self.spawn(options, prompt, Some(listener))?;
        let mut refusals = Vec::new();
        while let Some(event) = events.recv().await {
            if let ChatEvent::Tool { refused: Some(reason), .. } = event {
                refusals.push(reason);
            }
        }
        let words = answering.await.unwrap_or(Err(SessionError::Interrupted))?;
        Ok(Answer { words, refusals })
    }

    /// As [`Self::run`], until `stop` is cancelled. It then interrupts Claude, and returns only when
    /// the session has closed and can change nothing more.
    pub(crate) async fn run_until(
        self: &Arc<Self>,
        options: SessionOptions,
        prompt: Prompt,
        stop: &CancellationToken,
    ) -> Result<Answer, SessionError> {
        let id = ConversationId(options.conversation.as_ref().map_or(0, |it| it.id));
        let mut running = std::pin::pin!(self.run(options, prompt));
        tokio::select! {
            // The answer has to have begun before it can be interrupted.
            biased;
            answer = &mut running => return answer,
            () = stop.cancelled() => self.interrupt(id),
        }
        running.await
    }

    pub(crate) fn interrupt(&self, conversation: ConversationId) {
        if let Some(answering) = lock(&self.answering).get(&conversation) {
            answering.interruption.cancel();
        }
    }

    /// As [`Self::interrupt`], and waits until the conversation can take another message.
    pub(crate) async fn stop(&self, conversation: ConversationId) {
        let Some(answering) = lock(&self.answering).get(&conversation).cloned() else { return };
        answering.interruption.cancel();
        answering.over.cancelled().await;
    }

    pub(crate) async fn rename(&self, id: ConversationId, title: &str) -> Result<(), SessionError> {
        self.conversations.rename(id, title).await?;
        self.sessions.updates.announce(Topic::Chats);
        Ok(())
    }

    /// Deletes a conversation, and then what Claude Code keeps of it.
    pub(crate) async fn delete(&self, id: ConversationId) -> Result<(), SessionError> {
        let conversation = self.conversations.find(id)?;
        // Nothing is awaited between this check and the deletion, so no answer can begin there.
        if conversation.running.is_some() || lock(&self.answering).contains_key(&id) {
            return Err(SessionError::InUse);
        }
        self.conversations.delete(id)?;
        self.sessions.updates.announce(Topic::Chats);
        let Some(claude_id) = conversation.claude_id else { return Ok(()) };
        let forgetting = forget(&self.sessions.sandbox, &claude_id).await;
        forgetting.map_err(|error| SessionError::NotForgotten(error.to_string()))
    }

    /// The conversations in which Claude is answering.
    pub(crate) fn answering(&self) -> Vec<ConversationId> {
        lock(&self.answering).keys().copied().collect()
    }

    fn spawn(
        self: &Arc<Self>,
        options: SessionOptions,
        prompt: Prompt,
        listener: Option<Listener>,
    ) -> Result<(ConversationId, JoinHandle<Result<String, SessionError>>), SessionError> {
        let id = ConversationId(options.conversation.as_ref().map_or(0, |it| it.id));
        let Answering { interruption, over } = match lock(&self.answering).entry(id) {
            Entry::Vacant(free) => free.insert(Answering::default()).clone(),
            Entry::Occupied(_) => return Err(SessionError::StillAnswering(options.channel, id)),
        };
        let chats = self.clone();
        let answering = tokio::spawn(async move {
            let mut transcript = TranscriptWriter::new(chats.database.clone(), id);
            transcript.write(&ChatEvent::Said { text: prompt.shown });
            let mut relay = Relay::new(transcript, listener, interruption);
            let (sender, events) = Self::listener();
            let answering = chats.answer(id, options, &prompt.sent, ChatSender::new(sender));
            let answer = relay.follow(answering, events).await;
            lock(&chats.answering).remove(&id);
            over.cancel();
            relay.pass_on(ChatEvent::ended(&answer)).await;
            answer
        });
        Ok((id, answering))
    }

    async fn answer(
        &self,
        conversation: ConversationId,
        mut options: SessionOptions,
        text: &str,
        events: ChatSender,
    ) -> Result<String, SessionError> {
        options.events = Some(events.clone());
        let message = message_line(text, options.picture.as_ref());
        let (session, plan) = self.sessions.open(options).await?;
        session.show(ChatEvent::Began {
            conversation: conversation.0,
            confinement: plan.means().to_string(),
            switch: session.switch,
        });
        session.hear(text);
        let exchange = Exchange { sessions: &self.sessions, session: &session, events: &events };
        let answer = exchange.run(&plan, &message).await;
        self.sessions.close(&session).await;
        answer
    }
}
