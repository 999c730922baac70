//! Printing a template's syntax tree again, with a filter on each function that reads the house.

use minijinja::machinery::ast::{self, CallArg, Expr, Stmt};
use minijinja::value::ValueKind;

use super::{
    BY_ID, HIDDEN, LISTS, OPAQUE, RESERVED_PREFIX, TAKE_A_NAME, Visibility, reads_house,
    renamed_variable,
};
use crate::template::syntax::MAX_DEPTH;

/// Is looked up in place of a hidden entity.
const NO_ENTITY: &str = "sensor.brain_no_such_entity";
/// Some parts are printed twice, so nesting them doubles the text each time.
const MAX_BYTES: usize = 256 << 10;
/// Attributes that list other entities.
const LISTING_ATTRIBUTES: &[&str] = &["entity_id", "persons", "group_members", "group_entities"];
/// Parts of a state object that say nothing of its attributes.
const OWN_PARTS: &[&str] = &["state", "name", "entity_id", "last_changed", "last_updated"];

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('\'', "\\'");
    format!("'{}'", escaped.replace('\n', "\\n").replace('\r', "\\r"))
}

fn literal<'e>(expr: &'e Expr<'_>) -> Option<&'e str> {
    match expr {
        Expr::Const(constant) => constant.value.as_str(),
        _ => None,
    }
}

fn positional<'e, 's>(argument: Option<&'e CallArg<'s>>) -> Option<&'e Expr<'s>> {
    match argument? {
        CallArg::Pos(value) => Some(value),
        _ => None,
    }
}

fn is_states(expr: &Expr<'_>) -> bool {
    matches!(expr, Expr::Var(var) if var.id == "states")
}

/// What stands after a dot or in brackets.
#[derive(Clone, Copy)]
enum Key<'e, 's> {
    Fixed(&'e str),
    Computed(&'e Expr<'s>),
}

fn lookup<'e, 's>(expr: &'e Expr<'s>) -> Option<(&'e Expr<'s>, Key<'e, 's>)> {
    match expr {
        Expr::GetAttr(get) => Some((&get.expr, Key::Fixed(get.name))),
        Expr::GetItem(get) => {
            let key = &get.subscript_expr;
            Some((&get.expr, literal(key).map_or(Key::Computed(key), Key::Fixed)))
        }
        _ => None,
    }
}

/// The keys of `states[first]` or `states[first][second]`, up to the state object.
fn state_path<'e, 's>(expr: &'e Expr<'s>) -> Option<(Key<'e, 's>, Option<Key<'e, 's>>)> {
    let (of, last) = lookup(expr)?;
    if is_states(of) {
        return Some((last, None));
    }
    let (root, first) = lookup(of)?;
    let is_an_id = matches!(first, Key::Fixed(id) if id.contains('.'));
    (is_states(root) && !is_an_id).then_some((first, Some(last)))
}

/// Which ids the reader `name` must not be given, if `rest` are its other arguments.
fn pattern_for(name: &str, rest: &[CallArg<'_>]) -> &'static str {
    let attribute = positional(rest.first()).and_then(literal);
    let may_list = attribute.is_none_or(|name| LISTING_ATTRIBUTES.contains(&name));
    if name.contains("state_attr") && may_list { OPAQUE } else { HIDDEN }
}

#[derive(Clone, Copy)]
enum Form {
    Function,
    Filter,
    Test,
}

/// Each method gives the text of its part, or `None` if that can't be filtered.
pub(super) struct Printer<'v> {
    visibility: &'v dyn Visibility,
    macros: Vec<String>,
    depth: usize,
    pub(super) has_filtered: bool,
}

impl<'v> Printer<'v> {
    pub(super) fn new(visibility: &'v dyn Visibility) -> Self {
        Self { visibility, macros: Vec::new(), depth: 0, has_filtered: false }
    }

    fn nested(&mut self, print: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        (self.depth < MAX_DEPTH).then_some(())?;
        self.depth += 1;
        let text = print(self);
        self.depth -= 1;
        text.filter(|text| text.len() <= MAX_BYTES)
    }

    fn block(&mut self, statements: &[Stmt<'_>]) -> Option<String> {
        self.nested(|printer| statements.iter().map(|each| printer.statement(each)).collect())
    }

    pub(super) fn statement(&mut self, statement: &Stmt<'_>) -> Option<String> {
        let tag = |inside: &str| format!("{{% {inside} %}}");
        Some(match statement {
            Stmt::Template(template) => self.block(&template.children)?,
            Stmt::EmitRaw(text) if !text.raw.contains('{') => text.raw.into(),
            Stmt::EmitRaw(text) => format!("{{{{ {} }}}}", quoted(text.raw)),
            Stmt::EmitExpr(emit) => format!("{{{{ {} }}}}", self.expr(&emit.expr)?),
            Stmt::IfCond(choice) => [
                tag(&format!("if {}", self.expr(&choice.expr)?)),
                self.block(&choice.true_body)?,
                tag("else"),
                self.block(&choice.false_body)?,
                tag("endif"),
            ]
            .concat(),
            Stmt::ForLoop(each) if !each.recursive => {
                let mut head =
                    format!("for {} in {}", self.target(&each.target)?, self.expr(&each.iter)?);
                if let Some(filter) = &each.filter_expr {
                    head += &format!(" if {}", self.expr(filter)?);
                }
                let mut text = tag(&head) + &self.block(&each.body)?;
                if !each.else_body.is_empty() {
                    text += &(tag("else") + &self.block(&each.else_body)?);
                }
                text + &tag("endfor")
            }
            Stmt::Set(set) => {
                tag(&format!("set {} = {}", self.target(&set.target)?, self.expr(&set.expr)?))
            }
            Stmt::SetBlock(set) if set.filter.is_none() => {
                let head = tag(&format!("set {}", self.target(&set.target)?));
                [head, self.block(&set.body)?, tag("endset")].concat()
            }
            Stmt::Macro(written) if !reads_house(written.name) => {
                let name = self.variable(written.name)?;
                self.macros.push(name.clone());
                let required = written.args.len().checked_sub(written.defaults.len())?;
                let mut parameters = Vec::new();
                for (at, parameter) in written.args.iter().enumerate() {
                    let mut text = self.target(parameter)?;
                    if let Some(at) = at.checked_sub(required) {
                        text += &format!("={}", self.expr(written.defaults.get(at)?)?);
                    }
                    parameters.push(text);
                }
                let head = tag(&format!("macro {name}({})", parameters.join(", ")));
                [head, self.block(&written.body)?, tag("endmacro")].concat()
            }
            Stmt::Do(done) => tag(&format!("do {}", self.call(&done.call)?)),
            Stmt::Break(_) => tag("break"),
            Stmt::Continue(_) => tag("continue"),
            _ => return None,
        })
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        let is_taken = name.starts_with(RESERVED_PREFIX) || matches!(name, "states" | "self");
        (name.is_ascii() && !is_taken).then_some(())?;
        let renamed = renamed_variable(name);
        self.has_filtered |= renamed.is_some();
        Some(renamed.unwrap_or_else(|| name.into()))
    }

    /// What a value is assigned to.
    fn target(&mut self, target: &Expr<'_>) -> Option<String> {
        let items = match target {
            Expr::Var(var) => return self.variable(var.id),
            Expr::GetAttr(get) if matches!(get.expr, Expr::Var(_)) => {
                return Some(format!("{}.{}", self.target(&get.expr)?, get.name));
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            _ => return None,
        };
        let items = items.iter().map(|item| Some(self.nested(|it| it.target(item))? + ","));
        Some(format!("({})", items.collect::<Option<String>>()?))
    }

    /// The text can be followed by a filter, a look-up or an operator with no more brackets.
    fn expr(&mut self, expr: &Expr<'_>) -> Option<String> {
        self.nested(|printer| match expr {
            _ if is_states(expr) => Some(printer.shown_states("states")),
            _ if state_path(expr).is_some() => printer.state(expr, OPAQUE),
            _ => printer.plain_expr(expr),
        })
    }

    fn plain_expr(&mut self, expr: &Expr<'_>) -> Option<String> {
        Some(match expr {
            Expr::Var(var) => self.variable(var.id)?,
            Expr::Const(constant) => self::constant(&constant.value)?,
            Expr::UnaryOp(unary) => match unary.op {
                ast::UnaryOpKind::Not => format!("(not {})", self.expr(&unary.expr)?),
                ast::UnaryOpKind::Neg => format!("(-{})", self.expr(&unary.expr)?),
            },
            Expr::BinOp(binary) => {
                let sides = [self.expr(&binary.left)?, self.expr(&binary.right)?];
                format!("({})", sides.join(operator(&binary.op)))
            }
            Expr::Compare(chain) => {
                let mut text = self.expr(&chain.expr)?;
                for step in &chain.ops {
                    text.extend([comparison(&step.op), &self.expr(&step.expr)?]);
                }
                format!("({text})")
            }
            Expr::IfExpr(choice) => {
                let then = self.expr(&choice.true_expr)?;
                let test = self.expr(&choice.test_expr)?;
                match &choice.false_expr {
                    Some(other) => format!("({then} if {test} else {})", self.expr(other)?),
                    None => format!("({then} if {test})"),
                }
            }
            Expr::GetAttr(get) if OWN_PARTS.contains(&get.name) && is_one_state(&get.expr) => {
                format!("{}.{}", self.state(&get.expr, HIDDEN)?, get.name)
            }
            Expr::GetAttr(get) => format!("{}.{}", self.expr(&get.expr)?, get.name),
            Expr::GetItem(get) => {
                format!("{}[{}]", self.expr(&get.expr)?, self.expr(&get.subscript_expr)?)
            }
            Expr::Slice(slice) => {
                let bounds = [&slice.start, &slice.stop, &slice.step]
                    .map(|bound| bound.as_ref().map_or(Some(String::new()), |it| self.expr(it)));
                let bounds = bounds.into_iter().collect::<Option<Vec<_>>>()?;
                format!("{}[{}]", self.expr(&slice.expr)?, bounds.join(":"))
            }
            Expr::Filter(filter) => {
                self.apply(Form::Filter, filter.name, Some(filter.expr.as_ref()?), &filter.args)?
            }
            Expr::Test(test) => self.apply(Form::Test, test.name, Some(&test.expr), &test.args)?,
            Expr::Call(call) => self.call(call)?,
            Expr::List(list) => format!("[{}]", self.items(&list.items)?),
            Expr::Tuple(tuple) => format!("({})", self.items(&tuple.items)?),
            Expr::Map(map) => {
                let pairs = map.keys.iter().zip(&map.values).map(|(key, value)| {
                    Some(format!("{}: {}, ", self.expr(key)?, self.expr(value)?))
                });
                format!("{{{}}}", pairs.collect::<Option<String>>()?)
            }
        })
    }

    fn items(&mut self, items: &[Expr<'_>]) -> Option<String> {
        items.iter().map(|item| Some(self.expr(item)? + ", ")).collect()
    }

    fn arguments(&mut self, arguments: &[CallArg<'_>]) -> Option<Vec<String>> {
        let print = |argument: &CallArg<'_>| match argument {
            CallArg::Pos(value) => self.expr(value),
            CallArg::Kwarg(name, value) => Some(format!("{name}={}", self.expr(value)?)),
            _ => None,
        };
        arguments.iter().map(print).collect()
    }

    fn call(&mut self, call: &ast::Call<'_>) -> Option<String> {
        match &call.expr {
            Expr::Var(var) if reads_house(var.id) => match positional(call.args.first()) {
                Some(first) => self.apply(Form::Function, var.id, Some(first), call.args.get(1..)?),
                None => self.apply(Form::Function, var.id, None, &call.args),
            },
            callee => {
                let callee = self.expr(callee)?;
                let is_renamed =
                    |it: &CallArg<'_>| matches!(it, CallArg::Kwarg(name, _) if reads_house(name));
                if self.macros.contains(&callee) && call.args.iter().any(is_renamed) {
                    return None;
                }
                Some(format!("{callee}({})", self.arguments(&call.args)?.join(", ")))
            }
        }
    }

    /// A function, a filter or a test, whose first argument is `subject`.
    fn apply(
        &mut self,
        form: Form,
        name: &str,
        subject: Option<&Expr<'_>>,
        rest: &[CallArg<'_>],
    ) -> Option<String> {
        let written = |subject: String, rest: Vec<String>| match form {
            Form::Function if subject.is_empty() => format!("{name}({})", rest.join(", ")),
            Form::Function => format!("{name}({})", [vec![subject], rest].concat().join(", ")),
            Form::Filter => format!("({subject} | {name}({}))", rest.join(", ")),
            Form::Test => format!("({subject} is {name}({}))", rest.join(", ")),
        };
        let attribute = positional(rest.first()).and_then(literal);
        let lists_members = attribute.is_some_and(|name| LISTING_ATTRIBUTES.contains(&name));
        match name {
            "state_attr" if lists_members && self.may_hide(subject?, OPAQUE) => {
                let all = written(self.shown_id(subject?, HIDDEN)?, self.arguments(rest)?);
                let shown = self.shown_ids(&all);
                Some(format!("({shown} if {all} is iterable and {all} is not string else none)"))
            }
            _ if BY_ID.contains(&name) => {
                let id = self.shown_id(subject?, pattern_for(name, rest))?;
                Some(written(id, self.arguments(rest)?))
            }
            "closest" | "distance" => self.measure(form, name, subject?, rest),
            "issues" | "issue" => None,
            _ if TAKE_A_NAME.contains(&name) => self.apply_by_name(name, subject?, rest),
            _ => {
                let subject = subject.map_or(Some(String::new()), |it| self.expr(it))?;
                let all = written(subject, self.arguments(rest)?);
                Some(match name {
                    "expand" => self.shown_states(&all),
                    _ if LISTS.contains(&name) => self.shown_ids(&all),
                    _ => all,
                })
            }
        }
    }

    /// `closest` and `distance`, whose arguments are coordinates, ids or states.
    fn measure(
        &mut self,
        form: Form,
        name: &str,
        subject: &Expr<'_>,
        rest: &[CallArg<'_>],
    ) -> Option<String> {
        let mut points = rest.iter().map(|it| positional(Some(it))).collect::<Option<Vec<_>>>()?;
        match form {
            Form::Function => points.insert(0, subject),
            _ => points.push(subject),
        }
        let candidates = if name == "closest" { points.pop() } else { None };
        let mut arguments = Vec::new();
        for point in points {
            let is_coordinate = match point {
                Expr::UnaryOp(_) => true,
                Expr::Const(constant) => constant.value.kind() == ValueKind::Number,
                _ => state_path(point).is_some(),
            };
            let text = if is_coordinate { self.expr(point) } else { self.shown_id(point, HIDDEN) };
            arguments.push(text?);
        }
        if let Some(candidates) = candidates {
            let all = format!("expand({})", self.expr(candidates)?);
            arguments.push(self.shown_states(&all));
        }
        Some(format!("{name}({})", arguments.join(", ")))
    }

    /// Such as `ids | select('is_state', 'on')`.
    fn apply_by_name(
        &mut self,
        name: &str,
        subject: &Expr<'_>,
        rest: &[CallArg<'_>],
    ) -> Option<String> {
        let by_attribute = name.ends_with("attr");
        let (items, arguments) = (self.expr(subject)?, self.arguments(rest)?.join(", "));
        let written = |items: &str| format!("({items} | {name}({arguments}))");
        let Some((CallArg::Pos(applied), given)) =
            rest.get(usize::from(by_attribute)..).and_then(<[_]>::split_first)
        else {
            return Some(written(&items));
        };
        let applied = literal(applied)?;
        self.has_filtered |= reads_house(applied);
        let pattern = pattern_for(applied, given);
        Some(match applied {
            _ if BY_ID.contains(&applied) && by_attribute => {
                let path = quoted(positional(rest.first()).and_then(literal)?);
                written(&format!("{items} | rejectattr({path}, 'match', {pattern})"))
            }
            // Each id keeps its place, so that the results line up with the ids.
            _ if BY_ID.contains(&applied) && name == "map" => {
                written(&format!("{items} | map('regex_replace', {pattern}, '{NO_ENTITY}')"))
            }
            _ if BY_ID.contains(&applied) => {
                written(&format!("{items} | reject('match', {pattern})"))
            }
            _ if LISTS.contains(&applied) && name == "map" => {
                format!("({} | map('reject', 'match', {HIDDEN}) | map('list'))", written(&items))
            }
            "expand" if name == "map" => format!(
                "({} | map('rejectattr', 'entity_id', 'match', {OPAQUE}) | map('list'))",
                written(&items)
            ),
            _ if reads_house(applied) || TAKE_A_NAME.contains(&applied) => return None,
            _ => written(&items),
        })
    }

    /// A domain's states or one state, as `states.light` or `states[id]` gives it.
    fn state(&mut self, expr: &Expr<'_>, pattern: &str) -> Option<String> {
        let id = match state_path(expr)? {
            (Key::Fixed(domain), None) if !domain.contains('.') => {
                let all = format!("states[{}]", quoted(domain));
                let is_filtered = self.visibility.hides_in(domain);
                return Some(if is_filtered { self.shown_states(&all) } else { all });
            }
            (Key::Fixed(id), None) => self.shown_literal(id, pattern),
            (Key::Fixed(domain), Some(Key::Fixed(object))) => {
                self.shown_literal(&format!("{domain}.{object}"), pattern)
            }
            (Key::Fixed(domain), Some(Key::Computed(object))) => {
                let id = format!("{} ~ '.' ~ {}", quoted(domain), self.expr(object)?);
                self.guarded(&id, pattern)
            }
            (Key::Computed(key), second) => return self.computed_state(key, second),
        };
        Some(format!("states[{id}]"))
    }

    /// Only when it runs is it known whether `key` is an entity's id or a domain.
    fn computed_state(&mut self, key: &Expr<'_>, second: Option<Key<'_, '_>>) -> Option<String> {
        let key = self.expr(key)?;
        // The key may come out differently each time, so each arm holds it to its own shape.
        let id =
            format!("[{key} | string] | select('contains', '.') | first | default('{NO_ENTITY}')");
        let (as_id, as_domain) = match second {
            None => {
                let domain = format!("states[{key} | replace('.', '')]");
                (format!("states[{}]", self.guarded(&id, OPAQUE)), self.shown_states(&domain))
            }
            Some(second) => {
                let (part, pattern) = match second {
                    Key::Fixed(part) if OWN_PARTS.contains(&part) => (quoted(part), HIDDEN),
                    Key::Fixed(part) => (quoted(part), OPAQUE),
                    Key::Computed(part) => (self.expr(part)?, OPAQUE),
                };
                (
                    format!("states[{}][{part}]", self.guarded(&id, pattern)),
                    format!("states[{}]", self.guarded(&format!("{key} ~ '.' ~ {part}"), OPAQUE)),
                )
            }
        };
        Some(format!("({as_id} if '.' in {key} else {as_domain})"))
    }

    fn hides(&self, id: &str, pattern: &str) -> bool {
        match pattern {
            OPAQUE => self.visibility.hides_attributes(id),
            _ => self.visibility.hides(id),
        }
    }

    fn may_hide(&self, id: &Expr<'_>, pattern: &str) -> bool {
        literal(id).is_none_or(|id| self.hides(id, pattern))
    }

    fn shown_literal(&mut self, id: &str, pattern: &str) -> String {
        if self.hides(id, pattern) { self.guarded(&quoted(id), pattern) } else { quoted(id) }
    }

    fn shown_id(&mut self, id: &Expr<'_>, pattern: &str) -> Option<String> {
        let text = self.expr(id)?;
        Some(if self.may_hide(id, pattern) { self.guarded(&text, pattern) } else { text })
    }

    /// Works `id` out only once, since it could come out differently a second time.
    fn guarded(&mut self, id: &str, pattern: &str) -> String {
        self.has_filtered = true;
        format!("([{id}] | reject('match', {pattern}) | first | default('{NO_ENTITY}'))")
    }

    fn shown_ids(&mut self, ids: &str) -> String {
        self.has_filtered = true;
        format!("({ids} | reject('match', {HIDDEN}) | list)")
    }

    fn shown_states(&mut self, states: &str) -> String {
        self.has_filtered = true;
        format!("({states} | rejectattr('entity_id', 'match', {OPAQUE}) | list)")
    }
}

/// Whether `expr` is sure to be one entity's state, as `states.light.hall` is.
fn is_one_state(expr: &Expr<'_>) -> bool {
    match state_path(expr) {
        Some((Key::Fixed(first), second)) => first.contains('.') || second.is_some(),
        _ => false,
    }
}

fn constant(value: &minijinja::Value) -> Option<String> {
    Some(match value.kind() {
        ValueKind::None => "none".into(),
        ValueKind::Bool => value.is_true().to_string(),
        ValueKind::Number if value.is_integer() => format!("({value})"),
        ValueKind::Number => {
            format!("({:?})", f64::try_from(value.clone()).ok().filter(|it| it.is_finite())?)
        }
        _ => quoted(value.as_str()?),
    })
}

fn operator(kind: &ast::BinOpKind) -> &'static str {
    use ast::BinOpKind as Kind;
    match kind {
        Kind::Eq => " == ",
        Kind::Ne => " != ",
        Kind::Lt => " < ",
        Kind::Lte => " <= ",
        Kind::Gt => " > ",
        Kind::Gte => " >= ",
        Kind::In => " in ",
        Kind::ScAnd => " and ",
        Kind::ScOr => " or ",
        Kind::Add => " + ",
        Kind::Sub => " - ",
        Kind::Mul => " * ",
        Kind::Div => " / ",
        Kind::Concat => " ~ ",
        Kind::Rem => " % ",
        Kind::FloorDiv => " // ",
        Kind::Pow => " ** ",
    }
}

fn comparison(kind: &ast::CompareOpKind) -> &'static str {
    use ast::CompareOpKind as Kind;
    match kind {
        Kind::Eq => " == ",
        Kind::Ne => " != ",
        Kind::Lt => " < ",
        Kind::Lte => " <= ",
        Kind::Gt => " > ",
        Kind::Gte => " >= ",
        Kind::In => " in ",
        Kind::NotIn => " not in ",
    }
}
