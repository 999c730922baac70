//! Reads a condition on who is home, such as "nobody is home" or "Sam is at work".

use super::idioms::{EVERYONE_HOME, NOBODY_HOME, PEOPLE_ARE, SOMEONE_HOME};
use super::lexicon::Lexicon;
use super::readable::{Parsed, Stems, any_of, every_one_of, stems};
use crate::rules::NotUnderstood;
use crate::rules::conditions::Test;

/// `None` if `text` is not about people. `sentence` can say who "he" is.
pub(super) fn parse(text: &str, sentence: &Stems, lexicon: &Lexicon<'_>) -> Option<Parsed> {
    let people: Vec<_> =
        lexicon.readable().iter().filter(|it| it.entity.domain == "person").collect();
    let everyone: Vec<_> = people.iter().map(|it| it.entity).collect();
    let home = || Test::is(&["home"]);
    let of_everyone = if NOBODY_HOME.is_in(text) {
        Some(any_of(&everyone, home()).negated())
    } else if SOMEONE_HOME.is_in(text) {
        Some(any_of(&everyone, home()))
    } else {
        EVERYONE_HOME.is_in(text).then(|| every_one_of(&everyone, home()))
    };
    if let Some(condition) = of_everyone {
        let why = "needs people to be set up in Home Assistant, and this house has none";
        let none = || Some(NotUnderstood::new(text, why));
        return Some((!everyone.is_empty()).then_some(condition).ok_or_else(none));
    }
    let found = PEOPLE_ARE.find(text)?;
    let names = found.group("people")?;
    let mut named = Vec::new();
    for name in names.replace(" or ", " and ").replace(" nor ", " and ").split(" and ") {
        let said = stems(name);
        let mut fitting = people.iter().filter(|it| match name {
            "he" | "she" | "hes" | "shes" => it.is_named_in(sentence),
            _ => !said.is_empty() && it.has_in_name(&said),
        });
        match (fitting.next(), people.as_slice()) {
            (Some(person), _) if fitting.next().is_none() => named.push(person.entity),
            (None, [only]) if name == "i" => named.push(only.entity),
            (None, _) if name == "i" => {
                let why = "could be any of the people in this house; give your name";
                return Some(Err(Some(NotUnderstood::new("I", why))));
            }
            _ => return None,
        }
    }
    let test = match found.group("zone").map(stems) {
        Some(said) => {
            let mut zones = lexicon.readable().iter().filter(|it| it.entity.domain == "zone");
            Test::is(&[zones.find(|zone| zone.is_named(&said))?.entity.record.name.as_deref()?])
        }
        None => home(),
    };
    let is_absent = ["away", "not"].iter().any(|it| found.group(it).is_some());
    let is_neither = found.group("neither").is_some();
    let is_either = names.contains(" or ");
    Some(Ok(match (is_absent, is_neither) {
        (true, true) => every_one_of(&named, test),
        (false, true) => any_of(&named, test).negated(),
        (true, false) if is_either => every_one_of(&named, test).negated(),
        (true, false) => any_of(&named, test).negated(),
        (false, false) if is_either => any_of(&named, test),
        (false, false) => every_one_of(&named, test),
    }))
}
