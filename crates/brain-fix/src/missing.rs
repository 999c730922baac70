//! The check for things that are named and do not exist. Each is one finding, with all its users.

use std::collections::BTreeMap;

use brain_policy::House;
use brain_policy::internal::{Missing, References, Referent, Source, User, has_action};

use crate::notes::{Notes, name_in};
use crate::successor::successor;
use crate::{Facts, Found, Kind, Wish};

/// A finding's text names this many things, and counts the rest.
const MAX_LISTED: usize = 40;

pub(crate) fn check(house: &House, facts: &Facts) -> Vec<Found> {
    let references = References::new(house, &facts.dashboards);
    let mut missing = references.missing(|id| facts.renames.contains_key(id));
    // The house is not read again for each sensor that appears.
    missing.retain(
        |it| !matches!(&it.referent, Referent::Entity(id) if facts.states.contains_key(id)),
    );
    // An old dashboard can name dozens of things that are gone, and is mended in one sitting.
    let (only_shown, used): (Vec<_>, Vec<_>) =
        missing.iter().partition(|it| it.users.iter().all(|user| user.entity().is_none()));
    let mut found: Vec<_> = used.into_iter().map(|it| finding(it, house, facts)).collect();
    found.extend(on_dashboards(&only_shown, house, facts));
    found
}

/// Such as `A, B and C`.
pub(crate) fn listed(all: impl IntoIterator<Item = String>) -> String {
    let mut names = Vec::new();
    for name in all {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.len() > MAX_LISTED {
        let more = names.split_off(MAX_LISTED).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

fn capitalized(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// What the owner calls this kind of thing. An entity's id speaks for itself.
fn noun(referent: &Referent) -> Option<&'static str> {
    match referent {
        Referent::Entity(_) => None,
        Referent::Action(_) => Some("action"),
        Referent::Area(_) => Some("room"),
        Referent::Floor(_) => Some("floor"),
        Referent::Label(_) => Some("label"),
        Referent::Device(_) => Some("device"),
    }
}

fn in_words(referent: &Referent) -> String {
    let id = referent.id();
    noun(referent).map_or(id.into(), |noun| format!("the {noun} {id}"))
}

fn domain_of(id: &str) -> &str {
    id.split_once('.').map_or(id, |(domain, _)| domain)
}

/// Such as `a light`, for something that has no name any more.
fn one_such(referent: &Referent) -> String {
    let noun = noun(referent).unwrap_or(match domain_of(referent.id()) {
        "binary_sensor" => "sensor",
        "alarm_control_panel" => "alarm",
        "climate" => "thermostat",
        "notify" => "notifier",
        domain if domain.starts_with("input_") => "helper",
        domain => domain,
    });
    let article = if noun.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
    format!("{article} {}", noun.replace('_', " "))
}

/// What several missing things may have in common.
fn cause_of(referent: &Referent, users: &[User<'_>]) -> Option<String> {
    match (referent, domain_of(referent.id()), users) {
        (Referent::Action(_), domain, _) if !matches!(domain, "script" | "notify") => {
            Some(format!("All are actions of the integration “{domain}”, which may not be loaded."))
        }
        (.., [only]) => Some(format!("All are named by {}.", only.in_words())),
        _ => None,
    }
}

fn successor_of(referent: &Referent, house: &House, facts: &Facts) -> Option<String> {
    match referent {
        Referent::Entity(id) => successor(house, &facts.renames, id),
        // These actions are listed as entities too.
        Referent::Action(name) if name.starts_with("notify.") || name.starts_with("script.") => {
            successor(house, &facts.renames, name).filter(|new| has_action(house, new))
        }
        _ => None,
    }
}

fn finding(Missing { referent, users }: &Missing<'_>, house: &House, facts: &Facts) -> Found {
    let mut users = users.clone();
    users.sort_by_key(|user| user.source() != Source::Yaml);
    let first = capitalized(&users.first().map(|user| user.in_words()).unwrap_or_default());
    let who = match users.len() {
        0 | 1 => format!("{first} names"),
        2 => format!("{first} and 1 other name"),
        count => format!("{first} and {} others name", count - 1),
    };
    let successor = successor_of(referent, house, facts);
    let id = referent.id();
    // Without a successor, its id is all that tells the owner which thing it was.
    let mut detail = match (&successor, referent) {
        (Some(new), _) => format!("It is probably {} now.", name_in(house, new)),
        (None, Referent::Entity(_)) => format!("It was {id}. Nothing looks like its successor."),
        (None, Referent::Action(_)) => {
            format!("{id} was removed, or its integration is not loaded.")
        }
        (None, _) => format!("It was {id}, and has been removed."),
    };
    if users.len() > 1 {
        detail += &format!(" It is named by {}.", listed(users.iter().map(|it| it.in_words())));
    }
    let is_owners = users.iter().all(|user| user.source() != Source::Yaml);
    if is_owners {
        detail += " That is not set in the YAML, so change it where it was made.";
    }
    let technical = successor.as_ref().map(|new| format!("{id} is probably {new} now."));
    let notes = Notes {
        subject: users.first().map(|user| user.in_words()).unwrap_or_default(),
        cause: cause_of(referent, &users),
        technical: technical.unwrap_or_default(),
        reaches: None,
    };
    let wish = successor.map(|to| Wish::RepointEverywhere { from: id.into(), to });
    let entities = users.iter().filter_map(|user| user.entity());
    let entities: Vec<_> = entities.map(|entity| entity.entity_id.clone()).collect();
    Found {
        // A missing script is one finding, whether it is called or aimed at.
        key: match referent {
            Referent::Entity(_) | Referent::Action(_) => format!("Missing {id}"),
            place => format!("Missing {} {id}", noun(place).unwrap_or_default()),
        },
        kind: Kind::Missing,
        entity_id: entities.first().cloned().unwrap_or_default(),
        title: format!("{who} {} that does not exist.", one_such(referent)),
        detail,
        wishes: wish.into_iter().filter(|_| !is_owners).collect(),
        is_owners,
        last_at: None,
        missing: Some(id.into()),
        users: entities,
        notes,
    }
}

fn on_dashboards(missing: &[&Missing<'_>], house: &House, facts: &Facts) -> Vec<Found> {
    let mut dashboards = BTreeMap::new();
    for Missing { referent, users } in missing.iter().copied() {
        let guess =
            successor_of(referent, house, facts).map(|new| format!(" (probably {new} now)"));
        let words = in_words(referent) + &guess.unwrap_or_default();
        for user in users {
            let User::Dashboard(dashboard) = user else { continue };
            let (_, names) = dashboards.entry(&dashboard.url_path).or_insert((*user, Vec::new()));
            names.push(words.clone());
        }
    }
    let one = |(url_path, (user, names)): (&String, (User<'_>, Vec<String>))| {
        let what = match names.len() {
            1 => "something that does not exist".into(),
            count => format!("{count} things that do not exist"),
        };
        Found {
            key: format!("Missing dashboard {url_path}"),
            kind: Kind::Missing,
            entity_id: String::new(),
            title: format!("{} names {what}.", capitalized(&user.in_words())),
            detail: format!("Edit the dashboard, and replace or remove {}.", listed(names)),
            wishes: Vec::new(),
            is_owners: true,
            last_at: None,
            missing: None,
            users: Vec::new(),
            notes: Notes { subject: user.in_words(), ..Notes::default() },
        }
    };
    dashboards.into_iter().map(one).collect()
}
