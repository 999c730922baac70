//! Runs a template over values that may be known only in part.

use smol_str::SmolStr;

use super::output::Output;
use super::syntax::{Args, Expr, Loop, Op, Stmt};
use super::{Scope, Sources, Template, operators};
use crate::house::House;
use crate::value::{Fields, Val, not};

/// Evaluation steps for one rendering, and for all the renderings of one request.
const FUEL_PER_TEMPLATE: usize = 20_000;
const FUEL: usize = 2_000_000;

/// Renders templates against one house.
pub(crate) struct Renderer<'h> {
    pub(super) house: &'h House,
    /// An entity whose state is known, because it has just changed.
    pub(crate) changed: Option<(SmolStr, Val)>,
    /// What the renderings since this was last taken were worked out from.
    pub(crate) sources: Sources,
    /// Set for templates that the caller wrote. They could be built to exploit any difference
    /// from Jinja, so both arms of every `if` count.
    pub(crate) wary: bool,
    fuel: usize,
}

/// The evaluated arguments of a filter, test, function or method.
pub(super) struct Given {
    pub(super) positional: Vec<Val>,
    pub(super) named: Fields,
}

#[derive(Clone, Default)]
struct State {
    locals: Fields,
    namespaces: Vec<Fields>,
    output: Output,
}

struct Run<'a, 'h> {
    renderer: &'a mut Renderer<'h>,
    scope: &'a Scope,
    state: State,
    stop_at_fuel: usize,
    /// Set on meeting something that could change the result in ways that are not followed.
    lost: bool,
}

impl<'h> Renderer<'h> {
    pub(crate) fn new(house: &'h House) -> Self {
        Self { house, changed: None, sources: Sources::default(), wary: false, fuel: FUEL }
    }

    pub(super) fn render(&mut self, template: &Template, scope: &Scope) -> Val {
        let stop_at_fuel = self.fuel.saturating_sub(FUEL_PER_TEMPLATE);
        let state = State::default();
        let mut run = Run { renderer: self, scope, state, stop_at_fuel, lost: false };
        match template.statements() {
            Some(statements) => run.block(statements),
            None => run.lost = true,
        }
        if !run.lost {
            return run.state.output.finish().bounded();
        }
        self.sources.changed |=
            self.changed.as_ref().is_some_and(|(id, _)| template.source.contains(id.as_str()));
        Val::Any
    }

    /// Passes `value` on, noting whether it names the changed entity.
    pub(super) fn noticing(&mut self, value: Val) -> Val {
        if let Some((changed, _)) = &self.changed {
            value.each_text(&mut |text| self.sources.changed |= text == changed);
        }
        value
    }

    pub(crate) fn state_of(&mut self, entity_id: &str) -> Val {
        let by_registry_id = |changed: &str| {
            self.house.thing_by_registry_id(entity_id).is_some_and(|thing| thing.id == changed)
        };
        match &self.changed {
            Some((changed, state))
                if changed.eq_ignore_ascii_case(entity_id) || by_registry_id(changed) =>
            {
                self.sources.changed = true;
                state.clone()
            }
            _ => Val::Any,
        }
    }

    pub(crate) fn refuel(&mut self) {
        self.fuel = FUEL;
    }

    pub(super) fn trusted(&self, truth: Option<bool>) -> Option<bool> {
        truth.filter(|_| !self.wary)
    }

    /// Takes `amount` from the budget, for work that grows with the size of a value.
    pub(super) fn spend(&mut self, amount: usize) {
        self.fuel = self.fuel.saturating_sub(amount);
    }
}

impl State {
    fn merge(&mut self, other: Self) {
        self.locals = self.locals.either(&other.locals);
        for (own, theirs) in self.namespaces.iter_mut().zip(&other.namespaces) {
            *own = own.either(theirs);
        }
        self.namespaces.extend(other.namespaces.into_iter().skip(self.namespaces.len()));
        self.output.merge(other.output);
    }
}

impl Run<'_, '_> {
    fn block(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if self.lost {
                return;
            }
            match statement {
                Stmt::Raw(text) => self.state.output.print(&Val::Text(text.clone())),
                Stmt::Emit(expr) => {
                    let value = self.eval(expr);
                    self.state.output.print(&value);
                }
                Stmt::If(test, then, otherwise) => {
                    let truth = self.eval(test).truth();
                    self.branch(self.renderer.trusted(truth), then, otherwise);
                }
                Stmt::For(each) => self.repeat(each),
                Stmt::Set(target, expr) => {
                    let value = self.eval(expr).bounded();
                    self.assign(target, value);
                }
                Stmt::Define(names) => {
                    names.iter().for_each(|name| self.state.locals.set(name, Val::Any));
                }
                Stmt::Jump => self.lost = true,
            }
        }
    }

    fn branch(&mut self, truth: Option<bool>, then: &[Stmt], otherwise: &[Stmt]) {
        match truth {
            Some(true) => self.block(then),
            Some(false) => self.block(otherwise),
            None => {
                let before = self.state.clone();
                self.block(then);
                let mut after_then = std::mem::replace(&mut self.state, before);
                self.block(otherwise);
                self.inherit_missing_locals(&mut after_then);
                self.state.merge(after_then);
            }
        }
    }

    /// A name set in one branch only keeps its outer meaning in the other.
    fn inherit_missing_locals(&mut self, other: &mut State) {
        let (own, theirs) = (self.state.locals.clone(), other.locals.clone());
        for (name, _) in own.iter().chain(theirs.iter()) {
            for locals in [&mut self.state.locals, &mut other.locals] {
                if locals.listed(name).is_none() {
                    locals.set(name, self.scope.get(name).0);
                }
            }
        }
    }

    fn repeat(&mut self, each: &Loop) {
        let over = self.eval(&each.over);
        let counted = each.filter.is_none() && !matches!(over, Val::Set(_));
        let items: Vec<Val> = match over {
            Val::List(items) => items.to_vec(),
            Val::Set(items) if !self.renderer.wary => items.to_vec(),
            Val::Map(fields) if !fields.open => {
                fields.iter().map(|(key, _)| Val::Text(key.clone())).collect()
            }
            unsettled => return self.repeat_unsettled(each, &unsettled),
        };
        let outer = self.state.locals.clone();
        let mut ran = Some(false);
        for (at, item) in items.iter().enumerate() {
            if self.lost {
                return;
            }
            let position = Fields::of([
                ("index", Val::Int(at as i64 + 1)),
                ("index0", Val::Int(at as i64)),
                ("first", Val::Bool(at == 0)),
                ("last", Val::Bool(at + 1 == items.len())),
            ]);
            self.assign(&each.target, item.clone());
            let kept = each.filter.as_ref().map_or(Some(true), |test| self.eval(test).truth());
            let position = if counted { position } else { Fields::default() };
            self.state.locals.set("loop", Val::Map(position.opened()));
            self.branch(kept, &each.body, &[]);
            self.state.locals = outer.clone();
            self.renderer.spend(1);
            ran = crate::value::any([ran, kept]);
        }
        self.branch(ran, &[], &each.otherwise);
        self.state.locals = outer;
    }

    /// An unknown number of rounds: the body is run for what it reads, then its results forgotten.
    fn repeat_unsettled(&mut self, each: &Loop, over: &Val) {
        let outer = self.state.locals.clone();
        let item = over.items().map_or(Val::Any, |items| Val::one_of(items.iter().cloned()));
        self.assign(&each.target, item);
        self.state.locals.set("loop", Val::Any);
        if let Some(filter) = &each.filter {
            self.eval(filter);
        }
        let mut output = self.state.output.clone();
        self.forget_namespaces();
        self.block(&each.body);
        self.state.locals = outer.clone();
        self.block(&each.otherwise);
        self.forget_namespaces();
        output.print(&Val::Any);
        (self.state.locals, self.state.output) = (outer, output);
    }

    fn forget_namespaces(&mut self) {
        self.state.namespaces.fill(Fields::UNKNOWN);
    }

    fn assign(&mut self, target: &Expr, value: Val) {
        match target {
            Expr::Var(name) => self.state.locals.set(name, value),
            Expr::List(targets) => {
                for (at, target) in targets.iter().enumerate() {
                    let part = value.map(|value| match value {
                        Val::List(_) => operators::item(value, &Val::Int(at as i64)),
                        _ => Val::Any,
                    });
                    self.assign(target, part);
                }
            }
            Expr::Attr(holder, name) => {
                let namespace = match self.eval(holder) {
                    Val::Namespace(at) => self.state.namespaces.get_mut(at),
                    _ => None,
                };
                match namespace {
                    Some(namespace) => namespace.set(name, value),
                    None => self.forget_namespaces(),
                }
            }
            _ => self.lost = true,
        }
    }

    fn eval(&mut self, expr: &Expr) -> Val {
        self.renderer.spend(1);
        self.lost |= self.renderer.fuel <= self.stop_at_fuel;
        if self.lost {
            return Val::Any;
        }
        match expr {
            Expr::Const(value) => self.renderer.noticing(value.clone()),
            Expr::Var(name) => self.variable(name),
            Expr::Not(inner) => not(self.eval(inner).truth()).into(),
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
            Expr::Filter(name, args) => {
                let given = self.arguments(args);
                self.renderer.filter(name, given)
            }
            Expr::Test(name, args) => {
                let given = self.arguments(args);
                self.renderer.test(name, &given.positional).into()
            }
            Expr::Function(name, args) => self.function(name, args),
            Expr::Method(name, args) => {
                let given = self.arguments(args);
                if given.positional.first() == Some(&Val::Any) && given.positional.len() > 1 {
                    // It may be an imported macro, handed a namespace.
                    self.forget_namespaces();
                }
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
                parts.iter().for_each(|part| drop(self.eval(part)));
                Val::Any
            }
        }
    }

    fn variable(&mut self, name: &str) -> Val {
        if let Some(local) = self.state.locals.listed(name) {
            return local.clone();
        }
        let (value, sources) = self.scope.get(name);
        self.renderer.sources.add(sources);
        self.renderer.noticing(value)
    }

    fn is_shadowed(&self, name: &str) -> bool {
        self.state.locals.listed(name).is_some() || self.scope.has(name)
    }

    fn binary(&mut self, op: Op, [left, right]: &[Expr; 2]) -> Val {
        let left = self.eval(left);
        let short_circuit = match op {
            Op::And => false,
            Op::Or => true,
            _ => {
                let value = operators::binary(op, &left, &self.eval(right));
                return self.renderer.noticing(value);
            }
        };
        if left.truth() == Some(short_circuit) {
            return left;
        }
        let right = self.eval(right);
        left.map(|left| match left.truth() {
            Some(truth) if truth == short_circuit => left.clone(),
            Some(_) => right.clone(),
            None => left.or(&right),
        })
    }

    fn attribute(&mut self, holder: &Expr, name: &str) -> Val {
        if let Expr::Attr(root, domain) = holder
            && matches!(&**root, Expr::Var(root) if root == "states" && !self.is_shadowed(root))
        {
            return self.renderer.state_object(&format!("{domain}.{name}"));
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
        if self.is_shadowed(name) {
            // A macro, which may write to any namespace.
            self.forget_namespaces();
            return Val::Any;
        }
        match name {
            "namespace" if given.positional.is_empty() => {
                self.state.namespaces.push(given.named);
                Val::Namespace(self.state.namespaces.len() - 1)
            }
            "dict" if given.positional.is_empty() => Val::Map(given.named),
            _ => self.renderer.filter(name, given),
        }
    }

    fn arguments(&mut self, args: &Args) -> Given {
        let positional = args.positional.iter().map(|arg| self.eval(arg)).collect();
        let mut named = Fields::default();
        for (name, arg) in &args.named {
            named.set(name, self.eval(arg));
        }
        Given { positional, named }
    }
}
