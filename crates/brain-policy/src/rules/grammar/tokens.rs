//! What a word of a rule can mean.

use petgraph::graph::NodeIndex;

use crate::rules::verbs::Verb;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Word {
    Not,
    HandsOff,
    Ask,
    Without,
    Only,
    /// `only if`, which is an ask if an ask follows, and otherwise `only` and its next word.
    OnlyIf,
    /// A word that permits, which makes a rule only beside `not`, `only` or a limit.
    May,
    Keep,
    Must,
    Except,
    Outside,
    /// A verb that takes its meaning from `on`, `off`, `up` or `down`.
    Turn,
    Set,
    /// `switch` and `lock`. With no verb given, the verb is like `turn`.
    NounOrVerb(Sort, Option<Verb>),
    On,
    /// Up, or down.
    Toward(bool),
    Verb(Verb),
    Alone,
    Compare(Compare),
    /// `or more`, which follows its number.
    CompareAfter(Compare),
    Past,
    Most,
    Least,
    Between,
    From,
    To,
    Until,
    After,
    Before,
    Onwards,
    /// Whether it is after noon; `None` for the night, which is on both sides.
    PartOfDay(Option<bool>),
    Number(f64),
    /// Hours, minutes, and whether it is surely on the 24-hour clock.
    Clock(u32, u32, bool),
    /// Whether it is `pm`.
    Meridiem(bool),
    OClock,
    Half,
    Quarter,
    Percent,
    /// With `C` or `F`, if given.
    Degrees(Option<char>),
    /// The first and the last day, from Monday as 0.
    Days(u32, u32),
    Sort(Sort),
    /// The value that things of one sort have, such as the volume.
    Value(Sort),
    Anything,
    Nothing,
    Place(NodeIndex),
    /// The whole name of some entities.
    Name,
    /// One word of the name of some entity.
    PartOfName,
    /// One or more words of the name of any entity, scripts and the like included.
    LesserName,
    And,
    Comma,
    The,
    Filler,
    /// A limit, where it stood before it was taken out.
    Limit,
    /// A time, likewise.
    Time,
    /// The sun or a state of the house, likewise.
    Circumstance,
    /// A word that no rule knows, in a text that need not be a rule.
    Unknown,
}

/// Which reading of some words is preferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Priority {
    Vocabulary,
    /// Also the bare names of scripts and the like, and parts of names that hold other words, as
    /// "night light" does.
    Names,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Compare {
    pub(super) above: bool,
    pub(super) included: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Light,
    Climate,
    WaterHeater,
    Fan,
    Blind,
    Garage,
    Gate,
    Door,
    Lock,
    Alarm,
    Media,
    Switch,
    Valve,
    Camera,
    Vacuum,
    Humidifier,
    Siren,
    Sprinkler,
    /// Whatever takes notifications.
    Phone,
    Automation,
    Script,
    Scene,
    Helper,
    /// A thing with no entity, which can only be deleted. It is one of the kinds in `DELETABLE`.
    Deletable(&'static str),
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub(super) word: Word,
    pub(super) text: String,
}

pub(super) fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// `switch` and `lock` are nouns after an article or a name; `nothing` is `not anything`.
pub(super) fn settle_double_meanings(tokens: &mut Vec<Token>) {
    let mut settled: Vec<Token> = Vec::new();
    let mut rest = std::mem::take(tokens).into_iter().peekable();
    while let Some(mut token) = rest.next() {
        let next = rest.peek().map(|next| next.word);
        let follows_a_name = settled.last().is_some_and(|last| {
            matches!(
                last.word,
                Word::The | Word::Name | Word::PartOfName | Word::Place(_) | Word::Sort(_)
            )
        });
        // "No lock gets unlocked".
        let is_the_subject = settled.last().is_some_and(|last| last.text == "no")
            && !matches!(
                next,
                Some(Word::On | Word::Verb(Verb::Off) | Word::The | Word::Toward(_))
            );
        token.word = match token.word {
            Word::NounOrVerb(sort, _) if follows_a_name || is_the_subject => Word::Sort(sort),
            Word::NounOrVerb(_, verb) => verb.map_or(Word::Turn, Word::Verb),
            Word::Nothing | Word::HandsOff => {
                settled.push(Token { word: Word::Not, text: token.text.clone() });
                if token.word == Word::Nothing { Word::Anything } else { Word::Verb(Verb::Change) }
            }
            // "The heated towel rail" is not the heating.
            Word::Sort(_)
                if token.text == "heated"
                    && matches!(next, Some(Word::Name | Word::PartOfName)) =>
            {
                Word::Filler
            }
            Word::Filler if token.text == "do" && next == Some(Word::Anything) => {
                Word::Verb(Verb::Change)
            }
            Word::OnlyIf => {
                settled.push(Token { word: Word::Only, text: "only".into() });
                if token.text == "only after"
                    && matches!(
                        next,
                        Some(Word::Number(_) | Word::Clock(..) | Word::Half | Word::Quarter)
                    )
                {
                    Word::After
                } else {
                    Word::Without
                }
            }
            word => word,
        };
        settled.push(token);
    }
    *tokens = settled;
}
