//! The hardware behind a protected entity that is no device itself, such as a template lock's
//! relay.

use petgraph::graph::NodeIndex;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::door_messages::{all_messages_of, has_one_payload, is_surely_alike, messages_of};
use super::protection::is_way_in;
use crate::change::Change;
use crate::house::{Behavior, EntityNode, House};
use crate::ids::{is_helper_domain, object_of};
use crate::mqtt;
use crate::reach::{Bound, Cause, Effect, OwnChange, Reach, Role, Unknown, Walk};
use crate::services::{Command, is_control, opens, secures, securing, services_of};
use crate::value::{Fields, Val};

const PUBLISH: &str = "mqtt.publish";
/// Words in the name of something that works a door.
#[rustfmt::skip]
const ACTUATORS: &[&str] = &[
    "relay", "relais", "rele", "output", "opener", "strike", "buzzer", "motor", "pulse", "impulse",
    "actuator", "solenoid", "maglock",
];
/// Domains whose entities tell, show or play, and never move a door.
#[rustfmt::skip]
const NEVER_HARDWARE: &[&str] = &[
    "script", "scene", "automation", "notify", "tts", "media_player", "camera", "remote", "todo",
    "calendar", "group", "homeassistant",
];

#[derive(Debug, Clone, Default)]
pub(super) struct Hardware {
    /// The entities that operate the protected entity.
    pub(super) parts: Vec<NodeIndex>,
    /// What its parts receive only when it is locked or closed.
    closing: Vec<(NodeIndex, Command)>,
    /// What its parts, by their ids, receive only when it is opened.
    pub(super) opening: Vec<(SmolStr, Command)>,
    /// The parts that are doors themselves, where shutting one may open this door.
    pub(super) inverted: Vec<NodeIndex>,
    /// The unknown steps that open it, each with its data.
    pub(super) steps: Vec<(SmolStr, Fields)>,
    /// Whether closing it sends all that opening does, so that closing a shut door opens it.
    pub(super) closes_by_pulse: bool,
    /// The integrations through which it is known to be reached.
    integrations: FxHashSet<SmolStr>,
    /// The domains of those of its entities whose integration is not known.
    unregistered: Vec<SmolStr>,
    /// Whether the entity's definition can't be read, so that its hardware is unknown.
    pub(super) is_unread: bool,
}

/// Where one command to the protected entity is passed on to.
struct Passed<'h> {
    command: Command,
    /// The devices that it ends at.
    ends: Vec<(&'h EntityNode, Effect)>,
    /// The helpers, template entities and groups on the way.
    between: Vec<&'h EntityNode>,
    steps: Vec<Unknown>,
}

/// How likely something that a door's script acts on is to be what moves the door.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Such as a light.
    Other,
    /// A switch, a button or a step that can't be seen into.
    Control,
    /// The real door that the protected entity only stands for.
    Door,
}

fn is_device(entity: &EntityNode) -> bool {
    let passes_on = matches!(
        entity.behavior,
        Behavior::Group(_) | Behavior::Wrapper { .. } | Behavior::Scripted(_)
    );
    !passes_on
        && !is_helper_domain(&entity.domain)
        && !NEVER_HARDWARE.contains(&entity.domain.as_str())
}

fn is_named_as_actuator(entity: &EntityNode) -> bool {
    let words = object_of(&entity.id).split('_');
    words.map(|word| word.trim_end_matches(char::is_numeric)).any(|word| ACTUATORS.contains(&word))
}

impl<'h> Passed<'h> {
    fn new(door: &EntityNode, service: &str, own_change: OwnChange, house: &'h House) -> Self {
        let command = Command::new(&door.domain, service, Fields::default());
        let Reach { effects, mut unknown, .. } = Walk::behind(house, door, &command, own_change);
        // What a relay or the door's own new state sets off comes after the door has moved.
        let is_before_the_door = |hops: Vec<&str>| {
            let mut later = hops.into_iter().skip(1).filter_map(|hop| house.entity_node(hop));
            let is_past = |hop: &EntityNode| {
                hop.node == door.node || (is_device(hop) && !services_of(&hop.domain).is_empty())
            };
            !later.any(is_past)
        };
        unknown.retain(|step| is_before_the_door(step.via()) && !step.follows_any_change());
        let mut ends = Vec::new();
        let mut between = Vec::new();
        for effect in effects {
            let is_aimed =
                effect.role == Role::Called && (effect.route.certain || !effect.route.swept);
            let Some(other) = effect.node.and_then(|node| house.at(node)) else { continue };
            // A door that is only locked along the way is not what works this one.
            let is_another_door = secures(&effect.command) && !secures(&command);
            if !is_aimed
                || other.node == door.node
                || is_another_door
                || !is_before_the_door(effect.via())
            {
                continue;
            }
            if is_device(other) {
                ends.push((other, effect));
            } else {
                between.push(other);
            }
        }
        Self { command, ends, between, steps: unknown }
    }

    fn secures(&self) -> bool {
        secures(&self.command)
    }

    /// Tilting the slats shut does not move the door.
    fn shuts(&self) -> bool {
        self.secures() && !self.command.service.contains("tilt")
    }

    fn opens(&self) -> bool {
        services_of(&self.command.domain).first() == Some(&self.command.service.as_str())
            || self.command.service == "open"
    }

    fn commands_to(&self, part: &EntityNode) -> impl Iterator<Item = &Effect> {
        let node = part.node;
        self.ends.iter().filter(move |(end, _)| end.node == node).map(|(_, effect)| effect)
    }

    /// Whether it switches `part` on and straight off again.
    fn pulses(&self, part: &EntityNode) -> bool {
        let soon = |service| {
            self.commands_to(part)
                .any(|it| it.command.service == service && it.route.within_minutes <= 1)
        };
        soon("turn_on") && soon("turn_off")
    }
}

/// Whether shutting the door opens `part`, and does not shut it.
fn runs_backwards(part: &EntityNode, passes: &[Passed<'_>]) -> bool {
    let shutting = passes.iter().filter(|pass| pass.shuts());
    let received: Vec<_> = shutting.flat_map(|pass| pass.commands_to(part)).collect();
    let moves = |it: &Command| opens(it) || it.service.ends_with("_position");
    received.iter().any(|it| moves(&it.command)) && !received.iter().any(|it| secures(&it.command))
}

impl Hardware {
    pub(super) fn of(door: &EntityNode, house: &House) -> Self {
        let mut hardware = Self::directly_behind(door, house);
        hardware.add_inner_pulses(door, house);
        hardware.add_senders(door, house);
        hardware
    }

    fn directly_behind(door: &EntityNode, house: &House) -> Self {
        let mut hardware = Self::default();
        hardware.add_integration_of(door);
        let passes = |own_change| -> Vec<_> {
            let services = services_of(&door.domain).iter().filter(|it| **it != "toggle");
            services.map(|service| Passed::new(door, service, own_change, house)).collect()
        };
        match &door.behavior {
            Behavior::Hidden(_) => hardware.is_unread = true,
            Behavior::Mqtt => hardware.add_messages(messages_of(door, |it| !secures(it))),
            Behavior::Scripted(_)
            | Behavior::Group(_)
            | Behavior::Drives(_)
            | Behavior::Linked(_) => {
                hardware.add_parts(door, &passes(OwnChange::LeftOut), Rank::Other, house);
                // If the entity's own scripts reach no device, it may be only a flag that
                // automations act on, so those are followed too.
                let has_device =
                    hardware.parts.iter().filter_map(|it| house.at(*it)).any(is_device);
                if !has_device && hardware.steps.is_empty() && door.domain != "alarm_control_panel"
                {
                    hardware.add_parts(door, &passes(OwnChange::Followed), Rank::Control, house);
                }
            }
            // A helper is often a mode that switches many unrelated things, so only clear signs of
            // door hardware count.
            Behavior::Plain if is_helper_domain(&door.domain) => {
                hardware.add_parts(door, &passes(OwnChange::Followed), Rank::Door, house);
            }
            _ => {}
        }
        hardware
    }

    /// Adds the devices that have the highest rank, if that is at least `least`, and any device
    /// that looks like the door's relay.
    fn add_parts(&mut self, door: &EntityNode, passes: &[Passed<'_>], least: Rank, house: &House) {
        let is_read = |part: &EntityNode| house.wiring().is_followed_by(&part.id, door);
        let is_in = |part: &EntityNode, which: fn(&Passed<'_>) -> bool| {
            passes.iter().any(|pass| which(pass) && pass.commands_to(part).next().is_some())
        };
        let is_in_both =
            |part: &EntityNode| is_in(part, |it| it.opens()) && is_in(part, |it| it.secures());
        let rank = |part: &EntityNode| {
            if part.domain == door.domain
                && !is_helper_domain(&door.domain)
                && (is_read(part) || is_in_both(part))
            {
                Rank::Door
            } else if is_control(&part.domain) && !part.is_blind() || is_way_in(part) {
                Rank::Control
            } else {
                Rank::Other
            }
        };
        let ends = || passes.iter().flat_map(|pass| &pass.ends);
        let opening_steps =
            || passes.iter().filter(|pass| !pass.secures()).flat_map(|pass| &pass.steps);
        let ranks =
            ends().map(|(part, _)| rank(part)).chain(opening_steps().map(|_| Rank::Control));
        let highest = ranks.max().unwrap_or(Rank::Other).max(least);
        for (part, effect) in ends() {
            // Another door that is only locked along the way has no say in this one.
            let is_only_secured =
                ends().all(|(it, effect)| it.node != part.node || secures(&effect.command));
            let is_hardware = match &door.behavior {
                Behavior::Group(_) | Behavior::Drives(_) => effect.route.cause == Cause::Direct,
                _ if is_only_secured => false,
                _ => {
                    rank(part) >= highest
                        || is_read(part)
                        || is_named_as_actuator(part)
                        || passes.iter().any(|pass| pass.pulses(part))
                        || (rank(part) == Rank::Control && least < Rank::Door && is_in_both(part))
                }
            };
            if is_hardware {
                self.add_part(part);
                if runs_backwards(part, passes) && !self.inverted.contains(&part.node) {
                    self.inverted.push(part.node);
                }
            }
        }
        let has_device = !self.parts.is_empty() || opening_steps().next().is_some();
        for part in passes.iter().flat_map(|pass| &pass.between) {
            let holds_a_state = is_helper_domain(&part.domain) || is_control(&part.domain);
            let stands_for_it = part.domain == door.domain && !is_helper_domain(&door.domain);
            if holds_a_state
                && (is_read(part) || stands_for_it || (!has_device && least == Rank::Other))
            {
                self.add_part(part);
            }
        }
        if highest <= Rank::Control {
            self.steps.extend(opening_steps().map(|step| (step.step.clone(), step.data.clone())));
        }
        for step in passes.iter().flat_map(|pass| &pass.steps) {
            if let Bound::Integration(name) = &step.bound {
                self.integrations.insert(name.clone());
            }
        }
        if matches!(door.behavior, Behavior::Scripted(_)) {
            self.compare_directions(passes, house);
        }
    }

    fn add_part(&mut self, part: &EntityNode) {
        if !self.parts.contains(&part.node) {
            self.parts.push(part.node);
        }
        self.add_integration_of(part);
    }

    fn add_integration_of(&mut self, entity: &EntityNode) {
        match entity.platform() {
            Some(own) => self.integrations.extend([own.into()]),
            None => self.unregistered.push(entity.domain.clone()),
        }
    }

    /// Whether it may be reached through `integration`.
    pub(super) fn may_belong_to(&self, integration: &str, house: &House) -> bool {
        self.is_unread
            || self.integrations.contains(integration)
            || self.unregistered.iter().any(|domain| house.could_provide(integration, domain))
    }

    /// Whether it is opened by a step of this name whose address could not be worked out.
    pub(super) fn has_unread_message(&self, name: &str) -> bool {
        self.steps.iter().any(|(own, data)| own == name && *data.get("topic") == Val::Any)
    }

    fn compare_directions(&mut self, passes: &[Passed<'_>], house: &House) {
        let received = |which: fn(&Passed<'_>) -> bool| -> Vec<_> {
            let ends = passes.iter().filter(|pass| which(pass)).flat_map(|pass| &pass.ends);
            let parts = ends.filter(|(part, _)| self.parts.contains(&part.node));
            parts.map(|(part, effect)| (part.node, effect.command.clone())).collect()
        };
        let is_closing: fn(&Passed<'_>) -> bool = |pass| pass.shuts();
        let mut opening = received(|pass| pass.opens());
        let closing = received(is_closing);
        let only_closing = closing.iter().filter(|it| !opening.contains(it)).cloned().collect();
        let only_opening = opening.iter().filter(|it| !closing.contains(it));
        let only_opening = only_opening
            .filter_map(|(part, command)| Some((house.id_of(*part)?.clone(), command.clone())));
        let only_opening: Vec<_> = only_opening.collect();
        // Each direction of a motor may switch the other's relay off first.
        if opening.iter().any(|(_, command)| command.service != "turn_off") {
            opening.retain(|(_, command)| command.service != "turn_off");
        }
        let steps = |which: fn(&Passed<'_>) -> bool| {
            let steps = passes.iter().filter(move |pass| which(pass)).flat_map(|pass| &pass.steps);
            steps.map(|step| (&step.step, &step.data))
        };
        self.closes_by_pulse = if opening.is_empty() {
            !self.steps.is_empty()
                && steps(|pass| pass.opens()).next().is_some()
                && steps(|pass| pass.opens()).all(|(name, data)| {
                    steps(is_closing).filter(|(own, _)| *own == name).any(|(_, own)| {
                        own == data || (name == PUBLISH && is_surely_alike(own, data))
                    })
                })
        } else {
            opening.iter().all(|(part, command)| {
                let is_one_way = house.at(*part).is_some_and(has_one_payload);
                let mut closing = closing.iter().filter(|(own, _)| own == part);
                closing.any(|(_, own)| own == command || own.service == "toggle" || is_one_way)
            })
        };
        if !self.closes_by_pulse {
            self.opening = only_opening;
            self.closing = only_closing;
        }
    }

    /// A door is worked by a pulse if a door behind it is, such as one member of a group. An MQTT door
    /// with one message for both directions is such a door to itself.
    fn add_inner_pulses(&mut self, door: &EntityNode, house: &House) {
        let parts = self.parts.iter().filter_map(|part| house.at(*part));
        let is_pulsed = |it: &&EntityNode| match it.behavior {
            _ if securing(&it.domain).is_none() => false,
            Behavior::Scripted(_) => {
                it.node != door.node && Self::directly_behind(it, house).closes_by_pulse
            }
            _ => has_one_payload(it),
        };
        for pulsed in parts.chain([door]).filter(is_pulsed).collect::<Vec<_>>() {
            self.add_part(pulsed);
            self.inverted.push(pulsed.node);
            self.closes_by_pulse = true;
            self.closing.clear();
            self.opening.clear();
        }
    }

    fn add_messages(&mut self, messages: Vec<Fields>) {
        self.steps.extend(messages.into_iter().map(|message| (PUBLISH.into(), message)));
    }

    /// A door that is opened by an MQTT message, its own or a part's, is worked by whatever sends it.
    fn add_senders(&mut self, door: &EntityNode, house: &House) {
        let parts = self.parts.iter().filter_map(|part| house.at(*part));
        let of_parts = parts
            .filter(|it| matches!(it.behavior, Behavior::Mqtt))
            .flat_map(|part| messages_of(part, |command| !self.is_closing(part.node, command)));
        self.add_messages(of_parts.collect());

        let is_addressed = |message: &&Fields| message.get("topic").as_text().is_some();
        let published = self.steps.iter().filter(|(name, _)| name == PUBLISH);
        let opening: Vec<_> = published.map(|(_, message)| message).filter(is_addressed).collect();
        if opening.is_empty() {
            return;
        }
        let opens =
            |message: &Fields| opening.iter().any(|own| mqtt::may_do_the_same(message, own));
        for other in house.of_platform("mqtt").filter(|other| other.node != door.node) {
            if !self.parts.contains(&other.node)
                && all_messages_of(other).iter().filter(is_addressed).any(opens)
            {
                self.parts.push(other.node);
                if messages_of(other, secures).iter().filter(is_addressed).any(opens) {
                    self.inverted.push(other.node);
                }
            }
        }
    }

    /// Whether `part` receives `command` only when the door is locked or closed.
    pub(super) fn is_closing(&self, part: NodeIndex, command: &Command) -> bool {
        self.closing.iter().any(|(own, received)| *own == part && received == command)
    }

    /// Whether an unknown step may be one of those that open it.
    pub(super) fn is_opened_by(&self, step: &Unknown) -> bool {
        self.steps.iter().any(|(name, data)| match name.as_str() {
            _ if *name != step.step => false,
            PUBLISH => {
                let is_addressed = |message: &Fields| *message.get("topic") != Val::Any;
                is_addressed(data)
                    && is_addressed(&step.data)
                    && mqtt::may_do_the_same(&step.data, data)
            }
            _ => data.iter().all(|(key, own)| may_overlap(step.data.get(key), own)),
        })
    }

    /// Whether a message goes to another topic of the device that one of its own goes to.
    pub(super) fn shares_a_device_with(&self, step: &Unknown) -> bool {
        let own = self.steps.iter().filter_map(|(_, data)| data.get("topic").as_text());
        let mut pairs = own.flat_map(|own| {
            let sent = step.data.get("topic").alternatives().iter().filter_map(Val::as_text);
            sent.map(move |sent| (own, sent))
        });
        pairs.any(|(own, sent)| mqtt::is_for_the_same_device(own, sent))
    }
}

/// Whether two values may have an item in common. One item means the same in a list or alone.
fn may_overlap(a: &Val, b: &Val) -> bool {
    let items = |value: &'_ Val| value.items().map_or_else(|| vec![value.clone()], <[_]>::to_vec);
    let own = items(a);
    let others = items(b);
    a.equals(b) != Some(false)
        || own.iter().any(|own| others.iter().any(|other| own.equals(other) != Some(false)))
}

/// The states in which a template door is shut: its own, and that of each sensor that it shows.
pub(super) fn shut_states(door: &EntityNode, house: &House) -> Vec<Change> {
    let shut = if door.domain == "lock" { "locked" } else { "closed" };
    let inputs = house.entity_nodes().filter(|it| house.wiring().is_followed_by(&it.id, door));
    let tried =
        inputs.flat_map(|input| ["on", "off"].map(|state| Change::to(input.into(), state.into())));
    let showing_shut =
        tried.filter(|input| Walk::state_after(house, door, input).as_text() == Some(shut));
    showing_shut.chain([Change::to(door.into(), shut.into())]).collect()
}
