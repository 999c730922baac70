//! Asking the judge, a model that says whether an action is what the person asked for.

use std::sync::Arc;

use async_trait::async_trait;
use brain_agent::AgentError;
use brain_policy::{JudgeBackend, Question, Verdict};
use serde_json::Value;

use crate::approvals::Approvals;
use crate::base::text::as_clause;
use crate::base::{Advice, FindingKind, Findings, Judgement, Principal, Remedy, SettingsSection};
use crate::house::LiveSettings;

/// The model that the settings name. Reaching it may mean starting Claude Code, which is the work
/// of a higher layer.
#[async_trait]
pub(crate) trait Model: Send + Sync {
    /// Its answer to `prompt`, which should be JSON that fits `schema`.
    async fn ask(&self, prompt: &str, schema: &Value) -> Result<String, AgentError>;
}

pub(crate) struct Judge {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) settings: Arc<LiveSettings>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) findings: Findings,
}

impl Judge {
    pub(super) async fn consult(&self, principal: &Principal, question: Question) -> Judgement {
        if let Some(earlier) = self.earlier_judgement(principal, &question) {
            return earlier;
        }
        let answer = self.model.ask(&question.prompt(), &Question::schema()).await;
        let judgement = match answer {
            Ok(answer) => {
                Judgement { question, verdict: Verdict::from_judge(&answer), failure: None }
            }
            Err(error) => {
                Judgement { question, verdict: Verdict::Ask, failure: Some(as_clause(&error)) }
            }
        };
        self.report(judgement.failure.as_deref());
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

    fn report(&self, failure: Option<&str>) {
        match failure {
            Some(cause) if self.settings.current().judge.backend != JudgeBackend::None => {
                let title = "The judge is not answering, so what needs it asks or is refused.";
                let detail =
                    "The judge is the model that checks an action against what you asked for.";
                let settings = Remedy::OpenSettings { section: SettingsSection::Judge };
                let advice =
                    Advice::new(format!("The cause: {cause}."), [settings, Remedy::RunDoctor]);
                self.findings.raise_only(FindingKind::Judge, title, detail, advice);
            }
            _ => self.findings.clear(FindingKind::Judge),
        }
    }
}
