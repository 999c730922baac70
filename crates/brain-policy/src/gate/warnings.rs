//! What in the settings is probably not what the owner meant.

use super::Gate;

/// The part of the settings that a warning is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingsPart {
    /// `protected_entities` or `secure_only_entities`.
    Protected,
    /// `tripwire_entities`.
    Tripwire,
    /// `private_entities`.
    Private,
    /// `trusted_automations`.
    Trusted,
    /// `cameras`.
    Camera,
    /// `house_rules`.
    Rule,
}

/// As [`Gate::warnings_with`], each with the part of the settings that it is about.
pub fn settings_warnings(gate: &Gate, agents: Option<&[String]>) -> Vec<(SettingsPart, String)> {
    let house = &gate.house;
    let strict = &gate.protection.untouchable.patterns.written;
    let list_of = |line: &str| {
        if strict.iter().any(|own| own == line) {
            "protected_entities"
        } else {
            "secure_only_entities"
        }
    };
    // A pattern may be there for people or cameras that are yet to be added.
    let mut private = gate.private.unmatched(|_| "private_entities", house);
    private.retain(|warning| !warning.contains(".*`"));
    let cameras = gate.settings.cameras.iter();
    let absent = cameras
        .filter(|id| gate.cameras.by_line.get(*id).is_none_or(|covered| covered.is_empty()))
        .map(|id| format!("`{id}` in cameras is no camera. List each by its entity id."));
    let misread = gate.rules.readings(house, agents).into_iter().filter_map(|rule| {
        Some(format!("The house rule “{}” is not applied: {}.", rule.text, rule.problem?))
    });
    let all = [
        (SettingsPart::Protected, gate.protection.listed.unmatched(list_of, house)),
        (SettingsPart::Tripwire, gate.tripwire.unmatched(|_| "tripwire_entities", house)),
        (SettingsPart::Private, private),
        (SettingsPart::Trusted, gate.trust.unmatched(house)),
        (SettingsPart::Camera, absent.collect()),
        (SettingsPart::Rule, misread.collect()),
    ];
    let each = |(part, texts): (SettingsPart, Vec<String>)| {
        texts.into_iter().map(move |text| (part, text))
    };
    all.into_iter().flat_map(each).collect()
}
