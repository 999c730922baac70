//! Which values are secrets: by the key they stand under, by their shape, or because the house's
//! configuration says so.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::BLANK;
use crate::house::House;
use crate::ids;
use crate::reserved::ONE_TIME_PREFIX;
use crate::template::is_template;
use crate::words::snake_case;

/// A key that ends in one of these, as whole words, holds a secret.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "token", "password", "passcode", "passphrase", "secret", "pin", "pincode", "usercode", "apikey",
    "authorization", "api_key", "encryption_key", "network_key", "private_key", "noise_psk",
    "webhook_id", "cloudhook_url", "default_code", "user_code", "pin_code", "alarm_code",
    "door_code", "lock_code", "access_code", "arm_code", "disarm_code", "unlock_code",
];
/// Some part of each secret key and shape, so that text with none can be passed over unread.
pub(super) const TELLTALES: &str =
    "token|pass|secret|pin|code|apikey|_key|(?-i:[a-z]Key)|auth|psk|hook|/private_|@|BRAIN_";
const SHORTEST_CODE: usize = 4;
const SHORTEST_WORD: usize = 8;
const SHORTEST_PASSWORD: usize = 3;

/// What comes before a secret in a URL or a notification, then the secret.
static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let query = r"access_token=|[?&](?:token|authSig|password|api_key|apikey)=";
    let pattern = format!(
        r#"({query}|/api/webhook/|:\d+/private_|hooks\.nabu\.casa/|{ONE_TIME_PREFIX})[^&\s"'<>{{]+|(://[^/:@\s]*:)[^/@\s]+(@)"#
    );
    Regex::new(&pattern).ok()
});

pub(crate) fn is_secret_key(key: &str) -> bool {
    let key = snake_case(key);
    let ends_in = |ending: &&str| {
        key.strip_suffix(ending)
            .is_some_and(|start| start.is_empty() || start.ends_with(['_', '-']))
    };
    // A key with a dot is an entity id, or the name of a translation.
    key == "code" || (!key.contains('.') && SECRET_ENDINGS.iter().any(ends_in))
}

/// Whether text under a secret key only says where the secret comes from, as `{{ code }}` does.
pub(super) fn holds_no_secret(text: &str) -> bool {
    let has_literal = text.contains(['\'', '"']) || text.contains(|c: char| c.is_ascii_digit());
    text.is_empty() || (is_template(text) && !has_literal)
}

pub(super) fn without_shapes(text: &str) -> Cow<'_, str> {
    match &*SHAPES {
        Some(shapes) if !shapes.is_match(text) => text.into(),
        Some(shapes) => shapes.replace_all(text, format!("${{1}}${{2}}{BLANK}${{3}}")),
        None => BLANK.into(),
    }
}

/// The codes and webhook ids in the house's configuration, and what `secrets.yaml` gave it.
#[derive(Debug, Clone, Default)]
pub(super) struct Known(BTreeSet<String>);

impl Known {
    pub(super) fn of(house: &House) -> Self {
        let mut known = Self::default();
        for secret in house.secrets().iter() {
            known.add(secret);
        }
        for config in house.entities().filter_map(|entity| entity.config.as_ref()) {
            known.collect(config);
        }
        known
    }

    /// Learns the values under secret keys.
    fn collect(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.collect(item)),
            Value::Object(map) => {
                for (key, item) in map.iter() {
                    if is_secret_key(key) { self.collect_secret(item) } else { self.collect(item) }
                }
            }
            _ => {}
        }
    }

    /// Learns a value that stands under a secret key. In a map, only its own keys count.
    fn collect_secret(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add(text),
            Value::Number(number) => self.add(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.collect_secret(item)),
            _ => self.collect(value),
        }
    }

    /// A short word, such as a user name, would be blanked in places that have nothing to do with
    /// it.
    fn add(&mut self, secret: &str) {
        let has_digit = secret.contains(|c: char| c.is_ascii_digit());
        let shortest = if has_digit { SHORTEST_CODE } else { SHORTEST_WORD };
        let is_entity = ids::is_entity_id(secret) && ids::is_entity_domain(ids::domain_of(secret));
        if secret.len() >= shortest && !is_entity && !is_template(secret) {
            self.0.insert(secret.to_owned());
        }
    }

    /// One with a letter that JSON escapes can't be looked for in JSON text.
    pub(super) fn may_be_in(&self, json: &str) -> bool {
        !self.0.is_empty()
            && (json.contains('\\') || self.0.iter().any(|secret| json.contains(secret)))
    }

    pub(super) fn has(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// Blanks each that stands as a whole word. Part of a date or of an id is none.
    pub(super) fn taken_from<'t>(&self, mut text: Cow<'t, str>) -> Cow<'t, str> {
        for secret in &self.0 {
            let found: Vec<_> = text.match_indices(secret.as_str()).map(|(at, _)| at).collect();
            for at in found.into_iter().rev() {
                let before = text.get(..at);
                let after = text.get(at + secret.len()..);
                if !joins(before.unwrap_or_default().chars().rev())
                    && !joins(after.unwrap_or_default().chars())
                {
                    text.to_mut().replace_range(at..at + secret.len(), BLANK);
                }
            }
        }
        text
    }
}

/// The values in `secrets.yaml`, for keeping them out of a commit.
#[derive(Default)]
pub struct SecretValues(Known);

impl SecretValues {
    /// An entity id does not count, and a short word counts only under a name such as `password`.
    pub fn add(&mut self, name: &str, value: &str) {
        // A key of several lines may be indented another way where it is pasted.
        for line in value.lines().map(str::trim) {
            self.0.add(line);
            if is_secret_key(name) && line.len() >= SHORTEST_PASSWORD {
                self.0.0.insert(line.into());
            }
        }
    }

    /// Whether any of them stands in `text` as a whole word.
    pub fn are_in(&self, text: &str) -> bool {
        matches!(self.0.taken_from(text.into()), Cow::Owned(_))
    }
}

/// Whether the characters next to a word, nearest first, make it part of a longer one.
fn joins(mut outward: impl Iterator<Item = char>) -> bool {
    match outward.next() {
        Some('-' | '.' | ':') => outward.next().is_some_and(|next| next.is_ascii_digit()),
        next => next.is_some_and(|next| next.is_alphanumeric() || next == '_'),
    }
}
