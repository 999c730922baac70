//! An owned copy of the part of minijinja's syntax tree that brAIn evaluates.

use std::sync::Arc;

use minijinja::machinery::{self, Token, ast};
use smol_str::SmolStr;

use crate::value::Val;

// minijinja builds and drops long operator and `elif` chains recursively, with no limit.
const MAX_TOKENS_IN_A_BLOCK: usize = 4_000;
const MAX_CHAINED: usize = 200;
pub(super) const MAX_DEPTH: usize = 64;
/// The middle of a chained comparison is copied, so chains within chains would double each time.
const MAX_CHAIN_DEPTH: usize = 8;

/// The name under which `as_function(MACRO)(…)` is kept. The macro is its first argument.
pub(super) const CALL_AS_FUNCTION: &str = "as_function()";

#[derive(Debug)]
pub(super) enum Stmt {
    Raw(SmolStr),
    Emit(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<Loop>),
    Set(Expr, Expr),
    Define(Definition),
    /// `break` or `continue`.
    Jump,
}

#[derive(Debug)]
pub(super) enum Definition {
    Macro(SmolStr, Arc<Macro>),
    /// `import FILE as NAME`.
    Module(Expr, SmolStr),
    /// `from FILE import`, with each name there and its name here.
    Imports(Expr, Vec<(SmolStr, SmolStr)>),
    /// `set` with a block, whose output is the value.
    Capture(Expr, Vec<Stmt>),
    /// `do returns(VALUE)`, in a macro that is used as a function.
    Return(Expr),
}

#[derive(Debug)]
pub(super) struct Macro {
    /// Each with its default, if it has one.
    pub(super) parameters: Vec<(SmolStr, Option<Expr>)>,
    pub(super) body: Vec<Stmt>,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub(super) target: Expr,
    pub(super) over: Expr,
    pub(super) filter: Option<Expr>,
    pub(super) body: Vec<Stmt>,
    pub(super) otherwise: Vec<Stmt>,
}

#[derive(Debug)]
pub(super) enum Expr {
    Const(Val),
    Var(SmolStr),
    Not(Box<Expr>),
    Binary(Op, Box<[Expr; 2]>),
    /// The test, then the two outcomes.
    Choice(Box<[Expr; 3]>),
    Attr(Box<Expr>, SmolStr),
    Item(Box<[Expr; 2]>),
    /// The value, its start and its stop.
    Slice(Box<[Expr; 3]>),
    /// The first argument is the filtered value.
    Filter(SmolStr, Args),
    Test(SmolStr, Args),
    Function(SmolStr, Args),
    /// The first argument is the object.
    Method(SmolStr, Args),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    /// Something not followed, with the parts it reads.
    Other(Vec<Expr>),
}

#[derive(Debug, Default)]
pub(super) struct Args {
    pub(super) positional: Vec<Expr>,
    pub(super) named: Vec<(SmolStr, Expr)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    And,
    Or,
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Concat,
    Percent,
}

/// `None` for a template that is broken, or that uses a statement brAIn does not follow.
pub(super) fn parse(source: &str) -> Option<Vec<Stmt>> {
    match tree(source)? {
        ast::Stmt::Template(template) => block(&template.children, 0),
        _ => None,
    }
}

/// minijinja's own tree.
pub(super) fn tree(source: &str) -> Option<ast::Stmt<'_>> {
    if !is_tame(source, SourceKind::Template) {
        return None;
    }
    machinery::parse(source, "template", Default::default()).ok()
}

pub(super) fn parse_expression(source: &str) -> Option<Expr> {
    if !is_tame(source, SourceKind::Expression) {
        return None;
    }
    expression(&machinery::parse_expr(source).ok()?, 0)
}

#[derive(Clone, Copy, PartialEq)]
enum SourceKind {
    Template,
    /// What would stand between `{{` and `}}`.
    Expression,
}

/// Whether the source is safe to parse, and means the same to minijinja as to Python.
fn is_tame(source: &str, kind: SourceKind) -> bool {
    let numeric_escape = |after: &str| after.starts_with(|c| "xuUN01234567av/\n\r".contains(c));
    if source.split('\\').skip(1).any(numeric_escape) {
        return false;
    }
    if source.len() < MAX_CHAINED {
        return true;
    }
    let mut in_block = 0;
    let mut chained = 0;
    let mut branches = 0;
    for token in machinery::tokenize(source, kind == SourceKind::Expression, Default::default()) {
        match token {
            Err(_) => return false,
            Ok((Token::VariableStart | Token::BlockStart, _)) => (in_block, chained) = (0, 0),
            Ok((Token::Ident("elif"), _)) => branches += 1,
            Ok((Token::Ident("not" | "else") | Token::Minus, _)) => chained += 1,
            Ok(_) => in_block += 1,
        }
        if in_block > MAX_TOKENS_IN_A_BLOCK || chained > MAX_CHAINED || branches > MAX_CHAINED {
            return false;
        }
    }
    true
}

fn block(statements: &[ast::Stmt<'_>], depth: usize) -> Option<Vec<Stmt>> {
    (depth < MAX_DEPTH).then_some(())?;
    statements.iter().map(|each| statement(each, depth + 1)).collect()
}

fn statement(statement: &ast::Stmt<'_>, depth: usize) -> Option<Stmt> {
    let expr = |source| expression(source, depth);
    let name = |source: &ast::Expr<'_>| match source {
        ast::Expr::Var(var) => Some(SmolStr::new(var.id)),
        _ => None,
    };
    Some(match statement {
        ast::Stmt::EmitRaw(raw) => Stmt::Raw(raw.raw.into()),
        ast::Stmt::EmitExpr(emit) => Stmt::Emit(expr(&emit.expr)?),
        ast::Stmt::IfCond(test) => Stmt::If(
            expr(&test.expr)?,
            block(&test.true_body, depth)?,
            block(&test.false_body, depth)?,
        ),
        ast::Stmt::ForLoop(each) if !each.recursive => Stmt::For(Box::new(Loop {
            target: expr(&each.target)?,
            over: expr(&each.iter)?,
            filter: match &each.filter_expr {
                Some(filter) => Some(expr(filter)?),
                None => None,
            },
            body: block(&each.body, depth)?,
            otherwise: block(&each.else_body, depth)?,
        })),
        ast::Stmt::Set(set) => Stmt::Set(expr(&set.target)?, expr(&set.expr)?),
        ast::Stmt::SetBlock(set) if set.filter.is_none() => {
            Stmt::Define(Definition::Capture(expr(&set.target)?, block(&set.body, depth)?))
        }
        ast::Stmt::Do(call) if name(&call.call.expr).as_deref() == Some("returns") => {
            let mut given = arguments(None, &call.call.args, depth)?.positional;
            Stmt::Define(Definition::Return(given.pop()?))
        }
        ast::Stmt::Macro(written) => {
            let required = written.args.len().checked_sub(written.defaults.len())?;
            let mut parameters = Vec::new();
            for (at, parameter) in written.args.iter().enumerate() {
                let default = match at.checked_sub(required) {
                    Some(at) => Some(expr(written.defaults.get(at)?)?),
                    None => None,
                };
                parameters.push((name(parameter)?, default));
            }
            let compiled = Macro { parameters, body: block(&written.body, depth)? };
            Stmt::Define(Definition::Macro(written.name.into(), Arc::new(compiled)))
        }
        ast::Stmt::Import(import) => {
            Stmt::Define(Definition::Module(expr(&import.expr)?, name(&import.name)?))
        }
        ast::Stmt::FromImport(import) => {
            let names = import
                .names
                .iter()
                .map(|(own, alias)| Some((name(own)?, name(alias.as_ref().unwrap_or(own))?)));
            Stmt::Define(Definition::Imports(expr(&import.expr)?, names.collect::<Option<_>>()?))
        }
        ast::Stmt::Break(_) | ast::Stmt::Continue(_) => Stmt::Jump,
        _ => return None,
    })
}

fn expression(source: &ast::Expr<'_>, depth: usize) -> Option<Expr> {
    (depth < MAX_DEPTH).then_some(())?;
    let expr = |inner: &ast::Expr<'_>| expression(inner, depth + 1);
    let optional = |inner: &Option<ast::Expr<'_>>, missing: Val| match inner {
        Some(inner) => expr(inner),
        None => Some(Expr::Const(missing)),
    };
    let list = |items: &[ast::Expr<'_>]| items.iter().map(expr).collect::<Option<Vec<_>>>();
    Some(match source {
        ast::Expr::Var(var) => Expr::Var(var.id.into()),
        ast::Expr::Const(constant) => Expr::Const(self::constant(&constant.value)),
        ast::Expr::UnaryOp(unary) => match (&unary.op, expr(&unary.expr)?) {
            (ast::UnaryOpKind::Not, inner) => Expr::Not(Box::new(inner)),
            (ast::UnaryOpKind::Neg, inner) => {
                Expr::Binary(Op::Sub, Box::new([Expr::Const(Val::Int(0)), inner]))
            }
        },
        ast::Expr::BinOp(binary) => {
            let sides = [expr(&binary.left)?, expr(&binary.right)?];
            match operator(&binary.op) {
                Some(op) => Expr::Binary(op, Box::new(sides)),
                None => Expr::Other(sides.into()),
            }
        }
        // `a < b < c` is `a < b and b < c`.
        ast::Expr::Compare(chain) if chain.ops.len() == 2 && depth < MAX_CHAIN_DEPTH => {
            let [first, second] = chain.ops.as_slice() else { return None };
            let pair = |left, step: &ast::CompareOp<'_>| {
                let sides = [expr(left)?, expr(&step.expr)?];
                Some(match comparison(&step.op) {
                    Some(op) => Expr::Binary(op, Box::new(sides)),
                    None => Expr::Other(sides.into()),
                })
            };
            Expr::Binary(Op::And, Box::new([pair(&chain.expr, first)?, pair(&first.expr, second)?]))
        }
        ast::Expr::Compare(chain) => {
            let operands = std::iter::once(&chain.expr).chain(chain.ops.iter().map(|op| &op.expr));
            Expr::Other(operands.map(expr).collect::<Option<_>>()?)
        }
        ast::Expr::IfExpr(choice) => Expr::Choice(Box::new([
            expr(&choice.test_expr)?,
            expr(&choice.true_expr)?,
            optional(&choice.false_expr, Val::Undefined)?,
        ])),
        ast::Expr::GetAttr(get) => Expr::Attr(Box::new(expr(&get.expr)?), get.name.into()),
        ast::Expr::GetItem(get) => {
            Expr::Item(Box::new([expr(&get.expr)?, expr(&get.subscript_expr)?]))
        }
        ast::Expr::Slice(slice) if slice.step.is_none() => Expr::Slice(Box::new([
            expr(&slice.expr)?,
            optional(&slice.start, Val::Null)?,
            optional(&slice.stop, Val::Null)?,
        ])),
        ast::Expr::Slice(slice) => {
            let bounds = [&slice.start, &slice.stop, &slice.step].into_iter().flatten();
            Expr::Other([&slice.expr].into_iter().chain(bounds).map(expr).collect::<Option<_>>()?)
        }
        ast::Expr::Filter(filter) => {
            Expr::Filter(filter.name.into(), arguments(filter.expr.as_ref(), &filter.args, depth)?)
        }
        ast::Expr::Test(test) => {
            Expr::Test(test.name.into(), arguments(Some(&test.expr), &test.args, depth)?)
        }
        ast::Expr::Call(call) => match &call.expr {
            ast::Expr::Var(var) => {
                Expr::Function(var.id.into(), arguments(None, &call.args, depth)?)
            }
            ast::Expr::GetAttr(get) => {
                Expr::Method(get.name.into(), arguments(Some(&get.expr), &call.args, depth)?)
            }
            callee => match expr(callee)? {
                Expr::Function(name, wrapped) | Expr::Filter(name, wrapped)
                    if name == "as_function" =>
                {
                    let mut args = arguments(None, &call.args, depth)?;
                    args.positional.splice(0..0, wrapped.positional);
                    Expr::Function(CALL_AS_FUNCTION.into(), args)
                }
                _ => return None,
            },
        },
        ast::Expr::List(items) => Expr::List(list(&items.items)?),
        ast::Expr::Tuple(items) => Expr::List(list(&items.items)?),
        ast::Expr::Map(map) => {
            Expr::Map(list(&map.keys)?.into_iter().zip(list(&map.values)?).collect())
        }
    })
}

fn arguments(
    subject: Option<&ast::Expr<'_>>,
    given: &[ast::CallArg<'_>],
    depth: usize,
) -> Option<Args> {
    let mut args = Args::default();
    if let Some(subject) = subject {
        args.positional.push(expression(subject, depth + 1)?);
    }
    for argument in given {
        match argument {
            ast::CallArg::Pos(value) => args.positional.push(expression(value, depth + 1)?),
            ast::CallArg::Kwarg(name, value) => {
                args.named.push(((*name).into(), expression(value, depth + 1)?));
            }
            _ => return None,
        }
    }
    Some(args)
}

fn operator(kind: &ast::BinOpKind) -> Option<Op> {
    use ast::BinOpKind as Kind;
    Some(match kind {
        Kind::Eq => Op::Eq,
        Kind::Ne => Op::Ne,
        Kind::Lt => Op::Lt,
        Kind::Lte => Op::Le,
        Kind::Gt => Op::Gt,
        Kind::Gte => Op::Ge,
        Kind::In => Op::In,
        Kind::ScAnd => Op::And,
        Kind::ScOr => Op::Or,
        Kind::Add => Op::Add,
        Kind::Sub => Op::Sub,
        Kind::Mul => Op::Mul,
        Kind::Div => Op::Div,
        Kind::Concat => Op::Concat,
        Kind::Rem => Op::Percent,
        Kind::FloorDiv => Op::FloorDiv,
        Kind::Pow => return None,
    })
}

fn comparison(kind: &ast::CompareOpKind) -> Option<Op> {
    use ast::CompareOpKind as Kind;
    match kind {
        Kind::Lt => Some(Op::Lt),
        Kind::Lte => Some(Op::Le),
        Kind::Gt => Some(Op::Gt),
        Kind::Gte => Some(Op::Ge),
        _ => None,
    }
}

fn constant(value: &minijinja::Value) -> Val {
    use minijinja::value::ValueKind;
    match value.kind() {
        ValueKind::None => Val::Null,
        ValueKind::Bool => Val::Bool(value.is_true()),
        ValueKind::Number if value.is_integer() => value.as_i64().map_or(Val::Any, Val::Int),
        ValueKind::Number => f64::try_from(value.clone()).map_or(Val::Any, Val::float),
        _ => value.as_str().map_or(Val::Any, Val::from),
    }
}
