//! Whether a template could read a token or a code. It can re-encode what it reads, so blanking its
//! output would not do.
//!
//! A value that may hold one is followed through the few uses that are known to leave it out. Any
//! other use counts as reading it.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::filtering::can_be_filtered;
use super::origins::could_read_origin;
use super::syntax::{self, Args, Expr, Op, Stmt};
use crate::ids::{self, domain_of};
use crate::value::Val;

/// Domains whose states carry a token that opens a picture with no other sign-in.
const CARRIERS: &[&str] = &["camera", "image", "media_player"];
pub(crate) const TOKEN_ATTRIBUTES: &[&str] =
    &["access_token", "entity_picture", "entity_picture_local"];
/// Of a state object, of `loop`, and of a group from `groupby`.
#[rustfmt::skip]
const PLAIN_PARTS: &[&str] = &[
    "entity_id", "state", "name", "domain", "object_id", "last_changed", "last_updated",
    "last_reported", "state_with_unit", "context", "index", "index0", "revindex", "revindex0",
    "first", "last", "length", "grouper",
];
const DICT_METHODS: &[&str] = &["get", "items", "values", "copy", "pop", "popitem", "setdefault"];
const MAKE_STATES: &[&str] = &["expand", "closest"];
const TAKE_A_NAME: &[&str] = &["map", "select", "reject", "selectattr", "rejectattr"];
const GIVE_A_LIST: &[&str] = &["list", "sort", "expand", "selectattr", "rejectattr"];
const MAX_PASSES: usize = 8;

/// What a value may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Taint {
    Nothing,
    /// `states` itself.
    House,
    /// Such as `states.camera`.
    Domain,
    /// One state object, or a list of them.
    States,
    Attributes,
    /// A script's `wait`, whose trigger is a whole event.
    Wait,
}

/// `None` where a secret may get out.
type Followed = Option<Taint>;

/// Whether `source` could read a token. In a script, `wait` can show it any event too.
pub(crate) fn could_read_tokens(source: &str) -> bool {
    could_get_out(source, TaintTracker::default())
}

/// Whether a template reads tokens only by printing lists of states as they are. If its output goes
/// straight to the blanker, that finds them there, and filtering keeps password helpers out.
pub(crate) fn only_prints_states(source: &str) -> bool {
    let tracker = TaintTracker { may_print_lists: true, ..TaintTracker::default() };
    !could_get_out(source, tracker) && can_be_filtered(source)
}

fn could_get_out(source: &str, mut tracker: TaintTracker) -> bool {
    match syntax::parse(source).filter(|statements| !defines(statements)) {
        Some(statements) if could_read_origin(&statements) => true,
        // A loop can carry a value back to an earlier line, so go round until nothing is new.
        Some(statements) => !(0..MAX_PASSES)
            .map_while(|_| {
                let before = tracker.variables.clone();
                tracker.block(&statements).map(|()| tracker.variables == before)
            })
            .any(|is_settled| is_settled),
        None => has_risky_word(source),
    }
}

fn defines(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::Define(_) => true,
        Stmt::If(_, then, otherwise) => defines(then) || defines(otherwise),
        Stmt::For(each) => defines(&each.body) || defines(&each.otherwise),
        _ => false,
    })
}

/// For a template that can't be followed: whether it has any way to get at attributes.
fn has_risky_word(source: &str) -> bool {
    ids::dotted_words(source).any(|(dotted, after)| {
        let is_plain_call = dotted == "states" && after.starts_with('(');
        !is_plain_call
            && dotted.split('.').any(|word| {
                ["states", "wait", "import", "include", "extends"].contains(&word)
                    || reads_attribute(word)
                    || MAKE_STATES.contains(&word)
                    || TAKE_A_NAME.contains(&word)
            })
    })
}

fn reads_attribute(name: &str) -> bool {
    name.contains("state_attr")
}

fn literal(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Const(Val::Text(text)) => Some(text),
        _ => None,
    }
}

fn is_plain_attribute(name: Option<&Expr>) -> bool {
    name.and_then(literal).is_some_and(|name| !TOKEN_ATTRIBUTES.contains(&name))
}

fn either(a: Taint, b: Taint) -> Followed {
    match (a, b) {
        (Taint::Nothing, other) | (other, Taint::Nothing) => Some(other),
        _ => (a == b).then_some(a),
    }
}

fn part(of: Taint, name: &str) -> Followed {
    match of {
        Taint::Nothing => Some(Taint::Nothing),
        Taint::House => {
            let name = ids::lower(name);
            Some(match name.split_once('.') {
                Some((domain, _)) if CARRIERS.contains(&domain) => Taint::States,
                None if CARRIERS.contains(&name.as_str()) => Taint::Domain,
                _ => Taint::Nothing,
            })
        }
        Taint::Domain => Some(Taint::States),
        Taint::States if name == "attributes" => Some(Taint::Attributes),
        Taint::States if name == "list" => Some(Taint::States),
        Taint::States => PLAIN_PARTS.contains(&name).then_some(Taint::Nothing),
        Taint::Attributes => (!TOKEN_ATTRIBUTES.contains(&name) && !DICT_METHODS.contains(&name))
            .then_some(Taint::Nothing),
        Taint::Wait => ["completed", "remaining"].contains(&name).then_some(Taint::Nothing),
    }
}

/// What going through a value gives.
fn items(of: Taint) -> Followed {
    match of {
        Taint::Nothing => Some(Taint::Nothing),
        Taint::House | Taint::Domain | Taint::States => Some(Taint::States),
        Taint::Attributes | Taint::Wait => None,
    }
}

/// Whether each of the dotted paths in `paths` leads from a state to something plain.
fn are_plain_paths(paths: Option<&Expr>) -> bool {
    paths.and_then(literal).is_some_and(|paths| {
        let follow = |path: &str| path.split('.').try_fold(Taint::States, part);
        paths.split(',').all(|path| follow(path) == Some(Taint::Nothing))
    })
}

#[derive(Default)]
struct TaintTracker {
    variables: FxHashMap<SmolStr, Taint>,
    may_print_lists: bool,
}

impl TaintTracker {
    fn block(&mut self, statements: &[Stmt]) -> Option<()> {
        statements.iter().try_for_each(|statement| match statement {
            Stmt::Raw(_) | Stmt::Jump => Some(()),
            Stmt::Define(_) => None,
            Stmt::Emit(list @ (Expr::Filter(name, _) | Expr::Function(name, _)))
                if self.may_print_lists && GIVE_A_LIST.contains(&name.as_str()) =>
            {
                self.follow(list).map(drop)
            }
            Stmt::Emit(value) => self.plain([value]).map(drop),
            Stmt::If(test, then, otherwise) => {
                self.follow(test)?;
                self.block(then).and(self.block(otherwise))
            }
            Stmt::Set(target, value) => self.assign(target, self.follow(value)?),
            Stmt::For(each) => {
                let item = items(self.follow(&each.over)?)?;
                match (&each.target, &each.over) {
                    (Expr::List(pair), Expr::Filter(name, _))
                        if name == "groupby" && pair.len() == 2 =>
                    {
                        self.assign(pair.first()?, Taint::Nothing)?;
                        self.assign(pair.last()?, item)?;
                    }
                    (target, _) => self.assign(target, item)?,
                }
                // `loop.previtem` is an item too.
                self.assign(&Expr::Var("loop".into()), item)?;
                for filter in each.filter.iter() {
                    self.follow(filter).map(drop)?;
                }
                self.block(&each.body).and(self.block(&each.otherwise))
            }
        })
    }

    fn assign(&mut self, target: &Expr, value: Taint) -> Option<()> {
        // Refuses to give the name of `states`, `expand` or `state_attr` to something else.
        self.follow(target).filter(|held| *held != Taint::House)?;
        match target {
            _ if value == Taint::Nothing => {}
            Expr::Var(name) => {
                let both = either(self.variable(name)?, value)?;
                self.variables.insert(name.clone(), both);
            }
            _ => return None,
        }
        Some(())
    }

    fn variable(&self, name: &str) -> Followed {
        match name {
            "states" => Some(Taint::House),
            "wait" => Some(Taint::Wait),
            // Under another name, its calls would go unseen.
            _ if reads_attribute(name) || MAKE_STATES.contains(&name) => None,
            _ => Some(self.variables.get(name).copied().unwrap_or(Taint::Nothing)),
        }
    }

    fn plain<'a>(&self, values: impl IntoIterator<Item = &'a Expr>) -> Followed {
        let mut values = values.into_iter();
        values.all(|value| self.follow(value) == Some(Taint::Nothing)).then_some(Taint::Nothing)
    }

    fn follow(&self, expr: &Expr) -> Followed {
        match expr {
            Expr::Const(_) => Some(Taint::Nothing),
            Expr::Var(name) => self.variable(name),
            Expr::Not(inner) => self.follow(inner).map(|_| Taint::Nothing),
            Expr::Binary(op, sides) => match (op, &**sides) {
                (Op::And | Op::Or, [a, b]) => either(self.follow(a)?, self.follow(b)?),
                (Op::In, [Expr::Const(_), within]) => self.follow(within).map(|_| Taint::Nothing),
                _ => self.plain(sides.iter()),
            },
            Expr::Choice(parts) => {
                let [test, then, otherwise] = &**parts;
                self.follow(test).and(either(self.follow(then)?, self.follow(otherwise)?))
            }
            Expr::Attr(of, name) => part(self.follow(of)?, name),
            Expr::Item(parts) => {
                let [of, key] = &**parts;
                self.plain([key])?;
                match (self.follow(of)?, key) {
                    (of, Expr::Const(Val::Text(name))) => part(of, name),
                    (of @ (Taint::Nothing | Taint::House | Taint::Domain), _)
                    | (of, Expr::Const(Val::Int(_))) => items(of),
                    _ => None,
                }
            }
            Expr::Slice(parts) => {
                let [of, start, stop] = &**parts;
                self.plain([start, stop]).and(items(self.follow(of)?))
            }
            Expr::Function(name, args)
                if reads_attribute(name) || MAKE_STATES.contains(&&**name) =>
            {
                self.call(name, args)
            }
            Expr::Function(_, args) => {
                self.plain(args.positional.iter().chain(args.named.iter().map(|(_, value)| value)))
            }
            Expr::Filter(name, args) | Expr::Test(name, args) => self.call(name, args),
            Expr::Method(name, args) => {
                let (of, rest) = args.positional.split_first()?;
                self.plain(rest.iter().chain(args.named.iter().map(|(_, value)| value)))?;
                match (self.follow(of)?, name.as_str()) {
                    (Taint::Nothing, _) | (Taint::Attributes, "keys") => Some(Taint::Nothing),
                    (Taint::Attributes, "get") => {
                        is_plain_attribute(rest.first()).then_some(Taint::Nothing)
                    }
                    _ => None,
                }
            }
            Expr::List(parts) | Expr::Other(parts) => self.plain(parts),
            Expr::Map(pairs) => self.plain(pairs.iter().flat_map(|(key, value)| [key, value])),
        }
    }

    /// A function, filter or test, whose first argument is its subject.
    fn call(&self, name: &str, args: &Args) -> Followed {
        let (subject, rest) = match args.positional.split_first() {
            Some((subject, rest)) => (Some(subject), rest),
            None => (None, [].as_slice()),
        };
        let held = subject.map_or(Some(Taint::Nothing), |subject| self.follow(subject))?;
        self.plain(rest.iter().chain(args.named.iter().map(|(_, value)| value)))?;
        // Python takes look-alike letters in a keyword for the plain ones.
        args.named.iter().all(|(key, _)| key.is_ascii()).then_some(())?;
        let attribute = args.named.iter().find(|(key, _)| key == "attribute").map(|(_, path)| path);
        if reads_attribute(name) {
            let is_plain_entity = subject
                .and_then(literal)
                .is_some_and(|id| !CARRIERS.contains(&domain_of(&ids::lower(ids::strip(id)))));
            let is_plain = is_plain_entity || is_plain_attribute(rest.first());
            return (held == Taint::Nothing && is_plain).then_some(Taint::Nothing);
        }
        if MAKE_STATES.contains(&name) {
            return items(held).map(|_| Taint::States);
        }
        if TAKE_A_NAME.contains(&name) {
            let by_attribute = name.ends_with("attr");
            applies_plainly(rest.get(usize::from(by_attribute)..).unwrap_or_default())?;
        }
        let by_plain = |paths, gives| are_plain_paths(paths).then_some(gives);
        match (held, name) {
            (Taint::Nothing, _) | (_, "count" | "length" | "defined" | "undefined" | "none") => {
                Some(Taint::Nothing)
            }
            (_, "default" | "d") => Some(held),
            (Taint::Attributes | Taint::Wait, _) => None,
            (_, "list" | "first" | "last" | "reverse" | "random") => Some(Taint::States),
            (_, "selectattr" | "rejectattr") => by_plain(rest.first(), Taint::States),
            (_, "groupby") => by_plain(rest.first().or(attribute), Taint::States),
            (_, "sort" | "unique" | "min" | "max") if rest.is_empty() => {
                by_plain(attribute, Taint::States)
            }
            (_, "map" | "sum") if rest.is_empty() => by_plain(attribute, Taint::Nothing),
            (_, "join") if rest.len() <= 1 => by_plain(attribute, Taint::Nothing),
            _ => None,
        }
    }
}

/// For the arguments of `map` or `select` that name a filter or test to apply to each item.
fn applies_plainly(arguments: &[Expr]) -> Option<()> {
    let Some((name, rest)) = arguments.split_first() else { return Some(()) };
    match literal(name)? {
        name if reads_attribute(name) => is_plain_attribute(rest.first()).then_some(()),
        name => (!MAKE_STATES.contains(&name) && !TAKE_A_NAME.contains(&name)).then_some(()),
    }
}
