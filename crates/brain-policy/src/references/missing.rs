//! What is referred to, and is not there.

use std::collections::{BTreeMap, BTreeSet};

use super::breaks::id_of_place;
use super::names::{Made, Reliance};
use super::{References, Referent, Source, User, has_action};
use crate::house::Kind;
use crate::ids::{self, domain_of};

/// One thing that is not there.
#[derive(Debug)]
pub struct Missing<'h> {
    /// It as it is written. A script that is missing as an entity and as an action is an entity.
    pub referent: Referent,
    /// All that refer to it, in the house's order.
    pub users: Vec<User<'h>>,
}

impl<'h> References<'h> {
    /// Each thing that some user needs and that the house does not have. A disabled entity exists.
    /// To mention an id is enough if `was_there` knows it as an entity's old id.
    pub fn missing(&self, was_there: impl Fn(&str) -> bool) -> Vec<Missing<'h>> {
        let mut absent = BTreeMap::<Referent, Vec<(usize, Reliance)>>::new();
        for (referent, uses) in self.uses.iter().filter(|(referent, _)| self.lacks(referent)) {
            let as_entity = Referent::Entity(referent.id().into());
            let is_both =
                matches!(referent, Referent::Action(_)) && absent.contains_key(&as_entity);
            let uses = uses.iter().filter(|(user, _)| !self.is_made_for(referent, *user));
            absent
                .entry(if is_both { as_entity } else { referent.clone() })
                .or_default()
                .extend(uses);
        }
        let counts = |referent: &Referent, &(user, reliance): &(usize, Reliance)| {
            let is_current =
                self.users.get(user).is_some_and(|it| it.source() != Source::Elsewhere);
            // A script is still called by its old id, so a mention of that may be right.
            let id = referent.id();
            let may_be_called = domain_of(id) == "script" && has_action(self.house, id);
            reliance == Reliance::Needs || is_current && was_there(id) && !may_be_called
        };
        absent.retain(|referent, uses| uses.iter().any(|each| counts(referent, each)));
        let one = |(referent, uses): (Referent, Vec<(usize, Reliance)>)| Missing {
            referent,
            users: self.users_at(uses.into_iter().map(|(user, _)| user)),
        };
        absent.into_iter().map(one).collect()
    }

    fn lacks(&self, referent: &Referent) -> bool {
        let house = self.house;
        match (referent, referent.place_kind()) {
            // Such an id tells the owner nothing, and what holds it does not load, which is reported.
            (Referent::Entity(id), _) if ids::is_registry_id(id) => false,
            (Referent::Entity(id), _) => house.entity(id).is_none(),
            (_, None) => !has_action(house, referent.id()),
            // A template may ask whether there is a device of some name.
            (_, Some(Kind::Device)) if !ids::is_registry_id(referent.id()) => false,
            (_, Some(kind)) => house.is_live() && id_of_place(house, kind, referent.id()).is_none(),
        }
    }

    /// Whether some step makes the entity. One whose id can't be worked out counts only for its own
    /// runnable and for those that call it.
    fn is_made_for(&self, referent: &Referent, user: usize) -> bool {
        let Referent::Entity(id) = referent else { return false };
        self.made.iter().any(|(maker, made)| match made {
            Made::Id(made) => made == id,
            Made::Starting(start) => id.starts_with(start.as_str()),
            Made::In(domain) => {
                domain_of(id) == *domain && (*maker == user || self.callers(*maker).contains(&user))
            }
        })
    }

    fn callers(&self, script: usize) -> BTreeSet<usize> {
        let Some(script) = self.users.get(script).and_then(|user| user.entity()) else {
            return BTreeSet::new();
        };
        let action = script.unique_id.as_ref().map(|key| Referent::Action(format!("script.{key}")));
        let forms = action.into_iter().chain([Referent::Entity(script.entity_id.clone())]);
        forms.flat_map(|form| self.uses_of(&form)).collect()
    }
}
