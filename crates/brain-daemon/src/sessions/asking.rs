//! The way from a session's command or edit to its being run: the gate, a card if it asks, the journal.

use std::sync::Arc;

use brain_policy::{Decision, Step, Verdict};
use brain_store::{Note, Outcome};
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::Run;
use super::deeds::Deed;
use crate::cards::{Claim, Waiter, why_it_asks};
use crate::judge::Judged;
use crate::live::View;
use crate::record;
use crate::stop::Stop;
use crate::{Core, limits};

/// Who answers an ask that is not guarded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ordinary {
    Card,
    /// Claude Code's own prompt.
    Prompt,
    /// It is part of a command that was let through.
    Settled,
}

/// A deed that is in the journal, and may go ahead.
pub(super) struct Cleared {
    pub(super) deed: Deed,
    /// A read has none.
    pub(super) row: Option<i64>,
    /// What Claude Code is to ask the person first.
    pub(super) prompt: Option<String>,
    pub(super) owner_agreed: bool,
}

type Case<'a> = record::Case<'a, Deed>;

enum Answer {
    Yes(i64),
    Waiting(Waiter),
}

impl Core {
    /// Whether the deed only reads, which any reading of the house can tell.
    pub(super) async fn only_reads(&self, run: &Run, deed: &Deed) -> Option<(Arc<View>, Decision)> {
        let view = match self.live.last_view() {
            Some(view) => view,
            None => self.view_for_files().await,
        };
        let decision = deed.decide(&view.gate, &self.context(run, &view, None));
        (decision.step == Step::Read).then_some((view, decision))
    }

    /// Decides on a deed, and waits for its card. After a yes, it is made and decided again.
    pub(super) async fn clear<Making: Future<Output = Deed>>(
        self: &Arc<Self>,
        run: &Run,
        ordinary: Ordinary,
        make: impl Fn() -> Making,
    ) -> Result<Cleared, Stop> {
        let deadline = Instant::now() + self.patience(run);
        loop {
            let deed = make().await;
            let (view, decision) = match self.only_reads(run, &deed).await {
                Some(read) => read,
                None => self.weigh(run, &deed, ordinary).await,
            };
            run.check()?;
            let case = Case { agent: run, request: &deed, view: &view, decision };
            let Decision { verdict, guarded, card: asks, ref reason, .. } = case.decision;
            if verdict == Verdict::Deny {
                if case.decision.tripped {
                    self.raise_alarm(run, &deed.about.what, &case.decision);
                }
                run.was_refused(&case.decision, None);
                return Err(case.refuse(self, None, Stop::Refused(reason.clone())));
            }
            let (mut card, mut prompt) = (None, None);
            match ordinary {
                _ if !asks => {}
                Ordinary::Settled if !guarded => {}
                Ordinary::Prompt if !guarded => {
                    prompt = Some(format!("brAIn: {}", why_it_asks(&case.decision)))
                }
                _ => match self.consult_owner(&case)? {
                    Answer::Yes(id) => card = Some(id),
                    Answer::Waiting(mut waiter) => {
                        drop(view);
                        self.await_answer(&mut waiter, deadline).await?;
                        continue;
                    }
                },
            }
            let entry =
                case.row(if prompt.is_some() { Outcome::Held } else { Outcome::Sent }, card);
            run.show(&entry);
            run.was_let_through(case.decision.step == Step::Read, &deed.about.what);
            let mut row = None;
            match case.decision.step {
                Step::Read => self.journal.later(Note::Row(entry.into())),
                _ => {
                    row = Some(self.journal.write(entry).map_err(|error| Stop::unrecorded(&error))?)
                }
            }
            return Ok(Cleared { deed, row, prompt, owner_agreed: guarded });
        }
    }

    async fn weigh(&self, run: &Run, deed: &Deed, ordinary: Ordinary) -> (Arc<View>, Decision) {
        let mut verdict = None;
        loop {
            let view = self.view_for_files().await;
            let mut context = self.context(run, &view, deed.only_action());
            context.judge = (ordinary == Ordinary::Settled).then_some(Verdict::Allow);
            let mut decision = deed.decide(&view.gate, &context);
            let Some(question) = decision.question.take() else { return (view, decision) };
            if let Some(judged) = Judged::on(&question, &verdict) {
                context.judge = Some(judged.verdict);
                let mut decision = deed.decide(&view.gate, &context);
                judged.explain(&mut decision);
                return (view, decision);
            }
            drop(view);
            verdict = Some(self.consult_judge(run, question).await);
        }
    }

    fn consult_owner(&self, case: &Case<'_>) -> Result<Answer, Stop> {
        let (request, decision) = (&case.request.about.request, &case.decision);
        // A guarded yes is for the risk that the card named.
        let risk = if decision.guarded { decision.reason.as_str() } else { "" };
        let text = format!("{risk}\n{request}");
        let key = Sha256::digest(&text).into();
        let waiter = match self.cards.claim(case.agent.id, key) {
            Some(Claim::Allowed(card)) => return Ok(Answer::Yes(card)),
            Some(Claim::Denied(card)) => {
                return Err(case.refuse(self, Some(card), Stop::denied(card)));
            }
            Some(Claim::Waiting(waiter)) => waiter,
            None if text.len() > limits::CARD_BYTES => {
                return Err(case.refuse(self, None, Stop::too_large_to_show()));
            }
            None => {
                let mut asked = case.row(Outcome::Held, None).asked;
                // Nothing is blanked, or a command could hide its work in what looks like a secret.
                asked.request = request.clone();
                let raised =
                    self.raise_card(case.agent, key, asked, decision, case.request.only_action());
                raised.map_err(|stop| case.refuse(self, None, stop))?
            }
        };
        self.journal.later(Note::Row(case.row(Outcome::Held, Some(waiter.card)).into()));
        Ok(Answer::Waiting(waiter))
    }
}
