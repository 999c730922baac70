//! Compiles the words that state a rule, once its remarks are set aside.

use super::askers::{self, Naming};
use super::circumstances::{self, Circumstance};
use super::clauses::{self, Background};
use super::idioms::{
    ALSO_WHEN, ASKER, FROM_THEM, HIS_OR_HER, IT_ACTS, OTHER_DAYS, REFERS_BACK, REWRITES, SUN_WORD,
    THERE,
};
use super::lexicon::Lexicon;
use super::mood::{Mood, check_joints, mood, only_picks_devices, take_permissions};
use super::pieces::{self, Piece};
use super::subjects::Description;
use super::times::{self, BareRange};
use super::tokens::{Priority, Token, Word, settle_double_meanings};
use super::{how_often, limits, spelling};
use crate::rules::conditions::Condition;
use crate::rules::frequency::Frequency;
use crate::rules::verbs::Verb;
use crate::rules::{Meaning, NotUnderstood};

/// What a statement is read against.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a, 'h> {
    pub(super) lexicon: &'a Lexicon<'h>,
    pub(super) naming: &'a Naming,
    /// All that the owner wrote.
    pub(super) sentence: &'a str,
    /// What comes before the statement, which “it” and “then” may refer to.
    pub(super) before: &'a [Piece],
}

/// What was taken out of a statement before its words were looked up.
#[derive(Default)]
struct Qualifiers {
    who: Option<Condition>,
    frequency: Option<Frequency>,
    circumstances: Vec<Circumstance>,
    /// The statement while it still had its circumstances.
    whole: String,
}

pub(super) fn compile(text: &str, setting: &Setting<'_, '_>) -> Result<Meaning, NotUnderstood> {
    let lexicon = setting.lexicon;
    let (mut text, corrections) = spelling::mended(text, lexicon);
    if let Some(found) = REFERS_BACK.find(&text).filter(|_| !setting.before.is_empty()) {
        let part = found.group("part").unwrap_or_default();
        text = found.replaced_by(&format!("{} {part}", time_referred_to(found.whole(), setting)?));
    }
    if let Some(found) = OTHER_DAYS.find(&text) {
        text = found.replaced_by(&format!("except {}", time_referred_to(found.whole(), setting)?));
    }
    if setting.before.iter().any(|piece| piece.text.contains('@')) {
        text = FROM_THEM.replaced(&IT_ACTS.replaced(&text, "@ $rest"), "$from @");
    }
    if ALSO_WHEN.is_in(&text) {
        return Err(NotUnderstood::new("also", "adds a second rule; write a rule for each"));
    }
    if let Some(there) = THERE.find(&text) {
        let place = lexicon.only_place_in(setting.sentence);
        let unclear = || NotUnderstood::new(there.whole(), "could be any place; name the room");
        text = THERE.replaced(&text, &format!("$noun in the {}", place.ok_or_else(unclear)?));
    }
    if let Some(owner) = lexicon.only_owner_in(setting.sentence) {
        text = HIS_OR_HER.replaced(&text, owner);
    }
    text = in_plain_words(text);
    // A speaker may be called "Voice".
    if ASKER.is_in(&text)
        && let Ok(meaning) =
            compile_words(&text, Priority::Vocabulary, &Qualifiers::default(), setting)
    {
        return Ok(Meaning { corrections, ..meaning });
    }
    let mut qualifiers = Qualifiers {
        who: askers::take(&mut text, setting.naming)?,
        frequency: how_often::take(&mut text, lexicon)?,
        whole: text.clone(),
        ..Qualifiers::default()
    };
    let unqualified = text.clone();
    let taken = circumstances::take(&mut text, setting.sentence, lexicon);
    // An automation may be called "Porch light at dusk".
    let as_a_name = compile_words(&unqualified, Priority::Names, &qualifiers, setting);
    qualifiers.circumstances = taken.found;
    let meaning =
        compile_words(&text, Priority::Vocabulary, &qualifiers, setting).or_else(|cause| {
            let by_names = compile_words(&text, Priority::Names, &qualifiers, setting);
            by_names.or(as_a_name).map_err(|_| taken.failure.unwrap_or(cause))
        })?;
    Ok(Meaning { corrections, ..meaning })
}

pub(super) fn in_plain_words(text: String) -> String {
    REWRITES.iter().fold(text, |text, (idiom, plain)| idiom.replaced(&text, plain))
}

/// The words for the time or the circumstance that “then” stands for.
fn time_referred_to(word: &str, setting: &Setting<'_, '_>) -> Result<String, NotUnderstood> {
    let lexicon = setting.lexicon;
    let earlier = in_plain_words(spelling::mended(&pieces::joined(setting.before), lexicon).0);
    let mut marked = earlier.clone();
    let taken = circumstances::take(&mut marked, setting.sentence, lexicon);
    // The words of each circumstance are those that its mark has replaced.
    let around: Vec<_> = marked.split(circumstances::MARK).collect();
    let circumstance = match around.as_slice() {
        [before, after] => earlier.strip_prefix(before).and_then(|it| it.strip_suffix(after)),
        _ => None,
    };
    let mut tokens = lexicon.known_tokens(&marked, Priority::Names);
    let whole = tokens.clone();
    times::take(&mut tokens, BareRange::Times)?;
    let is_loose = |token: &Token| {
        matches!(token.word, Word::Number(_) | Word::Clock(..) | Word::Not | Word::Except)
            && !matches!(token.text.as_str(), "one" | "no")
    };
    let times = tokens.iter().filter(|token| token.word == Word::Time).map(|it| it.text.as_str());
    let parts_of_day = whole.iter().filter(|token| matches!(token.word, Word::PartOfDay(_)));
    let mut words: Vec<_> = times.chain(circumstance).collect();
    if words.is_empty()
        || taken.failure.is_some()
        || taken.found.len() > 1
        || tokens.iter().any(is_loose)
    {
        return Err(NotUnderstood::new(word, "has no clear time to refer to; say when"));
    }
    words.extend(parts_of_day.map(|token| token.text.as_str()));
    Ok(words.join(" "))
}

fn compile_words(
    text: &str,
    priority: Priority,
    qualifiers: &Qualifiers,
    setting: &Setting<'_, '_>,
) -> Result<Meaning, NotUnderstood> {
    let Qualifiers { who, frequency, circumstances, whole } = qualifiers;
    let lexicon = setting.lexicon;
    let mut tokens = lexicon.tokens(text, priority)?;
    let marks = tokens.iter().filter(|token| token.word == Word::Circumstance).count();
    if marks != circumstances.len() {
        return Err(NotUnderstood::new(circumstances::MARK, "is not a word that rules know"));
    }
    settle_double_meanings(&mut tokens);
    check_no_person_acts(&tokens, lexicon)?;
    if frequency.is_some() {
        // "Only twice", "not more than twice" and "can twice at most" all forbid the third time.
        tokens.retain(|it| !matches!(it.word, Word::Not | Word::May | Word::Must | Word::Most));
        let asks = tokens.iter().any(|token| token.word == Word::Ask);
        tokens.retain(|token| !(asks && token.word == Word::Without));
        tokens.extend((!asks).then(|| Token { word: Word::Not, text: "no".into() }));
    }
    take_permissions(&mut tokens)?;
    let has_act = tokens.iter().any(|token| {
        matches!(token.word, Word::Verb(_) | Word::On | Word::Compare(_) | Word::Most | Word::Least)
    });
    let bare_range = if has_act { BareRange::Times } else { BareRange::MayBeValues };
    let when = times::take(&mut tokens, bare_range)?;
    let is_turned = when.outside;
    let (mut holds, lifted_by) = circumstances::combine(&mut tokens, circumstances, when)?;
    let limits = limits::take(&mut tokens)?;
    check_joints(&tokens, &limits)?;
    let after_first_not = tokens.iter().skip_while(|token| token.word != Word::Not).skip(1);
    let has = |word| after_first_not.clone().any(|token| token.word == word);
    if has(Word::Not) && (has(Word::Time) || has(Word::Circumstance)) {
        return Err(NotUnderstood::because(
            "it holds two rules, and a time that could be meant for one or both; write a rule for \
             each",
        ));
    }
    let background = Background {
        before: &pieces::joined(setting.before),
        with_circumstances: whole,
        sentence: setting.sentence,
        has_remarks: !setting.before.is_empty(),
        is_counted: frequency.is_some(),
    };
    let mut meaning = Meaning { frequency: *frequency, ..Meaning::default() };
    let lists_what_is_allowed =
        limits.phrases == 0 && only_picks_devices(&tokens) && (who.is_some() || !holds.is_always());
    if matches!(who, Some(Condition::Not(_))) && !holds.is_always() {
        return Err(NotUnderstood::because(
            "it keeps something for one agent and also has a time or a condition, which could be \
             read in two ways; write a rule for each",
        ));
    }
    if lists_what_is_allowed {
        clauses::allow_only(&tokens, lexicon, &mut meaning)?;
        let lifted = lifted_by.into_iter().map(Condition::negated);
        let condition = Condition::all([holds].into_iter().chain(lifted).chain(who.clone()));
        return Ok(Meaning { condition, ..meaning });
    }
    let (mood, ask) = mood(&tokens, &limits)?;
    meaning.ask = ask;
    if mood == Mood::Only {
        if is_turned || holds.is_always() {
            return Err(NotUnderstood::new("only", "can't be combined with an exception"));
        }
        holds = holds.negated();
    }
    let lifted = lifted_by.into_iter().map(Condition::negated);
    meaning.condition = Condition::all([holds].into_iter().chain(lifted).chain(who.clone()));
    let parts = meaning.condition.conjuncts();
    if parts.iter().any(|part| parts.contains(&part.clone().negated())) {
        return Err(NotUnderstood::because(
            "its conditions can't hold together, so it binds nothing",
        ));
    }
    clauses::add_bans(&tokens, mood, &limits, &background, lexicon, &mut meaning)?;
    Ok(meaning)
}

/// "Maisie can't turn on the lights" is not about Maisie's lights.
fn check_no_person_acts(tokens: &[Token], lexicon: &Lexicon<'_>) -> Result<(), NotUnderstood> {
    let is_about_messages =
        tokens.iter().any(|it| it.word == Word::Verb(Verb::Notify) || it.text == "send");
    for (at, token) in tokens.iter().enumerate().filter(|(_, it)| lexicon.is_a_person(&it.text)) {
        let next = tokens.get(at + 1);
        let owns_something = next
            .is_some_and(|next| next.word == Word::And || Description::default().add(next))
            || tokens.get(at.wrapping_sub(1)).is_some_and(|last| last.text == "of");
        let acts = next.is_some_and(|next| matches!(next.word, Word::May | Word::Must))
            || tokens.get(at.wrapping_sub(1)).is_some_and(|last| last.text == "let");
        if token.word != Word::Name && !owns_something && (acts || !is_about_messages) {
            let why = "is a person, and rules can't tell which person is behind a request";
            return Err(NotUnderstood::new(&token.text, why));
        }
    }
    Ok(())
}

/// The tokens of a text that need not be a rule.
pub(super) fn tokens_of(text: &str, lexicon: &Lexicon<'_>) -> Vec<Token> {
    let mut tokens = lexicon.known_tokens(&in_plain_words(text.into()), Priority::Vocabulary);
    settle_double_meanings(&mut tokens);
    tokens
}

pub(super) fn mentions_a_time(text: &str, lexicon: &Lexicon<'_>) -> bool {
    // "It took a whole weekend" says how long, and not when.
    let text = &text.replace("whole weekend", "").replace("all weekend", "");
    let is_a_time = |token: &Token| {
        matches!(token.word, Word::Days(..) | Word::Clock(..) | Word::Meridiem(_) | Word::OClock)
            && token.text != "sun"
    };
    SUN_WORD.is_in(text) || tokens_of(text, lexicon).iter().any(is_a_time)
}
