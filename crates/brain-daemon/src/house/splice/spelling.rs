//! Keeping the owner's own spelling of whatever does not change.
//!
//! A change comes in the settings' tidy form, where `Lock.Front_Door` is in lower case and `7am` is
//! `07:00`. Two values are the same here if the settings read them alike.

use brain_policy::{Settings, SettingsError};
use serde_json::{Map, Value};

use super::writing::in_flow;

/// What a file that holds `written` should hold after the `changes`.
pub(super) fn respelled(
    written: &Map<String, Value>,
    changes: &Map<String, Value>,
) -> Result<Map<String, Value>, SettingsError> {
    let mut all = written.clone();
    for (key, wanted) in changes {
        let setting = Setting(key);
        let old = written.get(key).unwrap_or(&Value::Null);
        if Some(setting.read(wanted)?) == setting.meaning(old) {
            continue;
        }
        let new = match wanted {
            Value::Array(items) => setting.list(old, items),
            _ => setting.map(old, wanted),
        };
        all.insert(key.clone(), new);
    }
    Ok(all)
}

/// One top-level setting, by its key.
struct Setting<'a>(&'a str);

impl Setting<'_> {
    fn read(&self, value: &Value) -> Result<Settings, SettingsError> {
        Settings::from_yaml(&format!("{}: {}", self.0, in_flow(value)))
    }

    /// A list's item can be read alone too, as a list of one.
    fn meaning(&self, value: &Value) -> Option<Settings> {
        self.read(value).ok()
    }

    /// What tells an item from the others. A schedule is still the same one at another time.
    fn identity(&self, item: &Value) -> Option<Settings> {
        let mut meaning = self.meaning(item)?;
        for schedule in &mut meaning.schedules {
            *schedule = Settings::default().schedule(schedule.run);
        }
        Some(meaning)
    }

    fn is_rules(&self) -> bool {
        self.0 == "house_rules"
    }

    /// `wanted`, with each key as it is written, or left out, wherever that means the same.
    fn map(&self, written: &Value, wanted: &Value) -> Value {
        let Some(mut new) = wanted.as_object().cloned() else { return wanted.clone() };
        let meaning = self.meaning(wanted);
        let old_keys = written.as_object().into_iter().flat_map(Map::keys);
        let keys: Vec<_> = new.keys().chain(old_keys).cloned().collect();
        for key in keys {
            let mut tried = new.clone();
            match written.get(&key) {
                Some(old) => tried.insert(key, old.clone()),
                None => tried.shift_remove(&key),
            };
            if self.meaning(&tried.clone().into()) == meaning {
                new = tried;
            }
        }
        new.into()
    }

    /// The items of a list, which may be written as text or as its only item.
    fn items_of(&self, written: &Value) -> Vec<Value> {
        match written {
            Value::Null => Vec::new(),
            Value::Array(items) => items.clone(),
            Value::String(text) if self.is_rules() => {
                text.lines().map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect()
            }
            Value::String(_) => self.parts_of(written),
            item => vec![item.clone()],
        }
    }

    /// The ids in an item such as `lock.a, lock.b`. Any other item is its own only part.
    fn parts_of(&self, item: &Value) -> Vec<Value> {
        let text = item.as_str().unwrap_or_default();
        let separates = |it: char| it.is_whitespace() || (it == ',' && !text.contains('{'));
        let parts: Vec<_> =
            text.split(separates).filter(|it| !it.is_empty()).map(Value::from).collect();
        if parts.len() > 1 && self.meaning(&parts.clone().into()) == self.meaning(item) {
            return parts;
        }
        vec![item.clone()]
    }

    /// `wanted`, in the order and the spelling of `written`. Only the rules have an order that counts.
    fn list(&self, written: &Value, wanted: &[Value]) -> Value {
        let mut unplaced: Vec<_> =
            wanted.iter().enumerate().map(|(rank, it)| (rank, self.identity(it), it)).collect();
        // Each item comes with its place in `wanted`, unless it is an empty one.
        let mut items: Vec<(Option<usize>, Value)> = Vec::new();
        let mut last = None;
        for item in self.items_of(written) {
            if self.meaning(&item) == Some(Settings::default()) {
                items.push((None, item));
                continue;
            }
            let parts = self.parts_of(&item);
            let mut kept = Vec::new();
            for part in &parts {
                let identity = self.identity(part);
                let Some(place) = unplaced.iter().position(|(rank, its, _)| {
                    *its == identity && (!self.is_rules() || Some(*rank) > last)
                }) else {
                    continue;
                };
                let (rank, _, new) = unplaced.remove(place);
                last = Some(rank);
                let is_same = self.meaning(part) == self.meaning(new);
                kept.push(if is_same { part.clone() } else { self.map(part, new) });
            }
            match kept.as_slice() {
                [] => {}
                _ if kept == parts => items.push((last, item)),
                [only] => items.push((last, only.clone())),
                ids => items.push((last, joined(ids))),
            }
        }
        for (rank, _, new) in unplaced {
            let next = items.iter().position(|(other, _)| self.is_rules() && *other > Some(rank));
            items.insert(next.unwrap_or(items.len()), (Some(rank), self.map(&Value::Null, new)));
        }
        let items: Vec<_> = items.into_iter().map(|(_, item)| item).collect();
        match items.as_slice() {
            [only] if written.is_object() && only.is_object() => only.clone(),
            _ => items.into(),
        }
    }
}

/// Several ids as one item. Beside a glob's braces, a comma would not part them.
fn joined(ids: &[Value]) -> Value {
    let ids: Vec<_> = ids.iter().filter_map(Value::as_str).collect();
    ids.join(if ids.iter().any(|id| id.contains('{')) { " " } else { ", " }).into()
}
