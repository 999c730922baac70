//! What a request does that is no command to an entity, put as effects so that rules can bind it.
//!
//! A thing with no entity gets a made-up id, such as `dashboard.deleted`.

use serde_json::Value;
use smol_str::{SmolStr, format_smolstr};

use crate::action::Request;
use crate::house::House;
use crate::ids::{domain_of, is_helper_domain, mentioned_in};
use crate::json::each_text;
use crate::reach::{Cause, Effect, Notice, Reach, Role, Route};
use crate::services::Command;
use crate::value::{Fields, Val};

/// What a restart acts on.
pub(super) const CORE: &str = "homeassistant.core";
/// What administration acts on.
pub(super) const SET_UP: &str = "homeassistant.set_up";

/// The things besides entities that can be deleted: a part of the command's name, and what it is.
#[rustfmt::skip]
pub(super) const DELETABLE: [(&str, &str); 11] = [
    ("lovelace", "dashboard"), ("device", "device"), ("area", "area"), ("floor", "floor"),
    ("label", "label"), ("backup", "backup"), ("blueprint", "blueprint"), ("person", "person"),
    ("zone", "zone"), ("config_entries", "integration"), ("entity", "entity"),
];
const RESTARTS: [&str; 5] = [
    "homeassistant.restart",
    "homeassistant.stop",
    "homeassistant.rebuild",
    "hassio.host_reboot",
    "hassio.host_shutdown",
];

fn effect(house: &House, id: &SmolStr, service: &str, route: Route) -> Effect {
    let command = Command::new(domain_of(id), service, Fields::default());
    Effect::new(house.subject(id), command, route, Role::Called)
}

pub(super) fn implied_effects(request: &Request, reach: &Reach, house: &House) -> Vec<Effect> {
    let mut found = Vec::new();
    let mut add = |id: &SmolStr, service: &str| {
        found.push(effect(house, id, service, Route::start()));
    };
    if let Request::Save { domain, key, config } = request {
        match (house.saved_as(domain, key), config) {
            (Some(old), Some(_)) => add(&old.id, "edit"),
            (Some(old), None) => add(&old.id, "delete"),
            (None, None) => add(&format_smolstr!("{domain}.{key}"), "delete"),
            (None, Some(_)) => {}
        }
    }
    for (id, service) in &reach.rewritten {
        add(id, service);
    }
    let mut sets_up = matches!(
        request,
        Request::Edit(_) | Request::Event { .. } | Request::Webhook { .. } | Request::State { .. }
    );
    for notice in &reach.notices {
        let Notice::Admin(name) = notice else { continue };
        sets_up |= !name.ends_with(".reload");
        // A restart in one of the owner's scripts is an effect already, with its own route.
        if RESTARTS.contains(&name.as_str()) && !reach.effects.iter().any(|it| it.entity_id == CORE)
        {
            add(&CORE.into(), "restart");
        }
        if let Some(kind) = deleted_by(name).filter(|_| !matches!(request, Request::Save { .. })) {
            add(&format_smolstr!("{kind}.deleted"), "delete");
            // Deleting a room or a label leaves the entities in it.
            let takes_entities =
                is_helper_domain(kind) || matches!(kind, "device" | "entity" | "integration");
            for named in reach.effects.iter().filter(|it| it.role == Role::Named && takes_entities)
            {
                add(&named.entity_id, "delete");
            }
        }
    }
    if sets_up {
        add(&SET_UP.into(), "change");
    }
    found.extend(looks(request, reach, house));
    found
}

/// The kind of thing that the command or action with this name deletes, if it deletes one.
fn deleted_by(name: &str) -> Option<&str> {
    let only_closes = name.contains("/flow/") || name.contains("/fix/");
    let mut words = name.split(['/', '.', '_', ' ']);
    if only_closes || !words.any(|word| matches!(word, "delete" | "remove" | "DELETE")) {
        return None;
    }
    let helper = name.split(['/', '.']).next().filter(|domain| is_helper_domain(domain));
    let known = || DELETABLE.iter().find(|(part, _)| name.contains(part)).map(|(_, kind)| *kind);
    Some(helper.or_else(known).unwrap_or("thing"))
}

/// The other ways to a camera's picture: its address as media, and an action that is handed its id.
fn looks(request: &Request, reach: &Reach, house: &House) -> Vec<Effect> {
    let mut found = Vec::new();
    let mut add = |text: &str, route: &Route| {
        let text = text.to_lowercase();
        let is_address = text.contains("media-source://camera") || text.contains("/camera_proxy");
        for id in mentioned_in(&text).filter(|id| domain_of(id) == "camera") {
            found.push(effect(house, &id, "look", route.if_sure(is_address)));
        }
    };
    let written: Vec<&Value> = match request {
        Request::Call { data, .. } => data.values().collect(),
        Request::Script { sequence, variables } => vec![sequence, variables],
        Request::Admin { body, .. } => vec![body],
        _ => Vec::new(),
    };
    for value in written {
        each_text(value, "", &mut |_, text| {
            if text.contains("://camera") || text.contains("/camera_proxy") {
                add(text, &Route::start());
            }
        });
    }
    for step in reach.unknown.iter().filter(|step| step.route.cause == Cause::Direct) {
        Val::Map(step.data.clone()).each_text(&mut |text| add(text, &step.route));
    }
    for named in reach.effects.iter().filter(|it| it.role == Role::Named) {
        if named.command.domain == "notify" {
            add(&named.entity_id, &named.route);
        }
    }
    found
}

/// The first of the entities in `read` whose state `request` makes up, rather than changes.
pub(super) fn forged<'a>(
    request: &Request,
    reach: &Reach,
    mut read: impl Iterator<Item = &'a SmolStr>,
) -> Option<&'a SmolStr> {
    let moves_people = |name: &str| {
        ["device_tracker.", "zone.", "zone/", "person/", "homeassistant.set_location"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let moves_someone = reach.moves_a_tracker
        || matches!(request, Request::State { entity_id, .. } if moves_people(entity_id))
        || reach.notices.iter().any(|it| matches!(it, Notice::Admin(name) if moves_people(name)));
    let fakes_a_change = reach.notices.contains(&Notice::Event("state_changed".into()));
    read.find(|id| {
        let is_written = |effect: &Effect| {
            effect.entity_id == **id
                && (effect.command.domain == "state"
                    || (fakes_a_change && effect.role == Role::Named))
        };
        reach.effects.iter().any(is_written)
            || (moves_someone && matches!(domain_of(id), "person" | "device_tracker"))
    })
}
