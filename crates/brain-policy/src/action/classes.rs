//! What each command and route of Home Assistant's is. `commands.txt` and `routes.txt` have the lists.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Forbidden, Read, Request};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    ByEntity,
    Whole,
    /// The parser of its API looks inside it.
    Modelled,
    Ask,
    Forbidden(Forbidden),
}

impl Class {
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "by_entity" => Self::ByEntity,
            "whole" => Self::Whole,
            "modelled" => Self::Modelled,
            "ask" => Self::Ask,
            "credential" => Self::Forbidden(Forbidden::Credential),
            "code" => Self::Forbidden(Forbidden::Code),
            _ => return None,
        })
    }

    /// The request called `name`, if this class alone says what it is. `text` gives all of it.
    pub(super) fn request(self, name: &str, text: impl FnOnce() -> String) -> Option<Request> {
        match self {
            Self::ByEntity => Some(Read::by_entity(&text())),
            Self::Whole => Some(Read::whole(&text())),
            Self::Forbidden(why) => Some(Request::Forbidden { name: name.into(), why }),
            Self::Modelled | Self::Ask => None,
        }
    }
}

struct Route {
    method: &'static str,
    segments: Vec<&'static str>,
    class: Class,
}

impl Route {
    fn matches(&self, method: &str, path: &[&str]) -> bool {
        let (pattern, fits) = match self.segments.split_last() {
            Some((&"**", start)) => (start, path.len() >= start.len()),
            _ => (self.segments.as_slice(), path.len() == self.segments.len()),
        };
        let allows = |own: &str, given: &str| own == "*" || own == given;
        fits && allows(self.method, method)
            && pattern.iter().zip(path).all(|(own, given)| allows(own, given))
    }
}

fn lines(list: &'static str) -> impl Iterator<Item = std::str::SplitWhitespace<'static>> {
    list.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::split_whitespace)
}

static COMMANDS: LazyLock<FxHashMap<&str, Class>> = LazyLock::new(|| {
    lines(include_str!("commands.txt"))
        .filter_map(|mut words| Some((words.next()?, Class::named(words.next()?)?)))
        .collect()
});

/// Those that spell out most come first.
static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let read = lines(include_str!("routes.txt")).filter_map(|mut words| {
        let method = words.next()?;
        let segments = words.next()?.split('/').skip(1).collect();
        Some(Route { method, segments, class: Class::named(words.next()?)? })
    });
    let mut routes: Vec<_> = read.collect();
    routes.sort_by_key(|route| {
        std::cmp::Reverse(route.segments.iter().filter(|it| !it.starts_with('*')).count())
    });
    routes
});

/// Only exact names are reads: neither a name's shape nor its admin flag marks one.
pub(super) fn of_command(name: &str) -> Class {
    let of_family = || {
        COMMANDS
            .iter()
            .find_map(|(own, class)| name.starts_with(own.strip_suffix("**")?).then_some(class))
    };
    COMMANDS.get(name).or_else(of_family).copied().unwrap_or(Class::Ask)
}

pub(super) fn of_route(method: &str, path: &[&str]) -> Class {
    ROUTES.iter().find(|route| route.matches(method, path)).map_or(Class::Ask, |route| route.class)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Action;

    /// The class that a request was in fact given.
    fn class_of(action: Action) -> Class {
        match action.0 {
            Request::Read(read) if !read.rendered.is_null() => Class::Modelled,
            Request::Read(read) if read.is_by_entity => Class::ByEntity,
            Request::Read(_) => Class::Whole,
            Request::Admin { .. } | Request::Radio { .. } => Class::Ask,
            Request::Forbidden { why, .. } => Class::Forbidden(why),
            _ => Class::Modelled,
        }
    }

    #[test]
    fn each_command_is_what_its_line_says() {
        assert_eq!(COMMANDS.len(), lines(include_str!("commands.txt")).count());
        for (name, class) in COMMANDS.iter() {
            let command = json!({
                "type": name.replace("**", "new"), "domain": "light", "service": "turn_on",
                "event_type": "e", "webhook_id": "w", "entity_id": "camera.c",
                "trigger": {"trigger": "sun"},
            });
            assert_eq!(class_of(Action::from_websocket(&command).unwrap()), *class, "{name}");
            assert!(!name.ends_with('*') || matches!(class, Class::Forbidden(_)), "{name}");
        }
    }

    #[test]
    fn each_route_is_what_its_line_says() {
        assert_eq!(ROUTES.len(), lines(include_str!("routes.txt")).count());
        for Route { method, segments, class } in ROUTES.iter() {
            let path = format!("/{}", segments.join("/")).replace("**", "*");
            let path = path.replace("services/*/*", "services/a/b").replace('*', "light.a");
            let action = Action::from_rest(&method.replace('*', "PUT"), &path, "{}").unwrap();
            let closes_a_form = *method == "DELETE"
                && matches!(segments[..], [.., "config_entries" | "options", "flow", _]);
            let expected = if closes_a_form { Class::Whole } else { *class };
            assert_eq!(class_of(action), expected, "{method} {path}");
        }
    }
}
