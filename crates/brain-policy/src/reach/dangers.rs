//! What a smoke, gas or leak sensor sets off. Such an automation opens doors to let people out.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;

use super::{Cause, Route, Walk};
use crate::change::Change;
use crate::house::{EntityNode, House};
use crate::ids::object_of;

const CLASSES: &[&str] = &["smoke", "carbon_monoxide", "gas", "moisture", "heat", "safety"];
/// Words in the id of such a sensor, for one whose class is not known.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "smoke", "fire", "co", "monoxide", "gas", "leak", "leakage", "flood", "rauchmelder", "rauch",
    "fumee", "rookmelder", "humo", "fumo",
];

fn senses_danger(entity: &EntityNode) -> bool {
    let is_named_so = || object_of(&entity.id).split('_').any(|word| WORDS.contains(&word));
    match (entity.domain.as_str(), entity.record.device_class.as_deref()) {
        ("binary_sensor", Some(class)) => CLASSES.contains(&class),
        // A plain sensor of class gas is a meter, and one of class moisture sits in a flower pot.
        ("sensor", Some(class)) => class == "carbon_monoxide",
        ("binary_sensor" | "sensor" | "event" | "input_boolean" | "group", None) => is_named_so(),
        _ => false,
    }
}

fn set_off_by_danger(house: &House) -> FxHashSet<NodeIndex> {
    let mut walk = Walk::unguarded(house);
    let mut found = FxHashSet::default();
    for sensor in house.entity_nodes().filter(|entity| senses_danger(entity)) {
        found.extend(house.wiring().own_watchers(&sensor.id).map(|watcher| watcher.node));
        walk.change(Change::polled(sensor.into()), Route::start().caused(Cause::Triggered));
    }
    found.extend(walk.finish().effects.iter().filter_map(|effect| effect.node));
    found
}

impl House {
    pub(super) fn is_set_off_by_danger(&self, runnable: &EntityNode) -> bool {
        self.rescuers.get_or_init(|| set_off_by_danger(self)).contains(&runnable.node)
    }
}
