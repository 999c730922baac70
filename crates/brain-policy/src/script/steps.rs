//! The steps of a sequence.

use serde_json::Value;
use smol_str::SmolStr;

use super::{Condition, Trigger, Variables, enabled, triggers, variables};
use crate::json::{boolean, list, text};
use crate::template::Shape;

#[derive(Debug)]
pub(crate) enum Step {
    Call(Box<Call>),
    Event {
        name: Shape,
        data: [Shape; 2],
    },
    Device {
        domain: SmolStr,
        kind: SmolStr,
        config: Shape,
    },
    Variables(Variables),
    /// Ends the block it is in unless it holds.
    Condition(Condition),
    Delay(Shape),
    Wait(Box<Wait>),
    /// The first branch whose condition holds runs.
    Choose(Vec<Branch>),
    Repeat(Box<Repeat>),
    Parallel(Vec<Vec<Step>>),
    Stop {
        response_variable: Option<SmolStr>,
        /// Whether it fails, which ends a script's caller too.
        fails: bool,
    },
    /// Something that is not a step as brAIn knows them.
    Unreadable,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) action: Shape,
    /// Merged in this order, later keys winning.
    pub(crate) data: Vec<Shape>,
    pub(crate) target: Shape,
    pub(crate) entity_id: Shape,
    pub(crate) response_variable: Option<SmolStr>,
}

/// It ends when its condition holds, or one of its triggers fires.
#[derive(Debug)]
pub(crate) struct Wait {
    pub(crate) until: Option<Condition>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) timeout: Shape,
    pub(crate) continues_on_timeout: bool,
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub(crate) condition: Option<Condition>,
    pub(crate) steps: Vec<Step>,
    /// Whether its steps may end the whole run.
    pub(crate) stops: bool,
}

impl Branch {
    fn new(condition: Option<Condition>, steps: Vec<Step>) -> Self {
        Self { condition, stops: stops(&steps), steps }
    }

    /// Whether its steps are sure to end the whole run.
    pub(crate) fn always_stops(&self) -> bool {
        let mut steps = self.steps.iter();
        let first_exit = steps.find(|step| matches!(step, Step::Stop { .. } | Step::Condition(_)));
        matches!(first_exit, Some(Step::Stop { .. }))
    }
}

#[derive(Debug)]
pub(crate) struct Repeat {
    pub(crate) for_each: Option<Shape>,
    pub(crate) count: Shape,
    /// It goes round for as long as this holds.
    pub(crate) condition: Option<Condition>,
    pub(crate) steps: Vec<Step>,
    pub(crate) stops: bool,
}

/// The first of these keys that a step has decides its kind.
#[rustfmt::skip]
const KINDS: &[&str] = &[
    "delay", "wait_template", "condition", "and", "or", "not", "event", "device_id", "scene",
    "repeat", "choose", "wait_for_trigger", "variables", "if", "action", "service",
    "service_template", "stop", "parallel", "sequence", "set_conversation_response",
];

fn kind_of(config: &Value) -> Option<&'static str> {
    KINDS.iter().copied().find(|key| config.get(key).is_some())
}

pub(crate) fn is_step(config: &Value) -> bool {
    match kind_of(config) {
        Some("device_id") => config.get("domain").is_some(),
        Some("variables") => config.as_object().is_some_and(|map| map.len() == 1),
        kind => kind.is_some(),
    }
}

pub(crate) fn sequence(config: Option<&Value>) -> Vec<Step> {
    let mut steps = Vec::new();
    for config in list(config) {
        match enabled(config) {
            Some(true) => steps.extend(step(config)),
            Some(false) => {}
            None => {
                let condition = Some(Condition::reading(config.get("enabled")));
                let steps_if_enabled = step(config).into_iter().collect();
                steps.push(Step::Choose(vec![Branch::new(condition, steps_if_enabled)]));
            }
        }
    }
    steps
}

fn step(config: &Value) -> Option<Step> {
    let shape = |key| Shape::optional(config.get(key));
    let branch = |condition: Option<&Value>, steps: Option<&Value>| {
        Branch::new(Condition::all(condition), sequence(steps))
    };
    let Some(kind) = kind_of(config).filter(|_| config.get(crate::UNKNOWN_VALUE).is_none()) else {
        return Some(match config {
            Value::Array(_) => Step::Choose(vec![branch(None, Some(config))]),
            _ => Step::Unreadable,
        });
    };
    Some(match kind {
        "delay" => Step::Delay(shape(kind)),
        "wait_template" | "wait_for_trigger" => Step::Wait(Box::new(Wait {
            until: config.get("wait_template").map(|until| Condition::Template(Shape::new(until))),
            triggers: triggers(config.get("wait_for_trigger")),
            timeout: shape("timeout"),
            continues_on_timeout: config.get("continue_on_timeout").is_none_or(is_on),
        })),
        "condition" | "and" | "or" | "not" => Step::Condition(Condition::new(config)),
        "event" => Step::Event {
            name: shape(kind),
            data: [shape("event_data"), shape("event_data_template")],
        },
        "device_id" => match text(config, "domain") {
            Some(domain) => Step::Device {
                domain: domain.into(),
                kind: text(config, "type").unwrap_or_default().into(),
                config: Shape::new(config),
            },
            None => Step::Unreadable,
        },
        "scene" => Step::Call(Box::new(Call {
            action: Shape::Fixed("scene.turn_on".into()),
            data: Vec::new(),
            target: Shape::optional(None),
            entity_id: shape(kind),
            response_variable: None,
        })),
        "repeat" => match config.get(kind) {
            Some(repeat @ Value::Object(_)) => {
                let steps = sequence(repeat.get("sequence"));
                Step::Repeat(Box::new(Repeat {
                    for_each: repeat.get("for_each").map(Shape::new),
                    count: Shape::optional(repeat.get("count")),
                    condition: Condition::all(repeat.get("while")).or_else(|| {
                        Some(Condition::NoneOf(vec![Condition::all(repeat.get("until"))?]))
                    }),
                    stops: stops(&steps),
                    steps,
                }))
            }
            _ => Step::Unreadable,
        },
        "choose" => {
            let options = list(config.get(kind)).iter().map(|option| match option {
                Value::Object(_) => branch(option.get("conditions"), option.get("sequence")),
                _ => Branch::new(None, vec![Step::Unreadable]),
            });
            // An option with no conditions must not hide the ones after it: every branch counts.
            let options = options.map(|option| Branch {
                condition: option.condition.or(Some(Condition::Unknown)),
                ..option
            });
            Step::Choose(options.chain([branch(None, config.get("default"))]).collect())
        }
        "if" => Step::Choose(vec![
            Branch::new(
                Condition::all(config.get(kind)).or(Some(Condition::Unknown)),
                sequence(config.get("then")),
            ),
            branch(None, config.get("else")),
        ]),
        "variables" => Step::Variables(variables(config.get(kind))),
        "action" | "service" | "service_template" => Step::Call(Box::new(Call {
            action: shape(kind),
            data: ["data", "data_template"]
                .iter()
                .filter_map(|key| config.get(key))
                .map(Shape::new)
                .collect(),
            target: shape("target"),
            entity_id: shape("entity_id"),
            response_variable: text(config, "response_variable").map(Into::into),
        })),
        "stop" => Step::Stop {
            response_variable: text(config, "response_variable").map(Into::into),
            fails: config.get("error").is_some_and(|fails| boolean(fails) != Some(false)),
        },
        "parallel" => {
            Step::Parallel(list(config.get(kind)).iter().map(|arm| sequence(Some(arm))).collect())
        }
        "sequence" => Step::Choose(vec![branch(None, config.get(kind))]),
        _ => return None,
    })
}

fn is_on(setting: &Value) -> bool {
    boolean(setting) == Some(true)
}

impl Step {
    /// Calls `visit` with this step and every one inside it.
    pub(crate) fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let blocks: Vec<&[Self]> = match self {
            Self::Choose(branches) => branches.iter().map(|branch| &*branch.steps).collect(),
            Self::Repeat(repeat) => vec![&repeat.steps],
            Self::Parallel(arms) => arms.iter().map(Vec::as_slice).collect(),
            _ => return,
        };
        for step in blocks.into_iter().flatten() {
            step.each(visit);
        }
    }
}

/// The variables that `steps` may assign.
pub(crate) fn assigned_in(steps: &[Step]) -> Vec<&SmolStr> {
    let mut names = Vec::new();
    for step in steps {
        step.each(&mut |step| match step {
            Step::Variables(block) => names.extend(block.iter().map(|(name, _)| name)),
            Step::Call(call) => names.extend(&call.response_variable),
            _ => {}
        });
    }
    names
}

/// Whether `steps` may end the whole run.
fn stops(steps: &[Step]) -> bool {
    steps.iter().any(|step| match step {
        Step::Choose(branches) => branches.iter().any(|branch| branch.stops),
        Step::Repeat(repeat) => repeat.stops,
        Step::Parallel(arms) => arms.iter().any(|arm| stops(arm)),
        step => matches!(step, Step::Stop { .. }),
    })
}

/// Whether `steps` may take time.
pub(crate) fn pauses(steps: &[Step]) -> bool {
    let mut found = false;
    for step in steps {
        step.each(&mut |step| found |= matches!(step, Step::Delay(_) | Step::Wait(_)));
    }
    found
}
