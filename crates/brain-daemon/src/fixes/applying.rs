//! Carrying out a plan's steps, each through the gate under a contract of its own.

use std::path::Path;
use std::sync::Arc;

use brain_fix::{Applied, Fix, Outcome, Plan, Step, digest};
use brain_haconfig::Revised;
use brain_policy::{Action, ApiRequest, Channel, Contract, Verdict};
use brain_snapshots::Snapshots;
use brain_store::{Entry, Filter, FindingStatus, Note, Outcome as Row};
use http_body_util::BodyExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{name_of, words};
use crate::agents::Agent;
use crate::gateway::{rest, upstream::Upstream};
use crate::record::{self, About, ROW_BYTES};
use crate::sessions::revision;
use crate::stop::Stop;
use crate::{Core, limits};

const KEEPING_TO: &str = "The owner has approved one step of a fix. Do it, and nothing else. You may make \
exactly these calls and edit these files with the file tools; anything else is refused:";

pub(super) fn stopped(stop: Stop) -> String {
    stop.message().trim_end_matches('.').into()
}

fn agent_for(id: i64, contract: Contract) -> Arc<Agent> {
    Agent::new(0, name_of(id), Channel::Fix, None).held_to(Some(contract)).into()
}

/// Whether a row of the journal is a service call that may have switched something.
fn is_call(row: &Entry) -> bool {
    let is_service = row.asked.what.contains('.') && !row.asked.what.contains([' ', '/']);
    is_service
        && !row.asked.what.ends_with(".reload")
        && !matches!(row.outcome, Row::Refused | Row::Held | Row::Nothing)
}

impl Core {
    pub(super) fn change_applied(
        &self,
        id: i64,
        change: impl FnOnce(&mut Applied),
    ) -> Result<(), String> {
        self.change_fix(id, |fix| fix.applied.as_mut().map_or((), change))
    }

    fn check_plan(&self, plan: &Plan, made: Option<Timestamp>) -> Result<(), String> {
        let folder = self.live.config_dir.clone().unwrap_or_default();
        let has_changed = |(file, then): &(&String, &String)| {
            digest(&std::fs::read_to_string(folder.join(file)).unwrap_or_default()) != **then
        };
        match plan.files.iter().find(has_changed) {
            _ if made.is_some_and(|made| made != plan.made) => {
                Err("there is a newer plan. Look at that one first".into())
            }
            _ if plan.steps.is_empty() => Err("the plan has no step to carry out".into()),
            Some((file, _)) => Err(format!(
                "{file} has changed since the plan was made, so nothing was done. Plan again"
            )),
            None => Ok(()),
        }
    }

    pub(super) async fn apply_fix(
        self: &Arc<Self>,
        id: i64,
        made: Option<Timestamp>,
    ) -> Result<(), String> {
        let _turn = self.fixes.turn.lock().await;
        let Fix { plan, applied: last, .. } = self.finding(id)?.1;
        let plan =
            plan.ok_or_else(|| format!("there is no plan yet. `brain fix plan {id}` makes one"))?;
        self.check_plan(&plan, made)?;
        let mut applied = Applied::default();
        if !plan.files.is_empty() || last.is_some_and(|it| !it.plan.files.is_empty()) {
            applied.after_edit =
                self.with_snapshots(|snapshots| Ok(snapshots.newest_key()?)).await?;
        }
        self.journal.flush();
        applied.after_row = self.journal.store().newest_row().map_err(words)?;
        (applied.plan, applied.at) = (plan.clone(), Timestamp::now());
        self.change_fix(id, |fix| fix.begin(applied))?;
        for (number, planned) in (1..).zip(&plan.steps) {
            if let Err(why) = self.run_step(id, &planned.step).await {
                return Err(self
                    .give_up(id, format!("Step {number} failed: {}", why.trim_end_matches('.')))
                    .await);
            }
        }
        self.note_calls(id)?;
        let is_checked = self.finding(id)?.0.about.is_some();
        self.change_fix(id, |fix| {
            fix.plan = None;
            if let Some(applied) = &mut fix.applied {
                applied.outcome = Outcome::Done;
                is_checked.then(|| applied.plan_looks());
            }
        })?;
        self.set_status(id, FindingStatus::Fixed)
    }

    /// The fix's rows in the journal that are no reads.
    fn rows_of(&self, id: i64, after: i64) -> Result<Vec<Entry>, String> {
        let mut filter = Filter::default();
        (filter.agent, filter.after) = (Some(name_of(id)), after);
        self.journal.flush();
        self.journal.store().journal(&filter).map_err(words)
    }

    /// Copies its calls, and the devices as they were before them, out of the journal.
    pub(super) fn note_calls(&self, id: i64) -> Result<(), String> {
        let rows = self.rows_of(id, self.finding(id)?.1.applied.unwrap_or_default().after_row)?;
        self.change_applied(id, |applied| {
            applied.calls.clear();
            for row in rows.iter().filter(|row| is_call(row)) {
                applied.calls.push(format!("{} {}", row.asked.what, row.asked.targets.join(", ")));
                for effect in &row.asked.reach {
                    let text = |key| effect.get(key).and_then(Value::as_str).unwrap_or_default();
                    let only_ran = ["script.", "scene.", "notify.", "automation.trigger"]
                        .iter()
                        .any(|it| text("service").starts_with(it));
                    // A group is put back by way of its members.
                    let was = row
                        .before
                        .get(text("entity_id"))
                        .filter(|was| was.pointer("/attributes/entity_id").is_none());
                    if let Some(was) = was.filter(|_| text("certainty") == "certain" && !only_ran) {
                        applied.before.entry(text("entity_id")).or_insert_with(|| was.clone());
                    }
                }
            }
        })
    }

    async fn run_step(self: &Arc<Self>, id: i64, step: &Step) -> Result<(), String> {
        match step {
            Step::Edit { .. } => return self.edit_file(id, step.clone()).await,
            Step::Claude { instructions, contract } => {
                return self.hand_to_claude(id, instructions, contract).await;
            }
            Step::Reload { domain } => {
                self.check_configuration(id).await?;
                self.change_applied(id, |applied| applied.reloaded.push(domain.clone()))?;
                // The check passes an automation or a script that then does not load.
                let before = self.facts().await.map_err(words)?;
                self.send_step(id, step).await?;
                let after = self.facts().await.map_err(words)?;
                return match after
                    .unloaded(domain)
                    .find(|id| before.unloaded(domain).all(|it| it != *id))
                {
                    Some(broken) => {
                        Err(format!("Home Assistant did not load {broken}, and its log says why"))
                    }
                    None => Ok(()),
                };
            }
            Step::Update { entity_id, changes } => {
                let asking =
                    json!({ "type": "config/entity_registry/get", "entity_id": entity_id });
                let entry = self
                    .relay
                    .socket()
                    .await
                    .map_err(words)?
                    .command(asking)
                    .await
                    .map_err(words)?;
                let was = |key: &String| {
                    entry.get(key.trim_start_matches("new_")).cloned().unwrap_or_default()
                };
                let entity_id = changes
                    .get("new_entity_id")
                    .and_then(Value::as_str)
                    .unwrap_or(entity_id)
                    .into();
                let reversal = Step::Update {
                    entity_id,
                    changes: changes.keys().map(|key| (key.clone(), was(key))).collect(),
                };
                // Noted first, in case of a crash; and not if it fails, since the new id may be another's.
                self.change_applied(id, |applied| applied.reversals.push(reversal))?;
                let sent = self.send_step(id, step).await;
                return sent.inspect_err(|_| {
                    drop(self.change_applied(id, |applied| drop(applied.reversals.pop())))
                });
            }
            _ => {}
        }
        self.send_step(id, step).await
    }

    pub(super) async fn send_step(self: &Arc<Self>, id: i64, step: &Step) -> Result<(), String> {
        self.send_as(&agent_for(id, step.contract()), step).await
    }

    pub(super) async fn send_as(
        self: &Arc<Self>,
        agent: &Agent,
        step: &Step,
    ) -> Result<(), String> {
        let request = step.request().ok_or("this step is not a request")?.map_err(words)?;
        let mut upstream = Upstream::connect(self).await.map_err(words)?;
        let passed = self.pass(agent, &request).await.map_err(stopped)?;
        let nothing = passed.flight.nothing_there.clone();
        upstream.send(1, passed, &request).await.map_err(words)?;
        let answer =
            timeout(limits::ANSWER_TIME, upstream.next()).await.map_err(words)?.map_err(words)?;
        let answer: Value = serde_json::from_str(&answer).map_err(words)?;
        let error = answer
            .pointer("/error/message")
            .and_then(Value::as_str)
            .map(|it| format!("Home Assistant says: {it}"));
        error.or(nothing).map_or(Ok(()), Err)
    }

    /// The answer to a read over REST.
    pub(super) async fn read_for_fix(
        self: &Arc<Self>,
        id: i64,
        method: &str,
        path: &str,
    ) -> Result<Value, String> {
        let (agent, request) = (
            agent_for(id, Contract::default()),
            ApiRequest::rest(method, path, "").map_err(words)?,
        );
        let (slot, passed) =
            (agent.slot(0).map_err(stopped)?, self.pass(&agent, &request).await.map_err(stopped)?);
        let answer = rest::send(self.clone(), agent, passed, request.shown(), slot)
            .await
            .map_err(stopped)?;
        serde_json::from_slice(&answer.into_body().collect().await.map_err(words)?.to_bytes())
            .map_err(words)
    }

    pub(super) async fn check_configuration(self: &Arc<Self>, id: i64) -> Result<(), String> {
        let answer = self.read_for_fix(id, "POST", "/api/config/core/check_config").await?;
        match answer.get("result").is_some_and(|result| result == "valid") {
            true => Ok(()),
            false => Err(format!(
                "the configuration is not valid: {}",
                answer.get("errors").and_then(Value::as_str).unwrap_or("no reason was given")
            )),
        }
    }

    async fn edit_file(self: &Arc<Self>, id: i64, step: Step) -> Result<(), String> {
        let (core, view) = (self.clone(), self.turn().await.map_err(stopped)?.0);
        let editing = self.with_snapshots(move |snapshots| {
            let Step::Edit { file, subject, .. } = &step else { return Ok(()) };
            let (path, agent) = (Path::new(file), agent_for(id, step.contract()));
            let before = snapshots.known(path).map(|it| snapshots.content(it)).transpose()?.flatten();
            let before = before.map(String::from_utf8).transpose()?;
            let after = step.spliced(before.as_deref().unwrap_or_default()).ok_or_else(|| format!("{file} has changed since the plan was made"))?;
            let request = json!({ "write": { "path": file }, "diff": Snapshots::diff_of(before.as_deref().unwrap_or_default(), &after) });
            let edits = revision(snapshots.root(), &[Revised::file(path.into(), before, Some(after.clone()))])?;
            let actions: Vec<_> = edits.into_iter().map(Action::edit).collect();
            let decision = view.gate.decide_all(&actions, &core.context(&agent, &view, None)).ok_or("it changes nothing")?;
            let about = About { what: "edit".into(), targets: vec![file.clone()], request };
            let is_allowed = decision.verdict == Verdict::Allow;
            let asked = record::asked(&agent, Some((about, &view)), &decision, ROW_BYTES);
            let row = core.journal.write(Entry::new(asked, if is_allowed { Row::Sent } else { Row::Refused }))?;
            if !is_allowed {
                return Err(decision.reason.into());
            }
            let written = snapshots.write(path, after.as_bytes(), &agent.name, subject);
            core.journal.later(Note::Ended(row, if written.is_ok() { Row::Done } else { Row::Failed }, None));
            Ok(written?)
        });
        editing.await
    }

    async fn hand_to_claude(
        self: &Arc<Self>,
        id: i64,
        instructions: &str,
        contract: &Contract,
    ) -> Result<(), String> {
        let (mut opening, about) = self.opening_on(id, Channel::Fix, "Fix")?;
        opening.contract = Some(contract.clone());
        let reloads = contract.calls.iter().filter_map(|call| call.service.strip_suffix(".reload"));
        self.change_applied(id, |applied| applied.reloaded.extend(reloads.map(Into::into)))?;
        self.journal.flush();
        let after = self.journal.store().newest_row().map_err(words)?;
        let prompt = format!("{about}\n{KEEPING_TO}\n{}\n\n{instructions}", json!(contract));
        let said = self.run_claude(opening, instructions.into(), prompt).await?.words;
        let rows = self.rows_of(id, after)?;
        let strays = rows.iter().filter(|row| row.outcome == Row::Refused);
        let strays: Vec<_> = strays
            .map(|row| format!("{} {}", row.asked.what, row.asked.targets.join(", ")))
            .collect();
        let note = (!strays.is_empty()).then(|| {
            format!(
                "Claude tried what the plan does not list, and was refused: {}.",
                strays.join("; ")
            )
        });
        if !rows.iter().any(|row| row.outcome == Row::Done) {
            return Err(format!("Claude changed nothing. {}", note.unwrap_or(said)));
        }
        self.change_applied(id, |applied| applied.trouble = note)?;
        if contract.files.is_empty() { Ok(()) } else { self.check_configuration(id).await }
    }
}
