//! Works in what a sentence says is still fine, as in "but locking is fine".

use petgraph::graph::NodeIndex;

use super::idioms::{ASKER, OPENER, PERMITS};
use super::lexicon::Lexicon;
use super::pieces::Piece;
use super::statement::{Setting, in_plain_words, mentions_a_time, tokens_of};
use super::subjects::Description;
use super::tokens::{Priority, Token, Word, settle_double_meanings};
use super::{askers, spelling};
use crate::rules::Meaning;
use crate::rules::conditions::Condition;
use crate::rules::verbs::{BannedAct, Verb};

/// Works in a piece that says what is still fine. Returns false if it is no such piece.
pub(super) fn work_in(
    piece: &Piece,
    comes_first: bool,
    setting: &Setting<'_, '_>,
    meaning: &mut Meaning,
) -> bool {
    let lexicon = setting.lexicon;
    let text = in_plain_words(spelling::mended(&piece.text, lexicon).0);
    if !PERMITS.is_in(&text) {
        return false;
    }
    if (text.ends_with(" can") || text.ends_with(" may")) && !ASKER.is_in(&text) {
        // "…, Rob can" makes an exception for someone.
        return false;
    }
    let mut text = PERMITS.replaced(&text, "");
    // In "Voice can lock the door but not unlock it", the rule is about voice too.
    let who = match askers::take(&mut text, setting.naming) {
        Ok(None) => None,
        Ok(Some(who)) if comes_first && !matches!(who, Condition::Not(_)) => Some(who),
        // "No unlocking by voice. From the chat is fine."
        Ok(Some(Condition::Channel(other))) => {
            let bound = meaning.condition.conjuncts();
            let mut bound = bound.iter().filter_map(|part| match part {
                Condition::Channel(group) => Some(*group),
                _ => None,
            });
            return bound.any(|group| group != other);
        }
        _ => return false,
    };
    let opening = tokens_of(&text, lexicon).into_iter().next();
    if comes_first && opening.is_some_and(|token| token.word == Word::Unknown) {
        // It may be the name of the agent that the rule is about.
        return false;
    }
    let leads_to_a_limit =
        comes_first && meaning.acts().all(|it| matches!(it, BannedAct::Exceed(_)));
    if leads_to_a_limit && !mentions_a_time(&text, lexicon) && !OPENER.is_in(&text)
        || is_about_other_acts(&text, meaning, lexicon)
        || is_about_other_devices(&text, meaning, lexicon)
    {
        meaning.condition = Condition::all([meaning.condition.clone()].into_iter().chain(who));
        return true;
    }
    let Some((verbs, subject)) = permitted(&text, lexicon) else { return false };
    let named: Vec<NodeIndex> = lexicon.find(&subject, |_| true).iter().map(|it| it.node).collect();
    if !subject.is_empty() && named.is_empty() {
        return false;
    }
    let mut kept = meaning.clone();
    kept.bans.clear();
    for (node, act) in &meaning.bans {
        let domain = lexicon.house.at(*node).map_or("", |entity| &entity.domain);
        let fine: Vec<_> = verbs.iter().filter_map(|verb| verb.for_domain(domain)).collect();
        let act = match (*act, fine.as_slice()) {
            _ if !subject.is_empty() && !named.contains(node) => *act,
            _ if verbs.is_empty() && subject.is_empty() => *act,
            _ if verbs.is_empty() => continue,
            (BannedAct::Do(Verb::Change), [Verb::Look]) => *act,
            (BannedAct::Do(Verb::Change), [verb]) => BannedAct::AllBut(*verb),
            (BannedAct::Do(Verb::Change), [_, ..]) | (BannedAct::AllBut(_), [_, ..]) => {
                return false;
            }
            (BannedAct::Do(Verb::Arm), [Verb::ArmAway | Verb::ArmHome | Verb::ArmNight]) => {
                return false;
            }
            (BannedAct::Do(verb), _) if fine.contains(&verb) => continue,
            _ => *act,
        };
        kept.bans.push((*node, act));
    }
    let is_contradicted = |(ids, act): &(crate::patterns::Patterns, BannedAct)| {
        let is_named =
            |node: &NodeIndex| lexicon.house.id_of(*node).is_some_and(|id| ids.matches(id));
        verbs.iter().any(|verb| *act == (*verb).into())
            || (verbs.is_empty() && named.iter().any(is_named))
    };
    let mut by_pattern = meaning.house_wide.iter().chain(&meaning.unlisted);
    if kept.is_empty() || meaning.allowed.is_some() || by_pattern.any(is_contradicted) {
        return false;
    }
    kept.condition = Condition::all([kept.condition].into_iter().chain(who));
    *meaning = kept;
    true
}

/// Whether what is said to be fine has verbs, and the rule forbids none of them on anything.
fn is_about_other_acts(text: &str, meaning: &Meaning, lexicon: &Lexicon<'_>) -> bool {
    let tokens = tokens_of(text, lexicon);
    let has = |test: fn(Word) -> bool| tokens.iter().any(|token| test(token.word));
    let is_apart = |act| match act {
        BannedAct::Do(Verb::Announce | Verb::Notify | Verb::Delete | Verb::Look) => {
            (has(|word| matches!(word, Word::Verb(_))) || text.contains("music"))
                && !has(|word| word == Word::Verb(Verb::Change))
                && !tokens
                    .iter()
                    .any(|it| matches!(it.word, Word::Verb(verb) if act == verb.into()))
                && !(act == Verb::Look.into() && text.contains("us"))
        }
        BannedAct::Exceed(_) => {
            has(|word| matches!(word, Word::Toward(_) | Word::On | Word::Verb(_)))
                && tokens.iter().all(|it| {
                    !matches!(
                        it.word,
                        Word::Unknown | Word::Number(_) | Word::Days(..) | Word::Clock(..)
                    )
                })
        }
        _ => false,
    };
    OPENER.find(text).is_none_or(|found| found.group("bare").is_some())
        && meaning.acts().all(is_apart)
}

/// Whether what is said to be fine is a list of devices or places, none of which the rule covers.
fn is_about_other_devices(text: &str, meaning: &Meaning, lexicon: &Lexicon<'_>) -> bool {
    let Ok(tokens) = lexicon.tokens(text, Priority::Names) else { return false };
    let mut items = tokens.split(|token| token.word == Word::And);
    let is_another = |item: &[Token]| {
        let mut subject = Description::default();
        let is_a_list =
            item.iter().all(|it| matches!(it.word, Word::The | Word::Filler) || subject.add(it));
        let found = lexicon.find(&subject, |_| true);
        let is_banned = |node| meaning.bans.iter().any(|(banned, _)| *banned == node);
        is_a_list
            && !subject.is_empty()
            && !found.is_empty()
            && !found.iter().any(|it| is_banned(it.node))
    };
    meaning.house_wide.is_empty() && meaning.unlisted.is_empty() && items.all(is_another)
}

/// The verbs and the subject of what is said to be fine. `None` if it has anything else, such as a
/// time.
fn permitted(text: &str, lexicon: &Lexicon<'_>) -> Option<(Vec<Verb>, Description)> {
    let modes = [("home mode", Verb::ArmHome), ("night mode", Verb::ArmNight)];
    if let Some((_, verb)) = modes.iter().find(|(words, _)| *words == text) {
        return Some((vec![*verb], Description::default()));
    }
    let mut tokens = lexicon.tokens(text, Priority::Names).ok()?;
    settle_double_meanings(&mut tokens);
    let (mut verbs, mut subject) = (Vec::new(), Description::default());
    let mut lacks_a_direction = false;
    for token in &tokens {
        match token.word {
            Word::Verb(verb) => verbs.push(verb),
            Word::On => verbs.push(Verb::On),
            Word::Set if text.contains("alarm") => verbs.push(Verb::Arm),
            Word::Turn | Word::Toward(_) | Word::Set => lacks_a_direction = true,
            Word::And if subject.is_empty() => {}
            Word::Filler | Word::The | Word::To | Word::Must => {}
            _ if subject.add(token) => {}
            _ => return None,
        }
    }
    (!(lacks_a_direction && verbs.is_empty())).then_some((verbs, subject))
}
