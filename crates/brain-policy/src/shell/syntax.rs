//! Flattens a command line into the simple commands that it would run.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect};
use brush_parser::word::{self, Parameter, ParameterExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};
use rustc_hash::FxHashMap;

/// Stands in a word for a part that is not known, such as a variable from the environment.
pub(super) const UNKNOWN: char = '\u{fffc}';

const MAX_BYTES: usize = 256 * 1024;
const MAX_BRACKET_DEPTH: usize = 8;
const MAX_KEYWORDS: usize = 100;
const MAX_OPERATORS: usize = 300;
const MAX_BACKTRACKED: usize = 4;
const MAX_PARSES: usize = 200;
const MAX_VALUE_BYTES: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Simple {
    pub(super) words: Vec<String>,
    /// Here-documents and here-strings.
    pub(super) input: Vec<String>,
    pub(super) reads: Vec<String>,
    pub(super) writes: Vec<String>,
    pub(super) assigns: Vec<String>,
    /// Whether its input is another command's output.
    pub(super) piped: bool,
}

#[derive(Default)]
pub(super) struct Flattener {
    pub(super) commands: Vec<Simple>,
    /// Whether anything was met that is not followed, such as a function or a syntax error.
    pub(super) broken: bool,
    pub(super) has_functions: bool,
    variables: FxHashMap<String, String>,
    parses: usize,
}

/// Whether the parser is safe on `text`. It recurses on nesting and backtracks on some kinds of
/// it, and quotes can hide a bracket from any count of depth, so totals are limited too.
fn is_tame(text: &str) -> bool {
    let mut depth = 0_usize;
    let too_deep = text.bytes().any(|byte| {
        depth = match byte {
            b'(' | b'{' => depth + 1,
            b')' | b'}' => depth.saturating_sub(1),
            _ => depth,
        };
        depth > MAX_BRACKET_DEPTH
    });
    let words = text.split(|c: char| c.is_whitespace() || ";&|()".contains(c));
    let count = |wanted: &[&str]| words.clone().filter(|word| wanted.contains(word)).count();
    let marks =
        |wanted: &[&str]| wanted.iter().map(|mark| text.matches(mark).count()).sum::<usize>();
    let indexes = text.split("${").skip(1).filter(|inside| {
        inside.split('}').next().is_some_and(|name| name.contains('[')) && !inside.contains(']')
    });
    text.len() <= MAX_BYTES
        && !too_deep
        && count(&["if", "for", "while", "until", "coproc", "!", "{"]) <= MAX_KEYWORDS
        && count(&["case"]).min(count(&["in"])) <= MAX_BACKTRACKED
        && indexes.count() < MAX_BACKTRACKED / 2
        && marks(&["(", "${", "&&", "||"]) <= MAX_OPERATORS
}

impl Flattener {
    pub(super) fn script(&mut self, text: &str) {
        self.parses += 1;
        let parse = || Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok();
        let program = (self.parses <= MAX_PARSES && is_tame(text))
            .then(|| std::panic::catch_unwind(parse).ok()?)
            .flatten();
        match program {
            Some(program) => program.complete_commands.iter().for_each(|list| self.list(list)),
            None => self.broken = true,
        }
    }

    fn list(&mut self, list: &ast::CompoundList) {
        for ast::CompoundListItem(chain, _) in &list.0 {
            let more = chain
                .additional
                .iter()
                .map(|(ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline))| pipeline);
            for pipeline in std::iter::once(&chain.first).chain(more) {
                for (at, command) in pipeline.seq.iter().enumerate() {
                    let before = self.commands.len();
                    self.command(command);
                    for simple in self.commands.iter_mut().skip(before) {
                        simple.piped |= at > 0;
                    }
                }
            }
        }
    }

    fn command(&mut self, command: &ast::Command) {
        let redirects = match command {
            ast::Command::Simple(simple) => return self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            ast::Command::Function(function) => {
                self.has_functions = true;
                self.compound(&function.body.0);
                &function.body.1
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.expansions_in(&test.expr.to_string());
                redirects
            }
        };
        let mut only_redirects = Simple::default();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut only_redirects);
        }
        self.commands.push(only_redirects);
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
            CompoundCommand::Arithmetic(arithmetic) => {
                drop(self.expansions_in(&arithmetic.expr.value))
            }
            CompoundCommand::ArithmeticForClause(each) => {
                for part in
                    [&each.initializer, &each.condition, &each.updater].into_iter().flatten()
                {
                    self.expansions_in(&part.value);
                }
                self.list(&each.body.list);
            }
            CompoundCommand::ForClause(each) => {
                let mut values: Vec<_> =
                    each.values.iter().flatten().map(|value| self.word(&value.value)).collect();
                if values.is_empty() || self.commands.len() + values.len() > MAX_PARSES {
                    values = vec![format!("{UNKNOWN} {}", values.join(" "))];
                }
                for value in values {
                    self.variables.insert(each.variable_name.clone(), value);
                    self.commands.push(Simple {
                        assigns: vec![each.variable_name.clone()],
                        ..Simple::default()
                    });
                    self.list(&each.body.list);
                }
            }
            CompoundCommand::CaseClause(case) => {
                self.word(&case.value.value);
                for item in &case.cases {
                    for pattern in item.patterns.iter() {
                        self.word(&pattern.value);
                    }
                    for list in item.cmd.iter() {
                        self.list(list);
                    }
                }
            }
            CompoundCommand::IfClause(test) => {
                let others = test
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                for list in [&test.condition, &test.then].into_iter().chain(others) {
                    self.list(list);
                }
            }
            CompoundCommand::WhileClause(each) | CompoundCommand::UntilClause(each) => {
                self.list(&each.0);
                self.list(&each.1.list);
            }
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut simple = Simple::default();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut simple);
        }
        if let Some(name) = &command.word_or_name {
            self.push_word(&name.value, &mut simple);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut simple);
        }
        self.commands.push(simple);
    }

    fn push_word(&mut self, raw: &str, simple: &mut Simple) {
        let word = self.word(raw);
        // An unquoted variable is split into words, and `{ha,service,call}` into its parts.
        let is_bare = !raw.contains(['"', '\'', '\\']);
        match word
            .strip_prefix('{')
            .and_then(|list| list.strip_suffix('}'))
            .filter(|list| is_bare && list.contains(','))
        {
            Some(list) => simple.words.extend(list.split(',').map(Into::into)),
            None if is_bare => simple.words.extend(word.split_whitespace().map(Into::into)),
            None => simple.words.push(word),
        }
    }

    fn item(&mut self, item: &Item, simple: &mut Simple) {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, simple),
            Item::Word(word) => self.push_word(&word.value, simple),
            Item::AssignmentWord(_, word) => {
                let word = self.word(&word.value);
                let declares = simple.words.first().is_none_or(|name| {
                    matches!(name.as_str(), "export" | "declare" | "local" | "readonly")
                });
                if let Some((name, value)) = word.split_once('=').filter(|_| declares) {
                    let earlier = name
                        .strip_suffix('+')
                        .and_then(|name| self.variables.get(name))
                        .cloned()
                        .unwrap_or_default();
                    let value =
                        Some(earlier + value).filter(|value| value.len() <= MAX_VALUE_BYTES);
                    self.variables.insert(
                        name.trim_end_matches('+').into(),
                        value.unwrap_or_else(|| UNKNOWN.into()),
                    );
                    simple.assigns.push(name.into());
                } else {
                    simple.words.push(word);
                }
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                simple.piped = true;
                simple.words.push("/dev/stdin".into());
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect, simple: &mut Simple) {
        use ast::{IoFileRedirectKind as Way, IoFileRedirectTarget as Target};
        match redirect {
            IoRedirect::File(_, way, Target::Filename(file) | Target::Duplicate(file)) => {
                let file = self.word(&file.value);
                let is_descriptor = file == "-" || file.bytes().all(|byte| byte.is_ascii_digit());
                match way {
                    Way::DuplicateInput | Way::DuplicateOutput if is_descriptor => {}
                    Way::Read | Way::DuplicateInput => simple.reads.push(file),
                    _ => simple.writes.push(file),
                }
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                let before = self.commands.len();
                self.list(&subshell.list);
                for inner in self.commands.iter_mut().skip(before) {
                    inner.piped = true;
                }
                simple.piped = true;
            }
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::OutputAndError(file, _) => simple.writes.push(self.word(&file.value)),
            IoRedirect::HereString(_, text) => simple.input.push(self.word(&text.value)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                simple.input.push(self.expansions_in(&document.doc.value));
            }
            IoRedirect::HereDocument(_, document) => simple.input.push(document.doc.value.clone()),
        }
    }

    /// A word with its quotes taken off. Commands substituted into it are flattened too.
    fn word(&mut self, raw: &str) -> String {
        if !raw.contains(['"', '\'', '\\', '$', '`']) {
            return raw.into();
        }
        self.expanded(raw, word::parse(raw, &ParserOptions::default()).ok())
    }

    fn expansions_in(&mut self, text: &str) -> String {
        self.expanded(text, word::parse_heredoc(text, &ParserOptions::default()).ok())
    }

    fn expanded(&mut self, raw: &str, pieces: Option<Vec<WordPieceWithSource>>) -> String {
        self.broken |= pieces.is_none();
        pieces.map_or_else(|| raw.into(), |pieces| self.pieces(&pieces, raw))
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], raw: &str) -> String {
        let mut text = String::new();
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            match piece {
                WordPiece::Text(plain) | WordPiece::SingleQuotedText(plain) => text += plain,
                WordPiece::AnsiCQuotedText(quoted) => text += &unescaped(quoted),
                WordPiece::EscapeSequence(escape) => {
                    text += escape.strip_prefix('\\').unwrap_or(escape)
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => text += &self.pieces(inner, raw),
                WordPiece::TildeExpansion(_) => text.push('~'),
                WordPiece::CommandSubstitution(inner)
                | WordPiece::BackquotedCommandSubstitution(inner) => {
                    self.script(inner);
                    text.push(UNKNOWN);
                }
                WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                    parameter: Parameter::Named(name),
                    indirect: false,
                }) => match self.variables.get(name) {
                    Some(value) => text += value,
                    None => text.push(UNKNOWN),
                },
                WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                    // A default value or an index can hold a command.
                    let inside = raw
                        .get(*start_index..*end_index)
                        .and_then(|source| source.get(2..))
                        .unwrap_or_default();
                    if inside.contains("$(") || inside.contains('`') {
                        self.expansions_in(inside);
                    }
                    text.push(UNKNOWN);
                }
            }
        }
        text
    }
}

/// The text of `$'…'`. Only the escapes that can spell a letter matter here.
fn unescaped(quoted: &str) -> String {
    let mut parts = quoted.split('\\');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (radix, digits) = part.strip_prefix('x').map_or((8, part), |hex| (16, hex));
        let length = digits
            .chars()
            .take(if radix == 16 { 2 } else { 3 })
            .take_while(|digit| digit.is_digit(radix))
            .count();
        let (code, rest) = digits.split_at_checked(length).unwrap_or_default();
        match (
            u32::from_str_radix(code, radix).ok().and_then(char::from_u32),
            part.strip_prefix(['n', 't']),
        ) {
            (Some(letter), _) => format!("{text}{letter}{rest}"),
            (None, Some(rest)) => format!("{text}\n{rest}"),
            (None, None) if part.starts_with(['u', 'U']) => format!("{text}{UNKNOWN}{part}"),
            (None, None) => format!("{text}{part}"),
        }
    })
}
