//! A voice agent's limits: what is exposed, and its Blocked services.

use smol_str::{SmolStr, format_smolstr};

use super::spoken::Spoken;
use super::{Gate, Ruling, Step, Verdict};
use crate::action::Request;
use crate::house::{Behavior, EntityNode};
use crate::ids::domain_of;
use crate::patterns::Patterns;
use crate::reach::{Cause, Effect, Notice, Reach, Role};
use crate::services::{ANY, Kind, as_wrapper_sees, classify, dims_to_off, is_zero};

/// The Blocked services that a new voice agent starts with.
#[rustfmt::skip]
pub const DEFAULT_BLOCKED_SERVICES: &[&str] = &[
    "homeassistant.restart", "homeassistant.stop", "hassio.host_reboot", "hassio.host_shutdown",
    "hassio.addon_stop", "hassio.app_stop", "hassio.addon_restart", "hassio.app_restart",
    "update.install", "recorder.purge", "recorder.purge_entities", "recorder.disable",
    "shell_command.*", "backup.create", "backup.create_automatic", "hassio.backup_full",
    "hassio.backup_partial", "brain.*",
];

/// Stands for a call whose name is not known, which any blocked service could be.
pub(super) const ANY_CALL: &str = "a call typed as a command";

impl Gate {
    /// Whether an entity is exposed to Assist: by its stored setting, or else by Home Assistant's
    /// defaults.
    fn is_exposed(&self, entity_node: &EntityNode) -> bool {
        let entity = &entity_node.record;
        let by_default =
            match (entity_node.domain.as_str(), entity.device_class.as_deref().unwrap_or_default())
            {
                (
                    "climate" | "cover" | "fan" | "humidifier" | "light" | "media_player" | "scene"
                    | "switch" | "todo" | "vacuum" | "water_heater",
                    _,
                ) => true,
                ("binary_sensor", class) => {
                    ["door", "garage_door", "lock", "motion", "opening", "presence", "window"]
                        .contains(&class)
                }
                ("sensor", class) => [
                    "aqi",
                    "carbon_monoxide",
                    "carbon_dioxide",
                    "humidity",
                    "pm10",
                    "pm25",
                    "temperature",
                    "volatile_organic_compounds",
                ]
                .contains(&class),
                _ => false,
            };
        entity.exposed.unwrap_or(
            by_default
                && !entity.hidden
                && !entity.categorized
                && self.house.exposes_new_entities(),
        )
    }

    /// Whether Assist may see and use this entity.
    pub fn exposes(&self, entity_id: &str) -> bool {
        self.house
            .entity_node(entity_id)
            .is_some_and(|entity| self.house.exists(entity) && self.is_exposed(entity))
    }

    /// Whether the effect is on a hidden member of an exposed group. "Hide members" also unexposes
    /// them, but the owner means the group to stand for them.
    fn is_shown_as_its_group(&self, effect: &Effect) -> bool {
        let domain = domain_of(&effect.entity_id);
        let hops = effect.route.hops().map_while(|hop| self.house.entity_node(hop));
        let mut groups =
            hops.take_while(|it| it.domain == domain && matches!(it.behavior, Behavior::Group(_)));
        matches!(domain, "light" | "fan" | "media_player")
            && self.house.entity_node(&effect.entity_id).is_some_and(|it| it.record.hidden)
            && groups.any(|group| self.is_exposed(group))
    }

    /// Refuses a voice assistant anything but exposed entities and their own services.
    pub(super) fn exposure(&self, request: &Request, reach: &Reach) -> Option<Ruling> {
        let unexposed = |id: &str| {
            Ruling::new(Verdict::Deny, Step::Floor, format!("{id} is not exposed to Assist."))
                .advising("The owner can expose it, or use a wider agent.")
                .spoken(Spoken::NotExposed)
        };
        let is_within = |effect: &Effect| {
            // Exposure moves from a switch to what it is shown as.
            let shown_as = effect.route.hops().next().and_then(|hop| self.house.entity_node(hop));
            self.exposes(&effect.entity_id)
                || self.is_shown_as_its_group(effect)
                || effect.role == Role::Observed && effect.command.domain == "automation"
                || effect.command.domain == "notify" && effect.route.hops().next().is_some()
                || shown_as.is_some_and(|shown| matches!(shown.behavior, Behavior::Wrapper { .. }))
        };
        let administers = reach.notices.iter().any(|notice| matches!(notice, Notice::Admin(_)));
        let beyond = reach.effects.iter().find(|effect| effect.route.certain && !is_within(effect));
        if let Some(effect) = beyond.filter(|_| !administers) {
            return Some(unexposed(&effect.entity_id));
        }
        let is_own_service = match request {
            Request::Read(read) => {
                if let Some(id) = read.entities.iter().find(|id| !self.exposes(id)) {
                    return Some(unexposed(id));
                }
                read.is_by_entity
            }
            Request::Call { domain, service, data, .. } => match classify(domain, service) {
                Kind::Read => {
                    let targets = self.house.select(
                        &crate::value::Fields::from_json(data),
                        crate::house::Rules::Action,
                    );
                    if let Some(hit) = targets
                        .hits
                        .iter()
                        .find(|hit| domain_of(&hit.id) == domain && !self.exposes(&hit.id))
                    {
                        return Some(unexposed(&hit.id));
                    }
                    !targets.hits.is_empty() && targets.all.is_none()
                }
                Kind::Entity | Kind::Generic | Kind::Script => !reach.effects.is_empty(),
                _ => false,
            },
            Request::Look { .. } => true,
            _ => false,
        };
        (!is_own_service || administers).then(|| {
            Ruling::new(
                Verdict::Deny,
                Step::Channel,
                "A voice assistant can only use exposed entities' own services.".into(),
            )
            .advising("This needs a wider agent.")
        })
    }

    /// The first thing that an action does which `blocked` lists.
    pub(super) fn blocked_by(
        &self,
        blocked: &Patterns,
        request: &Request,
        reach: &Reach,
    ) -> Option<Ruling> {
        let effects = reach.effects.iter().filter(|effect| effect.route.cause == Cause::Direct);
        let notices = reach.notices.iter().filter_map(|notice| match notice {
            Notice::Admin(name) | Notice::Call(name) => Some(name.clone()),
            _ => None,
        });
        let own = match request {
            Request::Call { domain, service, .. } => Some(format_smolstr!("{domain}.{service}")),
            _ => None,
        };
        let mut names = own
            .into_iter()
            .chain(notices)
            .flat_map(|name| [same_as(&name), name])
            .chain(effects.flat_map(|effect| self.names_of(effect)));
        let is_blocked = |name: &SmolStr| match name.strip_suffix(ANY) {
            Some(domain) => {
                blocked.written.iter().any(|pattern| pattern.starts_with(domain))
                    || blocked.matches(name)
            }
            None => blocked.matches(name) || (name == ANY_CALL && !blocked.is_empty()),
        };
        let name = names.find(is_blocked)?;
        Some(
            Ruling::new(
                Verdict::Deny,
                Step::Channel,
                format!(
                    "This voice agent's Blocked services rule out {name}. The owner can untick it \
                     under Configure."
                ),
            )
            .for_owner("This is one of the voice agent's Blocked services.")
            .spoken(Spoken::Blocked),
        )
    }

    /// Every service that an effect amounts to: toggling a garage door may open it.
    fn names_of(&self, effect: &Effect) -> Vec<SmolStr> {
        let entity = effect.node.and_then(|node| self.house.at(node));
        let wrappers = entity.into_iter().flat_map(|entity| self.house.wrappers_of(entity));
        let shown = wrappers.map(|shown| {
            as_wrapper_sees(&effect.command, &shown.domain, shown.behavior.polarity())
        });
        let mut own = effect.command.clone();
        if own.domain == "homeassistant" {
            own.domain = domain_of(&effect.entity_id).into();
        }
        let mut names = Vec::new();
        for command in shown.chain([own]) {
            let (on, off) = match command.domain.as_str() {
                "cover" | "valve" => {
                    (format!("open_{}", command.domain), format!("close_{}", command.domain))
                }
                _ => ("turn_on".into(), "turn_off".into()),
            };
            let amounts_to = match (command.service.as_str(), is_zero(&command, &["position"])) {
                ("turn_on" | "set_percentage", _) => match dims_to_off(&command) {
                    Some(true) => vec![off],
                    Some(false) => vec![on],
                    None => vec![on, off],
                },
                ("set_cover_position" | "set_valve_position", Some(false)) => {
                    vec![on]
                }
                ("turn_off", _) | ("set_cover_position" | "set_valve_position", Some(true)) => {
                    vec![off]
                }
                ("toggle" | "set_cover_position" | "set_valve_position", _) => vec![on, off],
                ("open", _) => vec!["unlock".into()],
                _ => Vec::new(),
            };
            names.push(command.name());
            names.extend(
                amounts_to.iter().map(|service| format_smolstr!("{}.{service}", command.domain)),
            );
        }
        // A script's own action is its entity id.
        if effect.command.domain == "script" && effect.command.service != "turn_off" {
            names.push(effect.entity_id.clone());
        }
        names
    }
}

/// The service that does the same as a WebSocket command.
fn same_as(command: &str) -> SmolStr {
    match command.split_once('/') {
        Some(("backup", _)) => "backup.create",
        Some(("recorder", _)) => "recorder.purge",
        Some(("config", rest)) if rest.contains("_registry/") => "brain.registry",
        _ => command,
    }
    .into()
}
