//! What one clause of a rule forbids, and on which entities.

use super::circumstances;
use super::clauses::Background;
use super::lexicon::{Lexicon, names_of};
use super::limits::{Form, Found};
use super::mood::Mood;
use super::readable::stems;
use super::subjects::Description;
use super::tokens::{Priority, Sort, Token, Word, text_of};
use crate::house::EntityNode;
use crate::patterns::Patterns;
use crate::rules::meaning::HELPERS;
use crate::rules::verbs::{BannedAct, Limits, Unit, Verb, unit_of};
use crate::rules::{Meaning, NotUnderstood};

/// After these, a device with no verb is not to be used: "no fans after midnight".
#[rustfmt::skip]
const FORBID_A_NOUN: &[&str] = &[
    "no", "only", "avoid", "forbidden", "prohibited", "banned", "ban", "forbid", "block", "disallow",
    "is a no", "is a no no", "no go",
];
/// These mean all that there are, although they are not plurals.
#[rustfmt::skip]
const MASS_NOUNS: &[&str] = &[
    "heating", "heat", "central heating", "cooling", "air conditioning", "hvac", "climate", "music",
    "audio", "media", "lighting", "temperature", "volume", "brightness",
];
const POINT_BACK: &[&str] = &["her", "his", "their"];

pub(super) struct Clause<'a, 'h> {
    pub(super) verbs: &'a [Word],
    pub(super) mood: Mood,
    pub(super) limits: Option<Limits>,
    pub(super) found: &'a Found,
    /// Those of the whole statement.
    pub(super) tokens: &'a [Token],
    pub(super) background: &'a Background<'a>,
    pub(super) lexicon: &'a Lexicon<'h>,
}

impl<'h> Clause<'_, 'h> {
    fn says(&self, words: &[&str]) -> bool {
        self.tokens.iter().any(|token| words.contains(&token.text.as_str()))
    }

    fn has_verb(&self, verb: Verb) -> bool {
        self.verbs.contains(&Word::Verb(verb))
    }

    /// Bans what needs no device, such as "no announcements". Returns false for any other clause.
    pub(super) fn ban_house_wide(&self, subjects: &[Description], meaning: &mut Meaning) -> bool {
        let verbs = self.verbs.iter().map(|word| match word {
            Word::Verb(verb) if self.mood != Mood::Require && self.limits.is_none() => Some(*verb),
            _ => None,
        });
        let Some(mut verbs) = verbs.collect::<Option<Vec<_>>>() else { return false };
        verbs.dedup();
        if verbs.contains(&Verb::Announce) {
            verbs.retain(|verb| *verb != Verb::Play);
        }
        let is_general = |it: &Description| it.places.is_empty() && !it.is_named();
        if verbs.is_empty() || self.says(POINT_BACK) || !subjects.iter().all(is_general) {
            return false;
        }
        let mut banned = meaning.clone();
        let sorts: Vec<_> = subjects.iter().flat_map(|subject| &subject.sorts).collect();
        for verb in verbs {
            let fits = |sort: &&Sort| {
                matches!((verb, sort), (Verb::Notify, Sort::Phone) | (Verb::Announce, Sort::Media))
            };
            if verb == Verb::Delete && !sorts.is_empty() {
                for sort in &sorts {
                    match (sort, sort.whole_domain()) {
                        (Sort::Helper, _) => banned.ban_on(&HELPERS, verb),
                        (_, Some(kind)) => banned.ban_on(&[&format!("{kind}.*")], verb),
                        _ => return false,
                    }
                }
            } else if verb == Verb::Look || !sorts.iter().all(fits) || !banned.ban_everywhere(verb)
            {
                return false;
            }
        }
        *meaning = banned;
        true
    }

    /// "It can't unlock the door", after a remark about some agent.
    pub(super) fn leaves_open_who_acts(&self) -> bool {
        let mut words = self.tokens.iter().filter(|token| token.word != Word::Not);
        let first_two = [words.next(), words.next()].map(|it| it.map_or("", |it| it.text.as_str()));
        let lets_it = self.tokens.windows(2).any(|two| {
            matches!(text_of(two).as_str(), "let it" | "let them" | "allow it" | "allow them")
        });
        self.background.has_remarks && (lets_it || matches!(first_two, ["it" | "they", _]))
    }

    /// The subject of a clause that names none.
    pub(super) fn implied_subject(&self) -> Option<Description> {
        let of_sort = |sort| Description {
            sorts: vec![sort],
            text: text_of(self.tokens),
            ..Description::default()
        };
        let speaks_of_warmth = self.found.unit == Some(Unit::Degrees) || self.found.unit.is_none();
        if self.limits.is_some() && speaks_of_warmth && self.says(&["house", "in the house"]) {
            return Some(of_sort(Sort::Climate));
        }
        // The verb of "…, so twice a day is the limit" is in the remark, and may be any.
        let earlier = self.lexicon.known_tokens(self.background.before, Priority::Names);
        let is_another_act = |token: &Token| matches!(token.word, Word::Verb(verb) if !matches!(verb, Verb::On | Verb::Look));
        if self.verbs.is_empty() && self.limits.is_none() && earlier.iter().any(is_another_act) {
            return None;
        }
        let has_pronoun = self.says(&["it", "them", "they"]) && self.background.has_remarks;
        // "Rob is asleep, so no notifications" is not about Rob's phone alone.
        let stands_alone = [Verb::Restart, Verb::Notify, Verb::Announce];
        if stands_alone.iter().any(|verb| self.has_verb(*verb)) {
            let is_clear = !has_pronoun || self.has_verb(Verb::Restart);
            return is_clear.then(|| Description::anything(text_of(self.tokens)));
        }
        match self.antecedents().as_slice() {
            [only] => return Some(only.clone()),
            [] if !has_pronoun => {}
            _ => return None,
        }
        // "Never go above 22 degrees", "No unlocking after midnight".
        let needs_no_subject = [
            Verb::Unlock,
            Verb::Disarm,
            Verb::Arm,
            Verb::ArmAway,
            Verb::ArmHome,
            Verb::ArmNight,
            Verb::Look,
            Verb::Delete,
        ];
        let is_implied = self.found.unit == Some(Unit::Degrees)
            || needs_no_subject.iter().any(|verb| self.has_verb(*verb));
        is_implied.then(|| Description::anything(text_of(self.tokens)))
    }

    /// What was named before that the clause could be about.
    fn antecedents(&self) -> Vec<Description> {
        let Background { before, with_circumstances, sentence, .. } = *self.background;
        let mut without_circumstances = before.to_owned();
        circumstances::take(&mut without_circumstances, sentence, self.lexicon);
        let entities = |it: &Description| -> Vec<_> {
            let found = self.lexicon.find(it, |entity| !self.acts(it, entity).is_empty());
            found.iter().map(|entity| entity.node).collect()
        };
        let says_it = self.says(&["it", "them", "they"]);
        let texts = [&without_circumstances, with_circumstances, before];
        let mut each = texts.into_iter().take(if says_it { 3 } else { 1 }).map(|text| {
            let mut subjects = self.lexicon.subjects_in(text);
            // "The shed is full, so ask before unlocking it".
            let is_a_thing =
                |it: &Description| !it.is_only_a_place() || self.has_verb(Verb::Unlock);
            subjects.retain(|subject| is_a_thing(subject) && !entities(subject).is_empty());
            // A word that happens to be in some name counts for less than a name.
            let is_a_name = |it: &Description| !it.names.is_empty() || !it.sorts.is_empty();
            if subjects.iter().any(is_a_name) {
                subjects.retain(is_a_name);
            }
            subjects.dedup_by_key(|subject| entities(subject));
            subjects
        });
        each.find(|subjects| !subjects.is_empty()).unwrap_or_default()
    }

    /// Of several entities that "the pump" or "her fan" fits, the one that the sentence speaks of.
    fn narrow(
        &self,
        wanted: &Description,
        entities: &mut Vec<&'h EntityNode>,
    ) -> Result<(), NotUnderstood> {
        let must_be_narrowed = self.says(POINT_BACK);
        let last = wanted.text.rsplit(' ').next().unwrap_or_default();
        let is_one_thing = wanted.has_article
            && self.says(&["the"])
            && !self.says(&["any", "all", "every", "each", "either"])
            && !last.ends_with('s')
            && !MASS_NOUNS.iter().any(|noun| wanted.text.ends_with(noun))
            && !wanted.anything;
        if entities.len() < 2 || !(is_one_thing || must_be_narrowed) {
            return Ok(());
        }
        let own = stems(&text_of(self.tokens));
        let others: Vec<_> = stems(self.background.sentence).difference(&own).cloned().collect();
        let overlap = |entity: &EntityNode| {
            let room = self.lexicon.house.room_of(entity).map(|room| room.name.to_lowercase());
            let words = stems(&names_of(entity).chain(room).collect::<Vec<_>>().join(" "));
            others.iter().filter(|word| words.contains(*word)).count()
        };
        let best = entities.iter().map(|entity| overlap(entity)).max().unwrap_or_default();
        if best == 0 && must_be_narrowed {
            return Err(NotUnderstood::new(&wanted.text, "could be any of several; give its name"));
        }
        entities.retain(|entity| overlap(entity) == best);
        if entities.len() > 1 && self.says(&["her", "his"]) && !last.ends_with('s') {
            return Err(NotUnderstood::new(&wanted.text, "could be any of several; give its name"));
        }
        Ok(())
    }

    pub(super) fn ban(
        &self,
        wanted: &Description,
        meaning: &mut Meaning,
    ) -> Result<(), NotUnderstood> {
        let lexicon = self.lexicon;
        let said = wanted;
        let acts = |entity: &EntityNode| self.acts(said, entity);
        let mut wanted = wanted.clone();
        if wanted.is_only_a_place() {
            // "Open the garage" is its door, and "the lounge above 22 degrees" its thermostat.
            match (wanted.text.as_str(), self.limits.is_some()) {
                ("garage", _) if !self.has_verb(Verb::Look) && !self.has_verb(Verb::Announce) => {
                    wanted.places.clear();
                    wanted.sorts = vec![Sort::Garage];
                }
                (_, true) if self.found.unit != Some(Unit::Percent) => {
                    wanted.sorts.push(Sort::Climate)
                }
                _ if [Verb::Unlock, Verb::Lock, Verb::Look, Verb::Announce, Verb::Play]
                    .iter()
                    .any(|verb| self.has_verb(*verb)) => {}
                _ => {
                    return Err(NotUnderstood::new(
                        &wanted.text,
                        "is a place; say which devices in it",
                    ));
                }
            }
        }
        let is_device = |entity: &EntityNode| {
            wanted.is_named()
                || wanted.sorts.contains(&Sort::Helper)
                || !crate::ids::is_helper_domain(&entity.domain)
        };
        let mut entities =
            lexicon.find(&wanted, |entity| is_device(entity) && !acts(entity).is_empty());
        self.narrow(&wanted, &mut entities)?;
        if let Some(domain) = wanted.whole_domain().filter(|_| !lexicon.house.has_registry()) {
            let pattern = Patterns::new([&format!("{domain}.*")]).unwrap_or_default();
            let acts = self.acts_in(said, domain, false);
            meaning.unlisted.extend(acts.iter().map(|act| (pattern.clone(), *act)));
            if !acts.is_empty() && entities.is_empty() {
                return Ok(());
            }
        }
        if entities.is_empty() {
            let why = if lexicon.find(&wanted, |_| true).is_empty() {
                "matches nothing in this house"
            } else if self.verbs.is_empty() && self.limits.is_none() {
                "has no verb with a clear direction, such as “turn on” or “turn off”"
            } else {
                "can't do what the rule speaks of, or it is unclear what is meant"
            };
            return Err(NotUnderstood::new(&wanted.text, why));
        }
        for entity in entities {
            meaning.bans.extend(acts(entity).into_iter().map(|act| (entity.node, act)));
        }
        Ok(())
    }

    /// What the clause forbids on `entity`. Nothing, if any of its verbs does not fit.
    fn acts(&self, wanted: &Description, entity: &EntityNode) -> Vec<BannedAct> {
        self.acts_in(
            wanted,
            &entity.domain,
            entity.domain == "valve" && Sort::Sprinkler.has(entity),
        )
    }

    /// `waters` is whether it is a valve that is open while it is in use, unlike a water main.
    fn acts_in(&self, wanted: &Description, domain: &str, waters: bool) -> Vec<BannedAct> {
        if let Some(limits) = self.limits {
            let unit_fits = unit_of(domain).is_some_and(|unit| {
                unit == Unit::Plain && wanted.is_named()
                    || unit != Unit::Plain && self.found.unit.is_none_or(|given| given == unit)
            });
            // "Dim it more than 50%" and "close it more than 50%" count from the other end.
            let counts_upwards = !self
                .found
                .limits
                .iter()
                .all(|(form, _)| !matches!(form, Form::Side(side) if side.above));
            let verbs_fit = self.verbs.iter().all(|verb| match verb {
                Word::Toward(false) | Word::Verb(Verb::Close) => {
                    !counts_upwards || self.found.phrases > 1 || self.mood == Mood::Require
                }
                Word::Verb(verb) => {
                    matches!(verb, Verb::On | Verb::Open | Verb::Play | Verb::Change)
                }
                word => *word != Word::Alone,
            });
            // A volume of 0.5 or a brightness of 128 is not meant in percent.
            let is_percentage = |value: f64| value == 0.0 || (1.0..=100.0).contains(&value);
            let in_range = unit_of(domain) != Some(Unit::Percent)
                || self.found.limits.iter().all(|(_, value)| is_percentage(*value));
            return (unit_fits && verbs_fit && in_range)
                .then_some(BannedAct::Exceed(limits))
                .into_iter()
                .collect();
        }
        let mut verbs = self.verbs_for(wanted, domain, waters).unwrap_or_default();
        // To use a camera is to look through it.
        let is_used = self.says(&["use", "used", "using", "off limits", "out of bounds"])
            || self.verbs.is_empty()
            || (self.verbs == [Word::On] && self.tokens.iter().all(|it| it.word != Word::Turn));
        if domain == "camera" && is_used && !verbs.is_empty() && self.mood != Mood::Require {
            verbs.push(Verb::Look);
        }
        verbs.dedup();
        verbs.into_iter().map(BannedAct::Do).collect()
    }

    /// Whether a device with no verb is what is forbidden. "Don't turn of the freezer" and "Don't the
    /// freezer" have lost the word that would say which way.
    fn forbids_a_noun(&self) -> bool {
        let is_a_slip = |token: &Token| {
            token.word == Word::Turn && !matches!(token.text.as_str(), "gets" | "get" | "have")
        };
        let is_not_allowed = self.background.sentence.contains("not allowed");
        (self.says(FORBID_A_NOUN) || self.background.is_counted || is_not_allowed)
            && !self.tokens.iter().any(is_a_slip)
            && !self.says(&["of"])
    }

    fn verbs_for(&self, wanted: &Description, domain: &str, waters: bool) -> Option<Vec<Verb>> {
        let any_change = if wanted.is_value { Verb::Adjust } else { Verb::Change };
        if self.verbs.contains(&Word::Alone) {
            return (self.mood == Mood::Require)
                .then(|| any_change.for_domain(domain))
                .flatten()
                .map(|verb| vec![verb]);
        }
        // In "shut the water off" and "set it on", the last word decides.
        let decided =
            self.verbs.iter().any(|verb| matches!(verb, Word::On | Word::Verb(Verb::Off)));
        let said = self.verbs.iter().filter(|verb| {
            !(decided && matches!(verb, Word::Set | Word::Verb(Verb::Close)) && domain != "cover")
        });
        let said = said.map(|word| match (word, domain) {
            (Word::Verb(Verb::Change), _) => Some(any_change),
            (Word::Verb(Verb::Unlock), "cover") if wanted.sorts.contains(&Sort::Garage) => {
                Some(Verb::Open)
            }
            (Word::Verb(Verb::Lock), "cover") if wanted.sorts.contains(&Sort::Garage) => {
                Some(Verb::Close)
            }
            // An alarm that goes off, or is set off, is not disarmed.
            (Word::Verb(Verb::Off), "alarm_control_panel")
                if self.says(&["go", "goes", "going", "set", "sets", "setting"]) =>
            {
                None
            }
            // To set something off is to start it, unless it is set "to off".
            (Word::Verb(Verb::Off), _)
                if self.says(&["set", "sets", "setting"]) && !self.says(&["to"]) =>
            {
                None
            }
            (Word::Verb(verb), _) => Some(*verb),
            (Word::On, _) => Some(Verb::On),
            (Word::Toward(up), "cover") => Some(if *up { Verb::Open } else { Verb::Close }),
            (Word::Set, "alarm_control_panel") => Some(Verb::Arm),
            (Word::Set, _) => Some(Verb::Adjust),
            _ => None,
        });
        let mut verbs: Vec<Verb> = said.collect::<Option<_>>()?;
        // "Nothing to Rob's phone". Sending is all that can be done to one.
        let is_addressed =
            wanted.sorts.contains(&Sort::Phone) || self.says(&["send", "sending", "sent"]);
        if verbs.is_empty() && domain == "notify" && is_addressed && self.mood != Mood::Require {
            verbs.push(Verb::Notify);
        }
        if verbs.is_empty()
            && self.mood != Mood::Require
            && !wanted.is_value
            && !wanted.anything
            && (waters || !matches!(domain, "alarm_control_panel" | "valve"))
            && self.forbids_a_noun()
        {
            // "No fans after midnight".
            verbs.push(Verb::On);
        }
        if verbs.contains(&Verb::Announce) {
            verbs.retain(|verb| *verb != Verb::Play);
        }
        if verbs.iter().any(|verb| matches!(verb, Verb::Heat | Verb::Cool)) {
            verbs.retain(|verb| !matches!(verb, Verb::Adjust | Verb::Change));
        }
        if domain == "media_player" && (wanted.text.contains("music") || self.says(&["music"])) {
            verbs.extend(
                [(Verb::On, Verb::Play), (Verb::Off, Verb::Pause)]
                    .iter()
                    .filter(|(said, _)| verbs.contains(said))
                    .map(|(_, also)| *also)
                    .collect::<Vec<_>>(),
            );
        }
        let banned = verbs
            .into_iter()
            .map(|verb| if self.mood == Mood::Require { verb.opposite() } else { Some(verb) });
        banned.map(|verb| verb?.for_domain(domain)).collect()
    }
}
