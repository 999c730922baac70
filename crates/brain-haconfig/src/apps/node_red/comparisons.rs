//! The tests that nodes make of a value, as conditions.

use serde_json::{Value, json};

use super::expressions::mentioned;
use super::graph::{Graph, Node};
use super::message::Data;
use crate::apps::syntax::{condition, items, number, quoted, text, unknown_condition_on};

const TRUE_STATES: &str = "y|yes|true|on|home|open";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Test {
    Settled(bool),
    When(Value),
}

impl Test {
    /// The test of a Jinja expression, or else an unknown test of what `subject` and `rule`
    /// mention.
    pub(super) fn new(expression: Option<String>, subject: &Data, rule: &Value) -> Self {
        Self::When(expression.map_or_else(
            || unknown_condition_on(mentioned(&json!([source_of(subject), rule]))),
            |expression| condition(&expression),
        ))
    }

    pub(super) fn not(&self) -> Self {
        match self {
            Self::Settled(holds) => Self::Settled(!holds),
            Self::When(condition) => Self::When(negated(condition)),
        }
    }

    pub(super) fn all(tests: impl IntoIterator<Item = Self>) -> Self {
        let mut conditions = Vec::new();
        for test in tests {
            match test {
                Self::Settled(true) => {}
                Self::Settled(false) => return test,
                Self::When(condition) => conditions.push(condition),
            }
        }
        match conditions.as_slice() {
            [] => Self::Settled(true),
            [only] => Self::When(only.clone()),
            _ => Self::When(json!({ "condition": "and", "conditions": conditions })),
        }
    }
}

pub(super) fn negated(condition: &Value) -> Value {
    json!({ "condition": "not", "conditions": [condition] })
}

fn source_of(subject: &Data) -> &str {
    match subject {
        Data::Text(source) | Data::Number(source) | Data::Boolean(source) => source,
        _ => "",
    }
}

/// A state, as the type that its node is set to turn it into.
pub(super) fn cast(graph: &Graph<'_>, node: &Node, state: Data) -> Data {
    match (node.first_text(&["stateType", "state_type"]), state) {
        (None | Some("str"), state) => state,
        (Some("num"), Data::Text(source)) => Data::Number(format!("({source} | float)")),
        (Some("habool"), Data::Text(source)) => true_states(graph, node)
            .map_or(Data::Scalar, |states| {
                Data::Boolean(format!("({source} | lower in {states})"))
            }),
        // This keeps the entity's name, so that a test of the value is seen to read it.
        (_, Data::Text(source)) => Data::Number(format!("brain_unknown({source})")),
        _ => Data::Scalar,
    }
}

/// The states that a node's server counts as true, as a Jinja list.
fn true_states(graph: &Graph<'_>, node: &Node) -> Option<String> {
    let server = node.text("server").and_then(|id| graph.stored(id)).unwrap_or(&Value::Null);
    let own: Vec<_> = items(server, "ha_boolean").iter().filter_map(Value::as_str).collect();
    let all = if own.is_empty() { TRUE_STATES.to_owned() } else { own.join("|").to_lowercase() };
    let are_words = all.chars().all(|c| c.is_ascii_alphanumeric() || "|_".contains(c));
    list_of(all.split('|')).filter(|_| are_words)
}

fn list_of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<String> {
    let items: Option<Vec<_>> = texts.map(|text| quoted(text.trim())).collect();
    Some(format!("[{}]", items?.join(", ")))
}

/// A comparison as the Home Assistant nodes store it.
pub(super) struct Comparison<'a> {
    pub(super) operator: Option<&'a str>,
    pub(super) kind: Option<&'a str>,
    pub(super) value: Option<&'a Value>,
}

impl Comparison<'_> {
    pub(super) fn test(&self, graph: &Graph<'_>, node: &Node, subject: &Data) -> Test {
        Test::new(
            self.expression(graph, node, subject),
            subject,
            self.value.unwrap_or(&Value::Null),
        )
    }

    pub(super) fn expression(
        &self,
        graph: &Graph<'_>,
        node: &Node,
        subject: &Data,
    ) -> Option<String> {
        let operator = match self.operator.unwrap_or("is") {
            "is" => "==",
            "is_not" => "!=",
            "includes" => "in",
            "does_not_include" => "not in",
            other => order(other)?,
        };
        let is_equality = operator.ends_with("!=") || operator == "==";
        let is_membership = operator.ends_with("in");
        let written = self.value.and_then(Value::as_str);
        let (left, right) = match (subject, self.kind.unwrap_or("str")) {
            (Data::Text(state), "str") if is_equality => (state.clone(), quoted(written?)?),
            (Data::Text(state), "str" | "list") if is_membership => {
                (state.clone(), list_of(written?.split(','))?)
            }
            (Data::Text(state), "habool") if is_membership => {
                (state.clone(), true_states(graph, node)?)
            }
            (Data::Text(state) | Data::Number(state), "num") if !is_membership => {
                (format!("{state} | float"), format!("{:?}", number(self.value?)?))
            }
            (Data::Boolean(state), "bool") if is_equality => {
                let is_wanted = (written? == "true") == (operator == "==");
                return Some(if is_wanted { state.clone() } else { format!("not {state}") });
            }
            _ => return None,
        };
        Some(format!("{left} {operator} {right}"))
    }
}

fn order(name: &str) -> Option<&'static str> {
    Some(match name {
        "lt" | "<" | "less_than" => "<",
        "lte" | "<=" => "<=",
        "gt" | ">" | "greater_than" => ">",
        "gte" | ">=" => ">=",
        _ => return None,
    })
}

/// A node's "if state", whose first output is for true and second for false.
pub(super) fn if_state(graph: &Graph<'_>, node: &Node, state: &Data) -> Test {
    let comparison = Comparison {
        operator: node.first_text(&["ifStateOperator", "halt_if_compare"]),
        kind: node.first_text(&["ifStateType", "halt_if_type"]),
        value: node.first(&["ifState", "haltifstate", "halt_if"]),
    };
    if comparison.value.is_none_or(|value| value == "") && comparison.kind != Some("habool") {
        return Test::Settled(true);
    }
    // The oldest nodes halted on a match, and which way they go depends on the installed release.
    let version = node.config.get("version").and_then(number).unwrap_or_default();
    if version < 1.0 && node.config.get("ifState").is_none() {
        return Test::new(None, state, &Value::Null);
    }
    comparison.test(graph, node, state)
}

/// One rule of a `switch` node, which compares as loosely as JavaScript does.
pub(super) fn switch_rule(rule: &Value, subject: &Data) -> Test {
    let operator = text(rule, "t").unwrap_or_default();
    let kind = text(rule, "vt").unwrap_or("str");
    let written = rule.get("v").and_then(Value::as_str).filter(|_| kind == "str");
    let wanted = written.and_then(quoted);
    if let (Data::Fixed(Value::String(given)), "eq" | "neq", Some(_)) = (subject, operator, &wanted)
        && quoted(given).is_some()
    {
        return Test::Settled((Some(given.as_str()) == written) == (operator == "eq"));
    }
    let sign = match operator {
        "eq" => Some("=="),
        "neq" => Some("!="),
        other => order(other),
    };
    let is_equality = matches!(operator, "eq" | "neq");
    let expression = match (subject, sign, wanted) {
        (Data::Text(value), Some(sign), Some(wanted)) if is_equality => {
            Some(format!("{value} {sign} {wanted}"))
        }
        (Data::Expression(value), Some(sign), Some(wanted)) if is_equality => Some(format!(
            "{value} {sign} {wanted} if {value} is undefined or {value} is string else \
             brain_unknown()"
        )),
        (Data::Text(value) | Data::Number(value), Some(sign), _)
            if kind == "num" || (kind == "str" && matches!(subject, Data::Number(_))) =>
        {
            rule.get("v").and_then(number).map(|limit| format!("{value} | float {sign} {limit:?}"))
        }
        (Data::Boolean(value), ..) if operator == "true" => Some(value.clone()),
        (Data::Boolean(value), ..) if operator == "false" => Some(format!("not {value}")),
        _ => None,
    };
    Test::new(expression, subject, rule)
}
