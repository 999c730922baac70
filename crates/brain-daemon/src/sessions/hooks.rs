//! Answering Claude Code's hooks, which it calls before and after each tool and at each turn's ends.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use brain_agent::{HookAnswer, HookCall, HookEvent, Site, ToolUse};
use brain_haconfig::real_path;
use brain_policy::internal::Plain;
use brain_policy::internal::only_commits;
use brain_policy::{ApiRequest, Channel};
use brain_store::Outcome;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::events::ChatEvent;
use super::handover::Ownership;
use super::registry::Sessions;
use super::session::Session;
use super::tool_call::ToolCall;
use crate::approvals::Approvals;
use crate::authorize::{Approval, Attempt, Authorized, Authorizer};
use crate::base::text::truncated;
use crate::base::{Principal, Rejection};
use crate::changes::{Expected, Publisher, ToolRun};

const MAX_SHOWN_TARGETS: usize = 10;
const TARGET_BYTES: usize = 100;

/// brAIn's own MCP tools, which a higher layer serves.
#[async_trait]
pub(crate) trait HouseTools: Send + Sync {
    fn only_reads(&self, tool: &str) -> bool;

    /// The change that a call of `tool` would ask for, if it would get as far as one.
    async fn change_asked_by(
        &self,
        principal: &Arc<Principal>,
        tool: &str,
        arguments: &Value,
    ) -> Option<ApiRequest>;
}

/// `brain commit`, which a higher layer carries out.
#[async_trait]
pub(crate) trait Committer: Send + Sync {
    /// Why no commit could be made now, in words for Claude.
    async fn obstacle(&self) -> Option<String>;
}

pub(crate) struct Hooks {
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) publisher: Arc<Publisher>,
    pub(crate) ownership: Arc<Ownership>,
    pub(crate) committer: Arc<dyn Committer>,
    pub(crate) house_tools: Arc<dyn HouseTools>,
}

impl Hooks {
    /// `hook_pid` is the id of the process that waits for the answer.
    pub(crate) async fn answer(
        &self,
        session: &Session,
        call: &HookCall,
        hook_pid: Option<i32>,
    ) -> HookAnswer {
        session.note_hook_call();
        match call.hook_event_name {
            HookEvent::PreToolUse => {
                let answer = self.before_tool_once(session, call).await;
                return answer.unwrap_or_else(|rejection| HookAnswer::Deny(rejection.to_string()));
            }
            HookEvent::PostToolUse => self.after_tool(session, call, Outcome::Done, hook_pid).await,
            HookEvent::PostToolUseFailure => {
                self.after_tool(session, call, Outcome::Failed, hook_pid).await;
            }
            _ => {
                self.between_turns(session, call).await;
                // A person at the terminal can run commands of their own, which call no hook. If
                // this fails, so does the next tool call, and that says why.
                session.draft.bring_up_to_date(&[]).await.ok();
                session.draft.end_turn().await;
                self.publisher.publish(&session.draft, hook_pid).await;
            }
        }
        // Claude reads nothing after it has stopped, so its notices wait for the next hook.
        if call.hook_event_name == HookEvent::Stop {
            return HookAnswer::Tell(None);
        }
        HookAnswer::Tell(session.draft.take_notices())
    }

    async fn after_tool(
        &self,
        session: &Session,
        call: &HookCall,
        outcome: Outcome,
        hook_pid: Option<i32>,
    ) {
        if let Some(dialogue) = &session.principal.dialogue {
            dialogue.forget_prompt(&call.tool_use_id);
        }
        if session.draft.end_tool(&call.tool_use_id, outcome).await {
            self.publisher.publish(&session.draft, hook_pid).await;
        }
    }

    async fn between_turns(&self, session: &Session, call: &HookCall) {
        session.forget_answers();
        // A chat's words are the ones that brAIn itself sent, so only a terminal's come from here.
        if let Some(words) = call.typed().filter(|_| session.principal.channel == Channel::Terminal)
        {
            session.hear(words);
            // A failed save is harmless unless brAIn restarts.
            self.sessions.save(session).await.ok();
        }
    }

    /// Claude Code asks twice about a path that is not absolute: as it was written, and in full. The
    /// second time gets the first answer, so that there is one card and one row.
    async fn before_tool_once(
        &self,
        session: &Session,
        call: &HookCall,
    ) -> Result<HookAnswer, Rejection> {
        let tool_use = call.tool_use(&Site::home_in(&session.site.state));
        let tool_use =
            tool_use.map_err(|cause| self.authorizer.unreadable(&session.principal, &cause))?;
        let digest = match &tool_use {
            ToolUse::House(tool) => return Ok(self.before_house_tool(session, tool, call).await),
            ToolUse::Read(path) | ToolUse::Write(path) => digest_of_file_call(call, path),
            _ => return self.before_tool(session, call, &tool_use).await,
        };
        if let Some(answer) = session.take_answer(digest) {
            return Ok(answer);
        }
        let answer = self.before_tool(session, call, &tool_use).await?;
        session.remember_answer(digest, answer.clone());
        Ok(answer)
    }

    async fn before_tool(
        &self,
        session: &Session,
        call: &HookCall,
        tool_use: &ToolUse<'_>,
    ) -> Result<HookAnswer, Rejection> {
        let (tool_call, authorized) = self.authorize_tool(session, call, tool_use).await?;
        // There is nothing to send with the permit. Claude Code runs the tool once this hook allows it.
        let Authorized { mut in_flight, approval, is_guarded, .. } = authorized;
        let ToolCall { target, paths, write, .. } = tool_call;
        if in_flight.is_change() {
            self.ownership.prepare_to_write(&session.site, paths.clone()).await;
        }
        let is_shell = matches!(tool_use, ToolUse::Shell(_));
        // A command that only reads counts too, since an alias can make it do anything.
        let prepared = if is_shell || in_flight.is_change() {
            let (file, text) = write.unzip();
            let expected = match approval {
                _ if is_guarded => Some(Expected::Unseen),
                Approval::Card(_) => text.map(Expected::Text),
                _ => None,
            };
            let what = if is_shell { target } else { format!("{} {target}", call.tool_name) };
            let id = call.tool_use_id.clone();
            let run = ToolRun { id, what, row: in_flight.row(), file, expected, outcome: None };
            session.draft.begin_tool(run, &paths).await
        } else if matches!(tool_use, ToolUse::Read(_)) {
            session.draft.bring_up_to_date(&[]).await
        } else {
            Ok(())
        };
        if let Err(error) = prepared {
            in_flight.abandoned(&error.to_string());
            return Err(Rejection::DraftUnusable(error.into()));
        }
        in_flight.hand_over();
        Ok(match approval {
            Approval::PromptFirst(prompt) => HookAnswer::Ask(prompt),
            _ => HookAnswer::Allow,
        })
    }

    /// A file may change while its card waits, so the request is made again after each answer.
    async fn authorize_tool(
        &self,
        session: &Session,
        call: &HookCall,
        tool_use: &ToolUse<'_>,
    ) -> Result<(ToolCall, Authorized), Rejection> {
        let deadline = self.authorizer.deadline_for(&session.principal);
        loop {
            let mut tool_call = self.read_tool_call(session, call, tool_use).await;
            tool_call.request.set_tool_use(&call.tool_use_id);
            match self.authorizer.try_authorize(&session.principal, &tool_call.request).await? {
                Attempt::Authorized(authorized) => return Ok((tool_call, authorized)),
                Attempt::Waiting(waiter) => self.approvals.wait(waiter, deadline).await?,
            }
        }
    }

    async fn read_tool_call(
        &self,
        session: &Session,
        call: &HookCall,
        tool_use: &ToolUse<'_>,
    ) -> ToolCall {
        let site = &session.site;
        match tool_use {
            ToolUse::Shell(line) => {
                // A commit that is sure to fail is not worth a card.
                if only_commits(line)
                    && let Some(obstacle) = self.committer.obstacle().await
                {
                    return ToolCall::futile_shell(line, obstacle);
                }
                ToolCall::shell(site, &call.cwd, line)
            }
            ToolUse::Read(path) => ToolCall::read(site, path),
            ToolUse::Write(path) => {
                // A file that may not be read is not opened to work the edit out. The read is refused.
                let read = ToolCall::read(site, path);
                if !self.authorizer.only_reads(&session.principal, &read.request).await {
                    return read;
                }
                ToolCall::write(site, call, path, &session.draft).await
            }
            _ => ToolCall::other(&call.tool_name, &call.tool_input),
        }
    }

    /// The gateway authorizes brAIn's own tools when they are called. Only a terminal's prompt is
    /// raised here, since this is the one moment at which Claude Code can show one.
    async fn before_house_tool(
        &self,
        session: &Session,
        tool: &str,
        call: &HookCall,
    ) -> HookAnswer {
        let principal = &session.principal;
        // A tool that acts is shown once the gate has decided on it.
        if self.house_tools.only_reads(tool) {
            let targets = words_in(&call.tool_input);
            session.show(ChatEvent::Tool {
                call: Some(call.tool_use_id.clone()),
                card: None,
                what: tool.into(),
                targets,
                refused: None,
                headline: Plain::tool_headline(tool),
                why: None,
            });
        }
        if principal.channel != Channel::Terminal {
            return HookAnswer::Allow;
        }
        let change = self.house_tools.change_asked_by(principal, tool, &call.tool_input).await;
        let Some(change) = change else { return HookAnswer::Allow };
        let prompt =
            self.authorizer.prompt_ahead_of(principal, &change.into(), &call.tool_use_id).await;
        prompt.map_or(HookAnswer::Allow, HookAnswer::Ask)
    }
}

/// The same for two calls that differ only in how the path is written, or in flags that are off.
fn digest_of_file_call(call: &HookCall, path: &Path) -> [u8; 32] {
    let mut input = call.tool_input.clone();
    if let Some(fields) = input.as_object_mut() {
        fields.retain(|key, value| key != "file_path" && key != "path" && *value != false);
        fields.sort_keys();
    }
    let HookCall { tool_use_id, tool_name, .. } = call;
    Sha256::digest(format!("{tool_use_id} {tool_name} {:?} {input}", real_path(path))).into()
}

/// The first few texts among a tool's arguments.
fn words_in(arguments: &Value) -> Vec<String> {
    let values = arguments.as_object().into_iter().flat_map(|fields| fields.values());
    values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(|value| Some(truncated(value.as_str()?, TARGET_BYTES)))
        .take(MAX_SHOWN_TARGETS)
        .collect()
}
