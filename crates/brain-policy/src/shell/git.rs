//! Which git commands write a repository.

use super::programs::{has_option, operands};
use super::syntax::UNKNOWN;

/// Subcommands that write in `.git`, whatever their arguments.
#[rustfmt::skip]
const WRITERS: &[&str] = &[
    "add", "am", "checkout", "cherry-pick", "commit", "fetch", "gc", "merge", "mv", "pull", "push",
    "rebase", "reset", "restore", "revert", "rm", "switch", "update-index", "update-ref",
];

/// A git command that is sure to write a repository.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct GitWrite {
    pub(crate) subcommand: String,
    /// Where it runs. A relative path begins in the config folder.
    pub(crate) folder: String,
}

impl GitWrite {
    /// For `git ARGUMENTS`, started in `folder`. `None` if it may only read, or if its repository is
    /// not known beforehand.
    pub(super) fn of(mut arguments: &[String], folder: &str) -> Option<Self> {
        let mut folder = folder.to_owned();
        let (subcommand, rest) = loop {
            arguments = match arguments {
                [option, path, rest @ ..] if option == "-C" => {
                    let is_whole = folder.is_empty() || path.starts_with(['/', '~']);
                    folder = if is_whole { path.clone() } else { format!("{folder}/{path}") };
                    rest
                }
                [option, _, rest @ ..] if option == "-c" => rest,
                [option, ..] if option.starts_with("--git-dir") => return None,
                [option, rest @ ..] if option.starts_with('-') => rest,
                _ => break arguments.split_first()?,
            };
        };
        let writes = match subcommand.as_str() {
            _ if has_option(rest, "", &["help", "dry-run"]) => false,
            "stash" => !matches!(operands(rest).next(), Some("list" | "show")),
            "branch" | "tag" => {
                rest.first().is_some_and(|first| {
                    !first.starts_with('-') || ["-a", "-d", "-D", "-m"].contains(&first.as_str())
                }) && operands(rest).next().is_some()
            }
            "init" => operands(rest).next().is_none(),
            other => WRITERS.contains(&other),
        };
        let is_known = !folder.contains([UNKNOWN, '*']);
        (writes && is_known).then(|| Self { subcommand: subcommand.clone(), folder })
    }
}
