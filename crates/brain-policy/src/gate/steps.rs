//! The gate's six steps, and what each channel makes of them.

use std::sync::LazyLock;

use super::cameras::uncounted_look;
use super::floors::Objection;
use super::pause::why_paused;
use super::spoken::Spoken;
use super::trust::Remedy;
use super::voice::DEFAULT_BLOCKED_SERVICES;
use super::{Channel, Context, Decision, Gate, Step, Verdict};
use crate::action::{Action, Request, SESSION_TOOLS};
use crate::patterns::Patterns;
use crate::plain::why;
use crate::reach::{Notice, Reach};
use crate::rules::{Count, Outcome};

/// One step's answer.
#[derive(Debug, Clone)]
pub(crate) struct Ruling {
    verdict: Verdict,
    step: Step,
    reason: String,
    /// What the owner is told in place of `reason`.
    why: String,
    remedy: Option<Remedy>,
    tripped: bool,
    spoken: Spoken,
}

impl Ruling {
    pub(super) fn new(verdict: Verdict, step: Step, reason: String) -> Self {
        let spoken = match step {
            Step::Floor => Spoken::Protected,
            Step::Rule => Spoken::HouseRule,
            Step::Judge => Spoken::Unsure,
            _ => Spoken::NotByVoice,
        };
        Self { verdict, step, why: reason.clone(), reason, remedy: None, tripped: false, spoken }
    }

    /// Adds sentences that only the agent is told.
    pub(super) fn advising(self, advice: &str) -> Self {
        Self { reason: format!("{} {advice}", self.reason), ..self }
    }

    /// Gives the owner other words than the agent.
    pub(super) fn for_owner(self, why: impl Into<String>) -> Self {
        Self { why: why.into(), ..self }
    }

    pub(super) fn refuses(&self) -> bool {
        self.verdict == Verdict::Deny
    }

    pub(super) fn spoken(self, spoken: Spoken) -> Self {
        Self { spoken, ..self }
    }

    /// A limit's refusal is preferred to another, whose reason may tell of what is hidden. A try at
    /// the tripwire stands, and the owner is shown both reasons for an ask.
    fn tightened_by(self, limit: Self) -> Self {
        match (self.verdict, limit.verdict) {
            _ if self.tripped => self,
            (Verdict::Deny, Verdict::Ask) => self,
            (Verdict::Ask, Verdict::Ask) if matches!(self.step, Step::Floor | Step::Rule) => {
                let why = format!("{} {}", self.why, limit.why);
                // Trust would settle only one of the two.
                Self { remedy: None, ..self.advising(&limit.reason).for_owner(why) }
            }
            _ => limit,
        }
    }

    /// The strictest ruling. One that tried the tripwire wins, and among equals the first does.
    pub(super) fn gravest(rulings: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        rulings
            .into_iter()
            .flatten()
            .min_by_key(|ruling| (!ruling.tripped, std::cmp::Reverse(ruling.verdict)))
    }
}

fn ruling(verdict: Verdict, step: Step, reason: &str) -> Ruling {
    Ruling::new(verdict, step, reason.into())
}

static DEFAULT_BLOCKED: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    Patterns::new(&DEFAULT_BLOCKED_SERVICES.iter().map(|&name| name.into()).collect::<Vec<_>>())
        .ok()
});

impl Gate {
    /// Decides on `action`. Nothing is acted on, and no model is called.
    ///
    /// If it comes down to the judge, the decision is an ask (or a refusal, where nobody can be
    /// asked) with a [`Decision::question`]. Put the answer in [`Context::judge`] and decide again,
    /// or use [`Self::decide_with`].
    pub fn decide(&self, action: &Action, context: &Context) -> Decision {
        let refilled = self.with_secrets(&action.0);
        let request = refilled.as_ref().unwrap_or(&action.0);
        self.decide_on_reach(request, self.reach_of(request), context)
    }

    /// The rest of [`Self::decide`], once `request` has been walked.
    pub(super) fn decide_on_reach(
        &self,
        request: &Request,
        mut reach: Reach,
        context: &Context,
    ) -> Decision {
        let channel = context.channel;
        self.weigh_arming(&mut reach, &context.states);
        let (mut ruling, counts) = self.rule_on(request, &mut reach, context);
        // The floors and the rules never see these limits, so a limit can only tighten a ruling.
        if let Some(limit) = self.limits(request, &reach, context) {
            ruling = ruling.tightened_by(limit);
        }
        let needs_judge = ruling.step == Step::Judge && context.judge.is_none();
        let question = needs_judge.then(|| self.question(request, &reach, &context.said));
        let mut objection_bytes = None;
        if ruling.verdict == Verdict::Ask && !channel.can_ask() {
            ruling.verdict = Verdict::Deny;
            objection_bytes = Some(ruling.reason.len());
            ruling.reason += " Nobody can be asked here, so it is refused.";
            ruling.why += " Nobody could be asked, so it was refused.";
        }
        let Ruling { verdict, step, reason, why, remedy, tripped, spoken } = ruling;
        let counted = verdict == Verdict::Allow && channel.counts_looks() && is_look(request);
        let guarded = verdict == Verdict::Ask && matches!(step, Step::Floor | Step::Rule);
        let shows_every_change =
            channel.has_switch() && !self.is_switched_on(context) && !context.always_allowed;
        let card = verdict == Verdict::Ask
            || (verdict == Verdict::Allow && step != Step::Read && shows_every_change);
        reach.effects.append(&mut reach.edited);
        Decision {
            verdict,
            step,
            guarded,
            card,
            tripped,
            counted,
            counts,
            spoken: spoken.sentence(),
            reason,
            question,
            reach,
            why,
            remedy,
            spoken_cause: spoken,
            objection_bytes,
        }
    }

    pub(super) fn is_switched_on(&self, context: &Context) -> bool {
        context.channel.has_switch()
            && context.switch.unwrap_or(self.settings.dangerously_skip_permissions)
    }

    /// The ruling, and what the request would add to the rules' counts.
    fn rule_on(
        &self,
        request: &Request,
        reach: &mut Reach,
        context: &Context,
    ) -> (Ruling, Vec<Count>) {
        let floors = self.floors(request, reach, context);
        // Of the reads, a house rule can bind only a look through a camera.
        let by_rules = if only_reads(request, context.channel) && !is_look(request) {
            Outcome::default()
        } else {
            self.rules.check(request, reach, &self.house, context.into())
        };
        let breach = by_rules.breach.map(|breach| {
            Ruling::new(breach.verdict, Step::Rule, super::wording::breach(&breach))
                .for_owner(why::breach(&breach))
        });
        (self.weigh(floors, breach, request, reach, context), by_rules.counts)
    }

    /// Puts what the floors and the house rules say together with the other steps.
    fn weigh(
        &self,
        floors: Option<Ruling>,
        breach: Option<Ruling>,
        request: &Request,
        reach: &Reach,
        context: &Context,
    ) -> Ruling {
        match floors {
            None if breach.is_none() && only_reads(request, context.channel) => {
                return ruling(Verdict::Allow, Step::Read, "It only reads.");
            }
            Some(floors) if request.is_api_read() && self.corrupt.is_none() => return floors,
            _ => {}
        }
        let standstill = match &self.corrupt {
            Some(cause) => Some((
                format!("Every change is refused until the owner mends the settings: {cause}."),
                "Every change is refused until you mend brAIn's settings, which can't be read.",
            )),
            None if let Some(reason) = context.pause => Some((reason.into(), why_paused(reason))),
            None => self.is_stand_in.then(|| {
                let reason = "The house is being read again. Try again shortly.";
                (reason.into(), "brAIn was reading the house again, and could not decide yet.")
            }),
        };
        if let Some((reason, why)) = standstill {
            let tripped = floors.filter(|floors| floors.tripped);
            return tripped.unwrap_or(
                Ruling::new(Verdict::Deny, Step::Floor, reason)
                    .for_owner(why)
                    .spoken(Spoken::Standstill),
            );
        }
        let unverified = self.unknown_house.as_ref().map(|cause| {
            let reason = format!("brAIn can't tell what this would reach, because {cause}.");
            Ruling::new(Verdict::Ask, Step::Floor, reason)
                .advising("Only the owner can approve it.")
                .spoken(Spoken::Standstill)
        });
        let held = Ruling::gravest([floors, self.closed_to(request, reach, context), unverified]);
        Ruling::gravest([held, breach]).unwrap_or_else(|| self.last_steps(request, reach, context))
    }

    /// Step 1: the tripwire, protected entities, and a voice assistant's exposure.
    fn floors(&self, request: &Request, reach: &mut Reach, context: &Context) -> Option<Ruling> {
        let channel = context.channel;
        let local = self.local_floors(request, reach, context);
        let general = self.objection(reach).map(|objection| {
            let remedy = self.remedy_for(&objection, request);
            let hint = remedy.as_ref().map(Remedy::hint).unwrap_or_default();
            let reason = self.explain(&objection, reach) + &hint;
            Ruling {
                tripped: matches!(objection, Objection::Tripwire(effect) if !effect.route.swept),
                why: why::objection(self, &objection),
                remedy,
                ..Ruling::new(objection.verdict(), Step::Floor, reason)
            }
        });
        let exposure =
            if channel == Channel::VoiceAssistant { self.exposure(request, reach) } else { None };
        let is_local = matches!(
            request,
            Request::Shell(_) | Request::Edit(_) | Request::ReadFile(_) | Request::Tool(_)
        );
        let no_tools = (channel == Channel::VoiceHouse && is_local).then(|| {
            ruling(
                Verdict::Deny,
                Step::Channel,
                "This voice agent has Home Assistant's tools only.",
            )
            .advising("This needs a full admin agent.")
        });
        let sidesteps =
            [self.escalation(request, reach, channel), uncounted_look(request, reach, channel)];
        Ruling::gravest([local, general, exposure, no_tools].into_iter().chain(sidesteps))
    }

    /// Why this channel may not make this change at all.
    fn closed_to(&self, request: &Request, reach: &Reach, context: &Context) -> Option<Ruling> {
        let closed = |reason| ruling(Verdict::Deny, Step::Channel, reason);
        Some(match context.channel {
            Channel::ClientRead if matches!(request, Request::Look { .. }) => {
                closed("A camera's picture is not a free read.")
                    .advising("Ask the owner for a token that may ask or act.")
                    .for_owner("This agent may only read, which does not include cameras.")
            }
            Channel::ClientRead => closed("This token may only read.")
                .advising("Ask the owner for one that may act.")
                .for_owner("This agent may only read."),
            Channel::Scheduled if !matches!(request, Request::Look { .. }) => {
                closed("Nothing on a schedule can act on the house.")
                    .advising("Report what should be done instead.")
            }
            Channel::Healing if !context.healing => {
                closed("Overnight self-healing is off.").advising("The owner can turn it on.")
            }
            Channel::VoiceAssistant | Channel::VoiceHouse | Channel::VoiceAdmin => {
                let own = context.blocked_services.as_ref().map(|names| Patterns::new(names).ok());
                match own.as_ref().unwrap_or(&DEFAULT_BLOCKED) {
                    Some(blocked) => return self.blocked_by(blocked, request, reach),
                    None => {
                        closed("This agent's Blocked services hold a pattern that is not valid.")
                            .advising("The owner can mend it under Configure.")
                    }
                }
            }
            _ => return None,
        })
    }

    /// Steps 3 to 6, for a change that the floors and the rules have nothing against.
    fn last_steps(&self, request: &Request, reach: &Reach, context: &Context) -> Ruling {
        let administers = reach.notices.iter().find_map(|notice| match notice {
            Notice::Admin(name) => Some(name.as_str()),
            _ => None,
        });
        match (context.channel, request) {
            (channel, Request::Look { camera, is_stream }) if channel.counts_looks() => {
                self.own_look(camera, *is_stream, context)
            }
            (Channel::Fix | Channel::Healing, _) => {
                if context.contract.as_ref().is_some_and(|contract| contract.covers(request)) {
                    ruling(Verdict::Allow, Step::Contract, "The approved plan lists it.")
                } else {
                    ruling(Verdict::Deny, Step::Contract, "The approved plan does not list this.")
                        .advising("Stop, and report what else is needed.")
                }
            }
            (Channel::Discuss, _) => ruling(
                Verdict::Ask,
                Step::Channel,
                "A Discuss conversation asks before every change and every command.",
            ),
            (Channel::ClientAsk, _) => {
                ruling(Verdict::Ask, Step::Channel, "This token asks before every change.")
                    .for_owner("This agent must ask before every change.")
            }
            (Channel::ClientAct, Request::Edit(_) | Request::Tool(_)) => ruling(
                Verdict::Ask,
                Step::Channel,
                "This is not a call of an action, so it needs a yes first.",
            )
            .for_owner("This does more than work a device, so it needs your yes."),
            (Channel::ClientAct, _) if let Some(name) = administers => Ruling::new(
                Verdict::Ask,
                Step::Channel,
                format!("This administers Home Assistant ({name}), so it needs a yes first."),
            )
            .for_owner("This changes Home Assistant itself, so it needs your yes."),
            (Channel::ClientAct | Channel::VoiceAssistant, _) => {
                ruling(Verdict::Allow, Step::Channel, "Nothing protected is in danger.")
            }
            _ if self.is_obvious(request, reach, &context.said) => ruling(
                Verdict::Allow,
                Step::Obvious,
                "It is one device in the room that was named.",
            ),
            _ if self.is_switched_on(context) => ruling(
                Verdict::Allow,
                Step::Switch,
                "Nothing protected is in danger, and brAIn may act without asking.",
            ),
            _ => match context.judge {
                Some(Verdict::Allow) => {
                    ruling(Verdict::Allow, Step::Judge, "It matches what was asked for.")
                }
                Some(Verdict::Ask) if context.always_allowed && context.channel.has_switch() => {
                    ruling(Verdict::Allow, Step::Channel, "The person chose Always allow for this.")
                        .for_owner("You chose Always allow for this.")
                }
                Some(Verdict::Deny) => {
                    ruling(Verdict::Deny, Step::Judge, "It does not match what was asked for.")
                        .advising("Ask the person what they want.")
                }
                _ => ruling(
                    Verdict::Ask,
                    Step::Judge,
                    "Nothing protected is in danger, but it is not clear that this was asked for.",
                ),
            },
        }
    }
}

fn is_look(request: &Request) -> bool {
    matches!(request, Request::Look { .. })
}

fn only_reads(request: &Request, channel: Channel) -> bool {
    match request {
        Request::ReadFile(_) => true,
        Request::Shell(_) if channel == Channel::Discuss => false,
        // `brain own` raises no card. A fix may use it on its own files only.
        Request::Shell(command) if command.owns.is_some() => {
            channel.has_switch() || matches!(channel, Channel::Task | Channel::VoiceAdmin)
        }
        Request::Shell(command) => command.only_reads(),
        Request::Tool(name) => SESSION_TOOLS.contains(&name.as_str()),
        // When a person asks about a camera, the look is theirs, so it is a read and is not
        // counted.
        Request::Look { .. } => channel.has_switch() || channel == Channel::Discuss,
        _ => request.is_api_read(),
    }
}
