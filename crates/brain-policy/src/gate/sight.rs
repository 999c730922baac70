//! What a request may be shown: no private entity, no tripwire, and nothing outside its scope.
//!
//! Most answers are cut afterwards, by the blanker. This step deals with those that can't be.

use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::local::{ask_owner, refuse};
use super::scope::{Bounds, refuse_outside};
use super::{Context, Gate, Ruling};
use crate::action::{Read, Request, Wire};
use crate::blank::{Answer, answer_to, id_ranges};
use crate::house::{EntityNode, Rules};
use crate::ids::{self, domain_of, is_entity_domain, is_registry_id};
use crate::json::{each_text, text, texts};
use crate::patterns::is_glob;
use crate::reach::{Notice, Reach};
use crate::services::{Kind as ActionKind, classify};
use crate::template::{
    Filtered, HIDDEN, OPAQUE, Visibility, filtered, is_template, lone_template, renamed_variable,
};
use crate::value::Fields;

/// Keys whose every value stands for an entity.
const ID_KEYS: &[&str] = &["entity_id", "entity_ids", "statistic_id", "statistic_ids"];
/// Keys that give the kind of a condition or a trigger.
const WATCHING_KEYS: &[&str] = &["condition", "trigger", "platform"];
const PICTURED: &[&str] = &["camera", "image"];

/// What one agent is shown of a gate's house.
#[derive(Clone, Copy)]
struct Sight<'a> {
    gate: &'a Gate,
    bounds: Option<&'a Bounds>,
    /// Whether the tripwire counts. It does only where the agent is shown a result, since the
    /// floors deal with a change that names it.
    hides_tripwire: bool,
}

impl Visibility for Sight<'_> {
    fn hides(&self, id: &str) -> bool {
        let id = ids::lower(id);
        match self.gate.house.find(&id).filter(|entity| self.gate.house.exists(entity)) {
            Some(entity) => self.hides_entity(entity),
            None => {
                self.gate.private.patterns.matches(&id)
                    || self.bounds.is_some_and(|bounds| !bounds.matches(&id))
            }
        }
    }

    fn hides_attributes(&self, id: &str) -> bool {
        let entity = self.gate.house.entity_node(&ids::lower(id));
        self.hides(id) || entity.is_some_and(|entity| self.lists_hidden(entity))
    }

    fn hides_in(&self, domain: &str) -> bool {
        let could_match = |pattern: &SmolStr| {
            pattern.split_once('.').is_none_or(|(own, _)| own == domain || is_glob(own))
        };
        let is_opaque = |it: &EntityNode| self.hides_entity(it) || self.lists_hidden(it);
        self.bounds.is_some()
            || self.gate.private.patterns.written.iter().any(could_match)
            || self.gate.house.in_domain(domain).any(is_opaque)
            || self.passwords().any(|helper| helper.domain == domain)
    }
}

impl<'a> Sight<'a> {
    fn hides_entity(&self, entity: &EntityNode) -> bool {
        self.gate.private.has(entity)
            || (self.hides_tripwire && self.gate.tripwire.has(entity))
            || self.bounds.is_some_and(|bounds| !bounds.contains(entity, &self.gate.house))
    }

    /// A group and a scene list their members, and a zone the people in it.
    fn lists_hidden(&self, entity: &EntityNode) -> bool {
        match entity.domain.as_str() {
            "zone" => self.hides_in("person"),
            _ => entity.record.members.iter().flatten().any(|member| self.hides(member)),
        }
    }

    fn passwords(&self) -> impl Iterator<Item = &'a EntityNode> {
        let counts = self.hides_tripwire;
        self.gate.house.concealed().filter(move |_| counts)
    }

    fn hides_anything(&self) -> bool {
        self.bounds.is_some()
            || !self.gate.private.patterns.is_empty()
            || (self.hides_tripwire && !self.gate.tripwire.patterns.is_empty())
    }

    /// Whether `text` holds the id of a hidden entity for which `counts` holds.
    fn mentions_hidden(&self, text: &str, counts: impl Fn(&str) -> bool) -> bool {
        let text = ids::lower(text);
        let words = ids::dotted_words(&text).map(|(word, _)| word).filter(|it| is_registry_id(it));
        let mut all = id_ranges(&text).filter_map(|at| text.get(at)).chain(words);
        all.any(|id| counts(id) && self.hides(id))
    }

    /// Whether `value` names a hidden entity: by its id, or by a place that it watches.
    fn names_hidden(&self, value: &Value) -> bool {
        let is_entity =
            |id: &str| is_entity_domain(domain_of(id)) || self.gate.house.find(id).is_some();
        let mut names = false;
        each_text(value, "", &mut |key, text| {
            names |= !is_template(text)
                && !matches!(key, "action" | "service")
                && !WATCHING_KEYS.contains(&key)
                && (self.mentions_hidden(text, is_entity)
                    || (ID_KEYS.contains(&key) && ids::split(text).any(|id| self.hides(&id))));
        });
        names || self.watches_hidden(value)
    }

    /// Whether a condition, a trigger or an action with a response in `value` is aimed at a place
    /// that holds a hidden entity.
    fn watches_hidden(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.watches_hidden(item)),
            Value::Object(map) => {
                let watches = WATCHING_KEYS.iter().any(|key| text(value, key).is_some());
                let mut targets = [Some(value), map.get("target")].into_iter().flatten();
                (watches && targets.any(|target| self.takes_in_hidden(target)))
                    || (map.contains_key("response_variable") && self.asks_hidden(value))
                    || map.values().any(|inner| self.watches_hidden(inner))
            }
            _ => false,
        }
    }

    /// Whether the response to `step` could come from a hidden entity that it does not name.
    fn asks_hidden(&self, step: &Value) -> bool {
        let is_wide = |id: SmolStr| {
            id == "all"
                || is_template(&id)
                || self.gate.house.find(&id).is_some_and(|it| self.lists_hidden(it))
        };
        let parts = ["target", "data", "data_template"].map(|key| step.get(key));
        parts.into_iter().flatten().chain([step]).any(|target| {
            let mut named = texts(target.get("entity_id")).flat_map(ids::split);
            target.is_string() || named.any(is_wide) || self.takes_in_hidden(target)
        })
    }

    fn takes_in_hidden(&self, target: &Value) -> bool {
        let keys = ["device_id", "area_id", "floor_id", "label_id"].into_iter();
        let places: Map<_, _> =
            keys.filter_map(|key| Some((key.into(), target.get(key)?.clone()))).collect();
        if places.is_empty() {
            return false;
        }
        let selection = self.gate.house.select(&Fields::from_json(&places), Rules::Exclusion);
        let mut entities = selection.hits.iter().filter_map(|hit| hit.entity);
        selection.unsettled || self.gate.is_stand_in || entities.any(|it| self.hides_entity(it))
    }

    /// Whether a template in `value`, sent as it is, could read something hidden.
    fn has_prying_template(&self, value: &Value) -> bool {
        let mut found = false;
        each_text(value, "", &mut |_, text| {
            found |= is_template(text) && filtered(text, self) != Filtered::Unchanged;
        });
        found
    }

    /// With a scope it is refused, since the owner has said already what the token may see.
    fn object_to_template(&self, advice: &str) -> Option<Ruling> {
        let fact = "A template in this request could read an entity that this agent is not shown.";
        Some(match self.bounds {
            Some(_) => refuse(fact.into(), &format!("{advice}.")),
            None => ask_owner(format!("{fact} {advice}.")).for_owner(fact),
        })
    }

    fn refuse_name(&self) -> Option<Ruling> {
        match self.bounds {
            Some(_) => refuse_outside("This asks about something private, or something"),
            None => Some(refuse(
                "This asks about an entity that is private, which no agent is shown.".into(),
                "The owner can take it out of private_entities.",
            )),
        }
    }

    fn rule_on_rendering(self, body: &Value) -> Option<Ruling> {
        let with_tripwire = Self { hides_tripwire: true, ..self };
        if !with_tripwire.hides_anything() {
            return None;
        }
        if let Some(source) = lone_template(body) {
            return (filtered(source, &with_tripwire) == Filtered::Impossible).then(|| {
                self.object_to_template(
                    "Check its syntax, and leave out imports and filters whose names are worked out",
                )
            })?;
        }
        if self.hides_anything() && self.names_hidden(body) {
            return self.refuse_name();
        }
        with_tripwire.has_prying_template(body).then(|| self.object_to_template(BY_NAME))?
    }

    fn rule_on_read(self, read: &Read) -> Option<Ruling> {
        if !read.rendered.is_null() {
            return self.rule_on_rendering(&read.rendered);
        }
        if !self.hides_anything() {
            return None;
        }
        let command = serde_json::from_str(&read.text).unwrap_or_else(|_| Value::from(&*read.text));
        match answer_to(text(&command, "type").unwrap_or(&read.text)) {
            Answer::General | Answer::ByEntity | Answer::Entries => None,
            Answer::Whole if self.bounds.is_some() => {
                refuse_outside("The answer to this read can't be cut, and would show what is")
            }
            _ if self.names_hidden(&command) => self.refuse_name(),
            _ if self.bounds.is_some() && read.entities.is_empty() => self.refuse_name(),
            _ => None,
        }
    }

    /// A change can copy what it reads to where the agent may look.
    fn rule_on_change(self, request: &Request, reach: &Reach) -> Option<Ruling> {
        let value = match request {
            Request::Look { camera, .. } => {
                return self.hides(camera).then(|| self.refuse_name())?;
            }
            Request::Call { data, .. } => Value::Object(data.clone()),
            Request::Script { sequence, variables } => serde_json::json!([sequence, variables]),
            Request::Save { config: Some(config), .. } => config.clone(),
            Request::State { body, .. } => body.clone().unwrap_or_default(),
            Request::Admin { name, .. } if name == "lovelace/config/save" => return None,
            Request::Admin { body, .. } | Request::Radio { body, .. } => body.clone(),
            Request::Words { .. } => {
                return Some(ask_owner("Assist's answer could tell of a private entity.".into()));
            }
            _ => return None,
        };
        if self.takes_hidden_picture(request, &value, reach) {
            return self.refuse_name();
        }
        if self.has_prying_template(&value) {
            return self.object_to_template(BY_NAME);
        }
        let kind = match request {
            Request::Call { domain, service, .. } => Some(classify(domain, service)),
            _ => None,
        };
        match kind {
            Some(ActionKind::Read) => {
                let is_unaimed = self.bounds.is_some() && value.get("entity_id").is_none();
                (is_unaimed || self.names_hidden(&value)).then(|| self.refuse_name())?
            }
            // Acting on a private entity shows nothing of it.
            Some(ActionKind::Entity | ActionKind::Generic) if value.get("variables").is_none() => {
                None
            }
            _ => Self { bounds: None, ..self }.names_private(&value).then(|| {
                ask_owner("This names a private entity, and could pass on what it reads.".into())
            }),
        }
    }

    fn names_private(&self, value: &Value) -> bool {
        self.hides_anything() && self.names_hidden(value)
    }

    fn takes_hidden_picture(&self, request: &Request, value: &Value, reach: &Reach) -> bool {
        let is_pictured = |id: &str| {
            self.gate.house.find(id).is_some_and(|it| PICTURED.contains(&it.domain.as_str()))
        };
        let is_proxied = matches!(request, Request::Admin { name, .. }
            if name.contains("_proxy") || name.starts_with("camera/"));
        let mut takes = reach.notices.contains(&Notice::Snapshot)
            && reach
                .effects
                .iter()
                .any(|it| is_pictured(&it.entity_id) && self.hides(&it.entity_id));
        each_text(value, "", &mut |_, text| {
            // An address such as `media-source://camera/camera.garden`.
            takes |= (is_proxied || text.contains('/')) && self.mentions_hidden(text, is_pictured);
        });
        takes
    }

    /// The regular expressions that a rewritten template is given: [`HIDDEN`], then [`OPAQUE`].
    fn expressions(&self) -> [String; 2] {
        let house = &self.gate.house;
        let passwords: Vec<_> = self.passwords().map(|helper| helper.node).collect();
        let is_hidden = |it: &EntityNode| self.hides_entity(it) || passwords.contains(&it.node);
        let is_opaque = |it: &EntityNode| is_hidden(it) || self.lists_hidden(it);
        [&is_hidden as &dyn Fn(&EntityNode) -> bool, &is_opaque].map(|is_left_out| {
            if self.bounds.is_none() {
                let hidden = house.entity_nodes().filter(|it| is_left_out(it));
                let names = hidden.flat_map(|it| {
                    [Some(it.id.as_str()), it.record.registry_id.as_deref()].into_iter().flatten()
                });
                let all = names.map(regex::escape).chain(self.gate.private.patterns.expressions());
                return format!("(?i)^(?:{})$", all.collect::<Vec<_>>().join("|"));
            }
            let mut shown = Vec::new();
            for entity in house.entity_nodes().filter(|it| !is_left_out(it)) {
                shown.push(entity.id.as_str());
                shown.extend(house.places_around(entity).into_iter().map(|(_, id)| id.as_str()));
                shown.extend(house.room_of(entity).map(|room| room.name.as_str()));
            }
            shown.sort_unstable();
            shown.dedup();
            let shown: Vec<_> = shown.into_iter().map(regex::escape).collect();
            format!("(?i)^(?!(?:{})$).*", shown.join("|"))
        })
    }
}

const BY_NAME: &str = "Name each entity by its id, or render the template by itself first";

impl Gate {
    /// What private entities and a scope have against a request.
    pub(super) fn limits(
        &self,
        request: &Request,
        reach: &Reach,
        context: &Context,
    ) -> Option<Ruling> {
        let bounds = context.scope.as_ref().map(|scope| Bounds::new(scope, &self.house));
        let sight = Sight { gate: self, bounds: bounds.as_ref(), hides_tripwire: false };
        if let Request::Read(read) = request {
            return sight.rule_on_read(read);
        }
        let acts = bounds.as_ref().filter(|_| !request.is_api_read());
        let beyond = acts.and_then(|bounds| self.beyond_scope(request, reach, bounds));
        let pries = sight.hides_anything().then(|| sight.rule_on_change(request, reach));
        let responds = match request {
            Request::Script { sequence, variables } => {
                let mut responds = false;
                each_text(sequence, "", &mut |key, _| responds |= key == "response_variable");
                let sight = Sight { hides_tripwire: true, ..sight };
                responds
                    && sight.hides_anything()
                    && [sequence, variables].iter().any(|part| sight.has_prying_template(part))
            }
            _ => false,
        };
        let shows = responds.then(|| sight.object_to_template(BY_NAME));
        Ruling::gravest([beyond, pries.flatten(), shows.flatten()])
    }

    /// Rewrites the template that `wire` would have rendered, so that it reads nothing hidden.
    pub(super) fn filter_template(&self, request: &Request, wire: &mut Wire, context: &Context) {
        let Request::Read(read) = request else { return };
        let Some(source) = lone_template(&read.rendered) else { return };
        let bounds = context.scope.as_ref().map(|scope| Bounds::new(scope, &self.house));
        let sight = Sight { gate: self, bounds: bounds.as_ref(), hides_tripwire: true };
        if !sight.hides_anything() && sight.passwords().next().is_none() {
            return;
        }
        let Filtered::Rewritten(template) = filtered(source, &sight) else { return };
        let (Wire::Rest { body: Value::Object(body), .. } | Wire::WebSocket(body)) = wire else {
            return;
        };
        let given = body.get("variables").and_then(Value::as_object).into_iter().flatten();
        let mut variables: Map<_, _> = given
            .map(|(name, value)| (renamed_variable(name).unwrap_or(name.clone()), value.clone()))
            .collect();
        variables.extend(
            [HIDDEN, OPAQUE]
                .map(String::from)
                .into_iter()
                .zip(sight.expressions().map(Value::from)),
        );
        body.insert("template".into(), template.into());
        body.insert("variables".into(), variables.into());
    }

    /// Whether no agent is shown this entity, because of `private_entities`.
    pub fn is_private(&self, entity_id: &str) -> bool {
        Sight { gate: self, bounds: None, hides_tripwire: false }.hides(entity_id)
    }

    /// The lines that a first run offers for `private_entities`: people and cameras, if the house
    /// has any.
    pub fn suggested_private(&self) -> Vec<String> {
        let kinds = [["person", "device_tracker"], ["camera", "image"]];
        let has_any =
            |kind: &[&str; 2]| kind.iter().any(|it| self.house.in_domain(it).next().is_some());
        kinds.into_iter().filter(has_any).flatten().map(|domain| format!("{domain}.*")).collect()
    }

    /// Whether a stand-in needs `entity` to tell what agents are shown.
    pub(super) fn bears_on_sight(&self, entity: &EntityNode) -> bool {
        let sight = Sight { gate: self, bounds: None, hides_tripwire: true };
        sight.hides_entity(entity) || sight.lists_hidden(entity)
    }
}
