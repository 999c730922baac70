//! Findings and their fixes: checking the house, planning, applying and putting back.

mod applying;
mod checking;
mod healing;
mod planning;
mod putting_back;

use std::sync::{Arc, Mutex};

use brain_fix::Fix;
use brain_store::{Finding, FindingStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::checking::keep_checking;
use crate::{Core, lock};

const PROPOSAL: &str = "proposal";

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
}

#[derive(Default)]
pub(crate) struct Fixes {
    busy: Mutex<Vec<i64>>,
    /// One fix changes the house at a time, and no check sees it half done.
    turn: tokio::sync::Mutex<()>,
}

impl Fixes {
    pub(crate) fn busy(&self) -> Vec<i64> {
        lock(&self.busy).clone()
    }
}

/// What the journal and the list of edits call a finding's fix.
pub(crate) fn name_of(finding: i64) -> String {
    format!("fix #{finding}")
}

fn words(error: impl std::fmt::Display) -> String {
    error.to_string()
}

impl Core {
    fn finding(&self, id: i64) -> Result<(Finding, Fix), String> {
        let finding = self.journal.store().finding(id).map_err(words)?;
        let finding = finding
            .ok_or_else(|| format!("there is no finding {id}. `brain findings` lists them"))?;
        let fix = finding.fix.as_ref().map(Fix::deserialize).transpose().map_err(words)?;
        Ok((finding, fix.unwrap_or_default()))
    }

    fn change_fix(&self, id: i64, change: impl FnOnce(&mut Fix)) -> Result<(), String> {
        let mut fix = self.finding(id)?.1;
        change(&mut fix);
        self.journal.store().set_fix(id, &fix).map_err(words)?;
        self.journal.revisions.send_modify(|now| now.activity += 1);
        Ok(())
    }

    fn set_status(&self, id: i64, status: FindingStatus) -> Result<(), String> {
        self.journal.revisions.send_modify(|now| now.activity += 1);
        self.journal.store().set_finding_status(id, status).map_err(words)
    }

    pub(crate) async fn act_on_finding(
        self: &Arc<Self>,
        id: i64,
        order: FindingOrder,
    ) -> Result<(), String> {
        self.finding(id)?;
        if self.fixes.busy().contains(&id) {
            return Err(format!("finding {id} is being worked on. Wait until that ends"));
        }
        lock(&self.fixes.busy).push(id);
        self.journal.revisions.send_modify(|now| now.activity += 1);
        let done = match order {
            FindingOrder::End => self.set_status(id, FindingStatus::Ended),
            FindingOrder::Reopen => self.set_status(id, FindingStatus::Open),
            _ if self.live.is_demo.load(std::sync::atomic::Ordering::Relaxed) => {
                Err("this is the demo, which has no Home Assistant to fix".into())
            }
            FindingOrder::Plan(offered) => self.plan_fix(id, offered).await,
            FindingOrder::Apply(made) => self.apply_fix(id, made).await,
            FindingOrder::Undo(overwrites) => self.undo_fix(id, overwrites).await,
            FindingOrder::PutBack => self.put_devices_back(id).await,
        };
        self.forget_files_of(None).await;
        lock(&self.fixes.busy).retain(|busy| *busy != id);
        self.journal.revisions.send_modify(|now| now.activity += 1);
        done
    }
}
