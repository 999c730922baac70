//! Finds the entities whose state is a password, or is handed to a lock or an alarm as its code.

use petgraph::graph::NodeIndex;

use super::{Watch, Wiring};
use crate::blank::is_secret_key;
use crate::change::Change;
use crate::house::{Behavior, EntityNode, House};
use crate::reach::Route;
use crate::reach::interpreter::{Act, Interpreter, Probe};
use crate::value::{Fields, Val};

/// A helper is given this value, to see where it turns up.
const MARKER: &str = "918273645";
const HOLDERS: [&str; 4] = ["input_text", "text", "input_number", "number"];
const CODE_WORDS: [&str; 4] = ["pin", "code", "usercode", "passcode"];

pub(super) fn concealed(
    house: &House,
    wiring: &Wiring,
    interpreter: &mut Interpreter<'_>,
) -> Vec<NodeIndex> {
    let mut acts = wiring.summaries.values().flat_map(|summary| &summary.acts);
    let takes_codes =
        acts.any(|(act, _)| has_code(act, &|code| code.printed().is_none() || *code == "".into()));
    let holders = HOLDERS.iter().flat_map(|domain| house.in_domain(domain));
    let found = holders.filter(|holder| {
        holder.record.concealed
            || is_a_lock_managers(holder, house, wiring)
            || (takes_codes && reaches_a_code(holder, house, wiring, interpreter))
    });
    found.map(|holder| holder.node).collect()
}

/// Whether a code in the data of a step passes `test`.
fn has_code(act: &Act, test: &dyn Fn(&Val) -> bool) -> bool {
    fn among(fields: &Fields, test: &dyn Fn(&Val) -> bool) -> bool {
        fields.iter().any(|(key, value)| match value {
            Val::Map(inner) => among(inner, test),
            value => is_secret_key(key) && test(value),
        })
    }
    match act {
        Act::Call { data, .. } | Act::Device { config: data, .. } => among(data, test),
        _ => false,
    }
}

fn reaches_a_code(
    holder: &EntityNode,
    house: &House,
    wiring: &Wiring,
    interpreter: &mut Interpreter<'_>,
) -> bool {
    let marked = Change::to(holder.into(), MARKER.into());
    let shows = |code: &Val| {
        code.printed().map_or(is_named_as_a_code(holder), |code| code.contains(MARKER))
    };
    let watchers = wiring.own_watchers(&holder.id).chain(wiring.wide_watchers(&holder.id));
    let readers = watchers.filter(|watcher| watcher.watch != Watch::Follows);
    readers.filter_map(|watcher| house.at(watcher.node)).any(|reader| {
        let summary =
            wiring.summary(reader).filter(|it| !it.is_large() || is_named_as_a_code(holder));
        let Some(summary) = summary else { return false };
        let mut fired = summary.firings.clone();
        // A runnable that the helper sets off may take its value from the trigger.
        for (_, variables) in &mut fired {
            let trigger = variables.get("trigger").fields();
            if trigger.get("entity_id").alternatives().contains(&Val::Text(holder.id.clone())) {
                variables.set("trigger", Val::Map(trigger.with("to_state", marked.state_object())));
            }
        }
        interpreter.reset_budgets();
        interpreter.probe(reader, &fired, Probe::Trial(&marked), &Route::start().saved());
        std::mem::take(&mut interpreter.acts).iter().any(|(act, _)| has_code(act, &shows))
    })
}

fn is_named_as_a_code(holder: &EntityNode) -> bool {
    crate::ids::object_of(&holder.id).split('_').any(|word| CODE_WORDS.contains(&word))
}

/// Keymaster and its like write a text to the lock that they are linked to. A template lock or a
/// manual alarm compares what is typed with a helper.
fn is_a_lock_managers(holder: &EntityNode, house: &House, wiring: &Wiring) -> bool {
    let is_door = |id: &str| matches!(crate::ids::domain_of(id), "lock" | "alarm_control_panel");
    let is_linked = match &holder.behavior {
        Behavior::Linked(links) => links.entities.iter().any(|id| is_door(id)),
        _ => false,
    };
    let is_read = || {
        let mut readers =
            wiring.own_watchers(&holder.id).filter_map(|watcher| house.at(watcher.node));
        readers.any(|reader| is_door(&reader.id))
    };
    let is_text = holder.domain.ends_with("text");
    is_text
        && is_named_as_a_code(holder)
        && (is_linked || is_read() || holder.platform() == Some("keymaster"))
}
