//! One turn of a voice agent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brain_policy::internal::{names_no_entity, service_called, spoken_after_partial_success};
use brain_policy::{ApiRequest, Speaker, Step, Verdict, VoiceAgent};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::limits::ROW_BYTES;
use crate::base::text::{envelope, truncated};
use crate::base::{AgentEvent, ConversationId, Decided, Observer, lock};
use crate::sessions::{Chats, Prompt, SessionError, SessionOptions};

const TURN_TIME: Duration = Duration::from_secs(180);
const SYSTEM_PROMPT: &str = "You are a voice assistant, and your last words are spoken aloud. \
    Answer in the speaker's language, in one or two plain sentences, with no Markdown and no \
    entity ids.";

const CUT_SHORT: &str =
    "I changed something, but then ran into a problem, so I may not have finished.";

/// What the integration sends.
#[derive(Deserialize)]
pub(crate) struct Utterance {
    text: String,
    agent: VoiceAgent,
    speaker: Speaker,
    /// The id of the satellite's area.
    room: Option<String>,
    /// What the automation that began the conversation says about it.
    background: Option<String>,
    resumes: Option<i64>,
}

#[derive(Serialize)]
pub(crate) struct SpokenAnswer {
    conversation: i64,
    speech: String,
}

struct RefusedChange {
    sentence: &'static str,
    sentence_after_partial_success: &'static str,
    /// For a call on a whole room, its action without the domain. The same call on named entities
    /// makes up for it.
    retried_by: Option<String>,
}

/// What came of the requests of one turn.
#[derive(Default)]
struct Outcomes {
    has_changed: bool,
    /// The sentence for a read that was refused, while nothing has gone through since.
    refused_read: Option<&'static str>,
    refused_changes: Vec<RefusedChange>,
}

fn action_of(request: &ApiRequest) -> Option<&str> {
    service_called(request).map(|(_, action)| action)
}

impl Outcomes {
    fn allowed(&mut self, Decided { api_request, decision, .. }: Decided<'_>) {
        self.refused_read = None;
        self.has_changed |= decision.step != Step::Read;
        if let Some(action) = api_request.and_then(action_of) {
            self.refused_changes.retain(|refused| refused.retried_by.as_deref() != Some(action));
        }
    }

    fn refused(&mut self, Decided { api_request, decision, .. }: Decided<'_>) {
        if api_request.is_some_and(ApiRequest::is_read) {
            self.refused_read = Some(decision.spoken);
            return;
        }
        let on_a_place = api_request.filter(|request| names_no_entity(request));
        self.refused_changes.push(RefusedChange {
            sentence: decision.spoken,
            sentence_after_partial_success: spoken_after_partial_success(decision),
            retried_by: on_a_place.and_then(action_of).map(Into::into),
        });
    }

    /// What must be said in place of the model's words, which may claim too much.
    fn refusal(&self) -> Option<&'static str> {
        match self.refused_changes.last() {
            Some(refused) if self.has_changed => Some(refused.sentence_after_partial_success),
            Some(refused) => Some(refused.sentence),
            None if self.has_changed => None,
            None => self.refused_read,
        }
    }
}

#[derive(Default)]
struct TurnObserver(Mutex<Outcomes>);

impl Observer for TurnObserver {
    fn observe(&self, event: AgentEvent<'_>) {
        match event {
            AgentEvent::Allowed(decided) => lock(&self.0).allowed(decided),
            AgentEvent::Refused(decided) if decided.decision.verdict == Verdict::Deny => {
                lock(&self.0).refused(decided);
            }
            AgentEvent::Undecided(decided) => lock(&self.0).refused(decided),
            _ => {}
        }
    }
}

pub(crate) async fn answer_aloud(
    chats: &Arc<Chats>,
    utterance: Utterance,
) -> Result<SpokenAnswer, SessionError> {
    let Utterance { text, agent, speaker, room, background, resumes } = utterance;
    let channel = agent.channel_for(speaker);
    let earlier = resumes.and_then(|id| chats.conversations.find(ConversationId(id)).ok());
    let conversation = match earlier {
        // What was said on a wider channel is not for this speaker.
        Some(earlier) if earlier.channel.parse() == Ok(channel) && !text.trim().is_empty() => {
            earlier
        }
        _ => chats.conversations.begin_with(channel, &text)?,
    };
    let id = conversation.id;
    let observer = Arc::new(TurnObserver::default());
    let mut options = SessionOptions::new(channel, conversation);
    options.restrictions.blocked_services = Some(agent.blocked_services);
    options.observers.push(observer.clone());
    options.system_prompt = SYSTEM_PROMPT.into();
    if room.is_some() || background.is_some() {
        let background = background.map(|text| truncated(text, ROW_BYTES));
        let setting = json!({ "speaker_is_in": room, "background": background });
        options.system_prompt += &format!(" {}", envelope(&setting));
    }
    let answering = tokio::time::timeout(TURN_TIME, chats.run(options, Prompt::plain(text)));
    let answer = answering.await.unwrap_or(Err(SessionError::TimedOut));
    let outcomes = lock(&observer.0);
    let speech = match answer {
        Ok(answer) => outcomes.refusal().map_or(answer.words, Into::into),
        // "Could not answer" would let the speaker think that nothing has happened.
        Err(error) if outcomes.has_changed => {
            tracing::warn!("A voice agent stopped after it had made a change: {error}.");
            CUT_SHORT.into()
        }
        Err(error) => return Err(error),
    };
    Ok(SpokenAnswer { conversation: id, speech })
}
