//! What a rule means, once it is understood.

use petgraph::graph::NodeIndex;

use super::conditions::Condition;
use super::frequency::Frequency;
use super::implied::{CORE, SET_UP};
use super::verbs::{BannedAct, Verb};
use crate::house::{Behavior, House};
use crate::ids::is_entity_domain;
use crate::patterns::Patterns;

/// The ids of helpers.
pub(super) const HELPERS: [&str; 4] = ["input_*.*", "counter.*", "timer.*", "schedule.*"];

#[derive(Debug, Clone, Default)]
pub(super) struct Meaning {
    pub(super) ask: bool,
    pub(super) bans: Vec<(NodeIndex, BannedAct)>,
    /// What is banned on entities that a house with no registry does not list.
    pub(super) unlisted: Vec<(Patterns, BannedAct)>,
    /// What is banned on whatever has a matching id, which need not be an entity's.
    pub(super) house_wide: Vec<(Patterns, BannedAct)>,
    /// For a rule that bans all but some entities, those entities.
    pub(super) allowed: Option<Vec<NodeIndex>>,
    pub(super) condition: Condition,
    /// With one, what is banned is banned only once it has been done that often.
    pub(super) frequency: Option<Frequency>,
    /// Whether the agent that it names could as well be a person, or a slip.
    pub(super) guesses_an_agent: bool,
    /// The parts of the sentence that only say why.
    pub(super) reasons: Vec<String>,
    /// Slips of spelling, each with what it was read as.
    pub(super) corrections: Vec<(String, String)>,
}

impl Meaning {
    pub(super) fn is_empty(&self) -> bool {
        self.acts().next().is_none()
    }

    /// What it bans, once for each thing that it bans it on.
    pub(super) fn acts(&self) -> impl Iterator<Item = BannedAct> {
        let by_pattern = self.unlisted.iter().chain(&self.house_wide).map(|(_, act)| *act);
        self.bans.iter().map(|(_, act)| *act).chain(by_pattern)
    }

    /// Devices have a count each. Notifications, announcements and the like share one.
    pub(super) fn counts_each_device(&self) -> bool {
        self.house_wide.is_empty()
    }

    pub(super) fn ban_on(&mut self, ids: &[&str], verb: Verb) {
        let ids: Vec<String> = ids.iter().map(|id| (*id).into()).collect();
        self.house_wide.push((Patterns::new(&ids).unwrap_or_default(), verb.into()));
    }

    /// Bans `verb` on whatever it can be done to. Returns false for a verb that needs a device.
    pub(super) fn ban_everywhere(&mut self, verb: Verb) -> bool {
        let ids: &[&str] = match verb {
            Verb::Notify => &["notify.*"],
            Verb::Announce => &["media_player.*", "assist_satellite.*", "notify.alexa_*"],
            Verb::Look => &["camera.*"],
            Verb::Delete => &["*"],
            Verb::Restart => &[CORE, "update.home_assistant_{core,operating_system}_update"],
            _ => return false,
        };
        self.ban_on(ids, verb);
        true
    }

    /// Bans every change but those to the `allowed` entities.
    pub(super) fn allow_only(&mut self, allowed: Vec<NodeIndex>, house: &House) {
        let others = house.entity_nodes().filter(|entity| {
            is_entity_domain(&entity.domain)
                && !matches!(entity.domain.as_str(), "sensor" | "binary_sensor" | "group")
                && !matches!(entity.behavior, Behavior::Group(_))
                && !allowed.contains(&entity.node)
        });
        for entity in others {
            // Running a script or a scene is judged by what is in it.
            let verbs: &[Verb] = match entity.domain.as_str() {
                "script" => &[Verb::Off],
                "scene" => &[],
                "camera" => &[Verb::Change, Verb::Look],
                _ => &[Verb::Change],
            };
            self.bans.extend(verbs.iter().map(|verb| (entity.node, (*verb).into())));
        }
        self.ban_on(&[SET_UP, CORE], Verb::Change);
        self.allowed = Some(allowed);
    }
}
