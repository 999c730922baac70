//! Taking a fix back: its files, its changes to the registry, and on a press of their own, its devices.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use brain_fix::{Applied, Fix, Outcome, Restored, Step, calls_to_restore, is_back};
use brain_store::FindingStatus;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::applying::stopped;
use super::{name_of, words};
use crate::Core;

/// A device is read again so many times, a second apart, before it counts as not back.
const READINGS: usize = 8;
const WAIT_AT_START: Duration = Duration::from_secs(30);

impl Core {
    fn applied(&self, id: i64) -> Result<Applied, String> {
        self.finding(id)?
            .1
            .applied
            .ok_or_else(|| format!("no fix has been applied to finding {id}"))
    }

    /// Fails, having done nothing, if the files can't be put back. Otherwise returns what else could not.
    async fn take_back(self: &Arc<Self>, id: i64, overwrites: bool) -> Result<Vec<String>, String> {
        let applied = self.applied(id)?;
        let is_step_edit = applied.plan.steps.iter().any(|it| matches!(it.step, Step::Edit { .. }));
        let (after, until) = (applied.after_edit, applied.until_edit);
        let must_have_edits = is_step_edit && applied.outcome == Outcome::Done;
        if !applied.plan.files.is_empty() {
            let undoing = self.with_snapshots(move |snapshots| {
                let Some(undo) = snapshots.plan_by(&name_of(id), after, until)? else {
                    return if must_have_edits {
                        Err("its edits are not kept any more".into())
                    } else {
                        Ok(())
                    };
                };
                if let Some(file) = undo.changed_since.first().filter(|_| !overwrites) {
                    return Err(format!(
                        "{} has changed since the fix, so nothing was undone",
                        file.display()
                    )
                    .into());
                }
                let what = format!("undo of {}", name_of(id));
                Ok((!undo.changes.is_empty())
                    .then(|| snapshots.undo(&undo, "owner", &what))
                    .transpose()
                    .map(drop)?)
            });
            undoing.await?;
        }
        let mut troubles = Vec::new();
        for step in applied.reversals.iter().rev() {
            troubles.extend(
                self.send_step(id, step)
                    .await
                    .err()
                    .map(|why| format!("Not done: {} {why}.", step.in_words())),
            );
        }
        for domain in BTreeSet::from_iter(applied.reloaded) {
            let reloading = async {
                self.check_configuration(id).await?;
                self.send_step(id, &Step::Reload { domain: domain.clone() }).await
            };
            troubles.extend(
                reloading.await.err().map(|why| format!("{domain}.reload was not done: {why}.")),
            );
        }
        Ok(troubles)
    }

    /// Ends a fix that did not get to its end, and says how things stand.
    pub(super) async fn give_up(self: &Arc<Self>, id: i64, why: String) -> String {
        self.note_calls(id).ok();
        let rest = match self.take_back(id, false).await {
            Ok(troubles) => format!("Any edits were put back. {}", troubles.join(" ")),
            Err(why) => format!("Its edits could not be put back: {why}. `brain undo` lists them."),
        };
        let told = format!("{why}. {}", rest.trim_end());
        self.change_applied(id, |applied| {
            (applied.outcome, applied.trouble) = (Outcome::Failed, Some(told.clone()))
        })
        .and_then(|()| self.change_fix(id, Fix::uncover_earlier))
        .ok();
        told.trim_end_matches('.').into()
    }

    pub(super) async fn finish_cut_off_fixes(self: &Arc<Self>) {
        let _turn = self.fixes.turn.lock().await;
        let findings = self.journal.store().findings().unwrap_or_default();
        for id in findings.iter().filter(|it| it.fix.is_some()).map(|finding| finding.id) {
            if self.applied(id).is_ok_and(|applied| applied.outcome == Outcome::Running) {
                timeout(WAIT_AT_START, self.live.until_up()).await.ok();
                tracing::warn!(
                    "{}.",
                    self.give_up(id, format!("brAIn stopped in the middle of {}", name_of(id)))
                        .await
                );
                self.forget_files_of(None).await;
            }
        }
    }

    pub(super) async fn undo_fix(
        self: &Arc<Self>,
        id: i64,
        overwrites: bool,
    ) -> Result<(), String> {
        let _turn = self.fixes.turn.lock().await;
        if self.applied(id)?.outcome != Outcome::Done {
            return Err("this fix has been taken back already".into());
        }
        self.live.view().map_err(stopped)?;
        let troubles = self.take_back(id, overwrites).await?.join(" ");
        self.change_applied(id, |applied| {
            (applied.outcome, applied.looks) = (Outcome::Undone, Vec::new());
            applied.trouble = Some(troubles).filter(|it| !it.is_empty());
        })?;
        self.change_fix(id, Fix::uncover_earlier)?;
        self.set_status(id, FindingStatus::Open)
    }

    pub(super) async fn put_devices_back(self: &Arc<Self>, id: i64) -> Result<(), String> {
        let _turn = self.fixes.turn.lock().await;
        let (before, mut restored) = (self.applied(id)?.before, Vec::new());
        if before.is_empty() {
            return Err("this fix acted on no device".into());
        }
        for (entity_id, was) in before {
            let outcome = self.restore(id, &entity_id, &was).await;
            restored.push(
                outcome
                    .unwrap_or_else(|why| Restored::new(&entity_id, format!("Not back: {why}."))),
            );
        }
        self.change_applied(id, |applied| applied.restored = restored)
    }

    async fn restore(
        self: &Arc<Self>,
        id: i64,
        entity_id: &str,
        was: &Value,
    ) -> Result<Restored, String> {
        let state =
            |it: &Value| it.get("state").and_then(Value::as_str).unwrap_or("unknown").to_owned();
        let told = |is_back, skipped, text| {
            let mut restored = Restored::new(entity_id, text);
            (restored.is_back, restored.skipped) = (is_back, skipped);
            Ok(restored)
        };
        let Some(calls) = calls_to_restore(entity_id, was) else {
            return told(
                false,
                true,
                format!("Skipped: it was {}, and no call sets that again.", state(was)),
            );
        };
        let path = format!("/api/states/{entity_id}");
        let mut now = self.read_for_fix(id, "GET", &path).await?;
        if is_back(entity_id, was, &now) {
            return told(true, false, format!("It is {} already.", state(was)));
        }
        let (steps, view): (Vec<_>, _) =
            (calls.into_iter().map(Step::Call).collect(), self.turn().await.map_err(stopped)?.0);
        for request in steps.iter().filter_map(Step::request) {
            if let Some(why) = view.gate.bars_restoring(request.map_err(words)?.action()) {
                return told(false, true, format!("Skipped: it was {}, and {why}.", state(was)));
            }
        }
        for step in &steps {
            self.send_step(id, step).await?;
        }
        for _ in 0..READINGS {
            now = self.read_for_fix(id, "GET", &path).await?;
            if is_back(entity_id, was, &now) {
                return told(true, false, format!("Back: it is {} again.", state(was)));
            }
            sleep(Duration::from_secs(1)).await;
        }
        Err(format!("it is {}, and not yet all as it was", state(&now)))
    }
}
