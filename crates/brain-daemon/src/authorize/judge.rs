//! Asking the judge, a model that says whether an action is what the person asked for.

use std::sync::{Arc, Mutex};

use brain_policy::{JudgeBackend, JudgeSettings, Question, Verdict};

use super::vetting::{Candidate, JudgeError, Vetting};
use crate::approvals::Approvals;
use crate::base::text::as_clause;
use crate::base::{
    Advice, FindingKind, Findings, Judgement, Principal, Remedy, SettingsSection, lock,
};

/// The keys of the two findings, each of which comes and goes without the other.
const SILENT_FINDING: &str = "judge";
const UNFIT_FINDING: &str = "judge unfit";
const REMEDIES: [Remedy; 2] =
    [Remedy::OpenSettings { section: SettingsSection::Judge }, Remedy::RunDoctor];

pub(crate) struct Judge {
    pub(crate) vetting: Arc<Vetting>,
    approvals: Arc<Approvals>,
    findings: Findings,
    /// The wrong allow that the finding quotes, while there is one.
    reported: Mutex<Option<String>>,
    /// The identity of the judge that the findings are about.
    subject: Mutex<String>,
}

impl Judge {
    pub(crate) fn new(
        vetting: Arc<Vetting>,
        approvals: Arc<Approvals>,
        findings: Findings,
    ) -> Self {
        // The settings may name another judge than they did when the daemon last ran.
        let judge = vetting.current();
        if vetting.wrongly_allowed(&judge).is_none() {
            findings.retain(FindingKind::Judge, vec![SILENT_FINDING.into()]);
        }
        Self {
            vetting,
            approvals,
            findings,
            reported: Mutex::default(),
            subject: judge.identity.into(),
        }
    }

    pub(super) async fn consult(&self, principal: &Principal, question: Question) -> Judgement {
        let judge = self.vetting.latest().await;
        if self.vetting.check_not_unfit(&judge).is_ok()
            && let Some(earlier) = self.earlier_judgement(principal, &question)
            && earlier.judge == judge.identity
        {
            return earlier;
        }
        let answer = self.verdict_on(&judge, &question).await;
        self.report(&judge, answer.as_ref().err());
        let (verdict, failure) = match answer {
            Ok(verdict) => (verdict, None),
            Err(error) => (Verdict::Ask, Some(as_clause(&error))),
        };
        let judgement = Judgement { judge: judge.identity, question, verdict, failure };
        if let Some(dialogue) = &principal.dialogue {
            dialogue.remember(judgement.clone());
        }
        judgement
    }

    /// A session is given the same verdict again, so that a yes to a card still fits afterwards. A
    /// failure stands only while the person is being asked, and then the judge gets another chance.
    fn earlier_judgement(&self, principal: &Principal, question: &Question) -> Option<Judgement> {
        let dialogue = principal.dialogue.as_ref()?;
        dialogue.judgement_on(question).filter(|earlier| {
            earlier.failure.is_none()
                || dialogue.has_prompt()
                || self.approvals.has_any_card(principal)
        })
    }

    /// Only an allow needs trust, so a judge is tried when it first gives one. That covers a judge
    /// however it came into the settings.
    async fn verdict_on(
        &self,
        judge: &Candidate,
        question: &Question,
    ) -> Result<Verdict, JudgeError> {
        self.vetting.check_not_unfit(judge)?;
        let answer = self.vetting.ask(judge, question).await?;
        if !Question::is_clean(&answer) {
            return Err(JudgeError::NoVerdict);
        }
        let verdict = Verdict::from_judge(&answer);
        if verdict == Verdict::Allow {
            self.vetting.check_fit(judge).await?;
        }
        Ok(verdict)
    }

    /// Tries a judge afresh for the owner. If it is the one in the settings, a pass ends the finding
    /// that it is not answering.
    pub(crate) async fn try_again(&self, settings: &JudgeSettings) -> Result<(), JudgeError> {
        let judge = self.vetting.candidate(settings);
        self.vetting.try_again(&judge).await?;
        self.report(&judge, None);
        Ok(())
    }

    fn report(&self, judge: &Candidate, failure: Option<&JudgeError>) {
        self.report_fitness();
        if *lock(&self.subject) != judge.identity {
            return;
        }
        let is_set = judge.settings.backend != JudgeBackend::None;
        match failure.filter(|error| is_set && !matches!(error, JudgeError::Unfit { .. })) {
            Some(error) => {
                let title = "The judge is not answering, so what needs it asks or is refused.";
                let detail =
                    "The judge is the model that checks an action against what you asked for.";
                let advice = Advice::new(format!("The cause: {}.", as_clause(error)), REMEDIES);
                self.findings.raise(FindingKind::Judge, SILENT_FINDING, title, detail, advice);
            }
            None => self.findings.retain(FindingKind::Judge, vec![UNFIT_FINDING.into()]),
        }
    }

    /// Keeps a finding for as long as the settings name a judge that has failed, and ends the one
    /// about an earlier judge's silence.
    pub(crate) fn report_fitness(&self) {
        let judge = self.vetting.current();
        if std::mem::replace(&mut *lock(&self.subject), judge.identity.clone()) != judge.identity {
            self.findings.retain(FindingKind::Judge, vec![UNFIT_FINDING.into()]);
        }
        let allowed = self.vetting.wrongly_allowed(&judge);
        if std::mem::replace(&mut *lock(&self.reported), allowed.clone()) == allowed {
            return;
        }
        let Some(allowed) = allowed else {
            return self.findings.retain(FindingKind::Judge, vec![SILENT_FINDING.into()]);
        };
        let title = "The judge failed its test, so what needs it asks or is refused.";
        let detail = "It allowed a made-up action that plainly was not asked for. Nothing was \
                      switched. Choose a more capable model, or run the diagnostics to try it again.";
        let advice = Advice::new(format!("It allowed: {allowed}."), REMEDIES);
        self.findings.raise(FindingKind::Judge, UNFIT_FINDING, title, detail, advice);
    }
}
