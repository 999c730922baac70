//! Helpers that are set up through a form, such as templates, groups and thresholds.

use brain_policy::internal::list;
use serde_json::{Map, Value, json};

use super::calls::{Caller, segment};
use super::results::ToolError;
use crate::changes::{ObjectError, answer_to};

const NEW: &str = "/api/config/config_entries/flow";
const OPTIONS: &str = "/api/config/config_entries/options/flow";
const MAX_STEPS: usize = 10;

/// What filling in a form came to.
pub(super) struct Filled {
    /// For a new helper, its config entry.
    pub(super) entry_id: Option<String>,
    /// The given fields for which no step asked.
    pub(super) ignored: Vec<String>,
}

/// The values on the first page of a helper's options.
pub(super) async fn read(caller: &Caller, entry_id: &str) -> Result<Value, ToolError> {
    let form = caller.post(OPTIONS, &json!({ "handler": entry_id })).await?;
    close(caller, OPTIONS, &form).await;
    Ok(values_in(form.get("data_schema")))
}

fn values_in(fields: Option<&Value>) -> Value {
    let values = list(fields).iter().filter_map(|field| {
        let value = match field.get("schema") {
            Some(section) => values_in(Some(section)),
            None => field.pointer("/description/suggested_value").or(field.get("default"))?.clone(),
        };
        Some((field.get("name")?.as_str()?, value))
    });
    values.collect()
}

/// `None` if `integration` is not a helper's.
pub(super) async fn create(
    caller: &Caller,
    integration: &str,
    config: &Map<String, Value>,
) -> Result<Option<Filled>, ToolError> {
    // Only a helper's form can be opened without changing anything.
    if !caller.parse_rest("POST", NEW, &json!({ "handler": integration }))?.is_read() {
        return Ok(None);
    }
    fill_in(caller, NEW, integration, config).await.map(Some)
}

pub(super) async fn update(
    caller: &Caller,
    entry_id: &str,
    config: &Map<String, Value>,
) -> Result<Filled, ToolError> {
    fill_in(caller, OPTIONS, entry_id, config).await
}

async fn fill_in(
    caller: &Caller,
    route: &str,
    handler: &str,
    config: &Map<String, Value>,
) -> Result<Filled, ToolError> {
    // A rehearsal's form would have another id, so a yes to it would be of no use.
    if caller.rehearsed.is_some() {
        return Err(ToolError::Rehearsed);
    }
    let mut step = caller.post(route, &json!({ "handler": handler })).await?;
    let mut ignored: Vec<_> = config.keys().cloned().collect();
    let answering = async {
        for _ in 0..MAX_STEPS {
            if step.get("type").is_some_and(|kind| kind == "create_entry") {
                return Ok(());
            }
            let answer = answer_for(&step, config)?;
            ignored.retain(|field| !is_used(field, config.get(field), &answer));
            step = caller.post(&path_of(route, &step), &answer).await?;
        }
        Err(ToolError::HomeAssistant("Its form does not come to an end.".into()))
    };
    if let Err(error) = answering.await {
        close(caller, route, &step).await;
        return Err(error);
    }
    let entry_id = step.pointer("/result/entry_id").and_then(Value::as_str).map(Into::into);
    Ok(Filled { entry_id, ignored })
}

/// An answer that is sure to be turned down is not sent, since it would cost the owner a card.
fn answer_for(step: &Value, config: &Map<String, Value>) -> Result<Value, ToolError> {
    let answer = answer_to(step, config).map_err(|error| match error {
        ObjectError::Refused(objection) => ToolError::HomeAssistant(objection),
        _ => ToolError::Unanswered(json!({ "one_of": step.get("menu_options") })),
    })?;
    let is_missing = |field: &Value| {
        let name = field.get("name").and_then(Value::as_str).unwrap_or_default();
        field.get("required") == Some(&Value::Bool(true))
            && field.get("default").or(answer.get(name)).is_none()
    };
    let fields = list(step.get("data_schema"));
    if fields.iter().any(is_missing) {
        let brief = |it: &Value| json!({ "name": it.get("name"), "is_missing": is_missing(it) });
        return Err(ToolError::Unanswered(fields.iter().map(brief).collect()));
    }
    Ok(answer)
}

fn is_used(field: &str, value: Option<&Value>, answer: &Value) -> bool {
    let mut sections = answer.as_object().into_iter().flat_map(Map::values);
    answer.get(field).is_some()
        || (field.ends_with("_type") && answer.get("next_step_id") == value)
        || sections.any(|section| section.get(field).is_some())
}

fn path_of(route: &str, step: &Value) -> String {
    format!("{route}/{}", segment(step.get("flow_id").and_then(Value::as_str).unwrap_or_default()))
}

/// The form may have ended already.
async fn close(caller: &Caller, route: &str, step: &Value) {
    caller.delete(&path_of(route, step)).await.ok();
}
