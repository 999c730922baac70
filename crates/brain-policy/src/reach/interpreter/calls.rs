//! The steps that act, and what a called script hands back to its caller.

use smol_str::SmolStr;

use super::frame::{Frame, Obstacles, Probe, Release, with_this};
use super::{Act, Interpreter};
use crate::house::{Behavior, EntityNode, Rules, TARGET_KEYS};
use crate::ids;
use crate::script::{Call, Step};
use crate::services::{Kind, classify, is_notification};
use crate::template::{Scope, Shape, Sources};
use crate::value::{Fields, Val};

/// Calls within calls that a probe follows.
const MAX_NESTED_CALLS: usize = 16;

/// What comes of calling a script, as far as its caller can tell.
#[derive(Clone)]
pub(super) struct Answer {
    response: (Val, Sources),
    hastened: Release,
    blocks: bool,
    has_paused: bool,
}

/// A script or an automation that a step starts.
struct Callee<'h> {
    entity: &'h EntityNode,
    variables: Fields,
    /// Whether the step waits for it to finish.
    is_awaited: bool,
    /// Whether its variables are the call's data itself.
    takes_the_data: bool,
}

/// What a call's data was worked out from.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Origins {
    all: Sources,
    /// The keys in which the probed change has no say, each with what it does come from.
    apart: Vec<(SmolStr, Sources)>,
}

/// Whether an action does the same to the house whatever it says.
fn only_tells(name: &Val) -> bool {
    let name = name.as_text().unwrap_or_default();
    (name.starts_with("notify.") && name != "notify.persistent_notification")
        || name.starts_with("tts.")
        || name == "media_player.play_media"
}

impl<'h> Interpreter<'h> {
    pub(super) fn act(&mut self, step: &Step, frame: &mut Frame<'_>) {
        let mut sources = Sources::NONE;
        let mut render = |shape| {
            let (value, own) = self.render(shape, frame);
            sources.add(own);
            value
        };
        let act = match step {
            Step::Event { name, data } => {
                let mut fields = Fields::default();
                for part in data.iter() {
                    fields.update(&render(part).fields());
                }
                Act::Event { name: render(name), data: fields }
            }
            Step::Device { domain, kind, config } => Act::Device {
                domain: domain.clone(),
                kind: kind.clone(),
                config: render(config).fields(),
            },
            _ => Act::Unreadable,
        };
        self.emit(act, sources, frame);
        frame.age();
    }

    /// Notes a step if it counts, or if the change has a say in what it does.
    pub(super) fn emit(&mut self, act: Act, sources: Sources, frame: &Frame<'_>) {
        if !(frame.is_counted() || (frame.reachable && sources.is_influenced())) {
            return;
        }
        let mut route = frame.route.clone();
        // What triggers a runnable is the request's doing only if the request sets it going.
        let by_trigger = sources.trigger && !frame.is_selective();
        let is_passed_on = frame.is_selective() || route.has_text || !route.is_remote();
        route.steered = ((by_trigger || sources.is_influenced()) && is_passed_on)
            || (route.steered && sources.given);
        if frame.is_selective() && frame.released != Release::Now {
            route.conditioned = true;
            if self.minds_the_time && route.at_minute.is_none() {
                route.delay(None);
            }
        } else if frame.is_selective() {
            route.at_minute = None;
        }
        // Trust never covers the request's own values, whether they fill a step in or let it run.
        route.is_vouched_for &= !(route.has_text && (route.steered || frame.is_selective()));
        // A helper's text goes on only into a step that is seen to read it.
        route.has_text &= sources.seen || !matches!(frame.probe, Some(Probe::Change(_)));
        self.acts.push((act, route));
    }

    pub(super) fn call(&mut self, call: &Call, frame: &mut Frame<'_>) {
        let (name, mut choice) = self.render(&call.action, frame);
        let (data, given) = self.call_data(call, frame, &mut choice);
        let mut sources = choice;
        sources.add(given.all);
        let is_followed =
            frame.probe.is_some() || (call.response_variable.is_some() && !frame.caller_authored);
        let callees = if is_followed { self.callees(&name, &data) } else { Vec::new() };
        // A variable counts only in those steps of a script that use it.
        let only_words_it = (frame.is_selective()
            && name.agreed(|it| Some(only_tells(it))) == Some(true))
            || (name == Val::Any && is_notification(&data));
        let own_sources = if callees.is_empty() && !only_words_it { sources } else { choice };
        // An error ends the run, and its caller's too.
        if frame.probe.is_some() && self.is_sure_to_fail(&name, &data) {
            frame.obstacles.add(Obstacles { stops: true, blocks: true });
            frame.may_have_stopped |= frame.is_counted();
        }
        self.emit(Act::Call { name, data: data.clone() }, own_sources, frame);
        let mut response = (Val::Any, sources.undirected());
        for callee in &callees {
            let answer = self.follow(callee, &given, frame);
            if callee.is_awaited {
                self.await_answer(callee, &answer, choice, frame);
                response.1.add(answer.response.1);
            }
            if callees.len() == 1 && callee.is_awaited {
                response = answer.response;
                response.1.add(choice.undirected());
            }
        }
        if let Some(name) = &call.response_variable {
            if callees.is_empty() && frame.probe.is_some() {
                // An action such as `todo.get_items` reads its targets.
                self.prepare(frame);
                let targets = self.house.select(&data, Rules::Action).hits;
                let read = self.renderer.apart(|renderer| {
                    for hit in &targets {
                        renderer.object_of(&Val::Text(hit.id.clone()));
                    }
                });
                response.1.add(read.1);
            }
            frame.scope.set(name, response.0, response.1);
        }
        frame.age();
    }

    /// Whether a call names a script or an option that does not exist.
    fn is_sure_to_fail(&self, name: &Val, data: &Fields) -> bool {
        let house = self.house;
        match name.as_text().and_then(|name| name.split_once('.')).unwrap_or_default() {
            (domain @ "script", key) if classify(domain, key) == Kind::Script => {
                house.script(key).is_none_or(|script| !house.exists(script))
            }
            ("select" | "input_select", "select_option") => {
                let option = data.get("option").printed().map_or(Val::Any, Val::Text);
                let selects = house.select(data, Rules::Action).hits;
                let mut selects = selects.iter().filter_map(|hit| hit.entity);
                selects.any(|select| select.options().equals(&option) == Some(false))
            }
            _ => false,
        }
    }

    /// Its data with its target. What the target was worked out from is added to `choice`.
    fn call_data(
        &mut self,
        call: &Call,
        frame: &Frame<'_>,
        choice: &mut Sources,
    ) -> (Fields, Origins) {
        let mut data = Fields::default();
        let mut origins = Origins::default();
        for part in &call.data {
            let rendered = self.render_by_key(part, frame, &mut origins);
            data.update(&rendered);
        }
        if data.open
            || TARGET_KEYS.iter().any(|key| call.data.iter().any(|it| it.has_template_at(key)))
        {
            let is_apart = |key: &&str| {
                data.listed(key).is_none() || origins.apart.iter().any(|(own, _)| own == key)
            };
            let is_aimed_apart = !data.open && TARGET_KEYS.iter().all(is_apart);
            choice.add(if is_aimed_apart { origins.all.uninfluenced() } else { origins.all });
        }
        let (target, of_target) = self.render(&call.target, frame);
        let target = target.fields();
        let (entity_id, of_id) = self.render(&call.entity_id, frame);
        for own in [of_target, of_id] {
            // A list of targets that has only grown shorter reaches nothing new.
            let has_shrunk = !own.raised && target.listed("exclude").is_none();
            choice.add(if has_shrunk { own.uninfluenced() } else { own });
        }
        if target.open {
            // A target holds only target keys, so the rest of the data stands.
            for key in TARGET_KEYS.iter() {
                data.set(key, Val::Any);
            }
        }
        for (key, value) in target.iter() {
            let earlier = data.get(key).clone();
            let either = |value: &Val| {
                if *value == Val::Undefined { earlier.clone() } else { value.clone() }
            };
            data.set(key, value.map(either));
        }
        if entity_id != Val::Undefined {
            data.set("entity_id", entity_id);
        }
        (data, origins)
    }

    /// A change that only words a message must have no say in which speaker says it.
    fn render_by_key(&mut self, part: &Shape, frame: &Frame<'_>, origins: &mut Origins) -> Fields {
        let Some(entries) = part.entries().filter(|_| frame.is_selective()) else {
            let (value, sources) = self.render(part, frame);
            origins.all.add(sources);
            origins.apart.clear();
            return value.fields();
        };
        let mut fields = Fields::default();
        for (key, shape) in entries {
            let (value, sources) = self.render(shape, frame);
            fields.set(key, value);
            origins.all.add(sources);
            origins.apart.retain(|(own, _)| own != key);
            if !sources.is_influenced() {
                origins.apart.push((key.into(), sources));
            }
        }
        fields
    }

    /// The runnables that a call starts. Empty if it may do anything besides.
    fn callees(&self, name: &Val, data: &Fields) -> Vec<Callee<'h>> {
        let house = self.house;
        let mut callees = Vec::new();
        for name in name.alternatives() {
            let name = ids::lower(name.as_text().unwrap_or_default());
            let (entities, variables, is_awaited) = match name.split_once('.').unwrap_or_default() {
                (domain @ "script", key) if classify(domain, key) == Kind::Script => {
                    (vec![house.script(key)], data.clone(), true)
                }
                ("script", "turn_on" | "toggle") | ("automation", "trigger") => {
                    let selection = house.select(data, Rules::Action);
                    let mut entities: Vec<_> =
                        selection.hits.iter().map(|hit| hit.entity).collect();
                    if selection.unsettled || selection.all.is_some() {
                        entities.push(None);
                    }
                    (entities, data.get("variables").fields(), name.starts_with("automation"))
                }
                _ => return Vec::new(),
            };
            for entity in entities {
                match entity.filter(|it| {
                    matches!(it.behavior, Behavior::Script(_) | Behavior::Automation(_))
                }) {
                    Some(entity) => callees.push(Callee {
                        entity,
                        variables: variables.clone(),
                        is_awaited,
                        takes_the_data: is_awaited && entity.domain == "script",
                    }),
                    None => return Vec::new(),
                }
            }
        }
        callees
    }

    /// Probes a runnable with the variables that its caller gives it.
    fn follow(&mut self, callee: &Callee<'_>, given: &Origins, caller: &Frame<'_>) -> Answer {
        let unknown = Answer {
            response: (Val::Any, given.all),
            hastened: Release::No,
            blocks: false,
            has_paused: false,
        };
        let (Behavior::Script(runnable) | Behavior::Automation(runnable)) = &callee.entity.behavior
        else {
            return unknown;
        };
        // A run wants only the response, which a survey finds without counting any step.
        let probe = caller.probe.unwrap_or(Probe::Survey);
        if caller.probe.is_none() {
            self.answers.clear();
        }
        let key = (callee.entity.node, callee.variables.clone(), given.clone());
        if let Some(answer) = self.answers.get(&key) {
            return answer.clone();
        }
        if self.calls.len() == MAX_NESTED_CALLS || self.calls.iter().any(|(node, _)| *node == key.0)
        {
            return unknown;
        }
        let mut scope = Scope::given(callee.variables.clone(), given.all.undirected());
        if callee.takes_the_data && given.all.is_influenced() {
            for (name, sources) in &given.apart {
                scope.set(name, callee.variables.get(name).clone(), *sources);
            }
        }
        let scope = with_this(scope, callee.entity);
        let mut frame = Frame::probing(scope, &caller.route.through(&callee.entity.id), probe);
        self.vouch(callee.entity.node, &mut frame.route);
        // A runnable has a summary of its own, so a survey only wants what it reads.
        frame.counts = matches!(probe, Probe::Trial(_));
        if !caller.reachable {
            frame.cut_off();
        }
        self.calls.push((key.0, Vec::new()));
        self.set_defaults(&runnable.variables, &callee.variables, &mut frame);
        // `automation.trigger` may be told not to skip them.
        for condition in runnable.condition.iter() {
            frame.counts |= self.test(condition, &frame).sources.raised;
        }
        self.steps(&runnable.steps, &mut frame);
        let mut responses = self.calls.pop().map(|(_, responses)| responses).unwrap_or_default();
        let ends_with_stop = matches!(runnable.steps.last(), Some(Step::Stop { .. }));
        if !ends_with_stop || runnable.steps.iter().any(|step| matches!(step, Step::Condition(_))) {
            responses.push((Val::Map(Fields::default()), Sources::NONE));
        }
        let mut sources = Sources::NONE;
        for (_, own) in responses.iter() {
            sources.add(*own);
        }
        let answer = Answer {
            response: (Val::one_of(responses.into_iter().map(|(value, _)| value)), sources),
            hastened: frame.hastened,
            blocks: frame.obstacles.blocks,
            has_paused: frame.has_paused,
        };
        if caller.reachable {
            self.answers.insert(key, answer.clone());
        }
        answer
    }

    /// Notes what a `stop` hands to the caller.
    pub(super) fn respond(&mut self, variable: Option<&str>, frame: &Frame<'_>) {
        let Some((_, responses)) = self.calls.last_mut() else { return };
        let none = (Val::Map(Fields::default()), Sources::NONE);
        let (value, mut sources) = variable.map_or(none, |name| frame.scope.get(name));
        // The change has a say in whether this is the response that is given.
        if frame.is_selective() && (frame.is_counted() || !frame.reachable) {
            sources.add(Sources::CHANGE);
        }
        responses
            .push((if frame.reachable { value } else { Val::Map(Fields::default()) }, sources));
    }

    /// A caller goes on when the runnable finishes, or is stopped, or is found to be running
    /// already.
    fn await_answer(
        &mut self,
        callee: &Callee<'_>,
        answer: &Answer,
        choice: Sources,
        frame: &mut Frame<'_>,
    ) {
        let block = Obstacles { stops: false, blocks: true };
        if answer.has_paused {
            frame.pause(answer.blocks);
            if self.minds_the_time {
                frame.route.delay(None);
            }
            if self.renderer.reads.is_some() {
                self.called.insert(callee.entity.id.clone());
            }
        }
        frame.obstacles.blocks |= answer.blocks;
        frame.skip(block, answer.hastened);
        if choice.is_influenced() && answer.blocks {
            frame.skip(block, Release::Later);
        }
        let Some(Probe::Change(change)) = frame.probe else { return };
        let runs_alone = matches!(&callee.entity.behavior, Behavior::Script(own) if own.runs_alone);
        let cuts_short = match change.service() {
            _ if change.subject.id != callee.entity.id || change.is_reading() => false,
            Some("turn_on" | "trigger") => runs_alone && answer.blocks && self.probes_a_request,
            _ => answer.has_paused,
        };
        if cuts_short {
            frame.skip(block, Release::Now);
        }
    }
}
