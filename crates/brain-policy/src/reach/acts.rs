//! The steps of a sequence that act.

use super::sequences::Frame;
use super::{Bound, Walk};
use crate::script::{Call, Step};
use crate::services::device_action;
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
                    "mobile_app" => self.call("notify", "*", &Fields::default(), route),
                    _ if data.listed("entity_id").is_some() => {
                        self.call(domain, &device_action(domain, kind), &data, route);
                    }
                    _ => self.call(domain, kind, &config, route),
                }
            }
            _ => self.unknown("a step", "it could not be read", Bound::Anything, route),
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
