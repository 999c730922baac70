//! The gate: from an action to a decision.

mod cameras;
mod channel;
mod contract;
mod decision;
mod door_messages;
pub(crate) mod drafts;
mod edits;
mod escalation;
pub(crate) mod floors;
pub(crate) mod follow_ups;
pub(crate) mod forms;
mod futile;
mod guards;
mod hardware;
mod judge;
pub(crate) mod judge_trials;
pub(crate) mod kinds;
mod local;
pub(crate) mod local_request;
mod next;
mod obvious;
pub(crate) mod pause;
pub(crate) mod permit;
pub(crate) mod pipeline;
pub(crate) mod protection;
pub(crate) mod rate;
pub(crate) mod resends;
mod restoring;
mod review;
mod saves;
mod scope;
mod securing;
mod sight;
mod speakers;
mod spoken;
mod standing;
mod steps;
pub(crate) mod suggestion;
pub(crate) mod trust;
mod unknown_steps;
pub(crate) mod updates;
mod voice;
pub(crate) mod warnings;
pub(crate) mod wording;

use std::sync::Arc;

pub use cameras::{LOOKS_A_DAY, Trip};
pub use channel::{Channel, Context, UnknownChannel};
pub use contract::{Contract, ContractCall};
pub use decision::{Decision, Step, Verdict};
pub use judge::Question;
pub use next::Next;
pub use permit::{Admission, Aftermath, Held, Permit};
pub use protection::Pins;
pub(crate) use scope::Bounds;
pub use scope::Scope;
pub(crate) use securing::alarm_strength;
pub use speakers::{Speaker, VoiceAgent, VoiceReach};
pub use voice::DEFAULT_BLOCKED_SERVICES;

use self::protection::{Listed, Protection};
use self::steps::Ruling;
use self::trust::Trust;
use crate::action::{Action, Request};
use crate::house::House;
use crate::inventory::{Entity, Inventory};
use crate::patterns::Patterns;
use crate::reach::{Effect, Purpose, Reach, Relevant, Start, Walk};
use crate::rules::{HouseRule, MAX_RULES, RuleReading, Rules};
use crate::settings::{Settings, SettingsError};

/// One house under one set of settings. It decides on actions, and never carries one out.
///
/// Start with [`Gate::new`] and [`Gate::decide`]. Building a gate takes milliseconds and a decision
/// takes microseconds, so keep it. It can be shared between threads. It knows the house as it was
/// when it was read, so replace it by [`Gate::with_house`] when scripts or automations change.
#[derive(Debug, Clone)]
pub struct Gate {
    pub(crate) house: Arc<House>,
    settings: Settings,
    pub(crate) protection: Protection,
    pub(crate) tripwire: Listed,
    pub(crate) private: Listed,
    cameras: Listed,
    pub(crate) trust: Trust,
    pub(crate) rules: Rules,
    pub(crate) relevant: Relevant,
    /// Why the stored settings could not be used.
    corrupt: Option<String>,
    /// Whether this is a [stand-in](Self::stand_in), which has only a part of the house.
    is_stand_in: bool,
    /// Why the house that it has can't be relied on, so that every change needs the owner.
    unknown_house: Option<String>,
}

impl Gate {
    /// Fails if a pattern in the settings is not well formed, or there are too many house rules.
    pub fn new(house: impl Into<Arc<House>>, settings: Settings) -> Result<Self, SettingsError> {
        Self::resume(house, settings, &Pins::default())
    }

    /// As [`Self::new`], and entities that were renamed since [`Self::pins`] stay on their lists
    /// and under their house rules.
    pub fn resume(
        house: impl Into<Arc<House>>,
        settings: Settings,
        pins: &Pins,
    ) -> Result<Self, SettingsError> {
        Self::build(house.into(), settings, pins, None)
    }

    fn build(
        house: Arc<House>,
        settings: Settings,
        pins: &Pins,
        earlier: Option<(&Rules, &House)>,
    ) -> Result<Self, SettingsError> {
        if settings.house_rules.len() > MAX_RULES {
            return Err(SettingsError::Value {
                key: "house_rules".into(),
                expected: "a list of at most ten rules",
            });
        }
        let guarded = Patterns::new(settings.guarded_entities())?;
        let untouchable = Patterns::new(&settings.protected_entities)?;
        let gate = Self {
            relevant: Relevant::default(),
            rules: match earlier {
                Some(_) => Rules::new(&settings.house_rules, &house, earlier),
                None => Rules::resumed(&settings.house_rules, &house, &pins.rules),
            },
            corrupt: None,
            is_stand_in: false,
            unknown_house: None,
            protection: Protection::new(guarded, untouchable, &house, &pins.protected),
            tripwire: Listed::new(
                Patterns::new(&settings.tripwire_entities)?,
                &house,
                &pins.tripwire,
            ),
            private: Listed::new(Patterns::new(&settings.private_entities)?, &house, &pins.private)
                .with_trackers(&house),
            cameras: Listed::new(cameras::ticked(&settings)?, &house, &pins.cameras),
            trust: Trust::new(&settings, &house)?,
            house,
            settings,
        };
        Ok(gate.with_relevant())
    }

    fn with_relevant(self) -> Self {
        Self { relevant: Relevant::to(&self), ..self }
    }

    /// The gate to use when the stored settings are corrupt. It allows reads and refuses every
    /// change, naming `cause`.
    pub fn refusing_changes(house: impl Into<Arc<House>>, cause: &dyn std::fmt::Display) -> Self {
        let house = house.into();
        Self {
            protection: Protection::new(
                Patterns::default(),
                Patterns::default(),
                &house,
                &Default::default(),
            ),
            tripwire: Listed::default(),
            private: Listed::default(),
            cameras: Listed::default(),
            trust: Trust::default(),
            rules: Rules::default(),
            relevant: Relevant::default(),
            corrupt: Some(cause.to_string()),
            is_stand_in: false,
            unknown_house: None,
            settings: Settings::default(),
            house,
        }
    }

    /// The same gate under new settings. What was renamed stays covered by the lines and rules
    /// that are still there.
    pub fn with_settings(&self, settings: Settings) -> Result<Self, SettingsError> {
        let earlier = Some((&self.rules, &*self.house));
        let gate = Self::build(self.house.clone(), settings, &self.pins(), earlier)?;
        Ok(Self { is_stand_in: self.is_stand_in, ..gate })
    }

    /// The same gate, for when new settings can't be read: it refuses every change, naming `cause`,
    /// and still watches the tripwire.
    pub fn with_corrupt_settings(&self, cause: &dyn std::fmt::Display) -> Self {
        Self { corrupt: Some(cause.to_string()), ..self.clone() }
    }

    /// The same gate on a newer reading of the house. Protection and rules follow entities that
    /// were renamed in between.
    pub fn with_house(&self, house: impl Into<Arc<House>>) -> Self {
        let house = house.into();
        let earlier = Some((&self.rules, &*self.house));
        self.moved(
            Rules::new(&self.settings.house_rules, &house, earlier),
            self.trust.moved(&house),
            house,
        )
    }

    /// As [`Self::with_house`], for judging an edit, in which trust does not count.
    fn distrusting(&self, house: Arc<House>) -> Self {
        let earlier = Some((&self.rules, &*self.house));
        self.moved(Rules::new(&self.settings.house_rules, &house, earlier), Trust::default(), house)
    }

    /// A small gate to keep while the house is read again, so that two houses are not in memory at
    /// once. It has only what the lists and rules cover, which is all that [`Self::with_house`] and
    /// an outside agent's reads need. It refuses every change.
    pub fn stand_in(&self) -> Self {
        let concealed: Vec<_> = self.house.concealed().map(|entity| entity.node).collect();
        let kept = self.house.entity_nodes().filter(|entity| {
            let is_listed = self.protection.listed.has(entity) || self.bears_on_sight(entity);
            is_listed || self.rules.covers(entity) || concealed.contains(&entity.node)
        });
        let entities = kept.map(|entity| Entity {
            config: entity.record.config.clone().filter(|_| entity.domain == "person"),
            members: entity.record.members.clone().filter(|_| self.bears_on_sight(entity)),
            links: Vec::new(),
            concealed: concealed.contains(&entity.node),
            ..entity.record.clone()
        });
        let house = House::new(Inventory {
            live: true,
            entities: entities.collect(),
            ..Inventory::default()
        });
        Self {
            is_stand_in: true,
            ..self.moved(
                self.rules.moved(&self.house, &house),
                self.trust.moved(&house),
                house.into(),
            )
        }
    }

    fn moved(&self, rules: Rules, trust: Trust, house: Arc<House>) -> Self {
        let Protection { listed, untouchable, .. } = &self.protection;
        let all = listed.patterns.clone();
        let untouchable = untouchable.patterns.clone();
        Self {
            protection: Protection::new(all, untouchable, &house, &listed.matched),
            tripwire: Listed::new(self.tripwire.patterns.clone(), &house, &self.tripwire.matched),
            private: Listed::new(self.private.patterns.clone(), &house, &self.private.matched)
                .with_trackers(&house),
            cameras: Listed::new(self.cameras.patterns.clone(), &house, &self.cameras.matched),
            trust,
            rules,
            corrupt: self.corrupt.clone(),
            is_stand_in: false,
            unknown_house: None,
            settings: self.settings.clone(),
            relevant: Relevant::default(),
            house,
        }
        .with_relevant()
    }

    /// Which entities its lists have matched so far.
    pub fn pins(&self) -> Pins {
        let protected = self.protection.listed.matched.clone();
        Pins {
            protected,
            tripwire: self.tripwire.matched.clone(),
            private: self.private.matched.clone(),
            cameras: self.cameras.matched.clone(),
            rules: self.rules.pins.clone(),
        }
    }

    /// The ids of the entities that are protected or secure-only, and are not tripwires.
    pub fn protected_entities(&self) -> impl Iterator<Item = &str> {
        let listed = self.house.entity_nodes().filter(|entity| self.protection.listed.has(entity));
        listed.filter(|entity| !self.tripwire.has(entity)).map(|entity| entity.id.as_str())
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
        self.warnings_with(None)
    }

    /// As [`Self::warnings`], with the names of the outside agents as for [`Self::read_rules`].
    pub fn warnings_with(&self, agents: Option<&[String]>) -> Vec<String> {
        warnings::settings_warnings(self, agents).into_iter().map(|(_, text)| text).collect()
    }

    /// Everything `action` would reach through Home Assistant. For a command or an edit, see
    /// [`Decision::reach`].
    pub fn reach(&self, action: &Action) -> Reach {
        self.reach_of(&action.0)
    }

    fn reach_of(&self, request: &Request) -> Reach {
        self.completed(self.walk_from(request).finish())
    }

    /// As [`Self::reach_of`], if the walk is a short one.
    fn short_reach_of(&self, request: &Request) -> Option<Reach> {
        self.walk_from(request).finish_if_short().map(|reach| self.completed(reach))
    }

    fn walk_from(&self, request: &Request) -> Walk<'_> {
        let mut walk = Walk::with_purpose(self, Purpose::Verdict);
        walk.request(request);
        walk
    }

    pub(crate) fn reach_from(&self, start: &Start) -> Reach {
        let mut walk = Walk::new(self);
        walk.begin(start);
        self.completed(walk.finish())
    }

    fn completed(&self, mut reach: Reach) -> Reach {
        self.add_same_hardware(&mut reach);
        // A change does not start the runnables that read it. Of their effects, keep only those
        // that the floors or the rules are about.
        let is_ruled = |effect: &Effect| self.rules.may_be_broken_by(effect, &self.house);
        reach
            .effects
            .retain(|effect| !effect.route.conditioned || self.touches(effect) || is_ruled(effect));
        reach
    }

    /// Each house rule as it was understood, or why it was not.
    pub fn rules(&self) -> Vec<RuleReading> {
        self.rules.readings(&self.house, None)
    }

    /// How any number of `rules` would be understood in this house. `agents` are the names of the
    /// outside agents, if they are known: a rule about another name binds nobody, and says so.
    pub fn read_rules(&self, rules: &[HouseRule], agents: Option<&[String]>) -> Vec<RuleReading> {
        let earlier = Some((&self.rules, &*self.house));
        Rules::new(rules, &self.house, earlier).readings(&self.house, agents)
    }

    /// Whether a decision can depend on [`Context::counts`].
    pub fn wants_counts(&self) -> bool {
        self.rules.limit_frequency()
    }
}
