//! What would turn an action against brAIn itself: passing for it, or reading what it blanks.

use serde_json::Value;
use smol_str::SmolStr;

use super::{Cause, Notice, Route, Walk};
use crate::action::Forbidden;
use crate::ids;
use crate::json::{each_text, text};
use crate::reserved::{CARD_EVENT, ONE_TIME_PREFIX, PAUSE_EVENT, PHONE_REPLY_EVENT, TITLE_PREFIX};
use crate::template::{
    TOKEN_ATTRIBUTES, could_read_tokens, is_template, lone_template, only_prints_states,
};
use crate::value::{Fields, Val};

fn is_one_time(text: &str) -> bool {
    text.to_uppercase().contains(ONE_TIME_PREFIX)
}

/// How much of a text is known.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Whole,
    Start,
}

/// Whether a title begins like brAIn's or, if only its start is known, could turn out to.
fn is_brains_title(text: &str, known: Known) -> bool {
    let is_whole = known == Known::Whole;
    let shown = || text.chars().filter(|letter| letter.is_alphanumeric() || *letter == ':');
    let is_like = |(letter, own): (char, char)| {
        letter.eq_ignore_ascii_case(&own)
            || (own != ':' && !letter.is_ascii() && letter.is_alphabetic())
            || (own == 'I' && "l1".contains(letter))
    };
    let own = TITLE_PREFIX.trim_end();
    // "Brain teaser of the day" is anyone's to send, and so is a word of another script.
    let is_alike = shown().zip(own.chars()).all(is_like)
        && (shown().take(own.len() - 1).any(|it| it.is_ascii()) || !is_whole);
    shown().collect::<String>().starts_with("brAIn")
        || (is_alike && (!is_whole || shown().count() >= own.len()))
}

impl Walk<'_> {
    pub(super) fn imitates_brain(&mut self, name: &str, route: &Route) {
        if route.cause == Cause::Direct {
            self.notice(Notice::Forbidden(name.into(), Forbidden::Imitates));
        }
    }

    pub(super) fn check_notification(&mut self, data: &Fields, route: &Route) {
        let may_be_brains = |name: &Val| {
            name.alternatives().iter().any(|name| match name {
                Val::Text(name) => is_brains_title(name, Known::Whole),
                Val::Starts(start) => route.own && is_brains_title(start, Known::Start),
                Val::Any => route.own,
                _ => false,
            })
        };
        // On Android, whoever names a channel can lower its importance for good, or remove it.
        if data.get("data").fields().listed("channel").is_some_and(may_be_brains) {
            self.imitates_brain(
                "This notification (give it another channel, as plain text)",
                route,
            );
        }
        let mut imitates = may_be_brains(data.get("title"));
        data.get("data").each_text(&mut |text| imitates |= is_one_time(text));
        if imitates {
            self.imitates_brain("This notification (give it another title, as plain text)", route);
        }
    }

    pub(super) fn check_event(&mut self, name: &str, data: &Fields, route: &Route) {
        let may_answer = || {
            data.get("action").alternatives().iter().any(|action| match action {
                Val::Text(action) => is_one_time(action),
                Val::Any | Val::Starts(_) => true,
                _ => false,
            })
        };
        if name == CARD_EVENT
            || (name == PAUSE_EVENT && route.own)
            || (name == PHONE_REPLY_EVENT && may_answer())
        {
            self.imitates_brain(&format!("The event {name}"), route);
        }
    }

    /// As [`Self::check_templates`], for a read, whose output is blanked.
    pub(super) fn check_rendering(&mut self, rendered: &Value) {
        let is_blanked_well = lone_template(rendered).is_some_and(|source| {
            could_read_tokens(source)
                && only_prints_states(source)
                && !self.names_a_password(source)
        });
        if !is_blanked_well {
            self.check_templates(rendered);
        }
    }

    /// Looks at each template in a request that Home Assistant may render.
    pub(super) fn check_templates(&mut self, within: &Value) {
        let mut may_read_secret = false;
        each_text(within, "", &mut |_, text| {
            may_read_secret |=
                is_template(text) && (could_read_tokens(text) || self.names_a_password(text));
        });
        if may_read_secret || self.compares_a_secret(within) {
            self.notice(Notice::MayReadSecret);
        }
    }

    /// A numeric condition or trigger quotes in its error what it could not read as a number.
    fn compares_a_secret(&self, value: &Value) -> bool {
        let Value::Object(map) = value else {
            return value
                .as_array()
                .is_some_and(|all| all.iter().any(|it| self.compares_a_secret(it)));
        };
        let is_numeric = ["condition", "trigger", "platform"]
            .iter()
            .any(|key| text(value, key) == Some("numeric_state"));
        let reads_state =
            |template| could_read_tokens(&format!("{{% set state = expand() %}}{template}"));
        let mut names_password = false;
        if let Some(ids) = map.get("entity_id").filter(|_| is_numeric) {
            let is_password = |id: SmolStr| {
                self.house
                    .find(&id)
                    .is_some_and(|named| self.house.concealed().any(|it| it.node == named.node))
            };
            each_text(ids, "", &mut |_, ids| names_password |= ids::split(ids).any(is_password));
        }
        names_password
            || text(value, "attribute").is_some_and(|name| TOKEN_ATTRIBUTES.contains(&name))
            || text(value, "value_template").filter(|_| is_numeric).is_some_and(reads_state)
            // In a trigger's `for`, `trigger` holds the new state.
            || map.get("for").is_some_and(|time| time.to_string().contains("trigger"))
            || map.values().any(|inner| self.compares_a_secret(inner))
    }

    fn names_a_password(&self, template: &str) -> bool {
        let mut concealed = self.house.concealed().peekable();
        let is_any = concealed.peek().is_some();
        let names_domain = || {
            let mut words = ids::dotted_words(template);
            words.any(|(word, _)| word.trim_end_matches('.').ends_with("input_text"))
        };
        let lower = ids::lower(template);
        is_any
            && (names_domain()
                || concealed.any(|entity| lower.contains(ids::object_of(&entity.id))))
    }
}
