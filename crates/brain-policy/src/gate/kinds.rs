//! Kinds of change, which the owner can allow an outside agent for a while.

use serde_json::{Map, Value};

use super::forms::Form;
use super::{Channel, Decision, Step, Verdict};
use crate::action::{ApiRequest, Request, Wire};
use crate::house::House;
use crate::ids::is_helper_domain;
use crate::inventory::Entity;
use crate::reach::Notice;

/// An action of these domains is the same kind of change on any entity. Elsewhere the entity
/// decides what it means: one switch is a lamp, and the next is the freezer.
const INTERCHANGEABLE: &[&str] = &["light", "fan", "media_player", "todo"];
/// The fields of a registry entry that say where an entity belongs.
const PLACING: &[&str] = &["type", "entity_id", "area_id", "labels", "categories", "icon"];
const NAMING: &[&str] = &["name", "aliases"];

const RELOADS: &str = "reload Home Assistant's configuration";
const HELPERS: &str = "create helpers, set their rooms, labels, categories and icons, and change \
    inputs, counters, timers and schedules";
const DASHBOARDS: &str = "create and change dashboards";
const PLACES: &str = "create and change rooms, floors, labels and categories";
const ENTRIES: &str = "set any entity's name, aliases, room, labels, categories and icon";

/// Whether an earlier yes may answer this ask. It may if only the token's mode asks, and so never
/// where a protected entity or a house rule is at stake.
pub fn may_be_granted(decision: &Decision, channel: Channel) -> bool {
    matches!(channel, Channel::ClientAsk | Channel::ClientAct)
        && decision.verdict == Verdict::Ask
        && decision.step == Step::Channel
        && !decision.guarded
}

/// The kinds of change that `request` is, in words that follow "may". Its card offers the first. A
/// grant covers exactly the requests that give its words. `form` is the one that it fills in.
pub fn kinds_of_change(
    request: &ApiRequest,
    form: Option<Form>,
    decision: &Decision,
    house: &House,
) -> Vec<String> {
    if let Some(fields) = entry_update(request) {
        let entity = fields.get("entity_id").and_then(|id| house.entity(id.as_str()?));
        let own = entity.filter(|_| only_places(fields)).and_then(kind_that_makes);
        let is_plain = |key: &String| PLACING.contains(&&**key) || NAMING.contains(&&**key);
        return own
            .into_iter()
            .chain(fields.keys().all(is_plain).then(|| ENTRIES.into()))
            .collect();
    }
    let administers = decision.reach.notices.iter().any(|it| matches!(it, Notice::Admin(_)));
    let kind = match &request.action().0 {
        _ if is_reload(request) => Some(RELOADS.into()),
        _ if form.is_some_and(|form| form.makes_helper) => Some(HELPERS.into()),
        Request::Call { .. } if administers => None,
        Request::Call { domain, service, .. } if INTERCHANGEABLE.contains(&domain.as_str()) => {
            Some(format!("call {domain}.{service} on any entity, with any values"))
        }
        Request::Call { .. } => request.action().standing_rule(Channel::Chat),
        Request::Look { camera, is_stream: false } => Some(format!("take pictures with {camera}")),
        Request::Save { domain, config: Some(_), .. } => Some(saves_of(domain)),
        Request::Save { domain, config: None, .. } => Some(format!("delete {domain}s")),
        _ => command_of(request).and_then(kind_of_command).map(Into::into),
    };
    kind.into_iter().collect()
}

fn saves_of(domain: &str) -> String {
    format!("create and change {domain}s")
}

fn kind_that_makes(entity: &Entity) -> Option<String> {
    match entity.domain() {
        domain @ ("automation" | "script" | "scene") => Some(saves_of(domain)),
        domain => (is_helper_domain(domain) || entity.is_helper()).then(|| HELPERS.into()),
    }
}

fn kind_of_command((family, verb): (&str, &str)) -> Option<&'static str> {
    match (family, verb) {
        ("lovelace/dashboards", "create" | "update") | ("lovelace/config", "save") => {
            Some(DASHBOARDS)
        }
        (
            "config/area_registry"
            | "config/floor_registry"
            | "config/label_registry"
            | "config/category_registry",
            "create" | "update",
        ) => Some(PLACES),
        (_, "create" | "update") if is_helper_domain(family) => Some(HELPERS),
        (_, "delete") if is_helper_domain(family) => {
            Some("delete inputs, counters, timers and schedules")
        }
        _ => None,
    }
}

/// Whether `request` has Home Assistant read a part of its configuration again, and no more.
pub fn is_reload(request: &ApiRequest) -> bool {
    let Request::Call { domain, service, data, .. } = &request.action().0 else { return false };
    let name = (domain.as_str(), service.as_str());
    data.is_empty()
        && matches!(
            name,
            (_, "reload")
                | ("frontend", "reload_themes")
                | (
                    "homeassistant",
                    "reload_all" | "reload_core_config" | "reload_custom_templates"
                )
        )
}

pub(super) fn fields_of(request: &ApiRequest) -> Option<&Map<String, Value>> {
    match &request.wire {
        Wire::WebSocket(fields) => Some(fields),
        _ => None,
    }
}

/// The family and the verb of a WebSocket command, such as `input_boolean` and `create`.
pub(super) fn command_of(request: &ApiRequest) -> Option<(&str, &str)> {
    fields_of(request)?.get("type")?.as_str()?.rsplit_once('/')
}

/// The fields of a command that changes an entity's registry entry.
pub(super) fn entry_update(request: &ApiRequest) -> Option<&Map<String, Value>> {
    fields_of(request).filter(|_| command_of(request) == Some(("config/entity_registry", "update")))
}

pub(super) fn only_places(fields: &Map<String, Value>) -> bool {
    fields.keys().all(|key| PLACING.contains(&key.as_str()))
}
