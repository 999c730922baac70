//! What the gate is told about a request, and asking the judge.

use brain_policy::{
    Action, Channel, Context, Decision, JudgeBackend, LOOKS_A_DAY, Question, Routine, Verdict,
};
use brain_store::random_id;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::Core;
use crate::agents::Agent;
use crate::live::View;

/// Each may be a whole Claude Code.
static JUDGES: Semaphore = Semaphore::const_new(2);

/// The judge's answer to one question.
#[derive(Clone)]
pub(crate) struct Judged {
    pub(crate) question: Question,
    pub(crate) verdict: Verdict,
    /// Why there was no clean verdict.
    trouble: Option<String>,
}

impl Judged {
    pub(crate) fn on<'a>(question: &Question, judged: &'a Option<Self>) -> Option<&'a Self> {
        judged.as_ref().filter(|judged| judged.question == *question)
    }

    pub(crate) fn explain(&self, decision: &mut Decision) {
        if let Some(trouble) = self.trouble.as_ref().filter(|_| decision.verdict != Verdict::Allow)
        {
            decision.reason += &format!(" The judge could not be asked: {trouble}.");
        }
    }
}

impl Core {
    pub(crate) fn context(&self, agent: &Agent, view: &View, action: Option<&Action>) -> Context {
        let mut context = Context::new(agent.channel);
        if !view.gate.settings().house_rules.is_empty() {
            context.at = view.gate.house().time_at(Timestamp::now().as_second());
        }
        context.states = self.live.states.wanted_by(&view.gate);
        context.contract.clone_from(&agent.contract);
        context.blocked_services = agent.voice.as_ref().map(|voice| voice.blocked_services.clone());
        context.healing = agent.channel == Channel::Healing
            && view.gate.settings().schedule(Routine::SelfHealing).enabled;
        if action.is_some_and(Action::is_look) {
            context.looks_used =
                if agent.has_looked { Some(LOOKS_A_DAY) } else { self.looks_used() };
        }
        if let Some(session) = &agent.session {
            (context.said, context.switch) = (session.said(), Some(session.switch));
            context.always_allowed = action.is_some_and(|it| self.is_always_allowed(agent, it));
        }
        context
    }

    /// A session is given the same answer again, so that a yes to a card still fits afterwards.
    pub(crate) async fn consult_judge(&self, agent: &Agent, question: Question) -> Judged {
        let session = agent.session.as_ref();
        if let Some(earlier) = session.and_then(|session| session.judged(&question)) {
            return earlier;
        }
        let answer = self.ask_model(&question.prompt(), &Question::schema()).await;
        match &answer {
            Err(cause) if self.settings().judge.backend != JudgeBackend::None => {
                let title = "The judge is not answering, so what needs it asks or is refused.";
                self.journal.file(
                    "judge",
                    "judge",
                    title,
                    &format!("The cause: {cause}. Run `brain doctor`."),
                );
            }
            _ => drop(self.journal.store().end_findings("judge", &[])),
        }
        let verdict = answer.as_deref().map_or(Verdict::Ask, Verdict::from_judge);
        let judged = Judged { question, verdict, trouble: answer.err() };
        session.inspect(|session| session.remember(judged.clone()));
        judged
    }

    pub(crate) async fn ask_model(&self, prompt: &str, schema: &Value) -> Result<String, String> {
        self.follow_settings().await;
        let _place = JUDGES.acquire().await;
        let site = async { Ok((self.site().await?, random_id().map_err(|it| it.to_string())?)) };
        let answer = brain_agent::ask_model(&self.settings().judge, site, prompt, schema).await;
        answer.map_err(|error| error.to_string().trim_end_matches('.').into())
    }
}
