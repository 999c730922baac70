//! Everything that an action would reach.

mod calls;
mod changes;
mod dangers;
mod entities;
mod followers;
mod guards;
mod interpreter;
mod notifications;
mod own;
mod relevance;
mod requests;
mod route;
mod runs;
mod special;
mod trace;
mod unseen;
mod walk;
mod wiring;

use petgraph::graph::NodeIndex;
use serde::Serialize;
use smol_str::SmolStr;

pub(crate) use guards::Guards;
pub(crate) use relevance::{Concern, Relevant};
pub(crate) use route::{Cause, Route};
pub(crate) use trace::{Start, Trace};
pub(crate) use walk::{OwnChange, Purpose, Walk};
pub(crate) use wiring::Wiring;

use crate::action::Forbidden;
use crate::change::Subject;
use crate::house::Kind;
use crate::services::Command;
use crate::value::Fields;

/// The unknown step of an action whose whole name is a template.
pub(crate) const CHOSEN_ACTION: &str = "an action chosen by a template";
/// Why a template whose inputs are not all known is an unknown step of every change.
const FOLLOWS_ANY_CHANGE: &str =
    "it is one of the templates whose inputs are not all known, and may follow this change";
/// How a hop through an event begins.
const EVENT_HOP: &str = "event ";

/// What an action would do, and what about it can't be known.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    pub(crate) effects: Vec<Effect>,
    pub(crate) unknown: Vec<Unknown>,
    pub(crate) notices: Vec<Notice>,
    /// The ways in that an edit adds or removes. They are kept apart from `effects` because they
    /// have been judged already, and are only for display.
    pub(crate) edited: Vec<Effect>,
    /// What an edit to a file does to the entities that are defined in it: `edit` or `delete`.
    pub(crate) rewritten: Vec<(SmolStr, &'static str)>,
    /// Whether the request itself tells a device tracker where it is.
    pub(crate) moves_a_tracker: bool,
    /// Whether it makes or replaces a scene.
    pub(crate) makes_scenes: bool,
    /// Whether it makes or changes a group.
    pub(crate) makes_groups: bool,
}

impl Reach {
    /// Each entity it would act on, nearest first. An entity may be reached more than once.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The steps that nobody can see into.
    pub fn unknown(&self) -> &[Unknown] {
        &self.unknown
    }
}

/// How sure it is that an effect happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// It is named, targeted, inside something that runs, or sure to be triggered.
    Certain,
    /// It depends on a template, a condition or a trigger that can't be settled beforehand.
    Possible,
}

/// One entity, and what it would receive.
#[derive(Debug, Clone)]
pub struct Effect {
    pub(crate) entity_id: SmolStr,
    pub(crate) node: Option<NodeIndex>,
    pub(crate) command: Command,
    pub(crate) route: Route,
    pub(crate) role: Role,
    pub(crate) arming: Arming,
    /// Whether it is known only from an observed link.
    pub(crate) is_observed: bool,
}

/// How the mode that an effect would arm an alarm in compares with the alarm's current mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arming {
    Unknown,
    NoWeaker,
    Weaker,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It receives the command.
    Called,
    /// A camera that is looked through, or an automation that its own trigger runs.
    Observed,
    /// The request only names it.
    Named,
    /// Another entity receives the command, which works the same hardware or has been seen to.
    SameHardware,
}

impl Effect {
    /// Whether this is what a door's own command does to it, where one message works it both ways.
    pub(crate) fn is_by_own_pulse(&self) -> bool {
        self.role == Role::SameHardware && self.route.hops().next() == Some(&self.entity_id)
    }

    pub(crate) fn new(subject: Subject, command: Command, route: Route, role: Role) -> Self {
        let Subject { id: entity_id, node } = subject;
        Self { entity_id, node, command, route, role, arming: Arming::Unknown, is_observed: false }
    }

    /// Whether an edit or a dashboard has the entity's id in it, and nothing more is known.
    pub(crate) fn is_a_mention(&self) -> bool {
        self.role == Role::Named && self.command.service == "name" && self.command.domain != "shell"
    }

    /// The entity that is reached.
    pub fn entity_id(&self) -> &str {
        &self.entity_id
    }

    /// The service it would really receive, such as `cover.toggle`. `cover.*` if it could be any.
    pub fn service(&self) -> String {
        self.command.name().into()
    }

    /// The number it would receive for `key`, such as `temperature`, if that is known.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.command.data.get(key).number()
    }

    /// How sure the effect is.
    pub fn certainty(&self) -> Certainty {
        self.route.certainty()
    }

    /// What leads to it, from the request on: entity ids, and words such as `area hall`.
    pub fn via(&self) -> Vec<&str> {
        self.route.via()
    }
}

/// A step that nobody can see into.
#[derive(Debug, Clone)]
pub struct Unknown {
    pub(crate) step: SmolStr,
    pub(crate) why: SmolStr,
    pub(crate) bound: Bound,
    /// The call's data. Empty if the step is not a call.
    pub(crate) data: Fields,
    pub(crate) route: Route,
    pub(crate) trusted: bool,
}

/// What an unknown step can reach at most.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Bound {
    Anything,
    /// Free text, with the text where it is known.
    Words(Option<SmolStr>),
    Integration(SmolStr),
    /// Entities of this command's domain that the house does not list.
    Unlisted(Command),
    /// Whatever was not looked at when brAIn stopped following the action.
    Unexplored,
}

impl Unknown {
    /// Whether it is listed only because it may follow any change at all.
    pub(crate) fn follows_any_change(&self) -> bool {
        self.why == FOLLOWS_ANY_CHANGE
    }

    /// The action or entity whose workings are not known.
    pub fn step(&self) -> &str {
        &self.step
    }

    /// Why they are not known.
    pub fn reason(&self) -> &str {
        &self.why
    }

    /// What leads to it.
    pub fn via(&self) -> Vec<&str> {
        self.route.via()
    }

    /// Whether it runs only because something is triggered. Such a step is shown, and asks only if
    /// something ties it to a protected entity.
    pub fn is_behind_trigger(&self) -> bool {
        matches!(self.route.cause, Cause::Triggered | Cause::SwitchedOff)
    }

    /// Whether the owner has listed it as trusted.
    pub fn is_trusted(&self) -> bool {
        self.trusted
    }
}

/// Something about an action, besides its effects, that the gate must weigh.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Notice {
    /// The request's own target is a device, area, floor or label.
    Place(Kind, SmolStr),
    /// The request itself fires an event.
    Event(SmolStr),
    Admin(SmolStr),
    /// An action that is called directly and is not an entity's own.
    Call(SmolStr),
    /// The same, when it is the request itself that calls it.
    OwnCall(SmolStr),
    Forbidden(SmolStr, Forbidden),
    /// A template of the request's own could read a token or a code.
    MayReadSecret,
    /// The request itself has a camera save or send its picture, whichever way it picks the camera.
    Snapshot,
}
