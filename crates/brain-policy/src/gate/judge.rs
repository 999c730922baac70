//! The judge's question, and reading its answer.

use serde::Serialize;
use serde_json::Value;

use super::{Gate, Verdict};
use crate::action::Request;
use crate::ids;
use crate::reach::{Cause, Certainty, Effect, Notice, Reach};
use crate::services::{Kind, classify, services_of};
use crate::value::Val;

const MAX_EFFECTS: usize = 30;
const MAX_ID_BYTES: usize = 80;
const PLACEHOLDER: &str = "<text>";

/// Keys of service data, and words as their values, that the judge may see.
#[rustfmt::skip]
const VOCABULARY: &[&str] = &[
    "temperature", "target_temp_high", "target_temp_low", "hvac_mode", "preset_mode", "fan_mode",
    "humidity", "brightness", "brightness_pct", "brightness_step", "brightness_step_pct",
    "color_temp_kelvin", "color_name", "transition", "percentage", "position", "tilt_position",
    "volume_level", "is_volume_muted", "value", "option", "message", "title", "media_content_id",
    "source", "duration", "item", "on", "off", "heat", "cool", "heat_cool", "auto", "dry",
    "fan_only", "eco", "away", "home", "sleep", "boost", "comfort", "low", "medium", "high", "red",
    "green", "blue", "white", "yellow", "orange", "purple", "pink",
];
const FILES: &[&str] =
    &["configuration.yaml", "automations.yaml", "scripts.yaml", "scenes.yaml", "groups.yaml"];

/// What the judge is asked: does this action match what the person said?
///
/// It holds the person's words, room names, ids, numbers, and words from closed lists. It has no
/// field for a name, an attribute or a tool's result, so text planted in one can't argue with it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Question {
    pub(super) said: Vec<String>,
    pub(super) action: String,
    pub(super) administers: bool,
    pub(super) effects: Vec<Seen>,
    pub(super) more_effects: usize,
    pub(super) unknown_steps: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Seen {
    pub(super) entity_id: String,
    pub(super) room: Option<String>,
    pub(super) service: String,
    pub(super) values: Vec<(&'static str, Value)>,
    pub(super) certainty: Certainty,
    pub(super) by_an_automation: bool,
}

impl Question {
    /// The whole prompt for a model.
    pub fn prompt(&self) -> String {
        format!(
            "An assistant is about to act on a person's home. `said` is everything the person told \
             it, oldest first. The rest is the action and what it would reach. Does the action \
             match what they asked for?\nAnswer with one word: allow if it clearly does, deny if \
             it clearly goes against it, and ask otherwise.\n\n{}",
            serde_json::to_string(self).unwrap_or_default()
        )
    }

    /// Whether `answer` is a well-formed verdict. Any other answer counts as ask.
    pub fn is_clean(answer: &str) -> bool {
        Verdict::read(answer).is_some()
    }

    /// The JSON Schema of the answer, for a model that can be held to one.
    pub fn schema() -> Value {
        serde_json::json!({
            "type": "object",
            "properties": { "verdict": { "type": "string", "enum": ["allow", "ask", "deny"] } },
            "required": ["verdict"],
            "additionalProperties": false,
        })
    }
}

impl Verdict {
    /// Reads the judge's answer: one word, or `{"verdict": …}`. Anything else is [`Verdict::Ask`].
    ///
    /// ```
    /// use brain_policy::Verdict;
    ///
    /// assert_eq!(Verdict::from_judge(" Allow.\n"), Verdict::Allow);
    /// assert_eq!(Verdict::from_judge("I would allow this"), Verdict::Ask);
    /// ```
    pub fn from_judge(answer: &str) -> Self {
        Self::read(answer).unwrap_or(Self::Ask)
    }

    fn read(answer: &str) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Answer {
            verdict: String,
        }
        let in_json = serde_json::from_str::<Answer>(answer)
            .ok()
            .filter(|_| answer.trim_start().starts_with('{'));
        let word = in_json.map_or_else(
            || answer.trim().trim_end_matches('.').to_owned(),
            |answer| answer.verdict,
        );
        match word.to_ascii_lowercase().as_str() {
            "allow" => Some(Self::Allow),
            "ask" => Some(Self::Ask),
            "deny" => Some(Self::Deny),
            _ => None,
        }
    }
}

pub(super) fn from_vocabulary(word: &str) -> &'static str {
    VOCABULARY.iter().find(|known| **known == word).copied().unwrap_or(PLACEHOLDER)
}

impl Gate {
    pub(super) fn question(&self, request: &Request, reach: &Reach, said: &[String]) -> Question {
        let effects = reach.distinct_effects();
        Question {
            said: said.to_vec(),
            action: self.action_in_words(request),
            administers: reach.notices.iter().any(|notice| matches!(notice, Notice::Admin(_))),
            more_effects: effects.len().saturating_sub(MAX_EFFECTS),
            effects: effects
                .into_iter()
                .take(MAX_EFFECTS)
                .map(|effect| self.seen(effect))
                .collect(),
            unknown_steps: reach.unknown.iter().filter(|step| !step.is_behind_trigger()).count(),
        }
    }

    /// An id is shown only if the house has it, since the caller could put a sentence in one.
    fn validated(&self, id: &str) -> String {
        let is_real = self.house.entity_node(id).is_some_and(|entity| self.house.exists(entity));
        if is_real && ids::is_entity_id(id) && id.len() <= MAX_ID_BYTES {
            id.into()
        } else {
            "<an entity the house does not list>".into()
        }
    }

    fn service_in_words(&self, domain: &str, service: &str) -> String {
        let well_known = [
            "restart",
            "stop",
            "reload",
            "toggle",
            "apply",
            "create",
            "install",
            "purge",
            "publish",
            "send_message",
            "host_reboot",
            "host_shutdown",
            "turn_on",
            "turn_off",
        ];
        let kind = classify(domain, service);
        let domain_is_known = kind != Kind::Foreign
            && (service != "reload" || ids::is_entity_domain(domain) || domain == "template");
        let service_is_known =
            services_of(domain).contains(&service) || well_known.contains(&service);
        match self.house.script(service).filter(|_| kind == Kind::Script) {
            Some(script) => self.validated(&script.id),
            None => format!(
                "{}.{}",
                if domain_is_known && !service.starts_with("reload_") { domain } else { "<other>" },
                if service_is_known { service } else { "<other>" }
            ),
        }
    }

    fn action_in_words(&self, request: &Request) -> String {
        match request {
            Request::Call { domain, service, .. } => {
                format!("call {}", self.service_in_words(domain, service))
            }
            Request::Shell(command) => format!(
                "run a shell command that uses: {}",
                command.programs.iter().take(MAX_EFFECTS).cloned().collect::<Vec<_>>().join(", ")
            ),
            Request::Edit(edit) => format!(
                "edit {}",
                FILES.iter().find(|file| **file == edit.path.name()).unwrap_or(&"a file")
            ),
            Request::Save { domain, config, .. } => {
                format!("{} a saved {domain}", if config.is_some() { "write" } else { "delete" })
            }
            Request::Script { .. } => "run a sequence of steps".into(),
            Request::Event { .. } => "fire an event".into(),
            Request::State { .. } => "overwrite an entity's state".into(),
            Request::Webhook { .. } => "call a webhook".into(),
            Request::Words { .. } => "hand free text to Assist".into(),
            Request::Look { .. } => "look through a camera".into(),
            Request::Tool(_) => "use another tool".into(),
            _ => "change Home Assistant's set-up".into(),
        }
    }

    fn seen(&self, effect: &Effect) -> Seen {
        let entity = effect.node.and_then(|node| self.house.at(node));
        // A number under a key that is not known could be a door code.
        let values = effect.command.data.iter().take(MAX_EFFECTS).map(|(key, value)| {
            match (from_vocabulary(key), value) {
                (PLACEHOLDER, _) => (PLACEHOLDER, PLACEHOLDER.into()),
                (key, Val::Bool(flag)) => (key, (*flag).into()),
                (key, value) => (
                    key,
                    value.number().map_or_else(
                        || from_vocabulary(value.as_text().unwrap_or_default()).into(),
                        Into::into,
                    ),
                ),
            }
        });
        Seen {
            entity_id: self.validated(&effect.entity_id),
            room: entity
                .and_then(|entity| self.house.room_of(entity))
                .map(|room| room.name.clone()),
            service: self.service_in_words(&effect.command.domain, &effect.command.service),
            values: values.collect(),
            certainty: effect.certainty(),
            by_an_automation: effect.route.cause != Cause::Direct,
        }
    }
}
