//! What goes with a finding's words: the ids behind them, and what the owner can do about it.

use brain_fix::{Found, Kind};
use brain_store::Finding;
use serde::{Deserialize, Serialize};

/// It is stored as the `advice` of a finding that no house check made.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Advice {
    /// Ids and raw errors, for whoever asks to see them.
    pub technical: String,
    /// What the owner can do, the most useful first.
    pub remedies: Vec<Remedy>,
}

/// Something that the owner can do: a button in the panel, and a command on the command line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "remedy", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is worded in `label`")]
pub enum Remedy {
    RevokeToken { id: i64, name: String },
    SeeActivity { agent: String },
    SeeReach { entity_id: String },
    OpenSettings { section: SettingsSection },
    OpenTerminal,
    RunDoctor,
    Protect { entity_id: String },
    ConfirmLink { surprise: usize },
    CallCoincidence { surprise: usize },
    Resume { agent: String },
}

/// A card of the panel's Settings, by its name in the page's address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is named for its card")]
pub enum SettingsSection {
    Protected,
    Private,
    Tripwire,
    Trusted,
    Rules,
    Cameras,
    Judge,
    Phone,
}

impl SettingsSection {
    /// Its key in the settings file.
    fn key(self) -> &'static str {
        match self {
            Self::Protected => "protected_entities or secure_only_entities",
            Self::Private => "private_entities",
            Self::Tripwire => "tripwire_entities",
            Self::Trusted => "trusted_automations",
            Self::Rules => "house_rules",
            Self::Cameras => "cameras",
            Self::Judge => "judge",
            Self::Phone => "notify_service",
        }
    }
}

fn quoted_for_shell(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl Remedy {
    /// The words on its button.
    pub fn label(&self) -> &'static str {
        match self {
            Self::RevokeToken { .. } => "Revoke this token",
            Self::SeeActivity { .. } => "See what it did",
            Self::SeeReach { .. } => "See the ways in",
            Self::OpenSettings { .. } => "Open Settings",
            Self::OpenTerminal => "Open the terminal",
            Self::RunDoctor => "Run the diagnostics",
            Self::Protect { .. } => "Protect it",
            Self::ConfirmLink { .. } => "The link is real",
            Self::CallCoincidence { .. } => "It was a coincidence",
            Self::Resume { .. } => "Resume agents",
        }
    }

    /// How it is done without the panel.
    pub fn on_command_line(&self) -> String {
        let command = match self {
            Self::OpenSettings { section } => {
                return format!("Check {} in the settings.", section.key());
            }
            Self::Protect { entity_id } => {
                return format!("Add {entity_id} to protected_entities in the settings.");
            }
            Self::RevokeToken { name, .. } => format!("token revoke {}", quoted_for_shell(name)),
            Self::SeeActivity { agent } => {
                format!("log --agent {} --reads", quoted_for_shell(agent))
            }
            Self::SeeReach { entity_id } => format!("audit --entity {entity_id}"),
            Self::OpenTerminal => "terminal".into(),
            Self::RunDoctor => "doctor".into(),
            Self::ConfirmLink { surprise } => format!("surprises confirm {surprise}"),
            Self::CallCoincidence { surprise } => format!("surprises coincidence {surprise}"),
            Self::Resume { .. } => "resume".into(),
        };
        format!("{}: brain {command}", self.label())
    }
}

impl Advice {
    pub(crate) fn new(
        technical: impl Into<String>,
        remedies: impl IntoIterator<Item = Remedy>,
    ) -> Self {
        Self { technical: technical.into(), remedies: remedies.into_iter().collect() }
    }

    /// The advice of any finding. One from an earlier release has all of it in its words.
    pub fn of(finding: &Finding) -> Self {
        let Some(found) = finding.about.as_ref().and_then(|it| Found::deserialize(it).ok()) else {
            let advice = finding.advice.as_ref().and_then(|it| Self::deserialize(it).ok());
            return advice.unwrap_or_default();
        };
        let remedy = match found.kind {
            Kind::Unprotected => Some(Remedy::Protect { entity_id: found.entity_id }),
            _ => found.notes.reaches.map(|entity_id| Remedy::SeeReach { entity_id }),
        };
        Self::new(found.notes.technical, remedy)
    }
}
