//! Colour, and text that is safe to put on a terminal.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use brain_policy::Verdict;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const AMBER: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();

/// Names come from the house, so control characters in them must not reach the terminal.
pub(crate) fn plain(text: impl Display) -> String {
    text.to_string().replace(char::is_control, "\u{fffd}")
}

/// As [`plain`], but for a line of code, which may be indented with tabs.
pub(crate) fn code(line: &str) -> String {
    plain(line.replace('\t', "    "))
}

pub(crate) fn diff_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        _ => DIM,
    };
    paint(style, code(line))
}

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

pub(crate) fn of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Allow => GREEN,
        Verdict::Ask => AMBER,
        Verdict::Deny => RED,
    }
}

/// The verdict as one word, five columns wide.
pub(crate) fn badge(verdict: Verdict) -> String {
    let word = match verdict {
        Verdict::Allow => "ALLOW",
        Verdict::Ask => "ASK  ",
        Verdict::Deny => "DENY ",
    };
    paint(of(verdict), word)
}

pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(names: &[String], limit: usize) -> String {
    match names.split_at_checked(limit) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// Breaks `text` into lines of at most 100 columns, each but the first indented.
pub(crate) fn wrap(text: &str, indent: usize) -> String {
    let mut wrapped = String::new();
    let mut column = indent;
    for word in plain(text).split(' ') {
        let width = word.chars().count();
        if column > indent && column + 1 + width > 100 {
            wrapped += &format!("\n{:indent$}", "");
            column = indent;
        } else if column > indent {
            wrapped.push(' ');
            column += 1;
        }
        wrapped += word;
        column += width;
    }
    wrapped
}

fn report(style: Style, label: &str, message: &str) {
    // With standard error closed there is nobody to tell.
    writeln!(anstream::stderr(), "{} {}", paint(style, label), plain(message)).ok();
}

pub(crate) fn note(message: &str) {
    report(BOLD, "note:", message);
}

pub(crate) fn warning(message: &str) {
    report(AMBER, "warning:", message);
}

pub(crate) fn error(message: &str) {
    report(RED, "error:", message);
}
