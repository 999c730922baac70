//! The structured form of a house rule, as types from which its JSON Schema is made.
//!
//! A rule itself stays untyped, so that a mistake in one makes only that rule not understood.
#![expect(dead_code, reason = "only the schema reads these types")]

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::HouseRule;

impl JsonSchema for HouseRule {
    fn schema_name() -> Cow<'static, str> {
        "HouseRule".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        WrittenRule::json_schema(generator)
    }
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

type Words = Option<OneOrMany<String>>;

#[derive(JsonSchema)]
#[schemars(untagged)]
enum WrittenRule {
    /// A sentence, such as "Never turn the heating above 23."
    Sentence(String),
    Structured(Box<StructuredRule>),
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct StructuredRule {
    /// The entities that the rule is about, by id or by a pattern such as `light.*`.
    entities: Words,
    /// The rooms that the rule is about.
    areas: Words,
    /// The floors of the building that the rule is about.
    floors: Words,
    /// Entities that are left out.
    except: Words,
    /// What may not be done, such as `turn on` or `open`. Without it, any change.
    actions: Words,
    /// No value may be set above this.
    above: Option<f64>,
    /// No value may be set below this.
    below: Option<f64>,
    /// Whether the selected entities are the only ones that may be changed.
    only: Option<bool>,
    #[schemars(flatten)]
    times: Times,
    /// The rule holds only while all of these do.
    when: Option<OneOrMany<Condition>>,
    /// The rule does not hold while any of these does.
    unless: Option<OneOrMany<Condition>>,
    /// How often it may be done in the period `per`.
    #[schemars(range(min = 1))]
    at_most: Option<u32>,
    /// A period such as `hour`, `day` or `10 minutes`.
    per: Option<String>,
    /// Whether to refuse, which is the default, or to ask the owner.
    #[schemars(extend("enum" = ["deny", "ask"]))]
    verdict: Option<String>,
    /// The rule in your own words, which is shown beside it.
    text: Option<String>,
}

#[derive(JsonSchema)]
struct Times {
    /// From this time of day, such as "22:00".
    after: Option<String>,
    /// Until this time of day.
    before: Option<String>,
    /// On these days, such as `[sat, sun]`.
    days: Words,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Condition {
    /// The entities whose state counts.
    entities: Words,
    /// The states in which the condition holds.
    is: Option<OneOrMany<State>>,
    /// The states in which it does not.
    is_not: Option<OneOrMany<State>>,
    /// It holds while the state is above this number.
    above: Option<f64>,
    /// It holds while the state is below this number.
    below: Option<f64>,
    /// Whether one of the entities is enough, which is the default, or all must fit.
    #[schemars(extend("enum" = ["any", "all"]))]
    r#match: Option<String>,
    /// Whether the sun must be up or down.
    #[schemars(extend("enum" = ["up", "down"]))]
    sun: Option<String>,
    #[schemars(flatten)]
    times: Times,
    /// The names of the outside agents for which it holds.
    agents: Words,
    /// Where the request must come from: `chat`, `terminal`, `voice`, `task` or `outside`.
    channels: Words,
    /// It holds if any of these does.
    any: Option<Vec<Condition>>,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
enum State {
    Text(String),
    Number(f64),
    OnOrOff(bool),
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::structured::{CONDITION_KEYS, KEYS};
    use super::*;

    fn keys_of<T: JsonSchema>() -> BTreeSet<String> {
        let schema = schemars::schema_for!(T);
        schema.get("properties").unwrap().as_object().unwrap().keys().cloned().collect()
    }

    #[test]
    fn the_schema_has_the_keys_that_are_read() {
        let set = |keys: &[&str]| keys.iter().map(ToString::to_string).collect::<BTreeSet<_>>();
        assert_eq!(keys_of::<StructuredRule>(), set(KEYS));
        assert_eq!(keys_of::<Condition>(), set(CONDITION_KEYS));
        assert_eq!(keys_of::<crate::Settings>(), set(crate::settings::KEYS));
    }
}
