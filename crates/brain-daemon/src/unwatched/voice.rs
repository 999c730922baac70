//! One turn of a voice agent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::{ApiRequest, Decision, Speaker, VoiceAgent};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::mcp::envelope;
use crate::record::{ROW_BYTES, clipped};
use crate::sessions::Opening;
use crate::{Core, lock};

const TURN_TIME: Duration = Duration::from_secs(180);
const MANNER: &str = "You are a voice assistant, and your last words are spoken aloud. Answer in the \
speaker's language, in one or two plain sentences, with no Markdown and no entity ids.";

/// What the integration sends.
#[derive(Deserialize)]
pub(super) struct Heard {
    text: String,
    agent: VoiceAgent,
    speaker: Speaker,
    /// The id of the satellite's area.
    room: Option<String>,
    /// What the automation that began the conversation says about it.
    background: Option<String>,
    resumes: Option<i64>,
}

/// A voice agent's limits, and what it has run into in this turn.
pub(crate) struct Voice {
    pub(crate) blocked_services: Vec<String>,
    turn: Mutex<Turn>,
}

/// What came of the steps of one turn.
#[derive(Default)]
struct Turn {
    has_changed: bool,
    /// The sentence for a read that was refused, while nothing has gone through since.
    refused_read: Option<&'static str>,
    /// The sentence for each change that was refused, with its action if another form of that may pass.
    refused_changes: Vec<(&'static str, Option<String>)>,
}

impl Turn {
    /// What must be said in place of the model's words, which may claim too much.
    fn refusal(&self) -> Option<String> {
        let change = self.refused_changes.last().map(|(sentence, _)| *sentence);
        if !self.has_changed {
            return change.or(self.refused_read).map(Into::into);
        }
        let why = change?.split_once(", because ").map(|(_, why)| format!(", because {why}"));
        Some(format!("I did only part of that{}", why.as_deref().unwrap_or(".")))
    }
}

impl Agent {
    /// `request` is `None` for a command or a file.
    pub(crate) fn was_refused(&self, decision: &Decision, request: Option<&ApiRequest>) {
        let Some(mut turn) = self.voice.as_ref().map(|voice| lock(&voice.turn)) else { return };
        if request.is_some_and(ApiRequest::is_read) {
            turn.refused_read = Some(decision.spoken);
            return;
        }
        let by_place = request.filter(|it| it.targets().iter().all(|target| !target.contains('.')));
        turn.refused_changes.push((decision.spoken, by_place.map(ApiRequest::what)));
    }

    /// A call on a room that was refused is made good by the same call on named entities.
    pub(crate) fn was_let_through(&self, is_read: bool, what: &str) {
        let Some(mut turn) = self.voice.as_ref().map(|voice| lock(&voice.turn)) else { return };
        (turn.refused_read, turn.has_changed) = (None, turn.has_changed || !is_read);
        let verb = what.rsplit('.').next();
        turn.refused_changes
            .retain(|(_, action)| action.as_ref().is_none_or(|it| it.rsplit('.').next() != verb));
    }
}

impl Core {
    pub(super) async fn answer_aloud(self: &Arc<Self>, heard: Heard) -> Result<Value, String> {
        let Heard { text, agent, speaker, room, background, resumes } = heard;
        let channel = agent.channel_for(speaker);
        let earlier = resumes.and_then(|id| self.journal.store().conversation(id).ok()?);
        // What was said on a wider channel is not for this speaker.
        let earlier =
            earlier.filter(|it| it.channel == channel.to_string() && !text.trim().is_empty());
        let conversation = earlier.map_or_else(|| self.begin_with(channel, &text), Ok)?;
        let id = conversation.id;
        let mut manner = MANNER.to_owned();
        if room.is_some() || background.is_some() {
            let about = json!({ "speaker_is_in": room, "background": background.map(|it| clipped(it, ROW_BYTES)) });
            manner += &format!(" {}", envelope(&about));
        }
        let voice =
            Arc::new(Voice { blocked_services: agent.blocked_services, turn: Mutex::default() });
        let opening = Opening {
            channel,
            conversation: Some(conversation),
            manner,
            voice: Some(voice.clone()),
            ..Opening::default()
        };
        let answering =
            tokio::time::timeout(TURN_TIME, self.run_claude(opening, text.clone(), text));
        let answered = answering.await.map_err(|_| "Claude took too long")??;
        let refusal = lock(&voice.turn).refusal();
        Ok(json!({ "conversation": id, "speech": refusal.unwrap_or(answered.words) }))
    }
}
