//! Reads a condition on the state of the house, such as "a window is open".

use super::idioms::{COMPARISON, NOBODY_HOME, SUN_DOWN, SUN_UP, UNFINISHED, WHERE};
use super::lexicon::Lexicon;
use super::pattern::Found;
use super::readable::{Parsed, Readable, Stems, any_of, every_one_of, stems};
use super::times::only_times;
use super::{presence, units};
use crate::rules::NotUnderstood;
use crate::rules::conditions::{Condition, Test};
use crate::rules::verbs::{Bound, Limits};

const TIMES_OF_DAY: &[&str] =
    &["night", "day", "morning", "afternoon", "evening", "weekend", "weekday"];
const MAX_JOINTS: usize = 3;
const ON: &[&str] = &["on"];
const OFF: &[&str] = &["off"];
const SWITCHED: &str = "input_boolean switch light fan binary_sensor humidifier siren schedule \
                        calendar automation remote";
const HEATS: &[&str] = &["on", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"];
const OPENINGS: &str = "binary_sensor cover valve";

/// What can be said of an entity: the words, the domains or the classes of binary sensor that they
/// fit, and the states that they mean.
#[rustfmt::skip]
pub(super) const PREDICATES: &[(&str, &str, &[&str])] = &[
    ("on|active|enabled|activated|running|going|in use|ticked|engaged|in effect|working", SWITCHED, ON),
    ("off|inactive|disabled|deactivated|stopped|over|unticked", SWITCHED, OFF),
    ("detected|triggered|tripped|gone off|going off|goes off|sees something|sees someone|\
      detects something|detects anything|plugged in|connected", "binary_sensor", ON),
    ("clear|quiet|unplugged", "binary_sensor", OFF),
    ("wet", "moisture", ON),
    ("dry", "moisture", OFF),
    ("occupied", "occupancy presence motion", ON),
    ("empty", "occupancy presence motion", OFF),
    ("on|running|going", "climate", HEATS),
    ("off", "climate water_heater", OFF),
    ("heating|on heat|heat", "climate", &["heat"]),
    ("cooling|on cool|cool", "climate", &["cool"]),
    ("on|in use", "media_player", &["on", "playing", "paused", "idle", "buffering"]),
    ("off", "media_player", &["off", "standby"]),
    ("playing|playing anything|playing something", "media_player", &["playing", "buffering"]),
    ("on|running|going|cleaning|out", "vacuum lawn_mower", &["running", "cleaning", "mowing"]),
    ("docked", "vacuum lawn_mower", &["docked"]),
    ("running|active|on", "timer", &["active"]),
    ("open|opened|ajar|wide open", OPENINGS, &["open", "on", "opening", "closing"]),
    ("closed|shut", OPENINGS, &["closed", "off"]),
    ("up", "cover", &["open", "opening", "closing"]),
    ("down", "cover", &["closed"]),
    ("on|running|going", "valve", &["open", "opening", "closing"]),
    ("off", "valve", &["closed"]),
    ("locked", "lock", &["locked"]),
    ("unlocked", "lock", &["unlocked", "unlocking", "open", "opening", "locking", "jammed"]),
    ("armed|set|on", "alarm_control_panel", &["armed", "armed_away", "armed_home", "armed_night",
        "armed_vacation", "armed_custom_bypass", "arming", "pending", "triggered"]),
    ("armed away|set to away|armed to away|in away mode|armed in away mode|on away",
        "alarm_control_panel", &["armed_away", "armed_vacation"]),
    ("armed home|set to home|in home mode|armed in home mode", "alarm_control_panel", &["armed_home"]),
    ("armed night|set to night|in night mode|armed for the night|armed in night mode",
        "alarm_control_panel", &["armed_night"]),
    ("disarmed|unset|off", "alarm_control_panel", &["disarmed"]),
    ("triggered|going off|ringing|sounding", "alarm_control_panel", &["triggered"]),
];
/// Said of several things, these mean all of them: "the windows are closed".
const AT_REST: &[&str] = &["off", "closed", "locked", "docked", "disarmed"];

struct Reader<'a, 'h> {
    lexicon: &'a Lexicon<'h>,
    /// The stems of the whole sentence, which can tell which of several entities is meant.
    sentence: Stems,
    /// Whether the condition says when something is allowed.
    allows: bool,
}

pub(super) fn parse(opener: &str, text: &str, sentence: &str, lexicon: &Lexicon<'_>) -> Parsed {
    let allows = has_any(sentence, &["only", "unless", "except", "until"]);
    let reader = Reader { lexicon, sentence: stems(sentence), allows };
    match opener {
        // These words have other uses, so only the name of a mode may follow them.
        "in" if NOBODY_HOME.is_in(text) && text.contains("empty") => reader.one(text),
        "on" | "at" | "in" | "for" if !text.ends_with("mode") && !text.contains("holiday") => {
            reader.option_or_flag(text).filter(|_| text.ends_with("time")).ok_or(None)
        }
        "with" if text.split(' ').count() < 2 => Err(None),
        _ => reader.joined(text, MAX_JOINTS),
    }
}

fn has_any(text: &str, words: &[&str]) -> bool {
    text.split(' ').any(|word| words.contains(&word))
}

impl<'h> Reader<'_, 'h> {
    fn joined(&self, text: &str, joints_left: usize) -> Parsed {
        let whole = self.one(text);
        if whole.is_ok() || joints_left == 0 || (text.contains(" and ") && text.contains(" or ")) {
            return whole;
        }
        let joint = if text.contains(" and ") { " and " } else { " or " };
        for (at, _) in text.match_indices(joint) {
            let Some((first, rest)) = text.get(..at).zip(text.get(at + joint.len()..)) else {
                continue;
            };
            let Ok(second) = self.joined(rest, joints_left - 1) else { continue };
            // In "the door or the window is open", the last word is said of both.
            let shared = || self.one(&format!("{first} {}", rest.rsplit(' ').next().unwrap_or("")));
            let is_plain = !has_any(rest, &["not", "no"]) && !COMPARISON.is_in(rest);
            let first = match shared() {
                Ok(first) if is_plain => Ok(first),
                _ => self.one(first),
            };
            if let Ok(first) = first {
                let parts = [first, second];
                return Ok(if joint == " or " {
                    Condition::any(parts)
                } else {
                    Condition::all(parts)
                });
            }
        }
        whole
    }

    fn one(&self, text: &str) -> Parsed {
        let spoken = format!("when {text}");
        for (pattern, is_down) in [(&SUN_DOWN, true), (&SUN_UP, false)] {
            if pattern.find(&spoken).is_some_and(|found| found.whole() == spoken) {
                let down = Condition::sun_is_down();
                return Ok(if is_down { down } else { down.negated() });
            }
        }
        if let Some(when) =
            text.starts_with("it").then(|| only_times(text, self.allows, self.lexicon)).flatten()
        {
            return Ok(Condition::Time(when));
        }
        if let Some(presence) = presence::parse(text, &self.sentence, self.lexicon) {
            return presence;
        }
        let negations =
            text.split(' ').filter(|it| matches!(*it, "not" | "no" | "none" | "nobody"));
        let has_a_late_no =
            text.split(' ').skip(3).any(|it| matches!(it, "no" | "none" | "nobody"));
        if has_any(text, &["and", "nor"])
            || negations.count() > 1
            || has_a_late_no
            || UNFINISHED.is_in(text) && !text.ends_with(" the house")
        {
            return Err(None);
        }
        let is_negated = has_any(text, &["not", "no", "none", "nobody"]);
        let positive = text.split(' ').filter(|it| !matches!(*it, "not" | "no" | "nobody"));
        let positive = positive.collect::<Vec<_>>().join(" ");
        let condition = match COMPARISON.find(&positive) {
            Some(found) => self.comparison(&found)?,
            None => match self.option_or_flag(&positive) {
                Some(condition) => condition,
                None => self.predicate(&positive, has_any(text, &["no", "none"]))?,
            },
        };
        Ok(if is_negated { condition.negated() } else { condition })
    }

    fn readable(&self) -> impl Iterator<Item = &Readable<'h>> {
        self.lexicon.readable().iter()
    }

    /// A condition that is a name: "it is raining", "during film night", "the house mode is Night".
    fn option_or_flag(&self, text: &str) -> Option<Condition> {
        let said = stems(text);
        // "During the night" is a time, even in a house that has a night mode.
        let is_a_time = said.iter().all(|it| TIMES_OF_DAY.contains(&it.as_str()));
        if said.is_empty() || (is_a_time && !text.contains("mode")) {
            return None;
        }
        let is_flag = |it: &&Readable<'_>| {
            matches!(it.entity.domain.as_str(), "input_boolean" | "binary_sensor" | "schedule")
                && !it.is_an_opening()
        };
        let mut flags: Vec<_> =
            self.readable().filter(is_flag).filter(|it| it.is_named(&said)).collect();
        // "When I am on a call" is the one flag of that kind that has a person's name.
        let speaks_of_oneself =
            ["i ", "he ", "she ", "either of us "].iter().any(|it| text.starts_with(it));
        if flags.is_empty() && speaks_of_oneself {
            let is_someones = |it: &&Readable<'_>| {
                self.readable().filter(|it| it.entity.domain == "person").any(|person| {
                    it.is_named(&person.first_name().union(&said).cloned().collect())
                        && (!has_any(text, &["he", "she"]) || person.is_named_in(&self.sentence))
                })
            };
            flags = self.readable().filter(is_flag).filter(is_someones).collect();
            if text.starts_with("either") && !flags.is_empty() {
                return Some(any_of(
                    &flags.iter().map(|it| it.entity).collect::<Vec<_>>(),
                    Test::is(ON),
                ));
            }
        }
        let is_a_danger = |word| said.len() == 1 && said.contains(word);
        if flags.is_empty() && ["leak", "smoke", "motion"].into_iter().any(is_a_danger) {
            flags = self.readable().filter(is_flag).filter(|it| it.has_in_name(&said)).collect();
            if said.contains("motion") && flags.len() > 1 {
                flags = self.pointed_at(&flags, &said).into_iter().collect();
            }
        } else if flags.len() > 1 {
            return None;
        }
        if !flags.is_empty() {
            return Some(any_of(
                &flags.iter().map(|it| it.entity).collect::<Vec<_>>(),
                Test::is(ON),
            ));
        }
        let mut options = self.readable().flat_map(|select| {
            select.options_named(&said).map(|option| any_of(&[select.entity], Test::is(&[option])))
        });
        if let Some(option) = options.next() {
            return options.next().is_none().then_some(option);
        }
        let mut forecasts = self.readable().filter(|it| it.entity.domain == "weather");
        let forecast = forecasts.next().filter(|_| forecasts.next().is_none())?;
        let states: &[&str] = match said.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["rain"] => &["rainy", "pouring", "lightning-rainy", "snowy-rainy"],
            ["snow"] => &["snowy", "snowy-rainy"],
            _ => return None,
        };
        Some(any_of(&[forecast.entity], Test::is(states)))
    }

    /// The one of `candidates` that the rest of the sentence speaks of.
    fn pointed_at<'r>(
        &self,
        candidates: &[&'r Readable<'h>],
        said: &Stems,
    ) -> Option<&'r Readable<'h>> {
        let others: Stems = self.sentence.difference(said).cloned().collect();
        let best =
            candidates.iter().map(|it| it.overlap(&others)).max().filter(|best| *best > 0)?;
        let mut best = candidates.iter().filter(|it| it.overlap(&others) == best);
        best.next().copied().filter(|_| best.next().is_none())
    }

    /// The entities that `said` means: those with that name, or else with those words in their name,
    /// or else in their name and their place.
    fn matching<'r>(
        &'r self,
        said: &Stems,
        fits: impl Fn(&Readable<'h>) -> bool,
        wants_several: bool,
    ) -> Vec<&'r Readable<'h>> {
        let tiers: [fn(&Readable<'h>, &Stems) -> bool; 3] =
            [Readable::is_named, Readable::has_in_name, Readable::is_described_by];
        let tiers = tiers.into_iter().skip(if wants_several { 2 } else { 0 });
        let mut tiers = tiers.map(|matches| {
            self.readable().filter(|it| matches(it, said) && fits(it)).collect::<Vec<_>>()
        });
        tiers.find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn only_one<'r>(
        &self,
        found: &[&'r Readable<'h>],
        said: &Stems,
        text: &str,
    ) -> Result<&'r Readable<'h>, Option<NotUnderstood>> {
        match found {
            [] => Err(None),
            // "It is empty" names nothing, so the sentence must point at the entity.
            [_] if said.is_empty()
                && self.pointed_at(found, said).is_none()
                && text.starts_with("it") =>
            {
                Err(None)
            }
            [only] => Ok(only),
            several => self.pointed_at(several, said).ok_or_else(|| {
                let names = several.iter().take(3).map(|it| it.name()).collect::<Vec<_>>();
                let why = format!("could be {}; give the whole name", names.join(" or "));
                Some(NotUnderstood::new(text, &why))
            }),
        }
    }

    /// "A window is open", "the alarm is armed".
    fn predicate(&self, text: &str, says_none: bool) -> Parsed {
        let endings = PREDICATES.iter().flat_map(|(phrases, domains, states)| {
            phrases.split('|').filter_map(move |phrase| {
                let subject = text.strip_suffix(phrase)?.strip_suffix(' ')?;
                Some((subject, *domains, *states))
            })
        });
        let mut endings: Vec<_> = endings.collect();
        let shortest = endings.iter().map(|(subject, ..)| subject.len()).min().ok_or(None)?;
        endings.retain(|(subject, ..)| subject.len() == shortest);
        let subject = text.get(..shortest).unwrap_or_default();
        let said = stems(subject);
        let names_a_place =
            !said.is_empty() && said.iter().all(|it| self.lexicon.is_a_place_word(it));
        let states_of = |it: &Readable<'_>| {
            let mut fitting = endings.iter().filter(|(_, domains, _)| {
                let is_about_openings = *domains == OPENINGS && it.entity.domain == "binary_sensor";
                let class = it
                    .entity
                    .record
                    .device_class
                    .as_deref()
                    .filter(|_| it.entity.domain == "binary_sensor");
                let has = |kind| domains.split_whitespace().any(|it| Some(it) == kind);
                // "The lounge is off" does not say which of the things in it.
                let is_meant = !names_a_place || it.is_named(&said) || it.is_a_garage_door();
                has(class)
                    || (has(Some(&it.entity.domain))
                        && is_meant
                        && (!is_about_openings || it.is_an_opening()))
            });
            fitting.next().map(|(.., states)| *states)
        };
        if said.is_empty() && !has_any(subject, &["it", "they"]) {
            return Err(None);
        }
        let says_all = has_any(subject, &["all", "every", "both", "each"]);
        let says_any = says_none || has_any(subject, &["a", "an", "any", "one", "either"]);
        let is_plural = has_any(subject, &["are", "windows", "doors", "lights"]);
        let mut found = self.matching(&said, |it| states_of(it).is_some(), says_all || says_any);
        if found.len() > 1 && is_plural {
            found = self.matching(&said, |it| states_of(it).is_some(), true);
        }
        if said.contains("garage") && said.iter().all(|it| it == "garage" || it == "door") {
            let is_its_door = |it: &&Readable<'_>| it.is_a_garage_door();
            if found.iter().any(is_its_door) {
                found.retain(is_its_door);
            }
        }
        // "The window is open" is any window, unless the rule says in which room.
        let is_any_window = said.contains("window") && self.pointed_at(&found, &said).is_none();
        let is_one_room =
            (said.len() > 1 || is_any_window) && found.iter().all(|it| it.is_an_opening());
        if !(says_all || says_any || is_plural || is_one_room)
            || found.is_empty()
            || said.is_empty()
        {
            found = vec![self.only_one(&found, &said, subject)?];
        }
        let mut states: Vec<&str> = Vec::new();
        for state in found.iter().filter_map(|it| states_of(it)).flatten() {
            if !states.contains(state) {
                states.push(state);
            }
        }
        let entities: Vec<_> = found.iter().map(|it| it.entity).collect();
        let is_at_rest = states.first().is_some_and(|state| AT_REST.contains(state));
        let pick = if says_all || (is_at_rest && !says_any) { every_one_of } else { any_of };
        Ok(pick(&entities, Test::is(&states)))
    }

    /// "It is above 25 outside", "the battery is under 40%".
    fn comparison(&self, found: &Found<'_>) -> Parsed {
        let has = |group| found.group(group).is_some();
        let subject = format!("{} {}", found.before(), found.after());
        let mut said = stems(&subject);
        let unit = found.group("money").or(found.group("unit"));
        let is_heat = has("hot")
            || has("cold")
            || found.group("value") == Some("freezing")
            || unit.is_some_and(units::is_degrees);
        let is_numeric = |it: &Readable<'_>| {
            matches!(it.entity.domain.as_str(), "sensor" | "input_number" | "number" | "counter")
        };
        let is_a_place = said.iter().all(|it| it == "outside" || self.lexicon.is_a_place_word(it));
        let value = found.group("value").unwrap_or_default();
        let is_weather = said.is_empty()
            && is_heat
            && found.after().is_empty()
            && has_any(found.before(), &["it"]);
        said.extend(is_weather.then(|| "outside".into()));
        let is_told_by_its_unit =
            !is_heat && unit.is_some() && has_any(found.before(), &["house", "we"]);
        if !(found.after().is_empty() || WHERE.is_in(found.after()))
            || (said.is_empty() && !is_told_by_its_unit)
        {
            return Err(None);
        } else if is_heat
            || value == "freezing"
            || (is_a_place && matches!(unit, None | Some("c" | "f")))
        {
            said.insert("temperature".into());
        }
        let fits = |it: &Readable<'_>| is_numeric(it) && units::may_fit(unit, it.entity);
        let mut sensors = self.matching(&said, fits, false);
        if unit.is_some() && sensors.iter().any(|it| it.entity.record.unit.is_some()) {
            sensors.retain(|it| it.entity.record.unit.is_some());
        }
        let sensor = self.only_one(&sensors, &said, subject.trim())?;
        let (value, unit) = match value {
            "freezing" => (0.0, Some("° c")),
            "zero" => (0.0, unit),
            digits => (digits.parse().map_err(|_| None)?, unit),
        };
        let value = if has("minus") { -value } else { value };
        let value =
            units::converted(value, unit, sensor.entity, self.lexicon.house).ok_or_else(|| {
                let why = format!(
                    "can't be compared with {}; give its own number, with no unit",
                    sensor.name()
                );
                Some(NotUnderstood::new(found.whole(), &why))
            })?;
        let is_above = has("above") || has("least") || has("more");
        if is_above == (has("below") || has("less")) {
            return Err(None);
        }
        let bound = Some(Bound { value, included: !has("above") && !has("below") });
        let limits = match is_above {
            true => Limits { above: bound, below: None },
            false => Limits { above: None, below: bound },
        };
        Ok(any_of(&[sensor.entity], Test::Beyond(limits)))
    }
}
