//! Saves, reads, and the commands and routes that administer Home Assistant. `commands.txt` has the
//! phrases.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::Plain;
use super::kinds::{Noun, integration};
use super::phrases::{Phrases, filled};
use super::text::{self, listed, lower_first, name, named, spaced};
use super::values::MAX_LISTED;
use crate::action::{ApiRequest, Request, Wire};
use crate::inventory::is_helper_platform;
use crate::json::first;

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| Phrases::read(include_str!("commands.txt")));

/// What an update of a registry's entry does with each field. `{it}` is the entry.
const CHANGES: &[(&str, &str)] = &[
    ("name", "Rename {it} to {name:name} | Reset the name of {it}"),
    ("name_by_user", "Rename {it} to {name_by_user:name} | Reset the name of {it}"),
    ("new_entity_id", "Change the id of {it}[ to {new_entity_id:path}]"),
    ("area_id", "Move {it} to {area_id:room} | Take {it} out of its room"),
    ("floor_id", "Move {it} to {floor_id:floor} | Take {it} off its floor"),
    ("disabled_by", "Disable {it}{disabled_by:given} | Enable {it}"),
    ("hidden_by", "Hide {it}{hidden_by:given} | Stop hiding {it}"),
    ("labels", "Change the labels of {it}"),
    ("aliases", "Change the other names of {it}"),
    ("categories", "Change the category of {it}"),
    ("icon", "Change the icon of {it}"),
    ("device_class", "Show {it} as {device_class:word} | Reset what {it} is shown as"),
];

/// What neither a request nor the house says about the thing that the request is aimed at.
#[derive(Debug, Clone, Copy, Default)]
pub struct Known<'a> {
    /// The integration or the config entry for which its form was opened.
    pub handler: Option<&'a str>,
    /// The present name of what it edits, such as a dashboard's title.
    pub name: Option<&'a str>,
}

/// A command or a route, taken apart.
struct Command<'a> {
    /// A command's type, or a route's path.
    name: &'a str,
    method: Option<&'a str>,
    fields: &'a Map<String, Value>,
    known: Known<'a>,
}

impl Command<'_> {
    fn phrase(&self) -> Option<&'static str> {
        let with_method = self.method.and_then(|it| PHRASES.get(&format!("{it}:{}", self.name)));
        with_method.or_else(|| PHRASES.get(self.name))
    }

    /// `input_boolean` for `input_boolean/create`.
    fn family(&self) -> &str {
        self.name.trim_start_matches("/api/").split('/').next().unwrap_or_default()
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }
}

impl Plain<'_> {
    pub(super) fn command(self, request: &ApiRequest, known: Known<'_>) -> String {
        let no_fields = Map::new();
        let command = match &request.wire {
            Wire::Rest { method, path, body } => Command {
                name: path.split_once('?').map_or(path, |(route, _)| route),
                method: Some(method),
                fields: body.as_object().unwrap_or(&no_fields),
                known,
            },
            Wire::WebSocket(fields) => {
                let name = fields.get("type").and_then(Value::as_str).unwrap_or_default();
                Command { name, method: None, fields, known }
            }
            Wire::Local => Command { name: "", method: None, fields: &no_fields, known },
        };
        let Request::Read(read) = &request.action().0 else {
            let words = command.phrase().and_then(|it| filled(it, &|it| self.slot(it, &command)));
            return words.unwrap_or_else(|| unlisted(&command));
        };
        // A read has phrases of its own, so that a family's phrase never makes it sound like a change.
        let slot = |slot: &str| match slot {
            "read" => {
                let ids = read.entities.iter().filter(|id| self.find(id).is_some());
                self.entities(&ids.map(ToString::to_string).collect::<Vec<_>>(), MAX_LISTED)
            }
            _ => self.slot(slot, &command),
        };
        let words = PHRASES.get(&format!("read:{}", command.name)).and_then(|it| filled(it, &slot));
        words.unwrap_or_else(|| format!("Read from Home Assistant: {}", subject_of(&command)))
    }

    fn slot(self, slot: &str, command: &Command<'_>) -> Option<String> {
        let family = command.family();
        // Only the request that opens a form says what it is for. In a later one, that is an answer.
        let opened = || command.text("handler").filter(|_| command.name.ends_with("/flow"));
        let handler = || command.known.handler.or_else(opened);
        match slot {
            "family" => integration(family),
            "subject" => Some(subject_of(command)),
            "known" => name(command.known.name?),
            "noun" => Some(Noun::of(family, None).word),
            "object" => {
                let key = command.text(&format!("{family}_id"))?;
                let by_name =
                    || named(&Noun::of(family, None).word, command.known.name.unwrap_or(key));
                Some(self.by_key(family, key).map_or_else(by_name, |it| self.marked(it)))
            }
            "new_integration" => integration(handler().filter(|it| !is_helper_platform(it))?),
            "new_helper" => integration(handler().filter(|it| is_helper_platform(it))?),
            "handler" => self.config_entry(handler()?),
            "entry" => self.config_entry(command.name.split("/entry/").nth(1)?.split('/').next()?),
            _ => match slot.strip_prefix("changes ") {
                Some(entry) => self.changes(entry, command),
                None => self.value(slot, command.fields),
            },
        }
    }

    /// Such as `Rename Hall light to Porch and move it to the room Garden`. `entry` is the slot that
    /// gives what is updated.
    fn changes(self, entry: &str, command: &Command<'_>) -> Option<String> {
        let mut it = Some(self.value(entry, command.fields)?);
        let mut others = command.fields.len().saturating_sub(2);
        let mut changes = Vec::new();
        for (field, phrase) in CHANGES {
            if command.fields.contains_key(*field) && entry.split(':').next() != Some(field) {
                let it = it.take().unwrap_or_else(|| "it".into());
                let slot = |slot: &str| match slot {
                    "it" => Some(it.clone()),
                    _ => self.value(slot, command.fields),
                };
                changes.push(lower_first(&filled(phrase, &slot)?));
                others = others.saturating_sub(1);
            }
        }
        match it {
            Some(it) => changes.push(format!("change the settings of {it}")),
            None if others > 0 => changes.push("change other settings".into()),
            None => {}
        }
        Some(listed(&changes))
    }

    /// A save through an editor, or with no `config` a deletion.
    pub(super) fn save(self, domain: &str, key: &str, config: Option<&Value>) -> String {
        let given = config.and_then(|it| first(it, &["alias", "name"])?.as_str());
        let Some(old) = self.by_key(domain, key) else {
            return match config {
                Some(_) => format!("Create {}", named(domain, given.unwrap_or(key))),
                None => format!("Delete {}", named(&format!("unknown {domain}"), key)),
            };
        };
        let verb = if config.is_some() { "Change" } else { "Delete" };
        let old_name =
            old.record.config.as_ref().and_then(|it| first(it, &["alias", "name"])?.as_str());
        let is_new = |given: &&str| ![old_name, old.record.name.as_deref()].contains(&Some(given));
        match given.filter(is_new).and_then(name) {
            Some(new) => format!("{verb} {} and rename it to {new}", self.marked(old)),
            None => format!("{verb} {}", self.marked(old)),
        }
    }
}

pub(super) fn tool(name: &str) -> String {
    let phrase = PHRASES.get(&format!("tool:{name}"));
    phrase.map_or_else(|| format!("Use {}", named("tool", &spaced(name))), Into::into)
}

/// The words of a command's type or a route's path. The parts that are ids or keys are left out.
fn subject_of(command: &Command<'_>) -> String {
    let is_a_word = |part: &&str| part.chars().all(|it| it.is_ascii_lowercase() || it == '_');
    let parts = command.name.trim_start_matches("/api").split('/').filter(is_a_word);
    let limit = if command.method.is_some() { 3 } else { usize::MAX };
    let words: Vec<_> = parts.filter(|part| !part.is_empty()).take(limit).collect();
    text::name(&spaced(&words.join(" "))).unwrap_or_else(|| "something unnamed".into())
}

fn unlisted(command: &Command<'_>) -> String {
    format!("Send Home Assistant a request that brAIn does not know: {}", subject_of(command))
}
