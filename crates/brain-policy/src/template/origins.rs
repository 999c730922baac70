//! Whether a template could read the call behind a state.
//!
//! Any state's `context.origin_event` is that call, with its code. Nothing prints it unasked, so it
//! takes a state object and a look-up by that name, or by a name that can't be told.

use super::syntax::{Args, Expr, Stmt};
use crate::value::Val;

const NAME: &str = "origin_event";
const GIVE_STATES: &[&str] = &["states", "expand", "closest"];
/// Filters that look an attribute up, and the first argument after the subject that can name it.
#[rustfmt::skip]
const LOOK_UP: &[(&str, usize)] = &[
    ("attr", 0), ("map", 0), ("groupby", 0), ("sum", 0), ("unique", 1), ("min", 1), ("max", 1),
    ("join", 1), ("sort", 2),
];

#[derive(Default)]
struct Seen {
    states: bool,
    look_up: bool,
}

pub(super) fn could_read_origin(statements: &[Stmt]) -> bool {
    let mut seen = Seen::default();
    seen.block(statements);
    seen.states && seen.look_up
}

fn is_constant(expr: &Expr) -> bool {
    matches!(expr, Expr::Const(_))
}

impl Seen {
    fn block(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Emit(value) => self.expr(value),
                Stmt::Set(target, value) => self.all([target, value]),
                Stmt::If(test, then, otherwise) => {
                    self.expr(test);
                    for block in [then, otherwise] {
                        self.block(block);
                    }
                }
                Stmt::For(each) => {
                    self.all([&each.target, &each.over].into_iter().chain(&each.filter));
                    for block in [&each.body, &each.otherwise] {
                        self.block(block);
                    }
                }
                Stmt::Raw(_) | Stmt::Define(_) | Stmt::Jump => {}
            }
        }
    }

    fn all<'a>(&mut self, parts: impl IntoIterator<Item = &'a Expr>) {
        for part in parts {
            self.expr(part);
        }
    }

    fn arguments(&mut self, args: &Args) {
        self.all(args.positional.iter().chain(args.named.iter().map(|(_, value)| value)));
    }

    fn expr(&mut self, expr: &Expr) {
        // `'{0.name}'.format(x)` looks names up too, and so does the method once it has been
        // fetched.
        let is_look_up = |name: &str| {
            name.contains(NAME)
                || name.split('.').any(|part| matches!(part, "format" | "format_map"))
        };
        match expr {
            Expr::Const(Val::Text(text)) => self.look_up |= is_look_up(text) || text == "attr",
            Expr::Const(_) => {}
            Expr::Var(name) => self.states |= GIVE_STATES.contains(&name.as_str()),
            Expr::Attr(of, name) => {
                self.look_up |= is_look_up(name);
                self.expr(of);
            }
            Expr::Item(parts) => {
                let [of, key] = &**parts;
                let is_entity = matches!(of, Expr::Var(name) if name == "states");
                self.look_up |= !is_constant(key) && !is_entity;
                self.all([of, key]);
            }
            Expr::Method(name, args) => {
                self.look_up |=
                    is_look_up(name) && !args.positional.first().is_some_and(is_constant);
                self.arguments(args);
            }
            Expr::Function(name, args) | Expr::Filter(name, args) | Expr::Test(name, args) => {
                self.states |= name != "states" && GIVE_STATES.contains(&name.as_str());
                let rest = args.positional.get(1..).unwrap_or_default();
                let naming = match LOOK_UP.iter().find(|(filter, _)| filter == name) {
                    Some((_, first)) => rest.get(*first..),
                    None => rest.get(..1).filter(|_| name.ends_with("ectattr")),
                };
                let by_keyword =
                    args.named.iter().filter(|(key, _)| key == "attribute" || name == "attr");
                let mut naming =
                    naming.unwrap_or_default().iter().chain(by_keyword.map(|(_, it)| it));
                self.look_up |= !naming.all(is_constant);
                self.arguments(args);
            }
            Expr::Not(inner) => self.expr(inner),
            Expr::Binary(_, sides) => self.all(sides.iter()),
            Expr::Choice(parts) | Expr::Slice(parts) => self.all(parts.iter()),
            Expr::List(parts) | Expr::Other(parts) => self.all(parts),
            Expr::Map(pairs) => self.all(pairs.iter().flat_map(|(key, value)| [key, value])),
        }
    }
}
