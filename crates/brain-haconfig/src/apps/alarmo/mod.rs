//! Alarmo's actions, sensors and panels, from `.storage/alarmo.storage`.

mod panels;
#[cfg(test)]
mod tests;

use brain_policy::UNKNOWN_VALUE;
use serde_json::{Map, Value, json};

use self::panels::{Area, MODES, Panels};
use super::Translated;
use super::syntax::{
    is_false, is_true, items, literal, literal_text, text, unknown_condition, unsure,
};
use crate::sections::word;

const OPEN: &[&str] = &["on", "open", "unlocked"];
const CLOSED: &[&str] = &["off", "closed", "locked"];

/// `panels` holds the entity id and unique id of each of Alarmo's alarm panels.
pub(crate) fn automations(data: &Value, panels: &[(String, Option<String>)]) -> Vec<Translated> {
    let sensors = items(data, "sensors").iter().filter(|sensor| !is_false(sensor, "enabled"));
    let alarm = Alarm { panels: Panels::new(data, panels), sensors: sensors.collect() };
    let own = items(data, "automations").iter().enumerate();
    let enabled = own.filter(|(_, stored)| !is_false(stored, "enabled"));
    let mut all: Vec<_> = enabled.map(|(at, stored)| alarm.automation(at, stored)).collect();
    all.extend(alarm.master());
    all.extend(alarm.sensors.iter().map(|sensor| alarm.sensor(sensor)));
    all.extend(alarm.panels.areas.iter().filter_map(|area| alarm.end_of_siren(area)));
    all.extend(data.pointer("/config/mqtt").and_then(|mqtt| alarm.mqtt(mqtt)));
    all
}

struct Alarm<'a> {
    panels: Panels<'a>,
    sensors: Vec<&'a Value>,
}

impl Alarm<'_> {
    /// An action or a notification that was set up in Alarmo's own pages.
    fn automation(&self, at: usize, stored: &Value) -> Translated {
        let triggers: Vec<_> = match stored.get("triggers") {
            Some(_) => items(stored, "triggers").iter().flat_map(|on| self.triggers(on)).collect(),
            None => vec![self.any_change()],
        };
        let actions: Vec<_> = match stored.get("actions") {
            Some(_) => items(stored, "actions").iter().map(action).collect(),
            None => vec![UNKNOWN_VALUE.into()],
        };
        Translated {
            key: word(stored, "automation_id").unwrap_or_else(|| at.to_string()),
            name: text(stored, "name").map(Into::into),
            config: json!({ "triggers": triggers, "actions": actions }),
        }
    }

    fn triggers(&self, stored: &Value) -> Vec<Value> {
        if let Some(entity) = text(stored, "entity_id") {
            return vec![unsure(json!({ "trigger": "state", "entity_id": literal_text(entity) }))];
        }
        let panels = self.panels.of(stored);
        let given = items(stored, "modes");
        let mut modes: Vec<_> = given.iter().filter_map(Value::as_str).collect();
        if given.is_empty() || !given.iter().all(|mode| MODES.iter().any(|known| mode == known)) {
            modes = MODES.to_vec();
        }
        // Only an armed state shows the mode.
        let in_mode = |trigger| if given.is_empty() { trigger } else { unsure(trigger) };
        let area = self.panels.area_of(stored);
        match text(stored, "event") {
            Some("armed") => vec![becomes(panels, &modes)],
            Some("disarmed") => {
                // Arming falls back to disarmed if a sensor is open when the exit delay ends.
                let may_fall_back = self.areas(area).any(|area| {
                    area.has_time("exit_time") && self.sensors_in(Some(area)).next().is_some()
                });
                let falls_back = may_fall_back.then(|| unsure(becomes(panels, &["arming"])));
                [in_mode(becomes(panels, &["disarmed"]))].into_iter().chain(falls_back).collect()
            }
            Some(state @ ("arming" | "pending" | "triggered")) => {
                vec![in_mode(becomes(panels, &[state]))]
            }
            Some("untriggered") => {
                vec![in_mode(
                    json!({ "trigger": "state", "entity_id": panels, "from": "triggered" }),
                )]
            }
            Some("arm_failure") => {
                let opened = self.sensors_in(area).map(opens);
                [becomes(panels, &modes)].into_iter().chain(opened).map(unsure).collect()
            }
            _ => vec![self.any_change()],
        }
    }

    fn any_change(&self) -> Value {
        unsure(json!({ "trigger": "state", "entity_id": self.panels.all }))
    }

    /// One area, or all of them.
    fn areas(&self, one: Option<&Area<'_>>) -> impl Iterator<Item = &Area<'_>> {
        self.panels.areas.iter().filter(move |area| one.is_none_or(|one| one.id == area.id))
    }

    fn sensors_in(&self, area: Option<&Area<'_>>) -> impl Iterator<Item = &Value> {
        self.sensors.iter().copied().filter(move |sensor| {
            area.zip(self.panels.area_of(sensor)).is_none_or(|(area, own)| area.id == own.id)
        })
    }

    /// The master passes each command on to every area, and takes the state that they agree on.
    fn master(&self) -> Vec<Translated> {
        let master = &self.panels.master;
        let areas: Vec<_> = self.areas(None).flat_map(|area| area.panels.clone()).collect();
        if master.is_empty() || areas.is_empty() {
            return Vec::new();
        }
        let states = || ["disarmed", "triggered"].iter().chain(MODES).copied();
        let follow = |leaders: &[String], followers: &[String], is_sure: fn(&str) -> bool| {
            let trigger = |state| {
                let trigger =
                    json!({ "trigger": "state", "entity_id": leaders, "to": state, "id": state });
                if is_sure(state) { trigger } else { unsure(trigger) }
            };
            let options = states().map(|state| on_trigger(state, vec![command(followers, state)]));
            json!({
                "triggers": states().map(trigger).collect::<Vec<_>>(),
                "actions": [{ "choose": options.collect::<Vec<_>>() }],
            })
        };
        vec![
            built_in("master", "master to its areas", follow(master, &areas, |_| true)),
            built_in(
                "areas",
                "areas to their master",
                follow(&areas, master, |state| state == "triggered"),
            ),
        ]
    }

    fn sensor(&self, sensor: &Value) -> Translated {
        let entity = sensor_id(sensor);
        let area = self.panels.area_of(sensor);
        let panels = area.map_or(&self.panels.all, |area| &area.panels);
        let mut outcomes = vec!["triggered"];
        let is_always_on = is_true(sensor, "always_on");
        // A sensor that opens during the exit delay, and may not, calls the arming off.
        if is_false(sensor, "use_exit_delay")
            && !is_always_on
            && area.is_none_or(|area| area.has_time("exit_time"))
        {
            outcomes.push("disarmed");
        }
        let mut triggers = vec![opens(sensor)];
        let mut options = vec![on_trigger("open", one_of(panels, outcomes))];
        if is_true(sensor, "arm_on_close") {
            triggers.push(
                json!({ "trigger": "state", "entity_id": entity, "to": CLOSED, "id": "closed" }),
            );
            let modes = area.map_or_else(|| MODES.to_vec(), |area| area.modes().collect());
            options.push(on_trigger("closed", one_of(panels, modes)));
        }
        let config = json!({ "triggers": triggers, "actions": [{ "choose": options }] });
        built_in(&format!("sensor {entity}"), &format!("sensor {entity}"), config)
    }

    /// When its trigger time is up, an area arms again or disarms. It disarms, with no code, if it
    /// is set to, if it was not armed, or if a sensor is still open. The master then disarms too.
    fn end_of_siren(&self, area: &Area<'_>) -> Option<Translated> {
        if !area.has_time("trigger_time") {
            return None;
        }
        let mut actions = vec![json!({ "delay": UNKNOWN_VALUE })];
        actions.extend(one_of(&area.panels, ["disarmed"].into_iter().chain(area.modes())));
        if !self.panels.master.is_empty() {
            actions.extend(one_of(&self.panels.master, ["disarmed"]));
        }
        let triggers = [becomes(&area.panels, &["triggered"])];
        let name = format!("trigger time of {}", text(area.stored, "name").unwrap_or(&area.id));
        let config = json!({ "triggers": triggers, "actions": actions });
        Some(built_in(&format!("trigger time {}", area.id), &name, config))
    }

    /// A message may name any area and any command, and may carry a code.
    fn mqtt(&self, stored: &Value) -> Option<Translated> {
        if is_false(stored, "enabled") {
            return None;
        }
        let topic = literal_text(text(stored, "command_topic").unwrap_or("#"));
        let config = json!({
            "triggers": [{ "trigger": "mqtt", "topic": topic }],
            "actions": one_of(&self.panels.all, ["disarmed"].iter().chain(MODES).copied()),
        });
        Some(built_in("mqtt", "MQTT commands", config))
    }
}

fn built_in(key: &str, name: &str, config: Value) -> Translated {
    Translated { key: key.replace([' ', '.'], "_"), name: Some(format!("Alarmo {name}")), config }
}

fn sensor_id(sensor: &Value) -> String {
    literal_text(text(sensor, "entity_id").unwrap_or(UNKNOWN_VALUE))
}

fn opens(sensor: &Value) -> Value {
    let unavailable = is_true(sensor, "trigger_unavailable").then_some(&"unavailable");
    let states: Vec<_> = OPEN.iter().chain(unavailable).collect();
    json!({ "trigger": "state", "entity_id": sensor_id(sensor), "to": states, "id": "open" })
}

fn becomes(panels: &[String], states: &[&str]) -> Value {
    json!({ "trigger": "state", "entity_id": panels, "to": states })
}

fn on_trigger(id: &str, steps: Vec<Value>) -> Value {
    json!({ "conditions": [{ "condition": "trigger", "id": id }], "sequence": steps })
}

/// The call that brings `panels` to `state`.
fn command(panels: &[String], state: &str) -> Value {
    let service = match state.strip_prefix("armed_") {
        Some(mode) => format!("arm_{mode}"),
        None if state == "disarmed" => "disarm".into(),
        None => "trigger".into(),
    };
    let action = format!("alarm_control_panel.alarm_{service}");
    json!({ "action": action, "target": { "entity_id": panels } })
}

/// Steps that may bring `panels` to any of `states`, or to none.
fn one_of<'a>(panels: &[String], states: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
    let perhaps = |state| json!({ "if": [unknown_condition()], "then": [command(panels, state)] });
    states.into_iter().map(perhaps).collect()
}

fn action(stored: &Value) -> Value {
    let Some(name) = text(stored, "service") else { return UNKNOWN_VALUE.into() };
    // Before version 6 of the file, the data had the longer key.
    let data = match stored.get("data").or_else(|| stored.get("service_data")) {
        None | Some(Value::Null) => json!({}),
        Some(data @ Value::Object(_)) => literal(data),
        Some(_) => UNKNOWN_VALUE.into(),
    };
    let mut call = Map::from_iter([("action".to_owned(), literal_text(name).into())]);
    if let Some(id) = stored.get("entity_id").filter(|id| !id.is_null() && *id != "") {
        call.insert("target".into(), json!({ "entity_id": literal(id) }));
    }
    call.insert("data".into(), data);
    call.into()
}
