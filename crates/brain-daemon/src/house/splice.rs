//! Changing top-level keys of a settings file, and leaving the rest of its text alone.

use serde_json::{Map, Value};

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpliceError {
    #[error("the settings file is not a map of settings")]
    NotAMap,
    #[error(
        "the settings file is laid out in a way that brAIn can't change safely. Edit it by hand"
    )]
    Unsafe,
}

fn parse(text: &str) -> Option<Map<String, Value>> {
    let mut tree: serde_yaml::Value =
        serde_yaml::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    tree.apply_merge().ok()?;
    serde_json::from_value::<Option<_>>(serde_json::to_value(tree).ok()?)
        .ok()
        .map(Option::unwrap_or_default)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// On one line. Text is quoted unless it plainly needs no quotes.
fn inline(value: &Value) -> String {
    let is_plain = |text: &&str| {
        serde_yaml::to_string(text).is_ok_and(|it| it.trim_end() == *text && !text.contains('\n'))
    };
    value.as_str().filter(is_plain).map_or_else(|| value.to_string(), Into::into)
}

fn comment_in(line: &str) -> Option<&str> {
    let (mut quote, mut last) = (None, ' ');
    let begins = line.char_indices().find(|&(_, letter)| {
        let begins = letter == '#' && quote.is_none() && last.is_whitespace();
        match letter {
            '"' | '\'' if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() && !last.is_alphanumeric() => quote = Some(letter),
            _ => {}
        }
        last = letter;
        begins
    });
    Some(line.get(begins?.0..)?.trim_end())
}

/// The lines for `key`. The items of a list that stay keep their lines. A comment whose line goes is
/// moved under the key, unless it was on an item that goes.
fn entry(key: &str, value: &Value, old: &[&str], end: &str) -> String {
    let item_on = |line: &str| serde_yaml::from_str::<[Value; 1]>(line).ok().map(|[item]| item);
    let mut new = value.as_array().cloned().unwrap_or_default();
    let own = if new.is_empty() { format!(" {}", inline(value)) } else { String::new() };
    let remark = old.first().and_then(|line| comment_in(line)).map(|it| format!(" {it}"));
    let (mut text, mut indent) = (format!("{key}:{own}{}{end}", remark.unwrap_or_default()), "  ");
    let is_simple = old.iter().skip(1).all(|line| is_blank(line) || item_on(line).is_some());
    for line in old.iter().skip(1) {
        match item_on(line).filter(|_| is_simple) {
            Some(item) => {
                let Some(place) = new.iter().position(|it| *it == item) else { continue };
                new.remove(place);
                indent = line.split_once('-').map_or(indent, |(indent, _)| indent);
                text += &format!("{}{end}", line.trim_end());
            }
            None if is_blank(line) => text += &format!("{}{end}", line.trim_end()),
            None => text.extend(comment_in(line).map(|comment| format!("  {comment}{end}"))),
        }
    }
    text + &new.iter().map(|item| format!("{indent}- {}{end}", inline(item))).collect::<String>()
}

fn with_one(text: &str, key: &str, value: &Value) -> String {
    let (lines, end): (Vec<_>, _) =
        (text.split_inclusive('\n').collect(), if text.contains("\r\n") { "\r\n" } else { "\n" });
    let names_it = |line: &&str| {
        line.split_once(':')
            .is_some_and(|(name, _)| name.trim_end().trim_matches(['"', '\'']) == key)
    };
    let ends_document = |line: &&str| line.trim_end() == "...";
    let start = lines.iter().position(names_it);
    let (before, rest) = lines
        .split_at(start.or_else(|| lines.iter().position(ends_document)).unwrap_or(lines.len()));
    let within = rest
        .iter()
        .skip(1)
        .take_while(|line| is_blank(line) || line.starts_with([' ', '\t', '-', ']', '}']));
    let last =
        (1..).zip(within).filter(|(_, line)| !is_blank(line)).last().map_or(0, |(place, _)| place);
    let (old, after) = rest.split_at(start.map_or(0, |_| last + 1));
    let unended = before.last().is_some_and(|line| !line.ends_with('\n'));
    [
        before.concat(),
        if unended { end } else { "" }.into(),
        entry(key, value, old, end),
        after.concat(),
    ]
    .concat()
}

/// `text` with these keys set. What comes out is read again, and must differ in just that.
pub(super) fn with(text: &str, changes: &Map<String, Value>) -> Result<String, SpliceError> {
    let mut wanted = parse(text).ok_or(SpliceError::NotAMap)?;
    let mut changes = changes.clone();
    changes.retain(|key, value| wanted.get(key) != Some(value));
    wanted.extend(changes.clone());
    let (mark, body) = text.strip_prefix('\u{feff}').map_or(("", text), |body| ("\u{feff}", body));
    let changed = match serde_json::from_str::<Map<_, _>>(body) {
        Ok(_) => format!("{:#}\n", Value::from(wanted.clone())),
        Err(_) => {
            changes.iter().fold(body.to_owned(), |text, (key, value)| with_one(&text, key, value))
        }
    };
    if parse(&changed) != Some(wanted) {
        return Err(SpliceError::Unsafe);
    }
    Ok(format!("{mark}{changed}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(before: &str, changes: Value, after: &str) {
        assert_eq!(with(before, changes.as_object().unwrap()).unwrap(), after);
    }

    #[test]
    fn only_the_key_that_is_set_changes() {
        check("", json!({"a": true}), "a: true\n");
        check("# mine\nb: 1", json!({"a": null}), "# mine\nb: 1\na: null\n");
        check(
            "a: false # why\n\n# next\nb: [1,  2]\n",
            json!({"a": true}),
            "a: true # why\n\n# next\nb: [1,  2]\n",
        );
        check(
            "\u{feff}a: [x]\r\nb: 1\r\n",
            json!({"a": ["x", "z"]}),
            "\u{feff}a:\r\n  - x\r\n  - z\r\nb: 1\r\n",
        );
        check("{\"b\": 1}", json!({"a": []}), "{\n  \"b\": 1,\n  \"a\": []\n}\n");
    }

    #[test]
    fn a_list_keeps_its_comments() {
        let before = "a:\n- one  # front\n# back\n- two\nb: 1\n";
        check(
            before,
            json!({"a": ["one", "three"]}),
            "a:\n- one  # front\n# back\n- three\nb: 1\n",
        );
    }

    #[test]
    fn comments_stay_when_their_lines_go() {
        check(
            "a: # why\n  [x, # first\n  '#']\n",
            json!({"a": ["x"]}),
            "a: # why\n  # first\n  - x\n",
        );
        check("a:\n  # above\n  - x\n", json!({"a": []}), "a: []\n  # above\n");
        let block = "a:\n  b: 1 # one\n  # c: 2\n  d: 3\n";
        check(block, json!({"a": {"d": 3, "b": 1}}), block);
        check(block, json!({"a": {"b": 2}}), "a: {\"b\":2}\n  # one\n  # c: 2\n");
    }

    #[test]
    fn text_stays_text() {
        for text in ["a: b", "# no", "true", "- x", "*", "two\nb: 2", "'", " padded "] {
            let saved =
                with("b: 1\n", json!({"a": [text], "c": text}).as_object().unwrap()).unwrap();
            assert_eq!(
                Value::from(parse(&saved).unwrap()),
                json!({"b": 1, "a": [text], "c": text})
            );
        }
    }

    #[test]
    fn a_change_that_would_reach_another_key_is_refused() {
        assert!(
            with("a: &both [x]\nb: *both\n", json!({"a": ["z"]}).as_object().unwrap()).is_err()
        );
    }
}
