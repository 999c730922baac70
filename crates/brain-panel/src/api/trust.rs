//! The lines of the settings that say what is trusted.

use brain_policy::internal::trust_for_step;
use brain_policy::{Gate, Settings, Unknown};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum TrustList {
    #[serde(rename = "trusted_services")]
    Services,
    #[serde(rename = "trusted_entities")]
    Entities,
    #[serde(rename = "trusted_automations")]
    Automations,
}

impl TrustList {
    const ALL: [Self; 3] = [Self::Automations, Self::Entities, Self::Services];

    pub(super) fn key(self) -> &'static str {
        match self {
            Self::Services => "trusted_services",
            Self::Entities => "trusted_entities",
            Self::Automations => "trusted_automations",
        }
    }

    pub(super) fn lines(self, settings: &Settings) -> &[String] {
        match self {
            Self::Services => &settings.trusted_services,
            Self::Entities => &settings.trusted_entities,
            Self::Automations => &settings.trusted_automations,
        }
    }
}

/// One line of one list.
#[derive(Serialize, Deserialize)]
pub(super) struct Trust {
    pub(super) setting: TrustList,
    pub(super) line: String,
}

impl Trust {
    pub(super) fn all_in(settings: &Settings) -> Vec<Self> {
        let lines = |setting: TrustList| {
            setting.lines(settings).iter().map(move |line| Self { setting, line: line.clone() })
        };
        TrustList::ALL.into_iter().flat_map(lines).collect()
    }

    /// The line that would trust `step`, if the gate offers one.
    pub(super) fn for_step(gate: &Gate, step: &Unknown) -> Option<Self> {
        let (key, line) = trust_for_step(gate, step)?;
        Some(Self { setting: TrustList::ALL.into_iter().find(|it| it.key() == key)?, line })
    }
}
