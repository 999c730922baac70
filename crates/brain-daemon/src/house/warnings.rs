//! What in the settings or the house is not as the owner meant, in the words of its finding.

use brain_policy::Gate;
use brain_policy::internal::{SettingsPart, settings_warnings};

use super::settings::SettingsState;
use crate::base::{Advice, FindingKind, Findings, Remedy, SettingsSection};

const NOTHING_PROTECTED: &str =
    "Nothing is protected. List your locks, alarm and garage under protected_entities.";

pub(super) struct Warning {
    /// The whole of it in one text, by which its finding is known.
    pub(super) key: String,
    title: String,
    detail: String,
    remedy: Option<Remedy>,
}

impl Warning {
    fn new(title: &str, detail: String, remedy: Option<Remedy>) -> Self {
        Self { key: detail.clone(), title: title.into(), detail, remedy }
    }

    fn about(part: SettingsPart, detail: String) -> Self {
        let (title, section) = match part {
            SettingsPart::Protected => (
                "Something that you meant to protect is not in the house.",
                SettingsSection::Protected,
            ),
            SettingsPart::Tripwire => {
                ("The tripwire is not in the house.", SettingsSection::Tripwire)
            }
            SettingsPart::Private => (
                "Something that you meant to keep private is not in the house.",
                SettingsSection::Private,
            ),
            SettingsPart::Trusted => {
                ("Something that you trust is not in the house.", SettingsSection::Trusted)
            }
            SettingsPart::Camera => {
                ("A camera that you ticked is not in the house.", SettingsSection::Cameras)
            }
            SettingsPart::Rule => {
                ("One of your house rules is not in force.", SettingsSection::Rules)
            }
        };
        Self::new(title, detail, Some(Remedy::OpenSettings { section }))
    }

    pub(super) fn raise(&self, findings: &Findings) {
        let Self { key, title, detail, remedy } = self;
        findings.raise(FindingKind::Settings, key, title, detail, Advice::new("", remedy.clone()));
    }
}

pub(super) fn warnings(
    gate: &Gate,
    settings: &SettingsState,
    agents: Option<&[String]>,
) -> Vec<Warning> {
    let own = settings_warnings(gate, agents).into_iter();
    let mut warnings: Vec<_> = own.map(|(part, text)| Warning::about(part, text)).collect();
    let gaps = gate.house().gaps().iter().cloned();
    warnings.extend(gaps.map(|gap| Warning::new("brAIn can't see all of the house.", gap, None)));
    if let Some(error) = &settings.error {
        let title = "Every change is refused until the settings are mended.";
        warnings.push(Warning::new(title, format!("The cause: {error}."), None));
    }
    if settings.settings.guarded_entities().next().is_none() {
        let detail = "Choose the locks, alarms and garage doors that agents may not open.".into();
        let remedy = Remedy::OpenSettings { section: SettingsSection::Protected };
        let warning = Warning::new("Nothing is protected.", detail, Some(remedy));
        warnings.push(Warning { key: NOTHING_PROTECTED.into(), ..warning });
    }
    warnings
}
