//! A message for Claude, and the events of its answer.

use brain_policy::{Channel, Step};
use brain_store::CardStatus;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::error::SessionError;
use crate::base::{AgentEvent, Decided, Observer};

/// A message for Claude.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `chat`, `discuss` or `task`. A conversation that is resumed keeps its own.
    pub channel: String,
    /// The person's words.
    pub text: String,
    /// The conversation to go on with.
    pub resumes: Option<i64>,
    /// The finding that a new conversation is about, which makes it a discuss conversation.
    pub finding: Option<i64>,
}

impl Message {
    /// The first of a new conversation.
    pub fn new(channel: Channel, text: String) -> Self {
        Self { channel: channel.to_string(), text, resumes: None, finding: None }
    }
}

/// Something that happens while Claude answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChatEvent {
    /// The person's message. It is only in a transcript.
    #[non_exhaustive]
    Said {
        /// Their words.
        text: String,
    },
    /// Claude Code is starting.
    #[non_exhaustive]
    Began {
        /// The id to resume it by.
        conversation: i64,
        /// What confines it, in words.
        confinement: String,
        /// Whether the switch is on for this message.
        switch: bool,
    },
    /// The next piece of the answer.
    #[non_exhaustive]
    Text {
        /// It may end in the middle of a word.
        text: String,
    },
    /// The gate has let a tool through, or refused it.
    #[non_exhaustive]
    Tool {
        /// As in the journal.
        what: String,
        /// What it was aimed at.
        targets: Vec<String>,
        /// Why it was not permitted.
        refused: Option<String>,
        /// What it does, in the house's own names. It is empty in an old transcript.
        #[serde(default)]
        headline: String,
        /// Why it was not permitted, in words for the owner.
        #[serde(default)]
        why: Option<String>,
    },
    /// A card is waiting.
    #[non_exhaustive]
    Card {
        /// The card's number.
        id: i64,
    },
    /// A card is waiting no longer.
    #[non_exhaustive]
    CardEnded {
        /// The card's number.
        id: i64,
        /// How it ended.
        status: CardStatus,
    },
    /// What brAIn has told Claude, such as that a change was not published.
    #[non_exhaustive]
    Note {
        /// The text that Claude is given.
        text: String,
    },
    /// Claude offers a change. Taking it up only makes a plan.
    #[non_exhaustive]
    Offer {
        /// The finding that the plan would be for.
        finding: i64,
        /// In Claude's words.
        title: String,
        /// For [`FindingOrder::Plan`](crate::FindingOrder::Plan).
        steps: Vec<serde_json::Value>,
    },
    /// Claude has proposed a change, which is a finding with a plan.
    #[non_exhaustive]
    Proposal {
        /// The number of that finding.
        finding: i64,
        /// In Claude's words.
        title: String,
    },
    /// The last event.
    #[non_exhaustive]
    Ended {
        /// Claude's last words.
        answer: String,
        /// Why it stopped short.
        error: Option<String>,
    },
}

impl ChatEvent {
    pub(super) fn ended(answer: &Result<String, SessionError>) -> Self {
        match answer {
            Ok(words) => Self::Ended { answer: words.clone(), error: None },
            Err(error) => Self::Ended { answer: String::new(), error: Some(error.to_string()) },
        }
    }

    fn tool(Decided { row, .. }: Decided<'_>, refused: Option<String>) -> Self {
        let (headline, why) =
            (row.asked.headline.clone(), refused.as_ref().map(|_| row.asked.why.clone()));
        Self::Tool {
            what: row.asked.what.clone(),
            targets: row.asked.targets.clone(),
            refused,
            headline,
            why,
        }
    }
}

/// Where a session puts its chat's events.
#[derive(Clone)]
pub(crate) struct ChatSender(pub(super) mpsc::Sender<ChatEvent>);

impl ChatSender {
    /// A listener that has fallen far behind misses `event`. `brain cards` and `brain log` have it.
    pub(super) fn show(&self, event: ChatEvent) {
        self.0.try_send(event).ok();
    }

    /// Waits for room, since no piece of the answer may be lost.
    pub(super) async fn send(&self, event: ChatEvent) {
        self.0.send(event).await.ok();
    }

    /// Waits until nobody listens, which means that the answer is interrupted.
    pub(super) async fn closed(&self) {
        self.0.closed().await;
    }
}

impl Observer for ChatSender {
    fn observe(&self, event: AgentEvent<'_>) {
        self.show(match event {
            // The hook has shown the tool that makes this read, and one tool makes many.
            AgentEvent::Allowed(it)
                if it.api_request.is_some() && it.decision.step == Step::Read =>
            {
                return;
            }
            AgentEvent::Allowed(decided) => ChatEvent::tool(decided, None),
            AgentEvent::Refused(decided) => {
                let reason = decided.row.detail.as_ref().unwrap_or(&decided.row.asked.reason);
                ChatEvent::tool(decided, Some(reason.clone()))
            }
            AgentEvent::CardRaised(id) => ChatEvent::Card { id: id.0 },
            AgentEvent::CardEnded(id, status) => ChatEvent::CardEnded { id: id.0, status },
            AgentEvent::Notice(text) => ChatEvent::Note { text: text.into() },
        });
    }
}
