//! Calls of actions, lists of steps and writes of a state. `calls.txt` has the phrases.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::Plain;
use super::kinds::{Noun, integration};
use super::phrases::{Phrases, filled};
use super::text::{listed, lower_first, name, named, spaced, speaks_of_a_secret};
use super::values::{MAX_LISTED, ids_in};
use crate::house::Kind;
use crate::ids::{self, domain_of, is_entity_domain};
use crate::json::{first, list};
use crate::services::{Kind as ActionKind, classify};

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| Phrases::read(include_str!("calls.txt")));

/// For an action that has no phrase.
const OF_AN_ENTITY: &str = "Use the action {service} on {targets}";
const OF_AN_INTEGRATION: &str = "Run the action {service} of {integration}[ on {given_targets}]";
const PLACES: [(&str, Kind, &str); 4] = [
    ("area_id", Kind::Area, "in"),
    ("floor_id", Kind::Floor, "on"),
    ("label_id", Kind::Label, "with"),
    ("device_id", Kind::Device, "of"),
];

fn is_a_wait(step: &Value) -> bool {
    first(step, &["delay", "wait_template", "wait_for_trigger"]).is_some()
        && first(step, &["action", "service"]).is_none()
}

impl Plain<'_> {
    pub(super) fn call(self, domain: &str, service: &str, data: &Map<String, Value>) -> String {
        self.call_on(domain, service, self.targets(domain, data), data)
    }

    /// A call with any values, on all the entities that `aim` names, or with no `aim` on any.
    pub(super) fn any_such_call(
        self,
        domain: &str,
        service: &str,
        aim: Option<&Map<String, Value>>,
    ) -> String {
        let targets = match aim {
            Some(aim) => self.entities(&ids_in(aim.get("entity_id")), usize::MAX),
            None => Some(format!("any {}", Noun::of(domain, None).word)),
        };
        let values = if targets.is_some() { ", with any values" } else { "" };
        lower_first(&self.call_on(domain, service, targets, &Map::new())) + values
    }

    fn call_on(
        self,
        domain: &str,
        service: &str,
        targets: Option<String>,
        data: &Map<String, Value>,
    ) -> String {
        let action = format!("{domain}.{service}");
        if classify(domain, service) == ActionKind::Script {
            let script = self.house().script(service);
            return format!("Run {}", self.entity(script.map_or(&action, |it| it.id.as_str())));
        }
        let no_target = || format!("an unnamed {}", things(domain).word);
        let slot = |slot: &str| match slot {
            "targets" => Some(targets.clone().unwrap_or_else(no_target)),
            "given_targets" => targets.clone(),
            "service" => {
                name(&spaced(service)).map(|it| format!("“{}”", it.trim_matches(['“', '”'])))
            }
            "recipient" => name(&spaced(service.trim_start_matches("mobile_app_"))),
            "integration" => integration(domain),
            "value:amount" | "option:word"
                if self.may_keep_a_code(&ids_in(data.get("entity_id"))) =>
            {
                None
            }
            _ => self.value(slot, data),
        };
        let general = if is_entity_domain(domain) { OF_AN_ENTITY } else { OF_AN_INTEGRATION };
        let mut phrases = PHRASES.get(&action).into_iter().chain([general]);
        phrases.find_map(|phrase| filled(phrase, &slot)).unwrap_or_else(|| "Run an action".into())
    }

    /// Whether one of these could be a helper in which a code is kept. A target that is not named
    /// could be too.
    fn may_keep_a_code(self, entity_ids: &[String]) -> bool {
        let may = |id: &str| {
            self.find(id).is_none_or(|entity| {
                let name = entity.record.name.as_deref().unwrap_or_default();
                entity.record.concealed
                    || speaks_of_a_secret(&entity.id)
                    || speaks_of_a_secret(name)
            })
        };
        entity_ids.is_empty() || entity_ids.iter().flat_map(|it| ids::split(it)).any(|id| may(&id))
    }

    /// Such as `Hall light and the lights in the room Kitchen`.
    fn targets(self, domain: &str, data: &Map<String, Value>) -> Option<String> {
        let given = ids_in(data.get("entity_id"));
        let is_all = given.iter().any(|text| ids::split(text).any(|id| id == "all"));
        let mut parts = Vec::new();
        if is_all {
            parts.push(format!("every {}", things(domain).word));
        } else if given.iter().any(|id| ids::is_template(id)) {
            parts.push("whatever a template picks".into());
        } else {
            parts.extend(self.entities(&given, MAX_LISTED));
        }
        for (field, kind, preposition) in PLACES {
            let given = ids_in(data.get(field));
            let mut places: Vec<_> =
                given.iter().take(MAX_LISTED).map(|id| self.place(kind, id)).collect();
            if given.len() > MAX_LISTED {
                places.push(format!("{} more", given.len() - MAX_LISTED));
            }
            if !places.is_empty() {
                parts.push(format!(
                    "the {} {preposition} {}",
                    things(domain).plural(),
                    listed(&places)
                ));
            }
        }
        let exceptions = if data.contains_key("exclude") { " (with exceptions)" } else { "" };
        (!parts.is_empty()).then(|| parts.join(", and ") + exceptions)
    }

    /// What `execute_script` runs.
    pub(super) fn steps(self, sequence: &Value) -> String {
        match list(Some(sequence)) {
            [] => "Run a script that has no steps".into(),
            [only] => self.step(only),
            all if all.iter().all(is_a_wait) => "Wait".into(),
            all => {
                // A few waits must not push what it does out of the words.
                let fits = all.len() <= MAX_LISTED;
                let listed = all.iter().filter(|step| fits || !is_a_wait(step)).take(MAX_LISTED);
                let first = listed.map(|step| lower_first(&self.step(step)));
                let more = if all.len() > MAX_LISTED { "; and more" } else { "" };
                format!("Run {} steps: {}{more}", all.len(), first.collect::<Vec<_>>().join("; "))
            }
        }
    }

    fn step(self, step: &Value) -> String {
        let action = first(step, &["action", "service"]).and_then(Value::as_str).map(ids::lower);
        let action = action.as_deref().filter(|name| ids::is_entity_id(name));
        let Some((domain, service)) = action.and_then(|name| name.split_once('.')) else {
            return if is_a_wait(step) { "Wait" } else { "Run a step of the agent's own making" }
                .into();
        };
        // Later parts replace earlier ones, as they do in Home Assistant.
        let mut data = Map::new();
        for part in ["data", "data_template", "target"].iter().filter_map(|key| step.get(key)) {
            match part {
                Value::Object(fields) => data.extend(fields.clone()),
                _ => {
                    return format!(
                        "Run {} with what a template picks",
                        named("action", &spaced(service))
                    );
                }
            }
        }
        data.extend(step.get("entity_id").map(|ids| ("entity_id".into(), ids.clone())));
        self.call(domain, service, &data)
    }

    pub(super) fn state_write(self, id: &str, body: Option<&Value>) -> String {
        let entity = self.entity(id);
        let Some(body) = body else { return format!("Remove the state of {entity}") };
        let may_be_shown =
            !matches!(domain_of(id), "input_text" | "text") && !self.may_keep_a_code(&[id.into()]);
        let state =
            body.as_object().filter(|_| may_be_shown).and_then(|it| self.value("state:quote", it));
        match state {
            Some(state) => format!("Overwrite the state of {entity} with {state}"),
            None => format!("Overwrite the state of {entity}"),
        }
    }
}

/// What an action of `domain` acts on.
fn things(domain: &str) -> Noun {
    Noun::of(if is_entity_domain(domain) { domain } else { "device" }, None)
}
