//! Help with a sentence that is not understood: the real cause, and what would work.

use serde_json::json;

use super::conditions::{CLAUDE, Condition, is_same_agent};
use super::grammar::{self, Lexicon, Pattern};
use super::read_back::name_of;
use super::{Meaning, NotUnderstood, Rule};
use crate::house::{EntityNode, House};
use crate::ids::nearest;
use crate::words::split_words;

#[derive(Default)]
pub(super) struct Help {
    /// A better cause than the grammar's.
    pub(super) problem: Option<String>,
    pub(super) wording: Option<String>,
    pub(super) automation: Option<String>,
}

static HOW_LONG: Pattern = Pattern::new(
    "(?:for|than|after|over|within|to|max|maximum of) (?:more than |longer than |over |at most )?\
     (?<count><N>|an?|half an) (?<unit>minutes?|mins?|hours?|hrs?)",
);
static SETS_A_MAXIMUM: Pattern = Pattern::new("not|no|never|max|maximum|most|only|limit|off after");
static BY_HOW_MUCH: Pattern = Pattern::new("by (?:more than |over )?[0-9]+");
static PEOPLE: Pattern = Pattern::new(
    "(?i)(?:^|(?<let>let ))(?:the |my |our )?(?<who>kids|children|child|teenagers|teens|guests|\
     visitors|cleaner|babysitter|nanny|lodger)(?: (?<not>can['’]?t|cannot|can not|may not|must not|\
     mustn['’]?t|should not|shouldn['’]?t|must never|(?:are|is) not allowed to|(?:are|is)n['’]?t allowed to))?",
);

/// Changes that often make a sentence clear. Each is offered only if the result is understood.
#[rustfmt::skip]
static REPAIRS: [(Pattern, &str); 12] = [
    (Pattern::new("(?i)of"), "off"),
    (Pattern::new("(?i)(?<start>after|from) (?<hour>(?:[5-9]|1[01])(?:[:.][0-9]{2})?)"), "$start ${hour}pm"),
    (Pattern::new("(?i)(?<start>before|until) (?<hour>[0-9]{1,2})"), "$start ${hour}am"),
    (Pattern::new("(?i)(?<from>[0-9:.]+) ?(?<to>and|to|till|until|-) ?(?<end>[0-9:.]*[0-9])"),
        "${from}am $to ${end}pm"),
    (Pattern::new("(?i)(?:late )?(?:at night|overnight|during the night|in the night)|\
        (?:while|when) [^,.]*(?:asleep|sleeping|in bed)"), "between 22:00 and 07:00"),
    (Pattern::new("(?i)(?:late )?in the evenings?"), "between 18:00 and 23:00"),
    (Pattern::new("(?i)(?:early )?in the mornings?"), "between 06:00 and 12:00"),
    (Pattern::new("(?i)(?:when|while|if) I(?: am|['’]?m) (?:out|away|not (?:at )?home)"), "when nobody is home"),
    (Pattern::new("(?i)only (?<name>[a-z]+) (?<can>can|may|is allowed)"), "Only the agent $name $can"),
    (Pattern::new("(?i)^(?<start>.*?[a-z0-9%])[,.;] .*"), "$start."),
    (Pattern::new("(?i)^(?<start>.*?) (?:<IF>|unless|during|until) [^,.]*"), "$start"),
    (Pattern::new("(?i)^(?<verb>turn|switch|open|unlock|disarm|run|start)"), "Never $verb"),
];

pub(super) fn for_sentence(sentence: &str, house: &House) -> Help {
    let lexicon = Lexicon::new(house);
    let works = |wording: &String| {
        wording != sentence
            && grammar::compile(wording, &lexicon).is_ok_and(|it| !it.guesses_an_agent)
    };
    let words = split_words(sentence);
    let (subject, devices) = grammar::devices_in(sentence, &lexicon).unzip();
    let text = words.join(" ");
    if let Some(found) = HOW_LONG.find(&text).filter(|_| !text.contains(" between ")) {
        let problem = format!(
            "“{}” is about how long something lasts. A rule only judges a request when it is made, so \
             this needs an automation",
            found.whole()
        );
        let minutes = grammar::minutes(&found, &lexicon);
        let automation = minutes.zip(devices).filter(|_| SETS_A_MAXIMUM.is_in(&text));
        let automation = automation.and_then(|(minutes, devices)| switching_off(&devices, minutes));
        return Help { problem: Some(problem), wording: None, automation };
    }
    if let Some(found) =
        PEOPLE.find(sentence).filter(|it| it.group("let").or(it.group("not")).is_some())
    {
        let who = found.group("who").unwrap_or_default();
        let everyone =
            found.replaced_by(if found.group("not").is_some() { "Never" } else { "let anyone" });
        return Help {
            problem: Some(cannot_tell_people_apart(who)),
            wording: Some(everyone).filter(works),
            automation: None,
        };
    }
    if let Some(found) = BY_HOW_MUCH.find(&text) {
        let problem = format!(
            "“{}” is about the size of a step, and a rule can only limit the value, as in “never above 22”",
            found.whole()
        );
        return Help { problem: Some(problem), ..Help::default() };
    }
    let known = lexicon.known_words();
    let letters: Vec<_> = words.iter().filter(|it| it.starts_with(char::is_alphabetic)).collect();
    let unknown: Vec<_> = letters.iter().filter(|word| !known.contains(**word)).collect();
    if unknown.len() > 2 && unknown.len() * 3 >= letters.len() * 2 {
        let problem = "most of its words are unknown. Sentences are read in English; for another \
                       language, have the judge's model offer a structured form";
        return Help { problem: Some(problem.into()), ..Help::default() };
    }
    let repaired = REPAIRS.iter().map(|(slip, mended)| slip.replaced(sentence, mended));
    let respelled = unknown.iter().filter_map(|word| {
        let near = nearest(word, known.iter().map(String::as_str))?;
        let is_near = word.len() > 4 && strsim::damerau_levenshtein(word, near) <= 2;
        is_near.then(|| sentence.to_lowercase().replace(word.as_str(), near))
    });
    let plainest = subject.map(|words| format!("Ask me before you change the {words}."));
    Help { wording: repaired.chain(respelled).chain(plainest).find(works), ..Help::default() }
}

fn cannot_tell_people_apart(who: &str) -> String {
    format!(
        "rules bind agents, and brAIn can't tell which person is behind a request, so a rule about \
         “{who}” would have to hold for everybody"
    )
}

/// Help with a rule about an agent that does not exist, or may not. Such a rule binds nobody.
pub(super) fn for_stranger(
    rule: &Rule,
    meaning: &Meaning,
    house: &House,
    agents: Option<&[String]>,
) -> Option<Help> {
    let bound =
        meaning.condition.conjuncts().iter().filter(|part| !matches!(part, Condition::Not(_)));
    let mut names = bound.flat_map(Condition::agents).filter(|name| *name != CLAUDE);
    let stranger = names.find(|name| match agents {
        Some(known) => !known.iter().any(|token| is_same_agent(name, token)),
        None => meaning.guesses_an_agent,
    })?;
    let Some(known) = agents else {
        let problem = NotUnderstood::unsure_name(stranger).problem;
        return Some(Help { problem: Some(problem), ..Help::default() });
    };
    let near = nearest(stranger, known.iter().map(String::as_str));
    let works = |wording: &String| grammar::compile(wording, &Lexicon::new(house)).is_ok();
    let wording = near.map(|near| rule.text.to_lowercase().replace(stranger, near));
    let others = match known {
        [] => "There is none yet".into(),
        _ => format!("The agents are {}", known.join(", ")),
    };
    Some(Help {
        problem: Some(format!(
            "no agent is named “{stranger}”, and rules can't tell people apart. {others}"
        )),
        wording: wording.filter(|it| !rule.is_structured && works(it)),
        automation: None,
    })
}

/// An automation that puts `devices` back to rest once they have been in use for `minutes`.
fn switching_off(devices: &[&EntityNode], minutes: u32) -> Option<String> {
    let first = devices.first()?;
    let (in_use, service) = match first.domain.as_str() {
        "cover" => (json!("open"), "close_cover"),
        "valve" => (json!("open"), "close_valve"),
        "lock" => (json!("unlocked"), "lock"),
        "vacuum" => (json!("cleaning"), "return_to_base"),
        "media_player" => (json!(["on", "playing"]), "turn_off"),
        "climate" => (json!(["heat", "cool", "heat_cool", "auto"]), "turn_off"),
        "light" | "switch" | "fan" | "humidifier" | "input_boolean" | "siren" => {
            (json!("on"), "turn_off")
        }
        _ => return None,
    };
    let ids: Vec<_> =
        devices.iter().filter(|it| it.domain == first.domain).map(|it| it.id.as_str()).collect();
    let name = if ids.len() == 1 { name_of(first) } else { "Devices" };
    let automation = json!({
        "alias": format!("{name}: at most {minutes} minutes"),
        "mode": "parallel",
        "triggers": [{ "trigger": "state", "entity_id": ids, "to": in_use, "for": { "minutes": minutes } }],
        "actions": [{
            "action": format!("{}.{service}", first.domain),
            "target": { "entity_id": "{{ trigger.entity_id }}" },
        }],
    });
    // Home Assistant reads YAML 1.1, in which a bare `on` is a boolean and no state.
    let yaml = serde_yaml::to_string(&automation).ok()?;
    Some(yaml.replace("to: on\n", "to: 'on'\n").replace("- on\n", "- 'on'\n"))
}
