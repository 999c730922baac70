//! Resolves a target to entities, as Home Assistant does.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use super::{Behavior, EntityNode, House, Kind};
use crate::ids;
use crate::value::{Fields, Val};

pub(crate) const TARGET_KEYS: &[&str] =
    &["entity_id", "device_id", "area_id", "floor_id", "label_id", "exclude"];
const PLACE_KEYS: [(&str, Kind); 4] = [
    ("device_id", Kind::Device),
    ("area_id", Kind::Area),
    ("floor_id", Kind::Floor),
    ("label_id", Kind::Label),
];

/// What a target takes in, before the action's domain narrows it.
#[derive(Debug, Default)]
pub(crate) struct Selection<'h> {
    pub(crate) hits: Vec<Hit<'h>>,
    /// Set for `entity_id: all`, with whether that is sure.
    pub(crate) all: Option<bool>,
    /// Part of the target is not known, so it may take in any entity.
    pub(crate) unsettled: bool,
    /// If all that is not known is which entities of some domains are listed, those domains.
    only_domains: Option<Vec<SmolStr>>,
    /// The devices, areas, floors and labels it names.
    pub(crate) places: Vec<(Kind, SmolStr)>,
    pub(crate) excluded: FxHashSet<SmolStr>,
}

impl Selection<'_> {
    /// Whether the part that is not known may take in an entity of `domain`.
    pub(crate) fn may_hold_more_of(&self, domain: &str) -> bool {
        self.unsettled
            && self.only_domains.as_ref().is_none_or(|all| all.iter().any(|it| it == domain))
    }
}

#[derive(Debug)]
pub(crate) struct Hit<'h> {
    pub(crate) id: SmolStr,
    /// `None` for an entity that the house does not list.
    pub(crate) entity: Option<&'h EntityNode>,
    pub(crate) sure: bool,
    /// The groups or the place it was found through.
    pub(crate) through: Vec<SmolStr>,
    /// Found through a place, not by name.
    pub(crate) swept: bool,
    /// A group whose members are hits too, so that it has nothing left to pass on.
    pub(crate) expanded: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    Action,
    /// Groups stay whole, and diagnostic entities count.
    Trigger,
    /// Hidden and diagnostic entities count.
    Exclusion,
}

impl House {
    pub(crate) fn select(&self, target: &Fields, rules: Rules) -> Selection<'_> {
        let mut selection = Selection { unsettled: target.open, ..Selection::default() };
        let mut named = Vec::new();
        let mut unsettled = false;
        let (entities, domains) = without_whole_domains(target.get("entity_id"));
        each_id(&entities, Presence::Sure, &mut unsettled, &mut |text, sure| {
            for id in ids::split(text) {
                match id.as_str() {
                    "all" => selection.all = selection.all.max(Some(sure)),
                    _ => named.push((id, sure)),
                }
            }
        });
        for (id, sure) in named {
            match self.find(&id) {
                Some(entity) => self.add_named(entity.id.clone(), sure, rules, &mut selection),
                None if ids::is_entity_id(&id) => self.add_named(id, sure, rules, &mut selection),
                None => unsettled |= ids::is_registry_id(&id) && !self.is_live(),
            }
        }
        for (key, kind) in PLACE_KEYS {
            each_id(target.get(key), Presence::Sure, &mut unsettled, &mut |id, sure| {
                if id != "none" && !id.is_empty() {
                    self.add_place(kind, id, sure, rules, &mut selection);
                }
            });
        }
        selection.unsettled |= unsettled;
        if !selection.unsettled && !domains.is_empty() {
            selection.unsettled = true;
            selection.only_domains = Some(domains);
        }
        if let Some(Val::Map(exclude)) =
            target.listed("exclude").filter(|_| rules != Rules::Exclusion)
        {
            let hits = self.select(exclude, Rules::Exclusion).hits.into_iter();
            selection.excluded = hits.filter(|hit| hit.sure).map(|hit| hit.id).collect();
            selection.hits.retain(|hit| !selection.excluded.contains(&hit.id));
        }
        selection
    }

    fn add_named<'h>(&'h self, id: SmolStr, sure: bool, rules: Rules, into: &mut Selection<'h>) {
        let hit = |id: SmolStr, through| Hit {
            entity: self.entity_node(&id),
            id,
            sure,
            through,
            swept: false,
            expanded: false,
        };
        let mut seen = FxHashSet::default();
        let mut next = into.hits.len();
        into.hits.push(hit(id, Vec::new()));
        while let Some(group) = into.hits.get_mut(next).filter(|_| rules != Rules::Trigger) {
            next += 1;
            let Some(members) = group.entity.and_then(resolved_members) else { continue };
            group.expanded = true;
            if seen.insert(group.id.clone()) {
                let through = [group.through.as_slice(), std::slice::from_ref(&group.id)].concat();
                into.hits.extend(members.iter().map(|id| hit(id.clone(), through.clone())));
            }
        }
    }

    fn add_place<'h>(
        &'h self,
        kind: Kind,
        id: &str,
        sure: bool,
        rules: Rules,
        into: &mut Selection<'h>,
    ) {
        into.places.push((kind, id.into()));
        into.unsettled |= !self.can_resolve(kind);
        let Some(place) = self.place(kind, id) else { return };
        let through = format_smolstr!("{} {id}", kind.word());
        for entity_node in self.entities_within(place) {
            let entity = &entity_node.record;
            let labelled = kind == Kind::Label && entity.labels.iter().any(|label| label == id);
            let passed_over = match rules {
                Rules::Action => entity.hidden || (entity.categorized && !labelled),
                Rules::Trigger => entity.hidden,
                Rules::Exclusion => false,
            };
            if !passed_over && !entity.disabled {
                into.hits.push(Hit {
                    id: entity_node.id.clone(),
                    entity: Some(entity_node),
                    sure,
                    through: vec![through.clone()],
                    swept: true,
                    expanded: false,
                });
            }
        }
    }
}

/// The members that the resolver puts in place of a group. Other groups call their own.
fn resolved_members(entity: &EntityNode) -> Option<&[SmolStr]> {
    match &entity.behavior {
        Behavior::Group(group)
            if group.own && matches!(entity.domain.as_str(), "group" | "lock") =>
        {
            Some(&group.members)
        }
        _ => None,
    }
}

/// Takes out of a list the items of which only the domain is known, and returns those domains. Text
/// that is not in a list could go on with a comma and any other id, and a group could hold anything.
fn without_whole_domains(entities: &Val) -> (Cow<'_, Val>, Vec<SmolStr>) {
    let domain_of = |item: &Val| match item {
        Val::Starts(start) => {
            let domain = ids::lower(start.split_once('.')?.0);
            (ids::is_entity_domain(&domain) && domain != "group").then_some(domain)
        }
        _ => None,
    };
    let items = entities.items().unwrap_or_default();
    let domains: Vec<_> = items.iter().filter_map(domain_of).collect();
    if domains.is_empty() {
        return (Cow::Borrowed(entities), domains);
    }
    let rest = items.iter().filter(|item| domain_of(item).is_none());
    (Cow::Owned(entities.alike(rest.cloned())), domains)
}

/// Whether a value is in a target, or is only one of its alternatives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Presence {
    Sure,
    Possible,
}

/// Visits each id in `value`, with whether it is sure to be there.
fn each_id(
    value: &Val,
    presence: Presence,
    unsettled: &mut bool,
    visit: &mut impl FnMut(&str, bool),
) {
    let sure = presence == Presence::Sure;
    match value {
        Val::Text(text) => visit(text, sure),
        Val::Int(number) => visit(&number.to_string(), sure),
        Val::List(items) | Val::Set(items) => {
            for item in items.iter() {
                each_id(item, presence, unsettled, visit);
            }
        }
        Val::SomeOf(items) | Val::OneOf(items) => {
            for item in items.iter() {
                each_id(item, Presence::Possible, unsettled, visit);
            }
        }
        Val::Map(fields) => {
            *unsettled |= fields.open;
            for (key, _) in fields.iter() {
                visit(key, sure);
            }
        }
        Val::Any | Val::Starts(_) | Val::Namespace(_) => *unsettled = true,
        Val::Undefined | Val::Null | Val::Bool(_) | Val::Float(_) => {}
    }
}
