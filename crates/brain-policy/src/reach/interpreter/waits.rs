//! Steps that let time pass.

use super::Interpreter;
use super::frame::{Frame, Obstacles, Probe, Release};
use crate::script::{On, Trigger, Wait};
use crate::template::{Shape, Sources};
use crate::value::{Fields, Val};

/// A pause that is sure to be over by then only puts off what follows.
const SHORT_SECONDS: f64 = 300.0;
const BLOCK: Obstacles = Obstacles { stops: false, blocks: true };

impl Interpreter<'_> {
    pub(super) fn delay(&mut self, length: &Shape, frame: &mut Frame<'_>) {
        let (is_short, sources) = self.let_pass(length, frame);
        frame.pause(!is_short);
        if sources.is_influenced() {
            frame.skip(BLOCK, Release::Later);
        }
    }

    /// Lets a length of time pass. Returns whether it is short, and what it was worked out from.
    pub(super) fn let_pass(&mut self, length: &Shape, frame: &mut Frame<'_>) -> (bool, Sources) {
        if !self.minds_the_time && frame.probe.is_none() {
            return (false, Sources::NONE);
        }
        let (length, sources) = self.render(length, frame);
        let seconds = seconds(&length);
        if self.minds_the_time {
            frame.route.delay(seconds);
        }
        (seconds.is_some_and(|seconds| seconds <= SHORT_SECONDS), sources)
    }

    pub(super) fn wait(&mut self, wait: &Wait, frame: &mut Frame<'_>) {
        let waited_since = frame.route.within_minutes;
        let (is_short, mut settings) = self.let_pass(&wait.timeout, frame);
        frame.pause(!(is_short && wait.continues_on_timeout));
        frame.doubt();
        let Some(probe) = frame.probe else { return };
        let mut ending = self.awaiting(|interpreter| {
            wait.until
                .as_ref()
                .map_or(Sources::NONE, |until| interpreter.test(until, frame).sources)
        });
        for trigger in &wait.triggers {
            settings.add(self.test(&trigger.settings, frame).sources);
            ending.add(self.awaiting(|interpreter| interpreter.ends_wait(trigger, probe, frame)));
        }
        if ending.raised {
            frame.skip(BLOCK, Release::Now);
            // The run may be waiting already, however long it took to get here.
            frame.route.within_minutes = waited_since.min(frame.route.within_minutes);
            for trigger in &wait.triggers {
                self.let_pass(&trigger.delay, frame);
            }
        } else if settings.is_influenced() {
            frame.skip(BLOCK, Release::Later);
        }
        let outcome = match (ending.raised, ending.lowered) {
            _ if settings.is_influenced() => Fields::default(),
            (true, false) if wait.triggers.is_empty() => {
                Fields::of([("completed", Val::Bool(true))])
            }
            (false, true) => Fields::of([("completed", Val::Bool(false)), ("trigger", Val::Null)]),
            _ => Fields::default(),
        };
        ending.add(settings);
        frame.scope.set("wait", Val::Map(outcome.opened()), ending.undirected());
    }

    /// In a survey, what `work` reads is noted as waited for.
    pub(super) fn awaiting<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |interpreter: &mut Self| {
            if let Some(reads) = &mut interpreter.renderer.reads {
                std::mem::swap(reads, &mut interpreter.awaited.0);
            }
        };
        swap(self);
        let result = work(self);
        swap(self);
        result
    }

    /// Whether the probe may fire a wait's trigger, or keep it from firing.
    fn ends_wait(&mut self, trigger: &Trigger, probe: Probe<'_>, frame: &Frame<'_>) -> Sources {
        let fired = Sources::CHANGE.given(Some(true));
        if let On::Template(template) = &trigger.on {
            let (result, sources) = self.render(template, frame);
            let result = self.renderer.heading_of(template, &frame.scope).unwrap_or(result);
            return sources.given(result.agreed(crate::script::is_true));
        }
        let heard = self.heard_by(trigger, &frame.scope).narrowed(trigger, self, &frame.scope);
        match probe {
            Probe::Survey => {
                for (id, _) in heard.entities.iter() {
                    self.renderer.object_of(&Val::Text(id.clone()));
                }
                for domain in heard.domains.iter() {
                    self.renderer.note_domain(domain);
                }
                self.awaited.1.extend(heard.events.into_iter().map(|(name, _)| name));
                Sources::NONE
            }
            Probe::Change(change) if change.is_of_any() => {
                if heard.domains.is_empty() {
                    Sources::NONE
                } else {
                    fired
                }
            }
            Probe::Change(change) if heard.has_entity(&change.subject.id) => {
                let details = || change.details("old_state", "new_state");
                let fires = match trigger.on {
                    On::Event { .. } => self.hears_event(trigger, &frame.scope, &details()),
                    _ => self.hears_change(trigger, &frame.scope, change),
                };
                if fires == Some(false) { Sources::NONE } else { fired }
            }
            Probe::Event(name, data) if heard.has_event(name) => {
                let fires = self.hears_event(trigger, &frame.scope, data);
                if fires == Some(false) { Sources::NONE } else { fired }
            }
            _ => Sources::NONE,
        }
    }
}

/// A length of time: seconds, `HH:MM`, `HH:MM:SS`, or a map of units.
pub(in crate::reach) fn seconds(length: &Val) -> Option<f64> {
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
