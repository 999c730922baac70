//! Which entities a piece of configuration may read.

use std::collections::BTreeSet;

use serde_json::Value;
use smol_str::SmolStr;

use super::{Renderer, is_template};
use crate::house::House;
use crate::ids::{self, domain_of, is_entity_domain};
use crate::value::Val;

const STATE_READERS: &[&str] = &["states", "is_state", "state_attr", "is_state_attr", "expand"];

#[derive(Debug, Default)]
pub(crate) struct Reads {
    pub(crate) entities: BTreeSet<SmolStr>,
    pub(crate) domains: BTreeSet<SmolStr>,
    /// It also reads entities that can't be told.
    pub(crate) untold: bool,
}

impl Reads {
    /// Adds what `config` mentions, and what its templates look up.
    pub(crate) fn add(&mut self, config: &Value, house: &House) {
        crate::json::each_text(config, "", &mut |_, text| {
            self.entities.extend(ids::mentioned_in(text));
            if ids::is_registry_id(text) {
                self.entities.extend(house.thing_by_registry_id(text).map(|t| t.id.clone()));
            }
            if is_template(text) {
                self.add_template(text, house);
            }
        });
    }

    fn add_template(&mut self, source: &str, house: &House) {
        let mut before = "";
        let filters_by_domain = source.contains("'domain'")
            || source.contains("\"domain\"")
            || source.contains(".domain");
        for (word, after) in ids::dotted_words(source) {
            let argument = after.trim_start().strip_prefix('(').map(str::trim_start);
            let piped = before.trim_start().starts_with('|') || before.starts_with("('");
            match (word, argument) {
                ("import" | "brain_unknown", _) => self.untold = true,
                ("states", None) if !piped && !after.starts_with(['\'', '"']) => {
                    self.untold = true;
                }
                // The state of an entity that another entity's state names.
                (_, Some(argument)) if STATE_READERS.contains(&word) => {
                    self.untold |=
                        ["states(", "state_attr("].iter().any(|inner| argument.starts_with(inner));
                }
                _ if filters_by_domain && is_entity_domain(word) => {
                    self.domains.extend([word.into()])
                }
                _ if word.ends_with("_entities") => self.add_look_up(word, argument, house),
                _ => self.add_partial_id(word, after),
            }
            before = after;
        }
    }

    fn add_look_up(&mut self, function: &str, argument: Option<&str>, house: &House) {
        let places = ["area", "floor", "label", "device", "integration"];
        if !places.contains(&function.trim_end_matches("_entities")) {
            return;
        }
        let key = argument.and_then(|text| text.strip_prefix(['\'', '"'])?.split_once(['\'', '"']));
        match key.filter(|(_, after)| after.trim_start().starts_with(')')) {
            Some((key, _)) => match Renderer::new(house).look_up(function, &key.into(), &[]) {
                Val::Any => self.untold = true,
                found => found.each_text(&mut |id| self.entities.extend([id.clone()])),
            },
            None => self.untold = true,
        }
    }

    /// `states.light`, and the start of an id that is pieced together, such as `'light.' ~ room`.
    fn add_partial_id(&mut self, word: &str, after: &str) {
        let continued =
            after.trim_start_matches(['\'', '"', ' ']).starts_with(['~', '+', '%', '{']);
        let domain = match word.strip_prefix("states.") {
            Some(domain) => domain,
            None if word.ends_with(['.', '_']) || continued => domain_of(word),
            None => return,
        };
        if is_entity_domain(domain) {
            self.domains.insert(domain.into());
        }
    }
}
