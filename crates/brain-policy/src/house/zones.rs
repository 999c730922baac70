//! Which zones a position lies in.

use super::{EntityNode, House};
use crate::value::Val;

const EARTH_RADIUS_METRES: f64 = 6_371_000.0;
/// Home Assistant measures on an ellipsoid, which differs from a sphere by less than this share.
const ERROR: f64 = 0.01;

impl House {
    /// The state and the `in_zones` of a tracker at this position. `None` if a zone's place is not
    /// known, or the position is too near its edge to tell.
    pub(crate) fn whereabouts(&self, position: [f64; 2], accuracy: f64) -> Option<(Val, Val)> {
        let mut inside = Vec::new();
        for zone in self.in_domain("zone") {
            if zone.holds(position, accuracy)? {
                inside.push(Val::Text(zone.id.clone()));
            }
        }
        let state = if inside.is_empty() { "not_home".into() } else { Val::Any };
        self.is_live().then(|| (state, Val::list(inside)))
    }
}

impl EntityNode {
    fn holds(&self, position: [f64; 2], accuracy: f64) -> Option<bool> {
        let number = |key| self.setting(key).number();
        let distance = metres_between(position, [number("latitude")?, number("longitude")?]);
        let reach = number("radius")? + accuracy;
        ((distance - reach).abs() > ERROR * distance).then_some(distance < reach)
    }
}

/// The haversine formula.
fn metres_between(from: [f64; 2], to: [f64; 2]) -> f64 {
    let [north, east] = from.map(f64::to_radians);
    let [other_north, other_east] = to.map(f64::to_radians);
    let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
    let share = haversine(other_north - north)
        + north.cos() * other_north.cos() * haversine(other_east - east);
    2.0 * EARTH_RADIUS_METRES * share.sqrt().asin()
}
