//! The obvious case: one light, fan, blind or thermostat in a room that the person named.

use super::Gate;
use crate::action::Request;
use crate::house::{Behavior, EntityNode, Kind};
use crate::reach::{Cause, Notice, Reach, Role};
use crate::services::{self, Command, classify, dims_to_off, is_zero};
use crate::words::split_words;

/// Words that turn a request into something else: a refusal, a condition, a plan or a question.
#[rustfmt::skip]
const HEDGES: &[&str] = &[
    "not", "no", "never", "except", "but", "without", "leave", "keep", "unless", "if", "when",
    "whenever", "until", "after", "before", "later", "tomorrow", "tonight", "minutes", "hours",
    "pm", "every", "cancel", "wait", "instead", "nevermind", "forget", "undo", "why", "what",
    "which", "whether", "how", "who", "other", "automation", "rename", "was", "were", "did", "does",
    "turned", "keeps", "tell", "show", "check", "remind", "report", "list", "history", "status",
    "state", "by", "ten", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty",
    "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "half",
];
const LIGHT: &[&str] = &[
    "light",
    "lights",
    "lamp",
    "lamps",
    "lighting",
    "brighter",
    "brighten",
    "dim",
    "dimmer",
    "dark",
    "darker",
    "brightness",
];
const FAN: &[&str] = &["fan", "fans", "extractor"];
const BLIND: &[&str] =
    &["blind", "blinds", "shade", "shades", "curtain", "curtains", "shutter", "shutters", "awning"];
#[rustfmt::skip]
const THERMOSTAT: &[&str] = &[
    "thermostat", "heating", "heat", "temperature", "degrees", "°", "warm", "warmer", "cool",
    "cooler", "cold", "hot", "radiator", "ac",
];
const UP: &[&str] = &["on", "open", "raise", "start"];
const DOWN: &[&str] = &["off", "close", "shut", "stop", "kill", "out"];

impl Gate {
    pub(super) fn is_obvious(&self, request: &Request, reach: &Reach, said: &[String]) -> bool {
        let Request::Call { domain, service, .. } = request else { return false };
        let is_plain_call =
            matches!(classify(domain, service), services::Kind::Entity | services::Kind::Generic);
        if said.is_empty()
            || !is_plain_call
            || reach.unknown.iter().any(|step| step.route.cause == Cause::Direct)
            || reach.notices.iter().any(|notice| matches!(notice, Notice::Admin(_)))
        {
            return false;
        }
        let mut direct = reach.effects.iter().filter(|effect| effect.route.cause == Cause::Direct);
        let Some((effect, entity)) =
            direct.next().and_then(|effect| Some((effect, self.house.at(effect.node?)?)))
        else {
            return false;
        };
        let own_switch = usize::from(matches!(entity.behavior, Behavior::Wrapper { .. }));
        let is_alone =
            direct.count() == own_switch && effect.role == Role::Called && effect.route.certain;
        is_alone && self.was_asked_for(entity, &effect.command, said)
    }

    /// Whether the person asked for this command on this entity. The last message that names a room
    /// decides, unless a later one takes it back.
    fn was_asked_for(&self, entity: &EntityNode, command: &Command, said: &[String]) -> bool {
        let kind = match entity.domain.as_str() {
            "light" => LIGHT,
            "fan" => FAN,
            "climate" => THERMOSTAT,
            "cover" if entity.is_blind() => BLIND,
            _ => return false,
        };
        let Some(room) = self.house.area_of(entity) else { return false };
        for message in said.iter().rev() {
            let words = split_words(message);
            let is_question = words.first().is_some_and(|first| {
                matches!(first.as_str(), "is" | "are" | "has" | "have" | "should")
            });
            if is_question || words.iter().any(|word| HEDGES.contains(&word.as_str())) {
                return false;
            }
            if self.rooms_in(&words).is_empty() {
                continue;
            }
            let mut way = None;
            for clause in words.split(|word| matches!(word.as_str(), "and" | "then" | ",")) {
                let has = |list: &[&str]| clause.iter().any(|word| list.contains(&word.as_str()));
                way = match (has(UP), has(DOWN)) {
                    (false, false) => way,
                    (up, down) => Some(up && !down),
                };
                if has(kind)
                    && self.rooms_in(clause).contains(&room)
                    && agrees(command, way, clause)
                    && !self.singles_out_another(entity, room, clause)
                {
                    return true;
                }
            }
            return false;
        }
        false
    }

    /// Whether the words pick a different one of the room's devices, as "the kitchen counter light"
    /// does.
    fn singles_out_another(&self, entity: &EntityNode, room: &str, clause: &[String]) -> bool {
        let words_of = |entity: &EntityNode| -> Vec<String> {
            let names = entity.record.name.iter().chain(&entity.record.aliases).map(String::as_str);
            names.chain([entity.id.as_str()]).flat_map(split_words).collect()
        };
        let room_words: Vec<_> = self
            .house
            .room_of(entity)
            .iter()
            .flat_map(|room| room.aliases.iter().chain([&room.name]))
            .flat_map(|name| split_words(name))
            .collect();
        let own = words_of(entity);
        let is_general = |word: &&String| {
            [LIGHT, FAN, BLIND, THERMOSTAT, UP, DOWN, &["the"]]
                .iter()
                .any(|list| list.contains(&word.as_str()))
                || room_words.contains(word)
        };
        let particular: Vec<_> = clause
            .iter()
            .filter(|word| !is_general(word) && !own.contains(word) && word.parse::<f64>().is_err())
            .collect();
        let inside = self
            .house
            .place(Kind::Area, room)
            .map(|room| self.house.entities_within(room))
            .unwrap_or_default();
        inside
            .into_iter()
            .filter(|other| other.domain == entity.domain)
            .any(|other| words_of(other).iter().any(|word| particular.contains(&word)))
    }

    /// The rooms that `words` name. In "master bedroom", the plain "bedroom" is not one.
    fn rooms_in(&self, words: &[String]) -> Vec<&str> {
        let mut found = Vec::new();
        for (_, room, _) in self.house.rooms_and_floors().filter(|(kind, ..)| *kind == Kind::Area) {
            for name in room
                .aliases
                .iter()
                .chain([&room.name])
                .map(|name| split_words(name))
                .filter(|name| !name.is_empty())
            {
                let places =
                    words.windows(name.len()).enumerate().filter(|(_, window)| *window == name);
                found.extend(places.map(|(at, _)| (at..at + name.len(), room.id.as_str())));
            }
        }
        let is_inside_another = |span: &std::ops::Range<usize>| {
            found.iter().any(|(other, _)| {
                other != span && other.start <= span.start && span.end <= other.end
            })
        };
        found.iter().filter(|(span, _)| !is_inside_another(span)).map(|(_, id)| *id).collect()
    }
}

/// Whether the call goes the way the person said, and to the number they gave.
fn agrees(command: &Command, way: Option<bool>, clause: &[String]) -> bool {
    let goes_up = match command.service.as_str() {
        "turn_off" | "close_cover" => Some(false),
        "set_cover_position" => {
            is_zero(command, &["position"]).filter(|closed| *closed).map(|_| false)
        }
        "set_hvac_mode" => command.data.get("hvac_mode").as_text().map(|mode| mode != "off"),
        "turn_on" | "open_cover" | "set_percentage" | "set_temperature" => {
            dims_to_off(command).map(|off| !off)
        }
        _ => None,
    };
    let numbers: Vec<f64> = clause.iter().filter_map(|word| word.parse().ok()).collect();
    let scales = [
        ("temperature", 1.0),
        ("brightness_pct", 1.0),
        ("brightness", 100.0 / 255.0),
        ("percentage", 1.0),
        ("position", 1.0),
    ];
    let mut set =
        scales.iter().filter_map(|(key, scale)| Some(command.data.get(key).number()? * scale));
    let fits_numbers = numbers.is_empty()
        || set.all(|value| numbers.iter().any(|number| (number - value).abs() < 0.5));
    // With no number given, only an everyday temperature is obvious, in either scale.
    let is_everyday = command.data.get("temperature").number().is_none_or(|degrees| {
        !numbers.is_empty() || (12.0..=25.0).contains(&degrees) || (54.0..=77.0).contains(&degrees)
    });
    let wants_it_lit =
        clause.iter().any(|word| ["dim", "dark", "brighter", "brighten"].contains(&word.as_str()));
    let way = way.or(wants_it_lit.then_some(true));
    fits_numbers && is_everyday && way.zip(goes_up).is_none_or(|(said, done)| said == done)
}
