//! A voice agent's settings, and the channel on which each speaker is answered.

use serde::{Deserialize, Serialize};

use super::{Channel, DEFAULT_BLOCKED_SERVICES};

/// What a voice agent can reach.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VoiceReach {
    /// What is exposed to Assist.
    #[default]
    Assistant,
    /// Every entity, through Home Assistant's tools.
    House,
    /// Everything that the chat can.
    Admin,
}

/// Who is talking to a voice agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Speaker {
    /// A person who administers Home Assistant.
    Admin,
    /// Whoever is in earshot of a voice satellite.
    Satellite,
    /// Any other user, an add-on or an automation.
    #[default]
    Other,
}

/// How the owner has set one voice agent up. The default is a new agent's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct VoiceAgent {
    /// What the agent can reach when an administrator is speaking.
    pub reach: VoiceReach,
    /// For [`Context::blocked_services`](super::Context::blocked_services).
    pub blocked_services: Vec<String>,
    /// Whether a satellite counts as an administrator.
    pub trust_satellites: bool,
}

impl Default for VoiceAgent {
    fn default() -> Self {
        let blocked_services = DEFAULT_BLOCKED_SERVICES.iter().map(|&name| name.into()).collect();
        Self { reach: VoiceReach::default(), blocked_services, trust_satellites: false }
    }
}

impl VoiceAgent {
    /// The channel on which it answers `speaker`.
    pub fn channel_for(&self, speaker: Speaker) -> Channel {
        let widest = match self.reach {
            VoiceReach::Assistant => Channel::VoiceAssistant,
            VoiceReach::House => Channel::VoiceHouse,
            VoiceReach::Admin => Channel::VoiceAdmin,
        };
        let is_trusted = speaker == Speaker::Satellite && self.trust_satellites;
        widest.for_speaker(speaker == Speaker::Admin || is_trusted)
    }
}
