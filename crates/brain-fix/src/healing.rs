//! All that overnight self-healing may try.

use brain_policy::{ContractCall, House};
use serde_json::Value;

use crate::checks::LONG_UNAVAILABLE;
use crate::{Facts, Reading, Step};

/// One thing to try.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Remedy {
    /// The id of the config entry.
    pub entry: String,
    /// What is wrong, in words.
    pub trouble: String,
    /// What is done about it.
    pub step: Step,
}

/// A reload for each integration that failed to set up, or all of whose entities have been
/// unavailable for a day. `entries` is the answer to `config_entries/get`.
pub fn remedies(house: &House, facts: &Facts, entries: &[Value]) -> Vec<Remedy> {
    let is_long_gone =
        |it: &Reading| it.is_unavailable && facts.now.duration_since(it.since) >= LONG_UNAVAILABLE;
    let one = |entry: &Value| {
        let text = |key| entry.get(key).and_then(Value::as_str);
        let id = text("entry_id").filter(|_| text("disabled_by").is_none())?;
        let its = house.entities().filter(|it| it.config_entry_id.as_deref() == Some(id));
        let mut states = its.filter_map(|it| facts.states.get(&it.entity_id)).peekable();
        let trouble = match text("state")? {
            "setup_error" => "had failed to set up",
            "loaded" if states.peek().is_some() && states.all(is_long_gone) => {
                "had been unavailable for a day"
            }
            _ => return None,
        };
        let mut call = ContractCall::new("homeassistant.reload_config_entry", &[]);
        call.data.insert("entry_id".into(), id.into());
        let trouble = format!("“{}” ({}) {trouble}", text("title")?, text("domain")?);
        Some(Remedy { entry: id.into(), trouble, step: Step::Call(call) })
    };
    entries.iter().filter_map(one).collect()
}
