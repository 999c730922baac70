//! Spells out what a sentence leaves to the order of its pieces.

use super::idioms::{BARE_MOOD, FOR_EVER, ONESELF, REFERS_BACK, SIGNATURE, STARTS_WITH_IF};
use super::lexicon::Lexicon;
use super::pieces::{Joint, Piece, joined};
use super::statement::mentions_a_time;
use super::states;
use super::tokens::{Priority, Token, Word, text_of};

pub(super) fn spelled_out(mut pieces: Vec<Piece>, lexicon: &Lexicon<'_>) -> Vec<Piece> {
    apply_signature(&mut pieces, lexicon);
    mark_conditions(&mut pieces, lexicon);
    refer_to_the_time_before(&mut pieces, lexicon);
    set_the_reason_aside(&mut pieces, lexicon);
    pieces
}

/// A name in brackets or at the end says who "I" and "my" are.
fn apply_signature(pieces: &mut Vec<Piece>, lexicon: &Lexicon<'_>) {
    let signer = |piece: &Piece| {
        let name = SIGNATURE.find(&piece.text)?.group("name")?;
        lexicon.is_a_person(name).then(|| name.to_owned())
    };
    let signed = pieces.iter().enumerate().skip(1).find_map(|(at, it)| Some((at, signer(it)?)));
    if let Some((at, name)) = signed
        && pieces.iter().take(at).any(|piece| ONESELF.is_in(&piece.text))
    {
        pieces.remove(at);
        for piece in pieces {
            piece.text = ONESELF.replaced(&piece.text, &format!("$if {name}"));
        }
    }
}

/// "Wind over 60, don't open the awning" and "Raining? No sprinklers" have no "if".
fn mark_conditions(pieces: &mut [Piece], lexicon: &Lexicon<'_>) {
    let sentence = joined(pieces);
    for at in 1..pieces.len() {
        let Some([first, second]) = pieces.get_mut(at - 1..=at) else { continue };
        let leads = second.joint == Joint::Implies || (at == 1 && second.joint == Joint::Pause);
        if leads && states::parse("if", &first.text, &sentence, lexicon).is_ok() {
            first.text.insert_str(0, "if ");
            second.joint = Joint::Implies;
        }
    }
}

/// "On Sundays from 10am to noon we are at church, so no notifications" means none then.
fn refer_to_the_time_before(pieces: &mut [Piece], lexicon: &Lexicon<'_>) {
    let [first, second, ..] = pieces else { return };
    let tokens = lexicon.known_tokens(&first.text, Priority::Vocabulary);
    let is_a_remark = tokens.iter().any(|token| token.word == Word::Unknown);
    let has_hours =
        tokens.iter().any(|token| matches!(token.word, Word::Clock(..) | Word::Number(_)));
    let says_when = (second.joint == Joint::So && STARTS_WITH_IF.is_in(&first.text))
        || (matches!(second.joint, Joint::So | Joint::Stop)
            && is_a_remark
            && has_hours
            && mentions_a_time(&first.text, lexicon));
    let text = &second.text;
    let has_its_own = mentions_a_time(text, lexicon)
        || FOR_EVER.is_in(text)
        || text == "do not"
        || REFERS_BACK.is_in(text);
    if says_when && !has_its_own {
        second.text += " then";
    }
}

/// In "the fan rattles like mad over 70%, so ask me", the reason stands inside the rule.
fn set_the_reason_aside(pieces: &mut Vec<Piece>, lexicon: &Lexicon<'_>) {
    let [first, second] = pieces.as_mut_slice() else { return };
    let Some(mood) = BARE_MOOD.find(&second.text) else { return };
    let is_a_limit = mood.group("limit").is_some();
    let tokens = lexicon.known_tokens(&first.text, Priority::Names);
    let Some(start) = tokens.iter().position(|token| token.word == Word::Unknown) else { return };
    let qualifies = |token: &Token| {
        matches!(
            token.word,
            Word::Compare(_) | Word::After | Word::Before | Word::Between | Word::From
        )
    };
    let end = start + tokens.iter().skip(start).take_while(|token| !qualifies(token)).count();
    let [before, reason, after] = [0..start, start..end, end..tokens.len()]
        .map(|range| text_of(tokens.get(range).unwrap_or_default()));
    let has_a_qualifier = tokens.iter().any(qualifies);
    if !has_a_qualifier || !reason.split(' ').next().is_some_and(|verb| verb.ends_with('s')) {
        return;
    }
    first.text = format!("{before} {after}").trim().to_owned();
    if is_a_limit {
        second.text = "never".into();
    }
    (second.joint, second.joining_word) = (Joint::Implies, None);
    pieces.push(Piece {
        joint: Joint::Because,
        joining_word: Some("because".into()),
        text: format!("it {reason}"),
    });
}
