//! Which object a request edits, and how.

use brain_policy::internal::{Administration, list};
use serde_json::{Map, Value};

use super::key::{Key, Kind, shortened};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verb {
    Create,
    Update,
    Delete,
}

pub(crate) enum Target {
    Id(String),
    /// Registry entries, by their entities' present ids.
    Entities(Vec<String>),
    /// One that is yet to be made.
    New,
    /// Whichever the open options form with this id is for.
    Form(String),
}

/// A request whose work can be taken back.
pub(crate) struct ApiEdit {
    pub(crate) kind: Kind,
    pub(crate) target: Target,
    pub(crate) verb: Verb,
    /// What it sets. Null if that can't be told from the request.
    pub(crate) given: Value,
}

impl ApiEdit {
    pub(crate) fn of(request: &Administration<'_>) -> Option<Self> {
        match request {
            Administration::Save { domain, key, config } => Some(Self {
                kind: Kind::Saved(domain.to_string()),
                target: Target::Id(key.to_string()),
                verb: if config.is_some() { Verb::Update } else { Verb::Delete },
                given: config.cloned().unwrap_or_default(),
            }),
            Administration::Other { name, body } => Self::of_route(name, body)
                .or_else(|| Self::of_command(name, body.as_object()?.clone())),
        }
    }

    fn of_route(route: &str, body: &Value) -> Option<Self> {
        let (method, path) = route.split_once(" /api/config/config_entries/")?;
        let (target, verb) = match (method, path.split('/').collect::<Vec<_>>().as_slice()) {
            ("POST", ["flow", _]) => (Target::New, Verb::Create),
            ("POST", ["options", "flow", id]) => (Target::Form(id.to_string()), Verb::Update),
            ("DELETE", ["entry", id]) => (Target::Id(id.to_string()), Verb::Delete),
            _ => return None,
        };
        Some(Self { kind: Kind::FormHelper, target, verb, given: body.clone() })
    }

    fn of_command(name: &str, mut fields: Map<String, Value>) -> Option<Self> {
        let mut take = |field: &str| Some(fields.shift_remove(field)?.as_str()?.to_owned());
        take("type");
        let edit = |kind, target, verb, given| Some(Self { kind, target, verb, given });
        match name.rsplit_once('/')? {
            ("lovelace/config", ending @ ("save" | "delete")) => {
                let path = take("url_path").unwrap_or(Key::DEFAULT_DASHBOARD.into());
                let verb = if ending == "save" { Verb::Update } else { Verb::Delete };
                let given = fields.shift_remove("config").unwrap_or_default();
                edit(Kind::DashboardConfig, Target::Id(path), verb, given)
            }
            ("homeassistant", "expose_entity") => {
                let ids = list(fields.get("entity_ids")).iter().filter_map(Value::as_str);
                let target = Target::Entities(ids.map(str::to_lowercase).collect());
                edit(Kind::Entity, target, Verb::Update, Value::Null)
            }
            (family, ending) => {
                let kind = Kind::of_family(family, &take("scope").unwrap_or_default())?;
                let (target, verb) = match (ending, &kind) {
                    ("create", _) => (Target::New, Verb::Create),
                    ("update", Kind::Entity) => {
                        (Target::Entities(vec![take("entity_id")?.to_lowercase()]), Verb::Update)
                    }
                    ("update", _) => (Target::Id(take(&kind.id_field())?), Verb::Update),
                    ("delete", _) => (Target::Id(take(&kind.id_field())?), Verb::Delete),
                    _ => return None,
                };
                edit(kind, target, verb, fields.into())
            }
        }
    }

    /// What the object would be if Home Assistant did as it is asked. `None` if that can't be told.
    pub(crate) fn applied_to(&self, before: &Value) -> Option<Value> {
        if self.verb == Verb::Delete {
            return Some(Value::Null);
        }
        let mut given = self.given.as_object()?.clone();
        if self.kind == Kind::Entity
            && let Some(id) = given.shift_remove("new_entity_id")
        {
            given.insert("entity_id".into(), id);
        }
        // Starting from the old value keeps its order, so that a diff shows only what changes.
        let mut after = before.as_object().cloned().unwrap_or_default();
        if self.kind.fields().is_none() && self.kind != Kind::Helper("zone".into()) {
            after.retain(|field, _| field == "id" || given.contains_key(field));
        }
        if let Some(Value::String(domain)) = given.get("options_domain").cloned()
            && let Some(Value::Object(all)) = after.get_mut("options")
        {
            given.shift_remove("options_domain");
            all.insert(domain, given.shift_remove("options").unwrap_or_default());
        }
        if let Some(Value::Object(all)) = after.get_mut("categories")
            && let Some(Value::Object(changed)) = given.shift_remove("categories")
        {
            all.extend(changed);
        }
        after.extend(given);
        Some(after.into())
    }

    /// Such as `Delete the room “Hall”`. `old` is the object that it names, as that is now.
    /// These words come from the request and the object alone, so they are what a card's `reason` has.
    pub(crate) fn in_words(&self, old: Option<(&Key, &Value)>) -> String {
        let unnamed = Key::new(&self.kind, "");
        let (key, before) = old.unwrap_or((&unnamed, &Value::Null));
        let verb = match (self.verb, &self.target) {
            (Verb::Create, _) if self.kind == Kind::FormHelper => {
                let name = self.given.get("name").and_then(Value::as_str);
                return name.map_or("Fill in a set-up form".into(), |name| {
                    format!("Set up “{}”", shortened(name))
                });
            }
            (_, Target::Entities(_)) if old.is_none() => {
                return "Change an entity's settings".into();
            }
            (_, Target::Entities(ids)) if ids.len() != 1 => {
                return format!("Change {} entities", ids.len());
            }
            (Verb::Delete, _) => "Delete",
            _ if before.is_null() && self.kind != Kind::DashboardConfig => "Create",
            _ => "Change",
        };
        format!("{verb} {}", key.name([before, &self.given]))
    }
}
