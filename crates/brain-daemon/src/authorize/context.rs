//! What the gate is told about a request besides the action itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use brain_policy::internal::{forbid_looks, note_draft, note_pause, note_pause_for_surprise};
use brain_policy::{Action, Channel, Context, Gate, Routine};
use brain_store::internal::rule_counts;

use crate::approvals::Approvals;
use crate::base::{Clock, Database, Principal};
use crate::house::View;

pub(crate) struct Contexts {
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) database: Arc<Database>,
    pub(crate) clock: Arc<dyn Clock>,
}

impl Contexts {
    /// All but the states, which depend on what the request turns out to reach.
    /// `action` is `None` for a request of several actions, which no Always-allow rule covers.
    pub(crate) fn of(
        &self,
        principal: &Principal,
        view: &View,
        action: Option<&Action>,
    ) -> Context {
        let settings = view.gate.settings();
        let mut context = Context::new(principal.channel);
        if !settings.house_rules.is_empty() {
            context.at = view.gate.house().time_at(self.clock.now().as_second());
        }
        context.agent = principal.is_outside_agent().then(|| principal.name.clone());
        context.counts = self.counts_for(&view.gate);
        context.healing = principal.channel == Channel::Healing
            && settings.schedule(Routine::SelfHealing).enabled;
        context.contract.clone_from(&principal.restrictions.contract);
        context.scope.clone_from(&principal.restrictions.scope);
        context.blocked_services.clone_from(&principal.restrictions.blocked_services);
        if principal.restrictions.has_picture {
            forbid_looks(&mut context);
        }
        match self.approvals.pause.stops(principal) {
            true if self.approvals.pause.by().is_some() => note_pause(&mut context),
            true => note_pause_for_surprise(&mut context),
            false => {}
        }
        if action.is_some_and(Action::is_look) {
            context.looks_used = self.looks_used();
        }
        if let Some(dialogue) = &principal.dialogue {
            if dialogue.has_sure_draft {
                note_draft(&mut context);
            }
            context.said = dialogue.said();
            context.switch = Some(dialogue.switch);
            context.always_allowed =
                action.is_some_and(|action| self.approvals.grants.cover(principal, action));
        }
        context
    }

    /// `None` if `gate` has no use for counts, or they can't be read.
    fn counts_for(&self, gate: &Gate) -> Option<BTreeMap<String, u32>> {
        gate.wants_counts().then(|| self.counts())?
    }

    pub(crate) fn counts(&self) -> Option<BTreeMap<String, u32>> {
        rule_counts(&self.database.reader(), self.clock.now()).ok()
    }

    /// How many camera looks brAIn took in the last 24 hours. `None` if they can't be counted.
    pub(crate) fn looks_used(&self) -> Option<u32> {
        self.database.reader().looks_used(self.clock.now()).ok()
    }
}
