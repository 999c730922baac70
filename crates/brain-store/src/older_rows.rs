//! Words for the rows and cards that were recorded without a headline or a why.

const HEADLINE_CHARS: usize = 200;

/// From the request's short name and its targets, since the house's names of the time are lost.
pub(crate) fn headline(what: &str, targets: &[String]) -> String {
    let targets = targets.join(", ");
    let words = match (what, targets.as_str()) {
        ("", _) => "Make a request".into(),
        // A command line can hold a secret.
        ("shell", _) => "Run a shell command".into(),
        ("read", _) => format!("Read {targets}"),
        ("edit", _) => format!("Edit the file {targets}"),
        ("publish", _) => format!("Save the changes to {targets}"),
        (_, "") | ("WebFetch" | "WebSearch", _) => format!("Use {what}"),
        _ => format!("Use {what} on {targets}"),
    };
    let is_visible = |letter: &char| letter.is_alphanumeric() || (' '..='~').contains(letter);
    words.chars().filter(is_visible).take(HEADLINE_CHARS).collect()
}

/// A reason's first sentence has the fact, and the later ones tell the agent what to do.
pub(crate) fn why(reason: &str) -> String {
    let mut why = String::new();
    for word in reason.split_whitespace() {
        why += word;
        let is_quoted = why.matches('“').count() > why.matches('”').count();
        if !is_quoted && word.trim_end_matches('”').ends_with('.') {
            break;
        }
        why.push(' ');
    }
    if why.is_empty() { "No reason was recorded.".into() } else { why.trim_end().into() }
}
