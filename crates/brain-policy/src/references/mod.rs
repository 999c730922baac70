//! What refers to what. It is read from the scripts, templates and links that reach has compiled.

mod breaks;
mod collector;
mod missing;
mod names;
mod users;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use breaks::Fate;
pub use missing::Missing;
pub use users::{Source, User};

use crate::house::{House, Kind};
use crate::script::Runnable;
use crate::template::{Renderer, Shape};
use crate::{ids, services};
use collector::Collector;
use names::{Made, Names, Reliance};

/// Something that a configuration can refer to, by its id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Referent {
    /// An entity.
    Entity(String),
    /// An action, such as `notify.mobile_app_phone`.
    Action(String),
    /// An area.
    Area(String),
    /// A floor.
    Floor(String),
    /// A label.
    Label(String),
    /// A device.
    Device(String),
}

impl Referent {
    fn new(kind: Kind, id: &str) -> Self {
        let variant = match kind {
            Kind::Entity => Self::Entity,
            Kind::Device => Self::Device,
            Kind::Area => Self::Area,
            Kind::Floor => Self::Floor,
            Kind::Label => Self::Label,
        };
        variant(id.into())
    }

    /// Its id. A template may have a place's name there.
    pub fn id(&self) -> &str {
        let (Self::Entity(id)
        | Self::Action(id)
        | Self::Area(id)
        | Self::Floor(id)
        | Self::Label(id)
        | Self::Device(id)) = self;
        id
    }

    fn place_kind(&self) -> Option<Kind> {
        match self {
            Self::Entity(_) | Self::Action(_) => None,
            Self::Area(_) => Some(Kind::Area),
            Self::Floor(_) => Some(Kind::Floor),
            Self::Label(_) => Some(Kind::Label),
            Self::Device(_) => Some(Kind::Device),
        }
    }
}

/// A dashboard. A house holds none, since no change passes through one.
#[derive(Debug, Clone, Default)]
pub struct Dashboard {
    /// Its path in Home Assistant's address, which stays the same when its title changes.
    pub url_path: String,
    /// What the owner calls it.
    pub title: String,
    /// The answer to `lovelace/config`.
    pub config: Value,
}

/// The index of one house's references.
#[derive(Debug)]
pub struct References<'h> {
    house: &'h House,
    users: Vec<User<'h>>,
    /// For each referent as it is written, its users' places in `users`.
    uses: BTreeMap<Referent, Vec<(usize, Reliance)>>,
    /// The entities that steps make as they run, each with the user whose step it is.
    made: Vec<(usize, Made)>,
}

impl<'h> References<'h> {
    /// Goes through the whole house once, so it is slow work in a large one.
    pub fn new(house: &'h House, dashboards: &'h [Dashboard]) -> Self {
        let mut index = Self { house, users: Vec::new(), uses: BTreeMap::new(), made: Vec::new() };
        let mut renderer = Renderer::new(house);
        for entity in house.entity_nodes().filter(|entity| !entity.record.disabled) {
            index.add(User::Entity(&entity.record), Collector::names_of(entity, &mut renderer));
        }
        for dashboard in dashboards.iter().filter(|it| !crate::json::too_deep(&it.config)) {
            let mut names = Names::default();
            names.add_settings(&Shape::new(&dashboard.config), "", Reliance::Needs);
            index.add(User::Dashboard(dashboard), names);
        }
        index
    }

    fn add(&mut self, user: User<'h>, names: Names) {
        if names.named.is_empty() && names.made.is_empty() {
            return;
        }
        let number = self.users.len();
        self.users.push(user);
        self.made.extend(names.made.into_iter().map(|made| (number, made)));
        for (referent, reliance) in names.named {
            self.uses.entry(referent).or_default().push((number, reliance));
        }
    }

    /// The users at these places, each once, in the house's order.
    fn users_at(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<User<'h>> {
        let numbers = BTreeSet::from_iter(numbers);
        numbers.into_iter().filter_map(|number| self.users.get(number).copied()).collect()
    }

    fn uses_of(&self, referent: &Referent) -> impl Iterator<Item = usize> + use<'_> {
        self.uses.get(referent).into_iter().flatten().map(|(user, _)| *user)
    }

    /// All that would have to change for another id to take the place of this one.
    pub fn users_of_id(&self, id: &str) -> Vec<User<'h>> {
        let as_action = Some(Referent::Action(id.into())).filter(|_| !has_action(self.house, id));
        let forms = [Referent::Entity(id.into())].into_iter().chain(as_action);
        self.users_at(forms.flat_map(|form| self.uses_of(&form)))
    }
}

/// The ids of the entities that an automation's triggers and conditions name.
pub fn entities_that_start(automation: &Value) -> BTreeSet<String> {
    let nothing = House::new(Default::default());
    let names =
        Collector::names_at_start(&Runnable::automation(automation), &mut Renderer::new(&nothing));
    let entities = names.named.into_keys().filter_map(|referent| match referent {
        Referent::Entity(id) if ids::is_entity_id(&id) => Some(id),
        _ => None,
    });
    entities.collect()
}

/// Whether the action is there, or may be. A script's action keeps its name when the script's entity
/// gets a new id.
pub fn has_action(house: &House, name: &str) -> bool {
    let listed = &house.registries().actions;
    let (domain, service) = name.split_once('.').unwrap_or_default();
    match services::classify(domain, service) {
        _ if listed.iter().any(|action| action == name) => true,
        services::Kind::Script => house.script(service).is_some_and(|script| house.exists(script)),
        _ => listed.is_empty(),
    }
}
