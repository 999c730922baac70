//! The owner's orders on a finding, each handed to the part that carries it out.

use std::sync::Arc;

use brain_policy::Channel;
use brain_store::FindingStatus;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::apply::Applier;
use super::checks::HouseChecks;
use super::error::FixError;
use super::facts::FactFinder;
use super::healing::Healer;
use super::planning::{Planning, session_about};
use super::proposals::Proposals;
use super::read_back::ReadBack;
use super::records::FixRecords;
use super::restore::Restorer;
use super::rollback::Rollback;
use super::steps::StepRunner;
use crate::authorize::Recorder;
use crate::base::{Clock, Database, FindingId, HomeAssistant, Journal, Paths, Updates};
use crate::changes::{EditStore, History, UndoMode};
use crate::forward::GatedClient;
use crate::house::LiveHouse;
use crate::sessions::{Chats, Prompt, SessionOptions, Sessions};

const OFFERING: &str =
    "Once you agree on a change, offer it with propose_change, and do not make it.";

/// What the owner can do with a finding.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingOrder {
    /// Makes a plan, of the steps that Claude offered if they are given, and changes nothing.
    Plan(Option<Vec<Value>>),
    /// Carries the plan out. With a time, only if it is the plan that was made then.
    Apply(Option<Timestamp>),
    /// Takes back the fix's changes to files and to the registry; with true, even over later ones.
    Undo(bool),
    /// Sets the devices that the fix acted on back.
    PutBack,
    /// Takes it off the list.
    End,
    /// Puts it back on the list.
    Reopen,
    /// Stops a plan that is being made, or one that is being applied, which is then taken back.
    Stop,
}

/// What the parts of [`Fixes`] are built from.
pub(crate) struct FixParts {
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) chats: Arc<Chats>,
    pub(crate) edit_store: Arc<EditStore>,
    pub(crate) history: Arc<History>,
    pub(crate) client: GatedClient,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) house: Arc<LiveHouse>,
    pub(crate) home_assistant: Arc<dyn HomeAssistant>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) database: Arc<Database>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) updates: Updates,
}

pub(crate) struct Fixes {
    pub(crate) facts: Arc<FactFinder>,
    pub(crate) checks: HouseChecks,
    pub(crate) proposals: Proposals,
    pub(crate) healer: Healer,
    pub(crate) rollback: Arc<Rollback>,
    pub(crate) restorer: Restorer,
    records: Arc<FixRecords>,
    planning: Arc<Planning>,
    applier: Applier,
    chats: Arc<Chats>,
    edit_store: Arc<EditStore>,
    house: Arc<LiveHouse>,
}

impl Fixes {
    pub(crate) fn new(parts: FixParts) -> Self {
        let FixParts { chats, edit_store, house, home_assistant, paths, clock, .. } = parts;
        let records = Arc::new(FixRecords::new(parts.database.clone(), parts.updates));
        let steps = Arc::new(StepRunner { client: parts.client, edit_store: edit_store.clone() });
        let facts = Arc::new(FactFinder {
            home_assistant: home_assistant.clone(),
            house: house.clone(),
            database: parts.database,
            clock: clock.clone(),
        });
        let planning = Arc::new(Planning {
            records: records.clone(),
            chats: chats.clone(),
            recorder: parts.recorder,
            house: house.clone(),
            home_assistant: home_assistant.clone(),
            paths: paths.clone(),
            clock: clock.clone(),
        });
        let rollback = Arc::new(Rollback {
            records: records.clone(),
            steps: steps.clone(),
            history: parts.history.clone(),
            edit_store: edit_store.clone(),
            house: house.clone(),
        });
        let read_back = Arc::new(ReadBack { facts: facts.clone(), house: house.clone() });
        Self {
            checks: HouseChecks {
                records: records.clone(),
                facts: facts.clone(),
                house: house.clone(),
                clock: clock.clone(),
            },
            proposals: Proposals {
                records: records.clone(),
                planning: planning.clone(),
                sessions: parts.sessions,
                clock: clock.clone(),
            },
            healer: Healer {
                records: records.clone(),
                steps: steps.clone(),
                facts: facts.clone(),
                read_back: read_back.clone(),
                house: house.clone(),
                home_assistant,
            },
            applier: Applier {
                records: records.clone(),
                steps: steps.clone(),
                rollback: rollback.clone(),
                facts: facts.clone(),
                read_back,
                chats: chats.clone(),
                history: parts.history,
                journal: parts.journal,
                paths,
                clock,
            },
            restorer: Restorer { records: records.clone(), steps, house: house.clone() },
            facts,
            rollback,
            records,
            planning,
            chats,
            edit_store,
            house,
        }
    }

    /// The findings that are being planned or fixed.
    pub(crate) fn busy(&self) -> Vec<FindingId> {
        self.records.busy()
    }

    pub(crate) async fn carry_out(
        &self,
        id: FindingId,
        order: FindingOrder,
    ) -> Result<(), FixError> {
        self.records.get(id)?;
        let _work = match order {
            FindingOrder::Stop => None,
            FindingOrder::Plan(_) | FindingOrder::Apply(_) => {
                Some(self.records.begin_work(id, Some(CancellationToken::new()))?)
            }
            _ => Some(self.records.begin_work(id, None)?),
        };
        let done = match order {
            FindingOrder::Stop => return self.records.stop(id).await,
            FindingOrder::End => self.records.set_status(id, FindingStatus::Ended).await,
            FindingOrder::Reopen => self.records.set_status(id, FindingStatus::Open).await,
            _ if self.house.is_demo() => Err(FixError::Demo),
            FindingOrder::Plan(offered) => self.planning.plan_fix(id, offered).await,
            FindingOrder::Apply(made) => self.applier.apply(id, made).await,
            FindingOrder::Undo(overwrites) => {
                self.rollback.undo(id, UndoMode::going_ahead(overwrites)).await
            }
            FindingOrder::PutBack => self.restorer.put_devices_back(id).await,
        };
        self.edit_store.tidy().await;
        done
    }

    /// Begins a conversation about a finding, in which the owner's first words are `text`.
    pub(crate) fn discussion_of(
        &self,
        id: FindingId,
        text: String,
    ) -> Result<(SessionOptions, Prompt), FixError> {
        let (options, background) =
            session_about(&self.chats, &self.records.get(id)?, Channel::Discuss, "Discuss")?;
        let sent = format!("{background}\n{OFFERING}\n\nThe owner says: {text}");
        Ok((options, Prompt { shown: text, sent }))
    }
}
