//! Runs a template's statements over values that may be known only in part.

use std::sync::Arc;

use smol_str::SmolStr;

use super::macros::Binding;
use super::output::Output;
use super::syntax::{Expr, Loop, Stmt};
use super::{Parsed, Renderer, Scope, Sources, Template, operators};
use crate::value::{Fields, Val};

/// Evaluation steps for one rendering.
const FUEL_PER_TEMPLATE: usize = 20_000;

/// A target such as `{{ trigger.entity_id }}` is still worked out when a request's fuel has run
/// out.
const FUEL_FOR_A_SHORT_ONE: usize = 64;

#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) locals: Fields,
    pub(super) namespaces: Vec<Fields>,
    pub(super) output: Output,
    /// What a macro that is used as a function has passed to `returns`.
    pub(super) returned: Option<Val>,
}

/// One rendering.
pub(super) struct Run<'a, 'h> {
    pub(super) renderer: &'a mut Renderer<'h>,
    pub(super) scope: &'a Scope,
    /// The template or the imported file whose statements are being run.
    pub(super) file: Arc<Parsed>,
    pub(super) state: State,
    /// What each local variable was worked out from, in any of its assignments.
    pub(super) local_sources: Vec<(SmolStr, Sources)>,
    /// The macros and imported files that have a name here.
    pub(super) bindings: Vec<(SmolStr, Binding)>,
    /// How many imports and calls of macros are under way.
    pub(super) depth: usize,
    pub(super) is_imported: bool,
    pub(super) stop_at_fuel: usize,
    /// Set on meeting something that could change the result in ways that are not followed.
    pub(super) lost: bool,
}

impl Renderer<'_> {
    pub(super) fn render(&mut self, template: &Template, scope: &Scope) -> Val {
        let template = self.parse(template);
        if !self.caller_authored {
            self.fuel = self.fuel.max(FUEL_FOR_A_SHORT_ONE);
        }
        let mut run = Run {
            stop_at_fuel: self.fuel.saturating_sub(FUEL_PER_TEMPLATE),
            renderer: self,
            scope,
            file: template.clone(),
            state: State::default(),
            local_sources: Vec::new(),
            bindings: Vec::new(),
            depth: 0,
            is_imported: false,
            lost: false,
        };
        match &template.statements {
            Some(statements) => run.block(statements),
            None => run.lost = true,
        }
        if !run.lost {
            return run.state.output.finish().bounded();
        }
        let held = run.state.locals;
        let mut sources = Sources::NONE;
        for (_, local) in run.local_sources.iter() {
            sources.add(*local);
        }
        self.read_named(&Val::Map(held));
        self.read_mentions(&template, scope);
        self.sources.add(sources);
        self.sources = self.sources.undirected();
        Val::Any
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
        if self.returned != other.returned {
            let [own, theirs] =
                [self.returned.take(), other.returned].map(|it| it.unwrap_or(Val::Null));
            self.returned = Some(own.or(&theirs));
        }
    }
}

impl Run<'_, '_> {
    pub(super) fn block(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if self.lost {
                return;
            }
            match statement {
                Stmt::Raw(text) => self.state.output.print(&Val::Text(text.clone())),
                Stmt::Emit(expr) => {
                    if !self.print_macro(expr) {
                        let value = self.eval(expr);
                        self.state.output.print(&value);
                    }
                }
                Stmt::If(test, then, otherwise) => {
                    let truth = self.eval_undirected(test).truth();
                    self.branch(self.renderer.trusted(truth), then, otherwise);
                }
                Stmt::For(each) => self.repeat(each),
                Stmt::Set(target, expr) if self.bind_function(target, expr) => {}
                Stmt::Set(target, expr) => {
                    let (value, sources) = self.eval_apart(expr);
                    self.note_sources(target, sources);
                    self.assign(target, value.bounded());
                }
                Stmt::Define(definition) => self.define(definition),
                Stmt::Jump => self.lost = true,
            }
        }
    }

    /// A variable counts only where it is used. Anything else that is set counts at once.
    fn note_sources(&mut self, target: &Expr, sources: Sources) {
        match target {
            _ if sources == Sources::NONE => {}
            Expr::Var(name) => match self.local_sources.iter_mut().find(|(own, _)| own == name) {
                Some((_, earlier)) => earlier.add(sources),
                None => self.local_sources.push((name.clone(), sources)),
            },
            _ => self.renderer.sources.add(sources.undirected()),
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
        let own = self.state.locals.clone();
        let theirs = other.locals.clone();
        for (name, _) in own.iter().chain(theirs.iter()) {
            for locals in [&mut self.state.locals, &mut other.locals] {
                if locals.listed(name).is_none() {
                    let (outer, sources) = self.scope.get(name);
                    self.renderer.sources.add(sources.recalled().undirected());
                    locals.set(name, outer);
                }
            }
        }
    }

    fn repeat(&mut self, each: &Loop) {
        let over = self.eval_undirected(&each.over);
        let counted = each.filter.is_none() && !matches!(over, Val::Set(_));
        let items: Vec<Val> = match over {
            Val::List(items) => items.to_vec(),
            Val::Set(items) if !self.renderer.caller_authored => items.to_vec(),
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
            let filter = each.filter.as_ref();
            let kept = filter.map_or(Some(true), |test| self.eval_undirected(test).truth());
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
            self.eval_undirected(filter);
        }
        let mut output = self.state.output.clone();
        self.forget_namespaces();
        self.block(&each.body);
        self.state.locals = outer.clone();
        self.block(&each.otherwise);
        self.forget_namespaces();
        output.print(&Val::Any);
        self.state.returned = self.state.returned.take().map(|_| Val::Any);
        self.state.locals = outer;
        self.state.output = output;
    }

    pub(super) fn forget_namespaces(&mut self) {
        self.state.namespaces.fill(Fields::UNKNOWN);
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Val) {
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
}
