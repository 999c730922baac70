//! When brAIn may look through a camera on its own, and when the Resident wants to.

use super::local::refuse;
use super::spoken::Spoken;
use super::{Channel, Context, Gate, Ruling, Step, Verdict};
use crate::action::Request;
use crate::house::EntityNode;
use crate::ids::is_entity_id;
use crate::json::each_text;
use crate::patterns::Patterns;
use crate::reach::{Notice, Reach};
use crate::settings::{Settings, SettingsError};

/// How often brAIn may look through a camera on its own in any 24 hours.
#[doc(alias = "MAX_CAMERA_FRAMES_PER_DAY")]
pub const LOOKS_A_DAY: u32 = 12;
/// How many of the day's looks are reserved for a leak or a fire. Doors, windows and locks can't
/// use them.
const KEPT_FOR_HAZARDS: u32 = 4;

/// What the Resident may confirm with a camera.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trip {
    /// A leak, smoke, CO or gas sensor has gone off.
    Hazard,
    /// A door, a window or a lock has opened.
    WayIn,
}

impl Trip {
    /// Whether a change of this entity could be a trip. Callers use it to skip other entities
    /// cheaply.
    pub fn watches(entity_id: &str) -> bool {
        matches!(crate::ids::domain_of(entity_id), "binary_sensor" | "cover" | "lock")
    }

    /// The kind of trip, if any, when an entity of this device class goes from the state `old` to
    /// `new`.
    pub fn of(entity_id: &str, class: Option<&str>, old: &str, new: &str) -> Option<Self> {
        let opens = matches!((old, new), ("off", "on") | ("closed", "open" | "opening"));
        match (crate::ids::domain_of(entity_id), class) {
            ("binary_sensor", Some("moisture" | "smoke" | "carbon_monoxide" | "gas")) => {
                (old != "on" && new == "on").then_some(Self::Hazard)
            }
            ("binary_sensor", Some("door" | "garage_door" | "window" | "opening" | "lock"))
            | ("cover", Some("door" | "garage" | "gate" | "window")) => {
                opens.then_some(Self::WayIn)
            }
            ("lock", _) => {
                let opens =
                    old == "locked" && matches!(new, "unlocking" | "unlocked" | "opening" | "open");
                opens.then_some(Self::WayIn)
            }
            _ => None,
        }
    }

    /// Whether this trip is worth a camera look. Doors open all day, so they count only while an
    /// alarm is set or everyone is out. `alarms` and `people` are those entities' states.
    pub fn is_worth_a_look(self, looks_used: u32, alarms: &[String], people: &[String]) -> bool {
        let is_set = |state: &String| {
            state.starts_with("armed_") || state == "pending" || state == "triggered"
        };
        let mut known =
            people.iter().filter(|it| !matches!(it.as_str(), "unknown" | "unavailable")).peekable();
        let is_empty = known.peek().is_some() && known.all(|state| state != "home");
        self == Self::Hazard
            || (looks_used < LOOKS_A_DAY - KEPT_FOR_HAZARDS
                && (is_empty || alarms.iter().any(is_set)))
    }
}

impl Channel {
    /// Whether camera looks on this channel are brAIn's own, not a person's. Those are counted, and
    /// limited to the ticked cameras.
    pub(super) fn counts_looks(self) -> bool {
        matches!(self, Self::Task | Self::Scheduled) || self.is_voice()
    }
}

/// Each camera is ticked by its own id, so a pattern ticks none.
pub(super) fn ticked(settings: &Settings) -> Result<Patterns, SettingsError> {
    let is_one_camera = |id: &&String| id.starts_with("camera.") && is_entity_id(id);
    Patterns::new(settings.cameras.iter().filter(is_one_camera))
}

impl Gate {
    fn is_ticked(&self, camera: &EntityNode) -> bool {
        self.cameras.has(camera)
            && self.house.exists(camera)
            && !self.private.has(camera)
            && !camera.record.disabled
    }

    /// The ticked cameras, best first for a look at `entity_id`: its room's, its floor's, the
    /// others.
    pub fn cameras_near(&self, entity_id: &str) -> Vec<&str> {
        let room = self.house.area_of_entity(entity_id);
        let distance = |camera: &&EntityNode| {
            let rooms = room.zip(self.house.area_of_entity(&camera.id));
            let shares_floor = rooms
                .is_some_and(|(one, other)| one.parent.is_some() && one.parent == other.parent);
            (rooms.is_none_or(|(one, other)| one.id != other.id), !shares_floor)
        };
        let mut cameras: Vec<_> =
            self.house.in_domain("camera").filter(|it| self.is_ticked(it)).collect();
        cameras.sort_by_key(|camera| (distance(camera), camera.id.clone()));
        cameras.into_iter().map(|camera| camera.id.as_str()).collect()
    }

    /// Decides on a camera look that brAIn takes on its own.
    pub(super) fn own_look(&self, camera: &str, is_stream: bool, context: &Context) -> Ruling {
        let refused = |reason| Ruling::new(Verdict::Deny, Step::Channel, reason);
        let refusal = match context.looks_used {
            _ if !self.house.entity_node(camera).is_some_and(|it| self.is_ticked(it)) => {
                refused(format!(
                    "brAIn looks on its own only through the cameras that the owner has ticked, \
                     and {camera} is not one."
                ))
                .for_owner(format!("{camera} is not one of the cameras that you have ticked."))
            }
            _ if context.has_picture => {
                refused("This run was given a picture, and may take no other.".into())
            }
            _ if is_stream => refused("A stream can't be counted.".into())
                .advising("Take one still picture instead."),
            None => refused("brAIn can't count its camera looks, so it does not look.".into())
                .advising("The owner should check that the disk has room."),
            Some(LOOKS_A_DAY..) => refused(format!(
                "No camera look is left: brAIn takes at most {LOOKS_A_DAY} in 24 hours."
            ))
            .advising("Do without one."),
            Some(_) => {
                return Ruling::new(
                    Verdict::Allow,
                    Step::Channel,
                    "The camera is ticked, and a look is left.".into(),
                );
            }
        };
        refusal.spoken(Spoken::NoCamera)
    }
}

/// Refuses the other ways to a camera's picture, which would not be counted.
pub(super) fn uncounted_look(request: &Request, reach: &Reach, channel: Channel) -> Option<Ruling> {
    if !channel.counts_looks() {
        return None;
    }
    let mut looks = reach.notices.contains(&Notice::Snapshot);
    let mut scan = |value| {
        each_text(value, "", &mut |_, text| {
            let text = text.to_lowercase();
            looks |= text.contains("media-source://camera") || text.contains("/api/camera_proxy");
        })
    };
    match request {
        Request::Call { data, .. } => data.values().for_each(scan),
        Request::Script { sequence, variables } => [sequence, variables].into_iter().for_each(scan),
        Request::Admin { name, body } => {
            scan(body);
            looks |= name.starts_with("camera/") || name.contains("/image_proxy");
        }
        _ => {}
    }
    if !looks {
        return None;
    }
    let fact = "This would take a camera's picture without its being counted.";
    Some(refuse(fact.into(), "Use the look tool.").spoken(Spoken::NoCamera))
}
