//! Which unknown steps ask: those that the request runs, and those that something ties to a door.

use smol_str::SmolStr;

use super::{Gate, wording};
use crate::house::{EntityNode, Rules};
use crate::ids::object_of;
use crate::reach::{Bound, CHOSEN_ACTION, Cause, Concern, Unknown};
use crate::services::{is_notification, secures};
use crate::value::Val;

/// The keys of a call's data that say what it is aimed at and what it does there.
const ADDRESSING: &[&str] =
    &["topic", "payload", "device", "command", "event", "name", "cmd", "action"];
/// Words that are too common in the names of doors to identify one.
const COMMON: &[&str] =
    &["the", "door", "doors", "lock", "main", "home", "house", "smart", "cover"];
const OPENING: &[&str] = &["open", "unlatch", "release", "buzz", "toggle", "pulse", "trigger"];
/// Words of a message that works a door or a whole network, whichever device it is for.
const DOOR_COMMANDS: &[&str] =
    &["unlock", "unlatch", "disarm", "open", "bridge", "broadcast", "multicast"];
/// Actions that reach only the devices in their target.
#[rustfmt::skip]
const DEVICE_SETTINGS: &[&str] = &[
    "zwave_js.set_config_parameter", "zwave_js.bulk_set_partial_config_parameters",
    "zwave_js.set_value", "zwave_js.refresh_value", "zwave_js.ping", "zwave_js.reset_meter",
];
const SECURING: &[&str] = &["close", "arm", "status", "state", "notify", "log", "snapshot"];

fn words(text: &str) -> impl Iterator<Item = String> + use<> {
    let text = crate::words::snake_case(text);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect::<Vec<_>>().into_iter()
}

/// The words in the name of a step and in what it is aimed at.
fn said_by(step: &Unknown) -> Vec<String> {
    let mut said: Vec<_> = words(object_of(&step.step)).collect();
    for value in ADDRESSING.iter().filter_map(|key| step.data.listed(key)) {
        value.each_text(&mut |text| said.extend(words(text)));
    }
    said
}

fn has_name(said: &[String], name: &str) -> bool {
    let name: Vec<_> = words(name).collect();
    !name.is_empty() && said.windows(name.len()).any(|words| words == name)
}

/// Whether the name of a step and what it is aimed at speak of opening `door`.
fn speaks_of_opening(step: &Unknown, door: &EntityNode) -> bool {
    let said = said_by(step);
    let says = |any: &[&str]| said.iter().any(|word| any.contains(&word.as_str()));
    let names = door.record.name.iter().map(String::as_str).chain([object_of(&door.id)]);
    let names: Vec<Vec<_>> = names.map(|name| words(name).collect()).collect();
    let is_named =
        names.iter().any(|name| name.len() > 1 && said.windows(name.len()).any(|it| it == name));
    let mut own_words =
        names.iter().flatten().filter(|word| word.len() > 2 && !COMMON.contains(&word.as_str()));
    let is_hinted_at = own_words.any(|word| said.contains(word));
    let locks = said.last().is_some_and(|word| word == "lock")
        || said.first().is_some_and(|word| word == "lock");
    match door.domain.as_str() {
        "lock" if says(&["unlock"]) && (is_hinted_at || says(&["door"])) => true,
        "alarm_control_panel" if says(&["disarm"]) => true,
        _ => (is_hinted_at && says(OPENING)) || (is_named && !says(SECURING) && !locks),
    }
}

fn runs_code(step: &str) -> bool {
    matches!(crate::ids::domain_of(step), "shell_command" | "python_script" | "pyscript")
}

/// Under what conditions a request that controls a step's name or data could make the step do
/// anything.
pub(super) fn concern_if_steered(step: &Unknown) -> Concern {
    match step.step.as_str() {
        CHOSEN_ACTION if is_notification(&step.data) => Concern::WithText,
        CHOSEN_ACTION => Concern::Always,
        "mqtt.publish" if *step.data.get("topic") == Val::Any => Concern::WithText,
        _ if step.bound == Bound::Words(None) => Concern::WithText,
        name if runs_code(name) && step.data.iter().next().is_some() => Concern::WithText,
        _ => Concern::Never,
    }
}

fn is_steered(step: &Unknown) -> bool {
    let least = if step.route.has_text { Concern::WithText } else { Concern::Always };
    step.route.steered && concern_if_steered(step) >= least
}

/// Whether the owner's own script sends a message to an address that is known.
fn is_a_fixed_message(step: &Unknown) -> bool {
    let is_known = |value: &Val| match value {
        Val::List(items) => items.iter().all(|item| item.printed().is_some()),
        value => value.alternatives().iter().all(|it| it.printed().is_some()),
    };
    !step.route.is_filled_in()
        && match step.step.as_str() {
            "mqtt.publish" => step.data.listed("topic").is_some_and(is_known),
            "remote.send_command" => {
                ["command", "device"].iter().all(|key| is_known(step.data.get(key)))
            }
            _ => false,
        }
}

impl Gate {
    fn is_a_doors_own(&self, step: &Unknown) -> bool {
        step.route.on_behalf_of.is_some() && !step.route.is_filled_in() && !step.is_behind_trigger()
    }

    /// Whether an agent supplied a value for a step of a trusted script. The script runs without
    /// asking, so supplying the value has to ask.
    fn fills_in_a_trusted_runnable(&self, step: &Unknown) -> bool {
        let mut hops = step.route.hops().filter_map(|hop| self.house.entity_node(hop));
        step.route.is_filled_in() && hops.any(|hop| self.trust.nodes.contains(&hop.node))
    }

    /// Whether a fixed message may be for `door`. One that is known to open it is judged as its
    /// hardware.
    fn may_be_addressed(&self, door: &EntityNode, step: &Unknown) -> bool {
        let Some(hardware) = self.protection.hardware_of(door.node) else { return true };
        if hardware.is_unread
            || hardware.has_unread_message(&step.step)
            || hardware.shares_a_device_with(step)
            || speaks_of_opening(step, door)
        {
            return true;
        }
        // A device from MQTT discovery has topics that no file shows. They are assumed to contain
        // one of its names.
        let parts = hardware.parts.iter().filter_map(|part| self.house.at(*part)).chain([door]);
        let mut announced = parts.filter(|it| {
            it.platform().is_none_or(|own| own == "mqtt") && it.record.config.is_none()
        });
        let said = said_by(step);
        let is_about_doors = said.iter().any(|word| DOOR_COMMANDS.contains(&word.as_str()));
        step.step == "mqtt.publish"
            && announced.any(|part| {
                is_about_doors || self.addresses_of(part).any(|name| has_name(&said, name))
            })
    }

    /// What an entity and its device are called, and their addresses.
    fn addresses_of<'a>(&'a self, entity_node: &'a EntityNode) -> impl Iterator<Item = &'a str> {
        let entity = &entity_node.record;
        let devices = self.house.registries().devices.iter();
        let device = devices.filter(|device| Some(&device.id) == entity.device_id.as_ref());
        let address = entity.unique_id.iter().filter_map(|id| id.split('_').next());
        let names = entity.name.iter().chain(device.map(|device| &device.name));
        names.map(String::as_str).chain([object_of(&entity_node.id)]).chain(address)
    }

    /// Whether an integration's action only sets up devices that it names, none of them protected.
    fn is_aimed_elsewhere(&self, step: &Unknown) -> bool {
        if !DEVICE_SETTINGS.contains(&step.step.as_str()) {
            return false;
        }
        let aim = self.house.select(&step.data, Rules::Exclusion);
        let is_apart = |entity: &EntityNode| {
            let mut device = self.house.siblings(entity).into_iter().chain([entity]);
            device
                .all(|it| !self.protection.listed.has(it) && !self.protection.is_worked_by(it.node))
        };
        let is_settled = !aim.unsettled && aim.all.is_none() && !aim.hits.is_empty();
        is_settled && aim.hits.iter().all(|hit| hit.entity.is_some_and(is_apart))
    }

    /// Whether an unknown step could reach `door`, whatever sets the step going.
    pub(crate) fn could_reach(&self, step: &Unknown, door: &EntityNode) -> bool {
        if is_a_fixed_message(step) {
            self.may_be_addressed(door, step)
        } else {
            !self.is_aimed_elsewhere(step)
                && self.protection.within(&step.bound, &self.house).any(|id| *id == door.id)
        }
    }

    /// A protected entity that makes an unknown step ask.
    pub(super) fn endangered_by<'a>(&'a self, step: &'a Unknown) -> Option<&'a SmolStr> {
        let mut within = self.protection.within(&step.bound, &self.house);
        let mut any_where = |is_tied: &dyn Fn(&EntityNode) -> bool| {
            within.find(|id| self.house.entity_node(id).is_some_and(is_tied))
        };
        match &step.bound {
            _ if step.trusted => None,
            // The target is not known, so it is treated as a known protected target would be.
            Bound::Unlisted(command) => {
                let happens_by_itself =
                    matches!(step.route.cause, Cause::Triggered | Cause::SwitchedOn);
                within.next().filter(|_| !(happens_by_itself && secures(command)))
            }
            Bound::Unexplored => within.next(),
            // A door's own way of locking is part of the effect on that door.
            Bound::Anything | Bound::Integration(_) if self.is_a_doors_own(step) => {
                any_where(&|door| {
                    Some(door.node) != step.route.on_behalf_of && speaks_of_opening(step, door)
                })
            }
            _ if !step.is_behind_trigger() && is_a_fixed_message(step) => {
                let mut doors = self.protection.listed.entity_nodes(&self.house);
                doors.find(|door| self.may_be_addressed(door, step)).map(|door| &door.id)
            }
            Bound::Integration(_) if self.is_aimed_elsewhere(step) => None,
            _ if !step.is_behind_trigger() => within.next(),
            Bound::Words(Some(text)) => any_where(&|door| wording::is_spoken_of(door, text)),
            _ if step.route.cause == Cause::SwitchedOff => None,
            _ if is_steered(step) || self.fills_in_a_trusted_runnable(step) => within.next(),
            // A protected door's own steps are judged as that door's command.
            _ if step.route.on_behalf_of.is_some() || step.follows_any_change() => None,
            _ => any_where(&|door| speaks_of_opening(step, door)),
        }
    }
}
