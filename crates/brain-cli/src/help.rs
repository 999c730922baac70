//! How `brain --help` is laid out: the commands in groups, and each flag where it applies.

use std::fmt::Write;

use clap::{Arg, Command};

/// A command that is in none of these is listed under the last.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Get started", &["demo", "init", "serve", "panel", "doctor"]),
    ("Examine a house, and act on nothing", &["check", "audit", "rules", "test", "house"]),
    ("Control agents", &["token", "cards", "grants", "pause", "resume", "tripwire", "mcp"]),
    ("Review and mend", &["log", "undo", "findings", "fix", "surprises", "reports"]),
    ("Work with Claude Code", &["terminal", "ask", "judge", "own", "commit", "secret"]),
    ("Other commands", &[]),
];

const ALL_SOURCE_FLAGS: &[&str] = &["house", "config_dir", "settings", "protect"];

/// The flags of `Source` that a command uses. Every command accepts them all, and ignores the others.
fn source_flags_of(command: &str) -> &'static [&'static str] {
    match command {
        "check" | "audit" | "test" | "init" => ALL_SOURCE_FLAGS,
        "rules" => &["house", "config_dir", "settings"],
        "serve" => &["config_dir", "settings", "protect"],
        "house" => &["house", "config_dir"],
        _ => &[],
    }
}

pub(crate) fn laid_out(brain: Command) -> Command {
    let is_source_flag = |flag: &Arg| ALL_SOURCE_FLAGS.contains(&flag.get_id().as_str());
    let flags: Vec<Arg> = brain.get_arguments().filter(|it| is_source_flag(it)).cloned().collect();
    let header = brain.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{}\n{header}Options:{header:#}\n{{options}}{{after-help}}",
        grouped_commands(&brain)
    );
    // A command that has its own copy of a global flag does not inherit the hidden one.
    let show_used_flags = |command: Command| {
        let used = source_flags_of(command.get_name());
        command.args(flags.iter().filter(|flag| used.contains(&flag.get_id().as_str())))
    };
    brain
        .help_template(template)
        .mut_args(|flag| if is_source_flag(&flag) { flag.hide(true) } else { flag })
        .mut_subcommands(show_used_flags)
}

fn grouped_commands(brain: &Command) -> String {
    let (header, literal) = (brain.get_styles().get_header(), brain.get_styles().get_literal());
    let shown = || brain.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name);
    let width = shown().map(str::len).max().unwrap_or_default();
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let others: Vec<&str> = shown().filter(|name| !is_grouped(name)).collect();
    let mut text = String::new();
    for (title, names) in GROUPS {
        writeln!(text, "\n{header}{title}:{header:#}").ok();
        for name in if names.is_empty() { &others } else { names } {
            let about = brain.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            writeln!(text, "  {literal}{name:width$}{literal:#}  {about}").ok();
        }
    }
    text
}
