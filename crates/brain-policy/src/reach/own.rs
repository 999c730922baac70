//! What would turn an action against brAIn itself: passing for it, or reading what it blanks.

use serde_json::Value;

use super::{Cause, Notice, Route, Walk};
use crate::action::Forbidden;
use crate::ids;
use crate::json::each_text;
use crate::reserved::{CARD_EVENT, ONE_TIME_PREFIX, PHONE_REPLY_EVENT, TITLE_PREFIX};
use crate::template::{could_read_tokens, is_template};
use crate::value::{Fields, Val};

fn is_one_time(text: &str) -> bool {
    text.to_uppercase().contains(ONE_TIME_PREFIX)
}

fn is_brains_title(text: &str) -> bool {
    let letters = text.chars().filter(|letter| letter.is_alphanumeric() || *letter == ':');
    let title: String = letters.take(TITLE_PREFIX.len()).collect();
    // "Brain teaser of the day" is anyone's to send.
    title.starts_with("brAIn") || title.to_lowercase().starts_with("brain:")
}

impl Walk<'_> {
    pub(super) fn imitates_brain(&mut self, name: &str, route: &Route) {
        if route.cause == Cause::Direct {
            self.notice(Notice::Forbidden(name.into(), Forbidden::Imitates));
        }
    }

    pub(super) fn check_notification(&mut self, data: &Fields, route: &Route) {
        let mut imitates = false;
        data.get("title").each_text(&mut |title| imitates |= is_brains_title(title));
        data.get("data").each_text(&mut |text| imitates |= is_one_time(text));
        if imitates {
            self.imitates_brain("This notification", route);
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
        if name == CARD_EVENT || (name == PHONE_REPLY_EVENT && may_answer()) {
            self.imitates_brain(&format!("The event {name}"), route);
        }
    }

    /// Looks at each template in a request that Home Assistant may render.
    pub(super) fn check_templates(&mut self, within: &Value) {
        let mut peeks = false;
        each_text(within, "", &mut |_, text| {
            peeks |= is_template(text) && (could_read_tokens(text) || self.names_a_password(text));
        });
        if peeks {
            self.notice(Notice::Peek);
        }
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
            && (names_domain() || concealed.any(|thing| lower.contains(ids::object_of(&thing.id))))
    }
}
