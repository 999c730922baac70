//! The gate: from an action to a decision.

mod channel;
mod contract;
mod decision;
mod edits;
pub(crate) mod floors;
mod judge;
mod local;
mod obvious;
pub(crate) mod protection;
mod steps;
mod voice;
pub(crate) mod wording;

use std::sync::Arc;

pub use channel::{Channel, Context, UnknownChannel};
pub use contract::{Contract, ContractCall};
pub use decision::{Decision, Step, Verdict};
pub use judge::Question;
pub use voice::DEFAULT_BLOCKED_SERVICES;

use self::protection::{Listed, Protection};
use self::steps::Ruling;
use crate::action::Action;
use crate::house::House;
use crate::patterns::Patterns;
use crate::reach::{Reach, Walk};
use crate::rules::{MAX_RULES, RuleReading, Rules};
use crate::settings::{Settings, SettingsError};

/// One house under one set of settings.
#[derive(Debug, Clone)]
pub struct Gate {
    pub(crate) house: Arc<House>,
    settings: Settings,
    pub(crate) protection: Protection,
    tripwire: Listed,
    pub(crate) trusted: Patterns,
    pub(crate) rules: Rules,
    /// Why the stored settings could not be used.
    corrupt: Option<String>,
}

impl Gate {
    /// Fails if a pattern in the settings is not well formed, or there are too many house rules.
    pub fn new(house: impl Into<Arc<House>>, settings: Settings) -> Result<Self, SettingsError> {
        if settings.house_rules.len() > MAX_RULES {
            return Err(SettingsError::Value {
                key: "house_rules".into(),
                expected: "a list of at most ten rules",
            });
        }
        let house = house.into();
        let protected = Listed::new(Patterns::new(&settings.protected_entities)?, &house, None);
        Ok(Self {
            rules: Rules::new(&settings.house_rules, &house, None),
            corrupt: None,
            protection: Protection::new(protected, &house),
            tripwire: Listed::new(Patterns::new(&settings.tripwire_entities)?, &house, None),
            trusted: Patterns::new(
                settings.trusted_services.iter().chain(&settings.trusted_entities),
            )?,
            house,
            settings,
        })
    }

    /// The gate to use when the stored settings are corrupt. It allows reads and refuses every
    /// change, naming `cause`.
    pub fn refusing_changes(house: impl Into<Arc<House>>, cause: &dyn std::fmt::Display) -> Self {
        let house = house.into();
        let nothing = Listed::new(Patterns::default(), &house, None);
        Self {
            protection: Protection::new(nothing.clone(), &house),
            tripwire: nothing,
            trusted: Patterns::default(),
            rules: Rules::default(),
            corrupt: Some(cause.to_string()),
            settings: Settings::default(),
            house,
        }
    }

    /// The same gate on a newer reading of the house. Protection and rules follow entities that were
    /// renamed in between.
    pub fn with_house(&self, house: impl Into<Arc<House>>) -> Self {
        let house = house.into();
        let carry =
            |list: &Listed| Listed::new(list.patterns.clone(), &house, Some((list, &self.house)));
        Self {
            protection: Protection::new(carry(&self.protection.listed), &house),
            tripwire: carry(&self.tripwire),
            trusted: self.trusted.clone(),
            rules: Rules::new(&self.settings.house_rules, &house, Some((&self.rules, &self.house))),
            corrupt: self.corrupt.clone(),
            settings: self.settings.clone(),
            house,
        }
    }

    /// The house it guards.
    pub fn house(&self) -> &House {
        &self.house
    }

    /// The settings it decides by.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What in the settings is probably not what the owner meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.protection.listed.unmatched("protected_entities", &self.house);
        warnings.extend(self.tripwire.unmatched("tripwire_entities", &self.house));
        let misread = self.rules().into_iter().filter_map(|rule| Some((rule.problem?, rule.text)));
        warnings.extend(
            misread.map(|(problem, text)| {
                format!("The house rule “{text}” is not applied: {problem}.")
            }),
        );
        warnings
    }

    /// Everything `action` would reach through Home Assistant. For a command or an edit, see
    /// [`Decision::reach`].
    pub fn reach(&self, action: &Action) -> Reach {
        let mut walk = Walk::new(self);
        walk.request(&action.0);
        let mut reach = walk.finish();
        self.add_same_hardware(&mut reach);
        // A helper does not run what it conditions, so only the door it may let open is reached.
        reach.effects.retain(|effect| !effect.route.conditioned || self.bars(effect));
        reach
    }

    /// Each house rule as it was understood, or why it was not.
    pub fn rules(&self) -> Vec<RuleReading> {
        self.rules.readings(&self.house)
    }
}
