//! Taking an answer's events to the transcript and to whoever is listening.

use brain_store::Outcome;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::error::SessionError;
use super::events::ChatEvent;
use super::transcript::TranscriptWriter;

pub(super) type Listener = mpsc::Sender<ChatEvent>;

pub(super) struct Relay {
    transcript: TranscriptWriter,
    listener: Option<Listener>,
    interruption: CancellationToken,
    /// The calls that were shown, and whose outcome has not been.
    open_calls: Vec<String>,
}

impl Relay {
    pub(super) fn new(
        transcript: TranscriptWriter,
        listener: Option<Listener>,
        interruption: CancellationToken,
    ) -> Self {
        Self { transcript, listener, interruption, open_calls: Vec::new() }
    }

    /// Passes `events` on until the answer is over. By then each call has had one outcome.
    pub(super) async fn follow(
        &mut self,
        answering: impl Future<Output = Result<String, SessionError>>,
        mut events: mpsc::Receiver<ChatEvent>,
    ) -> Result<String, SessionError> {
        let answer = self.until_answered(answering, &mut events).await;
        while let Ok(event) = events.try_recv() {
            self.pass_on(event).await;
        }
        for call in self.open_calls.clone() {
            let detail = Some("The answer ended before this did.".into());
            self.pass_on(ChatEvent::ToolEnded { call, outcome: Outcome::Unknown, detail }).await;
        }
        answer
    }

    async fn until_answered(
        &mut self,
        answering: impl Future<Output = Result<String, SessionError>>,
        events: &mut mpsc::Receiver<ChatEvent>,
    ) -> Result<String, SessionError> {
        let mut answering = std::pin::pin!(answering);
        loop {
            tokio::select! {
                Some(event) = events.recv() => self.pass_on(event).await,
                () = self.transcript.flush_when_due() => {}
                answer = &mut answering => return answer,
                () = self.interruption.cancelled() => break,
                () = until_gone(self.listener.as_ref()) => break,
            }
        }
        // This is what tells the session to stop. It still has to close before the answer is over.
        events.close();
        answering.await.ok();
        Err(SessionError::Interrupted)
    }

    pub(super) async fn pass_on(&mut self, event: ChatEvent) {
        match &event {
            ChatEvent::Tool { call: Some(call), .. } if !self.open_calls.contains(call) => {
                self.open_calls.push(call.clone());
            }
            // Both the journal and Claude Code may report on a call. The journal knows more, and
            // comes first.
            ChatEvent::ToolEnded { call, .. } if !self.open_calls.contains(call) => return,
            ChatEvent::ToolEnded { call, .. } => self.open_calls.retain(|open| open != call),
            _ => {}
        }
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
