//! The `states` variable: one entity of it, or a list of all that pass some filters.

use smol_str::{SmolStr, format_smolstr};

use super::Sources;
use super::eval::Run;
use super::expressions::Given;
use super::filters::ids_matching;
use super::syntax::{Args, Expr};
use crate::change::state_object;
use crate::house::EntityNode;
use crate::ids;
use crate::value::{Fields, Val};

/// A larger domain is not gone through entity by entity.
const MAX_LISTED: usize = 300;

/// One `selectattr` or `rejectattr`, with its arguments.
struct Selector {
    name: SmolStr,
    arguments: Vec<Val>,
}

impl Selector {
    /// The attribute and the test, if it goes by the entity's id alone.
    fn by_id(&self) -> Option<(&str, &[Val])> {
        let (path, test) = self.arguments.split_first()?;
        let path =
            path.as_text().filter(|path| ["entity_id", "domain", "object_id"].contains(path));
        Some((path?, test))
    }

    fn keeps_what_passes(&self) -> bool {
        self.name == "selectattr"
    }

    /// The ids that it limits a list to, or how they begin.
    fn limit(&self) -> Option<Vec<Val>> {
        let (path, test) = self.by_id().filter(|_| self.keeps_what_passes())?;
        let wanted = match test {
            _ if path == "entity_id"
                && let Some(start) = ids_matching(test) =>
            {
                return Some(vec![Val::Starts(start.into())]);
            }
            [name, list] if name.as_text() == Some("in") => list.items()?,
            [name, one] if matches!(name.as_text(), Some("eq" | "==" | "equalto")) => {
                one.alternatives()
            }
            _ => return None,
        };
        let each = wanted.iter().map(|wanted| match path {
            "domain" => Some(Val::Starts(format_smolstr!("{}.", wanted.as_text()?))),
            "entity_id" => wanted.as_text().map(Val::from),
            _ => None,
        });
        each.collect()
    }
}

impl Run<'_, '_> {
    /// The value of an expression that is built on `states`. `None` for any other.
    pub(super) fn state_look_up(&mut self, expr: &Expr) -> Option<Val> {
        let (root, selectors) = selectors_of(expr);
        let path = self.path_in_states(root)?;
        let (key, rest) = path.split_first().unwrap_or((&Val::Any, &[]));
        let is_id = |key: &Val| match key {
            Val::Text(text) | Val::Starts(text) => text.contains('.'),
            _ => true,
        };
        let (entity, rest) = match rest.split_first() {
            _ if path.is_empty() => return Some(self.listing("", &selectors)),
            _ if key.alternatives().iter().all(is_id) => (key.clone(), rest),
            Some((object, rest)) => (joined(key, object), rest),
            None => {
                return Some(key.map(|key| match key {
                    // A blueprint's input that was left empty.
                    Val::Text(empty) if empty.is_empty() => Val::Any,
                    Val::Text(domain) if !is_id(key) => {
                        self.listing(&format!("{}.", ids::lower(domain)), &selectors)
                    }
                    entity => self.renderer.object_of(entity),
                }));
            }
        };
        let names: Vec<_> = rest.iter().map(Val::as_text).collect();
        let value = match names.as_slice() {
            [] => self.renderer.object_of(&entity),
            [Some("state")] => self.renderer.state_of(&entity),
            [Some("attributes"), Some(name)] => {
                // An attribute that is not there is undefined here, and `none` to `state_attr`.
                let value = self.renderer.attribute_of(&entity, name);
                if value == Val::Null { Val::Any } else { value }
            }
            [Some("attributes")] => {
                super::filters::follow(&self.renderer.object_of(&entity), "attributes")
            }
            [Some("entity_id")] => entity,
            _ => {
                self.renderer.object_of(&entity);
                Val::Any
            }
        };
        for (_, args) in selectors.iter() {
            self.arguments_after_subject(args);
        }
        Some(if selectors.is_empty() { value } else { Val::Any })
    }

    /// `id in states`, which reads no other entity.
    pub(super) fn existence(&mut self, [id, all]: &[Expr; 2]) -> Option<Val> {
        matches!(all, Expr::Var(name) if name == "states" && !self.is_shadowed(name)).then(|| {
            let id = self.eval_undirected(id);
            self.renderer.object_of(&id);
            None.into()
        })
    }

    /// Whether this filter counts a whole domain, which gives the same whatever the states are.
    pub(super) fn counts_entities(&self, filter: &str, args: &Args) -> bool {
        let mut counted = args.positional.first();
        if let Some(Expr::Filter(name, inner)) = counted
            && name == "list"
        {
            counted = inner.positional.first();
        }
        let is_states = |expr: &Expr| match expr {
            Expr::Var(name) => name == "states" && !self.is_shadowed(name),
            _ => false,
        };
        matches!(filter, "count" | "length")
            && counted.is_some_and(|all| match all {
                Expr::Attr(holder, _) => is_states(holder),
                all => is_states(all),
            })
    }

    /// The keys that lead from `states` to `expr`, such as `light`, `hall` and `state`.
    fn path_in_states(&mut self, expr: &Expr) -> Option<Vec<Val>> {
        let (mut path, key) = match expr {
            Expr::Var(name) => return (name == "states" && !self.is_shadowed(name)).then(Vec::new),
            Expr::Attr(holder, name) => (self.path_in_states(holder)?, Val::Text(name.clone())),
            Expr::Item(parts) => {
                let [holder, key] = &**parts;
                (self.path_in_states(holder)?, self.eval_undirected(key))
            }
            _ => return None,
        };
        path.push(key);
        Some(path)
    }

    fn arguments_after_subject(&mut self, args: &Args) -> Vec<Val> {
        args.positional.iter().skip(1).map(|arg| self.eval_undirected(arg)).collect()
    }

    /// The state objects of the entities whose ids begin with `start`, filtered.
    fn listing(&mut self, start: &str, written: &[(&SmolStr, &Args)]) -> Val {
        let selectors = written.iter().map(|(name, args)| Selector {
            name: (*name).clone(),
            arguments: self.arguments_after_subject(args),
        });
        let selectors: Vec<_> = selectors.collect();
        let limits = selectors.iter().filter_map(Selector::limit);
        let narrowest = limits.min_by_key(|ids| ids.iter().any(|id| id.as_text().is_none()));
        let ids = narrowest.unwrap_or_else(|| vec![Val::Starts(start.into())]);
        let mut objects = Vec::new();
        for id in ids {
            match &id {
                Val::Text(text) if text.starts_with(start) => {
                    objects.push(self.renderer.object_of(&id));
                }
                Val::Starts(own) if own.starts_with(start) => {
                    self.renderer.note_domain(ids::domain_of(own));
                    objects.extend(self.changed_among(own, &selectors));
                    objects.extend(self.unchanged_among(own));
                }
                _ => {}
            }
        }
        selectors.into_iter().fold(Val::some_of(objects), |list, selector| {
            let positional = [vec![list], selector.arguments].concat();
            self.renderer.filter(&selector.name, Given { positional, named: Fields::default() })
        })
    }

    /// The state objects of the other entities: each of them, or one that stands for them all.
    fn unchanged_among(&self, start: &SmolStr) -> Vec<Val> {
        let house = self.renderer.house;
        let changed = self.renderer.changed.as_ref();
        let all: Vec<_> = house.in_domain(ids::domain_of(start)).take(MAX_LISTED + 1).collect();
        if house.is_live()
            && !start.is_empty()
            && all.len() <= MAX_LISTED
            && !self.renderer.caller_authored
        {
            let others = all
                .into_iter()
                .filter(|it| changed.is_none_or(|change| change.subject.id != it.id));
            return others.map(listed_object).collect();
        }
        let id = if start.is_empty() { Val::Any } else { Val::Starts(start.clone()) };
        vec![Val::Map(Fields::of([("entity_id", id)]).opened())]
    }

    /// The state object of the changed entity, unless its id keeps it out of the list.
    fn changed_among(&mut self, start: &str, selectors: &[Selector]) -> Option<Val> {
        let change = self.renderer.changed.clone().filter(|it| it.may_be_among(start))?;
        let object = state_object(&change.subject.id, Val::Any);
        for selector in selectors.iter().filter(|_| !change.is_of_any()) {
            if let Some((path, test)) = selector.by_id()
                && self.renderer.passes(&object, Some(path), test)
                    == Some(!selector.keeps_what_passes())
            {
                return None;
            }
        }
        self.renderer.heading = None;
        self.renderer.sources.add(Sources::CHANGE);
        Some(change.state_object())
    }
}

/// The state object of an entity in a list, with the device class that such lists are filtered by.
fn listed_object(entity: &EntityNode) -> Val {
    let object = state_object(&entity.id, Val::Any);
    let Some(class) = entity.record.device_class.as_deref() else { return object };
    let attributes = Fields::of([("device_class", class.into())]).opened();
    Val::Map(object.fields().with("attributes", Val::Map(attributes)))
}

/// What a chain of `selectattr` and `rejectattr` begins with, and its links in order.
fn selectors_of(mut expr: &Expr) -> (&Expr, Vec<(&SmolStr, &Args)>) {
    let mut selectors = Vec::new();
    while let Expr::Filter(name, args) = expr
        && matches!(name.as_str(), "selectattr" | "rejectattr")
        && args.named.is_empty()
        && let Some(subject) = args.positional.first()
    {
        selectors.insert(0, (name, args));
        expr = subject;
    }
    (expr, selectors)
}

/// The id that `states[domain][object]` looks up.
fn joined(domain: &Val, object: &Val) -> Val {
    let start = super::operators::binary(super::syntax::Op::Concat, domain, &".".into());
    super::operators::binary(super::syntax::Op::Concat, &start, object)
}
