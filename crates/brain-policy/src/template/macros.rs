//! Macros, and the files in `custom_templates` that they are imported from.

use std::rc::Rc;
use std::sync::Arc;

use smol_str::SmolStr;

use super::eval::Run;
use super::output::Output;
use super::syntax::{Args, CALL_AS_FUNCTION, Definition, Expr, Macro, Stmt};
use super::{Parsed, Scope, Sources};
use crate::value::{Fields, Val};

/// Imports and calls within each other. A macro that calls itself ends here.
const MAX_DEPTH: usize = 6;

/// What a name stands for, when it is no value.
#[derive(Clone)]
pub(super) enum Binding {
    /// A macro, with the file that it was imported from.
    Macro(Arc<Macro>, Option<Rc<Module>>),
    /// A macro that `as_function` has wrapped, so that it gives what it passes to `returns`.
    Function(Arc<Macro>, Option<Rc<Module>>),
    Module(Rc<Module>),
}

/// What a file defines, once its top level has been run.
pub(super) struct Module {
    file: Arc<Parsed>,
    locals: Fields,
    local_sources: Vec<(SmolStr, Sources)>,
    bindings: Vec<(SmolStr, Binding)>,
}

fn find<'b>(bindings: &'b [(SmolStr, Binding)], name: &str) -> Option<&'b Binding> {
    bindings.iter().rev().find(|(own, _)| own == name).map(|(_, binding)| binding)
}

impl Module {
    fn binding(self: &Rc<Self>, name: &str) -> Option<Binding> {
        Some(match find(&self.bindings, name)? {
            Binding::Macro(own, None) => Binding::Macro(own.clone(), Some(self.clone())),
            Binding::Function(own, None) => Binding::Function(own.clone(), Some(self.clone())),
            imported => imported.clone(),
        })
    }

    fn variable(&self, name: &str) -> (Val, Sources) {
        let sources = self.local_sources.iter().find(|(own, _)| own == name);
        (self.locals.get(name).clone(), sources.map_or(Sources::NONE, |(_, sources)| *sources))
    }
}

impl Run<'_, '_> {
    pub(super) fn define(&mut self, definition: &Definition) {
        match definition {
            Definition::Macro(name, body) => self.bind(name, Binding::Macro(body.clone(), None)),
            Definition::Module(file, name) => {
                if let Some(module) = self.import(file) {
                    self.bind(name, Binding::Module(module));
                }
            }
            Definition::Imports(file, names) => {
                let Some(module) = self.import(file) else { return };
                for (own, alias) in names {
                    let (value, sources) = module.variable(own);
                    self.state.locals.set(alias, value);
                    self.local_sources.insert(0, (alias.clone(), sources));
                    if let Some(binding) = module.binding(own) {
                        self.bind(alias, binding);
                    }
                }
            }
            Definition::Return(value) => {
                let value = self.eval_undirected(value);
                self.state.returned = Some(value);
            }
            Definition::Capture(target, body) => {
                let text = self.captured(|run| run.block(body));
                self.renderer.sources = self.renderer.sources.undirected();
                self.assign(target, text);
            }
        }
    }

    fn bind(&mut self, name: &SmolStr, binding: Binding) {
        // Which of two definitions holds may depend on a branch.
        self.lost |= find(&self.bindings, name).is_some();
        self.state.locals.set(name, Val::Any);
        self.bindings.push((name.clone(), binding));
    }

    fn captured(&mut self, print: impl FnOnce(&mut Self)) -> Val {
        let outer = std::mem::replace(&mut self.state.output, Output::captured());
        print(self);
        std::mem::replace(&mut self.state.output, outer).into_text()
    }

    fn import(&mut self, file: &Expr) -> Option<Rc<Module>> {
        let name = self.eval_undirected(file);
        let Some(file) = name.as_text().and_then(|name| self.renderer.house.custom_template(name))
        else {
            self.renderer.read_starting("");
            self.lost = true;
            return None;
        };
        let file = self.renderer.parse(file);
        let empty = Module {
            file: file.clone(),
            locals: Fields::default(),
            local_sources: Vec::new(),
            bindings: Vec::new(),
        };
        let mut module = None;
        match &file.statements {
            Some(statements) => {
                self.captured(|run| module = Some(run.inside(Some(&empty), &[], statements)));
            }
            None => self.lost = true,
        }
        module.map(Rc::new)
    }

    /// Runs `body` among the names of `module`, or among the present ones. Returns them as it left
    /// them.
    fn inside(
        &mut self,
        module: Option<&Module>,
        parameters: &[(&SmolStr, Argument<'_>)],
        body: &[Stmt],
    ) -> Module {
        let outer = self.names();
        let was_imported = self.is_imported;
        if let Some(module) = module {
            self.take_names(module);
            self.is_imported = true;
        }
        self.depth += 1;
        self.lost |= self.depth > MAX_DEPTH;
        for (name, argument) in parameters {
            let value = match argument {
                Argument::Given(value) => value.clone(),
                Argument::Default(default) => self.eval_undirected(default),
            };
            self.bindings.retain(|(own, _)| own != *name);
            self.state.locals.set(name, value);
        }
        self.block(body);
        let inner = self.names();
        self.take_names(&outer);
        self.depth -= 1;
        self.is_imported = was_imported;
        inner
    }

    fn names(&self) -> Module {
        Module {
            file: self.file.clone(),
            locals: self.state.locals.clone(),
            local_sources: self.local_sources.clone(),
            bindings: self.bindings.clone(),
        }
    }

    fn take_names(&mut self, module: &Module) {
        self.renderer.spend(module.bindings.len() / 8);
        self.file = module.file.clone();
        self.state.locals = module.locals.clone();
        self.local_sources.clone_from(&module.local_sources);
        self.bindings.clone_from(&module.bindings);
    }

    fn module(&self, expr: &Expr) -> Option<Rc<Module>> {
        let Expr::Var(name) = expr else { return None };
        match find(&self.bindings, name)? {
            Binding::Module(module) => Some(module.clone()),
            Binding::Macro(..) | Binding::Function(..) => None,
        }
    }

    /// The value of `module.name`, if `holder` is an imported file.
    pub(super) fn module_variable(&mut self, holder: &Expr, name: &str) -> Option<Val> {
        let module = self.module(holder)?;
        let (value, sources) = module.variable(name);
        self.renderer.sources.add(sources);
        if module.binding(name).is_some() {
            self.renderer.read_mentions(&module.file, &Scope::default());
        }
        Some(value)
    }

    /// A macro that is handed on as a value may be called with anything.
    pub(super) fn read_if_macro(&mut self, name: &str) {
        let file = match find(&self.bindings, name) {
            Some(
                Binding::Macro(_, Some(module))
                | Binding::Function(_, Some(module))
                | Binding::Module(module),
            ) => module.file.clone(),
            Some(Binding::Macro(_, None) | Binding::Function(_, None)) => self.file.clone(),
            None => return,
        };
        self.renderer.read_mentions(&file, self.scope);
    }

    /// What the name of a macro stands for, with or without its module before it.
    fn named(&self, expr: &Expr) -> Option<Binding> {
        match expr {
            Expr::Var(name) => find(&self.bindings, name).cloned(),
            Expr::Attr(holder, name) => self.module(holder)?.binding(name),
            _ => None,
        }
    }

    fn as_function(&self, wrapped: &Expr) -> Option<Binding> {
        let Binding::Macro(called, module) = self.named(wrapped)? else { return None };
        Some(Binding::Function(called, module))
    }

    /// Carries out `set NAME = as_function(MACRO)`, and returns true if that is what this is.
    pub(super) fn bind_function(&mut self, target: &Expr, value: &Expr) -> bool {
        if let (Expr::Var(name), Expr::Function(wrapper, args) | Expr::Filter(wrapper, args)) =
            (target, value)
            && wrapper == "as_function"
            && let Some(function) = args.positional.first().and_then(|it| self.as_function(it))
        {
            self.bind(name, function);
            return true;
        }
        false
    }

    /// The macro that `call` calls, and the arguments that are written for it.
    fn callee<'e>(&self, call: &'e Expr) -> Option<(Binding, &'e Args, &'e [Expr])> {
        match call {
            Expr::Function(name, args) if name == CALL_AS_FUNCTION => {
                let (wrapped, rest) = args.positional.split_first()?;
                Some((self.as_function(wrapped)?, args, rest))
            }
            Expr::Function(name, args) => {
                Some((find(&self.bindings, name)?.clone(), args, &args.positional))
            }
            Expr::Method(name, args) => {
                let (holder, rest) = args.positional.split_first()?;
                Some((self.module(holder)?.binding(name)?, args, rest))
            }
            _ => None,
        }
    }

    /// What `call` returns, if it calls a macro.
    pub(super) fn macro_result(&mut self, call: &Expr) -> Option<Val> {
        let (binding, args, positional) = self.callee(call)?;
        let (Binding::Macro(called, module) | Binding::Function(called, module)) = &binding else {
            return None;
        };
        let outer = self.state.returned.take();
        let text = self.captured(|run| run.call(called, module.as_deref(), args, positional));
        let returned = std::mem::replace(&mut self.state.returned, outer);
        Some(if matches!(binding, Binding::Function(..)) {
            returned.unwrap_or(Val::Null)
        } else {
            text
        })
    }

    /// If `call` calls a macro, runs it into the present output and returns true.
    pub(super) fn print_macro(&mut self, call: &Expr) -> bool {
        let Some((Binding::Macro(called, module), args, positional)) = self.callee(call) else {
            return false;
        };
        self.call(&called, module.as_deref(), args, positional);
        true
    }

    fn call(&mut self, called: &Macro, module: Option<&Module>, args: &Args, positional: &[Expr]) {
        // Further arguments would be in `varargs`, which is not followed.
        let is_declared = |name| called.parameters.iter().any(|(own, _)| own == name);
        self.lost |= positional.len() > called.parameters.len()
            || !args.named.iter().all(|(name, _)| is_declared(name));
        let parameters = called.parameters.iter().enumerate().map(|(at, (name, default))| {
            let named = args.named.iter().find(|(own, _)| own == name).map(|(_, value)| value);
            let argument = match (positional.get(at).or(named), default) {
                (Some(written), _) => Argument::Given(self.eval_undirected(written)),
                (None, Some(default)) => Argument::Default(default),
                (None, None) => Argument::Given(Val::Undefined),
            };
            (name, argument)
        });
        let parameters: Vec<_> = parameters.collect();
        self.inside(module, &parameters, &called.body);
    }
}

enum Argument<'m> {
    Given(Val),
    /// It is evaluated inside the macro, where it can use earlier parameters.
    Default(&'m Expr),
}
