//! The kinds of object, and what tells one object from the others of its kind.

use std::path::PathBuf;

use brain_policy::internal::on_one_line;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::text::truncated;

const NAME_BYTES: usize = 120;
#[rustfmt::skip]
const HELPERS: [&str; 10] = [
    "input_boolean", "input_button", "input_datetime", "input_number", "input_select", "input_text",
    "counter", "timer", "schedule", "zone",
];

/// A name from the house, made fit for a sentence.
pub(super) fn shortened(name: &str) -> String {
    truncated(on_one_line(name), NAME_BYTES)
}

/// The names of the variants are stored, so they must not change. An object can refer to one of an
/// earlier kind, so they are made in this order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Floor,
    Label,
    /// With its scope, such as `automation`.
    Category(String),
    Area,
    /// A helper that has commands of its own, with its domain.
    Helper(String),
    /// A helper that is a config entry, and is set up through a form.
    FormHelper,
    Dashboard,
    /// A dashboard's views and cards. Its id is the dashboard's path.
    DashboardConfig,
    /// An automation, a script or a scene that an editor saves, with its domain.
    Saved(String),
    Device,
    /// An entry of the entity registry. Its id is its domain, its platform and its unique id, which
    /// stay the same when it is renamed or made again.
    Entity,
}

impl Kind {
    /// The kind whose commands begin with `family`, such as `config/area_registry`.
    pub(super) fn of_family(family: &str, scope: &str) -> Option<Self> {
        if HELPERS.contains(&family) {
            return Some(Self::Helper(family.into()));
        }
        let category = Self::Category(scope.into());
        [
            Self::Floor,
            Self::Label,
            category,
            Self::Area,
            Self::Dashboard,
            Self::Device,
            Self::Entity,
        ]
        .into_iter()
        .find(|kind| kind.family() == family)
    }

    fn family(&self) -> &str {
        match self {
            Self::Floor => "config/floor_registry",
            Self::Label => "config/label_registry",
            Self::Category(_) => "config/category_registry",
            Self::Area => "config/area_registry",
            Self::Helper(domain) | Self::Saved(domain) => domain,
            Self::FormHelper => "config_entries",
            Self::Dashboard => "lovelace/dashboards",
            Self::DashboardConfig => "lovelace/config",
            Self::Device => "config/device_registry",
            Self::Entity => "config/entity_registry",
        }
    }

    /// The command of its family that ends in `verb`, with `fields`.
    pub(super) fn command(&self, verb: &str, fields: Map<String, Value>) -> Value {
        let mut command = fields;
        command.insert("type".into(), format!("{}/{verb}", self.family()).into());
        if let Self::Category(scope) = self {
            command.insert("scope".into(), scope.as_str().into());
        }
        command.into()
    }

    /// The field in which a command names its object.
    pub(super) fn id_field(&self) -> String {
        let name = match self {
            Self::Floor => "floor",
            Self::Label => "label",
            Self::Category(_) => "category",
            Self::Area => "area",
            Self::Helper(domain) | Self::Saved(domain) => domain,
            Self::FormHelper => "entry",
            Self::Dashboard | Self::DashboardConfig => "dashboard",
            Self::Device => "device",
            Self::Entity => "entity",
        };
        format!("{name}_id")
    }

    /// The fields that are kept. `None` if all are.
    pub(super) fn fields(&self) -> Option<&'static [&'static str]> {
        #[rustfmt::skip]
        let fields: &[&str] = match self {
            Self::Floor => &["name", "level", "icon", "aliases"],
            Self::Label => &["name", "description", "color", "icon"],
            Self::Category(_) => &["name", "icon"],
            Self::Area => &[
                "name", "floor_id", "icon", "picture", "aliases", "labels", "temperature_entity_id",
                "humidity_entity_id",
            ],
            Self::Dashboard => &["title", "url_path", "icon", "show_in_sidebar", "require_admin"],
            Self::Device => &["name", "name_by_user", "area_id", "labels", "disabled_by"],
            Self::Entity => &[
                "entity_id", "name", "area_id", "icon", "aliases", "labels", "categories",
                "device_class", "disabled_by", "hidden_by", "options",
            ],
            Self::Helper(_) | Self::FormHelper | Self::DashboardConfig | Self::Saved(_) => return None,
        };
        Some(fields)
    }

    /// The field in which no two objects of this kind can have the same value.
    pub(crate) fn unique_field(&self) -> Option<&'static str> {
        match self {
            Self::Floor | Self::Label | Self::Category(_) | Self::Area => Some("name"),
            Self::Entity => Some("entity_id"),
            _ => None,
        }
    }

    /// The file to which an editor saves.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        let Self::Saved(domain) = self else { return None };
        Some(format!("{domain}s.yaml").into())
    }

    fn noun(&self) -> &str {
        match self {
            Self::Floor => "floor",
            Self::Label => "label",
            Self::Category(_) => "category",
            Self::Area => "room",
            Self::Helper(domain) if domain == "zone" => "zone",
            Self::Helper(_) | Self::FormHelper => "helper",
            Self::Dashboard => "dashboard",
            Self::DashboardConfig => "contents of the dashboard",
            Self::Saved(domain) => domain,
            Self::Device => "device",
            Self::Entity => "entity",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) kind: Kind,
    pub(crate) id: String,
}

impl Key {
    /// The path under which the default dashboard's contents are kept.
    pub(super) const DEFAULT_DASHBOARD: &str = "lovelace";

    pub(crate) fn new(kind: &Kind, id: &str) -> Self {
        Self { kind: kind.clone(), id: id.into() }
    }

    pub(crate) fn stored(&self) -> String {
        json!(self).to_string()
    }

    /// The name that `value` gives this object.
    pub(crate) fn name_in<'v>(&self, value: &'v Value) -> Option<&'v str> {
        let fields: &[&str] = match self.kind {
            Kind::Entity => &["entity_id"],
            Kind::DashboardConfig => &[],
            _ => &["name_by_user", "alias", "name", "title"],
        };
        fields.iter().find_map(|field| value.get(field)?.as_str())
    }

    /// Such as `the room “Hall”`, by the first of `values` that has a name.
    pub(crate) fn name(&self, values: [&Value; 2]) -> String {
        let name = values.into_iter().find_map(|value| self.name_in(value)).unwrap_or(&self.id);
        format!("the {} “{}”", self.kind.noun(), shortened(name))
    }

    /// Whether this is the registry entry of the entity with this domain and unique id.
    pub(crate) fn is_entity(&self, domain: &str, unique_id: &str) -> bool {
        let mut parts = self.id.splitn(3, ' ');
        self.kind == Kind::Entity && parts.next() == Some(domain) && parts.nth(1) == Some(unique_id)
    }

    /// `value` as Home Assistant leaves it when this object is deleted. `None` if it does not refer
    /// to this object.
    pub(crate) fn removed_from(&self, value: &Value) -> Option<Value> {
        let id = Value::from(self.id.as_str());
        let mut rest = value.clone();
        match &self.kind {
            Kind::Floor | Kind::Area => {
                rest.get_mut(self.kind.id_field()).filter(|it| **it == id)?.take();
            }
            Kind::Label => rest.get_mut("labels")?.as_array_mut()?.retain(|label| *label != id),
            Kind::Category(_) => {
                rest.get_mut("categories")?.as_object_mut()?.retain(|_, it| *it != id)
            }
            _ => {}
        }
        (rest != *value).then_some(rest)
    }

    /// The kinds of object that can refer to this one by its id.
    pub(super) fn referring_kinds(&self) -> &'static [Kind] {
        match self.kind {
            Kind::Floor => &[Kind::Area],
            Kind::Label => &[Kind::Area, Kind::Device, Kind::Entity],
            Kind::Category(_) => &[Kind::Entity],
            Kind::Area => &[Kind::Device, Kind::Entity],
            _ => &[],
        }
    }
}
