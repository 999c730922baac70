//! Judges a file edit by what it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use smol_str::SmolStr;

use super::local::{ask_owner, refuse};
use super::{Gate, Ruling, wording};
use crate::action::Edit;
use crate::house::{EntityNode, House};
use crate::ids::holds_steps;
use crate::json::first;
use crate::plain::why;
use crate::reach::{Cause, Effect, Reach, Role, Unknown, Walk};
use crate::services::Command;
use crate::value::Fields;

/// Actions whose own details can't decide whether some other step runs.
const SIDE_STEPS: &[&str] =
    &["light", "fan", "media_player", "notify", "tts", "logbook", "persistent_notification"];
const PROSE: &[&str] =
    &["alias", "description", "name", "icon", "note", "metadata", "fields", "friendly_name"];
/// Longer files are compared as sets of lines, because a real diff would take too long.
const MAX_DIFFED_LINES: usize = 20_000;

/// The lines that an edit adds or removes. Line endings and trailing space do not count.
fn changed_lines(edit: &Edit, counted: fn(&str) -> &str) -> String {
    let [before, after] = [&edit.before, &edit.after]
        .map(|text| text.trim_start_matches('\u{feff}').lines().map(counted).collect::<Vec<_>>());
    if before.len().min(after.len()) > MAX_DIFFED_LINES {
        let [before, after] = [before, after].map(BTreeSet::from_iter);
        return before.symmetric_difference(&after).copied().collect::<Vec<_>>().join("\n");
    }
    let diff = TextDiff::from_slices(&before, &after);
    diff.iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Equal)
        .map(|change| change.value())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A line of YAML up to its comment.
fn without_comment(line: &str) -> &str {
    let mut starts = line.match_indices('#').filter_map(|(at, _)| line.get(..at));
    let is_outside_quotes = |before: &str| {
        ['"', '\''].iter().all(|quote| before.matches(*quote).count().is_multiple_of(2))
    };
    let code = starts.find(|before| {
        (before.is_empty() || before.ends_with([' ', '\t'])) && is_outside_quotes(before)
    });
    code.unwrap_or(line).trim_end()
}

/// A configuration without its prose, and without steps such as switching a light.
fn skeleton(config: &Value) -> Value {
    let is_side_step = |step: &&Value| {
        let action = first(step, &["action", "service"]).and_then(Value::as_str);
        action
            .and_then(|name| name.split_once('.'))
            .is_some_and(|(domain, _)| SIDE_STEPS.contains(&domain))
    };
    match config {
        Value::Array(items) => {
            items.iter().filter(|item| !is_side_step(item)).map(skeleton).collect()
        }
        Value::Object(map) => {
            let kept = map
                .iter()
                .filter(|(key, _)| !PROSE.contains(&key.as_str()) && !key.starts_with("light."));
            // These maps are kept whole, because a key such as `name` in them is data and not
            // prose.
            let whole = |key: &str| matches!(key, "data" | "variables" | "event_data");
            Value::Object(
                kept.map(|(key, value)| {
                    (key.clone(), if whole(key) { value.clone() } else { skeleton(value) })
                })
                .collect(),
            )
        }
        plain => plain.clone(),
    }
}

/// What one entity leads to, in one of the two houses.
#[derive(Default)]
struct Leads {
    all: Vec<Effect>,
    barred: Vec<Effect>,
    unknown: Vec<Unknown>,
}

fn is_among(effect: &Effect, others: &[Effect]) -> bool {
    others.iter().any(|other| {
        (&other.entity_id, &other.command, other.route.certain)
            == (&effect.entity_id, &effect.command, effect.route.certain)
    })
}

fn only_in<'a>(these: &'a [Effect], those: &'a [Effect]) -> impl Iterator<Item = &'a Effect> {
    these.iter().filter(|effect| !is_among(effect, those))
}

impl Gate {
    pub(super) fn edit_floors(&self, edit: &Edit, reach: &mut Reach) -> Option<Ruling> {
        let path = &edit.path;
        let mut rulings = vec![self.writing(path)];
        if path.is_yaml() {
            let counted =
                if self.settings.precise_targets { without_comment } else { str::trim_end };
            self.add_mentions(&changed_lines(edit, counted), "edit", reach);
            self.note_buttons(&edit.after, reach);
        }
        match &edit.houses {
            Ok([before, after]) => {
                // Home Assistant saves its registries with a delay, so the folder's copies are
                // refreshed from the live house.
                let refreshes = self.house.is_live() && before.size() + after.size() > 0;
                let gate = |house: &Arc<House>, other: &House| {
                    if refreshes {
                        self.distrusting(house.refreshed(other, &self.house).into())
                    } else {
                        self.distrusting(house.clone())
                    }
                };
                let (before, after) = (gate(before, after), gate(after, before));
                rulings.push(self.added_code(&before.house, &after.house));
                for id in changed_entities(&before.house, &after.house) {
                    let ids = [
                        id_in(&before.house, id, &after.house),
                        id_in(&after.house, id, &before.house),
                    ];
                    rulings.push(Self::compare(ids, [&before, &after], &self.house, reach));
                    reach.rewritten.extend(rewriting(ids, [&before.house, &after.house]));
                }
            }
            Err(cause)
                if (edit.obscures || (path.is_yaml() && path.in_config))
                    && (self.protection.is_set() || self.rules.any_understood()) =>
            {
                let fact = format!("What this edit to {path} would change can't be worked out");
                // The cause can quote a line of the file, and with it a secret.
                rulings.push(Some(ask_owner(format!("{fact}: {cause}.")).for_owner(fact + ".")));
            }
            Err(_) => {}
        }
        Ruling::gravest(rulings)
    }

    /// A dashboard's button that calls an action on an entity does more than mention it.
    fn note_buttons(&self, yaml: &str, reach: &mut Reach) {
        if !reach.effects.iter().any(Effect::is_a_mention) || !yaml.contains("tap_action") {
            return;
        }
        let tree = serde_yaml::from_str::<serde_yaml::Value>(yaml.trim_start_matches('\u{feff}'));
        let dashboard = tree.ok().and_then(|tree| serde_json::to_value(tree).ok());
        let acted_on = Walk::new(self).acted_on_by_cards(&dashboard.unwrap_or_default());
        for effect in reach.effects.iter_mut().filter(|effect| effect.is_a_mention()) {
            if acted_on.iter().any(|subject| subject.id == effect.entity_id) {
                effect.command = Command::new("config", "edit", Fields::default());
            }
        }
    }

    fn added_code(&self, before: &House, after: &House) -> Option<Ruling> {
        let (name, _) =
            after.code().iter().find(|(name, config)| before.code().get(*name) != Some(config))?;
        if !self.protection.is_set() {
            return None;
        }
        Some(ask_owner(format!(
            "This edit adds or changes `{name}`, which runs as code or decides who may sign in."
        )))
    }

    fn leads(&self, id: &str) -> Leads {
        let mut leads = Leads::default();
        let attempts = self
            .house
            .entity_node(id)
            .filter(|entity| entity.record.config.is_some() || !entity.record.links.is_empty())
            .map(|entity| self.attempts_on(entity));
        for attempt in attempts.into_iter().flatten() {
            let reach = self.reach_from(&attempt.start);
            let effects = reach.effects.into_iter().filter(|effect| effect.role != Role::Named);
            for effect in effects.filter(|effect| effect.role != Role::Observed) {
                if self.touches(&effect)
                    || (effect.route.certain && self.tripwire.covers(&effect, &self.house))
                {
                    leads.barred.push(effect.clone());
                }
                if effect.entity_id != id {
                    leads.all.push(effect);
                }
            }
            let matters = |step: &Unknown| {
                step.route.cause == Cause::Direct
                    && (self.delegates_to_agent(step)
                        || (self.protection.is_set()
                            && self.protection.within(&step.bound, &self.house).next().is_some()))
            };
            leads.unknown.extend(reach.unknown.into_iter().filter(matters));
        }
        leads
    }

    /// Compares what an entity leads to before and after an edit. New effects are added to `reach`,
    /// with the node numbers of the `running` house.
    pub(super) fn compare(
        [old_id, id]: [&str; 2],
        [before, after]: [&Self; 2],
        running: &House,
        reach: &mut Reach,
    ) -> Option<Ruling> {
        let old = before.leads(old_id);
        let new = after.leads(id);
        // New effects are added for the house rules to check. They may happen at any time, so they
        // get an unknown delay.
        for effect in only_in(&new.all, &old.all).filter(|effect| !is_among(effect, &new.barred)) {
            let mut effect = Effect {
                node: running.entity_node(&effect.entity_id).map(|entity| entity.node),
                ..effect.clone()
            };
            effect.route.delay(None);
            effect.route.is_edit = true;
            reach.effects.push(effect);
        }
        let configs = [(before, old_id), (after, id)].map(|(gate, id)| {
            let entity = gate.house.entity_node(id)?;
            let mut config = skeleton(entity.record.config.as_ref()?);
            let imported = Value::from(imported_by(entity, &gate.house));
            if let Some(config) = config.as_object_mut() {
                config.insert("imported".into(), imported);
            }
            Some(config)
        });
        Ruling::gravest([
            changed_ways(&old, &new, reach),
            changed_workings(id, &configs, &old, &new),
        ])
    }
}

/// Whether an edit deletes an entity that was defined, or changes its steps.
fn rewriting(
    [old_id, id]: [&str; 2],
    [before, after]: [&House; 2],
) -> Option<(SmolStr, &'static str)> {
    let old = before.entity_node(old_id).filter(|old| old.record.config.is_some())?;
    match after.entity_node(id).and_then(|new| new.record.config.as_ref()) {
        None => Some((old.id.clone(), "delete")),
        new => (holds_steps(&old.domain) && new != old.record.config.as_ref())
            .then(|| (old.id.clone(), "edit")),
    }
}

/// What to say if a way to a protected entity is there only before the edit, or only after.
fn changed_ways(old: &Leads, new: &Leads, reach: &mut Reach) -> Option<Ruling> {
    let added = only_in(&new.barred, &old.barred).map(|effect| ("adds", effect));
    let differences =
        added.chain(only_in(&old.barred, &new.barred).map(|effect| ("removes", effect)));
    let (does, effect) = differences.min_by_key(|(_, effect)| effect.certainty())?;
    reach.edited.push(effect.clone());
    let sentence = |way| format!("This edit {does} a way to act on a protected entity: {way}.");
    Some(by_certainty(effect.route.certain, effect, sentence))
}

/// What to say if something that can reach a protected entity now runs differently.
fn changed_workings(
    id: &str,
    [old_config, new_config]: &[Option<Value>; 2],
    old: &Leads,
    new: &Leads,
) -> Option<Ruling> {
    let new_step =
        new.unknown.iter().find(|step| !old.unknown.iter().any(|known| known.step == step.step));
    if old_config == new_config && new_step.is_none() {
        return None;
    }
    if let Some(effect) = new.barred.iter().min_by_key(|effect| effect.certainty()) {
        let keys = ["triggers", "trigger", "conditions", "condition", "initial_state"];
        let starts = |config: &Option<Value>| {
            config.as_ref().map(|config| keys.map(|key| config.get(key).cloned()))
        };
        let sentence =
            |way| format!("This edit changes when or whether {way}, which is protected.");
        let is_certain = effect.route.certain && starts(old_config) != starts(new_config);
        return Some(by_certainty(is_certain, effect, sentence));
    }
    let step = new_step.or(new.unknown.first())?;
    Some(ask_owner(format!(
        "This edit gives {id} a step that brAIn can't see into, or changes its use: {} ({}).",
        step.step, step.why
    )))
}

/// `sentence` makes the reason from the words for `effect`.
fn by_certainty(certain: bool, effect: &Effect, sentence: impl Fn(String) -> String) -> Ruling {
    let fact = sentence(wording::describe(effect));
    let ruling =
        if certain { refuse(fact, "Only the owner can make it.") } else { ask_owner(fact) };
    ruling.for_owner(sentence(why::clause(effect)))
}

/// The id that `house` has for what `other` calls `id`. An automation that is not in the registry
/// yet gets its id from its alias, which an edit may change.
fn id_in<'h>(house: &'h House, id: &'h str, other: &House) -> &'h str {
    let is_defined =
        |house: &House, id| house.entity_node(id).is_some_and(|it: &EntityNode| !it.inferred);
    let key =
        other.entity_node(id).filter(|it| it.domain == "automation" && !is_defined(house, id));
    let key = key.and_then(|automation| automation.record.unique_id.as_ref());
    let twin = house
        .in_domain("automation")
        .find(|it| key.is_some() && it.record.unique_id.as_ref() == key);
    twin.map_or(id, |twin| twin.id.as_str())
}

fn changed_entities<'h>(before: &'h House, after: &'h House) -> BTreeSet<&'h str> {
    let macros_differ = !before.macro_files().eq(after.macro_files());
    let differs = |entity: &EntityNode, own: &House, other: &House| {
        let twin = other.entity_node(&entity.id);
        twin.and_then(|twin| twin.record.config.as_ref()) != entity.record.config.as_ref()
            || twin.map_or(&[][..], |twin| &twin.record.links) != entity.record.links
            || (macros_differ && imported_by(entity, own) != imported_by(entity, other))
    };
    let changed = before
        .entity_nodes()
        .filter(|entity| differs(entity, before, after))
        .chain(after.entity_nodes().filter(|entity| differs(entity, after, before)));
    changed.map(|entity| entity.id.as_str()).collect()
}

/// The text of each file in `custom_templates` that `entity` imports, itself or through another.
fn imported_by(entity: &EntityNode, house: &House) -> Vec<String> {
    let mut texts = vec![entity.record.config.as_ref().map(Value::to_string).unwrap_or_default()];
    let mut files: Vec<_> = house.macro_files().collect();
    while let Some(at) =
        files.iter().position(|(name, _)| texts.iter().any(|text| text.contains(name)))
    {
        texts.push(files.remove(at).1.to_owned());
    }
    texts.split_off(1)
}
