//! Reasons: what would have been reached, by what path, and what to do instead.

use super::floors::Objection;
use super::{Gate, Verdict};
use crate::action::Action;
use crate::house::{Behavior, EntityNode};
use crate::ids::object_of;
use crate::plain::why::forbidden;
use crate::reach::{Arming, Cause, Effect, Reach, Role, Unknown};
use crate::rules::{Breach, Culprit, Doubt};

/// Entity ids offered in one refusal.
const MAX_OFFERED: usize = 40;
const MAX_HOPS: usize = 6;

impl Gate {
    pub(super) fn explain(&self, objection: &Objection<'_>, reach: &Reach) -> String {
        let instead = |otherwise: &str| match self.what_would_work(reach) {
            Some(ids) => format!("These would work by entity id: {ids}."),
            None => otherwise.to_owned(),
        };
        let precise = "The owner can set `precise_targets: true` to have it worked out exactly.";
        match objection {
            // An agent is never told that there is a tripwire.
            Objection::MaySweep => "This may reach something that agents may not act on, so only \
                the owner can approve it. Name each entity by its id."
                .into(),
            Objection::Tripwire(effect) if effect.route.swept => format!(
                "This would sweep up something that agents may not act on. {}",
                instead("Name each entity by its id.")
            ),
            Objection::Tripwire(effect) => {
                format!(
                    "{}, which agents may not act on. {}",
                    describe(effect),
                    instead("Leave it alone.")
                )
            }
            Objection::Protected(effect) => {
                let remedy = match effect.role {
                    Role::Named if effect.command.domain == "shell" => {
                        "Use the Home Assistant tools, which can be checked.".to_owned()
                    }
                    Role::Named if effect.is_a_mention() => {
                        "Only the owner can make this change. With `precise_targets: true`, one \
                         that only reads or shows it asks the owner instead."
                            .to_owned()
                    }
                    Role::Named if effect.command.service == "edit" => {
                        "Only the owner can make this change.".to_owned()
                    }
                    _ if effect.arming == Arming::Weaker => {
                        "That would leave it less secure than it is, so only the owner can do it."
                            .to_owned()
                    }
                    Role::Called
                        if self.secures(effect)
                            && effect.route.cause == Cause::Direct
                            && !effect.route.is_edit =>
                    {
                        format!(
                            "Only the owner can act on it, unless it is moved to \
                             secure_only_entities. {}",
                            instead("")
                        )
                        .trim_end()
                        .to_owned()
                    }
                    Role::Named => {
                        "Leave it out of the request, or ask the owner to do this.".to_owned()
                    }
                    _ => format!("Only the owner can act on it. {}", instead(""))
                        .trim_end()
                        .to_owned(),
                };
                format!("{}, {}. {remedy}", describe(effect), self.how_protected(effect))
            }
            Objection::Possible(effect) => format!(
                "{}, {}. Only the owner can approve this.{}",
                describe(effect),
                self.how_protected(effect),
                self.opaque_hint(effect).unwrap_or_default(),
            ),
            Objection::Rearming(effect) => format!(
                "{}, whose present mode is not known and may be a stronger one. Only the owner \
                 can approve this.",
                describe(effect)
            ),
            Objection::Mentioned(effect) => format!(
                "{}, {}. It is not seen to act on it. Only the owner can approve this.",
                describe(effect),
                self.how_protected(effect)
            ),
            Objection::Place(kind, id, inside) => {
                let cause = match inside {
                    Some(entity) => format!(
                        "The {} holds {}, which is protected.",
                        self.house.describe(*kind, id),
                        entity.id
                    ),
                    None => format!(
                        "A {} target (`{id}`) is refused while anything is protected.",
                        kind.word()
                    ),
                };
                format!("{cause} {} {precise}", instead("Name each entity by its id."))
            }
            Objection::Event(name) => format!(
                "Firing an event (`{name}`) is refused while anything is protected, since \
                 anything may listen for it. {} {precise}",
                instead("Call the action you need on named entities.")
            ),
            Objection::Words(step) => format!(
                "{} hands Home Assistant free text to act on, which could reach a protected \
                 entity. Call the action you need on named entities.",
                step_path(step)
            ),
            Objection::Unknown(step, protected) => format!(
                "brAIn can't see into {}: {}. It could reach {protected}, which is protected, so \
                 only the owner can approve this.{}",
                step_path(step),
                step.why,
                self.folder_hint(step),
            ),
            Objection::MayReadSecret => {
                "A template in this request could read a camera's token or a code, so \
                only the owner can approve it. Name each attribute you need, as in \
                state_attr('media_player.tv', 'media_title'), or read the states instead."
                    .into()
            }
            Objection::Forbidden(name, why) => {
                let does = forbidden(*why);
                format!(
                    "{name} {does}, which no agent may do. The owner can do it in Home Assistant."
                )
            }
        }
    }

    pub(crate) fn how_protected(&self, effect: &Effect) -> String {
        let entity = effect.node.and_then(|node| self.house.at(node));
        let patterns = &self.protection.listed.patterns;
        let twin =
            entity.filter(|entity| !patterns.matches(&entity.id)).and_then(|entity| match &entity
                .behavior
            {
                Behavior::Wrapper { switch, .. } => Some(switch),
                _ => self.house.wrappers_of(entity).next().map(|shown| &shown.id),
            });
        match twin.filter(|twin| patterns.matches(twin)) {
            Some(twin) => format!("which is protected as the same device as {twin}"),
            None if self.protection.untouchable.covers(effect, &self.house) => {
                "which is protected".into()
            }
            None => "which is protected and may only be locked, closed or armed".into(),
        }
    }

    fn opaque_hint(&self, effect: &Effect) -> Option<String> {
        let opaque = self.house.opaque().find(|entity| {
            matches!(entity.behavior, Behavior::Hidden(_))
                && effect.route.hops().any(|hop| *hop == entity.id)
        })?;
        Some(format!(
            " Only the config folder shows what {} follows; give it with --config-dir, or list it \
             in trusted_entities.",
            opaque.id
        ))
    }

    fn folder_hint(&self, step: &Unknown) -> &'static str {
        match self.house.entity_node(&step.step).map(|entity| &entity.behavior) {
            Some(Behavior::Hidden(hidden)) if hidden.is_in_folder() && self.house.is_live() => {
                " Give the folder with --config-dir to have it read."
            }
            _ => "",
        }
    }

    /// The entities in `reach` that the floors would let the caller name instead.
    fn what_would_work(&self, reach: &Reach) -> Option<String> {
        let wanted = reach.effects.iter().filter(|effect| {
            // What a protected entity passes its command on to may be a part of it.
            let mut hops = effect.route.hops().filter_map(|hop| self.house.entity_node(hop));
            let asked_for =
                effect.route.cause == Cause::Direct || effect.route.begins_with_an_event();
            let passes_on =
                effect.node.and_then(|node| self.house.at(node)).is_some_and(|entity| {
                    matches!(
                        entity.behavior,
                        Behavior::Script(_)
                            | Behavior::Scene(_)
                            | Behavior::Group(_)
                            | Behavior::Automation(_)
                    )
                });
            // What a group, script or scene holds is offered instead, unless it was swept up
            // itself.
            effect.role == Role::Called
                && effect.route.certain
                && asked_for
                && !hops.any(|hop| self.protection.listed.has(hop))
                && effect.command.domain != "notify"
                && !self.protection.listed.covers(effect, &self.house)
                && (!passes_on || (effect.route.swept && effect.route.hops().count() == 1))
                && !effect
                    .node
                    .and_then(|node| self.house.at(node))
                    .is_some_and(|entity| entity.record.hidden && entity.domain == "switch")
        });
        let mut offered: Vec<&str> = Vec::new();
        for effect in wanted.take(4 * MAX_OFFERED) {
            if offered.len() == MAX_OFFERED {
                return Some(format!("{} and others", offered.join(", ")));
            }
            if !offered.contains(&effect.entity_id()) && self.passes_alone(effect) {
                offered.push(effect.entity_id());
            }
        }
        (!offered.is_empty()).then(|| offered.join(", "))
    }

    fn passes_alone(&self, effect: &Effect) -> bool {
        let mut data = effect.command.data.to_json();
        data.insert("entity_id".into(), effect.entity_id().into());
        let Ok(alone) = Action::call(&effect.command.name(), data.into()) else { return false };
        let reach = self.reach(&alone);
        self.objection(&reach).is_none() && !self.rules.may_object_to(&reach, &self.house)
    }
}

pub(super) fn breach(breach: &Breach) -> String {
    let rule = breach.quoted();
    let what = match &breach.by {
        Culprit::Forged(id) => {
            return format!(
                "This could make up the state of {id}, on which a house rule depends: {rule} \
                 Only the owner can approve this."
            );
        }
        Culprit::Effect(effect) => describe(effect),
        Culprit::Unknown(step) => format!("brAIn can't see into {}", step_path(step)),
    };
    match breach.verdict {
        Verdict::Deny => format!(
            "{what}, against the house rule {rule} Stay within it, or ask the owner to change it."
        ),
        _ if breach.by_design => {
            format!("{what}, and a house rule asks first: {rule} Only the owner can approve this.")
        }
        _ => {
            let doubt = breach.doubt.as_ref().map(doubt_in_words).unwrap_or_default();
            format!(
                "{what}, which may be against the house rule {rule}{doubt} Only the owner can \
                 approve this."
            )
        }
    }
}

pub(crate) fn doubt_in_words(doubt: &Doubt) -> String {
    match doubt {
        Doubt::Later => " It may happen later.".into(),
        Doubt::Time => " The house's time is not known.".into(),
        Doubt::State(id) => format!(" The state of {id} is not known."),
        Doubt::Changing(id) => format!(" The request also changes {id}."),
        Doubt::Agent => " It is not known which agent asks.".into(),
        Doubt::Count => " It is not known how often this has been done.".into(),
        Doubt::Repeats => " The script may do it several times.".into(),
    }
}

/// A path, with its middle left out if it is long.
fn joined(mut hops: Vec<&str>) -> String {
    if hops.len() > MAX_HOPS {
        hops.splice(2..hops.len() - 2, ["…"]);
    }
    hops.join(" → ")
}

/// Such as "script.let_in unlocks lock.front_door".
pub(super) fn describe(effect: &Effect) -> String {
    let id = &effect.entity_id;
    let via = joined(effect.route.via());
    let subject = if via.is_empty() { "This call" } else { &via };
    let (base, third_person) = verb(effect);
    match (effect.role, effect.route.cause, effect.route.certain) {
        (Role::Named, ..) => match effect.command.domain.as_str() {
            "shell" => {
                format!("The command would act on Home Assistant or edit its YAML, and names {id}")
            }
            "edit" => format!("The edit changes a line that names {id}"),
            "dashboard" => format!("The dashboard shows {id}"),
            _ => format!("The request names {id}"),
        },
        _ if effect.is_observed => format!("By an observed link, {subject} may {base} {id}"),
        _ if effect.is_by_own_pulse() => {
            format!(
                "{subject} gets the same message for shutting as for opening, so this may open {id}"
            )
        }
        (Role::SameHardware, ..) => format!("{subject} works the same hardware as {id}"),
        (_, Cause::SwitchedOff, _) => format!("After this, {subject} would no longer {base} {id}"),
        (_, _, true) => format!("{subject} {third_person} {id}"),
        (_, _, false) => format!("{subject} may {base} {id}"),
    }
}

pub(crate) fn verb(effect: &Effect) -> (&'static str, &'static str) {
    match effect.command.service.as_str() {
        "unlock" => ("unlock", "unlocks"),
        "lock" => ("lock", "locks"),
        "open" | "open_cover" | "open_valve" => ("open", "opens"),
        "close_cover" | "close_valve" => ("close", "closes"),
        "set_cover_position" | "set_valve_position" => ("move", "moves"),
        "alarm_disarm" => ("disarm", "disarms"),
        "turn_on" if matches!(effect.command.domain.as_str(), "script" | "scene") => {
            ("run", "runs")
        }
        "trigger" => ("run", "runs"),
        "turn_on" => ("switch on", "switches on"),
        "turn_off" => ("switch off", "switches off"),
        "toggle" => ("toggle", "toggles"),
        "set_temperature" | "set_percentage" | "volume_set" | "set_value" => ("set", "sets"),
        "press" => ("press", "presses"),
        "look" | "snapshot" | "record" => ("look through", "looks through"),
        "send_message" => ("send a message to", "sends a message to"),
        "restart" => ("restart", "restarts"),
        "delete" => ("delete", "deletes"),
        "write" | "remove" => ("overwrite the state of", "overwrites the state of"),
        service if service.starts_with("alarm_arm") => ("arm", "arms"),
        _ => ("act on", "acts on"),
    }
}

pub(super) fn step_path(step: &Unknown) -> String {
    let mut path = step.route.via();
    path.push(&step.step);
    path.dedup();
    joined(path)
}

/// Whether lower-case `text` holds one of an entity's names.
pub(super) fn is_spoken_of(entity: &EntityNode, text: &str) -> bool {
    let from_id = object_of(&entity.id).replace('_', " ");
    let mut names = entity.record.name.iter().chain(&entity.record.aliases).chain([&from_id]);
    names.any(|name| !name.is_empty() && text.contains(&name.to_lowercase()))
}
