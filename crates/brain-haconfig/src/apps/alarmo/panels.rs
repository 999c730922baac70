//! Which entities are Alarmo's areas and its master.

use serde_json::Value;

use crate::apps::syntax::{is_false, items, number, text};
use crate::catalog::slugify;
use crate::sections::word;

pub(super) const MODES: &[&str] =
    &["armed_away", "armed_home", "armed_night", "armed_vacation", "armed_custom_bypass"];

pub(super) struct Area<'a> {
    pub(super) id: String,
    /// The entity id of the area's panel, or every candidate if that is not certain.
    pub(super) panels: Vec<String>,
    pub(super) stored: &'a Value,
}

impl Area<'_> {
    /// The modes that it can be armed in.
    pub(super) fn modes(&self) -> impl Iterator<Item = &'static str> {
        let are_listed = self.stored.get("modes").is_some_and(Value::is_object);
        MODES.iter().copied().filter(move |mode| {
            self.mode(mode).map_or(!are_listed, |mode| !is_false(mode, "enabled"))
        })
    }

    /// Whether the time called `key` is set in any of its modes.
    pub(super) fn has_time(&self, key: &str) -> bool {
        let mut times = self.modes().filter_map(|mode| self.mode(mode)?.get(key));
        times.any(|time| !time.is_null() && number(time) != Some(0.0))
    }

    fn mode(&self, mode: &str) -> Option<&Value> {
        self.stored.get("modes")?.get(mode)
    }
}

pub(super) struct Panels<'a> {
    pub(super) areas: Vec<Area<'a>>,
    /// The candidates for the master panel. Empty if there is no master.
    pub(super) master: Vec<String>,
    pub(super) all: Vec<String>,
}

impl<'a> Panels<'a> {
    pub(super) fn new(data: &'a Value, registered: &[(String, Option<String>)]) -> Self {
        let stored = items(data, "areas");
        let master = data.pointer("/config/master").unwrap_or(&Value::Null);
        let master_id = first_id(text(master, "name").unwrap_or("master"));
        let area_id = |area| first_id(text(area, "name").unwrap_or("alarmo"));
        let known: Vec<_> = stored.iter().map(area_id).chain([master_id.clone()]).collect();
        // A panel's unique id is the entity id that it was first given.
        let matching = |wanted: &dyn Fn(&String) -> bool| -> Vec<String> {
            let found = registered.iter().filter(|(id, own)| wanted(own.as_ref().unwrap_or(id)));
            found.map(|(id, _)| id.clone()).collect()
        };
        let unclaimed = matching(&|id| !known.contains(id));
        let find = |first: &String| match matching(&|id| id == first) {
            found if found.is_empty() => unclaimed.iter().chain([first]).cloned().collect(),
            found => found,
        };
        let area = |stored| Area {
            id: word(stored, "area_id").unwrap_or_default(),
            panels: find(&area_id(stored)),
            stored,
        };
        let areas: Vec<_> = stored.iter().map(area).collect();
        let master = match areas.len() {
            _ if is_false(master, "enabled") => Vec::new(),
            0 | 1 => matching(&|id| *id == master_id),
            _ => find(&master_id),
        };
        let mut all = matching(&|_| true);
        all.extend(areas.iter().flat_map(|area| &area.panels).chain(&master).cloned());
        if all.is_empty() {
            all.push(first_id("alarmo"));
        }
        all.sort();
        all.dedup();
        Self { areas, master, all }
    }

    /// The area that a sensor or a trigger names.
    pub(super) fn area_of(&self, stored: &Value) -> Option<&Area<'a>> {
        let id = word(stored, "area")?;
        self.areas.iter().find(|area| area.id == id)
    }

    /// The panels that a sensor or a trigger is for. One that names no area is for the master.
    pub(super) fn of(&self, stored: &Value) -> &[String] {
        let names_none = word(stored, "area").is_none_or(|area| area.is_empty() || area == "0");
        match self.area_of(stored) {
            Some(area) => &area.panels,
            None if names_none && !self.master.is_empty() => &self.master,
            None => &self.all,
        }
    }
}

fn first_id(name: &str) -> String {
    format!("alarm_control_panel.{}", slugify(name))
}
