//! What a template entity's state becomes.

use super::Interpreter;
use super::frame::{Frame, Probe, scope_of};
use crate::change::{Change, Origin};
use crate::house::{EntityNode, Scripted};
use crate::reach::Route;
use crate::script::{Trigger, is_true};
use crate::template::{Shape, Sources};
use crate::value::{Fields, Val};

/// Which of a template entity's templates may give something new.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Renewal {
    /// All of them, because the entity is rendered afresh.
    Whole,
    /// Those that read what has changed.
    Readers,
}

impl Interpreter<'_> {
    /// What `entity` may become because of a change that its templates read. `None` if nothing.
    ///
    /// With no change, this only renders every template, so that what they read is noted.
    pub(in crate::reach) fn follow_templates(
        &mut self,
        entity: &EntityNode,
        scripted: &Scripted,
        fired: &Fields,
        change: Option<&Change>,
    ) -> Option<Change> {
        self.answers.clear();
        let scope = scope_of(entity, fired.clone().opened());
        let probe = change.map_or(Probe::Survey, Probe::Change);
        let mut frame = Frame::probing(scope, &Route::start().saved(), probe);
        let triggers = &scripted.updates.triggers;
        for trigger in triggers.iter() {
            self.set_either(&trigger.variables, &mut frame);
        }
        self.set_defaults(&scripted.variables, &Fields::default(), &mut frame);
        if let Some(condition) = &scripted.updates.condition {
            self.pass(condition, &mut frame);
        }
        for trigger in triggers.iter() {
            self.probe_settings(trigger, &mut frame);
        }
        let is_reachable = frame.reachable;
        let renewal = if frame.counts { Renewal::Whole } else { Renewal::Readers };
        let update = self.update(entity, scripted, renewal, &mut frame);
        let is_reading = change.is_some_and(Change::is_reading);
        let update = update.filter(|_| is_reachable)?;
        Some(if is_reading { Change { origin: Origin::Reading, ..update } } else { update })
    }

    /// What `entity` may become when one of its triggers has fired. `frame` has been entered.
    pub(in crate::reach) fn update_by_trigger(
        &mut self,
        entity: &EntityNode,
        scripted: &Scripted,
        trigger: &Trigger,
        frame: &Frame<'_>,
    ) -> Option<Change> {
        let mut frame = frame.clone();
        let given = Fields::of(trigger.variables.iter().map(|(name, _)| (name.clone(), Val::Null)));
        self.set_defaults(&scripted.variables, &given, &mut frame);
        self.update(entity, scripted, Renewal::Whole, &mut frame)
    }

    fn update(
        &mut self,
        entity: &EntityNode,
        scripted: &Scripted,
        renewal: Renewal,
        frame: &mut Frame<'_>,
    ) -> Option<Change> {
        if !scripted.block_steps.is_empty() {
            // The block's own entity accounts for what these steps do.
            let earlier = self.acts.len();
            self.steps(&scripted.block_steps, frame);
            self.acts.truncate(earlier);
            frame.scope = frame.final_scope();
            self.set_defaults(&scripted.variables, &Fields::default(), frame);
        }
        let is_renewed = renewal == Renewal::Whole || frame.is_counted();
        let renewed = if is_renewed { Sources::CHANGE } else { Sources::NONE };
        let mut render = |shape: &Shape| {
            let (mut value, mut sources) = self.render(shape, frame);
            // One that has triggers may have been out of date, so it can still take either value.
            if scripted.updates.triggers.is_empty() {
                value = self.renderer.heading_of(shape, &frame.scope).unwrap_or(value);
            }
            sources.add(renewed);
            (value, sources)
        };
        let (result, sources) = scripted.state.as_ref().map_or((Val::Any, renewed), &mut render);
        let availability = scripted.availability.as_ref().map_or(Sources::NONE, |availability| {
            let (is_available, sources) = render(availability);
            sources.given(is_available.agreed(is_true))
        });
        let attributes = scripted.attributes.iter().map(|(name, shape)| {
            let (value, sources) = render(shape);
            (name.clone(), if sources.is_influenced() { value } else { Val::Undefined })
        });
        let mut attributes = Fields::of(attributes);
        let position = scripted.position.as_ref().map(|both| both.each_ref().map(&mut render));
        let is_shown_otherwise = attributes.iter().any(|(_, value)| *value != Val::Undefined);
        let is_reshaped = self.test(&scripted.others, frame).sources.is_influenced()
            || (renewed.is_influenced() && scripted.others.has_templates());
        let mut states = Vec::new();
        if is_reshaped || (sources.is_influenced() && scripted.switches_itself_off) {
            states.push(Val::Any)
        } else if availability.raised {
            states.push(state_from(entity, &result, Sources::CHANGE))
        } else if sources.is_influenced() {
            states.push(state_from(entity, &result, sources))
        }
        if let Some([north, east]) =
            position.filter(|both| both.iter().any(|it| it.1.is_influenced()))
        {
            let place = north.0.number().zip(east.0.number());
            let place = place.and_then(|place| self.house.whereabouts(place.into(), 0.0));
            let (state, zones) = place.unwrap_or((Val::Any, Val::Any));
            states.push(state);
            attributes.set("in_zones", zones);
        }
        if availability.lowered {
            states.push("unavailable".into());
        }
        if states.is_empty() && !is_shown_otherwise {
            return None;
        }
        if is_reshaped || availability.is_influenced() {
            attributes = Fields::default();
        } else if entity.domain == "device_tracker"
            && result.alternatives().iter().all(|it| matches!(it, Val::List(_)))
        {
            attributes.set("in_zones", result);
        }
        let origin = if availability.raised { Origin::Reading } else { Origin::Followed };
        Some(Change { attributes, origin, ..Change::to(entity.into(), Val::one_of(states)) })
    }
}

/// States that a template entity takes as they are written. It shows any other as unknown.
#[rustfmt::skip]
const PLAIN_STATES: &[(&str, &[&str])] = &[
    ("alarm_control_panel", &[
        "disarmed", "armed_home", "armed_away", "armed_night", "armed_vacation",
        "armed_custom_bypass", "arming", "pending", "triggered",
    ]),
    ("climate", &["off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"]),
    ("cover", &["opening", "closing"]),
    ("lock", &["locking", "unlocking", "jammed", "open"]),
    ("media_player", &["off", "on", "idle", "playing", "paused", "buffering"]),
    ("vacuum", &["cleaning", "docked", "idle", "paused", "returning", "error"]),
    ("weather", &["sunny", "cloudy", "partlycloudy", "rainy", "pouring", "snowy", "fog", "windy"]),
];

/// The state that `entity` takes when its template gives `result`.
fn state_from(entity: &EntityNode, result: &Val, sources: Sources) -> Val {
    let domain = entity.domain.as_str();
    let is_plain =
        |state: &str| PLAIN_STATES.iter().any(|(own, all)| *own == domain && all.contains(&state));
    let (on, off) = match domain {
        "binary_sensor" | "switch" | "light" | "fan" => ("on", "off"),
        "lock" => ("locked", "unlocked"),
        "cover" | "valve" => ("open", "closed"),
        _ => ("", ""),
    };
    match (sources.raised, sources.lowered) {
        (true, false) if !on.is_empty() => return on.into(),
        (false, true) if !on.is_empty() => return off.into(),
        _ => {}
    }
    result.map(|result| match (domain, result) {
        ("device_tracker", Val::List(zones)) => match &**zones {
            [] => "not_home".into(),
            [zone] if zone.as_text() == Some("zone.home") => "home".into(),
            _ => Val::Any,
        },
        ("sensor" | "select" | "alert", _) => result.printed().map_or(Val::Any, Val::Text),
        ("number", _) => result.number().map_or(Val::Any, |number| {
            let real = Val::float(number).printed().map_or(Val::Any, Val::Text);
            real.or(&result.printed().map_or(Val::Any, Val::Text))
        }),
        ("update", version)
            if entity.setting("installed_version").equals(version) == Some(true) =>
        {
            "off".into()
        }
        (_, Val::Text(text)) if is_plain(text) => result.clone(),
        (_, Val::Bool(is_on)) if !on.is_empty() => if *is_on { on } else { off }.into(),
        (_, Val::Text(text)) if !on.is_empty() && [on, off].contains(&text.as_str()) => {
            result.clone()
        }
        ("binary_sensor", Val::Text(text)) => match crate::json::boolean(&text.as_str().into()) {
            Some(is_on) => if is_on { on } else { off }.into(),
            None => Val::Any,
        },
        _ => Val::Any,
    })
}
