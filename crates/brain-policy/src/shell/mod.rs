//! What a shell command would do, from a real parse.

mod git;
mod home;
mod programs;
mod syntax;

pub(crate) use home::Asks;

use self::git::GitWrite;
use self::programs::{SHELLS, name_of};
use self::syntax::{Flattener, Simple, UNKNOWN};

/// Times that text found in a command is read as a command itself.
const MAX_NESTING: usize = 8;
/// A line this short can't nest deeply.
const SHALLOW_BYTES: usize = 100;
const STACK_BYTES: usize = 64 << 20;

/// A command line, parsed as bash would.
///
/// ```
/// use brain_policy::ShellCommand;
///
/// let command = ShellCommand::parse("cd packages && grep -n lock.front_door doors.yaml | head");
/// assert!(command.only_reads());
/// assert_eq!(command.paths(), ["packages", "packages/doors.yaml"]);
/// assert!(!ShellCommand::parse("cat $(rm doors.yaml)").only_reads());
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ShellCommand {
    pub(crate) line: String,
    /// Where it starts. Empty for the config folder.
    pub(crate) folder: String,
    only_reads: bool,
    paths: Vec<String>,
    /// Paths whose contents it may read, and paths that it may write.
    pub(crate) opened: Vec<String>,
    pub(crate) written: Vec<String>,
    /// What it asks of Home Assistant, each with the program that asks.
    pub(crate) asks: Vec<(String, Asks)>,
    /// The programs it runs that brAIn knows by name.
    pub(crate) programs: Vec<String>,
    /// Its source and its words, for finding the entities it names.
    pub(crate) text: String,
    /// The paths of `brain own`, when that is all it does.
    pub(crate) owns: Option<Vec<String>>,
    /// Whether `brain commit` is all that it does.
    pub(crate) only_commits: bool,
    /// The git commands in the line itself that write a repository.
    pub(crate) git_writes: Vec<GitWrite>,
}

impl ShellCommand {
    /// Never fails: a line that can't be parsed is not a read, and its reach is unknown.
    pub fn parse(line: &str) -> Self {
        Self::parse_in("", line)
    }

    pub(crate) fn parse_in(folder: &str, line: &str) -> Self {
        Self { line: line.into(), folder: folder.into(), ..Self::parse_anywhere(folder, line) }
    }

    fn parse_anywhere(folder: &str, line: &str) -> Self {
        if line.len() <= SHALLOW_BYTES {
            return Self::parse_here(folder, line);
        }
        // The parser recurses deeply, and the caller's stack may be small.
        let parsed = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(STACK_BYTES);
            parser.spawn_scoped(scope, || Self::parse_here(folder, line)).ok()?.join().ok()
        });
        let asks = vec![("the command".into(), Asks::Unseen("it could not be parsed"))];
        parsed.unwrap_or_else(|| Self { text: line.into(), asks, ..Self::default() })
    }

    fn parse_here(folder: &str, line: &str) -> Self {
        let mut found = Self { only_reads: true, text: line.into(), ..Self::default() };
        let mut flattener = Flattener::default();
        flattener.script(line);
        let mut commands = std::mem::take(&mut flattener.commands);
        if flattener.broken {
            let asks = if home::is_acting_text(line) {
                Asks::Act
            } else {
                Asks::Unseen("it could not be parsed")
            };
            found.asks.push(("the command".into(), asks));
        }
        // Bash runs a substitution inside an array index even when it was quoted.
        let hides_a_command =
            line.split('[').skip(1).any(|index| index.starts_with("$(") || index.starts_with('`'));
        found.only_reads = !flattener.broken && !flattener.has_functions && !hides_a_command;
        if let [Simple { words, writes, assigns, .. }] = commands.as_slice()
            && let [brain, own, paths @ ..] = words.as_slice()
            && (brain.as_str(), own.as_str(), writes.len() + assigns.len()) == ("brain", "own", 0)
        {
            let locate = |path: &String| {
                if folder.is_empty() || path.starts_with(['/', '-']) {
                    path.clone()
                } else {
                    format!("{folder}/{path}")
                }
            };
            found.owns = Some(paths.iter().map(locate).collect());
        }
        if let [Simple { words, .. }] = commands.as_slice()
            && let Some((program, arguments)) = words.split_first()
        {
            found.only_commits = programs::commits(program, arguments);
        }
        let mut folder = folder.to_owned();
        for nesting in 0..=MAX_NESTING {
            let sure_writes = found.git_writes.len();
            let inner = found.read(&commands, &mut folder);
            // Text inside an argument may be run on another machine, or not at all.
            if nesting > 0 {
                found.git_writes.truncate(sure_writes);
            }
            if nesting == MAX_NESTING && !inner.is_empty() {
                found
                    .asks
                    .push(("the command".into(), Asks::Unseen("it nests commands too deeply")));
            }
            for (text, is_surely_a_script) in inner {
                flattener.broken = false;
                flattener.script(&text);
                if flattener.broken && is_surely_a_script {
                    found
                        .asks
                        .push(("a shell".into(), Asks::Unseen("its script could not be parsed")));
                }
            }
            commands = std::mem::take(&mut flattener.commands);
        }
        found
    }

    /// Whether it is sure to change nothing.
    pub fn only_reads(&self) -> bool {
        self.only_reads
    }

    /// The files and folders it names, relative to where it starts unless they are absolute.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Returns the text in `commands` that may be commands too, each with whether it surely is.
    fn read(&mut self, commands: &[Simple], folder: &mut String) -> Vec<(String, bool)> {
        let mut inner = Vec::new();
        let mut printed = Vec::new();
        let mut runs_input = false;
        let mut runs_anything = false;
        for command in commands {
            let (words, is_harmless) = programs::unwrapped(&command.words);
            let (program, arguments) =
                words.split_first().map_or(("", words), |(first, rest)| (first.as_str(), rest));
            let name = name_of(program);
            let asks = home::asked_by(program, arguments);
            let reads = words.is_empty()
                || asks == Some(Asks::Read)
                || programs::only_reads(program, arguments);
            // Variables such as PATH and LD_PRELOAD change what any program does.
            let is_plain = |name: &String| {
                !name.contains(|c: char| c.is_ascii_uppercase())
                    || ["LC_ALL", "LANG", "TZ"].contains(&name.as_str())
            };
            let writes: Vec<_> = command
                .writes
                .iter()
                .filter(|path| {
                    !["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&path.as_str())
                })
                .collect();
            let uses_network = command.reads.iter().any(|path| path.starts_with("/dev/tcp"));
            self.only_reads &= reads
                && is_harmless
                && writes.is_empty()
                && !uses_network
                && command.assigns.iter().all(is_plain);
            self.note_paths(name, arguments, command, &writes, reads, folder);
            if name == "git" {
                self.git_writes.extend(GitWrite::of(arguments, folder));
            }
            if programs::is_known(name) {
                self.programs.push(name.to_owned());
            }
            self.text += &format!("\n{}", [&command.words[..], &command.input].concat().join(" "));
            printed.extend(command.input.iter().cloned());
            if matches!(name, "echo" | "printf") {
                printed.push(
                    programs::operands(arguments)
                        .collect::<Vec<_>>()
                        .join(" ")
                        .replace("\\n", "\n"),
                );
            }
            runs_anything |= writes.iter().any(|path| path.starts_with("/dev/tcp"));
            self.asks.extend(asks.map(|asks| (name.to_owned(), asks)));
            if reads || !programs::may_run_others(program) || programs::commits(program, arguments)
            {
                continue;
            }
            runs_anything = true;
            if home::is_acting_text(&arguments.join(" ")) {
                self.asks.push((name.into(), Asks::Act));
            }
            let unseen = |why| (name.replace(UNKNOWN, "…"), Asks::Unseen(why));
            if SHELLS.contains(&name) {
                let script = match name {
                    "eval" => Some(arguments.join(" ")),
                    _ => programs::has_option(arguments, "c", &[]).then(|| {
                        programs::operands(arguments)
                            .find(|word| *word != "pipefail")
                            .unwrap_or("\u{fffc}")
                            .to_owned()
                    }),
                };
                runs_input |= script.is_none();
                let from_a_pipe =
                    command.piped && programs::operands(arguments).all(|word| word == "/dev/stdin");
                if script.is_none() && from_a_pipe {
                    self.asks.push(unseen("it runs whatever is piped into it"));
                }
                inner.extend(script.map(|script| (script, true)));
            } else if name.contains(UNKNOWN) {
                self.asks.push(unseen("which program it runs is not known beforehand"));
            }
            if !SHELLS.contains(&name) && !programs::WEB_CLIENTS.contains(&name) {
                runs_input |= program.contains('/') || !programs::is_known(name);
                self.look_inside(arguments, &mut inner);
                inner.extend(
                    command
                        .input
                        .iter()
                        .flat_map(|input| quoted_in(input))
                        .map(|text| (text, false)),
                );
            }
        }
        // What a line prints or writes, it may then run or send.
        if runs_anything && printed.iter().any(|text| home::is_acting_text(text)) {
            self.asks.push(("the command".into(), Asks::Act));
        }
        inner.extend(printed.into_iter().filter(|_| runs_input).map(|text| (text, false)));
        inner
    }

    /// `ssh`, `docker exec`, `find -exec`, `python -c` and any other program may run its arguments.
    fn look_inside(&mut self, arguments: &[String], inner: &mut Vec<(String, bool)>) {
        let mut rest = arguments;
        while let Some((word, after)) = rest.split_first() {
            let asks = home::asked_by(word, after).filter(|asks| {
                matches!(asks, Asks::Act | Asks::Admin(_) | Asks::Forbidden(_))
                    || programs::SENDERS.contains(&name_of(word)) && !after.is_empty()
            });
            self.asks.extend(asks.map(|asks| (name_of(word).to_owned(), asks)));
            if word.contains(' ') {
                inner.extend(quoted_in(word).chain([word.clone()]).map(|text| (text, false)));
            }
            rest = after;
        }
    }

    fn note_paths(
        &mut self,
        name: &str,
        arguments: &[String],
        command: &Simple,
        writes: &[&String],
        reads: bool,
        folder: &mut String,
    ) {
        let locate = |path: &str| {
            if path.starts_with(['/', '~', UNKNOWN]) || folder.is_empty() {
                path.replace(UNKNOWN, "*")
            } else {
                format!("{}/{}", folder.trim_end_matches('/'), path.replace(UNKNOWN, "*"))
            }
        };
        let mut files: Vec<_> = programs::files(name, arguments).into_iter().map(locate).collect();
        if !reads && programs::may_run_others(name) && !programs::commits(name, arguments) {
            // Code in an argument or a here-document names its files in quotes.
            let code = arguments.iter().chain(&command.input).flat_map(|code| quoted_in(code));
            files.retain(|path| path.contains(['/', '.']));
            files.extend(
                code.filter(|text| !text.contains([' ', ':']) && text.contains(['/', '.']))
                    .map(|path| locate(&path)),
            );
        }
        let written: Vec<_> = writes.iter().map(|path| locate(path)).collect();
        let inputs: Vec<_> = command.reads.iter().map(|path| locate(path)).collect();
        for path in files.iter().chain(&inputs).chain(&written) {
            if !self.paths.contains(path) && self.paths.len() < 1000 {
                self.paths.push(path.clone());
            }
        }
        let only_lists =
            matches!(name, "ls" | "stat" | "du" | "find" | "test" | "[" | "cd" | "tree" | "wc")
                && reads;
        self.opened.extend(files.iter().filter(|_| !only_lists).chain(&inputs).cloned());
        // `cp` writes only its last argument, and a script that is run is not written.
        let untouched = match name {
            _ if reads || programs::commits(name, arguments) => files.len(),
            "git"
                if programs::operands(arguments)
                    .next()
                    .is_some_and(|verb| ["add", "commit"].contains(&verb)) =>
            {
                files.len()
            }
            "cp" | "install" => files.len().saturating_sub(1),
            _ => files
                .first()
                .is_some_and(|file| {
                    programs::may_run_others(name)
                        && (file.ends_with(".py") || file.ends_with(".sh"))
                })
                .into(),
        };
        if name == "cd" {
            *folder = files.first().cloned().unwrap_or_default();
        }
        self.written.extend(files.into_iter().skip(untouched).chain(written));
    }
}

/// The strings in a piece of code, and all of them as one line, as `["ha", "service"]` is run.
fn quoted_in(code: &str) -> impl Iterator<Item = String> + use<> {
    let strings: Vec<_> =
        code.split(['"', '\'']).skip(1).step_by(2).take(50).map(str::to_owned).collect();
    let as_one = strings
        .iter()
        .position(|word| programs::is_known(word))
        .and_then(|at| Some(strings.get(at..)?.join(" ")));
    strings.into_iter().chain(as_one)
}
