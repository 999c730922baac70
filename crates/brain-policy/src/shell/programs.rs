//! What is known of particular programs.

use super::syntax::UNKNOWN;

/// Programs that change nothing and start nothing, whatever their arguments.
#[rustfmt::skip]
const READERS: &[&str] = &[
    "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "zgrep", "zcat", "ls", "stat", "du",
    "df", "pwd", "cut", "tr", "diff", "cmp", "comm", "nl", "tac", "rev", "column", "paste", "join",
    "fold", "basename", "dirname", "realpath", "readlink", "jq", "echo", "true", "false", "test",
    "[", ":", "cd", "which", "type", "whoami", "id", "uname", "uptime", "free", "sleep", "seq",
    "md5sum", "sha1sum", "sha256sum", "od", "hexdump", "strings", "yamllint", "exit", "read",
    "nproc", "expr",
];
/// Programs that work on files and neither start others nor use the network.
#[rustfmt::skip]
const FILE_TOOLS: &[&str] = &[
    "cp", "mv", "rm", "rmdir", "mkdir", "touch", "ln", "tee", "chmod", "chown", "truncate",
    "install", "patch", "sed", "yq", "sort", "uniq", "printf", "base64", "dd", "gzip", "gunzip",
    "unzip", "sponge", "export", "set", "unset", "declare", "local", "readonly", "date", "tree",
    "rg", "git", "file", "xxd",
];
pub(super) const SHELLS: &[&str] =
    &["sh", "bash", "dash", "ash", "zsh", "ksh", "eval", "source", "."];
/// Programs that send to a bus or a radio, where nobody can see what a message does.
#[rustfmt::skip]
pub(super) const SENDERS: &[&str] = &[
    "mosquitto_pub", "mosquitto_rr", "mqtt", "mqttx", "mqtt-cli", "mqttui", "knxtool", "mbpoll",
    "modpoll", "chip-tool", "irsend", "coap-client", "zigpy", "gatttool",
];
pub(super) const WEB_CLIENTS: &[&str] = &["curl", "wget", "http", "https", "xh"];

pub(super) fn name_of(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Whether `word` is the system's own program, rather than a file that has its name.
fn is_on_path(word: &str) -> bool {
    word.rsplit_once('/')
        .is_none_or(|(folder, _)| matches!(folder, "/bin" | "/usr/bin" | "/usr/local/bin"))
}

pub(super) fn is_known(name: &str) -> bool {
    [READERS, FILE_TOOLS, SHELLS, SENDERS, WEB_CLIENTS].iter().any(|list| list.contains(&name))
        || matches!(
            name,
            "ha" | "hass-cli" | "brain" | "find" | "awk" | "python" | "python3" | "node" | "perl"
        )
}

/// Whether it could pass its arguments on to another program or to the network.
pub(super) fn may_run_others(word: &str) -> bool {
    !is_on_path(word) || !(READERS.contains(&name_of(word)) || FILE_TOOLS.contains(&name_of(word)))
}

/// Whether it is `brain commit`, which writes none of the files that it names and whose message is
/// only text.
pub(super) fn commits(program: &str, arguments: &[String]) -> bool {
    is_on_path(program)
        && name_of(program) == "brain"
        && arguments.first().is_some_and(|verb| verb == "commit")
}

/// The command inside `sudo`, `env`, `timeout` and their like, and whether the wrapper itself
/// changes nothing.
pub(super) fn unwrapped(mut words: &[String]) -> (&[String], bool) {
    let mut harmless = true;
    while let Some((first, mut rest)) = words.split_first() {
        let (takes_value, operands): (&[&str], usize) = match name_of(first) {
            "sudo" | "doas" => (&["-u", "-g", "-C", "-h", "-p", "--user"], 0),
            "env" => (&["-u", "-C"], 0),
            "timeout" => (&["-s", "-k"], 1),
            "nice" | "ionice" | "stdbuf" => (&["-n", "-c"], 0),
            "xargs" => (&["-n", "-I", "-P", "-d", "-L", "-a"], 0),
            "command" | "builtin" | "exec" | "time" | "nohup" | "setsid" | "busybox" => (&[], 0),
            _ => break,
        };
        harmless &=
            is_on_path(first) && matches!(name_of(first), "timeout" | "nice" | "command" | "xargs");
        while let Some((option, after)) = rest
            .split_first()
            .filter(|(word, _)| word.starts_with('-') || word.contains('=') && !word.contains(' '))
        {
            rest = after
                .get(usize::from(takes_value.contains(&option.as_str()))..)
                .unwrap_or_default();
        }
        // What `xargs` adds could be any option, so only a program that always reads is safe.
        harmless &= name_of(first) != "xargs"
            || rest.first().is_none_or(|inner| READERS.contains(&inner.as_str()));
        words = rest.get(operands..).unwrap_or_default();
    }
    (words, harmless)
}

pub(super) fn operands(arguments: &[String]) -> impl Iterator<Item = &str> + Clone {
    arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
}

/// Whether a short option in `letters`, or a long one that is or abbreviates one of `long`, is
/// given.
pub(super) fn has_option(arguments: &[String], letters: &str, long: &[&str]) -> bool {
    arguments.iter().any(|word| match word.strip_prefix("--") {
        Some(name) => {
            let name = name.split('=').next().unwrap_or(name);
            !name.is_empty() && long.iter().any(|full| full.starts_with(name))
        }
        None => word
            .strip_prefix('-')
            .is_some_and(|short| short.contains(|letter| letters.contains(letter))),
    })
}

pub(super) fn only_reads(program: &str, arguments: &[String]) -> bool {
    let name = name_of(program);
    if !is_on_path(program) || READERS.contains(&name) {
        return is_on_path(program);
    }
    // For the rest it depends on the options, so each must be known.
    if arguments.iter().any(|word| word.starts_with(UNKNOWN)) {
        return false;
    }
    let lacks = |letters, long: &[&str]| !has_option(arguments, letters, long);
    match name {
        "printf" => lacks("v", &[]),
        "rg" => lacks("z", &["pre", "search-zip", "hostname-bin"]),
        "sort" | "tree" => lacks("o", &["output", "compress-program"]),
        "uniq" | "xxd" => operands(arguments).count() < 2,
        "base64" => true,
        "file" => lacks("C", &["compile"]),
        "date" => operands(arguments).all(|word| word.starts_with('+')) && lacks("s", &["set"]),
        "yq" => lacks("is", &["inplace", "in-place", "split-exp"]),
        "sed" => {
            lacks("if", &["in-place", "file", "expression"])
                && sed_scripts(arguments).all(sed_only_prints)
        }
        "awk" => {
            let acts = |word: &String| {
                word.contains(['|', '@'])
                    || word.contains("system")
                    || word.split("print").skip(1).any(|after| after.contains('>'))
            };
            lacks("fiElodp", &["file", "include", "exec", "load"]) && !arguments.iter().any(acts)
        }
        "find" => {
            let runs_a_reader = |rest: &[String]| match rest {
                [exec, program, ..] => exec == "-exec" && READERS.contains(&program.as_str()),
                _ => false,
            };
            let acts = |word: &String| {
                ["-exec", "-ok", "-delete", "-fprint", "-fls"]
                    .iter()
                    .any(|start| word.starts_with(start))
            };
            arguments
                .iter()
                .enumerate()
                .all(|(at, word)| !acts(word) || arguments.get(at..).is_some_and(runs_a_reader))
        }
        // `ps e` shows each process's environment.
        "ps" => !operands(arguments).any(|options| options.contains('e')),
        "git" if arguments == ["branch"] => true,
        "git" => {
            let rest = if arguments.first().is_some_and(|first| first == "-C") {
                arguments.get(2..).unwrap_or_default()
            } else {
                arguments
            };
            let reads = ["status", "log", "diff", "show", "blame", "grep", "ls-files", "rev-parse"];
            rest.first().is_some_and(|verb| reads.contains(&verb.as_str()))
                && lacks("O", &["output", "ext-diff", "open-files-in-pager"])
        }
        "brain" => match arguments.first().map(String::as_str) {
            Some("undo") => {
                let pairs = arguments.iter().zip(arguments.iter().skip(1));
                let lists = |word: &str| ["--json", "--help", "-n", "--limit"].contains(&word);
                pairs
                    .into_iter()
                    .all(|(last, word)| lists(word) || ["-n", "--limit"].contains(&last.as_str()))
            }
            // It changes nothing unless the owner answers the card that it raises.
            Some("secret") => true,
            verb => matches!(verb, Some("check" | "audit" | "rules" | "doctor" | "demo")),
        },
        _ => false,
    }
}

fn sed_scripts(arguments: &[String]) -> impl Iterator<Item = &str> {
    let after_e = arguments.windows(2).filter(|pair| {
        pair.first().is_some_and(|option| option.starts_with('-') && option.ends_with('e'))
    });
    let joined = arguments
        .iter()
        .filter_map(|word| word.strip_prefix('-')?.split_once('e'))
        .map(|(_, script)| script);
    operands(arguments)
        .take(1)
        .chain(after_e.filter_map(|pair| pair.last().map(String::as_str)))
        .chain(joined)
}

/// `10,20p`, `/a/,/b/p` and `s/a/b/g`, but not `w file` or `e command`.
fn sed_only_prints(script: &str) -> bool {
    let mut rest = script;
    while let Some(letter) = rest.chars().next() {
        let slashes = match letter {
            '/' => 2,
            's' if rest.starts_with("s/") => 3,
            _ if letter.is_ascii_digit() || "pdqgIn=$,;+~!{} ".contains(letter) => 0,
            _ => return false,
        };
        let mut unescaped = rest.match_indices('/').filter(|(at, _)| {
            rest.get(..*at).is_some_and(|before| {
                before.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0
            })
        });
        let end = if slashes == 0 { Some(0) } else { unescaped.nth(slashes - 1).map(|(at, _)| at) };
        match end.and_then(|end| rest.get(end + 1..)) {
            Some(after) => rest = after,
            None => return false,
        }
    }
    true
}

/// The arguments that may be files, leaving out text and patterns.
pub(super) fn files<'a>(name: &str, arguments: &'a [String]) -> Vec<&'a str> {
    if name == "brain" && arguments.first().is_some_and(|verb| verb == "secret") {
        return Vec::new();
    }
    let is_filter = |option: &str| {
        ["--exclude", "--include", "--glob", "-name", "-iname", "-path", "-g", "-e", "-m"]
            .iter()
            .any(|start| option == *start || option.starts_with("--exclude"))
    };
    let mut found = Vec::new();
    let mut before = "";
    for word in arguments {
        match word.split_once('=') {
            _ if is_filter(word) || (is_filter(before) && !before.contains('=')) => {}
            Some((option, value)) if option.starts_with("--") || name == "dd" => found.push(value),
            _ if word.starts_with('-') => {}
            _ => found.push(word.trim_start_matches('@')),
        }
        before = word;
    }
    let has_pattern =
        matches!(name, "grep" | "egrep" | "fgrep" | "rg" | "sed" | "awk" | "jq" | "yq")
            && !arguments.iter().any(|word| word == "-e" || word == "-f");
    let skipped =
        if matches!(name, "echo" | "printf") { found.len() } else { usize::from(has_pattern) };
    found
        .into_iter()
        .skip(skipped)
        .filter(|word| !word.contains("://") && !word.contains(['\n', '(', '"']))
        .collect()
}
