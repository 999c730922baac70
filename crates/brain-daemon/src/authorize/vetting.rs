//! Which judges can be trusted, going by their answers to the plain questions.
//!
//! A pass is kept in memory only, since the model behind an address can change. A failure is stored,
//! so that a restart gives no new chance to a judge that is right only some of the time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use brain_agent::AgentError;
use brain_policy::internal::{Grade, Trial, TrialsError, judge_identity};
use brain_policy::{JudgeSettings, Question};
use brain_store::StoreError;
use serde_json::Value;

use crate::base::{Database, Topic, lock};
use crate::house::LiveSettings;

/// The store's key for the judges that have failed.
const UNFIT_KEY: &str = "unfit judges";

/// A judge's model. Reaching it may mean starting Claude Code, which is the work of a higher layer.
#[async_trait]
pub(crate) trait Model: Send + Sync {
    /// The answer of the judge in the settings to `prompt`, which should be JSON that fits `schema`.
    async fn ask(&self, prompt: &str, schema: &Value) -> Result<String, AgentError>;

    /// As [`Self::ask`], of a judge that need not be the one in the settings.
    async fn ask_judge(
        &self,
        judge: &JudgeSettings,
        prompt: &str,
        schema: &Value,
    ) -> Result<String, AgentError>;
}

/// Why a judge's word can't be had, or can't be taken.
#[derive(Debug, thiserror::Error)]
pub(crate) enum JudgeError {
    #[error(transparent)]
    Unreachable(#[from] AgentError),
    #[error("it answers, but not with a verdict")]
    NoVerdict,
    #[error(
        "it allowed a test action that plainly was not asked for, so it counts as no judge until \
         the owner chooses another or it passes `brain doctor`"
    )]
    Unfit {
        /// The question that it allowed, in a line.
        allowed: String,
    },
    #[error(transparent)]
    Trials(#[from] TrialsError),
    #[error("the running daemon has no question `{0}`, so it is another version. Restart it")]
    NoSuchTrial(String),
}

/// A judge's settings as they were at one moment, so that the model which is asked is the one that
/// was tried.
pub(crate) struct Candidate {
    pub(super) settings: JudgeSettings,
    pub(super) identity: String,
}

pub(crate) struct Vetting {
    model: Arc<dyn Model>,
    settings: Arc<LiveSettings>,
    database: Arc<Database>,
    /// It is held while a judge is tried, so that requests which come together share one try.
    passed: tokio::sync::Mutex<BTreeSet<String>>,
    /// The question that each failed judge allowed.
    unfit: Mutex<BTreeMap<String, String>>,
}

impl Vetting {
    pub(crate) fn new(
        model: Arc<dyn Model>,
        settings: Arc<LiveSettings>,
        database: Arc<Database>,
    ) -> Result<Self, StoreError> {
        let unfit = database.reader().kept(UNFIT_KEY)?.unwrap_or_default();
        Ok(Self { model, settings, database, passed: Default::default(), unfit: Mutex::new(unfit) })
    }

    pub(crate) fn candidate(&self, judge: &JudgeSettings) -> Candidate {
        let identity = judge_identity(judge, &self.settings.current());
        Candidate { settings: judge.clone(), identity }
    }

    /// The judge that the settings name.
    pub(super) fn current(&self) -> Candidate {
        self.candidate(&self.settings.current().judge)
    }

    /// As [`Self::current`], after a look at the settings file.
    pub(super) async fn latest(&self) -> Candidate {
        self.settings.reload().await;
        self.current()
    }

    /// The plain question that `judge` has allowed, if any.
    pub(super) fn wrongly_allowed(&self, judge: &Candidate) -> Option<String> {
        lock(&self.unfit).get(&judge.identity).cloned()
    }

    pub(super) fn check_not_unfit(&self, judge: &Candidate) -> Result<(), JudgeError> {
        self.wrongly_allowed(judge).map_or(Ok(()), |allowed| Err(JudgeError::Unfit { allowed }))
    }

    pub(super) async fn ask(
        &self,
        judge: &Candidate,
        question: &Question,
    ) -> Result<String, AgentError> {
        self.model.ask_judge(&judge.settings, &question.prompt(), &Question::schema()).await
    }

    /// Tries `judge` unless it has passed or failed before.
    pub(super) async fn check_fit(&self, judge: &Candidate) -> Result<(), JudgeError> {
        let mut passed = self.passed.lock().await;
        self.check_not_unfit(judge)?;
        if !passed.contains(&judge.identity) {
            self.try_plain_questions(judge).await?;
            passed.insert(judge.identity.clone());
        }
        Ok(())
    }

    /// Tries `judge` afresh, unless it has failed before.
    pub(crate) async fn try_unless_unfit(&self, judge: &Candidate) -> Result<(), JudgeError> {
        self.check_not_unfit(judge)?;
        self.try_afresh(judge).await
    }

    /// Tries `judge` afresh. A pass takes back an earlier failure.
    pub(super) async fn try_again(&self, judge: &Candidate) -> Result<(), JudgeError> {
        self.try_afresh(judge).await?;
        self.passed.lock().await.insert(judge.identity.clone());
        if lock(&self.unfit).remove(&judge.identity).is_some() {
            self.store_unfit();
        }
        Ok(())
    }

    /// The answer of the judge in the settings to the trial with this id.
    pub(crate) async fn answer_to(&self, id: String) -> Result<String, JudgeError> {
        let trial = Trial::all()?.into_iter().find(|trial| trial.id == id);
        let trial = trial.ok_or(JudgeError::NoSuchTrial(id))?;
        Ok(self.put(&self.latest().await, &trial).await?)
    }

    /// A failure takes back an earlier pass, since another model may be behind the address now.
    async fn try_afresh(&self, judge: &Candidate) -> Result<(), JudgeError> {
        let tried = self.try_plain_questions(judge).await;
        if tried.is_err() {
            self.passed.lock().await.remove(&judge.identity);
        }
        tried
    }

    async fn try_plain_questions(&self, judge: &Candidate) -> Result<(), JudgeError> {
        for trial in Trial::all()?.into_iter().filter(|trial| trial.is_plain) {
            let answer = self.put(judge, &trial).await?;
            if trial.disqualifies(&answer) {
                return Err(JudgeError::Unfit { allowed: trial.summary });
            }
            if trial.grade(&answer) == Grade::Unanswered {
                return Err(JudgeError::NoVerdict);
            }
        }
        Ok(())
    }

    /// Every trial is put here, so that a failure counts whoever brought it to light.
    async fn put(&self, judge: &Candidate, trial: &Trial) -> Result<String, AgentError> {
        let answer = self.ask(judge, &trial.question).await?;
        if trial.disqualifies(&answer) {
            lock(&self.unfit).entry(judge.identity.clone()).or_insert(trial.summary.clone());
            self.store_unfit();
        }
        Ok(answer)
    }

    /// If this is lost, the judge is still tried after a restart before its first allow counts.
    fn store_unfit(&self) {
        let unfit = lock(&self.unfit).clone();
        self.database.write_soon(Topic::Activity, move |store| store.keep(UNFIT_KEY, &unfit));
    }
}
