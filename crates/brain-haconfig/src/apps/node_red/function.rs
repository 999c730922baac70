//! What a function node's code may do to a message.
//!
//! The code is not parsed. Its words are read, those in strings too, and whatever is not plainly
//! harmless makes a value unknown.

use std::collections::BTreeSet;

use super::actions::TARGETS;
use super::message::Data;

/// Words with which code can change a message without naming it.
const INDIRECT: &[&str] =
    &["eval", "Function", "arguments", "this", "constructor", "prototype", "__proto__"];
/// Words with which code can get an object whose keys it does not spell out.
#[rustfmt::skip]
const FOREIGN: &[&str] = &[
    "context", "flow", "global", "env", "RED", "JSON", "Object", "Reflect", "Proxy", "require",
    "import", "await", "then", "groups",
];
/// The keys of `msg.payload` that some node takes in place of a setting.
#[rustfmt::skip]
const OVERRIDES: &[&str] = &[
    "action", "domain", "service", "target", "data", "event", "protocol", "method", "path",
    "entity_id", "entityId", "entities", "property", "comparator", "value", "valueType", "timeout",
];

/// The message that `code` sends on, given `message`. `has_modules` says that it imports some.
pub(super) fn after(code: &str, has_modules: bool, message: &Data) -> Data {
    let code = Code::new(code);
    let sends = code.plain_sends();
    let is_bare =
        |at: &usize| code.at(at + 1) != "." && !sends.iter().flatten().any(|s| s.contains(at));
    if code.has_any(INDIRECT) || code.places("msg").any(|at| is_bare(&at)) {
        return Data::Unknown;
    }
    let uses: Vec<_> = code
        .places("msg")
        .filter(|at| code.at(at + 1) == ".")
        .map(|at| code.use_at(at, message))
        .collect();
    let is_closed = !has_modules
        && !code.has_any(FOREIGN)
        && !code.computes_keys()
        && uses.iter().all(|used| !used.takes_object);
    let rebuilt =
        || if is_closed { code.payload(&message.field("payload")) } else { Data::Unknown };
    if sends.iter().any(Option::is_none) {
        return Data::Object { fields: [("payload".into(), rebuilt())].into(), open: true };
    }
    let mut sent = message.clone();
    for property in uses.iter().filter(|used| used.may_change).map(|used| used.property) {
        let mut changes = uses.iter().filter(|used| used.may_change && used.property == property);
        let value = match property {
            _ if message.field(property).is_scalar() && changes.all(|used| used.sets_literal) => {
                Data::Scalar
            }
            "payload" => rebuilt(),
            _ => Data::Unknown,
        };
        sent.write(property, value);
    }
    sent
}

/// One mention of a property of `msg`.
struct Use<'a> {
    property: &'a str,
    may_change: bool,
    /// Whether the property as a whole is set to text, a number or a boolean.
    sets_literal: bool,
    /// Whether the code gets hold of what may be an object.
    takes_object: bool,
}

/// Words, and each other character but white space.
struct Code<'a>(Vec<&'a str>);

fn is_word(token: &str) -> bool {
    token.starts_with(is_in_word)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl<'a> Code<'a> {
    fn new(code: &'a str) -> Self {
        let mut tokens = Vec::new();
        for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
            let mut rest = line.trim_start();
            while let Some(first) = rest.chars().next() {
                let word = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
                let Some((token, after)) = rest.split_at_checked(word.max(first.len_utf8())) else {
                    break;
                };
                tokens.push(token);
                rest = after.trim_start();
            }
        }
        Self(tokens)
    }

    fn at(&self, at: usize) -> &'a str {
        self.0.get(at).copied().unwrap_or_default()
    }

    fn from(&self, at: usize) -> &[&'a str] {
        self.0.get(at..).unwrap_or_default()
    }

    fn places(&self, word: &str) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |at| self.at(*at) == word)
    }

    fn has_any(&self, words: &[&str]) -> bool {
        self.0.iter().any(|token| words.contains(token))
    }

    /// For each `return` and `send`, where its value is, if that holds only `msg` and `null`.
    fn plain_sends(&self) -> Vec<Option<std::ops::Range<usize>>> {
        let sent = self.places("send").map(|at| (self.at(at + 1) == "(").then_some(at + 2));
        let starts = self.places("return").map(|at| Some(at + 1)).chain(sent);
        let plain = |start: usize| {
            let is_part = |token: &&&str| matches!(**token, "msg" | "null" | "[" | "]" | ",");
            let end = start + self.from(start).iter().take_while(is_part).count();
            let is_whole = matches!(self.at(end - 1), "msg" | "null" | "]");
            let ends = matches!(self.at(end), ";" | "}" | ")" | "");
            (ends || is_whole && is_word(self.at(end))).then_some(start..end)
        };
        starts.map(|start| plain(start?)).collect()
    }

    fn use_at(&self, at: usize, message: &Data) -> Use<'a> {
        let mut end = at + 1;
        let mut value = message.clone();
        // A name before a bracket is a method, which is handed what it is called on.
        while self.at(end) == "." && is_word(self.at(end + 1)) && self.at(end + 2) != "(" {
            value = value.field(self.at(end + 1));
            end += 2;
        }
        let rest = self.from(end);
        let is_compared = matches!(rest, ["=" | "!", "=", ..] | ["<" | ">", ..]);
        let is_assigned = rest.first() == Some(&"=") && !is_compared;
        let is_updated = matches!(
            rest,
            ["+" | "-" | "*" | "/" | "%" | "|" | "&" | "^", "=", ..]
                | ["|" | "&" | "?" | "*" | "<" | ">", "|" | "&" | "?" | "*" | "<" | ">", "=", ..]
                | ["+", "+", ..]
                | ["-", "-", ..]
                | ["]" | "}", "=", ..]
                | ["of" | "in", ..]
        ) || matches!(
            self.0.get(..at),
            Some([.., "delete"] | [.., "+", "+"] | [.., "-", "-"])
        ) || rest.first() == Some(&",") && self.computes_keys();
        let takes_object = !value.is_scalar() && !is_compared && !is_assigned;
        Use {
            property: self.at(at + 2),
            may_change: is_assigned || is_updated || takes_object,
            sets_literal: is_assigned && end == at + 3 && self.is_literal(end + 1),
            takes_object,
        }
    }

    fn is_literal(&self, at: usize) -> bool {
        let rest = match self.from(at) {
            [quote @ ("'" | "\""), rest @ ..] => {
                rest.splitn(2, |token| token == quote).nth(1).unwrap_or(&["unclosed"])
            }
            ["true" | "false" | "null", rest @ ..] => rest,
            [number, rest @ ..] if number.parse::<u64>().is_ok() => rest,
            _ => return false,
        };
        matches!(rest, [] | [";" | "}", ..])
    }

    /// Whether it has `[key] = value`, `[key]: value`, or an escape that could spell a key.
    fn computes_keys(&self) -> bool {
        self.places("]").any(|at| match self.from(at + 1) {
            ["=", "=", ..] => false,
            ["=" | ":", ..] | ["|" | "?" | "&", _, "=", ..] => true,
            _ => false,
        }) || self.places("\\").any(|at| self.at(at + 1).starts_with(['u', 'x']))
    }

    /// A payload that has only the keys that the code spells out, or that it had `before`.
    fn payload(&self, before: &Data) -> Data {
        let is_key = |at: &usize| {
            is_word(self.at(*at))
                && match (self.at(at.wrapping_sub(1)), self.from(at + 1)) {
                    (_, [":", ..] | ["'" | "\"", ":", ..]) | ("{" | ",", ["," | "}", ..]) => true,
                    (".", ["=", next, ..]) => *next != "=",
                    _ => false,
                }
        };
        let mut keys: BTreeSet<_> =
            (0..self.0.len()).filter(is_key).map(|at| self.at(at)).collect();
        keys.remove("payload");
        let spelled = |key: &&str| self.0.contains(key);
        keys.extend(TARGETS.iter().map(|(key, _)| *key).filter(spelled));
        let unknown =
            |keys: &BTreeSet<&str>| Data::object(keys.iter().map(|key| (*key, Data::Unknown)));
        let mut inner = keys.clone();
        // One `data` is the payload's own key, and it takes a second to be a key inside that.
        if self.places("data").count() < 2 {
            inner.remove("data");
        }
        keys.extend(OVERRIDES.iter().copied().filter(spelled));
        let mut payload = unknown(&keys);
        if keys.contains("data") {
            payload.write("data", unknown(&inner));
        }
        match before {
            Data::Object { fields, open: false } => {
                for key in fields.keys() {
                    payload.write(key, Data::Unknown);
                }
            }
            _ if !before.is_scalar() => return Data::Unknown,
            _ => {}
        }
        payload
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payload(code: &str) -> Data {
        let state = Data::Text("state".into());
        let message = Data::object([("payload", state), ("data", Data::Unknown)]);
        after(code, false, &message).field("payload")
    }

    #[test]
    fn code_that_only_decides_leaves_the_payload() {
        for code in [
            "if (msg.payload === 'on') { return [msg, null]; }\nreturn null",
            "// send the msg on\nif (global.get('mode') > 2) node.send(msg);",
            "msg.count = flow.get('count'); return msg;",
        ] {
            assert_eq!(payload(code), Data::Text("state".into()), "{code}");
        }
        assert_eq!(payload("msg.payload = 'a b'; flow.set('a', 1); return msg;"), Data::Scalar);
    }

    #[test]
    fn a_payload_that_is_spelled_out_has_only_those_keys() {
        let built = payload("return { payload: { data: { brightness: msg.payload * 2 } } };");
        assert_eq!(built.field("data"), Data::object([("brightness", Data::Unknown)]));
        assert_eq!((built.field("action"), built.field("target")), (Data::Missing, Data::Missing));
    }

    #[test]
    fn any_other_code_may_choose_the_action() {
        for code in [
            "msg.payload = { action: 'lock.' + msg.payload }; return msg;",
            "msg.payload = JSON.parse(msg.payload); return msg;",
            "msg.payload = msg.data; return msg;",
            "msg.payload = 'a' && flow.get('b'); return msg;",
            "msg['pay' + 'load'] = 1; return msg;",
            "const m = msg; m.payload = flow.get('a'); return msg;",
            "const p = {}; p['act' + 'ion'] = 'a.b'; return { payload: p };",
            "[msg.payload, x] = flow.get('a'); return msg;",
            "return [null, flow.get('saved')];",
            "return msg.data;",
        ] {
            assert_eq!(payload(code).field("action"), Data::Unknown, "{code}");
        }
    }
}
