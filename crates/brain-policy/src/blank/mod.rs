//! What an agent is not shown: tokens, codes, webhook ids, brAIn's notifications, the tripwire,
//! private entities, and whatever is outside its part of the house.
//!
//! An answer can be megabytes long, so it is never built as a tree. It is split one level at a
//! time, and only where it has something that may need to go.

mod hidden;
mod routes;
mod secrets;

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashSet;
use serde_json::value::RawValue;
use smol_str::SmolStr;

pub(crate) use self::hidden::id_ranges;
use self::hidden::{Inside, Part, Private, looks_like_an_id};
pub(crate) use self::routes::{Answer, answer_to};
pub use self::secrets::SecretValues;
pub(crate) use self::secrets::is_secret_key;
use self::secrets::{Known, TELLTALES, holds_no_secret, without_shapes};
use crate::action::{ApiRequest, Request, Wire};
use crate::gate::{Bounds, Channel, Gate, Scope};
use crate::house::Kind;
use crate::ids::{is_helper_domain, lower};
use crate::json::{MAX_DEPTH, texts};
use crate::reserved::ONE_TIME_PREFIX;

/// Stands in an answer for a secret.
pub const BLANK: &str = "**BLANKED**";

/// Whether a secret has been taken out of `text`.
pub fn is_blanked(text: &str) -> bool {
    text.contains(BLANK)
}

/// Requests whose answers quote configuration, where a known secret may stand under any key.
const QUOTE_CONFIG: &[&str] =
    &["automation/config", "script/config", "blueprint/", "lovelace/", "/api/config/"];
/// Those that quote what was read while it ran as well.
const QUOTE_RUNS: &[&str] =
    &["trace/", "system_log/", "repairs/", "/api/error_log", "/api/hassio/core/logs"];
/// Keys under which any text with the shape of an id is an entity's.
#[rustfmt::skip]
const ID_KEYS: &[&str] = &[
    "entity_id", "entity_ids", "entities", "ei", "r", "statistic_id", "persons", "in_zones",
    "group_members",
];
/// The keys under which an envelope carries its entries.
const ENTRY_KEYS: &[&str] = &["result", "event", "events", "issues"];
/// The keys under which a subscription sends what has just changed.
const UPDATE_KEYS: &[&str] = &["c", "r", "states", "events"];
/// Where the text of a password helper stands in a state, a change of state or its settings.
const STATE_KEYS: &[&str] = &["state", "s", "value", "initial"];

/// What kind of answer a request gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shown {
    /// States and lists. The tripwire and private entities are left out of these.
    States,
    /// Configuration. Nothing is left out, since it may be saved again.
    Config,
    /// Events, the logbook and other lists. As [`Self::States`], and an agent with a scope is shown
    /// only the entries that are about something inside it.
    Entries,
    /// Traces and logs. As [`Self::Config`], and one that tells of a private entity is left out.
    Runs,
}

impl Shown {
    fn quotes_config(self) -> bool {
        matches!(self, Self::Config | Self::Runs)
    }
}

impl ApiRequest {
    /// How its answers are to be blanked.
    pub fn shown(&self) -> Shown {
        let name = match &self.wire {
            Wire::Rest { path, .. } => Some(path.as_str()),
            Wire::WebSocket(command) => texts(command.get("type")).next(),
            Wire::Local => None,
        };
        let name = name.unwrap_or_default();
        let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_among(QUOTE_RUNS) {
            Shown::Runs
        } else if is_among(QUOTE_CONFIG) || matches!(self.action().0, Request::Script { .. }) {
            Shown::Config
        } else if answer_to(name) == Answer::Entries {
            Shown::Entries
        } else {
            Shown::States
        }
    }
}

/// Takes out of Home Assistant's answers what an agent must not see.
#[derive(Debug, Clone)]
#[doc(alias = "Redactor")]
pub struct Blanker {
    tripwires: FxHashSet<SmolStr>,
    private: Private,
    /// The ids under which the lists of helpers, people and zones show both of those.
    hidden_keys: FxHashSet<SmolStr>,
    /// For an agent that sees less than others, what it sees.
    part: Option<Arc<Part>>,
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
                let is_listed = is_helper_domain(&entity.domain)
                    || matches!(entity.domain.as_str(), "person" | "zone" | "tag");
                let key = entity.record.unique_id.as_deref().filter(|_| is_listed);
                (entity.id.clone(), key.unwrap_or(&entity.id).into())
            });
            pairs.collect::<(FxHashSet<_>, FxHashSet<_>)>()
        };
        let (tripwires, mut hidden_keys) = ids(&mut self.tripwire.entity_nodes(&self.house));
        hidden_keys.extend(ids(&mut self.private.entity_nodes(&self.house)).1);
        let (mut concealed, keys) = ids(&mut self.house.concealed());
        concealed.extend(keys);
        let private = Private::of(self);
        let named = tripwires.iter().chain(&hidden_keys).chain(&concealed).map(SmolStr::as_str);
        let named = named.chain(private.telltales()).chain(private.is_set().then_some("\"see\""));
        let pattern = named.fold(TELLTALES.to_owned(), |all, id| all + "|" + &regex::escape(id));
        let telltales = RegexBuilder::new(&pattern).case_insensitive(true).unicode(false).build();
        Blanker {
            tripwires,
            private,
            hidden_keys,
            part: None,
            concealed,
            known: Known::of(&self.house),
            telltales: telltales.ok(),
        }
    }

    /// For a channel that sees less than others, `blanker` made to leave that out too.
    pub fn narrowed(&self, blanker: &Blanker, channel: Channel) -> Option<Blanker> {
        channel.sees_less().then(|| blanker.limited_to(Part::exposed(self).into()))
    }

    /// `blanker`, made to leave out whatever is outside `scope` too. Making one goes through every
    /// entity, so keep it.
    pub fn scoped(&self, blanker: &Blanker, scope: &Scope) -> Blanker {
        blanker.limited_to(Part::within(self, Bounds::new(scope, &self.house)).into())
    }
}

/// `blanker`, made to show no more of the house than `narrowed` does. It is for when the house that
/// says what lies inside is being read again.
pub fn narrowed_like(blanker: &Blanker, narrowed: &Blanker) -> Blanker {
    narrowed.part.clone().map_or_else(|| blanker.clone(), |part| blanker.limited_to(part))
}

/// A reason or a warning, without the names of the entities that `blanker` hides. Only an agent that
/// sees less than others is not told that it named the tripwire.
pub fn without_hidden_names(blanker: &Blanker, text: &str) -> String {
    blanker.without_hidden(text).into()
}

/// Whether `blanker` shows the area with this id.
pub fn shows_area(blanker: &Blanker, id: &str) -> bool {
    blanker.inside().is_none_or(|inside| inside.has_place(Kind::Area, id))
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
    /// In the list of this domain's actions.
    lists_actions_of: Option<&'static str>,
    /// Under one of [`ID_KEYS`].
    holds_ids: bool,
    /// It is a state's attributes.
    is_attributes: bool,
    /// It is an item of a list.
    is_item: bool,
    /// It is an entry that is kept or left out whole, or it holds such entries.
    holds_entries: bool,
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
    fn limited_to(&self, part: Arc<Part>) -> Self {
        Self { part: Some(part), telltales: None, ..self.clone() }
    }

    fn inside(&self) -> Option<&Inside> {
        self.part.as_ref()?.inside.as_ref()
    }

    /// Whether the entity with this id is left out of answers.
    pub fn hides(&self, entity_id: &str) -> bool {
        let is_unlisted = || {
            self.private.patterns.matches(entity_id)
                || self.inside().is_some_and(|inside| !inside.has_entity(entity_id))
        };
        self.hides_known(entity_id) || (looks_like_an_id(entity_id) && is_unlisted())
    }

    /// As [`Self::hides`], for text that may just as well be a file's or an action's name.
    fn hides_known(&self, text: &str) -> bool {
        self.tripwires.contains(text)
            || self.private.ids.contains(text)
            || self.part.as_ref().is_some_and(|part| part.outside.contains(text))
    }

    /// A JSON answer or event, blanked. `None` if all of it is about a hidden entity or one of
    /// brAIn's notifications. What is not JSON is blanked as text.
    pub fn json<'a>(&self, answer: &'a str, shown: Shown) -> Option<Cow<'a, str>> {
        let top = Place {
            shown,
            depth: 0,
            is_secret: false,
            is_concealed: false,
            is_secret_field: false,
            lists_actions_of: None,
            holds_ids: false,
            is_attributes: false,
            is_item: false,
            holds_entries: match shown {
                Shown::Entries => self.inside().is_some(),
                Shown::Runs => self.private.is_set(),
                _ => false,
            },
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
        let text = without_shapes(answer);
        match shown {
            Shown::Runs if self.private.is_set() => {
                let lines = text.split_inclusive('\n').filter(|it| !self.private.are_read_in(it));
                self.known.taken_from(lines.collect::<String>().into())
            }
            Shown::Config | Shown::Runs => self.known.taken_from(text),
            Shown::States | Shown::Entries => match self.without_hidden(&text) {
                Cow::Owned(changed) => changed.into(),
                Cow::Borrowed(_) => text,
            },
        }
    }

    fn without_hidden<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let is_hidden = |id: &str| match self.part {
            Some(_) => self.hides_known(id),
            None => self.private.ids.contains(id),
        };
        if self.part.is_none() && self.private.ids.is_empty() {
            return text.into();
        }
        let mut out = String::new();
        let mut done = 0;
        for at in id_ranges(text) {
            if let Some(before) = text.get(done..at.start)
                && text.get(at.clone()).is_some_and(|id| is_hidden(&lower(id)))
            {
                out.extend([before, "something"]);
                done = at.end;
            }
        }
        if done == 0 { text.into() } else { (out + text.get(done..).unwrap_or_default()).into() }
    }

    fn is_plain(&self, json: &str, place: Place) -> bool {
        let must_read = (place.shown.quotes_config() && self.known.may_be_in(json))
            || place.is_secret
            || place.is_concealed
            || place.is_secret_field
            || place.holds_entries;
        !must_read && self.telltales.as_ref().is_some_and(|signs| !signs.is_match(json))
    }

    /// Adds a value to `out`. `None` if it is to be left out, and then the caller takes it back.
    fn value(&self, json: &str, place: Place, out: &mut String) -> Option<()> {
        let inner = Place { depth: place.depth + 1, ..place };
        let is_known = || place.shown.quotes_config() && self.known.has(json);
        match json.as_bytes().first() {
            _ if self.is_plain(json, place) => *out += json,
            _ if place.depth > MAX_DEPTH => *out += &quoted(BLANK),
            Some(b'{') if let Ok(entries) = serde_json::from_str(json) => {
                let holds_entries = place.holds_entries && is_envelope(&entries, place.depth);
                if place.holds_entries && !holds_entries {
                    self.keeps_entry(json, &entries, place.shown).then_some(())?;
                }
                self.object(&entries, Place { holds_entries, ..inner }, out)?
            }
            Some(b'[') if let Ok(items) = serde_json::from_str::<Vec<_>>(json) => {
                self.array(&items, inner, out)?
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
        let is_hidden = if place.holds_ids { self.hides(text) } else { self.hides_known(text) };
        match place.shown {
            Shown::States | Shown::Entries if text.starts_with(ONE_TIME_PREFIX) || is_hidden => {
                None
            }
            _ if place.is_secret && !holds_no_secret(text) => Some(quoted(BLANK)),
            shown => Some(quoted(&self.text(text, shown))),
        }
    }

    fn keeps_entry(&self, json: &str, entry: &Entries<'_>, shown: Shown) -> bool {
        let (Shown::Entries, Some(inside)) = (shown, self.inside()) else {
            return !self.private.are_read_in(json);
        };
        let field = |key: &str| text_of(entry.get(key)?);
        let entity = if entry.contains_key("event_type") {
            entry.get("data").and_then(|data| entity_of(data))
        } else {
            field("entity_id").or_else(|| field("statistic_id"))
        };
        let places = [
            ("id", Kind::Device),
            ("area_id", Kind::Area),
            ("floor_id", Kind::Floor),
            ("label_id", Kind::Label),
        ];
        let place = places.into_iter().find_map(|(key, kind)| Some((kind, field(key)?)));
        match (entity, place) {
            (Some(id), _) => looks_like_an_id(&id) && !self.hides(&id),
            (None, Some((kind, id))) => inside.has_place(kind, &id),
            (None, None) => false,
        }
    }

    /// Whether it is a call on a hidden entity, whose data says what that is set to.
    fn is_hidden_call(&self, entries: &Entries<'_>) -> bool {
        let Some(data) = entries.get("service_data").map(|data| lower(data.get())) else {
            return false;
        };
        // This action gives a tracker's place, and does not name it by its entity id.
        let places_a_tracker = entries.get("service").is_some_and(|it| it.get() == "\"see\"");
        (places_a_tracker && self.private.is_set())
            || id_ranges(&data).any(|at| data.get(at).is_some_and(|id| self.hides_known(id)))
    }

    /// `None` for the history of a hidden entity.
    fn array(&self, items: &[&RawValue], mut place: Place, out: &mut String) -> Option<()> {
        // In a short history, only the first item says which entity it is.
        let first = items.first().filter(|_| place.is_item || !self.concealed.is_empty());
        if let Some(first) = first.and_then(|first| entity_of(first)) {
            if place.is_item && !place.shown.quotes_config() && self.hides(&first) {
                return None;
            }
            place.is_concealed |= self.concealed.contains(&*first)
                && items.get(1).is_some_and(|second| entity_of(second).is_none());
        }
        let place = Place { is_item: true, is_attributes: false, ..place };
        out.push('[');
        for item in items {
            let start = out.len();
            match self.value(item.get(), place, out) {
                Some(()) => out.push(','),
                None => out.truncate(start),
            }
        }
        close(out, ']');
        Some(())
    }

    /// `None` if a part of it is hidden, since the rest is then about the same thing.
    fn object(&self, entries: &Entries<'_>, place: Place, out: &mut String) -> Option<()> {
        let field = |key: &str| text_of(entries.get(key)?);
        let hides = !place.shown.quotes_config();
        let is_listed = || field("id").is_some_and(|key| self.hidden_keys.contains(&*key));
        if hides && (is_listed() || self.is_hidden_call(entries)) {
            return None;
        }
        // An entry of the logbook also tells of what caused it.
        let hides_cause = hides
            && field("context_entity_id").map_or(self.inside().is_some(), |id| self.hides(&id));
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
            let is_hidden = match place.lists_actions_of.zip(self.part.as_ref()) {
                Some((domain, part)) => part.actions.contains(&*format!("{domain}.{key}")),
                None => self.hides(key) || (hides_cause && key.starts_with("context_")),
            };
            if hides && is_hidden {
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
            let listed = if key == "services" { field("domain") } else { None };
            let listed = listed.as_deref().unwrap_or(key);
            let inner = Place {
                is_secret,
                is_concealed,
                is_secret_field,
                lists_actions_of: ["script", "notify"].into_iter().find(|domain| *domain == listed),
                holds_ids: ID_KEYS.contains(&key.as_str()),
                // Nearer to the top, `a` holds the entities that a subscription adds.
                is_attributes: key == "attributes" || (key == "a" && place.depth > 2),
                is_item: false,
                holds_entries: place.holds_entries && ENTRY_KEYS.contains(&key.as_str()),
                ..place
            };
            let before_key = out.len();
            // Home Assistant reads a template's output as a map if it can, so a key may hold a token.
            out.extend([&quoted(&without_shapes(key)), ":"]);
            let start = out.len();
            if self.value(value.get(), inner, out).is_none() {
                // One attribute or one entity's entry that names it does not hide its neighbours.
                if place.is_attributes || key.ends_with("_entity_id") {
                    out.truncate(before_key);
                    continue;
                }
                (inner.is_attributes || key.contains('.')).then_some(())?;
                out.replace_range(start.., "{}");
            }
            // An update with nothing left in it would still say when the hidden entity changed.
            let is_emptied = matches!(out.get(start..), Some("{}" | "[]")) && value.get().len() > 2;
            if is_emptied
                && place.depth == 2
                && entries.len() == 1
                && UPDATE_KEYS.contains(&key.as_str())
            {
                return None;
            }
            out.push(',');
        }
        close(out, '}');
        Some(())
    }
}

/// Whether an object only carries entries, as a WebSocket message does, and is none itself.
fn is_envelope(entries: &Entries<'_>, depth: usize) -> bool {
    let has_list = entries.contains_key("events") || entries.contains_key("issues");
    !entries.contains_key("event_type") && (depth == 0 || (depth == 1 && has_list))
}

fn entity_of(object: &RawValue) -> Option<String> {
    text_of(serde_json::from_str::<Entries<'_>>(object.get()).ok()?.get("entity_id")?)
}

fn close(out: &mut String, bracket: char) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}
