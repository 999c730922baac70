//! How a change can pass through each integration. `integrations.txt` has the list.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// What an integration does with the entities that its definition names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// brAIn has its own model of it.
    Exact,
    Follows,
    /// It follows them, and may act on them. This holds for any integration that is not listed.
    Drives,
    Unrelated,
}

/// Custom integrations whose own files are read, or which only list entities.
const CUSTOM: &[(&str, Class)] = &[
    ("alarmo", Class::Exact),
    ("nodered", Class::Exact),
    ("hacs", Class::Unrelated),
    ("watchman", Class::Unrelated),
    (crate::reserved::INTEGRATION, Class::Unrelated),
];

static CLASSES: LazyLock<FxHashMap<&str, Class>> = LazyLock::new(|| {
    let core = include_str!("integrations.txt").lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let domain = words.next().filter(|word| !word.starts_with('#'))?;
        let class = match words.next()? {
            "exact" => Class::Exact,
            "follows" => Class::Follows,
            "none" => Class::Unrelated,
            _ => Class::Drives,
        };
        Some((domain, class))
    });
    core.chain(CUSTOM.iter().copied()).collect()
});

pub(crate) fn class_of(integration: &str) -> Class {
    CLASSES.get(integration).copied().unwrap_or(Class::Drives)
}

/// Whether its entities are linked to whatever their definitions name.
pub(crate) fn has_default_link(integration: &str) -> bool {
    // The owner's own commands and requests can't be seen into, and what they name is all there is.
    let is_code = matches!(integration, "shell_command" | "rest_command" | "command_line" | "rest");
    is_code || matches!(class_of(integration), Class::Follows | Class::Drives)
}
