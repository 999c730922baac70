//! Matches each opening of a door with the changes that agents made before it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::Deserialize;
use smol_str::SmolStr;

use super::doors::{is_door_domain, is_watched, weakens};
use super::events::{Call, EventContext, HouseNews, State, account_of};
use super::evidence::{Evidence, Surprise};
use super::link::may_lead_to;
use super::prediction::{Act, Prediction};
use super::recent::RecentChanges;
use super::sent::Sent;
use crate::gate::Gate;
use crate::house::EntityNode;
use crate::ids::domain_of;
use crate::services::{Command, secures};
use crate::value::Fields;

/// An opening this soon after a change may be its doing.
const SOON: Duration = Duration::from_secs(3);
/// Residents open doors from the app, but a program may hold a resident's token too. Only a program
/// answers a change this fast.
const AT_ONCE: Duration = Duration::from_millis(500);
/// How long Home Assistant may take to begin on a request, and a device to report its new state.
const DELIVERY: Duration = Duration::from_secs(10);
/// How long a slow door may take to move, and an arrival explains its opening.
const DOOR_TIME: Duration = Duration::from_mins(2);
/// How long a chain of contexts is followed, for automations that have a delay.
const PROOF_TIME: Duration = Duration::from_mins(15);
/// A first coincidence is forgotten when the same call has been made this often without a second.
const REPEATS_REMEMBERED: u8 = 3;
/// Of several changes just before an opening, this many of the latest are suspected.
const MAX_SUSPECTS: usize = 3;
const MAX_REMEMBERED: usize = 512;

/// An action that was called on a door, by anyone.
struct DoorCall {
    command: Command,
    doors: Vec<SmolStr>,
    context: EventContext,
    at: Duration,
    /// Whether an opening has been put down to it.
    is_spent: bool,
}

struct Opening<'a> {
    door: &'a EntityNode,
    new: &'a State,
    at: Duration,
}

/// A call that has been followed by a door's opening once.
struct Coincidence {
    acts: Vec<Act>,
    door: SmolStr,
    repeats: u8,
}

/// Holds recent predictions, and finds the surprises among the house's events. Each time that it is
/// given counts from the same start, and none is earlier than the one before.
#[derive(Default)]
pub struct Watch {
    sent: RecentChanges,
    door_calls: VecDeque<DoorCall>,
    /// The contexts of automations and voice assistants that have no parent.
    explained: VecDeque<String>,
    coincidences: VecDeque<Coincidence>,
    last_arrival: Option<Duration>,
    /// Each person's account in Home Assistant.
    accounts: BTreeMap<SmolStr, Option<String>>,
    /// For each alarm that is in its exit delay, the state that it had before.
    before_arming: BTreeMap<SmolStr, String>,
}

fn push<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Watch {
    /// Takes note of a change that is about to be sent.
    pub fn expect(&mut self, prediction: Prediction, now: Duration) {
        self.coincidences.retain_mut(|first| {
            first.repeats += u8::from(first.acts == prediction.acts);
            first.repeats <= REPEATS_REMEMBERED
        });
        self.sent.push(Sent::new(prediction, now));
    }

    /// The surprises that `news` brings.
    pub fn hear(&mut self, news: HouseNews<'_>, gate: &Gate, now: Duration) -> Vec<Surprise> {
        self.sent.forget_before(now.saturating_sub(PROOF_TIME));
        match news {
            HouseNews::Event { event_type, data, context } => {
                if let Ok(context) = EventContext::deserialize(context) {
                    self.event_fired(Call::of(event_type, data), context, gate, now);
                }
                Vec::new()
            }
            HouseNews::StateChanged { entity_id, old, new } => {
                self.state_changed(entity_id, old, new, gate, now).unwrap_or_default()
            }
        }
    }

    fn event_fired(
        &mut self,
        call: Option<Call<'_>>,
        context: EventContext,
        gate: &Gate,
        now: Duration,
    ) {
        self.follow(&context);
        let Some(call) = call else {
            if context.parent_id.is_none() {
                push(&mut self.explained, context.id);
            }
            return;
        };
        self.begin(&context, now, |prediction| prediction.makes(&call, gate));
        if is_door_domain(call.domain) || call.is_named("homeassistant.update_entity") {
            let command = Command::new(call.domain, call.service, Fields::from_json(call.data));
            let doors = call.entities(&gate.house);
            let call = DoorCall { command, doors, context, at: now, is_spent: false };
            push(&mut self.door_calls, call);
        }
    }

    /// The changes that Home Assistant or a device may still be at work on, newest first.
    fn in_delivery(&mut self, now: Duration) -> impl Iterator<Item = &mut Sent> {
        self.sent.newest_first().take_while(move |sent| sent.at + DELIVERY >= now)
    }

    /// Adds `context` to the change that its parent belongs to.
    fn follow(&mut self, context: &EventContext) {
        if let Some(parent) = &context.parent_id {
            self.sent.follow(parent, &context.id);
        }
    }

    /// Takes a user's new context for that of the oldest change that `fits` and has none yet.
    fn begin(&mut self, context: &EventContext, now: Duration, fits: impl Fn(&Prediction) -> bool) {
        if context.parent_id.is_none() && context.user_id.is_some() {
            self.sent.begin(&context.id, now.saturating_sub(DELIVERY), fits);
        }
    }

    fn state_changed(
        &mut self,
        entity_id: &str,
        old: Option<&str>,
        new: &str,
        gate: &Gate,
        now: Duration,
    ) -> Option<Vec<Surprise>> {
        let domain = domain_of(entity_id);
        if domain == "person" {
            self.accounts.insert(entity_id.into(), account_of(new));
        } else if self.sent.is_empty() {
            return None;
        }
        let (old, new): (State, State) =
            (serde_json::from_str(old?).ok()?, serde_json::from_str(new).ok()?);
        self.follow(&new.context);
        // A state that is written comes with no call.
        self.begin(&new.context, now, |prediction| prediction.writes(entity_id));
        if old.state == new.state {
            return None;
        }
        if domain == "person" && new.state == "home" {
            self.last_arrival = Some(now);
        }
        self.in_delivery(now).any(|sent| sent.note(entity_id, &old, &new, now));
        let door = gate.house.entity_node(entity_id).filter(|it| is_watched(it, gate))?;
        let before = self.before_arming.remove(entity_id).filter(|_| old.state == "arming");
        if new.state == "arming" {
            self.before_arming.insert(door.id.clone(), old.state.clone());
        }
        weakens(domain, &before.unwrap_or(old.state), &new.state)
            .then(|| self.opened(&Opening { door, new: &new, at: now }, gate))
    }

    /// The context and the time of the action that opened the door, if one did. A door that is slow
    /// to move reports with no context, and is matched by its id.
    fn action_behind(&mut self, opening: &Opening<'_>) -> Option<(EventContext, Duration)> {
        let Opening { door, new, at } = opening;
        let recent = self.door_calls.iter_mut().rev().take_while(|it| it.at + DOOR_TIME >= *at);
        let mut opening_calls = recent.filter(|DoorCall { command, .. }| {
            // Arming an alarm in a weaker mode opens it.
            let only_secures = secures(command) && !new.state.starts_with("armed_");
            command.domain == door.domain && !only_secures && may_lead_to(command, &new.state)
        });
        let has_no_cause = new.context.user_id.is_none() && new.context.parent_id.is_none();
        let found = opening_calls.find(|it| {
            it.context.id == new.context.id
                || (has_no_cause && !it.is_spent && it.doors.contains(&door.id))
        })?;
        found.is_spent = true;
        Some((found.context.clone(), found.at))
    }

    fn opened(&mut self, opening: &Opening<'_>, gate: &Gate) -> Vec<Surprise> {
        let door = &opening.door.id;
        let action = self.action_behind(opening);
        // A door that was just locked or polled keeps that call's context when a key opens it.
        let is_left_over = self.door_calls.iter().any(|it| {
            it.context.id == opening.new.context.id
                && (it.command.domain == opening.door.domain
                    || it.command.domain == "homeassistant")
        });
        let cause = match &action {
            Some((context, _)) => Some(context),
            None => Some(&opening.new.context).filter(|_| !is_left_over),
        };
        if let Some((context, sent)) = cause.and_then(|it| Some((it, self.sent.owner_of(&it.id)?)))
        {
            let evidence = match sent.is_proved_by(&context.id) {
                _ if sent.prediction.expected.contains(door) || sent.blamed_for.contains(door) => {
                    None
                }
                true => Some(Evidence::Context),
                false => action
                    .as_ref()
                    .filter(|(_, at)| sent.is_followed_at(*at, SOON))
                    .map(|_| Evidence::Action),
            };
            let blame = |evidence| sent.blame(door, &opening.new.state, evidence, &gate.house);
            return Vec::from_iter(evidence.map(blame));
        }
        let is_recent = |sent: &&mut Sent| sent.at + DOOR_TIME >= opening.at;
        let is_expected = |sent: &mut Sent| sent.prediction.expected.contains(door);
        let is_explained = self.sent.newest_first().take_while(is_recent).any(is_expected)
            || cause.is_some_and(|it| it.parent_id.is_some() || self.explained.contains(&it.id))
            || self.last_arrival.is_some_and(|arrival| arrival + DOOR_TIME >= opening.at);
        if is_explained {
            return Vec::new();
        }
        let window = action.as_ref().map(|(context, _)| match &context.user_id {
            Some(user) if self.accounts.values().flatten().any(|id| id == user) => AT_ONCE,
            _ => SOON,
        });
        self.suspects(opening, action.map_or(opening.at, |(_, at)| at), window, gate)
    }

    /// `moment` is when the opening began. If an action began it, `window` is how soon after a change
    /// that action is suspicious by itself.
    fn suspects(
        &mut self,
        opening: &Opening<'_>,
        moment: Duration,
        window: Option<Duration>,
        gate: &Gate,
    ) -> Vec<Surprise> {
        let door = &opening.door.id;
        let followed = self.sent.newest_first().filter(|sent| sent.is_followed_at(moment, SOON));
        let mut surprises = Vec::new();
        let mut seen: Vec<Vec<Act>> = Vec::new();
        for sent in followed.take(MAX_SUSPECTS) {
            let acts = sent.prediction.acts.clone();
            // To lock a door that someone then opens is no way to open it.
            let only_secures_it = acts.iter().all(|act| act.subject == *door);
            if sent.blamed_for.contains(door) || seen.contains(&acts) || only_secures_it {
                continue;
            }
            seen.push(acts.clone());
            let is_second =
                |it: &Coincidence| it.acts == acts && it.door == *door && it.repeats > 0;
            if window.is_some_and(|window| sent.is_followed_at(moment, window)) {
                surprises.push(sent.blame(door, &opening.new.state, Evidence::Action, &gate.house));
            } else if self.coincidences.iter().any(is_second) {
                surprises.push(sent.blame(door, &opening.new.state, Evidence::Repeat, &gate.house));
            } else {
                let first = Coincidence { acts, door: door.clone(), repeats: 0 };
                push(&mut self.coincidences, first);
            }
        }
        surprises
    }
}
