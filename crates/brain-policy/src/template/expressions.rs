//! Evaluates a template's expressions, keeping track of which way a change may move each.

use super::eval::Run;
use super::syntax::{Args, Expr, Op};
use super::{Sources, operators};
use crate::value::{Fields, Val, not};

/// The evaluated arguments of a filter, test, function or method.
#[derive(Clone)]
pub(super) struct Given {
    pub(super) positional: Vec<Val>,
    pub(super) named: Fields,
}

/// Filters whose result grows as their subject does, or which work its direction out themselves.
#[rustfmt::skip]
const DIRECTED_FILTERS: &[&str] = &[
    "list", "count", "length", "map", "select", "reject", "selectattr", "rejectattr",
];

fn is_directed(expr: &Expr) -> bool {
    match expr {
        Expr::Var(_) | Expr::Not(_) | Expr::Binary(..) => true,
        Expr::Filter(name, _) => DIRECTED_FILTERS.contains(&name.as_str()),
        _ => false,
    }
}

/// The truth of a value that is true or false. Text such as `off` is true to Jinja alone.
fn as_boolean(value: &Val) -> Option<bool> {
    value.truth().filter(|_| matches!(value, Val::Bool(_)))
}

impl Run<'_, '_> {
    pub(super) fn eval(&mut self, expr: &Expr) -> Val {
        let (value, sources) = self.eval_apart(expr);
        self.renderer.sources.add(sources);
        value
    }

    /// For a value that decides something whose direction is not followed.
    pub(super) fn eval_undirected(&mut self, expr: &Expr) -> Val {
        let (value, sources) = self.eval_apart(expr);
        self.renderer.sources.add(sources.undirected());
        value
    }

    /// The value, and what it was worked out from. This is not added to the renderer's sources.
    pub(super) fn eval_apart(&mut self, expr: &Expr) -> (Val, Sources) {
        self.renderer.spend(1);
        self.lost |= self.renderer.fuel <= self.stop_at_fuel;
        if self.lost {
            return (Val::Any, Sources::NONE);
        }
        let outer = std::mem::take(&mut self.renderer.sources);
        let value = self.state_look_up(expr).unwrap_or_else(|| {
            let value = self.value_of(expr);
            if let (Some(heading), Expr::Var(_) | Expr::Attr(..) | Expr::Item(_)) =
                (&mut self.renderer.heading, expr)
            {
                heading.recall(&value);
            }
            value
        });
        let own = std::mem::replace(&mut self.renderer.sources, outer);
        let own = if is_directed(expr) { own } else { own.undirected() };
        let sources = own.given(as_boolean(&value));
        (value, sources)
    }

    fn value_of(&mut self, expr: &Expr) -> Val {
        match expr {
            Expr::Const(value) => value.clone(),
            Expr::Var(name) => self.variable(name),
            Expr::Not(inner) => {
                let (value, sources) = self.eval_apart(inner);
                self.renderer.sources.add(sources.negated());
                not(value.truth()).into()
            }
            Expr::Binary(op @ (Op::And | Op::Or), sides) => self.logical(*op, sides),
            Expr::Binary(Op::In, sides) if let Some(exists) = self.existence(sides) => exists,
            Expr::Binary(op, sides) => self.binary(*op, sides),
            Expr::Choice(parts) => {
                let [test, then, otherwise] = &**parts;
                let truth = self.eval(test).truth();
                match self.renderer.trusted(truth) {
                    Some(true) => self.eval(then),
                    Some(false) => self.eval(otherwise),
                    None => self.eval(then).or(&self.eval(otherwise)),
                }
            }
            Expr::Attr(holder, name) => self.attribute(holder, name),
            Expr::Item(parts) => {
                let [value, index] = (**parts).each_ref().map(|part| self.eval(part));
                value.map(|value| index.map(|index| operators::item(value, index)))
            }
            Expr::Slice(parts) => {
                let [value, start, stop] = (**parts).each_ref().map(|part| self.eval(part));
                value.map(|value| operators::slice(value, &start, &stop))
            }
            Expr::Filter(name, args) if self.counts_entities(name, args) => Val::Any,
            Expr::Filter(name, args) => {
                let given = self.arguments(args);
                self.renderer.filter(name, given)
            }
            Expr::Test(name, args) => {
                let given = self.arguments(args);
                self.renderer.test(name, &given.positional).into()
            }
            Expr::Function(..) | Expr::Method(..) if let Some(text) = self.macro_result(expr) => {
                text
            }
            Expr::Function(name, args) => self.function(name, args),
            Expr::Method(name, args) => {
                let given = self.arguments(args);
                super::filters::method(name, &given)
            }
            Expr::List(items) => Val::list(items.iter().map(|item| self.eval(item))),
            Expr::Map(entries) => {
                let mut fields = Fields::default();
                for (key, value) in entries {
                    match (self.eval(key), self.eval(value)) {
                        (Val::Text(key), value) => fields.set(&key, value),
                        _ => fields = Fields::UNKNOWN,
                    }
                }
                Val::Map(fields)
            }
            Expr::Other(parts) => {
                for part in parts.iter() {
                    self.eval(part);
                }
                Val::Any
            }
        }
    }

    fn variable(&mut self, name: &str) -> Val {
        if let Some(local) = self.state.locals.listed(name).cloned() {
            let sources = self.local_sources.iter().find(|(own, _)| own == name);
            self.renderer.sources.add(sources.map_or(Sources::NONE, |(_, sources)| *sources));
            self.read_if_macro(name);
            return local;
        }
        let (value, sources) = self.scope.get(name);
        self.renderer.sources.add(sources.recalled());
        // An imported file sees the importer's variables only if it is imported `with context`.
        if self.is_imported { value.or(&Val::Undefined) } else { value }
    }

    pub(super) fn is_shadowed(&self, name: &str) -> bool {
        self.state.locals.listed(name).is_some() || self.scope.has(name)
    }

    fn logical(&mut self, op: Op, [left, right]: &[Expr; 2]) -> Val {
        let deciding = op == Op::Or;
        let (left, mut sources) = self.eval_apart(left);
        if left.truth() == Some(deciding) && !sources.is_influenced() {
            self.renderer.sources.add(sources);
            return left;
        }
        let (right, right_sources) = self.eval_apart(right);
        if as_boolean(&right) == Some(deciding) && !right_sources.is_influenced() {
            sources = sources.uninfluenced();
        }
        sources.add(right_sources);
        self.renderer.sources.add(sources);
        left.map(|left| match left.truth() {
            Some(truth) if truth == deciding => left.clone(),
            Some(_) => right.clone(),
            None => left.or(&right),
        })
    }

    fn binary(&mut self, op: Op, [left, right]: &[Expr; 2]) -> Val {
        let (left, sources) = self.eval_apart(left);
        let (right, of_right) = self.eval_apart(right);
        self.renderer.sources.add(of_right.undirected());
        let divides =
            matches!(op, Op::Div | Op::FloorDiv | Op::Percent) && left.as_text().is_none();
        self.renderer.decides_an_error |= divides && of_right.is_influenced();
        let is_zero = right == Val::Int(0);
        self.renderer.sources.add(match op {
            Op::Gt | Op::Ge => sources,
            Op::Ne if is_zero => sources,
            Op::Lt | Op::Le => sources.negated(),
            Op::Eq if is_zero => sources.negated(),
            _ => sources.undirected(),
        });
        self.renderer.spend(left.size() * right.alternatives().len() / 2 + right.size() / 2);
        let compared = self.renderer.heading.as_mut().and_then(|it| it.compare(op, &left, &right));
        compared.unwrap_or_else(|| operators::binary(op, &left, &right))
    }

    fn attribute(&mut self, holder: &Expr, name: &str) -> Val {
        if let Some(value) = self.module_variable(holder, name) {
            return value;
        }
        self.eval(holder).map(|value| match value {
            Val::Namespace(at) => {
                self.state.namespaces.get(*at).map_or(Val::Any, |fields| fields.get(name).clone())
            }
            value => operators::attribute(value, name),
        })
    }

    fn function(&mut self, name: &str, args: &Args) -> Val {
        let given = self.arguments(args);
        match name {
            // It stands for a macro in some way, and a macro may write to any namespace.
            _ if self.is_shadowed(name) => {
                self.variable(name);
                self.forget_namespaces();
                self.renderer.unfollowed(name, &given.positional)
            }
            // What an export blanked may have used any variable.
            "brain_unknown" => {
                self.renderer.sources.add(self.scope.sources.recalled());
                self.renderer.unfollowed(name, &given.positional)
            }
            "namespace" if given.positional.is_empty() => {
                self.state.namespaces.push(given.named);
                Val::Namespace(self.state.namespaces.len() - 1)
            }
            "dict" if given.positional.is_empty() => Val::Map(given.named),
            _ => self.renderer.filter(name, given),
        }
    }

    /// Only the subject, which is the first argument, passes its direction on.
    pub(super) fn arguments(&mut self, args: &Args) -> Given {
        let mut written = args.positional.iter();
        let mut positional: Vec<_> = written.next().map(|arg| self.eval(arg)).into_iter().collect();
        positional.extend(written.map(|arg| self.eval_undirected(arg)));
        let mut named = Fields::default();
        for (name, arg) in &args.named {
            named.set(name, self.eval_undirected(arg));
        }
        Given { positional, named }
    }
}
