//! What an agent is not shown: tokens, codes, webhook ids, brAIn's notifications and the tripwire.
//!
//! An answer can be megabytes long, so it is never built as a tree. It is split one level at a
//! time, and only where it has something that may need to go.

mod secrets;

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashSet;
use serde_json::value::RawValue;
use smol_str::SmolStr;

pub use self::secrets::SecretValues;
pub(crate) use self::secrets::is_secret_key;
use self::secrets::{Known, TELLTALES, holds_no_secret, without_shapes};
use crate::action::{ApiRequest, Request, Wire};
use crate::gate::{Channel, Gate};
use crate::ids::{dotted_words, lower, object_of};
use crate::json::{MAX_DEPTH, texts};
use crate::reserved::ONE_TIME_PREFIX;

/// Stands in an answer for a secret.
pub(crate) const BLANK: &str = "**BLANKED**";

/// Whether a secret has been taken out of `text`.
pub fn is_blanked(text: &str) -> bool {
    text.contains(BLANK)
}

/// Requests whose answers quote configuration, where a known secret may stand under any key.
#[rustfmt::skip]
const QUOTE_CONFIG: &[&str] = &[
    "automation/config", "script/config", "trace/", "system_log/", "blueprint/", "lovelace/",
    "repairs/", "/api/config/", "/api/error_log", "/api/hassio/core/logs",
];
/// Where the text of a password helper stands in a state, a change of state or its settings.
const STATE_KEYS: &[&str] = &["state", "s", "value", "initial"];

/// What kind of answer a request gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shown {
    /// States, lists and events. The tripwire is left out of these.
    States,
    /// Configuration, traces and logs. Nothing is left out, since it may be saved again.
    Config,
}

impl ApiRequest {
    /// How its answers are to be blanked.
    pub fn shown(&self) -> Shown {
        let name = match &self.wire {
            Wire::Rest { path, .. } => Some(path.as_str()),
            Wire::WebSocket(command) => texts(command.get("type")).next(),
            Wire::Local => None,
        };
        let quotes = |name: &str| QUOTE_CONFIG.iter().any(|start| name.starts_with(start));
        if name.is_some_and(quotes) || matches!(self.action().0, Request::Script { .. }) {
            Shown::Config
        } else {
            Shown::States
        }
    }
}

/// Takes out of Home Assistant's answers what an agent must not see.
#[derive(Debug, Clone)]
#[doc(alias = "Redactor")]
pub struct Blanker {
    /// The entities that are left out: tripwires, and for a voice assistant whatever is not
    /// exposed.
    hidden: FxHashSet<SmolStr>,
    /// For a voice assistant, the actions of the scripts among them.
    hidden_scripts: Option<FxHashSet<SmolStr>>,
    /// The ids under which the helpers' own lists show them.
    tripwire_keys: FxHashSet<SmolStr>,
    /// Helpers whose state is a password, by entity id and by that same key.
    concealed: FxHashSet<SmolStr>,
    known: Known,
    telltales: Option<Regex>,
}

impl Gate {
    /// The blanker for this house. Making one reads every configuration, so keep it.
    pub fn blanker(&self) -> Blanker {
        let ids = |entities: &mut dyn Iterator<Item = &crate::house::EntityNode>| {
            let pairs = entities.map(|entity| {
                let key = entity
                    .record
                    .unique_id
                    .as_deref()
                    .filter(|_| entity.domain.starts_with("input_"));
                (entity.id.clone(), key.unwrap_or(&entity.id).into())
            });
            pairs.collect::<(FxHashSet<_>, FxHashSet<_>)>()
        };
        let (tripwires, tripwire_keys) = ids(&mut self.tripwire.entity_nodes(&self.house));
        let (mut concealed, keys) = ids(&mut self.house.concealed());
        concealed.extend(keys);
        let named = tripwires.iter().chain(&tripwire_keys).chain(&concealed);
        let pattern = named.fold(TELLTALES.to_owned(), |all, id| all + "|" + &regex::escape(id));
        let telltales = RegexBuilder::new(&pattern).case_insensitive(true).unicode(false).build();
        let known = Known::of(&self.house);
        Blanker {
            hidden: tripwires,
            hidden_scripts: None,
            tripwire_keys,
            concealed,
            known,
            telltales: telltales.ok(),
        }
    }

    /// For a channel that sees less than others, `blanker` made to leave that out too.
    pub fn narrowed(&self, blanker: &Blanker, channel: Channel) -> Option<Blanker> {
        let mut narrowed =
            channel.sees_less().then(|| Blanker { telltales: None, ..blanker.clone() })?;
        let scripts = narrowed.hidden_scripts.insert(FxHashSet::default());
        for entity in self.house.entity_nodes().filter(|entity| !self.exposes(&entity.id)) {
            narrowed.hidden.insert(entity.id.clone());
            let key = entity.record.unique_id.as_deref().unwrap_or(object_of(&entity.id));
            if entity.domain == "script" {
                scripts.insert(key.into());
            }
        }
        Some(narrowed)
    }
}

/// Where in an answer a value stands.
#[derive(Clone, Copy)]
struct Place {
    shown: Shown,
    depth: usize,
    is_secret: bool,
    /// Inside what is about a password helper.
    is_concealed: bool,
    /// Inside a form's field for a secret.
    is_secret_field: bool,
    /// In the list of the script domain's actions.
    lists_scripts: bool,
}

type Entries<'a> = IndexMap<String, &'a RawValue>;

fn text_of(raw: &RawValue) -> Option<String> {
    if !raw.get().starts_with('"') {
        return None;
    }
    serde_json::from_str(raw.get()).ok()
}

/// A state object says so itself, even if its helper is too new for the house to know.
fn is_password_state(entries: &Entries<'_>) -> bool {
    [("state", "attributes"), ("s", "a")].iter().any(|(state, attributes)| {
        entries.contains_key(*state)
            && entries
                .get(*attributes)
                .is_some_and(|all| all.get().contains(r#""mode":"password""#))
    })
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Blanker {
    /// A JSON answer or event, blanked. `None` if all of it is about the tripwire or one of brAIn's
    /// notifications. What is not JSON is blanked as text.
    pub fn json<'a>(&self, answer: &'a str, shown: Shown) -> Option<Cow<'a, str>> {
        let top = Place {
            shown,
            depth: 0,
            is_secret: false,
            is_concealed: false,
            is_secret_field: false,
            lists_scripts: false,
        };
        if self.is_plain(answer, top) {
            return Some(answer.into());
        }
        // A blank may be longer than its secret, and growing would double the room that this takes.
        let mut out = String::with_capacity(answer.len() + answer.len() / 16);
        self.value(answer.trim(), top, &mut out).map(|()| out.into())
    }

    /// Plain text, such as a log, blanked.
    pub fn text<'a>(&self, answer: &'a str, shown: Shown) -> Cow<'a, str> {
        match shown {
            Shown::States if self.hidden_scripts.is_some() => {
                self.without_hidden(&without_shapes(answer)).into()
            }
            Shown::States => without_shapes(answer),
            Shown::Config => self.known.taken_from(without_shapes(answer)),
        }
    }

    fn without_hidden(&self, text: &str) -> String {
        let mut out = String::new();
        let mut rest = text;
        for (word, after) in dotted_words(text) {
            let id = word.trim_end_matches('.');
            let before = rest.strip_suffix(after).and_then(|it| it.strip_suffix(word));
            let is_hidden = self.hidden.contains(&lower(id));
            out.extend([
                before.unwrap_or_default(),
                if is_hidden { "something" } else { id },
                word.strip_prefix(id).unwrap_or_default(),
            ]);
            rest = after;
        }
        out + rest
    }

    fn is_plain(&self, json: &str, place: Place) -> bool {
        let must_read = (place.shown == Shown::Config && self.known.may_be_in(json))
            || place.is_secret
            || place.is_concealed
            || place.is_secret_field;
        !must_read && self.telltales.as_ref().is_some_and(|signs| !signs.is_match(json))
    }

    /// Adds a value to `out`. `None` if it is to be left out, and then the caller takes it back.
    fn value(&self, json: &str, place: Place, out: &mut String) -> Option<()> {
        let inner = Place { depth: place.depth + 1, ..place };
        let is_known = || place.shown == Shown::Config && self.known.has(json);
        match json.as_bytes().first() {
            _ if self.is_plain(json, place) => *out += json,
            _ if place.depth > MAX_DEPTH => *out += &quoted(BLANK),
            Some(b'{') if let Ok(entries) = serde_json::from_str(json) => {
                self.object(&entries, inner, out)?
            }
            Some(b'[') if let Ok(items) = serde_json::from_str::<Vec<_>>(json) => {
                self.array(&items, inner, out)
            }
            Some(b'"') if let Ok(text) = serde_json::from_str::<String>(json) => {
                *out += &self.string(&text, place)?
            }
            Some(b'-' | b'0'..=b'9') if place.is_secret || is_known() => *out += &quoted(BLANK),
            Some(b'-' | b'0'..=b'9') if json.parse::<f64>().is_ok() => *out += json,
            _ => *out += &self.text(json, place.shown),
        }
        Some(())
    }

    fn string(&self, text: &str, place: Place) -> Option<String> {
        match place.shown {
            Shown::States if text.starts_with(ONE_TIME_PREFIX) => None,
            Shown::States if self.hidden.contains(text) => None,
            _ if place.is_secret && !holds_no_secret(text) => Some(quoted(BLANK)),
            shown => Some(quoted(&self.text(text, shown))),
        }
    }

    fn array(&self, items: &[&RawValue], mut place: Place, out: &mut String) {
        // In a short history, only the first item says which entity it is.
        if let Some(first) = items.first().filter(|_| !self.concealed.is_empty()) {
            let about = |item: &RawValue| {
                text_of(serde_json::from_str::<Entries<'_>>(item.get()).ok()?.get("entity_id")?)
            };
            place.is_concealed |= about(first).is_some_and(|id| self.concealed.contains(&*id))
                && items.get(1).is_some_and(|second| about(second).is_none());
        }
        out.push('[');
        for item in items {
            let start = out.len();
            match self.value(item.get(), place, out) {
                Some(()) => out.push(','),
                None => out.truncate(start),
            }
        }
        close(out, ']');
    }

    /// `None` if a part of it is hidden, since the rest is then about the same thing.
    fn object(&self, entries: &Entries<'_>, place: Place, out: &mut String) -> Option<()> {
        let field = |key: &str| text_of(entries.get(key)?);
        let hides = place.shown == Shown::States;
        if hides && field("id").is_some_and(|key| self.tripwire_keys.contains(&*key)) {
            return None;
        }
        let names = ["entity_id", "id"].into_iter().filter_map(field);
        let is_concealed = place.is_concealed
            || is_password_state(entries)
            || names.into_iter().any(|id| self.concealed.contains(&*id))
            || ["service_data", "target"]
                .iter()
                .filter_map(|key| entries.get(*key))
                .any(|part| self.concealed.iter().any(|id| part.get().contains(&quoted(id))));
        let is_secret_field = place.is_secret_field
            || field("name").is_some_and(|name| is_secret_key(&name))
            || entries.get("selector").is_some_and(|kind| kind.get().contains("\"password\""));
        out.push('{');
        for (key, value) in entries {
            let scripts = self.hidden_scripts.as_ref().filter(|_| place.lists_scripts);
            if hides && scripts.unwrap_or(&self.hidden).contains(key.as_str()) {
                continue;
            }
            let is_error_code = key == "code"
                && entries.contains_key("message")
                && !value.get().contains(|c: char| c.is_ascii_digit());
            let is_secret = (is_secret_key(key) && !is_error_code)
                || self.concealed.contains(key.as_str())
                || (is_concealed && STATE_KEYS.contains(&key.as_str()))
                || (is_secret_field && matches!(key.as_str(), "suggested_value" | "default"));
            let is_concealed = is_concealed || self.concealed.contains(key.as_str());
            let lists_scripts = key == "script"
                || (key == "services" && field("domain").is_some_and(|it| it == "script"));
            let inner = Place { is_secret, is_concealed, is_secret_field, lists_scripts, ..place };
            out.extend([&quoted(key), ":"]);
            let start = out.len();
            if self.value(value.get(), inner, out).is_none() {
                // One attribute or one entity's entry that names it does not hide its neighbours.
                (key == "attributes" || key.contains('.')).then_some(())?;
                out.replace_range(start.., "{}");
            }
            out.push(',');
        }
        close(out, '}');
        Some(())
    }
}

fn close(out: &mut String, bracket: char) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}
