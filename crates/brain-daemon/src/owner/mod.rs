//! What the owner can see and do, for a front end in the daemon's own process. Each method hands its
//! work to one part, and turns that part's error into words.

pub(crate) mod chats;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brain_fix::Restored;
use brain_policy::{Channel, Context, Gate, JudgeSettings, Routine, Settings};
use brain_snapshots::internal::{Selection, Work};
use brain_snapshots::{Listed, Which};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::approvals::{Approvals, ListedGrant, Reply};
use crate::authorize::{Contexts, Model};
use crate::base::text::as_clause;
use crate::base::{
    CardId, ConversationId, FindingId, HomeAssistant, Paths, Revisions, TokenId, Tokens, Updates,
    run_blocking, run_detached,
};
use crate::changes::{UndoMode, UndoOrder, Undone};
use crate::features::{
    Check, Doctor, FindingOrder, FixError, Fixes, Integration, OwnerUndo, Phone, Scheduler,
    Secrets, Surprises, current_area_ids, make_tripwire, revoke_token, start_chat,
};
use crate::house::{LiveHouse, SettingsEditor, StoredSurprise, SurpriseStatus};
use crate::sessions::{Account, Chats, Message, Sandbox, Sessions};
use crate::transport::{Access, OAuthServer};

/// How the daemon stands.
#[derive(Debug, Clone, Serialize)]
#[doc(alias = "Status")]
#[non_exhaustive]
pub struct Standing {
    /// Whether it acts on nothing.
    pub is_demo: bool,
    /// Whether its settings are the add-on's options.
    pub is_addon: bool,
    /// Why Home Assistant can't be used.
    pub house_trouble: Option<String>,
    /// Why the settings can't be used.
    pub settings_trouble: Option<String>,
    /// Who has paused all agents. `None` while they may act.
    pub paused_by: Option<String>,
    /// The agents that are paused on their own, each after a proved surprise.
    pub paused_agents: Vec<String>,
    /// The switch, as a new session would get it.
    pub switch: bool,
    /// Whether it is off although the saved settings say on.
    pub switch_overruled: bool,
    /// The open terminals that started with the switch the other way.
    pub stale_terminals: Vec<String>,
    /// The conversations whose running answer started with the switch the other way.
    pub stale_chats: Vec<i64>,
    /// The conversations in which Claude is answering.
    pub answering: Vec<i64>,
    /// The findings that are being planned or fixed.
    pub fixing: Vec<i64>,
    /// Whether brAIn's integration is connected.
    pub has_integration: bool,
    /// Of the day's camera looks, how many are used. `None` if they can't be counted.
    pub looks_used: Option<u32>,
    /// Where agents connect.
    pub gateway: Option<SocketAddr>,
}

/// The owner's hold on a running daemon. Errors are in words for the owner.
#[derive(Clone)]
pub struct Owner {
    pub(crate) surprises: Arc<Surprises>,
    pub(crate) doctor: Arc<Doctor>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) oauth: Arc<OAuthServer>,
    pub(crate) fixes: Arc<Fixes>,
    pub(crate) phone: Arc<Phone>,
    pub(crate) integration: Arc<Integration>,
    pub(crate) chats: Arc<Chats>,
    pub(crate) account: Arc<Account>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) undo: Arc<OwnerUndo>,
    pub(crate) contexts: Arc<Contexts>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) settings_editor: Arc<SettingsEditor>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) tokens: Arc<Tokens>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) updates: Updates,
}

fn to_message(error: impl ToString) -> String {
    error.to_string()
}

/// Why an order on a finding was not carried out.
#[derive(Debug)]
pub struct OrderFailure {
    /// In words for the owner.
    pub message: String,
    /// If the cause is that an undo would overwrite a later change, what it would do there.
    pub conflict: Option<String>,
}

impl From<FixError> for OrderFailure {
    fn from(error: FixError) -> Self {
        let message = error.to_string();
        match error {
            FixError::ChangedSinceFix { diff, .. } => Self { message, conflict: Some(diff) },
            _ => Self { message, conflict: None },
        }
    }
}

/// The ids of the areas with these names. Fails if the house lacks one.
pub async fn find_areas(owner: &Owner, names: Vec<String>) -> Result<Vec<String>, String> {
    current_area_ids(names, &owner.house).await.map_err(to_message)
}

/// What the gate would be told about a request on `channel` now, with the states of these `entities`.
pub fn context_now<'a>(
    owner: &Owner,
    gate: &Gate,
    channel: Channel,
    entities: impl Iterator<Item = &'a str>,
) -> Context {
    let mut context = Context::new(channel);
    context.at = gate.house().time_at(owner.contexts.clock.now().as_second());
    let state = |id: &str| Some((id.to_owned(), owner.house.states.value_of(id)?));
    context.states = entities.filter_map(state).collect();
    context.counts = owner.contexts.counts();
    context
}

/// The answer of the judge's model to `prompt`.
pub async fn ask_model(owner: &Owner, prompt: &str, schema: &Value) -> Result<String, String> {
    owner.check_not_demo()?;
    owner.sandbox.ask(prompt, schema).await.map_err(|error| as_clause(&error))
}

/// Puts the plain questions to a judge that need not be the one in the settings.
pub async fn check_judge(owner: &Owner, judge: JudgeSettings) -> Result<Check, String> {
    owner.check_not_demo()?;
    let doctor = owner.doctor.clone();
    Ok(run_detached(async move { doctor.check_judge(&judge).await }).await)
}

/// Every surprise so far, oldest first.
pub fn surprises(owner: &Owner) -> Vec<StoredSurprise> {
    owner.surprises.list()
}

/// Records what the owner says about a surprise.
pub async fn rule_on_surprise(
    owner: &Owner,
    id: usize,
    status: SurpriseStatus,
) -> Result<(), String> {
    let surprises = owner.surprises.clone();
    run_detached(async move { surprises.rule_on(id, status).await }).await.map_err(to_message)
}

/// Has the daemon take up a change that was just made to a token's limits in the store.
pub fn reread_tokens(owner: &Owner) {
    owner.tokens.end_lapsed();
}

/// As [`Owner::undo`], for any order.
pub async fn carry_out_undo(owner: &Owner, order: UndoOrder, by: String) -> Result<Undone, String> {
    owner.check_not_demo()?;
    owner.undo.undo(order, by).await.map_err(to_message)
}

/// Sets the devices that `work` acted on back, in the name of `by`.
pub async fn put_devices_back(
    owner: &Owner,
    work: Work,
    by: String,
) -> Result<Vec<Restored>, String> {
    owner.check_not_demo()?;
    owner.undo.put_back(&work, by).await.map_err(to_message)
}

/// As [`Owner::finding`], with a failure that says what could be done about it.
pub async fn carry_out_order(
    owner: &Owner,
    id: i64,
    order: FindingOrder,
) -> Result<(), OrderFailure> {
    let fixes = owner.fixes.clone();
    let done = run_detached(async move { fixes.carry_out(FindingId(id), order).await }).await;
    Ok(done?)
}

impl Owner {
    /// The state folder.
    pub fn state(&self) -> &Path {
        &self.paths.state
    }

    /// Tells of each change.
    pub fn revisions(&self) -> watch::Receiver<Revisions> {
        self.updates.subscribe()
    }

    /// How it stands now.
    pub fn standing(&self) -> Standing {
        let switch = self.settings_editor.is_switched_on();
        Standing {
            is_demo: self.house.is_demo(),
            is_addon: self.settings_editor.is_addon(),
            house_trouble: self.house.view().err().map(to_message),
            settings_trouble: self.house.settings.error().map(to_message),
            paused_by: self.approvals.pause.by(),
            paused_agents: self.approvals.pause.agents(),
            switch,
            switch_overruled: !switch && self.house.settings.current().dangerously_skip_permissions,
            stale_terminals: self.sessions.stale_terminals(),
            stale_chats: self.sessions.stale_chats().into_iter().map(|id| id.0).collect(),
            answering: self.chats.answering().into_iter().map(|id| id.0).collect(),
            fixing: self.fixes.busy().into_iter().map(|id| id.0).collect(),
            has_integration: self.integration.is_connected(),
            looks_used: self.contexts.looks_used(),
            gateway: self.sandbox.listening(),
        }
    }

    fn check_not_demo(&self) -> Result<(), String> {
        if self.house.is_demo() {
            return Err("this is the demo, which has no Home Assistant behind it".into());
        }
        Ok(())
    }

    /// The gate on the house as it is now.
    pub async fn gate(&self) -> Result<Gate, String> {
        let view = self.house.fresh_view().await.map_err(|_| "Home Assistant is not available")?;
        Ok(run_blocking(move || view.gate.clone()).await)
    }

    /// The name of Home Assistant's user with this id, if that is a person who administers it.
    pub async fn administrator(&self, id: &str) -> Result<Option<String>, String> {
        self.check_not_demo()?;
        self.phone.administrator(id).await.map_err(to_message)
    }

    /// Answers a card in the name of `by`, and says what was done.
    pub fn reply(&self, card: i64, reply: Reply, by: &str) -> Result<String, String> {
        self.approvals.reply(CardId(card), reply, by).map_err(to_message)
    }

    /// As [`Self::reply`], to allow a card that asks for a secret's value.
    #[doc(hidden)]
    pub async fn reply_with_value(
        &self,
        card: i64,
        value: String,
        by: &str,
    ) -> Result<String, String> {
        self.secrets.answer(CardId(card), value, by).await.map_err(to_message)
    }

    /// As [`Self::reply`], to allow the card of an agent that is signing in.
    #[doc(hidden)]
    pub async fn allow_sign_in(
        &self,
        card: i64,
        access: Access,
        by: &str,
    ) -> Result<String, String> {
        self.oauth.allow(CardId(card), access, by).await.map_err(to_message)
    }

    /// As [`Self::reply`], to allow a card and grant its kind of change for `time`.
    #[doc(hidden)]
    pub fn allow_for(&self, card: i64, time: Duration, by: &str) -> Result<String, String> {
        self.approvals.allow_for(CardId(card), time, by).map_err(to_message)
    }

    /// The timed grants and Always-allow rules.
    #[doc(hidden)]
    pub fn grants(&self) -> Vec<ListedGrant> {
        self.approvals.list_grants()
    }

    /// Ends one of those.
    #[doc(hidden)]
    pub fn revoke_grant(&self, id: i64) -> Result<(), String> {
        self.approvals.revoke_grant(CardId(id)).map_err(to_message)
    }

    /// Has every agent's changes refused, in the name of `by`, until [`Self::resume`].
    pub async fn pause(&self, by: String) -> Result<(), String> {
        let approvals = self.approvals.clone();
        run_detached(async move { approvals.pause_agents(&by).await }).await.map_err(to_message)
    }

    /// Ends the pause, in the name of `by`.
    pub async fn resume(&self, by: String) -> Result<(), String> {
        let approvals = self.approvals.clone();
        run_detached(async move { approvals.pause.end(&by).await }).await.map_err(to_message)
    }

    /// Starts Claude on a message, and returns the conversation, whose transcript is in the store.
    pub fn send(&self, message: Message) -> Result<i64, String> {
        start_chat(&self.chats, &self.fixes, message, None).map(|id| id.0).map_err(to_message)
    }

    /// Stops the answer that is under way in a conversation.
    pub fn interrupt(&self, conversation: i64) {
        self.chats.interrupt(ConversationId(conversation));
    }

    /// The settings that apply, and those of them that are saved and not from the command line.
    pub fn settings(&self) -> (Settings, Option<Settings>) {
        (
            Settings::clone(&self.house.settings.current()),
            self.settings_editor.saved_settings().ok(),
        )
    }

    /// Saves and applies the keys that `change` gives, for the settings as they are saved now.
    /// Turning the switch off takes effect even if it can't be saved.
    pub async fn save(
        &self,
        change: impl Fn(&Settings) -> Map<String, Value>,
    ) -> Result<(), String> {
        self.settings_editor.save(change).await.map_err(to_message)
    }

    /// Ends a token, its connections and its cards. It blocks while the database is busy.
    pub fn revoke(&self, token: i64) -> Result<(), String> {
        revoke_token(&self.tokens, &self.approvals, TokenId(token)).map_err(to_message)
    }

    /// Makes the tripwire unless brAIn has made one already, and returns its entity id.
    pub async fn make_tripwire(&self) -> Result<String, String> {
        self.check_not_demo()?;
        make_tripwire(&self.house, &*self.home_assistant).await.map_err(to_message)
    }

    /// Sends a notification to the phone that the settings name.
    pub async fn try_phone(&self) -> Result<(), String> {
        self.check_not_demo()?;
        self.phone.send_test().await.map_err(to_message)
    }

    /// Runs the house checks.
    pub async fn check_house(&self) -> Result<(), String> {
        self.fixes.checks.run().await.map_err(to_message)
    }

    /// Carries out an order on a finding, to its end even if the caller leaves.
    pub async fn finding(&self, id: i64, order: FindingOrder) -> Result<(), String> {
        carry_out_order(self, id, order).await.map_err(|failure| failure.message)
    }

    /// Runs a routine now, to its end even if the caller leaves.
    pub async fn run(&self, routine: Routine) -> Result<(), String> {
        if routine != Routine::AccessSummary {
            self.check_not_demo()?;
        }
        let scheduler = self.scheduler.clone();
        run_detached(async move { scheduler.run(routine).await })
            .await
            .map(drop)
            .map_err(to_message)
    }

    /// Runs the doctor's checks.
    pub async fn examine(&self) -> Result<Vec<Check>, String> {
        self.check_not_demo()?;
        Ok(self.doctor.examine().await)
    }

    /// The newest edits.
    pub async fn edits(&self, most: usize) -> Result<Vec<Listed>, String> {
        self.undo.history.list(most).await.map_err(to_message)
    }

    /// Takes edits back, and only with `overwrites` over a later change.
    pub async fn undo(&self, which: Which, overwrites: bool, by: String) -> Result<Undone, String> {
        let mode = UndoMode::going_ahead(overwrites);
        let order = UndoOrder { reloads: false, ..UndoOrder::new(Selection::Which(which), mode) };
        carry_out_undo(self, order, by).await
    }
}
