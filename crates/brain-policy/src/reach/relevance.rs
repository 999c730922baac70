//! Which runnables can lead to something that a gate guards. Only those need a close look.
//!
//! A wide link is one from every entity, or from a whole domain, to something that goes through
//! them all. Chained together, wide links would join everything in a house to everything else. So
//! the gate follows one only to what can lead to something guarded without another.

use std::collections::BTreeSet;

use super::Guards;
use super::wiring::{Summary, Watch, Watcher};
use super::{Route, Start, Trace};
use crate::house::{Behavior, EntityNode};

/// When what a runnable does can be of concern to a gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    Never,
    /// Only if the request hands it text of its own choosing.
    WithText,
    Always,
}

/// The concern of each entity, by its node.
#[derive(Debug, Clone, Default)]
pub(crate) struct Concerns(Vec<Concern>);

/// The ends of the wide links that are followed.
#[derive(Debug, Clone, Default)]
pub(crate) struct WideLinks {
    /// Runnables in which what they read of many entities leads to something guarded, by calls,
    /// triggers and followers alone.
    readers: Concerns,
    /// What follows or is triggered by many entities, and leads there by no other wide link.
    others: Concerns,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Relevant {
    pub(super) wide: WideLinks,
    pub(super) at_all: Concerns,
}

fn is_read(watch: Watch) -> bool {
    matches!(watch, Watch::Reads | Watch::MayRead | Watch::Waits)
}

impl Relevant {
    /// Works out what is relevant to `guards`. Their own `Relevant` is still empty, so the walks
    /// made here follow no read and no wide link.
    pub(crate) fn to(guards: &dyn Guards) -> Self {
        if !guards.guards_anything() {
            return Self::default();
        }
        let others = Concerns::of(guards, &WideLinks::default());
        let wide = WideLinks { readers: Concerns::of_wide_reads(guards), others };
        let with_text = Route::start().with_text();
        let is_followed = |it: Watcher| {
            guards.house().at(it.node).is_some_and(|entity| wide.has(entity, it.watch, &with_text))
        };
        let at_all = if guards.house().wiring().all_wide_watchers().any(is_followed) {
            Concerns::of(guards, &wide)
        } else {
            wide.others.clone()
        };
        Self { wide, at_all }
    }
}

impl WideLinks {
    pub(super) fn has(&self, entity: &EntityNode, watch: Watch, route: &Route) -> bool {
        if is_read(watch) { &self.readers } else { &self.others }.has(entity, route)
    }
}

impl Concerns {
    fn of_wide_reads(guards: &dyn Guards) -> Self {
        let house = guards.house();
        let wiring = guards.house().wiring();
        let readers = wiring.all_wide_watchers().filter(|it| is_read(it.watch));
        let guessing = house
            .entity_nodes()
            .filter(|it| wiring.summary(it).is_some_and(|it| it.has_unresolved_reads));
        let readers: BTreeSet<_> =
            readers.map(|it| it.node).chain(guessing.map(|it| it.node)).collect();
        let starts: Vec<_> = readers.iter().map(|node| Start::WideReads(*node)).collect();
        let mut trace = Trace::distrusting(guards, starts.iter());
        let concerns = trace.spread(|reach| guards.concern_about(reach));
        let mut by_node = vec![Concern::Never; house.size()];
        for (reader, root) in readers.iter().zip(&trace.roots) {
            if let Some((known, found)) = by_node.get_mut(reader.index()).zip(concerns.get(*root)) {
                *known = *found;
            }
        }
        Self(by_node)
    }

    /// Takes one coarse walk from all that may need a close look, in which each runnable does all
    /// that it can, and reads it backwards from whatever the gate objects to.
    fn of(guards: &dyn Guards, followed: &WideLinks) -> Self {
        let house = guards.house();
        let wiring = guards.house().wiring();
        let needs_it = |entity: &&EntityNode| {
            wiring.summary(entity).is_some_and(|it| it.reads || it.is_large())
        };
        let wide = wiring.all_wide_watchers().chain(wiring.event_watchers("state_changed"));
        let wide = wide.filter_map(|watcher| house.at(watcher.node));
        let runnables = house.entity_nodes().filter(needs_it).chain(wide.clone());
        let followers =
            wide.filter(|it| !matches!(it.behavior, Behavior::Automation(_) | Behavior::Script(_)));
        let changes =
            followers.chain(house.opaque()).map(|entity| (entity, Start::Change(entity.node)));
        let starts: Vec<_> =
            runnables.map(|entity| (entity, Start::Runnable(entity.node))).chain(changes).collect();
        if starts.is_empty() {
            return Self::default();
        }
        let mut trace = Trace::coarse(guards, followed, starts.iter().map(|(_, start)| start));
        let concerns = trace.spread(|reach| guards.concern_about(reach));
        let mut by_node = vec![Concern::Never; house.size()];
        for ((entity, _), root) in starts.iter().zip(&trace.roots) {
            if let Some((known, found)) =
                by_node.get_mut(entity.node.index()).zip(concerns.get(*root))
            {
                *known = (*found).max(*known);
            }
        }
        // Whatever a runnable changes may feed an entity whose inputs can't be told.
        let of_opaque = house.opaque().filter_map(|entity| by_node.get(entity.node.index()));
        let of_any_change = of_opaque.copied().max().unwrap_or(Concern::Never);
        for (entity, _) in starts.iter().filter(|(_, start)| matches!(start, Start::Runnable(_))) {
            if let Some(known) = by_node.get_mut(entity.node.index()) {
                // Whatever it reads may choose which action it calls.
                let chooses = wiring.summary(entity).is_some_and(Summary::chooses_an_action);
                *known = if chooses { Concern::Always } else { of_any_change.max(*known) };
            }
        }
        Self(by_node)
    }

    pub(super) fn has(&self, entity: &EntityNode, route: &Route) -> bool {
        let least = if route.has_text { Concern::WithText } else { Concern::Always };
        self.0.get(entity.node.index()).is_some_and(|concern| *concern >= least)
    }
}
