//! What a trigger listens to, and whether it fires: `Some(true)` if it surely does, `None` if it
//! may.

use smol_str::SmolStr;

use super::{Frame, Interpreter, Probe};
use crate::change::{Change, Origin, Subject};
use crate::ids::{self, domain_of};
use crate::script::{On, Runnable, Trigger, is_true};
use crate::template::{Reads, Scope, Shape, Sources};
use crate::value::{self, Fields, Val};

/// What a trigger listens to. Entities and events come with whether they are surely the ones meant.
#[derive(Default)]
pub(in crate::reach) struct Heard {
    pub(in crate::reach) entities: Vec<(SmolStr, bool)>,
    /// Here and among the events, an empty name stands for all.
    pub(in crate::reach) domains: Vec<SmolStr>,
    pub(in crate::reach) events: Vec<(SmolStr, bool)>,
    /// What its template reads.
    pub(in crate::reach) reads: Reads,
}

impl Heard {
    pub(super) fn has_entity(&self, id: &str) -> bool {
        self.entities.iter().any(|(own, _)| own == id)
            || self.domains.iter().any(|domain| domain.is_empty() || domain == domain_of(id))
    }

    pub(super) fn has_event(&self, name: &str) -> bool {
        self.events.iter().any(|(own, _)| own.is_empty() || own == name)
    }

    /// With the `state_changed` event of some entities replaced by those entities.
    pub(super) fn narrowed(
        self,
        trigger: &Trigger,
        interpreter: &mut Interpreter<'_>,
        scope: &Scope,
    ) -> Self {
        let (On::Event { data, .. }, [(name, _)]) = (&trigger.on, self.events.as_slice()) else {
            return self;
        };
        if name != "state_changed" || !data.has_key("entity_id") {
            return self;
        }
        let wanted = interpreter.render_at_setup(data, scope).fields();
        let ids = wanted.get("entity_id").alternatives().iter();
        match ids.map(|id| Some((id.printed()?, false))).collect() {
            Some(entities) => Self { entities, ..Self::default() },
            None => Self { domains: vec![SmolStr::default()], ..Self::default() },
        }
    }
}

impl Interpreter<'_> {
    fn render_at_setup(&mut self, shape: &Shape, scope: &Scope) -> Val {
        self.renderer.changed = None;
        self.renderer.caller_authored = false;
        self.renderer.apart(|renderer| shape.render(renderer, scope)).0
    }

    pub(in crate::reach) fn heard_by(&mut self, trigger: &Trigger, scope: &Scope) -> Heard {
        let mut heard = Heard::default();
        match &trigger.on {
            _ if self.render_at_setup(&trigger.enabled, scope) == Val::Bool(false) => {}
            On::Nothing => {}
            On::Template(Shape::Template(template)) if template.is_unknown() => {
                heard.domains.push(SmolStr::default());
            }
            On::Anything => {
                heard.domains.push(SmolStr::default());
                heard.events.push((SmolStr::default(), false));
            }
            On::Template(template) => {
                let outer = self.renderer.reads.replace(Reads::default());
                self.render_at_setup(template, scope);
                heard.reads =
                    std::mem::replace(&mut self.renderer.reads, outer).unwrap_or_default();
            }
            On::Event { names, .. } => {
                let names = self.render_at_setup(names, scope);
                for name in names.items().unwrap_or(names.alternatives()) {
                    let name = name.printed().filter(|name| name != "*");
                    heard.events.push((name.clone().unwrap_or_default(), name.is_some()));
                }
            }
            On::Change(watched) | On::Number(watched, ..) => {
                let members = watched.members(self.house);
                heard.entities = members.entities;
                heard.domains = members.domains;
            }
        }
        heard
    }

    /// Whether `trigger` fires only when the probed helper gets another state, so that its run
    /// starts by reading that one.
    pub(super) fn overwrites(&self, trigger: &Trigger, probe: Probe<'_>) -> bool {
        let (Probe::Change(change), On::Change(watched)) = (probe, &trigger.on) else {
            return false;
        };
        let id = &change.subject.id;
        let is_the_only_one = || {
            let members = watched.members(self.house);
            members.domains.is_empty() && members.entities.iter().all(|(own, _)| own == id)
        };
        domain_of(id) == "input_boolean"
            && matches!(trigger.delay, Shape::Fixed(Val::Int(0)))
            && is_the_only_one()
    }

    /// For a trigger that listens to the changed entity.
    pub(in crate::reach) fn hears_change(
        &mut self,
        trigger: &Trigger,
        scope: &Scope,
        change: &Change,
    ) -> Option<bool> {
        let mut render = |template: &Shape, scope: &Scope| {
            self.renderer.changed = Some(change.clone());
            self.renderer.caller_authored = false;
            let (result, sources) =
                self.renderer.apart(|renderer| template.render(renderer, scope));
            (self.renderer.heading_of(template, scope).unwrap_or(result), sources)
        };
        match &trigger.on {
            On::Change(watched) if watched.filter.misses_limit(change, self.house) => Some(false),
            On::Change(watched) => {
                watched.filter_for(&change.subject.id, self.house).passes(change)
            }
            On::Number(_, template, range) => {
                let mut scope = scope.clone();
                scope.set("state", change.state_object(), Sources::CHANGE);
                let number = render(template, &scope).0;
                range.and_then(|range| range.holds(&number))
            }
            On::Template(Shape::Template(template)) if template.is_unknown() => None,
            On::Template(template) => {
                let (result, sources) = render(template, scope);
                if sources.raised { result.agreed(is_true) } else { Some(false) }
            }
            On::Anything => None,
            On::Event { .. } | On::Nothing => Some(false),
        }
    }

    /// For a trigger that listens for this event's name.
    pub(in crate::reach) fn hears_event(
        &mut self,
        trigger: &Trigger,
        scope: &Scope,
        data: &Fields,
    ) -> Option<bool> {
        match &trigger.on {
            On::Event { data: wanted, .. } => {
                let wanted = self.render_at_setup(wanted, scope).fields();
                if trigger.platform == "mqtt" {
                    crate::mqtt::is_heard(data, &wanted)
                } else {
                    includes(data, &wanted)
                }
            }
            On::Anything => None,
            _ => Some(false),
        }
    }

    pub(super) fn enter_trigger(
        &mut self,
        trigger: &Trigger,
        runnable: &Runnable,
        frame: &mut Frame<'_>,
    ) {
        let fired = frame.scope.get("trigger").0;
        if frame.probe.is_none() {
            frame.changed = changed_entity(&fired.fields().get("to_state").fields());
            self.let_pass(&trigger.delay, frame);
        }
        frame.scope.set("trigger", fired, Sources::TRIGGER);
        if let On::Change(watched) = &trigger.on
            && !self.shut_doors.is_empty()
            && let [(id, _)] = watched.members(self.house).entities.as_slice()
        {
            let mut doors = self.shut_doors.iter();
            let open = doors.find(|(_, shut)| {
                shut.subject.id == *id && watched.filter.passes(shut) == Some(false)
            });
            frame.route.open_door = open.map(|(door, _)| *door);
        }
        if !trigger.variables.is_empty() {
            for (name, shape) in runnable.setup_variables() {
                self.assign(name, shape, frame);
            }
        }
        for (name, shape) in &trigger.variables {
            let (value, mut sources) = self.render(shape, frame);
            sources.add(Sources::TRIGGER);
            frame.scope.set(name, value, sources);
        }
        if frame.is_selective() {
            frame.route.at_minute = trigger.minute.filter(|_| self.minds_the_time);
        }
    }

    /// If the change has a say in when a trigger fires, all that it starts counts.
    pub(super) fn probe_settings(&mut self, trigger: &Trigger, frame: &mut Frame<'_>) {
        if !self.test(&trigger.settings, frame).sources.raised {
            return;
        }
        frame.counts |= frame.reachable;
        let clock = |name| frame.changed.as_ref()?.attributes.listed(name)?.number();
        if let Some((hour, minute)) = clock("hour").zip(clock("minute"))
            && trigger.fires_at_its_helper
            && self.minds_the_time
        {
            frame.route.at_minute = Some((hour * 60.0 + minute) as u16);
        }
    }
}

/// The entity that a trigger's `to_state` tells of.
fn changed_entity(object: &Fields) -> Option<Change> {
    let subject = Subject { id: object.get("entity_id").as_text()?.into(), node: None };
    let attributes = object.get("attributes").fields();
    Some(Change {
        attributes,
        origin: Origin::Reading,
        ..Change::to(subject, object.get("state").clone())
    })
}

/// Whether an event's data has all that a listener wants.
fn includes(data: &Fields, wanted: &Fields) -> Option<bool> {
    let each = wanted.iter().map(|(key, wanted)| {
        data.get(key).agreed(|given| match (given, wanted) {
            (Val::Undefined, _) => Some(false),
            (Val::Map(given), Val::Map(wanted)) => includes(given, wanted),
            // On its way to the bus, one id may become a list of one, or the reverse.
            (Val::Text(_) | Val::List(_), Val::List(_)) | (Val::List(_), Val::Text(_)) => {
                if share_text(given, wanted) {
                    None
                } else {
                    Some(false)
                }
            }
            _ => given.equals(wanted),
        })
    });
    value::all(each.chain(wanted.open.then_some(None)))
}

fn share_text(a: &Val, b: &Val) -> bool {
    let texts = |value: &Val| -> Option<Vec<_>> {
        let items = value.items().unwrap_or(value.alternatives()).iter();
        items.map(|item| Some(ids::split(&item.printed()?).collect::<Vec<_>>())).collect()
    };
    let (Some(a), Some(b)) = (texts(a), texts(b)) else { return true };
    a.concat().iter().any(|text| b.concat().contains(text)) || a.is_empty() && b.is_empty()
}
