//! What reacts to what in one house, and what each script and automation can do. It is worked out
//! once, whatever the settings.

mod build;
mod candidates;
mod codes;

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::interpreter::Act;
use crate::house::{EntityNode, House};
use crate::ids::domain_of;
use crate::services::is_notification;
use crate::template::Scope;
use crate::value::{Fields, Val};

/// Steps and evaluations beyond which a runnable is too large to go through for every change.
const LARGE: usize = 4_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Watch {
    /// One of its triggers, by number, and whether this entity or event is surely the one meant.
    Trigger(usize, bool),
    /// Its state is worked out from this entity's.
    Follows,
    /// Something in its steps, or in a script that they call, may read this entity.
    Reads,
    /// It reads an entity whose id can't be worked out, and this is one of the candidates.
    MayRead,
    /// One of its waits, or of a script that it calls, may read this entity.
    Waits,
    /// It calls this script or automation, which pauses, and goes on when that ends.
    Calls,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Watcher {
    pub(crate) node: NodeIndex,
    pub(crate) watch: Watch,
}

/// The empty name stands for every domain, or every event.
type Index = FxHashMap<SmolStr, Vec<Watcher>>;

#[derive(Debug, Default)]
pub(crate) struct Wiring {
    by_entity: Index,
    by_domain: Index,
    by_event: Index,
    summaries: FxHashMap<NodeIndex, Summary>,
    /// Entities that may follow any other, because that can't be told, and that something watches.
    opaque: Vec<NodeIndex>,
    /// The entities whose state is a password or a door's code.
    concealed: Vec<NodeIndex>,
}

/// What is known of a script, an automation or a template entity before anything sets it going.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// Everything that it could do, each with whether running it is sure to.
    pub(super) acts: Vec<(Act, bool)>,
    /// The variables that its triggers are set up with.
    pub(super) setup: Scope,
    /// The variables that a run may start with, each with the trigger that gives them.
    pub(super) firings: Vec<(Option<usize>, Fields)>,
    /// The steps and evaluations that it took to go through it once.
    pub(super) cost: usize,
    /// Whether there was more of it than brAIn follows.
    pub(super) is_cut_short: bool,
    /// Whether any of its steps reads an entity or waits for an event.
    pub(super) reads: bool,
    /// Whether it reads an entity whose id can't be worked out.
    pub(super) has_unresolved_reads: bool,
    /// Whether it does that, or reads any entity of some domain.
    has_open_reads: bool,
}

impl Summary {
    pub(super) fn is_large(&self) -> bool {
        self.cost > LARGE
    }

    /// Whether it calls an action whose name is not known, other than a notifier.
    pub(super) fn chooses_an_action(&self) -> bool {
        let is_chosen =
            |act: &Act| matches!(act, Act::Call { name: Val::Any, data } if !is_notification(data));
        self.acts.iter().any(|(act, _)| is_chosen(act))
    }
}

impl House {
    pub(crate) fn wiring(&self) -> &Wiring {
        self.wiring.get_or_init(|| Wiring::new(self))
    }

    /// The entities whose state is a password or a door's code.
    pub(crate) fn concealed(&self) -> impl Iterator<Item = &EntityNode> {
        self.wiring().concealed.iter().filter_map(|node| self.at(*node))
    }

    /// The entities that may follow any other, because what they read can't be told.
    pub(crate) fn opaque(&self) -> impl Iterator<Item = &EntityNode> {
        self.wiring().opaque.iter().filter_map(|node| self.at(*node))
    }
}

fn under<'w>(index: &'w Index, name: &str) -> impl Iterator<Item = Watcher> + Clone + use<'w> {
    index.get(name).into_iter().flatten().copied()
}

impl Wiring {
    /// Those that watch this entity by name.
    pub(crate) fn own_watchers(&self, id: &str) -> impl Iterator<Item = Watcher> + use<'_> {
        under(&self.by_entity, id)
    }

    /// Those that watch every entity of its domain, or every entity.
    pub(super) fn wide_watchers(&self, id: &str) -> impl Iterator<Item = Watcher> + use<'_> {
        under(&self.by_domain, domain_of(id)).chain(under(&self.by_domain, ""))
    }

    /// The domains of which `node` watches every entity, with the empty one for all.
    pub(super) fn domains_watched_by(&self, node: NodeIndex) -> impl Iterator<Item = &SmolStr> {
        let own =
            self.by_domain.iter().filter(move |(_, all)| all.iter().any(|it| it.node == node));
        own.map(|(domain, _)| domain)
    }

    /// Whether it is a template entity that goes through a whole domain.
    pub(super) fn follows_a_domain(&self, entity: &EntityNode) -> bool {
        let mut watchers = self.all_wide_watchers();
        let follows = |it: Watcher| it.node == entity.node && it.watch == Watch::Follows;
        entity.platform() == Some("template")
            && (self.opaque.contains(&entity.node) || watchers.any(follows))
    }

    pub(super) fn all_wide_watchers(&self) -> impl Iterator<Item = Watcher> + Clone + use<'_> {
        self.by_domain.values().flatten().copied()
    }

    pub(super) fn event_watchers(
        &self,
        name: &str,
    ) -> impl Iterator<Item = Watcher> + Clone + use<'_> {
        under(&self.by_event, name).chain(under(&self.by_event, ""))
    }

    /// Whether the state of `follower` is worked out from this entity's.
    pub(crate) fn is_followed_by(&self, id: &str, follower: &EntityNode) -> bool {
        self.own_watchers(id).any(|it| it.node == follower.node && it.watch == Watch::Follows)
    }

    /// Whether anything may follow from a change to this entity.
    pub(crate) fn is_watched(&self, id: &str) -> bool {
        self.by_entity.contains_key(id)
            || !self.opaque.is_empty()
            || self.wide_watchers(id).next().is_some()
            || self.event_watchers("state_changed").next().is_some()
    }

    /// Whether something watches this entity by name or by its domain.
    pub(crate) fn is_watched_in_particular(&self, id: &str) -> bool {
        self.by_entity.contains_key(id) || self.by_domain.contains_key(domain_of(id))
    }

    /// The events that something listens for by name, in order.
    pub(crate) fn events(&self) -> Vec<&SmolStr> {
        let mut names: Vec<_> = self.by_event.keys().filter(|name| !name.is_empty()).collect();
        names.sort();
        names
    }

    pub(super) fn summary(&self, entity: &EntityNode) -> Option<&Summary> {
        self.summaries.get(&entity.node)
    }
}
