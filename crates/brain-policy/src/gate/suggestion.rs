//! Help with a house rule before it is saved: a model's structured form, and example calls.

use serde_json::{Value, json};

use super::{Context, Gate};
use crate::rules::{ChannelGroup, HouseRule, RuleExample, RuleReading, Rules, verb_names};
use crate::services::services_of;
use crate::settings::Settings;

const MAX_ENTITIES: usize = 400;

impl Gate {
    /// The prompt, and the JSON Schema of its answer. Of the house it holds ids and room names.
    pub fn rule_question(&self, sentence: &str) -> (String, Value) {
        let words = sentence.to_lowercase();
        let shares_a_word =
            |id: &str| id.split(['.', '_']).any(|word| word.len() > 3 && words.contains(word));
        let devices = self.house.entity_nodes().filter(|entity| {
            let is_read =
                matches!(&*entity.domain, "person" | "binary_sensor" | "sensor" | "notify");
            (is_read || !services_of(&entity.domain).is_empty())
                && !self.tripwire.has(entity)
                && !self.private.has(entity)
                && self.house.exists(entity)
        });
        let mut ids: Vec<_> = devices.map(|entity| entity.id.as_str()).collect();
        ids.sort_by_key(|id| (!shares_a_word(id), id.starts_with("sensor."), *id));
        ids.truncate(MAX_ENTITIES);
        let rooms: Vec<_> = self.house.areas().iter().map(|room| &room.name).collect();
        let prompt = format!(
            "Write this house rule as JSON. `entities` and `areas` say what it covers, `actions` \
             what is not to be done, `above` and `below` the values that are too high or too low, \
             `after`, `before` (24-hour HH:MM) and `days` when it holds, and `verdict` is ask if \
             the owner wants to be asked first. `except` takes entities out, and with `only` all but \
             the entities is forbidden. The rule holds if each condition in `when` does and none in \
             `unless`. A condition tests the state of `entities` (any of them, or with `match` all; `person.*` is everyone), \
             the `sun`, or which of the `agents` or `channels` asks. `at_most` and `per` (such as \
             hour, day or 10 minutes) limit how often. Leave out what it does not say. If any part can't \
             be said this way, answer {{}}.\n\n{}",
            json!({ "rule": sentence, "entities": ids, "areas": rooms })
        );
        let list = |items: Value| json!({ "type": "array", "items": items, "maxItems": 20 });
        let one_of = |words: Value| json!({ "type": "string", "enum": words });
        let text = json!({ "type": "string" });
        let number = json!({ "type": "number" });
        let condition = json!({
            "type": "object",
            "properties": {
                "entities": list(text.clone()), "is": text, "is_not": text,
                "above": number, "below": number, "match": one_of(json!(["any", "all"])),
                "sun": one_of(json!(["up", "down"])), "agents": list(text.clone()),
                "channels": list(one_of(ChannelGroup::NAMES.iter().map(|(_, it)| *it).collect())),
            },
            "additionalProperties": false,
        });
        let properties = json!({
            "except": list(text.clone()), "only": { "type": "boolean" },
            "when": list(condition.clone()), "unless": list(condition),
            "at_most": { "type": "integer" }, "per": text,
            "entities": list(text.clone()), "areas": list(text.clone()),
            "actions": list(one_of(verb_names().collect())),
            "above": number, "below": number, "after": text, "before": text,
            "days": list(one_of(json!(["mon", "tue", "wed", "thu", "fri", "sat", "sun"]))),
            "verdict": one_of(json!(["deny", "ask"])),
        });
        (
            prompt,
            json!({ "type": "object", "properties": properties, "additionalProperties": false }),
        )
    }

    /// Reads a model's answer back as the rule it would be, or says why it is none. It counts only
    /// once the owner has put its `text` in the settings.
    pub fn read_suggestion(&self, answer: &str) -> Result<RuleReading, String> {
        let rule = serde_json::from_str::<serde_json::Map<_, _>>(answer)
            .map_err(|_| "its answer was not a rule".to_owned())?;
        if rule.keys().all(|key| key == "text") {
            return Err("it found no way to say this as a rule".into());
        }
        let settings = Settings::from_yaml(&json!({ "house_rules": [rule] }).to_string())
            .map_err(|error| format!("its rule is not valid: {error}"))?;
        match self.read_rules(&settings.house_rules, None).pop() {
            Some(RuleReading { problem: Some(problem), .. }) => {
                Err(format!("its rule is not valid: {problem}"))
            }
            reading => reading.ok_or_else(|| "its answer was not a rule".into()),
        }
    }
}

/// A model's `answer`, with the owner's `sentence` beside it as the rule's `text`.
pub fn with_own_words(answer: &str, sentence: &str) -> String {
    let Ok(mut rule) = serde_json::from_str::<serde_json::Map<_, _>>(answer) else {
        return answer.into();
    };
    rule.insert("text".into(), sentence.into());
    Value::from(rule).to_string()
}

/// A few calls on both sides of `rule`, with what it alone says about each. `now` should hold the
/// states of [`RuleReading::depends_on`].
pub fn rule_examples(gate: &Gate, rule: &HouseRule, now: &Context) -> Vec<RuleExample> {
    Rules::new(std::slice::from_ref(rule), &gate.house, None).examples(&gate.house, now.into())
}
