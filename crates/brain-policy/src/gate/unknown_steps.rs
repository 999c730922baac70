//! Which unknown steps ask: those that the request runs, and those that something ties to a door.

use smol_str::SmolStr;

use super::{Gate, wording};
use crate::house::Thing;
use crate::ids::object_of;
use crate::reach::{Bound, CHOSEN_ACTION, Cause, Concern, Unknown};
use crate::services::{is_notification, secures};
use crate::value::Val;

/// The keys of a call's data that say what it is aimed at and what it does there.
const ADDRESSING: &[&str] =
    &["topic", "payload", "device", "command", "event", "name", "cmd", "action"];
/// Words in the names of doors that do not tell one from another thing.
const COMMON: &[&str] =
    &["the", "door", "doors", "lock", "main", "home", "house", "smart", "cover"];
const OPENING: &[&str] = &["open", "unlatch", "release", "buzz", "toggle", "pulse", "trigger"];
const SECURING: &[&str] = &["close", "arm", "status", "state", "notify", "log", "snapshot"];

fn words(text: &str) -> impl Iterator<Item = String> + use<> {
    let text = crate::words::snake_case(text);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect::<Vec<_>>().into_iter()
}

/// Whether the name of a step and what it is aimed at speak of opening `door`.
fn speaks_of_opening(step: &Unknown, door: &Thing) -> bool {
    let mut said: Vec<_> = words(object_of(&step.step)).collect();
    for value in ADDRESSING.iter().filter_map(|key| step.data.listed(key)) {
        value.each_text(&mut |text| said.extend(words(text)));
    }
    let says = |any: &[&str]| said.iter().any(|word| any.contains(&word.as_str()));
    let names = door.entity.name.iter().map(String::as_str).chain([object_of(&door.id)]);
    let names: Vec<Vec<_>> = names.map(|name| words(name).collect()).collect();
    let is_named =
        names.iter().any(|name| name.len() > 1 && said.windows(name.len()).any(|it| it == name));
    let mut own_words =
        names.iter().flatten().filter(|word| word.len() > 2 && !COMMON.contains(&word.as_str()));
    let is_hinted_at = own_words.any(|word| said.contains(word));
    let locks = said.last().is_some_and(|word| word == "lock")
        || said.first().is_some_and(|word| word == "lock");
    match door.domain.as_str() {
        "lock" if says(&["unlock"]) && (is_hinted_at || says(&["door"])) => true,
        "alarm_control_panel" if says(&["disarm"]) => true,
        _ => (is_hinted_at && says(OPENING)) || (is_named && !says(SECURING) && !locks),
    }
}

/// When a request that has a say in a step's name or data could make it do anything.
pub(super) fn concern_if_steered(step: &Unknown) -> Concern {
    match step.step.as_str() {
        CHOSEN_ACTION if is_notification(&step.data) => Concern::WithText,
        CHOSEN_ACTION => Concern::Always,
        "mqtt.publish" if *step.data.get("topic") == Val::Any => Concern::WithText,
        _ if step.bound == Bound::Words(None) => Concern::WithText,
        _ => Concern::Never,
    }
}

fn is_steered(step: &Unknown) -> bool {
    let least = if step.route.has_text { Concern::WithText } else { Concern::Always };
    step.route.steered && concern_if_steered(step) >= least
}

impl Gate {
    /// A protected entity that makes an unknown step ask.
    pub(super) fn endangered_by<'a>(&'a self, step: &'a Unknown) -> Option<&'a SmolStr> {
        let mut within = self.protection.within(&step.bound, &self.house);
        let mut any_where = |is_tied: &dyn Fn(&Thing) -> bool| {
            within.find(|id| self.house.thing(id).is_some_and(is_tied))
        };
        match &step.bound {
            _ if step.trusted => None,
            // This is a target that can't be told, so it counts wherever a known one would.
            Bound::Unlisted(command) => {
                let happens_by_itself =
                    matches!(step.route.cause, Cause::Triggered | Cause::SwitchedOn);
                within.next().filter(|_| !(happens_by_itself && secures(command)))
            }
            Bound::Unexplored => within.next(),
            _ if !step.is_behind_trigger() => within.next(),
            Bound::Words(Some(text)) => any_where(&|door| wording::is_spoken_of(door, text)),
            _ if step.route.cause == Cause::SwitchedOff => None,
            _ if is_steered(step) => within.next(),
            // A protected door's own steps are judged as that door's command.
            _ if step.route.on_behalf_of.is_some() || step.why.contains("may follow") => None,
            _ => any_where(&|door| speaks_of_opening(step, door)),
        }
    }
}
