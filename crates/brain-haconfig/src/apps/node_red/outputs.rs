//! The ways in which a message leaves a node.

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Value, json};

use super::comparisons::Test;
use super::expressions::{Scope, mentioned};
use super::graph::Node;
use super::message::Data;
use crate::apps::syntax::{is_false, items, number, text, unknown_condition_on};

/// A message that leaves by one output, after some conditions or waits.
#[derive(Debug, Clone)]
pub(super) struct Way {
    pub(super) port: usize,
    pub(super) steps: Vec<Value>,
    pub(super) message: Data,
}

impl Way {
    pub(super) fn new(port: usize, message: Data) -> Self {
        Self { port, steps: Vec::new(), message }
    }

    pub(super) fn after(mut self, steps: impl IntoIterator<Item = Value>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// `None` if the test can't hold.
    pub(super) fn when(self, test: Test) -> Option<Self> {
        match test {
            Test::Settled(holds) => holds.then_some(self),
            Test::When(condition) => Some(self.after([condition])),
        }
    }
}

/// The first output if `test` holds, and the second if not.
pub(super) fn either(test: &Test, message: &Data) -> Vec<Way> {
    let ways = [test.clone(), test.not()].into_iter().enumerate();
    ways.filter_map(|(port, test)| Way::new(port, message.clone()).when(test)).collect()
}

pub(super) fn every_output(node: &Node, message: &Data) -> Vec<Way> {
    (0..node.wires.len()).map(|port| Way::new(port, message.clone())).collect()
}

/// Every output, under a condition that can't be known and that reads what the node mentions.
pub(super) fn any_output(node: &Node, message: &Data) -> Vec<Way> {
    let condition = unknown_condition_on(mentioned(&node.config));
    every_output(node, message).into_iter().map(|way| way.after([condition.clone()])).collect()
}

/// A length of time in seconds, from a number and its unit.
pub(super) fn seconds(length: Option<&Value>, unit: Option<&str>) -> Value {
    let scale = match unit {
        Some("ms" | "milliseconds") => Some(0.001),
        Some("s" | "seconds") => Some(1.0),
        Some("min" | "minutes") => Some(60.0),
        Some("hr" | "hours") => Some(3600.0),
        Some("days") => Some(86400.0),
        _ => None,
    };
    match (length.and_then(number), scale) {
        (Some(0.0), _) => json!(0.0),
        (Some(length), Some(scale)) => json!(length * scale),
        _ => UNKNOWN_VALUE.into(),
    }
}

pub(super) fn delay(seconds: Value) -> Option<Value> {
    (seconds != 0.0).then(|| json!({ "delay": seconds }))
}

/// What a Home Assistant node can put in a message.
pub(super) struct Offered {
    pub(super) id: Data,
    pub(super) state: Data,
    pub(super) event: Data,
}

/// Before there were output properties: the keys of a place and of its type, and what goes there.
const OLD_OUTPUTS: &[(&str, &str, &str)] = &[
    ("state_location", "override_payload", "entityState"),
    ("entity_location", "override_data", "entity"),
    ("entityLocation", "entityLocationType", "entity"),
    ("output_location", "output_location_type", "data"),
    ("location", "locationType", "results"),
    ("payloadLocation", "payloadLocationType", "data"),
];

impl Offered {
    pub(super) const NOTHING: Self =
        Self { id: Data::Scalar, state: Data::Scalar, event: Data::Unknown };

    pub(super) fn state_change(id: Data, state: Data) -> Self {
        let event = Data::object([
            ("entity_id", id.clone()),
            ("old_state", Data::entity(&id, &Data::Scalar)),
            ("new_state", Data::entity(&id, &state)),
        ]);
        Self { id, state, event }
    }

    /// `message` with the node's output properties. The oldest nodes have none, and set `defaults`.
    pub(super) fn written(
        &self,
        node: &Node,
        mut message: Data,
        defaults: &[(&str, &str)],
    ) -> Data {
        let mut properties = Vec::new();
        for property in items(&node.config, "outputProperties") {
            if text(property, "propertyType").is_none_or(|kind| kind == "msg") {
                let path = text(property, "property").unwrap_or_default();
                properties.push((path, text(property, "valueType"), property.get("value")));
            }
        }
        if node.config.get("outputProperties").is_none() {
            let old = || OLD_OUTPUTS.iter().filter(|(place, ..)| node.config.get(place).is_some());
            if old().next().is_none() && !is_false(&node.config, "override_payload") {
                properties.extend(defaults.iter().map(|(path, kind)| (*path, Some(*kind), None)));
            }
            let in_message = old().filter(|(_, kind, _)| node.text(kind) == Some("msg"));
            properties.extend(
                in_message
                    .filter_map(|(place, _, kind)| Some((node.text(place)?, Some(*kind), None))),
            );
        }
        for (path, kind, value) in properties {
            let value = match kind {
                Some("entityState") => self.state.clone(),
                Some("triggerId") => self.id.clone(),
                Some("eventData") => self.event.clone(),
                Some("entity") => Data::entity(&self.id, &self.state),
                Some("prevEntity") => Data::entity(&self.id, &Data::Scalar),
                Some("value" | "previousValue" | "deviceId") => Data::Scalar,
                _ => Scope { node, message: &message }.typed(kind, value),
            };
            message.write(path, value);
        }
        message
    }
}
