//! A script, an automation or a scene that is saved through an editor's API. It is judged as the
//! same edit to its file would be.

use serde_json::{Map, Value};

use super::local::refuse;
use super::{Gate, Ruling};
use crate::action::Request;
use crate::blank::{BLANK, Blanker, Shown};
use crate::house::EntityNode;
use crate::json::{each_text, list};
use crate::reach::{Cause, Effect, Reach, Role, Unknown};
use crate::template::is_template;

fn has_text(value: &Value, test: impl Fn(&str) -> bool) -> bool {
    let mut found = false;
    each_text(value, "", &mut |_, text| found |= test(text));
    found
}

fn has_blank(value: &Value) -> bool {
    has_text(value, |text| text.contains(BLANK))
}

/// The texts of `config` that `other` does not have as often, one to a line.
fn texts_beyond(config: Option<&Value>, other: Option<&Value>) -> String {
    let texts = |config: Option<&Value>| {
        let mut all = Vec::new();
        each_text(config.unwrap_or(&Value::Null), "", &mut |_, text| {
            all.extend(text.lines().map(str::to_owned))
        });
        all
    };
    let mut beyond = texts(config);
    for text in texts(other) {
        if let Some(at) = beyond.iter().position(|own| *own == text) {
            beyond.swap_remove(at);
        }
    }
    beyond.join("\n")
}

/// `new` with each blanked secret filled in from `old`. Returns `None` if a secret would move to
/// another trigger, step or setting, or if a template is new, since that could read the secret.
fn refilled(new: &Value, old: &Value, blanker: &Blanker) -> Option<Value> {
    let mut whole = Map::new();
    for (key, value) in new.as_object()? {
        // The editor writes `triggers` where the file may have `trigger`.
        let is_it = |own: &&String| own.trim_end_matches('s') == key.trim_end_matches('s');
        let stored = old.as_object()?.iter().find(|(own, _)| is_it(own)).map(|(_, stored)| stored);
        let mut unused: Vec<_> = list(stored).iter().collect();
        let mut refill = |item: &Value| {
            let as_shown = |stored: &Value| {
                let entry = Value::from_iter([(key.clone(), stored.clone())]).to_string();
                let shown: Value =
                    serde_json::from_str(&blanker.json(&entry, Shown::Config)?).ok()?;
                shown.get(key).cloned()
            };
            match unused
                .iter()
                .position(|stored| *stored == item || as_shown(stored).as_ref() == Some(item))
            {
                Some(at) => Some(unused.remove(at).clone()),
                None => (!has_blank(item) && !has_text(item, is_template)).then(|| item.clone()),
            }
        };
        let value = match value {
            Value::Array(items) => items.iter().map(refill).collect::<Option<_>>()?,
            single => refill(single)?,
        };
        whole.insert(key.clone(), value);
    }
    Some(whole.into())
}

impl Gate {
    /// The same request with the secrets in place of its blanks, if it has any and they can be
    /// filled.
    pub(super) fn with_secrets(&self, request: &Request) -> Option<Request> {
        let Request::Save { domain, key, config: Some(config) } = request else { return None };
        let old = self.house.saved_as(domain, key).filter(|_| has_blank(config))?;
        let config = refilled(config, old.record.config.as_ref()?, &self.blanker())?;
        Some(Request::Save { domain: domain.clone(), key: key.clone(), config: Some(config) })
    }

    /// Applies the floors to a save. On entry, `reach` holds all that the old and new versions do.
    /// On return, it holds only what is new.
    pub(super) fn save_floors(
        &self,
        (domain, key): (&str, &str),
        config: Option<&Value>,
        reach: &mut Reach,
    ) -> Option<Ruling> {
        if config.is_some_and(has_blank) {
            let fact =
                format!("It holds {BLANK}, which stands for a secret that agents are not shown.");
            let advice = "brAIn puts a secret back only into a trigger or a step that is saved just \
                as it was read, and only if no template is added or changed. The owner can make \
                this change in Home Assistant.";
            let why = "Saving this would lose or move a secret, which agents are not shown.";
            return Some(refuse(fact, advice).for_owner(why));
        }
        let old = self.house.saved_as(domain, key);
        let old_config = old.and_then(|old| old.record.config.as_ref());
        // A blueprint's steps are not in the request, so the two versions can't be compared.
        let is_readable = config.is_none_or(|config| config.get("use_blueprint").is_none());
        if !self.guards_anything() || !is_readable || (old.is_some() && old_config.is_none()) {
            return None;
        }
        let before = self.distrusting(self.house.clone());
        let (id, house) = self.house.with_saved(domain, key, config);
        let after = self.distrusting(house.into());
        if let Some(old) = old {
            before.keep_what_is_new(old, reach);
        }
        let changed = [texts_beyond(config, old_config), texts_beyond(old_config, config)];
        self.add_mentions(&changed.join("\n"), "edit", reach);
        Self::compare([&id, &id], [&before, &after], &self.house, reach)
    }

    /// Takes out of `reach` what `old` does already.
    fn keep_what_is_new(&self, old: &EntityNode, reach: &mut Reach) {
        let mut known = Reach::default();
        let config = old.record.config.clone();
        let key = old.record.unique_id.as_deref().unwrap_or(crate::ids::object_of(&old.id));
        if config.is_some() {
            known = self.reach_of(&Request::Save {
                domain: old.domain.clone(),
                key: key.into(),
                config,
            });
        }
        let is_new = |effect: &Effect| {
            let is_same = |it: &Effect| {
                (&it.entity_id, &it.command, &it.route)
                    == (&effect.entity_id, &effect.command, &effect.route)
            };
            effect.route.cause != Cause::SwitchedOff && !known.effects.iter().any(is_same)
        };
        reach.effects.retain(|effect| effect.role == Role::Named || is_new(effect));
        let is_known = |step: &Unknown| {
            known.unknown.iter().any(|it| (&it.step, &it.data) == (&step.step, &step.data))
        };
        reach.unknown.retain(|step| step.route.cause != Cause::SwitchedOff && !is_known(step));
    }
}
