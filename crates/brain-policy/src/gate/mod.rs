//! The gate: from an action to a decision.

mod channel;
mod decision;
pub(crate) mod floors;
pub(crate) mod protection;
pub(crate) mod wording;

use std::sync::Arc;

pub use channel::{Channel, Context, UnknownChannel};
pub use decision::{Decision, Step, Verdict};

use self::floors::Objection;
use self::protection::{Listed, Protection};
use crate::action::{Action, Request};
use crate::house::House;
use crate::patterns::Patterns;
use crate::reach::{Notice, Reach, Walk};
use crate::services::{Kind, classify};
use crate::settings::{Settings, SettingsError};

/// One house under one set of settings.
#[derive(Debug, Clone)]
pub struct Gate {
    pub(crate) house: Arc<House>,
    settings: Settings,
    pub(crate) protection: Protection,
    tripwire: Listed,
    pub(crate) trusted: Patterns,
}

impl Gate {
    /// Fails if a pattern in the settings is not well formed.
    pub fn new(house: impl Into<Arc<House>>, settings: Settings) -> Result<Self, SettingsError> {
        let house = house.into();
        let protected = Listed::new(Patterns::new(&settings.protected_entities)?, &house, None);
        Ok(Self {
            protection: Protection::new(protected, &house),
            tripwire: Listed::new(Patterns::new(&settings.tripwire_entities)?, &house, None),
            trusted: Patterns::new(
                settings.trusted_services.iter().chain(&settings.trusted_entities),
            )?,
            house,
            settings,
        })
    }

    /// The same gate on a newer reading of the house. Protection follows entities that were
    /// renamed in between.
    pub fn with_house(&self, house: impl Into<Arc<House>>) -> Self {
        let house = house.into();
        let carry =
            |list: &Listed| Listed::new(list.patterns.clone(), &house, Some((list, &self.house)));
        Self {
            protection: Protection::new(carry(&self.protection.listed), &house),
            tripwire: carry(&self.tripwire),
            trusted: self.trusted.clone(),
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
        warnings
    }

    /// Everything `action` would reach.
    pub fn reach(&self, action: &Action) -> Reach {
        let mut walk = Walk::new(self);
        walk.request(&action.0);
        let mut reach = walk.finish();
        self.add_same_hardware(&mut reach);
        // A helper does not run what it conditions, so only the door it may let open is reached.
        reach.effects.retain(|effect| !effect.route.conditioned || self.bars(effect));
        reach
    }

    /// Decides on `action`. Nothing is acted on.
    pub fn decide(&self, action: &Action, context: &Context) -> Decision {
        if is_read(action) {
            return Decision::new(
                Verdict::Allow,
                Step::Read,
                "It only reads.".into(),
                Reach::default(),
            );
        }
        let reach = self.reach(action);
        let may_change = context.channel != Channel::ClientRead;
        if let Some(objection) = self.objection(&reach)
            && (may_change || objection.verdict() == Verdict::Deny)
        {
            let (verdict, reason) = (objection.verdict(), self.explain(&objection, &reach));
            let tripped = matches!(objection, Objection::Tripwire(effect) if !effect.route.swept);
            let guarded = verdict == Verdict::Ask;
            return Decision {
                guarded,
                tripped,
                ..Decision::new(verdict, Step::Floor, reason, reach)
            };
        }
        let administers = reach.notices.iter().find_map(|notice| match notice {
            Notice::Admin(name) => Some(name),
            _ => None,
        });
        let (verdict, step, reason) = match (context.channel, administers) {
            (Channel::ClientRead, _) => (
                Verdict::Deny,
                Step::Channel,
                "This token may only read. Ask the owner for one that may act.".into(),
            ),
            (Channel::ClientAsk | Channel::ClientAct, Some(name)) => (
                Verdict::Ask,
                Step::Channel,
                format!("{name} administers Home Assistant, so it needs a yes first."),
            ),
            (Channel::ClientAsk, None) => {
                (Verdict::Ask, Step::Channel, "This token asks before every change.".into())
            }
            (Channel::ClientAct, None) => {
                (Verdict::Allow, Step::Channel, "Nothing protected is in danger.".into())
            }
            _ if self.settings.dangerously_skip_permissions => (
                Verdict::Allow,
                Step::Switch,
                "Nothing protected is in danger, and the switch is on.".into(),
            ),
            _ => (
                Verdict::Ask,
                Step::Judge,
                "Nothing protected is in danger, but a change asks first.".into(),
            ),
        };
        Decision::new(verdict, step, reason, reach)
    }
}

fn is_read(action: &Action) -> bool {
    match &action.0 {
        Request::Read => true,
        Request::Call { domain, service, .. } => classify(domain, service) == Kind::Read,
        _ => false,
    }
}
