//! Checks the pieces around a rule.
//!
//! "…, the neighbours complain" changes nothing about what is forbidden, and "but locking is fine"
//! changes it in a way that can be worked out. A piece that might change it in any other way, such as
//! a condition, an exception or another device, is never passed over.

use super::idioms::{
    BY_WHO, EMPHASIS, EVEN_THE, FOR_EVER, HOURS, IS_A_CLAUSE, NO_POINT, OTHER_DAYS, QUALIFIES,
    REFERS_BACK,
};
use super::lexicon::Lexicon;
use super::pieces::{self, Joint, Piece};
use super::statement::{self, Setting, mentions_a_time, tokens_of};
use super::subjects::Description;
use super::tokens::{Priority, Token, Word};
use super::{circumstances, permissions, states};
use crate::rules::{Meaning, NotUnderstood};

pub(super) struct Remarks<'a, 'h> {
    pub(super) setting: Setting<'a, 'h>,
    /// The pieces that state the rule.
    pub(super) run: &'a [Piece],
    pub(super) after: &'a [Piece],
}

fn is_a_mood(token: &Token) -> bool {
    use Word::*;
    matches!(token.word, Not | Nothing | HandsOff | Ask | Only | OnlyIf | Keep | Must | May | Most)
}

fn is_a_day(token: &Token) -> bool {
    matches!(token.word, Word::Days(..)) && token.text != "sun"
}

pub(super) fn has_a_mood(text: &str, lexicon: &Lexicon<'_>) -> bool {
    tokens_of(text, lexicon).iter().any(is_a_mood)
}

/// Whether a piece says what may or must be done to something.
fn is_a_directive(text: &str, lexicon: &Lexicon<'_>) -> bool {
    let tokens = tokens_of(text, lexicon);
    let has = |test: fn(&Token) -> bool| tokens.iter().any(test);
    let acts = has(|it| matches!(it.word, Word::Verb(_) | Word::Alone))
        || (has(|it| it.word == Word::On) && has(|it| matches!(it.word, Word::Turn | Word::Keep)))
        || (has(|it| matches!(it.word, Word::Compare(_)))
            && has(|it| matches!(it.word, Word::Number(_))));
    let names = has(|it| {
        matches!(it.word, Word::Sort(_) | Word::Name | Word::PartOfName | Word::Anything)
            || matches!(it.text.as_str(), "it" | "them")
    });
    // "I can't open it myself" tells of someone, where "I want it kept off" is a rule.
    let first = text.split(' ').next().unwrap_or_default();
    let tells_of_someone = matches!(first, "i" | "we" | "he" | "she" | "they" | "there")
        && !has(|it| {
            matches!(it.word, Word::Ask) || matches!(it.text.as_str(), "want" | "like" | "need")
        });
    has(|it| it.word == Word::Ask && it.text != "check")
        || (has(is_a_mood) && acts && names && !tells_of_someone)
}

/// Whether a piece reads as a reason, whatever the rule is.
pub(super) fn looks_harmless(piece: &Piece, lexicon: &Lexicon<'_>) -> bool {
    let text = &piece.text;
    EMPHASIS.is_in(text)
        || (!QUALIFIES.is_in(text)
            && (!piece.follows_an_or() || IS_A_CLAUSE.is_in(text))
            && !BY_WHO.is_in(text)
            && piece.joint != Joint::But
            && !is_a_directive(text, lexicon))
}

impl Remarks<'_, '_> {
    pub(super) fn applied_to(&self, mut meaning: Meaning) -> Result<Meaning, NotUnderstood> {
        let before = self.setting.before;
        let all: Vec<_> = before.iter().chain(self.run).chain(self.after).cloned().collect();
        let in_run = before.len()..before.len() + self.run.len();
        let mut reasons: Vec<(usize, String)> = Vec::new();
        for (at, piece) in all.iter().enumerate().filter(|(at, _)| !in_run.contains(at)) {
            let (last, next) = (all.get(at.wrapping_sub(1)), all.get(at + 1));
            let earlier = all.get(..at).unwrap_or_default();
            let is_spoken_to = self.setting.lexicon.is_a_person(&piece.text)
                && last.is_some_and(|last| EMPHASIS.is_in(&last.text));
            if self.only_stresses(piece, &meaning)
                || is_spoken_to
                || self.is_only_filler(piece)
                || permissions::work_in(piece, at < in_run.start, &self.setting, &mut meaning)
                || self.restates(piece, earlier, &meaning)
            {
                continue;
            }
            let goes_on =
                reasons.last().is_some_and(|(last, _)| last + 1 == at) && self.only_goes_on(piece);
            let may_add_a_condition = at == in_run.end
                && matches!(piece.joining_word.as_deref(), Some("and" | "or"))
                && meaning.condition.entities().next().is_some();
            if may_add_a_condition
                || EVEN_THE.is_in(&piece.text)
                || !goes_on && !self.is_a_reason(piece, last, next, at < in_run.start, &meaning)
            {
                let why = "might change what the rule means. Work it into the rule, write a rule for \
                           each, or leave it out";
                return Err(NotUnderstood::new(&piece.text, why));
            }
            match reasons.last_mut().filter(|(last, _)| last + 1 == at) {
                Some((last, text)) => {
                    let joint =
                        piece.joining_word.as_ref().map_or(",".into(), |it| format!(" {it}"));
                    (*last, *text) = (at, format!("{text}{joint} {}", piece.text));
                }
                None => reasons.push((at, piece.text.clone())),
            }
        }
        meaning.reasons = reasons.into_iter().map(|(_, text)| text).collect();
        Ok(meaning)
    }

    /// "…, not even the shed" adds nothing only if the rule covers the shed.
    fn only_stresses(&self, piece: &Piece, meaning: &Meaning) -> bool {
        let lexicon = self.setting.lexicon;
        let is_covered = |subject: &Description| {
            let found = lexicon.find(subject, |_| true);
            !meaning.house_wide.is_empty()
                || found.iter().any(|it| meaning.bans.iter().any(|(node, _)| *node == it.node))
        };
        let subjects = lexicon.subjects_in(&piece.text);
        EMPHASIS.is_in(&piece.text)
            && (!EVEN_THE.is_in(&piece.text)
                || (!subjects.is_empty() && subjects.iter().all(is_covered)))
    }

    fn is_only_filler(&self, piece: &Piece) -> bool {
        let tokens = self.setting.lexicon.tokens(&piece.text, Priority::Vocabulary);
        tokens.is_ok_and(|tokens| tokens.iter().all(|token| token.word == Word::Filler))
    }

    /// Whether a piece after a reason is too slight to be anything but more of it: "…, not soup".
    fn only_goes_on(&self, piece: &Piece) -> bool {
        let lexicon = self.setting.lexicon;
        let is_slight = |token: &Token| {
            matches!(token.word, Word::Unknown | Word::Filler | Word::The | Word::Not)
                || lexicon.is_a_person(&token.text)
        };
        let text = piece.text.strip_prefix("not ").unwrap_or(&piece.text);
        piece.joint == Joint::Pause
            && !QUALIFIES.is_in(text)
            && tokens_of(text, lexicon).iter().all(is_slight)
    }

    fn is_a_reason(
        &self,
        piece: &Piece,
        last: Option<&Piece>,
        next: Option<&Piece>,
        comes_first: bool,
        meaning: &Meaning,
    ) -> bool {
        let (lexicon, text) = (self.setting.lexicon, piece.text.as_str());
        let is_about_the_agent = text.contains('@') && meaning.condition.agents().next().is_some();
        let text = &if is_about_the_agent { text.replace('@', "it") } else { text.into() };
        let piece = &Piece { text: text.clone(), ..piece.clone() };
        // Its times have become the rule's.
        let rule = pieces::joined(self.run);
        if comes_first && (REFERS_BACK.is_in(&rule) || OTHER_DAYS.is_in(&rule)) {
            let is_marked = next.is_some_and(|next| next.joint == Joint::So);
            return !BY_WHO.is_in(text) && (is_marked || !is_a_directive(text, lexicon));
        }
        let is_a_question = ["what", "whats", "why", "who"].iter().any(|it| text.starts_with(it));
        let implies = next.is_some_and(|next| next.joint == Joint::Implies) && !is_a_question;
        let is_timed = meaning.condition.varies_with_time();
        // "Sunday is our lie-in: no music before 9am" may be about Sundays alone.
        let names_days = |text| tokens_of(text, lexicon).iter().any(is_a_day);
        let could_lend_a_time = (!is_timed && mentions_a_time(text, lexicon))
            || (comes_first && !is_timed && HOURS.is_in(text))
            || (comes_first && names_days(text) && !names_days(&rule));
        let mut marked = text.to_owned();
        circumstances::take(&mut marked, self.setting.sentence, lexicon);
        // In "the cats still live here when we are out", the condition belongs to the reason.
        let has_a_condition = marked.split_once(circumstances::MARK).is_some_and(|(before, _)| {
            let words: Vec<_> = before.split_whitespace().collect();
            words.len() < 4 || matches!(words.first(), Some(&("it" | "its" | "that" | "this")))
        });
        let tokens = tokens_of(text, lexicon);
        let is_a_device =
            |it: &Token| Description::default().add(it) && !lexicon.is_a_person(&it.text);
        let names_a_device = tokens.iter().any(is_a_device);
        let is_a_clause = IS_A_CLAUSE.is_in(text) || matches!(piece.joint, Joint::Because);
        // "Never the kettle, the toaster" goes on listing.
        let follows_a_device = piece.joint == Joint::Pause
            && last.and_then(|last| tokens_of(&last.text, lexicon).pop()).is_some_and(|word| {
                Description::default().add(&word)
                    && last.is_some_and(|it| it.text.ends_with(&word.text))
            });
        let leads_a_list =
            next.filter(|it| comes_first && it.joint == Joint::Pause).is_some_and(|next| {
                let first = tokens_of(&next.text, lexicon).into_iter().next();
                // One word may also be the name of the agent that is spoken to.
                !text.contains(' ')
                    || first
                        .is_some_and(|it| it.word == Word::The || Description::default().add(&it))
            });
        // After "because" or before "so", even "the camera is only for the dog" is a reason.
        let is_marked =
            piece.joint == Joint::Because || next.is_some_and(|it| it.joint == Joint::So);
        let setting = Setting { before: &[], ..self.setting };
        let is_harmless = looks_harmless(piece, lexicon)
            || (comes_first && NO_POINT.is_in(text) && statement::compile(text, &setting).is_err())
            || (is_marked
                && !QUALIFIES.is_in(text)
                && !BY_WHO.is_in(text)
                && !FOR_EVER.is_in(text)
                && !tokens.iter().any(|it| matches!(it.word, Word::Not | Word::Ask | Word::Must))
                && statement::compile(text, &setting).is_err());
        let is_all_known = lexicon.tokens(text, Priority::Names).is_ok();
        let is_a_fragment = !is_a_clause
            && (follows_a_device
                || leads_a_list
                || is_all_known
                || (mentions_a_time(text, lexicon) && !(comes_first && is_timed))
                || (names_a_device && text.split(' ').count() < 4));
        // A slip may hide the word that opens a condition: "…, inless Rob is home".
        let mut endings = (0..3).filter_map(|skipped| text.splitn(skipped + 1, ' ').nth(skipped));
        let reads_as_a_condition = !is_marked
            && endings.any(|ending| {
                !matches!(states::parse("if", ending, self.setting.sentence, lexicon), Err(None))
            });
        let adds_a_device = names_a_device && text.ends_with(" too");
        is_harmless
            && !reads_as_a_condition
            && !adds_a_device
            && !implies
            && !next.is_some_and(|next| {
                comes_first && (next.joint == Joint::But || next.follows_an_or())
            })
            && !could_lend_a_time
            && !(has_a_condition && !(is_timed && comes_first))
            && !is_a_fragment
    }

    /// Whether a piece only says again some of what the rule says, as "keep it shut" may.
    fn restates(&self, piece: &Piece, earlier: &[Piece], meaning: &Meaning) -> bool {
        let setting = Setting { before: earlier, ..self.setting };
        let Ok(again) = statement::compile(&piece.text, &setting) else { return false };
        let patterns = |meaning: &Meaning| -> Vec<_> {
            meaning.house_wide.iter().map(|(ids, act)| (ids.written.clone(), *act)).collect()
        };
        // A piece that comes first and holds always would be the wider rule of the two.
        let is_wider =
            earlier.len() < self.setting.before.len() && again.condition != meaning.condition;
        !is_wider
            && again.ask == meaning.ask
            && (again.condition.is_always() || again.condition == meaning.condition)
            && again.frequency.is_none_or(|it| Some(it) == meaning.frequency)
            && again.bans.iter().all(|ban| meaning.bans.contains(ban))
            && patterns(&again).iter().all(|ban| patterns(meaning).contains(ban))
    }
}
