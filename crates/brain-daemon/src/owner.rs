//! What the owner can see and do, for a front end in the daemon's own process.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use brain_policy::reserved::TITLE_PREFIX;
use brain_policy::{Gate, Routine, Settings};
use brain_snapshots::{Listed, Snapshots, Which};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use crate::{Check, Core, FindingOrder, Message, Reply, Undone};

const DEMO: &str = "this is the demo, which has no Home Assistant behind it";

/// Each rises when something of its kind has changed.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct Revisions {
    /// Conversations and cards.
    pub chats: u64,
    /// The journal, edits and findings.
    pub activity: u64,
    /// The settings, the house, and the daemon's [`Standing`].
    pub settings: u64,
}

/// How the daemon stands.
#[derive(Debug, Clone, Serialize)]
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
    /// The switch, as a new session would get it.
    pub switch: bool,
    /// Whether it is off although the saved settings say on.
    pub switch_overruled: bool,
    /// The open terminals that started with the switch the other way.
    pub stale_terminals: Vec<String>,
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
pub struct Owner(pub(crate) Arc<Core>);

impl Owner {
    /// The state folder.
    pub fn state(&self) -> &Path {
        &self.0.journal.folder
    }

    /// Tells of each change.
    pub fn revisions(&self) -> watch::Receiver<Revisions> {
        self.0.journal.revisions.subscribe()
    }

    /// How it stands now.
    pub fn standing(&self) -> Standing {
        let (core, switch) = (&self.0, self.0.is_switched_on());
        Standing {
            is_demo: core.live.is_demo.load(Relaxed),
            is_addon: core.saving.supervisor.is_some(),
            house_trouble: core.live.view().err().map(|stop| stop.message().into()),
            settings_trouble: core.settings_trouble(),
            switch,
            switch_overruled: !switch && core.settings().dangerously_skip_permissions,
            stale_terminals: core.sessions.terminals_with(!switch),
            answering: core.answering(),
            fixing: core.fixes.busy(),
            has_integration: core.has_integration(),
            looks_used: core.looks_used(),
            gateway: core.listening.get().copied(),
        }
    }

    fn real(&self) -> Result<&Arc<Core>, String> {
        if self.0.live.is_demo.load(Relaxed) { Err(DEMO.into()) } else { Ok(&self.0) }
    }

    /// The gate on the house as it is now.
    pub async fn gate(&self) -> Result<Gate, String> {
        let (view, _) = self.0.turn().await.map_err(|_| "Home Assistant is not available")?;
        Ok(view.gate.clone())
    }

    /// The present states that `gate` wants, for [`Context::states`](brain_policy::Context::states).
    pub fn states_for(&self, gate: &Gate) -> BTreeMap<String, String> {
        self.0.live.states.wanted_by(gate)
    }

    /// The name of Home Assistant's user with this id, if that is a person who administers it.
    pub async fn administrator(&self, id: &str) -> Result<Option<String>, String> {
        self.real()?.administrator(&id.into()).await.map_err(|error| error.to_string())
    }

    /// Answers a card in the name of `by`, and says what was done.
    pub fn reply(&self, card: i64, reply: Reply, by: &str) -> Result<String, String> {
        self.0.reply(card, reply, by)
    }

    /// Starts Claude on a message, and returns the conversation, whose transcript is in the store.
    pub fn send(&self, message: Message) -> Result<i64, String> {
        self.0.chat(message, None)
    }

    /// Stops the answer that is under way in a conversation.
    pub fn interrupt(&self, conversation: i64) {
        self.0.interrupt(conversation);
    }

    /// The settings that apply, and those of them that are saved and not from the command line.
    pub fn settings(&self) -> (Settings, Option<Settings>) {
        (self.0.settings(), self.0.saved_settings().ok())
    }

    /// Saves and applies the keys that `change` gives, for the settings as they are saved now.
    /// Turning the switch off takes effect even if it can't be saved.
    pub async fn save(
        &self,
        change: impl Fn(&Settings) -> Map<String, Value>,
    ) -> Result<(), String> {
        self.0.save_settings(change).await
    }

    /// Ends a token, its connections and its cards.
    pub fn revoke(&self, token: i64) -> Result<(), String> {
        self.0.revoke(token).map_err(|error| error.to_string())
    }

    /// Makes the tripwire unless brAIn has made one already, and returns its entity id.
    pub async fn make_tripwire(&self) -> Result<String, String> {
        self.real()?.make_tripwire().await.map_err(|error| error.to_string())
    }

    /// Sends a notification to the phone that the settings name.
    pub async fn try_phone(&self) -> Result<(), String> {
        let action = self.0.settings().notify_service.ok_or("no phone is chosen")?;
        let note = json!({ "title": format!("{TITLE_PREFIX}a test"), "message": "Cards will come to this phone." });
        let sent = self
            .real()?
            .relay
            .notify(action.strip_prefix("notify.").unwrap_or(&action), note)
            .await;
        sent.map_err(|error| error.to_string())
    }

    /// Runs the house checks.
    pub async fn check_house(&self) -> Result<(), String> {
        self.0.check_house().await
    }

    /// Carries out an order on a finding, to its end even if the caller leaves.
    pub async fn finding(&self, id: i64, order: FindingOrder) -> Result<(), String> {
        let core = self.0.clone();
        tokio::spawn(async move { core.act_on_finding(id, order).await })
            .await
            .map_err(|it| it.to_string())?
    }

    /// Runs a routine now, to its end even if the caller leaves.
    pub async fn run(&self, routine: Routine) -> Result<(), String> {
        let core = if routine == Routine::AccessSummary { &self.0 } else { self.real()? }.clone();
        tokio::spawn(async move { core.run_routine(routine).await })
            .await
            .map_err(|it| it.to_string())?
            .map(drop)
    }

    /// Runs the doctor's checks.
    pub async fn examine(&self) -> Result<Vec<Check>, String> {
        Ok(self.real()?.examine().await)
    }

    async fn with_snapshots<T: Default + Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshots) -> Result<T, brain_snapshots::SnapshotError> + Send + 'static,
    ) -> Result<T, String> {
        let state: PathBuf = self.state().into();
        let working = move || {
            Snapshots::open(&state)?.map_or_else(|| Ok(T::default()), |mut it| work(&mut it))
        };
        let done = tokio::task::spawn_blocking(working).await.map_err(|error| error.to_string())?;
        done.map_err(|error| error.to_string())
    }

    /// The newest edits.
    pub async fn edits(&self, most: usize) -> Result<Vec<Listed>, String> {
        self.with_snapshots(move |snapshots| snapshots.listing(most)).await
    }

    /// Takes edits back, and only with `overwrites` over a later change.
    pub async fn undo(&self, which: Which, overwrites: bool, by: String) -> Result<Undone, String> {
        if self.0.sessions.any() {
            self.0.check_files(None).await?;
        }
        let undoing = self.with_snapshots(move |snapshots| {
            let (undo, what) = snapshots.plan(which)?;
            let mut undone = Undone::of(snapshots, &undo)?;
            undone.done =
                !undone.files.is_empty() && (overwrites || undone.changed_since.is_empty());
            undone.done.then(|| snapshots.undo(&undo, &by, &what)).transpose().map(|_| undone)
        });
        let undone = undoing.await;
        self.0.journal.revisions.send_modify(|now| now.activity += 1);
        undone
    }
}
