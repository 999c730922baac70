//! Compiles a house rule from the owner's words, with no model.
//!
//! | Step | Module | Its tables |
//! |---|---|---|
//! | Cut the sentence into pieces | `pieces`, `implicit` | `idioms` |
//! | Try each run of pieces as the rule, longest first | this one | |
//! | Mend slips, and put idioms in plainer words | `spelling`, `statement` | `idioms` |
//! | Take out who asks, how often, the sun and states | `askers`, `how_often`, `circumstances`, `states` | `idioms` |
//! | Take out times and limits | `times`, `limits` | `vocabulary` |
//! | Pair the verbs that remain with their subjects | `clauses`, `subjects`, `bans` | `vocabulary` |
//! | Check that the other pieces change nothing | `remarks`, `permissions` | `idioms` |
//!
//! Every word of the rule must have a meaning, and a sentence that could be read in two ways is not
//! understood.

mod askers;
mod bans;
mod circumstances;
mod clauses;
mod how_often;
mod idioms;
mod implicit;
mod lexicon;
mod limits;
mod mood;
mod pattern;
mod permissions;
mod pieces;
mod presence;
mod readable;
mod remarks;
mod spelling;
mod statement;
mod states;
mod subjects;
mod times;
mod tokens;
mod units;
mod vocabulary;

pub(super) use how_often::minutes;
pub(super) use lexicon::Lexicon;
pub(super) use pattern::Pattern;

use self::askers::Naming;
use self::pieces::{Joint, Piece};
use self::remarks::Remarks;
use self::statement::Setting;
use self::tokens::{Priority, Token, Word};
use super::conditions::Condition;
use super::{Meaning, NotUnderstood};
use crate::house::EntityNode;

const MAX_LENGTH: usize = 400;
/// With more pieces than this, only the whole sentence is tried as the rule.
const MAX_PIECES: usize = 12;
const MAX_NAMINGS: usize = 4;

pub(super) fn compile(sentence: &str, lexicon: &Lexicon<'_>) -> Result<Meaning, NotUnderstood> {
    if sentence.len() > MAX_LENGTH {
        return Err(NotUnderstood::because(format!("it is longer than {MAX_LENGTH} characters")));
    }
    let plain = Naming { sentence: sentence.replace('@', " at "), ..Naming::default() };
    let without_agents = compile_named(&plain, lexicon);
    // What was taken for a reason may name the agent that the rule is about.
    let mut namings = askers::namings(&plain.sentence, lexicon);
    namings.retain(|naming| naming.is_sure || without_agents.is_err());
    let mut problem = None;
    for naming in namings.iter().take(MAX_NAMINGS) {
        match compile_named(naming, lexicon) {
            Ok(meaning) if meaning.condition.agents().next().is_some() => {
                return Ok(Meaning { guesses_an_agent: !naming.is_sure, ..meaning });
            }
            Ok(_) => {}
            Err(cause) if naming.is_sure || cause.is_unsure_name => problem = Some(cause),
            Err(_) => {}
        }
    }
    // A remark that is surely about an agent leaves it open whether the rule binds the others.
    let names_a_known_agent = namings.iter().any(Naming::is_well_known);
    match problem {
        Some(problem) if without_agents.is_err() || names_a_known_agent => Err(problem),
        _ => without_agents,
    }
}

fn compile_named(naming: &Naming, lexicon: &Lexicon<'_>) -> Result<Meaning, NotUnderstood> {
    let pieces = implicit::spelled_out(pieces::split(&naming.sentence), lexicon);
    let sentence = pieces::joined(&pieces);
    let shortest = if pieces.len() > MAX_PIECES { pieces.len() } else { 1 };
    let mut doubtful_remark = None;
    let mut likeliest: Option<NotUnderstood> = None;
    for length in (shortest..=pieces.len()).rev() {
        for start in 0..=pieces.len() - length {
            let Some((before, rest)) = pieces.split_at_checked(start) else { continue };
            let Some((run, after)) = rest.split_at_checked(length) else { continue };
            let has_a_stop = run.iter().skip(1).any(|piece| piece.joint == Joint::Stop);
            let setting = Setting { lexicon, naming, sentence: &sentence, before };
            match statement::compile(&pieces::joined(run), &setting) {
                Ok(meaning) if has_a_stop && mixes_sentences(run, &meaning, lexicon) => {}
                Ok(meaning) => match (Remarks { setting, run, after }).applied_to(meaning) {
                    Ok(meaning) => return Ok(meaning),
                    // After "or", the likelier cause is a device that is not known.
                    Err(_) if after.first().is_some_and(Piece::follows_an_or) => {}
                    Err(cause) => doubtful_remark = doubtful_remark.or(Some(cause)),
                },
                // The error of a shorter run does not list the words of a reason as unknown.
                Err(cause)
                    if likeliest.is_none() || leaves_only_remarks(before, run, after, lexicon) =>
                {
                    likeliest = Some(cause)
                }
                Err(_) => {}
            }
        }
    }
    let empty = || NotUnderstood::because("it is empty");
    Err(doubtful_remark.or(likeliest).unwrap_or_else(empty))
}

/// Whether a condition or a count from one sentence would be applied to the rule in another.
fn mixes_sentences(run: &[Piece], meaning: &Meaning, lexicon: &Lexicon<'_>) -> bool {
    let is_qualified = meaning.frequency.is_some()
        || meaning.condition.conjuncts().iter().any(|part| !matches!(part, Condition::Time(_)));
    let names_a_deed = |sentence: &&[Piece]| {
        let tokens = lexicon.known_tokens(&pieces::joined(sentence), Priority::Vocabulary);
        let is_a_deed =
            |it: &Token| matches!(it.word, Word::Verb(_) | Word::On | Word::Sort(_) | Word::Name);
        tokens.iter().any(is_a_deed) || idioms::STARTS_WITH_IF.is_in(&pieces::joined(sentence))
    };
    is_qualified
        && run.chunk_by(|_, next| next.joint != Joint::Stop).filter(names_a_deed).count() > 1
}

fn leaves_only_remarks(
    before: &[Piece],
    run: &[Piece],
    after: &[Piece],
    lexicon: &Lexicon<'_>,
) -> bool {
    run.iter().any(|piece| remarks::has_a_mood(&piece.text, lexicon))
        && before.iter().chain(after).all(|piece| remarks::looks_harmless(piece, lexicon))
}

/// The first devices that a sentence speaks of, whatever it says about them, with its words for them.
pub(super) fn devices_in<'h>(
    sentence: &str,
    lexicon: &Lexicon<'h>,
) -> Option<(String, Vec<&'h EntityNode>)> {
    let text = pieces::joined(&pieces::split(sentence));
    let mut subjects = lexicon.subjects_in(&spelling::mended(&text, lexicon).0);
    subjects.retain(|it| !it.is_only_a_place() && !it.may_be_runnable);
    let mut found =
        subjects.into_iter().map(|subject| (lexicon.find(&subject, |_| true), subject.text));
    found.find(|(entities, _)| !entities.is_empty()).map(|(entities, words)| (words, entities))
}
