//! A message for Claude, and the events of its answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brain_agent::internal::ToolResult;
use brain_policy::{Channel, Step};
use brain_store::{CardStatus, Outcome};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::error::SessionError;
use super::service_faults::needs_sign_in;
use crate::base::limits::ROW_BYTES;
use crate::base::text::truncated;
use crate::base::{AgentEvent, Decided, Observer, RowId, lock};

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
        /// What its [`ToolEnded`](Self::ToolEnded) names it by. `None` if it was refused.
        call: Option<String>,
        /// The card that let it through or refused it.
        card: Option<i64>,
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
    /// What came of a tool that was let through. Each has one of these before the answer ends.
    #[non_exhaustive]
    ToolEnded {
        /// As in its [`Tool`](Self::Tool).
        call: String,
        /// A command that goes on in the background is `Sent`, and an edit that is only in the
        /// draft is `Held`.
        outcome: Outcome,
        /// More about it, such as Home Assistant's error or a command's exit status.
        detail: Option<String>,
    },
    /// The model's service is failing or silent, and the answer is still under way.
    #[non_exhaustive]
    Trouble {
        /// What is wrong, in words for the owner. `None` once the service answers again.
        text: Option<String>,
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
        /// The same in words for the owner, if they need to know.
        headline: Option<String>,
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
        /// Whether signing Claude Code in may mend that.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        needs_sign_in: bool,
    },
}

impl ChatEvent {
    pub(super) fn ended(answer: &Result<String, SessionError>) -> Self {
        let error = answer.as_ref().err();
        Self::Ended {
            answer: answer.as_deref().unwrap_or_default().into(),
            error: error.map(ToString::to_string),
            needs_sign_in: matches!(error, Some(SessionError::Service(it)) if needs_sign_in(*it)),
        }
    }

    /// The end of the tool use `call`, as Claude Code has reported it.
    pub(super) fn tool_ended(call: String, result: ToolResult) -> Self {
        let (outcome, detail) = match result {
            ToolResult::Done => (Outcome::Done, None),
            ToolResult::Background => (Outcome::Sent, None),
            ToolResult::Exited(status) => {
                (Outcome::Failed, Some(format!("It exited with status {status}.")))
            }
            ToolResult::Failed(words) => {
                (Outcome::Failed, Some(truncated(words, ROW_BYTES)).filter(|it| !it.is_empty()))
            }
        };
        Self::ToolEnded { call, outcome, detail }
    }

    fn tool(decided: Decided<'_>, refused: Option<String>) -> Self {
        let row = decided.row;
        Self::Tool {
            call: call_name(decided).filter(|_| refused.is_none()),
            card: row.card,
            what: row.asked.what.clone(),
            targets: row.asked.targets.clone(),
            headline: row.asked.headline.clone(),
            why: refused.as_ref().map(|_| row.asked.why.clone()),
            refused,
        }
    }
}

/// `None` if neither Claude Code nor the journal will report on the request.
fn call_name(Decided { tool_use, row, .. }: Decided<'_>) -> Option<String> {
    tool_use.map(Into::into).or_else(|| (row.id != 0).then(|| format!("row {}", row.id)))
}

/// Where a session puts its chat's events.
#[derive(Clone)]
pub(crate) struct ChatSender {
    events: mpsc::Sender<ChatEvent>,
    /// The calls whose outcome is to come from the journal, by their rows.
    calls: Arc<Mutex<HashMap<RowId, String>>>,
}

impl ChatSender {
    pub(super) fn new(events: mpsc::Sender<ChatEvent>) -> Self {
        Self { events, calls: Arc::default() }
    }

    /// A command's outcome is left to Claude Code, which also knows its exit status.
    fn expect_outcome(&self, decided: Decided<'_>) {
        let is_journalled = decided.row.id != 0 && decided.row.asked.what != "shell";
        if let Some(call) = call_name(decided).filter(|_| is_journalled) {
            lock(&self.calls).insert(RowId(decided.row.id), call);
        }
    }

    /// A listener that has fallen far behind misses `event`. `brain cards` and `brain log` have it.
    pub(super) fn show(&self, event: ChatEvent) {
        self.events.try_send(event).ok();
    }

    /// Waits for room, since no piece of the answer may be lost.
    pub(super) async fn send(&self, event: ChatEvent) {
        self.events.send(event).await.ok();
    }

    /// Waits until nobody listens, which means that the answer is interrupted.
    pub(super) async fn closed(&self) {
        self.events.closed().await;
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
            AgentEvent::Allowed(decided) => {
                self.expect_outcome(decided);
                ChatEvent::tool(decided, None)
            }
            AgentEvent::Ended(row, outcome, detail) => {
                let Some(call) = lock(&self.calls).remove(&row) else { return };
                ChatEvent::ToolEnded { call, outcome, detail: detail.map(Into::into) }
            }
            AgentEvent::Refused(decided) | AgentEvent::Undecided(decided) => {
                let reason = decided.row.detail.as_ref().unwrap_or(&decided.row.asked.reason);
                ChatEvent::tool(decided, Some(reason.clone()))
            }
            AgentEvent::CardRaised(id) => ChatEvent::Card { id: id.0 },
            AgentEvent::CardEnded(id, status) => ChatEvent::CardEnded { id: id.0, status },
            AgentEvent::Notice { text, headline } => {
                ChatEvent::Note { text: text.into(), headline: headline.map(Into::into) }
            }
        });
    }
}
