//! Scripts and automations, compiled from Home Assistant's configuration.

mod conditions;
mod filter;
mod purposes;
mod steps;
mod triggers;

use serde_json::Value;
use smol_str::SmolStr;

pub(crate) use conditions::{Condition, Test, is_true};
pub(crate) use filter::{Range, Watched};
pub(crate) use steps::{Branch, Call, Repeat, Step, Wait, assigned_in, is_step, pauses, sequence};
pub(crate) use triggers::{On, Trigger, is_signal, signal, triggers};

use std::borrow::Cow;

use crate::json::{first, text};
use crate::template::Shape;

/// Variables, in the order they are rendered.
pub(crate) type Variables = Vec<(SmolStr, Shape)>;

/// The compiled form of a script, an automation, or anything else that runs steps.
#[derive(Debug, Default)]
pub(crate) struct Runnable {
    pub(crate) variables: Variables,
    /// How many of the first `variables` its triggers can use.
    trigger_variables: usize,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) condition: Option<Condition>,
    pub(crate) steps: Vec<Step>,
    /// Whether a second run is refused or ends the first, so that one of them is cut short.
    pub(crate) runs_alone: bool,
}

impl Runnable {
    pub(crate) fn script(config: &Value) -> Self {
        Self {
            variables: variables(config.get("variables")),
            steps: sequence(config.get("sequence")),
            runs_alone: runs_alone(config),
            ..Self::default()
        }
    }

    pub(crate) fn setup_variables(&self) -> impl Iterator<Item = &(SmolStr, Shape)> {
        self.variables.iter().take(self.trigger_variables)
    }

    pub(crate) fn automation(config: &Value) -> Self {
        let mut all_variables = variables(config.get("trigger_variables"));
        let trigger_variables = all_variables.len();
        all_variables.extend(variables(config.get("variables")));
        Self {
            variables: all_variables,
            trigger_variables,
            triggers: triggers(first(config, &["triggers", "trigger"])),
            condition: Condition::all(first(config, &["conditions", "condition"])),
            steps: sequence(first(config, &["actions", "action"])),
            runs_alone: runs_alone(config),
        }
    }
}

/// Stands for every variable, when a block of them could not be read.
pub(crate) const EVERY_VARIABLE: &str = "*";

pub(crate) fn variables(block: Option<&Value>) -> Variables {
    match block {
        Some(Value::Object(map)) if !map.contains_key(crate::UNKNOWN_VALUE) => {
            map.iter().map(|(name, value)| (name.into(), Shape::new(value))).collect()
        }
        None | Some(Value::Null) => Vec::new(),
        Some(_) => vec![(EVERY_VARIABLE.into(), Shape::optional(None))],
    }
}

/// `Some(false)` for a step, trigger or condition that is switched off; `None` if a template says.
fn enabled(config: &Value) -> Option<bool> {
    config.get("enabled").map_or(Some(true), crate::json::boolean)
}

fn runs_alone(config: &Value) -> bool {
    !matches!(text(config, "mode"), Some("parallel" | "queued"))
}

/// A trigger or condition of the older kinds may have its settings under `options` too.
fn with_options_lifted(config: &Value) -> Cow<'_, Value> {
    match (config, config.get("options")) {
        (Value::Object(own), Some(Value::Object(options))) => {
            Cow::Owned(Value::Object(own.clone().into_iter().chain(options.clone()).collect()))
        }
        _ => Cow::Borrowed(config),
    }
}
