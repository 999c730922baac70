//! The steps that belong with an outside agent's request, and so share its card.

use serde_json::Value;

use super::forms::{Form, FormStep};
use super::kinds::{command_of, entry_update, fields_of, is_reload, only_places};
use crate::action::{ApiRequest, Request};
use crate::house::House;
use crate::ids::is_helper_domain;
use crate::inventory::Entity;
use crate::json::text;

/// More reloads than a house has.
const MAX_RELOADS: usize = 64;

/// A request that later steps belong with.
enum Job<'a> {
    Reload,
    Save { domain: &'a str, key: &'a str },
    Helper { domain: &'a str },
    HelperForm,
    Dashboard,
}

impl<'a> Job<'a> {
    fn of(request: &'a ApiRequest, form: Option<Form>) -> Option<Self> {
        match (&request.action().0, command_of(request)) {
            _ if is_reload(request) => Some(Self::Reload),
            _ if form.is_some_and(|form| form.makes_helper) => Some(Self::HelperForm),
            (Request::Save { domain, key, config: Some(_) }, _) => Some(Self::Save { domain, key }),
            (_, Some(("lovelace/dashboards", "create"))) => Some(Self::Dashboard),
            (_, Some((domain, "create"))) if is_helper_domain(domain) => {
                Some(Self::Helper { domain })
            }
            _ => None,
        }
    }
}

/// What else a yes to `request` allows, in words that follow "may".
pub fn follow_ups_in_words(request: &ApiRequest, form: Option<Form>) -> Option<String> {
    const PLACE: &str = "set its room, labels, category and icon";
    const RELOAD: &str = "reload each part of Home Assistant's configuration once";
    Some(match Job::of(request, form)? {
        Job::Reload => RELOAD.into(),
        Job::Save { .. } | Job::Helper { .. } => format!("{PLACE}, and {RELOAD}"),
        Job::HelperForm => format!("fill in the rest of this helper's form, {PLACE}, and {RELOAD}"),
        Job::Dashboard => format!("save this dashboard's first contents, and {RELOAD}"),
    })
}

/// Leave for one sort of later step. It counts only for an ask that
/// [may be granted](super::kinds::may_be_granted).
#[derive(Debug, Clone)]
pub struct FollowUp(Allowance);

#[derive(Debug, Clone)]
enum Allowance {
    Reloads {
        used: Vec<String>,
    },
    RestOfForm {
        id: String,
    },
    /// The dashboard's path, until its contents have been saved.
    FirstContents(Option<String>),
    /// A client that tries a job again finds the thing there, and updates it to what it is already.
    SameValues {
        family: String,
        id_field: String,
        made: Value,
    },
    /// The same, for a helper that has an options form.
    SameOptions {
        entry_id: String,
        options: Value,
    },
    PlacingById {
        domain: String,
        unique_id: String,
    },
    PlacingByEntry {
        entry_id: String,
    },
}

impl FollowUp {
    /// The other reloads of the batch that `first` begins.
    pub fn rest_of_batch(first: &ApiRequest) -> Self {
        Self(Allowance::Reloads { used: vec![first.what()] })
    }

    /// What follows from a request that had a yes and has succeeded with `answer`. A request that
    /// failed has none, or creating a dashboard that exists would be a way to overwrite it.
    pub fn after(request: &ApiRequest, form: Option<Form>, answer: &Value) -> Vec<Self> {
        let field = |name| text(answer, name).map(str::to_owned);
        let same_values = |family: &str, noun: &str| Allowance::SameValues {
            family: family.into(),
            id_field: format!("{noun}_id"),
            made: answer.clone(),
        };
        let placing =
            |domain: &str, unique_id| Allowance::PlacingById { domain: domain.into(), unique_id };
        let own = match Job::of(request, form) {
            None | Some(Job::Reload) => return Vec::new(),
            Some(Job::Save { domain, key }) => [Some(placing(domain, key.into())), None],
            Some(Job::Helper { domain }) => {
                [field("id").map(|id| placing(domain, id)), Some(same_values(domain, domain))]
            }
            Some(Job::Dashboard) => [
                Some(Allowance::FirstContents(field("url_path"))),
                Some(same_values("lovelace/dashboards", "dashboard")),
            ],
            Some(Job::HelperForm) => {
                if let Some(id) = Form::left_open(answer) {
                    return vec![Self(Allowance::RestOfForm { id: id.into() })];
                }
                let entry_id = answer.get("result").and_then(|entry| text(entry, "entry_id"));
                let options = answer.get("options").cloned().unwrap_or_default();
                [
                    entry_id.map(|id| Allowance::PlacingByEntry { entry_id: id.into() }),
                    entry_id.map(|id| Allowance::SameOptions { entry_id: id.into(), options }),
                ]
            }
        };
        let reloads = Allowance::Reloads { used: Vec::new() };
        own.into_iter().flatten().chain([reloads]).map(Self).collect()
    }

    /// Whether this takes the place of `earlier`, so that rounds of reloads don't pile up.
    pub fn replaces(&self, earlier: &Self) -> bool {
        matches!((&self.0, &earlier.0), (Allowance::Reloads { .. }, Allowance::Reloads { .. }))
    }

    /// Whether it covers `request`. A step that is allowed once is then used up.
    pub fn take(&mut self, request: &ApiRequest, form: Option<Form>, house: &House) -> bool {
        let field = |name: &str| fields_of(request)?.get(name)?.as_str();
        match &mut self.0 {
            Allowance::Reloads { used } => {
                let name = request.what();
                let is_left = is_reload(request) && !used.contains(&name);
                if !is_left || used.len() >= MAX_RELOADS {
                    return false;
                }
                used.push(name);
                true
            }
            Allowance::RestOfForm { id } => FormStep::of(request)
                .is_some_and(|step| step.route == "flow" && step.id == Some(id)),
            Allowance::FirstContents(path) => {
                command_of(request) == Some(("lovelace/config", "save"))
                    && path.take_if(|path| field("url_path") == Some(path.as_str())).is_some()
            }
            Allowance::SameValues { family, id_field, made } => {
                let is_same = |(key, value): (&String, &Value)| {
                    key == "type" || key == id_field || made.get(key) == Some(value)
                };
                command_of(request) == Some((family, "update"))
                    && field(id_field).is_some_and(|id| text(made, "id") == Some(id))
                    && fields_of(request).is_some_and(|fields| fields.iter().all(is_same))
            }
            Allowance::SameOptions { entry_id, options } => {
                form.is_some_and(|form| form.is_for(entry_id))
                    && FormStep::of(request).is_some_and(|step| keeps(options, step.answers))
            }
            Allowance::PlacingById { domain, unique_id } => {
                placed_by(request, house).is_some_and(|entity| {
                    entity.domain() == domain && entity.unique_id.as_ref() == Some(unique_id)
                })
            }
            Allowance::PlacingByEntry { entry_id } => placed_by(request, house)
                .is_some_and(|entity| entity.config_entry_id.as_ref() == Some(entry_id)),
        }
    }
}

/// Whether an options form that is sent with `answers` leaves `options` as they are. An option that
/// is left out is cleared, unless only the set-up form has it.
fn keeps(options: &Value, answers: &Value) -> bool {
    let (Some(options), Some(answers)) = (options.as_object(), answers.as_object()) else {
        return false;
    };
    let is_fixed = |key: &str| matches!(key, "name" | "template_type" | "group_type");
    answers.iter().all(|(key, value)| options.get(key) == Some(value))
        && options.keys().all(|key| is_fixed(key) || answers.contains_key(key))
}

/// The entity whose room, labels, categories or icon `request` sets, if it does nothing else.
fn placed_by<'h>(request: &ApiRequest, house: &'h House) -> Option<&'h Entity> {
    let fields = entry_update(request).filter(|fields| only_places(fields))?;
    house.entity(fields.get("entity_id")?.as_str()?)
}
