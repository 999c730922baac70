//! The steps of a sequence that act.

use super::sequences::Frame;
use super::{Bound, Walk};
use crate::script::{Call, Step};
use crate::services::device_action;
use crate::template::Shape;
use crate::value::{Fields, Val};

impl Walk<'_> {
    pub(super) fn act(&mut self, step: &Step, frame: &Frame<'_>) {
        let route = &frame.route;
        match step {
            Step::Call(call) => {
                let data = self.call_data(call, frame);
                let name = self.render(&call.action, frame);
                self.call_by_name(&name, &data, route);
            }
            Step::Event { name, data } => {
                let mut fields = Fields::default();
                data.iter().for_each(|part| fields.update(&self.render(part, frame).fields()));
                match self.render(name, frame).printed() {
                    Some(name) => self.fire(&name, &fields, &route.if_sure(route.own)),
                    None => self.unknown(
                        "an event",
                        "its name could not be read",
                        Bound::Anything,
                        route,
                    ),
                }
            }
            Step::Device { domain, kind, config } => {
                let config = self.render(config, frame).fields();
                let data = config.without(&["device_id", "domain", "type", "alias", "metadata"]);
                match domain.as_str() {
                    "mobile_app" => {
                        self.check_notification(&data, route);
                        self.call("notify", "*", &Fields::default(), route);
                    }
                    _ if data.listed("entity_id").is_some() => {
                        self.call(domain, &device_action(domain, kind), &data, route);
                    }
                    _ => self.call(domain, kind, &config, route),
                }
            }
            _ => self.unknown("a step", "it could not be read", Bound::Anything, route),
        }
    }

    pub(super) fn minds_the_time(&self) -> bool {
        self.gate.is_some_and(|gate| gate.rules.are_timed())
    }

    /// Lets the time of a delay, or of a wait's timeout, pass.
    pub(super) fn pause(&mut self, length: &Shape, frame: &mut Frame<'_>) {
        if self.minds_the_time() {
            let length = self.render(length, frame);
            frame.route.delay(seconds(&length));
        }
    }

    fn call_data(&mut self, call: &Call, frame: &Frame<'_>) -> Fields {
        let mut data = Fields::default();
        for part in &call.data {
            data.update(&self.render(part, frame).fields());
        }
        let target = self.render(&call.target, frame).fields();
        if target.open {
            // A target holds only target keys, so the rest of the data stands.
            crate::house::TARGET_KEYS.iter().for_each(|key| data.set(key, Val::Any));
        }
        for (key, value) in target.iter() {
            let earlier = data.get(key).clone();
            data.set(
                key,
                value.map(
                    |value| if *value == Val::Undefined { earlier.clone() } else { value.clone() },
                ),
            );
        }
        match self.render(&call.entity_id, frame) {
            Val::Undefined => data,
            entity_id => data.with("entity_id", entity_id),
        }
    }
}

/// A length of time: seconds, `HH:MM`, `HH:MM:SS`, or a map of units.
fn seconds(length: &Val) -> Option<f64> {
    match length {
        Val::Text(text) if text.contains(':') => text
            .split(':')
            .zip([3600.0, 60.0, 1.0])
            .map(|(part, unit)| Some(part.trim().parse::<f64>().ok()? * unit))
            .sum(),
        Val::Map(parts) if !parts.open => {
            let units = [
                ("days", 86400.0),
                ("hours", 3600.0),
                ("minutes", 60.0),
                ("seconds", 1.0),
                ("milliseconds", 0.001),
            ];
            units
                .iter()
                .filter_map(|(key, unit)| parts.listed(key).map(|part| Some(part.number()? * unit)))
                .sum()
        }
        plain => plain.number(),
    }
}
