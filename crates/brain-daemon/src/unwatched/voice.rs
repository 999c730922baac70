//! One turn of a voice agent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::{Decision, Speaker, VoiceAgent};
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
    /// The sentence for the refusal that still stands, and whether that was of a read.
    refusal: Mutex<Option<(&'static str, bool)>>,
}

impl Agent {
    pub(crate) fn was_refused(&self, decision: &Decision, is_read: bool) {
        if let Some(voice) = &self.voice {
            let mut refusal = lock(&voice.refusal);
            if !is_read || refusal.is_none() {
                *refusal = Some((decision.spoken, is_read));
            }
        }
    }

    /// Once it has found a way that is allowed, such as naming a room's lights, a refusal is no answer.
    pub(crate) fn was_let_through(&self, is_read: bool) {
        if let Some(voice) = &self.voice {
            lock(&voice.refusal).take_if(|(_, was_read)| *was_read || !is_read);
        }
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
            Arc::new(Voice { blocked_services: agent.blocked_services, refusal: Mutex::default() });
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
        let refusal = lock(&voice.refusal).map(|(sentence, _)| sentence);
        Ok(json!({ "conversation": id, "speech": refusal.unwrap_or(&answered.words) }))
    }
}
