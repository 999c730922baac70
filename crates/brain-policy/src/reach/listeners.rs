//! Whether a trigger fires: `Some(true)` if it surely does, `None` if it may.

use super::Walk;
use super::changes::Change;
use crate::house::setup_scope;
use crate::ids;
use crate::script::{On, Routine, StateFilter, Trigger, is_among, is_true};
use crate::value::{self, Fields, Val, not};

impl Walk<'_> {
    pub(super) fn hears_change(
        &mut self,
        trigger: &Trigger,
        routine: Option<&Routine>,
        change: &Change,
    ) -> Option<bool> {
        match &trigger.on {
            On::Change { filter, .. } => passes(filter, change),
            On::Template(template, _) => {
                (self.renderer.changed, self.renderer.wary) = (change.overlay(), false);
                let scope = setup_scope(routine, &mut self.renderer);
                template.render(&mut self.renderer, &scope).agreed(is_true)
            }
            On::Anything => None,
            On::Event { .. } | On::Nothing => Some(false),
        }
    }

    /// For a trigger that listens for this event's name.
    pub(super) fn hears_event(
        &mut self,
        trigger: &Trigger,
        routine: Option<&Routine>,
        data: &Fields,
    ) -> Option<bool> {
        match &trigger.on {
            On::Event { data: wanted, .. } => {
                (self.renderer.changed, self.renderer.wary) = (None, false);
                let scope = setup_scope(routine, &mut self.renderer);
                includes(data, &wanted.render(&mut self.renderer, &scope).fields())
            }
            On::Anything => None,
            _ => Some(false),
        }
    }
}

pub(super) fn includes(data: &Fields, wanted: &Fields) -> Option<bool> {
    let each = wanted.iter().map(|(key, wanted)| {
        data.get(key).agreed(|given| match (given, wanted) {
            (Val::Undefined, _) => Some(false),
            (Val::Map(given), Val::Map(wanted)) => includes(given, wanted),
            // On its way to the bus, one id may become a list of one, or the reverse.
            (Val::Text(_) | Val::List(_), Val::List(_)) | (Val::List(_), Val::Text(_)) => {
                share_text(given, wanted).then_some(()).map_or(Some(false), |()| None)
            }
            _ => given.equals(wanted),
        })
    });
    value::all(each.chain(wanted.open.then_some(None)))
}

fn share_text(a: &Val, b: &Val) -> bool {
    let texts = |value: &Val| -> Option<Vec<_>> {
        let items = value.items().unwrap_or(value.alternatives()).iter();
        items.map(|item| Some(ids::split(&item.printed()?).collect::<Vec<_>>())).collect()
    };
    let (Some(a), Some(b)) = (texts(a), texts(b)) else { return true };
    a.concat().iter().any(|text| b.concat().contains(text)) || a.is_empty() && b.is_empty()
}

fn passes(filter: &StateFilter, change: &Change) -> Option<bool> {
    let new = match &filter.attribute {
        Some(attribute) => attribute_after(change, attribute),
        None if change.state == Val::Undefined && !filter.needs_new_value => return None,
        None => change.state.clone(),
    };
    if new == Val::Undefined {
        return Some(false);
    }
    let was_unavailable = |state: &Val| change.commanded && state.as_text() == Some("unavailable");
    let from = filter.from.as_ref().and_then(Val::items).map(|states| {
        let earlier =
            states.iter().filter(|old| old.equals(&new) != Some(true) && !was_unavailable(old));
        value::any(earlier.map(|old| are_opposites(old, &new).then_some(true)))
    });
    let not_from = filter.not_from.as_ref().and_then(Val::items).map(|states| {
        states
            .iter()
            .all(|old| matches!(old.as_text(), Some("unavailable" | "unknown")))
            .then_some(true)
    });
    let answers = [
        filter.to.as_ref().map(|states| is_among(&new, states)),
        filter.not_to.as_ref().map(|states| not(is_among(&new, states))),
        filter.range.map(|range| range.holds(&new)),
        from,
        not_from,
        (new == Val::Any).then_some(None),
    ];
    value::all(answers.into_iter().flatten())
}

fn are_opposites(old: &Val, new: &Val) -> bool {
    matches!((old.as_text(), new.as_text()), (Some("on"), Some("off")) | (Some("off"), Some("on")))
}

fn attribute_after(change: &Change, attribute: &str) -> Val {
    match attribute {
        _ if let Some(value) = change.data.listed(attribute) => value.clone(),
        _ if !change.commanded || change.derived => Val::Any,
        "current_temperature" | "current_humidity" | "battery_level" => Val::Undefined,
        "brightness" if change.state.as_text() == Some("off") => Val::Null,
        _ => Val::Any,
    }
}
