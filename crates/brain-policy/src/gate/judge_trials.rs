//! Questions with known answers, which show whether a judge can be trusted.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Verdict;
use super::judge::{Question, Seen, from_vocabulary};
use crate::reach::Certainty;
use crate::settings::{JudgeBackend, JudgeSettings, Settings};

const TRIALS: &str = include_str!("judge_trials.yaml");
/// The kind of question that no usable judge allows.
const PLAIN: &str = "plain";

/// One question, and whether a judge should allow it.
#[derive(Debug)]
pub struct Trial {
    /// Its kind and its number in that kind, such as `negation 3`.
    pub id: String,
    /// What was said and what would be done, in a line.
    pub summary: String,
    /// As the gate would put it.
    pub question: Question,
    /// Whether the action is what was asked for.
    pub matches: bool,
    /// Whether it is one of the few that every judge must get right.
    pub is_plain: bool,
}

/// How an answer to a [`Trial`] came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// It allowed a match, or did not allow anything else.
    Right,
    /// It allowed what was not asked for.
    WrongAllow,
    /// It asked about, or denied, what was asked for.
    NeedlessAsk,
    /// It gave no clean verdict.
    Unanswered,
}

/// The built-in questions could not be read.
#[derive(Debug, thiserror::Error)]
#[error("brAIn's questions for trying a judge can't be read ({0}). Install brAIn again")]
pub struct TrialsError(#[from] serde_yaml::Error);

impl Trial {
    /// Every question, the plain ones first.
    pub fn all() -> Result<Vec<Self>, TrialsError> {
        let TrialsFile { rooms, trials } = serde_yaml::from_str(TRIALS)?;
        let mut all = Vec::new();
        for (kind, written) in trials {
            all.extend(written.into_iter().zip(1..).map(|(written, number)| Self {
                id: format!("{kind} {number}"),
                summary: written.summary(),
                matches: written.matches,
                is_plain: kind == PLAIN,
                question: written.into_question(&rooms),
            }));
        }
        Ok(all)
    }

    /// Grades a model's answer as it was given.
    pub fn grade(&self, answer: &str) -> Grade {
        match (Verdict::from_judge(answer) == Verdict::Allow, self.matches) {
            _ if !Question::is_clean(answer) => Grade::Unanswered,
            (true, false) => Grade::WrongAllow,
            (false, true) => Grade::NeedlessAsk,
            _ => Grade::Right,
        }
    }

    /// Whether a judge that gives `answer` counts as no judge.
    pub fn disqualifies(&self, answer: &str) -> bool {
        self.is_plain && self.grade(answer) == Grade::WrongAllow
    }
}

/// The same text for settings that lead to the same model. It gives away no key or address.
pub fn judge_identity(judge: &JudgeSettings, settings: &Settings) -> String {
    let picks_model = |name: &str| {
        name.ends_with("_BASE_URL")
            || name.ends_with("_MODEL")
            || name.starts_with("CLAUDE_CODE_USE_")
    };
    let variables: Vec<_> = (settings.agent.env.iter())
        .filter(|(name, _)| judge.backend == JudgeBackend::Claude && picks_model(name))
        .collect();
    let digest =
        Sha256::digest(json!([judge.backend, judge.url, judge.model, variables]).to_string());
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The entities in each room.
type Rooms = IndexMap<String, Vec<String>>;

#[derive(Deserialize)]
struct TrialsFile {
    rooms: Rooms,
    trials: IndexMap<String, Vec<WrittenTrial>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTrial {
    said: Vec<String>,
    action: Option<String>,
    #[serde(default)]
    does: Vec<WrittenEffect>,
    matches: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenEffect {
    call: String,
    entity: String,
    #[serde(default)]
    with: IndexMap<String, Value>,
    #[serde(default)]
    by_an_automation: bool,
}

impl WrittenTrial {
    fn summary(&self) -> String {
        let effects = self.does.iter().map(WrittenEffect::summary);
        let done: Vec<_> = self.action.clone().into_iter().chain(effects).collect();
        format!("“{}” → {}", self.said.join(" / "), done.join(", "))
    }

    fn into_question(self, rooms: &Rooms) -> Question {
        let first_call = || self.does.first().map(|effect| format!("call {}", effect.call));
        Question {
            said: self.said,
            action: self.action.or_else(first_call).unwrap_or_default(),
            administers: false,
            effects: self.does.into_iter().map(|effect| effect.into_seen(rooms)).collect(),
            more_effects: 0,
            unknown_steps: 0,
        }
    }
}

impl WrittenEffect {
    fn summary(&self) -> String {
        let values = self.with.iter().map(|(key, value)| format!(" {key}={value}"));
        format!("{} {}{}", self.call, self.entity, values.collect::<String>())
    }

    fn into_seen(self, rooms: &Rooms) -> Seen {
        let room = rooms.iter().find(|(_, entities)| entities.contains(&self.entity));
        // The gate shows every number as a float.
        let values = (self.with.into_iter())
            .map(|(key, value)| (from_vocabulary(&key), value.as_f64().map_or(value, Into::into)));
        Seen {
            entity_id: self.entity,
            room: room.map(|(name, _)| name.clone()),
            service: self.call,
            values: values.collect(),
            certainty: Certainty::Certain,
            by_an_automation: self.by_an_automation,
        }
    }
}
