//! Helpers that are set up through a form, such as groups and templates. No command returns all of
//! their options, so those are read from the config folder, and put back by filling in the form.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use axum::http::Method;
use brain_policy::internal::list;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::error::ObjectError;
use crate::base::{Connection, HomeAssistant, run_blocking};

/// Home Assistant writes its config entries to the disk a second after a change.
const TRIES_FOR_SAVE: usize = 20;
const PAUSE: Duration = Duration::from_millis(200);
const MAX_STEPS: usize = 10;

#[derive(Deserialize)]
struct LiveEntry {
    entry_id: String,
    domain: String,
    title: String,
    #[serde(default)]
    modified_at: f64,
}

#[derive(Deserialize)]
struct StoredEntry {
    entry_id: String,
    options: Value,
    #[serde(default)]
    modified_at: Timestamp,
}

#[derive(Deserialize)]
struct StoredFile {
    data: StoredEntries,
}

#[derive(Deserialize)]
struct StoredEntries {
    entries: Vec<StoredEntry>,
}

fn read_stored(config: &Path) -> Option<Vec<StoredEntry>> {
    let bytes = std::fs::read(config.join(".storage/core.config_entries")).ok()?;
    Some(serde_json::from_slice::<StoredFile>(&bytes).ok()?.data.entries)
}

/// `None` unless the file shows the entry as it is now.
fn options_of<'a>(entry: &LiveEntry, stored: &'a [StoredEntry]) -> Option<&'a Value> {
    let found = stored.iter().find(|it| it.entry_id == entry.entry_id)?;
    let age = entry.modified_at - found.modified_at.as_duration().as_secs_f64();
    (age < 0.001).then_some(&found.options)
}

/// Each one's `domain`, `title` and `options`. The options are null if they can't be read.
pub(super) async fn read_form_helpers(
    connection: &mut dyn Connection,
    config: Option<&Path>,
) -> Result<BTreeMap<String, Value>, ObjectError> {
    let command = json!({ "type": "config_entries/get", "type_filter": ["helper"] });
    let live: Option<Vec<LiveEntry>> = serde_json::from_value(connection.command(command).await?)?;
    let live = live.unwrap_or_default();
    let mut stored = Vec::new();
    for _ in 0..TRIES_FOR_SAVE {
        let Some(config) = config.map(Path::to_owned) else { break };
        let Some(entries) = run_blocking(move || read_stored(&config)).await else { break };
        stored = entries;
        if live.iter().all(|entry| options_of(entry, &stored).is_some()) {
            break;
        }
        tokio::time::sleep(PAUSE).await;
    }
    let value = |it: &LiveEntry| json!({ "domain": it.domain, "title": it.title, "options": options_of(it, &stored) });
    Ok(live.iter().map(|entry| (entry.entry_id.clone(), value(entry))).collect())
}

/// What `helper` would be if one step of its options `form` got `answers`. Null if that can't be told.
pub(super) fn with_answers(helper: &Value, form: &Value, answers: &Value) -> Value {
    let mut after = helper.clone();
    let (Some(Value::Object(options)), Some(answers)) =
        (after.get_mut("options"), answers.as_object())
    else {
        return Value::Null;
    };
    // A field that the form has, and that is left empty, is cleared.
    let asked = list(form.get("data_schema")).iter().filter_map(|it| it.get("name")?.as_str());
    for name in asked.filter(|name| !answers.contains_key(*name)) {
        options.shift_remove(name);
    }
    options.extend(answers.clone());
    after
}

/// Sets a helper up as `wanted`, and returns its new id.
pub(super) async fn create(
    home_assistant: &dyn HomeAssistant,
    wanted: &Value,
) -> Result<String, ObjectError> {
    let route = ["config", "config_entries", "flow"];
    let end = fill_in(home_assistant, &route, wanted.get("domain"), wanted).await?;
    let id = end.pointer("/result/entry_id").and_then(Value::as_str);
    id.map(Into::into).ok_or(ObjectError::UnknownForm)
}

pub(super) async fn set_options(
    home_assistant: &dyn HomeAssistant,
    id: &str,
    wanted: &Value,
) -> Result<(), ObjectError> {
    let route = ["config", "config_entries", "options", "flow"];
    fill_in(home_assistant, &route, Some(&id.into()), wanted).await.map(drop)
}

/// Opens the form of `handler`, answers each of its steps, and returns its last answer.
async fn fill_in(
    home_assistant: &dyn HomeAssistant,
    route: &[&str],
    handler: Option<&Value>,
    wanted: &Value,
) -> Result<Value, ObjectError> {
    let options = wanted.get("options").and_then(Value::as_object);
    let mut known = options.ok_or(ObjectError::OptionsNotKept)?.clone();
    known.entry("name").or_insert(wanted.get("title").cloned().unwrap_or_default());
    let opening = json!({ "handler": handler, "show_advanced_options": true });
    let first = home_assistant.request(Method::POST, route, Some(opening)).await?;
    let flow = first.get("flow_id").and_then(Value::as_str).ok_or(ObjectError::UnknownForm)?;
    let route = [route, &[flow]].concat();
    let answering = async {
        let mut step = first.clone();
        for _ in 0..MAX_STEPS {
            if step.get("type").is_some_and(|kind| kind == "create_entry") {
                return Ok(step);
            }
            let answer = answer_to(&step, &known)?;
            step = home_assistant.request(Method::POST, &route, Some(answer)).await?;
        }
        Err(ObjectError::UnknownForm)
    };
    let end = answering.await;
    if end.is_err() {
        home_assistant.request(Method::DELETE, &route, None).await.ok();
    }
    end
}

/// What to send for one step of a form, from the values that are `known`.
pub(crate) fn answer_to(step: &Value, known: &Map<String, Value>) -> Result<Value, ObjectError> {
    let has_text = |it: &&Value| it.is_string() || it.as_object().is_some_and(|it| !it.is_empty());
    if let Some(objection) =
        ["errors", "reason"].iter().find_map(|it| step.get(it).filter(has_text))
    {
        return Err(ObjectError::Refused(objection.to_string()));
    }
    let Some(choices) = step.get("menu_options") else {
        return Ok(values_for(step.get("data_schema"), known));
    };
    // A helper keeps the choice that was made in its menu, under a name such as `template_type`.
    let mut chosen = known.iter().filter(|(field, _)| field.ends_with("_type"));
    let chosen = chosen.find(|(_, value)| list(Some(choices)).contains(value));
    Ok(json!({ "next_step_id": chosen.ok_or(ObjectError::UnknownForm)?.1 }))
}

fn values_for(fields: Option<&Value>, known: &Map<String, Value>) -> Value {
    let values = list(fields).iter().filter_map(|field| {
        let name = field.get("name")?.as_str()?;
        let value = match (known.get(name), field.get("schema")) {
            (Some(value), _) => value.clone(),
            (None, None) => return None,
            // A section's fields may be stored beside the others.
            (None, section) => Some(values_for(section, known))
                .filter(|it| *it != json!({}) || field.get("required") == Some(&true.into()))?,
        };
        Some((name, value)).filter(|(_, value)| !value.is_null())
    });
    values.collect()
}
