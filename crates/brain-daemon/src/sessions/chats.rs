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
use super::process::Exchange;
use super::registry::Sessions;
use super::session::SessionOptions;
use super::transcript::TranscriptWriter;
use crate::base::{ConversationId, Database, lock};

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

type Listener = mpsc::Sender<ChatEvent>;

pub(crate) struct Chats {
    pub(crate) conversations: Conversations,
    sessions: Arc<Sessions>,
    database: Arc<Database>,
    /// For each conversation in which Claude is answering, what interrupts it.
    answering: Mutex<HashMap<ConversationId, CancellationToken>>,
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
        if let Some(interruption) = lock(&self.answering).get(&conversation) {
            interruption.cancel();
        }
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
        let interruption = match lock(&self.answering).entry(id) {
            Entry::Vacant(free) => free.insert(CancellationToken::new()).clone(),
            Entry::Occupied(_) => return Err(SessionError::StillAnswering(options.channel, id)),
        };
        let chats = self.clone();
        let answering = tokio::spawn(async move {
            let transcript = TranscriptWriter::new(chats.database.clone(), id);
            let mut relay = Relay { transcript, listener, interruption };
            relay.transcript.write(&ChatEvent::Said { text: prompt.shown });
            let (sender, events) = Self::listener();
            let answering = chats.answer(id, options, &prompt.sent, ChatSender(sender));
            let answer = relay.follow(answering, events).await;
            lock(&chats.answering).remove(&id);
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

/// Takes an answer's events to the transcript and to the listener.
struct Relay {
    transcript: TranscriptWriter,
    listener: Option<Listener>,
    interruption: CancellationToken,
}

impl Relay {
    async fn follow(
        &mut self,
        answering: impl Future<Output = Result<String, SessionError>>,
        mut events: mpsc::Receiver<ChatEvent>,
    ) -> Result<String, SessionError> {
        let mut answering = std::pin::pin!(answering);
        loop {
            tokio::select! {
                Some(event) = events.recv() => self.pass_on(event).await,
                () = self.transcript.flush_when_due() => {}
                answer = &mut answering => {
                    while let Ok(event) = events.try_recv() {
                        self.pass_on(event).await;
                    }
                    return answer;
                }
                () = self.interruption.cancelled() => break,
                () = until_gone(self.listener.as_ref()) => break,
            }
        }
        // This is what tells the session to stop. It still has to close before the answer is over.
        events.close();
        answering.await.ok();
        Err(SessionError::Interrupted)
    }

    async fn pass_on(&mut self, event: ChatEvent) {
        self.transcript.write(&event);
        if let Some(listener) = &self.listener {
            listener.send(event).await.ok();
        }
    }
}

async fn until_gone(listener: Option<&Listener>) {
    match listener {
        Some(listener) => listener.closed().await,
        None => std::future::pending().await,
    }
}
